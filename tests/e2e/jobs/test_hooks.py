"""What an admin adds around jobs: the submit hook, prologs, health checks and notices."""

import email
import email.policy
import http.server
import json
import threading

import pytest
from harness import GATE, ME, eventually


def with_hook(cluster, text):
    cluster.write("hook.lua", text)
    cluster.configure("[cluster]\nsubmit_hook = hook.lua\n")


def test_the_hook_refuses_or_rewrites_jobs_of_any_dialect_and_updates(lab):
    with_hook(
        lab,
        """
        function submit(job, context)
            if context.gpus > 1 then refuse("one GPU each") end
            if not job.time_limit_s then job.time_limit_s = 600; tell("ten minutes") end
        end
        """,
    )
    assert "one GPU each" in lab.refusal("berth", "submit", "--gpus", 2, "--", "true")
    assert "one GPU each" in lab.refusal("sbatch", "--gpus=2", "--wrap", "true")
    done = lab.run("berth", "submit", "--hold", "--", "true")
    assert (done.stdout, done.stderr) == ("1\n", "berth submit: ten minutes\n")
    assert lab.job(1)["time_limit_s"] == 600
    lab.kill("berthd")
    (lab.work / "hook.lua").unlink()
    assert "one GPU each" in lab.up().refusal("berth", "update", 1, "--gpus", 2)


def test_a_slurm_job_submit_lua_runs_unchanged(lab):
    with_hook(
        lab,
        """
        function slurm_job_submit(job_desc, part_list, submit_uid)
            local count = tonumber(string.match(job_desc.gres or "", "gpu:(%d+)") or 0)
            if count > 1 then
                slurm.log_user("%d GPUs is too many", count)
                return slurm.ESLURM_INVALID_GRES
            end
            job_desc.partition = "short"
            return slurm.SUCCESS
        end
        function slurm_job_modify(job_desc, job_ptr, part_list, modify_uid) return slurm.SUCCESS end
        """,
    )
    assert "2 GPUs is too many" in lab.refusal("sbatch", "--gres=gpu:2", "--wrap", "true")
    lab.run("sbatch", "--gres=gpu:1", "--wait", "--wrap", "true")
    assert lab.job(1)["queue"] == "short"


@pytest.mark.parametrize("text", ["function submit(", "while true do end", "x = 1"])
def test_a_broken_hook_is_refused_when_it_is_configured(small, text):
    small.write("hook.lua", text)
    small.write("next.conf", "[cluster]\nsubmit_hook = hook.lua\n")
    for action in ("check", "apply"):
        assert "submit hook is broken" in small.refusal("berth", "config", action, "next.conf")
    assert small.json("config", "show")["revision"] == 1


def test_a_hook_that_hangs_fails_that_job_alone_and_holds_up_nothing_else(small):
    with_hook(
        small,
        """
        function submit(job)
            if job.name == "slow" then ("a"):rep(40):find(("a*"):rep(40) .. "b") end
        end
        """,
    )
    slow = small.start("berth", "submit", "--name", "slow", "--", "true")
    assert small.json("jobs") == []
    assert "submit hook" in slow.communicate()[1]
    assert small.berth("run", "--", "echo", "next") == "next\n"


def with_bookends(cluster, section="cluster", more=""):
    prolog = cluster.write(
        "prolog",
        f"""
        #!/bin/sh
        echo "prolog $BERTH_JOB_ID $(id -un) [$MINE]" >>{cluster.work}/log
        echo export FROM=prolog
        echo no scratch
        [ "$BERTH_JOB_NAME" != doomed ]
        """,
    )
    epilog = cluster.write(
        "epilog", f'#!/bin/sh\necho "epilog $BERTH_EXIT_CODE" >>{cluster.work}/log\n'
    )
    cluster.write("log", "", 0o666)
    cluster.configure(f"[{section}]\nprolog = {prolog}\nepilog = {epilog}\n{more}\n")


def test_prolog_and_epilog_run_around_a_job_even_a_cancelled_one(small):
    with_bookends(small)
    job = small.submit(f"echo job $FROM >>log; {GATE}", env={"MINE": "leaked"})
    eventually(lambda: "job" in small.read("log"))
    small.berth("cancel", job)
    small.ended(job)
    assert small.read("log").splitlines() == [f"prolog {job} {ME} []", "job prolog", "epilog 143"]


def test_a_failing_prolog_fails_the_job_without_running_it(small):
    with_bookends(small)
    ended = small.ended(small.submit("echo job >>log", "--name", "doomed"))
    assert (ended["state"], ended["message"]) == (
        "failed",
        "the prolog failed with status 1: no scratch",
    )
    assert "job" not in small.read("log") and "epilog" in small.read("log")


@pytest.mark.isolated
def test_a_queue_has_its_own_prolog_run_as_a_chosen_user(lab):
    with_bookends(lab, "queue short", "prolog_user = second")
    lab.berth("run", "--", "true", user="first")
    assert lab.read("log") == ""
    lab.berth("run", "--queue", "short", "--", "true", user="first")
    assert lab.read("log").splitlines() == ["prolog 2 second []", "epilog 0"]


