"""srun, salloc and berth step, and jobs on several nodes."""

import os
import signal
from pathlib import Path

import pytest
from harness import GATE, PATIENCE_S, eventually, is_alive
from slurm_rig import batch, sbatch
from terminal_rig import Terminal

# Each task notes its pid and waits.
WAITER = f"echo $$ >pid$SLURM_PROCID; {GATE}"


def srun(cluster, options, line, **more):
    """The sorted lines that the tasks print."""
    done = cluster.run("srun", *options.split(), "sh", "-c", line, **more)
    return sorted(done.stdout.splitlines())


def pids(cluster, count):
    return [int(eventually(lambda n=n: cluster.read(f"pid{n}"))) for n in range(count)]


def sacct(cluster, job, fields):
    return cluster.run("sacct", "-nP", "-j", job, "-o", fields).stdout.splitlines()


def test_ranks_go_to_nodes_in_blocks_in_turn_or_in_planes(lab):
    def nodes(order):
        ranks = srun(lab, f"-w n1,n2 -n 6 -N 2 -m {order}", "echo $SLURM_PROCID $SLURMD_NODENAME")
        return "".join(line[-1] for line in ranks)

    assert [nodes(order) for order in ("block", "cyclic", "plane=2")] == [
        "111222",
        "121212",
        "112212",
    ]


def test_the_status_is_the_highest_and_is_the_jobs_own(lab):
    done = lab.run("srun", "-n", 3, "sh", "-c", "exit $((SLURM_PROCID * 2))", status=4)
    assert "task 2: Exited with exit code 4" in done.stderr
    assert (lab.ended(1)["state"], lab.job(1)["exit_code"]) == ("failed", 4)
    assert "No such file" in lab.run("srun", "./absent", status=127).stderr


def test_a_program_is_looked_for_on_the_path_and_then_in_the_folder(small):
    for name in ("a.out", "echo"):
        small.write(name, "#!/bin/sh\necho local\n")
    assert small.run("srun", "a.out").stdout == "local\n"
    assert small.run("srun", "echo", "system").stdout == "system\n"


def test_every_task_gets_all_of_a_long_input_and_lines_are_never_mixed(lab):
    text = "".join(f"line {number} {'x' * (number % 200)}\n" for number in range(20000))
    out = lab.run("srun", "-N", 2, "-n", 3, "--label", "cat", input=text).stdout
    for rank in range(3):
        own = [line[3:] for line in out.splitlines(True) if line.startswith(f"{rank}: ")]
        assert "".join(own) == text


def test_one_task_passes_any_bytes_through(small):
    data = bytes(range(256)) * 4096
    assert small.run("srun", "cat", input=data, text=False).stdout == data


def test_input_goes_to_one_task_to_none_or_comes_from_a_file(lab):
    count = "echo $SLURM_PROCID $(wc -c)"
    lab.write("three", "abc")
    assert srun(lab, "-N 2 -i 1", count, input="hello") == ["0 0", "1 5"]
    assert srun(lab, "-N 2 -i none", count, input="hello") == ["0 0", "1 0"]
    assert srun(lab, "-N 2 -i three", count) == ["0 3", "1 3"]


def test_output_goes_to_a_file_for_the_step_for_each_node_or_for_each_task(lab):
    line = "echo $SLURM_PROCID; echo e >&2"
    for pattern in ("%j.%s", "%N", "%2t"):
        assert srun(lab, f"-w n1,n2 -n 4 -N 2 -o out-{pattern} -e /dev/null", line) == []
    written = {path.name: sorted(path.read_text().split()) for path in lab.work.glob("out-*")}
    assert written == {
        "out-1.0": ["0", "1", "2", "3"],
        "out-n1": ["0", "1"],
        "out-n2": ["2", "3"],
        **{f"out-0{rank}": [str(rank)] for rank in range(4)},
    }


def test_both_streams_share_a_file_that_is_named_once(small):
    for pattern, name in (("log", "log"), ("log%t", "log0")):
        small.write(name, "what an earlier run left, which is longer")
        srun(small, f"-o {pattern}", "echo out; echo err >&2")
        assert sorted(small.read(name).split()) == ["err", "out"]


def test_a_reader_that_goes_away_ends_the_step(small):
    assert small.run("sh", "-c", "srun -n 2 yes | head -n 1").stdout == "y\n"
    assert small.ended(1)["state"] == "failed"


