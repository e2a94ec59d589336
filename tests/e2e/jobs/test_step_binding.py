"""The CPUs, memory and GPUs that a step's processes are bound to."""

import json
import os

import pytest
from cgroup_rig import cgroup_v1
from harness import GATE
from slurm_rig import batch, sbatch

CPUS = sorted(os.sched_getaffinity(0))[:2]
SHOW = "echo $SLURM_PROCID $(grep Cpus_allowed_list /proc/self/status | cut -f2)"
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def bound(cluster, *options):
    lines = cluster.run("srun", "-n2", *options, "sh", "-c", SHOW).stdout.splitlines()
    return [line.split()[1] for line in sorted(lines)]


def test_tasks_are_bound_as_asked_and_not_by_default_where_jobs_share_cpus(small):
    first, second = CPUS
    own = small.run("sh", "-c", SHOW).stdout.strip()
    assert bound(small) == bound(small, "--cpu-bind=none") == [own, own]
    one, other = bound(small, "--cpu-bind=threads")
    assert int(one) != int(other)
    assert bound(small, f"--cpu-bind=map_cpu:{second},{first}") == [str(second), str(first)]
    assert bound(small, f"--cpu_bind=v,mask_cpu:{1 << second:#x}*2") == [str(second)] * 2
    said = small.run("srun", f"--cpu-bind=verbose,map_cpu:{second}", "true").stderr
    assert said.startswith("cpu-bind=MASK - n1, task  0  0 [") and f"{1 << second:#x} set" in said
    assert "CPU 8000, and the job has" in small.refusal("srun", "--cpu-bind=map_cpu:8000", "true")


@pytest.mark.full
@pytest.mark.parametrize(
    "option",
    ["--cpu-bind=cors", "--cpu-bind=mask_cpu:0", "--mem-bind=map_mem", "--gpu-bind=map_gpu:x"],
)
def test_a_binding_that_makes_no_sense_is_refused_before_the_job_waits(small, option):
    assert option.split("=")[0] in small.refusal("srun", option, "true")
    assert small.json("jobs", "--all") == []


@pytest.mark.full
@pytest.mark.skipif(not os.path.exists("/proc/self/numa_maps"), reason="needs NUMA in the kernel")
def test_a_jobs_memory_binding_holds_for_its_steps(small):
    script = """policy='head -n 1 /proc/self/numa_maps'
        srun $policy; srun --mem-bind=prefer,rank $policy; srun --mem-bind=none $policy"""
    lines = batch(small, "--mem-bind=map_mem:0", script)
    assert [line.split()[1] for line in lines] == ["bind:0", "prefer:0", "default"]


@pytest.mark.full
def test_gpus_are_bound_by_masks_and_by_repeated_entries(lab):
    script = """show='printenv CUDA_VISIBLE_DEVICES'
        srun -l --gpu-bind=mask_gpu:0x3,0x2 $show | sort
        srun -l --tres-bind=gres/gpu:verbose,map:1*2,0 $show | sort"""
    shown = batch(lab, "-N1 -n3 --gres=gpu:2", script)
    assert shown == ["0: 0,1", "1: 1", "2: 0,1", "0: 1", "1: 1", "2: 0"]


@pytest.mark.full
@pytest.mark.isolated
@cgroup_v1
def test_a_confined_jobs_tasks_and_steps_get_cpus_of_their_own(cluster):
    cluster.up("[cluster]\nconfine = yes\n[node n1]\ncpus = 2\nmemory = 4G\n")
    script = f"""srun sh -c '{SHOW}' | sort
        srun --exact -n1 sh -c '{SHOW}; touch began; {GATE}' &
        until [ -e began ]; do sleep 0.02; done
        srun --exact -n1 sh -c '{SHOW}; touch go'; wait"""
    cpus = [int(line.split()[1]) for line in batch(cluster, "-n2", script)]
    assert cpus[0] != cpus[1] and sorted(cpus[2:]) == sorted(cpus[:2])


@pytest.mark.full
def test_a_step_or_job_that_could_not_start_is_recorded_with_a_failing_status(small):
    step = sbatch(small, "-n2", "--wrap", "srun --cpu-bind=map_cpu:8000,8001 true")
    small.ended(step)
    small.configure("[cluster]\nprolog = /bin/false\n")
    job = sbatch(small, "--no-requeue", "--wrap", "true")
    small.ended(job)
    rows = small.run("sacct", "-nP", "-o", "JobID,State,ExitCode").stdout.split()
    assert {f"{step}.0|FAILED|1:0", f"{job}|FAILED|1:0"} <= set(rows)
    (record,) = json.loads(small.run("sacct", "--json", "-j", step).stdout)["jobs"]
    assert record["steps"][-1]["exit_code"]["status"] == ["ERROR"]
