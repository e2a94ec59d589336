"""Limits, fairness, preemption, reservations and explanations, on real daemons."""

import csv
import io
import json
import shlex

import pytest
from harness import GATE, ME, eventually


def test_a_gpu_limit_counts_every_way_of_holding_one(lab):
    lab.configure("[cluster]\nmax_gpus_per_user = 1\n")
    for words in (
        ["--gpus", 2],
        ["--gpus", 1, "--nodes", 2],
        ["--total-gpus", 2],
        ["--exclusive", "--on", "n1"],
    ):
        assert "may hold 1 GPU" in lab.refusal("berth", "submit", *words, "--", "true")
    assert "may hold 1 GPU" in lab.refusal("sbatch", "-n", 2, "--gpus-per-task=1", "--wrap", "true")
    array = lab.submit(GATE, "--gpus", 1, "--array", "1-3")
    lab.becomes(array, counts={"running": 1, "pending": 2}, reason="user_limit")
    later = lab.submit("true", "--hold")
    assert "may hold 1 GPU" in lab.refusal("berth", "update", later, "--gpus", 2)
    lab.open_gate()
    assert lab.ended(array)["state"] == "completed"


def test_a_licence_is_held_by_one_job_at_a_time(lab):
    lab.configure("[cluster]\nconsumables = matlab:1\n")
    lab.started(lab.submit(GATE, "--consume", "matlab"))
    second = int(lab.run("sbatch", "--parsable", "-L", "matlab:1", "--wrap", "true").stdout)
    lab.becomes(second, reason="consumable")
    lab.open_gate()
    assert lab.ended(second)["state"] == "completed"


@pytest.mark.isolated
def test_queues_and_accounts_can_be_kept_for_some_people(small):
    small.configure(
        "[queue main]\n[queue special]\ngroups = vision\n[account physics]\nusers = first\n"
    )
    assert (
        small.job(small.submit("true", "--queue", "special", user="first"))["account"] == "physics"
    )
    assert "members of vision" in small.refusal(
        "berth", "submit", "--queue", "special", "--", "true", user="second"
    )
    assert "not a member" in small.refusal(
        "berth", "submit", "--account", "physics", "--", "true", user="second"
    )


@pytest.mark.isolated
def test_during_a_huge_array_another_users_job_takes_the_next_free_slot(small):
    array = small.submit(
        "until [ -e go$BERTH_ARRAY_INDEX ]; do sleep 0.02; done",
        "--array",
        "1-100000",
        "-o",
        "/dev/null",
        user="first",
    )
    small.becomes(array, counts={"running": 4, "pending": 99996})
    other = small.submit(GATE, user="second")
    (small.work / "go1").touch()
    small.started(other)
    assert small.job(array)["counts"] == {"completed": 1, "running": 3, "pending": 99996}


def test_a_short_job_passes_a_blocked_one_and_a_long_one_does_not(small):
    small.configure("[cluster]\norder = arrival\n")
    small.started(small.submit(GATE, "--cpus", 3, "--time", "1h"))
    wide = small.submit("true", "--cpus", 4, "--time", "1h")
    long, short = small.submit("true", "--time", "2h"), small.submit("true", "--time", "10m")
    assert small.ended(short)["state"] == "completed"
    assert [small.job(job)["reason"] for job in (wide, long)] == ["resources", "priority"]


def test_a_preemptible_job_passes_its_limit_and_gives_way(lab):
    lab.configure("[cluster]\nmax_gpus_per_user = 1\npreempt_grace = 1m\n")
    line = f"trap 'echo saved >>log; exit 0' TERM; echo began >>log; {GATE}"
    guest = lab.submit(line, "--gpus", "a100:2", "--preemptible")
    eventually(lambda: lab.read("log"))
    assert lab.berth("run", "--gpus", "a100:1", "--", "cat", "log") == "began\nsaved\n"
    lab.open_gate()
    assert (lab.ended(guest)["state"], lab.job(guest)["attempts"]) == ("completed", 2)
    assert "gave way" in lab.berth("show", guest)


def test_a_drained_node_finishes_its_jobs_and_takes_no_more(small):
    running = small.submit(GATE)
    small.started(running)
    small.berth("node", "drain", "n1", "--reason", "new fan")
    waiting = small.submit("true")
    assert small.node("n1")["state"] == "draining"
    assert "n1 is drained: new fan" in small.berth("why", waiting)
    small.open_gate()
    small.ended(running)
    assert (small.node("n1")["state"], small.job(waiting)["reason"]) == ("drained", "nodes_down")
    small.berth("node", "resume", "n1")
    assert small.ended(waiting)["state"] == "completed"


def test_only_jobs_that_end_in_time_start_before_maintenance(small):
    small.berth("reserve", "add", "upgrade", "--from", "2h", "--for", "1h")
    assert "maintenance" in small.berth("reserve", "list")
    long, short = small.submit("true", "--time", "3h"), small.submit("true", "--time", "1h")
    small.ended(short)
    assert "reservation 'upgrade'" in small.berth("why", long)
    small.berth("reserve", "remove", "upgrade")
    assert small.ended(long)["state"] == "completed"


def test_distant_maintenance_lets_jobs_without_a_limit_run_and_names_them(small):
    said = small.berth("reserve", "add", "upgrade", "--from", "90d", "--for", "2h")
    assert "until a day before" in said
    assert "MAY RUN INTO IT" not in small.berth("reserve", "list")
    job = small.submit(GATE)
    small.started(job)
    assert f"1 job of {ME} ({job})" in small.berth("reserve", "list")


