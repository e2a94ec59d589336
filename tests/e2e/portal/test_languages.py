"""The portal's languages, and the check of their catalogues."""

import json
import shutil
import subprocess

import pytest
from harness import ROOT
from portal_rig import ECHO, add_app, browse

pytestmark = pytest.mark.full


@pytest.mark.isolated
@pytest.mark.usefixtures("own_network")
@pytest.mark.parametrize("installed", ["sanitize"], indirect=True)
def test_errors_endings_numbers_and_apps_follow_the_language(small, analyst):
    apps = add_app(small, "echo", ECHO, "title = Echo")
    small.configure(f"[cluster]\napps = {apps}\n[queue main]\nmax_time = 1d\n")

    def submit(options):
        return int(analyst.shell(f"berth submit {options}"))

    failed = submit("--name '<b>{count}</b> it was stopped' -- sh -c 'exit 3'")
    jobs = {
        "orphan": submit(f"--after {failed} -- true"),
        "unlaunched": submit("-- /nowhere"),
        "later": submit("--begin 2099-06-15 -- true"),
    }
    browse(small, "languages", analyst=analyst, failed=failed, **jobs)


def node(script, *words, cwd):
    return subprocess.run(["node", script, *words], cwd=cwd, capture_output=True, text=True)


def test_every_row_is_recognised_from_its_english():
    done = node("tests/recognition.mjs", cwd=ROOT / "portal")
    assert done.returncode == 0, done.stderr


def test_the_check_finds_each_kind_of_mistake_and_its_form_mends_what_is_missing(tmp_path):
    for folder in ("portal/src", "portal/texts", "apps", "src/base/wording"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    portal = tmp_path / "portal"
    (portal / "node_modules").symlink_to(ROOT / "portal/node_modules")
    (tmp_path / "src/base/wording/new.h").write_text(
        'ERROR_CODE(too_new, 400, EINVAL, "it is {days} "\n "days old", count(days));\n'
    )
    (portal / "src/New.tsx").write_text(
        'const a = <p title="raw">Bare words</p>;\n'
        'const b = t("Stop {name}?", { title });\n'
        "const c = `${count} jobs`;\n"
    )
    german = portal / "src/languages/de.json"
    catalogue = json.loads(german.read_text())
    catalogue["portal"] |= {"Old": "Alt", "Job {job}": "Job {id}"}
    catalogue["codes"]["hint_list_queues"] = "`berth Schlangen` listet sie auf"
    german.write_text(json.dumps(catalogue))

    done = node("texts/check.mjs", cwd=portal)
    assert done.returncode == 1
    for complaint in (
        "New.tsx:1: this needs t(): raw",
        "New.tsx:1: this needs t(): Bare words",
        "New.tsx:2: the text takes {name}, but is given {title}",
        "New.tsx:3: this needs t(): jobs",
        'de.json: nothing uses "Old"',
        'de.json: "Job {job}": it has {id}, not {job}',
        "unchanged: `berth queues`",
    ):
        assert complaint in done.stderr
    row = json.loads(done.stdout)["codes"]["too_new"]
    blanks = dict.fromkeys(["de", "fr", "ja", "pt-BR"], "")
    assert row == {"en": "it is {days} days old", "numbers": "days"} | blanks

    form = tmp_path / "form.json"
    form.write_text(json.dumps({"codes": {"too_new": dict.fromkeys(blanks, "{days, number}")}}))
    done = node("texts/check.mjs", form, cwd=portal)
    assert "too_new" not in done.stdout + done.stderr and "Old" not in done.stderr
