"""The null stream of cuda-bindings means what its variable asks for."""

from __future__ import annotations

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

from .bindings import attribute, call, driver, use_first_gpu
from .check import Check, Failure, ProbeJob, own_command, release_of

VARIABLE = "CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM"
STREAMS = {"legacy": 1, "per-thread": 2}


def default_stream() -> str:
    use_first_gpu()
    ids = {int(call(driver.cuStreamGetId, handle)): name for name, handle in STREAMS.items()}
    return ids.get(int(call(driver.cuStreamGetId, 0)), "another")


def default_stream_with(value: str | None) -> str:
    """The bindings read the variable once, so each value needs a process."""
    variables = {name: text for name, text in os.environ.items() if name != VARIABLE}
    if value is not None:
        variables[VARIABLE] = value
    done = subprocess.run(
        own_command("default-stream"), env=variables, capture_output=True, text=True, check=False
    )
    lines = (done.stderr if done.returncode else done.stdout).splitlines()
    return lines[-1] if lines else f"unknown (exit code {done.returncode})"


def takes_zero_for_on(job: ProbeJob) -> bool:
    """Releases with this fault cannot be mended, so they are held to it only by a cell that sets 0."""
    release = release_of(job.packages["cuda-bindings"])
    return "cuda-bindings" not in job.artifacts and (release < (12, 9, 7) or (13,) <= release < (13, 3))


def check_default_stream(check: Check) -> None:
    own = os.environ.get(VARIABLE)
    others = [value for value in (None, "0", "1") if value != own]
    if "0" in others and takes_zero_for_on(check.job):
        others.remove("0")
        check.notes["left out"] = "the value 0, which this release is known to take for 1"
    if attribute("COMPUTE_MODE") == int(driver.CUcomputemode.CU_COMPUTEMODE_EXCLUSIVE_PROCESS):
        others = []
        check.notes["left out"] = "other values, as the GPU serves one process at a time"
    with ThreadPoolExecutor() as pool:
        asked = pool.map(default_stream_with, others)
        found = {own: default_stream(), **dict(zip(others, asked, strict=True))}
    check.notes["in this cell"] = found[own]
    for value, stream in found.items():
        wanted = "legacy" if value in (None, "", "0") else "per-thread"
        check.cases += 1
        if stream != wanted:
            setting = f"{VARIABLE} unset" if value is None else f"{VARIABLE}={value}"
            raise Failure(f"with {setting} the default stream is {stream}, not {wanted}")


def main() -> None:
    print(default_stream())
