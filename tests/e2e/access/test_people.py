"""Tokens, jobs and an admin's rights belong to a person, and do not pass on with her name."""

import contextlib
import sqlite3
from pathlib import Path

import pytest
from harness import GATE, PATIENCE_S, eventually
from portal_rig import Caller, about, edit_account, fetch, log_in

isolated = pytest.mark.isolated
GUESTS = "[cluster]\nkill_grace = 1s\n[node n1]\ncpus = 4\nthrowaway_ids = 59300-59310\n"


def queue(person, line, **more):
    body = {"command": ["sh", "-c", line], "folder": str(person.cluster.work), **more}
    return person.ok("POST", "/jobs", body)["id"]


def assert_is_new_person(cluster, name, old_token, jobs):
    assert "revoked" in old_token.call("GET", "/cluster").refusal
    new = Caller(cluster, name)
    assert not new.ok("GET", "/cluster")["admin"]
    assert new.ok("GET", "/jobs", user=name, state="all")["jobs"] == []
    for job in jobs:
        assert new.ok("GET", f"/jobs/{job}")["command"] == []
        assert new.call("GET", f"/jobs/{job}/draft").status == 403
        assert "an earlier account" in new.call("GET", f"/jobs/{job}/logs").refusal
    assert "an earlier account" in new.call("POST", f"/jobs/{jobs[-1]}/release").refusal
    return new


@isolated
def test_an_expired_account_does_nothing_until_it_is_renewed(small, analyst):
    running, held = queue(analyst, GATE, cpus=4), queue(analyst, "true", hold=True)
    small.started(running)
    waiting = queue(analyst, "true", after=[f"{running}:ended"])
    edit_account(analyst, "/etc/shadow", f7=1)
    assert f"{analyst.name} has expired" in analyst.call("POST", "/tokens").refusal
    assert "has expired" in small.refusal("berth", "jobs", user=analyst.name)
    assert "has expired" in small.refusal("berth", "login", "--user", analyst.name)
    for job in (running, waiting):
        small.becomes(job, state="pending", held_for="account")
    assert "has expired or is gone" in small.berth("why", waiting)
    small.berth("release", running)
    small.becomes(running, state="pending", held_for="account", attempts=1)

    small.open_gate()
    edit_account(analyst, "/etc/shadow", f7="")
    assert analyst.ok("GET", "/cluster")["user"] == analyst.name
    assert [small.ended(job)["state"] for job in (running, waiting)] == ["completed"] * 2
    assert small.job(held)["held_for"] == "submission"


@isolated
@pytest.mark.parametrize("how", ["another uid", "the same uid", "while berth is down"])
def test_a_unix_name_that_is_given_again_inherits_nothing(small, analyst, how):
    small.configure(f"[cluster]\nadmins = {analyst.name}\n")
    ended, waiting = queue(analyst, "echo private"), queue(analyst, "id -u", begin_ms=2**42)
    small.ended(ended)
    assert analyst.ok("GET", "/cluster")["admin"]
    if how == "the same uid":
        edit_account(analyst, "/etc/passwd", f0=f"_{analyst.name}")
        assert "has been removed" in analyst.call("GET", "/cluster").refusal
        edit_account(analyst, "/etc/passwd", f0=analyst.name)
    else:
        if how == "while berth is down":
            small.berth("down")
        edit_account(analyst, "/etc/passwd", f2=analyst.uid + 2000)
        small.up()
    analyst.call("GET", "/cluster")
    new = assert_is_new_person(small, analyst.name, analyst, [ended, waiting])
    assert small.job(waiting)["held_for"] == "account"
    own = queue(new, "true", hold=True)
    small.kill("berthd")
    small.up()
    assert [job["id"] for job in new.ok("GET", "/jobs", user=new.name)["jobs"]] == [own]
    assert "earlier account" in new.call("POST", "/nodes/n1/drain").refusal

    small.berth("user", "inherit", new.name)
    assert new.ok("GET", "/cluster")["admin"] and not small.job(waiting)["held"]
    assert new.ok("GET", f"/jobs/{ended}")["command"][-1] == "echo private"


@isolated
def test_a_store_with_no_record_of_people_keeps_its_owners(small, analyst):
    if small.database:
        pytest.skip("it edits the SQLite file")
    job = queue(analyst, "true", hold=True)
    small.berth("down")
    (path,) = (small.state / "private").glob("*.db")
    with contextlib.closing(sqlite3.connect(path)) as store, store:
        assert store.execute("DELETE FROM objects WHERE kind = 'person'").rowcount == 1
    small.up()
    assert analyst.ok("GET", f"/jobs/{job}")["command"][-1] == "true"
    edit_account(analyst, "/etc/passwd", f2=analyst.uid + 2000)
    analyst.call("GET", "/cluster")
    assert_is_new_person(small, analyst.name, analyst, [job])


