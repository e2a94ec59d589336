"""berth doctor --test, on stand-in cards and the real runtimes."""

import json
import os
import pwd
import shutil
import signal
from pathlib import Path

import container_rig
import pytest
from conftest import public_folder
from container_rig import Docker, offer
from gpu_rig import MISMATCH, GpuRig
from harness import GATE, STAND_INS, children, daemon_pid, eventually, is_alive
from toolkit_rig import Driver, Toolkit

PROMISED_S = 300
RUNTIMES = ["podman", "docker", "apptainer"]


class Machine(GpuRig):
    """Stand-in cards, with tests/stand-ins/cuda.c for their driver."""

    def __init__(self, cluster):
        super().__init__(cluster)
        # Other accounts may not be able to reach the build.
        libraries = cluster.folder / "driver"
        libraries.mkdir()
        for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
            shutil.copy(STAND_INS / name, libraries)
        self.env["LD_LIBRARY_PATH"] = str(libraries)
        cluster.env["BERTH_RUNTIMES"] = ""
        self.prefix = ()
        self.write("cuda.calls", "").chmod(0o666)
        self.misbehave()

    def misbehave(self, *words):
        self.write("cuda", " ".join(getattr(word, "uuid", word) for word in words) + "\n")

    def launches(self):
        """The card and the user of each kernel that was run outside a container."""
        lines = (self.root / "cuda.calls").read_text().splitlines()
        return sorted((uuid, int(user)) for uuid, user in map(str.split, lines))

    def start(self, *words, env=None, **options):
        words = (*self.prefix, "berth", "doctor", "--test", *words)
        return self.cluster.start(*words, env=self.env | (env or {}), **options)

    def run(self, *words, **options):
        """Returns what it prints, and its exit status."""
        doctor = self.start(*words, **options)
        output, complaints = doctor.communicate(timeout=PROMISED_S)
        print(output)
        assert complaints == ""
        return output, doctor.returncode

    def report(self, **options):
        return Report(*self.run("--json", **options))


class Report:
    def __init__(self, output, status):
        whole = json.loads(output)
        self.machine, self.checks, self.status = whole["machine"], whole["checks"], status
        verdicts = {check["verdict"] for check in self.checks}
        assert self.status == (1 if "failed" in verdicts else 0 if verdicts == {"passed"} else 2)
        assert whole["passed"] == (self.status == 0)
        assert all((each["verdict"] == "passed") != bool(each["remedy"]) for each in self.checks)

    def graded(self, verdict):
        return [(c["check"], c["runtime"]) for c in self.checks if c["verdict"] == verdict]

    def of(self, name, runtime=None):
        (check,) = (c for c in self.checks if (c["check"], c["runtime"]) == (name, runtime))
        return check

    def assert_all_passed(self):
        """But for memory, where this machine cannot confine."""
        lacking = [] if "memory" in self.machine["enforces"] else ["memory"]
        assert [c["check"] for c in self.checks if c["verdict"] != "passed"] == lacking


@pytest.fixture
def machine(cluster):
    return Machine(cluster)


@pytest.fixture
def cards(machine):
    """In PCI order. Neither their minor numbers nor their speeds are."""
    second = machine.add_nvidia("NVIDIA A100-SXM4-80GB", minor=0, bus=0x41)
    first = machine.add_nvidia("Tesla T4", megabytes=15360, minor=1, bus=0x07)
    return first, second


def test_a_sound_machine_passes_with_a_kernel_run_on_each_card(machine, cards):
    machine.write("proc/driver/nvidia/version", "NVRM version: Kernel Module 550.1\nGCC version\n")
    report = machine.report()
    report.assert_all_passed()
    names = ["cluster", "session", "no gpu", "memory", "gpu 0", "gpu 1", "sleep"]
    assert [check["check"] for check in report.checks] == names
    assert [report.of(name)["gpu"] for name in names[-3:-1]] == [card.uuid for card in cards]
    assert machine.launches() == sorted((card.uuid, os.geteuid()) for card in (*cards, cards[0]))
    assert "intact; 272M was saved in " in report.of("sleep")["finding"]
    assert (report.machine["nvidia"], report.machine["cuda"]) == ("Kernel Module 550.1", "12.8")
    assert os.uname().release in report.machine["kernel"]
    if "devices" in report.machine["enforces"]:
        assert "refused" in report.of("gpu 0")["finding"]


