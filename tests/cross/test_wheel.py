"""The wheel in dist/ that fits this machine."""

import subprocess
import sys

from installed import FROM_DIST, check_installed, pip_install


def test_pip_installs_it(repo, tmp_path):
    check_installed(pip_install(tmp_path / "venv", *FROM_DIST), repo)


def test_uv_installs_it_as_a_tool(repo, tmp_path):
    env = {**repo.env, "UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    subprocess.run(
        ["uv", "tool", "install", "--no-cache", "--python", sys.executable, *FROM_DIST], env=env, check=True
    )
    check_installed(tmp_path / "bin", repo)