def test_a_node_takes_no_jobs_while_its_health_check_fails(small):
    check = small.write("check", f"#!/bin/sh\necho the disk is gone\ntest -e {small.work}/go\n")
    small.configure(f"[cluster]\nhealth_check = {check}\nhealth_check_interval = 1s\n")
    eventually(lambda: small.node("n1")["state"] == "unhealthy")
    job = small.submit("true")
    assert "the disk is gone" in small.berth("why", job)
    small.open_gate()
    assert small.ended(job)["state"] == "completed"


def test_mail_tells_of_start_and_failure_once_for_an_array(small):
    sendmail = small.write(
        "sendmail",
        f"""
        #!/bin/sh
        cd {small.work}
        {{ echo "X-Args: $*"; cat; }} >new.$$
        chmod 644 new.$$
        mv new.$$ mail.$(ls | grep -c ^mail)
        """,
    )
    small.configure(f"[cluster]\nmail_program = {sendmail}\n")
    small.ended(small.submit("true", "--notify", "fail"))
    words = (
        "--notify",
        "start,fail",
        "--notify-to",
        "lab@example.org",
        "--array",
        "1-3",
        "--name",
        "é\nBcc: x",
    )
    array = small.submit("[ $BERTH_ARRAY_INDEX = 1 ]", *words)
    eventually((small.work / "mail.1").exists)
    began, failed = (
        email.message_from_string(small.read(f"mail.{i}"), policy=email.policy.default)
        for i in range(2)
    )
    assert (began["X-Args"], began["To"], began["Bcc"]) == (
        "-i lab@example.org",
        "lab@example.org",
        None,
    )
    assert began["Subject"].endswith("started")
    assert f"Job {array} (é" in failed["Subject"] and failed["Subject"].endswith("failed")


def test_a_webhook_is_told_of_the_end(small):
    posts = []

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(
                (self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            )
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        small.configure(
            f"[cluster]\nmail_program = /none\n"
            f"webhook = http://127.0.0.1:{server.server_port}/in?key=1\n"
        )
        job = small.submit("true", "--notify", "end")
        ((path, post),) = eventually(lambda: posts)
    assert (path, post["event"], post["job"]["id"], post["job"]["command"]) == (
        "/in?key=1",
        "end",
        job,
        [],
    )


def test_a_notice_that_cannot_be_sent_draws_a_warning(small):
    small.configure("[cluster]\nmail_program = /none\n")
    assert (
        "no notice will be sent"
        in small.run("berth", "submit", "--notify", "end", "--", "true").stderr
    )


def test_a_node_whose_prolog_keeps_failing_is_rested_and_the_queue_goes_elsewhere(lab):
    prolog = lab.write("prolog", '#!/bin/sh\n[ "$BERTH_NODE" != n3 ]\n')
    lab.configure(f"[cluster]\nprolog = {prolog}\n")
    assert lab.ended(lab.submit("true", "--array", "1-60"))["counts"] == {
        "completed": 58,
        "failed": 2,
    }
    assert "prolog keeps failing" in lab.node("n3")["reason"]
    lab.berth("node", "resume", "n3")
    assert lab.node("n3")["state"] == "idle"


def test_a_restarted_node_takes_no_job_before_its_first_health_check_ends(small):
    check = small.write("check", f"#!/bin/sh\ncd {small.work}\n{GATE}\n")
    small.configure(f"[cluster]\nhealth_check = {check}\n")
    small.kill("n1")
    job = small.up().submit("true")
    assert "first health check" in small.berth("why", job)
    small.open_gate()
    assert small.ended(job)["state"] == "completed"


def test_tasks_that_differ_cannot_be_updated_past_the_hook(small):
    with_hook(
        small,
        "function submit(job, context) if context.cpus > 1 and job.nice then refuse() end end",
    )
    array = small.submit("true", "--array", "1-3", "--hold")
    small.berth("update", f"{array}_3", "--cpus", 2)
    assert "different things" in small.refusal("berth", "update", array, "--nice", 5)


def test_a_hook_keeps_its_files_and_its_variables(small):
    (small.work / "data").mkdir()
    small.write("data/limit", "7\n")
    small.write(f"data/{ME}.txt", "mine\n")
    small.write(
        "rules.lua", f"DIR = '{small.work}/data'\nreturn io.open(DIR .. '/limit'):read('*n')"
    )
    with_hook(
        small,
        """
        function slurm_job_submit(job)
            calls = (calls or 0) + 1
            local others, limit = 0, require("rules")
            for _, other in pairs(slurm.jobs) do
                if other.user_id == job.user_id then others = others + other.min_cpus end
            end
            local own = io.open(DIR .. "/" .. job.user_name .. ".txt")
            job.comment = table.concat({ calls, others, limit, own and own:read() or "-" }, " ")
            return slurm.SUCCESS
        end
        """,
    )

    def comment():
        return small.job(small.submit("true", "--hold"))["request"]["comment"]

    assert [comment(), comment()] == ["1 0 7 -", "2 1 7 -"]
    small.berth("config", "set", "cluster", "submit_hook_files=data")
    for name in ("rules.lua", "data/limit"):
        (small.work / name).unlink()
    small.berth("config", "set", "cluster", "kill_grace=9s")
    # As the portal sends an edit of the hook.
    stored = small.json("config", "show")
    edit = {"text": stored["text"], "hook": stored["hook"] + "-- edited"}
    assert small.api("PUT", "/api/v1/config", edit)[0] == 200
    small.kill("berthd")
    small.up()
    assert comment() == "1 2 7 mine"
