#!/bin/sh
# The start of every session's script. Its environment's `setup` follows, and then its app's
# start.sh.

# Modules and conda expect bash, which an image may not have.
if [ -z "${BASH_VERSION-}" ] && command -v bash >/dev/null; then
    exec bash "$0"
fi

# A terminal's log holds only what comes before its start.sh. With a full disk, it does without.
leave_log() { :; }
if [ -n "${BERTH_APP_LOG-}" ] &&
    (umask 077 && mkdir -p "${BERTH_APP_LOG%/*}" && : >"$BERTH_APP_LOG") 2>/dev/null; then
    # shellcheck disable=SC2094
    exec 3>&1 4<"$BERTH_APP_LOG" >"$BERTH_APP_LOG" 2>&1
    # The terminal starts with what `setup` printed. That may have left no `cat` on PATH.
    leave_log() {
        exec >&3 2>&3 3>&-
        printf '\r'
        while IFS= read -r logged || [ -n "$logged" ]; do printf '%s\n' "$logged"; done <&4
        exec 4<&-
    }
fi

# The script starts in the home folder.
case ${BERTH_APP_FOLDER-} in
/*) app_folder=$BERTH_APP_FOLDER ;;
\~ | \~/*) app_folder=.${BERTH_APP_FOLDER#?} ;;
*) app_folder=./${BERTH_APP_FOLDER-} ;;
esac
if ! cd "$app_folder" 2>/dev/null; then
    echo "It cannot start in $BERTH_APP_FOLDER: on $BERTH_NODE, you have no such folder."
    exit 1
fi

# complete_path VARIABLE PATH is called for each of the app's fields that holds a path.
complete_path() {
    case $2 in
    '' | /*) ;;
    \~ | \~/*) export "$1=$HOME${2#?}" ;;
    *) export "$1=$PWD/$2" ;;
    esac
}

# end_without WHAT ADVICE...
end_without() {
    echo "$1 is not installed for this session, on $BERTH_NODE."
    shift
    printf '%s\n' "$@"
    exit 127
}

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
    end_without "$@"
}

# The shell for terminals. They must not start it as a login shell, which would replace the PATH
# that the image or the environment has set.
choose_shell() {
    [ -x "${SHELL-}" ] || SHELL=$(command -v bash || command -v sh)
    export SHELL
}

# exec_jupyter PROGRAM CLASSES OPTION... runs a Jupyter server, whose settings belong to each of
# CLASSES. Only its owner can reach the socket, so it needs no token.
exec_jupyter() {
    program=$1 classes=$2
    shift 2
    choose_shell
    for class in $classes; do
        set -- "$@" "--$class.sock=$BERTH_APP_SOCKET" "--$class.base_url=$BERTH_APP_PREFIX" \
            "--$class.allow_remote_access=True" "--$class.trust_xheaders=True" \
            "--$class.token=" "--$class.password=" \
            "--$class.terminado_settings={'shell_command': ['$SHELL']}"
    done

    # Kernels get sockets too, in place of ports that anyone on the node could try. Jupyter puts
    # them in its runtime folder, under names that take 50 of the 107 bytes that a socket's path may
    # have. So a folder with a long path is reached through a descriptor.
    export JUPYTER_RUNTIME_DIR="$TMPDIR/jupyter"
    if [ ${#JUPYTER_RUNTIME_DIR} -gt 55 ]; then
        mkdir -p "$JUPYTER_RUNTIME_DIR" && exec 9<"$JUPYTER_RUNTIME_DIR"
        JUPYTER_RUNTIME_DIR=/proc/$$/fd/9
    fi
    exec "$program" --no-browser --allow-root --KernelManager.transport=ipc "$@"
}

# A `setup` may fail without a word, so the log says that it did.
report_setup() {
    setup_status=$?
    [ -z "$in_setup" ] || [ $setup_status = 0 ] ||
        echo "The environment's setup failed, with status $setup_status."
    in_setup=
}

# This is called between `setup` and start.sh.
begin_app() {
    report_setup
    leave_log
}

in_setup=yes
trap report_setup EXIT
