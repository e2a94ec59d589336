"""Every route and link message, tried by every kind of caller; and where secrets must not be.

The routes come from the controller's own table, through its OpenAPI document, so a new one is
tried without a change here."""

import base64
import contextlib
import hashlib
import http.client
import json
import re
import socket
import struct
from pathlib import Path
from urllib.parse import quote

import pytest
from harness import GATE, ROOT, eventually
from portal_rig import Caller, about, connect, fetch, log_in

pytestmark = [pytest.mark.isolated, pytest.mark.usefixtures("one_build_unless_full")]

CANARY = "c4nary"
AUDIENCES = {
    "users": {"other", "job", "owner", "admin"},
    "people": {"other", "owner", "admin"},
    "admins": {"admin"},
    "nodes": {"node"},
    "controllers": set(),
    "nobody": set(),
}
# The routes that take no credential, or check one of their own.
FOR_ANYONE = {
    "GET /api/v1",
    "GET /openapi.json",
    "GET /healthz",
    "GET /site",
    "GET /site/logo",
    "GET /join.sh",
    "GET /tarball",
    "POST /logins",
    "POST /nodes",
    "POST /browser-login",
    "GET /sign-in",
    "POST /sign-ins",
    "POST /browser-sign-in",
}
# What everyone may know of another's job.
PUBLIC = {
    f"GET /jobs/{{job}}{rest}" for rest in ("", "/why", "/attempts", "/use", "/failures", "/stages")
}
# What an admin may not do either.
OWNER_ALONE = re.compile(r"/sessions/|/attach$|/shell$|/ssh$|/steps$")
QUERIES = {
    "GET /steps/{step}/attach": "?node=n1",
    "DELETE /nodes/{nodes}": "?force=yes",
    # With no path, the admin would fetch the whole of root's real home.
    "GET /home/zip": "?path=nothing",
}
BODIES = {
    "POST /jobs/{jobs}/signal": {"signal": 18},
    "POST /steps/{step}/signal": {"signal": 18},
    "PATCH /jobs/{job}": {"comment": "changed"},
    "POST /jobs/{job}/steps": {"command": ["true"]},
    "POST /sessions/{session}/extend": {"by_s": 60},
    "POST /reservations": {"name": "r", "nodes": "far", "start_ms": 2**42, "end_ms": 2**42 + 1},
    "POST /users": {"name": "visitor", "password": f"password {CANARY}"},
    "PATCH /users/{name}": {"password": f"another {CANARY}"},
}


def sha256(text):
    digest = hashlib.sha256(text.encode()).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


class Impostor:
    """A node that has joined, and speaks the protocol by hand."""

    def __init__(self, cluster):
        self.url, self.key = about(cluster)["url"], "its key"
        self.invitation = cluster.api("POST", "/api/v1/invitations")[1]["secret"]
        assert self.join("far", self.invitation).status == 201
        self.headers = {"Authorization": f"Bearer {self.key}", "Berth-Node": "far"}
        self.link = self.upgrade("/link")
        hardware = {"cpus": 1, "memory_bytes": 1 << 30, "system": "linux", "rehearsed": True}
        self.hello = {"protocol": 1, "incarnation": "a", "hardware": hardware}
        self.send("hello", **self.hello)
        self.receive("settings")

    def join(self, name, invitation):
        body = {"name": name, "key_hash": sha256(self.key)}
        return fetch("POST", f"{self.url}/api/v1/nodes", body, Authorization=f"Bearer {invitation}")

    def upgrade(self, path):
        connection = connect(self.url)
        connection.request("GET", f"/api/v1{path}", headers=self.headers)
        assert connection.sock.recv(4096).startswith(b"HTTP/1.1 101")
        return connection.sock

    def send(self, kind, **members):
        text = json.dumps({"type": kind} | members).encode()
        self.link.sendall(struct.pack(">I", len(text)) + text)

    def receive(self, kind):
        with self.link.makefile("rb", 0) as link:
            while True:
                length, text = struct.unpack(">I", link.read(4))[0], b""
                while len(text) < length:
                    text += link.read(length - len(text))
                if (message := json.loads(text))["type"] == kind:
                    return message

    def relay(self, user):
        connection = http.client.HTTPConnection("berth")
        connection.sock = self.upgrade(f"/relay?user={user}")
        return connection


