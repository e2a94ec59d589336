"""What sbatch takes because Slurm does, and what becomes of such jobs."""

from slurm_rig import batch, sbatch, squeue


def test_a_job_that_needs_fewer_nodes_than_it_lists_gets_some_of_them(lab):
    assert batch(lab, "-N 1 -w n[1-2] -x n1", "echo $SLURM_JOB_NODELIST") == ["n2"]
    assert batch(lab, "-n 1 -w n[1-2]", "echo $SLURM_JOB_NODELIST") == ["n1"]


def test_sockets_choose_nodes_and_count_tasks(cluster):
    cluster.up("[node a,b]\ncpus = 8\nmemory = 8G\n[node b]\nsockets = 2\nweight = 9\n")
    script = "echo $SLURM_JOB_NODELIST $SLURM_NTASKS"
    assert batch(cluster, "-B 2:3", script) == ["b 6"]
    assert "Sockets >= 4" in cluster.refusal("sbatch", "--sockets-per-node=4", "--wrap", "true")


def test_a_job_that_can_no_longer_end_by_its_deadline_is_cancelled(small):
    job = "--time=1", "--wrap", "true"
    assert "deadline" in small.refusal("sbatch", "--deadline=now+30", *job)
    later = sbatch(small, "--hold", "--deadline=2099-01-01", *job)
    assert squeue(small, "-O", "deadline:19") == ["2099-01-01T00:00:00"]
    assert small.ended(sbatch(small, "--hold", "--deadline=now+60", *job))["state"] == "cancelled"
    assert small.job(later)["state"] == "pending"


def test_file_names_and_variables(small):
    script = "echo $SLURM_JOB_DEPENDENCY $SLURM_NTASKS_PER_CORE $SLURM_HINT"
    options = "-W", "-a", "12,", "-d", "singleton", "--ntasks-per-core=1", "--hint=multithread"
    sbatch(small, *options, "-o", "%b-%r.out", "--wrap", script)
    assert small.read("2-0.out") == "singleton 1 multithread\n"
    assert batch(small, "", "echo $((SLURM_TASK_PID - $$))") == ["0"]
    assert "logs/%j.out" in small.refusal("sbatch", "-o", "logs/", "--wrap", "true")


def test_a_variable_turns_a_flag_on_unless_it_is_zero_or_another_word(small):
    for value in "", "2", "0", "maybe":
        job = sbatch(small, "-H", "--wrap", "true", env={"SBATCH_REQUEUE": value})
        assert small.job(job)["request"].get("rerun_if_lost", False) == (value in ("", "2"))


def test_the_directives_are_one_command_line(small):
    (small.work / "bin").mkdir()
    small.write("bin/a.sh", "#!/bin/sh\n#SBATCH -J\n#SBATCH split \\\n#SLURM --time=5\n")
    small.write("b.sh", "#!/bin/sh\n#SBATCH --comment\n#SBATCH -Jlost\n#BSUB -W 1:30 -J lsf\n")
    small.write("c.sh", "#!/bin/sh\n#SBATCH -n 1\n#SBATCH hetjob\n")
    sbatch(small, "-H", "-D", "bin", "a.sh")
    assert "takes -Jlost from the next" in small.run("sbatch", "-H", "b.sh").stderr
    assert squeue(small, "-S", "i", "-o", "%j %l") == ["split 5:00", "lsf 1:30:00"]
    assert "c.sh:3: berth has no heterogeneous jobs" in small.refusal("sbatch", "c.sh")
