"""The reusable workflow, the examples and the adoption guide, on a simulated GitHub and GPU."""

import base64
import functools
import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml
from support.actions import BASH, Run, commands_in
from support.index import File, Index, Response, build_wheel, digest
from support.machine import ARCH, PYTHON, Machine
from support.release import COMMIT, REPOSITORY, TAG, Release
from support.repo import ROOT
from support.sources import sdist_of

OTHER_ARCH = "arm64" if ARCH == "amd64" else "amd64"
GUIDE = (ROOT / "docs/github-actions.md").read_text()
WORKFLOWS = sorted(ROOT.glob("examples/workflows/*.yml"))
OWN_WORKFLOWS = sorted(ROOT.glob(".github/workflows/*.yml"))
PYPROJECT = """
    [build-system]
    requires = []
    build-backend = "backend"
    backend-path = ["."]

    [project]
    name = "my-extension"
    version = "1.0"
    dependencies = ["numpy"]
"""
BACKEND = """
    import shutil

    def build_wheel(folder, *_, **__):
        shutil.copy("my_extension-1.0-py3-none-any.whl", folder)
        return "my_extension-1.0-py3-none-any.whl"
"""
# It fails while the file that $FAIL names exists, and removes it.
PYTEST = """#!/bin/sh
echo '::error::printed by a test'
echo '<testsuite><testcase name="a"/></testsuite>' > junit.xml
python -c 'import my_extension, numpy' && ! rm "$FAIL" 2>/dev/null
"""
PUBLISHED = {
    "numpy": {"2.0": {}},
    "pytest": {"9.0": {"contents": {"pytest-9.0.data/scripts/pytest": PYTEST}}},
    "cuda-toolkit": {version: {"extras": ["nvrtc"]} for version in ("12.9.1", "13.0.2")},
}


@pytest.fixture
def index():
    with Index(PUBLISHED) as served:
        yield served


@pytest.fixture
def adopted(repo, index, tmp_path):
    """A small project whose owner did what the guide says."""
    program = Machine(tmp_path / "machine").program
    repo.write("pyproject.toml", PYPROJECT)
    repo.write("backend.py", BACKEND)
    wheel = build_wheel("my-extension", "1.0", "py3-none-any", {"requires": ["numpy"]})
    repo.write(wheel.name, wheel.data)
    repo.env.update(PIP_INDEX_URL=index.url, PIP_NO_CACHE_DIR="1", FAIL=str(tmp_path / "fail"))
    for name, text in re.findall(r"```yaml\n# (\S+\.yml)\n(.*?)```", GUIDE, re.S):
        repo.write(name, text.replace("'3.12'", f"'{PYTHON}'").replace("amd64", ARCH))
    env = {**repo.env, "PATH": f"{program.parent}{os.pathsep}{repo.env['PATH']}"}
    for script in re.findall(r"```sh\n(cumatrix .*?)```", GUIDE, re.S):
        subprocess.run([*BASH, script], cwd=repo.path, env=env, check=True)
    with Release(tmp_path / "release", program) as release:
        repo.env["GITHUB_SERVER_URL"] = release.origin
        yield repo


def add_to_call(repo, *lines):
    with (repo.path / ".github/workflows/test.yml").open("a") as caller:
        caller.writelines(f"    {line}\n" for line in lines)


def commit_files_where_a_run_might_put_its_own(repo):
    stale = build_wheel("my-extension", "1.0.1", "py3-none-any", {})
    for folder in ("dist", "built"):
        repo.write(f"{folder}/{stale.name}", stale.data)
    repo.write("results/benchmark/result.json", {"gflops": 3})


