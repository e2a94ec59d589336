"""The shapes of what Slurm's commands print with --json, for one queue of jobs.

Run as a program with a real Slurm 26.05 on PATH, this records tests/fixtures/slurm-json.txt:

    python3 tests/rigs/slurm_json.py >tests/fixtures/slurm-json.txt

That cluster needs the nodes n1 to n3, a GPU on n1, and the licence matlab.
"""

import json
import subprocess
import time

WAIT = "until [ -e go ]; do sleep 0.05; done"
SUBMISSIONS = {
    "ended": ["-n2", "-t10", "--mem=1G", "-o", "out-%j", "--wrap", "srun true; srun -n1 false"],
    "killed": ["--wrap", "kill -9 $$"],
    "running": ["-G1", "-c2", "-wn1", "-Lmatlab:2", "--wrap", f"srun -J inner sh -c '{WAIT}'"],
    "array": ["-a1-4%1", "--mail-type=END", "--wrap", WAIT],
    "held": ["--hold", "--mem-per-cpu=100", "--exclusive", "--comment=why", "--wrap", "true"],
}
CHANGES = [
    "scontrol create reservation reservationname=r starttime=now+30days duration=60 nodes=n3 "
    "users=root",
    "sacctmgr -i add qos high priority=10 MaxWall=60 MaxTRESPerUser=cpu=8,mem=2G MaxJobsPerUser=3",
]
LISTINGS = [
    "squeue -t all",
    "squeue --steps",
    "squeue --only-job-state",
    "sinfo",
    "sacct",
    "scontrol ping",
    *(f"scontrol show {kind}" for kind in ("node", "partition", "reservation", "licenses")),
    "scontrol show config",
    *(f"sacctmgr show {kind}" for kind in ["assoc", "qos", "cluster", "tres"]),
    *(f"sacctmgr show {kind} withassoc" for kind in ("account", "user")),
]
TYPES = {str: "string", int: "integer", float: "real", bool: "boolean", type(None): "null"}


def shape(value, path=""):
    """The set of "PATH TYPE" for all that it holds. Slurm's set/infinite/number is one type."""
    if isinstance(value, dict) and set(value) == {"set", "infinite", "number"}:
        return {f"{path} optional-{TYPES[type(value['number'])]}"}
    if isinstance(value, dict):
        return set().union(*(shape(each, f"{path}.{key}") for key, each in value.items()))
    if isinstance(value, list):
        objects = [each for each in value if isinstance(each, dict)]
        return {f"{path} list"}.union(*(shape(each, f"{path}[]") for each in objects))
    return {f"{path} {TYPES[type(value)]}"}


def record():
    def run(*words):
        return subprocess.run(words, check=True, capture_output=True, text=True).stdout

    for name, words in SUBMISSIONS.items():
        run("sbatch", "-J", name, *words)
    for line in CHANGES:
        run(*line.split())
    while "FAILED" not in run("sacct", "-X", "--name=ended") or "inner" not in run("sacct"):
        time.sleep(1)
    meta = set()
    for line in LISTINGS:
        found = shape(json.loads(run(*line.split(), "--json")))
        meta = {each for each in found if each.startswith((".meta", ".errors", ".warnings"))}
        print(f"[{line}]", *sorted(found - meta), sep="\n")
    print("[all]", *sorted(each for each in meta if "[]" not in each), sep="\n")
    run("touch", "go")


if __name__ == "__main__":
    record()
