#!/usr/bin/python3
"""Compares the rate of submissions with a submit hook and with none.

Usage: bench/hooks.py BUILD_FOLDER [SUBMISSIONS]
"""

import http.client
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CLIENTS, ROUNDS = 8, 3
HOOK = """
function slurm_job_submit(job, partitions, uid)
    if job.time_limit == slurm.NO_VAL then job.time_limit = 60 end
    if tonumber((job.gres or ""):match("(%d+)$") or 0) > 4 then return slurm.ERROR end
    job.comment = job.user_name
    return slurm.SUCCESS
end
"""
ENVIRONMENT = [f"VARIABLE_{number}={'x' * 40}" for number in range(50)]
BODY = json.dumps({"script": "#!/bin/sh\n", "environment": ENVIRONMENT, "hold": True})


def submit(count: int) -> None:
    connection = http.client.HTTPConnection("berth")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(f"{os.environ['BERTH_STATE']}/berth.sock")
    for _ in range(count):
        connection.request("POST", "/api/v1/jobs", BODY)
        reply = connection.getresponse()
        text = reply.read()
        assert reply.status == 201, text


def berth(*words: str, text: str | None = None) -> None:
    command = [Path(sys.argv[1]) / "bin/berth", *words]
    subprocess.run(command, input=text, text=True, check=True, stdout=subprocess.DEVNULL)


def rate(keys: str, count: int) -> float:
    berth("config", "apply", "-", text=f"[cluster]\n{keys}\n")
    with multiprocessing.Pool(CLIENTS) as pool:
        began = time.monotonic()
        pool.map(submit, [count // CLIENTS] * CLIENTS)
        return count / (time.monotonic() - began)


def main() -> None:
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 20000
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        os.environ["BERTH_STATE"] = f"{folder}/state"
        Path(folder, "hook.lua").write_text(HOOK)
        berth("up", "--detach", "--listen", "127.0.0.1:0")
        try:
            for _ in range(ROUNDS):
                plain, hooked = rate("", count), rate(f"submit_hook = {folder}/hook.lua", count)
                print(f"{plain:.0f} a second, {hooked:.0f} with a hook: {hooked / plain:.0%}")
        finally:
            berth("down")


if __name__ == "__main__":
    main()
