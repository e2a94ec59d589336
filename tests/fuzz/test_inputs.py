"""Each fuzz target on each of its inputs: the seeds, and whatever has broken it before."""

import subprocess
from pathlib import Path

import pytest
from harness import BUILDS, PATIENCE_S, SANITIZER_REPORT

INPUTS = sorted(Path(__file__).parent.glob("inputs/*/*"))
CANNOT_CONFINE = 77


def replay(target, path, folder):
    done = subprocess.run(
        [BUILDS["sanitize"] / "tests/fuzz" / target, path],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=PATIENCE_S,
    )
    if done.returncode == CANNOT_CONFINE:
        pytest.skip(f"needs user namespaces: {done.stderr}")
    assert done.returncode == 0 and not SANITIZER_REPORT.search(done.stderr), done.stderr
    return done


@pytest.mark.parametrize("path", INPUTS, ids=lambda path: f"{path.parent.name}:{path.name}")
def test_input(path, tmp_path):
    replay(path.parent.name, path, tmp_path)


@pytest.mark.parametrize(
    ("line", "refusal"),
    [("include : {}/outside", "No such file"), ("include command : touch {}/made", "cannot run")],
)
def test_an_input_reaches_no_file_and_no_command(tmp_path, line, refusal):
    (tmp_path / "outside").write_text("universe = vanilla\n")
    path = tmp_path / "input"
    path.write_text(f"condor_submit\n{line.format(tmp_path)}\nexecutable = job\nqueue\n")
    assert refusal in replay("scripts", path, tmp_path).stderr
    assert not (tmp_path / "made").exists()
