"""Runs checks in turn, and writes a line of JSON as each ends."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import sys
import time
import traceback
from collections.abc import Sequence
from typing import Any

from .check import Check, Failure, ProbeJob, start_deadline
from .supervisor import share_out

# A module is loaded when its check starts: it imports packages that the cell may not have.
CHECKS = {
    "stack.imports": ("imports", "check_imports"),
    "stack.libraries": ("libraries", "check_libraries"),
    "memory.bindings": ("bindings", "check_memory"),
    "launch.bindings": ("bindings", "check_launch"),
    "tma.bindings": ("bindings", "check_tma"),
    "launch.default-stream": ("default_stream", "check_default_stream"),
    "memory.core": ("core", "check_memory"),
    "launch.core": ("core", "check_launch"),
    "tma.core": ("core", "check_tma"),
    "memory.torch": ("tensors", "check_memory"),
    "tma.torch": ("tensors", "check_tma"),
}


def reason_for_failure(check: Check) -> str:
    try:
        module, function = CHECKS[check.id]
        getattr(importlib.import_module(f"cumatrix_probe.{module}"), function)(check)
    except Failure as failure:
        return str(failure)
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__)[-4:])
        return f"{type(error).__name__}: {error}\n{frames.rstrip()}"
    return "" if check.cases else "it tried no case"


def run(check: Check) -> dict[str, Any]:
    start_deadline()
    start = time.monotonic()
    reason = reason_for_failure(check)
    return {
        "id": check.id,
        "outcome": "failed" if reason else "passed",
        "reason": reason,
        "cases": check.cases,
        "seconds": round(time.monotonic() - start, 3),
        "notes": check.notes,
        "libraries": check.libraries,
    }


def passes(job: ProbeJob, ids: Sequence[str], journal: str, process: str) -> bool:
    for check in ids:
        record = run(Check(job, check, with_torch=process != "python"))
        with open(journal, "a") as lines:
            print(json.dumps(record), file=lines)
        if record["reason"]:
            return False
    return True


def main(request: str, journal: str, process: str, *ids: str) -> None:
    faulthandler.enable()
    job = ProbeJob.load(request)
    if passes(job, ids, journal, process) and job.sequel:
        job = job.whole()
        passes(job, share_out(job)[process][len(ids) :], journal, process)
    sys.stdout.flush()
    os._exit(0)  # To take torch apart would keep the GPU waiting.
