"""Times the portal's upload and download, and an app behind the proxy, beside nginx with TLS.

See README.md.
"""

import contextlib
import os
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from beside_rig import medians, new_cluster, options, report_within, timed, warm_memory, write_noise
from harness import Cluster, eventually
from portal_rig import Person, add_app, connect, make_certificate

MOST_TIMES = 1.5
PIECE_BYTES = 8 << 20
PORT = 8443
NGINX = f"https://127.0.0.1:{PORT}"
CONFIG = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{
    access_log off; keepalive_requests 1000000; client_max_body_size 0;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    {}
}}"""
# The app is an nginx too, so that it takes little of the time.
APP_SERVER = """server { listen unix:$BERTH_APP_SOCKET; sendfile on; root $HOME;
    rewrite ^/s/[0-9]+(/.*) \\$1; }"""
APP = f"""echo "$BERTH_APP_SOCKET" >"$HOME/socket"; cd "$TMPDIR"
cat >nginx.conf <<END
{CONFIG.format(APP_SERVER)}
END
exec /usr/sbin/nginx -e stderr -p "$PWD" -c nginx.conf
"""


def start_nginx(cluster: Cluster, home: Path) -> None:
    make_certificate(cluster, "nginx")
    app_socket = (home / "socket").read_text().strip()
    servers = f"""upstream app {{ server unix:{app_socket}; keepalive 8; }}
    server {{
        listen 127.0.0.1:{PORT} ssl; ssl_protocols TLSv1.3;
        ssl_certificate nginx.crt; ssl_certificate_key nginx.key;
        location / {{ root {home}; dav_methods PUT; }}
        location /app/ {{
            proxy_pass http://app/; proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_max_temp_file_size 0;
        }}
    }}"""
    config = cluster.write("nginx.conf", "user root; " + CONFIG.format(servers))
    cluster.start("nginx", "-e", "stderr", "-p", cluster.work, "-c", config)

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", PORT)) == 0

    eventually(listens)


def get(url: str, size: int, headers: dict) -> None:
    """A range in brackets makes several requests on one connection."""
    words = ["curl", "-fsSk", "-o", os.devnull, "-w", "%{size_download} ", url]
    words += [f"-H{name}: {value}" for name, value in headers.items()]
    assert sum(map(int, subprocess.check_output(words).split())) == size


def put(url: str, source: Path, headers: dict, in_pieces: bool) -> None:
    """The portal sends a request for each piece. nginx gets them all in one."""
    parts, size = urlsplit(url), source.stat().st_size
    with contextlib.closing(connect(url)) as connection, source.open("rb") as file:

        def send(target: str, body: bytes | Iterator[bytes], length: int) -> None:
            connection.request("PUT", target, body, headers | {"Content-Length": length})
            reply = connection.getresponse()
            text = reply.read()
            assert reply.status < 300, text

        pieces = iter(lambda: file.read(PIECE_BYTES), b"")
        if not in_pieces:
            return send(parts.path, pieces, size)
        for number, piece in enumerate(pieces):
            send(f"{parts.path}?{parts.query}&offset={number * PIECE_BYTES}", piece, len(piece))


def upload_s(url: str, source: Path, headers: dict, copy: Path) -> float:
    """Until the copy is on disk. berth answers only then, and nginx earlier."""

    def upload() -> None:
        put(url, source, headers, in_pieces=not url.startswith(NGINX))
        with copy.open("rb") as file:
            os.fsync(file.fileno())

    warm_memory(2 * source.stat().st_size // 10**6 + 1)
    took = timed(upload)()
    assert copy.stat().st_size == source.stat().st_size
    copy.unlink()
    return took


def main() -> None:
    parser = options(__doc__, runs=3)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--requests", type=int, default=1000)
    args = parser.parse_args()
    with new_cluster(args.build) as cluster:
        analyst = Person(cluster, "analyst")
        large, copy, size = analyst.home / "large", analyst.home / "copy", args.megabytes * 10**6
        write_noise(large, args.megabytes)
        (analyst.home / "small").write_bytes(bytes(1000))
        cluster.up().configure(
            f"[cluster]\napps = {add_app(cluster, 'files', APP, 'title = Files')}\n"
        )
        app, token = analyst.launch(app="files")["url"], analyst.bearer
        start_nginx(cluster, analyst.home)

        upload = analyst.url("/home/content", path="copy", total=size, tag="bench")
        download = analyst.url("/home/content", path="large")
        many = f"small?[1-{args.requests}]"
        rows = {
            f"an upload of {args.megabytes} MB": (
                lambda: upload_s(upload, large, token, copy),
                lambda: upload_s(f"{NGINX}/copy", large, {}, copy),
            ),
            f"a download of {args.megabytes} MB": (
                timed(get, download, size, token),
                timed(get, f"{NGINX}/large", size, {}),
            ),
            f"{args.megabytes} MB from an app": (
                timed(get, f"{app}large", size, token),
                timed(get, f"{NGINX}/app/large", size, {}),
            ),
            f"{args.requests:,} small requests to an app": (
                timed(get, app + many, 1000 * args.requests, token),
                timed(get, f"{NGINX}/app/{many}", 1000 * args.requests, {}),
            ),
        }
        for what, timers in rows.items():
            report_within(MOST_TIMES, what, "nginx", *medians(args.runs, *timers))


if __name__ == "__main__":
    main()
