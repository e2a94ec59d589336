"""Jobs in images, on the real runtimes."""

import gzip
import json
import os
import pwd
import re
import signal
from pathlib import Path

import pytest
from container_rig import (
    CONFIG,
    IMAGE,
    IMAGE_PATH,
    MISSING_IMAGE,
    Site,
    image_archive,
    make_sif,
    offer,
    tar_of,
)
from gpu_rig import GpuRig
from harness import GATE, eventually, is_alive

pytestmark = [pytest.mark.isolated, pytest.mark.usefixtures("one_build_unless_full")]


@pytest.fixture
def docker_site(cluster, request):
    return Site(cluster, request, "docker").up()


@pytest.fixture
def podman_site(cluster, request):
    return Site(cluster, request, "podman")


def processes_with(word):
    def has_it(pid):
        try:
            return word.encode() in Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            return False

    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and has_it(pid)]


def test_a_job_runs_in_its_image_as_its_owner(site):
    cluster, first = site.cluster, pwd.getpwnam("first")
    secret = f"secret of {cluster.folder.name}"
    env = {"PLAIN": f' "{secret}" $(id) ', "LINES": f"{secret}\ntwo", "LD_LIBRARY_PATH": "/host"}
    script = cluster.write(
        "job.sh",
        f"""
        #!/bin/sh
        cat /edition; id -u; id -g; pwd; umask; echo "$PATH" | cut -d: -f1,2
        echo "$PLAIN|$LINES|$BERTH_JOB_ID|$1"; echo "$LD_LIBRARY_PATH" | grep /host
        test -S "$BERTH_SOCKET" && touch "$TMPDIR/x" {first.pw_dir}/x made && {GATE}
        echo oops >&2; exit 3
        """,
    )
    words = ("--image", site.image, "--output", "out", script, "a word")
    job = int(cluster.berth("submit", *words, user="first", env=env, umask=0o027))
    site.await_file(job, "made")
    assert not processes_with(secret)
    cluster.open_gate()
    ended = cluster.ended(job)
    assert (ended["exit_code"], ended["message"]) == (3, None)
    assert cluster.read("out").split("\n") == [
        *("plain", str(first.pw_uid), str(first.pw_gid), str(cluster.work), "0027", IMAGE_PATH),
        *(f' "{secret}" $(id) |{secret}', f"two|{job}|a word", "oops", ""),
    ]
    assert {(cluster.work / name).stat().st_uid for name in ("made", "out")} == {first.pw_uid}


def test_streams_and_the_exit_status_are_passed_on(site):
    done = site.run("rev; echo oops >&2; exit 125", input="abc\n", status=125)
    assert (done.stdout, done.stderr) == ("cba\n", "oops\n")


@pytest.mark.parametrize("end", ["cancel", "crash"])
def test_nothing_is_left_of_a_container(site, end):
    cluster = site.cluster
    mark = f"stubborn-{cluster.folder.name}"
    job = site.submit(f"trap 'touch warned' TERM; touch ready; while :; do sleep 0.1; done #{mark}")
    site.await_file(job, "ready")
    notes = site.notes(job)
    name = notes["container"]["name"]
    assert not site.store or site.store.has_container(name)
    if end == "cancel":
        cluster.berth("cancel", job)
    else:
        supervisor = int(
            Path(f"/proc/{notes['pid']}/stat").read_text().rpartition(") ")[2].split()[1]
        )
        os.kill(supervisor, signal.SIGKILL)
    assert cluster.ended(job)["state"] == {"cancel": "cancelled", "crash": "failed"}[end]
    assert (cluster.work / "warned").exists() or end == "crash"
    assert not [pid for pid in processes_with(mark) + processes_with(name) if is_alive(pid)]
    assert not site.store or not site.store.has_container(name)
    assert not Path(notes["scratch"]).exists()


