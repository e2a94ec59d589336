"""Jobs in images, on the real runtimes."""

import json
import os
import pwd
import signal
from pathlib import Path

import pytest
from conftest import public_folder
from container_rig import IMAGE, IMAGE_PATH, MISSING_IMAGE, Docker, Podman, offer
from harness import GATE, eventually, is_alive

pytestmark = pytest.mark.isolated

CONFIG = "[cluster]\nkill_grace = 1s\n[node n1]\ncpus = 4\nmemory = 16G\n"


@pytest.fixture(scope="session")
def docker():
    docker = Docker(public_folder())
    yield docker
    docker.close()


class Site:
    """A cluster whose node has one runtime, on which `first` runs busybox."""

    def __init__(self, cluster, request, runtime):
        self.cluster, self.runtime = cluster, runtime
        self.image, self.store = IMAGE, None
        if runtime == "podman":
            self.store = Podman("first")
        elif runtime == "docker":
            self.store = request.getfixturevalue("docker")
        offer(self.cluster, runtime, docker=self.store if runtime == "docker" else None)

    def up(self, config=CONFIG):
        self.cluster.up(config)
        return self

    def run(self, line, *words, image=None, user="first", **options):
        words = ("--image", image or self.image, *words, "--", "sh", "-c", line)
        return self.cluster.run("berth", "run", *words, user=user, **options)

    def submit(self, line, *words, image=None, user="first", **options):
        return self.cluster.submit(
            line, "--image", image or self.image, *words, user=user, **options
        )

    def await_file(self, job, name):
        path = self.cluster.work / name
        eventually(lambda: path.exists() or self.cluster.job(job)["ended_ms"])
        assert path.exists(), self.cluster.job(job)["message"]

    def notes(self, job):
        """What a running job's supervisor has noted."""
        lines = (self.cluster.state / f"nodes/n1/spool/{job}.1").read_text().splitlines()[1:]
        return {key: value for line in lines for key, value in json.loads(line).items()}


@pytest.fixture(params=["podman"])
def site(cluster, request):
    return Site(cluster, request, request.param).up()


@pytest.fixture
def podman_site(cluster, request):
    return Site(cluster, request, "podman")


def processes_with(word):
    def has_it(pid):
        try:
            return word.encode() in Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and has_it(pid)]


def test_a_job_runs_in_its_image_as_its_owner(site):
    cluster, first = site.cluster, pwd.getpwnam("first")
    secret = f"secret of {cluster.folder.name}"
    env = {"PLAIN": f' "{secret}" $(id) ', "LINES": f"{secret}\ntwo", "LD_LIBRARY_PATH": "/host"}
    script = cluster.write(
        "job.sh",
        f"""
        #!/bin/sh
        cat /edition; id -u; id -g; pwd; umask; echo "$PATH"
        echo "$PLAIN|$LINES|$BERTH_JOB_ID|$1"; echo "$LD_LIBRARY_PATH" | grep /host
        test -S "$BERTH_SOCKET" && touch "$TMPDIR/x" {first.pw_dir}/x made && {GATE}
        echo oops >&2; exit 3
        """,
    )
    words = ("--image", site.image, "--output", "out", script, "a word")
    job = int(cluster.berth("submit", *words, user="first", env=env, umask=0o027))
    site.await_file(job, "made")
    assert not processes_with(secret)
    cluster.open_gate()
    ended = cluster.ended(job)
    assert (ended["exit_code"], ended["message"]) == (3, None)
    assert cluster.read("out").split("\n") == [
        *("plain", str(first.pw_uid), str(first.pw_gid), str(cluster.work), "0027", IMAGE_PATH),
        *(f' "{secret}" $(id) |{secret}', f"two|{job}|a word", "oops", ""),
    ]
    assert {(cluster.work / name).stat().st_uid for name in ("made", "out")} == {first.pw_uid}


def test_streams_and_the_exit_status_are_passed_on(site):
    done = site.run("rev; echo oops >&2; exit 125", input="abc\n", status=125)
    assert (done.stdout, done.stderr) == ("cba\n", "oops\n")


@pytest.mark.parametrize("end", ["cancel", "crash"])
def test_nothing_is_left_of_a_container(site, end):
    cluster = site.cluster
    mark = f"stubborn-{cluster.folder.name}"
    job = site.submit(f"trap 'touch warned' TERM; touch ready; while :; do sleep 0.1; done #{mark}")
    site.await_file(job, "ready")
    notes = site.notes(job)
    name = notes["container"]["name"]
    assert not site.store or site.store.has_container(name)
    if end == "cancel":
        cluster.berth("cancel", job)
    else:
        supervisor = int(
            Path(f"/proc/{notes['pid']}/stat").read_text().rpartition(") ")[2].split()[1]
        )
        os.kill(supervisor, signal.SIGKILL)
    assert cluster.ended(job)["state"] == {"cancel": "cancelled", "crash": "failed"}[end]
    assert (cluster.work / "warned").exists() or end == "crash"
    assert not [pid for pid in processes_with(mark) + processes_with(name) if is_alive(pid)]
    assert not site.store or not site.store.has_container(name)
    assert not Path(notes["scratch"]).exists()


def test_a_missing_image_fails_that_job_alone(site):
    job = site.cluster.ended(site.submit("true", image=MISSING_IMAGE))
    assert job["state"] == "failed"
    assert "connection refused" in job["message"]
    assert site.cluster.berth("run", "echo", "fine") == "fine\n"


def test_killing_the_job_that_first_used_podman_harms_no_other(podman_site):
    site, cluster = podman_site.up(), podman_site.cluster
    holder = site.submit("trap '' TERM; touch holding; sleep 600")
    site.await_file(holder, "holding")
    other = site.submit(f"touch joined; {GATE}; cat /edition", "--output", "out")
    site.await_file(other, "joined")
    name = site.notes(other)["container"]["name"]
    cluster.berth("cancel", holder)
    cluster.ended(holder)
    assert site.run("echo later").stdout == "later\n"
    cluster.open_gate()
    assert (cluster.ended(other)["exit_code"], cluster.read("out")) == (0, "plain\n")
    assert not site.store.has_container(name)
