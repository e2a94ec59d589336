"""Finding and running the real tools that submit to a scheduler."""

import shutil
from pathlib import Path

import pytest

CONDA = Path("/opt/berth-test-slurm-tools/bin")
# Nodes of a rehearsal have no addresses of their own.
LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_rtc": "^hwloc",
    "HYDRA_IFACE": "lo",
    "UCX_TLS": "self,sm",  # over its TCP, MPICH 4.0 sometimes hangs in MPI_Finalize
    "GLOO_SOCKET_IFNAME": "lo",
}


def require(program):
    return shutil.which(program) or pytest.skip(f"needs {program}: run scripts/test --full as root")


ALL_REDUCE = r"""
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>

    int main(int argc, char **argv)
    {
        int rank, size, sum;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        if (argc > 1 && rank == 1)
            MPI_Abort(MPI_COMM_WORLD, 9);
        int square = (rank + 1) * (rank + 1);
        MPI_Allreduce(&square, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        printf("%d/%d %s %d\n", rank, size, getenv("BERTH_NODE"), sum);
        return MPI_Finalize();
    }
    """
TWO_BY_TWO = "-w n1,n2 -N 2 --ntasks-per-node=2"
SUMS = ["0/4 n1 30", "1/4 n1 30", "2/4 n2 30", "3/4 n2 30"]


def compile_all_reduce(cluster, kind):
    cluster.env |= LOOPBACK
    cluster.run(require(f"mpicc.{kind}"), "-o", "sum", cluster.write("sum.c", ALL_REDUCE))
