"""Measures a real berthd under loads that no test could wait for. See README.md."""

import argparse
import contextlib
import json
import multiprocessing
import os
import signal
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Event
from pathlib import Path

from scale_rig import SCRIPT, USERS, Rig, job, memory_bytes, request, submissions


def report(what: str, figure: str) -> None:
    print(f"  {what:66}{figure}", flush=True)


def spread(times_ms: list[float]) -> str:
    times = sorted(times_ms)
    median, p99 = statistics.median(times), times[len(times) * 99 // 100]
    return f"median {median:.2f} ms, 99% {p99:.1f} ms, worst {times[-1]:.1f} ms, of {len(times)}"


def run_array(rig: Rig, tasks: int, **more: object) -> float:
    """Jobs a second, from the submission until the store shows every task completed."""
    began = time.monotonic()
    array = rig.call("POST", "/jobs", job(array=f"1-{tasks}", **more))["id"]
    counts = rig.call("GET", f"/jobs/{array}?wait=ended")["counts"]
    assert counts == {"completed": tasks}, counts
    return tasks / (time.monotonic() - began)


def nodes(rig: Rig) -> None:
    """10,000 nodes of 8 GPUs"""
    rig.start_controller()
    began = time.monotonic()
    rig.join_nodes(10_000)
    rig.start_nodes(10_000)
    report("all joined and connected, for the first time", f"{time.monotonic() - began:.1f} s")
    time.sleep(5)
    rig.kill_controller()
    began = time.monotonic()
    rig.start_controller()
    report("all connected after kill -9", f"{rig.await_nodes('connected') - began:.1f} s")
    assert sum(node["state"] == "idle" for node in rig.call("GET", "/nodes")["nodes"]) == 10_000
    before = rig.cpu_s()
    time.sleep(45)
    report("berthd when idle, over 45 s", f"{(rig.cpu_s() - before) / 45:.1%} of a core")
    report("berthd's memory", f"{rig.memory_bytes() / 1e6:.0f} MB")
    dispatch_arrays(rig)


def dispatch_arrays(rig: Rig) -> None:
    report("300,000 tasks of one GPU", f"{run_array(rig, 300_000):.0f} a second")
    report("300,000 tasks of one CPU", f"{run_array(rig, 300_000, gpus=0):.0f} a second")
    report("100,000 tasks of a whole node", f"{run_array(rig, 100_000, gpus=8):.0f} a second")
    report("berthd's memory afterwards", f"{rig.memory_bytes() / 1e6:.0f} MB")


def time_submissions(rig: Rig, count: int) -> list[float]:
    connection = rig.connect(USERS[0])
    with connection.socket:
        return [connection.timed(text) for text in submissions(count)]


def time_dispatch(rig: Rig) -> float:
    """Of the first 50,000 queued jobs but for the first 2,000, while the nodes connect."""
    rig.start_nodes(100)
    began = rig.await_nodes("recorded 2000")
    rate = 48_000 / (rig.await_nodes("recorded 50000") - began)
    rig.stop_nodes()
    return rate


def queue(rig: Rig) -> None:
    """1,000,000 pending jobs, submitted separately by 50 users"""
    rig.start_controller()
    rig.join_nodes(100)
    rig.start_nodes(100)
    rig.stop_nodes()
    empty = time_submissions(rig, 2000)
    rig.flood(submissions(48_000))
    rate = time_dispatch(rig)
    rig.kill_controller()
    rig.start_controller()
    before, began = rig.memory_bytes(), time.monotonic()
    rig.flood(submissions(1_000_000))
    report("accepted", f"{1_000_000 / (time.monotonic() - began):.0f} a second")
    report("memory for each", f"{(rig.memory_bytes() - before) / 1_000_000:.0f} bytes")
    report("one submission, to an empty queue", spread(empty))
    report("one submission, to this one", spread(time_submissions(rig, 2000)))
    rig.kill_controller()
    with contextlib.closing(sqlite3.connect(rig.state / "private/berth.db")) as store:
        (blobs,) = store.execute("SELECT count(*) FROM blobs").fetchone()
    report("scripts and environments in the store", str(blobs))
    report("restart after kill -9", f"{rig.start_controller():.1f} s")
    assert rig.call("GET", "/queues")["queues"][0]["pending"] == 1_002_000
    report("dispatch, from a queue of only 50,000", f"{rate:.0f} a second")
    report("dispatch, from this one", f"{time_dispatch(rig):.0f} a second")


def array(rig: Rig) -> None:
    """An array of 1,000,000 tasks"""
    rig.start_controller()
    rig.join_nodes(100)
    rig.start_nodes(100)
    times = []
    for _ in range(11):
        began = time.perf_counter()
        said = rig.run("sbatch", "--parsable", "--array=1-1000000", input=SCRIPT.encode())
        times.append(1000 * (time.perf_counter() - began))
        rig.run("scancel", said.decode().strip())
        rig.call("GET", f"/jobs/{int(said)}?wait=ended")
    report("the whole sbatch command, while nodes are free", spread(times))


def timed(rig: Rig, *words: str, input: bytes = b"") -> tuple[float, bytes]:
    began = time.perf_counter()
    output = rig.run(*words, input=input)
    return 1000 * (time.perf_counter() - began), output


def keep_listing(rig: Rig, uid: int, stop: Event, results: "Queue[list[float]]") -> None:
    """Gives no times if a listing failed."""
    times = []
    try:
        os.setuid(uid)
        while not stop.is_set():
            time_ms, output = timed(rig, "squeue", "--me")
            assert output.count(b"\n") > 1000
            times.append(time_ms)
    finally:
        results.put(times if stop.is_set() else [])


def listing(rig: Rig) -> None:
    """100,000 queued jobs, and 50 users who each run `squeue --me` without a pause"""
    rig.start_controller()
    rig.join_nodes(100)
    rig.start_nodes(100)
    rig.stop_nodes()
    rig.flood(submissions(100_000))
    # Threads would have the submitter wait for Python's lock.
    stop = multiprocessing.Event()
    results: Queue[list[float]] = multiprocessing.Queue()
    for uid in USERS:
        multiprocessing.Process(target=keep_listing, args=(rig, uid, stop, results)).start()
    try:
        time.sleep(1)
        commands = [timed(rig, "sbatch", input=SCRIPT.encode())[0] for _ in range(1000)]
        calls = time_submissions(rig, 1000)
    finally:
        stop.set()
    listings = [results.get() for _ in USERS]
    assert all(listings)
    report("the whole sbatch command", spread(commands))
    report("one submission, on an open connection", spread(calls))
    report("the whole squeue command", spread([ms for each in listings for ms in each]))


def history(rig: Rig) -> None:
    """Ten rounds of 100,000 jobs, submitted separately and run; then all are purged"""
    rig.start_controller()
    rig.join_nodes(100)
    rig.start_nodes(100)
    for done in range(100_000, 1_000_001, 100_000):
        began = time.monotonic()
        rig.flood(submissions(100_000))
        rate = 100_000 / (rig.await_nodes(f"recorded {done}") - began)
        report(f"up to {done:,}", f"{rate:.0f} a second, {rig.memory_bytes() / 1e6:.0f} MB")
    connection = rig.connect()
    held = request("POST", "/jobs", json.dumps(job(hold=True)).encode())
    report("one submission, before the purge", spread([connection.timed(held) for _ in range(999)]))
    began, times = time.monotonic(), []
    rig.configure("[cluster]\nhistory_retention = 1s\n")
    while rig.call("GET", "/jobs?id=999999&state=ended")["jobs"]:
        for _ in range(20):
            times.append(connection.timed(held))
            time.sleep(0.005)
    report("the purge", f"{time.monotonic() - began:.0f} s")
    report("one submission, during it", spread(times))


def footprint(rig: Rig) -> None:
    """A real node"""
    rig.run("berth", "up", "--detach", "--listen", "127.0.0.1:0")
    try:
        rig.run("berth", "run", "--", "true")
        time.sleep(5)
        node = int(next(rig.state.glob("nodes/*/berth-node.pid")).read_text())
        helpers = descendants(node)
        report("berth-node when idle, resident", f"{memory_bytes(node, 'Rss') / 1e6:.1f} MB")
        shares = sum(memory_bytes(pid, "Pss") for pid in [node, *helpers])
        report("with its helpers, sharing what is shared", f"{shares / 1e6:.1f} MB")
        sleeper = int(rig.run("berth", "submit", "--", "sh", "-c", "echo $PPID; sleep 99"))
        time.sleep(35)
        supervisor = int((rig.folder / f"berth-{sleeper}.out").read_text())
        private = memory_bytes(supervisor, "Private_Clean", "Private_Dirty")
        report("a running job's supervisor, private", f"{private / 1e3:.0f} kB")
        rig.run("berth", "cancel", str(sleeper))
        rig.call("GET", f"/jobs/{sleeper}?wait=ended")
    finally:
        rig.run("berth", "down")


def descendants(pid: int) -> list[int]:
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


LOADS: dict[str, Callable[[Rig], None]] = {
    load.__name__: load for load in (nodes, queue, array, listing, history, footprint)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loads", nargs="*", metavar="LOAD", help=f"of: {' '.join(LOADS)}")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if os.geteuid() != 0 or not set(args.loads) <= LOADS.keys():
        parser.error(f"run it as root, with any of: {' '.join(LOADS)}")
    if not args.inside:
        os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.argv, "--inside"])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    for name in args.loads or LOADS:
        print(LOADS[name].__doc__, flush=True)
        with contextlib.closing(Rig()) as rig:
            LOADS[name](rig)


if __name__ == "__main__":
    main()
