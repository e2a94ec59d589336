"""What scontrol says of one node's jobs, steps and processes, and what it refuses."""

import re

import pytest
from harness import GATE, eventually

pytestmark = pytest.mark.usefixtures("one_build_unless_full")


def rows(cluster, *words):
    return [line.split() for line in cluster.run("scontrol", *words).stdout.splitlines()]


def test_a_node_lists_its_jobs_steps_and_processes(cluster):
    cluster.up("[cluster]\nkill_grace = 10m\n[node n[1-2]]\ncpus = 2\nmemory = 4G\n")
    assert "No job steps" in cluster.refusal("scontrol", "listjobs", "n1")
    cluster.write("task", f"#!/bin/sh\ntrap '' TERM; echo $$ >pid.$SLURM_PROCID; {GATE}")
    cluster.run("sbatch", "-N2", "-n4", "--wrap", "scontrol listjobs >here; srun ./task")
    eventually(lambda: sum(bool(each.read_text()) for each in cluster.work.glob("pid.*")) == 4)
    assert cluster.read("here").split() == ["JOBID", "1"]
    assert rows(cluster, "liststeps", "n1")[1:] == [["1", "batch"], ["1", "0"]]
    assert rows(cluster, "liststeps", "n2")[1:] == [["1", "0"]]
    heading, *pids = rows(cluster, "listpids", "1.0", "n2")
    assert heading == ["PID", "JOBID", "STEPID", "LOCALID", "GLOBALID"]
    for local, rank in ("0", "2"), ("1", "3"):
        assert [cluster.read(f"pid.{rank}").strip(), "1", "0", local, rank] in pids
    assert {row[2] for row in rows(cluster, "listpids", "*", "n1")[1:]} == {"batch", "0"}
    assert "StepId=1.7 does not exist" in cluster.refusal("scontrol", "listpids", "1.7", "n1")
    assert "no longer pending" in cluster.refusal("scontrol", "top", "1")

    assert rows(cluster, "completing") == []
    cluster.run("scancel", "1")
    line = r"JobId=1 EndTime=\S+T\S+ CompletingTime=00:\S+ Nodes\(COMPLETING\)=n\[1-2\] \n"
    assert re.fullmatch(line, cluster.run("scontrol", "completing").stdout)
    cluster.open_gate()
    cluster.ended(1)

    for words, said in [
        ("notify 1 hello", "scancel --signal"),
        ("show assoc_mgr users=ada flags=users", "sacctmgr show assoc"),
        ("show topology", "--constraint"),
        ("listjobs --json", "squeue --json"),
    ]:
        assert said in cluster.refusal("scontrol", *words.split())
