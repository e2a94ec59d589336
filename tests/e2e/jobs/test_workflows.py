"""Workflows: their file, their stages, and what the commands for jobs do to them."""

import contextlib
import sqlite3

import pytest
from harness import GATE, eventually

DIAMOND = """
    [stage top]
    run = echo $BERTH_STAGE >>trace
    [stage left]
    after = top
    run = echo $BERTH_STAGE >>trace
    run = test ! -e broken
    [stage right]
    after = top
    run = echo $BERTH_STAGE >>trace
    [stage bottom]
    after = left, right
    run = echo $BERTH_STAGE >>trace
"""


def submit(cluster, text, *words, **options):
    cluster.write("w.flow", text)
    return int(cluster.berth("workflow", "submit", *words, "w.flow", **options))


def stages(cluster, id):
    return {stage["name"]: stage for stage in cluster.json("workflow", "show", id)}


def states(cluster, id):
    return {name: stage["state"] for name, stage in stages(cluster, id).items()}


def take_trace(cluster):
    lines = cluster.read("trace").split()
    cluster.write("trace", "", mode=0o666)
    return lines


def post(cluster, stages, **members):
    templates = {"usual": {"folder": str(cluster.work), "output": "/dev/null"}}
    body = {"stages": stages, "templates": templates} | members
    return cluster.api("POST", "/api/v1/workflows", body)


def shell(line, **members):
    return {"template": "usual", "command": ["/bin/sh", "-c", line]} | members


def test_a_failure_blocks_what_follows_and_a_rerun_goes_on_from_there(small):
    small.write("broken", "")
    id = submit(small, DIAMOND)
    follower = small.submit("true", "--after", f"{id}:failed")
    assert "1 stage failed: left" in small.run("berth", "wait", id, status=1).stderr
    assert sorted(take_trace(small)) == ["left", "right", "top"]
    assert states(small, id) == {
        "top": "completed",
        "left": "failed",
        "right": "completed",
        "bottom": "blocked",
    }
    assert small.job(id)["cause"] == "not every stage completed"
    shown = small.berth("show", id)
    assert f"Workflow {id} (w.flow) failed: 2 of 4 stages done, 1 failed." in shown
    assert "exit code 1" in shown and f"berth rerun {id}" in shown
    assert small.job(stages(small, id)["left"]["job"])["workflow"] == id
    assert small.ended(follower)["state"] == "completed"
    assert "is a workflow" in small.refusal("berth", "logs", id)
    assert "--skip-done" in small.refusal("berth", "rerun", id, "--memory", "1G")

    (small.work / "broken").unlink()
    small.berth("wait", submit(small, DIAMOND, "--skip-done", id))
    assert take_trace(small) == ["left", "bottom"]
    small.berth("rerun", "--failed", id)
    small.berth("wait", id)
    assert take_trace(small) == ["left", "bottom"]
    assert small.job(id).items() >= {"state": "completed", "stages_done": 4, "exit_code": 0}.items()

    small.berth("rerun", id)
    small.berth("wait", id)
    assert sorted(take_trace(small)) == ["bottom", "left", "right", "top"]


def test_it_is_held_and_cancelled_as_one_and_its_final_stage_still_runs(small):
    earlier = small.submit("true", "--hold")
    id = submit(
        small,
        f"""
        [defaults]
        memory = 100M
        [stage long]
        array = 1-8
        run = {GATE}
        [stage next]
        after = long
        run = echo next >>trace
        [stage tidy]
        final = yes
        run = echo tidy$BERTH_WORKFLOW_STATUS >>trace
        """,
        "--after",
        earlier,
    )
    assert set(states(small, id).values()) == {"waiting"}
    small.berth("release", earlier)
    eventually(lambda: states(small, id)["long"] == "running")
    assert "running" in (row := small.berth("jobs", id)) and "0 of 3 stages done" in row
    assert "0 of 3 are done" in small.berth("why", id)
    small.berth("cancel", id)
    assert small.ended(id)["state"] == "cancelled"
    assert small.json("jobs") == [] and take_trace(small) == ["tidy4"]
    assert states(small, id) == {"long": "cancelled", "next": "waiting", "tidy": "completed"}

    small.berth("rerun", id)
    eventually(lambda: states(small, id)["long"] == "running")
    small.berth("hold", id)
    small.open_gate()
    small.becomes(id, stages_done=1, stages_active=0)
    assert states(small, id)["next"] == "waiting"
    small.berth("release", id)
    small.berth("wait", id)
    assert take_trace(small) == ["next", "tidy0"]


