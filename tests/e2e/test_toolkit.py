"""A local toolkit from archives, and steps under compute-sanitizer."""

import json

import pytest
from support.cells import kinds, linux, row
from support.index import Response
from support.machine import Runner
from support.toolkits import HERE, Link, Toolkits

CUDART = {"include/cuda.h": "", "lib/libcudart.so.13": "runtime", "lib/libcudart.so": Link("libcudart.so.13")}
NVCC = {"bin/nvcc": "#!/bin/sh\necho fetched\n"}
LOCAL = {"LOCAL_CTK": "1"}
# As the real one, it refuses an unknown or a repeated option, and logs to the file that it is given.
SANITIZER = """#!/bin/sh
case "$*" in *--tol=* | *--launch-timeout*--launch-timeout*) echo 'bad option' >&2; echo Usage; exit 255; esac
[ "$1" = --version ] && echo 'Version {}.0.0 (build 1)' && exit
echo "$@" >> sanitized
while case $1 in --log-file=*) log=${{1#*=}} ;; --*) ;; *) false ;; esac; do shift; done
"$@"
{{ echo COMPUTE-SANITIZER; cat says 2>/dev/null || echo 'ERROR SUMMARY: 0 errors'; }} |
  sed 's/^/========= /' > "${{log%/*}}/$$.log"
"""
# In the words of compute-sanitizer 2025.3.
READ = """\
Uninitialized __global__ memory read of size 4 bytes
    at {kernel}(const int *, int *)+0x60 in k.cu:5
    by thread ({thread},0,0) in block (0,0,0)
    Address 0x7f8e4a8000{thread:02}
    Saved host backtrace up to driver entry point at kernel launch time
        Host Frame: main [0x8eba] in k

"""
LEAK = """\
Leaked 1,024 bytes at 0x7f5520800{}00
    Saved host backtrace up to driver entry point at allocation time

"""
RACE = """\
Error: Race reported between Write access at race(int *)+0xa0 in k.cu:6
    and Read access at race(int *)+0xb0 in k.cu:6 [256 hazards]

RACECHECK SUMMARY: 1 hazard displayed (1 error, 0 warnings)
"""
NO_CUDA = "Error: Target application terminated before first instrumented API call"


@pytest.fixture
def server():
    with Toolkits() as served:
        served.release("13.0.2", {"cuda_cudart": CUDART, "cuda_nvcc": NVCC})
        yield served


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


def rules_for(server, components=("cuda_cudart", "cuda_nvcc"), run="true", **step):
    toolkit = {"url": server.archives, "components": components}
    return {"toolkit": toolkit, "steps": [{"id": "test", "run": run, **step}]}


@pytest.mark.parametrize(
    ("keys", "components", "words"),
    [
        ({"CUDA_VER": "13.0.3"}, ["cuda_nvcc"], "there is no redistrib_13.0.3.json"),
        ({"CUDA_VER": "13.0"}, ["cuda_nvcc"], "give all three numbers"),
        ({}, ["cuda_nvc"], "did you mean cuda_nvcc?"),
        ({}, ["libnvvm"], "CUDA 13.0.2 has no component libnvvm"),
        ({"ARCH": "arm64"}, ["cuda_nvcc"], "has no cuda_nvcc for linux-sbsa"),
    ],
)
def test_a_version_or_component_that_is_not_there_blocks(repo, server, keys, components, words):
    server.release("13.0.2", {"cuda_nvcc": NVCC}, ["linux-x86_64"])
    repo.files(linux({**row(**LOCAL), **keys}, row(**keys)), rules=rules_for(server, components))
    cells = repo.json("plan")[1]["cells"]
    assert [kinds(cell["problems"]) for cell in cells] == [["no-toolkit"], []]
    assert words in str(cells[0]["problems"])


