#!/bin/sh
# The start of every session's script. Its environment's `setup` follows, and then its app's start.sh.

# Modules and conda expect bash, which an image may not have.
if [ -z "${BASH_VERSION-}" ] && command -v bash >/dev/null; then
    exec bash "$0"
fi
cd "${BERTH_APP_FOLDER:-.}" || exit

# need PROGRAM ADVICE... puts the program on PATH, or ends the session with that advice.
need() {
    command -v "$1" >/dev/null && return
    login_path=$("${SHELL:-sh}" -lc env </dev/null 2>/dev/null | sed -n 's/^PATH=//p')
    for conda in "$HOME/miniforge3" "$HOME/miniconda3" "$HOME/anaconda3" /opt/conda; do
        login_path=$login_path:$conda/bin
    done
    if found=$(PATH=$HOME/.local/bin:$login_path command -v "$1"); then
        PATH=${found%/*}:$PATH
        return
    fi
    echo "$1 is not installed for this session, on $BERTH_NODE."
    shift
    printf '%s\n' "$@"
    exit 127
}
