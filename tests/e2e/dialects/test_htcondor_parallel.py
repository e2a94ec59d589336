"""HTCondor's parallel universe."""

import os
import re
import subprocess

import pytest
from harness import eventually, is_alive
from htcondor_rig import submit
from machine_rig import Machine
from tools_rig import compile_all_reduce

TRANSFERS = pytest.mark.parametrize("transfer", ["YES", "IF_NEEDED"])


def parallel(cluster, script, more, **options):
    cluster.write("task", f"#!/bin/sh\n{script}")
    return submit(cluster, f"universe = parallel\nexecutable = task\n{more}\nqueue", **options)


@pytest.mark.usefixtures("one_build_unless_full")
@TRANSFERS
def test_each_node_has_its_own_number_and_files(lab, transfer):
    for node in range(4):
        lab.write(f"in.{node}", f"in{node}\n")
    lab.write("common", "c\n")
    job = parallel(
        lab,
        """
        echo "$* $N $_CONDOR_PROCNO/$_CONDOR_NPROCS $OMP_NUM_THREADS $(cat) $(cat common)"
        grep '^Memory ' $_CONDOR_MACHINE_AD
        echo $BERTH_NODE $TMPDIR >&2
        echo $1 >made.$1
        exit $(($1 + 3))
        """,
        f"""
        machine_count = 4
        request_cpus = 3
        request_memory = 300
        arguments = $(Node) x$(NODE)
        environment = N=n$(Node)
        input = in.$(Node)
        output = out.$(Node)
        error = err
        transfer_input_files = common
        should_transfer_files = {transfer}
        +ParallelShutdownPolicy = "WAIT_FOR_ALL"
        """,
    )
    assert lab.ended(job)["exit_code"] == 3
    for n in range(4):
        assert lab.read(f"out.{n}") == f"{n} x{n} n{n} {n}/4 3 in{n} c\nMemory = 300\n"
        assert lab.read(f"made.{n}") == f"{n}\n"
    nodes, folders = zip(*map(str.split, lab.read("err").splitlines()), strict=True)
    assert (len(set(nodes)), len(set(folders))) == (2, 4)
    names = "JobUniverse", "MinHosts", "RequestCpus", "RequestMemory", "ExitCode"
    assert lab.run("condor_history", job, "-af", *names).stdout == "11 4 3 300 3\n"
    assert not list(lab.work.glob("_condor*"))


def test_what_could_not_run_is_refused(small):
    small.write("wrapper", "#!/bin/sh\n# sshd.sh\n$(condor_config_val libexec)/condor_chirp x\n")
    for lines, said in [
        ("machine_count =", "needs a machine_count"),
        ("machine_count = 0", "from 1 to 10000"),
        ("machine_count = <many>", "job.sub:4: machine_count"),
        ("executable = wrapper", "needs HTCondor's condor_chirp"),
        ("queue", "only one queue statement"),
        ("executable = task.$(Node)", "_CONDOR_PROCNO"),
        ("docker_image = debian", "berth step"),
        ("transfer_input_files = part$(Node)/data", "data.$(Node)"),
        ('transfer_output_remaps = "out = out.$(Node)"', "data.$(Node)"),
    ]:
        text = f"universe = parallel\nexecutable = /bin/true\nmachine_count = 2\n{lines}\nqueue"
        small.write("job.sub", text)
        assert said in small.refusal("condor_submit", "job.sub"), lines
    assert small.json("jobs", "--all") == []


@pytest.mark.full
@TRANSFERS
def test_the_job_ends_with_its_first_node(small, transfer):
    pid = small.work / "pid"
    script = f"""
        if [ $_CONDOR_PROCNO = 1 ]; then echo o; echo e >&2; echo $$ >{pid}; exec sleep 600; fi
        until [ -s {pid} ]; do sleep 0.02; done
        kill -USR1 $$
        """
    keys = "machine_count = 2\noutput = out.$(Node)\nerror = out.$(Node)\n"
    job = parallel(small, script, f"{keys}should_transfer_files = {transfer}")
    assert small.ended(job)["signal"] == 10
    assert not is_alive(int(small.read("pid")))
    assert sorted(small.read("out.1").split()) == ["e", "o"]


@pytest.mark.full
def test_named_outputs_come_from_any_node_and_the_first_node_wins(lab):
    (lab.work / "results").mkdir()
    lab.write("results/old", "old\n")
    (lab.work / "big").write_bytes(os.urandom(5 << 20))
    job = parallel(
        lab,
        """
        n=$_CONDOR_PROCNO
        echo $n >results/$n; echo $n >same; echo $n >unnamed; cp big copy.$n; echo said $n
        [ $n != 2 ] || echo new >results/old
        """,
        """
        machine_count = 3
        request_cpus = 8
        output = out.$(Node)
        should_transfer_files = YES
        transfer_input_files = results, big
        transfer_output_files = results, same, copy.$(Node)
        transfer_output_remaps = "copy.$(Node) = copies/$(Node)"
        +ParallelShutdownPolicy = "WAIT_FOR_ALL"
        """,
    )
    assert lab.ended(job)["state"] == "completed"
    for n in range(3):
        assert (lab.read(f"results/{n}"), lab.read(f"out.{n}")) == (f"{n}\n", f"said {n}\n")
        assert (lab.work / f"copies/{n}").read_bytes() == (lab.work / "big").read_bytes()
    assert (lab.read("same"), lab.read("results/old")) == ("0\n", "new\n")
    assert not (lab.work / "unnamed").exists()


