"""cumatrix-suite on each Linux machine of tests/suite/machines.json, as a mock driver plays it."""

import json
import subprocess
from importlib import metadata

import pytest
from support.machine import ARCH
from support.repo import BUILD, ROOT, SUITE

MOCK = BUILD / "faults/mock/libcuda-real.so"
if not MOCK.exists():
    pytest.skip("the mock driver is built on Linux, with the CUDA Toolkit", allow_module_level=True)
ATTRIBUTES = pytest.importorskip("cuda.bindings.driver").CUdevice_attribute
FILE = json.loads((ROOT / "tests/suite/machines.json").read_text())
PROFILES = {
    one["name"]: one
    for one in FILE["profiles"]
    if one["machine"]["os"] == "linux" and "wsl" not in one["machine"]
}


def suite_on(repo, profile, *checks, lacks=()):
    """The report of those checks, for the profile's row and with the NVRTC of its major."""
    machine, row = profile["machine"], {"ARCH": ARCH, "PY_VER": "3.12", **profile["row"]}
    values = {
        **FILE["limits"],
        **dict.fromkeys([*profile["lacks"], *lacks], 0),
        "COMPUTE_CAPABILITY_MAJOR": machine["sm"] // 10,
        "COMPUTE_CAPABILITY_MINOR": machine["sm"] % 10,
        "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": profile["shared_kib"] * 1024,
        "COMPUTE_MODE": 3 if machine.get("exclusive") else 0,
    }
    env = {
        f"MOCK_ATTRIBUTE_{int(getattr(ATTRIBUTES, 'CU_DEVICE_ATTRIBUTE_' + name))}": str(value)
        for name, value in values.items()
    }
    env.update(
        LD_LIBRARY_PATH=str(repo.path),
        MOCK_NAME=machine["gpu"],
        MOCK_CUDA=str(machine["driver_cuda"]),
        MOCK_DRIVER=machine["driver"],
        MOCK_CUBIN="cubin",
    )
    if machine.get("exclusive"):
        env["MOCK_EXCLUSIVE"] = "lock"
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        (repo.path / name).symlink_to(MOCK)

    _, listed = repo.files(matrix={"linux": {"pr": [row]}}).json("list")
    wheel = "nvidia-cuda-nvrtc" + ("-cu12" if row["CUDA_VER"].startswith("12") else "")
    (nvrtc,) = (file.locate() for file in metadata.files(wheel) if file.name.startswith("libnvrtc.so."))
    command = [
        SUITE,
        "--json",
        "-",
        "--declared",
        json.dumps(listed["cells"][0]["declared"]),
        "--libraries",
        nvrtc,
    ]
    command += [f"--only={check}" for check in checks]
    done = subprocess.run(
        command, cwd=repo.path, env={**repo.env, **env}, capture_output=True, text=True, check=False
    )
    report = json.loads(done.stdout)
    assert "bad_runner" not in report
    return report, ".".join(metadata.version(wheel).split(".")[:2])


@pytest.mark.parametrize("name", PROFILES)
def test_a_healthy_machine_raises_no_alarm_and_gets_code_for_its_target(repo, name):
    profile = PROFILES[name]
    report, nvrtc = suite_on(
        repo, profile, "stack.machine", "stack.capabilities", "stack.code-forms", *profile["excused"]
    )
    found = {key: report["machine"].get(key) for key in ("gpu", "sm", "driver", "partition", "exclusive")}
    assert found == {key: profile["machine"].get(key) for key in found}
    # The mock runs no kernel, so stack.code-forms only shows what it was given.
    outcomes = {(one["id"], one["outcome"]) for one in report["checks"] if one["id"] != "stack.code-forms"}
    excused = {(check, "not-applicable") for check in profile["excused"]}
    assert outcomes == {("stack.machine", "passed"), ("stack.capabilities", "passed"), *excused}
    header = (repo.path / "cubin").read_bytes()
    assert header[49 if header[8] >= 8 else 48] == profile["targets"][nvrtc]


def test_a_whole_gpu_is_still_held_to_what_a_vgpu_may_lack(repo):
    report, _ = suite_on(repo, PROFILES["l4"], "stack.capabilities", lacks=["MEMORY_POOLS_SUPPORTED"])
    assert "MEMORY_POOLS_SUPPORTED is 0, expected 1" in report["checks"][0]["reason"]


def test_a_gpu_whose_compute_mode_prohibits_all_use_is_a_bad_runner(repo):
    (repo.path / "libcuda.so.1").symlink_to(MOCK)
    mode = int(ATTRIBUTES.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
    env = {**repo.env, "LD_LIBRARY_PATH": str(repo.path), f"MOCK_ATTRIBUTE_{mode}": "2"}
    done = subprocess.run([SUITE, "--probe"], env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, "prohibits all use" in done.stderr) == (3, True)


def test_in_exclusive_mode_a_child_gets_the_gpu_and_gives_it_back(repo):
    report, _ = suite_on(repo, PROFILES["l4-exclusive"], "stack.loading-modes", "memory.copies")
    child, copies = report["checks"]
    assert "case 0: the embedded fatbin" in child["reason"]  # Which is as far as the mock goes.
    assert copies["outcome"] == "passed"
