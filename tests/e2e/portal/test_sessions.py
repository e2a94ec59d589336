"""Sessions, and the proxy that leads to their apps."""

import fcntl
import hashlib
import json
import os
import re
import socket
import struct

import pytest
import websocket
from gpu_rig import GpuRig
from harness import ROOT, eventually
from portal_rig import ECHO, Caller, about, add_app, connect, enter, fetch, log_in, open_socket

pytestmark = pytest.mark.isolated


@pytest.fixture
def site(lab):
    add_app(lab, "by-port", ECHO, "listens = port\nstrips_prefix = yes\n")
    lab.configure(f"[cluster]\napps = {add_app(lab, 'echo', ECHO, 'title = Echo')}\n")
    return lab


def test_the_commands_start_list_extend_stop_and_delete_a_session(site, analyst):
    url = analyst.shell("berth session start echo --gpus v100:1 --time 1h").strip()
    assert fetch("GET", url, **analyst.bearer).json["folder"] == str(analyst.home)
    assert re.search(r"1 +echo +ready +\S+ +1 +1 v100 +n2", analyst.shell("berth session list"))
    analyst.shell("berth session extend 1 90m")
    assert site.job(1)["time_limit_s"] == 9000
    assert "stop it first" in analyst.call("DELETE", "/sessions/1").refusal
    analyst.shell("berth session stop 1")
    log = analyst.home / analyst.session(1, "ended", message="it was stopped")["log"]
    site.kill("berthd")
    site.up()
    assert "it was stopped" in analyst.shell("berth session list") and log.exists()
    analyst.shell("berth session delete 1")
    assert analyst.ok("GET", "/sessions") == {"sessions": []}
    eventually(lambda: not log.exists())


def test_an_ended_session_is_forgotten_after_the_retention(site, analyst):
    site.configure("[cluster]\nsession_retention = 1s\n")
    analyst.ok("POST", f"/sessions/{analyst.launch(app='echo')['id']}/stop")

    def gone_though_others_keep_ending():
        analyst.ok("POST", f"/sessions/{analyst.launch(app='echo')['id']}/stop")
        return analyst.call("GET", "/sessions/1").status == 404

    eventually(gone_though_others_keep_ending)
    eventually(lambda: analyst.ok("GET", "/sessions") == {"sessions": []})


def test_no_way_of_asking_gets_more_than_max_session_time(site, analyst):
    site.configure("[cluster]\nmax_session_time = 8h\n")
    site.berth("node", "drain", "n[1-3]")
    analyst.launch("queued", app="echo")
    again = analyst.ok("GET", "/jobs/1/draft")["job"] | {"time_limit_s": 86400}
    assert "may last 8h" in analyst.call("POST", "/jobs", again).refusal
    assert "may last 8h" in analyst.shell("berth update 1 --time 1d 2>&1 || :")
    analyst.shell("berth update 1 --time 8h")


@pytest.mark.parametrize("app", ["echo", "terminal"])
def test_a_missing_folder_is_named_and_a_relaunch_keeps_it(site, analyst, app):
    failed = analyst.launch("failed", app=app, folder="~/project")
    assert b"cannot start in ~/project" in analyst.call("GET", "/jobs/1/logs").body
    analyst.shell("mkdir project")
    assert analyst.launch(**failed["choices"])["choices"]["folder"] == "~/project"
    assert analyst.shell("berth session offers 2>&1 >/dev/null") == ""


def test_a_session_takes_only_so_many_connections(small, analyst):
    analyst.launch(app="terminal")
    with open(next(small.state.glob("nodes/n1/spool/1.1")), "a") as places:
        fcntl.lockf(places, fcntl.LOCK_EX, 255)
        last = Terminal(analyst, 1)
        assert last.socket.recv()
        assert not Terminal(analyst, 1).socket.recv()


def test_a_missing_jupyter_fails_with_how_to_install_it(small, analyst):
    small.configure("[environment bare]\nsetup = PATH=/nowhere SHELL=/bin/false; sed() { :; }\n")
    said = small.refusal("berth", "session", "start", user=analyst.name)
    assert "conda install -c conda-forge jupyterlab" in said and "before it was ready" in said
    assert analyst.session(1, "failed")["choices"]["app"] == "jupyterlab"


