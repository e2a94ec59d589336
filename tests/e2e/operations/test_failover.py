"""Two controllers on one PostgreSQL database."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import GATE, eventually
from load_rig import Load
from portal_rig import fetch
from postgres_rig import PASSWORD, Database

pytestmark = pytest.mark.usefixtures("one_build_unless_full")

PROMISED_S = 10
CONFIG = "[cluster]\nkill_grace = 1s\n[node n1]\ncpus = 4\nmemory = 16G\n"


def has_logged(machine, words, count=1):
    return eventually(lambda: (machine.state / "berthd.log").read_text().count(words) >= count)


def health(machine):
    """The status and the body. A controller that changes its role cuts the calls under way."""
    try:
        return machine.api("GET", "/healthz")
    except ConnectionError:
        return None, None


def leads(machine):
    return machine.json("controllers")[0]["name"].endswith(f":{machine.state}")


class Site:
    """`first` leads, beside the node n1. `second` has a node too, and the same folder of files."""

    def __init__(self, first, second, database):
        self.first, self.second, self.database = first, second, database
        first.database = second.database = database
        (second.state / "private").mkdir(parents=True)

    def up(self, *words):
        self.first.up(CONFIG, *words)
        return self.add_standby(*words)

    def add_standby(self, *words):
        (self.second.state / "private/files").symlink_to(self.first.state / "private/files")
        self.second.up(None, *words)
        eventually((self.first.state / "detour.sock").exists)
        return self

    def remote(self):
        """The variables of a client on a third machine."""
        token = self.first.json("token", "create")
        return {"BERTH_URL": token["url"], "BERTH_TOKEN": token["secret"]}

    def load(self):
        """From each controller's machine, and from afar."""
        return Load(self.first, (self.first, {}), (self.second, {}), (self.first, self.remote()))

    def await_takeover(self):
        """Until the standby has run a job, which must be within the promise."""
        began = time.monotonic()
        self.second.berth("wait", self.second.submit("true", "--name", "probe"))
        assert leads(self.second)
        print(f"the standby had run a job after {time.monotonic() - began:.1f} s")
        assert time.monotonic() - began < PROMISED_S


@pytest.fixture
def site(cluster, elsewhere, database):
    return Site(cluster, elsewhere(), database)


def test_the_standby_takes_over_from_a_leader_that_is_killed(site):
    first, second = site.up().first, site.second
    assert [each["role"] for each in second.json("controllers")] == ["leader", "standby"]
    first.write("data", "abc\n")
    bundled = int(first.berth("submit", "--bundle", ".", "--", "cp", "data", "copy"))
    first.berth("wait", bundled)
    long = first.submit(f"echo once >>long; {GATE}; exit 7", "--on", "n1", "--retries", 0)
    eventually(lambda: first.read("long"))
    attached = second.start("berth", "run", "--", "sh", "-c", f"echo before; {GATE}; echo after")
    assert attached.stdout.readline() == "before\n"
    with site.load() as load:
        load.advances()
        first.kill("berthd")
        site.await_takeover()
        load.advances()
        assert "stands by" in first.berth("up", "--detach")
        load.advances()
    load.check_each_ran_once(first)
    first.open_gate()
    assert (second.ended(long)["exit_code"], first.read("long")) == (7, "once\n")
    second.open_gate()
    assert (attached.communicate()[0], attached.returncode) == ("after\n", 0)
    second.berth("fetch", bundled, "--into", "out")
    assert second.read("out/copy") == "abc\n"


def test_a_leader_that_is_frozen_and_thawed_changes_nothing_and_stands_by(site):
    first, second = site.up().first, site.second
    with site.load() as load:
        load.advances()
        os.kill(first.pid("berthd"), signal.SIGSTOP)
        site.await_takeover()
        load.advances(1)
        assert second.ended(second.submit("true", "--on", "n1"))["state"] == "completed"
        os.kill(first.pid("berthd"), signal.SIGCONT)
        has_logged(first, "stopped leading")
        load.advances()
        assert not leads(first)
        # A leader that is stopped hands over, so the thawed one leads a second term.
        os.kill(second.pid("berthd"), signal.SIGTERM)
        has_logged(first, "this controller leads", 2)
        load.advances()
    load.check_each_ran_once(first)


