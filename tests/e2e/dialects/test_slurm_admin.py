"""sacctmgr's and scontrol's changes, and importing a site's accounts and history."""

import os
import pwd
import re
import shlex
import shutil
import sys
import time
from datetime import UTC, datetime

import pytest
from harness import GATE, ROOT, eventually
from portal_rig import Person
from slurm_rig import sbatch, sections, squeue
from tools_rig import require

INSTITUTE = ROOT / "tests/fixtures/institute"
DUMPS = "--dump", INSTITUTE / "sacctmgr.dump", "--dump", INSTITUTE / "sacctmgr.qos"
ME = pwd.getpwuid(os.getuid()).pw_name
HEADING = "JobIDRaw|User|Account|Partition|QOS|Submit|Start|End|AllocTRES\n"


def sacctmgr(cluster, line, **options):
    return cluster.run("sacctmgr", "-i", *shlex.split(line), **options)


def listed(cluster, line):
    return cluster.run("sacctmgr", "-nP", "show", *line.split()).stdout.splitlines()


def rules(cluster):
    return sections(cluster.berth("config", "show"))


def set_up_institute(cluster):
    for line in (INSTITUTE / "setup").read_text().splitlines():
        assert sacctmgr(cluster, line).stderr == ""


def imported(cluster, dump, conf="", status=0):
    cluster.write("slurm.conf", (INSTITUTE / "slurm.conf").read_text() + conf)
    cluster.write("lab.cfg", dump)
    return cluster.run("berth", "import", "slurm", ".", "--dump", "lab.cfg", status=status)


# The same answers as Slurm's


def recent_history():
    """The recorded job, moved so that it has just ended, within this month."""
    eventually(lambda: time.gmtime().tm_mon == time.gmtime(time.time() - 40).tm_mon)
    text = (INSTITUTE / "sacct.txt").read_text()
    moment = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}")

    def seconds(found):
        return int(datetime.fromisoformat(found).replace(tzinfo=UTC).timestamp())

    shift = int(time.time()) - 1 - max(map(seconds, moment.findall(text)))
    return moment.sub(lambda found: str(seconds(found[0]) + shift), text)


def answer(cluster, user, *words):
    script = "-o", "/dev/null", "-t", 30, *words, "--wrap", GATE
    done = cluster.run("sbatch", "--parsable", *script, user=user, status=None)
    if done.returncode:
        return "refuse"
    job = eventually(
        lambda: (
            (job := cluster.job(int(done.stdout)))
            and (job["state"] != "pending" or re.search("limit|budget", job["reason"]))
            and job
        )
    )
    return {"running": "run", "pending": "wait"}[job["state"]]


@pytest.mark.isolated
@pytest.mark.usefixtures("one_build_unless_full")
@pytest.mark.parametrize("way", ["import", "sacctmgr"])
def test_submissions_get_the_answers_that_the_real_slurm_gave(cluster, way):
    """record.py made the fixture. The site is imported, or set up as Slurm's was."""
    roles = "analyst", "student", "intern", "visitor"
    people = {role: Person(cluster, role).name for role in roles}

    def as_here(text):
        return re.sub(rf"\b({'|'.join(roles)})\b", lambda role: people[role[0]], text)

    dumps = DUMPS if way == "import" else ()
    cluster.up(as_here(cluster.berth("import", "slurm", INSTITUTE, *dumps)), env={"TZ": "UTC"})
    for line in (INSTITUTE / "setup").read_text().splitlines() if way == "sacctmgr" else ():
        sacctmgr(cluster, as_here(line))
    cluster.berth("import", "slurm", "--history", "-", input=as_here(recent_history()))

    recorded = [line.split(" | ")[:2] for line in (INSTITUTE / "answers").read_text().splitlines()]
    assert len(recorded) == 24 and {said for _, said in recorded} == {"run", "wait", "refuse"}
    assert [[line, answer(cluster, *as_here(line).split())] for line, _ in recorded] == recorded


