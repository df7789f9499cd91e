"""uv's answer for one target, to hold ours against."""

import re
import shutil
import subprocess
import sys

TRIPLES = {
    "linux-64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
    "win-64": "x86_64-pc-windows-msvc",
    "win-arm64": "aarch64-pc-windows-msvc",
}


def compile_with_uv(
    requires: list[str], python: str, platform: str, url: str, cache: str, interpreter: str = sys.executable
) -> dict[str, str]:
    """Return the versions by name; none if uv finds that there is no solution."""
    command = [shutil.which("uv") or "uv", "pip", "compile", "-", "--no-config", "--no-python-downloads"]
    command += ["--python", interpreter, "--python-version", python, "--python-platform", TRIPLES[platform]]
    command += ["--default-index", url, "--cache-dir", cache, "--only-binary", ":all:"]
    done = subprocess.run(command, input="\n".join(requires), env={}, text=True, capture_output=True)
    if done.returncode and "No solution found" not in done.stderr:
        raise RuntimeError(done.stderr)
    return dict(re.findall(r"^(\S+)==(\S+)$", done.stdout, re.MULTILINE))
