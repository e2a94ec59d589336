"""Glewlwyd, a real OpenID Connect provider, on loopback.

Run as a program, this fetches it. Its packages are only unpacked, since installing them would add
an account and start a service."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from harness import eventually

ROOT = Path("/opt/berth-test-glewlwyd")
CLIENT_SECRET = "the-clients-secret"

CONFIG = """
port={port}
bind_address="127.0.0.1"
external_url="{url}"
login_url="login.html"
api_prefix="api"
static_files_path="{root}/usr/share/glewlwyd/webapp/"
log_mode="file"
log_level="INFO"
log_file="{folder}/glewlwyd.log"
cookie_secure=0
session_key="GLEWLWYD"
admin_scope="g_admin"
profile_scope="g_profile"
user_module_path="{root}/usr/lib/glewlwyd/user"
client_module_path="{root}/usr/lib/glewlwyd/client"
user_auth_scheme_module_path="{root}/usr/lib/glewlwyd/scheme"
plugin_module_path="{root}/usr/lib/glewlwyd/plugin"
hash_algorithm="SHA512"
database={{ type="sqlite3"; path="{folder}/glewlwyd.db"; }};
static_files_mime_types=(
  {{ extension=".html"; mime_type="text/html"; }},
  {{ extension=".css"; mime_type="text/css"; }},
  {{ extension=".json"; mime_type="application/json"; }},
  {{ extension=".js"; mime_type="application/javascript"; }}
)
"""


def fetch():
    """Unpacks the packages that an installation would add."""
    if ROOT.exists():
        return
    wanted = "glewlwyd", "dbconfig-no-thanks"
    plan = subprocess.check_output(
        ["apt-get", "install", "--simulate", "--no-install-recommends", *wanted], text=True
    )
    names = {line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")}
    with tempfile.TemporaryDirectory(dir=ROOT.parent) as folder:
        os.chmod(folder, 0o777)
        root = Path(folder, "root")
        download = "apt-get", "download", "-qq", "glewlwyd", "glewlwyd-common", *names
        subprocess.run(download, cwd=folder, check=True)
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, root], check=True)
        # The web pages link to files of other packages, which are either here or installed.
        webapp = root / "usr/share/glewlwyd/webapp"
        (webapp / "config.json").unlink()
        shutil.copy(webapp.parent / "templates/config.json", webapp)
        for link in [path for path in webapp.rglob("*") if path.is_symlink()]:
            target = link.resolve()
            if not target.exists() and target.is_relative_to(root):
                target = Path("/") / target.relative_to(root)
            link.unlink()
            if target.is_file():
                shutil.copy(target, link)
        root.rename(ROOT)


class Glewlwyd:
    def __init__(self, cluster, client, redirect_uri):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, folder = f"http://127.0.0.1:{port}", cluster.work
        self.issuer = f"{self.url}/api/oidc"
        database = sqlite3.connect(folder / "glewlwyd.db")
        schema = ROOT / "usr/share/dbconfig-common/data/glewlwyd/install/sqlite3"
        database.executescript(schema.read_text())
        database.close()
        config = CONFIG.format(port=port, url=self.url, root=ROOT, folder=folder)
        libraries = ":".join(map(str, ROOT.glob("usr/lib/*-linux-gnu")))
        server = cluster.start(
            *(ROOT / "usr/bin/glewlwyd", "--config-file", cluster.write("glewlwyd.conf", config)),
            env={"LD_LIBRARY_PATH": libraries},
        )

        def has_started():
            assert server.poll() is None, server.stderr.read() + cluster.read("glewlwyd.log")
            with socket.socket() as connection:
                return connection.connect_ex(("127.0.0.1", port)) == 0

        eventually(has_started)
        self.opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        # The account that a new database comes with.
        self.call("POST", "auth/", username="admin", password="password")
        self.add_oidc(cluster)
        self.call("PUT", "scope/openid", display_name="Open ID", password_required=True, scheme={})
        self.call(
            *("POST", "client/"),
            client_id=client,
            name="berth",
            confidential=True,
            password=CLIENT_SECRET,
            redirect_uri=[redirect_uri],
            authorization_type=["code", "refresh_token"],
            token_endpoint_auth_method=["client_secret_basic"],
            scope=[],
            enabled=True,
        )

    def call(self, method, path, **body):
        headers = {"Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        with self.opener.open(Request(f"{self.url}/api/{path}", data, headers, method=method)) as r:
            return r.read()

    def add_oidc(self, cluster):
        key = cluster.run("openssl", "genrsa", "2048").stdout
        parameters = {
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": key,
            "cert": cluster.run("openssl", "rsa", "-pubout", input=key).stdout,
            "jwks-show": True,
            "access-token-duration": 3600,
            "refresh-token-duration": 3600,
            "code-duration": 600,
            "refresh-token-rolling": True,
            "allow-non-oidc": False,
            "auth-type-code-enabled": True,
            "auth-type-id-token-enabled": True,
            "auth-type-refresh-enabled": True,
            "pkce-allowed": True,
            "pkce-mandatory": True,
            "subject-type": "public",
            "name-claim": "mandatory",
            "allowed-scope": ["openid"],
            "scope": [],
            "claims": [],
        }
        self.call("POST", "mod/plugin/", module="oidc", name="oidc", parameters=parameters)

    def add_user(self, name, password):
        scope = ["openid", "g_profile"]
        self.call("POST", "user/", username=name, name=name, password=password, scope=scope)


if __name__ == "__main__":
    fetch()
