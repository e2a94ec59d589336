"""The codes of errors and of `berth why`: the table of wording, and what the API makes of it."""

import hashlib
import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness import GATE, ROOT, UnixConnection

SOURCES = ROOT / "src"
TABLE = SOURCES / "base/wording"
ROW = re.compile(r"^(?:ERROR_CODE|ERROR_WITH_HINT|PHRASE)\(\s*(\w+)", re.MULTILINE)
USE = re.compile(
    r"(?:(?:fail_as|error_set_as|error_hint_as)\([^,]+,|(?:fail_wrap_as|fail_hint_as)\([^,]+,[^,]+,"
    r"|(?:error_of|phrase_of|words_of)\(|&wording_)\s*(\w+)"
)
# A plain fail() with one of these errnos is meant as a refusal, but the API would answer 500.
PLAIN_REFUSAL = re.compile(
    r"\bfail\([^,]+,\s*-(?:EINVAL|ERANGE|E2BIG|EPERM|EACCES|ENOENT|EEXIST|EBUSY|EAGAIN|EUSERS)\b"
    r"|\berror_set\([^;]*;\s*return fail_(?:hint|suggest)\("
)
# Their errors go to a log, a terminal or a node's link, and never into a reply.
NEVER_REPLIED = {
    "controller/database.c",
    "controller/offline.c",
    "controller/privilege.c",
    "controller/auth/visitors.c",
    "controller/features/apps.c",
    "controller/features/fleet.c",
    "controller/features/mail.c",
    "controller/jobs/node_messages.c",
    "sched/simulate.c",
    "sched/swf.c",
}


def test_each_row_has_a_code_of_its_own_and_is_used():
    rows = [code for area in TABLE.glob("*.h") for code in ROW.findall(area.read_text())]
    used = {code for path in SOURCES.rglob("*.[ch]") for code in USE.findall(path.read_text())}
    assert len(rows) == len(set(rows))
    assert set(rows) - used == set()


def test_no_refusal_that_the_api_could_give_lacks_a_code():
    plain = {
        str(path.relative_to(SOURCES))
        for layer in ("controller", "sched", "model", "expr")
        for path in (SOURCES / layer).rglob("*.c")
        if PLAIN_REFUSAL.search(path.read_text())
    }
    assert plain - NEVER_REPLIED == set(), "use fail_as() there; see src/base/wording.h"


@pytest.mark.parametrize(
    ("arguments", "compiles"),
    [
        ('.queue = "q", .most_s = 1, .asked_s = 2', True),
        ('.queue = "q", .most_s = 1', False),
        ('.queue = "q", .most_s = 1, .most_s = 2', False),
        ('.queue = "q", .most_s = 1, .wanted_s = 2', False),
        ('.queue = "q", .most_s = "1h", .asked_s = 2', False),
    ],
    ids=["right", "missing", "twice", "misnamed", "mistyped"],
)
def test_the_compiler_checks_a_call_against_its_row(arguments, compiles):
    source = f"""
        #include "base/wording/placement.h"
        int check(struct error *err) {{ return fail_as(err, queue_time_limit, {arguments}); }}
    """
    flags = ["-std=gnu17", "-Wextra", "-Werror", "-fsyntax-only", f"-I{SOURCES}"]
    result = subprocess.run(["cc", *flags, "-xc", "-"], input=source.encode(), capture_output=True)
    assert (result.returncode == 0) == compiles


class Catalogue:
    """Puts codes into English again from /codes, as a translation would into its own language."""

    def __init__(self, cluster):
        self.rows = {row["code"]: row for row in cluster.api("GET", "/api/v1/codes")[1]["codes"]}

    def show(self, value, kind):
        if kind == "phrase":
            return self.say(**value)
        if kind in ("all_of", "any_of"):
            return (" and " if kind == "all_of" else " or ").join(value)
        if kind in ("bytes", "duration"):
            units = {"T": 2**40, "G": 2**30, "M": 2**20} if kind == "bytes" else {"h": 3600}
            return next(f"{value // size}{unit}" for unit, size in units.items() if value >= size)
        return str(value)

    def say(self, code, arguments, context=(), **_):
        row = self.rows[code]
        kinds = {argument["name"]: argument["type"] for argument in row["arguments"]}
        assert set(arguments) == set(kinds)

        def fill(match):
            name, *forms = match[1].split("|")
            return forms[arguments[name] != 1] if forms else self.show(arguments[name], kinds[name])

        sentence = re.sub(r"\{(.*?)\}", fill, row["wording"])
        return ": ".join([*(self.say(**place) for place in context), sentence])


def job(**members):
    return ("POST", "/jobs", {"command": ["true"], **members})


