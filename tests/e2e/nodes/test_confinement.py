"""Jobs in this machine's real cgroups, beneath the tests' own. test_guest.py has cgroup v2."""

import contextlib
import json
import os
import pwd
import random
import signal
from pathlib import Path

import pytest
from cgroup_rig import CGROUPS, EVERYTHING, HOG, cgroup_v1, cgroups_of, job_cgroups
from gpu_rig import GpuRig
from harness import GATE, eventually, is_alive
from portal_rig import ECHO, add_app

pytestmark = [pytest.mark.isolated, cgroup_v1]
two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


def confined(cluster, more="", **options):
    config = "[cluster]\nconfine = yes\nkill_grace = 1s\n[node n1]\ncpus = 2\nmemory = 4G\n"
    cluster.up(config + more, **options)
    eventually(lambda: cluster.node("n1")["confines"])
    return cluster


def start(cluster, line="", *words, **options):
    """Returns a job that runs until the gate opens, and the pid of its shell."""
    job = cluster.submit(f"{line}\necho $$ >pid$BERTH_JOB_ID; {GATE}", *words, **options)
    return job, int(eventually(lambda: cluster.read(f"pid{job}")))


def test_a_node_says_what_it_enforces_and_follows_the_configuration(cluster):
    assert confined(cluster).node("n1")["confines"] == EVERYTHING
    job, _ = start(cluster)
    cluster.configure("[cluster]\nconfine = no\n")
    eventually(lambda: not cluster.node("n1")["confines"])
    _, free = start(cluster)
    assert cgroups_of(free) == cgroups_of("self")
    assert job_cgroups(cluster)
    cluster.open_gate()
    cluster.ended(job)
    assert not job_cgroups(cluster)


@two_cpus
def test_a_job_is_held_to_its_cores(cluster):
    line = f"taskset -c 0-{os.cpu_count() - 1} nproc"
    assert confined(cluster).berth("run", "--", "sh", "-c", line) == "1\n"
    assert cluster.berth("run", "--cpus", 2, "--", "sh", "-c", line) == "2\n"


@two_cpus
def test_two_jobs_get_different_cores_even_across_a_restart(cluster):
    _, first = start(confined(cluster))
    cluster.kill("n1")
    _, second = start(cluster.up())
    assert not os.sched_getaffinity(first) & os.sched_getaffinity(second)
    assert cgroups_of(first)["memory"].parent == cgroups_of(second)["memory"].parent


def test_declared_cores_wrap_onto_the_real_ones(cluster):
    confined(cluster, "cpus = 9000\n")
    said = cluster.berth("run", "--cpus", 9000, "--memory", "1G", "--", "nproc")
    assert int(said) == len(os.sched_getaffinity(0))


def test_a_job_is_killed_at_its_memory_limit_and_says_so(cluster):
    bystander, _ = start(confined(cluster))
    job = cluster.submit(f"{HOG}; sleep 600", "--memory", "64M")
    assert cluster.ended(job)["state"] != "completed"
    shown = cluster.berth("show", job)
    assert "too much memory" in shown and "peaked at 64M" in shown
    assert cluster.job(bystander)["state"] == "running"


def test_a_job_that_only_fills_the_file_cache_is_not_blamed(cluster, request):
    line = "dd if=/dev/zero of=big bs=1M count=192 oflag=dsync"
    job = confined(cluster).ended(cluster.submit(line, "--memory", "128M"))
    assert job["state"] == "completed"
    # With the cache it would be the limit. The sanitize build has reported 35M.
    most_mib = 64 if "sanitize" in request.node.name else 32
    assert job["peak_memory_bytes"] < most_mib << 20


def test_a_fork_flood_is_held(cluster):
    flood = cluster.write(
        "flood",
        """
        #!/usr/bin/python3
        import os, signal
        for made in range(200):
            try:
                os.fork() or signal.pause()
            except BlockingIOError:
                break
        print(made)
        """,
    )
    confined(cluster, "[cluster]\nmax_processes_per_cpu = 20\n")
    assert cluster.berth("run", "--", flood) == "19\n"
    assert not job_cgroups(cluster)


