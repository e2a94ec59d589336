"""The network of an app that listens on a port. Each test has a network namespace of its own."""

import contextlib
import hashlib
import os
import re
import shutil
import socket
import stat
import subprocess
import threading
from pathlib import Path

import pytest
from container_rig import IMAGE, Podman, make_sif, offer
from harness import eventually
from portal_rig import ECHO, add_app, fetch

pytestmark = [
    pytest.mark.isolated,
    pytest.mark.usefixtures("one_build_unless_full", "own_network", "own_mounts"),
    pytest.mark.skipif(not shutil.which("slirp4netns"), reason="needs slirp4netns"),
]

FAR = "198.51.100.7"
BLOCK = b"0123456789abcdef" * 65536
CLIENT = """/usr/bin/python3 - <<'END' || exit
import hashlib, socket, threading
far = socket.create_connection(("far.test", 7000), timeout=60)
threading.Thread(target=far.sendall, args=[b"0123456789abcdef" * 65536 * 8]).start()
print("got", hashlib.sha256(far.makefile("rb").read(8 << 20)).hexdigest())
END
"""


def answer_lookups(server):
    """Every name has the address FAR, and no other record."""
    while (asked := server.recvfrom(512))[0]:
        query, asker = asked
        wants_address = query.endswith(b"\0\1\0\1")
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(FAR)
        head = query[:2] + b"\x81\x80\0\1\0" + bytes([wants_address]) + bytes(4)
        server.sendto(head + query[12:] + record * wants_address, asker)


def echo_once(listener):
    with listener, listener.accept()[0] as connection:
        while data := connection.recv(65536):
            connection.sendall(data)


def replace_file(path, by):
    subprocess.run(["mount", "--bind", by, path], check=True)


@pytest.fixture
def world(cluster):
    """A server, and a name server on loopback as with systemd-resolved."""
    subprocess.run(["ip", "address", "add", FAR, "dev", "lo"], check=True)
    replace_file("/etc/resolv.conf", cluster.write("resolv.conf", "nameserver 127.0.0.53\n"))
    with socket.socket(type=socket.SOCK_DGRAM) as names:
        names.bind(("127.0.0.53", 53))
        answering = threading.Thread(target=answer_lookups, args=[names], daemon=True)
        answering.start()
        listener = socket.create_server((FAR, 7000))
        threading.Thread(target=echo_once, args=[listener], daemon=True).start()
        yield
        names.sendto(b"", names.getsockname())
        answering.join()


def owners_of_processes_in(folder):
    """Those of the gateway work in the job's TMPDIR."""
    owners = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(process / "cwd").startswith(folder):
                owners.append(int(re.search(r"Uid:\t(\d+)", (process / "status").read_text())[1]))
    return owners


def test_an_app_reaches_the_network_and_only_its_owner_reaches_it(world, small, analyst, student):
    apps = add_app(small, "by-port", CLIENT + ECHO, "listens = port\n")
    small.configure(f"[cluster]\napps = {apps}\n")
    session = analyst.launch(app="by-port")
    log = (analyst.home / session["log"]).read_text()
    assert log == f"got {hashlib.sha256(BLOCK * 8).hexdigest()}\n"
    scratch = fetch("GET", session["url"], **analyst.bearer).json["variables"]["TMPDIR"]
    assert fetch("GET", session["url"], **student.bearer).status == 404
    listening = student.shell("ss --no-header --listening --tcp --numeric")
    assert ":8080 " not in listening
    assert set(owners_of_processes_in(scratch)) == {analyst.uid}
    analyst.shell("berth session stop 1")
    eventually(lambda: not owners_of_processes_in(scratch))


@pytest.mark.full
def test_so_does_an_app_on_a_node_that_is_not_root(world, cluster, analyst):
    """The device has the mode that udev gives it."""
    subprocess.run(["mount", "-t", "tmpfs", "devices", "/dev/net"], check=True)
    os.mknod("/dev/net/tun", stat.S_IFCHR, os.makedev(10, 200))
    os.chmod("/dev/net/tun", 0o666)
    apps = add_app(cluster, "by-port", CLIENT + ECHO, "listens = port\n")
    conf = cluster.write("berth.conf", f"[cluster]\napps = {apps}\n[node n1]\ncpus = 1\n")
    said = cluster.run(
        *["sh", "-ec"],
        f"""berth up --detach --listen 127.0.0.1:0 --rehearse --config {conf}
        berth session start by-port; berth logs 1""",
        user=analyst.name,
        env={"HOME": str(analyst.home), "BERTH_STATE": str(analyst.home / "state")},
    )
    assert hashlib.sha256(BLOCK * 8).hexdigest() in said.stdout


@pytest.mark.full
def test_without_slirp4netns_an_app_starts_and_its_log_says_what_is_missing(cluster, analyst):
    replace_file("/usr/bin/slirp4netns", "/dev/null")
    apps = add_app(cluster, "by-port", ECHO, "listens = port\n")
    cluster.up(f"[cluster]\napps = {apps}\n[node n1]\ncpus = 1\n")
    log = analyst.home / analyst.launch(app="by-port")["log"]
    assert "apt install slirp4netns" in log.read_text()


@pytest.mark.full
@pytest.mark.parametrize("runtime", ["podman", "apptainer"])
def test_so_does_an_app_in_an_image(world, cluster, analyst, runtime):
    start = """
        echo "heard $(echo hello | nc far.test 7000)" >index.html
        exec httpd -f -p "127.0.0.1:$BERTH_APP_PORT"
    """
    apps = add_app(offer(cluster, runtime), "boxed", start, "listens = port\nstrips_prefix = yes\n")
    if runtime == "podman":
        Podman(analyst.name)
    image = IMAGE if runtime == "podman" else make_sif(cluster.work / "box.sif")
    cluster.up(
        f"[cluster]\napps = {apps}\n[node n1]\ncpus = 1\n[environment box]\nimage = {image}\n"
    )
    url = analyst.launch(app="boxed")["url"]
    assert fetch("GET", url, **analyst.bearer).body == b"heard hello\n"
    analyst.shell("berth session stop 1")
    analyst.session(1, "ended")