def test_a_signal_reaches_a_container_once(site):
    traps = "trap 'echo got >>signals' USR1; trap exit USR2"
    job = site.submit(f"{traps}; echo >ready; while :; do sleep 0.02; done")
    site.await_file(job, "ready")
    site.cluster.berth("cancel", "--signal", "USR1", job)
    site.await_file(job, "signals")
    site.cluster.berth("cancel", "--signal", "USR2", job)
    site.cluster.ended(job)
    assert site.cluster.read("signals") == "got\n"


def test_a_missing_image_fails_that_job_alone(site):
    job = site.cluster.ended(site.submit("true", image=MISSING_IMAGE))
    assert job["state"] == "failed"
    assert "connection refused" in job["message"]
    assert site.cluster.berth("run", "echo", "fine") == "fine\n"


def test_killing_the_job_that_first_used_podman_harms_no_other(podman_site):
    site, cluster = podman_site.up(), podman_site.cluster
    holder = site.submit("trap '' TERM; touch holding; sleep 600")
    site.await_file(holder, "holding")
    other = site.submit(f"touch joined; {GATE}; cat /edition", "--output", "out")
    site.await_file(other, "joined")
    name = site.notes(other)["container"]["name"]
    cluster.berth("cancel", holder)
    cluster.ended(holder)
    assert site.run("echo later").stdout == "later\n"
    cluster.open_gate()
    assert (cluster.ended(other)["exit_code"], cluster.read("out")) == (0, "plain\n")
    assert not site.store.has_container(name)


@pytest.mark.full
def test_a_time_limit_ends_a_container(site):
    job = site.cluster.ended(site.submit("sleep 600", "--time", "2s"))
    assert job["state"] == "timeout"


@pytest.mark.full
def test_a_container_that_cannot_start_fails_its_job_with_the_cause(site):
    """The image has a file where the node's folders must be mounted."""
    files = {"tmp": b"", "var/tmp": b""}
    image = site.cluster.write("broken.tar", image_archive("localhost/broken:1", files))
    job = site.cluster.ended(site.submit("true", image=image))
    assert job["state"] == "failed"
    assert site.runtime in job["message"].lower()


@pytest.mark.full
def test_a_job_may_have_a_terminal(site):
    line = "test -t 0 && test -t 1 && echo terminal; read word; echo $word | rev; exit 4"
    words = ("--pty", "--image", site.image, "--", "sh", "-c", line)
    run = site.cluster.start("berth", "run", *words, user="first")
    assert run.stdout.readline().strip() == "terminal"
    run.stdin.write("abc\n")
    run.stdin.flush()
    assert (run.stdout.read().split(), run.wait()) == (["abc", "cba"], 4)


def test_an_uploaded_archive_runs_its_own_command_and_replaces_no_image(site):
    cluster = site.cluster
    archive = image_archive(IMAGE, {"edition": b"uploaded\n"})
    upload = cluster.write("upload.tar.gz", gzip.compress(archive, 1))
    job = int(cluster.berth("submit", "--image", upload, "--output", "out", user="first"))
    assert (cluster.ended(job)["message"], cluster.read("out")) == (None, "uploaded\n")
    assert site.run("cat /edition").stdout == "plain\n"
    assert not site.store or "berth-upload" not in site.store.run("images", "--all")


@pytest.mark.full
def test_an_upload_that_is_no_image_fails_its_job(site):
    upload = site.cluster.write("upload.tar", tar_of({"notes": b"no image"}))
    job = site.cluster.ended(site.submit("true", image=upload))
    assert (job["state"], job["exit_code"]) == ("failed", None)
    assert "image" in job["message"]


@pytest.mark.full
def test_an_upload_may_not_unpack_past_the_limit(site):
    site.cluster.configure("[cluster]\nmax_unpacked = 1M\n")
    upload = site.cluster.write("upload.tgz", gzip.compress(image_archive(), 1))
    assert "unpacking its image" in site.cluster.ended(site.submit("true", image=upload))["message"]


