"""Fills the cluster whose commands are on PATH, times its listings, and prints JSON.

Usage: listings_measure.py DIALECT JOBS RUNS

listings.py feeds this file to Python inside each cluster, so it imports nothing of the project's.
"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

# Where arrays will not do, the other schedulers would take too long to fill with more.
MOST_SUBMITTED_SINGLY, MOST_RUN = 5000, 100
# HTCondor keeps a history of limited size.
MOST_IN_HISTORY = 5000
TASKS_PER_ARRAY = 2000
# A command that has taken this long is not run again.
PATIENCE_S = 20

dialect, jobs, runs = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
figures = {}


def run(line: str, text: str = "") -> bytes:
    return subprocess.check_output(shlex.split(line), input=text.encode())


def count_marks(line: str, mark: bytes) -> int:
    """The output may take gigabytes."""
    with subprocess.Popen(line.split(), stdout=subprocess.PIPE) as command:
        count, rest = 0, b""
        while piece := command.stdout.read(1 << 20):
            lines, _, rest = (rest + piece).rpartition(b"\n")
            count += (lines + b"\n").count(mark)
    return count + rest.count(mark)


def measure(line: str, count: int, mark: bytes = b"\n", name: str = "") -> None:
    """Waits until the command prints `mark` for each of `count` jobs, and then times it."""
    deadline = time.monotonic() + 20 + count / 200
    while count_marks(line, mark) < count:
        assert time.monotonic() < deadline, f"{line} shows fewer than {count} jobs"
        time.sleep(0.2)
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run(line.split(), stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
        if sum(times) > PATIENCE_S:
            break
    figures[name or line] = {"jobs": count, "s": statistics.median(times)}


def submit_singly(line: str) -> int:
    count = min(jobs, MOST_SUBMITTED_SINGLY)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [line] * count))
    return count


def queue_in_slurm(count: int) -> None:
    """A task that is changed by itself gets a record of its own."""
    array = int(run(f"sbatch --parsable --hold --array=1-{count} -o /dev/null --wrap true"))
    tasks = ",".join(f"{array}_{index + 1}" for index in range(count))
    run(f"scontrol update JobId={tasks} Comment=apart")


def queue_in_berth(count: int) -> None:
    """So does one that differs from the start, and that takes only one commit."""
    tasks = [{"command": ["echo", str(index)]} for index in range(count)]
    body = {"command": ["true"], "hold": True, "array": f"1-{count}", "tasks": tasks}
    socket = f"{os.environ['BERTH_STATE']}/berth.sock"
    run(f"curl -fsS --unix-socket {socket} --json @- http://berth/api/v1/jobs", json.dumps(body))


def slurm() -> None:
    # Slurm keeps no account of an array's tasks that never ran, and lists none of a held job.
    # These keep each other from starting.
    count = submit_singly("sbatch --exclusive -w n1 -J past -o /dev/null --wrap 'sleep 600'")
    run("scancel --name past --state PENDING")
    run("scancel --name past")
    measure("sacct", count, b"CANCELLED")
    is_berth = os.path.basename(os.path.realpath(shutil.which("squeue"))) == "berth"
    for first in range(0, jobs, TASKS_PER_ARRAY):
        (queue_in_berth if is_berth else queue_in_slurm)(min(jobs - first, TASKS_PER_ARRAY))
    measure("squeue -r", jobs, name="squeue")
    measure("squeue --json", jobs, b'"job_id"')
    measure("sinfo", 0)
    if is_berth:
        measure("berth jobs", jobs)
        measure("berth jobs --json", jobs, b'"ref"')


def gridengine() -> None:
    submit = "qsub -cwd -b y -j y -o /dev/null"
    ran = min(jobs, MOST_RUN)
    run(f"{submit} -sync y -t 1-{ran} /bin/true")
    measure("qacct -j", ran, b"jobnumber")
    measure("qstat", submit_singly(f"{submit} -h /bin/true"))


def htcondor() -> None:
    for first in range(0, jobs, 10_000):
        count = min(jobs - first, 10_000)
        run("condor_submit -", f"executable = /bin/true\nhold = true\nqueue {count}\n")
    measure("condor_q -nobatch", jobs)
    run("condor_rm -all")
    count = min(jobs, MOST_IN_HISTORY)
    measure(f"condor_history -scanlimit {2 * count} -limit {count}", count, name="condor_history")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    {"slurm": slurm, "gridengine": gridengine, "htcondor": htcondor}[dialect]()
print(json.dumps(figures))
