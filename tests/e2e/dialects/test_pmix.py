"""Open MPI, started by srun and by berth step."""

import shutil
import subprocess
from pathlib import Path

import pytest
from machine_rig import Machine
from slurm_rig import batch
from tools_rig import SUMS, TWO_BY_TWO, compile_all_reduce

pytestmark = pytest.mark.full


@pytest.mark.parametrize(
    "launcher",
    [
        "srun --mpi=pmix env",
        "srun",
        "berth step --processes 4 --",
        "OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_pmix_base_collect_data=0 srun",
    ],
)
def test_open_mpi_forms_one_world(lab, launcher):
    compile_all_reduce(lab, "openmpi")
    assert batch(lab, TWO_BY_TWO, f"set -o pipefail; {launcher} ./sum | sort; ls $TMPDIR") == SUMS


def test_ranks_on_one_node_meet_in_shared_memory(lab):
    compile_all_reduce(lab, "openmpi")
    out = lab.run("srun", "-n4", "-w", "n1", "./sum", env={"OMPI_MCA_btl": "self,vader"}).stdout
    assert sorted(out.splitlines()) == [f"{rank}/4 n1 30" for rank in range(4)]


def test_a_cluster_can_serve_pmix_to_every_step(lab):
    compile_all_reduce(lab, "openmpi")
    lab.configure("[cluster]\npmix = yes\n")
    assert sorted(lab.run("srun", *TWO_BY_TWO.split(), "env", "./sum").stdout.splitlines()) == SUMS
    assert "PMIX_" not in lab.run("srun", "srun", "--overlap", "--mpi=none", "env").stdout


def test_a_rank_that_aborts_or_never_joins_ends_the_others(lab):
    compile_all_reduce(lab, "openmpi")
    srun = "srun", "--mpi=pmix", *TWO_BY_TWO.split()
    assert "rank 1 has aborted" in lab.run(*srun, "./sum", "abort", status=9).stderr
    done = lab.run(*srun, "sh", "-c", "[ $SLURM_PROCID = 3 ] || exec ./sum", status=None)
    assert done.returncode and "without finalizing" in done.stderr


def test_a_step_that_needs_pmix_is_refused_where_no_node_has_it(cluster):
    prefix = cluster.folder / "without"
    for part in ("bin", "compat", "lib"):
        without = shutil.ignore_patterns("berth-pmix")
        shutil.copytree(Path(cluster.prefix) / part, prefix / part, symlinks=True, ignore=without)
    cluster.env["PATH"] = f"{prefix}/bin:{prefix}/compat:/usr/bin:/bin"
    cluster.up("[cluster]\npmix = yes\n[node n1]\ncpus = 4\nmemory = 16G\n")
    assert cluster.run("srun", "--mpi=list").stdout.split()[-2:] == ["none", "pmi2"]
    assert "mpirun" in cluster.refusal("srun", "--mpi=pmix", "true")
    assert cluster.json("jobs", "--all") == []
    assert "n1 lacks" in batch(cluster, "-n2", "srun true; srun --mpi=pmix_v4 true || :")[0]


@pytest.mark.isolated
def test_open_mpi_forms_one_world_on_two_machines_with_their_own_networks(cluster):
    machines = Machine(cluster, "n1", 1), Machine(cluster, "n2", 2)
    try:
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")  # in the tests' own network
        cluster.up(None, "--listen", f"{machines[0].gateway}:0")
        for machine in machines:
            machine.run("ip", "link", "set", "lo", "up")
            machine.join()
        assert "pmix" in cluster.run("srun", "--mpi=list").stdout
        compile_all_reduce(cluster, "openmpi")
        words = "--mpi=pmix", "-w", "n1,n2", "-N2", "-n4", "--overcommit", "--mem=500M"
        env = {"OMPI_MCA_btl_tcp_if_include": "eth0"}
        out = cluster.run("srun", *words, "env", "./sum", env=env, user="first").stdout
        assert sorted(out.splitlines()) == SUMS
        networks = cluster.run("srun", *words, "readlink", "/proc/self/ns/net").stdout
        assert len(set(networks.split())) == 2
    finally:
        for machine in machines:
            subprocess.run(["ip", "link", "delete", machine.wire], check=True)


def test_open_mpi_needs_no_settings_in_a_rehearsal(lab):
    compile_all_reduce(lab, "openmpi")
    script = "unset OMPI_MCA_btl OMPI_MCA_btl_tcp_if_include; srun ./sum | sort"
    assert batch(lab, TWO_BY_TWO, script) == SUMS
