"""Reports by month, waits and waste, and what nodes report of their machines."""

import contextlib
import csv
import io
import re
import sqlite3
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from harness import GATE, ROOT, eventually
from usage_rig import AUTUMN, AUTUMN_RUNS, AUTUMN_SIZES, Run, berlin_ms, write_past

pytestmark = pytest.mark.usefixtures("one_build_unless_full")


def cells(text):
    return [re.split(r"\s{2,}", line.strip()) for line in text.splitlines() if line]


def test_reports_across_a_months_end_and_a_day_of_25_hours(small):
    write_past(small, AUTUMN_RUNS, AUTUMN_SIZES)

    def usage(*words, zone="Europe/Berlin"):
        return small.berth("usage", *AUTUMN, *words, env={"TZ": zone})

    def columns(names, *words, **options):
        rows = csv.DictReader(io.StringIO(usage(*words, "--csv", **options)))
        return [" ".join(row[name] or "-" for name in names.split()) for row in rows]

    figures = "from account user gpu_type gpu_hours gpu_hours_used jobs_started mean_wait_s"
    assert columns(figures, "--by", "month,account,user,gpu_type") == [
        "2025-10-01 00:00 vision ana a100 338.000 84.500 1 30",
        "2025-10-01 00:00 physics bob v100 2.000 1.800 1 7200",
        "2025-10-01 00:00 - cy - 0.000 0.000 1 600",
        "2025-11-01 00:00 vision ana a100 48.000 12.000 0 -",
        "2025-11-01 00:00 physics bob v100 18.000 7.200 1 90000",
    ]
    # In New York, October has five more hours of ana's job, and all of bob's first.
    assert columns("gpu_hours", "--by", "month", zone="America/New_York") == ["355.000", "51.000"]
    days = columns("gpu_hours", "--by", "day", "--user", "ana")
    assert days == ["48.000", "50.000", *["48.000"] * 6]

    assert cells(usage("--summary", "--by", "month"))[2:] == [
        ["2025-10-01 00:00", "CPUs", "7450.0", "704.0", "9%", "680.0", "342.0", "50%"],
        ["2025-10-01 00:00", "GPUs", "2235.0", "340.0", "15%", "340.0", "86.3", "25%"],
        ["2025-10-01 00:00", "a100", "1490.0", "338.0", "23%", "338.0", "84.5", "25%"],
        ["2025-10-01 00:00", "v100", "745.0", "2.0", "0%", "2.0", "1.8", "90%"],
        ["2025-11-01 00:00", "CPUs", "7200.0", "132.0", "2%", "132.0", "61.0", "46%"],
        ["2025-11-01 00:00", "GPUs", "2160.0", "66.0", "3%", "66.0", "19.2", "29%"],
        ["2025-11-01 00:00", "a100", "1440.0", "48.0", "3%", "48.0", "12.0", "25%"],
        ["2025-11-01 00:00", "v100", "720.0", "18.0", "3%", "18.0", "7.2", "40%"],
    ]
    assert columns("resource gpu_type hours_held", "--summary")[:2] == [
        "cpus - 836.000",
        "gpus - 406.000",
    ]
    assert cells(usage("--by", "user", "--account", "physics"))[1:] == [
        ["bob", "2", "40.0", "20.0", "43%", "45%", "13h30m", "1d1h"]
    ]
    assert cells(usage("--waits"))[1:] == [
        ["under 1m", "1", "25%"],
        ["1m to 10m", "0", "0%"],
        ["10m to 1h", "1", "25%"],
        ["1h to 6h", "1", "25%"],
        ["6h to 1d", "0", "0%"],
        ["1d or more", "1", "25%"],
    ]
    assert cells(usage("--wasteful", "--limit", "2"))[1:] == [
        ["GPUs", "10000000", "ana", "vision", "386.0", "25%", "289.5"],
        ["GPUs", "10000002", "bob", "physics", "12.0", "15%", "10.2"],
        ["CPUs", "10000000", "ana", "vision", "772.0", "50%", "386.0"],
        ["CPUs", "10000002", "bob", "physics", "24.0", "4%", "23.0"],
    ]
    assert columns("hours_wasted", "--wasteful", "--user", "bob") == ["10.200", "0.800", "23.000"]
    for words, message in {
        "--waits --wasteful": "only one of",
        "--waits --by user": "--user or --account",
        "--summary --by user": "only hour, day or month",
        "--wasteful --limit 1001": "--limit",
        "--limit 3": "needs --wasteful",
    }.items():
        assert message in small.refusal("berth", "usage", *words.split())


