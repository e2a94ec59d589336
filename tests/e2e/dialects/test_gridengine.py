"""Grid Engine's commands for jobs."""

import re
import xml.etree.ElementTree as ElementTree

import pytest
from gridengine_rig import qsub, script
from harness import GATE, ME, eventually


def rows(cluster, *words):
    return [line.split() for line in cluster.run("qstat", *words).stdout.splitlines()[2:]]


def states(cluster):
    return {int(row[0]): row[4] for row in rows(cluster)}


def details(cluster, job, **options):
    lines = cluster.run("qstat", "-j", job, **options).stdout.splitlines()[1:]
    return dict(re.split(r": +", line, maxsplit=1) for line in lines)


def test_an_everyday_script_runs_unchanged_even_if_it_was_saved_on_windows(lab):
    text = """\ufeff#!/bin/sh
#$ -N modèle -cwd   # a remark
#$\t-q short -pe smp 3
#$ -l gpu=1,h_rt=0:30:0,h_vmem=1G
#$-o $JOB_NAME.$JOB_ID.%j
#$HOME/an/old/command
echo $JOB_ID $JOB_NAME $QUEUE $NSLOTS $PE $CUDA_VISIBLE_DEVICES ${MARK-unset} $SGE_TASK_ID "$@"
ulimit -v; cut -d' ' -f1-3 $PE_HOSTFILE
#$ -j y
"""
    lab.write("a.sh", text.replace("\n", "\r\n").encode())
    said = lab.run("qsub", "a.sh", "-N", "x", env={"MARK": "set"}).stdout
    assert said == 'Your job 1 ("modèle") has been submitted\n'
    job = lab.ended(1)
    assert (job["time_limit_s"], job["memory_bytes"]) == (1800, 3 << 30)
    assert lab.read("modèle.1.%j").splitlines() == [
        "1 modèle short 3 smp 0 unset undefined -N x",
        str(3 << 20),
        "n1 3 short@n1",
    ]
    assert lab.ended(int(lab.berth("submit", "--time", "9m", "a.sh")))["time_limit_s"] == 540
    assert lab.read("modèle.2.%j").startswith("2 modèle short 3 smp")


def test_options_mean_what_they_do_in_grid_engine(lab):
    lab.configure(
        """
        [resource disk]
        type = text
        [resource seat]
        consumed = process
        [resource exclusive]
        type = flag
        compare = excl
        [node n2]
        values = disk=ssd
        consumables = seat:4, card:1
        [node_group fast]
        nodes = n[1-2]
        """
    )
    hosts = 'stringListMember(Name, "{}")'.format
    for words, expected in {
        "": {"queues": ["main", "short"], "stop_signal": 9, "wait_if_impossible": True},
        "-l h_rt=:5:": {"time_limit_s": 300},
        "-l s_rt=100": {"time_limit_s": 160, "warn_before_s": 60, "warn_signal": 10},
        "-l h_rss=1500m": {"memory_per_cpu_bytes": 1500 * 10**6},
        "-l seat=2,card": {"consumables_per_process": ["seat:2"], "consumables": ["card:1"]},
        "-l exclusive": {"exclusive": True},
        "-l disk=s*": {"queues": ["main"], "require": hosts("n2")},
        "-l h=!(n1|n2)": {"require": hosts("n3")},
        "-q *@@fast": {"require": hosts("n1,n2")},
        "-soft -q short": {"queues": ["short", "main"]},
        "-soft -l disk=ssd": {"rank": hosts("n2")},
        "-pe smp 2-6": {"nodes": 1, "processes": 2, "max_processes": 6},
        "-p -5 -r y -notify": {"nice": 5, "rerun_if_lost": True, "stop_signal": 12},
        "-M a@b -M c@d -m b -m e": {"notify_to": "a@b,c@d", "notify": ["start", "end"]},
    }.items():
        request = lab.job(script(lab, "true", "-h", *words.split()))["request"]
        assert expected.items() <= request.items(), words


def test_a_bad_request_is_refused_with_its_line_and_an_idle_option_is_named(lab):
    lab.write("loop", "-@ loop -@ loop\n")
    for line, cause in {
        "-l h_rt=1:30": "hours:minutes:seconds",
        "-l h_vmen=1G": "did you mean 'h_vmem'",
        "-l slots=2": "-pe smp",
        "-pe smp": "needs NAME",
        "-t 0-5": "tasks count from 1",
        "-soft -l gpu=1": "only a wish",
        "-a 202602301200": "no such date",
        "-N two words": "'words' is not an option",
        "-hold_jd 1": "did you mean '-hold_jid'",
        "-jsv check": "submit hook",
        "-@ loop": "more than 16 files",
    }.items():
        lab.write("a.sh", f"#!/bin/sh\n#$ {line}\n")
        said = lab.refusal("qsub", "a.sh")
        assert "a.sh:2" in said and cause in said
    lab.write("a.sh", "true\n")
    assert "4000000 indices" in lab.refusal("qsub", "-t", "1-2000000000", "a.sh")
    assert "the most on one is 2" in lab.refusal("qsub", "-w", "e", "-l", "gpu=3", "a.sh")
    assert "lacks a value" in lab.refusal("qsub", "-pe", "smp", "a.sh", input="")
    assert lab.run("qsub", "-w", "v", "a.sh").stdout.startswith("verification: found")
    assert "unassigned" in lab.run("qsub", "-verify", "a.sh").stdout
    assert rows(lab) == []
    assert "-ckpt is ignored" in lab.run("qsub", "-h", "-ckpt", "x", "a.sh").stderr


