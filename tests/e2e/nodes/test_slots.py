"""In a run of short jobs, a scratch folder and cgroups pass from one job to the next."""

import json
import os
import signal
from pathlib import Path

import pytest
from cgroup_rig import cgroup_v1
from gpu_rig import GpuRig
from harness import eventually

pytestmark = [pytest.mark.isolated, cgroup_v1]

# Notes what it finds in its slot, and then leaves what its argument says. It is a shell script,
# since only a job that is over within a second passes anything on.
TENANT = r"""
    #!/bin/bash
    folder_of() { echo "/sys/fs/cgroup/$1$(grep -E "[:,]$1[:,]" /proc/self/cgroup | cut -d: -f3)"; }
    memory=$(folder_of memory) time=$(folder_of cpuacct)
    read -r peak <"$memory/memory.max_usage_in_bytes"
    read -r limit <"$memory/memory.limit_in_bytes"
    read -r cpu_ns <"$time/cpuacct.usage"
    mapfile -t pids <"$memory/cgroup.procs"
    cards=$(for card in "$2"/dev/nvidia[01]; do (: <"$card") 2>&1 | grep -c 'not permitted'; done)
    echo "{\"id\": $BERTH_JOB_ID, \"uid\": $UID, \"peak\": $peak, \"limit\": $limit,
        \"cpu_ns\": $cpu_ns, \"processes\": ${#pids[@]}, \"files\": \"$(ls -A "$TMPDIR")\",
        \"folder\": \"$(stat -c '%a %u' "$TMPDIR")\", \"cgroup\": $(stat -c %i "$memory"),
        \"born\": \"$(stat -c '%i %w' "$TMPDIR")\", \"tmpdir\": \"$TMPDIR\",
        \"denied\": \"${cards//$'\n'/}\", \"supervisor\": $PPID}" >"seen$BERTH_JOB_ID"
    case $1 in
    file) echo secret >"$TMPDIR/left" ;;
    mode) chmod 777 "$TMPDIR" ;;
    process) setsid sleep 1000 & ;;
    memory) head -c 20M /dev/zero | tail -c 20M >/dev/null ;;
    time) until read -r ns <"$time/cpuacct.usage" && ((ns > 200000000)); do :; done ;;
    esac
    # The kernel is slow to free what its processes had, and a cgroup that is charged is not kept.
    exec sleep 0.05
"""
MESSES = ["nothing", "file", "mode", "process", "memory", "time"]


@pytest.fixture
def rig(cluster):
    rig = GpuRig(cluster)
    rig.add_nvidia(), rig.add_nvidia()
    rig.up(f"confine = yes\n[node {os.uname().nodename.split('.')[0]}]\ncpus = 1\n")
    cluster.write("tenant", TENANT)
    return rig


def run_in_turn(rig, *jobs):
    """Each job is a mess to leave, a user, and options. Returns what each of them saw."""
    cluster = rig.cluster
    ids = [
        int(cluster.berth("submit", "--hold", *words, "--", "./tenant", mess, rig.root, user=user))
        for mess, user, words in jobs
    ]
    cluster.berth("release", *ids)
    assert all(cluster.ended(job)["state"] == "completed" for job in ids)
    return [json.loads(cluster.read(f"seen{job}")) | {"job": cluster.job(job)} for job in ids]


def test_a_job_in_a_reused_slot_finds_nothing_of_the_one_before(rig, student):
    small = ("--memory", "64M")
    reused = set()

    def each_is_reused():
        jobs = [(mess, student.name, small) for each in MESSES for mess in (each, "nothing")]
        seen = run_in_turn(rig, ("nothing", student.name, small), *jobs)
        for (mess, _, _), before, after in zip(jobs[::2], seen[1::2], seen[2::2], strict=True):
            assert (after["files"], after["folder"]) == ("", f"700 {after['uid']}")
            assert (after["processes"], after["limit"], after["denied"]) == (1, 64 << 20, "11")
            assert after["peak"] < 16 << 20 and after["job"]["peak_memory_bytes"] < 16 << 20
            assert after["cpu_ns"] < 200_000_000 and not Path(before["tmpdir"]).exists()
            reused.update(
                (mess, part) for part in ("cgroup", "born") if after[part] == before[part]
            )
        # On a busy machine a supervisor may have left before its next job comes.
        return {("nothing", "born"), ("nothing", "cgroup"), ("file", "cgroup")} <= reused

    eventually(each_is_reused)
    assert not reused & {("file", "born"), ("mode", "born")}


