"""People, and what they reach the portal with: tokens, cookies, WebSockets and a real browser."""

import fcntl
import http.client
import json
import os
import shutil
import ssl
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

import pytest
import websocket
from harness import PATIENCE_S, ROOT, eventually

# Where scripts/test installs JupyterLab and the other apps.
APPS = Path("/opt/berth-test-apps")
FIRST_ID = 59200
# The start.sh of an app that answers with what it was asked.
ECHO = (
    f"exec /usr/bin/python3 - <<'END'\n{(Path(__file__).parent / 'echo_app.py').read_text()}END\n"
)
TRUSTING = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
TRUSTING.check_hostname, TRUSTING.verify_mode = False, ssl.CERT_NONE


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        assert self.status >= 400, self.body
        return "{message}; {hint}".format(**self.json["error"])

    @property
    def cookie(self):
        return self.headers["Set-Cookie"].split(";")[0]


def connect(url):
    return http.client.HTTPSConnection(urlsplit(url).netloc, context=TRUSTING, timeout=PATIENCE_S)


def fetch(method, url, body=None, **headers):
    """An underscore in a header's name stands for a dash."""
    parts, connection = urlsplit(url), connect(url)
    connection.request(
        method,
        parts.path + (f"?{parts.query}" if parts.query else ""),
        json.dumps(body) if isinstance(body, dict) else body,
        {name.replace("_", "-"): value for name, value in headers.items()},
    )
    reply = connection.getresponse()
    answer = Reply(reply.status, reply.headers, reply.read())
    connection.close()
    return answer


def open_socket(url, origin=None, **headers):
    return websocket.create_connection(
        url.replace("https:", "wss:"),
        timeout=PATIENCE_S,
        header=headers,
        origin=origin,
        suppress_origin=not origin,
        sslopt={"cert_reqs": ssl.CERT_NONE},
    )


def about(cluster):
    return cluster.api("GET", "/api/v1/cluster")[1]


def log_in(cluster, headers=None, **body):
    url = about(cluster)["url"] + "/api/v1/browser-login"
    return fetch("POST", url, body, **{"Berth_Portal": "1"} | (headers or {}))


class Caller:
    """Uses the API over TLS, with a token."""

    def __init__(self, cluster, name):
        self.cluster, self.name, self.secret = cluster, name, None

    @property
    def bearer(self):
        self.secret = self.secret or self.cluster.berth("token", "create", "--user", self.name)
        return {"Authorization": f"Bearer {self.secret.strip()}"}

    def url(self, route, **query):
        pairs = [f"{k}={quote(v if isinstance(v, bytes) else str(v))}" for k, v in query.items()]
        return f"{about(self.cluster)['url']}/api/v1{route}?{'&'.join(pairs)}"

    def call(self, method, route, body=None, **query):
        return fetch(method, self.url(route, **query), body, **self.bearer)

    def ok(self, method, route, body=None, **query):
        reply = self.call(method, route, body, **query)
        assert reply.status < 300, reply.body
        return reply.json

    def session(self, number, state, **members):
        """Waits until it is in that state."""

        def look():
            session = self.ok("GET", f"/sessions/{number}")
            assert session["state"] == state or not session["ended_ms"], session
            return session["state"] == state and members.items() <= session.items() and session

        return eventually(look)

    def launch(self, state="ready", **choices):
        return self.session(self.ok("POST", "/sessions", choices)["id"], state)


