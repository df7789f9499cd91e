"""What `plan`, `gate`, `run` and `inspect` learn from inside wheels, with libraries that gcc makes."""

import functools
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from support.cells import kinds, linux, row
from support.index import Index, Response, write_wheels
from support.machine import H100, Runner

ABI3 = ["cp310-abi3-manylinux_2_28_x86_64"]
EXT = "app/_ext.abi3.so"
OLD, NEW = "_ZN3c106attachEi", "_ZN3c106attachEl"
NOISE = random.Random(0).randbytes(200_000)


@functools.cache
def library(name, symbol, calls=None, links=b"", fatbin=b""):
    source = f"int {calls}(); int {symbol}() {{ return {calls}(); }}" if calls else f"int {symbol};"
    if fatbin:
        source += r'asm(".pushsection .nv_fatbin,\"a\"; .balign 8; .incbin \"code\"; .popsection");'
    with tempfile.TemporaryDirectory() as folder:
        for file, data in {"a.c": source.encode(), "b.so": links, "code": fatbin}.items():
            Path(folder, file).write_bytes(data)
        command = f"gcc -shared -fPIC -nostdlib a.c -Wl,--no-as-needed,-soname,{name} {'b.so' * bool(links)}"
        subprocess.run(command, shell=True, cwd=folder, check=True)
        return Path(folder, "a.out").read_bytes()


def cubins(*sms):
    entries = b"".join(struct.pack("<HHIQ12xI32x", 2, 0x101, 64, 0, sm) for sm in sms)
    return library(
        "_ext.so", "PyInit__ext", fatbin=struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    )


def native(contents, *requires):
    return {"tags": ABI3, "contents": contents, "requires": list(requires)}


def calling(symbol):
    return library("_ext.so", "PyInit__ext", symbol, library("libc10.so", symbol))


def torches(**more):
    symbols = {"2.9.0": NEW, "2.10.0": OLD, "2.11.0": OLD, "2.12.0": OLD, "2.13.0": NEW}
    return {
        "torch": {
            v: native({"torch/lib/libc10.so": library("libc10.so", s), "torch/noise": NOISE})
            for v, s in symbols.items()
        },
        **more,
    }


def build(repo, contents, *requires, **keys):
    write_wheels(repo.path / "dist", {"app": {"2.0": native(contents, *requires)}})
    rules = {"install": {"own": {"artifact": "app"}}}
    if "TORCH_VER" in keys:
        rules["install"]["torch"] = {"require": "torch=={TORCH_VER}"}
    repo.files(linux(row(**keys)), rules=rules)


def plan(repo, index, *args):
    code, planned = repo.json("plan", *args, *(["--index-url", index.url] if index else []))
    return code, planned["cells"][0]


def about_binaries(cell):
    return [found for found in cell["warnings"] if found["kind"] == "not-inspected"]


def test_a_missing_symbol_blocks_and_the_nearest_torch_that_links_is_offered(repo):
    build(repo, {EXT: calling(NEW)}, "torch", TORCH_VER="2.11.0")
    with Index(torches()) as index:
        code, cell = plan(repo, index, "--wheels", "dist", "--record", "said.json")
        asked = len(index.requests)
        assert plan(repo, index, "--wheels", "dist") == (code, cell)
        assert not any(".whl" in request.path for request in index.requests[asked:])
        assert plan(repo, index, "--wheels", "dist", "--inspect", "none")[0] == 0
    (problem,) = cell["problems"]
    assert (code, problem["kind"], problem["packages"]) == (1, "missing-symbol", ["app", "torch"])
    assert problem["message"].splitlines() == [
        "app 2.0 needs 1 symbol that torch 2.11.0 lacks",
        f"  {EXT} needs",
        "    c10::attach(long)",
    ]
    assert problem["fixes"][1:] == ["use TORCH_VER 2.13.0 (checked: links)"]
    assert plan(repo, None, "--wheels", "dist", "--replay", "said.json") == (code, cell)
    repo.run("plan", "--wheels", "dist", "--replay", "said.json", "--save", "plan.html")
    assert "c10::attach(long)" in (repo.path / "plan.html").read_text()