def test_a_stage_waits_for_what_it_submits_from_an_earlier_stages_list(small):
    small.write("inner.flow", "[stage inner]\nrun = echo inner >>trace\n")
    id = submit(
        small,
        """
        [stage list]
        run = seq 3 >numbers
        [stage each]
        after = list
        submit = berth submit --each numbers -- sh -c 'echo $BERTH_ITEM >>trace'
        submit = berth workflow submit inner.flow
        [stage last]
        after = each
        submit = sbatch --wrap 'sort -o trace trace; exit 7'
        """,
    )
    small.berth("wait", id, status=1)
    assert take_trace(small) == ["1", "2", "3", "inner"]
    assert stages(small, id)["last"]["status"] == 7
    late = small.refusal("berth", "submit", "--", "true", env={"BERTH_SUBMITS_FOR": str(id + 2)})
    assert "is not submitting for a stage" in late


def test_each_stage_runs_once_through_a_kill_of_both_daemons(small):
    chains = [
        {
            "name": f"{chain}{link}",
            "after": [f"{chain}{link - 1}"] if link else [],
            "pre": shell("echo pre-$BERTH_STAGE >>trace"),
            "job": shell(f"echo $BERTH_STAGE >>trace; [ {link} != 6 ] || {GATE}"),
        }
        for chain in "abc"
        for link in range(8)
    ]
    id = post(small, chains, max_jobs=2)[1]["id"]
    for done in (2, 8):
        eventually(lambda done=done: small.job(id)["stages_done"] >= done)
        small.kill("berthd", "n1")
        small.up()
    small.open_gate()
    small.berth("wait", id)
    names = [stage["name"] for stage in chains]
    assert sorted(take_trace(small)) == sorted(names + [f"pre-{name}" for name in names])


def test_a_stage_that_one_limit_holds_back_passes_its_turn_on(small):
    groups = [{"name": "disk", "max_jobs": 1}]
    wide = [{"name": f"d{n}", "group": "disk", "job": shell(GATE)} for n in range(3)]
    wide += [{"name": f"free{n}", "job": shell("true")} for n in range(3)]
    id = post(small, wide, groups=groups, max_jobs=2)[1]["id"]
    small.becomes(id, stages_done=3, stages_active=1)
    assert [state for state in states(small, id).values()].count("waiting") == 2
    few = small.api("GET", f"/api/v1/jobs/{id}/stages?limit=2")[1]["stages"]
    assert [stage["name"] for stage in few] == ["d0", "d1"]
    small.open_gate()
    small.berth("wait", id)


def test_a_fault_is_refused_with_its_line_and_nothing_is_queued(small):
    two = "[stage a]\nrun = true\n[stage b]\nrun = true\n"
    for text, said in [
        (two + "after = a c\n[stage c]\nrun = true\nafter = b\n", "w.flow:8: there is a cycle"),
        (two + "after = b\n", "w.flow:5: there is a cycle, so nothing in it could start: b -> b"),
        (two + "after = zebra\n", "w.flow:5: 'b' waits for 'zebra', which is not defined"),
        (two + "[stage a]\n", "w.flow:5: 'a' is defined twice"),
        (two + "[stage c]\n", "w.flow:5: stage c has nothing to run"),
        (two + f"run = echo {'x' * 200_000}\n", "w.flow:5: the line is longer than 100K"),
        (two + "memroy = 1G\n", "w.flow:5: there is no key 'memroy'"),
        (two + "memory = lots\n", "w.flow:5: memory: "),
        (two + "queue = absent\n", "w.flow:3: "),
        (two + "cpus = 64\n", "w.flow:3: "),
        (two + "after = a\nfinal = yes\n", "w.flow:5: 'b' is final"),
        ("", "w.flow has no [stage NAME] section"),
    ]:
        small.write("w.flow", text)
        assert said in small.refusal("berth", "workflow", "submit", "w.flow")
    for given, code in [
        ([], "workflow_empty"),
        ([{"name": "a", "after": ["a"]}], "stages_make_cycle"),
        ([{"name": "a b"}], "bad_stage_name"),
        ([{"name": "a", "afetr": []}], "unknown_key"),
        ([{"name": "a", "group": "g"}], "no_such_stage_group"),
        ([{"name": "a", "job": {"template": "other"}}], "no_such_template"),
        ([{"name": "a", "job": shell("true", after=["1"])}], "member_not_for_stage"),
    ]:
        status, reply = post(small, given)
        assert status == 400 and code in str(reply), reply
    assert small.json("jobs", "--all") == []


