"""The owners of jobs that sleep, and the checks on what came of that."""

import collections
import itertools
import time

WAKE_WITHIN_S = 8
SESSIONS_PER_GPU = 3
SLEEPS_PER_JOB = 2
# Each other sleeper may have a turn first. The rest is for a borrower's grace, and for a busy
# machine.
WAKE_BOUND_S = (SESSIONS_PER_GPU - 1) * WAKE_WITHIN_S + 5


class Sleepers:
    def __init__(self, workload, dice, controller, nodes):
        self.workload, self.dice, self.controller, self.nodes = workload, dice, controller, nodes
        self.looked = time.monotonic()
        # For each job that waits to wake: for how long it has, while nothing was broken.
        self.waiting = {}
        self.waits, self.sleeps = [], collections.Counter()

    def act(self, job, action):
        """It may have ended, or begun to, since it was listed."""
        self.workload.insist("POST", f"/jobs/{job}/{action}", allowed=(404, 409))

    def tend(self):
        """Puts some jobs to sleep, and asks once for each sleeper to be woken."""
        path = "/jobs?state=running,lost&fields=id,name,nodes,sleep,state"
        kinds = {each.body["name"]: each.kind for each in list(self.workload.acknowledged.values())}
        jobs = self.workload.insist("GET", path)["jobs"]
        now, waiting = time.monotonic(), {}
        # A longer gap is an outage.
        passed, self.looked = min(now - self.looked, 0.5), now
        for job in jobs:
            state = (job["sleep"] or {}).get("state")
            if kinds.get(job["name"]) != "sleeper":
                continue
            if state in ("waiting", "waking"):
                is_broken = self.controller.is_afflicted or self.nodes[job["nodes"]].is_afflicted
                counts = job["state"] == "running" and not is_broken
                waiting[job["id"]] = self.waiting.get(job["id"], 0) + passed * counts
            elif state == "asleep" and self.dice.random() < 0.15:
                self.act(job["id"], "wake")
                waiting[job["id"]] = 0
            elif not state and self.sleeps[job["id"]] < SLEEPS_PER_JOB and self.dice.random() < 0.5:
                self.sleeps[job["id"]] += 1
                self.act(job["id"], "sleep")
        self.waits += [took for job, took in self.waiting.items() if job not in waiting]
        self.waiting = waiting

    def check(self, doubted, tally):
        """Yields the problems. Each job with a GPU writes its name in that card's log again and
        again, so two that are awake at once interrupt each other."""
        for took in self.waits:
            if took > WAKE_BOUND_S:
                yield f"a wake took {took:.1f} s in which nothing was broken"
        tally["wakes"] = len(self.waits)
        tally["longest wake in ms"] = int(max(self.waits, default=0) * 1000)
        for log in (self.workload.cluster.work / "cards").iterdir():
            turns = [label for label, _ in itertools.groupby(log.read_text().split())]
            for label, count in collections.Counter(turns).items():
                job, number = map(int, label.split("."))
                if count == 1:
                    continue
                attempts = self.workload.insist("GET", f"/jobs/{job}/attempts", allowed=(404,))
                attempt = {a["number"]: a for a in attempts.get("attempts", [])}.get(number)
                tally["loans"] += count - 1
                # Each sleep and each wake is a wish. A restore forgets those since its backup.
                if attempt and job not in doubted and count > 1 + attempt["sleep_wish"] // 2:
                    yield f"{log.name} had another awake owner beside {label}: {turns} {attempt}"
