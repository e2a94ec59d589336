"""Jobs that sleep and wake: the controller's side, and the commands."""

import re
import time

import pytest
from harness import GATE, eventually
from sleep_rig import TICKING, reaches, sleep_of
from terminal_rig import Terminal

CONFIG = """
[cluster]
kill_grace = 1s
preempt_grace = 1s
sample_interval = 1s
[node n1]
cpus = 4
memory = 16G
gpus = a100:1
"""


@pytest.fixture
def site(cluster):
    """One node with one GPU."""
    return cluster.up(CONFIG)


def start(site, line=TICKING, *options):
    job = site.submit(f"echo >>began-$BERTH_JOB_ID; {line}", "--gpus", "1", *options)
    eventually(lambda: site.read(f"began-{job}"))
    return job


def ticks_again(site):
    before = site.read("ticks")
    eventually(lambda: site.read("ticks") != before)


def usage(site):
    return site.api("GET", "/api/v1/usage")[1]


def test_a_sleeper_lends_its_gpu_and_wakes_once_the_borrower_has_ended(site):
    sleeper = start(site)
    site.berth("sleep", sleeper)
    ticks = site.read("ticks")
    assert re.search(rf"{sleeper} .* asleep", site.berth("jobs"))
    assert site.run("squeue", "-ho", "%t").stdout == "S\n"
    assert "nobody has asked to wake it" in site.berth("why", sleeper)
    assert "wake it first" in site.refusal("berth", "cancel", "-s", "CONT", sleeper)
    too_long = site.submit("true", "--gpus", "1", "--time", "2h")
    borrower = start(site, GATE, "--time", "10m")
    node = site.node("n1")
    assert (node["gpus_used"], node["gpus_lent"], node["sleepers"]) == (1, 1, 1)
    assert "1 job asleep, with 1 of 1 GPUs lent" in site.berth("nodes")
    assert "1h" in site.refusal("berth", "update", borrower, "--time", "2h")

    waking = site.start("berth", "wake", sleeper)
    assert f"Job {borrower} has borrowed what it needs" in waking.stderr.readline()
    ends_ms = site.job(borrower)["started_ms"] + 600_000
    assert 0 <= sleep_of(site, sleeper)["wake_by_ms"] - ends_ms <= 2000
    assert "Wakes by" in site.berth("show", sleeper)
    site.kill("berthd", "n1")
    site.up()
    assert site.read("ticks") == ticks
    site.open_gate()
    assert waking.wait(60) == 0
    ticks_again(site)
    assert site.job(sleeper)["sleep"] is None and site.job(too_long)["state"] == "pending"


def test_a_shell_or_a_step_wakes_a_sleeper_and_cancel_ends_one(site):
    job = start(site)
    site.berth("sleep", job)
    assert site.berth("shell", job, "--", "echo", "here") == "here\n"
    site.berth("sleep", job)
    assert site.run("srun", f"--jobid={job}", "--overlap", "echo", "too").stdout == "too\n"
    site.berth("sleep", job)
    site.berth("cancel", job)
    ended = site.ended(job)
    assert (ended["state"], ended["sleep"], ended["paused"]) == ("cancelled", None, False)
    assert "is not running" in site.refusal("berth", "wake", job)


def test_each_dialect_suspends_by_sleep_and_shows_it(site):
    job = start(site)
    site.run("qmod", "-sj", job)
    reaches(site, job, "asleep")
    assert site.run("condor_q", "-af", "JobStatus").stdout == "7\n"
    site.run("condor_continue", job)
    reaches(site, job, None)
    site.run("condor_suspend", job)
    assert reaches(site, job, "asleep")["cause"] == "suspension"
    assert re.search(rf"{job} .* s ", site.run("qstat").stdout)
    site.run("qmod", "-usj", job)
    ticks_again(site)


