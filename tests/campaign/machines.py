"""The machines of a campaign, and the faults that each can suffer.

Each fault is a generator: it does the harm, yields, and then undoes it as an admin or a service
manager would. A machine has one fault at a time, and the machines have theirs at once."""

import contextlib
import os
import signal
import struct
import subprocess
import uuid
from pathlib import Path

from container_rig import own_cgroups
from harness import STAND_INS, eventually, is_alive


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def is_stopped(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] in "TZD"
    return True


def freeze(pids):
    send(pids, signal.SIGSTOP)
    eventually(lambda: all(map(is_stopped, pids)))


def links_of(folder):
    with contextlib.suppress(OSError):
        for link in folder.iterdir():
            with contextlib.suppress(OSError):
                yield os.readlink(link)


def removes(cgroup):
    """It stays busy for a moment after its last process has gone."""
    with contextlib.suppress(OSError):
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)
    return not cgroup.exists()


class Machine:
    """A daemon with a disk and a clock of its own."""

    DISK_SIZE = "64m"

    def __init__(self, cluster, name, dice):
        self.cluster, self.name, self.dice = cluster, name, dice
        self.disk, self.clock = cluster.folder / name, cluster.folder / f"{name}.clock"
        self.disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={self.DISK_SIZE},mode=755", "disk", self.disk]
        subprocess.run(mount, check=True)
        self.clock.write_bytes(bytes(8))
        self.env = {
            "BERTH_STATE": str(self.disk),
            "LD_PRELOAD": str((STAND_INS / "libclock.so").resolve(strict=True)),
            "STAND_IN_CLOCK": str(self.clock),
            "ASAN_OPTIONS": "verify_asan_link_order=0",
        }
        self.daemon, self.is_afflicted = None, False

    def launch(self, *words):
        with open(self.cluster.folder / f"berth-{self.name}.log", "a") as log:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.daemon = self.cluster.start(*words, env=self.env, **quiet)

    def end(self):
        assert self.daemon.poll() is None, f"the daemon of {self.name} has ended by itself"
        self.daemon.kill()
        self.daemon.wait()

    def close(self):
        subprocess.run(["umount", "--lazy", self.disk], check=True)

    def kill_daemon(self):
        self.end()
        yield
        self.start()

    def freeze_daemon(self):
        freeze([self.daemon.pid])
        yield
        send([self.daemon.pid], signal.SIGCONT)

    def step_clock(self):
        with open(self.clock, "r+b") as file:
            file.write(struct.pack("q", self.dice.choice([-86400, -60, 0, 60, 86400])))
        yield

    def fill_disk(self):
        with open(self.disk / "filler", "wb", 0) as filler, contextlib.suppress(OSError):
            while filler.write(bytes(1 << 20)):
                pass
        yield
        (self.disk / "filler").unlink()


class Controller(Machine):
    FAULTS = ("kill_daemon", "freeze_daemon", "step_clock", "fill_disk")
    # Users' files must leave 256 MiB of it to the store.
    DISK_SIZE = "384m"

    def __init__(self, cluster, dice):
        super().__init__(cluster, "controller", dice)
        cluster.state, cluster.env["BERTH_STATE"] = self.disk, str(self.disk)
        self.listen = "0.0.0.0:0"
        self.start()
        self.listen = cluster.api("GET", "/api/v1/cluster")[1]["listen"]

    def start(self):
        self.launch("berthd", "--listen", self.listen)
        eventually(self.answers)

    def answers(self):
        assert self.daemon.poll() is None, "the controller does not start"
        with contextlib.suppress(OSError):
            return self.cluster.api("GET", "/healthz")


class Gateway(Machine):
    """The node of the controller's machine. It runs no jobs, and is the far end of transfers."""

    FAULTS = ("kill_daemon", "freeze_daemon")

    def __init__(self, controller, dice):
        super().__init__(controller.cluster, "gateway", dice)
        self.env = controller.env
        self.start()
        eventually(lambda: self.cluster.api("POST", "/api/v1/nodes/gateway/drain", {})[0] == 200)

    def start(self):
        self.launch("berth-node", "start", "--name", self.name, "--foreground")