def test_offers_are_what_the_scheduler_would_admit_for_that_user(site, analyst):
    site.configure(
        f"""
        [cluster]
        max_session_time = 1d
        [user {analyst.name}]
        max_gpus = 1
        [queue main]
        nodes = n3
        [queue gpu]
        nodes = n2
        max_time = 8h
        [queue closed]
        groups = vision
        [queue short]
        nodes = n3
        [environment any]
        [environment small]
        queues = short
        apps = terminal
        [environment boxed]
        image = localhost/none
        queues = closed
        """
    )
    add_app(site, "broken", "", "listens = pigeon")
    offers = analyst.ok("GET", "/session-offers")
    sizes = {
        place["name"]: [
            (s["gpu_type"], s["max_gpus"], s["max_time_s"] // 3600) for s in place["sizes"]
        ]
        for place in offers["environments"]
    }
    assert sizes == {"any": [(None, 0, 24), (None, 1, 8), ("v100", 1, 8)], "small": [(None, 0, 1)]}
    assert offers["environments"][0]["sizes"][0]["max_memory_bytes"] == 32 << 30
    assert "pigeon" in next(app["problem"] for app in offers["apps"] if app["name"] == "broken")
    assert analyst.launch(app="echo", gpus=1, gpu_type="v100")["node"] == "n2"
    assert "limit" in analyst.ok("POST", "/session-dry-runs", {"gpus": 1})["blocker"]
    for choices, words in [
        ({"app": "ecko"}, "did you mean 'echo'"),
        ({"app": "broken"}, "pigeon"),
        ({"app": "echo", "environment": "small"}, "has no echo"),
        ({"time_limit_s": 90000}, "may last 1d"),
        ({"gpus": 1, "gpu_type": "a100"}, "a100"),
    ]:
        assert words in analyst.call("POST", "/sessions", choices).refusal


def test_a_session_can_ask_for_a_card_of_some_size(site, analyst):
    site.configure("[node n1]\ngpus = a100:2:40G\n[node n2]\ngpus = a100:2:80G\n")
    sizes = analyst.ok("GET", "/session-offers")["environments"][0]["sizes"]
    assert [size["max_gpu_memory_bytes"] >> 30 for size in sizes] == [0, 80, 80]
    analyst.shell("berth session start echo --gpus 1 --gpu-memory 48G")
    session = analyst.session(1, "ready")
    assert (session["node"], session["choices"]["gpu_memory_bytes"]) == ("n2", 48 << 30)


def test_more_time_is_given_only_within_the_rules_and_at_nobodys_cost(site, analyst, student):
    def extend(hours):
        return analyst.call("POST", "/sessions/1/extend", {"by_s": hours * 3600})

    analyst.launch(app="echo", gpus=2, gpu_type="a100", time_limit_s=7200)
    assert analyst.call("PATCH", "/jobs/1", {"time_limit_s": 9000}).status == 403
    assert "may last 2d in all; it can be extended by up to 1d22h" in extend(47).refusal
    site.berth("reserve", "add", "repair", "--nodes", "n1", "--from", "30h", "--for", "1h")
    assert "reserved before then, by 'repair'" in extend(40).refusal
    student.shell("berth submit --gpus v100:2 --time 5h -- sleep 600")
    student.shell("berth submit --gpus v100:2 --time 1h -- true")
    assert extend(1).status == 200
    waiting = int(student.shell("berth submit --gpus a100:1 --time 1h -- true"))
    assert f"would delay job {waiting}" in extend(1).refusal
    site.berth("cancel", waiting)
    assert extend(1).status == 200 and site.job(1)["time_limit_s"] == 4 * 3600


def test_an_extended_session_outlives_its_first_limit(site, analyst):
    session = analyst.launch(app="echo", time_limit_s=6)
    analyst.ok("POST", "/sessions/1/extend", {"by_s": 600})
    analyst.session(analyst.launch(app="echo", time_limit_s=7)["id"], "ended")
    assert fetch("GET", session["url"], **analyst.bearer).status == 200


def test_a_card_shows_how_busy_its_gpu_is_and_warns_before_an_idle_reclaim(cluster, analyst):
    rig = GpuRig(cluster)
    card = rig.add_nvidia()
    rig.change(card, busy=73)
    apps = add_app(cluster, "echo", ECHO)
    rig.up(f"apps = {apps}\ngpu_idle_warning = 1s\ngpu_idle_limit = 1h\n")
    analyst.session(analyst.launch(app="echo", gpus=1)["id"], "ready", gpu_percent=73)
    assert analyst.ok("GET", "/nodes")["nodes"][0]["devices"][0]["busy_percent"] == 73
    rig.change(card, busy=0)
    assert "will be ended" in eventually(lambda: analyst.ok("GET", "/sessions/1")["warning"])


def test_a_browsers_nonce_may_begin_with_any_of_its_characters(small):
    portal = log_in(small, link=small.json("login")["secret"]).cookie
    url = about(small)["url"] + "/api/v1/app-links"
    for nonce in ("_" + "a" * 42, "-" + "a" * 42):
        assert fetch("POST", url, {"nonce": nonce}, Cookie=portal, Berth_Portal="1").json["url"]


def test_a_session_is_its_owners_alone_even_from_an_admin(site, analyst, student):
    session, terminal = analyst.launch(app="echo"), analyst.launch(app="terminal")
    assert fetch("GET", session["url"]).status == 401
    assert fetch("GET", session["url"], Cookie=enter(site, student, session)[1]).status == 404
    for other in (student, Caller(site, "root")):
        assert fetch("GET", session["url"], **other.bearer).status == 404
        assert other.ok("GET", "/sessions") == {"sessions": []}
        for method, action in [("GET", ""), ("DELETE", ""), ("POST", "/stop")]:
            assert other.call(method, f"/sessions/1{action}").status == 404
        assert other.call("POST", "/sessions/1/extend", {"by_s": 60}).status == 404
        with pytest.raises(websocket.WebSocketBadStatusException, match="404"):
            open_socket(other.url(f"/sessions/{terminal['id']}/terminal"), **other.bearer)
    assert student.call("GET", "/jobs/1/logs").status == 403
    sockets = "/tmp/berth-1.1-*/tmp/app.sock"
    assert student.shell(f"ls {sockets} 2>/dev/null || echo unseen") == "unseen\n"


def test_the_proxy_keeps_berths_secrets_from_the_app_and_checks_the_origin(site, analyst):
    session, urls = analyst.launch(app="echo"), about(site)
    portal, apps = enter(site, analyst, session)
    jar, own = f"{portal}; theme=dark; {apps}", urls["app_url"]
    seen = fetch("POST", session["url"] + "a%20b?c=%2F", b"", Cookie=jar, Origin=own).json
    assert (seen["target"], seen["headers"]["cookie"]) == ("/s/1/a%20b?c=%2F", "theme=dark")
    assert "authorization" not in fetch("GET", session["url"], **analyst.bearer).json["headers"]
    planted = f"?Set-Cookie={portal.lower()}&Set-Cookie=own=1&Service-Worker-Allowed=/"
    headers = fetch("GET", session["url"] + planted, Cookie=jar).headers
    assert (headers.get_all("Set-Cookie"), headers["Service-Worker-Allowed"]) == (
        ["own=1"],
        "/s/1/",
    )
    for foreign in (
        {"Origin": "https://elsewhere.test"},
        {"Origin": urls["url"]},
        {"Sec_Fetch_Site": "cross-site"},
    ):
        assert fetch("POST", session["url"], b"", Cookie=jar, **foreign).status == 403
    assert fetch("GET", session["url"], Cookie=portal).status == 401
    fetch("DELETE", urls["url"] + "/api/v1/browser-login", Cookie=portal, Berth_Portal="1")
    assert fetch("GET", session["url"], Cookie=jar).status == 401


def test_only_an_apps_own_pages_get_the_script_that_warns(site, analyst, student):
    session, origin = analyst.launch(app="echo"), about(site)["app_url"]

    def body(query, destination="document"):
        url = f"{session['url']}?page=x{query}"
        return fetch("GET", url, Sec_Fetch_Dest=destination, **analyst.bearer).body

    tag = b'<script async type="module" src="/berth/in-app.js"></script>\n'
    assert (body(""), body("&copies=2")) == (b"x" + tag, b"xx" + tag)
    assert body("", "empty") == body("", "iframe") == b"x"
    for header in (
        "Last-Modified=today",
        "Content-Disposition=attachment",
        "Content-Security-Policy=sandbox",
        "Content-Encoding=gzip",
    ):
        assert body(f"&{header}") == b"x"
    assert b"/berth/sessions/" in fetch("GET", f"{origin}/berth/in-app.js").body
    status = f"{origin}/berth/sessions/1"
    assert fetch("GET", status, **analyst.bearer).json["session"]["ends_ms"] == session["ends_ms"]
    assert (fetch("GET", status).status, fetch("GET", status, **student.bearer).status) == (
        401,
        404,
    )


def test_only_a_request_that_can_be_repeated_gets_a_used_connection(site, analyst, student):
    url, other_url = analyst.launch(app="echo")["url"], student.launch(app="echo")["url"]

    def is_reused(method="GET", query=""):
        return fetch(method, url + query, **analyst.bearer).json["earlier"] > 0

    eventually(is_reused)
    assert fetch("GET", other_url, **student.bearer).json["folder"] == str(student.home)
    assert fetch("GET", url, **student.bearer).status == 404
    assert not is_reused("POST")
    eventually(is_reused)
    assert not is_reused(query="?only_first=yes"), "the app hung up, and was asked again"


def test_an_apps_websocket_ends_at_logout(site, analyst):
    session, urls = analyst.launch(app="echo"), about(site)
    portal, apps = enter(site, analyst, session)
    sockets = []
    for proof in ({"Cookie": apps, "Origin": urls["app_url"]}, analyst.bearer):
        connection = connect(session["url"])
        connection.request("GET", "/s/1/", headers={"Upgrade": "websocket"} | proof)
        assert connection.sock.recv(4096).startswith(b"HTTP/1.1 101")
        sockets.append(connection.sock)
    fetch("DELETE", urls["url"] + "/api/v1/browser-login", Cookie=portal, Berth_Portal="1")
    assert sockets[0].recv(9) == b""
    sockets[1].sendall(b"still")
    assert sockets[1].recv(9) == b"still"


def test_large_bodies_pass_both_ways_on_one_connection(site, analyst):
    url, data = analyst.launch(app="echo")["url"], os.urandom(24 << 20)
    connection = connect(url)

    def ask(method, query="", body=None):
        connection.request(method, f"/s/1/{query}", body, analyst.bearer)
        return connection.getresponse().read()

    assert json.loads(ask("PUT", body=data))["sha256"] == hashlib.sha256(data).hexdigest()
    port = connection.sock.getsockname()
    assert ask("GET", f"?page={'x' * 1000}&copies=20000") == b"x" * 20_000_000
    assert ask("HEAD") == b"" and ask("GET", "?page=last") == b"last"
    assert connection.sock.getsockname() == port


def test_an_app_that_speaks_only_tcp_is_out_of_everyone_elses_reach(site, analyst, student):
    first, second = analyst.launch(app="by-port"), student.launch(app="by-port")
    assert fetch("GET", first["url"] + "x?y", **analyst.bearer).json["target"] == "/x?y"
    assert fetch("GET", second["url"], **student.bearer).json["folder"] == str(student.home)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", 8080))


def test_a_link_in_place_of_its_socket_lends_the_owner_no_rights(site, analyst):
    url = analyst.launch(app="echo")["url"]
    line = f"ln -sf {site.state}/nodes/*/spool/node.sock $TMPDIR/app.sock"
    analyst.shell(f"berth shell 1 -- sh -c '{line.replace('*', site.job(1)['nodes'])}'")
    assert fetch("GET", url, **analyst.bearer).status == 503


def test_a_session_and_its_cookie_outlast_both_daemons(site, analyst):
    session = analyst.launch(app="echo")
    cookie = enter(site, analyst, session)[1]
    pid = fetch("GET", session["url"], Cookie=cookie).json["pid"]
    site.kill("berthd", session["node"])
    site.up()
    assert fetch("GET", session["url"], Cookie=cookie).json["pid"] == pid


def test_the_manuals_app_works_as_notepad_would_save_it(site, analyst):
    manual = (ROOT / "docs/admin/apps.md").read_text()
    folder = add_app(site, "files", "") / "files"
    for name, text in re.findall(r"# /etc/berth/apps/files/(\S+)\n(.*?)```", manual, re.S):
        (folder / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    analyst.shell("echo hers >notes; mkdir d")
    session = analyst.launch(app="files")
    assert session["name"] == "File server"
    assert fetch("GET", session["url"] + "notes", **analyst.bearer).body == b"hers\n"
    assert fetch("GET", session["url"] + "d", **analyst.bearer).headers["Location"] == "/s/1/d/"


def test_the_apps_listener_moves_with_the_configuration_or_refuses_it(site, analyst):
    analyst.launch(app="echo")
    taken = f"[cluster]\napp_listen = {about(site)['listen']}\n"
    assert "another app_listen" in site.refusal("berth", "config", "apply", "-", input=taken)
    site.configure("[cluster]\napp_listen = 127.0.0.2:0\n")
    url = about(site)["app_url"]
    assert "127.0.0.2" in url and fetch("GET", url + "/s/1/", **analyst.bearer).status == 200


class Terminal:
    def __init__(self, person, session):
        self.socket = open_socket(person.url(f"/sessions/{session}/terminal"), **person.bearer)
        self.seen = b""

    def send(self, kind, data):
        self.socket.send_binary(kind + struct.pack(">I", len(data)) + data)

    def expect(self, text):
        while text not in self.seen:
            self.seen += self.socket.recv()


def test_a_terminal_keeps_its_shell_and_its_screen_through_a_restart(small, analyst):
    analyst.shell("mkdir project")
    analyst.launch(app="terminal", folder="project")
    terminal = Terminal(analyst, 1)
    terminal.send(b"w", struct.pack(">HH", 33, 111))
    terminal.send(b"0", b"kept=$((6 * 7)); echo $(stty size) ${PWD##*/}\n")
    terminal.expect(b"33 111 project")
    small.kill("berthd", "n1")
    small.up()
    terminal = Terminal(analyst, 1)
    terminal.expect(b"33 111 project")
    terminal.send(b"0", b"seq 300000; echo is $kept\n")
    terminal.expect(b"\r\n300000\r\nis 42")
    terminal.send(b"0", b"exit 3\n")
    assert analyst.session(1, "ended")["message"] == "it was closed"


def test_a_terminal_shows_its_last_output_even_if_its_keeper_lags(small, analyst):
    terminal = Terminal(analyst, analyst.launch(app="terminal")["id"])
    lag = b"for p in $(cat /proc/$PPID/task/*/children); do [ $p = $$ ] || kill -STOP $p; done"
    terminal.send(b"0", lag + b"; exec seq 1000\n")
    assert b"".join(iter(terminal.socket.recv, "")).endswith(b"\r\n999\r\n1000\r\n")


@pytest.mark.full
@pytest.mark.parametrize("installed", ["sanitize"], indirect=True)
def test_a_quiet_terminal_stays_open(small, analyst):
    """Five pings take longer than any timeout on its way."""
    analyst.launch(app="terminal")
    terminal, pings = Terminal(analyst, 1), 0
    while pings < 5:
        pings += terminal.socket.recv_data(control_frame=True)[0] == websocket.ABNF.OPCODE_PING
    terminal.send(b"0", b"echo is $((6 * 7))\n")
    terminal.expect(b"is 42")
