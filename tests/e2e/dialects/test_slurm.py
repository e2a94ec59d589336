"""sbatch, squeue and scancel."""

import pytest
from harness import GATE, ME
from slurm_rig import sbatch, squeue


def test_an_everyday_script_runs_unchanged(lab):
    lab.write(
        "train.sh",
        """
        #!/bin/bash
        #SBATCH --job-name="fit one"   # a comment
        #SBATCH -p short -t 0:30:00 -c4
        #SBATCH --mem=2gb --gres=gpu:a100:2
        #SBATCH --out=%j.log
         #SBATCH --time=indented-so-ignored
        echo $SLURM_JOB_ID $SLURM_JOB_NAME $SLURM_JOB_PARTITION $SLURM_NODELIST $SLURM_CLUSTER_NAME
        echo $SLURM_CPUS_PER_TASK $SLURM_MEM_PER_NODE $CUDA_VISIBLE_DEVICES ${SLURM_NTASKS-unset}
        echo $SLURM_SUBMIT_DIR $SLURM_JOB_USER "$@"
        #SBATCH --no-such-option
        """,
    )
    assert lab.run("sbatch", "train.sh", "-J", "x").stdout == "Submitted batch job 1\n"
    assert lab.ended(1)["time_limit_s"] == 1800
    assert lab.read("1.log").splitlines() == [
        "1 fit one short n1 lab",
        "4 2048 0,1 unset",
        f"{lab.work} {ME} -J x",
    ]


def test_berth_submit_reads_sbatch_lines_too(lab):
    lab.write(
        "a.sh",
        "#!/bin/sh\n#SBATCH -c 2 -t 5\n#BERTH --gpus 0.5\necho $SLURM_CPUS_ON_NODE $BERTH_GPUS\n",
    )
    job = lab.ended(int(lab.berth("submit", "--time", "9m", "a.sh")))
    assert (job["time_limit_s"], lab.read("slurm-1.out")) == (540, "2 0.5\n")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("-t 90", {"time_limit_s": 5400}),
        ("-t 5:01", {"time_limit_s": 360}),
        ("-t 1-12", {"time_limit_s": 129600}),
        ("--mem=1500K", {"memory_bytes": 2 << 20}),
        ("--mem=0", {"all_memory": True}),
        ("--gres=gpu", {"gpus": 1}),
        ("--gres=gpu:v100", {"gpus": 1, "gpu_type": "v100"}),
        ("-G 3", {"total_gpus": 3}),
        ("-G 2 --cpus-per-gpu=3 --mem-per-gpu=1G", {"cpus": 6, "memory_bytes": 2 << 30}),
        ("-N 2-3 --ntasks-per-node=2", {"nodes": 2, "max_nodes": 3, "processes_per_node": 2}),
        ("-C fast", {"features": ["fast"]}),
        ("--signal=B:USR1@90", {"warn_signal": 10, "warn_before_s": 90}),
    ],
)
def test_options_mean_what_they_do_in_slurm(lab, words, expected):
    request = lab.job(sbatch(lab, "-H", *words.split(), "--wrap", "true"))["request"]
    assert expected.items() <= request.items()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-t 1h", "not a time limit"),
        ("--mem=1.5G", "not an amount of memory"),
        ("--cpus=2", "could mean"),
        ("--time=5 stray", "'stray' is not an option"),
        ("--no-such-option", "unknown option"),
        ("-d whenever:1", "cannot wait for"),
    ],
)
def test_a_bad_directive_refuses_the_script(lab, line, cause):
    lab.write("a.sh", f"#!/bin/sh\n#SBATCH {line}\n")
    said = lab.refusal("sbatch", "a.sh")
    assert "a.sh:2" in said and cause in said
    assert squeue(lab) == []


def test_an_option_without_effect_is_named(lab):
    assert "--cpu-freq is ignored" in lab.run("sbatch", "--cpu-freq=low", "--wrap", "true").stderr


def test_the_command_line_beats_the_environment_which_beats_the_script(lab):
    lab.write("a.sh", "#!/bin/sh\n#SBATCH -J script -t 1 -A script --mem=1G\n")
    env = {"SBATCH_JOB_NAME": "variable", "SBATCH_TIMELIMIT": "2"}
    job = lab.job(sbatch(lab, "-H", "-t", 3, "--mem-per-cpu=2G", "a.sh", env=env))
    assert (job["account"], job["name"], job["time_limit_s"], job["memory_bytes"]) == (
        "script",
        "variable",
        180,
        2 << 30,
    )


