"""Finding GPUs, giving them to jobs and withdrawing them, on stand-ins and on PoCL."""

import pytest
from gpu_rig import GpuRig


@pytest.fixture
def rig(cluster):
    return GpuRig(cluster)


def test_nvidia_gpus_are_found_and_given_by_type(cluster, rig):
    rig.add_nvidia()
    rig.add_nvidia("NVIDIA GeForce RTX 3090", 24576)
    devices = rig.up("confine = no").json("nodes")[0]["devices"]
    assert [(gpu["type"], gpu["memory_bytes"] >> 20) for gpu in devices] == [
        ("a100", 81920),
        ("rtx3090", 24576),
    ]
    show = ("--", "sh", "-c", "echo [$CUDA_VISIBLE_DEVICES] $CUDA_DEVICE_ORDER")
    assert cluster.berth("run", "--gpus", "rtx3090:1", *show) == "[1] PCI_BUS_ID\n"
    assert cluster.berth("run", *show, env={"CUDA_VISIBLE_DEVICES": "0"}) == "[]\n"
