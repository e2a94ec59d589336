"""What Grid Engine's listings say of the use of jobs and hosts."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import eventually


def said(cluster, *words, **options):
    return cluster.run(*words, **options).stdout


@pytest.mark.full
def test_qstat_shows_what_a_running_job_has_used(small):
    small.write("hog", "#!/usr/bin/python3\nheld = b'x' * 2**26\nwhile True: pass")
    job = said(small, "qsub", "-terse", "-cwd", "-b", "y", "./hog").strip()
    line = r"^usage +1: +cpu=00:00:(?!00)\d\d, mem=\S+ GB s, io=N/A, vmem=\S+, maxvmem=([\d.]+)M$"
    found = eventually(lambda: re.search(line, said(small, "qstat", "-j", job), re.MULTILINE))
    assert 64 <= float(found[1]) < 128
    details = ElementTree.fromstring(said(small, "qstat", "-j", job, "-xml"))
    assert float(details.find(".//scaled[UA_name='maxvmem']/UA_value").text) >= 2**26


def test_qhost_shows_load_and_swap(cluster):
    cluster.up()
    eventually(lambda: "swap_total" in said(cluster, "qhost", "-F"))
    values = dict(re.findall(r"hl:(\w+)=(\S+)", said(cluster, "qhost", "-F")))
    assert abs(float(values["load_long"]) - float(Path("/proc/loadavg").read_text().split()[2])) < 1
    each = float(values["load_avg"]) / float(values["num_proc"])
    assert float(values["np_load_avg"]) == pytest.approx(each, abs=1e-5)
    has_swap = not re.search(r"SwapTotal: +0 ", Path("/proc/meminfo").read_text())
    assert (values["swap_total"] != "0.000") == has_swap


def test_options_that_change_nothing_draw_no_warning_and_defaults_apply(small):
    options = "-h -terse -m beas -binding env linear:1 -js 1 -pty n -t 1,3,5"
    options += " -l h_rt=0:1:0.5 -pe smp 2,1 -b y true"
    done = small.run("qsub", *options.split())
    assert (done.stdout, done.stderr) == ("1.1-5:2\n", "")
    assert "smp range: 1\n" in said(small, "qstat", "-j", "1")
    small.write(".sge_qstat", "# only those that run\n-s r\n")
    home = f"HOME={small.work}"
    assert said(small, "env", home, "qstat") == ""
    assert "hqw" in said(small, "env", home, "qstat", "-s", "p", "-pe", "smp")


@pytest.mark.full
def test_qstat_and_sstat_show_use_before_the_first_sample(small):
    small.configure("[cluster]\nsample_interval = 1h\n")
    burn = "import time\nwhile time.process_time() < 1: pass\nopen('burnt', 'w')\ntime.sleep(600)"
    small.write("hog", f"#!/usr/bin/python3\n{burn}")
    job = said(small, "qsub", "-terse", "-cwd", "-b", "y", "./hog").strip()
    eventually((small.work / "burnt").exists)
    assert re.search(r"cpu=00:00:01, .* vmem=[\d.]+M", said(small, "qstat", "-j", job))
    assert said(small, "sstat", "-nP", "-j", job, "-o", "AveCPU") == "00:00:01\n"
