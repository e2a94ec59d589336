"""The desktop, and what it and RStudio say where they are not installed."""

import os
import shutil
from pathlib import Path

import pytest
from harness import eventually
from portal_rig import browse, fetch

pytestmark = [pytest.mark.isolated, pytest.mark.full]

CONFIG = (
    "[cluster]\nkill_grace = 1s\nsample_interval = 1s\n[node n1]\ncpus = 4\nmemory = 16G\n"
    "[environment plain]\nsetup = export BERTH_DESKTOP=openbox PATH=$HOME/.local/bin:$PATH\n"
)


@pytest.fixture
def site(own_network, cluster):
    for program in ("Xvnc", "websockify", "openbox", "xterm", "xdpyinfo"):
        if not shutil.which(program):
            pytest.skip(f"needs {program}, which scripts/test --full installs")
    return cluster.up(CONFIG)


@pytest.mark.parametrize("installed", ["sanitize"], indirect=True)
def test_a_desktop_shows_a_window_takes_keys_and_sleeps_without_them(site, analyst):
    analyst.shell("mkdir -p .local/bin; ln -s /usr/bin/xterm .local/bin/x-terminal-emulator")
    browse(site, "sessions-desktop", analyst=analyst, pictures=os.environ.get("BERTH_PICTURES"))


def test_another_user_on_its_node_reaches_neither_its_display_nor_its_vnc(site, analyst, student):
    analyst.shell("echo 'xdpyinfo >~/seen; env >~/new; mv ~/new ~/variables' >.bashrc")
    session = analyst.launch(app="desktop")
    eventually((analyst.home / "variables").exists)
    lines = (analyst.home / "variables").read_text().splitlines()
    variables = dict(line.split("=", 1) for line in lines if "=" in line)
    assert "1280x800" in (analyst.home / "seen").read_text()
    vnc = Path(variables["TMPDIR"]) / "desktop/vnc"
    greet = (
        "/usr/bin/python3 -c 'import socket; s = socket.socket(socket.AF_UNIX); "
        f'''s.connect("{vnc}"); print(s.recv(12))' 2>&1 || :'''
    )
    assert "RFB" in analyst.shell(greet)
    assert "Permission denied" in student.shell(greet)
    # Not even its cookie would help her.
    shutil.copy(variables["XAUTHORITY"], student.home / ".Xauthority")
    os.chown(student.home / ".Xauthority", student.uid, student.uid)
    assert "unable to open" in student.shell(f"xdpyinfo -display {variables['DISPLAY']} 2>&1 || :")
    sockets = student.shell("ss --no-header --listening --tcp --unix --numeric --extended")
    assert "X11" not in sockets and f"uid:{analyst.uid}" not in sockets
    assert fetch("GET", session["url"], **student.bearer).status == 404
    assert b"noVNC" in fetch("GET", student.launch(app="desktop")["url"], **student.bearer).body


@pytest.mark.parametrize(
    ("app", "setup", "advice"),
    [
        ("desktop", "PATH=/nowhere SHELL=/bin/false", "apt install tigervnc-standalone-server"),
        ("desktop", "BERTH_NOVNC=/nowhere", "apt install tigervnc-standalone-server novnc"),
        ("rstudio", "PATH=/nowhere SHELL=/bin/false", "An admin can install R"),
    ],
)
def test_an_app_that_is_not_installed_says_how_to_get_it(small, analyst, app, setup, advice):
    small.configure(f"[environment bare]\nsetup = {setup}\n")
    said = small.refusal("berth", "session", "start", app, user=analyst.name)
    assert "is not installed" in said and advice in said
