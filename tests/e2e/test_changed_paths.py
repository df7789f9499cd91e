import json
import subprocess

import pytest
from support.cells import linux, row
from support.index import write_wheels
from support.machine import Runner

RULES = """
packages:
  base: { path: base, pyproject: '', tests: base/tests }
  app: { path: app, pyproject: '', needs: base }
install: { base: { artifact: base }, app: { artifact: app } }
steps:
  - { id: base, install: base, dir: base, run: pytest }
  - { id: app, when: { os: linux }, install: [base, app], dir: app, run: pytest }
changes:
  ignore: ['*.md']
  only: [{ paths: '*.ps1', when: { os: windows } }]
"""
ALL = {"linux": ["base", "app"], "windows": ["base"]}


def git(repo, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=repo.path, check=True, capture_output=True)


def commit(repo, *paths):
    for path in paths:
        repo.write(path, "changed")
    git(repo, "add", "-A")
    git(repo, "commit", "-m", "change")


@pytest.fixture
def branch(repo):
    git(repo.files({**linux(), "windows": {"pr": [row()]}}, rules=RULES), "init", "-b", "main")
    commit(repo, "base/old.py")
    git(repo, "checkout", "-b", "topic")
    return repo


def running(repo, *options):
    cells = repo.json("list", "--changed-since", "main", *options)[1]["cells"]
    return {cell["os"]: [step["id"] for step in cell["steps"] if "run" in step] for cell in cells}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("base/é b.py", ALL),
        ("base/tests/test_a.py", {"linux": ["base"], "windows": ["base"]}),
        ("app/a.py", {"linux": ["app"]}),
        ("tools/driver.ps1", {"windows": ["base"]}),
        ("application/a.py", ALL),
        ("app/README.md", {}),
    ],
)
def test_a_change_keeps_the_steps_that_it_can_affect(branch, path, expected):
    commit(branch, path)
    assert running(branch) == expected


def test_explain_says_that_its_cell_is_left_out(branch):
    commit(branch, "app/a.py")
    done = branch.run("explain", "windows", "--changed-since", "main")
    assert done.returncode == 2
    assert "it leaves this cell out: the change affects only app" in done.stderr


def test_a_step_that_is_left_out_still_installs_and_the_plan_says_why(branch):
    commit(branch, "app/a.py")
    plan = branch.json("list", "--changed-since", "main")[1]
    assert plan["cells"][0]["steps"][0]["install"][0]["group"] == "base"
    assert [(item.get("step"), item["reason"]) for item in plan["left_out"]] == [
        ("base", "the change affects only app"),
        (None, "the change affects only app"),
    ]


def test_a_step_that_is_left_out_is_installed_and_not_passed(tmp_path):
    runner = Runner(tmp_path)
    rules = RULES.replace("run: pytest", "run: python -c 'import app; import base'")
    write_wheels(runner.path / "dist", {"base": {"1": {}}, "app": {"1": {}}})
    runner.plan(rules, options=["--wheels", "dist"])
    git(runner, "init", "-b", "main")
    commit(runner, "app/a.py")
    runner.write("app/a.py", "changed again")
    runner.plan(rules, options=["--wheels", "dist", "--changed-since", "main"])
    done = runner.run_plan("--wheels", "dist")
    assert [step["outcome"] for step in done.result["steps"]] == ["installed", "passed"]
    assert "  base: installed in " in done.stdout
    report = ["report", "--plan", "plan.json", "results"]
    page = runner.run(*report, "--format", "html")
    assert (page.returncode, '["base",{"text":"installed"' in page.stdout) == (0, True)

    done.result["steps"][1]["outcome"] = "installed"
    next(runner.path.glob("results/*/*/result.json")).write_text(json.dumps(done.result))
    assert runner.run(*report).returncode == 1


def test_a_move_counts_at_both_ends_and_the_base_moving_on_does_not(branch):
    git(branch, "checkout", "main")
    commit(branch, "elsewhere.txt")
    git(branch, "checkout", "topic")
    commit(branch, "README.md")
    assert running(branch) == {}
    git(branch, "mv", "base/old.py", "notes.md")
    assert running(branch) == ALL


