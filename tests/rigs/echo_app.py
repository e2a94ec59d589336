"""A site's own app: it answers with what it was asked, so that tests can see what the proxy did."""

import hashlib
import json
import os
import socketserver
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    earlier = 0  # requests on this connection

    def answer(self):
        if "Upgrade" in self.headers:
            return self.echo_bytes()
        query = parse_qsl(urlsplit(self.path).query)
        if self.earlier and "only_first" in dict(query):
            self.close_connection = True
            return None
        digest, left = hashlib.sha256(), int(self.headers.get("Content-Length", 0))
        while left:
            piece = self.rfile.read(min(left, 1 << 20))
            digest.update(piece)
            left -= len(piece)
        seen = {
            "target": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "sha256": digest.hexdigest(),
            "pid": os.getpid(),
            "folder": os.getcwd(),
            "variables": dict(os.environ),
            "earlier": self.earlier,
        }
        self.earlier += 1
        body = dict(query).get("page", json.dumps(seen)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html" if "page" in dict(query) else "text/plain")
        for name, value in query:
            if name[0].isupper():
                self.send_header(name, value)
        copies = int(dict(query).get("copies", 1))
        if copies == 1:
            self.send_header("Content-Length", len(body))
        else:
            self.close_connection = True
        self.end_headers()
        for _ in range(copies if self.command != "HEAD" else 0):
            self.wfile.write(body)

    def echo_bytes(self):
        self.send_response(101)
        self.end_headers()
        while data := self.rfile.read1():
            self.wfile.write(data)

    do_GET = do_HEAD = do_PUT = do_POST = answer

    def log_message(self, *_):
        pass


if "BERTH_APP_PORT" in os.environ:
    address = ("127.0.0.1", int(os.environ["BERTH_APP_PORT"]))
    socketserver.ThreadingTCPServer(address, Echo).serve_forever()
socketserver.ThreadingUnixStreamServer(os.environ["BERTH_APP_SOCKET"], Echo).serve_forever()
