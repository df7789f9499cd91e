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
    axes = "ARCH: amd64, PY_VER: [3.9, 3.14t, 3.10], CUDA_VER: [13.3.0, 12.9.1, 13.0.2]"
    mine = "linux: {pr: [{matrix: {" + axes + "}}]}"
    matrix = repo.write("ci/test-matrix.yaml", mine)
    assert "Kept  ci/test-matrix.yaml\nWrote ci/versions.yml\n" in repo.run("init").stdout
    assert matrix.read_text() == mine
    assert (repo.path / "ci/versions.yml").read_text().splitlines() == [
        "cuda:",
        "  build: { version: '13.3.0' }",
        "  prev_build: { version: '12.9.1' }",
        "python:",
        "  supported: ['3.9', '3.10', '3.14t']",
    ]
    matrix.unlink()
    repo.run("init", "--force")
    assert repo.run("list").returncode == 0


def test_a_package_gets_only_the_extras_that_it_has(repo):
    for name, extra in (("a", "cu13"), ("b", "cu12")):
        repo.write(
            f"{name}/pyproject.toml", f"[project]\nname = '{name}'\noptional-dependencies.{extra} = []"
        )
    repo.run("init")
    cell = repo.json("list", "--where", "cuda_major=12")[1]["cells"][0]
    artifacts = [
        artifact for install in cell["steps"][0]["install"] for artifact in install.get("artifacts", [])
    ]
    assert {artifact["name"]: artifact.get("extras") for artifact in artifacts} == {"a": None, "b": ["cu12"]}


def test_it_needs_a_package(repo):
    done = repo.run("init")
    assert (done.returncode, list(repo.path.iterdir())) == (2, [])
