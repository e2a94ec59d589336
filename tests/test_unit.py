"""Each test of each program in tests/unit, under ASan and UBSan."""

import subprocess

import pytest
from harness import BUILDS

PROGRAMS = sorted((BUILDS["sanitize"] / "tests/unit").iterdir())


def names(program):
    return subprocess.check_output([program, "--list"], text=True).split()


@pytest.mark.parametrize(
    ("program", "name"),
    [
        pytest.param(each, name, id=f"{each.name}:{name}")
        for each in PROGRAMS
        for name in names(each)
    ],
)
def test_unit(program, name):
    done = subprocess.run([program, name], capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
