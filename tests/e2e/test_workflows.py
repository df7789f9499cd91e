"""The action, the example workflows and the adoption guide, on a simulated GitHub and GPU."""

import functools
import os
import re
import shutil
import subprocess
import sys

import pytest
from support.actions import BASH, Run, commands_in
from support.index import File, Index, build_wheel, digest, write_wheels
from support.machine import ARCH, PYTHON, Machine
from support.repo import ROOT
from support.sources import sdist_of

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


def cumatrix_wheel(folder, program):
    """A wheel laid out as the real one, whose cumatrix starts `program`."""
    scripts = {"cumatrix-1.0.data/scripts/cumatrix": f'#!/bin/sh\nexec {program} "$@"\n'}
    return write_wheels(folder, {"cumatrix": {"1.0": {"contents": scripts}}})[0]


@pytest.fixture
def index():
    with Index(PUBLISHED) as served:
        yield served


@pytest.fixture
def adopted(repo, index, tmp_path):
    """A small project whose owner did what the guide says."""
    program = Machine(tmp_path / "machine").program
    checkout = tmp_path / "cumatrix"
    cumatrix_wheel(checkout / "dist", program)
    for name in ("action.yml", "examples"):
        (checkout / name).symlink_to(ROOT / name)
    repo.write("pyproject.toml", PYPROJECT)
    repo.write("backend.py", BACKEND)
    wheel = build_wheel("my-extension", "1.0", "py3-none-any", {"requires": ["numpy"]})
    repo.write(wheel.name, wheel.data)
    repo.env.update(PIP_INDEX_URL=index.url, PIP_NO_CACHE_DIR="1", FAIL=str(tmp_path / "fail"))
    for name, text in re.findall(r"```yaml\n# (ci/\S+)\n(.*?)```", GUIDE, re.S):
        repo.write(name, text.replace("'3.12'", f"'{PYTHON}'").replace("amd64", ARCH))
    env = {**repo.env, "CUMATRIX": checkout, "PATH": f"{program.parent}{os.pathsep}{repo.env['PATH']}"}
    for script in re.findall(r"```sh\n((?:mkdir|cumatrix) .*?)```", GUIDE, re.S):
        subprocess.run([*BASH, script], cwd=repo.path, env=env, check=True)
    return repo


def test_the_guide_leads_to_a_passing_workflow_and_a_rerun_marks_a_flaky_cell(adopted, tmp_path):
    (tmp_path / "fail").touch()
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    first = run.start()
    assert list(first.values())[:5] == ["success", "success", "success", "failure", "failure"], run.log()
    assert [(job.runner, job.failed) for job in run.jobs["test"]] == [
        (f"linux-{ARCH}-gpu-h100", True),
        (f"linux-{ARCH}-gpu-h100", False),
    ]
    assert list(run.start().values()) == ["success"] * 5 + ["skipped"] * 3, run.log()
    assert run.jobs["report"][0].summary.startswith("## ✅ Passed: 2 cells (1 passed, 1 flaky)\n")
    assert sorted(run.artifacts["report"]) == ["report.html", "report.json", "report.xml"]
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


def test_the_report_fails_when_a_job_fails_after_its_cell_passed(adopted):
    run = Run(adopted.path / ".github/workflows/test.yml", adopted.path, adopted.env)
    run.workflow["jobs"]["test"]["steps"].append({"run": "false"})
    assert list(run.start().values())[3:5] == ["failure", "failure"], run.log()
    assert "Passed: 2 cells" in run.jobs["report"][0].summary


def test_a_red_night_after_a_green_one_names_the_release(adopted, index, tmp_path):
    gh = tmp_path / "tools/gh"
    gh.parent.mkdir()
    gh.write_text("#!/bin/sh\necho 41\n")
    gh.chmod(0o755)
    env = {**adopted.env, "PATH": f"{gh.parent}{os.pathsep}{adopted.env['PATH']}"}
    matrix = adopted.path / "ci/test-matrix.yml"
    matrix.write_text(matrix.read_text().partition("  nightly:")[0].replace("pull-request:", "nightly:"))
    workflow = adopted.path / ".github/workflows/test.yml"
    green = Run(workflow, adopted.path, env, event="schedule")
    assert list(green.start().values()) == ["success"] * 5 + ["skipped"] * 3, green.log()
    broken = {"contents": {"numpy/__init__.py": "raise ImportError"}}
    for version, release in (("2.1", {}), ("2.2", broken), ("2.3", broken)):
        index.add("numpy", build_wheel("numpy", version, "py3-none-any", release))
    red = Run(workflow, adopted.path, env, event="schedule", earlier={"41": green})
    assert list(red.start().values())[3:] == ["failure"] * 2 + ["success"] * 3, red.log()
    assert len(red.jobs["bisect"]) == 1
    assert "numpy 2.2; 2.1 passes" in red.jobs["cause"][0].summary
    assert b"numpy 2.2; 2.1 passes" in red.artifacts["report"]["report.html"]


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


