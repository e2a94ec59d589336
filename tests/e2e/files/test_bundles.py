"""Jobs that bring their files along, and the files that they send back."""

import io
import os
import pty
import random
import signal
import struct
import subprocess
import tarfile
from pathlib import Path

import pytest
from bundle_rig import make_zip, stored
from harness import GATE, STAND_INS, eventually


def make_tar(cluster, *entries):
    """Each entry is a name, and what makes it other than an empty file."""
    with tarfile.open(cluster.work / "task.tar.gz", "w:gz") as archive:
        for name, members in entries:
            entry = tarfile.TarInfo(name)
            for key, value in members.items():
                setattr(entry, key, value)
            archive.addfile(entry, io.BytesIO())
    return "task.tar.gz"


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def test_files_that_shrink_and_files_that_do_not_travel_together(small):
    (small.work / "task").mkdir()
    noise = random.Random(1).randbytes(3_000_000)
    files = {"a": b"text\n" * 600_000, "b": noise, "c": b"more\n" * 600_000, "d": noise[:700_000]}
    for name, data in files.items():
        small.write(f"task/{name}", data)
    job = small.submit("cat a b c d >all", "--bundle", "task")
    assert small.ended(job)["state"] == "completed"
    small.berth("fetch", job)
    assert (small.work / f"berth-{job}/all").read_bytes() == b"".join(files.values())
    archives = list(small.state.glob("private/files/*/*"))
    assert len(archives) == 2
    for archive in archives:
        small.run("gzip", "--test", archive)
        assert archive.stat().st_size < 5_000_000


def test_only_what_a_job_made_comes_back_even_after_its_node_is_off(small):
    job = int(small.berth("submit", "--bundle", make_zip(small), "--", "./run.sh"))
    assert small.ended(job)["state"] == "completed"
    small.kill("n1")
    assert small.berth("fetch", job) == f"berth-{job}\n"
    assert tree(small.work / f"berth-{job}") == [f"berth-{job}.out", "out/result.txt"]
    assert small.read(f"berth-{job}/out/result.txt") == "ABC\n"
    assert not os.path.exists(small.berth("logs", job).split()[-1])
    assert f"berth fetch {job}" in small.berth("show", job)


def test_a_folder_is_uploaded_once_and_each_task_has_its_own_results(small):
    (small.work / "project").mkdir()
    small.write("project/data", random.Random(1).randbytes(9 << 20))
    small.write("project/kept", "1\n")
    line = "cmp data link; echo $BERTH_ARRAY_INDEX >>kept; cp data copy"
    (small.work / "project/link").symlink_to("data")
    small.ended(small.submit("true", "--bundle", "project/"))
    array = small.submit(line, "--bundle", "project", "--array", "2-3")
    small.berth("wait", array)
    assert len([name for name in stored(small) if not name.startswith("results")]) == 1
    small.berth("fetch", array, "--into", "all", "--remove")
    assert [small.read(f"all/{index}/kept") for index in (2, 3)] == ["1\n2\n", "1\n3\n"]
    assert (small.work / "all/3/copy").read_bytes() == (small.work / "project/data").read_bytes()
    assert "no files" in small.refusal("berth", "fetch", array)


def test_hidden_files_go_and_come_back(small):
    (small.work / "project/.settings").mkdir(parents=True)
    small.write("project/.settings/.colour", "red\n")
    job = int(small.berth("submit", "--bundle", "project", "--", "cp", "-r", ".settings", ".copy"))
    assert small.ended(job)["state"] == "completed"
    small.berth("fetch", job)
    assert small.read(f"berth-{job}/.copy/.colour") == "red\n"


def test_a_large_upload_shows_its_progress_on_a_terminal(small):
    make_zip(small, files={"data": random.Random(2).randbytes(9 << 20)})
    terminal, its_end = pty.openpty()
    small.berth("submit", "--bundle", "task.zip", "--", "true", stderr=its_end)
    assert b"] 4M of 9.0M" in os.read(terminal, 1000)
    os.close(terminal)
    os.close(its_end)


def test_the_log_of_a_bundle_job_can_be_followed(small):
    job = small.submit(f"echo one; cd {small.work}; {GATE}; echo two", "--bundle", make_zip(small))
    follower = small.start("berth", "logs", "-f", job)
    assert follower.stdout.readline() == "one\n"
    small.open_gate()
    assert (follower.stdout.read(), follower.wait()) == ("two\n", 0)


