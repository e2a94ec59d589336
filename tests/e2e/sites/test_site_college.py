"""The college of docs/moving/slurm-site.md: its files are imported, rehearsed and held to."""

import os

import pytest
from cgroup_rig import EVERYTHING, HOG, cgroup_v1, cgroups_of, job_cgroups
from container_rig import IMAGE, Podman, offer
from gpu_rig import GpuRig
from harness import GATE, PATIENCE_S, ROOT, eventually
from pam_rig import Sshd, with_service
from slurm_rig import sbatch, squeue

pytestmark = [pytest.mark.isolated, cgroup_v1]

FILES = ROOT / "tests/fixtures/college"


def imported(cluster):
    return cluster.berth("import", "slurm", FILES)


def up(cluster, config, *words, **options):
    """With a PAM service named as Slurm's is, which gives each job a limit to know it by."""
    limits = cluster.write("limits", "first - nofile 777\n", 0o644)
    inside = with_service(cluster, "slurm", [f"session required pam_limits.so conf={limits}"])
    words = "--config", cluster.write("berth.conf", config), "--listen", "127.0.0.1:0", *words
    cluster.run(*inside, "berth", "up", "--detach", *words, **options)
    return cluster


@pytest.fixture
def college(cluster):
    up(cluster, imported(cluster), "--rehearse")
    eventually(lambda: all(cluster.node(f"gpu{number}")["confines"] for number in (1, 2, 3, 4)))
    return cluster


def gated(cluster, options, user="first"):
    return sbatch(cluster, *options.split(), "-o", "/dev/null", "--wrap", GATE, user=user)


def test_nodes_and_partitions_are_as_they_were_with_their_limits(college):
    def sinfo(*words):
        return college.run("sinfo", "-h", *words).stdout.splitlines()

    assert sinfo("-N", "-p", "gpu", "-o", "%N %c %m %G") == [
        "gpu1 32 128000 gpu:rtx3090:2",
        "gpu2 64 256000 gpu:rtx3090:2",
        "gpu3 128 512000 gpu:a100:4",
        "gpu4 256 1024000 gpu:a100:4",
    ]
    queues = [line.split() for line in sinfo("-o", "%P %l %N")]
    assert queues == [
        ["cpu*", "3-00:00:00", "gpu[1-4]"],
        ["debug", "1:00:00", "gpu[1-4]"],
        ["gpu", "3-00:00:00", "gpu[1-4]"],
        ["gpu-test", "1:00:00", "gpu[1-2]"],
        ["a100", "3-00:00:00", "gpu[3-4]"],
        ["big", "3-00:00:00", "gpu4"],
    ]
    for name, limit, _ in queues:
        words = "sbatch", "--wrap", "true", "-p", name.rstrip("*")
        assert "node" in college.refusal(*words, "-N", 2)
        assert "allows" in college.refusal(*words, "-t", 61 if limit == "1:00:00" else "72:01:00")


def test_the_lightest_node_is_used_first_and_the_default_partition_gets_four_cpus_of_each(college):
    jobs = [gated(college, "-c 3") for _ in range(5)]
    assert [college.started(job)["nodes"] for job in jobs[:4]] == ["gpu2", "gpu1", "gpu3", "gpu4"]
    assert college.started(gated(college, "-p debug -c 8"))["nodes"] == "gpu2"
    assert college.job(jobs[4])["state"] == "pending"
    assert "4" in college.refusal("sbatch", "-c", 5, "--wrap", "true")


def test_memory_is_counted_at_4g_a_cpu_and_short_jobs_backfill(college):
    first = college.started(gated(college, "-p big -c 200 -t 60"))
    assert first["memory_bytes"] == 800 << 30
    # There are CPUs left for this one, and not memory.
    blocked = gated(college, "-p big -c 56 --mem=990G -t 60")
    long, short = gated(college, "-p big -c 8 -t 120"), gated(college, "-p big -c 8 -t 30")
    college.started(short)
    assert squeue(college, "-t", "PD", "-S", "i", "-o", "%i") == [str(blocked), str(long)]


