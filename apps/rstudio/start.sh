# shellcheck shell=sh
# Posit's packages put it there.
PATH=$PATH:/usr/lib/rstudio-server/bin
need rserver \
    "An admin can install RStudio Server from https://posit.co/download/rstudio-server/," \
    "or add an [environment] whose image has it, such as docker.io/rocker/rstudio."
need R "An admin can install it with \`apt install r-base\`."

choose_shell
own=$TMPDIR/rs
mkdir -m 700 "$own" || exit
printf 'provider=sqlite\ndirectory=%s\n' "$own" >"$own/database.conf"
printf '[*]\nlog-level=warn\nlogger-type=stderr\n' >"$own/logging.conf"
export RS_LOG_CONF_FILE="$own/logging.conf" RS_INITIAL_WD="$PWD" LANG="${LANG:-C.UTF-8}"

# rserver starts R with none of the job's variables, such as those that name its GPUs, so this
# script puts them back. It would also suspend an R that has been idle for two hours.
{
    echo "#!${BASH:-/bin/sh}"
    (unset LD_LIBRARY_PATH && export -p)
    # shellcheck disable=SC2016
    echo 'exec rsession "$@" --session-timeout-minutes=0'
} >"$own/rsession"
chmod 700 "$own/rsession"

# Only its owner can reach the port, so it needs no password.
exec rserver --server-daemonize=0 --server-user="$USER" --server-set-umask=0 \
    --auth-none=1 --auth-minimum-user-id=0 --auth-timeout-minutes=0 \
    --www-address=127.0.0.1 --www-port="$BERTH_APP_PORT" --www-root-path="$BERTH_APP_PREFIX" \
    --server-data-dir="$own" --server-pid-file="$own/pid" \
    --secure-cookie-key-file="$own/cookie-key" --database-config-file="$own/database.conf" \
    --rsession-path="$own/rsession" --rsession-which-r="$(command -v R)" \
    ${LD_LIBRARY_PATH:+"--rsession-ld-library-path=$LD_LIBRARY_PATH"}