def test_a_job_in_error_outlasts_a_restart_and_runs_once_it_is_mended(small):
    job = script(small, "echo ran; exit 100", "-o", "logs/out")
    later = script(small, "echo later", "-hold_jid", job)
    small.becomes(job, held_for="output")
    assert "logs/out" in small.run("qstat", "-j", job).stdout
    small.run("qalter", "-o", "out", job)
    small.kill("berthd")
    small.up().run("qrls", job)
    assert states(small) == {job: "Eqw", later: "hqw"}
    small.run("qmod", "-cj", job)
    small.becomes(job, held_for="rule", state="pending")
    small.run("qdel", job)
    small.ended(later)
    assert small.read("out") == "ran\nlater\n"


def test_sync_returns_the_status_and_exit_99_runs_a_job_again(small):
    small.write("a.sh", "echo $RESTARTED; exit $((RESTARTED ? 3 : 99))\n")
    said = small.run("qsub", "-cwd", "-sync", "y", "a.sh", status=3).stdout
    assert said.endswith("Job 1 exited with exit code 3.\n")
    assert small.read("a.sh.o1") == "0\n1\n"
    record = small.run("qacct", "-j", "a.*").stdout
    assert re.search(r"^failed +0\nexit_status +3$", record, re.MULTILINE)
    assert small.run("qacct", "-o").stdout.splitlines()[2].startswith(ME)
    stuck = small.run("qsub", "-wd", "missing", "-sync", "y", "a.sh", status=1)
    assert "is in error" in stuck.stderr


def test_each_task_waits_for_its_counterpart_however_that_ends(small):
    first = script(small, f"[ $SGE_TASK_ID = 2 ] || {GATE}; exit 1", "-t", "1-3")
    second = script(small, "true", "-t", "1-3", "-hold_jid_ad", first)
    small.ended(f"{second}_2")
    assert [row[-1] for row in rows(small, "-s", "h")] == ["1,3"]
    small.run("qdel", f"{second}.3")
    small.open_gate()
    assert small.ended(second)["counts"] == {"completed": 2, "cancelled": 1}


def test_qalter_changes_only_what_it_is_told_to_even_of_another_dialects_job(lab):
    own = script(lab, "true", "-h", "-l", "gpu=1,h_rt=60", "-N", "before")
    lab.berth("update", own, "--comment", "kept")
    lab.run("qalter", "-l", "h_rt=90", "-q", "short", "-ac", "k=v", "before")
    job = lab.job(own)
    assert (job["gpus"], job["time_limit_s"], job["queue"]) == (0, 90, "short")
    assert (job["comment"], details(lab, own)["context"]) == ("kept", "k=v")
    other = lab.submit("true", "--hold", "--gpus", "a100:1", "--cpus", 2, "--output", "mine")
    before = lab.job(other)
    lab.run("qalter", "-N", "renamed", other)
    assert lab.job(other)["request"] == before["request"] | {"name": "renamed"}
    assert lab.job(other)["output"] == before["output"]
    assert details(lab, other)["hard resource_list"] == "gpu=1"
    assert "needs the number" in lab.refusal("qdel", "-u", ME, "")


def test_qalter_adds_variables_and_mail_to_a_waiting_job(small):
    box = small.write("box", "", 0o666)
    mailer = small.write("mailer", f'#!/bin/sh\necho "$@" >>{box}\n')
    small.configure(f"[cluster]\nmail_program = {mailer}\n")
    job = script(small, "echo $A $B $C", "-h", "-v", "A=1,B=1")
    small.run("qalter", "-v", "B=2", "-m", "e", job)
    small.run("qalter", "-v", "C=3", "-M", "a@lab,b@lab", job)
    assert details(small, job)["env_list"] == "A=1,B=2,C=3"
    small.run("qrls", job)
    assert eventually(box.read_text) == "-i a@lab b@lab\n"
    assert small.read("out") == "1 2 3\n"


