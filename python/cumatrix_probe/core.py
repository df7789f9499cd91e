"""Buffers, launches and TMA descriptors through cuda-core."""

from __future__ import annotations

import ctypes
import functools
import importlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from . import bindings, cases
from .cases import Shape, TmaCase, TmaRun
from .check import GUARD, POISON, Check, guarded, poison

core: Any = importlib.import_module("cuda.core")
utils: Any = importlib.import_module("cuda.core.utils")
numpy: Any = importlib.import_module("numpy")
# By cuda.h's numbers: the types that cuda-core infers from an array. The others must be named.
NUMPY_TYPES = {0: "|u1", 1: "<u2", 2: "<u4", 3: "<i4", 4: "<u8", 5: "<i8", 6: "<f2", 7: "<f4", 8: "<f8"}


@functools.cache
def device_and_stream() -> tuple[Any, Any]:
    device = core.Device(0)
    device.set_current()
    return device, device.create_stream()


@contextmanager
def pinned(data: bytes) -> Iterator[Any]:
    with closing(core.LegacyPinnedMemoryResource().allocate(len(data))) as buffer:
        ctypes.memmove(int(buffer.handle), data, len(data))
        yield buffer


@contextmanager
def holding(data: bytes) -> Iterator[Any]:
    device, stream = device_and_stream()
    with closing(device.allocate(len(data), stream=stream)) as buffer:
        with pinned(data) as source:
            buffer.copy_from(source, stream=stream)
            stream.sync()
        yield buffer


def read(buffer: Any) -> bytes:
    _, stream = device_and_stream()
    with pinned(bytes(buffer.size)) as target:
        buffer.copy_to(target, stream=stream)
        stream.sync()
        return ctypes.string_at(int(target.handle), buffer.size)


def check_memory(check: Check) -> None:
    device, stream = device_and_stream()
    check.notes["resource"] = type(device.memory_resource).__name__
    for size in cases.SIZES:
        data = check.random.randbytes(size)
        with holding(data) as source, holding(guarded(poison(size))) as whole:
            check.compare(f"{size} bytes there and back", read(source), data)
            # The bindings look too: a round trip alone would pass if neither way reached the device.
            check.compare(f"{size} bytes on the device", bindings.read(int(source.handle), size), data)
            inner = core.Buffer.from_handle(int(whole.handle) + GUARD, size)
            source.copy_to(inner, stream=stream)
            check.compare(f"copy of {size} bytes", read(whole), guarded(data))
            value = check.random.randrange(POISON)
            inner.fill(value, stream=stream)
            check.compare(f"fill of {size} bytes", read(whole), guarded(bytes([value]) * size))


@functools.cache
def compiled(source: str) -> Any:
    architecture, kind = bindings.target()
    return core.Program(source, "c++", core.ProgramOptions(std="c++17", arch=architecture)).compile(kind)


def check_launch(check: Check) -> None:
    _, stream = device_and_stream()
    code = compiled(cases.launch_source())
    one_thread = core.LaunchConfig(grid=1, block=1)
    for values, expected in cases.scalar_cases(check):
        as_numpy = [numpy.dtype(type(value)).type(value.value) for value in values]
        for form, arguments in (("ctypes", values), ("NumPy", as_numpy)):
            with holding(poison(len(expected) + GUARD)) as out:
                core.launch(stream, one_thread, code.get_kernel("echo_scalars"), *arguments, out)
                check.compare(f"echo_scalars with {form} values", read(out), expected + poison(GUARD))

    def mark_threads(grid: Shape, block: Shape, shared_bytes: int, memory: bytes) -> bytes:
        with holding(memory) as out:
            config = core.LaunchConfig(grid=grid, block=block, shmem_size=shared_bytes)
            core.launch(stream, config, code.get_kernel("mark_threads"), out)
            return read(out)

    cases.check_shapes(check, mark_threads)


