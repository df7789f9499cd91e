"""`report`, and the formats and GitHub files of `list`, `plan` and `gate`, on real runs that need no GPU."""

import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import jsonschema
import pytest
from support.actions import commands_in, read_variables
from support.index import Index, write_wheels
from support.machine import ARCH, PYTHON, Machine
from support.repo import ROOT, Repo

ROW = {"ARCH": ARCH, "PY_VER": PYTHON, "CUDA_VER": "13.0.2"}
ODD = "a\n::error::b ##[warning]c </script> `d` é"
PROJECTS = {
    "app": {"1.0": {"requires": ["lib"]}},
    "lib": {"1.0": {}},
    "rare": {"1.0": {"tags": ["cp38-cp38-win32"]}},
}
JUNIT = '<testsuite><testcase name="a"/><testcase name="b"><skipped message="no GL"/></testcase></testsuite>'


def validate(document, name):
    """Users' documents may have more keys than the schema; ours may not."""

    def closed(node):
        return {"additionalProperties": False, **node} if node.get("type") == "object" else node

    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text(), object_hook=closed)
    jsonschema.validate(document, schema)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Three cells, planned into plan.json. The first two ran and passed; the third is blocked."""
    repo = Repo(tmp_path_factory.mktemp("report") / "repo")
    rows = "".join(f"    - {json.dumps({**ROW, 'KIND': kind})}\n" for kind in ("one", "two", "rare"))
    with Index(PROJECTS) as index, Index({"extra": {"2.0+cu130": {}}}) as other:
        rules = {
            "indexes": {"other": {"url": other.url}},
            "name": "{KIND} " + ODD,
            "env": {"ODD": ODD, "KIND_IS": "{KIND}"},
            "install": {
                "app": [{"when": {"KIND": "rare"}, "require": ["rare"]}, {"require": ["app"]}],
                "extra": [{"require": ["extra"], "index": "other"}],
                "own": [{"source": "main", "artifact": "own"}],
            },
            "steps": [
                {
                    "id": "test",
                    "install": ["app", "extra", "own"],
                    "run": f"echo \"$ODD\"; echo '{JUNIT}' > junit.xml; "
                    'python -c "import own"; test -z "$BREAK"',
                    "junit": "junit.xml",
                }
            ],
        }
        repo.files(f"linux:\n  pr:\n{rows}", rules=rules)
        write_wheels(repo.path / "my wheels", {"own": {"3.0": {}}})
        repo.env["PIP_INDEX_URL"] = index.url
        repo.plan = lambda *args, **options: repo.run("plan", "--wheels", "my wheels", *args, **options)
        done = repo.plan("--save", "plan.json")
        assert done.returncode == 1, done.stderr
        repo.ids = [cell["id"] for cell in json.loads((repo.path / "plan.json").read_text())["cells"]]
        assert repo.plan("--where", "KIND!=rare", "--save", "ready.json").returncode == 0
        for cell in repo.ids[:2]:
            done = run_cell(repo, cell, "results")
            assert done.returncode == 0, done.stderr
        yield repo


@pytest.fixture
def results(project, tmp_path):
    return shutil.copytree(project.path / "results", tmp_path / "results")


@pytest.fixture
def github(tmp_path):
    files = {f"GITHUB_{name}": str(tmp_path / name) for name in ("OUTPUT", "ENV", "STEP_SUMMARY")}
    return {"GITHUB_ACTIONS": "true", **files}


def run_cell(repo, cell, results, **env):
    words = ["--plan", "plan.json", "--cell", cell, "--wheels", "my wheels", "--results", results]
    return repo.run("run", *words, "--python", sys.executable, env=env)


def outcomes(repo, plan, *folders):
    code, report = repo.json("report", "--plan", plan, *folders)
    validate(report, "report")
    return code, [cell["outcome"] for cell in report["cells"]], len(report["strays"])


def test_our_json_fits_its_schemas(project):
    validate(json.loads((project.path / "plan.json").read_text()), "plan")
    validate(project.json("list")[1], "plan")
    validate(project.json("gate", "--wheels", "my wheels")[1], "plan")
    validate(json.loads(next(project.path.glob("results/*/*/result.json")).read_text()), "result")


@pytest.mark.parametrize(
    "command",
    [["list", "--rules", "examples/cuda-python/rules.yml"], ["plan", "--replay", "data/recording.json"]],
)
def test_our_own_matrix_fits_the_schema_and_the_terminal(repo, command):
    repo.path = ROOT
    validate(repo.json(*command)[1], "plan")
    assert max(map(len, repo.run(*command).stdout.splitlines())) <= 100


def test_a_blocked_cell_fails_the_report_of_a_run_that_passed(project):
    assert outcomes(project, "plan.json", "results") == (1, ["passed", "passed", "blocked"], 0)
    done = project.run("report", "--plan", "ready.json", "results")
    assert done.returncode == 0
    assert "\n  1      no GL\n           b\n" in done.stdout
    assert done.stdout.endswith("\nPassed (partial): 2 cells (2 passed)\n")


def test_cells_without_results_are_named_in_full(project):
    done = project.run("report", "--plan", "ready.json", "nowhere")
    assert (done.returncode, done.stderr) == (1, "warning: there is no folder nowhere\n")
    assert all(f" {cell}\n" in done.stdout for cell in project.ids[:2])


@pytest.mark.parametrize("keep", [0, 0.5, 0.99])
def test_a_truncated_result_fails_its_cell(project, results, keep):
    path = results / project.ids[0] / "attempt-1/result.json"
    path.write_bytes(path.read_bytes()[: int(keep * path.stat().st_size)])
    assert outcomes(project, "ready.json", results) == (1, ["damaged", "passed"], 0)
    path.rename(results / "result.json")
    assert outcomes(project, "ready.json", results) == (1, ["missing", "passed"], 1)


def test_planning_again_voids_only_the_cells_that_changed(project, tmp_path):
    plans = [tmp_path / "one.json", tmp_path / "two.json"]
    project.plan("--cell", project.ids[0], "--save", plans[0])
    with Index({"app": {"2.0": {}}}) as newer:
        project.plan("--cell", project.ids[1], "--index-url", newer.url, "--save", plans[1])
    assert outcomes(project, plans[0], "--plan", plans[1], "results") == (1, ["passed", "foreign"], 0)
    assert outcomes(project, plans[0], "results") == (1, ["passed"], 1)


def test_a_later_attempt_replaces_an_earlier_one(project, results):
    assert run_cell(project, project.ids[0], results, BREAK="1").returncode == 1
    assert outcomes(project, "ready.json", results, results) == (1, ["failed", "passed"], 0)
    assert run_cell(project, project.ids[0], results).returncode == 0
    assert outcomes(project, "ready.json", results) == (0, ["flaky", "passed"], 0)


def test_a_list_is_not_taken_for_a_plan(project, tmp_path):
    project.run("list", "--save", tmp_path / "list.json")
    done = project.run("report", "--plan", tmp_path / "list.json", "results")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == (
        f"{tmp_path}/list.json: error: this is a list of cells, not a plan\n"
        "  fix: write it with `cumatrix plan --format json`\n"
    )


def test_one_report_gives_every_format(project, github, tmp_path):
    saves = [f"--save={tmp_path}/r.{extension}" for extension in ("xml", "md", "html")]
    done = project.run("report", "--plan", "plan.json", "results", "--format", "json", *saves, env=github)
    assert json.loads(done.stdout)["cells"][0]["name"] == "one " + ODD
    assert commands_in(done.stdout) == []
    junit = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert junit.attrib == {"name": "cumatrix", "tests": "7", "failures": "1", "errors": "0", "skipped": "2"}
    assert [suite.get("name") for suite in junit] == project.ids
    assert (tmp_path / "STEP_SUMMARY").read_text() == (tmp_path / "r.md").read_text()
    assert read_variables(github["GITHUB_OUTPUT"]) == {"verdict": "failed", "partial": "false", "bisect": ""}


def test_a_plan_hands_github_its_jobs_and_annotates_the_blocked_row(project, github, tmp_path):
    workspace = {"GITHUB_WORKSPACE": str(project.path.parent)}
    done = project.plan("--format", "github", "--keep-going", env={**github, **workspace})
    assert (done.returncode, commands_in(done.stdout), done.stdout.count("\n")) == (0, [], 1)
    (annotation,) = commands_in(done.stderr)
    assert annotation.startswith("::error file=repo/ci/test-matrix.yml,line=5,title=blocked::Python ")
    outputs = read_variables(github["GITHUB_OUTPUT"])
    assert json.loads(outputs["matrix"]) == json.loads(done.stdout)
    assert [job["id"] for job in json.loads(done.stdout)["include"]] == project.ids[:2]
    assert (outputs["jobs"], outputs["affected"]) == ("2", "true")
    assert [build["PY_VER"] for build in json.loads(outputs["builds"])["include"]] == [PYTHON]
    assert not (tmp_path / "ENV").exists()


def test_with_no_ready_cell_the_matrix_is_empty_and_the_report_fails(project, tmp_path):
    done = project.plan(
        "--where", "KIND=rare", "--format=github", "--keep-going", "--save", tmp_path / "p.json"
    )
    assert (done.returncode, done.stdout) == (0, '{"include":[]}\n')
    assert " gives no job (1 blocked), and GitHub refuses an empty matrix\n" in done.stderr
    assert project.plan("--where", "KIND=rare", "--format=github").returncode == 1
    assert outcomes(project, tmp_path / "p.json", "nowhere") == (1, ["blocked"], 0)


@pytest.mark.parametrize("form", ["table", "json", "github", "markdown", "html", "env"])
def test_one_cells_variables_reach_github_whole_and_never_as_commands(project, github, form):
    done = project.run("list", "--cell", project.ids[0], "--format", form, env=github)
    assert (done.returncode, commands_in(done.stdout + done.stderr)) == (0, [])
    assert read_variables(github["GITHUB_ENV"]) == {"ODD": ODD, "KIND_IS": "one"}


def test_a_large_matrix_is_refused_only_as_a_job_matrix(repo, github):
    repo.files({"linux": {"pr": [{**ROW, "N": str(n)} for n in range(257)]}})
    assert repo.run("list", env=github).returncode == 0
    assert "matrix" not in read_variables(github["GITHUB_OUTPUT"])
    done = repo.run("list", "--format", "github", env=github)
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize("installer", [["-m", "pip", "install"], ["-m", "uv", "pip", "install"]])
@pytest.mark.parametrize("form", ["pylock", "requirements"])
def test_installers_take_our_lock_files(project, tmp_path, installer, form):
    lock = tmp_path / ("pylock.toml" if form == "pylock" else "cell.txt")
    assert project.plan("--cell", project.ids[0], "--format", form, "--out", lock).returncode == 0
    options = ["--no-deps", "--require-hashes", "--target", tmp_path / "site", "-r", lock]
    env = {**project.env, "UV_DEFAULT_INDEX": project.env["PIP_INDEX_URL"]}
    subprocess.run([sys.executable, *installer, *options], env=env, check=True, cwd=tmp_path)
    installed = sorted(path.stem for path in (tmp_path / "site").glob("*.dist-info"))
    assert installed == ["app-1.0", "extra-2.0+cu130", "lib-1.0", "own-3.0"]


def test_the_report_holds_a_suites_checks_to_the_catalogue(repo, tmp_path):
    machine = Machine(tmp_path / "machine")
    repo.files({"linux": {"pr": [{**ROW, "GPU": "h100"}]}})
    run = [machine.program, "run", "--python", sys.executable]
    subprocess.run(run, cwd=repo.path, env=repo.env, check=True, capture_output=True)
    assert outcomes(repo, "results/plan.json", "results") == (0, ["passed"], 0)
    (path,) = repo.path.glob("results/*/*/result.json")
    result = json.loads(path.read_text())
    validate(result, "result")
    checks = result["steps"][0]["checks"]
    checks[:] = [check for check in checks if (check["id"], check["route"]) != ("tma.edges", "embedded")]
    path.write_text(json.dumps(result))
    code, report = repo.json("report", "--plan", "results/plan.json", "results")
    assert (code, report["cells"][0]["reasons"]) == (
        1,
        ["step test: failed\n  tma.edges (embedded) had to run and did not: it has no result"],
    )