def test_an_imported_account_is_listed_as_snakemakes_plugin_asks(cluster):
    cluster.up(cluster.berth("import", "slurm", INSTITUTE, *DUMPS))
    asked = "sacctmgr -n -s list user analyst format=account%256"
    assert cluster.run(*asked.split()).stdout.split() == ["science", "vision"]


@pytest.mark.full
def test_snakemake_accepts_an_imported_account_that_no_job_has_used(cluster):
    require("snakemake")
    cluster.up(cluster.berth("import", "slurm", INSTITUTE, *DUMPS))
    check = "from snakemake.executors.slurm.slurm_submit import test_account; test_account({!r})"
    python = sys.executable, "-c"
    cluster.run(*python, check.format("faces"), env={"USER": "intern"})
    assert "invalid" in cluster.refusal(*python, check.format("vision"), env={"USER": "intern"})


# Importing


def test_the_guide_shows_what_the_institute_gets(cluster):
    done = cluster.run("berth", "import", "slurm", INSTITUTE, *DUMPS)
    guide = (ROOT / "docs/moving/slurm-accounts.md").read_text()
    shown = sections(re.search(r"```ini\n(.*?)```", guide, re.DOTALL)[1])
    assert len(shown) > 3 and shown.items() <= sections(done.stdout).items()
    assert sections(done.stdout)["queue short"]["priority"] == "10000"

    windows = shutil.copytree(INSTITUTE, cluster.work / "windows")
    for path in windows.glob("sacctmgr.*"):
        path.write_bytes(("\ufeff" + path.read_text().replace("\n", " \r\n")).encode())
    again = "--dump", windows / "sacctmgr.qos", "--dump", windows / "sacctmgr.dump"
    assert sections(cluster.berth("import", "slurm", windows, *again)) == sections(done.stdout)


def test_a_dump_keeps_what_differs_between_a_users_accounts_and_names_the_rest(cluster):
    done = imported(
        cluster,
        """
        QOS - 'high':Description='it's urgent: really':Priority=9:Preempt='low':GraceTime=60
        QOS - 'low':UsageFactor=0.500000:MaxTRESPerUser=cpu=4,gres/gpu:a100=1,mem=2048
        QOS - 'gpu':MaxJobsPerUser=3:GrpTRES=gres/gpu=6:MaxWall=600
        Cluster - 'lab':Fairshare=1:MaxJobs=10:QOS='low,normal'
        Parent - 'root'
        Account - 'a':MaxWallDurationPerJob=60:QOS='high':DefaultQOS='high':GrpTRES=billing=5
        Account - 'b':QOS='-low':MaxJobs=20
        Parent - 'a'
        User - 'ana':DefaultAccount='b':GrpTRES=gres/gpu:a100=2:Fairshare=2147483647
        User - 'bob':DefaultAccount='a':Fairshare=2147483647:GrpJobs=2:MaxJobs=5:QOS='+gpu'
        Parent - 'b'
        User - 'ana':DefaultAccount='b':AdminLevel='Administrator':Partition='short':MaxJobs=1
        """,
        "PreemptType=preempt/qos\nPartitionName=gpu Nodes=n1 AllowAccounts=a QOS=gpu MaxTime=60\n",
    )
    got = sections(done.stdout)
    assert {name: keys for name, keys in got.items() if re.match("qos|user|limit", name)} == {
        "user ana": {"account": "b"},
        "user bob": {"max_jobs": "2"},
        "qos normal": {"except_accounts": "a"},
        "qos high": {"priority": "9", "accounts": "a", "preempt": "low"},
        "qos low": {
            "price": "0.5",
            "max_cpus_per_user": "4",
            "max_gpus_per_user": "a100:1",
            "max_memory_per_user": "2G",
            "accounts": "root",
            "except_accounts": "a, b",
        },
        "qos gpu": {"users": "bob", "max_jobs_per_user": "3", "max_gpus": "6", "max_time": "10h"},
        "limit ana.a": {"users": "ana", "accounts": "a", "max_gpus": "a100:2"},
        "limit ana.b.short": {"users": "ana", "accounts": "b", "queues": "short", "max_jobs": "1"},
    }
    queue = {"nodes": "n1", "accounts": "a", "max_gpus": "6", "max_jobs_per_user": "3"}
    assert got["queue gpu"] == queue | {"max_time": "1h"} and "admins" not in got["cluster"]
    for note in (
        "lab.cfg:1: GraceTime=60",
        "lab.cfg:6: GrpTRES=billing=5",
        "(and 1 more like it)",
        "lab.cfg:12: AdminLevel",
        "the account 'b' has a higher Max limit than the account 'root'",
    ):
        assert note in done.stderr