def test_a_job_on_several_nodes_cannot_sleep_and_is_suspended_by_signal(lab):
    job = lab.submit(f"echo $$ >pid; {GATE}", "--nodes", "2")
    eventually(lambda: lab.read("pid"))
    assert "several nodes" in lab.refusal("berth", "sleep", job)
    lab.run("scontrol", "suspend", job)
    assert lab.job(job)["paused"] and lab.job(job)["sleep"] is None
    lab.run("scontrol", "resume", job)
    lab.open_gate()
    assert lab.ended(job)["state"] == "completed"


@pytest.mark.isolated
def test_only_its_owner_or_an_admin_may_and_only_an_admin_ends_a_suspension(site, analyst, student):
    job = int(analyst.shell("berth submit --gpus 1 -- sh -c 'touch began; sleep 600'"))
    eventually((analyst.home / "began").exists)
    for action in ("sleep", "wake"):
        assert student.call("POST", f"/jobs/{job}/{action}").status == 403
    analyst.shell(f"berth sleep {job}")
    site.run("scontrol", "suspend", job)
    assert reaches(site, job, "asleep")["cause"] == "suspension"
    for command in (f"wake {job}", f"shell {job} -- true", f"requeue {job}"):
        assert "an admin has suspended it" in analyst.shell(f"berth {command} 2>&1 || :")
    assert site.ended(site.submit("true", "--gpus", "1", "--time", "1m"))["state"] == "completed"
    site.run("scontrol", "resume", job)
    reaches(site, job, None)


@pytest.mark.full
def test_a_sleeper_ends_at_its_limit_and_a_suspended_job_does_not(site):
    suspended = site.submit(f"echo >began; {GATE}", "--time", "2s")
    eventually(lambda: site.read("began"))
    site.run("scontrol", "suspend", suspended)
    sleeper = start(site, TICKING, "--time", "4s")
    site.berth("sleep", sleeper)
    assert site.ended(sleeper)["state"] == "timeout"
    assert site.job(suspended)["elapsed_s"] < 2 <= site.job(suspended)["slept_s"]
    site.open_gate()
    site.run("scontrol", "resume", suspended)
    assert site.ended(suspended)["state"] == "completed"


@pytest.mark.full
def test_a_job_that_asks_for_it_is_paused_by_preemption_and_goes_on(site):
    paused = start(site, TICKING, "--preemptible", "--pause-on-preempt")
    urgent = start(site, GATE)
    assert reaches(site, paused, "waiting")["cause"] == "preemption"
    site.berth("sleep", paused)
    site.open_gate()
    site.ended(urgent)
    reaches(site, paused, None)
    ticks_again(site)
    assert site.job(paused)["attempts"] == 1


@pytest.mark.full
def test_reports_and_shares_leave_out_the_time_asleep_even_after_a_restart(either_store, site):
    site.configure("[cluster]\ngpu_weight = 1000\n")
    job = start(site)
    site.berth("sleep", job)
    since_ms = sleep_of(site, job)["since_ms"]
    eventually(lambda: site.job(job)["slept_s"] >= 8)
    running = usage(site)
    assert running["gpu_hours_slept"] >= 0.002 and running["gpu_s"] <= 3
    site.berth("wake", job)
    site.berth("cancel", job)
    site.ended(job)
    site.kill("berthd")
    site.up()
    ended = usage(site)
    assert ended["gpu_hours_slept"] >= 0.002 and ended["gpu_s"] <= 4
    within = site.api("GET", f"/api/v1/usage?from_ms={since_ms}&to_ms={since_ms + 7200}")[1]
    assert (within["gpu_s"], within["cpu_s"], within["gpu_hours_slept"]) == (0, 0, 0.002)
    elapsed, held = site.run("sacct", "-nXPj", job, "-o", "ElapsedRaw,CPUTimeRAW").stdout.split("|")
    assert int(held) <= int(elapsed) - 8
    assert "GPU HOURS WON" in site.berth("usage")
    assert int(site.run("sshare", "-nPUo", "RawUsage").stdout.split()[0]) < 5000
    site.submit("true")
    site.configure("[cluster]\nhistory_retention = 1s\n")
    eventually(lambda: usage(site)["gpu_hours_slept"] == 0)


