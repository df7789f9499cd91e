"""The builds that scripts/cross/build leaves, and how each is started here."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.repo import ROOT

KIT = Path(os.environ.get("CUMATRIX_KIT", Path.home() / ".cache/cumatrix-kit"))
PLATFORMS = os.environ.get("CUMATRIX_PLATFORMS", "linux-64 linux-aarch64 win-64").split()


@dataclass
class Host:
    folder: Path
    launcher: tuple = ()
    suffix: str = ".exe" if os.name == "nt" else ""

    def program(self, name):
        return self.folder / (name + self.suffix)

    def run(self, repo, *args, program="cumatrix", env=None):
        """Like Repo.run, but its output is bytes: line ends and encoding are under test."""
        env = {**repo.env, "LOCALAPPDATA": str(repo.path.parent / "cache"), **(env or {})}
        command = [*self.launcher, self.program(program), *args]
        return subprocess.run(command, cwd=repo.path, env=env, capture_output=True, timeout=600, check=False)


def sysroot(architecture):
    return KIT / f"conda/{architecture}-conda-linux-gnu/sysroot"


def host_of(platform):
    folder = ROOT / "build" / platform
    if platform == "win-64":
        return Host(folder, ("wine",), ".exe")
    if platform == "linux-aarch64":
        return Host(folder, ("qemu-aarch64", "-L", sysroot("aarch64")))
    # The sysroot's own loader and libraries are glibc 2.28.
    libraries = sysroot("x86_64") / "lib64"
    return Host(folder, (libraries / "ld-linux-x86-64.so.2", "--library-path", libraries))
