"""Recurring jobs and scrontab. A test brings a run forward instead of waiting for its time."""

import json

import pytest
from harness import GATE, ME, eventually

pytestmark = pytest.mark.usefixtures("one_build_unless_full")

YEARLY = "0 12 1 7 *"


def listed(cluster):
    return cluster.api("GET", "/api/v1/recurring-jobs")[1]["recurring_jobs"]


def only(cluster, **members):
    return eventually(lambda: members.items() <= (found := listed(cluster)[0]).items() and found)


def run_now(cluster, job):
    assert cluster.api("PATCH", f"/api/v1/jobs/{job}", {"begin_ms": 1})[0] == 200


def test_one_run_follows_another_across_crashes_and_edits(small):
    words = ("--name", "nightly", "--repeat", YEARLY, "--time-zone", "Asia/Tokyo")
    line = f"echo $BERTH_RECURRING >>runs; {GATE}"
    assert small.submit(line, *words) == small.submit(line, *words) == 1
    first = only(small, job_id=1, name="nightly")
    assert first["due_ms"] % 86_400_000 == 3 * 3_600_000
    assert small.job(1)["request"]["begin_ms"] == first["due_ms"]
    assert "--replace" in small.refusal("berth", "submit", *words, "--", "true")

    run_now(small, 1)
    small.started(1)
    assert small.submit("echo new >>runs", *words, "--replace") == 1
    small.kill("berthd")
    small.open_gate()
    second = only(small.up(), job_id=2, previous_job_id=1)
    small.kill("berthd")
    assert listed(small.up()) == [second]
    run_now(small, 2)
    assert only(small, job_id=3)["due_ms"] > second["due_ms"]
    assert small.read("runs") == "nightly\nnew\n"

    small.berth("recurring", "pause", "nightly")
    assert small.job(3)["state"] == "cancelled"
    assert f"{ME} paused it" in small.berth("recurring", "list")
    small.berth("recurring", "resume", "nightly")
    assert only(small, job_id=4)["due_ms"] == first["due_ms"]
    small.berth("recurring", "remove", "nightly")
    assert (listed(small), small.job(4)["state"]) == ([], "cancelled")


def test_the_hook_sees_each_run_and_a_refused_one_is_tried_again(small):
    small.write(
        "hook.lua",
        "function submit(job, context) if context.previous then return end n = (n or 0) + 1 "
        "if n == 2 then refuse('not now') end job.comment = 'c' .. n end",
    )
    small.configure("[cluster]\nsubmit_hook = hook.lua\n")
    assert small.job(small.submit("true", "--repeat", YEARLY))["request"]["comment"] == "c1"
    run_now(small, 1)
    only(small, job_id=0, problem="not now", paused=False)
    small.berth("recurring", "resume", "sh")
    only(small, job_id=2, problem=None)
    assert small.job(2)["request"]["comment"] == "c3"


def test_scontrol_requeue_skips_a_run(small):
    small.run("scrontab", input=f"#SCRON -D {small.work}\n{YEARLY} {GATE}\n")
    first = only(small, job_id=1)["due_ms"]
    small.run("scontrol", "requeue", 1)
    second = only(small, job_id=1)["due_ms"]
    assert (second - first) // 86_400_000 in (365, 366)
    assert small.job(1)["request"]["begin_ms"] == second
    run_now(small, 1)
    small.started(1)
    small.run("scontrol", "requeue", 1)
    assert small.becomes(1, state="pending")["request"]["begin_ms"] == first
    assert only(small, job_id=1)["due_ms"] == first


