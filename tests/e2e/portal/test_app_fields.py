"""The fields that an app adds to the launch form."""

import os
import re

import pytest
from portal_rig import ECHO, add_app, browse, fetch

pytestmark = [pytest.mark.isolated, pytest.mark.usefixtures("one_build_unless_full")]

FIELDS = """title = Echo
[field title]
label = <b>Title</b>
max_length = 60
[field path]
type = path
label = Data
required = yes
[field workers]
type = integer
label = Workers
min = 1
max = 16
default = 4
[field rate]
type = number
label = Rate
note = How fast it learns
max = 1
default = 0.00025
[field model]
type = choice
label = Model
choices = small, very large
[field debug]
type = flag
label = Debug
note = Prints more
"""


@pytest.fixture
def site(small):
    small.configure(f"[cluster]\napps = {add_app(small, 'echo', ECHO, FIELDS)}\n")
    return small


def fields_seen_by(person, number):
    variables = fetch("GET", person.session(number, "ready")["url"], **person.bearer).json[
        "variables"
    ]
    assert "/usr/bin" in variables["PATH"]
    return {
        name.removeprefix("BERTH_FIELD_"): value
        for name, value in variables.items()
        if name.startswith("BERTH_FIELD_")
    }


def test_values_reach_the_app_as_they_are_and_a_relaunch_keeps_them(site, analyst):
    text = '$(touch ran); `touch ran` "a=b" 日本語'
    analyst.shell(
        f"berth session start echo --field 'title={text}' --field 'path=~/{text}' "
        "--field workers=010 --field debug=on"
    )
    expected = {"TITLE": text, "PATH": f"{analyst.home}/{text}", "WORKERS": "10"}
    expected |= {"RATE": "0.00025", "MODEL": "small", "DEBUG": "yes"}
    assert fields_seen_by(analyst, 1) == expected
    choices = analyst.session(1, "ready")["choices"]
    assert fields_seen_by(analyst, analyst.launch(**choices)["id"]) == expected
    analyst.launch(app="echo", fields={"path": "-x", "workers": 2, "rate": 1e-5, "debug": False})
    assert fields_seen_by(analyst, 3) == expected | {
        "TITLE": "",
        "PATH": f"{analyst.home}/-x",
        "WORKERS": "2",
        "RATE": "1e-05",
        "DEBUG": "no",
    }
    assert not (analyst.home / "ran").exists()
    assert re.search(
        r"echo +workers +integer from 1 up to 16 +4", analyst.shell("berth session offers")
    )


def test_a_bad_value_is_refused_with_its_fields_name(site, analyst):
    for fields, words in [
        ({"path": ""}, "Data (path): it needs a value"),
        ({"LD_PRELOAD": "x.so"}, "no field 'LD_PRELOAD'"),
        ({"worker": 2}, "did you mean 'workers'"),
        ({"workers": 17}, "Workers: 17 is too large; the most is 16"),
        ({"workers": 0}, "the least is 1"),
        ({"workers": 1.5}, "not a whole number"),
        ({"rate": "nan"}, "not a number"),
        ({"rate": "0,5"}, "not a number"),
        ({"model": "huge"}, "choose small or very large"),
        ({"debug": "perhaps"}, "neither yes nor no"),
        ({"title": "é" * 61}, "61 characters is too long"),
        ({"title": "a\nPATH=b"}, "line break"),
        ({"title": ["a"]}, "expected text"),
        ({"path": "x" * 5000}, "too long"),
    ]:
        body = {"app": "echo", "fields": {"path": "data"} | fields}
        assert words in analyst.call("POST", "/sessions", body).refusal
    assert "NAME=VALUE" in site.refusal("berth", "session", "start", "echo", "--field", "debug")
    assert analyst.ok("GET", "/sessions") == {"sessions": []}


def test_a_faulty_field_breaks_its_app_and_says_why(site, analyst):
    faults = {
        "[field a-b]": "cannot name a field",
        "[field a]\n[field a]": "app.conf:3: there is a field 'a' already",
        "[field a]\ntype = colour": "[field a]: 'colour' is not",
        "[field a]\nmin = 1": "has no key 'min'",
        "[field a]\ntype = choice": "needs the key `choices`",
        "[field a]\ntype = integer\nmax = 2\ndefault = 3": "default: 3 is too large",
        "[field a]\ntype = number\nmin = 2\nmax = 1": "2 is too large",
        "[field a]\nlable = A": "unknown key 'lable'",
        "".join(f"[field f{n}]\n" for n in range(33)): "up to 32 fields",
    }
    for number, settings in enumerate(faults):
        add_app(site, f"broken{number}", "", settings)
    problems = {app["name"]: app["problem"] for app in analyst.ok("GET", "/session-offers")["apps"]}
    for number, words in enumerate(faults.values()):
        assert words in problems[f"broken{number}"]


@pytest.mark.full
@pytest.mark.parametrize("installed", ["sanitize"], indirect=True)
def test_the_form_has_the_fields_and_remembers_them(own_network, site, analyst):
    browse(site, "sessions-fields", analyst=analyst, pictures=os.environ.get("BERTH_PICTURES"))
    assert fields_seen_by(analyst, 1) == {
        "TITLE": "a $b",
        "PATH": f"{analyst.home}/data",
        "WORKERS": "8",
        "RATE": "0.00025",
        "MODEL": "very large",
        "DEBUG": "yes",
    }
