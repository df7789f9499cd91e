from support.cells import versions
from support.index import Index, write_wheels

CORE = """
[project]
name = "My.Core"
requires-python = ">=3.13"
dependencies = ["finder"]
optional-dependencies = { cu13 = ["bindings==13.*"] }
[dependency-groups]
test = ["hypothesis"]
"""


def test_the_files_that_it_writes_lint_and_plan(repo):
    repo.write("libs/my core/pyproject.toml", CORE)
    repo.write("libs/my core/tests/test_a.py", "")
    repo.write("finder/pyproject.toml", "[project]\nname = 'finder'")
    repo.write(".venv/pyproject.toml", "[project]\nname = 'foreign'")
    assert repo.run("init").returncode == 0
    assert repo.run("lint").stdout == "0 faults, 0 warnings\n"
    assert "dist ./finder './libs/my core'\n" in (repo.path / ".github/workflows/cumatrix.yml").read_text()

    core = {"requires": ["finder", "bindings; extra == 'cu13'"], "extras": ["cu13"]}
    write_wheels(repo.path / "dist", {"my-core": {"1.0": core}, "finder": {"1.0": {}}})
    published = {"bindings": "13.0", "cuda-toolkit": "13.0.2", "hypothesis": "6.0", "pytest": "9.0"}
    with Index({name: {version: {}} for name, version in published.items()}) as index:
        assert repo.run("plan", "--index-url", index.url).returncode == 0
        code, plan = repo.json("plan", "--tier", "nightly", "--wheels", "dist", "--index-url", index.url)
    assert (code, [cell["row"]["PY_VER"] for cell in plan["cells"]]) == (0, ["3.13", "3.14"])
    assert versions(plan["cells"][0]) == {**published, "my-core": "1.0", "finder": "1.0"}
    assert [step["id"] for step in plan["cells"][0]["steps"]] == ["suite", "test-my-core"]


def test_files_that_are_there_are_kept(repo):
    repo.write("pyproject.toml", "[project]\nname = 'one'")
    matrix = repo.write("ci/test-matrix.yml", "mine")
    assert "Kept  ci/test-matrix.yml\nWrote ci/versions.yml\n" in repo.run("init").stdout
    assert matrix.read_text() == "mine"
    repo.run("init", "--force")
    assert repo.run("list").returncode == 0


def test_it_needs_a_package(repo):
    done = repo.run("init")
    assert (done.returncode, list(repo.path.iterdir())) == (2, [])