def test_a_job_is_refused_the_gpu_of_another(cluster):
    rig = GpuRig(cluster)
    cards = rig.add_nvidia(minor=1), rig.add_nvidia(minor=0)
    rig.up("confine = yes\n")
    line = f"cat {cards[0].file} {cards[1].file} 2>&1 | grep -n 'not permitted' | cut -c1"
    start(cluster, f"{line} >refused", "--gpus", 1, user="first")
    refused = cluster.berth("run", "--gpus", 1, "--", "sh", "-c", line, user="second")
    assert {cluster.read("refused"), refused} == {"1\n", "2\n"}
    assert cluster.berth("run", "--", "sh", "-c", line) == "1\n2\n"


@pytest.mark.parametrize("confine", ["yes", "no"])
def test_a_child_that_leaves_its_session_and_ignores_term_is_gone(cluster, confine):
    confined(cluster).configure(f"[cluster]\nconfine = {confine}\n")
    child = "trap '' TERM; echo \\$\\$ >child; exec env -i sleep 600"
    job = cluster.submit(f'(setsid sh -c "{child}" &); until [ -s child ]; do sleep 0.02; done')
    assert cluster.ended(job)["state"] == "completed"
    assert not is_alive(int(cluster.read("child")))
    assert not job_cgroups(cluster)


def is_pending(pid, number):
    mask = Path(f"/proc/{pid}/status").read_text().split("ShdPnd:")[1].split()[0]
    return int(mask, 16) & 1 << number - 1


