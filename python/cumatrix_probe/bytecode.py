"""Compiles sources of the cache to bytecode, which later environments share."""

from __future__ import annotations

import contextlib
import os
import py_compile
import subprocess
import sys
import time
import warnings

FILES_A_WORKER = 40


def compile_all(pairs: list[tuple[str, str]]) -> None:
    # Bytecode would hide the warnings of its source, which a step may take for errors.
    warnings.simplefilter("error")
    for source, target in pairs:
        # Wheels hold templates and test data that are no valid Python.
        with contextlib.suppress(py_compile.PyCompileError, OSError):
            py_compile.compile(
                source, target, doraise=True, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP
            )


def main(job: str, stop: str, worker: str = "") -> None:
    """`job` has a source and its target on alternate lines. Work ends early once the file `stop` exists."""
    with open(job, encoding="utf-8", newline="") as file:
        lines = file.read().split("\n")
    pairs = [(lines[i], lines[i + 1]) for i in range(0, len(lines) - 1, 2)]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    count = max(1, min(cores * 3 // 4, 12, len(pairs) // FILES_A_WORKER))
    if sys.platform != "win32":
        os.nice(10)
    if worker or len(pairs) < FILES_A_WORKER:
        compile_all(pairs[int(worker or 0) :: count])
        return
    command = [sys.executable, "-I", "-S", sys.argv[0], "bytecode", job, stop]
    workers = [subprocess.Popen([*command, str(number)]) for number in range(count)]
    while any(each.poll() is None for each in workers) and not os.path.exists(stop):
        time.sleep(0.005)
    for each in workers:
        each.kill()
    for each in workers:
        each.wait()
