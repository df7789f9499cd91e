"""cumatrix-suite, as far as it goes with no GPU."""

import collections
import json
import os
import subprocess
import xml.etree.ElementTree as ET
from importlib import metadata

import pytest
from support.repo import ROOT, SUITE

pytestmark = pytest.mark.skipif(not SUITE.exists(), reason="built without the CUDA Toolkit")


def suite(*args):
    # With no device visible, a machine that has a GPU behaves like one that has none.
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": "-1"}
    return subprocess.run(
        [SUITE, *map(str, args)], env=env, capture_output=True, text=True, timeout=600, check=False
    )


def nvrtc_of(wheel):
    (library,) = (file for file in metadata.files(wheel) if file.name.startswith("libnvrtc.so."))
    return library.locate()


def test_list_has_each_family_in_full():
    families = collections.Counter(line.split(".")[0] for line in suite("--list").stdout.splitlines())
    assert families >= collections.Counter(stack=6, memory=9, launch=10, tma=11)
    assert len(families) == 4
    assert suite("--list", "--only", "tma.e*").stdout == "tma.encode\ntma.edges\ntma.edit\n"


def test_the_manual_describes_each_check():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    assert [check for check in suite("--list").stdout.split() if f"`{check}`" not in manual] == []


def test_no_gpu_is_a_bad_runner_in_every_format(tmp_path):
    done = suite("--json", "-", "--junit", tmp_path / "suite.xml")
    report = json.loads(done.stdout)
    assert (done.returncode, report["checks"]) == (3, [])
    assert report["bad_runner"].startswith("no usable GPU: ")
    assert done.stderr == f"bad runner: {report['bad_runner']}\n"
    assert ET.parse(tmp_path / "suite.xml").find("testcase/error").get("message") == report["bad_runner"]

    probe = suite("--probe")
    assert (probe.returncode, probe.stdout, probe.stderr) == (3, "", report["bad_runner"] + "\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--only tma.egdes", "--only: error: no check matches 'tma.egdes'\n  fix: did you mean 'tma.edges'?"),
        ("--only tma.encode --route nvrtc", "error: --only and --route leave no check to run"),
        ("--route fast", "--route: error: 'fast' is not driver, embedded or nvrtc"),
        ("--seed -1", "--seed: error: '-1' is not a whole number"),
        ("--budget long", "--budget: error: 'long' is not a time such as 30s"),
        ("--case 3", "--case: error: a case belongs to one check\n  fix: name it with --only"),
        ("--corrupt tma.*", "--corrupt: error: no check matches 'tma.*'\n  fix: see cumatrix-suite --list"),
        ("--libraries nowhere", "--libraries: error: nowhere does not exist"),
        ("--kernels nowhere", "--kernels: error: nowhere holds no file named as one in kernels/"),
    ],
)
def test_bad_usage(args, message):
    done = suite(*args.split())
    assert (done.returncode, done.stdout, done.stderr) == (2, "", message + "\n")


def test_exported_cases_follow_the_seed():
    text = suite("--export", "-", "--seed", 5).stdout
    assert text == suite("--export", "-", "--seed", 5).stdout != suite("--export", "-").stdout
    exported = json.loads(text)
    assert exported["source"] == (ROOT / "kernels/tma_tensor.cu").read_text()
    assert {case["kind"] for case in exported["cases"]} == {"load", "store", "im2col"}


def test_an_exported_row_is_a_slice_of_its_tensor():
    checked = set()
    for seed in range(1, 6):
        for case in json.loads(suite("--export", "-", "--seed", seed).stdout)["cases"]:
            origin, box, size = case["origin"][0], case["box"][0], case["element_bytes"]
            plain = case["rank"] == 1 and not case["swizzle"] and not case["type_name"].startswith("tf32")
            if not (plain and 0 <= origin <= case["extents"][0] - box):
                continue
            tensor, tile = ("global", "expected") if case["kind"] == "load" else ("expected", "data")
            row = bytes.fromhex(case[tensor])[case["base_offset"] + origin * size :]
            assert row[: box * size] == bytes.fromhex(case[tile])[: box * size]
            checked.add(case["kind"])
    assert checked == {"load", "store"}


@pytest.mark.parametrize(
    ("wheel", "targets"),
    [
        ("nvidia-cuda-nvrtc-cu12", [70, 75, 80, 86, 87, 89, 90]),
        ("nvidia-cuda-nvrtc", [75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121]),
    ],
)
def test_every_kernel_compiles_for_every_gpu(wheel, targets):
    done = suite("--compile", "--libraries", nvrtc_of(wheel))
    assert (done.returncode, done.stderr) == (0, f"nvrtc: {nvrtc_of(wheel).resolve()}\n")
    lines = dict(line.split(": ") for line in done.stdout.splitlines())
    assert set(lines) == {file.name for file in (ROOT / "kernels").glob("*.cu")}
    assert lines["memory.cu"] == " ".join(f"sm_{sm}" for sm in targets)
    assert lines["tma_edit.cu"] == " ".join(f"sm_{sm}a" for sm in targets if sm >= 90)


def test_replaced_sources_reach_the_compiler(tmp_path):
    for file in (ROOT / "kernels").glob("*.cu"):
        (tmp_path / file.name).write_text(f"#error replaced {file.stem}\n")
    done = suite("--compile", "--libraries", nvrtc_of("nvidia-cuda-nvrtc-cu12"), "--kernels", tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "NVRTC did not compile tma_bulk.cu with -arch=sm_90:\n" in done.stderr
    assert "replaced tma_bulk" in done.stderr


def test_it_links_no_cuda_library():
    linked = subprocess.run(["ldd", SUITE], capture_output=True, text=True, check=True).stdout
    assert "libc.so" in linked
    assert not any(name in linked for name in ("libcuda", "libnvrtc", "libnvJitLink", "libnvidia"))
