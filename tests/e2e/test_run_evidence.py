"""`run` passes a cell only with evidence that its tests ran, and on the wheel."""

import dataclasses
import hashlib
import json
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support.index import Index, build_wheel, write_wheels
from support.machine import Runner

IMPORT = "python -c 'import app'"
NOT_IMPORTED = "no command imported app, "
# This Python's own pytest serves the cell.
PYTEST = {"env": {"PYTHONPATH": sysconfig.get_path("purelib")}, "run": "python -m pytest -q tests"}
ALLOWED = {"allow_failure": {"when": {"os": "linux"}, "reason": "known", "until": "2999-01-01"}}
SECRET = "s3cr3t&VALUE'42"


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def run_app(runner, *steps, contents=None, rules=None, env=None, options=()):
    """Plans and runs steps on our wheel `app`, whose sources are in src/."""
    write_wheels(runner.path / "dist", {"app": {"1.0": {"contents": contents or {}}}})
    runner.write("src/app/__init__.py", "")
    steps = [{"id": f"s{i}", "install": "app", **step} for i, step in enumerate(steps)]
    rules = {"install": {"app": {"artifact": "app"}}, "steps": steps, **(rules or {})}
    runner.plan(rules, options=["--wheels", "dist"])
    return runner.run_plan("--wheels", "dist", "--python", sys.executable, *options, env=env)


def imports(done):
    return [step["imported"]["app"] for step in done.result["steps"]]


def test_only_a_real_import_from_the_environment_is_evidence(runner):
    commands = {
        IMPORT: True,
        "env -i $VIRTUAL_ENV/bin/python -I -c 'import app, os; os._exit(0)'": True,
        "python -c 'import importlib.util as u; u.find_spec(\"app\")'": False,
        "BROKEN=1 python -c 'import app' || true": False,
        f"cd src; {sys.executable} -c 'import app'": False,
    }
    breakable = {"app/__init__.py": "import os; assert 'BROKEN' not in os.environ"}
    done = run_app(runner, *({"run": run} for run in commands), contents=breakable)
    assert (done.returncode, imports(done)) == (0, list(commands.values())), done.stderr


def test_an_import_by_a_pth_file_or_the_suite_is_no_evidence(runner):
    by_name = "python -c 'import importlib; importlib.import_module(\"app\")'"
    steps = [{"suite": True, "run": "python -c pass"}, {"run": IMPORT}, {"run": by_name}]
    done = run_app(runner, *steps, contents={"a.pth": "import app\n"})
    assert imports(done) == [False, True, True], done.stderr


@pytest.mark.parametrize("tool", ["tox --no-list-dependencies -e py", "nox"])
def test_tox_and_nox_test_the_checkout(runner, tool):
    if not shutil.which(tool.split()[0], path=runner.env["PATH"]):
        pytest.skip(f"needs {tool}")
    runner.write("src/tox.ini", "[testenv]\nskip_install = true\ncommands = " + IMPORT)
    session = "def test(s): s.run('python', '-c', 'import app')"
    runner.write("src/noxfile.py", f"import nox\n@nox.session(venv_backend='virtualenv')\n{session}")
    offline = {"VIRTUALENV_NO_SEED": "1", "VIRTUALENV_OVERRIDE_APP_DATA": str(runner.path / "data")}
    done = run_app(runner, {"dir": "src", "run": tool}, env=offline)
    assert done.result["steps"][0]["outcome"] == "passed", done.stderr
    assert (done.returncode, NOT_IMPORTED in done.stdout) == (1, True)


def test_accept_covers_a_wheel_that_is_tested_in_another_way(runner):
    accept = {"accept": {"check": "not-imported", "package": "app", "reason": "only its headers are used"}}
    assert run_app(runner, {"run": "true"}, rules=accept).returncode == 0


def test_a_wheel_with_no_module_needs_no_import(runner):
    write_wheels(runner.path / "dist", {"docs": {"1.0": {"contents": {"lib/libdocs.so": ""}}}})
    rules = {"install": {"a": {"artifact": "docs"}}, "steps": [{"install": "a", "run": "true"}]}
    runner.plan(rules, options=["--wheels", "dist"])
    assert runner.run_plan("--wheels", "dist").returncode == 0


def test_an_existing_environment_is_watched_too(runner):
    run_app(runner, {"run": "cd $WHERE; $HOW"}, env={"WHERE": ".", "HOW": "true"}, options=["--keep", "kept"])
    [python] = runner.path.glob("kept/*/env/bin/python")
    for where, reason in ((".", ""), ("src", "s0: app was imported from "), ("ci", NOT_IMPORTED)):
        runner.write(f"{where}/go.py", "" if where == "ci" else "import app")
        done = runner.run_plan("--existing", "--python", python, env={"WHERE": where, "HOW": "python go.py"})
        assert done.returncode == bool(reason) and done.result.get("reason", "").startswith(reason)
    [info] = runner.path.glob("kept/*/env/lib/*/site-packages/app-1.0.dist-info")
    (info / "direct_url.json").write_text('{"url": "file:///src", "dir_info": {"editable": true}}')
    assert "from its sources" in runner.run_plan("--existing", "--python", python).result["reason"]


