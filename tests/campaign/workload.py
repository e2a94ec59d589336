"""A mix of jobs, each of which writes in a ledger what it really does."""

import contextlib
import http.client
import time
from dataclasses import dataclass, field

from harness import PATIENCE_S

# A lock is held for as long as any process of the job lives, however it ends. A fault may kill
# flock itself, so only its own status for a conflict counts as one.
SCRIPT = """#!/bin/sh
note() { echo "$1 $BERTH_JOB_ID $BERTH_ATTEMPT $BERTH_NODE $2" >>ledger; }
is_held() { flock -n -E 75 "$1"; [ $? = 75 ]; }
note began "$BERTH_JOB_NAME"
exec 9>"locks/task-$BERTH_JOB_ID"
if [ -n "$AGAIN" ] && is_held 9; then note twice; fi
slot=3
for gpu in $(IFS=,; echo $CUDA_VISIBLE_DEVICES); do
    lock=locks/$BERTH_NODE-$gpu
    eval "exec $slot>>$lock"
    if is_held $slot; then note clash "$gpu $(tail -n 1 "$lock")"; fi
    echo "$BERTH_JOB_ID" >>"$lock"
    slot=$((slot + 1))
done
echo left >"$TMPDIR/litter"
[ "$PAUSE" = 0 ] || sleep "$PAUSE"
[ -z "$STRAGGLE" ] || setsid sleep 600 &
[ -z "$AGAIN" ] || [ "$BERTH_ATTEMPT" = 1 ] || STATUS=0
note ended "$STATUS"
exit "$STATUS"
"""
# What each kind asks for, and how often it comes.
KINDS = {
    "plain": ({}, 6),
    "array": ({"array": "1-20"}, 3),
    "gpu": ({"gpus": 1, "array": "1-4"}, 3),
    "gpus": ({"gpus": 2, "retries": 1}, 1),
    "retried": ({"retries": 2, "array": "1-5"}, 3),
    "preemptible": ({"preemptible": True, "gpus": 1}, 1),
    "wide": ({"nodes": 2}, 1),
    "dependent": ({}, 1),
    "cancelled": ({}, 1),
    "overdue": ({"time_limit_s": 1}, 0.3),
}


@dataclass
class Submission:
    kind: str
    body: dict
    tasks: int


@dataclass
class Workload:
    cluster: object
    dice: object
    acknowledged: dict = field(default_factory=dict)
    tasks: int = 0

    def insist(self, method, path, body=None, headers=None):
        """As a careful client does, through any outage."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, http.client.HTTPException):
                status, reply = self.cluster.api(method, f"/api/v1{path}", body, headers)
                if status not in (503, 507):
                    assert status < 300, reply
                    return reply
            time.sleep(0.05)
        raise AssertionError(f"{method} {path} was never answered")

    def submit(self):
        dice, name = self.dice, f"s{len(self.acknowledged)}"
        [kind] = dice.choices(list(KINDS), [weight for _, weight in KINDS.values()])
        asked = KINDS[kind][0]
        variables = {
            "PATH": "/usr/bin:/bin",
            "PAUSE": 600 if kind == "overdue" else dice.choice([0, 0, 0.05, 0.2, 0.5, 2]),
            "STATUS": dice.choice([0, 0, 0, 3, 42]),
            "AGAIN": "yes" if {"retries", "preemptible"} & set(asked) else "",
            "STRAGGLE": "yes" if dice.random() < 0.05 else "",
        }
        body = asked | {
            "name": name,
            "script": SCRIPT,
            "folder": str(self.cluster.work),
            "output": "/dev/null",
            "environment": [f"{key}={value}" for key, value in variables.items()],
        }
        if kind == "dependent" and self.acknowledged:
            body["after"] = [f"{max(self.acknowledged)}:ended"]
        job = self.insist("POST", "/jobs", body, {"Idempotency-Key": name})["id"]
        assert job not in self.acknowledged, f"the id {job} was given twice"
        tasks = int(asked.get("array", "1").rpartition("-")[2])
        self.acknowledged[job] = Submission(kind, body, tasks)
        self.tasks += tasks
        if kind == "cancelled":
            self.insist("POST", f"/jobs/{job}/cancel")

    def attempts(self, job):
        return self.insist("GET", f"/jobs/{job}/attempts")["attempts"]

    def listing(self, state):
        jobs, before = [], 0
        while before is not None:
            fields = "id,name,state,exit_code,attempts,tasks"
            page = self.insist("GET", f"/jobs?state={state}&fields={fields}&before={before}")
            jobs, before = jobs + page["jobs"], page["next"]
        return jobs