def test_a_disabled_queue_starts_nothing_until_it_is_enabled(lab):
    lab.run("qmod", "-d", "short")
    job = script(lab, "echo $HOSTNAME", "-q", "short")
    assert "marked as drained" in lab.berth("why", job)
    assert lab.ended(script(lab, "true"))["queue"] == "main"
    lab.run("qmod", "-e", "short@n1")
    lab.ended(job)
    assert lab.read("out") == "n1\n"
    assert re.findall(r"(?m)^(\S+@\S+) .* d$", lab.run("qstat", "-f").stdout) == ["short@n3"]


def test_listings_select_by_what_is_free(lab):
    job = lab.started(script(lab, GATE, "-l", "gpu=1"))
    hosts = lab.run("qhost", "-l", "gpu=2").stdout.splitlines()[2:]
    assert (job["nodes"], [line.split()[0] for line in hosts]) == ("n1", ["n2"])
    assert re.findall(r"\S+@\S+", lab.run("qstat", "-f", "-l", "gpu=2").stdout) == ["main@n2"]
    assert (len(rows(lab, "-l", "gpu=1")), rows(lab, "-l", "gpu=9")) == (1, [])


def test_a_soft_time_limit_warns_every_process(small):
    job = script(small, "trap exit USR1; sleep 600", "-l", "s_rt=1")
    assert small.ended(job)["outcome"] == "exited"


def test_names_stay_text_in_tables_and_in_xml(small):
    job = small.submit(GATE, "--name", "<a&\x1b[2J'\">")
    small.started(job)
    assert "\x1b" not in small.run("qstat", "-r").stdout + small.run("qhost", "-j").stdout
    for words, path in {
        "qstat -xml -r": ".//JB_name",
        "qstat -xml -F": ".//Queue-List//JB_name",
        f"qstat -xml -j {job}": ".//JB_job_name",
        "qhost -xml -j -q -F": ".//jobvalue[@name='job_name']",
    }.items():
        document = ElementTree.fromstring(small.run(*words.split()).stdout)
        assert document.findtext(path) == "<a&\\x1b[2J'\">"


def test_qrsh_carries_streams_and_reaches_a_parallel_jobs_other_hosts(lab):
    done = lab.run("qrsh", "tr a-z A-Z; exit 3", input="hello\n", status=3)
    assert done.stdout == "HELLO\n"
    line = "while read h _; do qrsh -inherit -nostdin $h 'echo $BERTH_NODE'; done <$PE_HOSTFILE"
    lab.ended(script(lab, line, "-q", "short", "-pe", "mpi", "12"))
    assert lab.read("out") == "n1\nn3\n"


def test_a_job_that_is_wanted_now_does_not_stay_queued(small):
    small.started(script(small, GATE, "-pe", "smp", "1-"))
    assert "cannot start now" in small.refusal("qrsh", "true")
    assert [(row[4], row[-1]) for row in rows(small)] == [("r", "4")]


@pytest.mark.isolated
def test_others_see_a_jobs_request_but_not_its_secrets_and_cannot_touch_it(small):
    small.write("a.sh", "true\n")
    job = qsub(small, "-h", "-v", "KEY=secret", "-l", "h_rt=9", "a.sh", "secret", user="first")
    assert details(small, job, user="first")["env_list"] == "KEY=secret"
    for words in (("-j", job), ("-xml", "-j", job)):
        seen = small.run("qstat", *words, user="second").stdout
        assert "h_rt" in seen and "secret" not in seen
    for words in (("qdel",), ("qrls",), ("qalter", "-o", "theirs")):
        assert "belongs to first" in small.refusal(*words, job, user="second")
    assert "admin" in small.refusal("qmod", "-d", "main", user="second")


def test_a_prolog_can_refuse_a_job_or_close_its_queue_on_that_host(small):
    prolog = small.write("prolog", "#!/bin/sh\necho $1 $STATUS\nexit $STATUS\n")
    small.run("qconf", "-mattr", "queue", "prolog", f"{prolog} $job_id", "main")
    refused = script(small, "true", "-v", "STATUS=100")
    small.becomes(refused, held_for="prolog")
    innocent = script(small, "echo ran", "-v", "STATUS=1")
    eventually(lambda: small.node("n1")["closed_queues"] == ["main=failed"])
    assert states(small) == {refused: "Eqw", innocent: "qw"}
    small.run("qconf", "-mattr", "queue", "prolog", "NONE", "main")
    small.run("qmod", "-cq", "*")
    small.ended(innocent)
    assert small.read("out") == "1 100\n2 1\nran\n"


def test_a_prolog_that_cannot_ask_the_controller_still_learns_the_request(small):
    line = "BERTH_SOCKET=/nonexistent qstat -j $JOB_ID | grep resource_list"
    small.run(
        "qconf", "-mattr", "queue", "prolog", small.write("prolog", f"#!/bin/sh\n{line}\n"), "main"
    )
    small.ended(script(small, "true", "-l", "h_rt=1:0:0"))
    assert small.read("out").split() == ["hard", "resource_list:", "h_rt=3600"]