def test_the_log_of_a_bundle_job_that_could_not_start_says_why(small):
    (small.work / "project").mkdir()
    small.write("project/run.sh", "true\n", 0o644)
    job = int(small.berth("submit", "--bundle", "project", "--", "./run.sh"))
    assert "Permission denied" in small.refusal("berth", "logs", "-f", job)
    assert "Permission denied" in small.refusal("berth", "logs", job)


def test_results_wait_on_the_node_for_a_controller_that_is_away(small):
    line = f"(cd {small.work}; touch began; {GATE}; touch done); echo late >result"
    job = small.submit(line, "--bundle", make_zip(small))
    eventually((small.work / "began").exists)
    small.kill("berthd", "n1")
    small.open_gate()
    eventually((small.work / "done").exists)
    assert small.up().ended(job)["state"] == "completed"
    assert small.read(small.berth("fetch", job).strip() + "/result") == "late\n"


def test_a_retry_starts_among_the_files_of_the_attempt_before(small):
    job = small.submit(
        "echo try $BERTH_ATTEMPT; test -e checkpoint || ! touch checkpoint",
        "--bundle",
        make_zip(small),
        "--retries",
        3,
    )
    assert small.berth("logs", "-f", job) == "try 1\ntry 2\n"
    assert tree(small.work / small.berth("fetch", job).strip()) == [
        f"berth-{job}.out",
        "checkpoint",
    ]


def test_results_come_back_even_if_the_supervisor_is_killed(small):
    job = small.submit(
        f"echo kept >result; echo $PPID >{small.work}/pid; sleep 600", "--bundle", make_zip(small)
    )
    os.kill(int(eventually(lambda: small.read("pid"))), signal.SIGKILL)
    assert small.ended(job)["outcome"] == "lost"
    assert small.read(small.berth("fetch", job).strip() + "/result") == "kept\n"


def test_a_file_that_is_too_large_is_named_and_the_rest_come_back(small):
    line = "truncate -s 1T huge; echo x >locked; chmod 0 locked; echo said"
    job = small.submit(line, "--bundle", make_zip(small))
    assert "left out: huge, of 1T" in small.ended(job)["message"]
    assert small.berth("logs", job) == "said\n"
    assert small.read(small.berth("fetch", job).strip() + "/locked") == "x\n"


def link(target, kind=tarfile.SYMTYPE):
    return {"type": kind, "linkname": target}


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([("../escaped", {})], "'../escaped' would lie outside"),
        ([("/tmp/escaped", {})], "'/tmp/escaped' would lie outside"),
        ([("up", link("../tmp"))], "the link 'up' may lead outside"),
        ([("root", link("/etc"))], "the link 'root' may lead outside"),
        ([("a/up", link("..")), ("out", link("a/up/.."))], "the link 'out' may lead outside"),
        ([("here", link(".")), ("here/up", link(".."))], "cannot write 'here/up'"),
        ([("shadow", link("/etc/shadow", tarfile.LNKTYPE))], "the link 'shadow' may lead outside"),
        ([("null", {"type": tarfile.CHRTYPE})], "not a file, a folder or a link"),
    ],
)
def test_an_archive_that_reaches_outside_fails_its_own_job_alone(small, entries, cause):
    bad = small.submit("true", "--bundle", make_tar(small, *entries))
    assert small.ended(bad)["state"] == "failed"
    assert cause in small.berth("show", bad)
    assert small.ended(small.submit("true"))["state"] == "completed"


def test_an_archive_that_expands_past_the_limit_fails_its_job(small):
    small.configure("[cluster]\nmax_unpacked = 1M\n")
    job = small.submit("true", "--bundle", make_zip(small, files={"zeros": bytes(2 << 20)}))
    assert "more than the 1M allowed" in small.ended(job)["message"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--bundle", "missing.zip", "--", "true"], "missing.zip: cannot read it"),
        (["--bundle", "berth.conf", "--", "true"], "not a whole zip"),
        (["--bundle", "task.zip"], "no Dockerfile"),
        (["--image", "missing.sif"], "missing.sif: cannot read it"),
    ],
)
def test_a_file_that_is_no_bundle_is_refused_before_anything_is_queued(small, words, cause):
    make_zip(small)
    assert cause in small.refusal("berth", "submit", *words)
    assert (small.json("jobs", "--all"), stored(small)) == ([], [])


