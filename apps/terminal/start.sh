# shellcheck shell=sh
export TERM=xterm-256color COLORTERM=truecolor LANG="${LANG:-C.UTF-8}"
[ -x "${SHELL-}" ] || SHELL=$(command -v bash || command -v sh)
# A login shell would replace the PATH that the image or the environment has set.
exec "$SHELL" -i