@pytest.mark.parametrize("answer", [Response(503), b"<html>log in</html>", b'{"cuda_nvcc": {', b"{}"])
def test_a_manifest_that_cannot_be_had_is_no_missing_toolkit(repo, server, answer):
    server.served["redistrib_13.0.2.json"] = answer
    repo.files(linux(row(**LOCAL)), rules=rules_for(server))
    assert repo.run("plan", "--retry-for", "1s").returncode == 3


def test_one_list_of_components_serves_releases_that_name_them_differently(repo, server):
    server.release("12.9.1", dict.fromkeys(["cuda_nvcc", "cuda_cccl"], NVCC), ["linux-x86_64"])
    server.release("13.3.0", dict.fromkeys(["cuda_nvcc", "cccl", "libnvvm"], NVCC), ["linux-x86_64"])
    rows = [row(cuda=cuda, **LOCAL) for cuda in ("12.9.1", "13.3.0")]
    repo.files(linux(*rows), rules=rules_for(server, ["cuda_nvcc", "libnvvm", "cuda_cccl"]))
    cells = repo.json("plan", "--record", "recording.json")[1]["cells"]
    assert [[archive["component"] for archive in cell["toolkit"]["archives"]] for cell in cells] == [
        ["cuda_nvcc", "cuda_cccl"],
        ["cuda_nvcc", "libnvvm", "cccl"],
    ]
    server.served.clear()
    assert repo.json("plan", "--replay", "recording.json")[1]["cells"] == cells


def test_a_component_may_be_listed_under_a_cuda_variant(repo, server):
    manifest = json.loads(server.served["redistrib_13.0.2.json"])
    manifest["cuda_compat"] = {
        "cuda_variant": ["13.0"],
        "linux-x86_64": {"cuda13.0": manifest["cuda_nvcc"][HERE]},
    }
    server.served["redistrib_13.0.2.json"] = json.dumps(manifest).encode()
    repo.files(linux(row(**LOCAL)), rules=rules_for(server, ["cuda_compat"]))
    assert repo.json("plan")[1]["cells"][0]["toolkit"]["archives"][0]["component"] == "cuda_compat"


def test_bump_sees_a_toolkit_that_is_not_out(repo, server):
    pins = {"cuda": {"build": {"version": "13.0.2"}}}
    repo.files(linux(row(**LOCAL)), pins, rules_for(server))
    done = repo.run("bump", "cuda", "13.1.0")
    assert (done.returncode, "redistrib_13.1.0.json" in done.stdout + done.stderr) == (1, True)


def test_run_assembles_the_toolkit_once_and_from_a_mirror(runner, server):
    script = (
        'test "$(nvcc)" = fetched; grep runtime "$CUDA_HOME/lib64/libcudart.so"; echo x >> "$(which nvcc)"'
    )
    runner.plan(rules_for(server, run=script), LOCAL)
    with Toolkits() as mirror:
        mirror.served, server.served = server.served, {}
        assert runner.run_plan().result["outcome"] == "stale-plan"
        for _ in range(2):  # The first run's edit does not reach the second.
            done = runner.run_plan("--index", f"toolkit={mirror.archives}", env={"CUDA_HOME": "/absent"})
            assert done.returncode == 0, done.stderr
        assert sum(request.path.endswith(".tar.xz") for request in mirror.requests) == 2


def test_a_zip_archive_unpacks_too(runner, server):
    server.release("13.0.2", {"cuda_cudart": {"include/cuda.h": "zipped"}}, zipped=True)
    runner.plan(rules_for(server, ["cuda_cudart"], 'grep zipped "$CUDA_HOME/include/cuda.h"'), LOCAL)
    assert runner.run_plan().returncode == 0


def test_an_archive_with_other_bytes_is_never_unpacked(runner, server):
    runner.plan(rules_for(server), LOCAL)
    path = next(path for path in server.served if path.startswith(f"cuda_nvcc/{HERE}"))
    server.served[path] = server.served[path][:-1] + b"?"
    assert runner.run_plan("--retry-for", "1s").result["outcome"] == "unknown"


