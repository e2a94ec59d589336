"""The portal in a browser. The steps are in portal/tests; the clusters that they need are here."""

import os
import re
import shutil
import socket
import subprocess
import zipfile
from pathlib import Path

import pytest
from container_rig import Podman, image_archive, offer
from gpu_rig import GpuRig
from harness import BUILDS, GATE, eventually
from portal_rig import APPS, ECHO, about, add_app, browse, in_both_browsers, require_app

# A browser costs the same beside either build, so it gets the one that finds more.
pytestmark = [
    pytest.mark.isolated,
    pytest.mark.usefixtures("own_network"),
    pytest.mark.parametrize("installed", ["sanitize"], indirect=True),
]

# JupyterLab would reopen an earlier session's notebook, and ask which kernel it is for.
WITH_APPS = f"setup = export PATH={APPS}/bin:$PATH JUPYTERLAB_WORKSPACES_DIR=$TMPDIR"
LARGE_NODE = (
    f"confine = no\n[node {socket.gethostname().split('.')[0]}]\ncpus = 32\nmemory = 256G\n"
)


def with_gpus(cluster, config):
    """Starts it with a stand-in card of each of two types, and returns their UUIDs."""
    rig = GpuRig(cluster)
    cards = {"a100": rig.add_nvidia(), "v100": rig.add_nvidia("Tesla V100-SXM2-32GB", 32768)}
    rig.up(LARGE_NODE + config)
    return {kind: card.uuid for kind, card in cards.items()}


@in_both_browsers
def test_the_analysts_site_from_a_password_to_an_ended_card(cluster, analyst):
    require_app("jupyter-lab")
    gpus = with_gpus(cluster, f"[environment python]\n{WITH_APPS}\n")
    browse(cluster, "analysts", analyst=analyst, gpus=gpus)


@pytest.mark.full
def test_the_analysts_site_in_portuguese_has_no_english_left(cluster, analyst):
    require_app("jupyter-lab")
    gpus = with_gpus(cluster, f"[environment python]\n{WITH_APPS}\n")
    browse(cluster, "analysts", analyst=analyst, gpus=gpus, language="pt-BR", usersWords=["main"])


@in_both_browsers
def test_the_institutes_site_from_a_dropped_zip_to_its_result(lab):
    lab.configure("[node n[1-3]]\nthrowaway_ids = 210000-210099\n")
    result = "out/" + "a long name " * 10 + "é.txt"
    with zipfile.ZipFile(lab.work / "task.zip", "w") as task:
        task.writestr("numbers", "1\n2\n3\n")
        task.writestr(
            "run.sh",
            f"echo working on $BERTH_NODE; (cd {lab.work}; {GATE}); mkdir out\n"
            f"awk '{{ s += $1 }} END {{ print \"<b>sum \" s \"</b>\" }}' numbers >'{result}'\n",
        )
    browse(lab, "institute", zip=str(lab.work / "task.zip"), result=result)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs x86-64, to pass for an i686")
def test_the_form_asks_for_the_kind_of_machine(small):
    small.up(None, "--listen", "0.0.0.0:0")
    port, secret = about(small)["listen"].split(":")[1], small.json("node", "invite")["secret"]
    join = ("berth-node", "join", f"https://127.0.0.1:{port}/join/{secret}", "--name", "old")
    small.configure("[cluster]\nconfine = no\n")
    small.run("setarch", "i686", *join, env={"BERTH_STATE": str(small.folder / "old")})
    browse(small, "platforms", platforms=["linux/i686", "linux/x86_64"])


@in_both_browsers
def test_files_and_a_terminal(small, analyst):
    analyst.shell(r"""echo odd contents >"$(printf '<img src=x onerror="alert(1)">\n\377.txt')" """)
    browse(small, "files", analyst=analyst)


@in_both_browsers
def test_neither_a_second_user_nor_an_apps_page_gets_what_is_private(small, analyst, student):
    small.configure(f"[cluster]\napps = {add_app(small, 'echo', ECHO, 'title = Echo')}\n")
    job = int(
        analyst.shell("mkdir b; echo 1 >secret; touch b/x; berth submit --bundle b -- touch y")
    )
    small.ended(job)
    student.shell(f"ln -s {analyst.home} theirs")
    browse(small, "neighbours", analyst=analyst, student=student, job=job)


@in_both_browsers
def test_an_admin_drains_invites_configures_and_makes_a_token(lab, analyst):
    browse(lab, "admin", analyst=analyst)


def host_libraries():
    """What conda's programs expect of a system."""
    folder = Path(f"/usr/lib/{os.uname().machine}-linux-gnu")
    names = re.compile(r"ld-linux.*|lib(c|m|dl|pthread|rt|util|resolv)\.so\.\d+")
    files = {
        path.name: path.read_bytes() for path in folder.iterdir() if names.fullmatch(path.name)
    }
    return {"lib": None, "lib64": "lib"} | {f"lib/{name}": data for name, data in files.items()}


@pytest.mark.full
def test_a_session_runs_inside_a_container(cluster, analyst):
    """The image has the C library, and finds JupyterLab in her home, as after a conda install."""
    require_app("jupyter-lab")
    conda = analyst.home / "conda"
    files = host_libraries() | {"edition": b"jupyter\n", "opt": None, str(APPS)[1:]: str(conda)}
    archive = image_archive("localhost/jupyter:1", files, Env=[f"PATH={APPS}/bin:/bin"])
    Podman(analyst.name).run("load", input=archive)
    environments = "[environment host]\n[environment boxed]\ntitle = In an image\n"
    gpus = with_gpus(offer(cluster, "podman"), environments + "image = localhost/jupyter:1\n")
    conda.mkdir()
    subprocess.run(["mount", "--bind", "-o", "ro", APPS, conda], check=True)
    try:
        browse(cluster, "container", analyst=analyst, gpus=gpus)
    finally:
        subprocess.run(["umount", "--lazy", conda], check=True)


