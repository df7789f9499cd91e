"""An option is honoured or refused."""

import pytest

RUN = "run --plan plan.json"
GATE = "gate --python 3.13 --platform linux-64 --require lib"
MATRIX = "linux: {pr: [{ARCH: amd64, PY_VER: '3.13', CUDA_VER: 13.0.2}]}"

WITHOUT_EFFECT = {
    RUN: ["--changed-since main", "--require a", "--constraint a", "--pre", "--resolution oldest"]
    + [
        "--exclude-newer 2027-01-01",
        "--record r.json",
        "--matrix m.yml",
        "--versions v.yml",
        "--rules r.yml",
    ],
    RUN + " --existing": ["--wheels .", "--cache-dir cache", "--offline"],
    "run --existing": ["--installer uv"],
    "plan --offline": ["--refresh", "--retry-for 1s"],
    "plan --replay r.json": ["--refresh", "--retry-for 1s"],
    "explain py3 --format json": ["--package lib"],
    "doctor --offline": ["--cache-dir cache", "--retry-for 1s"],
    "bump cuda 13.1.0 --no-check": ["--wheels .", "--pre", "--offline", "--record r.json", "--skip-blocked"],
    "bump python 3.13 --drop": ["--from 3.12", "--move", "--skip-blocked"],
    "init": ["--job test"],
    "cover --rows current": ["--format json", "--strength 3"],
    GATE: [
        "--interval 1s",
        "--changed-since main",
        "--drop win-64",
        "--skip-extra dev",
        "--wheels backport=.",
    ],
    GATE + " --replay r.json": ["--wait 1s"],
    "gate --tier pr": ["--glibc 2.17"],
}
NOT_OFFERED = {
    "doctor": ["--changed-since main", "--record r.json", "--replay r.json", "--refresh", "--index a=b"],
    "list": ["--exclude-newer 2027-01-01", "--offline", "--record r.json", "--cache-dir cache"],
    "explain py3": ["--cell py3"],
}


@pytest.mark.parametrize(
    ("table", "message"),
    [(WITHOUT_EFFECT, "{}: error: it has no effect "), (NOT_OFFERED, "error: unknown option '{}'")],
)
def test_an_option_that_would_do_nothing_is_bad_usage(repo, table, message):
    repo.files(MATRIX)
    for command, options in table.items():
        for option in options:
            done = repo.run(*command.split(), *option.split())
            assert done.returncode == 2, (command, option)
            assert done.stderr.startswith(message.format(option.split()[0])), (command, option)


def test_an_empty_value_asks_for_nothing(repo):
    repo.files(MATRIX)
    assert repo.run("bump", "cuda", "13.1.0", "--no-check", "--cache-dir", "").returncode == 0


def test_doctor_cannot_select_without_a_matrix(repo):
    done = repo.run("doctor", "--offline", "--tier", "pr")
    assert (done.returncode, "the matrix has no cells" in done.stderr) == (2, True)