def test_wait_returns_the_exit_status_and_the_script_may_come_on_stdin(lab):
    lab.run("sbatch", "--wait", input="#!/bin/sh\necho $SLURM_JOB_NAME\nexit 3\n", status=3)
    assert lab.read("slurm-1.out") == "sbatch\n"


def test_export_chooses_the_environment(lab):
    line = "echo ${ONE-unset} ${TWO-unset} ${NEW-unset} $USER"
    lab.run("sbatch", "-W", "--export=TWO,NEW=a=b", "--wrap", line, env={"ONE": "1", "TWO": "2"})
    assert lab.read("slurm-1.out") == f"unset 2 a=b {ME}\n"


def test_array_tasks_know_their_array(lab):
    line = "echo $SLURM_ARRAY_JOB_ID $SLURM_ARRAY_TASK_ID $SLURM_ARRAY_TASK_COUNT"
    line += " $SLURM_ARRAY_TASK_STEP"
    lab.run("sbatch", "-W", "--array=2-8:3", "--wrap", line)
    assert [lab.read(f"slurm-1_{index}.out") for index in (2, 8)] == ["1 2 3 3\n", "1 8 3 3\n"]


def test_a_dependency_that_can_never_be_met_stays_pending(lab):
    job = sbatch(lab, "-d", f"afterok:{sbatch(lab, '--wrap', 'false')}", "--wrap", "true")
    lab.becomes(job, reason="dependency_failed")
    assert squeue(lab, "-o", "%t %r") == ["PD DependencyNeverSatisfied"]


def test_squeue_prints_slurms_columns(lab):
    running = sbatch(lab, "-J", "a-long-job-name", "-N", 2, "-t", 90, "--wrap", GATE)
    held = sbatch(lab, "-H", "-a", "1-3,9%2", "-p", "short", "--wrap", "true")
    lab.started(running)
    heading = lab.run("squeue").stdout.splitlines()[0]
    assert (
        heading
        == "             JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)"
    )
    assert squeue(lab, "-o", "%i|%.4j|%6P|%T|%l|%D|%R") == [
        f"{running}|a-lo|main  |RUNNING|1:30:00|2|n[1,3]",
        f"{held}_[1-3,9%2]|wrap|short |PENDING|1:00:00|1|(JobHeldUser)",
    ]
    assert squeue(lab, "-r", "-j", held, "-o", "%K", "-S", "-K") == ["9", "3", "2", "1"]
    assert squeue(lab, "--me", "-t", "R", "-o", "%i") == [str(running)]
    assert "Invalid job id specified" in lab.refusal("squeue", "-j", 999)


def test_scancel_takes_ids_tasks_and_filters(lab):
    array = sbatch(lab, "-H", "-a", "1-6", "--wrap", "true")
    named, running = sbatch(lab, "-H", "-J", "x", "--wrap", "true"), sbatch(lab, "--wrap", GATE)
    lab.started(running)
    lab.run("scancel", f"{array}_2", f"{array}_[4-6]", 999)
    lab.run("scancel", "--name=x")
    assert "every job" in lab.refusal("scancel", "--name=")
    assert squeue(lab, "-o", "%i") == [f"{array}_[1,3]", str(running)]
    lab.run("scancel", "-u", ME, "--state=pending")
    assert squeue(lab, "-o", "%i") == [str(running)]
    assert squeue(lab, "-t", "all", "-j", named, "-o", "%t") == ["CA"]


def test_a_windows_script_with_continued_directives_runs_as_a_clean_one(lab):
    text = "\ufeff#!/bin/sh\r\n#SBATCH\t-J café \\\r\n#SBATCH -c 2\r\n"
    lab.write("a.sh", text + "echo $SLURM_JOB_NAME $SLURM_CPUS_ON_NODE $HOSTNAME $ENVIRONMENT\r\n")
    lab.run("sbatch", "--wait", "-w", "n2", "a.sh")
    assert (lab.work / "slurm-1.out").read_bytes().decode() == "café 2 n2 BATCH\n"


