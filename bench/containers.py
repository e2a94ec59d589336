"""Times a container job whose image is at hand, beside the runtime by itself. See README.md."""

import contextlib
import stat
from collections.abc import Callable
from pathlib import Path

from beside_rig import medians, new_cluster, options, public_folder, report, timed
from container_rig import CONFIG, IMAGE, PROGRAMS, Docker, Podman, make_sif, offer
from harness import Cluster

MOST_ADDED_S = 0.050


def prepare(cluster: Cluster, runtime: str, stack: contextlib.ExitStack) -> tuple[str, Callable]:
    """Returns the image, and what runs `true` in it without berth."""
    words = ("run", "--rm", "--network=host", IMAGE, "true")
    if runtime == "podman":
        podman = Podman("first")
        stack.callback(podman.end_own_pause_process)
        offer(cluster, runtime)
        return IMAGE, lambda: podman.as_user("podman", *words)
    if runtime == "docker":
        docker = stack.enter_context(contextlib.closing(Docker(public_folder())))
        offer(cluster, runtime, docker=docker)
        return IMAGE, lambda: docker.run(*words)
    offer(cluster, runtime)
    image = str(make_sif(cluster.work / "busybox.sif"))
    # Where users may not mount the file, both have to unpack it.
    fuse = Path("/dev/fuse")
    unpack = [] if fuse.exists() and fuse.stat().st_mode & stat.S_IWOTH else ["--unsquash"]
    return image, lambda: cluster.run("apptainer", "exec", *unpack, image, "true", user="first")


def main() -> None:
    parser = options(__doc__, runs=5)
    parser.add_argument("runtimes", nargs="*", default=PROGRAMS, help=f"of: {' '.join(PROGRAMS)}")
    args = parser.parse_args()
    for runtime in args.runtimes:
        with contextlib.ExitStack() as stack, new_cluster(args.build) as cluster:
            image, run_alone = prepare(cluster, runtime, stack)
            cluster.up(CONFIG)
            job = timed(cluster.berth, "run", "--image", image, "--", "true", user="first")
            medians(1, timed(run_alone), job)
            alone, ours = medians(args.runs, timed(run_alone), job)
            target = f"{1000 * (ours - alone):+.0f} ms, of at most {1000 * MOST_ADDED_S:+.0f}"
            report(
                "`berth run true` in an image", ours, runtime, alone, alone + MOST_ADDED_S, target
            )


if __name__ == "__main__":
    main()
