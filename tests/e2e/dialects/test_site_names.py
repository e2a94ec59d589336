"""Accounts, queues and the rest can have the names that other schedulers allow."""

from urllib.parse import quote

import pytest
from slurm_rig import batch, sbatch, squeue

CONFIG = """
[cluster]
consumables = solver@keeper:4
[node n1]
cpus = 4
memory = 16G
gpus = 1g.5gb+me:1
features = CARD_MEM:80GB, _new, größe
[queue cpu:trial, gpu/t[1-2]]
[account six@gpu, C#]
[qos High+]
"""


@pytest.fixture
def named(cluster):
    return cluster.up(CONFIG)


def test_a_job_runs_and_is_listed_under_such_names(named):
    asked = "-p gpu/t2 -A SIX@gpu -q high+ -L solver@keeper:2 -C CARD_MEM:80GB&(größe|x) "
    script = "echo $SLURM_JOB_PARTITION $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS"
    assert batch(named, asked + "--gres=gpu:1g.5gb+me:1", script) == ["gpu/t2 six@gpu High+"]
    sbatch(named, "-H", "-p", "cpu:trial", "-A", "c#", "--wrap", "true")
    assert squeue(named, "-p", "cpu:trial", "-A", "C#", "-o", "%P %a") == ["cpu:trial C#"]
    listed = named.run("sacct", "-nPX", "-A", "six@gpu", "-r", "gpu/t2", "-o", "account,qos")
    assert listed.stdout == "six@gpu|High+\n"
    assert "six@gpu" in named.berth("usage", "--by", "account", "--account", "six@gpu")


def test_admins_change_what_has_such_a_name(named):
    named.berth("config", "set", "queue", "gpu/t1", "max_time", "1h")
    named.run("scontrol", "create", "PartitionName=a+b", "Nodes=n1")
    limits = named.run("sinfo", "-ho", "%R %l").stdout.splitlines()
    assert {"gpu/t1 1:00:00", "gpu/t2 infinite", "a+b infinite"} <= set(limits)
    named.run("sacctmgr", "-i", "add", "account", "ab/c@cpu")
    assert "ab/c@cpu" in named.run("sacctmgr", "-nP", "show", "account").stdout
    name = "../class:1/a?b%2f"
    making = "StartTime=now+1hour", "Duration=10", "Nodes=n1", "Users=root"
    named.run("scontrol", "create", "reservation", f"ReservationName={name}", *making)
    assert named.api("GET", f"/api/v1/reservations/{quote(name, safe='')}/overlap")[0] == 200
    named.run("scontrol", "delete", f"ReservationName={name}")


def test_what_no_list_or_file_could_hold_is_refused(small):
    for name in "a b", 'a"b', "a\\b", "a\x1bb", "..", "x" * 65:
        assert "no blank, comma" in small.refusal(
            "berth", "submit", "--account", name, "--", "true"
        )
