"""HTCondor's commands: the submit language, listings, policies, and the import."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILDS, GATE, ME, ROOT, eventually
from htcondor_rig import submit


def attributes(cluster, job, *names, command="condor_q"):
    return cluster.run(command, job, "-af", *names).stdout.splitlines()


def log_codes(cluster, name="log"):
    return re.findall(r"^(\d{3}) \(", cluster.read(name), re.MULTILINE)


def test_the_submit_language(small):
    small.write("grid", "\ufeffadam, 0.1 --fast, now\r\n\r\nsgd 0.2\r\n")
    small.write("more", "request_memory = 1.5 GB\nstem = $(stem)-x")
    for name in ("b.dat", "a.dat"):
        small.write(name, "")
    job = submit(
        small,
        """
        # Hold them, to read them back.
        EXECUTABLE\t=\t/bin/echo
        hold = True
        stem = run
        include : more
        if version >= 8.1
          +Tag = "$(stem:unset) \\
             $INT(next,%02d)"
        else
          error : too old
        endif
        next = $(Process) + 1
        arguments = "$(opt) '$(rest:no rest)' it''s"
        queue opt, rate, rest from grid
        arguments = $Fn(f) $(Step) $(ItemIndex) $(Cluster) $ENV(SITE) $(given)
        queue 2 f matching files [1:] *.dat
        """,
        *("given=$CHOICE(1,x,y)", "-a", "request_cpus = 2"),
        env={"SITE": "north"},
    )
    assert attributes(small, job, "Tag", "Arguments") == [
        "run-x 01 adam '--fast, now' its",
        "run-x 02 sgd 'no rest' its",
        f"run-x 03 b 0 1 {job} north y",
        f"run-x 04 b 1 1 {job} north y",
    ]
    assert small.job(f"{job}_3").items() >= {"cpus": 2, "memory_bytes": 1536 << 20}.items()


DOUBLING = "".join(f"m{n} = $(m{n + 1})$(m{n + 1})\n" for n in range(60))
FAULTS = [
    ("what is this", "job.sub:2: 'what is this' is not of the form"),
    ("requirements = (Memory >", "job.sub:2: requirements: "),
    ("+Note = two words", "double quotes"),
    ("request_memory = lots of it", "neither a size"),
    ("universe = mpi", "the parallel universe"),
    ('arguments = --name "two words"', "'two words'"),
    ("initialdir = /home/$USER/x", "write $ENV(USER)"),
    ("log = absent/log", "absent"),
    ("transfer_input_files = s3://bucket/x", "cannot transfer s3://bucket/x"),
    ("output_destination = s3://x", "cannot transfer s3://x"),
    ("a = $(b)\nb = $(a)\noutput = $(a)", "refers to itself"),
    (DOUBLING + "output = $(m0)", "take too long"),
    ("a = 12345678\n" + "a = $(a)$(a)\n" * 40, "grows past"),
    ("output = " + "$(" * 5000 + ")" * 5000, "nest more than"),
    ("include : job.sub", "includes itself"),
    ("if true\n" * 100, "nest more than"),
    ("if true", "no endif"),
    ("queue 99999999999", "at most 4000000"),
    ("queue x in (\na", "no line starts with ')'"),
    ("queue 2\ninitialdir = absent", "job 2: initialdir"),
    ("executable = dos.sh", "Windows line endings"),
]


def test_a_faulty_description_names_its_fault_and_queues_nothing(small):
    small.write("dos.sh", b"#!/bin/sh\r\n")
    for lines, said in FAULTS:
        small.write("job.sub", f"executable = /bin/true\n{lines}\nqueue\n".encode())
        assert said in small.refusal("condor_submit", "job.sub"), lines
    assert small.json("jobs", "--all") == []


def test_what_is_not_honoured_is_named_after_the_id(small):
    small.write("job.sub", "executable = /bin/true\nlog_xml = true\nouptut = o\nqueue 2")
    lines = small.run("sh", "-c", "condor_submit --terse job.sub 2>&1").stdout.splitlines()
    assert lines[0] == "1.0 - 1.1"
    assert len(lines) == 3
    assert "log_xml is not honoured" in lines[1]
    assert "job.sub:3: ouptut" in lines[2] and "did you mean output?" in lines[2]


def test_a_job_cannot_replace_the_folder_that_the_node_writes_its_attributes_to(lab):
    lab.write("show", '#!/bin/sh\nstat -c %a "$(dirname "$_CONDOR_JOB_AD")/.."')
    lab.ended(submit(lab, "executable = show\noutput = mode\nqueue"))
    assert lab.read("mode") == "711\n"


def test_a_job_sees_its_machine_and_only_the_variables_asked_for(lab):
    lab.configure('[node n2]\nattributes = Site = "south"\n')
    lab.write(
        "show",
        '#!/bin/sh\necho "$@" $A $LAB_B $OTHER $OMP_NUM_THREADS; grep ^Cpus $_CONDOR_MACHINE_AD',
    )
    text = """
        executable = show
        arguments = $$(Site) $$(Absent:none) $$([Need * 2]) $$(DOLLARDOLLAR)
        +Need = 4
        requirements = TARGET.TotalCpus >= Need && Site =?= "south" && OpSys =?= "LINUX"
        request_cpus = Need - 1
        environment = "A='a b'"
        getenv = LAB_*
        output = 100%j
        queue
        """
    lab.ended(submit(lab, text, env={"LAB_B": "b", "OTHER": "no"}))
    assert lab.read("100%j") == "south none 8 $$ a b b 3\nCpus = 3\n"


def test_policies_retry_hold_release_and_remove(small):
    small.write("task", "#!/bin/sh\nexit $BERTH_ATTEMPT")
    start = "executable = task\n"
    retried = submit(small, start + "max_retries = 5\nretry_until = 3\nlog = log\nqueue")
    held = submit(
        small,
        start
        + 'on_exit_hold = ExitCode == 1\non_exit_hold_reason = strcat("gave ", ExitCode)\nqueue',
    )
    released = submit(small, start + "hold = true\nperiodic_release = HoldReasonCode == 15\nqueue")
    removed = submit(small, start + "requirements = false\nperiodic_remove = JobStatus == 1\nqueue")
    assert small.run("condor_wait", "log").stdout == "All jobs done.\n"
    assert log_codes(small) == ["000", "001", "004", "001", "004", "001", "005"]
    small.becomes(held, held=True, state="pending")
    assert attributes(small, held, "JobStatus", "HoldReasonCode", "HoldReason", "NumHolds") == [
        "5 3 gave 1 1"
    ]
    for job, expected in ((retried, "4 3"), (released, "4 1"), (removed, "3 undefined")):
        small.ended(job)
        assert attributes(small, job, "JobStatus", "ExitCode", command="condor_history") == [
            expected
        ]


def test_outputs_are_picked_renamed_and_keep_their_paths(small):
    (small.work / "in").mkdir()
    small.write("in/data", "sent")
    small.write(
        "task", "#!/bin/sh\nmkdir -p a/b; cp in/data a/b/c; touch top other; echo said", 0o644
    )
    text = """
        executable = task
        should_transfer_files = YES
        preserve_relative_paths = true
        transfer_input_files = in/data
        transfer_output_files = a/b/c, top
        transfer_output_remaps = "top = new/$(Process)"
        output = logs/out
        queue
        """
    assert small.ended(submit(small, text))["state"] == "completed"
    assert (small.read("a/b/c"), small.read("logs/out")) == ("sent", "said\n")
    assert [(small.work / name).exists() for name in ("new/0", "top", "other")] == [
        True,
        False,
        False,
    ]


def test_hold_stops_a_job_and_release_starts_it_afresh(small):
    small.write("task", f"#!/bin/sh\necho run >>runs; {GATE}")
    job = submit(small, "executable = task\nlog = log\nqueue")
    eventually(lambda: small.read("runs"))
    assert "is not held" in small.refusal("condor_release", f"{job}.0")
    assert small.run("condor_hold", "-reason", "disk\n009 (", job).stdout.endswith("been held\n")
    small.becomes(job, state="pending")
    assert f"disk\\n009 ( (by user {ME})" in small.run("condor_q", "-hold").stdout
    assert "the time is up" in small.refusal("condor_wait", "-wait", 0, "log")
    small.open_gate()
    small.run("condor_release", "-all")
    small.run("condor_wait", "log", job)
    assert small.read("runs") == "run\nrun\n"
    assert log_codes(small) == ["000", "001", "012", "004", "013", "001", "005"]
    assert "\n\tCode 1 Subcode 0\n" in small.read("log")


def test_listings_show_every_dialect_and_say_why_a_job_waits(lab):
    native = lab.submit(GATE, "--gpus", 1, "--on", "n1", "--name", "own")
    lab.started(native)
    job = submit(lab, 'executable = /bin/true\n+L = {1, "b"}\nrequirements = Rack > 2\nqueue 3')
    lab.run("condor_rm", f"{job}.0")
    rows = [line.split() for line in lab.run("condor_q").stdout.splitlines()]
    assert [row[:2] + row[-5:] for row in rows if row[:1] == [ME]] == [
        [ME, "own", "_", "1", "_", "1", f"{native}.0"],
        [ME, "ID:", "1", "_", "2", "3", f"{job}.1-2"],
    ]
    listed = json.loads(lab.run("condor_q", "-json", "-attributes", "L,RequestGPUs").stdout)
    assert listed == [{"RequestGPUs": 1}, {"L": [1, "b"]}, {"L": [1, "b"]}]
    formatted = lab.run(
        "condor_q", "-const", "ProcId > 1", "-format", "%03d%%", "ProcId", "-format", "%n", "1"
    )
    assert formatted.stdout == "002%"
    analysis = lab.run("condor_q", "-better-analyze", f"{job}.1").stdout
    assert re.search(r"\[0\] +0 +\(Rack > 2\)\n\[1\] +3 ", analysis)
    assert lab.json("why", f"{job}_1")["blocker"] in analysis
    assert lab.run("condor_status", "n1", "-af:,", "State", "GPUs", "fast").stdout.splitlines() == [
        "Unclaimed, 1, true",
        "Claimed, 1, true",
    ]
    lab.run("condor_rm", ME)
    assert lab.ended(native)["state"] == "cancelled"
    assert lab.run("condor_history", "-limit", 1, "-af", "JobBatchName").stdout == "own\n"


def test_berth_submit_reads_a_description_too(small):
    small.write(
        "a.sub", "executable = /bin/echo\narguments = $(who)\noutput = $(Process).out\nqueue 2"
    )
    job = int(small.berth("submit", "--time", "9m", "a.sub", "who=me"))
    assert (small.ended(f"{job}_1")["time_limit_s"], small.read("1.out")) == (540, "me\n")
    small.write("b.sh", "#!/bin/bash\nexecutable=echo\nqueue+=(shell)\n$executable $queue")
    assert small.berth("logs", "-f", int(small.berth("submit", "b.sh"))) == "shell\n"


@pytest.mark.isolated
def test_arguments_and_variables_are_private_and_files_are_the_owners(small):
    text = "executable = /bin/echo\narguments = secret\nenvironment = KEY=secret\nlog = log\n"
    job = submit(small, text + "hold = true\nqueue", user="first")
    assert small.run("condor_q", "-long", user="first").stdout.count("secret") == 2
    theirs = small.run("condor_q", "-allusers", "-long", user="second").stdout
    assert 'Owner = "first"' in theirs and "secret" not in theirs
    assert "belongs to first" in small.refusal("condor_rm", job, user="second")
    assert (small.work / "log").owner() == "first"
    small.write("roots", "hidden", 0o600)
    text = (
        "executable = /bin/true\nshould_transfer_files = YES\ntransfer_input_files = roots\nqueue"
    )
    job = submit(small, text, user="first")
    small.becomes(job, held=True)
    assert attributes(small, job, "HoldReasonCode", "HoldReasonSubCode") == ["13 13"]


@pytest.mark.isolated
def test_files_are_transferred_only_to_a_node_that_needs_it(lab):
    lab.configure("[node n2]\nfile_domain = far\n[node n3]\nthrowaway_ids = 261000-261007\n")
    lab.write("task.LINUX", "#!/bin/sh\npwd; id -u")
    text = """
        executable = task.$$(OpSys)
        requirements = Machine == "$(node)"
        output = $(node).out
        queue node in n1, n2, n3
        """
    assert lab.ended(submit(lab, text, user="first"))["state"] == "completed"
    seen = [lab.read(f"n{number}.out").split() for number in (1, 2, 3)]
    assert [folder == str(lab.work) for folder, _ in seen] == [True, False, False]
    assert [int(uid) >= 261000 for _, uid in seen] == [False, False, True]
    assert (lab.work / "n3.out").owner() == "first"


def test_import_follows_includes_and_names_what_is_lost(cluster):
    (cluster.work / "config.d").mkdir()
    cluster.write(
        "condor_config",
        """
        LOCAL_CONFIG_DIR = /etc/condor/config.d
        use ROLE : Submit, Execute
        NETWORK_HOSTNAME = pi3.lab.invalid
        FILESYSTEM_DOMAIN = lab.invalid
        lan = 192.168.1.*
        allow_write = $(lan), 10.2.0.0/255.255.0.0, *.lab.invalid, $(FULL_HOSTNAME)
        include command : touch ran
        MATLAB_LIMIT = 4
        START = KeyboardIdle > 900
        """,
    )
    cluster.write(
        "config.d/10-node",
        "MEMORY = 2 * 512\r\nRESERVED_MEMORY = 256\r\nMACHINE_RESOURCE_Scopes = a, b\r\n"
        'Room = "B#2"\r\nSTARTD_ATTRS = $(STARTD_ATTRS) Room\r\n',
    )
    cluster.write("config.d/10-node~", "MEMORY = 1")
    done = cluster.run("berth", "import", "htcondor", ".")
    assert done.stdout.splitlines() == [
        *("[cluster]", "file_domain = lab.invalid", "consumables = matlab:4"),
        *("allow_from = 192.168.1.0/24, 10.2.0.0/16", "", "[node pi3]", "memory = 1024M"),
        *("reserved_memory = 256M", "consumables = scopes:2", 'attributes = Room = "B#2"'),
    ]
    lost = re.findall(r"not carried over: \S*condor_config:(\d+)", done.stderr)
    assert sorted(lost) == ["6", "7", "9"]
    assert not (cluster.work / "ran").exists()
    cluster.write("condor_config", "A = $(B)\nB = $(A)\n")
    assert "condor_config:1: A: $(" in cluster.refusal("berth", "import", "htcondor", ".")


def test_the_page_of_options_is_what_the_tables_say():
    page = subprocess.check_output(BUILDS["sanitize"] / "tests/htcondor_page", text=True)
    assert page == (ROOT / "docs/reference/htcondor-options.md").read_text()


@pytest.mark.full
@pytest.mark.isolated
def test_dask_jobqueue_computes_on_workers_and_removes_them(lab):
    program = lab.write(
        "program.py",
        """
        import os
        from dask_jobqueue import HTCondorCluster
        from distributed import Client

        with HTCondorCluster(
            cores=2, processes=1, memory="2GB", disk="100MB", interface="lo", nanny=False,
            log_directory="logs", scheduler_options={"dashboard_address": None},
        ) as cluster, Client(cluster) as client:
            cluster.scale(jobs=2)
            client.wait_for_workers(2)
            print(client.submit(sum, client.map(lambda n: n * n, range(101))).result())
            print(*sorted(client.run(os.getenv, "BERTH_JOB_ID").values()))
        """,
    )
    python = Path("/opt/berth-test-slurm-tools/bin/python")
    assert lab.run(python, program).stdout == "338350\n1 2\n"
    for job in (1, 2):
        assert lab.ended(job).items() >= {"cpus": 2, "memory_bytes": 1907 << 20}.items()
        assert log_codes(lab, f"logs/worker-{job}.log")[:2] == ["000", "001"]


def test_an_input_that_was_only_chmodded_does_not_undo_an_edit(small):
    small.write("tool", "old")
    small.write(
        "run", f"#!/bin/sh\nchmod 700 tool; echo said; cd {small.work}; touch began; {GATE}"
    )
    job = submit(
        small,
        """
        executable = run
        should_transfer_files = YES
        transfer_input_files = tool
        output = out
        transfer_output_remaps = "out = kept/out"
        requirements = TARGET.Memory >= RequestMemory && TARGET.Disk >= RequestDisk && \\
            TARGET.FileSystemDomain == MY.FileSystemDomain
        queue
        """,
    )
    eventually((small.work / "began").exists)
    small.write("tool", "edited")
    small.open_gate()
    assert small.ended(job)["state"] == "completed"
    assert (small.read("tool"), small.read("kept/out")) == ("edited", "said\n")