def test_the_text_names_the_card_that_failed_with_the_cause_and_the_fix(machine, cards):
    machine.misbehave("swaps", *cards)
    output, status = machine.run(env={"BERTH_TOKEN": "hush", "API_KEY": "hush"})
    lines = output.splitlines()
    (at,) = (at for at, line in enumerate(lines) if line.split()[:3] == ["gpu", "0", "failed"])
    assert f"given {cards[0].uuid}, but CUDA shows it 1 card: {cards[1].uuid[4:]}" in lines[at]
    assert "To mend: " in lines[at + 1]
    assert "1 failed, in " in lines[-1]
    assert status == 1 and "hush" not in output
    # The card that it saw by mistake could have been anyone's.
    assert set(machine.launches()) == {(cards[1].uuid, os.geteuid())}


@pytest.mark.parametrize(
    ("fault", "check", "finding"),
    [
        ("adds", "gpu 1", "CUDA shows it 2 cards"),
        ("miscomputes", "gpu 1", "computed 1 of 32768 numbers wrongly"),
        ("fails", "gpu 1", "cuDevicePrimaryCtxRetain failed with CUDA_ERROR_DEVICE_UNAVAILABLE"),
        ("leaks", "no gpu", "given no GPU, but CUDA shows it 1 card"),
    ],
)
def test_a_driver_that_misbehaves_fails_only_that_check(machine, cards, fault, check, finding):
    machine.misbehave(fault, cards[1], cards[0])
    report = machine.report()
    assert report.graded("failed") == [(check, None)]
    assert finding in report.of(check)["finding"]


@pytest.mark.parametrize(
    ("fault", "verdict", "finding"),
    [
        ("forgets", "failed", "GPU memory changed while it slept"),
        ("predates", "lacking", "driver 570 or later"),
    ],
)
@pytest.mark.usefixtures("one_build_unless_full")
def test_a_driver_that_cannot_keep_a_sleepers_memory_is_found_out(
    machine, cards, fault, verdict, finding
):
    machine.misbehave(fault, cards[0])
    check = machine.report().of("sleep")
    assert check["verdict"] == verdict and finding in check["finding"]


def test_a_driver_without_its_cuda_library_is_told_what_to_install(machine, cards):
    broken = Path(machine.env["LD_LIBRARY_PATH"]) / "libcuda.so.1"
    broken.write_text("")
    check = machine.report().of("gpu 0")
    assert "cannot load the CUDA driver" in check["finding"] and "libcuda1" in check["remedy"]


def test_a_driver_that_offers_no_card_does_not_pass_for_a_machine_with_none(machine, cards):
    machine.set_driver(MISMATCH)
    report = machine.report()
    assert report.status == 1
    assert any("differ in version" in check["finding"] for check in report.checks)


def test_each_mig_slice_is_told_from_the_others_of_its_card(machine):
    card = machine.add_nvidia()
    slices = [machine.add_slice(card) for _ in range(2)]
    for number, part in enumerate(slices):
        part.uuid = f"MIG-abcdef01-2345-6789-abcd-{number:012}"
    machine.publish()
    machine.misbehave("swaps", slices[1], slices[0])
    report = machine.report()
    assert report.graded("failed") == [("gpu 1", None)]
    assert machine.launches() == [(slices[0].uuid, os.geteuid())]