def test_higher_tiers_preempt_lower_ones_where_slurm_had_them_do_so(cluster):
    cluster.write(
        "slurm.conf",
        """
        PreemptType=preempt/partition_prio
        PreemptMode=REQUEUE
        NodeName=n1
        PartitionName=idle Nodes=n1 PriorityTier=0 PreemptMode=SUSPEND
        PartitionName=main Nodes=n1 PreemptMode=OFF Default=YES
        PartitionName=owner Nodes=n1 Priority=5
        """,
    )
    done = cluster.run("berth", "import", "slurm", ".")
    queues = [sections(done.stdout)[f"queue {name}"] for name in ("idle", "main", "owner")]
    got = [(queue.get("priority"), queue.get("preempt")) for queue in queues]
    assert got == [("-1", None), (None, "idle"), ("5", "idle")]
    assert "slurm.conf:4: PreemptMode=SUSPEND: berth requeues" in done.stderr


def test_a_faulty_dump_is_refused_with_its_line(cluster):
    for dump, cause in (
        ("Parent - 'gone'\nUser - 'ana'\n", "lab.cfg:2: there is no account 'gone'"),
        ("Account - 'a':GrpTRESMins=gres/gpu=lots\n", "lab.cfg:1: GrpTRESMins"),
        ("Account - 'a\n", "lab.cfg:1: a quote"),
        ("Account - 'a b'\n", "lab.cfg:1: 'a b' is not a valid name"),
        ("      Name   Priority\n---------- ----------\n", "sacctmgr -P show qos"),
        ("Name|Priority\nlong|1|2\n", "lab.cfg:2: it has more columns"),
        ("# Nothing.\n", "has no account"),
    ):
        assert cause in imported(cluster, dump, status=1).stderr
    done = imported(cluster, "Account - 'a'\nAccount - 'b\nAccount - 'c@gpu'\n", status=1)
    assert "left out: lab.cfg:2" in done.stderr
    assert {"account a", "account c@gpu"} <= set(sections(done.stdout))


def test_history_counts_once_for_fair_share_and_reports_and_outlasts_a_restart(either_store, small):
    small.configure("[account vision]\ngpu_hours = 100\nbudget_period = never\n")
    now = int(time.time())
    small.write(
        "jobs",
        HEADING
        + f"7|ana|vision|gpu|normal|{now - 7300}|{now - 7200}|{now}|"
        + "cpu=4,gres/gpu:a100=2,gres/gpu=3\n"
        + f"7.batch||vision||||{now - 7200}|{now}|cpu=4\n"
        + f"8|bob|vision|gpu|normal|{now}|{now}|Unknown|cpu=4\n"
        + f"9|bob|vision|gpu|normal|{now}|None|{now}|\n",
    )
    words = "import", "slurm", "--history", "jobs"
    assert small.berth(*words).startswith("Imported 1 job.\nLeft out 1 that had not ended")
    assert small.berth(*words).startswith("Imported 0 jobs.\nLeft out 1 that had been imported")

    def check():
        shares = small.api("GET", "/api/v1/shares")[1]["shares"]
        [use_s] = [row["use_s"] for row in shares if row["user"] == "ana"]
        assert use_s == pytest.approx((4 + 3 * 16) * 7200, rel=0.01)
        rows = small.api("GET", "/api/v1/usage?by=account,gpu_type")[1]["usage"]
        hours = {(row["account"], row["gpu_type"]): row["gpu_hours"] for row in rows}
        assert hours == {("vision", "a100"): 4, ("vision", "gpu"): 2}
        assert [each["used"] for each in small.json("budgets", "--all")] == [6]

    check()
    small.kill("berthd")
    small.up()
    check()
    assert small.submit("true", "--account", "vision") == 1
    small.berth("config", "set", "cluster", "history_retention", "1s")
    eventually(lambda: not small.api("GET", "/api/v1/usage?user=ana")[1]["usage"])