@pytest.mark.usefixtures("one_build_unless_full")
def test_nothing_passes_to_another_user_or_to_a_job_with_other_limits(rig, student, analyst):
    usual = ("nothing", student.name, ("--memory", "64M"))
    others = [
        ("nothing", analyst.name, ("--memory", "64M")),
        ("nothing", student.name, ("--memory", "128M")),
        ("nothing", student.name, ("--memory", "64M", "--gpus", "1")),
    ]
    user, larger, with_gpu = (run_in_turn(rig, usual, usual, other) for other in others)
    for seen in (user, larger, with_gpu):
        assert seen[2]["cgroup"] not in (seen[0]["cgroup"], seen[1]["cgroup"])
    assert user[2]["born"] not in (user[0]["born"], user[1]["born"])
    assert (larger[2]["limit"], with_gpu[2]["denied"]) == (128 << 20, "01")


@pytest.mark.usefixtures("one_build_unless_full")
def test_what_a_killed_supervisor_kept_is_cleared_away(rig, student):
    def kill_one_that_keeps():
        seen = run_in_turn(rig, *[("nothing", student.name, ())] * 3)
        try:
            os.kill(seen[-1]["supervisor"], signal.SIGKILL)
            (slot,) = rig.cluster.state.glob("nodes/*/spool/slot-*")
            return [path for path in map(Path, slot.read_text().split()) if path.exists()]
        except (OSError, ValueError):
            return None

    kept = eventually(kill_one_that_keeps)
    eventually(lambda: not any(path.exists() for path in kept))
    eventually(lambda: not list(rig.cluster.state.glob("nodes/*/spool/slot-*")))


@pytest.mark.usefixtures("one_build_unless_full")
def test_a_script_that_changes_itself_is_whole_for_the_next_task(rig, student):
    cluster = rig.cluster
    cluster.write(
        "job.sh",
        """
        #!/bin/sh
        echo "$(stat -c '%i.%w %a' "$0" | tr -d '[:blank:]') $(cksum <"$0")" >>seen
        case $SLURM_ARRAY_TASK_ID in
        4) chmod 700 "$0" ;;
        8) chmod 700 "$0"; echo "# more" >>"$0"; chmod 500 "$0" ;;
        esac
        """,
    )

    def one_is_reused():
        cluster.run("sbatch", "--wait", "--array=1-12", "-o/dev/null", "job.sh", user=student.name)
        seen = [line.split(" ", 1) for line in cluster.read("seen").splitlines()]
        assert all(file.endswith("500") and text == seen[0][1] for file, text in seen)
        return len({file for file, _ in seen}) < len(seen)

    eventually(one_is_reused)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.usefixtures("one_build_unless_full")
def test_a_slot_gives_up_its_cores_to_a_job_that_needs_them(cluster, student, analyst):
    cpus = len(os.sched_getaffinity(0))
    cluster.up(f"[cluster]\nconfine = yes\n[node n1]\ncpus = {cpus}\n")
    cluster.write(
        "job.sh",
        """
        #!/bin/bash
        cores=$(grep Cpus_allowed_list /proc/self/status | cut -f2)
        mkdir "core$cores" && sleep 0.01 && rmdir "core$cores"
        """,
    )
    # Each user's jobs fit only some of the slots, so those change hands all the time.
    array = ("--parsable", "--hold", f"--array=1-{15 * cpus}%{cpus - 1}", "-o/dev/null")
    ids = [
        cluster.run("sbatch", *array, f"--mem={megabytes}", "job.sh", user=user.name).stdout.strip()
        for user in (student, analyst)
        for megabytes in (64, 128)
    ]
    cluster.berth("release", *ids)
    cluster.berth("wait", *ids)