@pytest.mark.full
@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Berlin", "2025-03-30", 23),
        ("America/Santiago", "2025-09-07", 23),  # it has no midnight
        ("America/Havana", "2025-11-02", 25),  # it has two
        ("Australia/Lord_Howe", "2025-10-05", 23.5),
    ],
)
def test_a_day_is_as_long_as_its_time_zone_says(small, zone, day, hours):
    noon = datetime.fromisoformat(f"{day}T12:00").replace(tzinfo=ZoneInfo(zone))
    write_past(small, [Run("ana", int(noon.timestamp() - 48 * 3600) * 1000, 96, 1)])
    rows = small.json(
        "usage", "--since", "2025-03-01", "--until", "2025-12-01", "--by", "day", env={"TZ": zone}
    )
    assert [row["cpu_hours"] for row in rows[1:4]] == [24, hours, 24]


def test_a_wait_counts_from_when_the_job_was_free_to_start(small):
    first = small.submit(GATE, "--cpus", 4, "--name", "idle")
    small.started(first)
    waiting = small.submit("exit 1", "--retries", 1)
    after = small.submit("true", "--after", first)
    array = small.submit("sleep 0.3", "--array", "7-7", "--cpus", 4, "--name", "=nap", "--hold")
    small.open_gate()
    ended = {job: small.ended(job) for job in (first, waiting, after)}
    small.berth("release", array)
    small.ended(array)

    def attempts(job):
        return small.api("GET", f"/api/v1/jobs/{job}/attempts")[1]["attempts"]

    one, two = attempts(waiting)
    assert one["waited_ms"] == one["started_ms"] - ended[waiting]["submitted_ms"]
    assert two["waited_ms"] <= two["started_ms"] - one["ended_ms"]
    (late,) = attempts(after)
    assert late["waited_ms"] <= late["started_ms"] - ended[first]["ended_ms"]
    assert sum(band["jobs"] for band in small.json("usage", "--waits")) == 5
    wasteful = {row["ref"]: row["name"] for row in small.json("usage", "--wasteful")}
    assert (wasteful[f"{array}_7"], wasteful[str(first)]) == ("=nap", "idle")
    assert '"\'=nap"' in small.berth("usage", "--wasteful", "--csv")


@pytest.mark.full
def test_jobs_from_before_an_upgrade_keep_their_types_and_their_use(either_store, cluster):
    (cluster.state / "private").mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(cluster.state / "private/berth.db")) as db:
        db.executescript((ROOT / "tests/fixtures/store-3.sql").read_text())
        db.executescript(
            """UPDATE attempts SET started_ms = ended_ms - 7200000,
            detail = json_set(detail, '$.gpu_percent', 40, '$.cpu_ms', 3600000) WHERE job = 1"""
        )
    if cluster.database:
        cluster.berth("backup", "old")
        cluster.berth("restore", "old", "--database", cluster.database.url)
    row = cluster.up().json("usage", "--since", "2020-01-01", "--by", "gpu_type")[0]
    keys = "gpu_type", "gpu_hours", "gpu_used_percent", "cpu_used_percent", "mean_wait_s"
    assert [row[key] for key in keys] == ["a100", 1, 40, 50, None]


