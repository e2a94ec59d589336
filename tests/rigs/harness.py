"""Real daemons in a folder of their own, driven as a user would."""

import contextlib
import fcntl
import http.client
import json
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import textwrap
import time
from pathlib import Path

from postgres_rig import PASSWORD

ROOT = Path(__file__).resolve().parents[2]
BUILDS = {"release": ROOT / "build", "sanitize": ROOT / "build/sanitize"}
STAND_INS = BUILDS["sanitize"] / "tests/stand-ins"
ME = pwd.getpwuid(os.geteuid()).pw_name
PATIENCE_S = 60
SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error|Assertion .* failed")

# For a job's script: wait until the test makes the file `go`.
GATE = "until [ -e go ]; do sleep 0.02; done"


def eventually(condition):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "what the test waits for did not happen"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def children(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def daemon_pid(pid_file):
    """The daemon that holds the file's lock, or None."""
    try:
        with open(pid_file) as file:
            pid = file.read()
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return int(pid)
    except FileNotFoundError:
        pass
    return None


class UnixConnection(http.client.HTTPConnection):
    def __init__(self, path):
        super().__init__("berth", timeout=PATIENCE_S)
        self.path = str(path)

    def connect(self):
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE_S)
        self.sock.connect(self.path)


class Cluster:
    def __init__(self, prefix, folder):
        self.prefix, self.folder = prefix, folder
        self.state, self.work = folder / "state", folder / "work"
        self.work.mkdir()
        self.work.chmod(0o1777)
        self.env = {
            "PATH": f"{prefix}/bin:{prefix}/compat:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(self.work),
            "BERTH_STATE": str(self.state),
            # No scope outside the tests' own cgroup, and no change to this machine's logind.
            "BERTH_SYSTEMD": "no",
        }
        self.processes = []
        self.database = None  # in PostgreSQL, for up() to name
        self.browser = "chromium"  # in which its portal is tested

    # Commands

    def start(self, *words, user=None, env=None, **options):
        """Starts any command. A variable whose value is None is left out."""
        if user:
            account = pwd.getpwnam(user)
            groups = os.getgrouplist(user, account.pw_gid)
            options = {
                "user": account.pw_uid,
                "group": account.pw_gid,
                "extra_groups": groups,
            } | options
        merged = {
            name: value for name, value in (self.env | (env or {})).items() if value is not None
        }
        pipe = subprocess.PIPE
        usual = {"cwd": self.work, "stdin": pipe, "stdout": pipe, "stderr": pipe}
        if options.get("text", True):
            usual |= {"encoding": "utf-8", "errors": "surrogateescape"}
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        self.processes.append(subprocess.Popen(words, env=merged, **usual | options))
        return self.processes[-1]

    def run(self, *words, input=None, status=0, **options):
        """Runs a command to its end. A `status` of None accepts any."""
        process = self.start(*words, **options)
        out, err = process.communicate(input, timeout=PATIENCE_S)
        self.processes.remove(process)
        assert not SANITIZER_REPORT.search(str(err)), err
        assert PASSWORD not in str(err)
        assert status is None or process.returncode == status, f"{words}: {out!r:.2000} {err}"
        return subprocess.CompletedProcess(words, process.returncode, out, err)

    def berth(self, *words, **options):
        return self.run("berth", *words, **options).stdout

    def json(self, *words, **options):
        return json.loads(self.berth(*words, "--json", **options))

    def refusal(self, *words, **options):
        """What a command that must fail says."""
        done = self.run(*words, status=1, **options)
        assert done.stdout == ""
        return done.stderr

    def api(self, method, path, body=None, headers=None):
        with contextlib.closing(UnixConnection(self.state / "berth.sock")) as connection:
            text = None if body is None else json.dumps(body)
            # A controller that refuses may answer and close before it has read the request.
            with contextlib.suppress(BrokenPipeError):
                connection.request(method, path, text, headers or {})
            reply = connection.getresponse()
            return reply.status, json.loads(reply.read())

    # Files

    def write(self, name, text, mode=0o755):
        path = self.work / name
        path.write_bytes(
            text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        )
        path.chmod(mode)
        return path

    def read(self, name):
        path = self.work / name
        return path.read_text() if path.exists() else ""

    def open_gate(self):
        (self.work / "go").touch()

    # Jobs

    def submit(self, line, *words, **options):
        """Queues a shell command line."""
        return int(self.berth("submit", *words, "--", "sh", "-c", line, **options))

    def job(self, ref):
        status, job = self.api("GET", f"/api/v1/jobs/{ref}")
        assert status == 200, job
        return job

    def started(self, ref):
        return self.api("GET", f"/api/v1/jobs/{ref}?wait=started")[1]

    def ended(self, ref):
        return self.api("GET", f"/api/v1/jobs/{ref}?wait=ended")[1]

    def becomes(self, ref, **members):
        """Waits until a job has these members."""
        return eventually(lambda: members.items() <= (job := self.job(ref)).items() and job)

    def node(self, name):
        nodes = self.api("GET", "/api/v1/nodes")[1]["nodes"]
        return next(node for node in nodes if node["name"] == name)

    # Daemons

    def up(self, config=None, *words, **options):
        """With a configuration, it is a rehearsal."""
        if config is not None:
            words = ("--rehearse", "--config", self.write("berth.conf", config), *words)
        if not (self.state / "listen").exists() and "--listen" not in words:
            words = ("--listen", "127.0.0.1:0", *words)
        if self.database:
            words = ("--database", self.database.url, *words)
        self.berth("up", "--detach", *words, **options)
        return self

    def invite_here(self, *options):
        """The line that joins a node in this network namespace. The controller's own also names
        other tests' wires, which come and go."""
        port = self.api("GET", "/api/v1/cluster")[1]["listen"].rpartition(":")[2]
        line = self.berth("node", "invite", *options).strip()
        return re.sub("https://[^/]+", f"https://127.0.0.1:{port}", line)

    def configure(self, more):
        """Adds sections to the configuration in force."""
        self.berth(
            "config", "apply", "-", input=self.berth("config", "show") + textwrap.dedent(more)
        )

    def pid(self, daemon):
        """Of "berthd", or of the node with that name."""
        name = "berthd.pid" if daemon == "berthd" else f"nodes/{daemon}/berth-node.pid"
        return daemon_pid(self.state / name)

    def kill(self, *daemons):
        for daemon in daemons:
            os.kill(self.pid(daemon), signal.SIGKILL)
        for daemon in daemons:
            eventually(lambda daemon=daemon: not self.pid(daemon))

    def stop_supervisors(self):
        """Through their own FIFOs, which works whatever state the daemons are in."""
        for fifo in self.folder.glob("**/spool/*.ctl"):
            with (
                contextlib.suppress(OSError),
                open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as control,
            ):
                eventually(lambda: not control.write(b'{"stop":true}\n'))

    def close(self):
        for process in self.processes:
            process.kill()
            process.communicate()
        for pid_file in sorted(self.folder.glob("**/berth*.pid")):
            if pid := daemon_pid(pid_file):
                os.kill(pid, signal.SIGCONT)
                os.kill(pid, signal.SIGTERM)
                eventually(lambda pid=pid: not is_alive(pid))
        self.stop_supervisors()
        logs = "".join(log.read_text(errors="replace") for log in self.folder.glob("**/berth*.log"))
        print(logs)
        shutil.rmtree(self.folder)
        assert not SANITIZER_REPORT.search(logs)
        assert PASSWORD not in logs