@pytest.mark.full
@pytest.mark.parametrize("asleep_at_backup", [False, True])
def test_after_a_restore_a_job_is_as_its_node_has_it(site, asleep_at_backup):
    job = start(site)
    if asleep_at_backup:
        site.berth("sleep", job)
    site.berth("backup", site.folder / "backup")
    for action in ("wake", "sleep", "wake") if asleep_at_backup else ("sleep", "wake", "sleep"):
        site.berth(action, job)
    site.kill("berthd")
    for path in site.state.glob("private/berth.db*"):
        path.unlink()
    site.berth("restore", site.folder / "backup")
    site.up()
    # Nobody would know to wake one that the backup has as awake, so it is woken too.
    ticks_again(site)
    reaches(site, job, None)
    site.berth("sleep", job)


@pytest.mark.full
def test_keys_keep_a_terminal_awake_and_wake_it_and_a_batch_job_never_dozes(site):
    site.configure("[cluster]\nsleep_after = 2s\n")
    batch = site.submit("sleep 600")
    terminal = Terminal(site, "berth", "run", "--pty", "--", "cat")
    job = batch + 1
    for _ in range(25):
        terminal.type(b"key\n")
        terminal.expect(b"key\r\nkey")
        time.sleep(0.2)
    assert site.job(job)["sleep"] is None and site.job(job)["slept_s"] == 0
    assert reaches(site, job, "asleep")["cause"] == "idle"
    terminal.type(b"back\n")
    terminal.expect(b"back\r\nback")
    assert site.job(batch)["sleep"] is None
    terminal.type(b"\x04")
    assert terminal.finish() == 0


@pytest.mark.full
def test_a_step_that_waits_for_a_sleeper_says_why_and_names_a_far_day(site):
    site.configure("[cluster]\nwake_within = 5d\n")
    job = start(site, TICKING, "--time", "1h")
    site.berth("sleep", job)
    borrower = start(site, GATE, "--time", "4d")
    srun = ("srun", f"--jobid={job}", "--overlap")
    assert "is waiting to wake" in site.refusal(*srun, "--immediate=1", "true")
    steps = [site.start(*srun, "true"), site.start("berth", "step", "--job", job, "--", "true")]
    day = time.strftime("%F", time.localtime(sleep_of(site, job)["wake_by_ms"] // 1000))
    for step in steps:
        said = step.stderr.readline()
        assert f"Job {borrower} has borrowed" in said and f"by about {day} " in said
        assert "Its time limit may come before it wakes" in said
    refusal = site.refusal("berth", "update", borrower, "--time", "5d")
    assert f"job {job} is waiting to wake" in refusal
    site.open_gate()
    assert [step.wait(60) for step in steps] == [0, 0]


@pytest.mark.full
def test_a_sleeper_is_woken_for_its_warning_and_one_with_none_gets_no_advice_on_time(site):
    plain = site.submit(f"echo >began; {GATE}", "--time", "8s")
    eventually(lambda: site.read("began"))
    site.berth("sleep", plain)
    line = f"trap 'echo >saved; exit' USR1; echo >ready; {TICKING}"
    job = start(site, line, "--time", "12s", "--warn", "USR1@3s")
    eventually(lambda: site.read("ready"))
    assert "asks to wake just before the signal" in site.run("berth", "sleep", job).stderr
    assert site.ended(job)["slept_s"] >= 1 and site.read("saved")
    assert site.ended(plain)["state"] == "timeout"
    assert "--time" not in site.berth("show", plain)


@pytest.mark.full
def test_keys_for_a_suspended_terminal_bring_a_note(site):
    line = "stty -echo; echo ready; cat"
    terminal = Terminal(site, "berth", "run", "--pty", "--", "sh", "-c", line)
    terminal.expect(b"ready")
    site.run("scontrol", "suspend", 1)
    reaches(site, 1, "asleep")
    terminal.type(b"key\n")
    terminal.expect(b"job 1 is stopped. An admin has suspended it.")
    site.run("scontrol", "resume", 1)
    terminal.expect(b"key")
    terminal.type(b"\x04")
    assert terminal.finish() == 0
