"""Looking into a red cell: one step, a shell, pinned versions, each step's packages, and two runs."""

import json
import shlex
import sys
import sysconfig

import pytest
from support.cells import kinds, versions
from support.index import Index, write_wheels
from support.machine import H100, Runner

TWO_STEPS = {
    "install": {"old": {"require": "lib<2"}, "new": {"require": "lib>=2"}},
    "steps": [{"id": name, "install": name, "run": f"echo {name} >> ran"} for name in ("old", "new")],
}


@pytest.fixture
def runner(tmp_path):
    with Index({"lib": {"1.0": {}, "1.1": {}, "2.0": {}}}) as index:
        runner = Runner(tmp_path)
        runner.env["PIP_INDEX_URL"] = index.url
        runner.index = index
        yield runner


def test_one_step_takes_arguments_needs_no_gpu_and_is_no_pass(runner):
    runner.plan(TWO_STEPS, {"GPU": "h100", "LOCAL_CTK": "1"})
    runner.machine.tell(gpu=None)
    done = runner.run_plan("--step", "new", "--", "-k", "[a, b]", "$HOME")
    assert done.returncode == 0, done.stderr
    assert "no pass for the cell" in done.stdout
    assert "old: installed" in done.stdout
    assert (runner.path / "ran").read_text() == "new -k [a, b] $HOME\n"
    assert runner.json("report", "--plan", "plan.json", "results")[1]["counts"] == {"missing": 1}
    assert "give old or new" in runner.run_plan("--step", "nwe").stderr


def test_arguments_go_where_the_script_says_or_are_refused(runner):
    runner.plan({"steps": [{"id": "a", "run": 'echo "$@" | cat > ran'}, {"id": "b", "run": "echo | cat"}]})
    assert runner.run_plan("--step", "a", "--", "x y").returncode == 0
    assert (runner.path / "ran").read_text() == "x y\n"
    assert runner.run_plan("--step", "b", "--", "x").returncode == 2


def test_a_command_in_a_steps_environment_keeps_its_output_and_code(runner):
    runner.plan(TWO_STEPS)
    script = "import lib; print(lib.__version__); exit(7)"
    for options, version in (((), "2.0"), (("--step", "old"), "1.1")):
        done = runner.run("shell", "--plan", "plan.json", *options, "--", "python", "-c", script)
        assert (done.returncode, done.stdout) == (7, version + "\n"), done.stderr
    assert not (runner.path / "ran").exists()
    assert not (runner.path / "results").exists()


def test_pip_in_a_shell_is_the_cells(runner):
    runner.plan(TWO_STEPS)
    done = runner.run("shell", "--plan", "plan.json", "--", "bash", "-c", "pip freeze")
    assert done.stdout.split()[0].startswith("lib"), done.stderr


def test_pins_hold_each_step_and_say_what_cannot_be_kept(runner):
    runner.plan(TWO_STEPS, options=["--constraint", "lib!=1.1", "--save", "ci.json"])
    (cell,) = runner.plan(TWO_STEPS, options=["--pin-from", "ci.json"])
    assert [versions(step) for step in cell["steps"]] == [{"lib": "1.0"}, {"lib": "2.0"}]
    (cell,) = runner.plan(TWO_STEPS, options=["--pin-from", "ci.json", "--constraint", "lib!=1.0"])
    assert cell["notes"] == ["lib 1.0 could not be kept: step old gets 1.1"]


def test_each_steps_packages_are_shown_compared_and_locked_from_a_saved_plan(runner):
    runner.plan(TWO_STEPS, options=["--constraint", "lib!=1.1", "--save", "monday.json"])
    (cell,) = runner.plan(TWO_STEPS, options=["--save", "plan.html"])
    assert "1.1" in runner.run("plan").stdout
    assert "lib-1.1-py3-none-any.whl" in (runner.path / "plan.html").read_text()
    (change,) = runner.json("diff", "monday.json", "plan.json")[1]["packages"]
    assert (change["subject"], change["before"], change["after"]) == ("lib (step old)", "1.0", "1.1")
    asked = len(runner.index.requests)
    explain = ("explain", cell["id"], "--plan", "plan.json")
    assert "took lib-1.1-py3-none-any.whl" in runner.run(*explain).stdout
    assert "give --step old" in runner.run(*explain, "--format", "requirements").stdout
    assert (
        'lib-1.1-py3-none-any.whl"\nhashes'
        in runner.run(*explain, "--format", "pylock", "--step", "old").stdout
    )
    assert len(runner.index.requests) == asked


