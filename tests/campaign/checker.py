"""Compares what the jobs wrote in their ledger with what berth recorded."""

import collections
import re
from dataclasses import dataclass, field

from deliveries import check_output

NO_ROOM = re.compile("No space left|no room|disk is full")


@dataclass
class Run:
    """One attempt, as the job itself tells it."""

    node: str
    name: str
    caged: str
    status: int | None = None
    said: list = field(default_factory=list)
    made: list = field(default_factory=list)
    stepped: list = field(default_factory=list)
    misstepped: list = field(default_factory=list)
    gorged: bool = False


def read_ledger(text, problems, attempts_of):
    runs = collections.defaultdict(dict)
    for line in text.splitlines():
        event, job, number, node, *detail = line.split()
        of_job, number = runs[int(job)], int(number)
        if event == "began" and number not in of_job:
            of_job[number] = Run(node, *detail)
        elif event == "ended" and of_job[number].status is None:
            of_job[number].status = int(*detail)
        elif event in ("said", "made", "misstepped"):
            getattr(of_job[number], event).extend(detail)
        elif event == "stepped" and detail[0] not in of_job[number].stepped:
            of_job[number].stepped += detail
        elif event == "gorged":
            of_job[number].gorged = True
        elif event == "unfed":
            problems.append(f"a job started without its input: {line}")
        elif event == "clash":
            both = [attempts_of(each) for each in (job, *detail[1:])]
            problems.append(f"a GPU was held by two jobs: {line} {both}")
        else:
            problems.append(f"a task ran twice, or beside itself: {line} {attempts_of(job)}")
    return runs


def check_attempt(label, attempt, run, submission, nodes):
    """Yields what is wrong with one attempt's record."""
    outcome, where = attempt["outcome"], [nodes[share["node"]] for share in attempt["allocation"]]
    was_killed = any(label in node.killed for node in where)
    if run and (run.node, run.name) != (where[0].name, submission.body["name"]):
        yield "it ran as another job, or on another node"
    bereft = any(label in node.bereft for node in where)
    if run and (run.caged == "yes") != bool(where[0].confines):
        yield "it was not confined as its node says"
    if run and run.gorged and "memory" in where[0].confines:
        yield "it was not held to its memory"
    misstep = " ".join(run.misstepped) if run and outcome == "exited" else ""
    starved = any(label in node.starved for node in where)
    if misstep and not (was_killed or bereft or starved or NO_ROOM.search(misstep)):
        yield "a step failed, though nothing had happened to it"
    if outcome == "exited":
        if not (was_killed and attempt.get("signal") == 9) and (
            not run or run.status != attempt["exit_code"]
        ):
            yield "its exit status is not the job's"
    elif outcome == "lost":
        forgotten = "no record" in attempt["message"] and any(node.reboots for node in where)
        given_up = submission.kind == "cancelled" or attempt.get("lease_s")
        is_wide = len(where) > 1
        no_room = is_wide and NO_ROOM.search(attempt["message"])
        cut_off = is_wide and attempt["steps"] and "out of reach" in attempt["message"]
        if not (bereft or given_up or no_room or cut_off or forgotten and (not run or is_wide)):
            yield "it was lost, though nothing had happened to it"
    elif outcome in ("node_fault", "not_launched"):
        if run and len(where) == 1:
            yield "it ran, and is recorded as never launched"
    elif outcome == "stopped":
        if submission.kind not in ("cancelled", "preemptible", "pausing"):
            yield "it was stopped for no reason"
    elif outcome == "no_results":
        if not (was_killed or NO_ROOM.search(attempt["message"])):
            yield "its files were refused, though there was room"
    elif outcome == "out_of_memory":
        if submission.kind != "hog":
            yield "it ran out of memory for no reason"
    elif outcome != "timeout" or submission.kind not in ("overdue", "borrower"):
        yield "its outcome is unexpected"


