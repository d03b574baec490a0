"""Every notebook runs top to bottom in a fresh process, with its slow cells skipped."""

import subprocess
import sys
from pathlib import Path

import pytest

NBS = Path(__file__).parent.parent / "nbs"


@pytest.mark.parametrize(
    "name",
    sorted(str(path.relative_to(NBS)) for path in NBS.glob("**/[!.]*.ipynb") if ".ipynb_checkpoints" not in path.parts),
)
def test_notebook(name):
    command = [Path(sys.executable).with_name("nbdev-test"), NBS / name, "--n-workers", "0"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
