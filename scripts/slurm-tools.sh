# shellcheck shell=bash
# Sourced by scripts/test, after packages.sh: the programs that drive berth as they drive Slurm.

install_slurm_tools() {
    # slurm-client is there for its manuals, whose options the tests go through.
    install_packages mpich libmpich-dev openmpi-bin libopenmpi-dev snakemake slurm-client
    install_from_conda /opt/berth-test-slurm-tools submitit dask-jobqueue pytorch-cpu numpy
}