class Node(Machine):
    """It has a network namespace too, with a wire to the controller's, and its own boot id."""

    FAULTS = (
        *Controller.FAULTS,
        *("cut_wire", "stall_wire", "reboot"),
        *("kill_supervisor", "freeze_supervisor", "kill_job"),
    )

    def __init__(self, cluster, number, dice):
        super().__init__(cluster, f"m{number}", dice)
        self.spool, self.scratch = self.disk / f"nodes/{self.name}/spool", self.disk / "tmp"
        self.scratch.mkdir()
        # Every other node is left with no cgroup, and so runs its jobs unconfined.
        if number % 2 == 0:
            self.env["BERTH_CGROUP"] = "/no-such-cgroup"
        self.confines = []
        self.boot_id = cluster.folder / f"{self.name}.boot"
        self.boot_id.write_text(str(uuid.uuid4()))
        setup = f"mount --bind {self.boot_id} /proc/sys/kernel/random/boot_id && echo && exec cat"
        self.holder = cluster.start("unshare", "--net", "--mount", "sh", "-c", setup)
        assert self.holder.stdout.readline() == "\n"
        self.network = os.readlink(f"/proc/{self.holder.pid}/ns/net")
        self.enter = ("nsenter", "-t", self.holder.pid, "--net", "--mount")
        # Each test process has subnets of its own.
        worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
        self.wire, self.subnet = f"wire{self.holder.pid}", f"10.{worker}.{100 + number}"
        self.ip(f"link add {self.wire} type veth peer name eth0 netns {self.holder.pid}")
        self.ip(f"address add {self.subnet}.1/24 dev {self.wire}")
        self.ip(f"link set {self.wire} up")
        inside = f"ip address add {self.subnet}.2/24 dev eth0; ip link set eth0 up"
        cluster.run(*self.enter, "sh", "-ec", inside)
        # The attempts whose ends a fault may have kept from being known, and those it killed.
        self.bereft, self.killed, self.reboots = set(), set(), 0
        # Those whose files were on the scratch disk when a reboot emptied it.
        self.wiped = set()
        # Those that it had while its disk was full.
        self.starved = set()

    def ip(self, words):
        subprocess.run(["ip", *words.split()], check=True)

    def join(self, port):
        secret = self.cluster.api("POST", "/api/v1/invitations")[1]["secret"]
        ticket = f"https://{self.subnet}.1:{port}/join/{secret}"
        self.launch(*self.enter, "berth-node", "join", ticket, "--name", self.name, "--foreground")
        eventually(lambda: (self.spool / "heard").exists())

    def start(self):
        self.launch(*self.enter, "berth-node", "start", "--foreground")

    def close(self):
        self.power_off()
        self.ip(f"link delete {self.wire}")
        super().close()

    def processes(self):
        """All that is in its namespace, which is all that it has started."""
        found = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") == self.network:
                    found[int(pid)] = None  # one that is exiting has no program
                    found[int(pid)] = Path(os.readlink(f"/proc/{pid}/exe")).name
        del found[self.holder.pid]
        return found

    def pick(self, program):
        """Freezes one process of that program, if there is any."""
        pids = [pid for pid, name in self.processes().items() if name == program]
        chosen = self.dice.sample(pids, min(len(pids), 1))
        freeze(chosen)
        return chosen

    def attempts(self):
        return {path.name for path in self.spool.glob("[0-9]*") if path.suffix[1:].isdigit()}

    def kept(self):
        """The attempts whose results the controller did not take."""
        return {link.name.partition("-")[0] for link in self.spool.parent.glob("kept/*")}

    def job_cgroups(self):
        folder = self.spool.parent.stat()
        pattern = f"berth-{self.name}-{folder.st_dev:x}.{folder.st_ino:x}-*"
        return {cgroup.resolve() for home in own_cgroups() for cgroup in home.glob(pattern)}

    def power_off(self):
        while pids := list(self.processes()):
            send(pids, signal.SIGSTOP)
            send(pids, signal.SIGKILL)
            eventually(lambda: not any(map(is_alive, pids)))
        for cgroup in self.job_cgroups():
            eventually(lambda cgroup=cgroup: removes(cgroup))

    def reboot(self):
        """Worse than a real one, since even what was synced may be cut short."""
        self.power_off()
        self.daemon.wait()
        self.reboots += 1
        self.bereft |= self.attempts()
        self.wiped |= self.attempts() | self.kept()
        for path in map(self.spool.joinpath, sorted(self.attempts())):
            # A step's file may have gone with those of its attempt.
            if (fate := self.dice.random()) < 0.2 and path.exists():
                os.truncate(path, self.dice.randint(0, path.stat().st_size))
            elif fate < 0.3:
                for part in (path, *self.spool.glob(f"{path.name}.*")):
                    part.unlink(missing_ok=True)
        subprocess.run(["find", self.scratch, "-mindepth", "1", "-delete"], check=True)
        self.boot_id.write_text(str(uuid.uuid4()))
        yield
        self.start()

    def fill_disk(self):
        self.starved |= self.attempts()
        for _ in super().fill_disk():
            self.starved |= self.attempts()
            yield
            self.starved |= self.attempts()

    def cut_wire(self):
        self.ip(f"link set {self.wire} down")
        yield
        self.ip(f"link set {self.wire} up")

    def stall_wire(self):
        """The node is still heard, and what is sent to it vanishes."""
        self.ip(f"route add blackhole {self.subnet}.2")
        yield
        self.ip(f"route delete blackhole {self.subnet}.2")

    def kill_supervisor(self):
        """Or the launcher, which is the same program."""
        for pid in self.pick("berth-supervisor"):
            files = map(Path, links_of(Path(f"/proc/{pid}/fd")))
            self.bereft |= {file.stem for file in files if file.suffix == ".ctl"}
            self.killed |= self.attempts()
            send([pid], signal.SIGKILL)
        yield

    def freeze_supervisor(self):
        pids = self.pick("berth-supervisor")
        yield
        send(pids, signal.SIGCONT)

    def kill_job(self):
        for pid in self.pick(Path("/bin/sh").resolve().name):
            self.killed |= self.attempts()
            send([pid], signal.SIGKILL)
        yield
