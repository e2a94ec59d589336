"""A mix of jobs, each of which writes in a ledger what it really does."""

import contextlib
import hashlib
import http.client
import io
import tarfile
import threading
import time
from dataclasses import dataclass, field

from harness import PATIENCE_S, UnixConnection
from sleepers import WAKE_WITHIN_S

# A lock is held for as long as any process of the job lives, however it ends. A fault may kill
# flock itself, so only its own status for a conflict counts as one.
SCRIPT = """#!/bin/sh
note() { echo "$1 $BERTH_JOB_ID $BERTH_ATTEMPT $BERTH_NODE $2" >>"$WORK/ledger"; }
is_held() { flock -n -E 75 "$1"; [ $? = 75 ]; }
label=$BERTH_JOB_ID.$BERTH_ATTEMPT
say() { echo "line-$label-$1" && note said "line-$label-$1"; }
make() { echo "made-$label-$1" >"made-$label-$1" && note made "made-$label-$1"; }
is_confined=no
while read -r line; do case $line in *-$label) is_confined=yes; esac; done </proc/self/cgroup
note began "$BERTH_JOB_NAME $is_confined"
say first
exec 9>"$WORK/locks/task-$BERTH_JOB_ID"
if [ -n "$AGAIN" ] && is_held 9; then note twice; fi
slot=3
for gpu in $(IFS=,; echo $CUDA_VISIBLE_DEVICES); do
    card=$WORK/cards/$BERTH_NODE-$gpu
    echo "$label" >>"$card"
    # A lock would stay held while its job sleeps.
    case $KIND in sleeper | pausing) continue; esac
    lock=$WORK/locks/$BERTH_NODE-$gpu
    eval "exec $slot>>$lock"
    if is_held $slot; then note clash "$gpu $(tail -n 1 "$lock")"; fi
    echo "$BERTH_JOB_ID" >>"$lock"
    slot=$((slot + 1))
done
echo left >"$TMPDIR/litter"
case $KIND in
bundle | transfer)
    read -r input <input
    [ "$input" = sent ] || note unfed
    make first ;;
sleeper | pausing)
    for _ in $(seq 15); do sleep 0.05; echo "$label" >>"$card"; done ;;
hog)
    dd if=/dev/zero of=/dev/null bs=48M count=1 2>/dev/null && note gorged ;;
steps | wide_steps)
    exec 8>&1
    for step in a b; do
        why=$(berth step --processes 2 -- sh -c '
            echo "stepped $BERTH_JOB_ID $BERTH_ATTEMPT $BERTH_NODE $0$BERTH_RANK" >>"$WORK/ledger"
            [ "$PAUSE" = 0 ] || sleep 0.2
            echo "line-$1-$0$BERTH_RANK"' $step "$label" 2>&1 >&8) &&
            note said "line-$label-${step}0 line-$label-${step}1" ||
            note misstepped "$? $(echo $why)"
    done ;;
esac
[ "$PAUSE" = 0 ] || sleep "$PAUSE"
[ -z "$STRAGGLE" ] || setsid sleep 600 &
[ -z "$AGAIN" ] || [ "$BERTH_ATTEMPT" = 1 ] || STATUS=0
case $KIND in bundle | transfer) make last; esac
[ -z "$card" ] || echo "$label" >>"$card"
say last
note ended "$STATUS"
exit "$STATUS"
"""
# It fails the first time that it is given a mail about a job with an odd id.
MAILER = """#!/bin/sh
subject=$(grep '^Subject')
job=${{subject#*Job }} job=${{job%%[ _]*}}
if [ $((job % 2)) = 1 ] && mkdir {work}/tried/$job 2>/dev/null; then exit 75; fi
echo "$subject" >>{work}/mails
"""
# What each kind asks for, and how often it comes.
KINDS = {
    "plain": ({}, 6),
    "array": ({"array": "1-20"}, 3),
    "gpu": ({"gpus": 1, "array": "1-4"}, 3),
    "gpus": ({"gpus": 2, "retries": 1}, 1),
    "retried": ({"retries": 2, "array": "1-5"}, 3),
    "preemptible": ({"preemptible": True, "gpus": 1}, 1),
    # Each node has one T4, so these three meet on it.
    "sleeper": ({"gpus": 1, "gpu_type": "t4", "takes_turns": True}, 2),
    "borrower": ({"gpus": 1, "gpu_type": "t4", "time_limit_s": WAKE_WITHIN_S}, 2),
    "pausing": ({"gpus": 1, "gpu_type": "t4", "preemptible": True, "pause_on_preempt": True}, 1),
    "wide": ({"nodes": 2}, 1),
    "dependent": ({}, 1),
    "cancelled": ({}, 1),
    "overdue": ({"time_limit_s": 1}, 0.3),
    "steps": ({"processes": 2}, 1),
    "wide_steps": ({"nodes": 2}, 1),
    "bundle": ({"array": "1-2"}, 3),
    "transfer": ({"transfer": "always", "array": "1-2"}, 3),
    "hog": ({"memory_bytes": 32 << 20}, 0.5),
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
    submissions: int = 0
    highest_id: int = 0
    # Held through a submission, so that none is half made when the store is lost.
    lock: object = field(default_factory=threading.Lock)

    def __post_init__(self):
        work = self.cluster.work
        for name in ("locks", "cards", "logs", "brought", "tried"):
            (work / name).mkdir()
            (work / name).chmod(0o1777)
        self.cluster.write("mails", "", 0o666)
        self.mailer = self.cluster.write("mailer", MAILER.format(work=work))
        self.bundle = self.upload_bundle(self.cluster.write("input", "sent\n"))

    def upload_bundle(self, file):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.add(file, file.name)
        data = packed.getvalue()
        name = hashlib.sha256(data).hexdigest()
        with contextlib.closing(UnixConnection(self.cluster.state / "berth.sock")) as connection:
            connection.request("PUT", f"/api/v1/files/{name}?total={len(data)}", data)
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
        return name

    def forget_all_but(self, kept):
        self.acknowledged = {job: each for job, each in self.acknowledged.items() if job in kept}

    def insist(self, method, path, body=None, headers=None, allowed=()):
        """As a careful client does, through any outage."""
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            with contextlib.suppress(OSError, http.client.HTTPException):
                status, reply = self.cluster.api(method, f"/api/v1{path}", body, headers)
                if status not in (503, 507):
                    assert status < 300 or status in allowed, reply
                    return reply
            time.sleep(0.05)
        raise AssertionError(f"{method} {path} was never answered")

    def submit(self):
        with self.lock:
            self.submissions += 1
            self.submit_named(f"s{self.submissions}")

    def submit_named(self, name):
        dice, work = self.dice, self.cluster.work
        [kind] = dice.choices(list(KINDS), [weight for _, weight in KINDS.values()])
        asked = KINDS[kind][0]
        if kind in ("bundle", "transfer") and dice.random() < 0.5:
            asked = asked | {"retries": 2}
        variables = {
            "PATH": f"{self.cluster.prefix}/bin:/usr/bin:/bin",
            "WORK": work,
            "KIND": kind,
            "PAUSE": 600 if kind == "overdue" else dice.choice([0, 0, 0.05, 0.2, 0.5, 2]),
            "STATUS": dice.choice([0, 0, 0, 3, 42]),
            "AGAIN": "yes" if {"retries", "preemptible"} & set(asked) else "",
            "STRAGGLE": "yes" if dice.random() < 0.05 else "",
        }
        if "gpu_type" in asked:
            variables["PAUSE"] = dice.choice([0.05, 0.2, 0.5])
        body = asked | {
            "name": name,
            "script": SCRIPT,
            "folder": str(work),
            "output": f"{work}/logs/%j",
            "environment": [f"{key}={value}" for key, value in variables.items()],
        }
        if kind == "bundle":
            body |= {"bundle": self.bundle, "output": "log"}
            del body["folder"]
        if kind == "transfer":
            (work / "brought" / name).mkdir()
            body |= {"folder": f"{work}/brought/{name}", "transfer_inputs": [f"{work}/input"]}
        if dice.random() < 0.25:
            body["notify"] = ["end"]
        if kind == "dependent" and self.acknowledged:
            body["after"] = [f"{max(self.acknowledged)}:ended"]
        job = self.insist("POST", "/jobs", body, {"Idempotency-Key": name})["id"]
        assert job > self.highest_id, f"the id {job} was given twice"
        tasks = int(asked.get("array", "1").rpartition("-")[2])
        self.acknowledged[job] = Submission(kind, body, tasks)
        self.tasks += tasks
        self.highest_id = job + tasks if "array" in asked else job
        if kind == "cancelled":
            self.insist("POST", f"/jobs/{job}/cancel")

    def attempts(self, job):
        return self.insist("GET", f"/jobs/{job}/attempts")["attempts"]

    def listing(self, state):
        jobs, before = [], 0
        while before is not None:
            fields = "id,name,state,exit_code,attempts,tasks,held,ref"
            page = self.insist("GET", f"/jobs?state={state}&fields={fields}&before={before}")
            jobs, before = jobs + page["jobs"], page["next"]
        return jobs
