"""`bisect`, with real installs of small wheels."""

import hashlib
import json
import signal
import sys
import time

import pytest
from support.index import Index, build_wheel, write_wheels
from support.machine import Runner

# As much of pytest as matters here: it honours -k, and writes a JUnit file.
TESTS = """
    import os, sys, a, b
    results = {"test_sum": eval(os.environ["HOLDS"]), "test_other": eval(os.environ.get("OTHER", "True"))}
    chosen = [name for name in results if name in os.environ.get("PYTEST_ADDOPTS", name)]
    print(*chosen, file=open("ran", "a"))
    bodies = {name: {True: "", False: "<failure/>", "skip": "<skipped/>"}[results[name]] for name in chosen}
    cases = (f'<testcase classname="t" name="{name}">{body}</testcase>' for name, body in bodies.items())
    open("junit.xml", "w").write(f"<testsuite>{''.join(cases)}</testsuite>")
    sys.exit(not all(results[name] for name in chosen))
"""
BISECT = ("bisect", "--good", "good.json", "--bad", "plan.json")


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def releases(count, **keys):
    return {f"1.{i}": keys for i in range(count)}


@pytest.fixture
def nights(runner):
    """Plans a cell when a and b are at 1.0, and again once the index has all their releases."""
    served = []

    def plan(projects, *steps, **rules):
        served.append(Index(projects).__enter__())
        runner.env["PIP_INDEX_URL"] = served[0].url
        rules = {"install": {"libs": {"require": ["a", "b"]}}, "steps": list(steps), **rules}
        old = {"constraints": ["a==1.0", "b==1.0"]}
        runner.plan({**rules, **old})
        (runner.path / "plan.json").rename(runner.path / "good.json")
        runner.plan(rules)

    yield plan
    served[0].__exit__(None, None, None)


def asserting(condition, before=""):
    return {"id": "t", "install": "libs", "run": f'{before}python -c "import a, b; assert {condition}"'}


def blamed(answer):
    return [(culprit["name"], culprit["good"], culprit["bad"]) for culprit in answer["culprits"]]


def test_it_runs_only_what_fails_and_the_report_names_the_release(runner, nights):
    runner.write("tests.py", TESTS)
    step = {
        "id": "t",
        "run": "python tests.py",
        "junit": "junit.xml",
        "env": {"HOLDS": "b.__version__ < '1.2'"},
    }
    nights(
        {"a": releases(2), "b": releases(4)}, {"id": "first", "install": "libs", "run": "echo >> first"}, step
    )
    done = runner.run(*BISECT, "--save", "results/bisect.json")
    assert done.returncode == 0, done.stderr
    for line in (
        "cause: b 1.2; 1.1 passes",
        "fails: t::test_sum",
        "(checked: these tests pass)",
        "require: 'b<1.2'",
    ):
        assert line in done.stdout
    assert (runner.path / "first").read_text() == "\n"
    assert set((runner.path / "ran").read_text().splitlines()[1:]) == {"test_sum"}
    assert [path.name for path in (runner.path / "results").iterdir()] == ["bisect.json"]
    runner.run_plan()
    report = runner.run("report", "--plan", "plan.json", "results", "--save", "report.html")
    assert report.returncode == 1
    assert "cause: b 1.2; 1.1 passes" in report.stdout
    assert "b 1.2; 1.1 passes" in (runner.path / "report.html").read_text()


def run_tests(runner, **env):
    runner.write("tests.py", TESTS)
    return {"id": "t", "install": "libs", "run": "python tests.py", "junit": "junit.xml", "env": env}


@pytest.mark.parametrize(
    ("holds", "good", "untried"),
    [
        ("'skip' if a.__version__ == '1.1' else a.__version__ == '1.0'", "1.0", ["1.1"]),
        ("'skip' if a.__version__ < '1.2' else False", "1.1", []),
    ],
)
def test_a_skip_is_no_pass_unless_the_good_versions_skip_too(runner, nights, holds, good, untried):
    nights({"a": releases(3), "b": releases(1)}, run_tests(runner, HOLDS=holds))
    answer = runner.json(*BISECT)[1]
    assert (blamed(answer), answer["culprits"][0].get("untried", [])) == ([("a", good, "1.2")], untried)


def test_a_test_that_fails_at_both_ends_does_not_hide_the_others_cause(runner, nights):
    step = run_tests(runner, HOLDS="a.__version__ < '1.1'", OTHER="False")
    nights({"a": releases(3), "b": releases(1)}, step)
    answer = runner.json(*BISECT)[1]
    assert (blamed(answer), answer["tests"]) == ([("a", "1.0", "1.1")], ["t::test_sum"])
    assert answer["remarks"] == ["left out, for failing with the good versions too: t::test_other"]


