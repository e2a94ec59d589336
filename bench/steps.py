"""Times srun's steps, with whichever Slurm commands are on PATH. See README.md."""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time


def time_s(*words: str) -> float:
    began = time.perf_counter()
    subprocess.run(words, stdin=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def start_ms() -> float:
    """From calling srun until the task has printed something."""
    began = time.perf_counter()
    with subprocess.Popen(
        ["srun", "-n1", "echo"], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
    ) as srun:
        assert srun.stdout and srun.stdout.readline()
        return 1000 * (time.perf_counter() - began)


def output_s(tasks: int, megabytes: int) -> float:
    """The tasks together print that much, in lines of 64 bytes."""
    each = megabytes * 1_000_000 // tasks // 64 * 64
    line = f"srun -n{tasks} sh -c 'yes {'x' * 63} | head -c {each}' | wc -c"
    began = time.perf_counter()
    printed = subprocess.check_output(line, shell=True, stdin=subprocess.DEVNULL)
    assert int(printed) == each * tasks
    return time.perf_counter() - began


def report(what: str, samples: list[float], unit: str) -> None:
    low, middle, high = min(samples), statistics.median(samples), max(samples)
    print(f"{what}: {middle:.2f} {unit} ({low:.2f} to {high:.2f})", flush=True)


def run_as_job() -> int:
    """Most steps are started by a batch script, whose calls pass through its node."""
    with tempfile.NamedTemporaryFile("r") as output:
        line = shlex.join([sys.executable, *sys.argv])
        words = ["sbatch", "-Q", "--wait", "-N1", "-n2", "-o", output.name, "--wrap", line]
        status = subprocess.call(words)
        print(output.read(), end="")
    return status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    if "SLURM_JOB_ID" not in os.environ:
        report("start of a job and its step", [start_ms() for _ in range(5 * args.runs)], "ms")
        sys.exit(run_as_job())
    runs = range(args.runs)
    report("start of a step", [start_ms() for _ in range(20 * args.runs)], "ms")
    in_a_row = f"for i in $(seq {args.steps}); do srun -n1 true; done"
    report(f"{args.steps} steps in a row", [time_s("sh", "-ec", in_a_row) for _ in runs], "s")
    for tasks in (1, 2):
        samples = [output_s(tasks, args.megabytes) for _ in runs]
        report(f"{args.megabytes} MB of output, with -n{tasks}", samples, "s")


if __name__ == "__main__":
    main()