def test_an_amd_card_is_said_to_be_checked_only_in_part(machine):
    machine.add_amd(node=1, minor=128, serial=7)
    machine.add_amd(node=2, minor=129, serial=8)
    report = machine.report()
    assert (report.graded("partial"), report.status) == ([("gpu 0", None), ("gpu 1", None)], 2)
    assert "was not checked" in report.of("gpu 0")["finding"]


def test_cards_in_use_are_skipped_and_a_running_cluster_is_left_alone(machine, cluster):
    _, working, filled, free = (machine.add_nvidia() for _ in range(4))
    machine.change(working, busy=90)
    machine.change(filled, used_megabytes=30720)
    machine.up()
    job = cluster.submit(GATE, "--gpus", 1, "--memory", "64M")
    cluster.started(job)
    report = machine.report(env={"BERTH_SOCKET": str(cluster.state / "berth.sock")})
    reasons = [report.of(name)["finding"].split(": ")[1] for name, _ in report.graded("skipped")]
    assert reasons == ["a job holds it", "it is 90% busy", "30G of its memory is in use"]
    assert (machine.launches(), report.status) == ([(free.uuid, os.geteuid())] * 2, 2)
    cluster.open_gate()
    assert cluster.ended(job)["state"] == "completed"
    assert len(cluster.json("jobs", "--all")) == 1


def probe_at_work(machine):
    """Waits until a probe has launched its kernel, and returns its pid."""
    eventually(machine.launches)
    mark = f"BERTH_GPU_ROOT={machine.root}\0".encode()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words, variables = ((process / name).read_bytes() for name in ("cmdline", "environ"))
        except OSError:
            continue
        if b"berth-probe\0" in words and b"\0cuda\0GPU-" in words and mark in variables:
            return int(process.name)
    return None


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def test_nothing_is_left_when_it_is_interrupted(machine, ending):
    machine.misbehave("hangs", machine.add_nvidia())
    doctor = machine.start(process_group=0)
    probe = probe_at_work(machine)
    folder = Path(f"/proc/{probe}/cwd").resolve().parent
    pids = [probe, *children(doctor.pid), *map(daemon_pid, folder.glob("**/berth*.pid"))]
    assert len(pids) == 4
    os.killpg(doctor.pid, ending)
    assert doctor.wait() == -ending
    assert ending == signal.SIGKILL or not folder.exists()
    eventually(lambda: not any(map(is_alive, pids)))
    assert not folder.exists()
    assert doctor.communicate() == ("", "berth doctor: the test was interrupted\n")


@pytest.mark.full
@pytest.mark.parametrize("installed", ["release"], indirect=True)
def test_a_card_that_hangs_fails_at_its_deadline(machine, cards):
    machine.misbehave("hangs", cards[0])
    report = machine.report()
    assert report.graded("failed") == [("gpu 0", None)]
    assert "while calling cuCtxSynchronize" in report.of("gpu 0")["finding"]


def test_it_runs_from_a_folder_with_blanks_in_its_name(machine, cluster, cards):
    prefix = shutil.copytree(cluster.prefix, cluster.folder / "my programs", symlinks=True)
    machine.report(env={"PATH": f"{prefix}/bin:/usr/bin:/bin"}).assert_all_passed()


@pytest.mark.isolated
def test_under_sudo_the_jobs_are_the_invokers_and_her_home_keeps_no_file(machine, cards, analyst):
    machine.report(env={"SUDO_USER": analyst.name}).assert_all_passed()
    assert {user for _, user in machine.launches()} == {analyst.uid}
    assert [path for path in analyst.home.rglob("*") if path.is_file()] == []


@pytest.mark.isolated
def test_an_ordinary_user_is_told_that_memory_limits_are_lacking(machine, cards):
    report = machine.report(user="second", env={"BERTH_STATE": None, "HOME": None})
    assert (report.graded("lacking"), report.status) == ([("memory", None)], 2)
    assert {user for _, user in machine.launches()} == {pwd.getpwnam("second").pw_uid}


# Containers