def test_a_command_reaches_the_shell_whole(small):
    text = """
        [stage a]  # a comment
        cpus = 1  # another
        run = echo 'a #b' >>trace  # the shell's own
        RUN = "echo" \\#c >>trace
        [stage b]
        after = a
        submit = berth submit -- sh -c 'echo "d #e" >>trace'
        """
    small.berth("wait", submit(small, text))
    assert small.read("trace") == "a #b\n#c\nd #e\n"
    said = small.run("berth", "workflow", "submit", "--check", "w.flow").stderr
    assert "no fault in the keys, values and order of 2 stages" in said and "CPUs" in said
    small.write("w.flow", "[stage a]\nrun = # later\n")
    assert "nothing to run" in small.refusal("berth", "workflow", "submit", "w.flow")


TASK = "echo $BERTH_ARRAY_INDEX >>trace; test ! -e broken$BERTH_ARRAY_INDEX"
LAST = "[stage last]\nafter = many\nrun = echo last >>trace\n"


@pytest.mark.parametrize(
    "lines",
    [
        f"array = 1-3\nrun = {TASK}",
        f"submit = seq 3 | berth submit --each - -- sh -c '{TASK}'",
        "submit = berth workflow submit inner.flow",
    ],
    ids=["array", "list", "workflow"],
)
def test_a_rerun_can_run_only_the_failed_tasks_of_a_stage(small, lines):
    def rerun(*words, status):
        small.berth("rerun", *words)
        small.berth("wait", words[0], status=status)
        return sorted(take_trace(small))

    small.write("inner.flow", f"[stage inner]\narray = 1-3\nrun = {TASK}\n")
    small.write("broken2", "")
    small.write("broken3", "")
    id = submit(small, f"[stage many]\n{lines}\n{LAST}")
    small.berth("wait", id, status=1)
    take_trace(small)
    assert rerun(id, status=1) == ["1", "2", "3"]
    (small.work / "broken3").unlink()
    assert rerun(id, "--failed", status=1) == ["2", "3"]
    (small.work / "broken2").unlink()
    assert rerun(id, "--failed", status=0) == ["2", "last"]
    assert rerun(id, status=0) == ["1", "2", "3", "last"]


@pytest.mark.parametrize("options", [[], ["--failed"]], ids=["whole", "failed"])
def test_a_stage_whose_job_has_since_succeeded_is_done(small, options):
    small.write("broken2", "")
    id = submit(small, f"[stage many]\nsubmit = berth submit --array 1-3 -- sh -c '{TASK}'\n{LAST}")
    small.berth("wait", id, status=1)
    array = stages(small, id)["many"]["job"]
    assert f"`berth rerun {id} --failed` has it go on" in small.berth("show", array)
    (small.work / "broken2").unlink()
    take_trace(small)
    small.berth("rerun", array, "--failed")
    small.berth("wait", array)
    assert "has since succeeded" in small.berth("show", id)
    small.berth("rerun", id, *options)
    small.berth("wait", id)
    assert take_trace(small) == ["2", "last"]


def test_rerun_tasks_keep_to_the_limit_and_outlast_a_kill_and_a_cancellation(small):
    line = "echo $BERTH_STAGE$BERTH_ARRAY_INDEX >>trace; "
    line += f"[ $BERTH_ARRAY_INDEX = 1 ] || {{ test -e mended; {GATE}; }}"
    text = "".join(f"[stage {name}]\narray = 1-2\nrun = {line}\n" for name in "ab")
    id = submit(small, text, "--max-jobs", 1)
    small.berth("wait", id, status=1)
    take_trace(small)
    small.write("mended", "")
    small.berth("rerun", id, "--failed")
    eventually(lambda: small.read("trace") == "a2\n")
    small.kill("berthd")
    assert states(small.up(), id) == {"a": "running", "b": "waiting"}
    small.berth("cancel", id)
    assert small.ended(id)["state"] == "cancelled" and small.json("jobs") == []
    small.open_gate()
    small.berth("rerun", id, "--failed")
    small.berth("wait", id)
    assert take_trace(small) == ["a2", "a2", "b2"]