def test_a_faulty_history_is_refused_whole(small):
    good = "".join(f"{n}|ana|a|q|n|1|1700000000|1700000060|cpu=1\n" for n in range(1, 1100))
    for line, cause in (
        ("5_1|ana|a|q|n|1|10|20|cpu=1", "JobIDRaw"),
        ("5|ana|a|q|n|1|01/02/24 10:00|20|cpu=1", "SLURM_TIME_FORMAT"),
        ("5|ana|a|q|n|1|90000|20|cpu=1", "ends before it starts"),
        (f"5|ana|a|q|n|1|{int(time.time())}|{int(time.time()) + 7200}|cpu=1", "time zone"),
        ("5|ana|a b|q|n|1|10|20|cpu=1", "account"),
        ("5|ana|a|q|n|1|10|20", "8 columns"),
    ):
        said = small.refusal(
            "berth", "import", "slurm", "--history", small.write("jobs", HEADING + good + line)
        )
        assert "jobs:1101: " in said and cause in said
    assert "sacct -aXDP" in small.refusal("berth", "import", "slurm", "--history", "-", input="a b")
    assert small.api("GET", "/api/v1/usage")[1]["usage"] == []


# sacctmgr


def test_sacctmgr_lists_and_dumps_what_it_was_told_as_slurm_does(lab):
    set_up_institute(lab)
    assert listed(
        lab, "assoc tree format=Account,User,ParentName,Share,GrpTRES,GrpTRESMins,QOS"
    ) == [
        " science||root|10|gres/gpu=8||normal",
        "  science|analyst||1|||normal,urgent",
        "  vision||science|1|gres/gpu:a100=3||normal",
        "   vision|analyst||1|||normal,urgent",
        "   vision|student||1|||normal",
        "   faces||vision|2||gres/gpu=3|normal",
        "    faces|intern||1|||normal",
    ]
    assert listed(lab, "user analyst format=DefaultAccount") == ["science"]
    assert listed(lab, "qos format=Name,Priority,MaxWall,MaxTRESPU") == [
        "normal|0||",
        "urgent|100|02:00:00|gres/gpu=2",
    ]
    assert "[account faces] gpu_hours: not set -> 0.05" in lab.berth("audit")

    before = rules(lab)
    lab.run("sacctmgr", "dump", "lab")
    assert "Nothing new" in sacctmgr(lab, "load lab.cfg").stdout
    sacctmgr(lab, "delete user analyst")
    sacctmgr(lab, "delete account science")
    sacctmgr(lab, "delete qos urgent")
    assert [name for name in rules(lab) if re.match("acc|qos|user", name)] == ["qos normal"]
    sacctmgr(lab, "load file=lab.cfg")
    assert rules(lab) == before


def test_limits_change_one_part_at_a_time_and_clear_with_minus_one(small):
    sacctmgr(small, "add account Vision,audio GrpTRES=cpu=8,gres/gpu=4 Description='two words'")
    sacctmgr(
        small, "modify account where name=vision set GrpTRES=gres/gpu:a100=1,cpu=-1 MaxWall=1-0"
    )
    sacctmgr(small, "add user ana account=vision,audio")
    sacctmgr(small, "modify user ana where account=audio set MaxJobs=2")
    sacctmgr(
        small,
        "modify user set GrpTRESMins=gres/gpu=30000 AdminLevel=Admin where account=audio name=ana",
    )
    got = rules(small)
    assert got["account vision"] == {"users": "ana", "max_gpus": "4, a100:1", "max_time": "1d"}
    assert got["limit ana.audio"] == {"users": "ana", "accounts": "audio", "max_jobs": "2"}
    assert got["user ana"] == {"account": "vision", "gpu_hours": "500"}
    assert listed(small, "assoc user=ana format=Account,MaxJobs") == ["audio|2", "vision|"]
    sacctmgr(small, "delete user ana")
    assert "ana" not in small.berth("config", "show")


