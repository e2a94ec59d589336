"""Listings come in pages, and give each job once wherever the pages end."""

import collections
import contextlib
import json
import sqlite3
import urllib.parse

import pytest
from harness import GATE, eventually

CURSORS = {"newest": "before", "oldest": "after", "last_ended": "before", "first_ended": "after"}


def submit(cluster, **members):
    body = {"command": ["true"], "hold": True, "output": "/dev/null"} | members
    status, receipt = cluster.api("POST", "/api/v1/jobs", body)
    assert status == 201, receipt
    return receipt["id"]


def submit_separate(cluster, count, **members):
    """An array whose tasks are a record each."""
    tasks = [{"command": ["echo", f"{index:0100}"]} for index in range(count)]
    return submit(cluster, array=f"1-{count}", tasks=tasks, **members)


def act(cluster, ref, action):
    status, outcome = cluster.api("POST", f"/api/v1/jobs/{ref}/{action}", {})
    assert status == 200, outcome


def listed(cluster, order, **query):
    """The references on every page."""
    query |= {"order": order, "fields": "ref"}
    refs = []
    while True:
        status, page = cluster.api("GET", f"/api/v1/jobs?{urllib.parse.urlencode(query)}")
        assert status == 200, page
        assert len(page["jobs"]) <= query.get("limit", 1000)
        refs += [job["ref"] for job in page["jobs"]]
        if page["next"] is None:
            return refs
        query[CURSORS[order]] = page["next"]
        if order.endswith("_ended"):
            query["at_ended_ms"] = page["next_ended_ms"]


def test_every_order_gives_the_same_jobs_at_any_page_size(small):
    assert [submit(small, name=name) for name in "abab"] == [1, 2, 3, 4]
    assert submit(small, array="1-9", name="a") == 5
    assert submit(small, name="b") == 15
    for ref in ("5_7", "3", "5_[2-3]", "15", "1"):
        act(small, ref, "cancel")
    rest, pair = "5_[1,4-6,8-9]", "5_[2-3]"
    everything = ["1", "2", "3", "4", rest, pair, "5_7", "15"]
    ended = ["1", "3", pair, "5_7", "15"]
    ended_ms = {ref: small.job(ref)["ended_ms"] for ref in ended}
    by_end = sorted(ended, key=ended_ms.get)
    cases = [
        ({}, ["2", "4", rest]),
        ({"state": "all"}, everything),
        ({"state": "ended"}, ended),
        ({"state": "all", "name": "b"}, ["2", "4", "15"]),
        ({"state": "ended", "name": "a"}, ["1", "3", pair, "5_7"]),
        ({"state": "all", "where": "tasks > 1"}, [rest, pair]),
        ({"state": "all", "id": "15,5_7,2,99,5_1,12"}, ["2", "5_1", "5_7", "15"]),
        ({"state": "ended", "id": "15,5,1"}, ["1", pair, "5_7", "15"]),
        ({"state": "all", "submitted_until_ms": 1}, []),
        ({"state": "all", "user": "nobody"}, []),
    ]
    for query, expected in cases:
        for limit in (1, 2, 1000):
            assert listed(small, "oldest", limit=limit, **query) == expected, (query, limit)
            assert listed(small, "newest", limit=limit, **query) == expected[::-1], (query, limit)
            if query.get("state") == "ended":
                in_order = [ref for ref in by_end if ref in expected]
                assert listed(small, "first_ended", limit=limit, **query) == in_order
                assert listed(small, "last_ended", limit=limit, **query) == in_order[::-1]


def test_an_order_that_cannot_be_kept_is_refused(small):
    for query, words in (
        ("order=best", "is not newest, oldest"),
        ("order=last_ended", "only for jobs that have ended"),
        ("order=oldest&before=5", "passed as `after`"),
        ("after=5", "passed as `before`"),
        ("order=last_ended&state=ended&before=5", "`at_ended_ms` too"),
        ("at_ended_ms=5", "only for the later pages"),
    ):
        status, reply = small.api("GET", f"/api/v1/jobs?{query}")
        assert status == 400 and words in reply["error"]["message"], reply


def test_the_counts_follow_every_change(small):
    def check(expected):
        jobs = small.api("GET", "/api/v1/jobs")[1]["jobs"]
        user = jobs[0]["user"]
        tallied = collections.Counter()
        for job in jobs:
            tallied[job["state"], job["held"], job["paused"]] += job["tasks"]
        assert tallied == expected
        for query in ("", f"?user={user}"):
            counts = small.api("GET", f"/api/v1/job-counts{query}")[1]["counts"]
            assert {(c["state"], c["held"], c["paused"]): c["tasks"] for c in counts} == expected

    waits, held = ("pending", False, False), ("pending", True, False)
    runs, paused = ("running", False, False), ("running", False, True)
    array = small.submit(GATE, "--array", "1-20", "--cpus", 2)
    small.started(f"{array}_2")
    check({runs: 2, waits: 18})
    act(small, f"{array}_[5-7]", "hold")
    act(small, f"{array}_[3,20]", "cancel")
    act(small, f"{array}_1", "pause")
    check({runs: 1, paused: 1, waits: 13, held: 3})
    small.kill("berthd")
    small.up()
    small.becomes(f"{array}_2", state="running")
    small.berth("requeue", "--hold", f"{array}_20")
    check({runs: 1, paused: 1, waits: 13, held: 4})
    assert small.api("GET", "/api/v1/job-counts?user=nobody")[1] == {"counts": []}
    act(small, f"{array}_1", "resume")