def test_a_release_is_gated_published_and_confirmed(adopted, index):
    def publish(job, inputs):
        for path in job.workspace.glob("dist/*"):
            index.add("my-extension", File(path.name, digest(path.read_bytes()), path.read_bytes()))

    matrix = adopted.path / "ci/test-matrix.yml"
    matrix.write_text(matrix.read_text().partition("  nightly:")[0])
    actions = {"pypa/gh-action-pypi-publish": publish}
    release = functools.partial(Run, ROOT / "examples/workflows/release.yml", adopted.path, actions=actions)
    run = release({**adopted.env, "GITHUB_REF_NAME": "v1.1"})
    assert (run.start()["publish"], "the tag v1.1 is of version 1.1" in run.log()) == ("skipped", True)
    run = release({**adopted.env, "GITHUB_REF_NAME": "v1.0"})
    assert set(run.start().values()) == {"success"}, run.log()
    assert run.jobs["gate"][0].summary.startswith("## ✅ Go: 3 cells (3 ready)\n")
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


def make_checkout(folder, env):
    """A git repository shaped like ours, whose build is quick."""
    (folder / "scripts").mkdir(parents=True)
    (folder / "include/cumatrix").mkdir(parents=True)
    (folder / "include/cumatrix/a.hpp").touch()
    shutil.copy(ROOT / "action.yml", folder)
    (folder / "scripts/build").write_text('#!/bin/sh\ncd "${0%/*}/.."\ninstall -D /bin/true build/cumatrix\n')
    (folder / "scripts/build").chmod(0o755)
    git = functools.partial(subprocess.run, cwd=folder, env=env, check=True, capture_output=True)
    for words in ("init", "add .", "-c user.name=test -c user.email=test@invalid commit -m test", "tag v1"):
        git(["git", *words.split()])


@pytest.mark.parametrize("kind", ["wheel", "git", "git at a tag", "own checkout"])
def test_the_action_installs_from_each_kind_of_source(repo, tmp_path, kind):
    checkout = tmp_path / "a@b"
    make_checkout(checkout, repo.env)
    shutil.copytree(checkout, tmp_path / "plain")
    source = {
        "wheel": str(cumatrix_wheel(tmp_path / "some wheels", "true")),
        "git": f"git+{(tmp_path / 'plain').as_uri()}",
        "git at a tag": f"git+file://{checkout}@v1",
        "own checkout": "",
    }[kind]
    run = Run(WORKFLOWS[0], repo.path, repo.env)
    job = run.new_job()
    outputs = run.composite(job, checkout, {"source": source})
    assert not job.failed, job.log
    assert shutil.which("cumatrix", path=job.env["PATH"]) == outputs["path"] + "/cumatrix"


def test_the_action_needs_no_pip_where_there_is_uv(repo, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    run = Run(WORKFLOWS[0], repo.path, {**repo.env, "PATH": f"{tmp_path}/bare/bin:{repo.env['PATH']}"})
    job = run.new_job()
    run.composite(job, ROOT, {"source": str(cumatrix_wheel(tmp_path / "wheels", "true").parent)})
    assert not job.failed, job.log


def test_a_copy_of_the_action_never_builds_the_users_repository(repo):
    repo.write("action.yml", (ROOT / "action.yml").read_bytes())
    run = Run(WORKFLOWS[0], repo.path, repo.env)
    job = run.new_job()
    run.composite(job, repo.path, {"source": ""})
    assert job.failed
    assert (
        job.log
        == "::error::this is no checkout of cumatrix: give the action a wheel or its git URL as 'source'\n"
    )


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH; conda-forge has it")
def test_actionlint_finds_nothing(repo):
    repo.write(".git/HEAD", "")
    repo.write(".github/actions/cumatrix/action.yml", (ROOT / "action.yml").read_bytes())
    shutil.copytree(ROOT / ".github/workflows", repo.path / ".github/workflows")
    for path in WORKFLOWS:
        shutil.copy(path, repo.path / f".github/workflows/example-{path.name}")
    done = subprocess.run(["actionlint"], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_zizmor_finds_nothing(repo):
    command = ["zizmor", "--offline", "--strict-collection", ROOT / "action.yml", *WORKFLOWS, *OWN_WORKFLOWS]
    done = subprocess.run(command, env=repo.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
