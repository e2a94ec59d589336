"""How a job gets its image: registries, logins, stores, and a runtime that works."""

import json
import os
import pty
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from container_rig import CONFIG, Site, image_archive, make_sif, offer, podman_settings
from harness import PATIENCE_S, eventually
from registry_rig import AUTH, PASSWORD, USER, Registry, StalledRegistry

pytestmark = [pytest.mark.isolated, pytest.mark.usefixtures("one_build_unless_full")]

SINGULARITY = Path("/opt/berth-test-singularity/bin")


@pytest.fixture
def registry(cluster):
    registry = Registry(cluster.folder / "registry")
    yield registry
    registry.close()


@pytest.fixture
def private_registry(cluster):
    registry = Registry(cluster.folder / "private", private=True)
    yield registry
    registry.close()


def put(person, path, text):
    folder = Path(path).parent
    script = f"mkdir -p {folder} && cat >{path}"
    person.cluster.run("sh", "-c", script, input=text, user=person.name, cwd=person.home)


def settle(person, registry, prefix=None):
    """Her Podman has never been used, and may pull from this registry."""
    put(person, ".config/containers/containers.conf", podman_settings())
    put(person, ".config/containers/registries.conf", registry.podman_settings(prefix))


def edition(site, person, image, **options):
    return site.run("cat /edition", image=image, user=person.name, **options)


def test_a_short_name_is_docker_hubs(cluster, request, registry, analyst):
    site = Site(cluster, request, "podman").up()
    settle(analyst, registry, prefix="docker.io")
    image = registry.push("pytorch/pytorch")
    assert edition(site, analyst, "pytorch/pytorch:1").stdout == image


@pytest.mark.full
def test_a_dockerfile_may_start_from_a_short_name(cluster, request, registry, analyst):
    Site(cluster, request, "podman").up()
    settle(analyst, registry, prefix="docker.io")
    image = registry.push("rocker/r-ver")
    (cluster.work / "app").mkdir()
    cluster.write("app/Dockerfile", "FROM rocker/r-ver:1\n")
    job = int(cluster.berth("submit", "--bundle", "app", user=analyst.name))
    assert cluster.ended(job)["message"] is None
    assert cluster.berth("logs", job, user=analyst.name).strip() == image


@pytest.mark.full
def test_a_private_image_needs_her_own_login(
    cluster, request, runtime, private_registry, analyst, student
):
    image = private_registry.push("team/secret")
    # The node's own login is not for anyone's job.
    cluster.env["DOCKER_CONFIG"] = str(cluster.work / ".docker")
    (cluster.work / ".docker").mkdir()
    cluster.env["REGISTRY_AUTH_FILE"] = str(
        cluster.write(".docker/config.json", private_registry.login_file(), 0o600)
    )
    site = Site(cluster, request, runtime).up()
    del cluster.env["DOCKER_CONFIG"], cluster.env["REGISTRY_AUTH_FILE"]
    for person in (analyst, student):
        settle(person, private_registry)
    assert "docker login" in edition(site, analyst, image, status=1).stderr
    expired = private_registry.login_file().replace(AUTH, "YWRhOm9sZA==")
    put(analyst, ".config/containers/auth.json", expired)
    os.utime(analyst.home / ".config/containers/auth.json", (0, 0))
    put(analyst, ".docker/config.json", private_registry.login_file())
    assert edition(site, analyst, f"docker://{image}").stdout == image
    assert "docker login" in edition(site, student, image, status=1).stderr


@pytest.mark.full
@pytest.mark.parametrize("runtime", ["docker"])
def test_what_docker_has_pulled_is_for_those_who_could(site, registry, private_registry, analyst):
    public, private = registry.push("team/open"), private_registry.push("team/closed")
    (site.cluster.work / "admin").mkdir()
    site.cluster.write("admin/config.json", private_registry.login_file(), 0o600)
    for image in (public, private):
        site.store.run("--config", site.cluster.work / "admin", "pull", image)
    digest = site.store.run("inspect", "--format={{index .RepoDigests 0}}", private).strip()
    for name in (private, digest):
        assert "is not shared" in edition(site, analyst, name, status=1).stderr
    put(analyst, ".docker/config.json", private_registry.login_file())
    assert [edition(site, analyst, image).stdout for image in (public, private)] == [
        public,
        private,
    ]
    registry.close()
    private_registry.close()
    assert edition(site, analyst, private).stdout == private
    assert site.run("cat /edition", image=public).stdout == public
    assert "is not shared" in site.run("true", image=private, status=1).stderr


@pytest.mark.parametrize("runtime", ["docker"])
def test_an_image_that_was_made_in_docker_is_not_for_all_until_it_is_shared(site):
    name = site.cluster.folder.name.lower().replace("_", "0")
    site.store.run("load", input=image_archive(f"{name}:1", {"edition": name.encode()}))
    refusal = site.run("true", image=f"{name}:1", status=1).stderr
    assert f"`docker tag {name}:1 localhost/NAME`" in refusal and "in no registry" in refusal
    assert site.run("cat /edition", image=f"{name}:1", user="root").stdout == name
    site.store.run("tag", f"{name}:1", f"localhost/{name}")
    assert site.run("cat /edition", image=f"{name}:1").stdout == name


@pytest.mark.full
def test_her_login_may_come_from_a_credential_helper(site, private_registry, analyst):
    image = private_registry.push("team/helped")
    settle(analyst, private_registry)
    put(analyst, ".docker/config.json", json.dumps({"credHelpers": {private_registry.host: "lab"}}))
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    site.cluster.write("docker-credential-lab", f"#!/bin/sh\necho '{answer}'\n")
    env = {"PATH": f"{site.cluster.env['PATH']}:{site.cluster.work}"}
    assert edition(site, analyst, image, env=env).stdout == image