class Site:
    """One real node, an impostor, and what belongs to the owner."""

    def __init__(self, cluster, owner, other):
        config = (
            "[cluster]\nkill_grace = 1s\nfile_domain = lab\n[node n1]\ncpus = 256\nmemory = 1T\n"
        )
        self.cluster = cluster.up(config, "--listen", "0.0.0.0:0")
        self.url = about(cluster)["url"]
        self.connection = connect(self.url)
        self.owner, self.other, self.admin = owner, other, Caller(cluster, "root")
        self.node = Impostor(cluster)
        owner.ok("POST", "/jobs", {"command": ["true"], "required_nodes": "far"})
        self.node.receive("launch")
        cluster.berth("user", "add", "guest")

    def credentials(self):
        """The headers of each caller. The last seven have no right to anything."""
        short = self.owner.ok("POST", "/tokens", {"lifetime_s": 1})
        revoked = self.admin.ok("POST", "/tokens")
        self.admin.ok("DELETE", f"/tokens/{revoked['id']}")
        link, unused = (self.admin.ok("POST", "/login-links")["secret"] for _ in "12")
        portal = {"Cookie": log_in(self.cluster, link=link).cookie, "Berth-Portal": "1"}
        assert fetch("DELETE", f"{self.url}/api/v1/browser-login", **portal).status == 200
        assert log_in(self.cluster, link=link).status == 401
        assert self.node.join("second", self.node.invitation).status == 401
        eventually(lambda: about(self.cluster)["now_ms"] > short["expires_ms"])
        secrets = {"expired": short["secret"], "revoked": revoked["secret"], "used link": link}
        secrets |= {"invitation": self.node.invitation, "wrong key": unused}
        return {
            "other": self.other.bearer,
            "node": self.node.headers,
            "job": {},
            "owner": self.owner.bearer,
            "admin": self.admin.bearer,
            "stranger": {},
            "logged out": portal,
        } | {
            who: {"Authorization": f"Bearer {secret}", "Berth-Node": "far"}
            for who, secret in secrets.items()
        }

    def job(self):
        body = {
            "script": f"#!/bin/sh\necho {CANARY}; exec sleep 600",
            "environment": [f"KEY={CANARY}", "PATH=/usr/bin:/bin"],
            "required_nodes": "n1",
        }
        job = self.owner.ok("POST", "/jobs", body)["id"]
        self.cluster.started(job)
        return job

    def step(self):
        job = self.job()
        self.owner.ok("POST", f"/jobs/{job}/steps", {"command": ["echo", CANARY]})
        return f"{job}.0"

    def belonging(self, path):
        """A new thing of the owner's to stand in the path, or None if it names no such thing."""
        makers = {
            "/jobs/{": self.job,
            "/steps/{": self.step,
            "/attempts/{": lambda: f"{self.job()}.1",
            "/sessions/{": lambda: self.owner.launch(app="terminal", cpus=1, time_limit_s=600)[
                "id"
            ],
            "/tokens/{": lambda: self.owner.ok("POST", "/tokens")["id"],
        }
        return next((make() for start, make in makers.items() if start in path), None)

    def call(self, who, headers, method, path, body):
        connection = self.node.relay(self.owner.name) if who == "job" else self.connection
        connection.request(method, path, body and json.dumps(body), headers)
        reply = connection.getresponse()
        text = reply.read().decode(errors="replace")
        if who == "job" or reply.status == 101:
            connection.close()
        return reply.status, text

    def audited(self):
        """A backup does not wait for its entry to be committed, so that it works on a full disk."""
        return eventually(lambda: self.cluster.api("GET", "/api/v1/audit?limit=1")[1]["entries"])[0]


@pytest.fixture
def site(cluster, analyst, student):
    return Site(cluster, analyst, student)


