"""A supervisor that goes on to another job carries nothing over from the last."""

import collections
import sys

import pytest
from harness import eventually, is_alive

ONE_SLOT = "[node n1]\ncpus = 1\nmemory = 4G\n[cluster]\nconfine = no\n"
# Who supervises it, how much that process has open, and all that the job was started with.
REPORT = """echo $PPID $(id -un) $(umask) ${MARK-none} $(ls /proc/self/fd) $(ls -A $TMPDIR) \\
    $(grep -E '^Sig(Blk|Ign)' /proc/self/status) >>seen; touch $TMPDIR/left"""


def shared_runs(cluster, submit_pair):
    """Queues pairs of jobs until one supervisor has run both of a pair."""

    def attempt():
        (cluster.work / "seen").write_text("")
        (cluster.work / "seen").chmod(0o666)
        jobs = [cluster.ended(job) for job in submit_pair()]
        first, second = (line.split() for line in cluster.read("seen").splitlines())
        return first[0] == second[0] and (jobs, first, second)

    return eventually(attempt)


def test_the_next_job_is_charged_only_for_its_own_use(cluster):
    cluster.up(ONE_SLOT)
    work = "import time\nheld = b'x' * (100 << 20)\nwhile time.process_time() < 0.3: pass"

    def pair():
        first = cluster.submit(f'{REPORT}; {sys.executable} -c "{work}"; exit 3', env={"MARK": "a"})
        return first, cluster.submit(REPORT)

    (heavy, light), first, second = shared_runs(cluster, pair)
    assert heavy["exit_code"] == 3 and light["exit_code"] == 0
    assert heavy["peak_memory_bytes"] > 100 << 20 and light["peak_memory_bytes"] < 50 << 20
    assert heavy["cpu_ms"] >= 300 > light["cpu_ms"]
    assert (first[3], second[3]) == ("a", "none") and first[4:] == second[4:]


def test_one_supervisor_stays_for_the_next_job_and_goes_with_its_node(cluster):
    cluster.up("[node n1]\ncpus = 4\n")
    cluster.berth("wait", cluster.submit("echo $PPID >>seen", "--array", "1-20"))
    supervisors = set(map(int, cluster.read("seen").split()))
    eventually(lambda: sum(map(is_alive, supervisors)) == 1)
    eventually(lambda: not list(cluster.state.glob("nodes/n1/spool/*slot-*")))
    (spare,) = filter(is_alive, supervisors)
    cluster.ended(cluster.submit("echo $PPID >next"))
    assert int(cluster.read("next")) == spare
    cluster.kill("n1")
    eventually(lambda: not is_alive(spare))


@pytest.mark.isolated
def test_the_next_job_may_be_another_users(cluster):
    cluster.up(ONE_SLOT)

    def pair():
        return cluster.submit(REPORT, user="first", umask=0o077), cluster.submit(
            REPORT, user="second"
        )

    _, first, second = shared_runs(cluster, pair)
    assert (first[1:3], second[1:3]) == (["first", "0077"], ["second", "0022"])


def test_many_jobs_leave_a_supervisor_no_more_open_files(cluster):
    cluster.up(ONE_SLOT)
    line = "echo $PPID $(ls /proc/$PPID/fd | wc -l) >>seen"
    cluster.berth("wait", cluster.submit(line, "--array", "1-100"))
    counts = collections.defaultdict(list)
    for supervisor, count in map(str.split, cluster.read("seen").splitlines()):
        counts[supervisor].append(int(count))
    assert len(counts) < 100
    # A pipe and a note may be open or not as the job looks.
    assert all(max(each) - min(each) <= 3 for each in counts.values())