@pytest.mark.parametrize(
    ("first_bad", "culprit", "remark"),
    [
        ("1.2", ("new", "1.1", "1.2"), "the good plan has no new"),
        ("1.0", ("a", "1.0", "1.1"), "a 1.1 also brings in new 1.3"),
    ],
)
def test_a_package_that_only_the_bad_plan_has_is_searched(runner, nights, first_bad, culprit, remark):
    step = asserting(f"a.__version__ == '1.0' or __import__('new').__version__ < '{first_bad}'")
    nights({"a": {"1.0": {}, "1.1": {"requires": ["new"]}}, "b": releases(1), "new": releases(4)}, step)
    answer = runner.json(*BISECT)[1]
    assert (blamed(answer), answer["remarks"]) == ([culprit], [remark])


def test_a_new_package_that_a_new_package_brings_in_is_searched(runner, nights):
    chain = {name: {"1.0": {}, "1.1": {"requires": [needs]}} for name, needs in (("a", "c"), ("c", "d"))}
    step = asserting(
        "not __import__('importlib.util').util.find_spec('d') or __import__('d').__version__ < '1.1'"
    )
    nights({**chain, "b": releases(1), "d": releases(2)}, step)
    assert blamed(runner.json(*BISECT)[1]) == [("d", "1.0", "1.1")]


def test_packages_that_move_in_step_are_named_together(runner, nights):
    paired = {f"1.{i}": {"requires": [f"b==1.{i}"]} for i in range(4)}
    nights({"a": paired, "b": releases(4)}, asserting("b.__version__ < '1.2'"))
    code, answer = runner.json(*BISECT)
    assert (code, blamed(answer)) == (0, [("a", "1.1", "1.2"), ("b", "1.1", "1.2")])
    assert answer["culprits"][0]["in_step"] == ["b"]


def test_only_the_first_failure_is_shown_unless_all_logs_are_asked_for(runner, nights):
    nights({"a": releases(2), "b": releases(1)}, asserting("False"))
    lines = runner.run(*BISECT).stderr.splitlines()
    assert all(line.startswith("bisect: ") for line in lines), lines
    assert lines.count("bisect:   AssertionError") == 1
    assert runner.run(*BISECT, "--verbose").stderr.splitlines().count("AssertionError") == 3


def test_a_command_that_names_a_version_gets_each_trials_own(runner, nights):
    step = {"id": "t", "install": "libs", "run": 'test "{resolved.a}" \\< 1.1'}
    nights({"a": releases(3), "b": releases(1)}, step)
    assert blamed(runner.json(*BISECT)[1]) == [("a", "1.0", "1.1")]


@pytest.mark.parametrize(
    ("step", "verdict"),
    [
        (asserting("True"), "passes-here"),
        (asserting("False"), "machine"),
        (asserting("len(open('n').read()) % 2 == 0", "echo >> n; "), "random"),
    ],
)
def test_no_release_is_blamed_unless_the_ends_differ(runner, nights, step, verdict):
    nights({"a": releases(2), "b": releases(1)}, step)
    code, answer = runner.json(*BISECT)
    assert (code, answer["verdict"], answer["culprits"]) == (3, verdict, [])


def test_our_own_wheel_is_told_from_the_machine(runner):
    run = "python -c \"import app; assert app.__version__ == '1'\""
    rules = {"install": {"own": {"artifact": "app"}}, "steps": [{"id": "t", "install": "own", "run": run}]}
    for version, name in (("1", "good.json"), ("2", "bad.json")):
        write_wheels(runner.path / version, {"app": {version: {}}})
        runner.plan(rules, options=["--wheels", version, "--save", name])
    assert "give --wheels" in runner.run(*BISECT).stderr
    assert runner.json(*BISECT, "--wheels", "2")[1]["verdict"] == "own-wheel-or-machine"
    assert runner.json(*BISECT, "--wheels", "2", "--good-wheels", "1")[1]["verdict"] == "own-wheel"


def test_a_good_version_that_todays_wheel_refuses_gives_way_to_the_nearest(runner):
    run = "python -c \"import app, a; assert a.__version__ < '1.3'\""
    rules = {"install": {"own": {"artifact": "app"}}, "steps": [{"id": "t", "install": "own", "run": run}]}
    with Index({"a": releases(4)}) as index:
        runner.env["PIP_INDEX_URL"] = index.url
        for version, needs, name in (("1", "a<1.1", "good.json"), ("2", "a>=1.2", "bad.json")):
            write_wheels(runner.path / version, {"app": {version: {"requires": [needs]}}})
            runner.plan(rules, options=["--wheels", version, "--save", name])
        code, answer = runner.json(*BISECT, "--wheels", "2")
    assert (code, blamed(answer)) == (0, [("a", "1.2", "1.3")])
    assert answer["remarks"] == ["of --good, a 1.0 could not be kept: step t gets 1.2"]