def test_pytest_is_counted_and_the_runner_chooses_no_tests(runner):
    runner.write(
        "tests/test_a.py",
        """
        import app, pytest
        @pytest.mark.xfail
        def test_known(): assert 0
        @pytest.mark.parametrize("i", range(9))
        def test_slow(i): pytest.skip("slow")
        """,
    )
    runner.write("tests/test_b.py", "import pytest; pytest.skip('no GL', allow_module_level=True)")
    junit = {"run": PYTEST["run"] + " --junitxml=j.xml", "junit": "j.xml", "min_tests": "9%"}
    done = run_app(runner, PYTEST, PYTEST | junit, env={"PYTEST_ADDOPTS": "-k known"})
    assert "cleared the runner's PYTEST_ADDOPTS" in done.stderr
    counted, from_file = done.result["steps"]
    assert counted["reason"].splitlines() == [
        "only 1 of 11 tests ran, and `min_tests` is 10%",
        "  9 skipped: slow",
        "  1 skipped: no GL",
    ]
    assert from_file["outcome"] == "passed" and from_file["tests"][0]["message"] == "no GL"


def test_a_crash_whose_exit_code_is_dropped_fails_and_no_tests_are_no_allowed_failure(runner):
    runner.write("tests/test_a.py", "import app, os\ndef test_a(): pass\ndef test_b(): os._exit(9)")
    steps = [PYTEST | {"run": PYTEST["run"] + more} for more in (" || true", "/nope")]
    crashed, lost = run_app(runner, *steps, rules=ALLOWED).result["steps"]
    assert [test["outcome"] for test in crashed["tests"]] == ["passed", "failed"]
    assert ("allowed" in crashed, lost["outcome"], "allowed" in lost) == (True, "failed", False)


def test_the_tests_that_a_test_runs_are_not_counted(runner):
    runner.write("inner.py", "def test_inner(): assert 0")
    runner.write(
        "tests/test_a.py",
        """
        import app, pytest
        def test_a(): assert [pytest.main(["inner.py"]) for _ in range(2)] == [1, 1]
        """,
    )
    [step] = run_app(runner, PYTEST).result["steps"]
    assert [test["outcome"] for test in step["tests"]] == ["passed"]


def test_unittest_is_counted_too(runner):
    runner.write("plain/test_a.py", "import app\ndef test_for_pytest(): assert 0")
    runner.write(
        "tests/test_a.py",
        """
        import app, unittest
        class Outer(unittest.TestCase):
            def test_runs_another(self):
                unittest.TextTestRunner().run(unittest.FunctionTestCase(lambda: 1 / 0))
            @unittest.skip("no GL")
            def test_gl(self): pass
        """,
    )
    places = ["tests", "tests -k test_gl", "plain || true"]
    steps = run_app(runner, *({"run": f"python -m unittest discover {at}"} for at in places)).result["steps"]
    assert [step["outcome"] for step in steps] == ["passed", "failed", "failed"]
    assert [test["outcome"] for test in steps[0]["tests"]] == ["skipped", "passed"]
    assert "1 skipped: no GL" in steps[1]["reason"] and "no test ran" in steps[2]["reason"]


def test_inherited_variables_are_recorded_and_required_ones_must_be_set(runner):
    steps = [
        {"run": 'test "$PYTEST_ADDOPTS" = -x', "require_env": "PYTEST_ADDOPTS"},
        {"run": "true", "require_env": "DATA"},
    ]
    runner.plan({"inherit_env": "PYTEST_*", "steps": steps, **ALLOWED})
    done = runner.run_plan(env={"PYTEST_ADDOPTS": "-x", "DATA": ""})
    assert (done.returncode, done.result["inherited"]["PYTEST_ADDOPTS"]) == (1, "-x")
    assert done.result["reason"] == "step-2: the step requires DATA, which is unset or empty"


def test_an_allowed_failure_covers_only_a_command_that_ran(runner):
    commands = ["false", "pytset", "pytset || exit 1", "python -m pytset", "echo > /dev/full", "make -s"]
    runner.write("Makefile", b"all:\n\tpytset\n")
    runner.plan({"steps": [{"run": run} for run in commands], **ALLOWED})
    steps = runner.run_plan(env={"LC_ALL": "C"}).result["steps"]
    assert ["allowed" in step for step in steps] == [True] + [False] * 5