def test_other_makers_binaries_are_read_on_request(repo):
    repo.files(linux())
    audio = {
        "1.0": native({"audio/a.so": calling(OLD)}, "torch"),
        "1.1": native({"audio/a.so": calling(NEW)}, "torch"),
    }
    wanted = ["--require", "audio", "--require", "torch==2.11.0"]
    with Index(torches(audio=audio)) as index:
        assert plan(repo, index, *wanted)[0] == 0
        code, cell = plan(repo, index, *wanted, "--inspect", "all")
    assert (code, cell["problems"][0]["fixes"][1:]) == (
        1,
        ["require audio==1.0 (checked: links)", "change torch to ==2.13.0 in --require (checked: links)"],
    )


def test_an_old_recording_says_what_was_not_checked(repo):
    build(repo, {EXT: calling(NEW)}, "torch==2.11.0")
    with Index(torches()) as index:
        plan(repo, index, "--wheels", "dist", "--inspect", "none", "--record", "old.json")
    code, cell = plan(repo, None, "--wheels", "dist", "--replay", "old.json")
    assert code == 0
    assert sorted(found["message"].split(" was not made")[0] for found in about_binaries(cell)) == [
        "the check of file clashes",
        "the check of links",
    ]


@pytest.mark.parametrize("status", [200, 416, 501])
def test_a_server_with_no_suffix_ranges_is_read_by_other_ranges(repo, status):
    def fault(request, response):
        suffix = request.headers.get("range", "").startswith("bytes=-")
        return Response(status, NOISE if status == 200 else b"") if suffix else None

    build(repo, {EXT: calling(NEW)}, "torch==2.11.0")
    with Index(torches(), json_pages=False, fault=fault) as index:
        assert kinds(plan(repo, index, "--wheels", "dist")[1]["problems"]) == ["missing-symbol"]
    assert all("range" in request.headers for request in index.requests if request.path.endswith(".whl"))


def test_no_ranges_is_a_check_not_made_but_a_failed_request_is_unknown(repo):
    build(repo, {EXT: calling(NEW)}, "torch==2.11.0")
    with Index(torches(), ranges=False) as index:
        code, cell = plan(repo, index, "--wheels", "dist")
    assert code == 0 and "serves no parts of files" in about_binaries(cell)[0]["message"]
    for spared in (0, 1):  # the directory fails, and then the library
        with Index(torches()) as index:
            seen = []

            def fault(request, response, seen=seen, spared=spared):
                seen += [request] * request.path.endswith(".whl")
                return Response(403) if request.path.endswith(".whl") and len(seen) > spared else None

            index.fault = fault
            code, cell = plan(repo, index, "--wheels", "dist", "--cache-dir", f"cache{spared}")
        assert (code, kinds(cell["problems"])) == (3, ["index-failure"])


def test_a_plan_downloads_no_library_past_its_limit(repo):
    sparse = repo.path / "sparse.zip"
    with zipfile.ZipFile(sparse, "w") as archive:
        archive.writestr("torch/lib/libc10.so", library("libc10.so", OLD))
        archive.start_dir += 1_000_000_000

    def fault(request, response):
        if not request.path.endswith(".whl"):
            return None
        size, (start, end) = sparse.stat().st_size, request.headers["range"].removeprefix("bytes=").split("-")
        first, last = (int(start), min(int(end), size - 1)) if start else (size - int(end), size - 1)
        if last - first > 1 << 20:
            return Response(403)
        with sparse.open("rb") as file:
            file.seek(first)
            return Response(
                206, file.read(last - first + 1), {"Content-Range": f"bytes {first}-{last}/{size}"}
            )

    build(repo, {EXT: calling(NEW)}, "torch==2.11.0")
    with Index(torches(), json_pages=False, fault=fault) as index:
        code, cell = plan(repo, index, "--wheels", "dist")
        assert code == 0 and "a plan downloads at most 1 GB" in about_binaries(cell)[0]["message"]
        # The gate asks for it, and is refused.
        code, gated = repo.json(
            "gate", "--wheels", "dist", "--python", "3.12", "--platform", "linux-64", "--index-url", index.url
        )
        assert (code, kinds(gated["cells"][0]["problems"])) == (3, ["index-failure"])


