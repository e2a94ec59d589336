"""Random faults on real daemons under a mixed workload: see docs/internals/reliability.md."""

import collections
import contextlib
import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from checker import check_jobs, leaks
from deliveries import missing_notices
from harness import PATIENCE_S
from machines import Controller, Gateway, Node
from restorer import Restorer
from sleepers import SESSIONS_PER_GPU, WAKE_WITHIN_S, Sleepers
from workload import Workload

pytestmark = [pytest.mark.isolated, pytest.mark.usefixtures("one_build_unless_full")]

NODES = 4
TASKS_PER_FAULT = 21
MOST_WAITING = 400
CONFIG = f"""
[cluster]
mail_program = {{mailer}}
reserve_memory = no
node_timeout = 1s
lease = 3s
kill_grace = 1s
preempt_grace = 1s
wake_within = {WAKE_WITHIN_S}s
sessions_per_gpu = {SESSIONS_PER_GPU}
"""
# Most faults are brief. Some outlast the link's timeout, and some the lease.
SECONDS = (0, 0.05, 0.05, 0.2, 0.2, 0.5, 0.5, 1, 1.5, 3.5, 6)
# A lease is kept by the supervisor, so nothing is promised of one that stands still for longer.
LONGEST_S = {"freeze_supervisor": 1, "kill_supervisor": 0, "kill_job": 0, "step_clock": 0}


class Campaign:
    def __init__(self, cluster, stack, faults, seed):
        self.cluster, self.left, self.longest_s = cluster, faults, 6 if faults > 50 else 1.5
        self.wanted, self.dealt = faults * TASKS_PER_FAULT, collections.Counter()
        self.lock, self.failed = threading.Lock(), threading.Event()

        def dice(name):
            return random.Random(f"{seed} {name}")

        def own(machine):
            return stack.enter_context(contextlib.closing(machine))

        self.controller = own(Controller(cluster, dice("controller")))
        self.workload = Workload(cluster, dice("workload"))
        self.gateway = own(Gateway(self.controller, dice("gateway")))
        self.nodes = {f"m{n}": own(Node(cluster, n, dice(n))) for n in range(1, NODES + 1)}
        sections = (
            f"[node {name}]\ncpus = 12\nmemory = 24G\ngpus = a100:4, t4:1\n"
            f"scratch = {node.scratch}\n"
            for name, node in self.nodes.items()
        )
        cluster.configure(CONFIG.format(mailer=self.workload.mailer) + "".join(sections))
        for node in self.nodes.values():
            node.join(self.controller.listen.split(":")[1])
        self.restorer = Restorer(cluster, self.controller, self.workload, self.nodes)
        self.sleepers = Sleepers(self.workload, dice("sleepers"), self.controller, self.nodes)

    def take_turn(self):
        """Faults keep pace with the jobs, so that none falls on an idle cluster."""
        while not self.failed.is_set():
            with self.lock:
                if not self.left:
                    return False
                if self.wanted - self.workload.tasks < self.left * TASKS_PER_FAULT:
                    self.left -= 1
                    return True
            time.sleep(0.02)
        return False

    def afflict(self, machine):
        dice, deck = machine.dice, []
        faults = {name: getattr(machine, name) for name in machine.FAULTS}
        if machine is self.controller:
            faults["restore"] = self.restorer.restore
            # So that even the shortest campaign has one.
            deck = ["restore", dice.choice(machine.FAULTS)]
        while self.take_turn():
            deck = deck or dice.sample(list(faults), len(faults))
            name = deck.pop()
            machine.is_afflicted = True
            for _ in faults[name]():
                time.sleep(min(dice.choice(SECONDS), LONGEST_S.get(name, self.longest_s)))
            machine.is_afflicted = False
            with self.lock:
                self.dealt[f"{type(machine).__name__.lower()} {name}"] += 1
            if isinstance(machine, Node) and name in ("fill_disk", "kill_supervisor"):
                self.workload.insist("POST", f"/nodes/{machine.name}/resume")
            time.sleep(dice.uniform(0.1, 0.8 if isinstance(machine, Node) else 3))

    def waiting(self):
        return self.workload.insist("GET", "/queues")["queues"][0]["pending"]

    def keep_submitting(self):
        while self.workload.tasks < self.wanted and not self.failed.is_set():
            ahead = self.left * TASKS_PER_FAULT - (self.wanted - self.workload.tasks)
            if ahead < 2 * TASKS_PER_FAULT and self.waiting() < MOST_WAITING:
                self.workload.submit()
            else:
                time.sleep(0.02)

    def keep_tending(self):
        while (self.left or self.workload.tasks < self.wanted) and not self.failed.is_set():
            self.sleepers.tend()
            time.sleep(0.1)

    def unfinished(self):
        """A job that ran at a backup is held whenever it turns out to be lost."""
        self.restorer.decide_on_held()
        self.sleepers.tend()
        return self.workload.listing("active")

    def run(self):
        with ThreadPoolExecutor(NODES + 4) as pool:
            machines = (self.controller, self.gateway, *self.nodes.values())
            parts = [pool.submit(self.afflict, machine) for machine in machines]
            parts += [pool.submit(self.keep_submitting), pool.submit(self.keep_tending)]
            for part in parts:
                part.add_done_callback(lambda part: part.exception() and self.failed.set())
        for part in parts:
            part.result()


def dwindles(leftovers):
    """Waits for a list to empty, for as long as it changes."""
    before, deadline = None, 0
    while left := leftovers():
        if left != before:
            before, deadline = left, time.monotonic() + PATIENCE_S
        assert time.monotonic() < deadline, left
        time.sleep(0.1)


def test_faults_lose_no_job_run_none_twice_and_leak_nothing(cluster, pytestconfig):
    faults, seed = pytestconfig.getoption("--faults"), pytestconfig.getoption("--seed")
    with contextlib.ExitStack() as stack:
        campaign = Campaign(cluster, stack, faults, seed)
        campaign.run()
        dwindles(campaign.unfinished)
        dwindles(lambda: missing_notices(cluster, campaign.workload))
        dwindles(lambda: list(leaks(cluster, campaign.nodes)))
        for name, node in campaign.nodes.items():
            node.confines = cluster.node(name)["confines"]
        problems, outcomes, tally = check_jobs(campaign.workload, campaign.nodes, campaign.restorer)
        problems += campaign.sleepers.check(campaign.restorer.doubted, tally)
        files = len(os.listdir(f"/proc/{campaign.controller.daemon.pid}/fd"))
    print(f"seed {seed}: {campaign.workload.tasks} jobs, {outcomes}, {campaign.dealt}")
    tally["notices"] = len(cluster.read("mails").splitlines())
    tally["jobs cancelled after a restore"] = len(campaign.restorer.withdrawn)
    print(f"seed {seed}: checked {tally}")
    assert not problems, "\n".join([f"{len(problems)} problems", *problems[:20]])
    assert files < 31 + NODES
    assert campaign.dealt.total() == faults and outcomes["exited"] > campaign.workload.tasks / 4
    assert all(tally[key] for key in ("lines", "files", "processes of steps", "notices", "wakes"))
