"""Programs that were written for Slurm, unpatched. scripts/slurm-tools.sh installs them."""

import pytest
from harness import ME, PATIENCE_S
from slurm_rig import batch
from tools_rig import CONDA, LOOPBACK, SUMS, TWO_BY_TWO, compile_all_reduce, require

pytestmark = pytest.mark.full


@pytest.mark.parametrize(
    ("kind", "launcher"),
    [("mpich", "srun"), ("mpich", "mpirun.mpich"), ("openmpi", "mpirun.openmpi")],
)
def test_an_mpi_all_reduce_spans_two_nodes(lab, kind, launcher):
    compile_all_reduce(lab, kind)
    # mpirun would pass the first node's name to every rank.
    script = f"set -o pipefail; unset BERTH_NODE; {launcher} ./sum | sort"
    assert batch(lab, TWO_BY_TWO, script) == SUMS


def test_mpirun_works_under_salloc(lab):
    compile_all_reduce(lab, "mpich")
    out = lab.run("salloc", *TWO_BY_TWO.split(), "mpirun.mpich", "./sum").stdout
    assert sorted(out.splitlines()) == SUMS


def test_a_rank_that_aborts_ends_the_ranks_that_wait_for_it(lab):
    compile_all_reduce(lab, "mpich")
    assert lab.run("srun", *TWO_BY_TWO.split(), "./sum", "abort", status=None).returncode > 0
    assert lab.ended(1)["state"] == "failed"


def test_torchrun_trains_one_model_on_two_nodes(lab):
    lab.write(
        "train.py",
        """
        import os, torch, torch.distributed as dist

        dist.init_process_group("gloo")
        rank = dist.get_rank()
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
        for _ in range(40):
            optimizer.zero_grad()
            ((model(torch.ones(1)) - 10 * rank) ** 2).sum().backward()
            optimizer.step()
        with open(f"rank{rank}", "w") as file:
            print(os.environ["SLURMD_NODENAME"], round(model.module.weight.item(), 3), file=file)
        dist.destroy_process_group()
        """,
    )
    lab.env |= LOOPBACK
    script = f"""
        port=$(python3 -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
        srun sh -c "exec {require(CONDA / "torchrun")} --nnodes $SLURM_NNODES --nproc-per-node 2 \\
            --node-rank \\$SLURM_NODEID --master-addr 127.0.0.1 --master-port $port train.py"
        """
    batch(lab, "-w n1,n2 -N 2 -c 2 --mem=4G", script)
    # Each rank pulls towards its own target, so only shared gradients arrive at the mean.
    weights = [lab.read(f"rank{rank}") for rank in range(4)]
    assert weights == ["n1 15.0\n", "n1 15.0\n", "n2 15.0\n", "n2 15.0\n"]


def test_submitit_maps_an_array_spans_nodes_and_resumes_from_a_checkpoint(lab):
    program = lab.write(
        "program.py",
        """
        import os, pathlib, time, submitit

        def place():
            job = submitit.JobEnvironment()
            return job.global_rank, job.num_tasks, job.hostnames[job.node]

        class Resumable:
            def __call__(self, resumed=False):
                pathlib.Path("began").touch()
                while not resumed:
                    time.sleep(0.05)
                return "resumed " + os.environ["SLURM_RESTART_COUNT"]

            def checkpoint(self, resumed=False):
                return submitit.helpers.DelayedSubmission(self, True)

        def executor(**parameters):
            made = submitit.AutoExecutor("logs")
            made.update_parameters(timeout_min=10, mem_gb=1, **parameters)
            return made

        print(executor().cluster)
        powers = executor(slurm_array_parallelism=2).map_array(pow, [2, 3, 4], [10, 3, 2])
        print([job.result() for job in powers])
        print(executor(nodes=2, gpus_per_node=1).submit(place).results())
        job = executor().submit(Resumable())
        while not os.path.exists("began"):
            time.sleep(0.05)
        os.system(f"scancel {job.job_id} --signal USR2")
        print(job.result())
        """,
    )
    assert lab.run(require(CONDA / "python"), program).stdout.splitlines() == [
        "slurm",
        "[1024, 27, 16]",
        "[(0, 2, 'n1'), (1, 2, 'n2')]",
        "resumed 1",
    ]


def test_dask_jobqueue_computes_on_workers_and_cancels_them(lab):
    program = lab.write(
        "program.py",
        """
        import os
        from dask_jobqueue import SLURMCluster
        from distributed import Client

        with SLURMCluster(
            cores=1, memory="1GB", queue="short", walltime="00:10:00", interface="lo", nanny=False,
            scheduler_options={"dashboard_address": None},
        ) as cluster, Client(cluster) as client:
            cluster.scale(jobs=2)
            client.wait_for_workers(2)
            print(client.submit(sum, client.map(lambda n: n * n, range(101))).result())
            print(*sorted(client.run(os.getenv, "SLURM_JOB_ID").values()))
        """,
    )
    assert lab.run(require(CONDA / "python"), program).stdout == "338350\n1 2\n"
    assert {lab.ended(job)["state"] for job in (1, 2)} <= {"cancelled", "completed"}


def test_snakemake_runs_a_workflow_as_jobs(lab):
    lab.write(
        "Snakefile",
        """
        localrules: total

        rule total:
            input: expand("square{n}", n=[3, 4])
            output: "total"
            shell: "awk '{{ sum += $1 }} END {{ print sum }}' {input} >{output}"

        rule square:
            output: "square{n}"
            threads: 2
            resources: mem_mb=500, runtime=5, slurm_partition="short"
            shell: "echo $(({wildcards.n} ** 2)) $SLURM_JOB_PARTITION $BERTH_CPUS >{output}"
        """,
    )
    words = require("snakemake"), "--slurm", "--jobs", 2, "--cores", 2
    snakemake = lab.start(*words, env={"USER": ME})
    # It asks about one job every 33 seconds.
    said = snakemake.communicate(timeout=5 * PATIENCE_S)
    assert snakemake.returncode == 0, said
    assert (lab.read("total"), lab.read("square3")) == ("25\n", "9 short 2\n")
