# shellcheck shell=sh
advice="An admin can install all that it needs with:
    apt install tigervnc-standalone-server novnc xfce4 xfce4-terminal slirp4netns"
need Xvnc "$advice"
need xauth "$advice"
need websockify "$advice"
novnc=${BERTH_NOVNC:-/usr/share/novnc}
[ -e "$novnc/vnc.html" ] || end_without noVNC "$advice"

for desktop in "${BERTH_DESKTOP-}" xfce4-session mate-session startlxqt x-session-manager \
    icewm-session openbox x-window-manager; do
    [ -z "${BERTH_DESKTOP-}" ] || need "$desktop" "BERTH_DESKTOP names it."
    command -v "$desktop" >/dev/null && break
    desktop=
done
[ -n "$desktop" ] || end_without "A desktop such as Xfce" "$advice"

choose_shell
own=$TMPDIR/desktop
mkdir -m 700 "$own" "$own/run" "$own/pages" || exit
unset DBUS_SESSION_BUS_ADDRESS SESSION_MANAGER WAYLAND_DISPLAY
export DISPLAY=:10 XAUTHORITY="$own/xauthority" XDG_RUNTIME_DIR="$own/run" XDG_SESSION_TYPE=x11 \
    LANG="${LANG:-C.UTF-8}"

# The display's only socket is an abstract one, which exists in this session's network alone. So
# nobody else can reach it, and every session can have the same number. VNC's socket is in a folder
# that only the user can enter.
: >"$XAUTHORITY"
echo "add $DISPLAY . $(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')" | xauth -q source -
mkfifo "$own/ready"
Xvnc "$DISPLAY" -displayfd 5 -auth "$XAUTHORITY" -nolisten tcp -nolisten unix -noreset \
    -rfbport -1 -rfbunixpath "$own/vnc" -SecurityTypes None -AlwaysShared \
    -geometry 1280x800 -depth 24 -desktop "$BERTH_NODE" 5>"$own/ready" &
read -r _ <"$own/ready" || exit

# noVNC's own page, with its settings, and with the script that berth adds to no file.
ln -s "$novnc"/* "$own/pages"
rm -f "$own/pages/index.html"
settings="autoconnect=1&reconnect=1&resize=remote&path=${BERTH_APP_PREFIX#/}vnc"
cat "$novnc/vnc.html" - >"$own/pages/index.html" <<END
<script>history.replaceState(null, "", "#$settings");</script>
<script async type="module" src="/berth/in-app.js"></script>
END

# The session ends when the user logs out of the desktop, or if websockify fails.
(
    websockify --web "$own/pages" --unix-target "$own/vnc" "127.0.0.1:$BERTH_APP_PORT"
    kill $$
) &

# A bare window manager would show an empty screen.
case $desktop in
openbox | x-window-manager) x-terminal-emulator & ;;
esac
if command -v dbus-run-session >/dev/null; then
    exec dbus-run-session -- "$desktop"
fi
exec "$desktop"
