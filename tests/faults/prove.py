"""Plants each fault, and each mutation of a kernel, and sees that the check named for it reports it."""

import argparse
import dataclasses
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import tomllib

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
DEVICE_FAULT = re.compile(
    "CUDA_ERROR_(ILLEGAL_[AI]|MISALIGNED|LAUNCH_(FAILED|TIMEOUT)|HARDWARE|INVALID_PC)|the GPU did not finish"
)
# The supervisor's and the watchdog's words: the check itself saw nothing.
NO_REPORT = ("its process ", "it did not finish")


class CannotProve(Exception):
    """No verdict would mean anything."""


@dataclasses.dataclass(frozen=True)
class Fault:
    name: str
    check: str
    description: str
    kind: str = "driver"  # Or "mutation", or "library".
    # The kernel file that a mutation changes, or the library that comes before the real one.
    file: str = ""
    old: str = ""
    new: str = ""

    def mutate(self, source: str) -> str:
        if (count := source.count(self.old)) != 1:
            raise CannotProve(f"{self.name}: kernels/{self.file} has its old text {count} times, not once")
        return source.replace(self.old, self.new)


NOTHING = Fault("", "", "")


@dataclasses.dataclass(frozen=True)
class Run:
    """One run of the suite. Without a report, `error` says what became of it."""

    report: dict[str, Any]
    fired: bool = False
    error: str = ""
    seconds: float = 0

    def complaints(self) -> list[tuple[str, str]]:
        """Each check that would fail the cell, with its reason."""
        checks = self.report.get("checks", [])
        found = [(one["id"], one["reason"]) for one in checks if one["outcome"] in ("failed", "skipped")]
        if reason := self.report.get("bad_runner"):
            found.append(("stack.machine" if reason.startswith("the cell wants") else "start-up", reason))
        return found


def mutations() -> list[Fault]:
    table = tomllib.loads((HERE / "mutations.toml").read_text())
    return [Fault(name, kind="mutation", **fields) for name, fields in table.items()]


def all_faults(build: Path) -> list[Fault]:
    lines = subprocess.check_output([build / "faults/list-faults"], text=True).splitlines()
    linker = Fault(
        "old_linker", "stack.toolkit", "nvJitLink is of CUDA 12.2", "library", "libnvJitLink.so.12"
    )
    return [*(Fault(*line.split("\t")) for line in lines), linker, *mutations()]


def judge(fault: Fault, run: Run) -> tuple[str, str]:
    """The verdict, and what it rests on."""
    complaints = run.complaints()
    for check, reason in complaints:
        if DEVICE_FAULT.search(reason):
            return "unsafe", f"{check}: {reason}"
    if run.error:
        return "broken", run.error
    if not run.fired:
        return "not fired", ""
    named = [(check, reason) for check, reason in complaints if fnmatchcase(check, fault.check)]
    for check, reason in named:
        if not reason.startswith(NO_REPORT):
            return "caught", f"{check}: {reason}"
    if named:
        return "broken", ": ".join(named[0])
    others = ", ".join(sorted({check for check, _ in complaints}))
    return "survived", others and f"reported only by {others}"


def declaration_of(machine: dict[str, Any]) -> dict[str, Any]:
    """What a cell for this machine would declare, so that a driver cannot excuse checks by lying."""
    models = re.findall(r"\b[a-z]+\d\w*", machine["gpu"].lower())
    same: dict[str, Any] = {
        key: machine[key] for key in ("os", "arch", "sm", "gpu_count", "wsl", "partition") if key in machine
    }
    return {**same, "gpu": models[0] if models else "", "minimum_driver": machine.get("driver", "")}


