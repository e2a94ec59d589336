"""Getting into the portal: passwords, links, cookies, berth's own accounts, and certificates."""

import json
import re
import ssl
from urllib.parse import urlsplit

import pytest
from harness import ME
from portal_rig import Caller, Person, about, fetch, log_in, make_certificate, open_socket


def whoami(cluster, cookie, method="GET", path="/cluster", **headers):
    headers = headers or {"Berth_Portal": "1"}
    return fetch(method, f"{about(cluster)['url']}/api/v1{path}", Cookie=cookie, **headers)


def by_link(cluster, *words):
    return log_in(cluster, link=cluster.json("login", *words)["secret"]).cookie


@pytest.mark.isolated
def test_the_system_password_logs_in_and_no_other_does(small, analyst, student):
    assert log_in(small, user=analyst.name, password=student.password).status == 401
    assert log_in(small, user=analyst.name, password="").status == 400
    reply = log_in(small, user=analyst.name, password=analyst.password)
    assert {"Secure", "HttpOnly"} <= set(reply.headers["Set-Cookie"].split("; "))
    caller = whoami(small, reply.cookie).json
    assert (caller["user"], caller["admin"], caller["guest"]) == (analyst.name, False, False)
    assert analyst.password not in "".join(log.read_text() for log in small.state.glob("**/*.log"))


def test_guessing_is_slowed_by_name_and_a_link_still_works(small):
    small.berth("user", "add", "visitor", "--password", input="the right one\n")
    for _ in range(5):
        assert log_in(small, user="visitor", password="a wrong one").status == 401
    refused = log_in(small, user="visitor", password="the right one")
    assert refused.status == 429 and "try again in" in refused.refusal
    assert whoami(small, by_link(small, "--user", "visitor")).json["user"] == "visitor"


def test_the_link_that_up_prints_logs_a_browser_in_once(cluster):
    said = cluster.berth("up", "--detach", "--listen", "127.0.0.1:0")
    link = re.search(r"https://\S+/login/(\S+)", said)
    assert b"<script" in fetch("GET", link[0], Accept="text/html").body
    assert whoami(cluster, log_in(cluster, link=link[1]).cookie).json["user"] == ME
    assert log_in(cluster, link=link[1]).status == 401


def test_a_cookie_counts_only_in_requests_that_the_portal_made(small):
    cookie, urls = by_link(small), about(small)
    for method, headers, status in [
        ("GET", {"Sec_Fetch_Site": "same-origin"}, 200),
        ("GET", {"Accept": "*/*"}, 403),
        ("GET", {"Sec_Fetch_Site": "same-site"}, 403),
        ("GET", {"Origin": urls["app_url"]}, 403),
        ("POST", {"Origin": urls["url"], "Berth_Portal": "1"}, 201),
        ("POST", {"Origin": urls["url"], "Sec_Fetch_Site": "same-origin"}, 403),
        ("POST", {"Origin": urls["app_url"], "Berth_Portal": "1"}, 403),
        ("POST", {"Origin": "null", "Berth_Portal": "1"}, 403),
    ]:
        assert whoami(small, cookie, method, "/tokens", **headers).status == status, headers
    foreign = {"Origin": urls["app_url"]}
    assert log_in(small, foreign, link=small.json("login")["secret"]).status == 403
    token = {"Authorization": "Bearer " + cookie.partition("=")[2]}
    assert fetch("GET", urls["url"] + "/api/v1/cluster", **token).status == 401


def test_a_login_outlasts_a_crash_and_ends_at_logout_with_its_events(small):
    cookie = by_link(small)
    small.kill("berthd")
    url = about(small.up())["url"]
    events = open_socket(f"{url}/api/v1/events", url, Cookie=cookie)
    small.submit("true", "--hold")
    while "jobs" not in json.loads(events.recv())["changed"]:
        pass
    assert whoami(small, cookie, "DELETE", "/browser-login").status == 200
    assert whoami(small, cookie).status == 401
    while events.recv():
        pass