def test_each_task_sees_its_own_gpus(lab):
    show = "echo $SLURM_PROCID $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES"
    assert srun(lab, "-n 4 --gpus-per-task=1", show) == ["0 n1 0", "1 n1 1", "2 n2 0", "3 n2 1"]
    assert srun(lab, "-n 2 --gres=gpu:a100:2", show) == ["0 n1 0,1", "1 n1 0,1"]
    assert srun(lab, "-G a100:2 --ntasks-per-gpu=2", show) == [
        "0 n1 0",
        "1 n1 0",
        "2 n1 1",
        "3 n1 1",
    ]


def test_a_map_gives_each_task_a_chosen_gpu(lab):
    script = """
        srun -l printenv CUDA_VISIBLE_DEVICES | sort
        srun --gpu-bind=map_gpu:0,2 true || :"""
    *shown, refusal = batch(lab, "-N 1 -n 3 --gres=gpu:2 --gpu-bind=map_gpu:1,0", script)
    assert shown == ["0: 1", "1: 0", "2: 1"] and "none is number '2'" in refusal


def test_steps_wait_for_each_other_unless_they_overlap(small):
    script = f"""
        srun sh -c 'touch first; {GATE}; echo first' &
        until [ -e first ]; do sleep 0.02; done
        srun -Q echo second &
        srun --immediate true 2>/dev/null || echo busy
        srun --overlap echo beside
        touch go; wait"""
    assert batch(small, "-c 2", script) == ["busy", "beside", "first", "second"]


def test_many_small_steps_share_out_a_job(lab):
    script = """
        for i in $(seq 24); do srun -Q --exact -N 1 -n 1 printenv SLURM_STEP_ID & done | sort -n
        srun -n 5 true || :"""
    *numbers, refusal = batch(lab, "-N 2 -n 4", script)
    assert numbers == [str(number) for number in range(24)]
    assert "asks for 5 CPUs, and the job has 4" in refusal


def test_a_node_list_says_which_of_the_jobs_nodes_a_step_must_have(lab):
    script = "srun -w n2 printenv SLURMD_NODENAME | sort; srun -w n2 -n 1 printenv SLURMD_NODENAME"
    assert batch(lab, "-w n1,n2", script) == ["n1", "n2", "n2"]


def test_a_step_takes_the_environment_and_folder_of_its_srun(lab):
    script = """
        export LATER=set; mkdir sub; cd sub
        srun -w n2 -N 1 -n 1 sh -c 'echo $LATER ${PWD##*/}; test -d $TMPDIR'
        srun -N 1 -n 1 --export=NONE /bin/sh -c 'echo ${LATER-unset} $SLURM_JOB_ID'"""
    assert batch(lab, "-w n1,n2", script) == ["set sub", "unset 1"]


def test_a_job_submitted_from_a_step_inherits_none_of_its_allocation(lab):
    lab.write("inner.sh", "#!/bin/sh\nenv >inner; srun -l printenv SLURM_CPUS_ON_NODE\n")
    options = "-N 2 --ntasks-per-node=2 -c 2 --mem=3G --gres=gpu:2 -m cyclic -A physics -J outer"
    batch(lab, options, "srun sh -c '[ $SLURM_PROCID != 3 ] || sbatch -o inner.out inner.sh'")
    assert lab.ended(2)["state"] == "completed"
    inherited = lab.read("inner")
    sbatch(lab, "--wait", "-o", "/dev/null", "inner.sh")

    def names(text):
        prefixes = "SLURM", "PMI", "CUDA", "BERTH"
        return {line.split("=")[0] for line in text.splitlines() if line.startswith(prefixes)}

    assert names(inherited) == names(lab.read("inner"))
    assert lab.read("inner.out") == "0: 1\n"


def test_multi_prog_gives_each_rank_its_program(small):
    small.write(
        "ranks", "\ufeff# a comment\r\n0\techo 'lead $HOME'\r\n2-3 echo %t %o\r\n* echo rest\r\n"
    )
    out = small.run("srun", "-n", 4, "-l", "--multi-prog", "ranks").stdout
    assert sorted(out.splitlines()) == ["0: lead $HOME", "1: rest", "2: 2 0", "3: 3 1"]


