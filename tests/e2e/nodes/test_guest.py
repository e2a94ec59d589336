"""Confinement on cgroup v2, in a guest. One is booted for each build, and the tests take turns."""

import json
import pwd
import shlex
import shutil
from types import SimpleNamespace

import pytest
from conftest import public_folder
from container_rig import IMAGE, image_archive, require
from gpu_rig import GpuRig
from guest import Guest, missing_programs
from harness import GATE, STAND_INS

pytestmark = [
    pytest.mark.full,
    pytest.mark.isolated,
    pytest.mark.skipif(bool(missing_programs()), reason=f"needs {missing_programs()}"),
]

UNIT = "/sys/fs/cgroup/unit"
HOG = "dd if=/dev/zero of=/dev/null bs=400M count=1"
CPUS = "grep Cpus_allowed_list /proc/self/status | cut -f2"
AS_FIRST = "setpriv --reuid first --regid first --init-groups"


@pytest.fixture(scope="module")
def guest(installed):
    """With a stand-in GPU on each NUMA node, in /run/gpus."""
    folder = public_folder()
    rig = GpuRig(SimpleNamespace(folder=folder))
    rig.add_nvidia(minor=0, numa_node=1)
    rig.add_nvidia(minor=1, numa_node=0, name="NVIDIA H100")
    try:
        with Guest(folder) as guest:
            guest.run(f"""
                cp -a {rig.root} /run/gpus
                mkdir /run/lib; cp -a {STAND_INS}/libnvidia-ml.so* /run/lib
                echo +cpuset +memory +pids >/sys/fs/cgroup/cgroup.subtree_control""")
            yield guest
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="module")
def image(guest):
    """The options that run a job of `first` in rootless Podman."""
    require("podman")
    (guest.shared / "image.tar").write_bytes(image_archive())
    account = pwd.getpwnam("first")
    home, runtime = account.pw_dir, f"/run/user/{account.pw_uid}"
    guest.run(f"""
        mount -t tmpfs -o uid={account.pw_uid} home {home}; cd {home}
        install -d -m 700 -o first {runtime} .config .config/containers
        cd .config/containers
        printf '[engine]\\nevents_logger = "none"\\n' >containers.conf
        printf '[storage]\\ndriver = "vfs"\\nrunroot = "{runtime}/store"\\n' >storage.conf
        HOME={home} {AS_FIRST} podman --cgroup-manager=cgroupfs load </mnt/image.tar
        kill -9 $(cat {runtime}/libpod/tmp/pause.pid)""")
    return f"--image {IMAGE}"


@pytest.fixture(params=["plain", "podman"])
def where(request):
    return request.getfixturevalue("image") if request.param == "podman" else ""


class Site:
    """A cluster in the guest, with a cgroup such as systemd would delegate to it."""

    def __init__(self, guest, prefix):
        self.guest = guest
        self.preamble = f"""
            export PATH={prefix}/bin:{prefix}/compat:/usr/sbin:/usr/bin:/sbin:/bin
            export BERTH_STATE=/run/site/state
            export BERTH_GPU_ROOT=/run/gpus LD_LIBRARY_PATH=/run/lib BERTH_RUNTIMES=podman
            mkdir -p -m 1777 /run/site; cd /run/site
            inside() {{ sh -c 'echo 0 >$0/cgroup.procs; exec "$@"' "$@"; }}
            """
        self.run(f"""mkdir {UNIT}
            printf '[cluster]\\nconfine = yes\\nscratch = /var/tmp\\n' >berth.conf""")

    def run(self, script, **options):
        return self.guest.run(self.preamble + script, **options)

    def up(self, before=f"inside {UNIT}"):
        self.run(f"""{before} berth up --detach --listen 127.0.0.1:0 --config berth.conf
            until berth nodes | grep -q 'cores\\|confine'; do sleep 0.1; done""")
        return self

    def job(self, line, options="", **more):
        return self.run(f"{AS_FIRST} berth run {options} -- sh -c {shlex.quote(line)}", **more)

    def start(self, line, options=""):
        """Returns what a job says before it waits for the gate."""
        line = shlex.quote(f"({line}) >draft 2>&1; mv draft said; {GATE}")
        return self.run(f"""job=$({AS_FIRST} berth submit {options} -- sh -c {line})
            until [ -e said ] || berth show $job | grep ^Ended; do sleep 0.5; done
            cat said || berth show $job; rm said""")

    def cgroups(self):
        return self.run(f"find {UNIT} -mindepth 1 -type d -printf '%P\\n'").split()

    def close(self):
        self.run(f"""touch go; berth wait 1 || true; cat state/nodes/*/*.log || true
            echo 1 >{UNIT}/cgroup.kill
            while grep -q 'populated 1' {UNIT}/cgroup.events; do sleep 0.1; done
            find {UNIT} -depth -type d -delete; cd /; rm -rf /run/site""")


