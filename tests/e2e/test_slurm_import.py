"""berth import slurm."""

import re
import shutil

import pytest
from harness import ROOT

COLLEGE = ROOT / "tests/fixtures/college"


def convert(cluster, text, status=0, **others):
    """`others` are more files, by their names less `.conf`."""
    for name, content in (others | {"slurm": text}).items():
        cluster.write(f"{name}.conf", content)
    return cluster.run("berth", "import", "slurm", ".", status=status)


def test_the_guide_shows_what_the_college_gets(cluster):
    done = cluster.run("berth", "import", "slurm", COLLEGE)
    guide = (ROOT / "docs/moving-from-slurm.md").read_text()
    shown = re.search(r"```ini\n(.*?)```", guide, re.DOTALL)[1]
    made = done.stdout.replace(str(COLLEGE), "/etc/slurm").split("\n\n")
    assert {section.strip() for section in shown.split("\n\n")} <= set(map(str.strip, made))
    assert done.stderr and done.stderr in guide


def test_it_makes_no_use_of_the_network(cluster):
    trace = "strace", "-f", "-qq", "-o", "calls", "-e", "trace=network,openat"
    cluster.run(*trace, "berth", "import", "slurm", COLLEGE, env={"ASAN_OPTIONS": "detect_leaks=0"})
    calls = cluster.read("calls")
    assert "nodes.conf" in calls and set(re.findall(r"(\w+)\(", calls)) == {"openat"}


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: re.sub(r"\w+=", lambda key: key[0].upper(), text).replace(" ", "\t"),
        lambda text: re.sub(r"\w+=", lambda key: key[0].lower(), text) + "# déjà vu",
        lambda text: re.sub(r"(?m)^(NodeName=\S+) ", "\\1 \\\\\n  ", text),
    ],
    ids=["windows", "capitals", "lower-case", "continued"],
)
def test_files_read_alike_however_they_were_typed(cluster, change):
    shutil.copytree(COLLEGE, cluster.work / "etc")
    clean = cluster.berth("import", "slurm", "etc")
    for path in (cluster.work / "etc").glob("*.conf"):
        path.write_bytes(change(path.read_text()).encode())
    assert cluster.berth("import", "slurm", "etc") == clean


def test_defaults_accumulate_and_sets_stand_for_their_nodes(cluster):
    done = convert(
        cluster,
        """
        NodeName=DEFAULT CPUs=4 RealMemory=1024
        NodeName=a[1-2] Features=fast
        NodeName=DEFAULT CPUs=8
        NodeName=b1 Gres=gpu:t4:1,disk:2
        NodeSet=quick Feature=fast
        PartitionName=p Nodes=quick,b1 MaxTime=INFINITE DefaultTime=1-0 Default=yes
        """,
    )
    assert done.stderr == ""
    assert done.stdout.split("\n\n")[1:] == [
        "[node a[1-2]]\ncpus = 4\nmemory = 1G\nfeatures = fast",
        "[node b1]\ncpus = 8\nmemory = 1G\nconsumables = disk:2\ngpus = t4:1",
        "[queue p]\nnodes = a[1-2],b1\ndefault = yes\ndefault_time = 1d\n",
    ]


def test_gpus_take_their_types_from_gres_conf_node_by_node(cluster):
    gres = """
        NodeName=a[1,3] Name=gpu Type=t4 File=/dev/nvidia[0-1]
        NodeName=a2 Name=gpu Type=t4 File=/dev/nvidia0
        NodeName=a2 Name=gpu Type=l4 File=/dev/nvidia1
        """
    sections = convert(cluster, "NodeName=a[1-4] Gres=gpu:2\n", gres=gres).stdout.split("\n\n")
    assert sections[1:] == [
        "[node a[1-4]]\ngpus = t4:2",
        "[node a2]\ngpus = t4:1, l4:1",
        "[node a4]\ngpus = 2\n",
    ]


def test_what_is_not_carried_over_is_listed_with_its_line(cluster):
    text = "NodeName=a\nPartitionName=p Nodes=a Default=YES DenyAccounts=x\nMadeUp=1\n"
    said = convert(cluster, text, topology="SwitchName=s Nodes=a\n").stderr
    for loss in ("slurm.conf:2: DenyAccounts=x", "slurm.conf:3: MadeUp=1", "topology.conf"):
        assert f"not carried over: {loss}" in said


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("PartitionName=p Nodes=a MaxTime=soon", "not a time limit"),
        ("PartitionName=p Nodes=a MaxTime=0", "UNLIMITED"),
        ("PartitionName=p Nodes=a MaxNodes=-3", "MaxNodes"),
        ("DefMemPerCPU=4G", "DefMemPerCPU"),
        ("NodeName=b[1-99999999]", "NodeName"),
        ("NodeName=b Gres=gpu:-1", "Gres"),
        ("stray words", "KEY=VALUE"),
        ("Include absent.conf", "absent.conf"),
        ("Include slurm.conf", "include each other"),
        ("JobSubmitPlugins=lua", "job_submit.lua"),
    ],
)
def test_nonsense_is_refused_with_its_line(cluster, line, cause):
    done = convert(cluster, f"NodeName=a\n{line}\n", status=1)
    assert done.stdout == "" and "slurm.conf:2" in done.stderr and cause in done.stderr
