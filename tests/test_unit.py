"""Each test of each program in tests/unit, under ASan and UBSan."""

import os
import subprocess

import pytest
from harness import BUILDS

PROGRAMS = sorted((BUILDS["sanitize"] / "tests/unit").iterdir())
STORE = BUILDS["sanitize"] / "tests/unit/store"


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


@pytest.mark.parametrize("name", names(STORE))
def test_store_on_postgres(database, name):
    environment = os.environ | {"BERTH_TEST_DATABASE": database.url}
    done = subprocess.run(
        [STORE, name], env=environment, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout + done.stderr