def test_pty_gives_the_first_task_a_terminal_with_its_size_and_keys(small):
    script = """trap 'stty size' WINCH; trap 'exit 7' INT; stty size
        read line; echo "got $line"; while :; do sleep 0.02; done"""
    terminal = Terminal(small, "srun", "--pty", "sh", "-c", script)
    terminal.expect(b"30 90")
    terminal.type(b"hellp\x7fo\r")
    terminal.expect(b"got hello")
    terminal.resize(50, 120)
    terminal.expect(b"50 120")
    terminal.type(b"\x03")
    assert terminal.finish() == 7


def test_srun_passes_on_signals_and_a_termination_cancels_its_job(lab):
    line = f"trap 'touch got$SLURM_PROCID' USR1; {WAITER}"
    process = lab.start("srun", "-N", 2, "sh", "-c", line)
    tasks = pids(lab, 2)
    process.send_signal(signal.SIGUSR1)
    eventually(lambda: len(list(lab.work.glob("got*"))) == 2)
    process.terminate()
    assert process.wait(PATIENCE_S) == 128 + signal.SIGTERM
    assert lab.ended(1)["state"] == "cancelled" and not any(map(is_alive, tasks))


def test_an_interrupt_while_it_waits_takes_the_job_out_of_the_queue(small):
    process = small.start("srun", "--hold", "true")
    assert "queued and waiting" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE_S) == 1
    assert small.job(1)["state"] == "cancelled"


def test_scancel_stops_one_step_and_the_job_goes_on(lab):
    job = sbatch(lab, "-N", 2, "-o", "out", "--wrap", f"srun sh -c '{WAITER}'; echo status $?")
    pids(lab, 2)
    assert lab.run("squeue", "-hs", "-o", "%i").stdout.split() == [f"{job}.batch", f"{job}.0"]
    lab.run("scancel", f"{job}.0")
    assert lab.ended(job)["state"] == "completed"
    assert lab.read("out").endswith("status 143\n")
    assert sacct(lab, job, "JobID,State")[2] == f"{job}.0|CANCELLED"


def test_a_cancel_reaches_every_node_and_frees_them_only_afterwards(lab):
    job = sbatch(lab, "-N", 3, "--wrap", f"srun sh -c 'trap \"\" TERM; {WAITER}'")
    tasks = pids(lab, 3)
    lab.run("scancel", job)
    assert lab.ended(job)["state"] == "cancelled"
    assert not any(map(is_alive, tasks))
    assert [lab.node(f"n{number}")["cpus_used"] for number in (1, 2, 3)] == [0, 0, 0]
    eventually(lambda: not list(lab.state.glob("nodes/*/spool/[0-9]*")))


def test_the_warning_signal_reaches_the_tasks_on_every_node(lab):
    lab.write("task", f"#!/bin/sh\ntrap 'echo warned; exit 0' USR1; {WAITER}\n")
    job = sbatch(lab, "-N", 2, "-t", 60, "--signal=USR1@60", "-o", "out", "--wrap", "srun ./task")
    pids(lab, 2)
    lab.run("scontrol", "update", f"JobId={job}", "TimeLimit=1")
    assert lab.ended(job)["state"] == "completed"
    assert lab.read("out").split().count("warned") == 2


def test_the_prolog_and_epilog_run_on_every_node(lab):
    note = lab.write("note", f"#!/bin/sh\necho $1 $BERTH_NODE >>{lab.work}/log\n")
    lab.configure(f"[cluster]\nprolog = {note} before\nepilog = {note} after\n")
    batch(lab, "-w n1,n2", "srun true")
    assert sorted(lab.read("log").splitlines()) == [
        "after n1",
        "after n2",
        "before n1",
        "before n2",
    ]


def test_a_prolog_that_fails_on_another_node_stops_the_job_with_the_cause(lab):
    check = lab.write("check", "#!/bin/sh\n[ $BERTH_NODE != n2 ] || { echo no disk; exit 1; }\n")
    lab.configure(f"[cluster]\nprolog = {check}\n")
    job = lab.ended(sbatch(lab, "-w", "n1,n2", "--wrap", GATE))
    assert job["state"] == "failed" and "on n2" in job["message"] and "no disk" in job["message"]


