"""Measures berth's part of a wake, with real daemons and JupyterLab. See README.md."""

import argparse
import contextlib
import io
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/rigs"))

from harness import BUILDS, Cluster
from portal_rig import Person, fetch
from sleep_rig import Kernel, up_with_stand_in_card

TARGET_S = 0.5


def measure(cluster: Cluster, rounds: int) -> float:
    """Returns the longest wake."""
    analyst = Person(cluster, "analyst")
    up_with_stand_in_card(cluster, "1h")
    session = analyst.launch(gpus=1)
    bearer = analyst.bearer
    kernel = Kernel(session["url"], **bearer)
    kernel.run("import cuda_program; tensor = cuda_program.Memory(1)")

    def connect() -> bool:
        return fetch("GET", f"{session['url']}lab", Accept="text/html", **bearer).status == 200

    ways: dict[str, Callable[[], bool]] = {
        "berth wake": lambda: not cluster.berth("wake", session["id"]),
        "Connect, until JupyterLab's page has arrived": connect,
        "a cell, until its output": lambda: kernel.run("print(tensor.is_intact())") == "True",
    }
    longest = 0.0
    for name, wake in ways.items():
        times = []
        for _ in range(rounds):
            cluster.berth("sleep", session["id"])
            began = time.monotonic()
            assert wake()
            times.append(time.monotonic() - began)
        print(f"{name}: median {statistics.median(times):.3f} s, longest {max(times):.3f} s")
        longest = max(longest, *times)
    return longest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        prefix, folder = Path(name), Path(name) / "cluster"
        prefix.chmod(0o755)
        folder.mkdir()
        for part in ("bin", "compat", "lib", "share"):
            shutil.copytree(BUILDS["release"] / part, prefix / part, symlinks=True)
        cluster = Cluster(prefix, folder)
        try:
            longest = measure(cluster, rounds)
        finally:
            with contextlib.redirect_stdout(io.StringIO()):
                cluster.close()
    if longest >= TARGET_S:
        sys.exit(f"a wake took {longest:.3f} s")


if __name__ == "__main__":
    main()
