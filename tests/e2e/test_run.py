"""`run` installs exactly the plan's files, with the real uv and pip."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.index import Index, Response, write_wheels
from support.machine import PYTHON, Runner

PROJECTS = {"app": {"1.0": {"requires": ["lib"]}}, "lib": {"1.0": {}, "2.0": {}}}
SHOW_LIB = "python -c 'import app, lib; print(\"lib is\", lib.__version__)'"
RULES = {
    "install": {"app": [{"require": ["app"]}]},
    "steps": [{"id": "test", "install": ["app"], "run": SHOW_LIB}],
}
ARTIFACT_RULES = {**RULES, "install": {"app": [{"source": "main", "artifact": "app"}]}}


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


@pytest.fixture
def index(runner):
    with Index(PROJECTS) as served:
        runner.env["PIP_INDEX_URL"] = served.url
        yield served


def ending(done):
    return done.returncode, done.result["outcome"], done.result.get("reason")


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_installs_the_planned_files_whatever_has_changed_since(runner, index, installer):
    [cell] = runner.plan(RULES)
    index.publish({"lib": {"3.0": {}}})
    write_wheels(runner.path / "links", {"lib": {"4.0": {}}})
    runner.write("decoy/lib.py", "__version__ = 'decoy'")
    runner.write("uv.toml", "[pip]\ntarget = 'elsewhere'\n")
    runner.write("pip.conf", "[install]\ntarget = elsewhere\n")
    settings = {
        "PIP_FIND_LINKS": "links",
        "PIP_USER": "1",
        "PIP_CONFIG_FILE": str(runner.path / "pip.conf"),
        "UV_CONSTRAINT": "absent.txt",
        "PYTHONPATH": str(runner.path / "decoy"),
    }
    done = runner.run_plan("--installer", installer, env=settings)
    assert ending(done) == (0, "passed", None), done.stderr
    assert "lib is 2.0\n" in done.stderr
    assert done.result["installed"] == {"app": "1.0", "lib": "2.0"}
    assert (done.result["installer"], done.result["digest"]) == (installer, cell["digest"])
    assert list(Path(runner.env["TMPDIR"]).glob("*/")) == []
    assert runner.run("report", "--plan", "plan.json", "results").returncode == 0


def test_pip_serves_where_there_is_no_uv(runner, index):
    runner.plan({**RULES, "steps": [{"id": "test", "install": ["app"]}]})
    done = runner.run_plan("--python", sys.executable, env={"PATH": str(runner.path)})
    assert (done.returncode, done.result["installer"]) == (0, "pip"), done.stderr


def test_a_later_step_replaces_what_its_requirements_force(runner, index):
    runner.plan(
        {
            "install": {"app": [{"require": ["app"]}], "old": [{"require": ["lib<2"]}]},
            "steps": [
                {"id": "a", "install": ["app"], "run": SHOW_LIB},
                {"id": "b", "install": ["old"], "run": SHOW_LIB},
            ],
        }
    )
    done = runner.run_plan()
    assert [line for line in done.stderr.splitlines() if line.startswith("lib is")] == [
        "lib is 2.0",
        "lib is 1.0",
    ]
    assert done.result["installed"] == {"app": "1.0", "lib": "1.0"}


def test_downloads_serve_later_runs_and_each_attempt_is_kept(runner, index):
    [cell] = runner.plan(RULES)
    assert runner.run_plan().result["attempt"] == 1
    index.requests.clear()
    assert runner.run_plan("--offline").result["attempt"] == 2
    assert runner.run_plan(env={"GITHUB_RUN_ATTEMPT": "5"}).result["attempt"] == 5
    assert index.requests == []
    attempts = sorted((runner.path / "results" / cell["id"]).glob("*/result.json"))
    assert [json.loads(path.read_text())["outcome"] for path in attempts] == ["passed"] * 3


def test_a_download_that_was_damaged_in_the_cache_is_not_installed(runner, index):
    runner.plan(RULES)
    runner.run_plan()
    [cached] = runner.path.parent.glob("cache/**/lib-2.0-*.whl")
    write_wheels(cached.parent, {"lib": {"2.0": {"contents": {"lib/__init__.py": "1 / 0"}}}})
    assert ending(runner.run_plan()) == (0, "passed", None)


@pytest.mark.parametrize("change", ["removed", "rebuilt"])
def test_a_file_that_has_gone_or_changed_is_a_stale_plan(runner, index, change):
    runner.plan(RULES)
    if change == "removed":
        index.remove("lib-2.0-py3-none-any.whl")
    else:
        index.publish({"lib": {"2.0": {"contents": {"lib/new.py": ""}}}})
    done = runner.run_plan()
    assert ending(done)[:2] == (1, "stale-plan")
    assert "lib-2.0-py3-none-any.whl" in done.result["reason"]
    assert done.result["steps"] == [{"id": "test", "outcome": "not-run"}]


def test_an_index_that_is_down_is_not_a_stale_plan(runner, index):
    runner.plan(RULES)
    index.fault = lambda request, response: Response(503)
    assert ending(runner.run_plan("--retry-for", "100ms"))[:2] == (3, "unknown")


def test_a_plan_runs_against_another_mirror(runner, index):
    runner.plan(RULES)
    index.fault = lambda request, response: Response(503)
    with Index(PROJECTS) as mirror:
        assert runner.run_plan("--index-url", mirror.url).returncode == 0


def test_runs_offline_from_a_wheel_folder_with_an_awkward_name(runner, index):
    runner.plan(RULES)
    write_wheels(runner.path / "wheels [cu13] #1; é" / "deep", PROJECTS)
    index.requests.clear()
    done = runner.run_plan("--offline", "--wheels", "main=wheels [cu13] #1; é")
    assert (ending(done), index.requests) == ((0, "passed", None), [])


def test_an_artifact_must_be_the_very_file_that_was_planned(runner, index):
    write_wheels(runner.path / "dist", {"app": PROJECTS["app"]})
    runner.plan(ARTIFACT_RULES, options=["--wheels", "dist"])
    assert runner.run_plan("--wheels", "dist").returncode == 0
    file = "app-1.0-py3-none-any.whl"
    assert ending(runner.run_plan()) == (
        1,
        "stale-plan",
        f"{file}, of source 'main', is in no --wheels folder\nfix: give --wheels, as `plan` was given",
    )
    write_wheels(runner.path / "dist", {"app": {"1.0": {}}})
    reason = f"dist/{file} is not the file that was planned: its hash differs"
    assert ending(runner.run_plan("--wheels", "dist")) == (1, "stale-plan", reason)


def test_without_a_plan_it_plans_first_and_leaves_that_for_report(runner, index):
    runner.plan(RULES)
    code, summary = runner.json("run", "--results", "out")
    assert (code, [result["outcome"] for result in summary["results"]]) == (0, ["passed"])
    assert runner.run("report", "--plan", "out/plan.json", "out").returncode == 0


def test_runs_without_a_plan_add_up_to_one_report(runner, index):
    first, second, _ = runner.plan(RULES, {}, {"CUDA_VER": "12.9.1"}, {"CUDA_VER": "12.6.3"})
    for cell in (first, second, first):
        assert runner.run("run", "--cell", cell["id"]).returncode == 0
    done = runner.run("report", "--plan", "results/plan.json", "results")
    assert done.returncode == 0
    assert "Passed (partial): 2 cells (2 passed)" in done.stdout
    index.publish({"lib": {"3.0": {}}})
    assert runner.run("run", "--cell", first["id"], "--refresh").returncode == 0
    assert "(1 passed, 1 foreign)" in runner.run("report", "--plan", "results/plan.json", "results").stdout


def test_an_existing_environment_is_checked_and_left_alone(runner, index):
    [cell] = runner.plan(RULES)
    assert runner.run_plan("--keep", "kept").returncode == 0
    python = runner.path / "kept" / cell["id"] / "env/bin/python"
    done = runner.run_plan("--existing", "--python", python)
    assert (ending(done), "installer" in done.result) == ((0, "passed", None), False)
    assert (
        "it ran in an existing environment" in runner.run("report", "--plan", "plan.json", "results").stdout
    )

    [old] = write_wheels(runner.path / "old", {"lib": {"1.0": {}}})
    for change in (["install", "--no-index", old], ["uninstall", "app"]):
        subprocess.run(["uv", "pip", *change, "--python", python], env=runner.env, check=True)
    reason = "app 1.0 is planned, and is not installed\nlib 2.0 is planned, and 1.0 is installed"
    assert ending(runner.run_plan("--existing", "--python", python)) == (1, "failed", reason)


def test_keep_removes_no_folder_that_is_not_ours(runner, index):
    [cell] = runner.plan(RULES)
    precious = runner.write(f"kept/{cell['id']}/notes.txt", "mine")
    assert runner.run_plan("--keep", "kept").returncode != 0
    assert precious.read_text() == "mine"


@pytest.mark.parametrize("wanted", ["3.9", "3.13t", PYTHON + ".99"])
def test_a_wrong_version_or_abi_fails_the_cell(runner, index, wanted):
    runner.plan(RULES, {"PY_VER": wanted})
    code, outcome, reason = ending(runner.run_plan("--python", sys.executable))
    assert (code, outcome) == (1, "failed")
    assert reason.startswith(f"the cell wants cpython {wanted} for ")


def test_a_shim_that_does_not_work_hides_no_interpreter_behind_it(runner, index):
    runner.plan(RULES)
    runner.write(f"shims/python{PYTHON}", "#!/bin/sh\nexit 127\n").chmod(0o755)
    assert (
        runner.run_plan(env={"PATH": f"{runner.path}/shims{os.pathsep}{runner.env['PATH']}"}).returncode == 0
    )


def test_a_machine_without_the_interpreter_is_a_bad_runner(runner, index):
    runner.plan(RULES, {"PY_VER": "3.99"})
    reason = (
        "the cell wants Python 3.99, and there is none on PATH or to be had from uv; give one with --python"
    )
    assert ending(runner.run_plan()) == (3, "bad-runner", reason)


def test_an_install_that_fails_hides_no_later_step(runner, index):
    index.publish({"broken": {"1.0": {"contents": {"broken-1.0.dist-info/WHEEL": "Wheel-Version: 9.0\n"}}}})
    steps = [{"id": "first", "install": ["broken"], "run": "touch ran"}, *RULES["steps"]]
    runner.plan({"install": {**RULES["install"], "broken": [{"require": ["broken"]}]}, "steps": steps})
    done = runner.run_plan()
    assert [step["outcome"] for step in done.result["steps"]] == ["failed", "passed"]
    assert done.returncode == 1 and "broken" in done.result["steps"][0]["output"]
    assert not (runner.path / "ran").exists()


def test_an_install_that_brings_more_than_the_plan_fails(runner, index):
    stowaway = {"extra-1.0.egg-info/PKG-INFO": "Metadata-Version: 1.0\nName: extra\nVersion: 1.0\n"}
    index.publish({"lib": {"2.0": {"contents": stowaway}}})
    runner.plan(RULES)
    assert ending(runner.run_plan()) == (
        1,
        "failed",
        "test: the install changed more than the plan says: extra 1.0",
    )


def test_only_an_unplanned_step_may_install(runner, index):
    write_wheels(runner.path / "more", {"tool": {"1.0": {}}, "app": {"1.0": {}}})
    write_wheels(runner.path / "dist", {"app": PROJECTS["app"]})
    steps = [
        {"id": "quiet", "install": ["app"], "run": "uv pip uninstall lib"},
        {"id": "open", "unplanned": "a tool", "run": "pip install --no-index more/tool*"},
        {"id": "swap", "unplanned": "a mistake", "run": "uv pip install --no-index --reinstall more/app*"},
    ]
    runner.plan({**ARTIFACT_RULES, "steps": steps}, options=["--wheels", "dist"])
    quiet, declared, swap = runner.run_plan("--wheels", "dist").result["steps"]
    assert (
        quiet["reason"]
        == "the command changed the environment, and the step does not say 'unplanned': lib removed"
    )
    assert (declared["outcome"], declared["unplanned"]["tool"]) == ("passed", "1.0")
    assert swap["reason"] == "the command replaced or removed app, a wheel under test"


@pytest.mark.parametrize(
    ("rules", "code", "words"),
    [
        ({"install": {"a": [{"require": ["absent"]}]}}, 1, "not run: it is blocked\n"),
        (
            {
                "install": {"a": [{"require": ["absent"]}]},
                "waive": [{"when": {"os": "linux"}, "reason": "soon", "until": "2999-01-01"}],
            },
            0,
            "not run: it is blocked, and waived\n",
        ),
        (ARTIFACT_RULES, 3, "not run: it is pending\n"),
    ],
)
def test_a_cell_that_is_not_ready_is_refused(runner, index, rules, code, words):
    [cell] = runner.plan(rules)
    done = runner.run_plan()
    assert (done.returncode, done.result) == (code, None)
    assert done.stderr.startswith(f"{cell['id']}: {words}")


def test_an_edited_plan_and_a_mere_list_are_refused(runner, index):
    [cell] = runner.plan(RULES)
    runner.write("plan.json", (runner.path / "plan.json").read_text().replace("lib-2.0", "lib-1.0").encode())
    done = runner.run_plan()
    message = (
        f"error: cell {cell['id']} was changed after it was planned: its digest differs\n  fix: plan again\n"
    )
    assert (done.returncode, done.result, done.stderr) == (2, None, message)
    runner.run("list", "--format", "json", "--out", "plan.json")
    assert (
        runner.run_plan().stderr
        == "error: this is a list of cells, not a plan\n  fix: make one with 'cumatrix plan'\n"
    )


def test_bad_usage(runner, index):
    first, _ = runner.plan(RULES, {}, {"CUDA_VER": "12.9.1"})
    assert (
        runner.run_plan().stderr
        == "error: there are 2 cells, and none was chosen\n  fix: give --cell ID or --here\n"
    )
    for options in (["--seed", "x"], ["--require", "lib"], ["--wheels", "absent"], ["--cell", "nothing"]):
        done = runner.run_plan("--cell", first["id"], *options)
        assert (done.returncode, done.result) == (2, None), options
    assert (
        "plan.json is a file" in runner.run_plan("--cell", first["id"], "--wheels", "main=plan.json").stderr
    )
    assert runner.run_plan("--where", "cuda_major=13").result["cell"] == first["id"]


def test_a_step_gets_back_what_an_earlier_one_changed(runner, index):
    write_wheels(runner.path / "old", {"app": {"1.0": {"contents": {"app/old": ""}}}, "lib": {"1.0": {}}})
    write_wheels(runner.path / "dist", {"app": PROJECTS["app"]})
    swap = "uv pip install --no-index --reinstall old/* && rm -r dist"
    steps = [
        {"id": "docs", "install": ["app"], "run": swap},
        {"id": "test", "run": SHOW_LIB + " && test ! -e $VIRTUAL_ENV/lib/*/site-packages/app/old"},
    ]
    allowed = {"when": {"os": "linux"}, "step": "docs", "reason": "r", "until": "2999-01-01"}
    runner.plan({**ARTIFACT_RULES, "steps": steps, "allow_failure": allowed}, options=["--wheels", "dist"])
    done = runner.run_plan("--wheels", "dist")
    assert [step["outcome"] for step in done.result["steps"]] == ["failed", "passed"], done.stderr
    assert "lib is 2.0\n" in done.stderr


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ({"run": "python -c 'import app'"}, "app was imported from "),
        ({"run": "python -c 'import app, os; os._exit(0)'"}, "app was imported from "),
        ({"run": "python -c 'import app'", "dir": "ci"}, None),
        ({"run": "CUMATRIX_IMPORT_LOG= python -c 'import app'"}, None),
        (
            {"run": "echo >> $VIRTUAL_ENV/lib/*/site-packages/app/__init__.py", "unplanned": "a patch"},
            "the command replaced or removed app",
        ),
        ({"run": "uv venv own && . own/bin/activate && pip uninstall --yes lib"}, None),
        ({"run": "pytest --version"}, "the command exited with 127"),
        ({"run": "pip uninstall --yes lib"}, "the command changed the environment"),
        ({"run": "uv run --offline --no-config python -I -c 'import lib'"}, None),
    ],
)
def test_a_command_tests_the_cell_and_neither_the_checkout_nor_the_runner(runner, index, step, reason):
    write_wheels(runner.path / "dist", {"app": PROJECTS["app"]})
    runner.write("app/__init__.py", "")
    runner.write("pyproject.toml", "[project]\nname = 'app'\nversion = '1'")
    steps = [{"id": "test", "install": ["app"], **step}, {"dir": "ci", "run": "python -c 'import app'"}]
    runner.plan({**ARTIFACT_RULES, "steps": steps}, options=["--wheels", "dist"])
    done = runner.run_plan("--wheels", "dist")
    assert done.returncode == (1 if reason else 0), done.stderr
    assert done.result.get("reason", "").startswith(f"test: {reason}" if reason else "")


def test_a_report_leaves_a_steps_own_files_and_its_plan_alone(runner, index):
    run = 'mkdir "$CUMATRIX_RESULTS/bench" && echo [] > "$CUMATRIX_RESULTS/bench/result.json"'
    runner.plan({"steps": [{"run": run}]})
    assert runner.run_plan().returncode == 0
    report = ["report", "--plan", "plan.json", "results"]
    assert [runner.run(*report, *more).returncode for more in (["--save", "./plan.json"], [])] == [2, 0]


def test_an_error_of_a_whole_junit_suite_fails_the_step(runner, index):
    runner.write("in.xml", '<testsuite name="s"><testcase name="a"/><error message="crashed"/></testsuite>')
    runner.plan({"steps": [{"id": "test", "run": "cp in.xml out.xml", "junit": "out.xml"}]})
    assert ending(runner.run_plan()) == (1, "failed", "test: 1 of 2 tests failed")