def routes(cluster):
    """That which makes a link comes last, since it ends the impostor's."""
    for path, item in sorted(
        cluster.api("GET", "/api/v1")[1]["paths"].items(), key=lambda pair: "/link" in pair[0]
    ):
        for method, operation in item.items():
            yield method.upper(), path, operation["x-audience"]


def name_in(path):
    names = {"/nodes/": "far", "/users/": "guest", "/reservations/": "r", "/files/": "0" * 64}
    return next((name for start, name in names.items() if start in path), "nothing")


def test_each_route_serves_its_audience_alone_and_admins_are_on_record(site):
    callers, recorded, later = site.credentials(), set(), []

    def try_route(method, path, audience):
        route = f"{method} {path.removeprefix('/api/v1') or path}"
        if audience == "anyone":
            assert route in FOR_ANYONE
        thing = site.belonging(path)
        with contextlib.suppress(OSError):
            site.node.send("ping")
        entry = site.audited()
        for who, headers in callers.items():
            if thing and method != "GET" and who in ("owner", "admin"):
                thing = site.belonging(path)
            target = re.sub(r"\{\w+\}", quote(str(thing or name_in(path))), path)
            target += QUERIES.get(route, "")
            if audience == "anyone" and who == "wrong key":
                continue
            status, text = site.call(who, headers, method, target, BODIES.get(route))
            case = f"{route} as {who}: {status} {text:.200}"
            is_anothers = thing and route not in PUBLIC and who not in ("owner", "job")
            if audience == "anyone":
                assert method == "GET" or status >= 400, case
            elif who not in AUDIENCES[audience]:
                assert status in (401, 403), case
            elif is_anothers and (who != "admin" or OWNER_ALONE.search(path)):
                assert status in (403, 404), case
            elif route == "PATCH /users/{name}":
                assert status == (200 if who == "admin" else 403), case
            elif route != "GET /link" or who == "node":
                assert status not in (401, 403, 500) and (status != 404 or not thing), case
            assert who in ("owner", "job", "admin") or CANARY not in text, case

            before, entry = entry, site.audited()
            took_rights = audience == "admins" or thing or route == "PATCH /users/{name}"
            is_notable = method != "GET" or route == "GET /backup"
            if who == "admin" and is_notable and status < 300 and took_rights:
                assert (entry["number"], entry["user"]) == (before["number"] + 1, "root"), case
                assert entry["action"].startswith(f"{method} {target.removeprefix('/api/v1')}")
                recorded.add(route)
            else:
                assert entry == before, case

    for method, path, audience in routes(site.cluster):
        if method == "DELETE" and audience == "admins" or path.endswith("/link"):
            later.append((method, path, audience))
        else:
            try_route(method, path, audience)
    # What removes the impostor, or the account, follows all that needs it.
    for route in sorted(later, key=lambda route: ("/nodes/" in route[1], -len(route[1]))):
        try_route(*route)
    assert len(recorded) >= 20, recorded
    assert site.call("node", callers["node"], "GET", "/api/v1/link", None)[0] == 401
    assert CANARY not in site.cluster.berth("audit", "--limit", 1000)


def link_messages():
    """The types that either end of a link has a handler for."""
    sources = [ROOT / "src/controller/jobs/node_messages.c", ROOT / "src/node/uplink.c"]
    types = re.findall(r'\{ "(\w+)", \w*on_\w+[, ]', "".join(map(Path.read_text, sources)))
    assert {"ended", "launch"} <= set(types)
    return types


def test_no_message_of_one_node_touches_what_is_anothers(site):
    cluster, job = site.cluster, site.job()
    eventually(lambda: CANARY in cluster.berth("logs", job))

    def facts():
        return cluster.job(job) | {"elapsed_s": 0, "ran_s": 0}, cluster.node("n1")

    before = facts()
    for kind in link_messages():
        claims = {"name": f"{job}.1", "node": "n1", "user": "root", "problem": "none"}
        claims |= {"result": {"outcome": "exited", "exit_code": 0}, "order": {"stop": True}}
        site.node.send(kind, **claims, **site.node.hello, attempts={f"{job}.1": "ended"})
    site.node.send("ping", sent_ms=77)
    while site.node.receive("pong")["sent_ms"] != 77:
        pass
    assert facts() == before
    for user in (site.other.name, "root"):
        relay = site.node.relay(user)
        relay.request("GET", "/api/v1/jobs")
        assert relay.getresponse().status == 403


