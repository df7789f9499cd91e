"""Runs the commands of the docs' `console` blocks in a copy of the repository, and compares the output.

A line `...` stands for any lines. A block after `<!-- needs a GPU -->` or another comment that begins
with "needs" is not run.
"""

import os
import re
import shutil
import subprocess

import pytest
from support.repo import BUILD, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/**/*.md"))]


def blocks():
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"(<!-- needs [^\n]*-->\n+)?```console\n(.*?)```", text, re.S):
            if not block[1]:
                yield pytest.param(block[2], id=f"{page.name}:{text.count(chr(10), 0, block.start()) + 1}")


@pytest.mark.parametrize("block", list(blocks()))
def test_commands_print_what_the_docs_show(repo, block):
    for folder in ("ci", "data", "examples"):
        shutil.copytree(ROOT / folder, repo.path / folder)
    environment = {**repo.env, "PATH": f"{BUILD}{os.pathsep}{repo.env['PATH']}"}
    commands = re.findall(r"^\$ ((?:.*\\\n)*.*)\n", block, re.M)
    shown = re.sub(r"^\$ (?:.*\\\n)*.*\n", "", block, flags=re.M)
    assert commands
    printed = subprocess.run(
        ["bash", "-c", "\n".join(commands)],
        cwd=repo.path,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    ).stdout
    pattern = "".join(
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) + r" *\n" for line in shown.splitlines()
    )
    assert re.fullmatch(pattern, printed), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(repo, page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for command, rest in re.findall(
        r"^(?:\$ |\s*)cumatrix ([a-z]+) ([^|&\n]*)", "".join(text.split("```")[1::2]), re.M
    ):
        known = set(re.findall(r"--[a-z-]+", repo.run(command, "--help").stdout))
        assert set(re.findall(r"(?<= )--[a-z-]+", " " + rest)) <= known, f"cumatrix {command} {rest}"
