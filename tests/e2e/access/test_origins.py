"""What comes through an ordinary node reaches no files that the node could not reach itself."""

import json
import os
import pwd

import pytest
from harness import GATE, PATIENCE_S

pytestmark = pytest.mark.isolated

# `berth logs -f` would try to connect again.
FOLLOW = """
import http.client, os, socket, sys
connection = http.client.HTTPConnection("berth")
connection.sock = socket.socket(socket.AF_UNIX)
connection.sock.connect(os.environ["BERTH_SOCKET"])
connection.request("GET", f"/api/v1/jobs/{sys.argv[1]}/logs?follow=yes")
reply = connection.getresponse()
while True:
    print(reply.read(1).decode(), end="")
"""


class Lent:
    """A joined node on which `first` has a job. Its folder `disk` is its own."""

    def __init__(self, cluster, shares_homes):
        self.cluster, self.disk = cluster, cluster.folder / "disk"
        self.home = pwd.getpwnam("first").pw_dir
        self.disk.mkdir()
        self.disk.chmod(0o777)
        (self.disk / "data").write_text("the controller's\n")
        cluster.up(None, "--listen", "0.0.0.0:0")
        self.head = cluster.json("nodes")[0]["name"]
        cluster.configure("[cluster]\nkill_grace = 1s\n[node lent]\ncpus = 8\n")
        own = [self.disk] if shares_homes else [self.disk, self.home]
        setup = [f"mount -t tmpfs tmpfs {folder}" for folder in own]
        setup += [f"echo lent >{self.disk}/data"]
        setup += [f"{cluster.invite_here()} --name lent"]
        state = cluster.folder / "lent"
        env = {"BERTH_STATE": str(state)}
        cluster.run("unshare", "--mount", "sh", "-ec", "; ".join(setup), env=env)
        self.job = cluster.submit(GATE, "--on", "lent", user="first")
        cluster.started(self.job)
        self.there = {"user": "first", "env": {"BERTH_SOCKET": f"{state}/nodes/lent/berth.sock"}}

    def submit(self, line, *words):
        return self.cluster.submit(line, *words, **self.there)

    def refusal(self, *words):
        return self.cluster.refusal(*words, **self.there)


@pytest.fixture
def apart(cluster):
    return Lent(cluster, shares_homes=False)


@pytest.fixture
def sharing(cluster):
    return Lent(cluster, shares_homes=True)


def test_a_job_from_a_node_with_homes_of_its_own_stays_with_that_nodes_files(cluster, apart):
    job = cluster.ended(apart.submit(f"cat {apart.disk}/data", "-o", "out"))
    assert (job["nodes"], job["request"]["through"], cluster.read("out")) == (
        "lent",
        "lent",
        "lent\n",
    )
    assert "lent" in cluster.berth("show", job["id"]).split("Submitted through")[1]
    elsewhere = ["--on", apart.head, "--", "true"]
    assert "does not share your home" in apart.refusal("berth", "submit", *elsewhere)
    held = apart.submit("true", "--hold")
    assert "does not share your home" in apart.refusal("berth", "update", held, "--on", apart.head)

    cluster.configure("[cluster]\nfile_domain = lab\n")
    assert cluster.ended(apart.submit("true", "--on", apart.head))["nodes"] == apart.head


def test_such_a_node_cannot_get_into_her_jobs_elsewhere(cluster, apart):
    running = cluster.submit(GATE, "--on", apart.head, user="first")
    held = cluster.submit("true", "--hold", user="first")
    ended = cluster.ended(cluster.submit("true", "--on", apart.head, user="first"))["id"]
    cluster.started(running)
    for words in (
        ["berth", "requeue", ended],
        ["berth", "logs", running],
        ["berth", "shell", running, "--", "true"],
        ["srun", f"--jobid={running}", "true"],
        ["berth", "update", held, "--on", "lent"],
    ):
        said = cluster.run(*words, status=None, **apart.there)
        assert said.returncode and "not submitted through node 'lent'" in said.stderr
    cluster.berth("update", held, "--time", "5m", **apart.there)
    assert cluster.berth("shell", apart.job, "--", "echo", "own", **apart.there) == "own\n"
    cluster.berth("cancel", running, **apart.there)


def test_a_node_that_shares_her_home_submits_anywhere_but_sends_only_its_own_files(
    cluster, sharing
):
    words = ["--on", sharing.head, "--send", sharing.disk / "data", "-o", "out"]
    job = cluster.ended(sharing.submit("cat data", *words))
    assert (job["state"], job["nodes"], cluster.read("out")) == (
        "completed",
        sharing.head,
        "lent\n",
    )
    # Its log is read where it was delivered, and not from the access node's file of that name.
    words = ["--send", sharing.disk / "data", "-o", sharing.disk / "log"]
    job = cluster.ended(sharing.submit("cat data", *words))
    (sharing.disk / "log").write_text("the controller's\n")
    assert cluster.berth("logs", job["id"], **sharing.there) == "lent\n"
    assert not [name for name in os.listdir(sharing.home) if name.startswith(".berth-")]

    sends = cluster.submit("true", "--hold", "--send", sharing.disk / "data", user="first")
    assert "may change only" in sharing.refusal("berth", "update", sends, "--on", "lent")
    plain = cluster.submit("true", "--hold", user="first")
    cluster.berth("update", plain, "--name", "changed", **sharing.there)
    assert cluster.job(plain)["request"]["through"] == "lent"


def test_its_event_log_is_written_on_the_node_that_it_came_through(cluster, sharing):
    log = sharing.disk / "events"
    cluster.write("job.sub", f"executable = /bin/true\nlog = {log}\nhold = true\nqueue 2\n")
    cluster.run("condor_submit", "job.sub", **sharing.there)
    assert "submitted" in cluster.berth("shell", sharing.job, "--", "cat", log, user="first")
    assert not log.exists()


def test_removing_a_node_holds_what_it_queued_and_closes_what_it_opened(cluster, sharing):
    own = cluster.submit("true", "--begin", "1d", user="first")
    running = sharing.submit(f"echo in; {GATE}", "--on", sharing.head)
    waiting = sharing.submit("true", "--after", running, "--array", "1-2")
    cluster.started(running)
    shell = ["shell", running, "--", "sh", "-c", f"echo in; {GATE}"]
    follow = ["/usr/bin/python3", "-uc", FOLLOW, running]
    opened = [cluster.start(*words, **sharing.there) for words in (["berth", *shell], follow)]
    assert [each.stdout.readline() for each in opened] == ["in\n"] * 2
    cluster.berth("node", "remove", "--force", "lent")
    assert all(each.wait(PATIENCE_S) != 0 for each in opened)
    assert cluster.job(running)["state"] == "running" and not cluster.job(own)["held"]
    assert cluster.job(waiting)["held_for"] == "node"
    assert "has been removed" in cluster.berth("why", waiting)
    cluster.open_gate()
    cluster.berth("release", waiting, user="first")
    assert cluster.ended(waiting)["state"] == "completed"


def test_where_a_job_came_from_is_not_the_callers_to_say(small):
    body = {"command": ["true"], "hold": True, "through": "n1", "reach": "node"}
    job = small.api("POST", "/api/v1/jobs", body)[1]["id"]
    assert "through" not in small.job(job)["request"]
    status, reply = small.api("PATCH", f"/api/v1/jobs/{job}", {"reach": None})
    assert status == 400 and "is fixed" in json.dumps(reply)
