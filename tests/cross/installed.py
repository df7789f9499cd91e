"""What any installed cumatrix must be able to do, away from the checkout."""

import os
import shutil
import subprocess
import sys

from hosts import Host
from support.repo import ROOT

FROM_DIST = ("--no-index", "--find-links", ROOT / "dist", "cumatrix")


def pip_install(folder, *arguments, env=None):
    """Install into a new environment, and return its folder of programs."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([programs / "pip", "install", "--quiet", *arguments], env=env, check=True)
    return programs


def check_installed(programs, repo):
    host = Host(programs)
    shutil.copytree(ROOT / "ci", repo.path / "ci")
    shutil.copy(ROOT / "data/recording.json", repo.path)
    plan = host.run(repo, "plan", "--replay", "recording.json")
    assert plan.returncode == 0, plan.stderr
    assert b"ready" in plan.stdout
    assert b"tma." in host.run(repo, "--list", program="cumatrix-suite").stdout

    # doctor asks the suite about the GPU, and passes on why there is none.
    doctor = host.run(repo, "doctor", "--offline", "--format", "json")
    probe = host.run(repo, "--probe", program="cumatrix-suite")
    assert probe.returncode == 0 or b"libcuda.so.1" in doctor.stdout or b"nvcuda.dll" in doctor.stdout
