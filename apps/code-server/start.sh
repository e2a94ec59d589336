# shellcheck shell=sh
need code-server \
    "To install it for yourself, open a Terminal session and run:" \
    "    conda install -c conda-forge code-server"

# Its own proxy would lead to any port of the node.
exec code-server --socket "$BERTH_APP_SOCKET" --socket-mode 600 --auth none --disable-proxy \
    --session-socket "$TMPDIR/code-server.sock" --disable-telemetry --disable-update-check "$PWD"
