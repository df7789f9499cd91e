"""Runs the commands of the docs' `console` blocks in a copy of the repository, and compares the output.

A line `...` stands for any lines. A block after `<!-- needs a GPU -->` or another comment that begins
with "needs" is not run. test_guide.py runs those of the guide, which depend on each other.
"""

import re
import shutil

import pytest
from support.console import printed_by, shows
from support.repo import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/**/*.md")),
]


def blocks():
    for page in PAGES:
        text = page.read_text()
        for block in re.finditer(r"(<!-- needs [^\n]*-->\n+)?```console\n(.*?)```", text, re.S):
            if not block[1] and page.name != "guide.md":
                yield pytest.param(block[2], id=f"{page.name}:{text.count(chr(10), 0, block.start()) + 1}")


@pytest.mark.parametrize("block", list(blocks()))
def test_commands_print_what_the_docs_show(repo, block):
    for folder in ("ci", "data", "examples"):
        shutil.copytree(ROOT / folder, repo.path / folder)
    printed = printed_by(block, repo)
    assert shows(block, printed), printed


def anchors(page):
    headings = re.findall(r"^#+ (.*)", "".join(page.read_text().split("```")[::2]), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_options_exist(repo, page):
    text = page.read_text()
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"
    for command, rest in re.findall(
        r"^(?:\$ |\s*)cumatrix ([a-z]+) ([^|&\n]*)", "".join(text.split("```")[1::2]), re.M
    ):
        known = set(re.findall(r"--[a-z-]+", repo.run(command, "--help").stdout))
        assert set(re.findall(r"(?<= )--[a-z-]+", " " + rest)) <= known, f"cumatrix {command} {rest}"


def test_the_manual_lists_every_page_and_every_command(repo):
    readme, commands = (ROOT / "README.md").read_text(), (ROOT / "docs/commands.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
    known = re.findall(r"^  ([a-z]+)  ", repo.run("--help").stdout, re.M)
    assert known and known == re.findall(r"^\| `([a-z]+)", commands.split("\n## ")[0], re.M)
