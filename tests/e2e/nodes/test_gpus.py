"""Finding GPUs, giving them to jobs and withdrawing them, on stand-ins and on PoCL."""

import json
import os
import socket
from pathlib import Path

import pytest
from gpu_rig import (
    LOST,
    MISMATCH,
    NO_DRIVER,
    NOT_SUPPORTED,
    RECOVERY_ACTION,
    REMAPPING_FAILED,
    RETIREMENT_PENDING,
    TIMEOUT,
    UNCORRECTED_ERRORS,
    UNKNOWN,
    GpuRig,
)
from harness import GATE, STAND_INS, eventually, is_alive

NODE = socket.gethostname().split(".")[0]
UNCONFINED = "confine = no"
NONE = -1

# Prints the cards that CUDA would give a program: it counts, in PCI order, those that it may open.
CUDA = """
    #!/usr/bin/python3
    import errno, os, sys

    def may_open(minor):
        try:
            open(f"{sys.argv[1]}/dev/nvidia{minor}").close()
        except OSError as error:
            return error.errno != errno.EPERM
        return True

    lines = [line.split() for line in open(f"{sys.argv[1]}/nvml") if line.startswith("card")]
    seen = [line[1] for line in sorted(lines, key=lambda line: int(line[3])) if may_open(line[2])]
    assert os.environ["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"
    print(*(seen[int(number)] for number in os.environ["CUDA_VISIBLE_DEVICES"].split(",")))
"""

COUNT_OPENCL_PLATFORMS = (
    "from ctypes import *; count = c_uint();"
    "CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, byref(count)); print(count.value)"
)


@pytest.fixture
def rig(cluster):
    return GpuRig(cluster)


@pytest.fixture
def shuffled(rig):
    """Three cards in PCI order. NVML has them in another, and their minor numbers in a third."""
    third = rig.add_nvidia("Tesla T4", minor=1, bus=0x81, numa_node=1)
    first = rig.add_nvidia("NVIDIA A100-SXM4-80GB", minor=2, bus=0x07, numa_node=0)
    second = rig.add_nvidia("Tesla V100-PCIE-32GB", minor=0, bus=0x41, numa_node=1)
    return first, second, third


def listed(cluster, member):
    return [gpu[member] for gpu in cluster.node(NODE)["devices"]]


def withdrawn(cluster):
    return [index for index, problem in enumerate(listed(cluster, "problem")) if problem]


def about_gpus(settings):
    pairs = (setting.partition("=")[::2] for setting in settings)
    marks = ("DEVICE", "GPU_", "OCL_", "ZE_")
    return {name: value for name, value in pairs if any(mark in name for mark in marks)}


def variables(cluster, *options, env=None):
    found = about_gpus(cluster.berth("run", *options, "--", "env", env=env).splitlines())
    found.pop("BERTH_GPU_UUIDS", None)
    return found


def hold(cluster, *options):
    """Starts a job that runs until the gate opens."""
    job = cluster.submit(f"touch began-$BERTH_JOB_ID; {GATE}", *options)
    eventually((cluster.work / f"began-{job}").exists)
    return job


def given(rig, job):
    """What the job's supervisor is told, with files by their names alone."""
    spool = rig.cluster.state / "nodes" / NODE / "spool"
    done = rig.cluster.run(STAND_INS / "job-gpus", f"{job}.1", cwd=spool, env=rig.env)
    told = json.loads(done.stdout)
    told |= {key: {Path(file).name for file in told[key]} for key in ("own", "others")}
    return told | {key: about_gpus(told[key]) for key in ("confined", "unconfined")}


def reading(rig, job):
    told = given(rig, job)
    return told["busy_percent"], told["memory_bytes"]


def restart_node(rig):
    rig.cluster.kill(NODE)
    rig.cluster.up(env=rig.env)


# NVIDIA


def test_nvidia_gpus_are_found_and_given_by_type(cluster, rig):
    rig.add_nvidia()
    rig.add_nvidia("NVIDIA GeForce RTX 3090", 24576)
    rig.up(UNCONFINED)
    assert listed(cluster, "type") == ["a100", "rtx3090"]
    assert listed(cluster, "memory_bytes") == [81920 << 20, 24576 << 20]
    assert listed(cluster, "uuid") == [card.uuid for card in rig.cards]
    cuda = ("-af", "CUDACapability", "GPUs_DriverVersion", "GPUs_MaxSupportedVersion")
    assert cluster.run("condor_status", *cuda).stdout == "8.0 12.8 12080\n"
    assert variables(cluster, "--gpus", "rtx3090:1") == {
        "CUDA_VISIBLE_DEVICES": "1",
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
    }