def test_a_plan_from_elsewhere_locks_a_named_index_and_a_built_wheel_by_hash(runner):
    write_wheels(runner.path / "dist", {"app": {"1": {}}})
    install = {"lib": {"require": "lib", "index": "other"}, "own": {"artifact": "app"}}
    rules = {"indexes": {"other": {"url": runner.index.url}}, "install": install}
    (cell,) = runner.plan(rules, options=["--wheels", "dist"])
    lock = runner.run(
        "explain", cell["id"], "--plan", "plan.json", "--format=requirements", "--cache-dir=none"
    )
    hashes = {package["name"]: package["sha256"] for package in cell["packages"]}
    assert lock.stdout.splitlines()[2:] == [
        "# Give pip the folder of this built wheel, with --find-links",
        f"app==1 --hash=sha256:{hashes['app']}",
        "# Give pip the address of index other, with --extra-index-url",
        f"lib==2.0 --hash=sha256:{hashes['lib']}",
    ], lock.stderr


@pytest.mark.parametrize(
    ("until", "version", "warned"), [("2999-01-01", "1.0", []), ("2020-01-01", "2.0", ["expired"])]
)
def test_a_constraint_holds_until_its_date(runner, until, version, warned):
    rules = {"install": {"lib": {"require": "lib"}}, "steps": [{"id": "t", "install": "lib", "run": "true"}]}
    (cell,) = runner.plan(
        {**rules, "constraints": [{"require": "lib<1.1", "reason": "a bug", "until": until}]}
    )
    assert (versions(cell), kinds(cell["warnings"])) == ({"lib": version}, warned)
    assert ("this constraint ended on" in runner.run("lint").stdout) == bool(warned)


def test_a_constraint_that_blocks_gives_its_reason(runner):
    constraint = {"require": "lib<1.1", "reason": "a bug", "until": "2999-01-01"}
    (cell,) = runner.plan({"install": {"lib": {"require": "lib>=2"}}, "constraints": [constraint]})
    assert "allows only lib<1.1\n  reason: a bug (until 2999-01-01)\n" in cell["problems"][0]["message"]


def test_a_lower_bar_for_tests_is_a_change(runner):
    runner.plan({"steps": [{"id": "t", "run": "true", "min_tests": "50%"}]}, options=["--save", "old.json"])
    runner.plan({"steps": [{"id": "t", "run": "true", "min_tests": 0}]})
    (change,) = runner.json("diff", "old.json", "plan.json")[1]["jobs"]
    assert (change["subject"], change["before"], change["after"]) == ("step t: min_tests", "50%", "0")


def test_a_failure_is_reproduced_with_the_variables_that_it_inherited(runner):
    runner.plan(
        {"inherit_env": ["PYTEST_ADDOPTS"], "steps": [{"id": "t", "run": '[ -z "$PYTEST_ADDOPTS" ]'}]}
    )
    runner.run_plan(env={"PYTEST_ADDOPTS": "-W error"})
    command = runner.json("report", "--plan", "plan.json", "results")[1]["cells"][0]["reproduce"]
    assert shlex.split(command)[:4] == ["env", "PYTEST_ADDOPTS=-W error", "cumatrix", "run"]


def test_two_runs_say_that_packages_moved_where_no_result_did(runner):
    for pin in ("1.0", "1.1"):
        step = {"id": "t", "install": "lib", "run": "true"}
        runner.plan({"install": {"lib": {"require": f"lib=={pin}"}}, "steps": [step]})
        runner.run_plan("--results", pin)
        runner.run("report", "--plan", "plan.json", pin, "--save", f"{pin}.json")
    assert "Packages moved in 1 cell" in runner.run("diff", "1.0.json", "1.1.json").stdout