def test_an_account_of_berths_own_has_a_password_a_role_and_an_end(small):
    link = small.berth("user", "add", "visitor").strip()
    visitor, earlier = Caller(small, "visitor"), log_in(small, link=link.split("/")[-1]).cookie
    assert log_in(small, user="visitor", password="anything at all").status == 401
    assert "8 characters" in visitor.call("PATCH", "/users/visitor", {"password": "x"}).refusal
    assert visitor.call("PATCH", "/users/visitor", {"admin": True}).status == 403
    visitor.ok("PATCH", "/users/visitor", {"password": "a first one"})
    small.berth("user", "change", "visitor", "--password", "--admin", input="\ufeffsécond one\r\n")
    assert whoami(small, earlier).status == 401
    small.kill("berthd")
    cookie = log_in(small.up(), user="visitor", password="sécond one").cookie
    assert whoami(small, cookie).json["admin"]
    assert re.search(r"visitor +admin +set", small.berth("user", "list"))
    assert b"cond one" not in (small.state / "private/berth.db").read_bytes()
    small.berth("user", "remove", "visitor")
    assert whoami(small, cookie).status == visitor.call("GET", "/cluster").status == 401


def test_a_reset_leaves_only_a_new_link_and_admins_makes_an_admin(small):
    small.berth("user", "add", "visitor", "--password", input="the old one\n")
    visitor, cookie = (
        Caller(small, "visitor"),
        log_in(small, user="visitor", password="the old one"),
    )
    small.configure("[cluster]\nadmins = visitor\n")
    assert "still an admin" in small.run("berth", "user", "change", "visitor", "--admin=no").stderr
    assert "lock you out" in visitor.call("POST", "/users/visitor/reset").refusal
    reset = small.run("berth", "user", "reset", "visitor")
    assert "only on the controller's machine" in reset.stderr
    assert whoami(small, cookie.cookie).status == visitor.call("GET", "/cluster").status == 401
    assert log_in(small, user="visitor", password="the old one").status == 401
    linked = log_in(small, link=reset.stdout.strip().split("/")[-1])
    assert whoami(small, linked.cookie).json["needs_password"]
    assert re.search(r"visitor +admin +not yet", small.berth("user", "list"))


def test_such_an_account_is_told_what_it_cannot_have(small):
    assert "has a Unix login" in small.refusal("berth", "user", "add", "root")
    small.berth("user", "add", "visitor")
    visitor = Caller(small, "visitor")
    assert "already" in small.refusal("berth", "user", "add", "visitor")
    assert "send a zip" in visitor.call("POST", "/jobs", {"command": ["true"]}).refusal
    bundled = {"command": ["true"], "bundle": "0" * 64}
    assert "throwaway_ids" in visitor.call("POST", "/dry-runs", bundled).refusal
    assert "Unix account" in visitor.call("GET", "/home").refusal
    assert "Unix account" in visitor.call("POST", "/sessions", {}).refusal
    assert visitor.call("POST", "/users", {"name": "other"}).status == 403


@pytest.mark.isolated
def test_nor_can_its_scripts_directives_read_the_clusters_files(small):
    small.berth("user", "add", "visitor")
    script = f"#!/bin/sh\n#SBATCH --export-file={small.write('public', 'A=1')}\n"
    assert (
        "A=1" in Caller(small, ME).ok("POST", "/drafts", {"script": script})["job"]["environment"]
    )
    refused = Caller(small, "visitor").call("POST", "/drafts", {"script": script})
    assert "takes a Unix account" in refused.refusal


@pytest.mark.isolated
def test_a_later_unix_account_of_the_same_name_does_not_become_an_admin(small):
    name = f"twin{about(small)['listen'].split(':')[1]}"
    small.berth("user", "add", name, "--admin")
    twin = Person(small, "twin", name)
    assert f"berth user remove {name}" in twin.shell("berth config show 2>&1 || :")
    small.berth("user", "remove", name)
    assert "only an admin" in twin.shell("berth user list 2>&1 || :")