def test_reserved_nodes_are_for_their_users_until_the_reservation_ends(lab):
    lab.berth("reserve", "add", "mine", "--nodes", "n1", "--users", ME, "--for", "1h")
    lab.berth("reserve", "add", "theirs", "--nodes", "n2", "--users", "someone", "--for", "2s")
    end_ms = lab.json("reserve", "list")[1]["end_ms"]
    assert lab.ended(lab.submit("true", "--on", "n1"))["state"] == "completed"
    assert lab.ended(lab.submit("true", "--on", "n2"))["started_ms"] >= end_ms


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["--gpus", "a100:1", "--time", "3h"], "--gpu-type any"),
        (["--gpus", "v100:2", "--time", "10m"], "--gpus 1"),
        (["--on", "n3", "--time", "1d"], "--time "),
        (["--begin", "1d", "--time", "10m"], "--begin now"),
    ],
)
def test_why_names_a_change_that_does_start_the_job(lab, words, remedy):
    lab.started(lab.submit(GATE, "--gpus", "a100:2", "--time", "5h"))
    lab.started(lab.submit(GATE, "--gpus", "v100:1", "--time", "5h"))
    lab.berth("reserve", "add", "later", "--nodes", "n3", "--from", "4h", "--for", "1h")
    dry_run = json.loads(lab.berth("submit", "--dry-run", "--json", *words, "--", "true"))
    assert len(lab.json("jobs")) == 2
    job = lab.submit("true", *words)
    why = lab.json("why", job)
    assert why["expected_start_ms"] > lab.job(job)["submitted_ms"]
    assert (why["reason"], why["remedies"]) == (dry_run["reason"], dry_run["remedies"])
    first = why["remedies"][0]
    assert first["options"].startswith(remedy)
    assert f"With {first['options']} it starts now on {first['nodes']}." in lab.berth("why", job)
    assert not why["firm"] and "Its place is not firm" in lab.berth("why", job)
    lab.berth("update", job, *shlex.split(first["options"]))
    assert lab.ended(job)["nodes"] == first["nodes"]


def test_a_dry_run_says_where_a_job_would_start(lab):
    assert (
        lab.berth("submit", "--dry-run", "--gpus", 1, "--", "true") == "It would start now on n1.\n"
    )


def test_usage_counts_what_was_held_in_the_period(lab):
    job = lab.ended(lab.submit("sleep 1", "--cpus", 8, "--gpus", 2, "--account", "physics"))
    lab.ended(lab.submit("true", "--queue", "short"))
    hours = (job["ended_ms"] - job["started_ms"]) / 3.6e6
    most, least = lab.json("usage")
    assert (most["user"], most["account"], most["queue"], least["queue"]) == (
        ME,
        "physics",
        "main",
        "short",
    )
    assert (most["cpu_hours"], most["gpu_hours"]) == pytest.approx(
        (8 * hours, 2 * hours), abs=0.00051
    )
    (row,) = csv.DictReader(io.StringIO(lab.berth("usage", "--by", "user", "--csv")))
    assert (row["user"], row["queue"], row["jobs"]) == (ME, "", "2")
    assert lab.json("usage", "--until", "1h") == []
    assert "GPU HOURS" in lab.berth("usage")


def test_simulate_replays_a_log(cluster):
    records = [(1, 0, 100, 3, 100), (2, 1, 100, 4, 100), (3, 2, 50, 1, 50), (4, 3, 500, 1, 500)]
    log = "; a comment\n" + "".join(
        f"{job} {at} -1 {run} {cpus} -1 -1 {cpus} {asked} -1 1 1 1 -1 -1 -1 -1 -1\n"
        for job, at, run, cpus, asked in records
    )
    figures = cluster.json("simulate", "--swf", "-", "--cpus", 4, "--policy", "easy", input=log)
    assert (figures["jobs"], figures["max_wait_s"]) == (4, 197)
    assert figures["mean_bounded_slowdown"] == pytest.approx(
        (1 + 1.99 + 1 + 697 / 500) / 4, abs=0.001
    )
    assert "standard input:1" in cluster.refusal(
        "berth", "simulate", "--swf", "-", "--cpus", 4, input="1 2 x\n"
    )


def test_simulate_sets_notebooks_with_sleep_beside_those_without(cluster):
    words = ("simulate", "--notebooks", 6, "--gpus", 2, "--weeks", 1, "--restore", "40s")
    figures = cluster.json(*words)
    assert (figures["without_sleep"]["served"], figures["with_sleep"]["served"]) == (2, 6)
    assert figures["with_sleep"]["median_wake_s"] >= 40
    assert cluster.berth(*words).startswith("A simulation of 1 week: 6 people on 2 GPUs")
    assert "only with --notebooks" in cluster.refusal(
        "berth", "simulate", "--history", "1d", "--gpus", 2
    )


def test_simulate_sets_history_beside_another_configuration(small):
    small.ended(small.submit("sleep 1", "--array", "1-4"))
    small.write("strict.conf", small.berth("config", "show") + "[cluster]\nmax_jobs_per_user = 1\n")
    words = ("simulate", "--history", "1d", "--config", "strict.conf")
    figures = small.json(*words)
    assert figures["jobs"] == figures["recorded"]["jobs"] == 4
    assert figures["current"]["max_wait_s"] == 0 and figures["max_wait_s"] >= 3
    assert small.berth(*words).splitlines()[0].split() == ["RECORDED", "REPLAYED", "PROPOSED"]