def test_a_process_that_cannot_be_killed_withholds_only_its_own_resources(own_cgroups, cluster):
    # Not a shell that polls: the kernel cannot freeze one while it waits in vfork().
    stuck = confined(cluster).submit("trap '' TERM; echo $$ >pid; exec sleep 600")
    pid = int(eventually(lambda: cluster.read("pid")))
    eventually(lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n")
    freezer = own_cgroups.make("freezer")
    (freezer / "cgroup.procs").write_text(str(pid))
    (freezer / "freezer.state").write_text("FROZEN")
    try:
        eventually(lambda: (freezer / "freezer.state").read_text() == "FROZEN\n")
        cluster.berth("cancel", stuck)
        eventually(lambda: is_pending(pid, signal.SIGKILL))
        assert cluster.berth("run", "--", "echo", "beside") == "beside\n"
        whole = cluster.submit("true", "--cpus", 2)
        assert (cluster.job(whole)["state"], cluster.node("n1")["cpus_used"]) == ("pending", 1)
    finally:
        (freezer / "freezer.state").write_text("THAWED")
    assert cluster.ended(whole)["state"] == "completed"
    assert cluster.node("n1")["cpus_used"] == 0
    assert not job_cgroups(cluster)


@pytest.mark.parametrize("with_node", [False, True])
def test_a_killed_supervisor_leaves_no_cgroup(cluster, with_node):
    job, _ = start(confined(cluster), "env -i setsid sleep 600 & echo $PPID $! >pids")
    supervisor, child = map(int, cluster.read("pids").split())
    if with_node:
        cluster.kill("n1")
    os.kill(supervisor, signal.SIGKILL)
    if with_node:
        cluster.up()
    assert "supervisor was killed" in cluster.ended(job)["message"]
    assert not is_alive(child)
    assert not job_cgroups(cluster)


def test_nodes_on_one_machine_keep_apart_and_leave_nothing_once_stopped(cluster):
    confined(cluster, "[node n2]\ncpus = 2\nmemory = 4G\n")
    cluster.submit(f"echo $PPID >>pids; {GATE}", "--cpus", 2, "--array", "1-2")
    eventually(lambda: len(cluster.read("pids").split()) == 2)
    assert job_cgroups(cluster, "n1") and job_cgroups(cluster, "n2")
    cluster.berth("down")
    cluster.open_gate()
    eventually(lambda: not any(map(is_alive, cluster.read("pids").split())))
    assert not job_cgroups(cluster, "n1") and not job_cgroups(cluster, "n2")


def as_first(cluster):
    cluster.state.mkdir()
    os.chown(cluster.state, pwd.getpwnam("first").pw_uid, -1)
    return {"user": "first"}


def test_a_node_that_must_confine_and_cannot_is_unhealthy_with_the_cause(cluster):
    cluster.up("[cluster]\nconfine = yes\n[node n1]\ncpus = 2\nmemory = 4G\n", **as_first(cluster))
    eventually(lambda: "is not delegated to first" in cluster.berth("nodes", user="first"))
    assert not cluster.node("n1")["confines"]
    job = cluster.submit("true", user="first")
    assert cluster.job(job)["state"] == "pending"
    relaxed = "[cluster]\nconfine = auto\n[node n1]\ncpus = 2\nmemory = 4G\n"
    cluster.berth("config", "apply", "-", input=relaxed, user="first")
    assert cluster.ended(job)["state"] == "completed"


def test_an_ordinary_user_confines_with_what_is_delegated(own_cgroups, cluster):
    home = own_cgroups.make("memory")
    os.chown(home, pwd.getpwnam("first").pw_uid, -1)
    env = {"BERTH_CGROUP": f"/{home.relative_to(CGROUPS / 'memory')}"}
    assert confined(cluster, env=env, **as_first(cluster)).node("n1")["confines"] == ["memory"]
    job = cluster.ended(cluster.submit(HOG, "--memory", "64M", user="first"))["id"]
    assert "too much memory" in cluster.berth("show", job, user="first")


def test_the_doctor_says_what_can_be_confined_and_how_to_mend_it(cluster):
    def finding(**options):
        findings = cluster.run("berth-node", "doctor", "--json", status=None, **options).stdout
        return next(each for each in json.loads(findings) if each["topic"] == "cgroups")

    assert finding()["finding"] == "v1 confines cores, memory, processes, devices"
    assert "BERTH_CGROUP" in finding(user="first")["remedy"]
    assert "full path" in finding(env={"BERTH_CGROUP": "jobs"})["finding"]
    assert "No such file" in finding(env={"BERTH_CGROUP": "/no/such/cgroup"})["finding"]


def processes_naming(path):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if any(bytes(path) in (process / part).read_bytes() for part in ("cmdline", "environ")):
                found.append(process.name)
    return found


@pytest.mark.usefixtures("one_build_unless_full")
def test_a_thousand_launches_with_cancels_and_failures_leave_nothing(cluster):
    scratch = cluster.folder / "scratch"
    scratch.mkdir()
    confined(cluster, f"cpus = 12\n[cluster]\nscratch = {scratch}\n")
    endless = "--", "sh", "-c", "touch $TMPDIR/x; setsid sleep 600 & exec sleep 600"
    kinds = [
        ("--", "true"),
        ("--", "sh", "-c", "mkdir $TMPDIR/left; setsid sleep 600 &"),
        ("--", "/no/such/program"),
        ("--output", "/dev/null/log", "--", "true"),
        endless,
    ]
    chance, launches = random.Random(4), 0
    while launches < 1000:
        batch = {int(cluster.berth("submit", *kind)): kind for kind in chance.choices(kinds, k=10)}
        for job, kind in batch.items():
            if kind is endless or chance.random() < 0.3:
                if chance.random() < 0.5:
                    cluster.started(job)
                cluster.run("berth", "cancel", job, status=None)
        launches += sum(cluster.ended(job)["attempts"] for job in batch)

    node = cluster.node("n1")
    assert (node["state"], node["cpus_used"], node["memory_used_bytes"]) == ("idle", 0, 0)
    assert not job_cgroups(cluster) and not list(scratch.glob("berth-[0-9]*"))
    eventually(lambda: not list(scratch.iterdir()))  # a slot keeps one for a moment
    eventually(lambda: not list(cluster.state.glob("nodes/n1/spool/[0-9]*")))
    # The launcher and a spare stay. Its forks name the node's folder, as jobs do their socket.
    eventually(lambda: len(processes_naming(cluster.state / "nodes/n1")) <= 2)


@pytest.mark.isolated
def test_an_app_that_is_denied_a_private_network_names_the_setting(cluster, analyst):
    """A user namespace has a limit of its own, so this machine's stays as it is."""
    apps = add_app(cluster, "by-port", ECHO, "listens = port\n")
    conf = cluster.write("berth.conf", f"[cluster]\napps = {apps}\n[node n1]\ncpus = 1\n")
    said = cluster.run(
        *["unshare", "--map-current-user", "--keep-caps", "sh", "-ec"],
        f"""echo 0 >/proc/sys/user/max_user_namespaces
        berth up --detach --listen 127.0.0.1:0 --rehearse --config {conf}
        berth session start by-port || berth show 1""",
        user=analyst.name,
        env={"HOME": str(analyst.home), "BERTH_STATE": str(analyst.home / "state")},
    )
    assert "sysctl user/max_user_namespaces=" in said.stdout + said.stderr
