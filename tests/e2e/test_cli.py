import re
import subprocess

import pytest


def commands(repo):
    return re.findall(r"^  ([a-z]+)  +[A-Z]", repo.run("--help").stdout.split("Commands:")[1], re.M)


def test_every_command_has_an_example_in_its_help(repo):
    assert {"list", "plan", "explain", "gate"} <= set(commands(repo))
    for command in commands(repo):
        done = repo.run(command, "--help")
        assert done.returncode == 0
        assert f"cumatrix {command}" in done.stdout.split("Examples:")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pan"], "error: unknown command 'pan'\n  fix: did you mean plan?\n"),
        (["plan", "--teir", "nightly"], "error: unknown option '--teir'\n  fix: did you mean --tier?\n"),
        (["explain"], "error: CELL is required\n  fix: see 'cumatrix explain --help'\n"),
        (["gate", "--wait", "soon"], "--wait: error: 'soon' is not a time like 20s, 30m or 1h30m\n"),
        (
            ["gate"],
            "error: the gate has nothing to check\n  fix: give --require, --wheels or a matrix's --tier\n",
        ),
    ],
)
def test_bad_usage_is_exit_2_with_the_likely_fix(repo, arguments, message):
    done = repo.run(*arguments)
    assert (done.returncode, done.stdout, done.stderr) == (2, "", message)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ex", "explain"), ("plan --ti", "--tier"), ("plan --format gi", "github"), ("completions z", "zsh")],
)
def test_bash_completes_commands_options_and_values(repo, typed, offered):
    script = repo.run("completions", "bash").stdout
    script += (
        f'COMP_WORDS=(cumatrix {typed}); COMP_CWORD={len(typed.split())}; _cumatrix; echo "${{COMPREPLY[@]}}"'
    )
    assert subprocess.check_output(["bash", "-c", script], text=True) == offered + "\n"


def test_an_empty_tier_is_refused_and_a_dash_is_stdout(repo):
    repo.files("linux: {pr: [{ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2}]}")
    assert repo.run("list", "--tier", "").returncode == 2
    assert repo.run("list", "--out", "-").stdout == repo.run("list").stdout != ""
