#!/usr/bin/env python3
"""Times `cumatrix inspect` on a wheel beside `unzip -t`, and gives its peak memory.

    benchmarks/binaries.py build/cumatrix torch-2.11.0-cp311-cp311-manylinux_2_28_x86_64.whl

Exits with 1 if reading takes over 1.5 times as long as unzip, or 200 MB.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time

RUNS = 3


def measure(command: list[str]) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and the peak in MB."""
    start = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main(cumatrix: str, wheel: str) -> int:
    medians = []
    for command in ([cumatrix, "inspect"], ["unzip", "-tq"]):
        runs = [measure([*command, wheel]) for _ in range(RUNS)]
        clock, cpu, peak = map(statistics.median, zip(*runs, strict=True))
        print(f"{' '.join(command)}: {clock:.1f} s, {cpu:.1f} s of CPU, {peak:.0f} MB")
        medians.append((clock, peak))
    (ours, memory), (theirs, _) = medians
    print(f"{ours / theirs:.2f} times as long as unzip")
    return 0 if ours <= 1.5 * theirs and memory < 200 else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
