import subprocess

import pytest
from support.cells import linux, row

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


def running(repo):
    cells = repo.json("list", "--changed-since", "main")[1]["cells"]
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


def test_a_move_counts_at_both_ends_and_the_base_moving_on_does_not(branch):
    git(branch, "checkout", "main")
    commit(branch, "elsewhere.txt")
    git(branch, "checkout", "topic")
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
