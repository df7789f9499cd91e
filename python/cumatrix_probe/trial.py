"""Imports a wheel in new processes: as it is, or with odd values of the variables that it reads."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .check import DEADLINE_SECONDS, MODULES
from .imports import NOT_FOR_IMPORT, modules_of
from .watch import roots_of

Record = dict[str, Any]
# numba-cuda is reached through a redirector, which its files do not tell.
KNOWN_MODULES = {**MODULES, "numba-cuda": ["numba.cuda"]}
ODD_VALUES = ("", "true")
# With more variables than this, several get their odd value in one process.
MOST_SHARES = 8
NO_PRODUCT = NOT_FOR_IMPORT | {"conftest", "noxfile", "pytest", "scripts", "setup", "testing", "tools"}
SYSTEM_VARIABLES = {"HOME", "LANG", "PATH", "PWD", "SHELL", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "USER"}
SYSTEM_PREFIXES = ("CUDA_VISIBLE_", "LC_", "LD_", "PYTHON")


class Stopped(Exception):
    """The import was not seen to its end, which says nothing of the wheel."""


def modules_to_try(package: str) -> list[str]:
    public = modules_of(package) or sorted(name for name in roots_of(package) if "._" not in "." + name)
    return KNOWN_MODULES.get(package) or [
        name
        for name in public
        if name.replace("_", "-").replace(".", "-").lower() == package
        or NO_PRODUCT.isdisjoint(name.replace(".", "_").split("_"))
    ]


@dataclass
class Importer:
    package: str
    stop: str  # Work ends once this file exists.

    def run(self, modules: list[str], variables: dict[str, str]) -> list[Record]:
        """A record for each module, up to one that ends the interpreter."""
        if os.path.exists(self.stop):
            raise Stopped("it was stopped")
        folder = Path(tempfile.mkdtemp(dir="."))
        with subprocess.Popen(
            [sys.executable, "-I", sys.argv[0], "import", self.package, *modules],
            cwd=folder,
            env={**os.environ, **variables},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            end = time.monotonic() + DEADLINE_SECONDS
            while (code := process.poll()) is None:
                if os.path.exists(self.stop) or time.monotonic() > end:
                    process.kill()
                    raise Stopped(f"it had not ended after {DEADLINE_SECONDS} s")
                time.sleep(0.005)
        if code == -9:
            raise Stopped("it was killed")
        records = [json.loads(line) for line in (folder / "journal").read_text().splitlines()]
        if len(records) < len(modules):
            how = f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
            records.append({"module": modules[len(records)], "error": f"the interpreter {how}", "read": []})
        return records

    def vary(self, modules: list[str], names: list[str], value: str) -> Record:
        """A variable is cleared by an import that read it and worked, and blamed only when tried alone."""
        crashes, queue = [], [names]
        try:
            while queue:
                share = queue[-1]
                records = self.run(modules, dict.fromkeys(share, value))
                queue.pop()
                error = next((record["error"] for record in records if record["error"]), "")
                read = [name for record in records for name in record["read"] if name in share]
                if len(share) == 1:
                    # An error that names the variable is a refusal, and tells the user what to do.
                    if error and share[0] not in error:
                        crashes.append({"variable": share[0], "value": value, "error": error})
                elif error or not read:
                    suspect = (read or share)[-1]
                    queue += [[name for name in share if name != suspect], [suspect]]
                elif unread := [name for name in share if name not in read]:
                    queue.append(unread)
        except Stopped:
            pass
        return {"crashes": crashes, "untried": [name for share in queue for name in share]}


def try_variables(importer: Importer, records: list[Record]) -> Record:
    working = [record for record in records if not record["error"]]
    modules = [record["module"] for record in working]
    names = sorted({name for record in working for name in record["read"]})
    count = min(len(names), MOST_SHARES)
    jobs = [(names[start::count], value) for start in range(count) for value in ODD_VALUES]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if sys.platform != "win32":
        os.nice(5)
    with ThreadPoolExecutor(max(1, cores // 2)) as pool:
        found = list(pool.map(lambda job: importer.vary(modules, *job), jobs))
    return {
        "crashes": sorted(
            (crash for each in found for crash in each["crashes"]),
            key=lambda crash: (crash["variable"], crash["value"]),
        ),
        "untried": sorted({name for each in found for name in each["untried"]}),
    }


def try_plainly(importer: Importer) -> Record:
    modules = modules_to_try(importer.package)
    try:
        records = importer.run(modules, {}) if modules else []
    except Stopped as stopped:
        return {"stopped": str(stopped)}
    for record in records:
        record["read"] = [
            name
            for name in record["read"]
            if name not in SYSTEM_VARIABLES and not name.startswith(SYSTEM_PREFIXES)
        ]
    return {"modules": records}


def main(work: str, package: str, stop: str) -> None:
    """Writes `plain.json` in the working folder or, from that, `odd.json`."""
    importer = Importer(package, stop)
    if work == "plain":
        answer = try_plainly(importer)
    else:
        answer = try_variables(importer, json.loads(Path("plain.json").read_text())["modules"])
    Path(f"{work}.json").write_text(json.dumps(answer))