def test_a_large_directory_with_odd_names_is_read_and_recorded(repo):
    many = {f"lib/{'é%' * 20}{i}.txt": "" for i in range(900)}
    projects = {name: {"1.0": {"contents": {**many, "lib/é.py": name}}} for name in ("one", "other")}
    repo.files(linux())
    wanted = ["--require", "one", "--require", "other"]
    with Index(projects) as index:
        code, cell = plan(repo, index, *wanted, "--record", "said.json")
    assert (code, cell["problems"][0]["message"].splitlines()[1:]) == (1, ["  lib/é.py"])
    assert plan(repo, None, *wanted, "--replay", "said.json") == (code, cell)


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.parametrize("packing", ["", "-Xfatbin -compress-all"])
def test_the_empty_cubin_that_nvcc_links_in_is_no_code(repo, tmp_path, packing):
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    compile_for_hopper = f"nvcc -c -Xcompiler -fPIC {packing} -gencode arch=compute_90,code=sm_90 k.cu"
    link_for_turing = f"nvcc -shared -cudart none {packing} -arch=sm_75 k.o -o k.so"
    subprocess.run(f"{compile_for_hopper} && {link_for_turing}", shell=True, cwd=tmp_path, check=True)
    for gpu, status in {"h100": "ready", "t4": "blocked"}.items():
        build(repo, {"app/k.so": (tmp_path / "k.so").read_bytes()}, GPU=gpu)
        _, cell = plan(repo, None, "--wheels", "dist")
        assert cell["status"] == status
        assert ("no-device-code" in str(cell)) == (status == "blocked")


def test_the_gate_refuses_to_lose_a_gpu_unannounced(repo):
    write_wheels(repo.path / "dist", {"app": {"2.0": native({EXT: cubins(90)})}})
    with Index({"app": {"1.0": native({EXT: cubins(75, 90)})}}) as index:
        command = [
            "gate",
            "--wheels",
            "dist",
            "--python",
            "3.12",
            "--platform",
            "linux-64",
            "--index-url",
            index.url,
        ]
        code, gated = repo.json(*command)
        assert (code, kinds(gated["problems"])) == (1, ["lost-gpu"])
        assert "app 2.0 has no code for sm_75 (" in gated["problems"][0]["message"]
        assert repo.run(*command, "--drop", "sm_75").returncode == 0
        repo.files(rules={"release": {"dropped": {"sm": 75}}})
        assert repo.run(*command).returncode == 0


def test_run_refuses_a_clash_that_the_plan_could_not_see(repo):
    write_wheels(repo.path / "dist", {"app": {"2.0": {"requires": ["other"]}}})
    rules = {
        "install": {"own": {"artifact": "app"}},
        "steps": [{"id": "test", "install": "own", "run": "python -c 'import app'"}],
    }
    here = row(f"{sys.version_info.major}.{sys.version_info.minor}", "none")
    with Index(
        {"other": {"1.0": {"contents": {"app/__init__.py": "", "other/noise": NOISE}}}}, ranges=False
    ) as index:
        common = ["--wheels", "dist", "--index-url", index.url]
        for accepted, code in (([], 1), ([{"check": "file-clash", "reason": "meant"}], 0)):
            repo.files(linux(here), rules={**rules, "accept": accepted})
            assert repo.run("plan", *common, "--save", "plan.json").returncode == 0
            done = repo.run("run", "--plan", "plan.json", *common)
            assert done.returncode == code, done.stdout + done.stderr
            assert ("app 2.0 and other 1.0 write different bytes" in done.stdout + done.stderr) == bool(code)