@pytest.mark.full
def test_an_archive_is_fetched_from_a_url_and_has_its_folder_where_it_asks(site):
    cluster = site.cluster
    archive = cluster.write("image.tar", image_archive(files={"edition": b"fetched\n"}))
    text = f"""container_image = image.tar\ntransfer_input_files = file://{cluster.work / archive}
        container_target_dir = /srv\nstream_output = true
        shell = cat /edition >/srv/made\nqueue"""
    cluster.write("job.sub", text)
    job = cluster.run("condor_submit", "-terse", "job.sub", user="first").stdout.split(".")[0]
    assert (cluster.ended(job)["message"], cluster.read("made")) == (None, "fetched\n")


def test_an_uploaded_sif_goes_to_apptainer(cluster):
    offer(cluster, "podman", "apptainer").up(CONFIG)
    assert cluster.node("n1")["runtimes"] == ["podman", "apptainer"]
    sif = make_sif(cluster.work / "busybox.sif")
    line = "cat /edition; echo ${APPTAINER_NAME:+apptainer}"
    said = cluster.berth("run", "--image", sif, "--", "sh", "-c", line, user="first")
    assert said == "plain\napptainer\n"
    in_place = f"file://{cluster.work / sif}"
    assert cluster.berth("run", "--image", in_place, "--", "sh", "-c", line, user="first") == said


def test_a_bundles_dockerfile_is_built_and_run(podman_site):
    cluster = podman_site.up().cluster
    (cluster.work / "app").mkdir()
    cluster.write("app/input", "from the bundle\n")
    steps = f"FROM {IMAGE}\nCOPY input /\nRUN rev /input >/built\nCMD cat /built\n"
    cluster.write("app/Dockerfile", steps)
    job = int(cluster.berth("submit", "--bundle", "app", user="first"))
    assert cluster.ended(job)["message"] is None
    assert cluster.berth("logs", job, user="first") == "eldnub eht morf\n"

    cluster.write("app/Dockerfile", f"FROM {IMAGE}\nRUN exit 7\n")
    job = cluster.ended(int(cluster.berth("submit", "--bundle", "app", user="first")))
    assert "RUN exit 7" in job["message"]


@pytest.mark.full
def test_a_throwaway_id_runs_an_upload_where_its_runtime_can(cluster, request, runtime):
    site = Site(cluster, request, runtime).up(CONFIG + "throwaway_ids = 200000-200009\n")
    upload = cluster.write("upload.tar", image_archive())
    done = site.run("cat /edition; touch made $HOME/made", image=upload, status=None)
    if runtime == "apptainer":
        assert "Apptainer needs an account" in done.stderr
    else:
        assert (done.returncode, done.stdout) == (0, "plain\n"), done.stderr


def confine(site, gpus):
    gpus.up("confine = auto\n")
    (node,) = site.cluster.api("GET", "/api/v1/nodes")[1]["nodes"]
    if not {"cores", "memory", "devices"} <= set(node["confines"]):
        pytest.skip("needs cgroups for cores, memory and devices")


def test_a_container_is_held_to_its_jobs_cores_and_memory(cluster, request, runtime):
    site = Site(cluster, request, runtime)
    confine(site, GpuRig(cluster))
    line = "nproc; dd if=/dev/zero of=/dev/null bs=500M count=1"
    job = cluster.ended(site.submit(line, "--cpus", 1, "--memory", "256M", "--output", "out"))
    assert "too much memory" in job["message"]
    assert cluster.read("out").startswith("1\n")