def test_a_link_in_the_results_cannot_lead_a_fetch_astray(small):
    job = small.submit(
        "ln -s /etc away; touch kept", "--bundle", make_zip(small), "-o", "/dev/null"
    )
    small.ended(job)
    assert "the link 'away' may lead outside" in small.run("berth", "fetch", job).stderr
    assert tree(small.work / f"berth-{job}") == ["kept"]


def test_the_quota_refuses_uploads_and_leaves_results_on_the_node(small):
    small.configure("[cluster]\nfile_quota = 1M\n")
    make_zip(small, "big.zip", {"data": random.Random(3).randbytes(2 << 20)})
    assert "past the quota of 1M" in small.refusal(
        "berth", "submit", "--bundle", "big.zip", "--", "true"
    )
    job = small.submit("head -c 5M /dev/urandom >big; echo said", "--bundle", make_zip(small))
    ended = small.ended(job)
    assert (ended["state"], ended["exit_code"]) == ("failed", 0)
    assert "could not be sent back" in ended["message"] and "quota" in ended["message"]
    assert small.berth("logs", job) == "said\n"
    small.berth("fetch", job, "--into", "plain")
    small.berth("fetch", job, "--attempt", 1, "--into", "named", "--remove")
    for name in ("plain", "named"):
        assert (small.work / name / "big").stat().st_size == 5 << 20
    assert "keeps no files" in small.refusal("berth", "fetch", job)


def test_an_upload_must_match_its_hash_and_a_job_must_name_an_upload(small):
    zeros = "0" * 64
    status, reply = small.api("PUT", f"/api/v1/files/{zeros}?total=2", {})
    assert status == 400 and "SHA-256" in reply["error"]["message"]
    assert small.api("POST", "/api/v1/jobs", {"command": ["true"], "bundle": zeros})[0] == 422
    assert small.api("GET", "/api/v1/files/..%2Fberth.db")[0] == 400


def test_files_expire_unless_a_job_still_needs_them(small):
    waiting = small.submit("./run.sh", "--bundle", make_zip(small), "--hold")
    (needed,) = stored(small)
    ended = small.submit("true", "--bundle", make_zip(small, "other.zip", {"a": "b"}))
    small.ended(ended)
    small.configure("[cluster]\nfile_retention = 2s\n")
    eventually(lambda: stored(small) == [needed])
    assert "file_retention" in small.refusal("berth", "fetch", ended)
    small.berth("release", waiting)
    assert small.ended(waiting)["state"] == "completed"


def test_each_job_has_a_private_temporary_folder_that_goes_with_it(small):
    deep = "mkdir -p $TMPDIR/$(printf 'd/%.0s' $(seq 200)); chmod 0 $TMPDIR/d"
    line = f"ln -s {small.work} $TMPDIR/link; {deep}; stat -c '%a %n' $TMPDIR"
    mode, path = small.berth("run", "--", "sh", "-c", line).split()
    assert mode == "700" and not os.path.exists(path)
    assert (small.work / "berth.conf").exists()


@pytest.mark.isolated
def test_what_a_job_mounted_on_its_temporary_folder_is_left_alone(small):
    line = "mount -t tmpfs precious $TMPDIR && touch $TMPDIR/file && echo $TMPDIR"
    path = small.berth("run", "--", "sh", "-c", line).strip()
    try:
        assert os.listdir(path) == ["file"]
    finally:
        subprocess.run(["umount", path], check=True)
        os.rmdir(path)


@pytest.mark.isolated
def test_a_full_scratch_disk_fails_that_job_alone(small):
    disk = small.folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], check=True)
    try:
        small.configure(f"[node n1]\nscratch = {disk}\n")
        job = small.submit(
            "true", "--bundle", make_zip(small, "big.zip", {"zeros": b"x" * (2 << 20)})
        )
        assert "No space left" in small.ended(job)["message"]
        assert (
            small.ended(small.submit("./run.sh", "--bundle", make_zip(small)))["state"]
            == "completed"
        )
        assert not list(disk.iterdir())
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.isolated
def test_files_are_their_owners_alone(small):
    job = small.submit("stat -c %U . run.sh", "--bundle", make_zip(small), user="first")
    small.ended(job)
    assert small.berth("logs", job, user="first") == "first\nfirst\n"
    assert "belongs to first" in small.refusal("berth", "fetch", job, user="second")
    body = {"command": ["true"], "bundle": min(stored(small))}
    assert "uploaded no file" in small.api("POST", "/api/v1/jobs", body)[1]["error"]["message"]


