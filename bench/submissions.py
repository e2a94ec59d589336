"""Times submissions and jobs with a submit hook, and with PostgreSQL, beside a plain cluster.

See README.md.
"""

import contextlib
import json
import multiprocessing
import shutil
from collections.abc import Iterator
from pathlib import Path

from beside_rig import medians, new_cluster, options, public_folder, report_within, timed
from harness import Cluster, UnixConnection
from postgres_rig import Database, Postgres

# That is 80% of the plain rate.
MOST_TIMES = 1.25
CLIENTS = 8
CONFIG = "[node n1]\ncpus = 8\nmemory = 500G\n"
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


def post(socket: Path, count: int) -> None:
    with contextlib.closing(UnixConnection(socket)) as connection:
        for _ in range(count):
            connection.request("POST", "/api/v1/jobs", BODY)
            reply = connection.getresponse()
            text = reply.read()
            assert reply.status == 201, text


def post_at_once(cluster: Cluster, jobs: int) -> None:
    with multiprocessing.Pool(CLIENTS) as pool:
        pool.starmap(post, [(cluster.state / "berth.sock", jobs // CLIENTS)] * CLIENTS)


def submit_in_turn(cluster: Cluster, jobs: int) -> None:
    cluster.run("sh", "-ec", f"for i in $(seq {jobs}); do sbatch -Q --hold --wrap true; done")


def run_array(cluster: Cluster, jobs: int) -> None:
    cluster.run("sbatch", "--wait", f"--array=1-{jobs}", "-o", "/dev/null", "--wrap", "true")


@contextlib.contextmanager
def new_database() -> Iterator[Database]:
    """Unlike the tests' own, its server syncs each commit."""
    server = Postgres(public_folder())
    try:
        server.stop("fast")
        (server.folder / "data/postgresql.auto.conf").write_text(
            f"listen_addresses = ''\nunix_socket_directories = '{server.folder}'\n"
        )
        server.start()
        yield Database(server)
    finally:
        server.stop()
        shutil.rmtree(server.folder)


def main() -> None:
    parser = options(__doc__, runs=3)
    parser.add_argument("--jobs", type=int, default=500, help="eight times as many go by the API")
    args = parser.parse_args()
    with (
        new_database() as database,
        new_cluster(args.build) as plain,
        new_cluster(args.build) as hooked,
        new_cluster(args.build) as shared,
    ):
        shared.database = database
        plain.up(CONFIG)
        shared.up(CONFIG)
        hooked.up(f"[cluster]\nsubmit_hook = {hooked.write('hook.lua', HOOK)}\n{CONFIG}")
        for what, load, jobs in (
            ("sbatch in turn", submit_in_turn, args.jobs),
            (f"API, {CLIENTS} at once", post_at_once, CLIENTS * args.jobs),
            ("an array", run_array, args.jobs),
        ):
            timers = [timed(load, cluster, jobs) for cluster in (plain, hooked, shared)]
            usual, *others = medians(args.runs, *timers)
            for name, took in zip(("hook", "PostgreSQL"), others, strict=True):
                report_within(MOST_TIMES, f"{name}: {what}, {jobs:,} jobs", "plain", took, usual)


if __name__ == "__main__":
    main()