class Person(Caller):
    """A new account in the files that tests/isolate has put in place of the system's."""

    def __init__(self, cluster, role, name=None):
        assert "BERTH_TESTS_ISOLATED" in os.environ
        with open("/etc/passwd", "a+") as accounts:
            fcntl.flock(accounts, fcntl.LOCK_EX)
            accounts.seek(0)
            number = 1 + sum(":a portal test:" in line for line in accounts)
            super().__init__(cluster, name or f"{role}{number}")
            self.uid, self.password = FIRST_ID + number, f"the pässword of {self.name}"
            self.home = cluster.folder / self.name
            hashed = subprocess.check_output(["openssl", "passwd", "-6", self.password], text=True)
            subordinate = f"{600_000_000 + number * 65536}:65536"
            for path, line in {
                "/etc/shadow": f"{hashed.strip()}:20000:0:99999:7:::",
                "/etc/group": f"x:{self.uid}:",
                "/etc/subuid": subordinate,
                "/etc/subgid": subordinate,
            }.items():
                with open(path, "a") as file:
                    file.write(f"{self.name}:{line}\n")
            ids = f"{self.uid}:{self.uid}"
            accounts.write(f"{self.name}:x:{ids}:a portal test:{self.home}:/bin/bash\n")
        for folder in (self.home, Path(f"/run/user/{self.uid}")):
            folder.mkdir(0o700)
            os.chown(folder, self.uid, self.uid)

    def shell(self, line):
        env = {"HOME": str(self.home), "BERTH_STATE": str(self.cluster.state)}
        return self.cluster.run("sh", "-ec", line, user=self.name, cwd=self.home, env=env).stdout


def edit_account(person, path, **fields):
    """Sets fields of her line, by their position, as in f2=1000."""
    with open("/etc/passwd") as lock, open(path, "r+") as file:
        fcntl.flock(lock, fcntl.LOCK_EX)
        rows = [line.split(":") for line in file.read().splitlines()]
        row = next(row for row in rows if row[0].lstrip("_") == person.name)
        for position, value in fields.items():
            row[int(position[1:])] = str(value)
        file.seek(0)
        file.write("".join(":".join(row) + "\n" for row in rows))
        file.truncate()


def add_app(cluster, name, start, settings=""):
    """Returns the folder of the site's apps, for the configuration's `apps`."""
    folder = cluster.folder / "apps" / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "app.conf").write_text(f"[app]\n{settings}")
    (folder / "start.sh").write_text(textwrap.dedent(start))
    return folder.parent


def require_app(program):
    if not (APPS / "bin" / program).exists():
        pytest.skip(f"needs {program}, which scripts/test installs with micromamba")


# For the portal's main paths.
in_both_browsers = pytest.mark.parametrize(
    "cluster", ["chromium", pytest.param("firefox", marks=pytest.mark.full)], indirect=True
)


def browse(cluster, scenario, **facts):
    """Runs portal/tests/SCENARIO.mjs in a browser. It gets the facts, and berth's commands."""
    browser = {"name": cluster.browser, "path": shutil.which(cluster.browser)}
    if not browser["path"]:
        pytest.skip(f"needs {cluster.browser}, which is not installed")
    people = {
        role: {"name": who.name, "password": who.password, "home": str(who.home)}
        for role, who in facts.items()
        if isinstance(who, Person)
    }
    known = {"url": about(cluster)["url"], "work": str(cluster.work), "browser": browser}
    known |= facts | people
    done = subprocess.run(
        [shutil.which("node"), ROOT / f"portal/tests/{scenario}.mjs", json.dumps(known)],
        env=cluster.env | {"LANG": "C.UTF-8"},
        cwd=cluster.work,
        capture_output=True,
        text=True,
        timeout=10 * PATIENCE_S,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def enter(cluster, person, session):
    """Follows a browser's way in. Returns its cookies for the portal and for apps."""
    portal = log_in(cluster, link=cluster.json("login", "--user", person.name)["secret"]).cookie
    sent = fetch("GET", session["url"], Accept="text/html")
    nonce = parse_qs(urlsplit(sent.headers["Location"]).query)["nonce"][0]
    url = about(cluster)["url"] + "/api/v1/app-links"
    link = fetch("POST", url, {"nonce": nonce}, Cookie=portal, Berth_Portal="1").json["url"]
    assert fetch("GET", link + "?to=/s/1/").status == 403, "it worked in another browser"
    assert fetch("GET", link + "?to=//elsewhere/", Cookie=sent.cookie).status == 403
    entered = fetch("GET", link + "?to=/s/1/", Cookie=sent.cookie)
    assert entered.headers["Location"] == "/s/1/"
    return portal, entered.cookie


def make_certificate(cluster, name):
    cluster.run(
        *f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -days 2".split(),
        *f"-keyout {name}.key -out {name}.crt".split(),
    )
    return cluster.read(f"{name}.crt")