def test_no_time_limit_is_asked_for_and_never_taken_for_the_default(lab):
    lab.configure("[queue open]\ndefault_time = 5m\n")
    for limit in ("0", "UNLIMITED"):
        job = sbatch(lab, "-H", "-p", "open", "-t", limit, "--wrap", "true")
        assert squeue(lab, "-j", job, "-o", "%l %L") == ["UNLIMITED UNLIMITED"]
        assert "allows 2d" in lab.refusal("sbatch", "-t", limit, "--wrap", "true")


def test_the_number_of_tasks_wins_over_counts_that_contradict_it(lab):
    for words, nodes in (("-N 1 -n 4 --ntasks-per-node=2", "1 4"), ("-N 3 -n 2", "2 2")):
        done = lab.run("sbatch", "-H", "--parsable", *words.split(), "--wrap", "true")
        assert "warning" in done.stderr
        assert squeue(lab, "-j", int(done.stdout), "-o", "%D %C") == [nodes]


def test_singleton_aftercorr_and_a_delay_after_a_start(lab):
    first = sbatch(lab, "-J", "x", "--wrap", GATE)
    second = sbatch(lab, "-J", "x", "-d", "singleton", "--wrap", "true")
    late = sbatch(lab, "-d", f"after:{first}+30", "--wrap", "true")
    array = sbatch(lab, "-a", "0-1", "--wrap", "exit $SLURM_ARRAY_TASK_ID")
    paired = sbatch(lab, "-a", "0-1", "-d", f"aftercorr:{array}", "--wrap", "true")
    assert lab.ended(f"{paired}_0")["state"] == "completed"
    lab.becomes(f"{paired}_1", reason="dependency_failed")
    assert lab.job(second)["reason"] == "dependency"
    lab.open_gate()
    assert lab.ended(second)["started_ms"] >= lab.job(first)["ended_ms"]
    assert lab.job(late)["state"] == "pending"


def test_a_job_that_names_a_reservation_runs_on_its_nodes(lab):
    lab.berth("reserve", "add", "class", "--nodes", "n2", "--users", ME, "--for", "1h")
    assert lab.ended(sbatch(lab, "--reservation=class", "--wrap", "true"))["nodes"] == "n2"
    assert "absent" in lab.refusal("sbatch", "--reservation=absent", "--wrap", "true")


def test_pbs_lines_are_read_unless_they_are_to_be_ignored(lab):
    lab.write(
        "a.sh",
        """
        #!/bin/sh
        #PBS -N old -q short -j oe -V
        #PBS -l nodes=2:ppn=3,walltime=00:20:00,mem=2gb,vmem=1gb
        """,
    )
    assert "vmem=1gb is ignored" in lab.run("sbatch", "-H", "-J", "new", "a.sh").stderr
    assert lab.run("sbatch", "-H", "--ignore-pbs", "a.sh").stderr == ""
    assert squeue(lab, "-S", "i", "-o", "%j %P %D %C %m %.5l") == [
        "new short 2 6 2G 20:00",
        "a.sh main 1 1 1G 2-00:00:00",
    ]
    assert lab.run("squeue", "-h", "-o", "%j", env={"SQUEUE_PARTITION": "short"}).stdout == "new\n"


def test_a_job_that_reaches_its_time_limit_says_so_in_its_output(small):
    small.write("a.sh", f"#!/bin/sh\n#SBATCH -o out -e err\necho began >&2; {GATE}\n")
    job = int(small.berth("submit", "--time", "1s", "a.sh"))
    assert small.ended(job)["state"] == "timeout"
    assert small.read("err").endswith("DUE TO TIME LIMIT ***\n") and small.read("out") == ""


def test_mpirun_is_offered_every_cpu_of_a_job_that_names_no_tasks(lab):
    line = "echo $SLURM_TASKS_PER_NODE ${SLURM_NTASKS-unset}"
    lab.run("sbatch", "-W", "-N", 2, "-c", 2, "--exclusive", "--wrap", line)
    assert lab.read("slurm-1.out") == "4(x2) unset\n"


def test_an_epilog_written_for_slurm_knows_a_job_of_any_dialect(small):
    script = f"#!/bin/sh\necho $SLURM_JOB_USER/$SLURM_JOB_ID >{small.work}/cleaned\n"
    small.configure(f"[cluster]\nepilog = {small.write('epilog', script)}\n")
    small.ended(small.submit("true"))
    assert small.read("cleaned") == f"{ME}/1\n"
