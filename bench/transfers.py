"""Times a bundle and a transfer, beside tar through a TLS pipe. See README.md."""

import os
import shutil
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from beside_rig import medians, new_cluster, options, report_within, warm_memory, write_noise
from harness import Cluster
from portal_rig import TRUSTING, about, make_certificate

MOST_TIMES = 1.5


def write_small_files(folder: Path, count: int) -> None:
    for number in range(count):
        path = folder / f"{number // 1000}/sample-{number}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(os.urandom(500).hex())


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def warm_memory_for(folder: Path) -> None:
    """A bundle is written four times."""
    warm_memory(4 * size_of(folder) // 10**6 + 1)


def send_tar(folder: Path, address: tuple) -> None:
    with (
        TRUSTING.wrap_socket(socket.create_connection(address)) as link,
        subprocess.Popen(["tar", "-cC", folder, "."], stdout=subprocess.PIPE, bufsize=0) as tar,
    ):
        while piece := tar.stdout.read(1 << 20):
            link.sendall(piece)
        link.unwrap()


def tar_s(cluster: Cluster, folder: Path) -> float:
    copy = cluster.folder / "copy"
    copy.mkdir()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.work / "pipe.crt", cluster.work / "pipe.key")
    warm_memory_for(folder)
    began = time.perf_counter()
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        sending = pool.submit(send_tar, folder, server.getsockname())
        with (
            context.wrap_socket(server.accept()[0], server_side=True) as link,
            subprocess.Popen(["tar", "-xC", copy], stdin=subprocess.PIPE, bufsize=1 << 16) as tar,
        ):
            while piece := link.recv(1 << 14):
                tar.stdin.write(piece)
            link.unwrap()
        sending.result()
    took = time.perf_counter() - began
    assert size_of(copy) == size_of(folder)
    shutil.rmtree(copy)
    return took


def job_s(cluster: Cluster, folder: Path, option: str) -> float:
    """From the submission until the job starts among its files."""
    # A bundle that the controller has seen before would not be sent again.
    (folder / "salt").write_bytes(os.urandom(8))
    started = cluster.folder / "started"
    line = f"date +%s.%N >{started}; find . -type f ! -name '*berth-*' -printf '%s\\n' >>{started}"
    warm_memory_for(folder)
    began = time.time()
    words = ["berth", "submit", "--on", "far", option, f"{folder}/", "--", "sh", "-c", line]
    job = int(subprocess.check_output(words, env=cluster.env, cwd=cluster.work))
    subprocess.run(["berth", "wait", str(job)], env=cluster.env, check=True, capture_output=True)
    at, *sizes = started.read_text().split()
    assert sum(map(int, sizes)) == size_of(folder)
    return float(at) - began


def main() -> None:
    parser = options(__doc__, runs=3)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--files", type=int, default=5000)
    args = parser.parse_args()
    with new_cluster(args.build) as cluster:
        cluster.up(None, "--listen", "0.0.0.0:0")
        port, secret = (
            about(cluster)["listen"].split(":")[1],
            cluster.json("node", "invite")["secret"],
        )
        invitation, state = f"https://127.0.0.1:{port}/join/{secret}", str(cluster.folder / "far")
        cluster.run("berth-node", "join", invitation, "--name", "far", env={"BERTH_STATE": state})
        make_certificate(cluster, "pipe")
        large, small = cluster.work / "large", cluster.work / "small"
        large.mkdir()
        small.mkdir()
        write_noise(large / "noise", args.megabytes)
        write_small_files(small, args.files)
        for folder, what in ((large, f"{args.megabytes} MB"), (small, f"{args.files:,} files")):
            tar, transfer, bundle = medians(
                args.runs,
                partial(tar_s, cluster, folder),
                partial(job_s, cluster, folder, "--send"),
                partial(job_s, cluster, folder, "--bundle"),
            )
            report_within(MOST_TIMES, f"a transfer of {what}", "tar", transfer, tar)
            report_within(MOST_TIMES, f"a bundle of {what}", "tar", bundle, tar)


if __name__ == "__main__":
    main()