@pytest.mark.parametrize(
    "archives",
    [
        [{"../" * 20 + "OUTSIDE/escaped": "x"}],
        [{"OUTSIDE/escaped": "x"}],
        [{"out": Link("OUTSIDE"), "out/escaped": "x"}],
        [{"here": Link("."), "here/up": Link(".."), "here/up/escaped": Link("x")}],
        [{"here": Link(".")}, {"here/up": Link("..")}, {"up/escaped": "x"}],
    ],
)
def test_no_archive_writes_outside_its_folder(runner, server, tmp_path, archives):
    def placed(text):
        return type(text)(text.replace("OUTSIDE", str(tmp_path)))

    parts = {f"part{i}": {placed(k): placed(v) for k, v in files.items()} for i, files in enumerate(archives)}
    server.release("13.0.2", parts)
    runner.plan(rules_for(server, list(parts)), LOCAL)
    done = runner.run_plan()
    assert done.result["outcome"] == "failed", done.stderr
    assert not (tmp_path / "escaped").exists()


def test_a_sanitizer_that_dropped_the_rows_gpu_blocks(repo, server):
    with_sanitizers(server)
    rows = [row(cuda="12.9.1", GPU=gpu) for gpu in ("v100", "t4")]
    repo.files(linux(*rows), rules=rules_for(server, sanitizer={"version": "13.3.0"}))
    assert [kinds(cell["problems"]) for cell in repo.json("plan")[1]["cells"]] == [["unsupported-gpu"], []]


def with_sanitizers(server):
    for version, year in (("13.0.2", 2025), ("13.3.0", 2026)):
        files = {"compute-sanitizer/compute-sanitizer": SANITIZER.format(year)}
        server.release(version, {"cuda_nvcc": NVCC, "cuda_sanitizer_api": files})


@pytest.mark.parametrize(
    ("sanitizer", "named", "wrapped"),
    [
        (True, "compute-sanitizer 2025.0.0", "bash"),
        (
            {"version": "13.3.0", "options": "--tool=initcheck"},
            "compute-sanitizer 2026.0.0 --tool=initcheck",
            "bash",
        ),
        ({"only": "nvcc"}, "compute-sanitizer 2025.0.0", "application-only"),
    ],
)
def test_a_step_runs_under_the_sanitizer_and_fails_on_its_report(runner, server, sanitizer, named, wrapped):
    with_sanitizers(server)
    runner.plan(rules_for(server, ["cuda_nvcc"], "nvcc || true", sanitizer=sanitizer), LOCAL)
    done = runner.run_plan()
    assert (done.returncode, done.result["steps"][0]["sanitizer"]) == (0, named), done.stderr
    [call] = (runner.path / "sanitized").read_text().splitlines()
    assert wrapped in call
    runner.write("says", "ERROR SUMMARY: 2 errors\n")
    done = runner.run_plan()
    assert (done.returncode, "compute-sanitizer reported 2 errors" in done.result["reason"]) == (1, True)


def title_of(report):
    return " ".join(line.strip() for line in report.splitlines()[:2])


def reads(*kernels):
    return "".join(READ.format(kernel=kernel, thread=thread) for kernel in kernels for thread in range(20))