def test_a_new_login_or_an_admin_ends_the_earlier_one(small):
    small.berth("user", "add", "visitor")
    first, link = by_link(small), small.json("login", "--user", "visitor")["secret"]
    second, visitor = log_in(small, {"Cookie": first}, link=link).cookie, Caller(small, "visitor")
    assert (whoami(small, first).status, whoami(small, second).status) == (401, 200)
    assert visitor.call("DELETE", f"/users/{ME}/credentials").status == 403
    small.berth("user", "logout", "visitor")
    assert (whoami(small, second).status, visitor.call("GET", "/cluster").status) == (401, 401)
    assert "no user 'vistor'" in small.refusal("berth", "user", "logout", "vistor")


def test_browsers_get_a_supplied_certificate_while_clients_keep_to_the_pin(small):
    def shown(key):
        parts = urlsplit(about(small)[key])
        return ssl.get_server_certificate((parts.hostname, parts.port))

    own, supplied = shown("url"), make_certificate(small, "site")
    make_certificate(small, "other")
    certify = ("berth", "config", "certificate")
    assert "not that of the first certificate" in small.refusal(*certify, "site.crt", "other.key")
    assert "no key" in small.refusal(*certify, "site.crt")
    small.run(*certify, "site.key", "site.crt")
    small.kill("berthd")
    small.up()
    assert shown("url") == shown("app_url") == supplied
    remote = {
        "BERTH_URL": about(small)["url"],
        "BERTH_TOKEN": small.berth("token", "create").strip(),
    }
    assert small.json("nodes", env=remote)[0]["name"] == "n1"
    small.run(*certify, "--remove")
    assert shown("url") == own


def test_the_page_may_load_nothing_from_another_site(small):
    url = about(small)["url"]
    page = fetch("GET", url + "/jobs/12", Accept="text/html")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assets = re.findall(r'(?:src|href)="([^"]+)"', page.body.decode())
    assert len(assets) >= 3 and all(fetch("GET", url + asset).status == 200 for asset in assets)
    assert fetch("GET", url + "/assets/../../bin/berth").status == 404


def test_metrics_are_for_those_with_a_token_and_follow_the_cluster(lab):
    lab.started(lab.submit("sleep 600", "--gpus", "a100:2"))
    lab.submit("true", "--gpus", "a100:1")
    url = about(lab)["url"] + "/metrics"
    assert fetch("GET", url).status == 401
    lines = fetch("GET", url, **Caller(lab, "scraper").bearer).body.decode().splitlines()
    assert {
        'berth_node_gpus_used{node="n1"} 2',
        'berth_node_state{node="n3",state="idle"} 1',
        f'berth_node_memory_bytes{{node="n2"}} {32 << 30}',
        'berth_queue_jobs{queue="main",state="pending"} 1',
        f'berth_user_gpus_used{{user="{ME}"}} 2',
        "berth_job_ids_total 2",
    } <= set(lines)
    sample = re.compile(r'(berth_\w+)(\{\w+="[^"]*"(,\w+="[^"]*")*\})? [\d.]+')
    typed = {line.split()[2] for line in lines if line.startswith("# TYPE")}
    histograms = {line.split()[2] for line in lines if line.endswith(" histogram")}
    typed |= {f"{name}_{part}" for name in histograms for part in ("bucket", "sum", "count")}
    values = dict(line.rsplit(" ", 1) for line in lines)
    turns = values["berth_loop_turn_seconds_count"]
    assert values['berth_loop_turn_cpu_seconds_bucket{le="+Inf"}'] == turns != "0"
    assert all(sample.fullmatch(line)[1] in typed for line in lines if line[0] != "#")
