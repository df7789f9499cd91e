"""`run` and `doctor` hold the machine and the suite's report to what the cell declares."""

import json
import sys

import pytest
from support.index import Index
from support.machine import ARCH, H100, PYTHON, Runner

SUITE_STEP = {"steps": [{"id": "gpu", "suite": True}]}
CONDA_TARGET = "targets/sbsa-linux" if ARCH == "arm64" else "targets/x86_64-linux"
FAILED = {"outcome": "failed", "reason": "byte 3 is 0x00, not 0x01\nmore"}


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def ending(done):
    return done.returncode, done.result["outcome"], done.result.get("reason")


def test_the_suite_gets_the_cell_s_facts_variables_and_libraries(runner):
    [cell] = runner.plan(
        SUITE_STEP, {"GPU": "h100", "DRIVER": "latest", "ENV": {"CUDA_VISIBLE_DEVICES": "1"}}
    )
    done = runner.run_plan("--seed", "5", "--keep", "kept")
    assert (ending(done), done.result["machine"]) == ((0, "passed", None), H100)
    probe, suite = runner.machine.calls()
    options = dict(zip(suite["arguments"][::2], suite["arguments"][1::2], strict=True))
    assert json.loads(options["--declared"]) == cell["declared"]
    assert options["--libraries"] == f"{runner.path}/kept/{cell['id']}/env/lib/python{PYTHON}/site-packages"
    assert options["--seed"] == "5"
    assert probe["env"]["CUDA_VISIBLE_DEVICES"] == suite["env"]["CUDA_VISIBLE_DEVICES"] == "1"
    assert runner.run("report", "--plan", "plan.json", "results").returncode == 0


@pytest.mark.parametrize(
    ("told", "reason"),
    [
        (FAILED, "failed: byte 3 is 0x00, not 0x01"),
        ({"outcome": "absent"}, "skipped: it has no result"),
        ({"outcome": "not-applicable", "reason": "did not feel like it"}, "skipped: did not feel like it"),
    ],
)
def test_a_check_that_fails_or_is_skipped_without_cause_fails_the_cell(runner, told, reason):
    [cell] = runner.plan({"steps": [{"id": "gpu", "suite": True, "run": "touch ran"}]}, {"GPU": "h100"})
    runner.machine.tell(checks={"tma.edges embedded": told})
    done = runner.run_plan()
    assert ending(done) == (1, "failed", f"gpu: tma.edges (embedded) {reason}")
    assert (runner.path / "ran").exists()
    [replay] = [check["replay"] for check in done.result["steps"][0]["checks"] if "replay" in check]
    assert replay == f"cumatrix run --plan plan.json --cell {cell['id']} --seed 7"


def test_a_skip_that_the_declared_gpu_explains_fails_nothing(runner):
    runner.plan(SUITE_STEP, {"GPU": "l4"})
    runner.machine.tell(
        gpu={**H100, "gpu": "NVIDIA L4", "sm": 89}, checks={"tma.edges embedded": {"outcome": "skipped"}}
    )
    assert runner.run_plan().returncode == 0


def test_a_suite_that_crashes_fails_the_cell(runner):
    runner.plan(SUITE_STEP)
    runner.machine.tell(crash=True)
    done = runner.run_plan()
    assert ending(done)[:2] == (1, "failed")
    assert (
        done.result["reason"].splitlines()[0]
        == "gpu: suite (driver) failed: cumatrix-suite was ended by signal 6"
    )


def test_a_step_s_time_limit_covers_the_suite(runner):
    runner.plan({"steps": [{"id": "gpu", "suite": True, "timeout": "1s"}, {"id": "next", "run": "true"}]})
    runner.machine.tell(hang=600)
    assert ending(runner.run_plan()) == (1, "failed", "gpu: it was stopped at its time limit of 1.0 s")


def test_expected_failures_fail_nothing_and_one_that_passes_is_reported(runner):
    expected = {"when": {"GPU": "h100"}, "reason": "a driver bug", "until": "2999-01-01", "route": "embedded"}
    rules = {
        **SUITE_STEP,
        "expect_failure": [{**expected, "check": "tma.edges"}, {**expected, "check": "tma.sweep"}],
    }
    runner.plan(rules, {"GPU": "h100"})
    runner.machine.tell(checks={"tma.edges embedded": FAILED})
    done = runner.run_plan()
    assert done.returncode == 0
    assert sorted(done.stdout.splitlines()[2:]) == [
        "    tma.edges (embedded) failed as expected: a driver bug",
        "    tma.sweep (embedded) passed, but is expected to fail: a driver bug",
    ]
    runner.machine.tell(checks={"tma.edges nvrtc": FAILED})
    assert runner.run_plan().returncode == 1