def test_the_cause_of_such_a_stop_outlasts_the_controller(lab):
    fails = "until [ -e began ]; do sleep 0.02; done; echo no disk; exit 1"
    check = lab.write("check", f"#!/bin/sh\ncd {lab.work}; [ $BERTH_NODE = n2 ] || exit 0; {fails}")
    lab.configure(f"[cluster]\nprolog = {check}\nkill_grace = 10m\n")
    script = f"trap 'touch stopped' TERM; echo $$ >began; {GATE}; exit 1"
    job = sbatch(lab, "-w", "n1,n2", "--wrap", script)
    eventually(lambda: (lab.work / "stopped").exists())
    lab.kill("berthd", "n1", "n2")
    # The first node's result is then all that the next controller hears of it.
    (lab.state / f"nodes/n2/spool/{job}.1").unlink()
    check.write_text("#!/bin/sh\n")
    lab.open_gate()
    eventually(lambda: not is_alive(int(lab.read("began"))))
    ended = lab.up().ended(job)
    assert ended["outcome"] == "lost" and "no disk" in ended["message"]


@pytest.mark.parametrize("in_a_script", [False, True])
def test_a_step_and_its_output_survive_the_death_of_every_daemon(lab, in_a_script):
    words = "srun", "-w", "n1,n2", "-l", "sh", "-c", f"echo before; {WAITER}; echo after; exit 3"
    if in_a_script:
        lab.write("job.sh", '#!/bin/sh\nexec "$@" >out\n')
        sbatch(lab, "-w", "n1,n2", "job.sh", *words)
    else:
        lab.start("sh", "-c", 'exec "$@" >out', "sh", *words)
    tasks = pids(lab, 2)
    lab.kill("berthd", "n1", "n2")
    lab.open_gate()
    eventually(lambda: not any(map(is_alive, tasks)))
    assert lab.up().ended(1)["exit_code"] == 3
    assert sorted(lab.read("out").splitlines()) == [
        "0: after",
        "0: before",
        "1: after",
        "1: before",
    ]
    assert sacct(lab, 1, "JobID,State,ExitCode")[-1] == "1.0|FAILED|3:0"


def test_a_job_fails_when_a_node_of_its_step_stays_silent(lab):
    lab.configure("[cluster]\nnode_timeout = 2s\n")
    job = sbatch(lab, "-w", "n1,n2", "--wrap", f"srun sh -c '{WAITER}'")
    tasks = pids(lab, 2)
    lab.kill("n2")
    assert "on n2" in lab.ended(job)["message"]
    assert sacct(lab, job, "State")[0] == "NODE_FAIL"
    lab.up()
    eventually(lambda: not any(map(is_alive, tasks)))
    assert srun(lab, "-w n2", "echo back") == ["back"]


def test_a_step_whose_watcher_is_killed_leaves_nothing_running(small):
    process = small.start("srun", "sh", "-c", f"echo $PPID >watcher; {WAITER}")
    (task,) = pids(small, 1)
    os.kill(int(small.read("watcher")), signal.SIGKILL)
    assert process.wait(PATIENCE_S) == 1 and "lost" in process.stderr.read()
    assert small.ended(1)["state"] == "failed" and not is_alive(task)


def test_salloc_holds_a_job_for_as_long_as_its_command_runs(lab):
    line = "echo $SLURM_JOB_NAME $SLURM_NODELIST; srun printenv SLURMD_NODENAME | sort; exit 4"
    done = lab.run("salloc", "-w", "n1,n2", "sh", "-c", line, status=4)
    assert done.stdout == "interactive n[1-2]\nn1\nn2\n"
    assert "Granted job allocation 1" in done.stderr
    assert lab.ended(1)["exit_code"] == 4


def test_salloc_says_when_its_job_is_taken_away(small):
    process = small.start("salloc", "-Q", "--kill-command", "sh", "-c", f"touch began; {GATE}")
    eventually((small.work / "began").exists)
    small.run("scancel", 1)
    assert process.wait(PATIENCE_S) == 128 + signal.SIGTERM
    assert "has been revoked" in process.stderr.read()


def test_berth_step_needs_no_dialect(lab):
    show = "echo $BERTH_STEP $BERTH_RANK/$BERTH_PROCESSES $BERTH_NODE $CUDA_VISIBLE_DEVICES"
    step = "berth", "step", "--processes", 4, "--gpus", 1, "--", "sh", "-c", show
    out = lab.berth("run", "--nodes", 2, "--cpus", 2, "--gpus", 2, "--", *step)
    assert sorted(out.splitlines()) == ["0 0/4 n1 0", "0 1/4 n1 1", "0 2/4 n2 0", "0 3/4 n2 1"]


