"""The `console` blocks of the docs: commands after `$ `, then their output. `...` stands for any lines."""

import os
import re
import subprocess

from .repo import BUILD

COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)


def printed_by(block, repo):
    commands = COMMAND.findall(block)
    assert commands
    return subprocess.run(
        ["bash", "-c", "\n".join(commands)],
        cwd=repo.path,
        env={**repo.env, "PATH": f"{BUILD}{os.pathsep}{repo.env['PATH']}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    ).stdout


def shows(block, printed):
    lines = COMMAND.sub("", block).splitlines()
    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + r" *\n" for line in lines)
    return re.fullmatch(pattern, printed) is not None
