#!/usr/bin/env python3
"""Time `cumatrix plan` against uv on an invented index, and measure how it scales.

The index is served on loopback with a delay on each request, and has the shape of a torch stack:
a framework that pins a score of CUDA libraries, a companion that must backtrack to it, and native
and pure packages with long histories. uv's answers must equal ours, or nothing is reported.
Needs uv and GNU time.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
from tests.e2e.support.index import Index, Projects, Release  # noqa: E402
from tests.e2e.support.uv import compile_with_uv  # noqa: E402

PYTHONS = ["3.11", "3.12", "3.13", "3.14", "3.15"]
PLATFORMS = {
    "linux-64": ("linux", "amd64", "manylinux_2_28_x86_64"),
    "linux-aarch64": ("linux", "arm64", "manylinux_2_28_aarch64"),
    "win-64": ("windows", "amd64", "win_amd64"),
    "win-arm64": ("windows", "arm64", "win_arm64"),
}
TARGETS = list(itertools.product(PYTHONS, PLATFORMS))
REQUIRES = ["framework<1.28", "vision", "solvers", "tester"]
Answers = list[dict[str, str]]


def invent(scale: int) -> Projects:
    """Each release 1.N has `scale` patch releases, so the answers keep their shape as the pages grow."""
    systems = [tag for _, _, tag in PLATFORMS.values()]
    native = [f"cp3{p[2:]}-cp3{p[2:]}-{system}" for p in PYTHONS for system in systems]
    pure = ["py3-none-any"]

    def history(count: int, tags: list[str], needs: Callable[[int], list[str]]) -> dict[str, Release]:
        versions = itertools.product(range(count), range(scale))
        return {f"1.{n}.{p}": Release(tags=tags, python=">=3.9", requires=needs(n)) for n, p in versions}

    def fixed(*requires: str) -> Callable[[int], list[str]]:
        return lambda _: list(requires)

    libraries = [f"gpu-library-{i}" for i in range(18)]
    helpers = [f"helper-{i}" for i in range(9)]

    def framework_needs(n: int) -> list[str]:
        return [*helpers[:5], *(f"{name}==1.{n // 2}.*; sys_platform == 'linux'" for name in libraries)]

    projects = {
        "framework": history(30, native, framework_needs),
        "vision": history(30, native, lambda n: [f"framework==1.{n}.*", "arrays", "images>=1.9"]),
        "solvers": history(60, native, lambda n: [f"arrays>=1.{n},<1.{n + 40}"]),
        "arrays": history(120, native, fixed()),
        "images": history(90, native, fixed()),
        "escapes": history(40, native, fixed()),
        "tester": history(90, pure, fixed(*helpers[5:8], f"{helpers[8]}; os_name == 'nt'")),
    }
    for i, name in enumerate(libraries):
        projects[name] = history(15, [f"py3-none-{s}" for s in systems[:3]], fixed(*libraries[: i % 3]))
    for i, name in enumerate(helpers):
        projects[name] = history(60, pure, fixed("escapes") if i == 0 else fixed())
    return projects


def write_matrix(path: Path, copies: int) -> None:
    """Each copy has a glibc of its own, so that no two Linux cells pose the same problem."""
    matrix: dict[str, dict[str, list[dict[str, str]]]] = {"linux": {}, "windows": {}}
    for copy, (python, platform) in itertools.product(range(copies), TARGETS):
        system, arch, _ = PLATFORMS[platform]
        row = {"ARCH": arch, "PY_VER": python, "CUDA_VER": "13.0.2"}
        if system == "linux":
            row["GLIBC"] = f"2.{28 + copy}"
        matrix[system].setdefault(f"tier{copy}", []).append(row)
    path.write_text(json.dumps(matrix))


class Bench:
    def __init__(self, cumatrix: Path, folder: Path, repeats: int) -> None:
        self.cumatrix, self.folder, self.repeats = cumatrix, folder, repeats
        self.answers: list[Answers] = []

    def cold_and_warm(self, work: Callable[[str], Answers]) -> tuple[float, float]:
        """Median seconds with an empty cache, and with the cache that this left."""
        cold: list[float] = []
        warm: list[float] = []
        for _ in range(self.repeats):
            with tempfile.TemporaryDirectory() as cache:
                for times in (cold, warm):
                    start = time.perf_counter()
                    self.answers.append(work(cache))
                    times.append(time.perf_counter() - start)
        return statistics.median(cold), statistics.median(warm)

    def plan_command(self, url: str, copies: int) -> list[str]:
        write_matrix(self.folder / "matrix.yml", copies)
        command = [str(self.cumatrix), "plan", "--matrix", "matrix.yml", "--index-url", url]
        return [*command, "--format", "json", *(f"--require={requirement}" for requirement in REQUIRES)]

    def peak_megabytes(self, url: str) -> float:
        """By GNU time: a child of this process would start with our peak as its own."""
        with tempfile.TemporaryDirectory() as cache:
            command = ["time", "-f", "%M", *self.plan_command(url, 1), "--cache-dir", cache]
            done = subprocess.run(command, cwd=self.folder, capture_output=True, check=True)
        return int(done.stderr.split()[-1]) * 1024 / 1e6

    def plan(self, url: str, copies: int = 1) -> tuple[float, float]:
        command = self.plan_command(url, copies)

        def work(cache: str) -> Answers:
            cells = json.loads(subprocess.check_output([*command, "--cache-dir", cache], cwd=self.folder))
            by_target = {(c["row"]["PY_VER"], c["platform"]): c["packages"] for c in cells["cells"]}
            return [{p["name"]: p["version"] for p in by_target[target]} for target in TARGETS]

        return self.cold_and_warm(work)

    def uv(self, url: str, at_once: int) -> tuple[float, float]:
        def work(cache: str) -> Answers:
            with ThreadPoolExecutor(at_once) as pool:
                return list(pool.map(lambda t: compile_with_uv(REQUIRES, t[0], t[1], url, cache), TARGETS))

        return self.cold_and_warm(work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cumatrix", type=Path, default=ROOT / "build/cumatrix")
    parser.add_argument("--delay", type=float, default=0.03, help="seconds for each request")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.cumatrix.resolve(), Path(folder), options.repeats)
        with Index(invent(1), delay=options.delay) as index:
            wheels = len(index.files)
            memory = bench.peak_megabytes(index.url)
            requests = len(index.requests)
            ours = bench.plan(index.url)
            rows = {"cumatrix": ours, "uv, a cell at a time": bench.uv(index.url, 1)}
            rows["uv, all cells at once"] = bench.uv(index.url, len(TARGETS))
            rows["cumatrix, ten times the cells"] = bench.plan(index.url, 10)
        if any(answers != bench.answers[0] for answers in bench.answers):
            sys.exit("cumatrix and uv disagree")
        with Index(invent(10), delay=options.delay) as index:
            rows["cumatrix, ten times the wheels"] = bench.plan(index.url)
    print(f"{len(TARGETS)} cells, {wheels} wheels, {options.delay * 1000:.0f} ms a request")
    print(f"A cold plan makes {requests} requests and peaks at {memory:.0f} MB\n")
    print("| | Cold | Against cumatrix | Warm | Against cumatrix |\n|---|---|---|---|---|")
    for name, (cold, warm) in rows.items():
        print(f"| {name} | {cold:.3f} s | {cold / ours[0]:.1f}x | {warm:.3f} s | {warm / ours[1]:.1f}x |")


if __name__ == "__main__":
    main()