@pytest.fixture
def site(guest, installed):
    site = Site(guest, installed)
    yield site
    site.close()


def test_a_job_gets_the_core_near_its_gpu_and_is_held_to_it(site, where):
    widened = f"taskset 3 {CPUS}"
    assert site.up().start(widened, f"--gpus a100:1 {where}") == "1\n"
    assert site.job(widened, f"--gpus h100:1 {where}") == "0\n"


def test_two_jobs_get_different_cores_and_no_swap(site):
    assert {site.up().start(CPUS), site.job(CPUS)} == {"0\n", "1\n"}
    limits = "cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); cat memory.swap.max pids.max"
    assert site.job(limits) == "0\n4096\n"


def test_a_slurm_job_and_its_step_start_in_its_cgroup_and_know_their_pids(site):
    script = "echo $(cut -d: -f3 /proc/self/cgroup) $((SLURM_TASK_PID - $$))"
    said = site.up().run(f"""echo '{script}' >say
        {AS_FIRST} sbatch -Q --wait -o out --wrap '. ./say; srun sh say'; cat out""")
    job, step = said.splitlines()
    assert job == step and job.endswith("-1.1 0")


def test_a_job_is_killed_at_its_memory_limit(site, where):
    said = site.up().job(f"echo began; {HOG}; sleep 600", f"--memory 256M {where}", status=None)
    assert "began" in said and "too much memory: it peaked at 256M" in said
    assert site.cgroups() == ["berth-daemons"]


def test_a_job_is_refused_the_gpu_of_another(site, where):
    # Copies in the job's folder are seen in a container too, where only the cgroup can refuse them.
    site.up().run("cp -a /run/gpus/dev/nvidia[01] .")
    line = "cat nvidia0 nvidia1 2>&1 | sed 's/.*: //'"
    allowed, refused = "No such device or address\n", "Operation not permitted\n"
    assert site.start(line, f"--gpus a100:1 {where}") == allowed + refused
    assert site.job(line, f"--gpus 1 {where}") == refused + allowed


def test_a_container_with_a_cgroup_of_its_own_lies_beneath_the_jobs(site, image):
    """Root's Podman makes one, as Docker does."""
    site.up().run("podman --cgroup-manager=cgroupfs --events-backend=none load </mnt/image.tar")
    line = f"taskset 3 {CPUS}; {HOG}; sleep 600"
    said = site.run(f"berth run --gpus a100:1 --memory 256M {image} -- sh -c '{line}'", status=None)
    assert "1" in said.splitlines() and "too much memory" in said
    assert site.cgroups() == ["berth-daemons"]


def test_a_restart_nests_no_deeper_and_a_stop_leaves_nothing(site):
    where = "cut -d: -f3 /proc/self/cgroup"
    before = site.up().start(f"env -i setsid sleep 600 & {where}")
    site.run("kill -9 $(cat state/nodes/*/berth-node.pid)")
    site.up(f"inside {UNIT}/berth-daemons")
    assert site.job(where) == before.replace("-1.1", "-2.1")
    site.run("touch go; berth wait 1")
    assert site.cgroups() == ["berth-daemons"]
    site.run("berth down")
    assert (site.cgroups(), site.run(f"cat {UNIT}/cgroup.subtree_control")) == ([], "")


def test_a_cgroup_that_is_shared_is_left_alone_and_the_node_says_why(site):
    site.run(f"inside {UNIT} setsid -f sleep 600")
    assert "is shared with sleep" in site.up().run("berth nodes")
    assert site.cgroups() == []


def test_an_ordinary_user_confines_only_with_a_delegated_cgroup(site):
    assert "is not delegated to first" in site.up(f"inside {UNIT} {AS_FIRST}").run("berth nodes")
    site.run(f"{AS_FIRST} berth down; chown first {UNIT} {UNIT}/cgroup.*")
    nodes = json.loads(site.up(f"inside {UNIT} {AS_FIRST}").run("berth nodes --json"))
    assert nodes[0]["confines"] == ["cores", "memory", "processes"]
    assert "too much memory" in site.job(HOG, "--memory 64M", status=None)


def test_a_node_uses_the_cgroup_that_it_is_told_of(site):
    site.run(f"echo +cpuset +memory >{UNIT}/cgroup.subtree_control; mkdir {UNIT}/jobs {UNIT}/node")
    site.up(f"BERTH_CGROUP={UNIT}/jobs inside {UNIT}/node")
    assert site.job("cat /proc/self/cgroup").startswith("0::/unit/jobs/berth-")
    assert "cores,memory,devices" in site.run("berth nodes")
    assert sorted(site.cgroups()) == ["jobs", "node"]
    said = site.run("BERTH_CGROUP=/unit/jobs berth-node doctor", status=None)
    assert "v2 confines cores, memory, devices" in said and "not confined: processes" in said
