"""A missing tool skips a test on a laptop, and fails it under CI."""

import os
import shutil
import subprocess
import sys

import pytest
from support.repo import ROOT

IN_A_TEST = "def test_it(): pytest.skip('no nvcc')"
IN_A_MODULE = "pytest.skip('no nvcc', allow_module_level=True)"


@pytest.mark.parametrize("skip", [IN_A_TEST, IN_A_MODULE])
@pytest.mark.parametrize("ci", ["", "true"])
def test_a_skip_fails_only_under_ci(tmp_path, skip, ci):
    shutil.copy(ROOT / "tests/e2e/conftest.py", tmp_path)
    (tmp_path / "test_skips.py").write_text(f"import pytest\n{skip}\n")
    (tmp_path / "test_passes.py").write_text("def test_it(): pass\n")
    env = {
        **os.environ,
        "CI": ci,
        "PYTHONPATH": str(ROOT / "tests/e2e"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command = [sys.executable, "-m", "pytest", "-rs"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert "no nvcc" in done.stdout
    assert (done.returncode != 0) == bool(ci), done.stdout