def test_a_rerun_of_failed_tasks_warns_of_an_edited_list(small):
    small.write("list", "true\nfalse\n")
    id = submit(small, "[stage many]\nsubmit = berth submit --each list\n")
    small.berth("wait", id, status=1)
    small.write("list", "true\ntrue\n")
    assert "list has changed" in small.run("berth", "rerun", id, "--failed").stderr
    small.berth("wait", id, status=1)
    small.berth("rerun", id)
    small.berth("wait", id)


def test_a_stage_whose_submit_command_failed_runs_whole(small):
    text = f"[stage many]\nsubmit = berth submit --array 1-2 -- sh -c '{TASK}'; test -e mended\n"
    id = submit(small, text)
    small.berth("wait", id, status=1)
    small.write("mended", "")
    small.berth("rerun", id, "--failed")
    small.berth("wait", id)
    assert sorted(take_trace(small)) == ["1", "1", "2", "2"]


def test_a_file_from_windows_reads_like_a_clean_one(small):
    small.write("w.flow", b"\xef\xbb\xbf" + DIAMOND.replace("\n", "\r\n").encode())
    small.berth("wait", small.berth("workflow", "submit", "w.flow").strip())
    assert take_trace(small)[::3] == ["top", "bottom"]


def test_the_submit_hook_sees_every_job_before_any_runs(cluster):
    hook = cluster.write(
        "hook.lua",
        """
        function submit(job)
            if job.name == "bottom" and job.comment == "no" then refuse("not that one") end
            job.comment = "seen " .. job.name
        end
        """,
    )
    cluster.up(f"[cluster]\nsubmit_hook = {hook}\n[node n1]\ncpus = 4\nmemory = 16G\n")
    cluster.write("w.flow", DIAMOND + "    comment = no\n")
    refusal = cluster.refusal("berth", "workflow", "submit", "w.flow")
    assert "w.flow:10: " in refusal and "not that one" in refusal
    assert cluster.json("jobs", "--all") == []
    id = submit(cluster, DIAMOND)
    cluster.berth("wait", id)
    for name, stage in stages(cluster, id).items():
        assert cluster.job(stage["job"])["comment"] == f"seen {name}"


@pytest.mark.isolated
def test_another_user_can_neither_stop_it_nor_add_to_it(small, analyst, student):
    id = submit(small, f"[stage a]\nsubmit = {GATE}\n", user=analyst.name)
    job = eventually(lambda: stages(small, id)["a"]["job"])
    assert "belongs to" in small.refusal("berth", "cancel", id, user=student.name)
    as_part = {"user": student.name, "env": {"BERTH_SUBMITS_FOR": str(job)}}
    assert "not submitting for a stage" in small.refusal("berth", "submit", "--", "true", **as_part)
    assert small.job(job)["user"] == analyst.name
    small.berth("cancel", id, user=analyst.name)
    assert small.ended(job)["state"] == "cancelled"


def test_every_dialects_listings_take_a_workflow_before_and_after_its_end(small):
    id = submit(small, f"[stage a]\nrun = {GATE}\n", "--name", "study")
    small.becomes(id, stages_active=1)
    for command in (("squeue",), ("qstat",), ("qstat", "-j", id), ("scontrol", "show", "job", id)):
        assert "study" in small.run(*command).stdout
    assert small.run("condor_q", id, "-af", "JobStatus").stdout == "2\n"
    small.open_gate()
    small.ended(id)
    assert small.run("sacct", "-nXP", "-j", id, "-o", "State,ExitCode").stdout == "COMPLETED|0:0\n"
    assert small.run("condor_history", id, "-af", "ExitCode").stdout == "0\n"
    for rest in ("attempts", "failures", "why", "stages"):
        assert small.api("GET", f"/api/v1/jobs/{id}/{rest}")[0] == 200
    for rest in ("use", "draft", "logs", "script", "results", "advice"):
        assert small.api("GET", f"/api/v1/jobs/{id}/{rest}")[0] < 500


@pytest.mark.full
def test_an_old_workflow_leaves_nothing_in_the_store(cluster):
    cluster.up("[cluster]\nhistory_retention = 1s\n[node n1]\ncpus = 4\nmemory = 16G\n")
    id = submit(cluster, DIAMOND)
    cluster.berth("wait", id)
    eventually(lambda: cluster.api("GET", f"/api/v1/jobs/{id}")[0] == 404)
    if not cluster.database:
        (path,) = cluster.state.glob("**/*.db")
        with contextlib.closing(sqlite3.connect(path)) as store:
            assert not store.execute("SELECT * FROM objects WHERE kind LIKE 'workflow%'").fetchall()