def test_a_step_is_stopped_at_its_own_time_limit(small):
    job = small.submit(GATE)
    small.started(job)
    done = small.run("berth", "step", "--job", job, "--time", "1s", "sleep", 600, status=143)
    assert "time limit" in done.stderr and small.job(job)["state"] == "running"


@pytest.mark.isolated
def test_only_the_owner_starts_a_step_and_it_runs_as_her(lab):
    job = sbatch(
        lab, "-N", 2, "--wrap", f"srun sh -c 'id -un >who$SLURM_PROCID; {WAITER}'", user="first"
    )
    pids(lab, 2)
    assert lab.read("who0") == lab.read("who1") == "first\n"
    for user in ("second", "root"):
        lab.refusal("srun", f"--jobid={job}", "--overlap", "true", user=user)
    assert "belongs to first" in lab.refusal("scancel", f"{job}.0", user="second")


def test_a_step_has_what_the_script_has_set_since(lab):
    script = """export STAGE=2 SLURM_JOB_TMP=mine SLURM_JOB_NAME=bash; ulimit -Ss 65536
        srun -n1 bash -c 'echo $STAGE $SLURM_JOB_TMP $SLURM_JOB_NAME $(ulimit -s)'
        srun -c2 echo as many as fit"""
    assert (
        batch(lab, "-c 4 --export=ALL,STAGE=1", script)
        == ["2 mine bash 65536"] + ["as many as fit"] * 2
    )


def test_what_a_task_leaves_may_finish_its_output(lab):
    assert (
        lab.run("srun", "bash", "-c", "echo late > >(read x; sleep 0.1; echo $x)").stdout
        == "late\n"
    )


@pytest.mark.parametrize(
    ("options", "gpus"),
    [
        ("-O -n2 --gpus-per-task=1", ["0", "1"]),
        ("-n2 --gres=gpu:2 --gpu-bind=single:2", ["0", "0"]),
        ("-n2 --gres=gpu:2 --gpu-bind=per_task:2", ["0,1", "0,1"]),
    ],
)
def test_gpus_are_bound_as_asked(lab, options, gpus):
    assert srun(lab, f"-w n1 -N1 {options}", "echo $CUDA_VISIBLE_DEVICES") == gpus


def test_a_killed_srun_frees_its_step_at_once(lab):
    script = f"""srun sh -c '{WAITER}' & until [ -s pid0 ]; do sleep 0.02; done
        kill -9 $!; srun echo next"""
    assert "next" in batch(lab, "-n1", script)


def test_a_windows_script_and_an_empty_id_are_refused_with_the_cause(lab):
    assert "Windows line endings" in lab.refusal("srun", lab.write("a.sh", b"#!/bin/sh\r\n"))
    assert "byte-order mark" in lab.refusal("srun", lab.write("b.sh", b"\xef\xbb\xbf#!/bin/sh\n"))
    job = sbatch(lab, "--hold", "--mail-user=", "--reservation=", "--wrap", "true")
    assert "Invalid job id" in lab.refusal("scancel", "-t", "PD", "")
    assert lab.job(job)["state"] == "pending"


def test_an_unlimited_stack_stays_unlimited_in_a_step(lab):
    assert batch(lab, "-n1", "ulimit -s unlimited; srun bash -c 'ulimit -s'") == ["unlimited"]


@pytest.mark.parametrize("command", ["berth step --", "srun"])
def test_a_step_that_is_asked_for_during_an_outage_waits_for_its_end(small, command):
    job = small.submit(f"touch began; {GATE}; {command} echo stepped & echo $! >pid; wait $!")
    eventually((small.work / "began").exists)
    small.kill("berthd")
    small.open_gate()
    wait_channel = Path(f"/proc/{eventually(lambda: small.read('pid')).strip()}/wchan")
    eventually(lambda: "nanosleep" in wait_channel.read_text())
    assert small.up().ended(job)["state"] == "completed"
    assert small.berth("logs", job) == "stepped\n"


def test_a_step_that_starts_as_its_job_ends_does_not_hold_the_job(lab):
    late = "trap 'srun -n1 sleep 600' TERM; touch ready; while :; do sleep 0.02; done"
    line = f'sh -c "{late}" & until [ -e ready ]; do sleep 0.02; done'
    job = int(lab.run("sbatch", "--parsable", "--wrap", line).stdout)
    assert lab.ended(job)["state"] == "completed"
