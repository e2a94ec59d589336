"""sinfo, sacct, scontrol, sshare, sprio and sacctmgr."""

import re

from harness import GATE, ME, eventually
from slurm_rig import sbatch, squeue


def lines(cluster, command):
    return [line.rstrip() for line in cluster.run(*command.split()).stdout.splitlines()]


def shown(cluster, *words):
    return dict(re.findall(r"([^\s=]+)=(\S*)", cluster.run("scontrol", "show", *words).stdout))


def test_sinfo_groups_nodes_and_follows_allocations_and_drains(lab):
    lab.started(sbatch(lab, "-w", "n1", "-c", 2, "-G", 1, "--wrap", GATE))
    lab.run("scontrol", "update", "NodeName=n2", "State=DRAIN", "Reason=bad disk")
    assert lines(lab, "sinfo") == [
        "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST",
        "main*        up 2-00:00:00      1  drain n2",
        "main*        up 2-00:00:00      1    mix n1",
        "main*        up 2-00:00:00      1   idle n3",
        "short        up    1:00:00      1    mix n1",
        "short        up    1:00:00      1   idle n3",
    ]
    assert lines(lab, "sinfo -hR -o %N|%E") == ["n2|bad disk"]
    assert lines(lab, "sinfo -h -t idle+drain -O NodeList:|,User:") == [f"n2|{ME}"]
    assert lines(lab, "sinfo -h -t ~drain -o %N") == ["n[1,3]"]
    assert lines(lab, "sinfo -h -n n1 -O CPUsState:|,GresUsed:") == ["2/6/0/8|gpu:a100:1(IDX:0)"]
    node = {"State": "MIXED", "CPUAlloc": "2", "Partitions": "main,short"}
    assert node.items() <= shown(lab, "node", "n1").items()
    lab.run("scontrol", "update", "nodename=n2", "state=resume")
    assert lines(lab, "sinfo -h -t idle -o %N") == ["n[2-3]"]
    assert lines(lab, "sinfo -o %all")[0].startswith("AVAIL|ACTIVE_FEATURES|CPUS|")


def test_sacct_lists_a_job_with_its_script_and_steps(lab):
    line = "srun true; srun -J second sh -c 'exit 2'; exit 3"
    lab.ended(sbatch(lab, "-J", "a-long-job-name", "-c", 2, "-t", 90, "--wrap", line))
    assert lines(lab, "sacct -P -o JobID,JobName,State,ExitCode,NCPUS,Timelimit") == [
        "JobID|JobName|State|ExitCode|NCPUS|Timelimit",
        "1|a-long-job-name|FAILED|3:0|2|01:30:00",
        "1.batch|batch|FAILED|3:0|2|",
        "1.0|true|COMPLETED|0:0|2|",
        "1.1|second|FAILED|2:0|2|",
    ]
    assert lines(lab, "sacct -X -j 1 -o jobname,state%-7") == [
        "   JobName State",
        "---------- -------",
        "a-long-jo+ FAILED",
    ]
    assert lines(lab, "sacct -nP -j 1.1 -o JobID") == ["1.1"]
    assert lines(lab, "sacct -nX -S now-1hour -s CD") == []
    assert "Invalid field" in lab.refusal("sacct", "-o", "Nonesuch")


def test_scontrol_changes_a_waiting_job(lab):
    job = sbatch(lab, "-H", "-t", 10, "-x", "n3", "--wrap", "true")
    changes = "TimeLimit+=5", "Partition=short", "gres=gpu:2", "JobName=new"
    lab.run("scontrol", "update", f"JobId={job}", *changes)
    assert {
        "TimeLimit": "00:15:00",
        "Partition": "short",
        "TresPerNode": "gres/gpu:2",
        "JobName": "new",
        "ReqNodeList": "(null)",
        "ExcNodeList": "n3",
    }.items() <= shown(lab, "job", job).items()
    assert "cannot change" in lab.refusal("scontrol", "update", f"JobId={job}", "WorkDir=/")
    lab.run("scontrol", "release", job)
    assert lab.ended(job)["nodes"] == "n1"
    assert "Invalid job id specified" in lab.refusal("scontrol", "hold", 999)


def test_a_job_that_requeues_itself_hears_that_it_worked_and_runs_again(small):
    again = "trap : TERM; scontrol requeue $SLURM_JOB_ID; echo said $?; exit"
    line = f'[ "$SLURM_RESTART_COUNT" ] || {{ {again}; }}; echo restart $SLURM_RESTART_COUNT'
    job = small.ended(sbatch(small, "-o", "out", "--open-mode=append", "--wrap", line))
    assert (job["state"], small.read("out")) == ("completed", "said 0\nrestart 1\n")


def test_suspend_stops_a_job_and_its_steps_until_resume(small):
    # The shell itself does not show as stopped if it is caught in a vfork.
    job = sbatch(small, "--wrap", f"srun sh -c 'sleep 600 & echo $! >pid; {GATE}; kill $!'")
    pid = int(eventually(lambda: small.read("pid")))
    small.run("scontrol", "suspend", job)
    eventually(lambda: "(stopped)" in small.read(f"/proc/{pid}/status"))
    assert squeue(small, "-j", "-o", "%t") == ["S"]
    small.open_gate()
    small.run("scontrol", "resume", job)
    assert small.ended(job)["state"] == "completed"


def test_host_lists_unfold_and_fold(small):
    assert lines(small, "scontrol show hostnames a[08-10],b") == ["a08", "a09", "a10", "b"]
    assert lines(small, "scontrol show hostlist n1,n2,n3,n5") == ["n[1-3,5]"]


def test_accounts_and_shares_are_those_of_the_configuration(small):
    small.configure(f"[account vision]\nusers = {ME}\nshares = 3\n[account other]\nusers = ana\n")
    assert lines(small, f"sacctmgr -nP show assoc user={ME} format=Account") == ["vision"]
    assert lines(small, "sacctmgr -nP list accounts format=Account") == ["other", "vision"]
    assert " vision||3|0.750000" in lines(small, "sshare -nP -o Account,User,RawShares,NormShares")


def test_sprio_and_squeue_agree_on_who_goes_first(small):
    small.started(sbatch(small, "-c", 4, "--wrap", GATE))
    nice, plain = sbatch(small, "--nice=5000", "--wrap", "true"), sbatch(small, "--wrap", "true")
    assert lines(small, "sprio -h -S -Y -o %i") == [str(plain), str(nice)]
    assert squeue(small, "-t", "PD", "-S", "-Q", "-o", "%i") == [str(plain), str(nice)]