@pytest.mark.usefixtures("one_build_unless_full")
def has_unread_reply(cluster, pid):
    sockets = cluster.run("ss", "--unix", "--processes").stdout.splitlines()
    return any(int(line.split()[2]) for line in sockets if f"pid={pid}," in line)


def test_a_task_that_changes_between_pages_is_listed_once(small):
    submit_separate(small, 998)
    array = submit(small, array="1-9")
    small.berth("update", f"{array}_2", "--cpus", 2)
    late = [submit(small) for _ in range(3)]
    # The third page ends at task 2, after the block that has all the others.
    listing = small.start("berth", "jobs", "--all", "--json")
    # The second page's output overfills the pipe, so the command stops with the third waiting.
    start = ""
    while not start.endswith('"1_251",\n'):
        start += next(listing.stdout)
    eventually(lambda: has_unread_reply(small, listing.pid))
    act(small, f"{array}_[1,5]", "cancel")
    small.berth("update", f"{array}_7", "--cpus", 3)
    act(small, "1_[1-998]", "cancel")
    act(small, late[0], "cancel")
    act(small, late[1], "release")
    small.ended(late[1])
    jobs = json.loads(start + listing.stdout.read())
    assert listing.wait() == 0
    assert [job["ref"] for job in jobs[:998]] == [f"1_{index}" for index in range(1, 999)]
    assert [(job["id"], job["tasks"], job["state"]) for job in jobs[998:]] == [
        (array, 8, "pending"),
        (array + 2, 1, "pending"),
        (late[0], 1, "cancelled"),
        (late[1], 1, "completed"),
        (late[2], 1, "pending"),
    ]


@pytest.mark.usefixtures("one_build_unless_full")
def test_the_commands_of_every_dialect_read_past_the_first_page(small):
    def lines(*words):
        return small.run(*words).stdout.splitlines()

    first = submit_separate(small, 999, name="first")
    array = submit(small, array="1-4", name="second")
    small.berth("update", f"{array}_2", "--cpus", 2)
    tasks = [(first, index) for index in range(1, 1000)] + [(array, i) for i in (1, 2, 3, 4)]
    refs = [f"{number}_{index}" for number, index in tasks]

    assert len(small.api("GET", "/api/v1/jobs?limit=10000&fields=id")[1]["jobs"]) == 1001
    assert len(lines("berth", "jobs")) == 1 + 1001
    assert [job["ref"] for job in small.json("jobs", "-n", 1001)][:999] == refs[:999]
    assert lines("squeue", "-hr", "-o", "%i", "-S", "-i") == refs[::-1]
    assert lines("sacct", "-nP", "-o", "JobID")[:999] == refs[:999]
    assert lines("sacct", "-nP", "-S", "2020-01-01", "-E", "2020-01-02") == []
    assert len(lines("scontrol", "-o", "show", "job")) == 1001
    rows = [line.split() for line in lines("qstat", "-g", "d")[2:]]
    assert sorted((int(row[0]), int(row[-1])) for row in rows) == tasks
    assert small.run("qstat", "-xml").stdout.count("<job_list ") == 1001
    ids = [f"{number} {index}" for number, index in tasks]
    assert lines("condor_q", "-af", "ClusterId", "ProcId") == ids
    for words in (["-totals"], ["-totals", "-constraint", "true"], []):
        assert small.run("condor_q", *words).stdout.count(": 1003 jobs; ") == 2

    assert len(lines("qhold", "*")) == 2
    assert lines("condor_rm", "-constraint", "ProcId < 999")[0].startswith("All jobs")
    assert lines("qdel", "first")[0].endswith(f" has deleted job-array task {first}.999")
    history = lines("condor_history", "-af", "ClusterId", "ProcId")
    assert sorted(history) == sorted(ids) and history[0] == f"{first} 999"
    assert lines("condor_history", "-forwards", "-af", "ClusterId", "ProcId") == history[::-1]
    assert lines("condor_history", "-limit", 2, "-af", "ClusterId", "ProcId") == history[:2]


@pytest.mark.usefixtures("one_build_unless_full")
def test_steps_are_listed_past_the_end_of_a_full_reply(small):
    if small.database:
        pytest.skip("it writes to the SQLite file")
    jobs = [small.submit("berth step true") for _ in range(3)]
    for job in jobs:
        small.ended(job)
    small.berth("down")
    with contextlib.closing(sqlite3.connect(small.state / "private/berth.db")) as db, db:
        (detail,) = db.execute("SELECT detail FROM steps WHERE job = ?", [jobs[1]]).fetchone()
        step = json.loads(detail)
        copies = ((jobs[1], n, json.dumps(step | {"number": n})) for n in range(1, 10_005))
        db.executemany("INSERT INTO steps VALUES (?, 1, ?, ?, NULL)", copies)
    small.up()
    expected = []
    for job, count in zip(jobs, (1, 10_005, 1), strict=True):
        expected += [str(job), f"{job}.batch", *(f"{job}.{number}" for number in range(count))]
    assert small.run("sacct", "-nP", "-o", "JobID", "-S", "now-1days").stdout.split() == expected


def test_a_listing_prints_json_as_a_single_job_is_printed(small):
    job = submit(small, name="a.b", comment='é "\\ \t 😀', command=["echo", "", "{[,"])
    listed = small.berth("jobs", "--json")
    assert listed.lower() == json.dumps(json.loads(listed), indent=2).lower() + "\n"
    assert json.loads(listed) == [small.job(job)]