def test_two_runs_are_compared_and_a_failure_can_be_reproduced(runner):
    step = {"id": "t", "install": "lib", "run": "cp given.xml junit.xml", "junit": "junit.xml"}
    for night, pin, cases in (
        ("good", "1.0", '<testcase name="a"/><testcase name="b"/>'),
        ("bad", "1.1", '<testcase name="a"><failure/></testcase>'),
    ):
        runner.write("given.xml", f"<testsuite>{cases}</testsuite>")
        runner.plan({"install": {"lib": {"require": f"lib=={pin}"}}, "steps": [step]})
        runner.run_plan("--results", night, env={"RUNNER_NAME": f"{night}-box"})
        report = runner.run("report", "--plan", "plan.json", night, "--save", f"{night}.json")
    assert "on runner bad-box" in report.stdout
    code, diff = runner.json("diff", "good.json", "bad.json")
    assert code == 1
    assert {
        key: [(c["subject"], c["before"], c["after"]) for c in diff[key]]
        for key in ("tests", "counts", "packages", "machines")
    } == {
        "tests": [("t: a", "passed", "failed"), ("t: b", "passed", "")],
        "counts": [("step t", "2", "1")],
        "packages": [("lib", "1.0", "1.1")],
        "machines": [("runner", "good-box", "bad-box")],
    }
    shown = runner.run("diff", "good.json", "bad.json").stdout
    assert f"  1      passed  failed  {diff['newly_failed'][0]}\n           t: a\n" in shown
    assert runner.run("diff", "good.json", "plan.json").returncode == 2
    command = shlex.split(json.loads((runner.path / "bad.json").read_text())["cells"][0]["reproduce"])
    assert command[-2:] == ["--step", "t"]
    assert runner.run(*command[1:]).returncode == 1


def test_each_failing_step_has_a_command_on_one_line_with_every_wheel_folder(runner):
    for source, version in (("old", "1"), ("new", "2")):
        write_wheels(runner.path / source, {"app": {version: {}}})
    install = {name: {"source": name, "artifact": "app"} for name in ("old", "new")}
    steps = [{"id": name, "install": name, "run": "false", "fresh": name == "old"} for name in install]
    wheels = ["--wheels", "old=old", "--wheels", "new=new"]
    (cell,) = runner.plan({"install": install, "steps": steps}, options=wheels)
    runner.run_plan(*wheels)
    lines = runner.run("report", "--plan", "plan.json", "results").stdout.splitlines()
    assert [line for line in lines if "reproduce:" in line] == [
        f"  reproduce: cumatrix run --plan plan.json --cell {cell['id']} --results results"
        f" --wheels new=DIR --wheels old=DIR --step {step}"
        for step in install
    ]


def test_tests_of_one_name_in_installed_modules_stay_apart(runner):
    modules = {f"app/test_{name}.py": "def test_it(): pass" for name in "ab"}
    write_wheels(runner.path / "dist", {"app": {"1": {"contents": modules}}})
    step = {
        "id": "t",
        "install": "own",
        "env": {"PYTHONPATH": sysconfig.get_path("purelib")},  # This Python's own pytest serves the cell.
        "run": "python -m pytest --pyargs app.test_a app.test_b",
    }
    runner.plan({"install": {"own": {"artifact": "app"}}, "steps": [step]}, options=["--wheels", "dist"])
    tests = runner.run_plan("--wheels", "dist", "--python", sys.executable).result["steps"][0]["tests"]
    assert [test["name"] for test in tests] == ["test_a.py::test_it", "test_b.py::test_it"]


def test_one_bad_machine_is_named_and_a_bad_runner_makes_no_cell_flaky(runner):
    rules = {"steps": [{"id": "t", "run": '[ "${RUNNER_NAME}" != sick ]'}]}
    cells = runner.plan(rules, *({"GPU": "h100", "ENV": {"N": str(n)}} for n in range(3)))
    runner.machine.tell(gpu=None)
    assert runner.run_plan("--cell", cells[0]["id"]).returncode == 3
    runner.machine.tell(gpu=H100)
    for cell, name in zip(cells, ("well", "sick", "sick"), strict=True):
        runner.run_plan("--cell", cell["id"], env={"RUNNER_NAME": name})
    report = runner.json("report", "--plan", "plan.json", "results")[1]
    assert report["counts"] == {"passed": 1, "failed": 2}
    assert report["shared"] == "both are on runner sick; 0 of 1 other"
