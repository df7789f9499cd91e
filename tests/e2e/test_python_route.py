"""The Python route, with the real cuda-bindings, cuda-core and NVRTC over a driver that uses host memory."""

import json
import shutil
import struct
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from support.index import Index, write_wheels
from support.machine import Machine, Runner
from support.repo import ROOT, SUITE

PACKAGES = ("cuda-bindings", "cuda-core", "cuda-pathfinder", "nvidia-cuda-nvrtc")
VARIABLE = "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM"


def installed(*names):
    return {name: metadata.version(name) for name in names}


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    """The folder to put on LD_LIBRARY_PATH."""
    folder = tmp_path_factory.mktemp("driver")
    source = Path(__file__).parent / "support/host_driver.c"
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-Wl,-soname,libcuda.so.1",
        "-o",
        folder / "libcuda.so.1",
        source,
        "-ldl",
    ]
    subprocess.run(command, check=True)
    return str(folder)


@pytest.fixture(scope="module")
def export():
    """The suite's own cases, each expecting what this driver's kernel writes: the descriptor's arguments."""
    if not SUITE.exists():
        pytest.skip("cumatrix-suite was not built")
    exported = json.loads(subprocess.run([SUITE, "--export", "-"], capture_output=True, check=True).stdout)
    for case in exported["cases"]:
        steps = case["element_strides"]
        words = [bytes.fromhex(case["global"])[case["base_offset"]]]
        words += [case[key] for key in ("type", "rank", "interleave", "swizzle", "l2", "fill")]
        words += [*case["extents"], *case["strides"], steps[0] if case["interleave"] else 1, *steps[1:]]
        if case["kind"] == "im2col":
            words += [*case["lower"], *case["upper"], case["channels"], case["pixels"]]
        else:
            words += case["box"]
            case["kind"] = "load"
        packed = b"".join(struct.pack("<H", word & 0xFFFF) for word in words)
        case.update(data="00" * 128, expected=packed.ljust(128, b"\0").hex())
    return exported


@pytest.fixture
def probe(tmp_path, driver, export):
    """Runs checks without `run`, and returns the reason of each."""
    machine = Machine(tmp_path / "bin")
    machine.tell(export=export)

    def run(*checks, env=(), **differences):
        job = {
            "checks": checks,
            "seed": 1,
            "cuda": "13.0.2",
            "packages": installed(*PACKAGES),
            "artifacts": [],
            "libraries": ["nvrtc"],
            "toolkit": "",
            "toolkit_folders": [],
            "suite": str(machine.folder / "cumatrix-suite"),
        }
        (tmp_path / "job.json").write_text(json.dumps({**job, **differences}))
        command = [sys.executable, "-B", ROOT / "python", "check", "job.json", "report.json"]
        subprocess.run(command, cwd=tmp_path, env={"LD_LIBRARY_PATH": driver, **dict(env)}, check=True)
        return [check["reason"] for check in json.loads((tmp_path / "report.json").read_text())["checks"]]

    return run


def test_every_check_passes_under_the_cell_s_variables(tmp_path, driver, export):
    runner = Runner(tmp_path)
    runner.machine.tell(export=export)
    with Index({name: {version: {}} for name, version in installed(*PACKAGES).items()}) as index:
        rules = {"install": {"all": [{"require": PACKAGES}]}}
        runner.plan(rules, {"GPU": "h100", "ENV": {VARIABLE: "1"}}, options=["--index-url", index.url])
    done = runner.run_plan("--existing", "--python", sys.executable, env={"LD_LIBRARY_PATH": driver})
    assert done.returncode == 0, done.stdout
    [step] = done.result["steps"]
    checks = {check["id"]: check for check in step["checks"] if check["route"] == "python"}
    assert [check["outcome"] for check in checks.values()] == ["passed"] * 9
    assert checks["launch.default-stream"]["notes"] == {"in this cell": "per-thread"}
    assert checks["tma.bindings"]["cases"] == len(export["cases"])
    assert checks["tma.core"]["notes"]["descriptors built by"].startswith("cuda-core through CCCL: ")
    origins = {library["name"]: (library["origin"], library.get("version")) for library in step["libraries"]}
    assert origins["nvrtc"] == ("nvidia-cuda-nvrtc", metadata.version("nvidia-cuda-nvrtc"))
    assert origins["cuda"][0] == "driver"
    assert runner.run("report", "--plan", "plan.json", "results").returncode == 0


