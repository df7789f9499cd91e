"""Memory, launches and TMA descriptors through cuda-bindings."""

from __future__ import annotations

import ctypes
import functools
import importlib
import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from . import cases
from .cases import Shape, TmaCase, TmaRun
from .check import GUARD, POISON, Check, Failure, guarded, poison

driver: Any = importlib.import_module("cuda.bindings.driver")
nvrtc: Any = importlib.import_module("cuda.bindings.nvrtc")
ONE: Shape = (1, 1, 1)


class Padded(ctypes.Structure):
    _fields_ = [("first", ctypes.c_uint8), ("second", ctypes.c_uint64), ("third", ctypes.c_uint16)]


def call(function: Any, *arguments: Any) -> Any:
    """The bindings return a status, then their results."""
    status, *results = function(*arguments)
    if int(status) != 0:
        raise Failure(f"{function.__name__} returned {getattr(status, 'name', status)}")
    return results[0] if len(results) == 1 else results


@functools.cache
def use_first_gpu() -> Any:
    call(driver.cuInit, 0)
    device = call(driver.cuDeviceGet, 0)
    call(driver.cuCtxSetCurrent, call(driver.cuDevicePrimaryCtxRetain, device))
    return device


def attribute(name: str) -> int:
    which = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call(driver.cuDeviceGetAttribute, which, use_first_gpu()))


def target() -> tuple[str, str]:
    """The architecture and the kind of code. An NVRTC older than the GPU can only give PTX."""
    own = attribute("COMPUTE_CAPABILITY_MAJOR") * 10 + attribute("COMPUTE_CAPABILITY_MINOR")
    tegra = {53, 62, 72, 87, 88, 101, 110} - {own}  # Code for such a chip runs on that chip alone.
    known = max(arch for arch in call(nvrtc.nvrtcGetSupportedArchs) if arch <= own and arch not in tegra)
    return (f"sm_{known}", "cubin") if known // 10 == own // 10 else (f"compute_{known}", "ptx")


@functools.cache
def module_of(source: str) -> Any:
    architecture, kind = target()
    options = [f"--gpu-architecture={architecture}".encode(), b"--std=c++17"]
    program = call(nvrtc.nvrtcCreateProgram, source.encode(), b"kernels.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    part = kind.upper() if int(status) == 0 else "ProgramLog"
    output = b" " * call(getattr(nvrtc, f"nvrtcGet{part}Size"), program)
    call(getattr(nvrtc, f"nvrtcGet{part}"), program, output)
    if int(status) != 0:
        raise Failure(f"NVRTC refused our kernels: {output.decode(errors='replace')}")
    return call(driver.cuModuleLoadData, output)


def kernel_of(source: str, name: str) -> Any:
    return call(driver.cuModuleGetFunction, module_of(source), name.encode())


@contextmanager
def allocation(kind: str, size: int) -> Iterator[int]:
    if kind == "device":
        address = call(driver.cuMemAlloc, size)
    elif kind == "pinned":
        address = call(driver.cuMemHostAlloc, size, driver.CU_MEMHOSTALLOC_DEVICEMAP)
    else:
        address = call(driver.cuMemAllocManaged, size, 1)
    try:
        yield int(address)
    finally:
        (driver.cuMemFreeHost if kind == "pinned" else driver.cuMemFree)(address)


def read(address: int, size: int) -> bytes:
    call(driver.cuCtxSynchronize)
    data = bytearray(size)
    call(driver.cuMemcpyDtoH, data, address, size)
    return bytes(data)


@contextmanager
def holding(data: bytes, kind: str = "device") -> Iterator[int]:
    with allocation(kind, len(data)) as address:
        if kind == "pinned":
            ctypes.memmove(address, data, len(data))
        else:
            call(driver.cuMemcpyHtoD, address, data, len(data))
            call(driver.cuCtxSynchronize)
        yield address


def check_memory(check: Check) -> None:
    kinds = ["device", "pinned"] + ["managed"] * attribute("MANAGED_MEMORY")
    check.notes["kinds"] = ", ".join(kinds)
    for source_kind, target_kind, size in itertools.product(kinds, kinds, cases.SIZES):
        data, shift = check.random.randbytes(size), check.random.randrange(18)
        with (
            holding(guarded(data), source_kind) as source,
            holding(guarded(poison(size)), target_kind) as copy,
        ):
            call(driver.cuMemcpy, copy + GUARD + shift, source + GUARD, size)
            call(driver.cuCtxSynchronize)
            got = (ctypes.string_at if target_kind == "pinned" else read)(copy, size + 2 * GUARD)
            check.compare(
                f"copy of {size} bytes from {source_kind} to {target_kind}", got, guarded(data, shift)
            )
    for width, count in itertools.product((1, 2, 4), cases.SIZES):
        value = bytes(check.random.randrange(POISON) for _ in range(width))
        with holding(guarded(poison(width * count))) as address:
            fill = getattr(driver, f"cuMemsetD{8 * width}")
            call(fill, address + GUARD, int.from_bytes(value, "little"), count)
            got = read(address, width * count + 2 * GUARD)
            check.compare(f"{fill.__name__} of {count} elements", got, guarded(value * count))


def launch(
    kernel: Any, parameters: Any, grid: Shape = ONE, block: Shape = ONE, shared_bytes: int = 0
) -> None:
    call(driver.cuLaunchKernel, kernel, *grid, *block, shared_bytes, 0, parameters, 0)


def as_values_and_types(values: Sequence[Any]) -> Any:
    """The bindings pack these themselves. A structure goes with no type."""
    packed = [(v, None) if isinstance(v, ctypes.Structure) else (v.value, type(v)) for v in values]
    return tuple(zip(*packed, strict=True))


def as_addresses(values: Sequence[Any]) -> Any:
    return (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))