# Apptainer's mounts hold no devices, and the stand-ins are not in /dev.
@pytest.mark.parametrize("runtime", ["podman", "docker"])
def test_a_container_is_refused_another_jobs_gpu(cluster, request, runtime):
    site, gpus = Site(cluster, request, runtime), GpuRig(cluster)
    others, own = gpus.add_nvidia(), gpus.add_nvidia()
    confine(site, gpus)
    cluster.started(cluster.submit(GATE, "--gpus", 1, "--memory", "64M", user="second"))
    # In a mounted folder, where only a cgroup can refuse it.
    os.link(others.file, cluster.work / "card")
    line = f"echo $CUDA_VISIBLE_DEVICES; cat {own.file} {others.file} card 2>&1; true"
    said = site.run(line, "--gpus", 1, "--memory", "256M").stdout
    assert [line.split(": ")[-1] for line in said.splitlines()] == [
        "0",
        "No such device or address",
        "No such file or directory",
        "Operation not permitted",
    ]


@pytest.mark.full
def test_podman_serves_a_personal_cluster_and_leaves_nothing(podman_site):
    cluster, first = podman_site.cluster, pwd.getpwnam("first")
    os.chown(cluster.folder, first.pw_uid, first.pw_gid)
    cluster.up(CONFIG, user="first")
    upload = cluster.write("upload.tar", image_archive())
    for image in (IMAGE, upload):
        edition, scratch = podman_site.run("cat /edition; echo $TMPDIR", image=image).stdout.split()
        assert edition == "plain"
        assert not Path(scratch).parent.exists()


@pytest.mark.full
def test_a_users_podman_jobs_start_and_are_cancelled_side_by_side(podman_site):
    site, cluster = podman_site.up(), podman_site.cluster
    jobs = [site.submit("true" if number % 3 else "sleep 600") for number in range(30)]
    for job in jobs[::3]:
        cluster.started(job)
        cluster.berth("cancel", job)
    assert [cluster.ended(job)["message"] for job in jobs if job not in jobs[::3]] == [None] * 20
    assert "removing" not in (cluster.state / "nodes/n1/berth-node.log").read_text()


def test_doctor_names_the_accounts_that_lack_subordinate_ids(cluster):
    offer(cluster, "podman")
    empty = cluster.write("subuid", "")
    script = f"mount --bind {empty} /etc/subuid && berth doctor --json"
    findings = json.loads(cluster.run("unshare", "--mount", "sh", "-c", script, status=None).stdout)
    found = [each for each in findings if each["topic"] == "runtimes"]
    assert found[0]["finding"] == "images run with podman"
    assert any("--add-subuids" in (each["remedy"] or "") for each in found)


# Docker's daemon is root.


def test_docker_gives_her_own_ids_and_no_privileges(docker_site):
    line = "id -u; id -G; grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2 | xargs"
    assert docker_site.run(line).stdout.splitlines() == [
        "59101",
        "59101 59110",
        "0000000000000000 " * 5 + "1",
    ]


def test_her_variables_do_not_reach_dockers_client(docker_site):
    cluster = docker_site.cluster
    env = {"DOCKER_HOST": f"unix://{cluster.work}/none", "DOCKER_CONFIG": "/none", "HERS": "1"}
    job = docker_site.submit(f"touch ready; {GATE}", env=env)
    docker_site.await_file(job, "ready")
    client = Path(f"/proc/{docker_site.notes(job)['container_open']['runtime_pid']}")
    assert not re.search(b"HERS|/none", (client / "environ").read_bytes())
    assert b"\0start\0--attach" in (client / "cmdline").read_bytes()


def test_docker_opens_her_files_as_her(docker_site):
    secret = docker_site.cluster.write("secret", "root's\n", 0o600)
    job = docker_site.cluster.ended(docker_site.submit("true", "--output", secret))
    assert "Permission denied" in job["message"]
    assert secret.read_text() == "root's\n"


def test_docker_shows_no_folder_that_she_cannot_reach(docker_site):
    cluster = docker_site.cluster
    hidden = cluster.folder / "closed/open"
    hidden.mkdir(parents=True)
    hidden.parent.chmod(0o700)
    hers = cluster.work / "hers"
    cluster.run("mkdir", hers, user="first")
    job = docker_site.submit("true", "--hold", "--output", "/dev/null", cwd=hers)
    cluster.run("sh", "-c", f"rmdir hers && ln -s {hidden} hers", user="first")
    cluster.berth("release", job)
    assert "Permission denied" in cluster.ended(job)["message"]


