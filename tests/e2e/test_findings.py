"""The table of findings, and the ways out of a block."""

import re
import runpy

import pytest
from support.cells import built_for, linux, row
from support.index import Index, write_wheels
from support.repo import ROOT


def test_the_docs_and_the_schema_follow_the_table():
    for path, text in runpy.run_path(str(ROOT / "scripts/list_findings.py"))["wanted_files"]().items():
        assert path.read_text() == text, "run scripts/list_findings.py"


def test_the_resolvers_kinds_are_in_the_table():
    table = (ROOT / "include/cumatrix/checks/kinds.def").read_text()
    sources = "".join(path.read_text() for path in ROOT.glob("src/resolve/*.cpp"))
    bodies = re.findall(r"to_string\(\w+::Kind kind\) \{(.*?)\n\}", sources, re.S)
    assert len(bodies) == 2
    for name in re.findall(r'return "(.*)"', "".join(bodies)):
        assert f"KIND({name.replace('-', '_')}," in table


def test_a_waiver_covers_only_its_package(repo):
    repo.files(linux(), rules="waive: [{package: [Their_Lib, other], reason: r, until: 2999-01-01}]")
    old = {"1.0": built_for("39")}
    with Index({"their-lib": old, "app": old}) as index:
        assert repo.run("plan", "--index-url", index.url, "--require", "their-lib").returncode == 0
        done = repo.run("plan", "--index-url", index.url, "--require", "app")
    assert done.returncode == 1
    assert re.search(
        r"fix: .*\n(.*\n)* +or: `waive` .* `accept` .*check: no-wheel, package: app", done.stdout
    )


def test_an_accepted_finding_lets_the_cell_run(repo):
    rules = "accept: [{check: toolkit-series, reason: linked statically}]"
    repo.files(linux(row(CUDA_VER="12.9.1")), rules=rules)
    with Index({"cuda-toolkit": {"12.6.0": {}}}) as index:
        code, plan = repo.json("plan", "--index-url", index.url, "--require", "cuda-toolkit")
    (cell,) = plan["cells"]
    assert (code, cell["status"], cell["warnings"]) == (0, "ready", [])
    assert cell["notes"][0].endswith("accepted: linked statically")
    assert "until" not in cell["waivers"][0]


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("accept: [{reason: r}]", "has no `check`"),
        ("accept: [{check: mixed-cuda, reason: r, until: 2999-01-01}]", "'until' is not a key"),
        ("accept: [{check: index-failure, reason: r}]", "matches no finding that can be accepted"),
        ("accept: [{check: lost-platform, when: {os: linux}, reason: r}]", "is of no cell"),
        ("waive: [{package: 'numpy>=2', reason: r, until: 2999-01-01}]", "is not a package's name"),
        ("waive: [{package: [], reason: r, until: 2999-01-01}]", "`package` is empty"),
    ],
)
def test_bad_rules_are_refused(repo, rules, words):
    done = repo.files(linux(), rules=rules).run("list")
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.parametrize(
    ("rules", "options", "code"),
    [
        ("", ["--accept", "mixed-cuda"], 1),
        ("", ["--accept", "mixed-cuda", "--accept", "lost-platform:other"], 1),
        ("", ["--accept", "mixed-cuda", "--accept", "lost-platform:Lib"], 0),
        ("", ["--accept", "mixed-cda"], 2),
        ("accept: [{check: [mixed-cuda, lost-platform], reason: r}]", [], 0),
        ("accept: [{check: mixed-cuda, when: {os: linux}, reason: r}]", ["--drop", "win-64"], 0),
        ("accept: [{check: mixed-cuda, when: {os: windows}, reason: r}]", ["--drop", "win-64"], 1),
        ("accept: [{check: '*', when: {os: linux}, reason: r}]", [], 1),
        ("waive: [{check: mixed-cuda, reason: r, until: 2999-01-01}]", ["--drop", "win-64"], 1),
    ],
)
def test_acceptances_reach_the_gates_cells_and_the_release(repo, rules, options, code):
    if rules:
        repo.files(rules=rules)
    write_wheels(repo.path / "dist", {"lib": {"2.0": built_for("314", requires=["a-cu12", "b-cu13"])}})
    published = {"lib": {"1.0": {"tags": ["py3-none-win_amd64"]}}, "a-cu12": {"1": {}}, "b-cu13": {"1": {}}}
    with Index(published) as index:
        target = ["--python", "3.14", "--platform", "linux-64", "--wheels", "dist"]
        done = repo.run("gate", "--index-url", index.url, *target, *options)
    assert done.returncode == code, done.stdout + done.stderr
