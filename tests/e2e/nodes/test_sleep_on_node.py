"""What a node does to put a job to sleep and to wake it, with the stand-in for NVIDIA's driver."""

import os
import shutil
import signal
import socket
from pathlib import Path

import cuda_program
import pytest
from gpu_rig import GpuRig
from harness import GATE, STAND_INS, children, eventually, is_alive

NODE = socket.gethostname().split(".")[0]
pytestmark = pytest.mark.usefixtures("one_build_unless_full")


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


class Lab(GpuRig):
    """One card of 1G, and jobs that hold memory on it."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.card = self.add_nvidia(megabytes=1024)
        self.write("cuda.stalled", "").chmod(0o666)
        self.program = f"/usr/bin/python3 {shutil.copy(cuda_program.__file__, cluster.work)}"
        self.env["LD_LIBRARY_PATH"] = str(shutil.copytree(STAND_INS, cluster.folder / "driver"))

    def start(self, line="exec PROGRAM 100", *words, processes=1, **options):
        """Returns the job's id, and the pids of its CUDA processes."""
        line = line.replace("PROGRAM", self.program)
        words = ("--gpus", "1", "--memory", "1G", "--output", "out", *words)
        job = self.cluster.submit(line, *words, env=self.env, **options)
        eventually(lambda: self.cluster.read("out").count("ready") == processes)
        return job, *(int(word) for word in self.cluster.read("out").split() if word.isdigit())

    def start_session(self, user):
        variables = " ".join(f"{name}={value}" for name, value in self.env.items())
        setup = f"{variables} {self.program} 100 > {self.cluster.work}/out &"
        self.cluster.configure(f"\n[environment cuda]\nsetup = {setup}\n")
        words = ("terminal", "--environment", "cuda", "--gpus", "1", "--memory", "1G")
        job = self.cluster.json("session", "start", *words, user=user.name)["id"]
        return job, int(eventually(lambda: self.cluster.read("out").split()[1:])[0])

    def is_intact(self, pid):
        before = self.cluster.read("out").count("\n")
        os.kill(pid, signal.SIGUSR1)
        eventually(lambda: self.cluster.read("out").count("\n") > before)
        return self.cluster.read("out").endswith("intact\n")

    def sleep_of(self, job):
        return self.cluster.job(job)["sleep"] or {}

    def await_state(self, job, state):
        eventually(lambda: self.sleep_of(job).get("state") in (state, None))
        assert (self.cluster.job(job)["state"], self.sleep_of(job).get("state")) == (
            "running",
            state,
        )

    def supervisor_of(self, job):
        """The process that reads the job's orders, or None."""
        (fifo,) = self.cluster.state.glob(f"nodes/*/spool/{job}.1.ctl")
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                is_one = (folder / "exe").readlink().name == "berth-supervisor"
                if is_one and fifo in (fd.readlink() for fd in (folder / "fd").iterdir()):
                    return int(folder.name)
            except OSError:
                continue
        return None

    def await_driver_call(self, job):
        """Returns the supervisor, its worker, and the worker's child that waits for the driver."""

        def find():
            supervisor = self.supervisor_of(job)
            try:
                worker = children(supervisor)[-1]
                (caller,) = children(worker)
                stalls = caller in (self.root / "cuda.stalled").read_text().split()
            except (OSError, IndexError, ValueError):
                return None
            return stalls and {"supervisor": supervisor, "worker": worker, "caller": caller}

        return eventually(find)


@pytest.fixture
def rig(cluster):
    return Lab(cluster)


@pytest.fixture(params=["confine = no", "confine = yes"])
def either_confinement(request, rig):
    if request.param.endswith("yes"):
        request.getfixturevalue("own_cgroups")
    rig.up(request.param)


def test_a_sleeper_leaves_its_card_empty_and_wakes_with_its_memory(
    cluster, rig, either_confinement
):
    job, pid = rig.start("sleep 1000 & kill -STOP $!; echo $! > stopped; PROGRAM 600")
    cluster.berth("sleep", job)
    assert state_of(pid) == "T" and rig.sleep_of(job)["saved_bytes"] == 616 << 20
    fill = "import cuda_program; assert cuda_program.Memory(900).is_intact()"
    words = ("--gpus", "1", "--time", "1m", "--", "/usr/bin/python3", "-c", fill)
    cluster.berth("run", *words, env=rig.env)
    assert state_of(pid) == "T"
    cluster.berth("wake", job)
    assert rig.is_intact(pid)
    assert state_of(cluster.read("stopped").strip()) == "T"


def test_a_shell_does_not_see_that_its_command_slept(cluster, rig, either_confinement):
    script = f"set -m; sh -c '{GATE}' & echo $! > pid; fg > /dev/null; echo $? > status"
    words = ("run", "--pty", "--", "bash", "--norc", "-ic", script)
    running = cluster.start("berth", *words)
    pid = eventually(lambda: cluster.read("pid").strip())
    for _ in range(3):
        cluster.berth("sleep", 1)
        assert state_of(pid) == "T"
        cluster.berth("wake", 1)
    cluster.open_gate()
    assert running.wait() == 0 and cluster.read("status") == "0\n"


