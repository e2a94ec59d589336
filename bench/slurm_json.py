"""Times the --json of Slurm's commands over many held jobs, with a real berthd. See README.md."""

import argparse
import os
import subprocess
import tempfile
import time

from lists import BUILD

COMMANDS = ["squeue", "squeue --json", "sacct --json", "scontrol show job --json"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    jobs = parser.parse_args().jobs
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        path = f"{BUILD}/bin:{BUILD}/compat:{os.environ['PATH']}"
        env = {"PATH": path, "BERTH_STATE": f"{name}/state", "HOME": name}

        def run(*words: str) -> None:
            subprocess.run(words, env=env, cwd=name, check=True, stdout=subprocess.DEVNULL)

        run("berth", "up", "--detach", "--listen", "127.0.0.1:0")
        try:
            # A task that is changed by itself gets a record, and so an item, of its own.
            run("sbatch", "--hold", f"--array=1-{jobs}", "--wrap", "true")
            for first in range(1, jobs + 1, 2000):
                tasks = range(first, min(first + 2000, jobs + 1))
                run("scontrol", "update", "JobId=" + ",".join(f"1_{i}" for i in tasks), "Nice=1")
            for command in COMMANDS:
                began = time.monotonic()
                process = subprocess.Popen(command.split(), env=env, stdout=subprocess.PIPE)
                size = sum(map(len, iter(lambda out=process.stdout: out.read(1 << 20), b"")))
                _, status, use = os.wait4(process.pid, 0)
                assert status == 0
                print(
                    f"{command:26} {time.monotonic() - began:6.2f} s, "
                    f"{use.ru_utime + use.ru_stime:6.2f} s of its own CPU, "
                    f"{size / 1e6:7.1f} MB printed, {use.ru_maxrss / 1024:5.0f} MB of memory"
                )
        finally:
            run("berth", "down")


if __name__ == "__main__":
    main()
