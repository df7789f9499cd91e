"""The cases that each package is put through, with what the host expects of them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import json
import pkgutil
import struct
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from .check import GUARD, Check, Failure, poison

SIZES = (1, 3, 16, 255, 4097, 1_000_003)
SCALARS = (
    ctypes.c_int8,
    ctypes.c_double,
    ctypes.c_uint16,
    ctypes.c_float,
    ctypes.c_int64,
    ctypes.c_uint8,
    ctypes.c_int32,
    ctypes.c_uint64,
)
Shape = tuple[int, int, int]
# Grid, block and dynamic shared bytes. No two sides are equal, so that swapped ones show.
SHAPES: list[tuple[Shape, Shape, int]] = [
    ((1, 1, 1), (1, 1, 1), 0),
    ((5, 1, 1), (1024, 1, 1), 48 * 1024),
    ((2, 3, 1), (33, 5, 1), 1024),
    ((4, 3, 2), (7, 6, 5), 4096),
    ((1, 2, 7), (1, 3, 64), 0),
]


def launch_source() -> str:
    return (pkgutil.get_data("cumatrix_probe", "launch.cu") or b"").decode()


def scalar_cases(check: Check) -> Iterator[tuple[list[Any], bytes]]:
    """Arguments of echo_scalars as ctypes values, and its output."""
    for _ in range(8):
        values = [
            kind(check.random.uniform(-1e9, 1e9))
            if kind in (ctypes.c_float, ctypes.c_double)
            else kind(check.random.getrandbits(64))
            for kind in SCALARS
        ]
        yield values, b"".join(bytes(value).ljust(8, b"\0") for value in values)


def marks_of(grid: Shape, block: Shape, shared_bytes: int) -> bytes:
    """What mark_threads adds to zeros."""
    threads = itertools.product(*(range(1, side + 1) for side in (*reversed(grid), *reversed(block))))
    return b"".join(struct.pack("<7I", *thread, shared_bytes + 1) for thread in threads)


def check_shapes(check: Check, mark_threads: Callable[[Shape, Shape, int, bytes], bytes]) -> None:
    """`mark_threads` launches that kernel on memory that holds the given bytes, and returns them after."""
    for grid, block, shared_bytes in SHAPES:
        marks = marks_of(grid, block, shared_bytes)
        got = mark_threads(grid, block, shared_bytes, bytes(len(marks)) + poison(GUARD))
        check.compare(f"grid {grid} of blocks {block}", got, marks + poison(GUARD))
    try:
        mark_threads((1, 1, 1), (1025, 1, 1), 0, bytes(1025 * 28))
    except Exception:  # Each package has its own type for the driver's refusal.
        check.cases += 1
    else:
        raise Failure("a block of 1025 threads was not refused")


@dataclass(frozen=True)
class TmaCase:
    """One of the suite's exported cases. Dimensions are innermost first, and enums are cuda.h's numbers."""

    number: int
    description: str
    kind: str
    type: int
    element_bytes: int
    extents: list[int]
    strides: list[int]
    element_strides: list[int]
    interleave: int
    swizzle: int
    l2: int
    fill: int
    base_offset: int
    tensor: bytes
    job: bytes
    data: bytes
    expected: bytes
    output_offset: int = 0
    box: list[int] = field(default_factory=list)
    lower: list[int] = field(default_factory=list)
    upper: list[int] = field(default_factory=list)
    channels: int = 0
    pixels: int = 0

    @staticmethod
    def of(number: int, exported: dict[str, Any]) -> TmaCase:
        values = {**exported, "number": number, "tensor": exported["global"]}
        values.update({key: bytes.fromhex(values[key]) for key in ("tensor", "job", "data", "expected")})
        return TmaCase(**{f.name: values[f.name] for f in fields(TmaCase) if f.name in values})

    def __str__(self) -> str:
        return f"case {self.number}, {self.description}"


@dataclass(frozen=True)
class TmaExport:
    source: str
    threads: int
    shared_bytes: int
    cases: list[TmaCase]


@functools.cache
def exported_tma(suite: str, seed: int) -> TmaExport:
    done = subprocess.run([suite, "--export", "-", "--seed", str(seed)], capture_output=True, check=False)
    if done.returncode != 0:
        raise Failure(
            f"cumatrix-suite --export exited with {done.returncode}: {done.stderr.decode().strip()}"
        )
    export = json.loads(done.stdout)
    cases = [TmaCase.of(number, case) for number, case in enumerate(export["cases"])]
    return TmaExport(export["source"], export["threads"], export["shared_bytes"], cases)


@dataclass(frozen=True)
class TmaRun:
    """The memory after a case's kernel, and the path that built its descriptor."""

    path: str
    tensor: bytes
    data: bytes


def check_tma_cases(check: Check, export: TmaExport, run: Callable[[TmaCase], TmaRun | str]) -> None:
    """`run` returns a reason for a case that its package documents as beyond it."""
    built: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for case in export.cases:
        try:
            outcome = run(case)
        except Exception as error:
            raise Failure(f"{case}: {type(error).__name__}: {error}") from error
        if isinstance(outcome, str):
            left_out[outcome] += 1
            continue
        built[outcome.path] += 1
        got = outcome.tensor if case.kind == "store" else outcome.data[case.output_offset :]
        check.compare(f"{case}, built by {outcome.path}", got, case.expected)
    for note, counts in (("descriptors built by", built), ("cases left out", left_out)):
        if counts:
            check.notes[note] = "; ".join(f"{name}: {count}" for name, count in sorted(counts.items()))
