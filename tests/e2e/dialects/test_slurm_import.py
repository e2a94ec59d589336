"""berth import slurm."""

import re
import shutil

import pytest
from harness import GATE, ROOT
from slurm_rig import sections

COLLEGE = ROOT / "tests/fixtures/college"


def convert(cluster, text, status=0, **others):
    """`others` are more files, by their names less `.conf`."""
    for name, content in (others | {"slurm": text}).items():
        cluster.write(f"{name}.conf", content)
    return cluster.run("berth", "import", "slurm", ".", status=status)


def test_the_guide_shows_what_the_college_gets(cluster):
    done = cluster.run("berth", "import", "slurm", COLLEGE)
    guide = (ROOT / "docs/moving/slurm-site.md").read_text()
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
        ("NodeName=b Weight=1 Feature=a\\b", "not a valid name"),
        ("NodeName=b RealMemory=10 MemSpecLimit=20", "memory"),
        ("PartitionName=p[ Nodes=a", "brackets"),
        ("Prolog=prolog.sh", "prolog"),
        ("JobSubmitPlugins=lua", "job_submit.lua"),
    ],
)
def test_nonsense_is_left_out_with_its_line_and_the_rest_is_imported(cluster, line, cause):
    done = convert(cluster, f"NodeName=a\n{line}\nPartitionName=last Nodes=a\n", status=1)
    assert re.search(f"left out: slurm.conf:2: .*{cause}", done.stderr)
    assert "[node a]" in done.stdout and "[queue last]" in done.stdout


def test_files_that_never_end_or_are_of_another_kind_stop_the_import(cluster):
    for text, cause in ("Include slurm.conf\n", "include each other"), ("x\n" * 200, "100 lines"):
        done = convert(cluster, "NodeName=a\n" + text, status=1)
        assert done.stdout == "" and "slurm.conf:2" in done.stderr and cause in done.stderr


def test_prologs_that_berth_could_not_run_are_named_and_not_written(cluster):
    done = convert(cluster, "Prolog=/a\nProlog=/b\nEpilog=/etc/epilog.d/*\n")
    made = sections(done.stdout)["cluster"]
    assert made["prolog"] == "/b" and "epilog" not in made
    assert re.findall(r"slurm.conf:(\d): .*calls them all", done.stderr) == ["1", "3"]


def test_values_are_taken_as_slurm_takes_them(cluster):
    done = convert(
        cluster,
        """
        Licenses=solver@keeper*4;cad
        NodeName=a RealMemory=2k Gres=disk:100G,ssd:no_consume:1
        PartitionName=cpu:trial Nodes=a Default=YES MaxTime=60 DefaultTime=120 MaxNodes=-1
        """,
    )
    made = sections(done.stdout)
    assert made["cluster"]["consumables"] == "solver@keeper:4,cad"
    assert made["node a"] == {"memory": "2G", "consumables": f"disk:{100 << 30}, ssd:{16 << 40}"}
    assert made["queue cpu:trial"] == {"nodes": "a", "default": "yes", "max_time": "1h"}
    assert "slurm.conf:3: DefaultTime=120" in done.stderr


def rehearse(cluster, general, partitions="PartitionName=p Nodes=a"):
    node = "NodeName=a Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 RealMemory=64000 Gres=gpu:4"
    return cluster.up(convert(cluster, f"{general}\n{node}\n{partitions}\n").stdout)


def given(cluster, options):
    """A job's CPUs and megabytes."""
    words = "sbatch", "--parsable", "-o", "/dev/null", *options.split(), "--wrap", "true"
    job = cluster.ended(int(cluster.run(*words).stdout))
    return job["cpus"], job["memory_bytes"] >> 20


def test_jobs_get_the_defaults_that_they_got(cluster):
    rehearse(
        cluster,
        "SelectTypeParameters=CR_CPU_Memory\nDefCpuPerGPU=2",
        "PartitionName=plain Nodes=a Default=YES\n"
        "PartitionName=cpu Nodes=a DefMemPerCPU=500 DefCpuPerGPU=4\n"
        "PartitionName=node Nodes=a DefMemPerNode=3000 DefMemPerGPU=1000",
    )
    expected = {
        "": (1, 64000),
        "--gpus=3 --mem=1G": (6, 1024),
        "-p cpu": (1, 500),
        "-p cpu --gres=gpu:2": (8, 4000),
        "-p cpu --gres=gpu:2 -c 3": (3, 1500),
        "-p node -c 4": (4, 3000),
        "-p node --gres=gpu:2": (4, 2000),
    }
    assert {options: given(cluster, options) for options in expected} == expected


def test_jobs_get_whole_cores_and_use_the_threads_that_they_ask_for(cluster):
    rehearse(cluster, "SelectType=select/cons_tres\nDefMemPerCPU=100")
    assert cluster.run("sinfo", "-ho", "%z").stdout == "2:8:2\n"
    assert cluster.run("qhost").stdout.splitlines()[-1].split()[2:6] == ["32", "2", "16", "32"]
    expected = {
        "-c 3": (4, 400),
        "--hint=nomultithread -c 4": (8, 400),
        "--threads-per-core=1 -n 4 --mem-per-cpu=50": (8, 200),
        "--ntasks-per-core=1 -n 3": (6, 300),
    }
    assert {options: given(cluster, options) for options in expected} == expected
    step = "srun -c 4 printenv SLURM_CPUS_ON_NODE"
    cluster.run("sbatch", "-W", "-o", "out", "--hint=nomultithread", "-c", 4, "--wrap", step)
    assert cluster.read("out") == "8\n"


def test_memory_that_the_site_did_not_count_keeps_no_job_waiting(cluster):
    rehearse(cluster, "SelectTypeParameters=CR_CPU")
    cluster.started(cluster.submit(GATE, "--memory", "60G"))
    assert given(cluster, "--mem=60G") == (1, 60 << 10)
    assert cluster.run("srun", "echo", "ran").stdout == "ran\n"
    assert "memory" in cluster.refusal("sbatch", "--mem=70G", "--wrap", "true")