@pytest.mark.parametrize(
    ("says", "verdict", "titles"),
    [
        (
            reads(*"abcde") + "ERROR SUMMARY: 256 errors\nERROR SUMMARY: 156 errors were not printed.\n",
            "reported 256 errors",
            [*(title_of(reads(kernel)) for kernel in "abc"), "and 2 more"],
        ),
        (
            LEAK.format(0)
            + LEAK.format(4)
            + "LEAK SUMMARY: 2048 bytes leaked in 2 allocations\nERROR SUMMARY: 2 errors\n",
            "reported 2 errors",
            ["Leaked 1,024 bytes"],
        ),
        (RACE, "reported 1 error", [title_of(RACE)]),
        (NO_CUDA + "\n", "saw no CUDA call, and so checked nothing", [NO_CUDA]),
        ("LEAK SUMMARY: 0 bytes leaked in 0 allocations\n", "did not come to a summary", []),
    ],
    ids=["reads", "leaks", "race", "no-cuda", "cut-short"],
)
def test_the_reason_says_what_the_sanitizer_found_and_its_log_is_kept(runner, server, says, verdict, titles):
    with_sanitizers(server)
    runner.plan(rules_for(server, ["cuda_nvcc"], sanitizer=True), LOCAL)
    runner.write("says", says)
    done = runner.run_plan()
    assert done.returncode == 1
    assert done.result["steps"][0]["reason"].split("\n  ") == [
        f"compute-sanitizer {verdict} (sanitizer/test-1.log)",
        *titles,
    ]
    [kept] = runner.path.glob("results/*/attempt-1/sanitizer/test-1.log")
    assert kept.read_text().replace("========= ", "") == "COMPUTE-SANITIZER\n" + says


@pytest.mark.parametrize(("options", "seconds"), [([], 0), (["--launch-timeout=5"], 5)])
def test_the_sanitizer_waits_for_a_program_that_is_slow_to_start(runner, server, options, seconds):
    with_sanitizers(server)
    runner.plan(rules_for(server, ["cuda_nvcc"], sanitizer={"options": options}), LOCAL)
    assert runner.run_plan().returncode == 0
    assert f"--launch-timeout={seconds}" in (runner.path / "sanitized").read_text().split()


def test_an_option_that_the_sanitizer_refuses_is_the_reason(runner, server):
    with_sanitizers(server)
    runner.plan(rules_for(server, ["cuda_nvcc"], sanitizer={"options": "--tol=initcheck"}), LOCAL)
    assert runner.run_plan().result["reason"] == "test: compute-sanitizer exited with 255: bad option"


def test_a_row_with_no_cuda_needs_no_sanitizer(repo):
    rules = {"steps": {"id": "test", "run": "pytest", "sanitizer": True}}
    cells = repo.files(linux(row(), row(cuda="none")), rules=rules).json("list")[1]["cells"]
    assert ["sanitizer" in cell["steps"][0] for cell in cells] == [True, False]


@pytest.mark.parametrize(
    ("keys", "words"), [(LOCAL, "nothing ran under compute-sanitizer"), ({}, "neither its toolkit nor PATH")]
)
def test_a_step_never_passes_unsanitized(runner, server, keys, words):
    with_sanitizers(server)
    rules = rules_for(server, ["cuda_nvcc"], sanitizer={"only": "pytest"})
    runner.plan({**rules, "allow_failure": {"reason": "known", "until": "2099-01-01"}}, keys)
    done = runner.run_plan()
    assert (done.returncode, words in done.result["reason"]) == (1, True), done.stderr


@pytest.mark.parametrize(
    ("command", "warns"),
    [
        ("python -m pytest tests", True),
        ("uv run pytest", True),
        ("$VIRTUAL_ENV/bin/pytest -c pytest.ini", True),
        ("cd tests&&A=1 timeout 9 pytest -m gpu", False),
        ("python -m pytest a\npytest b", False),
        ("./build && nvcc a.cu", False),
    ],
)
def test_lint_and_plan_tell_of_a_command_that_goes_round_the_sanitizer(runner, command, warns):
    step = {"id": "t", "run": command, "sanitizer": {"only": ["pytest", "nvcc"]}}
    (cell,) = runner.plan({"steps": [step]})
    assert [warning["kind"] for warning in cell["warnings"]] == ["idle-sanitizer"] * warns
    done = runner.run("lint")
    assert ("unless a script starts pytest or nvcc" in done.stdout + done.stderr) == warns
