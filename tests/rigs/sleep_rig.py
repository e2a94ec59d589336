"""Jobs and sessions that sleep, and a JupyterLab kernel to keep variables in."""

import json
import uuid

from gpu_rig import GpuRig
from harness import ROOT, STAND_INS, eventually
from portal_rig import APPS, ECHO, add_app, fetch, open_socket

# For a job's script: counts in the file `ticks` for as long as it is awake.
TICKING = "while :; do echo >>ticks; sleep 0.02; done"


def up_with_stand_in_card(cluster, sleep_after):
    """Its environment has JupyterLab, and cuda_program.py to use the card with."""
    rig, work = GpuRig(cluster), cluster.work
    rig.add_nvidia()
    cluster.run("cp", STAND_INS / "libcuda.so.1", ROOT / "tests/rigs/cuda_program.py", work)
    paths = f"PATH={APPS}/bin:$PATH LD_LIBRARY_PATH={work} PYTHONPATH={work}"
    return rig.up(
        f"sleep_after = {sleep_after}\napps = {add_app(cluster, 'echo', ECHO)}\n"
        f"[environment python]\nsetup = export {paths} BERTH_GPU_ROOT={rig.root}\n"
    )


def sleep_of(cluster, job):
    return cluster.job(job)["sleep"] or {"state": None}


def reaches(cluster, job, state):
    """Waits for a state of sleep, or None for awake. Returns the job's `sleep`."""
    return eventually(lambda: (sleep := sleep_of(cluster, job))["state"] == state and sleep)


class Kernel:
    """A kernel of a JupyterLab session, reached through the proxy with these headers."""

    def __init__(self, url, **headers):
        cookies = "; ".join(filter(None, [headers.get("Cookie"), "_xsrf=any"]))
        headers |= {"Cookie": cookies, "X-XSRFToken": "any"}
        self.id = fetch("POST", f"{url}api/kernels", {}, **headers).json["id"]
        self.socket = open_socket(f"{url}api/kernels/{self.id}/channels", **headers)

    def run(self, code):
        """Returns what it prints."""
        request, printed = uuid.uuid4().hex, ""
        header = {"msg_id": request, "msg_type": "execute_request", "session": self.id}
        message = {
            "channel": "shell",
            "header": header | {"username": "", "version": "5.3"},
            "parent_header": {},
            "metadata": {},
            "content": {"code": code, "silent": False},
        }
        self.socket.send(json.dumps(message))
        while True:
            reply = json.loads(self.socket.recv())
            if reply["parent_header"].get("msg_id") != request:
                continue
            assert reply["msg_type"] != "error", reply["content"]
            printed += reply["content"].get("text", "")
            if reply["content"].get("execution_state") == "idle":
                return printed.strip()