def test_nothing_affected_is_a_success_that_a_workflow_can_test_for(branch, tmp_path):
    commit(branch, "README.md")
    arguments = ["--changed-since", "main", "--format", "github", "--save", "plan.json"]
    done = branch.run("plan", *arguments, env={"GITHUB_OUTPUT": str(tmp_path / "output")})
    assert (done.returncode, done.stdout) == (0, '{"include":[]}\n')
    assert "jobs=0" in (tmp_path / "output").read_text().splitlines()
    assert branch.run("report", "--plan", "plan.json", "results").returncode == 0


@pytest.mark.parametrize("ref", ["absent", "--output=x"])
def test_a_ref_that_git_lacks_is_bad_input(branch, ref):
    done = branch.run("list", f"--changed-since={ref}")
    assert done.returncode == 2
    assert "fetch-depth: 0" in done.stderr


def test_untracked_files_count_in_a_package_but_a_jobs_own_do_not(branch):
    commit(branch, "README.md")
    branch.write("plan.json", "")
    branch.write("base/dist/base.whl", "")
    assert running(branch) == {}
    branch.write("app/new.py", "")
    assert running(branch) == {"linux": ["app"]}


def test_an_ignored_file_counts_where_a_package_links_to_it(branch):
    branch.write("app/a.py", "")
    (branch.path / "app/notes.py").symlink_to("../notes.md")
    commit(branch)
    git(branch, "branch", "--force", "main")
    commit(branch, "notes.md")
    assert running(branch) == {"linux": ["app"]}


def test_the_base_itself_runs_everything_whatever_a_build_left(branch):
    assert running(branch) == ALL
    branch.write("app/generated.py", "")
    assert running(branch) == ALL


def test_a_plan_that_lost_steps_is_partial(branch):
    commit(branch, "app/a.py")
    plan = branch.json("list", "--changed-since", "main")[1]
    assert (plan["partial"], plan["selection"]) == (True, "--changed-since main")


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_file_that_git_does_not_watch_still_counts(branch, mark):
    commit(branch, "README.md")
    git(branch, "update-index", mark, "base/old.py")
    assert running(branch) == {}
    branch.write("base/old.py", "edited")
    assert running(branch) == ALL


def test_a_submodule_that_git_is_told_to_ignore_still_counts(branch):
    commit(branch, "README.md")
    (branch.path / "app/vendored").mkdir(parents=True)
    git(branch, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},app/vendored")
    git(branch, "commit", "-m", "move")
    git(branch, "config", "diff.ignoreSubmodules", "all")
    assert running(branch) == {"linux": ["app"]}


@pytest.mark.parametrize(
    ("metadata", "wheel_needs", "reached"),
    [
        ("dependencies = ['numpy']", None, False),
        ("dependencies = ['Base>=1']", None, True),
        ("dependencies = ['base-cu13']", None, True),
        ("optional-dependencies.all = ['base']", None, True),
        ("[build-system]\nrequires = ['base']", None, True),
        ("[dependency-groups]\ntest = ['base']", None, True),
        ("dynamic = ['dependencies']", None, True),
        ("dynamic = ['dependencies']", ["base"], True),
        ("dynamic = ['dependencies']", [], False),
    ],
)
def test_a_package_needs_what_its_metadata_says(branch, metadata, wheel_needs, reached):
    rules = RULES.replace(", pyproject: '', needs: base", "").replace("[base, app]", "app")
    branch.files(rules=rules).write("app/pyproject.toml", f"[project]\nname = 'app'\n{metadata}\n")
    commit(branch)
    git(branch, "branch", "--force", "main")
    commit(branch, "base/new.py")
    wheels = []
    if wheel_needs is not None:
        write_wheels(branch.path / "dist", {"app": {"1.0": {"requires": wheel_needs}}})
        wheels = ["--wheels", "dist"]
    assert running(branch, *wheels)["linux"] == ["base", "app"][: 1 + reached]