def check_task(job, attempts, runs, submission, nodes, is_doubted):
    if [attempt["number"] for attempt in attempts] != list(range(1, job["attempts"] + 1)):
        yield "its attempts are not all on record"
    if max(runs, default=0) > job["attempts"]:
        yield "it ran in an attempt that is not on record"
    for attempt in attempts:
        label, run = f"{job['id']}.{attempt['number']}", runs.get(attempt["number"])
        # A restore stops the steps that began after its backup.
        if is_doubted and run:
            run.misstepped.clear()
        if not (is_doubted and attempt["outcome"] in ("lost", "stopped")):
            yield from check_attempt(label, attempt, run, submission, nodes)
    if len(runs) > 1 + submission.body.get("retries", 0) and "preemptible" not in submission.body:
        yield "it ran more often than its retries allow"
    succeeded = [a["outcome"] == "exited" and a["exit_code"] == 0 for a in attempts]
    if any(succeeded[:-1]):
        yield "it ran again after it had succeeded"
    if job["state"] == "cancelled":
        if submission.kind != "cancelled":
            yield "nobody cancelled it"
    elif not attempts or (job["state"] == "completed") != succeeded[-1]:
        yield "its state is not that of its last attempt"
    elif job["state"] == "failed" and len(attempts) <= submission.body.get("retries", 0):
        yield "it failed with retries left"


def check_jobs(workload, nodes, restorer):
    """Returns the problems, a count of the attempts' outcomes, and one of what was checked."""
    cluster, problems = workload.cluster, []
    outcomes, tasks, tally = (collections.Counter() for _ in range(3))
    runs = read_ledger(cluster.read("ledger"), problems, workload.attempts)
    submissions = {each.body["name"]: each for each in workload.acknowledged.values()}
    for job in workload.listing("all"):
        tasks[job["name"]] += job["tasks"]
        attempts = workload.attempts(job["id"])
        outcomes.update(attempt["outcome"] for attempt in attempts)
        own, submission = runs.pop(job["id"], {}), submissions[job["name"]]
        is_doubted = job["id"] in restorer.doubted
        if job["id"] in restorer.withdrawn:
            continue
        if is_doubted:
            # The lost controller may have retried it, before its node reported to the restored one.
            own = {number: run for number, run in own.items() if number <= job["attempts"]}
        found = list(check_task(job, attempts, own, submission, nodes, is_doubted))
        # The record of where a doubted job's results are may have gone with the store.
        if not (is_doubted and submission.kind in ("bundle", "transfer")):
            found += check_output(cluster, job, own, submission, nodes, tally)
        tally["processes of steps"] += sum(len(run.stepped) for run in own.values())
        tally["confined attempts"] += sum(run.caged == "yes" for run in own.values())
        story = [(a["outcome"], a["exit_code"], a["message"]) for a in attempts]
        problems += [f"{problem}: {submission.kind} {job} {story} {own}" for problem in found]
    # Only a restore forgets a submission.
    problems += [
        f"job {job} ran, and is not on record"
        for job, own in runs.items()
        if any(run.name in submissions for run in own.values())
    ]
    problems += [
        f"{name} asked for {each.tasks} tasks, and has {tasks[name]}"
        for name, each in submissions.items()
        if tasks[name] != each.tasks
    ]
    return problems, outcomes, tally


def leaks(cluster, nodes):
    """What is still taken, once every job has ended."""
    for name, node in nodes.items():
        view = cluster.node(name)
        if view["state"] != "idle":
            yield f"{name} is {view['state']}"
        held = ("cpus_used", "memory_used_bytes", "disk_used_bytes", "gpus_used", "sleepers")
        yield from (f"{name} has {key} {view[key]}" for key in held if view[key])
        kept = {link.resolve() for link in node.spool.parent.glob("kept/*")}
        litter = set(node.scratch.iterdir()) - kept
        litter.update(node.spool.glob("*slot-*"))
        yield from map(str, [*node.spool.glob("[0-9]*"), *litter, *node.job_cgroups()])
        programs = sorted(map(str, node.processes().values()))
        # The launcher and a spare supervisor stay.
        if programs not in [["berth-node", *["berth-supervisor"] * count] for count in range(3)]:
            yield f"{name} runs {programs}"