@isolated
def test_one_of_berths_own_names_that_is_given_again_inherits_nothing(cluster):
    cluster.up(GUESTS).berth("user", "add", "maria")
    cluster.configure("[cluster]\nadmins = maria\n")
    maria = Caller(cluster, "maria")
    job = maria.ok(
        "POST",
        "/jobs",
        {"image": "x", "command": ["secret"], "wait_if_impossible": True, "begin_ms": 2**42},
    )["id"]
    cluster.berth("user", "remove", "maria")
    assert cluster.job(job)["held_for"] == "account"
    cluster.berth("user", "add", "maria")
    new = assert_is_new_person(cluster, "maria", maria, [job])
    for admins in ("nobody", "maria"):
        cluster.berth("config", "apply", "-", input=f"{GUESTS}[cluster]\nadmins = {admins}\n")
    assert new.ok("GET", "/cluster")["admin"]


@isolated
@pytest.mark.parametrize("kind", ["unix", "berth's own"])
def test_a_new_password_ends_logins_and_unused_links(small, analyst, kind):
    name = analyst.name if kind == "unix" else "maria"
    if kind != "unix":
        small.berth("user", "add", name)
    api = about(small)["url"] + "/api/v1"
    unused, browser, terminal = (small.json("login", "--user", name)["secret"] for _ in range(3))
    cookie = log_in(small, link=browser).cookie
    token = fetch("POST", f"{api}/logins", {}, Authorization=f"Bearer {terminal}").json["secret"]
    logins = [{"Cookie": cookie, "Berth_Portal": "1"}, {"Authorization": f"Bearer {token}"}]
    script = Caller(small, name)
    assert [fetch("GET", f"{api}/cluster", **each).status for each in logins] == [200, 200]
    script.ok("GET", "/cluster")
    if kind == "unix":
        edit_account(analyst, "/etc/shadow", f1="$6$another$hash")
    else:
        small.berth("user", "change", name, "--password", input="another password\n")
    assert [fetch("GET", f"{api}/cluster", **each).status for each in logins] == [401, 401]
    assert log_in(small, link=unused).status == 401
    script.ok("GET", "/cluster")


@isolated
def test_what_an_account_has_open_closes_when_it_expires_with_no_call_of_hers(small, analyst):
    job = queue(analyst, f"echo in; {GATE}")
    follower = small.start("berth", "logs", "-f", job, user=analyst.name)
    assert follower.stdout.readline() == "in\n"
    edit_account(analyst, "/etc/shadow", f7=1)
    follower.wait(PATIENCE_S)
    eventually(lambda: small.job(job)["held_for"] == "account")


@isolated
def test_an_account_that_only_a_login_node_has_is_followed_there(cluster):
    cluster.up(None, "--listen", "0.0.0.0:0")
    everyone = Path("/etc/passwd").read_text()
    passwd = cluster.write("passwd", everyone + "remote:x:59400:59400::/tmp:/bin/sh\n", 0o644)
    line = cluster.invite_here("--access")
    setup = f"hostname login; mount --bind {passwd} /etc/passwd; {line}"
    state = cluster.folder / "login"
    cluster.run("unshare", "--mount", "--uts", "sh", "-ec", setup, env={"BERTH_STATE": str(state)})
    env = {"BERTH_SOCKET": f"{state}/nodes/login/berth.sock"}
    remote = Caller(cluster, "remote")
    remote.secret = cluster.run(
        "setpriv", "--reuid=59400", "berth", "token", "create", env=env
    ).stdout
    job = queue(remote, "true", hold=True)
    passwd.write_text(everyone + "remote:x:59401:59401::/tmp:/bin/sh\n")
    # An admin's link for her has the account looked up now, and not in half a minute.
    eventually(
        lambda: (
            cluster.berth("login", "--user", "remote")
            and remote.call("GET", "/cluster").status == 401
        )
    )
    assert_is_new_person(cluster, "remote", remote, [job])


def test_a_queue_that_would_keep_no_node_for_ordinary_jobs_is_warned_of(lab):
    def check(nodes):
        text = f"{lab.berth('config', 'show')}\n[node {nodes}]\nthrowaway_ids = 59300-59310\n"
        return lab.run("berth", "config", "check", lab.write("new.conf", text)).stderr

    assert "no node of queue 'short' would be left for ordinary jobs" in check("n[1,3]")
    assert "would be left" not in check("n3")


@isolated
@pytest.mark.full
def test_a_name_that_is_given_again_inherits_no_recurring_job(cluster):
    cluster.up(GUESTS).berth("user", "add", "maria")
    job = {"image": "x", "command": ["secret"], "wait_if_impossible": True}
    table = {"text": "secret", "entries": [{"name": "n", "schedule": "@yearly", "job": job}]}
    run = Caller(cluster, "maria").ok("PUT", "/crontab", table)["id"]
    cluster.berth("user", "remove", "maria")
    assert cluster.job(run)["held_for"] == "account"
    cluster.berth("user", "add", "maria")
    new = Caller(cluster, "maria")
    assert new.ok("GET", "/recurring-jobs")["recurring_jobs"] == []
    assert new.call("GET", "/crontab").status == 404
    assert new.call("POST", "/recurring-jobs/n/resume").status == 404
    assert new.ok("PUT", "/crontab", table)["id"] == run + 1
    assert cluster.job(run)["state"] == "cancelled"
