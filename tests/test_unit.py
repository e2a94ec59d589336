"""Each test of each program in tests/unit, under ASan and UBSan."""

import os
import subprocess

import pytest
from harness import BUILDS
from postgres_rig import Database

PROGRAMS = sorted((BUILDS["sanitize"] / "tests/unit").iterdir())
STORE = BUILDS["sanitize"] / "tests/unit/store"


@pytest.fixture(scope="session")
def store_url(postgres):
    postgres.start()
    return Database(postgres).url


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
def test_store_on_postgres(postgres, store_url, name):
    postgres.start()
    environment = os.environ | {"BERTH_TEST_DATABASE": store_url}
    done = subprocess.run(
        [STORE, name], env=environment, capture_output=True, text=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout + done.stderr
