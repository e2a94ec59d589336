"""--json, the filters of squeue and sacct, and sstat, seff and sdiag."""

import json
import re
import sys

import pytest
from harness import GATE, ME, ROOT, eventually
from slurm_json import CHANGES, LISTINGS, SUBMISSIONS, shape
from slurm_rig import sbatch, squeue

# It holds 50 MB for each rank above 0, and uses a fifth of a second of a CPU in its own code.
WORK = """
import os, time
rank = int(os.environ.get("SLURM_PROCID", 0))
held = b"x" * (rank * 50_000_000)
while os.times().user < 0.2:
    sum(range(10000))
open(f"ready{rank}", "w").close()
while not os.path.exists("go"):
    time.sleep(0.02)
"""


def lines(cluster, command):
    return cluster.run(*command.split()).stdout.splitlines()


def document(cluster, command):
    return json.loads(cluster.run(*command.split(), "--json").stdout)


def table(cluster, command):
    """The rows of a parsable listing, by their first column."""
    heading, *rows = (line.split("|") for line in lines(cluster, command))
    return {row[0]: dict(zip(heading, row, strict=True)) for row in rows}


def number(value):
    return {"set": True, "infinite": False, "number": value}


def recorded_shapes():
    text = (ROOT / "tests/fixtures/slurm-json.txt").read_text()
    found = re.findall(r"(?m)^\[(.*)\]\n((?:\..*\n)*)", text)
    return {name: set(body.splitlines()) for name, body in found}


def seconds(clock):
    minutes, rest = clock.split(":")[-2:]
    return int(minutes) * 60 + float(rest)


def test_json_has_the_keys_and_types_of_slurm_and_the_values_of_the_jobs(lab):
    lab.berth("config", "set", "cluster", "consumables=matlab:5")
    ids = {name: sbatch(lab, "-J", name, *words) for name, words in SUBMISSIONS.items()}
    for line in CHANGES:
        lab.run(*line.split())
    lab.ended(ids["ended"])
    lab.ended(ids["killed"])
    lab.started(f"{ids['array']}_1")
    eventually(lambda: "inner" in squeue(lab, "-s", "-o", "%j"))
    lab.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad disk")

    slurms = recorded_shapes()
    said = {line: document(lab, line) for line in LISTINGS}
    for line in LISTINGS:
        assert shape(said[line]) == slurms[line] | slurms["all"], line
    assert shape(document(lab, "scontrol show job")) == shape(said["squeue -t all"])
    assert shape(document(lab, "scontrol show step")) == shape(said["squeue --steps"])

    jobs = {job["name"] + job["array_task_string"]: job for job in said["squeue -t all"]["jobs"]}
    expected = {
        "ended": {
            "job_state": ["FAILED"],
            "time_limit": number(10),
            "memory_per_node": number(1024),
            "standard_output": f"{lab.work}/out-%j",
            "stdout_expanded": f"{lab.work}/out-{ids['ended']}",
            "tres_alloc_str": "cpu=2,mem=1G,node=1,billing=2",
        },
        "running": {
            "job_id": ids["running"],
            "gres_detail": ["gpu:a100:1(IDX:0)"],
            "licenses_allocated": "matlab:2",
            "tres_per_job": "gres/gpu:1",
            "user_name": ME,
        },
        "array": {"array_task_id": number(1), "job_state": ["RUNNING"], "mail_type": ["END"]},
        "array2-4%1": {"array_job_id": number(ids["array"]), "state_reason": "JobArrayTaskLimit"},
        "held": {"hold": True, "comment": "why", "job_resources": None, "dependency": ""},
    }
    for name, members in expected.items():
        assert {key: jobs[name][key] for key in members} == members
    assert jobs["killed"]["exit_code"]["signal"] == {"id": number(9), "name": "KILL"}

    ended = said["sacct"]["jobs"][0]
    assert ended["derived_exit_code"]["return_code"] == number(1)
    assert [(step["step"]["id"], step["state"]) for step in ended["steps"]] == [
        ("1.batch", ["FAILED"]),
        ("1.0", ["COMPLETED"]),
        ("1.1", ["FAILED"]),
    ]
    assert ended["tres"]["requested"][1] == {"type": "mem", "name": "", "id": 2, "count": 1024}
    drained = said["scontrol show node"]["nodes"][1]
    assert (drained["name"], drained["state"]) == ("n2", ["IDLE", "DRAIN"])
    assert (drained["reason"], drained["reason_set_by_user"]) == ("bad disk", ME)
    queues = said["scontrol show partition"]["partitions"]
    assert [each["nodes"]["configured"] for each in queues] == ["n[1-3]", "n[1,3]"]
    (license,) = said["scontrol show licenses"]["licenses"]
    assert (license["Total"], license["Used"], license["Free"]) == (5, 2, 3)
    (high,) = (each for each in said["sacctmgr show qos"]["qos"] if each["name"] == "high")
    assert [each["count"] for each in high["limits"]["max"]["tres"]["per"]["user"]] == [8, 2048]
    assert high["limits"]["max"]["wall_clock"]["per"]["job"] == number(60)