def view_of(case: TmaCase, address: int) -> Any:
    interface = {
        "version": 3,
        "data": (address, False),
        "typestr": NUMPY_TYPES.get(case.type, f"<u{case.element_bytes}"),
        "shape": tuple(reversed(case.extents)),
        "strides": (*reversed(case.strides), case.element_bytes),
    }
    array = SimpleNamespace(__cuda_array_interface__=interface)
    return utils.StridedMemoryView.from_cuda_array_interface(array, stream_ptr=-1)


def descriptor_of(case: TmaCase, view: Any) -> Any:
    # cuda-core exports neither its enums nor a public way to im2col.
    maps: Any = importlib.import_module("cuda.core._tensor_map")
    inferred = case.type in NUMPY_TYPES and view.dtype == numpy.dtype(NUMPY_TYPES[case.type])
    options = {
        "data_type": None if inferred else maps.TensorMapDataType(case.type),
        "element_strides": tuple(reversed(case.element_strides)),
        "interleave": maps.TensorMapInterleave(case.interleave),
        "swizzle": maps.TensorMapSwizzle(case.swizzle),
        "l2_promotion": maps.TensorMapL2Promotion(case.l2),
        "oob_fill": maps.TensorMapOOBFill(case.fill),
    }
    if case.kind != "im2col":
        return view.as_tensor_map(box_dim=tuple(reversed(case.box)), **options)
    corners = (tuple(reversed(case.lower)), tuple(reversed(case.upper)))
    return maps.TensorMapDescriptor._from_im2col(view, *corners, case.channels, case.pixels, **options)


def builder_of(case: TmaCase, address: int) -> str:
    """Tells by behaviour who builds maps of this type: only CCCL refuses a box larger than the tensor."""
    if case.kind == "im2col":
        return "the driver"
    row = replace(case, extents=[16], strides=[], box=[32], element_strides=[1], interleave=0, swizzle=0)
    try:
        descriptor_of(row, view_of(row, address))
    except ValueError:
        return "CCCL"
    return "the driver"


def is_beyond_cccl(case: TmaCase) -> bool:
    """CCCL wants each side of the box, and each step, within the tensor, and rows that do not overlap."""
    sides = zip(case.box, case.element_strides, case.extents, strict=True)
    rows = zip(case.strides, [case.element_bytes, *case.strides], case.extents, strict=False)
    return any(max(side, step) > extent for side, step, extent in sides) or any(
        stride < inner * extent for stride, inner, extent in rows
    )


def tma_runner(export: cases.TmaExport) -> Callable[[TmaCase, Any, int, int, int], str | None]:
    """A function of a case, a view and the addresses of its tensor, job and data.

    It returns the path that built the descriptor, or nothing for a case that this path rules out.
    """
    _, stream = device_and_stream()
    kernel = compiled(export.source).get_kernel("tma_by_parameter")
    config = core.LaunchConfig(grid=1, block=export.threads, shmem_size=export.shared_bytes)

    def run(case: TmaCase, view: Any, tensor: int, job: int, data: int) -> str | None:
        builder = builder_of(case, tensor + case.base_offset)
        if builder == "CCCL" and is_beyond_cccl(case):
            return None
        core.launch(stream, config, kernel, descriptor_of(case, view), job, data)
        stream.sync()
        return f"cuda-core through {builder}"

    return run


def check_tma(check: Check) -> None:
    export = cases.exported_tma(check.job.suite, check.job.seed)
    run_kernel = tma_runner(export)

    def run(case: TmaCase) -> TmaRun | str:
        with ExitStack() as held:
            tensor, job, data = (
                held.enter_context(holding(part)) for part in (case.tensor, case.job, case.data)
            )
            view = view_of(case, int(tensor.handle) + case.base_offset)
            path = run_kernel(case, view, int(tensor.handle), int(job.handle), int(data.handle))
            return TmaRun(path, read(tensor), read(data)) if path else "beyond CCCL's limits"

    # An allocator that is empty gives its memory back, and would map it anew for each case.
    with holding(bytes(1)), pinned(bytes(1)):
        cases.check_tma_cases(check, export, run)