def test_docker_is_given_no_path_that_she_could_redirect(docker_site):
    cluster = docker_site.cluster
    cluster.run("mkdir", "-p", "hers/deep", user="first")
    job = docker_site.submit(f"touch ../../ready; {GATE}", cwd=cluster.work / "hers/deep")
    docker_site.await_file(job, "ready")
    notes = docker_site.notes(job)
    (found,) = json.loads(docker_site.store.run("inspect", notes["container"]["name"]))
    assert found["Config"]["WorkingDir"] == "/"
    assert {mount["Source"]: mount["RW"] for mount in found["Mounts"]} == {
        str(cluster.work): True,
        pwd.getpwnam("first").pw_dir: True,
        f"{notes['scratch']}/tmp": True,
        str(cluster.state / "nodes/n1"): False,
    }


def test_nobody_runs_an_image_that_another_uploaded(docker_site):
    cluster = docker_site.cluster
    upload = cluster.write("upload.tar", image_archive(files={"edition": b"private\n"}))
    job = docker_site.submit(f"touch ready; {GATE}", image=upload)
    docker_site.await_file(job, "ready")
    tag = f"localhost/berth-upload:{docker_site.notes(job)['container']['name']}"
    identity = docker_site.store.run("inspect", "--format={{.Id}}", tag).strip()
    for name in (tag, identity, identity.removeprefix("sha256:")[:12]):
        done = docker_site.run("cat /edition", image=name, user="second", status=1)
        assert "may be another job's" in done.stderr


@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        ({"etc/group": b"59110:x:59102:\n"}, {}, "a group named 59110"),
        ({"etc/group": "/edition"}, {}, "/etc/group is a link"),
        ({"tmp": "/var/tmp"}, {}, "/tmp is a link"),
        ({"data": "/var"}, {"Volumes": {"/data/x": {}}}, "/data is a link"),
        ({}, {"Volumes": {"WORK/x": {}}}, "a volume at"),
    ],
    ids=["group name", "group file", "mount", "volume", "volume in a mount"],
)
def test_docker_refuses_an_image_that_would_mislead_it(docker_site, files, settings, cause):
    work = docker_site.cluster.work
    settings = json.loads(json.dumps(settings).replace("WORK", str(work)))
    docker_site.store.run("load", input=image_archive("localhost/odd:1", files, **settings))
    assert cause in docker_site.run("true", image="localhost/odd:1", status=1).stderr
    assert not (work / "x").exists()
    assert not docker_site.store.has_container("probe")


def test_docker_looks_again_for_other_groups_and_for_another_image(docker_site):
    def load(files):
        docker_site.store.run("load", input=image_archive("localhost/odd:1", files))

    load({})
    docker_site.run("true", image="localhost/odd:1")
    load({"etc/group": b"59110:x:59102:\n"})
    docker_site.run("true", image="localhost/odd:1", user="second")
    for _ in range(2):
        assert "named 59110" in docker_site.run("true", image="localhost/odd:1", status=1).stderr


def test_an_htcondor_job_runs_its_transferred_script_in_an_image(site):
    cluster = site.cluster
    cluster.write("task", "#!/bin/sh\ncat data >made; readlink /bin/sh; grep ^Proc $_CONDOR_JOB_AD")
    cluster.write("data", "sent")
    key = "container_image" if site.runtime == "apptainer" else "docker_image"
    lines = f"{key} = {site.image}\nexecutable = task\ntransfer_input_files = data\noutput = out\n"
    cluster.run("condor_submit", input=lines + "log = log\nqueue", user="first")
    job = eventually(lambda: ((job := cluster.job(1))["held"] or job["ended_ms"]) and job)
    assert job["state"] == "completed", job["message"]
    assert (cluster.read("made"), cluster.read("out")) == ("sent", "busybox\nProcId = 0\n")
