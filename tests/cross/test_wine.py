"""The Windows wheel, installed by Windows' own Python and pip, runs a cell."""

import json
import subprocess

import pytest
import scenario
from hosts import KIT, PLATFORMS, Host
from support.repo import ROOT

PYTHON = KIT / "windows-python/python.exe"
pytestmark = pytest.mark.skipif("win-64" not in PLATFORMS, reason="needs the Windows build")


def windows_python(repo, python, *arguments):
    done = subprocess.run(
        ["wine", python, *arguments], cwd=repo.path, env=repo.env, input=b"", capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_installed_wheel_runs_a_cell(repo):
    repo.env["PIP_CONFIG_FILE"] = "nul"
    windows_python(repo, PYTHON, "-m", "venv", "tool ü")
    programs = repo.path / "tool ü/Scripts"
    install = ("-m", "pip", "install", "--no-index", "--find-links", f"Z:{ROOT}/dist", "cumatrix")
    windows_python(repo, programs / "python.exe", *install)
    host = Host(programs, ("wine",), ".exe")

    repo.files(
        matrix="windows: { pr: [{ ARCH: amd64, PY_VER: '3.11', CUDA_VER: 13.0.2 }] }",
        rules="{ install: { tools: [{ require: [tool] }] }, steps: [{ id: install, install: [tools] }] }",
    )
    with scenario.index() as index:
        # Only pip.ini names the index. Were it missed, the proxy would keep the default one out of reach.
        repo.write("settings/pip.ini", f"[global]\r\nindex-url = {index.url}\r\n".encode())
        del repo.env["PIP_CONFIG_FILE"], repo.env["PIP_INDEX_URL"]
        env = {"VIRTUAL_ENV": f"Z:{repo.path}/settings", "https_proxy": index.origin}
        done = host.run(
            repo, "run", "--here", "--python", "tool ü/Scripts/python.exe", "--results", "out ü", env=env
        )
    assert (done.returncode, b"nothing was tested" in done.stderr) == (1, True), done.stdout + done.stderr
    (result,) = (json.loads(path.read_bytes()) for path in repo.path.glob("out ü/**/result.json"))
    assert result["outcome"] == "installed"
    assert result["installed"] == {"lib": "1.0", "paint": "0.4", "tool": "1.0"}
    assert b"nvcuda.dll" in host.run(repo, "doctor", "--offline").stdout