def test_json_keeps_any_name_a_string_and_prints_nothing_when_it_fails(small):
    sbatch(small, "-H", "-J", b'"(null)\xe9', "--comment=N/A", "--wrap", "true")
    (job,) = document(small, "squeue")["jobs"]
    assert (job["name"], job["comment"]) == ('"(null)\\xe9', "N/A")
    compact = small.run("squeue", "--json=v0.0.45", env={"SLURM_JSON": "compact"}).stdout
    assert compact.count("\n") == 1 and json.loads(compact)["jobs"][0]["job_id"] == 1
    assert "Invalid job id" in small.refusal("squeue", "--json", "-j", 99)
    assert "v0.0.45" in small.refusal("squeue", "--json=v0.0.39")
    assert document(small, "scontrol show job 99")["jobs"] == []
    assert squeue(small, "-j", job["step_id"]["sluid"], "-o", "%i") == ["1"]


def test_sstat_sacct_and_seff_give_what_each_step_used(lab):
    lab.write("work.py", WORK)
    job = sbatch(lab, "-N2", "-n2", "-w", "n[1-2]", "--wrap", f"srun {sys.executable} work.py")
    eventually(lambda: all((lab.work / f"ready{rank}").exists() for rank in (0, 1)))
    running = table(lab, f"sstat -aP -j {job} -o JobID,NTasks,MinCPU,MaxRSS,MaxRSSNode,MaxRSSTask")
    step = running[f"{job}.0"]
    assert (step["NTasks"], step["MaxRSSNode"], step["MaxRSSTask"]) == ("2", "n2", "1")
    assert int(step["MaxRSS"][:-1]) > 48_000 and running[f"{job}.batch"]["MaxRSSNode"] == "n1"
    assert lines(lab, f"sstat -nP -j {job} -o JobID") == [f"{job}.0"]
    assert lines(lab, f"sstat -nPi -j {job}.0 -o NodeList") == ["n1", "n2"]
    assert "not available" in lines(lab, f"seff {job}")[-1]

    lab.open_gate()
    lab.ended(job)
    rows = table(lab, f"sacct -P -j {job} -o JobID,TotalCPU,UserCPU,SystemCPU")
    used = [[seconds(clock) for clock in list(row.values())[1:]] for row in rows.values()]
    for total, user, system in used:
        assert total == pytest.approx(user + system)
    whole, script, step = used
    assert step[1] >= 0.35 and whole[0] == pytest.approx(script[0] + step[0])
    report = dict(line.split(": ", 1) for line in lines(lab, f"seff {job}"))
    assert report["State"] == "COMPLETED (exit code 0)"
    assert float(report["Memory Utilized"].split()[0]) > 47
    assert "No steps running" in lab.run("sstat", "-j", job).stderr
    assert "not found" in lab.refusal("seff", 99)


