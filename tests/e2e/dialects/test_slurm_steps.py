"""What srun does around its tasks, and sbcast."""

import os

import pytest
from slurm_rig import batch


def test_sbcast_copies_a_file_to_each_node_and_replaces_one_only_if_forced(lab):
    source = lab.write("a file", os.urandom(300_000), mode=0o751)
    os.utime(source, (1_000_000, 1_000_000))
    script = """sbcast -p 'a file' $TMPDIR/copy
        srun sh -c 'cmp "a file" $TMPDIR/copy && stat -c "%a %Y" $TMPDIR/copy; ls -A $TMPDIR' | sort
        sbcast -w n2 job.sh $TMPDIR/copy || echo status $?
        sbcast -f -w n2 job.sh $TMPDIR/copy
        srun sh -c 'cmp -s job.sh $TMPDIR/copy && echo replaced on $SLURMD_NODENAME; :'"""
    *listed, refusal, status, replaced = batch(lab, "-w n1,n2", script)
    assert listed == ["751 1000000"] * 2 + ["copy"] * 2
    assert "n2: " in refusal and "File exists" in refusal and status == "status 17"
    assert replaced == "replaced on n2"


@pytest.mark.full
def test_sbcast_names_the_cause_when_it_cannot_copy(small):
    assert "--jobid" in small.refusal("sbcast", "a", "b")
    script = """mkdir folder; sbcast absent x || sbcast folder x || sbcast job.sh folder ||
        sbcast job.sh no/x 2>&1 | tail -n 1"""
    causes = "No such file", "not a plain file", "Is a directory", "cannot write in its folder"
    lines = batch(small, "-n1", script)
    assert len(lines) == 4 and all(cause in line for cause, line in zip(causes, lines, strict=True))


@pytest.mark.full
def test_srun_runs_a_copy_of_the_program_with_copies_of_its_libraries(lab):
    words = "-N2", "--bcast=copy", "--send-libs", "--bcast-exclude=NONE", "cat", "/proc/self/maps"
    maps = lab.run("srun", *words).stdout
    assert f"{lab.work}/copy\n" in maps and f"{lab.work}/copy_libs/libc.so.6\n" in maps


@pytest.mark.full
def test_programs_run_around_the_step_and_around_each_task(small):
    small.write("step", '#!/bin/sh\necho "step $SLURM_STEP_ID of $1"; exit ${FAULT-0}\n')
    small.write(
        "before", "#!/bin/sh\necho 'export A=b $c'; echo unset HOME; echo print $SLURM_PROCID\n"
    )
    small.write("after", "#!/bin/sh\ntouch after$SLURM_PROCID\n")
    around = "--prolog=./step --epilog=./step --task-prolog=./before --task-epilog=./after"
    task = "sh", "-c", 'echo "$A ${HOME-homeless}"; exit 3'
    lines = small.run("srun", *around.split(), *task, status=3).stdout.splitlines()
    assert lines == ["step  of sh", "0", "b $c homeless", "step 0 of sh"]
    assert (small.work / "after0").exists()
    done = small.run("srun", "--prolog=./step", "touch", "ran", env={"FAULT": "2"}, status=1)
    assert "failed with status 2" in done.stderr and not (small.work / "ran").exists()


def test_tasks_are_as_large_as_the_jobs_unless_they_would_then_not_fit(small):
    script = "srun -n1 printenv SLURM_CPUS_ON_NODE; srun -n4 echo | wc -l"
    assert batch(small, "-n2 -c2", script) == ["2", "4"]


@pytest.mark.full
def test_the_lesser_options_of_srun_do_as_its_manual_says(lab):
    script = """srun -o 1 printenv SLURM_PROCID
        srun -N1 -n1 -E printenv SLURM_NTASKS SLURM_NNODES
        srun -n3 -N2 -m block,Pack printenv SLURMD_NODENAME | sort
        srun -N1 -n1 sh -c 'test $SLURM_TASK_PID = $$'
        srun -N1 -n1 --wait-for-children sh -c '(sleep 0.2; touch late) >&- 2>&- &'; ls late
        srun -N1 -n1 --gpus=1 --cpus-per-gpu=2 printenv SLURM_CPUS_ON_NODE
        srun -N1 --ntasks-per-gpu=2 echo | wc -l
        SLURM_EXIT_ERROR=42 srun -n99 true 2>&- || echo $?"""
    lines = batch(lab, "-w n1,n2 --ntasks-per-node=2 --gres=gpu:1", script)
    assert lines == ["1", "4", "2", "n1", "n1", "n2", "late", "2", "2", "42"]