def test_a_job_is_confined_and_has_a_pam_session_and_its_submitters_environment(college):
    assert college.node("gpu2")["confines"] == EVERYTHING
    # As under CR_Core, a job of one CPU has both threads of its core.
    line = "echo $(nproc) $(ulimit -n) $COURSE"
    done = college.run("srun", "sh", "-c", line, user="first", env={"COURSE": "vision"})
    assert done.stdout == f"{min(2, len(os.sched_getaffinity(0)))} 777 vision\n"
    hog = sbatch(college, "--mem=64M", "--wrap", f"srun {HOG}; sleep 600", user="first")
    college.ended(hog)
    ending = college.run("sacct", "-nXP", "-j", hog, "-o", "State,ExitCode").stdout
    assert ending == "OUT_OF_MEMORY|0:125\n"
    assert "oom-kill" in college.read(f"slurm-{hog}.out")


def test_a_job_can_open_only_its_own_gpu(cluster):
    """A rehearsal's GPUs have no device files, so here this machine is the only node."""
    rig = GpuRig(cluster)
    files = " ".join(str(rig.add_nvidia().file) for _ in range(2))
    up(cluster, imported(cluster), env=rig.env)
    line = f"cat {files} 2>&1 | grep -c 'not permitted'"
    assert cluster.run("srun", "--gres=gpu:1", "sh", "-c", line, user="first").stdout == "1\n"
    assert cluster.run("srun", "sh", "-c", line, user="first").stdout == "2\n"


def test_rootless_podman_is_held_to_the_same_cores_gpu_and_memory(cluster):
    Podman("first")
    rig = GpuRig(offer(cluster, "podman"))
    files = " ".join(str(rig.add_nvidia().file) for _ in range(2))
    up(cluster, imported(cluster), env=rig.env)
    line = f"""nproc; cat {files} 2>&1 | grep -c -e 'not permitted' -e 'No such file'
        dd if=/dev/zero of=/dev/null bs=500M count=1"""
    options = "--image", IMAGE, "--gpus", 1, "--memory", "256M", "--output", "out"
    job = cluster.ended(cluster.submit(line, *options, user="first"))
    assert "too much memory" in job["message"]
    assert cluster.read("out").startswith("1\n1\n")


def test_ssh_needs_a_job_and_lands_inside_it(college):
    sshd = Sshd(college)
    sshd.run("first", "true", status=255)
    job = sbatch(college, "--wrap", GATE, user="first")
    eventually(lambda: '{"pid"' in college.read(college.state / f"nodes/gpu2/spool/{job}.1"))
    login = college.start(*sshd.words("first", "echo $$; exec sleep 600"))
    shell = int(login.stdout.readline())
    assert cgroups_of(shell)["memory"] in job_cgroups(college, "gpu2")
    sshd.run("second", "true", status=255)
    college.open_gate()
    assert login.wait(PATIENCE_S) == 255


def test_the_hook_refuses_what_it_did_and_a_limit_closes_the_ways_around_it(college):
    for gres in ("gpu:2", "gpu:a100:4"):
        words = "sbatch", "-p", "gpu", f"--gres={gres}", "--wrap", "true"
        assert "gres" in college.refusal(*words, user="first").lower()
    assert "uid 59101 asked for 4 GPUs" in college.read(college.state / "berthd.log")
    college.run("sbatch", "--test-only", "-p", "gpu", "--gpus=4", "--wrap", "true", user="first")

    college.configure("[cluster]\nmax_gpus_per_user = 1\n")
    for way in ("--gpus=4", "--exclusive"):
        assert "GPU" in college.refusal("sbatch", "-p", "gpu", way, "--wrap", "true", user="first")
    jobs = [gated(college, "-p gpu --gres=gpu:1") for _ in range(10)]
    update = "scontrol", "update", f"JobId={jobs[-1]}", "Gres=gpu:2"
    assert "GPU" in college.refusal(*update, user="first")
    college.started(gated(college, "-p gpu --gres=gpu:1", user="second"))
    assert sorted(squeue(college, "-t", "R", "-o", "%u")) == ["first", "second"]