def test_a_release_that_only_an_earlier_step_has_is_found(runner, nights):
    build = "python -c 'import a; print(a.__version__)' > built"
    nights(
        {"a": releases(3), "b": releases(2)},
        {"id": "build", "fresh": True, "install": "a", "run": build},
        {"id": "t", "install": "b", "run": "! grep 1.2 built"},
        install={name: {"require": name} for name in "ab"},
    )
    assert blamed(runner.json(*BISECT)[1]) == [("a", "1.1", "1.2")]


def plan_with_own_build(runner, name, libs, step, **rules):
    """As in CI, each plan has a build of its own, in the folder of its name."""
    write_wheels(runner.path / name, {"app": {"1": {"contents": {"app/built.py": f"# {name}"}}}})
    step = {**step, "install": ["own", "libs"], "run": "python -c 'import app'; " + step["run"]}
    rules = {"install": {"own": {"artifact": "app"}, "libs": libs}, "steps": [step], **rules}
    runner.plan(rules, options=["--refresh", "--wheels", name, "--save", f"{name}.json"])


OWN_BUILDS = (
    "bisect",
    "--good",
    "good.json",
    "--bad",
    "bad.json",
    "--wheels",
    "bad",
    "--good-wheels",
    "good",
)


@pytest.mark.parametrize("where", ["require", "requirements", "groups"])
def test_the_releases_below_a_raised_pin_are_searched(runner, where):
    with Index({"a": releases(3), "b": releases(1)}) as index:
        runner.env["PIP_INDEX_URL"] = index.url
        for version, name in (("1.0", "good"), ("1.2", "bad")):
            pins = [f"a=={version}", "b"]
            digest = hashlib.sha256(build_wheel("a", version, "py3-none-any", {}).data).hexdigest()
            runner.write("test.txt", f"{pins[0]} --hash=sha256:{digest}\nb\n")
            runner.write("pyproject.toml", f"[dependency-groups]\ntest = {pins}\n")
            libs = {where: {"require": pins, "requirements": "test.txt", "groups": "test"}[where]}
            plan_with_own_build(runner, name, libs, asserting("a.__version__ < '1.1'"))
        answer = runner.json(*OWN_BUILDS)[1]
    assert blamed(answer) == [("a", "1.0", "1.1")]
    assert "the rules refuse the good plan's a" in answer["remarks"][0]


def test_a_new_wheel_of_the_same_release_is_named(runner):
    with Index({"a": releases(1), "b": releases(1)}) as index:
        runner.env["PIP_INDEX_URL"] = index.url
        plan_with_own_build(runner, "good", {"require": ["a", "b"]}, asserting("True"))
        broken = {"contents": {"a/__init__.py": "raise ImportError"}}
        tag = "py{}{}-none-any".format(*sys.version_info)
        index.add("a", build_wheel("a", "1.0", tag, broken))
        plan_with_own_build(runner, "bad", {"require": ["a", "b"]}, asserting("True"))
        answer = runner.json(*OWN_BUILDS)[1]
        pinned = runner.json("plan", "--wheels", "bad", "--pin-from", "good.json")[1]
    note = f"a-1.0-py3-none-any.whl has given way to a-1.0-{tag}.whl"
    assert (answer["verdict"], answer["remarks"]) == ("plan", [f"of --good, {note}"])
    assert pinned["cells"][0]["notes"] == [note]


def test_a_changed_variable_is_not_blamed_on_our_wheel(runner):
    for name in ("good", "bad"):
        plan_with_own_build(
            runner, name, {"require": []}, {"id": "t", "run": "[ $X = good ]"}, env={"X": name}
        )
    assert runner.json(*OWN_BUILDS)[1]["verdict"] == "plan"
    assert "different builds of app" in runner.run("diff", "good.json", "bad.json").stdout


def test_it_goes_on_after_ctrl_c_and_keeps_to_its_time(runner, nights):
    hang = "echo >> n; if [ $(wc -l < n) = 3 ]; then touch hanging; sleep 600; fi; "
    nights({"a": releases(4), "b": releases(1)}, asserting("a.__version__ < '1.1'", hang))
    assert runner.json(*BISECT, "--time-limit", "1ms")[1]["verdict"] == "stopped"
    with runner.start(*BISECT, "--format", "json") as process:
        while not (runner.path / "hanging").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        stopped = json.loads(process.communicate()[0])
    assert (process.returncode, stopped["suspects"]) == (3, [{"name": "a", "good": "1.0", "bad": "1.3"}])
    code, answer = runner.json(*BISECT)
    assert (code, blamed(answer)) == (0, [("a", "1.0", "1.1")])
    assert len((runner.path / "n").read_text()) == answer["runs"] + 1