@pytest.fixture(scope="module")
def driver():
    driver = Driver(public_folder())
    yield driver
    shutil.rmtree(driver.folder)


@pytest.fixture(scope="module")
def docker(driver):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(container_rig, "SYSTEM_PATH", f"{container_rig.SYSTEM_PATH}:{driver.folder}")
        docker = Docker(public_folder())
    yield docker
    docker.close()


@pytest.fixture
def equip(machine, cluster, driver, request):
    """Gives the machine, which has its cards by then, some runtimes and the toolkit."""

    def equip(*runtimes):
        docker = request.getfixturevalue("docker") if "docker" in runtimes else None
        offer(cluster, *runtimes, docker=docker)
        toolkit = Toolkit(driver, machine)
        request.addfinalizer(toolkit.close)
        if "apptainer" in runtimes:
            toolkit.move_devices()
        machine.prefix = toolkit.enter
        machine.env |= {"SUDO_USER": "first", "PATH": f"{cluster.env['PATH']}:{driver.folder}"}
        return toolkit

    return equip


@pytest.mark.isolated
@pytest.mark.parametrize("installed", ["release"], indirect=True)
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_card_computes_through_each_runtime(machine, equip, runtime):
    machine.add_nvidia()
    equip(runtime)
    report = machine.report()
    report.assert_all_passed()
    assert ("gpu 0", runtime) in report.graded("passed")
    assert runtime in report.machine[runtime].lower()


@pytest.mark.full
@pytest.mark.isolated
@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_wrong_card_is_found_inside_each_runtime(machine, equip, cards, runtime):
    equip(runtime)
    machine.misbehave("swaps", *cards)
    report = machine.report()
    assert report.graded("failed") == [("gpu 0", None), ("gpu 0", runtime)]
    assert f"given {cards[0].uuid}, but" in report.of("gpu 0", runtime)["finding"]


@pytest.mark.full
@pytest.mark.isolated
@pytest.mark.parametrize("runtime", ["podman", "apptainer"])
def test_an_ordinary_user_proves_her_rootless_runtime(machine, equip, cards, runtime):
    equip(runtime)
    machine.prefix += ("setpriv", "--reuid=second", "--regid=second", "--init-groups")
    report = machine.report(env={"BERTH_STATE": None, "HOME": None})
    assert report.graded("failed") == []
    assert ("gpu 1", runtime) in report.graded("passed")


@pytest.mark.full
@pytest.mark.isolated
@pytest.mark.parametrize(
    ("runtime", "toolkit"),
    [("podman", "missing"), ("podman", "too new"), ("docker", "missing"), ("docker", "failing")],
)
def test_a_card_computes_without_a_toolkit_that_works(machine, equip, analyst, runtime, toolkit):
    # The stand-in driver reads its cards from files, which a container finds in her home.
    machine.root = machine.root.rename(analyst.home / "gpus")
    machine.add_nvidia(), machine.add_nvidia()
    specification = equip(runtime).specification
    machine.env |= {"BERTH_GPU_ROOT": str(machine.root), "SUDO_USER": analyst.name}
    if toolkit == "missing":
        specification.unlink()
        machine.env["PATH"] = machine.cluster.env["PATH"]
    elif toolkit == "too new":
        specification.write_text(specification.read_text().replace("0.3.0", "9.7.0"))
    else:
        machine.write("hook fails", "")
    report = machine.report()
    report.assert_all_passed()
    assert ("gpu 1", runtime) in report.graded("passed")


@pytest.mark.full
@pytest.mark.isolated
@pytest.mark.parametrize("installed", ["release"], indirect=True)
def test_eight_cards_and_three_runtimes_pass_within_five_minutes(machine, equip):
    for _ in range(8):
        machine.add_nvidia()
    equip(*RUNTIMES)
    report = machine.report()
    report.assert_all_passed()
    assert sum(check["gpu"] is not None for check in report.checks) == 8 * 4