def check_launch(check: Check) -> None:
    def echo(name: str, values: list[Any], expected: bytes) -> None:
        for pack in (as_values_and_types, as_addresses):
            with holding(guarded(poison(len(expected)))) as out:
                arguments = [*values, ctypes.c_void_p(out + GUARD)]
                launch(kernel_of(cases.launch_source(), name), pack(arguments))
                check.compare(
                    f"{name} {pack.__name__}", read(out, len(expected) + 2 * GUARD), guarded(expected)
                )

    def mark_threads(grid: Shape, block: Shape, shared_bytes: int, memory: bytes) -> bytes:
        with holding(memory) as out:
            kernel = kernel_of(cases.launch_source(), "mark_threads")
            launch(kernel, ((out,), (ctypes.c_void_p,)), grid, block, shared_bytes)
            return read(out, len(memory))

    use_first_gpu()
    for values, expected in cases.scalar_cases(check):
        echo("echo_scalars", values, expected)
    numbers = [check.random.getrandbits(bits) for bits in (8, 8, 64, 16)]
    echo("echo_struct", [ctypes.c_uint8(numbers[0]), Padded(*numbers[1:])], struct.pack("<4Q", *numbers))
    cases.check_shapes(check, mark_threads)


def encode(case: TmaCase, address: int) -> Any:
    """The descriptor of the case's tensor, whose memory starts at `address`."""
    tensor = (
        driver.CUtensorMapDataType(case.type),
        len(case.extents),
        address + case.base_offset,
        [driver.cuuint64_t(extent) for extent in case.extents],
        # With no strides the bindings would pass null, which the driver refuses even for rank 1.
        [driver.cuuint64_t(stride) for stride in case.strides or [0]],
    )
    layout = (
        [driver.cuuint32_t(stride) for stride in case.element_strides],
        driver.CUtensorMapInterleave(case.interleave),
        driver.CUtensorMapSwizzle(case.swizzle),
        driver.CUtensorMapL2promotion(case.l2),
        driver.CUtensorMapFloatOOBfill(case.fill),
    )
    if case.kind == "im2col":
        walk = (case.lower, case.upper, case.channels, case.pixels)
        return call(driver.cuTensorMapEncodeIm2col, *tensor, *walk, *layout)
    return call(
        driver.cuTensorMapEncodeTiled, *tensor, [driver.cuuint32_t(side) for side in case.box], *layout
    )


def tma_launcher(export: cases.TmaExport) -> Callable[[Any, int, int], None]:
    """A function of a descriptor and the addresses of a case's job and data."""
    use_first_gpu()
    kernel = kernel_of(export.source, "tma_by_parameter")
    types = (None, ctypes.c_void_p, ctypes.c_void_p)
    return lambda *values: launch(kernel, (values, types), ONE, (export.threads, 1, 1), export.shared_bytes)


def check_tma(check: Check) -> None:
    export = cases.exported_tma(check.job.suite, check.job.seed)
    run_kernel = tma_launcher(export)

    def run(case: TmaCase) -> TmaRun:
        with ExitStack() as held:
            tensor, job, data = (
                held.enter_context(holding(part)) for part in (case.tensor, case.job, case.data)
            )
            run_kernel(encode(case, tensor), job, data)
            return TmaRun("cuda-bindings", read(tensor, len(case.tensor)), read(data, len(case.data)))

    cases.check_tma_cases(check, export, run)