def test_taking_away_never_opens_an_account_a_level_or_a_queue(small):
    sacctmgr(small, "add account a,b")
    sacctmgr(small, "add qos long")
    sacctmgr(small, f"add user {ME} account=a,b qos+=long")
    sacctmgr(small, "modify account b set qos=long")
    small.run("scontrol", "create", "PartitionName=own", "Nodes=ALL", "AllowAccounts=b")

    def may(*words):
        return (
            small.run("sbatch", "--test-only", *words, "--wrap", "true", status=None).returncode
            == 0
        )

    assert [may("-Aa"), may("-Aa", "-qlong"), may("-Ab", "-qnormal")] == [True, True, False]
    sacctmgr(small, f"modify user {ME} set qos-=long")
    assert not may("-Aa", "-qlong") and not may("-Ab", "-qlong")
    sacctmgr(small, "delete account b")
    assert may("-Aa") and not may("-Aa", "-qlong") and not may("-Aa", "-pown")
    sacctmgr(small, f"delete user {ME} account=a")
    assert not may("-Aa")


def test_sacctmgr_asks_first_and_a_mistake_changes_nothing(small):
    sacctmgr(small, "add account a")
    sacctmgr(small, "add account b parent=a")
    sacctmgr(small, f"add user {ME} account=b")
    sbatch(small, "--hold", "--wrap", "true")
    before = small.berth("config", "show")
    for line, cause in (
        ("modify account a set parent=b", "within itself"),
        ("add account c parent=gone", "no account 'gone'"),
        ("add user @root account=a MaxJobs=1", "set the rest on its account"),
        ("add user ana", "needs an account"),
        ("add user ana account=a qos=gone", "QOS that is not defined"),
        (f"modify user {ME} set DefaultAccount=a", "not in that account"),
        ("modify account a set GrpTRESMins=gres/gpu=lots", "GrpTRESMins=gres/gpu=lots"),
        ("modify account a set GrpJobs=1 GrpWall=1-0", "no such setting"),
        ("modify account a GrpJobs=1", "Unknown condition"),
        ("modify account gone set GrpJobs=1", "no account 'gone'"),
        ("delete account a", "still has job 1"),
        ("delete account", "needs a name"),
        ("add account c cluster=other", "knows no 'other'"),
    ):
        assert cause in sacctmgr(small, line, status=1).stderr
    assert sacctmgr(small, "add account a", status=1).stdout == " Nothing new added.\n"
    asked = small.run("sacctmgr", "add", "account", "c", input="", status=1)
    assert "[account c] added" in asked.stdout and "--immediate" in asked.stderr
    assert small.berth("config", "show") == before
    small.run("sacctmgr", "add", "account", "c", input="y\n")
    assert "account c" in rules(small)


@pytest.mark.isolated
def test_members_of_a_unix_group_are_listed_and_only_admins_change_anything(small, student):
    sacctmgr(small, "add account class")
    sacctmgr(small, f"add user @{student.name} account=class")
    assert student.shell("sacctmgr -nP show assoc user=$(id -un) format=Account") == "class\n"
    for line in ("sacctmgr -i add account own", "scontrol update PartitionName=main MaxTime=1"):
        assert "only an admin" in small.refusal(*line.split(), user=student.name)


