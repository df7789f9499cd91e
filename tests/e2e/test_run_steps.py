"""`run` as a CI job: commands, JUnit files, logs, and the end of a job."""

import json
import re
import signal
import time
from pathlib import Path

import pytest
from support.machine import Runner

JUNIT = """<?xml version="1.0"?><testsuites><testsuite><testsuite>
  <testcase classname="tests.a" name="test_é[&lt;1&gt;]" time="0.5"/>
  <testcase classname="tests.a" name="test_gpu"><skipped message="no GPU"/></testcase>
</testsuite></testsuite></testsuites>"""
# Leaves a grandchild that ignores SIGTERM, and says which.
LINGER = "(trap '' TERM; exec sleep 600) & echo $! > pid.tmp; mv pid.tmp pid; wait"


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def outcomes(result):
    return {step["id"]: step["outcome"] for step in result["steps"]}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid_file):
    try:
        return Path(f"/proc/{int(pid_file.read_text())}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_a_step_has_its_folder_and_variables_and_the_environment_first(runner):
    (runner.path / "sub dir").mkdir()
    script = 'printf "%s\\n" "${A}" "${B}" "${C}" "${CUDA_HOME:-none}" "${CUMATRIX_STEP}" > seen\n'
    script += '[ "$(command -v python)" = "${VIRTUAL_ENV}/bin/python" ]'
    step = {"id": "s", "dir": "sub dir", "env": {"C": "$(touch x) 'step'"}, "run": script}
    runner.plan({"env": {"A": "rules", "B": "rules"}, "steps": [step]}, {"ENV": {"B": "row", "C": "row"}})
    assert runner.run_plan(env={"CUDA_HOME": "/opt/cuda"}).returncode == 0
    assert (runner.path / "sub dir/seen").read_text() == "rules\nrow\n$(touch x) 'step'\nnone\ns\n"


def test_a_failing_step_hides_no_later_one(runner):
    steps = [
        {"id": "early", "run": "echo before; (exit 4); echo after"},
        {"id": "pipe", "run": "false | cat"},
        {"id": "lost", "dir": "absent", "run": "true"},
        {"id": "slow", "timeout": "1s", "run": LINGER},
        {"id": "last", "run": "true"},
    ]
    [cell] = runner.plan({"steps": steps})
    done = runner.run_plan()
    assert done.returncode == 1
    assert re.sub(r"in [\d.]+ s", "in T", done.stdout) == (
        f"{cell['id']}: failed in T\n"
        "  early: failed in T\n    the command exited with 4\n"
        "  pipe: failed in T\n    the command exited with 1\n"
        "  lost: failed in T\n    the command could not start: there is no folder absent\n"
        "  slow: timed-out in T\n    it was stopped at its time limit of 1.0 s\n"
        "  last: passed in T\n"
    )
    assert done.result["steps"][0]["output"] == "before\n"
    eventually(lambda: is_gone(runner.path / "pid"))


@pytest.mark.parametrize(
    ("allowance", "code", "outcome"),
    [({}, 0, "allowed-failure"), ({"step": "a"}, 1, "failed"), ({"until": "2020-01-01"}, 1, "failed")],
)
def test_an_allowed_failure_must_cover_each_failed_step_and_be_in_date(runner, allowance, code, outcome):
    allowed = {"when": {"os": "linux"}, "reason": "too new", "until": "2999-01-01", **allowance}
    runner.plan(
        {"steps": [{"id": "a", "run": "false"}, {"id": "b", "run": "false"}], "allow_failure": [allowed]}
    )
    done = runner.run_plan()
    assert (done.returncode, done.result["outcome"]) == (code, outcome)


def test_junit_files_are_collected_but_only_those_that_the_step_wrote(runner):
    runner.write("good.txt", JUNIT)
    runner.write("bad.txt", '<testsuite><testcase name="t"><error>boom</error></testcase></testsuite>')
    runner.write("idle.txt", '<testsuite><testcase name="t"><skipped/></testcase></testsuite>')
    steps = [
        {"id": "good", "junit": ["out/**/*.xml"], "run": "mkdir -p out/a/b; cp good.txt out/a/b/j.xml"},
        {"id": "stale", "junit": ["out/**/*.xml"], "run": "true"},
        {"id": "masked", "junit": ["bad.xml"], "run": "cp bad.txt bad.xml"},
        {"id": "cut", "junit": ["cut.xml"], "run": "head -c 70 good.txt > cut.xml"},
        {"id": "idle", "junit": ["idle.xml"], "run": "cp idle.txt idle.xml"},
    ]
    runner.plan({"steps": steps})
    result = runner.run_plan().result
    assert result["steps"][0]["tests"] == [
        {"name": "tests.a::test_é[<1>]", "outcome": "passed", "seconds": 0.5},
        {"name": "tests.a::test_gpu", "outcome": "skipped", "message": "no GPU"},
    ]
    assert result["reason"].splitlines() == [
        "stale: the command wrote no JUnit file that matches 'out/**/*.xml'",
        "masked: 1 of 1 test failed",
        "cut: cut.xml is not well-formed XML",
        "idle: no test ran: 1 test skipped",
    ]
    copies = sorted(path.name for path in runner.path.glob("results/*/attempt-1/junit/*"))
    assert copies == ["1-1-j.xml", "3-1-bad.xml", "4-1-cut.xml", "5-1-idle.xml"]


def test_no_output_becomes_a_workflow_command(runner):
    script = r"printf '::set-output name=a::b\n  :'; sleep 0.1; "
    script += r"printf ':error::x\r::add-mask::y ##[error]z \377'; false"
    runner.plan({"steps": [{"id": "loud", "run": script}]})
    done = runner.run_plan(env={"GITHUB_ACTIONS": "true"})
    log = done.stderr + done.stdout
    commands = re.findall(r"^\s*::([\w-]+)", log, re.MULTILINE)
    assert commands == ["group", "endgroup", "group", "endgroup", "error"]
    assert "##[" not in log and "set-output name=a" in log


@pytest.mark.parametrize(
    ("number", "outcome", "reason", "step"),
    [
        (signal.SIGINT, "cancelled", "the job was cancelled in step 'long'", "cancelled"),
        (signal.SIGTERM, "cancelled", "the job was cancelled in step 'long'", "cancelled"),
        (signal.SIGKILL, "unfinished", "the job was killed in step 'long', or is still running", "not-run"),
    ],
)
def test_a_job_that_is_ended_leaves_no_child_and_a_result_that_says_so(runner, number, outcome, reason, step):
    steps = [{"id": "quick", "run": "true"}, {"id": "long", "run": LINGER}, {"id": "never", "run": "true"}]
    runner.plan(
        {"steps": steps, "allow_failure": [{"when": {"os": "linux"}, "reason": "any", "until": "2999-01-01"}]}
    )
    with runner.start("run", "--plan", "plan.json") as process:
        eventually((runner.path / "pid").exists)
        process.send_signal(number)
        process.communicate()
    assert process.returncode == (-number if number == signal.SIGKILL else 3)
    eventually(lambda: is_gone(runner.path / "pid"))
    [file] = runner.path.glob("results/*/*/result.json")
    result = json.loads(file.read_text())
    assert (result["outcome"], result["reason"]) == (outcome, reason)
    assert outcomes(result) == {"quick": "passed", "long": step, "never": "not-run"}
    assert runner.run("report", "--plan", "plan.json", "results").returncode != 0