@pytest.mark.parametrize("row", [{}, {"GPU": "h100"}])
def test_no_gpu_is_a_bad_runner_which_no_allowed_failure_covers(runner, row):
    allowed = [{"when": {"os": "linux"}, "reason": "any", "until": "2999-01-01"}]
    runner.plan({**SUITE_STEP, "allow_failure": allowed}, row)
    runner.machine.tell(gpu=None)
    assert ending(runner.run_plan()) == (3, "bad-runner", "no driver")


def test_a_cell_that_names_a_gpu_needs_it_even_without_the_suite(runner):
    runner.plan(
        {"steps": [{"id": "own", "run": "touch ran"}]},
        {"GPU": "h100", "DRIVER": "590.44.01", "CUDA_VER": "13.1.0"},
    )
    reason = "the cell wants driver 590.44.01, and this machine has 580.95.05"
    assert ending(runner.run_plan()) == (3, "bad-runner", reason)
    assert not (runner.path / "ran").exists()


def test_latest_is_the_runner_s_own_driver_of_the_toolkit_s_major(runner):
    runner.plan(SUITE_STEP, {"GPU": "h100", "DRIVER": "latest", "CUDA_VER": "13.3.0"})
    done = runner.run_plan()
    assert (done.returncode, done.result["machine"]["driver"]) == (0, "580.95.05")
    runner.machine.tell(gpu={**H100, "driver": "570.26", "driver_cuda": 12080})
    reason = "the cell wants driver 580 or later, and this machine has 570.26"
    assert ending(runner.run_plan()) == (3, "bad-runner", reason)


@pytest.mark.parametrize(
    ("row", "code"), [({"GPU": "h100"}, 3), ({"GPU": "h100", "GPU_PARTITION": "vGPU"}, 0), ({}, 0)]
)
def test_a_vgpu_is_excused_unless_the_row_wants_a_whole_gpu(runner, row, code):
    runner.plan(SUITE_STEP, row)
    runner.machine.tell(
        gpu={**H100, "partition": "vgpu"}, checks={"memory.pools driver": {"outcome": "skipped"}}
    )
    assert runner.run_plan().returncode == code


@pytest.mark.parametrize("row", [{}, {"GPU": "h100"}])
def test_the_wrong_machine_downloads_nothing(runner, row):
    rules = {
        "install": {"lib": {"require": "lib"}},
        "steps": [{"id": "gpu", "install": "lib", "suite": True}],
    }
    with Index({"lib": {"1.0": {}}}) as index:
        runner.env["PIP_INDEX_URL"] = index.url
        runner.plan(rules, row)
        runner.machine.tell(gpu=None)
        index.requests.clear()
        assert (ending(runner.run_plan()), index.requests) == ((3, "bad-runner", "no driver"), [])


def test_a_cell_of_another_platform_is_not_installed(runner):
    runner.plan(SUITE_STEP, {"ARCH": "arm64" if ARCH == "amd64" else "amd64"})
    assert ending(runner.run_plan())[:2] == (3, "bad-runner")


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"version.json": {"cuda": {"version": "13.0.2"}}}, None),
        ({"version.json": {"cuda": {"version": "13.0.20250801"}}}, None),
        ({"include/cuda.h": "#define CUDA_VERSION 13000\r\n"}, None),
        (
            {f"{CONDA_TARGET}/include/cuda.h": "#define CUDA_VERSION 13000\n"},
            None,
        ),
        ({"version.json": {"cuda": {"version": "13.0.1"}}}, "is 13.0.1"),
        ({"version.json": "[", "include/cuda.h": "#define CUDA_VERSION 12090\n"}, "is 12.9"),
        ({}, "has neither version.json nor include/cuda.h"),
    ],
)
def test_a_local_toolkit_must_be_the_cell_s(runner, files, fault):
    for name, content in {**files, "lib64/libnvrtc.so.13": ""}.items():
        runner.write(f"cuda/{name}", content)
    runner.plan(SUITE_STEP, {"LOCAL_CTK": "1"})
    done = runner.run_plan("--cuda-home", "cuda", env={"CUDA_HOME": "/opt/other", "LD_LIBRARY_PATH": ""})
    home = f"{runner.path}/cuda"
    if fault:
        assert ending(done) == (3, "bad-runner", f"the cell wants a local CUDA 13.0.2, and {home} {fault}")
    else:
        _, suite = runner.machine.calls()
        assert (done.returncode, suite["arguments"][2:4]) == (0, ["--libraries", home])
        assert (suite["env"]["CUDA_HOME"], suite["env"]["LD_LIBRARY_PATH"]) == (home, f"{home}/lib64")