@pytest.mark.isolated
def test_throwaway_ids_run_bundles_for_users_with_no_account_and_keep_them_apart(small):
    small.configure("[node n1]\nthrowaway_ids = 200000-200009\n")
    address = small.api("GET", "/api/v1/cluster")[1]["listen"]
    token = small.berth("token", "create", "--user", "visitor").strip()
    visitor = {"BERTH_URL": f"https://{address}", "BERTH_TOKEN": token}
    assert "bundle or an image" in small.refusal("berth", "submit", "--", "true", env=visitor)
    line = f"echo $(id -u) $(id -G) $PWD; cd {small.work}; {GATE}"
    first = small.submit(line, "--bundle", make_zip(small), env=visitor)
    uid, groups, folder = eventually(
        lambda: small.run("berth", "logs", first, status=None).stdout
    ).split()
    assert uid == groups and 200000 <= int(uid) <= 200009
    done = small.run(
        "berth",
        "run",
        "--bundle",
        "task.zip",
        "--",
        "sh",
        "-c",
        f"id -u; cat {folder}/run.sh",
        status=1,
        env=visitor,
    )
    assert done.stdout.strip() != uid and "Permission denied" in done.stderr
    small.open_gate()
    assert small.ended(first)["state"] == "completed"
    line = f"touch /dev/shm/{small.folder.name}; berth jobs"
    done = small.run("berth", "run", "--bundle", "task.zip", "--", "sh", "-c", line, status=1)
    assert "throw-away id" in done.stderr and not os.path.exists(f"/dev/shm/{small.folder.name}")
    assert not list(small.state.glob("nodes/n1/spool/id-*"))


def test_results_come_back_from_a_disk_whose_clock_is_behind_the_nodes(cluster):
    clock = cluster.write("clock", struct.pack("q", 3600))
    ahead = {
        "LD_PRELOAD": str((STAND_INS / "libclock.so").resolve(strict=True)),
        "STAND_IN_CLOCK": str(clock),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
    }
    cluster.up("[node n1]\ncpus = 1\n", env=ahead)
    (cluster.work / "project").mkdir()
    cluster.write("project/data", "sent")
    job = cluster.submit("cp data made", "--bundle", "project")
    cluster.berth("wait", job)
    cluster.berth("fetch", job, "--into", "out")
    assert sorted(path.name for path in (cluster.work / "out").iterdir()) == ["berth-1.out", "made"]


@pytest.mark.full
@pytest.mark.isolated
def test_results_wait_for_room_when_neither_disk_has_any(cluster):
    files, scratch = cluster.state / "private/files", cluster.folder / "scratch"
    scratch.mkdir()
    cluster.up(f"[node n1]\ncpus = 1\nscratch = {scratch}\n")
    files.mkdir(exist_ok=True)
    for folder, size in ((files, "300m"), (scratch, "8m")):
        cluster.run("mount", "-t", "tmpfs", "-o", f"size={size}", "disk", folder)
    try:
        (cluster.work / "project").mkdir()
        line = f"echo result >made; cd {cluster.work}; echo $PPID >pid; {GATE}"
        job = cluster.submit(line, "--bundle", "project")
        supervisor = eventually(lambda: cluster.read("pid")).strip()
        cluster.run("fallocate", "-l", "100m", files / ".filler")
        cluster.run("dd", "if=/dev/zero", f"of={scratch}/filler", "bs=4k", status=1)
        cluster.open_gate()
        # Its children's page faults rise with each that it reaps: the job, two packers, then tries.
        counts = set()

        def has_tried_again():
            counts.add(Path(f"/proc/{supervisor}/stat").read_text().rpartition(") ")[2].split()[8])
            return len(counts) > 5

        eventually(has_tried_again)
        (files / ".filler").unlink()
        assert cluster.ended(job)["state"] == "completed"
        cluster.berth("fetch", job, "--into", "out")
        assert cluster.read("out/made") == "result\n"
    finally:
        cluster.run("umount", "--lazy", files, scratch)
