import json
import shlex
import shutil
import subprocess
import sys

import pytest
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
    extras = {"extras": ["nvrtc", "cudart"]}
    with Index({name: {version: extras} for name, version in published.items()}) as index:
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


APP = "[project]\nname = 'app'\n"


def started(repo, files):
    """The cells, and what init said."""
    for name, text in files.items():
        repo.write(name, text)
    done = repo.run("init")
    assert done.returncode == 0, done.stderr
    assert repo.run("lint").stdout == "0 faults, 0 warnings\n"
    return repo.json("list")[1]["cells"], done.stdout


@pytest.mark.parametrize(
    "files",
    [
        ["app/__init__.py", "tests/test_it.py"],
        ["app/__init__.py", "tests/__init__.py", "tests/test_it.py"],
        ["app/__init__.py", "test/__init__.py", "test/test_it.py"],
        ["app/__init__.py", "conftest.py", "test_it.py"],
        ["app/__init__.py", "app/tests/test_it.py"],
        [
            "src/app/__init__.py",
            "src/app/a/__init__.py",
            "src/app/a/tests/__init__.py",
            "src/app/a/tests/test_it.py",
        ],
    ],
)
def test_the_step_finds_the_tests_and_they_import_the_installed_package(repo, tmp_path_factory, files):
    assert " 1 passed" in output_of_step(repo, tmp_path_factory.mktemp("site"), files, {})


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        (
            ["src/app/__init__.py", "test/__init__.py", "test/test_it.py", "aid.py"],
            {
                "pyproject.toml": APP
                + "[tool.pytest.ini_options]\ntestpaths = ['test/']\npythonpath = ['src', '.']"
            },
        ),
        (
            ["app/__init__.py", "checks/test_it.py", "tests/test_not.py", "tests/lib/aid.py"],
            {"pytest.ini": "[pytest]\ntestpaths = ./checks\npythonpath =\n  .\n  tests/lib\n"},
        ),
        (
            ["python/app/__init__.py", "tests/test_it.py", "tests/aid.py"],
            {"setup.cfg": "[tool:pytest]\npythonpath = python\n"},
        ),
    ],
)
def test_the_settings_of_pytest_choose_the_tests_but_not_the_checkout(
    repo, tmp_path_factory, files, settings
):
    assert " 1 passed" in output_of_step(repo, tmp_path_factory.mktemp("site"), files, settings, "app, aid")


def output_of_step(repo, site, files, settings, imports="app"):
    """With a copy of the package in `site`, and tests that pass only if they import that."""
    test = f"import {imports}\ndef test_it(): assert app.__file__.startswith({str(site)!r})"
    sources = {name: test * ("test_" in name) for name in files}
    cells, _ = started(repo, {"pyproject.toml": APP, **sources, **settings})
    shutil.copytree(next(repo.path.rglob("app")), site / "app")
    step = cells[0]["steps"][-1]
    code = "import sys, pytest; sys.path[0] = sys.argv.pop(1); sys.exit(pytest.main())"
    command = [sys.executable, "-c", code, site, *shlex.split(step["run"])[1:]]
    return subprocess.run(command, cwd=repo.path / step.get("dir", ""), capture_output=True, text=True).stdout


def test_a_torch_and_extras_that_setup_py_computes_are_not_taken_for_none(repo):
    code = "f = lambda: ['torch>=2.1']\nsetup(name='app', install_requires=f(), extras_require=g())"
    cells, said = started(repo, {"setup.py": code, "tests/test_it.py": ""})
    assert {tuple(cell["sources"]) for cell in cells} == {("own_app", "torch")}
    assert "app computes its extras" in said


def test_new_rows_have_the_toolkits_that_are_pinned_already(repo):
    cells, _ = started(repo, {"pyproject.toml": APP, "ci/versions.yml": "cuda: {build: {version: 13.3.1}}"})
    assert {cell["row"]["CUDA_VER"] for cell in cells} == {"12.9.1", "13.3.1"}


def test_a_row_gets_no_torch_that_the_project_rules_out(repo):
    matrix = "linux: {pr: [{ARCH: amd64, PY_VER: 3.12, CUDA_VER: 12.6}]}"
    cells, _ = started(
        repo, {"pyproject.toml": APP + "dependencies = ['torch>=2.10']", "ci/test-matrix.yml": matrix}
    )
    assert cells[0]["row"]["TORCH_CUDA"] == "cu126"


def test_a_setup_py_is_read_and_not_run(repo):
    code = """raise SystemExit
NAME = f"my_app-cu{major}"  # name="other"
setup(ext_modules=[Extension(name="other")], name=NAME,
      python_requires='>=3.13', extras_require={"test": ["einops"]})
"""
    cells, said = started(repo, {"setup.py": code, "tests/test_it.py": ""})
    assert {cell["row"]["PY_VER"] for cell in cells} == {"3.13", "3.14"}
    artifacts = [cell["steps"][0]["install"][0]["artifacts"][0] for cell in cells]
    assert {(a["name"], *a["extras"]) for a in artifacts} == {
        ("my-app-cu12", "test"),
        ("my-app-cu13", "test"),
    }
    assert "known only once it is built" in said