def test_a_refusal_can_be_worded_again_from_its_codes_alone(lab):
    catalogue = Catalogue(lab)
    held = lab.submit("true", "--hold")
    gone = lab.submit("true", "--output", "gone.out")
    lab.ended(gone)
    (lab.work / "gone.out").unlink()
    cases = [
        (job(cpsu=2), 400, "unknown_key"),
        (job(command="true"), 400, "expected_text_list"),
        (job(cpus=-1), 422, "too_small"),
        (job(cpus=999), 422, "too_many_cpus_for_node"),
        (job(gpus=64, gpu_type="a100"), 422, "too_many_gpus_for_node"),
        (job(features=["fast", "quiet"]), 422, "no_node_with_feature"),
        (job(queues=["nowhere"]), 422, "unknown_queue"),
        (job(require="Cpus = 4"), 400, "expression_unexpected"),
        (job(after=["999"]), 422, "no_job_to_wait_for"),
        (job(image="i", mounts=["data"]), 400, "not_a_full_path"),
        (job(array="0-1", tasks=[{}, {"gpus": "x"}]), 400, "expected_number"),
        (("GET", "/jobs/999", None), 404, "no_such_job"),
        (("GET", "/jobs?where=1%2B", None), 400, "expression_ends_early"),
        (("GET", f"/jobs/{held}/logs", None), 409, "job_not_started"),
        (("GET", f"/jobs/{gone}/logs", None), 409, "output_unreadable"),
        (("GET", "/home?path=no-such-folder/at-all", None), 404, "file_not_found"),
        (("DELETE", "/jobs", None), 405, "method_not_allowed"),
        (("DELETE", "/tokens/none", None), 404, "no_such_token"),
        (("PUT", "/config", {"text": "[queue q]\nmax_time = long"}), 400, "not_a_duration"),
    ]
    for (method, path, body), status, code in cases:
        got, reply = lab.api(method, f"/api/v1{path}", body)
        error = reply["error"]
        assert (got, error["code"], catalogue.rows[code]["status"]) == (status, code, status)
        assert catalogue.say(**error) == error["message"]
        hint = error["hint_code"] and catalogue.say(error["hint_code"], error["hint_arguments"])
        assert hint == error["hint"]


def test_why_gives_each_of_its_sentences_as_a_code(lab):
    catalogue = Catalogue(lab)
    running = lab.submit(GATE, "--gpus", 2, "--on", "n1")
    lab.started(running)
    held = lab.submit("true", "--hold")
    lab.submit("true", "--gpus", 2, "--on", "n1")
    cases = {
        running: ["why_not_waiting"],
        held: ["why_held"],
        lab.submit("true", "--after", running, "--after", held): ["why_dependency"],
        lab.submit("true", "--gpus", 2, "--on", "n1"): ["why_all_in_use", "why_equal_jobs_ahead"],
    }
    for job_id, codes in cases.items():
        why = lab.api("GET", f"/api/v1/jobs/{job_id}/why")[1]
        assert [sentence["code"] for sentence in why["sentences"]] == codes
        texts = [each.pop("text") for each in why["sentences"]]
        assert [catalogue.say(**each) for each in why["sentences"]] == texts
        assert " ".join(texts) == why["blocker"]


def test_a_limit_names_its_holder_by_a_code(small):
    text = "[queue main]\nmax_cpus_per_user = 1\n"
    assert small.api("PUT", "/api/v1/config", {"text": text})[0] == 200
    status, reply = small.api("POST", "/api/v1/jobs", {"command": ["true"], "cpus": 2})
    error = reply["error"]
    assert (status, error["code"]) == (422, "over_limit")
    assert error["arguments"]["holder"]["code"] == "holder_user_in_queue"
    assert error["message"].endswith(
        "in queue 'main' may hold 1 CPU at once, but this job asks for 2"
    )
    assert Catalogue(small).say(**error) == error["message"]


def upload(cluster, data):
    path = f"/api/v1/files/{hashlib.sha256(data).hexdigest()}?total={len(data)}"
    with closing(UnixConnection(cluster.state / "berth.sock")) as connection:
        connection.request("PUT", path, data)
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read()).get("error", {})


def test_a_fault_in_the_controllers_own_files_is_not_blamed_on_the_caller(small):
    assert upload(small, b"first")[0] == 200
    (kept,) = (small.state / "private/files").rglob(f"*{hashlib.sha256(b'first').hexdigest()}")

    name = kept.name.replace(*(hashlib.sha256(data).hexdigest() for data in (b"first", b"second")))
    kept.with_name(f"{name}.part").touch(mode=0)
    status, error = upload(small, b"second")
    assert (status, error["code"]) == (500, "internal_error")
    assert "Permission denied" in error["message"]

    shutil.rmtree(kept.parent)
    kept.parent.symlink_to("nowhere")
    status, error = upload(small, b"third")
    assert (status, error["code"]) == (500, "internal_error")
    assert "No such file" in error["message"]


def test_a_damaged_record_is_not_blamed_on_the_caller(small):
    if small.database:
        pytest.skip("it edits the SQLite file")
    ended = small.submit("true")
    small.ended(ended)
    small.berth("down")
    with closing(sqlite3.connect(small.state / "private/berth.db")) as store, store:
        store.execute("""UPDATE jobs SET detail = '{"holds": "many"}'""")
    small.up()
    status, reply = small.api("GET", f"/api/v1/jobs/{ended}")
    assert (status, reply["error"]["code"]) == (500, "record_damaged")
