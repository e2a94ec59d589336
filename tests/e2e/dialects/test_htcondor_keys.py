"""The machine attributes, submit keys and listing options that files and tools in use rely on."""

import json
import platform
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from htcondor_rig import submit


def said(cluster, *words):
    return cluster.run(*words).stdout


def test_machines_know_their_system_and_processor(small):
    release = platform.freedesktop_os_release()
    major = int(release["VERSION_ID"].split(".")[0])
    words = ("-json", "-attributes", "OpSysMajorVer,OpSysLongName,KernelVersion,has_avx2,Microarch")
    machine = json.loads(said(small, "condor_status", *words))[0]
    assert (machine["OpSysMajorVer"], machine["OpSysLongName"]) == (major, release["PRETTY_NAME"])
    assert machine["KernelVersion"] == platform.release()
    assert machine.get("has_avx2", False) == ("avx2" in Path("/proc/cpuinfo").read_text().split())
    assert ("Microarch" in machine) == (platform.machine() == "x86_64")
    wanted = """OpSysAndVer == "$(OPSYSANDVER)" && LoadAvg < 0.5 && \\
        stringListIMember("https", HasFileTransferPluginMethods)"""
    job = submit(small, f"shell = true\nrequirements = {wanted}\nconcurrency_limits = unset\nqueue")
    assert small.ended(job)["state"] == "completed"
    job = small.submit("true", "--require", f"OpSysMajorVer == {major}")
    assert small.ended(job)["state"] == "completed"


@pytest.mark.full
def test_a_job_gets_its_proxy_and_its_limits(small):
    small.write("proxy", "key\n")
    for transfer in ("YES", "NO"):
        text = f"""shell = cat "$X509_USER_PROXY"; ulimit -s\nx509userproxy = proxy\noutput = out
            stack_size = 4194304\nshould_transfer_files = {transfer}\nqueue"""
        small.ended(submit(small, text))
        assert small.read("out") == "key\n4096\n"
    job = submit(small, "executable = none\nnoop_job = true\nnoop_job_exit_code = 4\nqueue")
    assert small.ended(job)["exit_code"] == 4


def test_keys_that_change_nothing_draw_no_warning(small):
    keys = """accounting_group_user = ada\ncopy_to_spool = False\njob_lease_duration = 60
        docker_network_type = host\nuse_x509userproxy = false\nload_profile = true"""
    small.write("job.sub", f"executable = /bin/true\nhold = true\n{keys}\nqueue")
    assert small.run("condor_submit", "job.sub").stderr == ""


@pytest.mark.full
def test_listings_take_the_options_of_the_manuals(small):
    done = []
    for _ in range(3):
        done.append(submit(small, "executable = /bin/true\nqueue"))
        small.ended(done[-1])
    ids = ("-af", "ClusterId")
    assert said(small, "condor_history", "-since", f"{done[0]}.0", *ids).split() == done[:0:-1]
    assert said(small, "condor_history", "-scanlimit", "1", done[0], *ids) == ""
    lines = said(small, "condor_history", "-jsonl", "-attributes", "ClusterId").splitlines()
    assert [str(json.loads(line)["ClusterId"]) for line in lines] == done[::-1]

    held = submit(small, 'executable = /bin/true\nhold = true\n+Note = "<a&b>"\nqueue 2')
    never = submit(small, "executable = /bin/true\nrequirements = false\nqueue")
    ads = ElementTree.fromstring(said(small, "condor_q", held, "-xml"))
    assert [note.text for note in ads.findall("c/a[@n='Note']/s")] == ["<a&b>"] * 2
    assert said(small, "condor_q", "-hold-codes").count("15/0") == 1
    assert said(small, "condor_q", "-unmatchable", *ids).split() == [never]
    assert said(small, "condor_q", "-submitter", "nobody@here", *ids) == ""
    assert said(small, "condor_q", never, "-af:T", "90061") == "1+01:01:01\n"
    assert "CPU_TIME" in said(small, "condor_q", "-nobatch", "-cputime", "-dag")

    names = said(small, "condor_status", "-af", "Machine").split()
    assert said(small, "condor_status", "-master", "-af", "Name").split() == names
    last = said(
        small,
        "condor_status",
        "-sort",
        f'Machine != "{names[-1]}"',
        "-limit",
        "1",
        "-af",
        "Machine",
    )
    assert last.split() == names[-1:]
    assert said(small, "condor_status", "-vm") == said(small, "condor_status", "-absent") == ""
    assert "Total" in said(small, "condor_status", "-totals")


@pytest.mark.full
def test_the_last_of_two_inputs_of_one_name_is_sent_with_a_warning(small):
    (small.work / "old").mkdir()
    small.write("old/x", "old\n")
    small.write("x", "new\n")
    text = (
        "shell = cat x\noutput = out\nshould_transfer_files = YES\ntransfer_input_files = old/x, x"
    )
    small.write("job.sub", f"{text}\nqueue")
    done = small.run("condor_submit", "-terse", "job.sub")
    assert "x takes the place of old/x" in done.stderr
    small.ended(done.stdout.split(".")[0])
    assert small.read("out") == "new\n"


@pytest.mark.full
def test_an_image_in_cvmfs_is_left_where_it_is(small):
    for key in ("container_image = /cvmfs/lab/tools", '+SingularityImage = "/cvmfs/lab/tools"'):
        job = small.job(submit(small, f"shell = true\nhold = true\n{key}\nqueue"))
        assert job["image"] == "file:///cvmfs/lab/tools"
        assert job["request"]["runtime"] == "apptainer"


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_the_java_universe_runs_a_class(small):
    body = 'System.out.println(words[0] + System.getProperty("mark"));'
    small.write("Hi.java", f"class Hi {{ public static void main(String[] words) {{ {body} }} }}")
    small.run("javac", "Hi.java")
    for transfer in ("YES", "NO"):
        text = f"""universe = java\nexecutable = Hi.class\narguments = Hi {transfer}\noutput = out
            java_vm_args = -Dmark=!\nshould_transfer_files = {transfer}\nqueue"""
        small.ended(submit(small, text))
        assert small.read("out") == f"{transfer}!\n"