@pytest.mark.full
@pytest.mark.parametrize(
    ("app", "program", "setup"),
    [
        ("Jupyter Notebook", "/usr/bin/jupyter-notebook", "setup = :"),
        ("Jupyter Notebook", "jupyter-notebook", WITH_APPS),
        ("VS Code", "code-server", WITH_APPS),
        ("TensorBoard", "tensorboard", WITH_APPS),
    ],
    ids=["notebook 6", "notebook 7", "code-server", "tensorboard"],
)
def test_each_app_that_comes_with_berth_opens(small, analyst, app, program, setup):
    require_app(program)
    small.configure(f"[environment apps]\n{setup}\n")
    analyst.shell("touch marker.txt")
    browse(small, "apps", analyst=analyst, app=app)


@pytest.mark.full
def test_the_analysts_site_behind_nginx_as_the_manual_has_it(cluster, analyst):
    require_app("jupyter-lab")
    if not shutil.which("nginx"):
        pytest.skip("needs nginx, which is not installed")
    host = f"127.0.{analyst.uid % 250 + 1}.1"
    urls = f"url = https://{host}\napp_url = https://{host}:8443\napp_listen = {host}:7421\n"
    gpus = with_gpus(cluster, f"[cluster]\n{urls}[environment python]\n{WITH_APPS}\n")
    cluster.run("sh", "-c", "openssl req -x509 -nodes -subj /CN=x -keyout key -out crt")
    manual = (BUILDS["release"].parent / "docs/admin/portal.md").read_text()
    servers = re.search(r"```nginx\n(.*?)```", manual, re.S)[1]
    for written, actual in {
        "listen 443 ssl;\n    server_name berth.example.org": f"listen {host}:443 ssl",
        "listen 443 ssl;\n    server_name apps.example.org": f"listen {host}:8443 ssl",
        "/etc/ssl/berth.crt": f"{cluster.work}/crt",
        "/etc/ssl/berth.key": f"{cluster.work}/key",
        "127.0.0.1:7420": about(cluster)["listen"],
        "127.0.0.1:7421": f"{host}:7421",
    }.items():
        assert written in servers
        servers = servers.replace(written, actual)
    folders = "".join(
        f"{kind}_temp_path {cluster.work}/{kind};" for kind in ("client_body", "proxy")
    )
    settings = f"daemon off; master_process off; pid {cluster.work}/pid; events {{}}\n"
    path = cluster.write(
        "nginx.conf", f"{settings}http {{ access_log off; {folders}\n{servers} }}\n"
    )
    nginx = cluster.start("nginx", "-e", cluster.work / "errors", "-c", path)
    eventually(lambda: cluster.read("pid") or nginx.poll() is not None)
    browse(cluster, "analysts", analyst=analyst, gpus=gpus)


@pytest.mark.full
@pytest.mark.parametrize("language", [None, "de", "fr", "ja", "pt-BR"])
def test_every_page_is_accessible_and_fits_on_a_phone(cluster, analyst, student, language):
    """BERTH_PICTURES names a folder for screenshots."""
    require_app("jupyter-lab")
    rig = GpuRig(cluster)
    for busy in (96, 41, 87, 0):
        rig.change(rig.add_nvidia(), busy=busy, used_megabytes=busy * 600)
    rig.up(
        f"name = lab\n{LARGE_NODE}[node spare]\ncpus = 64\nmemory = 512G\n"
        "[queue main]\nmax_time = 7d\n[queue short]\nmax_time = 1h\n"
        f"[environment pytorch]\ntitle = PyTorch\n{WITH_APPS}\n"
        "[environment plain]\ntitle = Plain\nsetup = PATH=/nowhere SHELL=false; sed() { :; }\n"
    )
    cluster.berth("user", "add", "visitor")
    analyst.shell(
        "mkdir data models b; printf '# Survey notes\\n\\nWeights are in data/.\\n' >notes.md;"
        "head -c 3400000 /dev/zero >survey-2026.csv; touch b/x analysis.ipynb"
    )
    flow = "[stage s1]\nrun = false\n[stage s2]\nafter = s1\nrun = true\n"
    workflow = int(analyst.shell(f"echo '{flow}' >.flow; berth workflow submit .flow"))
    cluster.ended(workflow)
    train = "i=0; while echo epoch $((i += 1)) loss 0.$((9000 / (i + 9))); do sleep 1; done"
    jobs = {
        name: int(person.shell(f"berth submit {options}"))
        for name, person, options in [
            (
                "bundled",
                analyst,
                "--name count --bundle b -- sh -c 'echo 3 files read; date >out.csv'",
            ),
            ("failed", student, "--name plot -- false"),
            ("array", analyst, "--name align --array 1-6%2 -o /dev/null -- sleep 600"),
            ("running", analyst, f"--name train-resnet -g 1 -c 4 -m 32G -t 6h -- sh -c '{train}'"),
            (
                "others",
                student,
                "--name finetune --gpus 1 --cpus 8 --memory 32G --time 1d -- sleep 600",
            ),
            ("pending", analyst, "--name sweep --cpus 30 --time 2h -- true"),
        ]
    }
    jobs["workflow"] = workflow
    facts = {
        "pictures": os.environ.get("BERTH_PICTURES"),
        "usersWords": ["main", "short", "spare", "plain", "count", "data"],
    } | jobs
    if language:
        facts["language"] = language
    browse(cluster, "tour", analyst=analyst, student=student, **facts)
