"""One repository and one series of commands, for every host to be put through."""

import json
import shutil
import sys

from support.index import Index, write_wheels

MATRIX = """
    linux:
      pull-request:
        - { ARCH: amd64, PY_VER: OURS, CUDA_VER: 13.0.2, ENV: { GREETING: 'Grüße "日本" 🚀' } }
        - { ARCH: arm64, PY_VER: 3.13, CUDA_VER: 13.0.2, GPU: l4 }
        - { ARCH: arm64, PY_VER: 3.14t, CUDA_VER: 12.9.1, GPU: a100 }
      nightly:
        - matrix:
            ARCH: [amd64, arm64]
            PY_VER: ['3.11', '3.12', '3.13', '3.14']
            CUDA_VER: ['12.6.3', '12.9.1', '13.0.2']
            GPU: [v100, l4, a100, h100]
            LOCAL_CTK: [0, 1]
            FLAVOR: [a, b, c, d]
          exclude:
            - { GPU: v100, CUDA_VER: '13.*' }
          cover: 2
    windows:
      pull-request:
        - { ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2, GPU: l4, DRIVER_MODE: TCC }
""".replace("OURS", "{}.{}".format(*sys.version_info))
VERSIONS = "cuda:\r\n  build:\r\n    version: '13.0.2'  # über\r\n  prev_build:\r\n    version: '12.9.1'\r\n"
RULES = """
    name: 'Python {PY_VER} – CUDA {CUDA_VER}'
    install:
      app: [{ source: main, artifact: app }]
      tools: [{ source: published, require: [tool] }]
    steps:
      - { id: test, install: [app, tools], run: 'echo "$GREETING"; exit 4' }
"""
TAGS = ["cp311-abi3-" + name for name in ("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "win_amd64")]
PROJECTS = {
    "lib": {"1.0": {"tags": TAGS}, "2.0": {"tags": TAGS}},
    "tool": {"1.0": {"requires": ["lib<2", "paint; os_name == 'nt'"]}, "2.0": {"requires": ["lib>2"]}},
    "paint": {"0.4": {}},
}
WHEELS = "räder 日本/sub folder"


def index():
    """HTML pages and no metadata files, so that libxml2, libzip and zlib are all at work."""
    return Index(PROJECTS, json_pages=False, sidecars=False)


def write_files(repo):
    repo.files(MATRIX, VERSIONS.encode(), RULES)
    write_wheels(repo.path / WHEELS, {"app": {"1.0": {"requires": ["lib"]}}})


def run_first_cell(host, repo, index_url):
    """Return a folder with a real result for `report` to read. The host must be x86-64 Linux."""
    write_files(repo)
    cell = ("--tier", "pull-request", "--platform", "linux-64")
    done = host.run(
        repo, "run", *cell, "--index-url", index_url, "--wheels", "räder 日本", "--results", "results"
    )
    assert (done.returncode, "日本".encode() in done.stdout + done.stderr) == (1, True), done.stderr
    return repo.path / "results"


def play(host, repo, index_url, results=None):
    """Return what each command printed and what the files hold at the end, by name."""
    write_files(repo)
    repo.write("results/.keep", "")
    if results:
        shutil.copytree(results, repo.path / "results", dirs_exist_ok=True)
    seen = {}

    def step(name, code, *args):
        done = host.run(repo, *args)
        assert done.returncode == code, (name, done.stderr.decode())
        seen[name] = done.stdout
        return done

    plan = ("plan", "--index-url", index_url, "--wheels", "räder 日本", "--tier", "pull-request")
    for form in ("table", "json", "github"):
        step(f"list {form}", 0, "list", "--tier", "pull-request", "--format", form)
    step("covering array", 0, "list", "--tier", "nightly", "--format", "json")
    step("cover", 0, "cover", "--format", "json")
    step("cover rows", 0, "cover", "--tier", "nightly", "--rows", "smaller")
    step("plan json", 1, *plan, "--format", "json", "--out", "aus ü/plan.json")
    step("plan table", 1, *plan, "--offline")
    gate = ("--python", "3.12,3.14t", "--platform", "win-64", "--require", "tool")
    step("gate", 1, "gate", "--index-url", index_url, *gate)
    for form in ("table", "json", "markdown", "junit", "html"):
        step(f"report {form}", 1, "report", "--plan", "aus ü/plan.json", "results", "--format", form)
    step("bump", 0, "bump", "cuda", "13.1.0", "--no-check")
    repo.write("bad ü.yml", "linux:\n  x:\n    - { ARCH: ärm, PY_VER: 3.12 }\n")
    seen["fault"] = step("fault", 2, "list", "--matrix", "bad ü.yml").stderr

    for name in ("aus ü/plan.json", "ci/test-matrix.yml", "ci/versions.yml"):
        seen[name] = (repo.path / name).read_bytes()
    cells = json.loads(seen["aus ü/plan.json"])["cells"]
    assert [cell["status"] for cell in cells] == ["ready", "ready", "blocked", "ready"]
    assert {p["name"]: p["version"] for p in cells[3]["packages"]} == {
        "app": "1.0",
        "lib": "1.0",
        "paint": "0.4",
        "tool": "1.0",
    }
    assert cells[0]["row"]["ENV"]["GREETING"] == 'Grüße "日本" 🚀'
    assert seen["ci/versions.yml"] == VERSIONS.replace("13.0.2", "13.1.0").encode()
    return seen