def test_run_refuses_a_clash_of_scripts_too(repo):
    script = lambda name, version: {f"{name}-{version}.data/scripts/tool": f"#!/bin/sh\necho {name}\n"}  # noqa: E731
    write_wheels(
        repo.path / "dist", {"app": {"2.0": {"requires": ["other"], "contents": script("app", "2.0")}}}
    )
    rules = {
        "install": {"own": {"artifact": "app"}},
        "steps": [{"id": "test", "install": "own", "run": "tool"}],
    }
    repo.files(linux(row(f"{sys.version_info.major}.{sys.version_info.minor}", "none")), rules=rules)
    with Index({"other": {"1.0": {"contents": script("other", "1.0")}}}) as index:
        common = ["--wheels", "dist", "--index-url", index.url]
        assert repo.run("plan", *common, "--inspect", "none", "--save", "plan.json").returncode == 0
        done = repo.run("run", "--plan", "plan.json", *common)
    assert done.returncode == 1 and ".data/scripts/tool" in done.stdout + done.stderr


def test_run_judges_ptx_where_the_row_names_no_driver_version(tmp_path):
    runner = Runner(tmp_path)
    entry = struct.pack("<HHIQ8xHHI32x", 1, 0x101, 64, 0, 1, 9, 80)  # PTX for sm_80, of ISA 9.1
    module = library("_ext.so", "PyInit__ext", fatbin=struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 64) + entry)
    write_wheels(runner.path / "dist", {"app": {"2.0": native({EXT: module})}})
    rules = {
        "install": {"own": {"artifact": "app"}},
        "steps": [{"id": "test", "install": "own", "run": "python -c 'import app'"}],
    }
    (cell,) = runner.plan(rules, {"GPU": "h100", "DRIVER": "580.95.05"}, options=["--wheels", "dist"])
    assert kinds(cell["problems"]) == ["no-device-code"]
    (cell,) = runner.plan(rules, {"GPU": "h100", "DRIVER": "latest"}, options=["--wheels", "dist"])
    assert cell["status"] == "ready"
    done = runner.run_plan("--wheels", "dist")
    assert done.returncode == 3
    assert f"wants a driver for CUDA 13.1 to load {EXT} of app 2.0" in " ".join(
        (done.stdout + done.stderr).split()
    )
    runner.machine.tell(gpu={**H100, "driver": "590.44.01", "driver_cuda": 13010})
    done = runner.run_plan("--wheels", "dist")
    assert done.returncode == 0, done.stdout + done.stderr


def test_inspect_shows_libraries_by_gpu(repo):
    write_wheels(
        repo.path / "dist", {"app": {"2.0": native({EXT: cubins(80, 90), "app/b.so": calling(OLD)})}}
    )
    assert repo.run("inspect", "dist").stdout.splitlines() == [
        f"app-2.0-{ABI3[0]}.whl",
        "  for        linux-64",
        "  needs      libc10.so",
        "",
        "                                    v100   t4     a100   a10    l4     h100   b200   b300   rtx5090",
        "  has code for                      sm_70  sm_75  sm_80  sm_86  sm_89  sm_90  sm_100 sm_103 sm_120",
        "  app/_ext.abi3.so                  -      -      cubin  cubin  cubin  cubin  -      -      -",
        "    cubins 80, 90",
    ]


def test_bad_input_gets_a_clear_answer(repo):
    build(repo, {EXT: cubins(90)[:2000], "app/bomb.so": cubins(90) + bytes(65 << 20)})
    code, cell = plan(repo, None, "--wheels", "dist")
    assert (code, kinds(cell["problems"])) == (1, ["bad-binary"])
    assert "cut short" in cell["problems"][0]["message"] and "zip bomb" in about_binaries(cell)[0]["message"]
    assert repo.run("inspect", "dist").returncode == 1

    with zipfile.ZipFile(repo.path / "overlap.whl", "w") as archive:
        archive.writestr("a.so", "x")
        archive.filelist.append(archive.filelist[0])
    repo.write("text.whl", "no zip")
    for name, words in {
        "overlap.whl": "overlap",
        "text.whl": "no zip file",
        "absent.whl": "no such file",
    }.items():
        done = repo.run("inspect", name)
        assert done.returncode == 2 and words in done.stderr
