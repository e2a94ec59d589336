"""Runs tasks through pilots on a real Slurm, Grid Engine or HTCondor. See README.md."""

import argparse
import getpass
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

BERTH = Path(__file__).resolve().parents[1] / "build/bin/berth"
PATIENCE_S = 600
ME = getpass.getuser()
# For each scheduler: what lists the user's jobs, a line each, and what cancels one.
PEERS = {
    "slurm": (["squeue", "--noheader", "--user", ME], "scancel"),
    "gridengine": (["qstat", "-u", ME], "qdel"),
    "htcondor": (["condor_q", ME, "-af", "ClusterId"], "condor_rm"),
}
# A task waits where it is told to, so that a pilot can be cancelled in the middle of some.
TASK = """#!/bin/sh
index=${BERTH_ARRAY_INDEX:-$SLURM_ARRAY_TASK_ID}
if [ -e "hold.$BERTH_NODE" ]; then echo $index >>held; exec sleep 600; fi
echo $index >>done
"""


def run(*words: object) -> str:
    return subprocess.check_output([str(word) for word in words], text=True)


def berth(*words: object) -> str:
    return run(BERTH, *words)


def check(holds: object, promise: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {promise}\n{berth('nodes')}")
    print(f"ok: {promise}")


def await_true(condition: Callable[[], Any], pause_s: float = 0.01) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"FAILED: nothing happened for {PATIENCE_S} s\n{berth('nodes')}")
        time.sleep(pause_s)


def numbers_in(name: str) -> list[int]:
    return [int(line) for line in Path(name).read_text().split()]


def answers(scheduler: str) -> bool:
    listing = PEERS[scheduler][0]
    return bool(shutil.which(listing[0])) and not subprocess.call(
        listing, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def pilots() -> list[dict[str, Any]]:
    nodes = json.loads(berth("nodes", "--json"))
    return [node for node in nodes if node["provider"] and node["state"] in ("idle", "busy")]


class Trial:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.tasks = options, options.tasks
        self.listing, self.cancel = PEERS[options.scheduler]

    def reset(self) -> None:
        Path("done").write_text("")
        Path("held").write_text("")

    def submit(self) -> str:
        size = ("--memory", "64M", "--time", "10m", "--retries", "1")
        array = ("--array", f"1-{self.tasks}", "--output", "/dev/null")
        return berth("submit", *size, *array, "task.sh").strip()

    def check_once(self) -> None:
        once = Counter(numbers_in("done")) == Counter(range(1, self.tasks + 1))
        check(once, f"each of {self.tasks} tasks did its work exactly once")

    def await_empty_queue(self) -> None:
        await_true(lambda: not run(*self.listing).strip(), 0.2)

    def time(self, what: str, submit: Callable[[], str]) -> str:
        """From before the submission until the last task has written its line."""
        self.reset()
        size = sum(len(f"{index}\n") for index in range(1, self.tasks + 1))
        began = time.monotonic()
        job = submit()
        await_true(lambda: Path("done").stat().st_size >= size)
        taken = time.monotonic() - began
        print(f"{what}: {self.tasks / taken:.0f} tasks/s ({taken:.2f} s)")
        return job

    def time_pilots(self, what: str) -> None:
        berth("wait", self.time(what, self.submit))
        self.check_once()

    def time_slurm(self) -> None:
        words = ("--mem=64M", "--time=10", f"--array=1-{self.tasks}", "--output=/dev/null")
        self.time("submitted to Slurm directly", lambda: run("sbatch", *words, "task.sh"))
        self.await_empty_queue()
        self.check_once()

    def cancel_a_pilot(self) -> None:
        self.reset()
        victim = pilots()[0]
        log = Path("state/berthd.log").read_text()
        pilot = re.findall(rf"the pilot for {victim['name']} is \w+ job (\d+)", log)[-1]
        hold = Path(f"hold.{victim['name']}")
        hold.touch()
        job = self.submit()
        await_true(lambda: len(numbers_in("held")) == victim["cpus"])
        hold.unlink()
        run(self.cancel, pilot)
        berth("wait", "--timeout", f"{PATIENCE_S}s", job)
        self.check_once()
        tasks = json.loads(berth("jobs", "--json", job))
        again = sorted(task["index"] for task in tasks if task["attempts"] > 1)
        check(
            again == sorted(numbers_in("held")),
            f"`{self.cancel} {pilot}` cut {len(again)} short, and only those started again",
        )

    def run(self) -> None:
        options = self.options
        own = [node for node in json.loads(berth("nodes", "--json")) if not node["provider"]]
        check(not any(node["cpus"] for node in own), "berth has no CPU of its own")
        self.time_pilots("through pilots, their wait in the queue included")
        await_true(lambda: len(pilots()) == options.pilots, 0.1)
        self.time_pilots("through pilots that are already running")
        self.cancel_a_pilot()
        self.await_empty_queue()
        await_true(lambda: not any(path.is_dir() for path in Path("pilots").iterdir()), 0.2)
        check(not pilots(), "the pilots have left, and the queue is empty")
        if options.scheduler == "slurm":
            self.time_slurm()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scheduler", nargs="?", choices=PEERS, help="else the first that answers")
    parser.add_argument("--tasks", type=int, default=1000)
    parser.add_argument("--pilots", type=int, default=4)
    parser.add_argument("--cpus", type=int, default=2, help="of each pilot")
    parser.add_argument("--listen", default="127.0.0.1:0", help="where pilots reach berth")
    parser.add_argument("--folder", help="one that the cluster's nodes share")
    parser.add_argument("--key", action="append", default=[], help="a line for the [provider]")
    options = parser.parse_args()
    options.scheduler = options.scheduler or next(filter(answers, PEERS), None)
    if not options.scheduler:
        sys.exit("no scheduler answers: put the commands of a running one on PATH")
    if run(*PEERS[options.scheduler][0]).strip():
        sys.exit("your queue must be empty to begin with")

    folder = Path(tempfile.mkdtemp(prefix="berth-pilots-", dir=options.folder)).resolve()
    os.chdir(folder)
    os.environ["BERTH_STATE"] = str(folder / "state")
    for name in ("BERTH_URL", "BERTH_SOCKET"):
        os.environ.pop(name, None)
    Path("task.sh").write_text(TASK)
    keys = [
        f"scheduler = {options.scheduler}",
        f"cpus = {options.cpus}",
        f"memory = {128 * options.cpus}M",
        "time = 1h",
        f"max_nodes = {options.pilots}",
        "idle_time = 15s",
        f"folder = {folder}/pilots",
    ]
    Path("berth.conf").write_text("\n".join(["[provider peer]", *keys, *options.key, ""]))
    print(f"{options.scheduler}, as {ME}: {options.pilots} pilots, each with cpus = {options.cpus}")
    print(f"load before: {os.getloadavg()[0]:.1f} on {os.cpu_count()} CPUs; files in {folder}")
    berth("up", "--detach", "--listen", options.listen, "--config", "berth.conf")
    try:
        Trial(options).run()
    finally:
        berth("down")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
