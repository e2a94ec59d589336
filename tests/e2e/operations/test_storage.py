"""Power loss, writes that fail, and records that are damaged."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import GATE, PATIENCE_S, children, eventually

HELD = {"command": ["true"], "hold": True}
CREATED_IN_TRACE = "".join(f"\\x{byte:02x}" for byte in b"HTTP/1.1 201")


@contextlib.contextmanager
def traced(cluster, pid, *options):
    """Yields the file in which strace notes the calls."""
    trace = cluster.work / "trace"
    tracer = cluster.start("strace", *options, "-o", trace, "-p", pid)
    if "attached" not in tracer.stderr.readline():
        pytest.skip("this user may not trace the daemons")
    yield trace
    tracer.terminate()
    tracer.wait()


@contextlib.contextmanager
def controller(cluster):
    """With no node, which makes it quick to start."""
    daemon = cluster.start("berthd", "--listen", "127.0.0.1:0", stdout=subprocess.DEVNULL)
    said = ""
    while "is listening" not in said:
        line = daemon.stderr.readline()
        assert line, said
        said += line
    try:
        yield daemon
    finally:
        daemon.terminate()
        said += daemon.communicate(timeout=PATIENCE_S)[1]
        cluster.processes.remove(daemon)
        assert daemon.returncode == 0, said


def put_store(cluster, files):
    for path in cluster.state.glob("private/berth.db*"):
        path.unlink()
    owner = (cluster.state / "private").stat()
    for name, data in files.items():
        (cluster.state / "private" / name).write_bytes(data)
        os.chown(cluster.state / "private" / name, owner.st_uid, owner.st_gid)


def stored_ids(cluster):
    return sorted(job["id"] for job in cluster.api("GET", "/api/v1/jobs")[1]["jobs"])


def after_writes(files, writes):
    files = {name: bytearray(data) for name, data in files.items()}
    for name, offset, data in writes:
        files[name] = files[name].ljust(offset, b"\0")
        files[name][offset : offset + len(data)] = data
    return files


def power_cuts(files, trace):
    """Yields what the disk might hold at each moment, and how many jobs had been acknowledged."""
    unsynced, acknowledged = [], 0
    for call, path, rest in re.findall(r"(\w+)\(\d+<(.*?)>(.*)\) += \d+", trace):
        name = Path(bytes.fromhex(path.replace("\\x", "")).decode()).name
        data = bytes.fromhex("".join(re.findall(r"\\x(..)", rest)))
        if call == "pwrite64" and name in files:
            unsynced.append((name, int(rest.split()[-1]), data))
        elif call.endswith("sync"):
            for dropped in range(len(unsynced)):
                yield (
                    after_writes(files, unsynced[:dropped] + unsynced[dropped + 1 :]),
                    acknowledged,
                )
            files = after_writes(files, [write for write in unsynced if write[0] == name])
            unsynced = [write for write in unsynced if write[0] != name]
        elif data.startswith(b"HTTP/1.1 201"):
            acknowledged += 1
            yield files, acknowledged


def test_no_acknowledged_job_is_lost_whichever_unsynced_write_of_the_store_is(small):
    small.berth("down")
    with controller(small) as daemon:
        small.api("POST", "/api/v1/jobs", HELD)
        names = ("berth.db", "berth.db-wal")
        files = {name: (small.state / "private" / name).read_bytes() for name in names}
        calls = "trace=pwrite64,fsync,fdatasync,sendto"
        with traced(small, daemon.pid, "-fyzxx", "-s", 1 << 16, "-e", calls) as trace:
            for _ in range(2):
                small.api("POST", "/api/v1/jobs", HELD)
            # strace notes a call when it returns, which may be after the client has read the reply.
            eventually(lambda: trace.read_text().count(CREATED_IN_TRACE) == 2)
            # As it stops, it moves its log into the main file. LeakSanitizer cannot be traced.
            if "sanitize" not in os.environ["PYTEST_CURRENT_TEST"]:
                daemon.terminate()
                daemon.wait()
    cuts = list(power_cuts(files, trace.read_text()))
    assert len(cuts) > 10 and cuts[-1][1] == 2
    for files, acknowledged in cuts:
        put_store(small, files)
        with controller(small):
            assert stored_ids(small) in [[1, 2, 3][: acknowledged + more] for more in (1, 2)]
        with contextlib.closing(sqlite3.connect(small.state / "private/berth.db")) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("call", ["pwrite64", "fsync,fdatasync"])
def test_a_submission_waits_out_the_failure_of_each_write_of_the_store(small, call):
    for turn in itertools.count(1):
        fault = ("-f", "-e", f"trace={call}", "-e", f"inject={call}:error=EIO:when={turn}")
        with traced(small, small.pid("berthd"), *fault) as trace:
            assert small.api("POST", "/api/v1/jobs", HELD)[1]["id"] == turn
        if "INJECTED" not in trace.read_text():
            break
    small.kill("berthd")
    assert turn > 1 and stored_ids(small.up()) == list(range(1, turn + 1))
    assert (small.state / "berthd.log").read_text().count("can be written again") == turn - 1


@pytest.mark.parametrize("writer", ["node", "supervisor"])
def test_a_job_runs_once_whichever_write_of_the_spool_finds_the_disk_full(small, writer):
    small.ended(small.submit("true"))
    script = small.write("job", "#!/bin/sh\necho $BERTH_JOB_ID >>ran; exit 7\n")
    launcher = children(small.pid("n1"))[0]
    victim = [small.pid("n1")] if writer == "node" else [launcher, "-f"]
    for turn in itertools.count(1):
        # A supervisor that is kept from the job before would not be traced.
        for spare in children(launcher):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(spare), signal.SIGKILL)
        eventually(lambda: not children(launcher))
        job, spool = turn + 1, small.state / "nodes/n1/spool"
        paths = ("-P", spool / f"{job}.1", "-P", spool / f"{job}.1.sh", "-e", "trace=write")
        with traced(
            small, *victim, *paths, "-e", f"inject=write:error=ENOSPC:when={turn}"
        ) as trace:
            small.berth("submit", script)
            eventually(
                lambda job=job: small.api("GET", f"/api/v1/jobs/{job}/attempts")[1]["attempts"]
            )
        small.berth("node", "resume", "n1")
        assert (small.ended(job)["exit_code"], small.read("ran").split().count(str(job))) == (7, 1)
        if "INJECTED" not in trace.read_text():
            break
    assert turn > (1 if writer == "node" else 4)


def test_a_job_is_not_run_again_whichever_write_of_the_spool_a_reboot_loses(cluster):
    count = 16
    cluster.up(f"[node n1]\ncpus = {count}\nmemory = 64G\n")
    jobs = [cluster.submit(f"echo $BERTH_JOB_ID >>ran; {GATE}; exit 7") for _ in range(count)]
    eventually(lambda: len(cluster.read("ran").split()) == count)
    cluster.kill("n1")
    cluster.open_gate()
    spool, whole = cluster.state / "nodes/n1/spool", []
    for job in jobs:
        record = spool / f"{job}.1"
        eventually(lambda record=record: '"result"' in record.read_text())
        writes = re.split(b"(?=\n)", record.read_bytes())
        assert 2 * len(writes) < count
        # A write that is lost leaves zeroes if a later one was kept, and otherwise a short file.
        at, is_last = divmod(job - 1, 2)
        lost = (
            []
            if is_last
            else [bytes(len(write)) for write in writes[at : at + 1]] + writes[at + 1 :]
        )
        record.write_bytes(b"".join(writes[:at] + lost))
        whole.append(at >= len(writes))
    (spool / "id").unlink()
    cluster.up()
    for job, is_whole in zip(map(cluster.ended, jobs), whole, strict=True):
        assert job["exit_code"] == 7 or (job["outcome"], is_whole) == ("lost", False)
    assert sorted(map(int, cluster.read("ran").split())) == jobs
    eventually(lambda: not list(spool.glob("[0-9]*")))


@pytest.mark.isolated
def test_daemons_start_on_a_full_disk_and_go_on_once_there_is_room(cluster):
    cluster.state.mkdir()
    subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m,mode=755", "d", cluster.state], check=True
    )
    try:
        job = cluster.up("[node n1]\ncpus = 1\n").submit(f"touch began; {GATE}; exit 7")
        eventually((cluster.work / "began").exists)
        cluster.kill("berthd", "n1")
        with contextlib.suppress(OSError):
            (cluster.state / "filler").write_bytes(bytes(8 << 20))
        cluster.up().open_gate()
        eventually(lambda: cluster.api("GET", "/healthz")[0] == 503)
        assert "full" in cluster.refusal("berth", "submit", "--", "true")
        (cluster.state / "filler").unlink()
        assert cluster.ended(job)["exit_code"] == 7
    finally:
        cluster.run("berth", "down", status=None)
        subprocess.run(["umount", "--lazy", cluster.state], check=True)


def fill_with_every_kind_of_record(cluster):
    cluster.configure("[queue main]\n[queue other]\n")
    cluster.ended(cluster.submit("berth step true; exit 3", "--retries", 1))
    running = cluster.submit(f"berth step sh -c 'touch began; {GATE}'", "--nodes", 2, "--gpus", 1)
    cluster.submit("true", "--array", "1-5", "--after", running)
    cluster.berth("reserve", "add", "later", "--from", "9d", "--for", "1h", "--nodes", "n3")
    cluster.berth("user", "add", "visitor")
    cluster.api("POST", "/api/v1/sessions", {"app": "terminal", "cpus": 8, "gpus": 2})
    eventually((cluster.work / "began").exists)
    cluster.berth("down")
    cluster.open_gate()


def ruined(text):
    return ["{", "{}"]


def ruined_in_part(text):
    """With each member in turn left out, or of a kind or a size that it should not be."""

    def variants(value):
        keys = (
            value
            if isinstance(value, dict)
            else range(len(value))
            if isinstance(value, list)
            else ()
        )
        for key in keys:
            wrong = [-1, 2**62] if isinstance(value[key], int) else ["?", None]
            for other in (*wrong, *variants(value[key])):
                copy = value.copy()
                copy[key] = other
                yield copy

    return map(json.dumps, variants(json.loads(text)))


@pytest.mark.parametrize("ruin", [ruined, pytest.param(ruined_in_part, marks=pytest.mark.full)])
def test_no_damaged_record_stops_the_controller(lab, ruin):
    fill_with_every_kind_of_record(lab)
    store, copy = lab.state / "private/berth.db", lab.work / "copy.db"
    columns = [(table, "detail") for table in ("revisions", "submissions", "jobs", "attempts")]
    columns += [
        ("objects", "detail"),
        ("steps", "detail"),
        ("steps", "progress"),
        ("blobs", "json"),
    ]
    shutil.copy(store, lab.work / "whole.db")
    failures = []
    for table, column in columns:
        with contextlib.closing(sqlite3.connect(lab.work / "whole.db")) as db:
            each = "kind" if table == "objects" else "rowid"
            query = f"SELECT rowid, {column} FROM {table} WHERE {column} NOT NULL GROUP BY {each}"
            rows = db.execute(query).fetchall()
        assert rows, table
        for row, damage in ((row, damage) for row, text in rows for damage in ruin(text)):
            shutil.copy(lab.work / "whole.db", copy)
            with contextlib.closing(sqlite3.connect(copy)) as db, db:
                db.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", [damage, row])
            put_store(lab, {"berth.db": copy.read_bytes()})
            try:
                with controller(lab):
                    for path in ("jobs?state=all", "nodes", "reservations", "sessions", "usage"):
                        assert lab.api("GET", f"/api/v1/{path}")[0] == 200
                    assert lab.api("POST", "/api/v1/jobs", HELD)[0] == 201
            except (AssertionError, OSError) as error:
                failures.append(f"{table} {row} = {damage}: {error}")
    assert not failures, "\n".join(failures)


def test_a_damaged_configuration_gives_way_to_the_one_before(small):
    small.configure("[cluster]\nname = second\n")
    small.configure("[cluster]\nname = third\n")
    small.berth("down")
    with contextlib.closing(sqlite3.connect(small.state / "private/berth.db")) as db, db:
        db.execute("UPDATE revisions SET detail = '{' WHERE revision = 3")
    assert small.up().api("GET", "/api/v1/cluster")[1]["name"] == "second"
    small.configure("[cluster]\nname = fourth\n")
    small.kill("berthd")
    assert small.up().api("GET", "/api/v1/cluster")[1]["name"] == "fourth"


@pytest.fixture
def shared_disk(cluster):
    """ramfs is not known to be local, and so stands for NFS and its like."""
    cluster.state.mkdir()
    subprocess.run(["mount", "-t", "ramfs", "ramfs", cluster.state], check=True)
    yield cluster.state / "private"
    cluster.berth("down")
    subprocess.run(["umount", "--lazy", cluster.state], check=True)


@pytest.mark.isolated
def test_on_a_shared_disk_the_store_maps_no_file_and_survives_a_crash(shared_disk, small):
    job = small.ended(small.submit("true"))["id"]
    assert sorted(path.name for path in shared_disk.glob("berth.db*")) == [
        "berth.db",
        "berth.db-wal",
    ]
    small.berth("backup", "running.backup")
    with (
        contextlib.closing(sqlite3.connect(shared_disk / "berth.db", timeout=0)) as db,
        pytest.raises(sqlite3.OperationalError, match="locked"),
    ):
        db.execute("SELECT * FROM jobs")
    small.kill("berthd")
    assert small.up().job(job)["state"] == "completed"


@pytest.mark.isolated
def test_on_a_shared_disk_a_second_host_is_kept_out_while_the_first_has_it(shared_disk, small):
    elsewhere = ("unshare", "--uts", "sh", "-ec")
    up = "hostname login2; berth up --detach"
    # This looks to the second host just as a lock that it cannot see would.
    small.kill("berthd")
    assert f"the host {os.uname().nodename.split('.')[0]} has it open" in small.refusal(
        *elsewhere, up
    )
    small.up().berth("down")
    small.run(*elsewhere, up)