class Bench:
    """Runs the suite through the shim."""

    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.suite = options.build / "cumatrix-suite"
        self.shim = options.build / "faults/libcuda.so.1"
        self.halted = threading.Event()
        probe = subprocess.run([self.suite, "--probe"], capture_output=True, text=True, check=False)
        if probe.returncode != 0:
            raise CannotProve(probe.stderr.strip())
        self.machine = json.loads(probe.stdout)
        (scratch / "libcuda.so.1").symlink_to(self.shim)
        (scratch / "libcuda-real.so").symlink_to(self.machine["driver_path"])

    def run(self, checks: list[str], fault: Fault = NOTHING) -> Run:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        command = ["timeout", "--signal=KILL", str(self.options.time_limit), self.suite, "--json", "-"]
        command += ["--declared", json.dumps(declaration_of(self.machine))]
        if fault.kind == "library":
            command += ["--libraries", self.shim.with_name(fault.file)]
        command += [f"--libraries={place}" for place in self.options.libraries]
        command += [f"--only={check}" for check in checks if not self.options.whole_suite]
        if fault.kind == "mutation":
            (folder / fault.file).write_text(fault.mutate((ROOT / "kernels" / fault.file).read_text()))
            command += ["--kernels", folder]
        search = filter(None, [str(self.scratch), os.environ.get("LD_LIBRARY_PATH")])
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CUMATRIX_")}
        environment.update(
            LD_LIBRARY_PATH=":".join(search),
            CUMATRIX_FAULT=fault.name if fault.kind == "driver" else "",
            CUMATRIX_FAULT_LOG=str(folder / "fired"),
        )
        start = time.monotonic()
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        seconds = round(time.monotonic() - start, 2)
        if not done.stdout:
            late = seconds >= self.options.time_limit
            return Run({}, error="it ran out of time" if late else done.stderr.strip(), seconds=seconds)
        report = json.loads(done.stdout)
        # A mutation has fired once its code has run.
        compiled = any(
            one["route"] == "nvrtc" and one["outcome"] in ("passed", "failed") for one in report["checks"]
        ) and not any("NVRTC did not compile" in one.get("reason", "") for one in report["checks"])
        fired = compiled if fault.kind == "mutation" else (folder / "fired").exists()
        return Run(report, fired, seconds=seconds)

    def control(self, checks: list[str], when: str) -> int:
        """Plants nothing, and returns the number of results that passed."""
        run = self.run(checks)
        if run.error or run.complaints():
            reasons = run.error or "\n".join(": ".join(complaint) for complaint in run.complaints())
            raise CannotProve(f"with nothing planted, the suite fails {when}:\n{reasons}")
        if Path(run.report["machine"]["driver_path"]).resolve() != self.shim.resolve():
            raise CannotProve(f"the suite went around the shim, to {run.report['machine']['driver_path']}")
        return sum(one["outcome"] == "passed" for one in run.report["checks"])

    def plant(self, fault: Fault) -> dict[str, Any]:
        run = Run({}, error="not run") if self.halted.is_set() else self.run([fault.check], fault)
        verdict, evidence = judge(fault, run)
        if verdict == "unsafe":
            self.halted.set()
        return {
            "name": fault.name,
            "kind": fault.kind,
            "description": fault.description,
            "check": fault.check,
            "verdict": verdict,
            "evidence": evidence,
            "reported_by": sorted({check for check, _ in run.complaints()}),
            "seconds": run.seconds,
        }


def select(faults: list[Fault], patterns: list[str]) -> list[Fault]:
    for pattern in patterns:
        if not any(fnmatchcase(fault.name, pattern) for fault in faults):
            raise CannotProve(f"no fault matches '{pattern}'; see --list")
    return [fault for fault in faults if any(fnmatchcase(fault.name, one) for one in patterns or ["*"])]


def prove(bench: Bench, faults: list[Fault], options: argparse.Namespace) -> bool:
    start = time.monotonic()
    checks = sorted({fault.check for fault in faults})
    passed = bench.control(checks, "through the shim")
    print(f"{bench.machine['gpu']}: with nothing planted, {passed} results pass through the shim", flush=True)
    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        planted = [pool.submit(bench.plant, fault) for fault in faults[: len(faults) // 2]]
        # If sharing the GPU could fail a check, a fault would seem caught that was not.
        crowded = pool.submit(bench.control, checks, "beside other runs; lower --jobs")
        planted += [pool.submit(bench.plant, fault) for fault in faults[len(faults) // 2 :]]
        try:
            for future in planted:
                results.append(result := future.result())
                detail = "" if result["verdict"] == "caught" else result["evidence"].partition("\n")[0]
                row = f"{result['name']:38} {result['check']:24} {result['verdict']:9} {detail}"
                print(row.rstrip(), flush=True)
        finally:
            bench.halted.set()
    caught = sum(result["verdict"] == "caught" for result in results)
    seconds = round(time.monotonic() - start, 1)
    document = {"machine": bench.machine, "whole_suite": options.whole_suite, "seconds": seconds}
    document |= {"control_passed": not crowded.exception(), "caught": caught, "faults": results}
    (options.json or options.build / "faults.json").write_text(json.dumps(document, indent=1) + "\n")
    crowded.result()
    print(f"{caught} of {len(results)} caught in {seconds} s")
    return caught == len(results)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_options() -> argparse.Namespace:
    toolkit = os.environ.get("CUDA_HOME") or "/usr/local/cuda"
    parser = argparse.ArgumentParser(prog="prove-suite", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="GLOB", help="the faults to plant; default: all")
    parser.add_argument("--list", action="store_true", help="print the faults, which needs no GPU")
    parser.add_argument("--whole-suite", action="store_true", help="run all checks, not just the named one")
    parser.add_argument("--jobs", type=positive, default=4, help="runs at a time; default: 4")
    parser.add_argument("--time-limit", type=positive, default=60, help="seconds a run; default: 60")
    parser.add_argument("--libraries", action="append", help=f"as for the suite; default: {toolkit}")
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=ROOT / "build")
    parser.add_argument("--json", type=Path, help="the file of results; default: faults.json in the build")
    options = parser.parse_args()
    options.libraries = options.libraries or [toolkit]
    return options


def main() -> int:
    options = parse_options()
    try:
        faults = select(all_faults(options.build), options.names)
        if options.list:
            print("\n".join(f"{one.name:38} {one.check:24} {one.description}" for one in faults))
            return 0
        with tempfile.TemporaryDirectory() as scratch:
            return 0 if prove(Bench(options, Path(scratch)), faults, options) else 1
    except (CannotProve, OSError) as error:
        print(f"prove-suite: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