def test_the_audit_record_outlasts_a_crash_and_leaves_out_everyday_work(small):
    admin = Caller(small, "root")
    small.berth("cancel", small.submit("true", "--hold"))
    small.berth("config", "check", "berth.conf")
    admin.ok("POST", "/nodes/n1/drain", {"reason": "new\nfan"})
    small.kill("berthd")
    small.up().berth("token", "create", "--user", "first")
    small.submit("true", "--nice", -1, "--hold")
    assert [(e["number"], e["from"], e["action"].split()[1]) for e in small.json("audit")] == [
        (4, "socket", "/jobs"),
        (3, "socket", "/tokens"),
        (2, "127.0.0.1", "/nodes/n1/drain"),
        (1, "socket", "/config"),
    ]
    [drain] = small.json("audit", "--before", 3, "--limit", 1)
    assert drain["token"] == small.json("token", "list")[0]["id"]
    assert 'POST /nodes/n1/drain reason="new\\nfan"' in small.berth("audit")


def test_no_secret_is_in_a_log_a_process_list_or_a_file_that_others_can_read(
    cluster, analyst, student
):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        webhook = f"http://127.0.0.1:{deaf.getsockname()[1]}/webhook-{CANARY}"
        scratch = cluster.folder / "scratch"
        scratch.mkdir()
        config = f"[cluster]\nwebhook = {webhook}\nscratch = {scratch}\nconfine = no\n"
        cluster.up(None, "--listen", "0.0.0.0:0").configure(config)
        invitation = cluster.api("POST", "/api/v1/invitations")[1]["secret"]
        ticket = f"https://127.0.0.1:{about(cluster)['listen'].split(':')[1]}/join/{invitation}"
        far = {"BERTH_STATE": str(cluster.folder / "far")}
        cluster.run("berth-node", "join", ticket, "--name", "far", env=far)
        cluster.berth("user", "add", "visitor", "--password", input=f"password {CANARY}")
        cookie = log_in(cluster, user=analyst.name, password=analyst.password).cookie
        assert log_in(cluster, user=f"typed-{CANARY}", password=f"wrong {CANARY}").status == 401
        body = {
            "script": f"#!/bin/sh\n# {CANARY}\necho $KEY >$TMPDIR/own; touch began; {GATE}",
            "environment": [f"KEY={CANARY}", "PATH=/usr/bin:/bin"],
            "notify": ["start"],
            "required_nodes": "far",
        }
        job = analyst.ok("POST", "/jobs", body)["id"]
        eventually((analyst.home / "began").exists)
        eventually(lambda: "by webhook" in (cluster.state / "berthd.log").read_text())

    membership = json.loads((cluster.folder / "far/nodes/far/key.json").read_text())
    secrets = [invitation, analyst.secret, cookie.split("=")[1]]
    secrets = [secret.split(".")[0] for secret in secrets] + [CANARY, analyst.password]
    secrets.append(membership["key"].split(".")[0])
    # Another test's process may show the canary, so the list is of this cluster's.
    own = [
        (process / "cmdline").read_bytes().decode(errors="replace")
        for process in processes_with(str(cluster.folder).encode())
    ]
    assert any("berth-supervisor" in line for line in own)
    files = [path for path in cluster.folder.rglob("*") if path.is_file()]
    places = {
        "the process list": "".join(own),
        "the logs": "".join(path.read_text() for path in files if path.suffix == ".log"),
        "files": cluster.run("cat", *files, user=student.name, status=1).stdout,
        "another's view": student.shell(
            f"berth show --json {job}; berth jobs --json; berth config history --json; squeue -l;"
            f"scontrol show job {job}; sacct -a -l; qstat -j {job}; condor_q -all -long"
        ),
    }
    assert [(where, s) for where, text in places.items() for s in secrets if s in text] == []


def processes_with(text):
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if text in (process / "cmdline").read_bytes() + (process / "environ").read_bytes():
                yield process
