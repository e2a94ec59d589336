"""Files that a job's node fetches from URLs and uploads to them, and logs that arrive early."""

import http.server
import shutil
import socket
import subprocess
import threading

import pytest
from harness import eventually
from htcondor_rig import submit

AWAIT = "until [ -e {} ]; do sleep 0.02; done"


@pytest.fixture
def web():
    """A server on loopback that gives and takes the files in its `files`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self, status, body=b"", **headers):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self):
            found = server.files.get(self.path)
            if isinstance(found, str):
                return self.answer(302, Location=found)
            return self.answer(404 if found is None else 200, found or b"")

        def do_PUT(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path.startswith("/closed"):
                return self.answer(403)
            server.files[self.path] = body
            return self.answer(201)

        def log_message(self, *_):
            pass

    Handler.protocol_version = "HTTP/1.1"
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.files, server.url = {}, f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def condor_job(cluster, script, more):
    cluster.write("task", f"#!/bin/sh\n{script}")
    return submit(cluster, f"executable = task\noutput = out\n{more}\nqueue")


def held_for(cluster, job):
    words = ("condor_q", job, "-hold", "-af", "HoldReasonCode", "HoldReason")
    return eventually(lambda: cluster.run(*words).stdout)


def test_inputs_are_fetched_and_outputs_uploaded(small, web):
    web.files |= {"/a.txt?key=1": b"a\n", "/moved/b": "/b", "/b": b"b\n"}
    small.write("c", "c\n")
    job = condor_job(
        small,
        "cat a.txt b c >all; echo 1 >home; mkdir -p 'd/e f'; echo 2 >'d/e f/g?'",
        f"""transfer_input_files = {web.url}/a.txt?key=1, {web.url}/moved/b, file://{small.work}/c
        transfer_output_files = all, home, d
        transfer_output_remaps = "all = {web.url}/up/joined?key=2; home = here"
        output_destination = {web.url}/rest/""",
    )
    assert small.ended(job)["state"] == "completed"
    assert web.files["/up/joined?key=2"] == b"a\nb\nc\n"
    assert web.files["/rest/d/e%20f/g%3F"] == b"2\n"
    assert small.read("here") == "1\n" and not (small.work / "all").exists()


@pytest.mark.full
def test_a_url_that_fails_loses_nothing_and_shows_no_secret(small, web):
    secret = web.url.replace("//", "//me:secret@") + "/missing?secret"
    said = held_for(small, condor_job(small, "true", f"transfer_input_files = {secret}"))
    assert said.startswith("13 ") and "/missing" in said and "404" in said and "secret" not in said
    job = condor_job(small, "echo 1 >made", f"output_destination = {web.url}/closed")
    assert held_for(small, job).startswith("12 ")
    assert small.read(f"{small.berth('fetch', job).strip()}/made") == "1\n"
    web.files["/escape"] = "file:///etc/passwd"
    job = small.submit("true", "--send", f"{web.url}/escape")
    assert small.ended(job)["outcome"] == "not_launched"


@pytest.mark.full
@pytest.mark.isolated
@pytest.mark.skipif(not shutil.which("xrootd"), reason="needs xrootd-server and xrootd-client")
def test_files_come_from_an_xrootd_server_and_go_to_it(small):
    store = small.work / "store"
    store.mkdir()
    store.chmod(0o777)
    small.write("store/in", "data\n")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = ["xrootd", "-R", "nobody", "-I", "v4", "-p", str(port), "-a", store, store]
    with subprocess.Popen(words, cwd=store, stderr=subprocess.DEVNULL) as server:
        try:
            url = f"root://127.0.0.1:{port}/{store}"
            eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
            keys = f"transfer_input_files = {url}/in\noutput_destination = {url}/new"
            assert small.ended(condor_job(small, "rev in >made", keys))["state"] == "completed"
        finally:
            server.kill()
    assert small.read("store/new/made") == "atad\n"


def test_urls_that_no_node_could_fetch_are_refused(small):
    cases = {
        "s3://bucket/x": "cannot transfer s3://bucket/x",
        "http://localhost/folder/": "does not end in the name of a file",
        "http://localhost/a/x?1,x": "would both be sent as x",
    }
    if not shutil.which("pelican"):
        cases["osdf:///lab/x"] = "has pelican"
    for url, why in cases.items():
        assert why in small.refusal("berth", "submit", "--hold", "--send", url, "--", "true")


def test_streamed_output_arrives_while_the_job_runs_and_only_once(small):
    small.write("out", "of an older job\n")
    script = f"echo 1; echo e >&2; {AWAIT.format(small.work / 'go')}; echo 2"
    keys = "should_transfer_files = YES\nstream_output = true\nerror = err"
    job = condor_job(small, script, keys)
    eventually(lambda: (small.work / "err").exists() and small.read("out") == "1\n")
    small.write("go", "")
    assert small.ended(job)["state"] == "completed"
    assert (small.read("out"), small.read("err")) == ("1\n2\n", "e\n")


@pytest.mark.full
def test_streamed_output_of_a_job_that_resumes_has_each_run_once(small):
    gate = AWAIT.format(f"{small.work}/go$BERTH_ATTEMPT")
    script = f"echo run $BERTH_ATTEMPT; {gate}; echo end; [ $BERTH_ATTEMPT = 2 ] || exit 85"
    keys = "should_transfer_files = YES\nstream_output = true\ncheckpoint_exit_code = 85"
    small.write("out", "")
    job = condor_job(small, script, keys)
    for gate, log in (("go1", "run 1\n"), ("go2", "run 1\nend\nrun 2\n")):
        eventually(lambda log=log: small.read("out") == log)
        small.write(gate, "")
    assert small.ended(job)["state"] == "completed"
    assert small.read("out") == "run 1\nend\nrun 2\nend\n"


@pytest.mark.full
def test_outputs_may_come_back_only_on_success_and_into_a_folder(small):
    keys = """when_to_transfer_output = ON_SUCCESS\nsuccess_exit_code = 3\nmax_retries = 0
        transfer_output_files = made\noutput_directory = results/$(Cluster)"""
    failed = condor_job(small, "echo log; echo 1 >other", keys)
    assert not small.ended(failed)["held"] and small.read("out") == "log\n"
    assert small.read(f"{small.berth('fetch', failed).strip()}/other") == "1\n"
    job = condor_job(small, "echo 2 >made; exit 3", keys)
    small.ended(job)
    assert small.read(f"results/{job}/made") == "2\n"


@pytest.mark.full
@pytest.mark.skipif(bool(shutil.which("pelican")), reason="this machine has pelican")
def test_an_htcondor_job_is_refused_too_if_no_node_has_the_program(small):
    small.write("job.sub", "executable = /bin/true\ntransfer_input_files = osdf:///lab/x\nqueue")
    assert "has pelican" in small.refusal("condor_submit", "job.sub")
    assert small.json("jobs", "--all") == []