def test_no_secret_reaches_the_results_or_a_report(runner):
    xml = '<testsuite><testcase name="t"><failure message="s3cr3t&amp;VALUE\'42"/></testcase></testsuite>'
    runner.write("in.xml", xml)
    run = 'cp in.xml j.xml; env > "$CUMATRIX_RESULTS/env"; set -x; echo cause $OTHER; test "$HF_TOKEN" = no'
    runner.plan({"steps": [{"run": run, "junit": "j.xml"}]})
    env = {"HF_TOKEN": SECRET, "OTHER": "s3cr3t-two", "PIP_INDEX_URL": "http://me:s3cr3t%2Dtwo@127.0.0.1:9/"}
    assert "cause ***" in runner.run_plan(env=env).result["steps"][0]["output"]
    saves = [f"--save=results/report.{kind}" for kind in ("json", "html", "xml", "md")]
    assert runner.run("report", "--plan", "plan.json", "results", *saves).returncode == 1
    assert [
        f.name for f in runner.path.glob("results/**/*") if f.is_file() and "s3cr3t" in f.read_text()
    ] == []


def test_a_file_with_no_hash_is_held_to_its_metadata(runner):
    def publish(**release):
        index.add("lib", dataclasses.replace(build_wheel("lib", "1.0", "py3-none-any", release), sha256=""))

    with Index() as index:
        runner.env["PIP_INDEX_URL"] = index.url
        publish()
        runner.plan({"install": {"a": {"require": "lib"}}, "steps": [{"install": "a", "run": "true"}]})
        [(name, file)] = index.files.items()
        assert runner.run_plan().result["hashes"] == {name: hashlib.sha256(file.data).hexdigest()}
        for form in ("table", "json", "markdown", "html", "junit"):
            done = runner.run("report", "--plan", "plan.json", "results", "--format", form)
            assert (done.returncode, "gives no hash for lib-1.0" in done.stdout) == (0, True), form
        publish(requires=["other"])
        assert runner.run_plan("--cache-dir", "empty").result["outcome"] == "stale-plan"


def test_a_result_of_another_commit_is_foreign(runner):
    runner.plan({"steps": [{"run": "true"}]})
    assert runner.run_plan(env={"GITHUB_SHA": "a" * 40}).result["commit"] == "a" * 40
    commit = "git -c user.name=a -c user.email=a@example.invalid commit -qm one"
    subprocess.run(f"git init -q && git add ci && {commit}", shell=True, cwd=runner.path, check=True)
    runner.plan({"steps": [{"run": "true"}], "known_env": "A"})
    assert "(1 foreign)" in runner.run("report", "--plan", "plan.json", "results").stdout
    assert runner.run_plan().result["tree_changed"]
    done = runner.run("report", "--plan", "plan.json", "results")
    assert (done.returncode, "with uncommitted changes" in done.stdout) == (0, True)


def test_cells_that_run_at_once_keep_their_junit_files_and_one_plan(runner):
    run = "echo \"<testsuite><testcase name='$CUMATRIX_CELL'/></testsuite>\" > j.xml; sleep 0.5"
    cells = runner.plan({"steps": [{"run": run, "junit": "j.xml"}]}, {}, {"CUDA_VER": "12.9.1"})
    for process in [runner.start("run", "--cell", cell["id"]) for cell in cells]:
        process.communicate()
    results = [json.loads(file.read_text()) for file in runner.path.glob("results/*/*/result.json")]
    assert [result["steps"][0]["tests"][0]["name"] == result["cell"] for result in results] == [True, True]
    assert "(2 passed)" in runner.run("report", "--plan", "results/plan.json", "results").stdout


def test_a_cell_that_only_installs_is_never_called_passed(runner):
    assert run_app(runner, {}).result["outcome"] == "installed"
    for done in (
        runner.run("report", "--plan", "plan.json", "results"),
        runner.run("run", "--wheels", "dist"),
    ):
        assert (done.returncode, "passed" in done.stdout.lower()) == (1, False)


@pytest.mark.parametrize("check", [{}, {"check": "unsupported-gpu"}])
def test_a_report_holds_waivers_to_today(runner, check):
    waiver = {"when": {"os": "linux"}, "reason": "soon", "until": "2999-01-01", **check}
    runner.plan({"steps": [{"run": "true"}], "waive": waiver}, {"GPU": "v100"})
    runner.write("plan.json", (runner.path / "plan.json").read_bytes().replace(b"2999-01-01", b"2020-01-01"))
    done = runner.run("report", "--plan", "plan.json", ".")
    assert (done.returncode, "the waiver ended on 2020-01-01" in done.stdout) == (1, True)
    assert "(1 blocked)" in done.stdout
