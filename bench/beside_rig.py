"""For the scripts that time berth beside another program: a cluster, and a row of results."""

import argparse
import contextlib
import io
import mmap
import os
import shutil
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/rigs"))

from harness import BUILDS, ROOT, Cluster


def options(description: str, runs: int) -> argparse.ArgumentParser:
    """Also starts the script again, with a network and accounts of its own."""
    if "BERTH_TESTS_ISOLATED" not in os.environ:
        isolate = ["unshare", "--net", "--mount", ROOT / "tests/isolate"]
        os.execvp("unshare", [*isolate, sys.executable, *sys.argv])
    # So that its clusters are stopped.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=Path, default=BUILDS["release"])
    parser.add_argument("--runs", type=int, default=runs, help="each figure is their median")
    return parser


def public_folder() -> Path:
    folder = Path(tempfile.mkdtemp(prefix="berth-bench-", dir="/tmp"))
    folder.chmod(0o755)
    return folder


@contextlib.contextmanager
def new_cluster(build: Path) -> Iterator[Cluster]:
    """It is not up yet."""
    folder = public_folder()
    for part in ("bin", "compat", "lib", "share"):
        shutil.copytree(build / part, folder / "prefix" / part, symlinks=True)
    cluster = Cluster(folder / "prefix", folder)
    try:
        yield cluster
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            cluster.close()


def write_noise(path: Path, megabytes: int) -> None:
    with path.open("wb") as file:
        for _ in range(megabytes):
            file.write(os.urandom(1_000_000))
        os.fsync(file.fileno())


def warm_memory(megabytes: int) -> None:
    """A virtual machine may give its free memory back to its host, and then pays several times as
    much to write to it. Without this, that would fall on whichever program is timed first."""
    mmap.mmap(-1, megabytes << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def timed(action: Callable, *arguments: object, **keywords: object) -> Callable[[], float]:
    def run() -> float:
        began = time.perf_counter()
        action(*arguments, **keywords)
        return time.perf_counter() - began

    return run


def medians(runs: int, *timers: Callable[[], float]) -> list[float]:
    """The timers take turns, so that a busy moment of the machine falls on all of them."""
    rounds = [[timer() for timer in timers] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def report(
    what: str, ours_s: float, other: str, theirs_s: float, most_s: float, target: str
) -> None:
    """`most_s` is the longest that berth may take."""
    print(
        f"{what:38} berth {1000 * ours_s:8.1f} ms, {other:>9} {1000 * theirs_s:8.1f} ms, "
        f"ratio {ours_s / theirs_s:5.2f}; {target}: {'met' if ours_s <= most_s else 'MISSED'}",
        flush=True,
    )


def report_within(times: float, what: str, other: str, ours_s: float, theirs_s: float) -> None:
    report(what, ours_s, other, theirs_s, times * theirs_s, f"at most {times:.2f}")