@pytest.mark.full
def test_a_wrong_tag_is_told_to_be_checked(site, registry, analyst):
    settle(analyst, registry)
    image = registry.push("team/tool") + "0"
    assert "check the image's name and tag" in edition(site, analyst, image, status=1).stderr


@pytest.mark.full
def test_a_job_and_a_session_say_that_they_are_pulling(site, registry, analyst):
    cluster = site.cluster
    settle(analyst, registry)
    image = registry.push("team/slow")
    cluster.configure(f"[environment boxed]\nimage = {image}\n")
    registry.server.send_signal(signal.SIGSTOP)
    job = site.submit("touch ready; sleep 600", image=image, user=analyst.name)
    session = analyst.ok("POST", "/sessions", {"app": "terminal", "environment": "boxed"})["id"]
    eventually(lambda: f"pulling {image}" in cluster.berth("show", job))
    eventually(lambda: image in (analyst.ok("GET", f"/sessions/{session}")["progress"] or ""))
    registry.server.send_signal(signal.SIGCONT)
    site.await_file(job, "ready")
    cluster.becomes(job, state="running", progress=None)


@pytest.mark.full
def test_a_pull_that_outlasts_the_time_limit_says_so_and_leaves_nothing(site, request, analyst):
    registry = StalledRegistry(site.cluster.folder / "registry")
    registry.push("team/stuck")
    registry.stall()
    request.addfinalizer(registry.close)
    settle(analyst, registry)

    def her_shared_files():
        shared = [*Path("/var/tmp").iterdir(), *Path("/tmp").iterdir()]
        return {path for path in shared if path.exists() and path.lstat().st_uid == analyst.uid}

    earlier = her_shared_files()  # another run of the tests may have had her uid
    image = f"{registry.host}/team/stuck:1"
    screen, terminal = pty.openpty()
    words = ("run", "--time", "8s", "--image", image, "true")
    site.cluster.start("berth", *words, user=analyst.name, stderr=terminal).wait(PATIENCE_S)
    said = os.read(screen, 4096).decode()
    os.close(screen), os.close(terminal)
    assert f"is starting: pulling {image}" in said
    assert "time limit before its image was ready" in said
    assert her_shared_files() <= earlier


@pytest.mark.full
def test_podman_works_after_logind_has_taken_her_runtime_folder(
    cluster, request, registry, analyst
):
    site = Site(cluster, request, "podman").up()
    settle(analyst, registry)
    image = registry.push("team/tool")
    assert edition(site, analyst, image).stdout == image
    shutil.rmtree(f"/run/user/{analyst.uid}")
    registry.close()
    assert edition(site, analyst, image).stdout == image


@pytest.mark.full
def test_the_node_keeps_her_images_when_her_home_cannot(cluster, request, registry, analyst):
    """ramfs stands for a file server's disk, as one that berth does not know to be local."""
    site = Site(cluster, request, "podman").up()
    image = registry.push("team/tool")
    subprocess.run(["mount", "-t", "ramfs", "home", analyst.home], check=True)
    try:
        os.chown(analyst.home, analyst.uid, analyst.uid)
        settle(analyst, registry)
        assert edition(site, analyst, image).stdout == image
        registry.close()
        assert edition(site, analyst, image).stdout == image
        assert not list(analyst.home.rglob("busybox"))
        assert list((cluster.state / f"nodes/n1/images/{analyst.uid}").rglob("busybox"))
    finally:
        subprocess.run(["umount", "--lazy", analyst.home], check=True)


@pytest.mark.full
def test_a_runtime_that_does_not_work_is_passed_over(cluster, docker):
    offer(cluster, "podman", "docker", docker=docker)
    cluster.write("podman", "#!/bin/sh\necho 'Error: cannot set up namespace' >&2; exit 125\n")
    cluster.env["PATH"] = f"{cluster.work}:{cluster.env['PATH']}"
    cluster.up(CONFIG)
    words = ("run", "--image", "localhost/busybox:1")
    assert cluster.berth(*words, "cat", "/edition", user="first") == "plain\n"
    refused = cluster.refusal("berth", *words, "--runtime", "podman", "true", user="first")
    assert "cannot set up namespace" in refused


@pytest.mark.full
@pytest.mark.skipif(not SINGULARITY.exists(), reason="needs SingularityCE")
def test_singularity_stands_in_for_apptainer(cluster, private_registry, analyst):
    offer(cluster, "apptainer")
    cluster.env["PATH"] = f"{cluster.prefix}/bin:/usr/sbin:/usr/bin:{SINGULARITY}"
    cluster.up(CONFIG)
    assert cluster.node("n1")["runtimes"] == ["apptainer"]
    put(analyst, ".docker/config.json", private_registry.login_file())
    pulled = private_registry.push("team/tool")
    line = "echo $(cat /edition) ${APPTAINER_NAME-no} ${SINGULARITY_NAME:+yes}"
    for image, said in {
        pulled: pulled,
        make_sif(cluster.work / "busybox.sif"): "plain",
        cluster.write("upload.tar", image_archive()): "plain",
    }.items():
        words = ("run", "--image", image, "--", "sh", "-c", line)
        env = {"SINGULARITY_NOHTTPS": "1"}
        assert cluster.berth(*words, user=analyst.name, env=env) == f"{said} no yes\n"