@pytest.mark.isolated
def test_loading_its_own_dump_changes_nothing_and_a_group_stays_a_group(small, student):
    group = f"@{student.name}"
    small.configure(
        f"[account class]\nusers = {group}\n[account Open]\n[account part]\nparent = class\n"
        f"[user {student.name}]\nmax_jobs = 2\n[user ana]\ngpu_hours = 0.01\n"
        f"[qos normal]\n[qos urgent]\nusers = {group}\npriority = -1\n"
    )
    before = small.berth("config", "show")
    dump = small.run("sacctmgr", "dump", "file=-", user=student.name).stdout
    assert f"User - '{group}':QOS='normal,urgent'" in dump and "gpu_prices" in dump
    assert ":MaxJobs=2" in dump and "GrpJobs" not in dump
    assert "Nothing new" in sacctmgr(small, "load -", input=dump).stdout
    assert small.berth("config", "show") == before
    said = sacctmgr(small, "load -", input=dump.replace("MaxJobs=2", "MaxJobs=3")).stdout
    assert [line for line in said.splitlines() if "users" in line and "[account" in line] == []

    small.configure("# Nothing.\n")
    sacctmgr(small, "load -", input=dump)
    assert rules(small)["account class"]["users"] == group


def test_a_level_is_not_deleted_from_under_its_jobs(small):
    small.configure("[qos normal]\n[qos long]\n[qos idle]\n")
    job = sbatch(small, "--hold", "--qos=long", "--wrap", "true")
    assert f"still has job {job}" in sacctmgr(small, "delete qos long", status=1).stderr
    sacctmgr(small, "delete qos idle")


def test_use_is_listed_under_the_account_that_had_it(small):
    small.configure(
        "[cluster]\ngpu_prices = h100:3\n[account science]\nusers = ana\n[account b]\nusers = ana\n"
    )
    now = int(time.time())
    jobs = f"7|ana|science|q|n|1|{now - 100}|{now}|cpu=4,gres/gpu=1\n"
    jobs += f"8|ana|b|q|n|1|{now - 100}|{now}|cpu=1\n"
    done = small.run("berth", "import", "slurm", "--history", "-", input=HEADING + jobs)
    assert "no GPU type for 1 job," in done.stderr
    rows = small.run("sshare", "-aUnP", "-o", "Account,RawUsage").stdout.split()
    got = {account: int(use) for account, use in (row.split("|") for row in rows)}
    assert got == pytest.approx({"science": 2000, "b": 100, "root": 0}, abs=2)
    assert "did you mean 'science'" in small.run("berth", "usage", "--account", "sceince").stderr


def test_sacct_names_the_type_of_gpu_that_a_job_got(lab):
    job = lab.ended(sbatch(lab, "-w", "n1", "-G", 2, "--wrap", "true"))["id"]
    held, asked = lab.run("sacct", "-nXPj", job, "-o", "AllocTRES,ReqTRES").stdout.split("|")
    assert ",gres/gpu:a100=2,gres/gpu=2," in held and "a100" not in asked


def test_squeue_says_which_kind_of_budget_is_spent(lab):
    budgets = "[account g]\ngpu_hours = 0\n[account c]\ncpu_hours = 0\n"
    lab.configure(lab.berth("config", "show") + budgets)
    for account in "gc":
        sbatch(lab, "-A", account, "-G", 1, "--wrap", "true")
    reasons = ["AssocGrpGRESMinutes", "AssocGrpCPUMinutesLimit"]
    eventually(lambda: squeue(lab, "-S", "i", "-o", "%r") == reasons)


def test_the_priority_that_is_shown_follows_levels_and_queues(small):
    small.configure(
        "[qos normal]\n[qos high]\npriority = 5\n[qos boss]\npreempt = normal\n"
        "[queue main]\ndefault = yes\n[queue fast]\npriority = 9\n"
    )
    small.started(sbatch(small, "-c", 4, "-qhigh", "--wrap", GATE))
    ways = "--nice=0", "-qboss", "-qhigh", "-pfast"
    jobs = [str(sbatch(small, "--nice=900", way, "--wrap", "true")) for way in ways]
    assert small.run("sprio", "-h", "-S", "-Y", "-o", "%i").stdout.split() == jobs[::-1]