def test_a_node_reports_its_load_and_free_memory_in_every_dialect(cluster):
    cluster.up()
    (node,) = eventually(lambda: [n for n in cluster.json("nodes") if n["load"] is not None])
    total = int(re.search(r"MemTotal: *(\d+)", Path("/proc/meminfo").read_text())[1]) << 10
    assert 0 < node["system_memory_free_bytes"] < total
    assert node["system_memory_free_bytes"] + node["system_memory_used_bytes"] == total
    assert re.search("LOAD +FREE MEMORY", cluster.berth("nodes"))

    def agree():
        node = cluster.json("nodes")[0]
        load, free = f"{node['load']:.2f}", node["system_memory_free_bytes"] >> 20
        return (
            cluster.run("sinfo", "-ho", "%O %e").stdout == f"{load} {free}\n"
            and f"CPULoad={load}" in cluster.run("scontrol", "show", "node").stdout
            and cluster.run("qhost").stdout.splitlines()[-1].split()[6] == f"{node['load_5m']:.2f}"
            and float(cluster.run("condor_status", "-af", "LoadAvg").stdout) == node["load"]
        )

    eventually(agree)
    cluster.kill(node["name"])
    eventually(lambda: cluster.node(node["name"])["load"] is None)


def test_sreport_adds_up_nested_accounts_as_slurm_does(small):
    """Slurm 22.05 prints these lines for the same jobs."""
    small.configure(
        "[cluster]\nname = lab\n[account vision]\n[account sub]\nparent = vision\n"
        "[account physics]\n"
    )
    start = berlin_ms("2025-12-01T02:00")
    runs = [
        Run("root", start, 10, 2, {"a100": [1]}, "vision"),
        Run("root", start, 10, 1, account="sub"),
        Run("root", start, 10, 4, account="physics"),
        Run("daemon", start, 10, 3, account="vision"),
    ]
    write_past(small, runs, [(berlin_ms("2025-11-01"), 256, {"a100": 12})])
    period = ["start=2025-12-01", "end=2025-12-02"]

    def sreport(words):
        done = small.run("sreport", *words.split(), *period, env={"TZ": "Europe/Berlin"})
        return [line.rstrip() for line in done.stdout.splitlines()]

    assert sreport("cluster AccountUtilizationByUser tree") == [
        "-" * 80,
        "Cluster/Account/User Utilization 2025-12-01T00:00:00 - 2025-12-01T23:59:59 (86400 secs)",
        "Usage reported in CPU Minutes",
        "-" * 80,
        "  Cluster Account                  Login     Proper Name     Used   Energy",
        "--------- -------------------- --------- --------------- -------- --------",
        "      lab root                                               6000        0",
        "      lab  physics                                           2400        0",
        "      lab   physics                 root            root     2400        0",
        "      lab  vision                                            3600        0",
        "      lab   vision                daemon          daemon     1800        0",
        "      lab   vision                  root            root     1200        0",
        "      lab   sub                                               600        0",
        "      lab    sub                    root            root      600        0",
    ]
    assert sreport("-nP -t hourper -T gres/gpu cluster utilization") == [
        "lab|gres/gpu|10(3.47%)|0(0.00%)|0(0.00%)|278(96.53%)|0(0.00%)|288(100.00%)"
    ]
    assert sreport("-nP -t minper cluster Account accounts=vision format=account,login,used") == [
        "vision||3600(0.98%)",
        "vision|daemon|1800(0.49%)",
        "vision|root|1200(0.33%)",
        "sub||600(0.16%)",
        "sub|root|600(0.16%)",
    ]
    assert sreport("-np user top format=login,used")[:2] == ["root|2400|", "daemon|1800|"]
    assert sreport("-nP -t percent user top group topcount=1 format=login,used") == ["root|1.14%"]
    typed = "-nP -t seconds -T gres/gpu:a100,gres/gpu:v100 cluster User users=root accounts=vision"
    assert sreport(f"{typed} format=account,used")[:2] == ["vision|36000", "vision|0"]
    within = small.json("usage", "--since", "2025-12-01", "--account", "vision", "--by", "account")
    assert {row["account"]: row["cpu_hours"] for row in within} == {"vision": 50, "sub": 10}
    for words, message in {
        "job SizesByAccount": "user TopUsage",
        "-T mem user top": "gres/gpu:TYPE",
        "-t weeks user top": "not a unit",
        "user top colour=red": "Unknown condition",
        "user top start=never": "2030-01-31T16:00",
        "user top start=2025-12-02 end=2025-12-01": "period",
    }.items():
        assert message in small.refusal("sreport", *words.split())
