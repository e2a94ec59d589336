"""From the released berth to this build: its stores, backups, running jobs, nodes and clients."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest
import released
from conftest import public_folder
from container_rig import Site
from harness import GATE, Cluster, eventually, is_alive

pytestmark = [
    pytest.mark.full,
    pytest.mark.isolated,
    pytest.mark.skipif(
        not released.PREFIX.exists(), reason="needs the build that scripts/test --full makes"
    ),
]

CONFIG = """
[cluster]
kill_grace = 1s
default_memory_per_cpu = 256M
[node n[1-2]]
cpus = 24
memory = 64G
"""
LISTINGS = (
    ("jobs", "--all"),
    ("config", "history"),
    ("token", "list"),
    ("user", "list"),
    ("reserve", "list"),
)


def install(build, prefix):
    """Replaces the files, as a package does, and leaves running what runs."""
    for part in ("bin", "compat", "lib", "share"):
        shutil.rmtree(prefix / part, ignore_errors=True)
        shutil.copytree(build / part, prefix / part, symlinks=True)


@contextlib.contextmanager
def released_machine():
    cluster = Cluster(public_folder(), public_folder())
    install(released.PREFIX, cluster.prefix)
    try:
        yield cluster
    finally:
        cluster.close()
        shutil.rmtree(cluster.prefix)


@pytest.fixture
def old(installed):
    with released_machine() as cluster:
        yield cluster


@pytest.fixture
def far(old):
    """Another machine, which is never upgraded."""
    with released_machine() as cluster:
        yield cluster


def within(before, after):
    """`after`, less the members that `before` lacks."""
    if isinstance(before, dict) and isinstance(after, dict):
        return {key: within(before[key], after[key]) for key in before if key in after}
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        return [within(*pair) for pair in zip(before, after, strict=True)]
    return after


def survey(cluster):
    """All that the cluster says of its past, less what changes by itself."""
    said = {" ".join(words): cluster.json(*words) for words in LISTINGS}
    for job in said["jobs --all"]:
        said[f"attempts {job['id']}"] = cluster.api("GET", f"/api/v1/jobs/{job['id']}/attempts")
    said["steps"] = cluster.api("GET", "/api/v1/jobs/1/steps")
    said["configuration"] = cluster.berth("config", "show")
    said["drained"] = cluster.node("n2")["state"]
    return {key: list(value) if isinstance(value, tuple) else value for key, value in said.items()}


@pytest.mark.parametrize("way", ["sqlite", "postgres", "backup", "stopped backup"])
def test_a_store_and_a_backup_open_whole(old, elsewhere, installed, request, way):
    old.database = request.getfixturevalue("database") if way == "postgres" else None
    old.up(CONFIG)
    (old.work / "project").mkdir()
    old.write("project/data", "carried\n")
    old.run("sbatch", "--wrap", "srun echo stepped", user="first")
    failed = old.submit("echo try; exit 3", "--retries", 1, "--name", "café 'x'", user="second")
    bundle = old.submit("cp data copy; echo packed", "--bundle", "project", user="first")
    array = old.submit("true", "--array", "1-3")
    old.berth("wait", 1, failed, bundle, array, status=None)
    old.berth("cancel", old.submit("true", "--hold"))
    waiting = old.submit("cat data", "--bundle", "project", "--hold", user="first")
    token = old.berth("token", "create", "nightly", user="first").strip()
    old.berth("user", "add", "visitor", input="a long password\n")
    old.berth("reserve", "add", "repairs", "--from", "2099-01-01", "--for", "2h", "--nodes", "n2")
    old.berth("node", "drain", "n2")
    before = survey(old)
    assert all(before.values()) and len(before["jobs --all"]) == 8

    if way == "backup":
        old.berth("backup", "copy")
    old.berth("down")
    if way == "stopped backup":
        old.berth("backup", "copy")
    if "backup" in way:
        new = elsewhere()
        new.berth("restore", old.work / "copy")
    else:
        new = old
        install(installed, old.prefix)
    new.up(None, "--rehearse")
    assert within(before, survey(new)) == before

    env = {"BERTH_URL": (new.state / "listen").read_text(), "BERTH_TOKEN": token}
    new.berth("fetch", bundle, "--into", "out", env=env)
    assert new.read("out/copy") == "carried\n"
    assert new.berth("logs", bundle, env=env) == "packed\n"
    new.berth("release", waiting, env=env)
    assert new.ended(waiting)["state"] == "completed"
    assert new.berth("logs", waiting, user="first") == "carried\n"
    assert new.submit("true") > waiting


def start_each_kind(cluster, node, tag):
    """Returns their ids. Each says `before`, waits for the gate, and says `after`."""
    where = ("--require", f'Name == "{node}"')
    gate = f"touch {cluster.work}/began-$BERTH_JOB_ID; cd {cluster.work}; {GATE}; cd $OLDPWD"
    line = f"echo before; {gate}; echo after"
    kinds = {
        "plain": (line,),
        "leased": (line, "--retries", 1),
        "steps": (f"berth step -- echo before; {gate}; berth step -- echo after",),
        "in a step": (f"berth step -- sh -c '{line}'",),
        "bundle": (f"{line}; cp data made", "--bundle", "project"),
        "transfer": (f"{line}; cp data {tag}", "--send", "project/data", "--bring", tag),
    }
    jobs = {kind: cluster.submit(*words, *where, user="first") for kind, words in kinds.items()}
    for kind, job in jobs.items():
        began = cluster.work / f"began-{job}"
        eventually(lambda began=began, job=job: began.exists() or cluster.job(job)["ended_ms"])
        assert began.exists(), (kind, cluster.job(job)["message"])
    return jobs


def check_each_kind(cluster, jobs, tag):
    for kind, job in jobs.items():
        ended = cluster.ended(job)
        assert (kind, ended["state"], ended["attempts"]) == (kind, "completed", 1), ended
        assert (kind, cluster.berth("logs", job, user="first")) == (kind, "before\nafter\n")
    cluster.berth("fetch", jobs["bundle"], "--into", f"{tag}.d", user="first")
    assert cluster.read(f"{tag}.d/made") == cluster.read(tag) == "carried\n"


def test_running_jobs_and_an_older_node_carry_on(old, far, installed):
    (here,) = [node["name"] for node in old.up(None, "--listen", "0.0.0.0:0").json("nodes")]
    far.run(*old.berth("node", "invite", "--access").split(), "--name", "remote")
    old.configure(CONFIG.replace("n[1-2]", f"{here},remote"))
    (old.work / "project").mkdir()
    old.write("project/data", "carried\n")
    running = {node: start_each_kind(old, node, f"{node}-old") for node in (here, "remote")}
    spread = f"{GATE}; berth step -- printenv BERTH_NODE"
    wide = old.submit(spread, "--nodes", 2)
    meanwhile = old.submit("until [ -e down ]; do sleep 0.02; done; touch over; exit 7")
    follower = old.submit("true", "--after", f"{meanwhile}:failed")
    array = old.submit(GATE, "--array", "1-4%2")
    cancelled = old.submit("echo $$ >pid; exec sleep 600", "--require", f'Name == "{here}"')
    old.started(wide)
    old.started(meanwhile)
    pid = int(eventually(lambda: old.read("pid")))

    old.berth("down")
    old.write("down", "")
    eventually((old.work / "over").exists)
    install(installed, old.prefix)
    new = old.up()
    assert new.ended(meanwhile)["exit_code"] == 7
    assert new.ended(follower)["state"] == "completed"
    new.berth("cancel", cancelled)
    assert new.ended(cancelled)["state"] == "cancelled" and not is_alive(pid)

    later = start_each_kind(new, "remote", "remote-new")
    new.open_gate()
    check_each_kind(new, later, "remote-new")
    for node, jobs in running.items():
        check_each_kind(new, jobs, f"{node}-old")
    new.berth("wait", array)
    for job in (wide, new.submit(spread, "--nodes", 2)):
        assert new.ended(job)["state"] == "completed"
        assert sorted(new.berth("logs", job).split()) == sorted([here, "remote"])
    # The older client, through the older node.
    assert far.berth("run", "--", "echo", "ran", input="", user="first") == "ran\n"
    for machine in (new, far):
        eventually(lambda machine=machine: not list(machine.state.glob("nodes/*/spool/[0-9]*")))


def test_jobs_in_images_carry_on_and_are_cleared_away(old, installed, request, runtime):
    site = Site(old, request, runtime).up()
    line = f"echo before; touch began-$BERTH_JOB_ID; {GATE}; cat /edition; exit 5"
    jobs = finishing, cancelled, orphaned = [site.submit(line) for _ in range(3)]
    for job in jobs:
        site.await_file(job, f"began-{job}")
    pid = site.notes(orphaned)["pid"]
    supervisor = int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])

    old.berth("down")
    install(installed, old.prefix)
    new = old.up()
    new.berth("cancel", cancelled)
    os.kill(supervisor, signal.SIGKILL)
    assert new.ended(cancelled)["state"] == "cancelled"
    assert new.ended(orphaned)["state"] == "failed"
    new.open_gate()
    assert new.ended(finishing)["exit_code"] == 5
    logs = [new.berth("logs", job) for job in jobs]
    assert logs[0] == "before\nplain\n" and not any("plain" in log for log in logs[1:])
    for job in jobs if site.store else ():
        assert not site.store.has_container(f"berth-{job}.1")
    eventually(lambda: not list(new.state.glob("nodes/*/spool/[0-9]*")))


def test_an_older_node_runs_a_new_controllers_job_in_an_image(old, installed, request, runtime):
    site = Site(old, request, runtime).up()
    node = old.pid("n1")
    old.kill("berthd")
    old.env["PATH"] = f"{installed}/bin:{old.env['PATH']}"
    old.up()
    assert old.pid("n1") == node
    job = site.submit("cat /edition")
    assert old.ended(job)["state"] == "completed"
    assert old.berth("logs", job) == "plain\n"


def test_an_older_node_gets_no_work_that_it_would_do_wrongly(old, installed):
    old.up(CONFIG).kill("berthd")
    old.env["PATH"] = f"{installed}/bin:{installed}/compat:{old.env['PATH']}"
    old.up()
    job = "executable = /bin/true\n{}\nqueue\n"
    for lines, said in {
        "universe = parallel\nmachine_count = 2": "supports 'parallel_universe'",
        "should_transfer_files = YES\nwhen_to_transfer_output = ON_SUCCESS": "'transfer_rules'",
        "should_transfer_files = YES\ntransfer_input_files = file:///etc/passwd": "has curl",
    }.items():
        assert said in old.refusal("condor_submit", old.write("job.sub", job.format(lines)))
    said = old.refusal("berth", "submit", "--array", "1-2", "--one-log", "--", "true")
    assert "supports 'one_log'" in said
    held = old.submit(GATE, "--on", "n1")
    old.started(held)
    for option, said in {
        "--cpu-bind=cores": "n1 does not support 'binding'",
        "--container-image=none": "n1 does not support 'step_images'",
        "--mpi=pmix": "PMIx",
    }.items():
        assert said in old.refusal("srun", "--jobid", held, option, "true")
    assert "does not support 'rank_use'" in old.refusal("sstat", "-j", held)
    assert old.run("srun", "--jobid", held, "echo", "plain").stdout == "plain\n"
