"""Runs the checks in workers, so that one that crashes or hangs costs no other its result."""

from __future__ import annotations

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .check import ProbeJob, own_command

Record = dict[str, Any]


def run_in_workers(job: ProbeJob, process: str) -> list[Record]:
    """A worker stops at its first failure, which may have ruined its context. The next takes over."""
    journal = job.path.with_name(f"journal of {process}")
    records: list[Record] = []
    while left := share_out(job)[process][len(records) :]:
        journal.write_text("")
        worker = subprocess.run(
            own_command("work", job.path, journal, process, *left),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        sys.stdout.buffer.write(worker.stdout)
        job = job.whole()
        left = share_out(job)[process][len(records) :]
        done = [json.loads(line) for line in journal.read_text().splitlines()]
        if len(done) < len(left) and (not done or done[-1]["outcome"] == "passed"):
            code = worker.returncode
            how = f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
            printed = worker.stdout.decode(errors="replace").partition("\nExtension modules:")[0]
            last_words = printed.strip().splitlines()[-20:]
            reason = "\n".join([f"the interpreter {how}", *last_words])
            done.append({"id": left[len(done)], "outcome": "failed", "reason": reason})
        records += done
    return records


def share_out(job: ProbeJob) -> dict[str, list[str]]:
    """torch loads CUDA libraries of its own, so the stack is looked at both without it and with it."""
    first = [check for check in job.checks if check == "stack.imports"]
    last = [check for check in job.checks if check == "stack.libraries"]
    rest = [check for check in job.checks if check not in first + last]
    shares = {"python": first + [check for check in rest if not check.endswith(".torch")] + last}
    if job.has("torch"):
        shares["python with torch"] = first + [check for check in rest if check.endswith(".torch")] + last
    return shares


def merge(check: str, records: list[Record]) -> Record:
    reasons = dict.fromkeys(record["reason"] for record in records if record["outcome"] != "passed")
    return {
        "id": check,
        "route": "python",
        "outcome": "failed" if reasons else "passed",
        "reason": "\n".join(reasons),
        "cases": sum(record.get("cases", 0) for record in records),
        "seconds": max(record.get("seconds", 0) for record in records),
        "notes": {key: value for record in records for key, value in record.get("notes", {}).items()},
    }


def show(checks: list[Record], libraries: list[Record]) -> None:
    for check in checks:
        mark = "ok" if check["outcome"] == "passed" else "FAILED"
        print(f"{check['id']:<24} {mark:<8} {check['cases']:>6} cases {check['seconds']:>6.2f} s")
        for line in [
            *(f"{key}: {value}" for key, value in check["notes"].items()),
            *check["reason"].splitlines(),
        ]:
            print(f"  {line}")
    for library in libraries:
        print("{loaded_by}: {name} {version} ({origin}) {path}".format(**library))


def main(request: str, report: str) -> None:
    job = ProbeJob.load(request)
    if job.exclusive:
        job = job.whole()  # Even an import may open the GPU.
    with ThreadPoolExecutor(1 if job.exclusive else None) as pool:
        finished = pool.map(lambda process: run_in_workers(job, process), share_out(job))
        records = [record for share in finished for record in share]
    job = job.whole()
    checks = [merge(check, [record for record in records if record["id"] == check]) for check in job.checks]
    libraries = [library for record in records for library in record.get("libraries", [])]
    Path(report).write_text(json.dumps({"checks": checks, "libraries": libraries}))
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    show(checks, libraries)