def test_a_leader_that_freezes_within_a_transaction_cannot_finish_it(site):
    first, second, server = site.up().first, site.second, site.database.server
    psql = first.start(server.programs / "psql", *server.psql_words(site.database.name))
    print("BEGIN; LOCK blobs IN EXCLUSIVE MODE; SELECT 'locked';", file=psql.stdin, flush=True)
    assert psql.stdout.readline() == "locked\n"
    client = first.start("sbatch", "--wrap", "echo ran >>ran")
    eventually(lambda: site.database.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
    client.kill()
    os.kill(first.pid("berthd"), signal.SIGSTOP)
    has_logged(second, "this controller leads")
    psql.communicate()
    os.kill(first.pid("berthd"), signal.SIGCONT)
    has_logged(first, "stopped leading")
    assert first.berth("run", "--on", "n1", "--", "printenv", "BERTH_JOB_ID") == "1\n"
    assert (site.database.sql("SELECT count(*) FROM jobs"), first.read("ran")) == ("1", "")


def test_a_leader_that_is_cut_off_from_the_database_gives_way(site):
    first, database = site.first, site.database
    wire = first.folder / "wire"
    wire.symlink_to(database.server.folder)
    first.database = None
    url = f"{database.url}&host={wire}&application_name=first"
    first.up(CONFIG, "--database", url)
    with site.add_standby().load() as load:
        load.advances()
        wire.unlink()
        database.sql(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE application_name = 'first'"
        )
        site.await_takeover()
        assert first.api("GET", "/healthz")[0] == 503
        load.advances()
        wire.symlink_to(database.server.folder)
        has_logged(first, "stopped leading")
        load.advances()
    load.check_each_ran_once(first)


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_restarting_postgres_loses_nothing(site, mode):
    first, server = site.up().first, site.database.server
    with site.load() as load:
        load.advances()
        server.stop(mode)
        if mode == "immediate":
            eventually(lambda: "cannot use its database" in str(health(first)))
        server.start()
        load.advances()
    load.check_each_ran_once(first)
    assert leads(first)


def test_a_controller_that_starts_during_an_outage_says_so_and_then_serves(site):
    first, server = site.first.up(CONFIG), site.database.server
    remote = site.remote()
    first.kill("berthd")
    server.stop()
    with open(first.state / "berthd.log", "a") as log:
        first.start("berthd", stderr=log)
    has_logged(first, "cannot use the database")
    reply = fetch("GET", remote["BERTH_URL"] + "/healthz")
    assert (reply.status, "cannot use its database" in reply.body.decode()) == (503, True)
    assert first.api("GET", "/healthz") == (503, reply.json)
    assert "cannot serve just now" in first.refusal("berth", "jobs", env=remote)
    server.start()
    eventually(lambda: health(first)[0] == 200)
    assert first.berth("run", "--", "echo", "back", env=remote) == "back\n"


def test_a_leader_whose_database_has_lost_a_commit_reads_it_afresh(site):
    first = site.first.up(CONFIG)
    kept, lost = first.submit("true", "--hold"), first.submit("true", "--hold")
    site.database.sql(
        f"DELETE FROM jobs WHERE id = {lost}; DELETE FROM submissions WHERE id = {lost};"
        "UPDATE commits SET latest = latest - 1"
    )
    later = first.submit("true", "--hold", "--name", "later")
    has_logged(first, "the database has lost commits")
    jobs = {job["id"]: job["name"] for job in first.json("jobs")}
    assert (jobs.keys(), jobs[later]) == ({kept, later}, "later")


@pytest.mark.isolated
def test_a_node_and_a_login_learn_of_a_standby_that_comes_later(site, elsewhere):
    first, second, far, laptop = site.first, site.second, elsewhere(), elsewhere()
    first.up(CONFIG, "--listen", "0.0.0.0:0")
    far.run(*first.berth("node", "invite").split(), "--name", "far")
    del laptop.env["BERTH_STATE"]
    laptop.env["XDG_CONFIG_HOME"] = str(laptop.work)
    laptop.berth("login", first.berth("login").strip())
    site.add_standby("--listen", "0.0.0.0:0")
    port = (second.state / "listen").read_text().rpartition(":")[2]
    eventually(lambda: f":{port}" in (far.state / "nodes/far/key.json").read_text())
    laptop.berth("jobs")
    far.run("berth-node", "stop")
    first.berth("down")
    far.run("berth-node", "start")
    assert laptop.berth("run", "--on", "far", "--", "echo", "moved") == "moved\n"


@pytest.mark.isolated
def test_a_standby_passes_on_who_its_users_are(site):
    second = site.up().second
    second.state.chmod(0o711)
    job = second.submit("true", "--hold", user="first")
    assert site.first.job(job)["user"] == "first"
    for words in (("node", "drain", "n1"), ("backup", "copy")):
        assert "only an admin" in second.refusal("berth", *words, user="first")
    token = {"Authorization": "Bearer " + site.remote()["BERTH_TOKEN"]}
    assert site.first.api("GET", "/api/v1/standby?user=root", headers=token)[0] == 401


def test_a_database_that_is_lost_is_waited_for_and_never_taken_for_a_new_one(site, elsewhere):
    first, database = site.first.up(CONFIG), site.database
    job = first.submit(f"touch began; {GATE}; exit 4")
    eventually((first.work / "began").exists)
    first.berth("backup", "copy")
    database.drop()
    database.create()
    first.kill("berthd")
    with open(first.state / "berthd.log", "a") as log:
        first.start("berthd", stderr=log)
    has_logged(first, "it is empty")
    elsewhere().berth("restore", first.work / "copy", "--database", database.url)
    first.open_gate()
    assert first.run("berth", "wait", job, status=None).returncode == 4


def test_a_backup_from_a_stopped_standby_is_not_taken_for_the_last_state(site):
    first, second, database = site.up().first, site.second, site.database
    job = first.submit(f"echo once >>ran; {GATE}", "--on", "n1")
    eventually(lambda: first.read("ran"))
    second.berth("down")
    second.berth("backup", "copy")
    first.open_gate()
    first.berth("wait", job)
    eventually(lambda: not list((first.state / "nodes/n1/spool").glob("[0-9]*")))
    first.kill("berthd")
    database.drop()
    database.create()
    first.berth("restore", second.work / "copy")
    assert "after the backup" in first.up().ended(job)["message"]
    assert first.read("ran") == "once\n"


def test_a_bad_database_is_refused_without_its_password_and_the_cluster_goes_on(cluster, database):
    cluster.up()
    socket = f"?host={database.server.folder}"
    for url, cause in {
        f"mysql://berth:{PASSWORD}@/berth": "must be a postgresql:// URL",
        f"postgresql://berth:a@{PASSWORD}@/berth{socket}": "%40",
        f"postgresql://berth:a/{PASSWORD}@/berth{socket}": "%2F",
        f"postgresql://berth:%{PASSWORD}@/berth{socket}": "%25",
        f"{database.url}&pasword={PASSWORD}": "does not know",
    }.items():
        assert cause in cluster.refusal("berth", "up", "--detach", "--database", url)
        assert cluster.api("GET", "/healthz")[0] == 200
    job = cluster.submit("true", "--hold")
    assert "berth backup" in cluster.refusal("berth", "up", "--detach", "--database", database.url)
    assert cluster.job(job)["held"]


def test_the_url_may_change_but_not_to_an_empty_database(cluster, database):
    job = cluster.up(CONFIG, "--database", database.url).submit("true", "--hold")
    empty = Database(database.server).url
    assert "it is empty" in cluster.refusal("berth", "up", "--detach", "--database", empty)
    passfile = cluster.state / "private/passfile"
    passfile.write_text(f"*:*:*:berth:{PASSWORD}\n")
    passfile.chmod(0o600)
    os.chown(passfile, passfile.parent.stat().st_uid, -1)
    url = f"{database.url.replace(f':{PASSWORD}', '')}&passfile=passfile"
    assert cluster.up(None, "--database", url).job(job)["held"]
    assert (cluster.state / "private/database").read_text() == url


def test_the_causes_of_a_failed_connection_are_named_and_no_process_shows_the_url(
    cluster, database
):
    socket = f"?host={database.server.folder}"
    for url, cause in {
        f"postgresql://berth:{PASSWORD}x@/berth{socket}": "password authentication failed",
        f"postgresql://berth@/berth{socket}&passfile=none": "a passfile that berthd's account owns",
        f"postgresql://berth:{PASSWORD}@/other{socket}": '"other" does not exist',
        f"postgresql://berth:{PASSWORD}@/postgres{socket}": "must own the database",
        f"postgresql://berth:{PASSWORD}@/berth?host={cluster.work}": "No such file",
    }.items():
        words = ("up", "--detach", "--listen", "127.0.0.1:0", "--database", url)
        assert cause in cluster.refusal("berth", *words)
    with open(cluster.state / "berthd.log", "a") as log:
        berthd = cluster.start("berthd", "--database", database.url, stderr=log)
    has_logged(cluster, "is listening")
    assert PASSWORD not in Path(f"/proc/{berthd.pid}/cmdline").read_text()
    assert (cluster.state / "private/database").stat().st_mode & 0o777 == 0o600


@pytest.mark.full
def test_a_recurring_job_and_the_hooks_files_go_on_after_a_takeover(site):
    first, second = site.up().first, site.second
    first.write("rules.lua", "return 'ruled'")
    first.write("hook.lua", "function submit(job) job.comment = require 'rules' end")
    first.configure("[cluster]\nsubmit_hook = hook.lua\n")
    (first.work / "rules.lua").unlink()
    run = first.submit(f"echo once >>ran; {GATE}", "--repeat", "@yearly", "--on", "n1")
    first.berth("update", run, "--begin", "now")
    first.started(run)
    first.kill("berthd")
    site.await_takeover()
    first.open_gate()
    later = eventually(lambda: (job := second.json("recurring", "list")[0]["job_id"]) > run and job)
    assert (second.job(later)["request"]["comment"], first.read("ran")) == ("ruled", "once\n")