@pytest.mark.parametrize("confine", ["no", pytest.param("yes", marks=pytest.mark.isolated)])
def test_cuda_picks_the_card_that_was_given_even_after_one_has_vanished(
    cluster, rig, shuffled, confine
):
    first, second, third = shuffled
    rig.up(f"confine = {confine}")
    cuda = ("--", cluster.write("cuda", CUDA), rig.root)
    assert listed(cluster, "uuid") == [card.uuid for card in shuffled]
    for wanted, card in (("a100:1", first), ("v100:1", second), ("t4:1", third)):
        assert cluster.berth("run", "--gpus", wanted, *cuda).split() == [card.uuid]
    rig.change(first, present=False)
    eventually(lambda: withdrawn(cluster) == [0])
    assert cluster.berth("run", "--gpus", "t4:1", *cuda).split() == [third.uuid]
    assert cluster.berth("run", "--gpus", "2", *cuda).split() == [second.uuid, third.uuid]


def test_the_card_allowed_and_the_card_measured_are_the_one_given(cluster, rig, shuffled):
    for card, busy in zip(shuffled, (10, 20, 30), strict=True):
        rig.change(card, busy=busy, used_megabytes=busy)
    told = given(rig, hold(rig.up(UNCONFINED), "--gpus", "v100:1"))
    assert told["own"] == {"nvidia0", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"}
    assert told["others"] == {"nvidia1", "nvidia2"}
    assert told["confined"]["CUDA_VISIBLE_DEVICES"] == "0"
    assert told["unconfined"]["CUDA_VISIBLE_DEVICES"] == "1"
    assert told["confined"]["BERTH_GPU_UUIDS"] == shuffled[1].uuid
    assert (told["busy_percent"], told["memory_bytes"]) == (20, 20 << 20)
    assert told["numa_node"] == 1 and told["nvidia"]


def test_readings_of_several_cards_are_the_mean_use_and_the_most_memory(cluster, rig, shuffled):
    job = hold(rig.up(UNCONFINED), "--gpus", "3")
    assert reading(rig, job) == (0, 0)
    assert given(rig, job)["numa_node"] == 1
    rig.change(shuffled[0], busy=90, used_megabytes=700)
    rig.change(shuffled[2], used_megabytes=300)
    eventually(lambda: reading(rig, job) == (30, 700 << 20))
    rig.change(shuffled[1], busy=-1)
    eventually(lambda: reading(rig, job) == (NONE, 700 << 20))


def test_jobs_that_share_a_card_both_get_it_and_neither_is_measured(cluster, rig):
    rig.add_nvidia()
    rig.up(f"{UNCONFINED}\n[node {NODE}]\ncpus = 2")
    for job in [hold(cluster, "--gpus", "0.5") for _ in range(2)]:
        assert "nvidia0" in given(rig, job)["own"]
        assert reading(rig, job) == (NONE, NONE)


def test_mig_slices_are_offered_in_place_of_their_card_and_given_by_uuid(cluster, rig):
    sliced, whole = rig.add_nvidia(minor=1), rig.add_nvidia(minor=0)
    small, large = rig.add_slice(sliced, "1g.10gb+me"), rig.add_slice(sliced, "3g.40gb")
    rig.up(f"{UNCONFINED}\n[node {NODE}]\ncpus = 2")
    assert listed(cluster, "type") == ["a100-1g.10gb-me", "a100-3g.40gb", "a100"]
    told = given(rig, hold(cluster, "--gpus", "a100-3g.40gb:1"))
    assert told["confined"] == told["unconfined"]
    assert told["confined"]["CUDA_VISIBLE_DEVICES"] == large.uuid
    assert told["own"] >= {"nvidia1", *(file.name for file in large.files)}
    assert told["others"] == {"nvidia0", *(file.name for file in small.files)}
    assert told["busy_percent"] == NONE
    told = given(rig, hold(cluster, "--gpus", "a100:1"))
    assert told["confined"]["CUDA_VISIBLE_DEVICES"] == "0"
    assert told["unconfined"]["CUDA_VISIBLE_DEVICES"] == whole.uuid


def test_nvml_is_started_once_and_again_only_when_the_cards_change(cluster, rig):
    rig.add_nvidia()
    rig.up(UNCONFINED)
    rig.await_look()
    (probe,) = {pid for _, pid in rig.calls()}
    assert probe != cluster.pid(NODE)
    rig.add_nvidia(bus=1)
    eventually(lambda: len(listed(cluster, "uuid")) == 2 and not is_alive(probe))
    assert listed(cluster, "uuid") == [card.uuid for card in rig.cards]
    assert variables(cluster, "--gpus", "1")["CUDA_VISIBLE_DEVICES"] == "1"
    cluster.kill(NODE)
    eventually(lambda: not any(is_alive(pid) for _, pid in rig.calls()))


def test_gpus_that_are_only_declared_are_given_by_index(cluster, rig):
    rig.up(f"{UNCONFINED}\n[node {NODE}]\ngpus = a100:1, v100:1")
    told = given(rig, hold(cluster, "--gpus", "v100:1"))
    assert told["confined"] == told["unconfined"]
    assert told["confined"]["CUDA_VISIBLE_DEVICES"] == "1"
    assert (told["own"], told["others"], told["busy_percent"]) == (set(), set(), NONE)


def test_memory_is_the_hosts_where_it_is_unified_and_what_is_reserved_is_not_used(cluster, rig):
    rig.change(rig.add_nvidia("NVIDIA GB10"), memory_error=NOT_SUPPORTED)
    rig.change(rig.add_nvidia(), used_megabytes=1000, reserved_megabytes=600)
    job = hold(rig.up(UNCONFINED), "--gpus", "a100:1")
    assert listed(cluster, "memory_bytes") == [cluster.node(NODE)["memory_bytes"], 80 << 30]
    assert reading(rig, job) == (0, 1000 << 20)
    assert given(rig, job)["card_bytes"] == 80 << 30


def test_the_node_has_the_file_for_unified_memory_made(cluster, rig):
    rig.add_nvidia()
    file = rig.root / "dev/nvidia-uvm"
    file.unlink()
    helper = rig.write("bin/nvidia-modprobe", f'#!/bin/sh\necho "$@" >{file}\n')
    helper.chmod(0o755)
    rig.up(UNCONFINED, env={"PATH": f"{helper.parent}:{cluster.env['PATH']}"})
    assert file.read_text() == "-u -c 0\n"
    assert "nvidia-uvm" in given(rig, hold(cluster, "--gpus", "1"))["own"]


def test_gpu_memory_is_judged_for_each_card(cluster, rig):
    small = rig.add_nvidia("NVIDIA A100-SXM4-40GB", 40960)
    large = rig.add_nvidia("NVIDIA A100-SXM4-80GB", 81251)
    rig.up(f"{UNCONFINED}\n[node {NODE}]\ncpus = 2")
    assert "a100:1:40G,a100:1:80G" in cluster.berth("nodes")
    assert cluster.node(NODE)["gpu_types"] == "a100:2"
    assert listed(cluster, "rated_memory_bytes") == [40 << 30, 80 << 30]
    refused = cluster.run("berth", "submit", "-g", 1, "--gpu-memory", "96G", "--", "true", status=1)
    assert "the largest that it could use has 80G (a100)" in refused.stderr
    refused = cluster.run("berth", "submit", "--gpu-memory", "8G", "--", "true", status=None)
    assert "but no GPUs" in refused.stderr and "--gpus 1" in refused.stderr

    holder = hold(cluster, "--gpus", "a100:1", "--gpu-memory", "80G")
    assert given(rig, holder)["confined"]["BERTH_GPU_UUIDS"] == large.uuid
    script = "#!/bin/sh\n#BERTH --gpus 1 --gpu-memory 48G\necho $BERTH_GPU_UUIDS >got\n"
    job = int(cluster.berth("submit", cluster.write("job.sh", script)))
    said = cluster.berth("why", job)
    assert "It needs 1 GPU of 48G or more on one node" in said
    assert f"berth update {job} --gpu-memory 40G" in said
    cluster.berth("update", job, "--gpu-memory", "40G")
    assert cluster.ended(job)["exit_code"] == 0
    assert (cluster.work / "got").read_text().split() == [small.uuid]


def test_htcondors_least_gpu_memory_is_judged_for_each_card(cluster, rig):
    rig.add_nvidia("NVIDIA A100-SXM4-40GB", 40960)
    large = rig.add_nvidia("NVIDIA H100 80GB HBM3", 81559)
    rig.up(UNCONFINED)
    description = """
        executable = /usr/bin/printenv
        arguments = BERTH_GPU_UUIDS
        output = got
        request_gpus = 1
        gpus_minimum_memory = 80GB
        queue
    """
    cluster.run("condor_submit", cluster.write("job.sub", description))
    assert cluster.ended(1)["exit_code"] == 0
    assert (cluster.work / "got").read_text().split() == [large.uuid]


def test_a_rehearsal_leaves_the_machines_cards_alone(cluster, rig):
    rig.add_nvidia()
    cluster.up("[node r1]\ngpus = 1\n", env=rig.env)
    assert variables(cluster, "--gpus", "1")["CUDA_VISIBLE_DEVICES"] == "0"
    assert rig.calls() == []


# Failure


@pytest.mark.parametrize(
    ("fault", "reason"),
    [({"error": LOST}, "fallen off the bus"), ({"present": False}, "no longer lists it")],
)
def test_a_card_that_fails_is_withdrawn_alone_until_it_recovers(cluster, rig, fault, reason):
    bad, _ = rig.add_nvidia(), rig.add_nvidia("Tesla T4")
    rig.up(f"{UNCONFINED}\n[node {NODE}]\ncpus = 3")
    victim, bystander = hold(cluster, "--gpus", "a100:1"), hold(cluster, "--gpus", "t4:1")
    rig.change(bad, **fault)
    cluster.ended(victim)
    assert reason in cluster.berth("show", victim) and reason in cluster.berth("nodes")
    waiting = cluster.submit("true", "--gpus", "a100:1")
    restart_node(rig)
    rig.await_look()
    assert listed(cluster, "type") == ["a100", "t4"] and withdrawn(cluster) == [0]
    assert cluster.job(waiting)["state"] == "pending"
    rig.change(bad, error=0, present=True)
    cluster.open_gate()
    assert [cluster.ended(job)["exit_code"] for job in (waiting, bystander)] == [0, 0]


def test_a_grave_xid_keeps_new_jobs_off_its_card_until_a_reboot(cluster, rig):
    bad, good = rig.add_nvidia(), rig.add_nvidia("Tesla T4")
    rig.up(f"{UNCONFINED}\n[node {NODE}]\ncpus = 2")
    running = hold(cluster, "--gpus", "a100:1")
    rig.raise_xid(good, 13, 31, 43, 45, 63, 68, 109)
    rig.raise_xid(bad, 119)
    eventually(lambda: withdrawn(cluster) == [0])
    assert "GPU 0 is withdrawn: Xid 119, its firmware timed out; reboot" in cluster.berth("nodes")
    assert cluster.berth("shell", running, "--", "echo", "joined") == "joined\n"
    cluster.open_gate()
    assert cluster.ended(running)["exit_code"] == 0
    waiting = cluster.submit("true", "--gpus", "a100:1")
    restart_node(rig)
    cluster.berth("run", "--gpus", "t4:1", "--", "true")
    assert withdrawn(cluster) == [0]
    assert f"none is free. GPU 0 of {NODE} is withdrawn: Xid 119" in cluster.berth("why", waiting)
    (cluster.state / "nodes" / NODE / "spool/id").unlink()
    restart_node(rig)
    assert cluster.ended(waiting)["exit_code"] == 0


def test_an_xid_concerns_every_slice_and_ends_when_the_driver_has_seen_a_reset(cluster, rig):
    card = rig.add_nvidia()
    rig.add_slice(card), rig.add_slice(card)
    rig.up(UNCONFINED)
    rig.raise_xid(card, 95)
    eventually(lambda: "GPUs 0-1 are withdrawn: Xid 95" in cluster.berth("nodes"))
    rig.change(card, fields={RECOVERY_ACTION: 1})
    eventually(lambda: "asks for a reset" in cluster.berth("nodes"))
    rig.change(card, fields={RECOVERY_ACTION: 0})
    eventually(lambda: not withdrawn(cluster))


def test_a_card_is_withdrawn_for_as_long_as_its_driver_finds_fault_with_it(cluster, rig):
    cases = [
        ({"fields": {UNCORRECTED_ERRORS: 2}}, "uncorrected ECC error; reset the card"),
        ({"fields": {RETIREMENT_PENDING: 1}}, "uncorrected ECC error; reset the card"),
        ({"fields": {REMAPPING_FAILED: 1}}, "have the card replaced"),
        ({"fields": {RECOVERY_ACTION: 2}}, "reboot the machine"),
        ({"memory_error": UNKNOWN}, "NVML error 999"),
    ]
    for fault, _ in cases:
        rig.change(rig.add_nvidia(), **fault)
    rig.change(rig.add_nvidia(), fields={UNCORRECTED_ERRORS: 0, RECOVERY_ACTION: 0})
    rig.change(rig.add_nvidia(), fields={RECOVERY_ACTION: 5})
    *problems, sound, in_a_broken_fabric = listed(rig.up(UNCONFINED), "problem")
    assert sound is None and in_a_broken_fabric is None
    for problem, (_, words) in zip(problems, cases, strict=True):
        assert words in problem
    for card in rig.cards:
        rig.change(card, fields={}, memory_error=0)
    eventually(lambda: not withdrawn(cluster))


def test_xids_are_still_heard_while_another_card_is_lost(cluster, rig):
    lost, other = rig.add_nvidia(), rig.add_nvidia()
    rig.up(UNCONFINED)
    rig.change(lost, error=LOST)
    eventually(lambda: withdrawn(cluster) == [0])
    # A new probe has just answered, and so the next is a round away.
    first = rig.calls()[-1][1]
    eventually(lambda: rig.calls()[-1][0] == "count" and rig.calls()[-1][1] != first)
    rig.raise_xid(other, 48)
    eventually(lambda: withdrawn(cluster) == [0, 1])


def test_an_upgrade_of_the_library_is_noticed_and_ends_no_job(cluster, rig):
    rig.add_nvidia(), rig.add_nvidia()
    rig.install_library(0)
    running = hold(rig.up(UNCONFINED), "--gpus", "1")
    rig.install_library(MISMATCH)
    eventually(lambda: withdrawn(cluster) == [0, 1])
    assert "differ in version (NVML error 18); reboot to finish" in cluster.berth("nodes")
    cluster.open_gate()
    assert cluster.ended(running)["exit_code"] == 0
    rig.install_library(0)
    eventually(lambda: not withdrawn(cluster))


def test_resuming_a_node_forgets_its_xids_but_not_what_the_driver_still_reports(cluster, rig):
    first, second = rig.add_nvidia(), rig.add_nvidia()
    rig.up(UNCONFINED)
    rig.change(second, fields={UNCORRECTED_ERRORS: 1})
    rig.raise_xid(first, 62)
    eventually(lambda: withdrawn(cluster) == [0, 1])
    cluster.berth("node", "resume", NODE)
    eventually(lambda: withdrawn(cluster) == [1])


@pytest.mark.parametrize("fault", ["upgrade", "xid"])
def test_a_fault_between_two_looks_fails_no_job_of_the_queue(cluster, rig, fault):
    card = rig.add_nvidia()
    rig.install_library(0)
    rig.up(f"{UNCONFINED}\n[cluster]\nsample_interval = 1h")
    cluster.berth("run", "--gpus", "1", "--", "true")
    if fault == "xid":
        rig.raise_xid(card, 120)
    else:
        rig.install_library(MISMATCH)
    job = cluster.submit("touch ran", "--gpus", "1", "--array", "1-5")
    eventually(lambda: withdrawn(cluster) == [0] and cluster.node(NODE)["state"] == "idle")
    cluster.berth("run", "--", "true")
    assert not (cluster.work / "ran").exists()
    rig.install_library(0)
    cluster.berth("node", "resume", NODE)
    cluster.berth("wait", job)


def test_an_attached_job_whose_card_has_just_failed_says_why_and_gets_another_next_time(
    cluster, rig
):
    bad, good = rig.add_nvidia(), rig.add_nvidia()
    rig.up(f"{UNCONFINED}\n[cluster]\nsample_interval = 1h")
    run = ("run", "--gpus", "1", "--", "printenv", "BERTH_GPU_UUIDS")
    assert cluster.berth(*run).strip() == bad.uuid
    rig.raise_xid(bad, 48)
    said = cluster.run("berth", *run, status=None).stderr
    assert f"run again on a sound GPU: GPU 0 of {NODE} was withdrawn: Xid 48" in said
    assert cluster.berth(*run).strip() == good.uuid


def test_after_a_reboot_a_card_that_is_gone_is_forgotten(cluster, rig):
    gone, kept = rig.add_nvidia(), rig.add_nvidia()
    rig.up(UNCONFINED)
    rig.change(gone, present=False)
    (cluster.state / "nodes" / NODE / "spool/id").unlink()
    restart_node(rig)
    eventually(lambda: listed(cluster, "uuid") == [kept.uuid])


def test_a_card_that_is_broken_from_the_start_is_denied_and_not_counted_on(cluster, rig):
    broken, good = rig.add_nvidia(), rig.add_nvidia()
    rig.change(broken, error=LOST)
    told = given(rig, hold(rig.up(UNCONFINED), "--gpus", "1"))
    assert listed(cluster, "uuid") == [good.uuid]
    assert told["others"] == {"nvidia0"}
    assert told["confined"]["CUDA_VISIBLE_DEVICES"] == "0"
    assert told["unconfined"]["CUDA_VISIBLE_DEVICES"] == good.uuid


def test_a_driver_that_loads_late_is_picked_up_and_one_that_goes_is_noticed(cluster, rig):
    rig.add_nvidia()
    rig.set_driver(NO_DRIVER)
    assert rig.up(UNCONFINED).node(NODE)["gpus"] == 0
    assert "NVIDIA: the driver is not loaded" in cluster.berth("nodes")
    rig.set_driver(0)
    eventually(lambda: cluster.node(NODE)["gpus"] == 1)
    assert cluster.node(NODE)["gpu_trouble"] is None
    assert variables(cluster, "--gpus", "1")["CUDA_VISIBLE_DEVICES"] == "0"
    rig.set_driver(NO_DRIVER)
    eventually(lambda: listed(cluster, "problem")[0] and "not loaded" in cluster.berth("nodes"))


@pytest.mark.parametrize("state", ["crashes", MISMATCH, TIMEOUT])
def test_a_driver_that_cannot_tell_ends_no_job_but_is_given_no_more(cluster, rig, state):
    rig.add_nvidia()
    job = hold(rig.up(UNCONFINED), "--gpus", "1")
    rig.set_driver(state)
    eventually(lambda: reading(rig, job) == (NONE, NONE))
    restart_node(rig)
    assert withdrawn(cluster) == [0]
    rig.set_driver(0)
    eventually(lambda: reading(rig, job) == (0, 0) and not withdrawn(cluster))
    cluster.open_gate()
    assert cluster.ended(job)["exit_code"] == 0


def test_a_look_that_hangs_is_given_up_on_and_ends_no_job(cluster, rig):
    rig.add_nvidia()
    job = hold(rig.up(f"{UNCONFINED}\n[node {NODE}]\ncpus = 2"), "--gpus", "1")
    probe = rig.calls()[-1][1]
    rig.set_driver("hangs")
    eventually(lambda: reading(rig, job) == (NONE, NONE))
    assert cluster.berth("run", "--", "echo", "served") == "served\n"
    rig.set_driver(0)
    eventually(lambda: not is_alive(probe) and reading(rig, job) == (0, 0))
    cluster.open_gate()
    assert cluster.ended(job)["exit_code"] == 0


def test_a_node_starts_though_one_driver_hangs(cluster, rig):
    rig.add_nvidia()
    rig.add_amd(1, 128)
    rig.set_driver("hangs")
    assert listed(rig.up(UNCONFINED), "type") == ["gfx90a"]


def test_a_record_that_is_damaged_is_made_anew(cluster, rig):
    rig.add_nvidia()
    rig.up(UNCONFINED).kill(NODE)
    (cluster.state / "nodes" / NODE / "spool/gpus").write_text('{"cards":[{"uu')
    cluster.up(env=rig.env)
    assert variables(cluster, "--gpus", "1")["CUDA_VISIBLE_DEVICES"] == "0"


# AMD, and several makers


def test_amd_gpus_are_found_in_sysfs_and_counted_as_rocm_does(cluster, rig):
    rig.add_amd(2, 129, megabytes=16384)
    device = rig.add_amd(10, 128, 0xFEDCBA9876543210, "AMD Instinct MI210", numa_node=1)
    job = hold(rig.up(UNCONFINED), "--gpus", "mi210:1")
    assert listed(cluster, "type") == ["gfx90a", "mi210"]
    assert listed(cluster, "uuid") == ["AMD-0000:81:00.0", "GPU-fedcba9876543210"]
    assert listed(cluster, "memory_bytes") == [16 << 30, 64 << 30]
    told = given(rig, job)
    assert (told["own"], told["others"]) == ({"renderD128", "kfd"}, {"renderD129"})
    assert told["numa_node"] == 1 and not told["nvidia"]
    for mode, number in (("confined", None), ("unconfined", "1")):
        assert told[mode].get("ROCR_VISIBLE_DEVICES") == number
        assert told[mode]["HIP_VISIBLE_DEVICES"] == told[mode]["CUDA_VISIBLE_DEVICES"] == "0"
    rig.write(device / "gpu_busy_percent", "55\n")
    rig.write(device / "mem_info_vram_used", "4096\n")
    eventually(lambda: reading(rig, job) == (55, 4096))
    rig.remove_amd(2)
    eventually(lambda: withdrawn(cluster) == [0])
    assert given(rig, job)["unconfined"]["ROCR_VISIBLE_DEVICES"] == "0"


def test_the_partitions_of_an_amd_card_are_of_one_type_that_is_not_the_whole_cards(cluster, rig):
    split = rig.add_amd(1, 128, 0xA1, "AMD Instinct MI300X", megabytes=24576, numa_node=1)
    rig.write(split / "current_compute_partition", "CPX\n")
    rig.add_partition(1, node=2, minor=129, number=1)
    whole = rig.add_amd(3, 136, 0xA2, "AMD Instinct MI300X", megabytes=196592)
    rig.write(whole / "current_compute_partition", "SPX\n")
    rig.up(f"{UNCONFINED}\n[node {NODE}]\ncpus = 2")
    assert "mi300x-cpx:2:24G,mi300x:1:192G" in cluster.berth("nodes")
    for file in ("renderD128", "renderD129"):
        told = given(rig, hold(cluster, "--gpus", "mi300x-cpx:1"))
        assert (told["own"], told["numa_node"], told["busy_percent"]) == ({file, "kfd"}, 1, NONE)


def test_built_in_graphics_is_not_offered_beside_a_card_even_one_whose_driver_is_broken(
    cluster, rig
):
    rig.add_built_in_amd(1, 128)
    rig.add_nvidia("NVIDIA GeForce RTX 4090", 24564)
    rig.set_driver(MISMATCH)
    assert listed(rig.up(UNCONFINED), "type") == []
    rig.set_driver(0)
    eventually(lambda: listed(cluster, "type") == ["rtx4090"])
    assert set(variables(cluster, "--gpus", "1")) == {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}
    assert "is built-in graphics" in findings(rig)["good"]


def test_built_in_graphics_is_hidden_from_a_job_on_a_card_of_the_same_maker(cluster, rig):
    rig.add_built_in_amd(1, 128)
    rig.add_amd(2, 129, product="AMD Instinct MI300A")
    told = given(rig, hold(rig.up(UNCONFINED), "--gpus", "1"))
    assert listed(cluster, "type") == ["mi300a"]
    assert told["others"] == {"renderD128"}
    assert told["confined"]["HIP_VISIBLE_DEVICES"] == "0"
    assert told["unconfined"]["ROCR_VISIBLE_DEVICES"] == "1"


def test_built_in_graphics_is_offered_until_the_machine_has_a_card_or_if_it_is_wanted(cluster, rig):
    rig.add_built_in_amd(1, 128)
    rig.slot(9, "0x1a03")  # a server's console
    assert listed(rig.up(UNCONFINED), "problem") == [None]
    rig.add_nvidia()
    eventually(lambda: listed(cluster, "type") == ["gfx90a", "a100"] and withdrawn(cluster) == [0])
    rig.env["BERTH_BUILT_IN_GPUS"] = "yes"
    restart_node(rig)
    eventually(lambda: not withdrawn(cluster))


def test_on_a_node_of_two_makers_a_job_sees_only_its_own(cluster, rig):
    rig.add_amd(1, 128)
    rig.up(UNCONFINED)
    rig.add_nvidia()
    eventually(lambda: listed(cluster, "type") == ["gfx90a", "a100"])
    names = ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"]
    stale = dict.fromkeys([*names, "NVIDIA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"], "7")
    nothing = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": ""}
    assert variables(cluster, env=stale) == nothing
    assert variables(cluster, "--gpus", "a100:1", env=stale) == nothing | {
        "CUDA_VISIBLE_DEVICES": "0",
        "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
    }
    assert variables(cluster, "--gpus", "gfx90a:1", env=stale) == {
        "CUDA_VISIBLE_DEVICES": "",
        "HIP_VISIBLE_DEVICES": "0",
    }
    told = given(rig, hold(cluster))
    assert (told["own"], told["others"]) == (set(), {"nvidia0", "renderD128"})


def test_on_a_node_without_gpus_the_submitters_variables_go_too(cluster, rig):
    assert variables(rig.up(UNCONFINED), env={"CUDA_VISIBLE_DEVICES": "0"}) == {}


# OpenCL


def test_opencl_adds_only_the_devices_that_nothing_else_has_found(cluster, rig):
    rig.add_nvidia()
    rig.add_amd(1, 128)
    rig.render_node(rig.slot(3, "0x8086", numa_node=0), 129)
    rig.set_opencl(
        "0 4 10de 10 NVIDIA A100-SXM4-80GB",
        "0 4 1002 80 gfx90a",
        "1 2 8086 0 A processor",
        "1 4 8086 3 Intel(R) Arc(TM) A770 Graphics",
        "2 4 8086 3 The same through another driver",
    )
    assert listed(rig.up(UNCONFINED), "type") == ["a100", "gfx90a", "arca770"]
    told = given(rig, hold(cluster, "--gpus", "arca770:1"))
    assert (told["own"], told["others"]) == ({"renderD129"}, {"nvidia0", "renderD128"})
    assert told["unconfined"]["BERTH_OPENCL_DEVICES"] == "1:1"
    assert "BERTH_OPENCL_DEVICES" not in told["confined"]
    assert (told["numa_node"], told["busy_percent"]) == (0, NONE)


def test_built_in_graphics_that_opencl_finds_is_not_offered_beside_a_card(cluster, rig):
    rig.set_opencl("0 4 8086 2 Intel(R) UHD Graphics 770", "0 4 8086 3 Intel(R) Arc(TM) A770")
    assert listed(rig.up(UNCONFINED), "type") == ["arca770"]
    assert variables(cluster, "--gpus", "1")["BERTH_OPENCL_DEVICES"] == "0:1"


def test_an_opencl_device_is_withdrawn_when_its_device_file_goes(cluster, rig):
    file = rig.render_node(rig.slot(3, "0x10ee"), 128)
    rig.set_opencl("0 8 10ee 3 xilinx_u250")
    assert listed(rig.up(UNCONFINED), "uuid") == ["OCL-0000:03:00.0"]
    rig.set_opencl()
    file.unlink()
    eventually(lambda: withdrawn(cluster) == [0])


@pytest.fixture
def pocl(rig):
    if not os.path.exists("/etc/OpenCL/vendors/pocl.icd"):
        pytest.skip("needs PoCL")
    rig.env |= {
        "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
        "POCL_DEVICES": "pthread pthread",
    }


def test_processors_are_not_offered_unasked(rig, pocl):
    assert "none" in findings(rig)["good"]


def test_pocls_devices_are_offered_on_request_under_lasting_names(cluster, rig, pocl):
    rig.env["BERTH_OPENCL_CPUS"] = "yes"
    rig.up(UNCONFINED)
    eventually(lambda: len(set(listed(cluster, "uuid"))) == 2)
    uuids = listed(cluster, "uuid")
    assert all(listed(cluster, "memory_bytes"))
    assert variables(cluster, "--gpus", "2")["BERTH_OPENCL_DEVICES"] == "0:0,0:1"
    count = ("--", "/usr/bin/python3", "-c", COUNT_OPENCL_PLATFORMS)
    assert cluster.berth("run", *count) == "0\n"
    hidden = variables(cluster)
    assert cluster.berth("run", "--gpus", "1", *count, env=hidden) != "0\n"
    cluster.kill(NODE)
    (cluster.state / "nodes" / NODE / "spool/gpus").unlink()
    cluster.up(env=rig.env)
    eventually(lambda: listed(cluster, "uuid") == uuids)


# The doctor


def findings(rig):
    done = rig.cluster.run("berth-node", "doctor", "--json", env=rig.env, status=None)
    said = dict.fromkeys(("good", "lacking", "bad"), "")
    for found in json.loads(done.stdout):
        if found["topic"] == "gpus":
            said[found["verdict"]] += f"{found['finding']} ({found['remedy']})\n"
    return said


def test_the_doctor_counts_the_cards_and_names_what_is_wrong_with_them(rig):
    first, second = rig.add_nvidia(), rig.add_nvidia()
    rig.add_amd(1, 128)
    said = findings(rig)
    assert "NVIDIA: a100:2:80G" in said["good"] and "AMD: gfx90a:1:64G" in said["good"]
    assert said["lacking"] == said["bad"] == ""
    rig.change(second, fields={UNCORRECTED_ERRORS: 1})
    rig.change(first, error=LOST)
    second.file.chmod(0o660)
    (rig.root / "dev/nvidia-uvm").unlink()
    said = findings(rig)
    assert "a100:1" in said["good"] and "fallen off the bus" in said["bad"]
    assert f"{second.uuid} takes no jobs: its memory has had an uncorrected" in said["bad"]
    assert "nvidia-modprobe" in said["lacking"] and f"may open {second.file}" in said["lacking"]


@pytest.mark.parametrize(
    ("state", "words"),
    [(NO_DRIVER, "not loaded"), (MISMATCH, "differ in version"), ("crashes", "crashed")],
)
def test_the_doctor_says_why_a_driver_offers_nothing(rig, state, words):
    rig.add_nvidia()
    rig.set_driver(state)
    assert words in findings(rig)["bad"]


def test_the_doctor_notices_a_card_that_has_no_driver(rig):
    rig.slot(5, "0x1002")
    assert "amdgpu" in findings(rig)["lacking"]