@pytest.mark.full
def test_no_node_starts_unless_all_can(small):
    small.write("in.0", "")
    job = parallel(small, "touch ran", "machine_count = 2\ninput = in.$(Node)\nerror = err")
    assert small.ended(job)["exit_code"] == 126
    assert "node 1, on n1: cannot open in.1" in small.read("err")
    assert not (small.work / "ran").exists()


@pytest.mark.full
def test_removing_the_job_stops_every_node_and_keeps_their_output(lab):
    script = f"echo said; echo $$ >{lab.work}/pid.$_CONDOR_PROCNO; exec sleep 600"
    keys = "machine_count = 2\nrequest_cpus = 8\noutput = out.$(Node)\nshould_transfer_files = YES"
    job = parallel(lab, script, keys)
    eventually(lambda: len(list(lab.work.glob("pid.*"))) == 2)
    eventually(lambda: lab.berth("logs", job) == "said\n")
    assert lab.run("condor_q", job, "-af", "RequestMemory").stdout == "8192\n"
    lab.run("condor_rm", job)
    assert lab.ended(job)["state"] == "cancelled"
    assert not any(is_alive(int(lab.read(f"pid.{n}"))) for n in range(2))
    assert lab.read(f"{lab.berth('fetch', job).strip()}/_condor_stdout.1") == "said\n"


@pytest.mark.full
def test_requests_are_for_each_slot_and_can_be_edited(lab):
    keys = "machine_count = 4\nrequest_gpus = 1\nrequest_memory = 1GB\nrequest_disk = 1MB\n"
    keys += 'hold = true\noutput = out\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
    job = parallel(lab, "echo $BERTH_NODE $CUDA_VISIBLE_DEVICES", keys)
    lab.run("condor_qedit", job, "RequestMemory", "4096", "RequestCpus", "2")
    wanted = {"processes": 4, "cpus_per_process": 2, "memory_per_cpu_bytes": 2 << 30}
    assert lab.job(job)["request"].items() >= wanted.items()
    lab.run("condor_release", job)
    assert lab.ended(job)["state"] == "completed"
    seen = set(lab.read("out").splitlines())
    assert len(seen) == 4 and all(re.fullmatch(r"n[12] [^,]+", line) for line in seen)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["openmpi", "mpich"])
def test_an_mpi_program_forms_one_world(lab, kind):
    compile_all_reduce(lab, kind)
    keys = "machine_count = 4\nrequest_cpus = 4\ngetenv = true\noutput = out\nerror = err\n"
    keys += "should_transfer_files = YES\ntransfer_input_files = sum"
    assert lab.ended(parallel(lab, "exec ./sum", keys))["state"] == "completed", lab.read("err")
    sums = sorted(re.sub(r" n\d", "", line) for line in lab.read("out").splitlines())
    assert sums == [f"{rank}/4 30" for rank in range(4)]


@pytest.mark.full
def test_files_are_transferred_if_any_node_needs_that(cluster):
    cluster.up(
        "[node n[1-2]]\ncpus = 1\nmemory = 4G\nfile_domain = a\n[node n2]\nfile_domain = b\n"
    )
    keys = 'machine_count = 2\noutput = out\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
    assert cluster.ended(parallel(cluster, "pwd", keys))["state"] == "completed"
    folders = set(cluster.read("out").split())
    assert len(folders) == 2 and str(cluster.work) not in folders


@pytest.mark.full
@pytest.mark.isolated
def test_files_travel_between_two_machines_with_their_own_networks(cluster):
    machines = Machine(cluster, "n1", 1), Machine(cluster, "n2", 2)
    try:
        cluster.up(None, "--listen", f"{machines[0].gateway}:0")
        for machine in machines:
            machine.run("ip", "link", "set", "lo", "up")
            machine.join()
        cluster.write("data", "d\n")
        cluster.write("task", "#!/bin/sh\nreadlink /proc/self/ns/net; cp data made.$1")
        cluster.write(
            "job.sub",
            """
            universe = parallel
            executable = task
            arguments = $(Node)
            machine_count = 2
            request_memory = 100
            output = out.$(Node)
            transfer_input_files = data
            queue
            """,
        )
        job = cluster.berth("submit", "--nodes", "2", "--on", "n1,n2", "job.sub", user="first")
        assert cluster.ended(job.strip())["state"] == "completed"
        assert cluster.read("made.0") == cluster.read("made.1") == "d\n"
        assert cluster.read("out.0") != cluster.read("out.1") != ""
    finally:
        for machine in machines:
            subprocess.run(["ip", "link", "delete", machine.wire], check=True)