def test_a_local_toolkit_is_never_searched_for(runner):
    runner.plan(SUITE_STEP, {"LOCAL_CTK": "1"})
    reason = "the cell wants a local CUDA 13.0.2, and neither --cuda-home nor CUDA_HOME names one"
    assert ending(runner.run_plan()) == (3, "bad-runner", reason)


def test_here_takes_the_cells_that_fit(runner):
    rows = [
        {"GPU": "h100"},
        {"GPU": "l4"},
        {"GPU": "h100", "PY_VER": "3.99"},
        {"GPU": "h100", "LOCAL_CTK": "1"},
    ]
    cells = runner.plan(SUITE_STEP, *rows, {"GPU": "h100", "CUDA_VER": "12.9.1"})
    fitting = [cells[0]["id"], cells[4]["id"]]
    code, summary = runner.json("run", "--plan", "plan.json", "--here")
    assert (code, [result["cell"] for result in summary["results"]]) == (0, fitting)
    assert [cell["id"] for cell in runner.json("doctor", "--offline")[1]["cells"] if cell["fits"]] == fitting


def test_here_names_the_nearest_and_runs_it_only_as_a_stand_in(runner):
    cells = runner.plan(
        SUITE_STEP, {"GPU": "l4", "GPU_COUNT": "2"}, {"GPU": "h100", "PY_VER": "3.99"}, {"GPU": "t4"}
    )
    nearest = cells[2]["id"]
    done = runner.run_plan("--here")
    assert (done.returncode, done.result) == (1, None)
    assert done.stderr == (
        f"no cell fits this machine; the nearest is {nearest}\n"
        "  the cell wants GPU t4, and this machine has NVIDIA H100 80GB HBM3 (compute capability 9.0)\n"
        f"  fix: run it on this GPU, marked as a stand-in: "
        f"cumatrix run --plan plan.json --cell {nearest} --stand-in\n"
    )
    done = runner.run_plan("--here", "--stand-in")
    assert (done.returncode, done.result["cell"], done.result["stand_in"]["sm"]) == (0, nearest, 90)
    assert json.loads(runner.machine.calls()[-1]["arguments"][1]) == done.result["stand_in"]
    assert done.stdout.splitlines()[1] == "  NVIDIA H100 80GB HBM3 stood in for the cell's own GPU"


def test_doctor_describes_the_machine(runner):
    [cell] = runner.plan(SUITE_STEP, {"GPU": "h100", "GPU_COUNT": "2"})
    (runner.path / "bin").mkdir()
    (runner.path / "bin/python3").symlink_to(sys.executable)
    done = runner.run("doctor", "--retry-for", "50ms", env={"PATH": f"{runner.path}/bin"})
    facts = dict(line.split(maxsplit=1) for line in done.stdout.splitlines() if line[0] != " ")
    assert facts["gpu"] == "1 x NVIDIA H100 80GB HBM3, compute capability 9.0, 80 GiB"
    assert facts["driver"] == "580.95.05, for CUDA up to 13.0"
    assert facts["python"].startswith(PYTHON) and facts["index"].startswith("no answer: ")
    assert done.stdout.endswith(
        "cells      this machine fits 0 of 1 cell; the nearest is\n"
        f"           {cell['id']}\n"
        "             the cell wants 2 GPUs, and this machine has 1\n"
    )


def test_doctor_needs_no_files_gpu_or_python(runner):
    runner.machine.tell(gpu=None)
    done = runner.run("doctor", "--offline", env={"PATH": str(runner.path)})
    assert (done.returncode, done.stdout.splitlines()[1:]) == (
        0,
        [
            "gpu        none: no driver",
            "toolkit    none: neither --cuda-home nor CUDA_HOME names one",
            "python     none on PATH",
            "installer  none: install uv or pip",
            "bash       none: steps cannot run commands",
            "index      not asked: --offline",
            "cells      there is no matrix here",
        ],
    )