def test_the_guide_shows_the_example_and_all_name_this_release():
    example = (ROOT / "examples/workflows/test.yml").read_text()
    assert f"# .github/workflows/test.yml\n{example}```" in GUIDE
    texts = [path.read_text() for path in (*WORKFLOWS, ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    assert set(re.findall(rf"{REPOSITORY}\S*@(v[\d.]*\d)", "".join(texts))) == {TAG}


def test_init_writes_the_example_with_the_folders_as_text(repo):
    folder = "a: ${{ b }}\n#c"
    repo.write(f"{folder}/pyproject.toml", "[project]\nname = 'one'")
    assert "cumatrix.yml, replace OWNER/cumatrix with the GitHub repository" in repo.run("init").stdout
    written = yaml.safe_load((repo.path / ".github/workflows/cumatrix.yml").read_text())
    example = yaml.safe_load((ROOT / "examples/workflows/test.yml").read_text())
    build = written["jobs"]["cumatrix"].pop("with")["build"]
    del example["jobs"]["cumatrix"]["with"]
    assert written == example
    assert "${{" not in build
    assert shlex.split(build)[-2:] == ["dist", f"./{folder}"]


def test_the_guide_leads_to_a_passing_workflow_and_a_rerun_marks_a_flaky_cell(adopted, tmp_path):
    (tmp_path / "fail").touch()
    commit_files_where_a_run_might_put_its_own(adopted)
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    first = run.start()
    assert list(first.values())[:5] == ["success", "success", "success", "failure", "failure"], run.log()
    assert [(job.runner, job.failed) for job in run.jobs["test"]] == [
        (f"linux-{ARCH}-gpu-h100", True),
        (f"linux-{ARCH}-gpu-h100", False),
    ]
    assert list(run.start().values()) == ["success"] * 5 + ["skipped"] * 3, run.log()
    assert run.jobs["report"][0].summary.startswith("## ✅ Passed: 2 cells (1 passed, 1 flaky)\n")
    assert sorted(run.artifacts["cumatrix-report"]) == ["report.html", "report.json", "report.xml"]
    assert list(run.artifacts["cumatrix-dist"]) == ["my_extension-1.0-py3-none-any.whl"]
    assert all(name.startswith("cumatrix-") for name in run.artifacts)
    log = run.jobs["test"][0].log
    assert "printed by a test" in log
    assert {re.match(r"::\w+", line)[0] for line in commands_in(log)} == {"::group", "::endgroup"}


def test_a_blocked_cell_fails_the_report_and_stops_no_other(adopted, index):
    index.remove("cuda_toolkit-12.9.1-py3-none-any.whl")
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    assert list(run.start().values())[:5] == ["success", "success", "success", "success", "failure"], (
        run.log()
    )
    assert len(run.jobs["test"]) == 1
    assert "::error file=ci/test-matrix.yml,line=3,title=blocked::" in run.jobs["precheck"][0].log
    assert run.jobs["report"][0].summary.startswith("## ❌ Failed: 2 cells (1 passed, 1 blocked)\n")


def test_the_inputs_reach_their_jobs_and_a_job_that_fails_after_its_cell_passed_fails_the_report(adopted):
    matrix = adopted.path / "ci/test-matrix.yml"
    matrix.write_text(matrix.read_text().replace("pull-request:", "weekly:"))
    adopted.write("held $back.txt", "numpy<3")
    add_to_call(
        adopted,
        '    echo "$GREETING $BUILD_PACKAGE"',
        '  before-build: echo GREETING=built >> "$GITHUB_ENV"',
        "  tier: weekly",
        "  options: --where CUDA_VER=13.* --constraint 'held $back.txt'",
    )
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    run.workflow["jobs"]["test"]["steps"].append({"run": "false"})
    assert list(run.start().values())[3:5] == ["failure", "failure"], run.log()
    assert "built my-extension\n" in run.jobs["build"][0].log
    assert re.match("## ✅ Passed.*: 1 cell", run.jobs["report"][0].summary)


def test_the_report_fails_on_the_plan_of_another_call(adopted):
    caller = adopted.path / ".github/workflows/test.yml"
    caller.write_text(re.sub("python -m pip.*", "mkdir dist && cp *.whl dist", caller.read_text()))
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    run.workflow["jobs"]["test"]["steps"] = [{"uses": "other/call"}]
    run.actions["other/call"] = lambda *_: run.artifacts["cumatrix-plan"].update({"plan.json": b"{}"})
    assert list(run.start().values())[3:5] == ["success", "failure"], run.log()
    assert "::error::The plan was replaced." in run.jobs["report"][0].log


def test_a_red_night_after_a_green_one_names_the_release(adopted, index, tmp_path):
    gh = tmp_path / "tools/gh"
    gh.parent.mkdir()
    gh.write_text('#!/bin/sh\ncase "$*" in *"--workflow test.yml "*) echo 41 ;; esac\n')
    gh.chmod(0o755)
    env = {**adopted.env, "PATH": f"{gh.parent}{os.pathsep}{adopted.env['PATH']}"}
    env["GITHUB_WORKFLOW_REF"] = "some/one/.github/workflows/test.yml@refs/heads/main"
    matrix = adopted.path / "ci/test-matrix.yml"
    matrix.write_text(matrix.read_text().partition("  nightly:")[0].replace("pull-request:", "nightly:"))
    # The index is a private one, so each job that asks it shows that it has the secret.
    login = "Basic " + base64.b64encode(b"ci:hunter2").decode()
    index.fault = lambda request, _: None if request.headers.get("authorization") == login else Response(401)
    add_to_call(adopted, "secrets:", "  netrc: ${{ secrets.LOGINS }}")
    secrets = {"LOGINS": "machine 127.0.0.1 login ci password hunter2"}
    workflow = adopted.path / ".github/workflows/test.yml"
    night = functools.partial(Run, workflow, adopted.path, env, event="schedule", secrets=secrets)
    green = night()
    assert list(green.start().values()) == ["success"] * 5 + ["skipped"] * 3, green.log()
    broken = {"contents": {"numpy/__init__.py": "raise ImportError"}}
    for version, release in (("2.1", {}), ("2.2", broken), ("2.3", broken)):
        index.add("numpy", build_wheel("numpy", version, "py3-none-any", release))
    red = night(earlier={"41": green})
    assert list(red.start().values())[3:] == ["failure"] * 2 + ["success"] * 3, red.log()
    assert len(red.jobs["bisect"]) == 1
    assert "numpy 2.2; 2.1 passes" in red.jobs["cause"][0].summary
    assert b"numpy 2.2; 2.1 passes" in red.artifacts["cumatrix-report"]["report.html"]


def test_precheck_lints(adopted):
    with (adopted.path / "ci/rules.yml").open("a") as rules:
        rules.write("coverage: [{ name: an L4 is tested, each: { os: linux }, has: { GPU: l4 } }]\n")
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    assert list(run.start().values())[:5] == ["failure", "skipped", "skipped", "skipped", "failure"], (
        run.log()
    )
    assert "an L4 is tested" in run.jobs["precheck"][0].log


def test_a_cancelled_job_leaves_its_result_and_nothing_else(adopted):
    # GitHub signals the step's own process, which is cumatrix only if the shell made way for it.
    rules = adopted.path / "ci/rules.yml"
    rules.write_text(
        re.sub("run: pytest.*", "run: kill -INT $(cat $RUNNER_TEMP/step); sleep 60", rules.read_text())
    )
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    [step] = (step for step in run.workflow["jobs"]["test"]["steps"] if "cumatrix run" in step.get("run", ""))
    step["run"] = "echo $$ > $RUNNER_TEMP/step\n" + step["run"]
    run.start()
    assert "2 cells (2 cancelled)" in run.jobs["report"][0].summary, run.log()
    assert not list(run.jobs["test"][0].env["RUNNER_TEMP"].glob("cumatrix-*"))


def test_the_report_fails_when_there_is_no_plan(adopted):
    adopted.write("ci/rules.yml", "runer: x\n")
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    assert list(run.start().values())[:5] == ["failure", "skipped", "skipped", "skipped", "failure"], (
        run.log()
    )
    assert "::error file=ci/rules.yml,line=1::" in run.jobs["precheck"][0].log


def test_a_pull_request_does_not_pass_on_the_code_of_its_base(adopted):
    caller = adopted.path / ".github/workflows/test.yml"
    run = Run(caller, adopted.path, adopted.env, event="pull_request_target")
    assert run.start()["report"] == "failure"
    assert "Use pull_request." in run.jobs["precheck"][0].log


def test_rules_with_no_runner_start_no_job_and_with_no_artifact_release_nothing(adopted):
    adopted.write("ci/rules.yml", "steps: [{ id: test, run: 'true' }]")
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    assert list(run.start().values())[:5] == ["success", "skipped", "failure", "skipped", "failure"]
    assert "::error::A cell has no runner." in run.jobs["plan"][0].log
    run = Run(ROOT / "examples/workflows/release.yml", adopted.path, adopted.env)
    assert run.start()["precheck"] == "failure"
    assert "::error::There is no wheel to build." in run.log()


@pytest.mark.parametrize("workflow", [".github/workflows/test.yml", "examples/workflows/release.yml"])
def test_of_several_builds_of_a_wheel_the_oldest_pythons_is_kept(repo, workflow):
    for python in ("3.10", "3.14", "3.9", "3.11", "3.12"):
        repo.write(f"cumatrix-built/app-linux-64-py{python}-0a/app.whl", python)
    jobs = yaml.safe_load((ROOT / workflow).read_text())["jobs"].values()
    [script] = (step["run"] for job in jobs for step in job["steps"] if "Gather" in step.get("name", ""))
    subprocess.run([*BASH, script], cwd=repo.path, check=True)
    assert (repo.path / "cumatrix-dist/app.whl").read_text() == "3.9"


def test_a_release_is_gated_published_and_confirmed(adopted, index):
    def publish(job, inputs):
        for path in job.workspace.glob("dist/*"):
            index.add("my-extension", File(path.name, digest(path.read_bytes()), path.read_bytes()))

    matrix = adopted.path / "ci/test-matrix.yml"
    matrix.write_text(re.sub("ARCH: arm64(?=.*gh200)", f"ARCH: {OTHER_ARCH}", matrix.read_text()))
    commit_files_where_a_run_might_put_its_own(adopted)
    actions = {"pypa/gh-action-pypi-publish": publish}
    release = functools.partial(Run, ROOT / "examples/workflows/release.yml", adopted.path, actions=actions)
    run = release({**adopted.env, "GITHUB_REF_NAME": "v1.1"})
    assert (run.start()["publish"], "the tag v1.1 is of version 1.1" in run.log()) == ("skipped", True)
    run = release({**adopted.env, "GITHUB_REF_NAME": "v1.0"})
    assert set(run.start().values()) == {"success"}, run.log()
    summary = run.jobs["gate"][0].summary
    assert summary.startswith("## ✅ Go: ")
    # One platform is built for the nightly tier alone, and its wheel is uploaded too.
    assert {"### gate, linux-64", "### gate, linux-aarch64"} <= set(summary.splitlines())
    assert "my_extension-1.0-py3-none-any.whl" in index.files


def test_a_built_dependency_reaches_the_cells_and_is_not_published(adopted, index):
    index.add("stats", sdist_of("stats", "1"))
    rules = adopted.path / "ci/rules.yml"
    text = rules.read_text().replace("pyproject: pyproject.toml", "from: .")
    rules.write_text(text.replace("{ require: pytest }", "{ require: pytest, artifact: stats, from: sdist }"))
    matrix = adopted.path / "ci/test-matrix.yml"
    matrix.write_text(re.sub(r".*12\.9\.1.*\n", "", matrix.read_text().partition("  nightly:")[0]))
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    assert set(run.start().values()) - {"skipped"} == {"success"}, run.log()
    assert len(run.jobs["build"]) == 2

    uploaded = []
    actions = {"pypa/gh-action-pypi-publish": lambda job, _: uploaded.extend(job.workspace.glob("dist/*"))}
    run = Run(
        ROOT / "examples/workflows/release.yml",
        adopted.path,
        {**adopted.env, "GITHUB_REF_NAME": "v1.0"},
        actions,
    )
    del run.workflow["jobs"]["confirm"]
    assert set(run.start().values()) == {"success"}, run.log()
    assert [path.name for path in uploaded] == ["my_extension-1.0-py3-none-any.whl"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH; conda-forge has it")
def test_actionlint_finds_nothing(repo):
    repo.write(".git/HEAD", "")
    repo.write("action.yml", (ROOT / "action.yml").read_bytes())
    # It does not know `$/`, and checks the inputs only of what is called by its path.
    for prefix, paths in (("", OWN_WORKFLOWS), ("example-", WORKFLOWS)):
        for path in paths:
            text = re.sub(rf"uses: (?:\$/\.|{REPOSITORY}/?(\S*)@\S+)", r"uses: ./\1", path.read_text())
            repo.write(f".github/workflows/{prefix}{path.name}", text)
    done = subprocess.run(["actionlint"], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_zizmor_finds_nothing(repo):
    # It asks for commits in the place of tags, and a release's own files cannot name its commit.
    pinned = [repo.write(path.name, path.read_text().replace(f"@{TAG}", f"@{COMMIT}")) for path in WORKFLOWS]
    command = ["zizmor", "--offline", "--strict-collection", ROOT / "action.yml", *pinned, *OWN_WORKFLOWS]
    done = subprocess.run(command, env=repo.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
