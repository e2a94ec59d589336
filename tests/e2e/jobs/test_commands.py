"""What the commands print, and how they take mistakes."""

import json
import os
import pty
import re
import select

import pytest
from harness import GATE, ME, PATIENCE_S, ROOT


def command_paths(cluster, *path):
    text = cluster.run(*path, "--help").stdout
    yield path, text
    listed = re.search(r"^Commands:\n((?:  .*\n)+)", text, re.MULTILINE)
    for line in listed[1].splitlines() if listed else []:
        yield from command_paths(cluster, *path, line.split()[0])


def test_every_command_has_help_with_examples_that_fits_a_screen(cluster):
    slurm = [link.name for link in cluster.prefix.glob("compat/s*")]
    pages = [
        page
        for program in ("berth", "berth-node", *slurm)
        for page in command_paths(cluster, program)
    ]
    assert len(pages) > 40
    for path, text in pages:
        assert "Examples:" in text or path == ("berth-node",), path
        assert max(map(len, text.splitlines())) <= 100, path


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["sumbit"], "did you mean 'submit'?"),
        (["node", "invit"], "did you mean 'invite'?"),
        (["jobs", "--state", "runing"], "did you mean 'running'?"),
        (["jobs", "-json"], "did you mean '--json'?"),
        (["show"], "it needs JOB"),
        (["show", "99"], "there is no job 99"),
        (["cancel", "99"], "there is no job 99"),
        (["cancel", "98", "99"], "none of the jobs were cancelled"),
        (["nodes", "extra"], "one word too many"),
        (["submit", "--time"], "--time needs a value"),
        (["submit", "hostname"], "put -- before it"),
        (["node", "drain", "n9"], "there is no node 'n9'"),
        (["up", "--listen", "7420"], "write HOST:PORT"),
        (["submit", "--require", "Cpus > 1 and Gpus > 1", "--", "true"], "write && for and"),
        (["submit", "--consume", "gpus:1", "--", "true"], "with --gpus 1"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_usage_dump(small, words, said):
    text = small.refusal("berth", *words)
    assert said in text and len(text.splitlines()) <= 2


def test_a_condition_that_replaces_another_draws_a_warning_unless_it_overrides_the_script(small):
    small.write("a.sh", "#!/bin/sh\n#BERTH --require Cpus>100\n")
    assert not small.run("berth", "submit", "--require", "Cpus > 1", "a.sh").stderr
    twice = small.run("berth", "submit", "--require", "false", "--require", "true", "a.sh")
    assert "--require is given more than once" in twice.stderr


def test_a_faulty_directive_is_refused_with_its_line(small):
    small.write("a.sh", "#!/bin/sh\n\n#BERTH --memory lots\n")
    assert "a.sh:3: --memory" in small.refusal("berth", "submit", "a.sh")


def test_directives_of_a_scheduler_that_berth_does_not_read_are_not_dropped(small):
    small.write("a.sh", "#!/bin/sh\n#PBS -l nodes=2\n")
    assert "#PBS" in small.refusal("berth", "submit", "a.sh")


def read_until(terminal, wanted):
    text = b""
    while wanted not in text:
        assert select.select([terminal], [], [], PATIENCE_S)[0]
        text += os.read(terminal, 1 << 16)
    return text


def test_tables_are_aligned_safe_and_coloured_only_on_a_terminal(small):
    for name in ("名前", "\033[2Jevil\n"):
        small.submit("true", "--hold", "--name", name)
    text = small.berth("jobs")
    heading, wide, evil = text.splitlines()
    assert "\033" not in text
    assert heading.index("USER") == wide.index(ME) + 2 == evil.index(ME)
    terminal, its_end = pty.openpty()
    small.run("berth", "jobs", stdout=its_end)
    assert b"\033[33mpending\033[0m" in read_until(terminal, b"evil")
    os.close(terminal)
    os.close(its_end)


def test_jobs_can_be_chosen(lab):
    gpu = lab.submit(GATE, "--gpus", 2, "--name", "two words")
    short, failed = lab.submit("true", "--queue", "short", "--hold"), lab.submit("false")
    lab.started(gpu)
    lab.ended(failed)
    for words, expected in (
        ([], [gpu, short]),
        (["--all", "--limit", 2], [short, failed]),
        (["--state", "failed", "--mine"], [failed]),
        (["--since", "1h", "--queue", "main"], [gpu, failed]),
        (["--on", "n[1-2]"], [gpu]),
        (["--name", "two words"], [gpu]),
        (["--all", "--where", "gpus >= 2 || exit_code == 1"], [gpu, failed]),
        (["--user", "someone"], []),
    ):
        assert [job["id"] for job in lab.json("jobs", *words)] == expected, words
    lab.berth("cancel", "--mine", "--where", "held")
    assert [job["id"] for job in lab.json("jobs")] == [gpu]


def test_nodes_and_queues_show_what_is_held(lab):
    lab.started(lab.submit(GATE, "--gpus", "0.5", "--cpus", 2))
    lab.submit("true", "--hold", "--array", "1-5", "--queue", "short")
    assert lab.berth("nodes").splitlines()[1].split()[:6] == [
        "n1",
        "busy",
        "2/8",
        "2G/32G",
        "0.5/2",
        "a100:2",
    ]
    assert [
        (queue["name"], queue["running"], queue["pending"], queue["max_time_s"])
        for queue in lab.json("queues")
    ] == [
        ("main", 1, 0, 172800),
        ("short", 0, 5, 3600),
    ]
    assert "main (default)" in lab.berth("queues")


def test_top_follows_the_cluster_and_gives_the_terminal_back(lab):
    assert "0 running" in lab.berth("top")
    terminal, its_end = pty.openpty()
    top = lab.start("berth", "top", stdin=its_end, stdout=its_end)
    read_until(terminal, b"0 running")
    lab.submit(GATE, "--gpus", 2)
    read_until(terminal, b"[##########] 2/2")
    os.write(terminal, b"q")
    read_until(terminal, b"\033[?1049l")
    assert top.wait() == 0
    os.close(terminal)
    os.close(its_end)


def test_a_check_warns_of_users_and_groups_that_the_machine_lacks(cluster):
    text = (
        "[cluster]\nadmins = root, rot\n[user ruut]\n[account a]\nusers = toor\n"
        "[queue q]\nusers = roo\ngroups = root, whell\nprolog_user = rooot\n"
    )
    said = cluster.run("berth", "config", "check", cluster.write("a.conf", text)).stderr
    assert re.findall("'(.*)'", said) == ["roo", "rooot", "rot", "ruut", "toor", "whell"]


def test_a_configuration_keeps_its_comments_and_history(small):
    first = small.berth("config", "show")
    small.write("next.conf", b"\xef\xbb\xbf# caf\xc3\xa9\r\n[Node n1]\r\nCPUs\t=\t2\r\n")
    assert "valid" in small.berth("config", "check", "next.conf")
    assert small.node("n1")["cpus"] == 4
    assert "Revision 2" in small.berth("config", "apply", "next.conf")
    assert small.node("n1")["cpus"] == 2
    assert small.berth("config", "show").startswith("# café\n")
    assert small.berth("config", "show", "--revision", 1) == first
    assert [each["revision"] for each in small.json("config", "history")] == [2, 1]


def test_a_faulty_configuration_changes_nothing(small):
    small.write("bad.conf", "[node n1]\ncpus = 2\n[queue q]\nmax_time = 5\n")
    assert "bad.conf:4: max_time" in small.refusal("berth", "config", "apply", "bad.conf")
    assert small.node("n1")["cpus"] == 4


def test_an_edit_is_applied_unless_someone_else_got_there_first(small):
    small.berth("config", "edit", env={"EDITOR": "sed -i s/4$/3/"})
    assert small.node("n1")["cpus"] == 3
    racer = small.write(
        "racer", '#!/bin/sh\nberth config apply berth.conf >&2\nsed -i s/3$/2/ "$1"\n'
    )
    said = small.refusal(
        "berth", "config", "edit", env={"EDITOR": str(racer), "TMPDIR": str(small.work)}
    )
    assert "has changed the configuration" in said and "your text is kept" in said
    assert small.node("n1")["cpus"] == 4


def test_the_manual_names_every_key_and_its_examples_are_valid(cluster):
    manual = (ROOT / "docs/reference/configuration.md").read_text()
    keys = re.findall(r'MEMBER\("(\w+)"', (ROOT / "src/model/config/keys.c").read_text())
    assert keys and [key for key in keys if f"`{key}`" not in manual] == []
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    examples = [
        text
        for page in pages
        for text in re.findall(r"```ini\n(.*?)```", page.read_text(), re.DOTALL)
        if not any(section in text for section in ("[app]", "[field ", "[stage "))
    ]
    assert examples
    for text in examples:
        cluster.berth("config", "check", "-", input=re.sub(r"submit_hook.*", "", text))


def test_submit_prints_json_when_asked(small):
    assert json.loads(small.berth("submit", "--json", "--", "true")) == {"id": 1}


def test_empty_input_does_not_wipe_the_configuration(small):
    assert "is empty" in small.refusal("berth", "config", "apply", "-", input="")
    assert small.json("config", "show")["revision"] == 1


def test_a_file_that_is_no_script_and_an_option_after_a_script_are_pointed_out(small):
    small.write("a.py", "print(1)\n")
    assert "does not start with #!" in small.refusal("berth", "submit", "a.py")
    small.write("a.BAT", "@echo 1\n")
    assert "--platform windows" in small.refusal("berth", "submit", "a.BAT")
    small.write("a.sh", "#!/bin/sh\n#BERTH --cpus 2\n")
    assert "goes to the script" in small.run("berth", "submit", "a.sh", "--gpus=1").stderr
    assert "#BERTH" in small.run("sbatch", "a.sh").stderr
