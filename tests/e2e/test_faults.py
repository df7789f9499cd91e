"""The driver shim and scripts/prove-suite's verdicts, on a mock driver whose GPU is host memory."""

import collections
import json
import os
import subprocess
import sys
from fnmatch import filter as matching
from importlib import metadata

import pytest
from support.repo import BUILD, ROOT, SUITE

SHIM = BUILD / "faults/libcuda.so.1"
if not SHIM.exists():
    pytest.skip("the shim is built on Linux, with the CUDA Toolkit", allow_module_level=True)
pytest.importorskip("tomllib")
sys.path.append(str(ROOT / "tests/faults"))
import prove  # noqa: E402


def nvrtc_12():
    (file,) = (f for f in metadata.files("nvidia-cuda-nvrtc-cu12") if f.name.startswith("libnvrtc.so."))
    return file.locate()


def with_libraries(folder, links, *command, **variables):
    for name, file in links.items():
        (folder / name).symlink_to(file)
    env = {**os.environ, "LD_LIBRARY_PATH": str(folder), **variables}
    return subprocess.run([sys.executable, *command], env=env, capture_output=True, text=True, check=False)


@pytest.fixture
def prove_suite(tmp_path):
    def run(*args):
        links = {"libcuda.so.1": BUILD / "faults/mock/libcuda-real.so"}
        options = ["--build", BUILD, "--json", tmp_path / "faults.json", "--libraries", nvrtc_12()]
        return with_libraries(tmp_path, links, prove.__file__, *options, *args)

    return run


@pytest.fixture
def through_shim(tmp_path):
    def run(fault, code):
        links = {"libcuda.so.1": SHIM, "libcuda-real.so": BUILD / "faults/mock/libcuda-real.so"}
        program = f"from ctypes import *\ncuda = CDLL('libcuda.so.1')\n{code}"
        log = str(tmp_path / "log")
        return with_libraries(tmp_path, links, "-c", program, CUMATRIX_FAULT=fault, CUMATRIX_FAULT_LOG=log)

    return run


def test_each_fault_names_a_check_that_exists():
    checks = subprocess.check_output([SUITE, "--list"], text=True).split()
    faults = prove.all_faults(BUILD)
    assert [fault.name for fault in faults if not matching(checks, fault.check)] == []
    assert len({fault.name for fault in faults}) == len(faults)
    families = collections.Counter(fault.check.split(".")[0] for fault in faults if fault.kind == "driver")
    assert families >= collections.Counter(stack=10, memory=10, launch=10, tma=10)


def test_mutations_apply_and_compile(tmp_path):
    # Empty files spare the compiler the kernels that no mutation touches.
    sources = {file.name: "" for file in (ROOT / "kernels").glob("*.cu")}
    for mutation in prove.mutations():
        before = sources[mutation.file] or (ROOT / "kernels" / mutation.file).read_text()
        sources[mutation.file] = mutation.mutate(before)
        assert sources[mutation.file] != before
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    command = [SUITE, "--compile", "--libraries", nvrtc_12(), "--kernels", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("source", "count"), [("b", 0), ("aa", 2)])
def test_a_stale_mutation_is_refused(source, count):
    with pytest.raises(
        prove.CannotProve, match=f"^m: kernels/k.cu has its old text {count} times, not once$"
    ):
        prove.Fault("m", "tma.load", "", "mutation", "k.cu", "a", "c").mutate(source)


def test_the_suite_catches_faults_through_the_shim(prove_suite, tmp_path):
    done = prove_suite("upload_one_byte_short", "another_gpu", "old_linker")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines()[:-1] == [
        "Mock H100: with nothing planted, 3 results pass through the shim",
        "upload_one_byte_short                  memory.copies            caught",
        "another_gpu                            stack.machine            caught",
        "old_linker                             stack.toolkit            caught",
    ]
    upload, gpu, _ = json.loads((tmp_path / "faults.json").read_text())["faults"]
    assert "cuMemcpyHtoD from pinned to device memory" in upload["evidence"]
    assert gpu["evidence"] == (
        "stack.machine: the cell wants GPU h100, and this machine has Tesla T4 (compute capability 9.0)"
    )


def test_no_verdicts_where_the_suite_fails_by_itself(prove_suite):
    done = prove_suite("clusters_denied")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith(
        "prove-suite: with nothing planted, the suite fails through the shim:\nstack.capabilities: "
    )


def test_a_mistyped_name_is_refused(prove_suite):
    done = prove_suite("uplaod*")
    assert (done.returncode, done.stderr) == (2, "prove-suite: no fault matches 'uplaod*'; see --list\n")


def failure(check, reason="wrong"):
    return {"checks": [{"id": check, "route": "driver", "outcome": "failed", "reason": reason}]}


@pytest.mark.parametrize(
    ("named", "run", "verdict"),
    [
        ("tma.load", prove.Run(failure("tma.load"), True), ("caught", "tma.load: wrong")),
        ("tma.*", prove.Run(failure("tma.load"), True), ("caught", "tma.load: wrong")),
        ("tma.load", prove.Run(failure("tma.load"), False), ("not fired", "")),
        ("tma.load", prove.Run({"checks": []}, True), ("survived", "")),
        ("tma.load", prove.Run(failure("tma.store"), True), ("survived", "reported only by tma.store")),
        (
            "stack.*",
            prove.Run({"bad_runner": "no usable GPU"}, True),
            ("survived", "reported only by start-up"),
        ),
        ("tma.load", prove.Run({}, True, "it ran out of time"), ("broken", "it ran out of time")),
        (
            "tma.load",
            prove.Run(failure("tma.load", "its process was killed"), True),
            ("broken", "tma.load: its process was killed"),
        ),
        (
            "tma.load",
            prove.Run(failure("tma.load", "CUDA_ERROR_ILLEGAL_ADDRESS (700)"), True),
            ("unsafe", "tma.load: CUDA_ERROR_ILLEGAL_ADDRESS (700)"),
        ),
    ],
)
def test_verdicts(named, run, verdict):
    assert prove.judge(prove.Fault("f", named, ""), run) == verdict


@pytest.mark.parametrize(("size", "copied", "fired"), [(64, 64, False), (65, 64, True)])
@pytest.mark.parametrize("flags", [0, 2], ids=["legacy", "per-thread"])
def test_a_look_up_of_the_look_up_stays_in_the_shim(through_shim, tmp_path, flags, size, copied, fired):
    done = through_shim(
        "upload_one_byte_short",
        f"""
found = c_void_p()
cuda.cuGetProcAddress(b'cuGetProcAddress', byref(found), 12000, c_uint64(0))
CFUNCTYPE(c_int)(found.value)(b'cuMemcpyHtoD', byref(found), 13000, c_uint64({flags}), None)
to = create_string_buffer(100)
print(CFUNCTYPE(c_int)(found.value)(to, b'x' * 100, c_size_t({size})), len(to.value))
""",
    )
    assert (done.stdout, (tmp_path / "log").exists()) == (f"0 {copied}\n", fired)


def test_other_symbols_are_the_drivers_own(through_shim):
    assert through_shim("", "n = c_int()\ncuda.cuDeviceGetCount(byref(n))\nprint(n.value)").stdout == "1\n"


def test_the_shim_refuses_an_unknown_fault(through_shim):
    done = through_shim("typo", "cuda.cuDriverGetVersion(byref(c_int()))")
    assert (done.returncode, done.stderr) == (2, "driver shim: there is no fault named typo\n")