@pytest.mark.parametrize(
    ("line", "fault", "reason"),
    [
        ("PROGRAM 1 managed", None, "uses managed (unified) GPU memory"),
        ("PROGRAM 1 & PROGRAM 1 imported", None, "may share GPU memory"),
        ("export WORLD_SIZE=2; setsid PROGRAM 1 & PROGRAM 1 imported", None, "may share GPU"),
        ("PROGRAM 990", None, "does not fit in its own memory"),
        ("PROGRAM 1", "predates", "driver 570 or later"),
        ("PROGRAM 1", "unsaveable", "CUDA_ERROR_NOT_SUPPORTED"),
    ],
)
def test_a_job_that_cannot_sleep_safely_says_why_and_is_unharmed(cluster, rig, line, fault, reason):
    rig.set_cuda_faults(rig.card, *filter(None, [fault]))
    rig.up("confine = no")
    job, *pids = rig.start(line, processes=line.count("PROGRAM"))
    assert reason in cluster.refusal("berth", "sleep", job)
    assert all(rig.is_intact(pid) for pid in pids)


def test_processes_that_were_started_apart_sleep_together(cluster, rig):
    rig.up("confine = no")
    job, *pids = rig.start("setsid PROGRAM 10 & setsid PROGRAM 20 & wait", processes=2)
    cluster.berth("sleep", job)
    assert rig.sleep_of(job)["saved_bytes"] == (26 + 36) << 20
    cluster.berth("wake", job)
    assert all(rig.is_intact(pid) for pid in pids)


def test_another_makers_card_allows_sleep_only_while_it_is_not_open(cluster):
    rig = GpuRig(cluster)
    rig.add_amd(1, 128)
    rig.up("confine = no")
    # No driver is behind the file, so it opens only as a path.
    opens = (
        f"os.open('{rig.root}/dev/dri/renderD128', os.O_PATH); print(flush=True); time.sleep(99)"
    )
    line = f'{GATE}; /usr/bin/python3 -c "import os, time; {opens}"'
    job = cluster.submit(line, "--gpus", "1", "--output", "out")
    eventually(lambda: cluster.run("berth", "sleep", job, status=None).returncode == 0)
    cluster.berth("wake", job)
    cluster.open_gate()
    eventually(lambda: cluster.read("out"))
    assert "only on a whole NVIDIA card" in cluster.refusal("berth", "sleep", job)


def test_a_wake_waits_until_a_stranger_has_left_the_card(cluster, rig):
    rig.up("confine = no")
    job, pid = rig.start("PROGRAM 600")
    cluster.berth("sleep", job)
    stranger = cluster.start(*rig.program.split(), 900, env=rig.env | {"CUDA_VISIBLE_DEVICES": "0"})
    stranger.stdout.readline()
    cluster.berth("wake", "--detach", job)
    assert f"process {stranger.pid} " in eventually(lambda: rig.sleep_of(job).get("why"))
    assert state_of(pid) == "T"
    stranger.kill()
    rig.await_state(job, None)
    assert rig.is_intact(pid)


def test_a_batch_job_that_cannot_be_restored_ends_and_says_so(cluster, rig):
    rig.up("confine = no")
    job, pid = rig.start("PROGRAM 1 imported")
    cluster.berth("sleep", job)
    cluster.berth("wake", "--detach", job)
    assert f"could not restore the GPU state of process {pid}" in cluster.ended(job)["message"]


def test_a_sleeper_ends_at_its_limit_without_running_again(cluster, rig, either_confinement):
    job, pid = rig.start("trap 'touch ran' TERM; PROGRAM 1; touch ran", "--time", "1h")
    cluster.berth("sleep", job)
    cluster.berth("update", job, "--time", "1s")
    assert cluster.ended(job)["state"] == "timeout"
    assert not is_alive(pid) and not (cluster.work / "ran").exists()
    eventually(lambda: not list(cluster.state.glob(f"nodes/*/spool/{job}.*")))


@pytest.mark.isolated
@pytest.mark.parametrize("victim", ["caller", "worker", "supervisor", "everything"])
def test_sleep_and_wake_survive_the_death_of_any_process(
    cluster, rig, student, victim, either_confinement
):
    job, pid = rig.start_session(student)
    for action, state in (("sleep", "asleep"), ("wake", None)):
        rig.set_cuda_faults(rig.card, "stalls")
        cluster.berth(action, "--detach", job)
        helpers = rig.await_driver_call(job)
        if victim == "everything":
            cluster.kill("berthd", NODE)
        os.kill(int(helpers.get(victim, helpers["supervisor"])), signal.SIGKILL)
        eventually(lambda helpers=helpers: not is_alive(helpers["caller"]))
        rig.set_cuda_faults(rig.card)
        if victim == "everything":
            cluster.up(env=rig.env)
        rig.await_state(job, state)
        assert (state_of(pid) == "T") == (state == "asleep")
    assert rig.is_intact(pid)
    cluster.berth("cancel", job)
    assert cluster.ended(job)["state"] == "cancelled" and not is_alive(pid)


def test_a_sleepers_cores_are_lent_and_it_wakes_on_cores_of_its_own(cluster, rig, own_cgroups):
    rig.up(f"confine = yes\n[node {NODE}]\ncpus = 2")

    def start(name):
        job = cluster.submit(f"echo $$ > {name}; {GATE}", "--time", "10m", "--memory", "100M")
        return job, int(eventually(lambda: cluster.read(name)))

    (sleeper, sleeper_pid), (first, first_pid) = start("sleeper"), start("first")
    cluster.berth("sleep", sleeper)
    _, second_pid = start("second")
    assert not os.sched_getaffinity(second_pid) & os.sched_getaffinity(first_pid)
    cluster.berth("cancel", first)
    cluster.berth("wake", sleeper)
    assert not os.sched_getaffinity(sleeper_pid) & os.sched_getaffinity(second_pid)