@pytest.mark.parametrize(
    ("project", "pythons"),
    [
        ("requires-python = '>=3.9,<3.13'", {"3.10", "3.11", "3.12"}),
        (
            "classifiers = " + str([f"Programming Language :: Python :: 3.{minor}" for minor in (12, 15)]),
            {"3.12", "3.15"},
        ),
    ],
)
def test_the_pythons_are_the_projects_own(repo, project, pythons):
    assert {cell["row"]["PY_VER"] for cell in started(repo, {"pyproject.toml": APP + project})[0]} == pythons


def planned_versions(repo, published, *options):
    with Index(published) as index:
        code, plan = repo.json("plan", "--index-url", index.url, *options)
    assert code == 0
    return [versions(cell) for cell in plan["cells"]]


def test_a_local_toolkit_and_a_row_with_no_cuda_get_no_toolkit_wheels(repo):
    project = """optional-dependencies.cu12 = ['cuda-toolkit[nvcc]==12.*']
[dependency-groups]
test = ['statistics']
test-cu12 = ['cuda-toolkit[curand]==12.*', 'cupy-cuda12x']
"""
    rows = [
        f"{{ARCH: amd64, PY_VER: 3.12, CUDA_VER: {rest}}}"
        for rest in ("12.9.1", "12.9.1, LOCAL_CTK: 1", "none")
    ]
    matrix = f"linux: {{pr: [{', '.join(rows)}]}}"
    started(repo, {"pyproject.toml": APP + project, "ci/test-matrix.yml": matrix, "tests/test_it.py": ""})
    toolkit = {"extras": ["nvcc", "curand", "nvrtc", "cudart"]}
    published = {"cuda-toolkit": {"12.9.1": toolkit}, "cupy-cuda12x": {"14": {}}, "pytest": {"9": {}}}
    assert [set(found) - {"app"} for found in planned_versions(repo, published)] == [
        set(published),
        {"pytest"},
        {"pytest"},
    ]


def test_the_toolkits_are_those_of_the_projects_torch(repo):
    started(repo, {"pyproject.toml": APP + "requires-python = '==3.12.*'\ndependencies = ['torch>=2.4']"})
    stacks = {"2.10.0": "12.8.1", "2.11.0": "13.0.2", "2.15.0": "13.2.0"}
    published = {
        "torch": {torch: {"requires": [f"cuda-toolkit=={cuda}"]} for torch, cuda in stacks.items()},
        "cuda-toolkit": {cuda: {} for cuda in stacks.values()},
    }
    assert [found["torch"] for found in planned_versions(repo, published, "--tier", "nightly")] == [
        "2.10.0",
        "2.11.0",
    ]


POETRY = """[tool.poetry]
name = 'app'
[tool.poetry.dependencies]
python = '^3.13'
torch = { version = '2.6.0' }
jax = { version = '*', optional = true }
"""


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": POETRY},
        {
            "setup.py": "setup(name='app', python_requires='>=3.13', install_requires=read())",
            "requirements.txt": "# all\n-r more.txt\ntorch==2.6.0  # why\n",
        },
    ],
)
def test_a_torch_is_seen_where_the_build_would_find_it(repo, files):
    cells, _ = started(repo, files)
    assert {(cell["row"]["PY_VER"], cell["row"]["CUDA_VER"]) for cell in cells} == {
        ("3.13", "12.4"),
        ("3.14", "12.4"),
    }
    assert list(cells[0]["sources"]) == ["own_app", "torch"]


def test_an_extra_of_a_dependency_fixes_the_major_and_one_with_no_rows_is_named(repo):
    project = "dependencies = ['jax[cuda12]']\noptional-dependencies.cuda11 = []"
    cells, said = started(repo, {"pyproject.toml": APP + project})
    assert {cell["row"]["CUDA_VER"] for cell in cells} == {"12.9.1"}
    assert "CUDA 11 has an extra or a group, but gets no rows" in said


def test_the_sources_of_uv_become_rules(repo):
    project = """dependencies = ['helper', 'private_lib', 'torch', 'odd']
[tool.uv.sources]
helper = { git = 'file:///srv/helper', tag = 'v1', subdirectory = 'py' }
private_lib = { index = 'ours' }
odd = { url = 'http://127.0.0.1:9/odd.zip' }
unused = { git = 'file:///srv/unused' }
torch = [{ index = 'torch' }]
[[tool.uv.index]]
name = 'ours'
url = 'http://127.0.0.1:9/simple'
[[tool.uv.index]]
name = 'torch'
url = 'http://127.0.0.1:9/whl/cu126'
"""
    cells, said = started(repo, {"pyproject.toml": APP + project})
    assert {cell["row"]["CUDA_VER"] for cell in cells} == {"12.6"}
    installs = json.dumps(cells[0]["steps"][0]["install"])
    for source in (
        "git+file:///srv/helper@v1#subdirectory=py",
        "127.0.0.1:9/simple",
        "127.0.0.1:9/whl/cu126",
    ):
        assert source in installs
    assert "unused" not in installs
    assert "the source of odd" in said