def test_scrontab_installs_a_whole_table_or_nothing(small):
    none = small.run("scrontab", "-l", status=1)
    assert none.stdout == f"no crontab for {ME}\n"
    table = f"W=hello\n#SCRON -t 5 -D {small.work}\n#SCRON -o out\n{YEARLY} echo $W\n@yearly true\n"
    small.run("scrontab", input=table.replace("\n", "\r\n"))
    for more, said in [
        ("61 * * * * x", "line 6: field 1"),
        ("#SCRON --no-such\n@daily x", "line 6: "),
        ("#SCRON -p nowhere\n@daily x", "line 7: "),
        ("@daily x\n" * 99, "100 recurring jobs"),
    ]:
        assert said in small.refusal("scrontab", "-", input=table + more)
    small.run("scrontab", "-e", env={"VISUAL": "sed -i 1i#note"})
    assert small.run("scrontab", "-l").stdout == "#note\n" + table
    assert [each["job_id"] for each in listed(small)] == [1, 2]

    run_now(small, 1)
    assert small.ended(1)["time_limit_s"] == 300
    assert small.read("out") == "hello\n"
    small.run("scancel", "--cron", only(small, job_id=3)["job_id"])
    name = only(small, paused=True)["name"]
    assert small.run("scrontab", "-l").stdout.count("#DISABLED: ") == 3
    assert "scrontab -e" in small.refusal("berth", "recurring", "remove", name)
    small.run("scrontab", "-r")
    assert (listed(small), small.job(2)["state"]) == ([], "cancelled")


@pytest.mark.isolated
def test_a_crontab_is_its_owners_and_root_can_install_it(small, analyst, student):
    small.run("scrontab", "-u", analyst.name, input="@yearly true\n")
    assert small.job(1)["user"] == analyst.name
    assert small.run("scrontab", "-l", user=analyst.name).stdout == "@yearly true\n"
    for word in ("-l", "-r", "-"):
        said = small.refusal("scrontab", "-u", analyst.name, word, user=student.name, input="")
        assert "only" in said
    assert small.json("recurring", "list", user=student.name) == []
    small.run("scrontab", "-u", analyst.name, "-r")
    assert listed(small) == []


@pytest.mark.full
def test_a_run_starts_by_itself_when_it_is_due(small):
    job = small.submit("true", "--repeat", "* * * * *")
    due_ms = only(small, job_id=job)["due_ms"]
    assert small.ended(job)["started_ms"] >= due_ms
    assert only(small, previous_job_id=job, job_id=job + 1)["due_ms"] > due_ms


@pytest.mark.full
def test_a_restored_cluster_has_the_hooks_files_and_repeats_no_run(small):
    small.write("rules.lua", "return 'ruled'")
    small.write("hook.lua", "function submit(job) job.comment = require 'rules' end")
    small.configure("[cluster]\nsubmit_hook = hook.lua\n")
    (small.work / "rules.lua").unlink()
    small.submit("echo ran >>runs", "--repeat", YEARLY)
    small.berth("backup", "copy")
    run_now(small, 1)
    only(small, job_id=2)
    small.berth("down")
    (small.state / "private").rename(small.state / "lost")
    small.berth("restore", "copy")
    only(small.up(None, "--rehearse"), job_id=1, previous_job_id=0)
    assert small.job(1)["held"] and small.read("runs") == "ran\n"
    small.berth("release", 1)
    run_now(small, 1)
    later = eventually(lambda: only(small, previous_job_id=1)["job_id"])
    assert small.job(later)["request"]["comment"] == "ruled"


@pytest.mark.full
def test_an_entry_has_its_name_and_zone_and_its_runs_show_their_schedule(small):
    entry = f"#SCRON -J tick\n{YEARLY} true\n"
    small.run("scrontab", input=f"CRON_TZ=Asia/Tokyo\n{entry}CRON_TZ=\n{entry}")
    first, second = listed(small)
    assert (first["name"], first["due_ms"] % 86_400_000) == ("tick", 3 * 3_600_000)
    assert (second["name"], second["time_zone"]) == ("tick-2", None)
    small.submit("true", "--hold")
    assert small.run("squeue", "-hO", "Cronjob", "-Si").stdout.split() == ["Yes", "Yes", "No"]
    assert f'CronJob=Yes CrontabSpec="{YEARLY}"' in small.run("scontrol", "show", "job", 1).stdout
    (job,) = json.loads(small.run("scontrol", "show", "job", 1, "--json").stdout)["jobs"]
    assert (job["cron"], job["flags"]) == (YEARLY, ["CRON_JOB"])
    small.berth("recurring", "pause", "tick")
    assert small.job(1)["state"] == "cancelled"
    assert "no time zone" in small.refusal("scrontab", input=f"CRON_TZ=Mars/Base\n{entry}")
