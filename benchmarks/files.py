#!/usr/bin/env python3
"""Measures `cumatrix list` on large matrices, and on files past each limit.

Usage: benchmarks/files.py [BINARY] [WORD ...]    runs the cases whose names hold one of the words
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

HEAD = "linux:\n  nightly:\n"
KEYS = "ARCH: amd64, PY_VER: '3.12', CUDA_VER: '13.0.2'"
MORE = "LOCAL_CTK: '0', GPU: 'rtxpro6000', GPU_COUNT: '1', DRIVER: 'latest'"


def rows(count: int) -> str:
    return HEAD + "".join(f"    - {{ {KEYS}, {MORE}, N: {n} }}\n" for n in range(count))


def product(*sizes: int) -> str:
    axes = ", ".join(f"A{axis}: {list(range(size))}" for axis, size in enumerate(sizes))
    return f"{HEAD}    - matrix: {{ {KEYS}, {axes} }}\n"


def doubled_aliases(seed: str) -> str:
    return f"a0: &a0 {seed}\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


CASES: dict[str, Callable[[], str]] = {
    "10,000 rows": lambda: rows(10_000),
    "100,000 rows": lambda: rows(100_000),
    "a product of 10,000": lambda: product(100, 100),
    "a product of 100,000": lambda: product(100, 100, 10),
    "refused: 33 MB": lambda: "#" * (33 << 20),
    "refused: 30 MB of [": lambda: "[" * (30 << 20),
    "refused: 30 MB of nested lists": lambda: "- " * (15 << 20),
    "refused: 15 million values": lambda: "[" + "a," * (15 << 20) + "]",
    "refused: 500,001 rows": lambda: HEAD + f"  - {{{KEYS}}}\n" * 500_001,
    "refused: 500,001 rows in block style": lambda: HEAD + f"  - {KEYS}\n".replace(", ", "\n    ") * 500_001,
    "refused: 500,001 aliases of a row": lambda: f"r: &r {{{KEYS}}}\n{HEAD}" + "  - *r\n" * 500_001,
    "refused: 2^40 aliases": lambda: doubled_aliases("x"),
    "refused: 2^40 aliases of 1 MB": lambda: doubled_aliases("x" * (1 << 20)),
    "refused: a product of 10^12": lambda: product(*[10] * 12),
}


def measure(binary: Path, matrix: Path) -> tuple[int, float, float]:
    """Return the exit code, CPU seconds and peak megabytes."""
    arguments: list[str | Path] = [binary, "list", "--matrix", matrix, "--format", "json"]
    child = subprocess.Popen(
        arguments, cwd=matrix.parent, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    binary = Path(sys.argv[1] if len(sys.argv) > 1 else "build/cumatrix").resolve()
    with tempfile.TemporaryDirectory() as folder:
        matrix = Path(folder) / "matrix.yml"
        for name, make in CASES.items():
            if not any(word in name for word in sys.argv[2:] or [""]):
                continue
            # A child's peak starts at its parent's, so the text is made in a process of its own.
            if os.fork() == 0:
                matrix.write_text(make())
                os._exit(0)
            os.wait()
            code, seconds, megabytes = measure(binary, matrix)
            print(f"{name:36} exit {code} {seconds:6.2f} s {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    main()
