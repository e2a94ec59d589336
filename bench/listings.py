"""Times each dialect's listings, and `berth jobs`, beside the real schedulers. See README.md."""

import json
import shlex
import subprocess
from pathlib import Path

from beside_rig import new_cluster, options, report_within

DIALECTS = ["slurm", "gridengine", "htcondor"]
MEASURE = Path(__file__).with_name("listings_measure.py").read_text()
COUNTERPARTS = {"berth jobs": "squeue", "berth jobs --json": "squeue --json"}
CONFIG = "[node n1]\ncpus = 64\nmemory = 500G\n"


def measure(prefix: list[str], dialect: str, jobs: int, runs: int, env: dict | None = None) -> dict:
    words = [*prefix, "/usr/bin/python3", "-", dialect, str(jobs), str(runs)]
    printed = subprocess.check_output(words, input=MEASURE, text=True, env=env)
    return json.loads(printed.splitlines()[-1])


def compare(dialect: str, ours: dict, theirs: dict) -> None:
    for command, figure in ours.items():
        what = f"{command}, {figure['jobs']:,} jobs" if figure["jobs"] else command
        other = theirs.get(COUNTERPARTS.get(command, command))
        if not other:
            print(f"{what:38} berth {1000 * figure['s']:8.1f} ms", flush=True)
            continue
        lead = 2 if max(figure["s"], other["s"]) < 0.010 else 3
        report_within(1 / lead, what, dialect, figure["s"], other["s"])


def main() -> None:
    parser = options(__doc__, runs=5)
    parser.add_argument("dialects", nargs="*", default=DIALECTS, help=f"of: {' '.join(DIALECTS)}")
    parser.add_argument("--jobs", type=int, default=100)
    for dialect in DIALECTS:
        parser.add_argument(
            f"--{dialect}", metavar="PREFIX", help="runs a command in a new cluster of that kind"
        )
    args = parser.parse_args()
    for dialect in args.dialects:
        size, prefix = (dialect, args.jobs, args.runs), getattr(args, dialect)
        with new_cluster(args.build) as cluster:
            ours = measure([], *size, env=cluster.up(CONFIG).env)
        compare(dialect, ours, measure(shlex.split(prefix), *size) if prefix else {})


if __name__ == "__main__":
    main()