@pytest.mark.parametrize(
    ("fault", "checks", "words"),
    [
        ("short-copy", ["memory.bindings", "memory.core"], "4097 bytes"),
        ("narrow-argument", ["launch.bindings", "launch.core"], "echo_scalars"),
        ("no-swizzle", ["tma.bindings", "tma.core"], "byte 8 of 128 is 0x00"),
        (
            "one-default-stream",
            ["launch.default-stream"],
            f"{VARIABLE}=1 the default stream is legacy, not per-thread",
        ),
    ],
)
def test_a_planted_fault_is_caught(probe, fault, checks, words):
    reasons = probe(*checks, env={"HOST_DRIVER_FAULT": fault})
    assert [words in reason for reason in reasons] == [True] * len(checks), reasons


def test_a_known_fault_of_an_old_release_fails_only_a_cell_that_it_touches(probe):
    fault, old = {"HOST_DRIVER_FAULT": "zero-is-on"}, {"cuda-bindings": "13.0.3"}
    caught = [f"with {VARIABLE}=0 the default stream is per-thread, not legacy"]
    assert probe("launch.default-stream", env=fault) == caught
    assert probe("launch.default-stream", env=fault, packages=old) == [""]
    assert probe("launch.default-stream", env={**fault, VARIABLE: "0"}, packages=old) == caught


def test_a_crash_costs_no_other_check_its_result(probe):
    crashed, after = probe("memory.bindings", "launch.bindings", env={"HOST_DRIVER_FAULT": "crash"})
    assert (crashed.splitlines()[0], after) == ("the interpreter was ended by signal 6", "")


def test_a_library_must_be_the_planned_one(probe, tmp_path):
    [real] = [
        file.locate().resolve() for file in metadata.files(PACKAGES[3]) if file.name == "libnvrtc.so.13"
    ]
    without = installed("cuda-pathfinder")
    [reason] = probe("stack.libraries", packages=without)
    assert f"{real} is from nvidia-cuda-nvrtc, which is not in the plan" in reason.splitlines()

    foreign = tmp_path / "cuda/lib64/libnvrtc.so.13"
    foreign.parent.mkdir(parents=True)
    source = "int nvrtcVersion(int* major, int* minor) { *major = 13; *minor = 1; return 0; }"
    subprocess.run(["cc", "-shared", "-xc", "-o", foreign, "-"], input=source, text=True, check=True)
    early = {"env": {"LD_PRELOAD": str(foreign)}, "packages": {}}
    assert probe("stack.libraries", **early) == [f"{foreign} is loaded, and is not from a planned wheel"]
    early["toolkit"] = str(tmp_path / "cuda")
    assert probe("stack.libraries", **early) == [f"{foreign} says that it is 13.1, and the plan has 13.0.2"]
    assert probe("stack.libraries", **early, cuda="13.1.1") == [""]


def test_libraries_are_also_looked_at_with_torch_loaded(probe, tmp_path, driver):
    stray = shutil.copy(Path(driver) / "libcuda.so.1", tmp_path / "libcublas.so.13")
    (tmp_path / "torch.py").write_text(f"import ctypes; ctypes.CDLL({str(stray)!r})")
    reasons = probe("stack.libraries", packages={"torch": "2.11.0"}, env={"PYTHONPATH": str(tmp_path)})
    assert reasons == [f"{stray} is loaded, and is not from a planned wheel"]


def test_a_wheel_under_test_is_imported_under_the_cell_s_variables(tmp_path):
    runner = Runner(tmp_path)
    contents = {"app/__init__.py": "import os; int(os.environ['LEVEL'])", "tests/__init__.py": "1 / 0"}
    write_wheels(runner.path / "dist", {"app": {"1.0": {"contents": contents}}})
    runner.write("decoy/app.py", "")
    rows = [
        {"ENV": {"LEVEL": "1"}},
        {"ENV": {"LEVEL": "yes"}},
        {"ENV": {"PYTHONPATH": f"{runner.path}/decoy"}},
    ]
    runner.plan(
        {"install": {"app": [{"source": "main", "artifact": "app"}]}}, *rows, options=["--wheels", "dist"]
    )
    _, summary = runner.json("run", "--plan", "plan.json", "--here", "--wheels", "dist")
    good, bad, shadowed = (
        result.get("reason", "").partition("(python) failed: ")[2] for result in summary["results"]
    )
    assert (good, bad) == (
        "",
        "import app, of app: ValueError: invalid literal for int() with base 10: 'yes'",
    )
    assert shadowed.startswith(f"app was imported from {runner.path}/decoy/app.py, not from app in ")
