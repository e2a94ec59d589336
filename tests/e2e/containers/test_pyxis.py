"""The options of NVIDIA's plugin for Slurm."""

import io
import os
import signal
import tarfile

import pytest
from container_rig import CONFIG, Site, busybox_files, output_of, tar_of
from harness import GATE, eventually
from slurm_rig import sbatch
from tools_rig import require

pytestmark = [pytest.mark.isolated, pytest.mark.full]

TWO_NODES = CONFIG.replace("[node n1]", "[node n[1-2]]")


def enroot_image(cluster):
    """As `enroot import` makes them, with the image's variables in /etc/environment."""
    files = busybox_files() | {"etc/rc": b"", "etc/environment": b"PATH=/bin:/from/the/image\n"}
    with tarfile.open(fileobj=io.BytesIO(tar_of(files))) as tar:
        tar.extractall(cluster.folder / "root")
    output_of(require("mksquashfs"), cluster.folder / "root", cluster.work / "tools.sqsh")
    return "tools.sqsh"


@pytest.fixture
def image(cluster, request, runtime):
    site = Site(cluster, request, runtime).up(TWO_NODES)
    (cluster.folder / "data").mkdir()
    (cluster.folder / "data/sample").write_text("sample\n")
    return enroot_image(cluster) if runtime == "apptainer" else site.image.replace("/", "#")


def run_script(cluster, text):
    job = sbatch(cluster, "-o", "out", cluster.write("job.sh", f"#!/bin/sh\n{text}"), user="first")
    assert cluster.ended(job)["state"] == "completed", cluster.read("out")
    return cluster.read("out").splitlines()


def leftovers(cluster):
    return [*cluster.state.glob("nodes/*/spool/*.kit"), *cluster.state.glob("nodes/*/spool/*.ctl")]


def test_sbatch_srun_and_salloc_run_in_the_image(cluster, image):
    mounts = f"--container-mounts={cluster.folder}/data:/data:ro+rprivate"
    words = f"--container-image={image}", mounts, "--container-workdir=/data"
    line = "echo $(cat /edition sample) ${PATH%%/image*}"
    said = "plain sample /bin:/from/the"
    script = f"#SBATCH -N2 '{words[0]}' {mounts} {words[2]}\n{line}; srun sh -c '{line}'"
    assert run_script(cluster, script) == [said] * 3
    for command in (("srun", *words), ("salloc", *words, "srun", words[2])):
        assert cluster.run(*command, "sh", "-c", line, user="first").stdout == f"{said}\n"


def test_a_step_has_an_image_of_its_own_in_a_job_that_has_none(cluster, image, runtime):
    script = f"""#SBATCH -N2
        srun '--container-image={image}' --container-name=tools cat /edition || exit 0
        srun --container-name=tools --container-mounts={cluster.folder}/data:/data cat /data/sample
        srun -N1 -n1 --container-name=tools --cpu-bind=map_cpu:{max(os.sched_getaffinity(0))} nproc
        srun test ! -e /edition"""
    lines = run_script(cluster, script)
    if runtime == "docker":
        assert len(lines) == 1 and "give the image to the whole job" in lines[0]
    else:
        assert lines == ["plain", "plain", "sample", "sample", "1"]
    eventually(lambda: not leftovers(cluster))


@pytest.mark.parametrize("runtime", ["podman"])
@pytest.mark.parametrize("ending", ["cancel", "kill its watcher"])
def test_a_steps_container_goes_however_the_step_ends(cluster, image, ending):
    line = f"srun '--container-image={image}' sh -c 'touch began; {GATE}'"
    job = sbatch(cluster, "--wrap", line, user="first")
    eventually((cluster.work / "began").exists)
    notes = (cluster.state / f"nodes/n1/spool/{job}.1.0").read_text()
    if ending == "cancel":
        cluster.berth("cancel", job)
    else:
        os.kill(int(notes.rpartition('"pid":')[2].split("}")[0]), signal.SIGKILL)
    cluster.ended(job)
    eventually(lambda: not leftovers(cluster))
    assert not os.path.exists(notes.split('"image_root":"')[1].split('"')[0])


@pytest.mark.parametrize("runtime", ["podman"])
def test_what_cannot_be_done_is_refused_with_the_way_to_do_it(cluster, image):
    for option, way in {
        "--container-mounts=tmpfs:/tmp": "$TMPDIR",
        "--container-workdir=here": "does not start with /",
        "--container-remap-root": "Dockerfile",
        "--container-image=./a.sqsh": "apptainer",
    }.items():
        assert way in cluster.refusal("sbatch", f"--container-image={image}", option, "--wrap", ":")
    script = "srun --container-name=nobody true; srun --container-image=127.0.0.1:1#absent true; :"
    nameless, *missing = run_script(cluster, script)
    assert "--container-image" in nameless and "127.0.0.1:1/absent" in missing[0]