def test_sacct_and_squeue_choose_jobs_as_their_options_say(lab):
    done = sbatch(lab, "-J", "done", "-N2", "-t5", "--wckey=k", "--wrap", "echo kept")
    lab.ended(done)
    again = sbatch(lab, "-J", "again", "-c3", "-Cfast", "--wrap", GATE)
    lab.started(again)
    lab.run("scontrol", "requeuehold", again)
    lab.becomes(again, state="pending")
    sbatch(lab, "-J", "many", "-H", "-a1-2", "-p", "main,short", "--wrap", "true")
    for options, names in {
        "-i 2-4": ["done"],
        "-I 3": ["again"],
        "-k 5": ["done"],
        "-W k": ["done"],
        "-C fast": ["again"],
        "-s R -S now-1hour": ["done"],
        "-D -s RQ -S now-1hour": ["again"],
        "--array --name=many": ["many", "many"],
    }.items():
        assert lines(lab, f"sacct -XnP -o JobName {options}") == names, options
    assert lines(lab, f"sacct -DXnP -j {again} -o State,Restarts") == ["REQUEUED|0", "PENDING|1"]
    assert lines(lab, f"sacct -nB -j {done}") == ["#!/bin/sh", "echo kept"]
    assert "range such as" in lab.refusal("sacct", "-i", "2-")
    assert squeue(lab, "-P", "-n", "many", "-o", "%P") == ["main", "short"]
    assert squeue(lab, "--notme") == squeue(lab, "--users=someone") == []
    assert squeue(lab, "--partitions=short", "-o", "%j") == ["many"]

    lab.run("scontrol", "update", f"JobId={again}", "NumCPUs=4", "WCKey=new", "Requeue=0")
    assert squeue(lab, "-j", again, "-O", "NumCPUs:|,WCKey:|,Requeue:") == ["4|new|0"]
    lab.run("scancel", "-i", "--wckey=new", input="n\n")
    assert lab.job(again)["state"] == "pending"
    lab.run("scancel", "-i", "--wckey=new", input="y\n")
    counts = document(lab, "sdiag")["statistics"]
    kinds = "submitted", "started", "completed", "canceled", "pending"
    assert [counts[f"jobs_{kind}"] for kind in kinds] == [4, 2, 1, 1, 2]
    assert "Jobs submitted: 4" in lines(lab, "sdiag") and counts["schedule_cycle_total"] > 0


@pytest.mark.full
def test_a_name_that_is_nobodys_is_reported_as_slurm_does(small):
    assert "Invalid user: nobodyx" in small.run("squeue", "-u", f"{ME},nobodyx").stderr
    assert small.run("squeue", "-u", f"{ME},54321", "-p", "nope").stderr == ""
    for command in ("sacct", "scancel"):
        assert "Invalid user: nobodyx" in small.refusal(command, "-u", "nobodyx")
    missing = document(small, "scontrol show node nope")
    assert (missing["nodes"], missing["errors"], len(missing["warnings"])) == ([], [], 1)
    assert document(small, "scontrol show node n1")["warnings"] == []


@pytest.mark.full
def test_seff_gives_no_share_of_no_time(small):
    job = sbatch(small, "--wrap", "true")
    small.ended(job)
    assert re.search(r"% of 00:00:(?!00)\d\d core-walltime", small.run("seff", job).stdout)


@pytest.mark.full
@pytest.mark.parametrize(
    ("section", "limit", "reason"),
    [
        ("account a", "max_gpus = 1", "AssocGrpGRES"),
        ("account a", "max_cpus = 3\nmax_gpus = 4", "AssocGrpCpuLimit"),
        ("account a", "max_memory = 1G", "AssocGrpMemLimit"),
        ("account a", "max_jobs = 1", "AssocGrpJobsLimit"),
        (f"user {ME}", "max_jobs = 1", "AssocMaxJobsLimit"),
        ("queue main", "max_gpus = 1", "QOSGrpGRES"),
        ("queue main", "max_gpus_per_user = 1", "QOSMaxGRESPerUser"),
    ],
)
def test_a_waiting_job_names_the_limit_that_it_has_reached(cluster, section, limit, reason):
    sections = {"node n1": "cpus = 8\nmemory = 8G\ngpus = 4", "account a": f"users = {ME}"}
    sections[section] = f"{sections.get(section, '')}\n{limit}"
    cluster.up("".join(f"[{name}]\n{keys}\n" for name, keys in sections.items()))
    words = ("-c2", "--mem=1G", "--gres=gpu:1", "--wrap", GATE)
    cluster.started(sbatch(cluster, *words))
    job = sbatch(cluster, *words)
    eventually(lambda: squeue(cluster, "-j", job, "-o", "%r") == [reason])


@pytest.mark.full
def test_a_limit_is_explained_with_the_whole_cores_that_a_job_would_hold(cluster):
    node = "[node n1]\ncpus = 32\nmemory = 64G\nthreads_per_core = 2\n"
    cluster.up(f"{node}[account a]\nusers = {ME}\nmax_cpus = 16\n")
    words = ("--hint=nomultithread", "--wrap", GATE)
    said = cluster.refusal("sbatch", "-n12", *words)
    assert "16 CPUs at once, but this job asks for 24, counting every thread" in said
    cluster.started(sbatch(cluster, "-n4", *words))
    job = sbatch(cluster, "-n5", *words)
    eventually(lambda: squeue(cluster, "-j", job, "-o", "%r") == ["AssocGrpCpuLimit"])
    why = cluster.berth("why", job)
    assert "10, counting every thread" in why and "kept" not in why
