"""What the checks share."""

from __future__ import annotations

import faulthandler
import json
import random
import re
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

# Importing torch from a cold disk can take a minute.
DEADLINE_SECONDS = 180
POISON = 0xA5
GUARD = 64
# Where each of NVIDIA's packages, and torch, is imported from.
MODULES = {
    "cuda-pathfinder": ["cuda.pathfinder"],
    "cuda-bindings": ["cuda.bindings.driver", "cuda.bindings.runtime", "cuda.bindings.nvrtc"],
    "cuda-core": ["cuda.core"],
    "torch": ["torch"],
}


class Failure(Exception):
    """A check found a fault. The message stands alone, with no traceback."""


@dataclass(frozen=True)
class ProbeJob:
    """What `cumatrix run` asks for."""

    path: Path
    checks: list[str]
    seed: int
    cuda: str
    packages: dict[str, str]  # the planned ones that are installed, by normalised name
    artifacts: list[str]
    libraries: list[str]  # those that the cell must be able to load
    toolkit: str
    toolkit_folders: list[str]
    suite: str
    exclusive: bool = False  # the GPU serves one process at a time
    sequel: str = ""  # where the whole job appears, once the native routes have left the GPU

    @staticmethod
    def load(path: str) -> ProbeJob:
        return ProbeJob(Path(path), **json.loads(Path(path).read_text(encoding="utf-8")))

    def whole(self) -> ProbeJob:
        """Waits for the sequel, if there is to be one."""
        if not self.sequel:
            return self
        faulthandler.cancel_dump_traceback_later()
        while not Path(self.sequel).exists():
            if not self.path.exists():
                sys.exit("the job was withdrawn")
            time.sleep(0.01)
        return ProbeJob.load(self.sequel)

    def has(self, package: str, oldest: tuple[int, ...] = ()) -> bool:
        return package in self.packages and release_of(self.packages[package]) >= oldest


@dataclass
class Check:
    """One run of a check, which counts its cases and makes its notes here."""

    job: ProbeJob
    id: str
    with_torch: bool = False
    cases: int = 0
    notes: dict[str, str] = field(default_factory=dict)
    libraries: list[dict[str, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.random = random.Random(f"{self.job.seed} {self.id}")

    def compare(self, case: str, got: bytes, expected: bytes) -> None:
        self.cases += 1
        if len(got) != len(expected):
            raise Failure(f"{case}: got {len(got)} bytes, not {len(expected)}")
        if got != expected:
            at = next(i for i in range(len(got)) if got[i] != expected[i])
            raise Failure(f"{case}: byte {at} of {len(got)} is {got[at]:#04x}, not {expected[at]:#04x}")


def start_deadline() -> None:
    # This watchdog needs no interpreter lock, so it also ends a call that is stuck in the driver.
    faulthandler.dump_traceback_later(DEADLINE_SECONDS, exit=True)


def poison(size: int) -> bytes:
    return bytes([POISON]) * size


def guarded(data: bytes, shift: int = 0) -> bytes:
    return poison(GUARD + shift) + data + poison(GUARD - shift)


def release_of(version: str) -> tuple[int, ...]:
    numbers = re.match(r"[\d.]*", version)
    return tuple(int(number) for number in (numbers[0] if numbers else "").split(".") if number)


def own_command(*arguments: object) -> list[str]:
    return [sys.executable, sys.argv[0], *map(str, arguments)]