# scontrol


def scontrol(cluster, line, **options):
    return cluster.run("scontrol", *line.split(), **options)


def test_partitions_are_created_changed_and_deleted(lab):
    scontrol(lab, "create PartitionName=gpu Nodes=n[1-2] MaxTime=1-0 DefMemPerCPU=2048")
    scontrol(lab, "update PartitionName=gpu PriorityTier=5 Nodes-=n1 Default=YES MaxNodes=1")
    scontrol(lab, "update partition gpu MaxTime=UNLIMITED Nodes+=n3")
    assert rules(lab)["queue gpu"] == {
        "nodes": "n[2-3]",
        "default_memory_per_cpu": "2G",
        "priority": "5",
        "default": "yes",
        "max_nodes": "1",
    }
    assert "PriorityTier=5 " in scontrol(lab, "show partition gpu").stdout

    scontrol(lab, "update PartitionName=gpu State=DOWN")
    job = sbatch(lab, "--wrap", "true")
    lab.ended(sbatch(lab, "-p", "main", "--wrap", "true"))
    assert squeue(lab, "-j", job, "-o", "%P %t") == ["gpu PD"]
    scontrol(lab, "update PartitionName=gpu State=UP")
    assert lab.ended(job)["state"] == "completed"

    for line, cause in (
        ("update PartitionName=gone MaxTime=1", "not found"),
        ("update PartitionName=gpu MaxNodes=2 MaxTime=soon", "MaxTime=soon"),
        ("update PartitionName=gpu OverSubscribe=FORCE", "a CPU to one job"),
        ("update PartitionName=gpu AllowAccounts=gone", "not defined"),
        ("create PartitionName=gpu", "new partition"),
    ):
        assert cause in scontrol(lab, line, status=1).stderr
    assert rules(lab)["queue gpu"]["max_nodes"] == "1"
    scontrol(lab, "delete PartitionName=gpu")
    assert "queue gpu" not in rules(lab)


def test_reservations_are_created_and_deleted(lab):
    start = "create reservation StartTime=2040-01-31T08:00"
    said = scontrol(lab, f"{start} Duration=2:00:00 Users=ana,bob PartitionName=short Flags=maint")
    assert said.stdout == "Reservation created: ana_1\n"
    scontrol(lab, f"{start} ReservationName=all EndTime=2040-02-01T08:00 Users=root Nodes=ALL")
    got = lab.json("reserve", "list")
    assert [(r["name"], r["nodes"], r["users"], r["end_ms"] - r["start_ms"]) for r in got] == [
        ("ana_1", "n[1,3]", ["ana", "bob"], 7_200_000),
        ("all", None, ["root"], 86_400_000),
    ]
    for rest in (
        "Duration=1 Users=a",
        "Nodes=n1",
        "Duration=1 NodeCnt=1",
        "Duration=1 Nodes=n1 Flags=daily",
    ):
        scontrol(lab, f"{start} {rest}", status=1)
    scontrol(lab, "delete ReservationName=ana_1")
    assert [each["name"] for each in lab.json("reserve", "list")] == ["all"]


def test_top_and_priority_move_a_job_up(small):
    small.started(sbatch(small, "-c", 4, "--wrap", GATE))
    jobs = [sbatch(small, "-c", 4, "--wrap", "echo $SLURM_JOB_ID >>order") for _ in range(4)]
    scontrol(small, f"update JobId={jobs[2]} Priority=1000")
    scontrol(small, f"top {jobs[3]}")
    scontrol(small, f"update JobId={jobs[0]} Priority=0")
    assert squeue(small, "-t", "PD", "--sort=-p", "-o", "%i") == [str(job) for job in jobs[::-1]]
    assert "priority=top" in small.berth("audit")
    small.open_gate()
    small.ended(jobs[1])
    assert small.read("order").split() == [str(job) for job in jobs[:0:-1]]
    assert small.job(jobs[0])["state"] == "pending"
