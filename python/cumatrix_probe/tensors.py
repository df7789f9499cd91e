"""torch's tensors hold their data, and serve as the memory of TMA descriptors."""

from __future__ import annotations

import importlib
import struct
from typing import Any

from . import cases
from .cases import TmaCase, TmaRun
from .check import GUARD, Check, guarded, poison

torch: Any = importlib.import_module("torch")


def on_gpu(data: bytes) -> Any:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8).cuda()


def read(tensor: Any) -> bytes:
    """Through a buffer of ours, since a cell may have torch without NumPy."""
    flat = tensor.contiguous().view(-1).view(torch.uint8)
    data = bytearray(flat.numel())
    torch.frombuffer(data, dtype=torch.uint8).copy_(flat)
    return bytes(data)


def check_memory(check: Check) -> None:
    check.notes["built for CUDA"] = str(torch.version.cuda)
    for size in cases.SIZES:
        data = check.random.randbytes(size)
        whole = on_gpu(guarded(poison(size)))
        whole[GUARD:-GUARD] = on_gpu(data)
        check.compare(f"copy of {size} bytes", read(whole), guarded(data))
        check.compare(f"every third of {size} bytes", read(whole[GUARD:-GUARD:3].clone()), data[::3])
        if check.job.has("cuda-bindings"):
            from . import bindings

            got = bindings.read(whole.data_ptr(), whole.numel())
            check.compare(f"{size} bytes as cuda-bindings sees them", got, guarded(data))
    # Small integers multiply exactly in every precision that cuBLAS may choose.
    left, right = ([[check.random.randrange(8) for _ in range(32)] for _ in range(32)] for _ in range(2))
    product = [sum(row[k] * right[k][j] for k in range(32)) for row in left for j in range(32)]
    got = torch.tensor(left, dtype=torch.float32).cuda() @ torch.tensor(right, dtype=torch.float32).cuda()
    check.compare("product of two matrices", read(got), struct.pack("<1024f", *product))


def is_an_array(case: TmaCase) -> bool:
    """Whether torch can describe the tensor. DLPack may rewrite the stride of a side of 1."""
    strides = [case.element_bytes, *case.strides]
    last = sum((extent - 1) * stride for extent, stride in zip(case.extents, strides, strict=True))
    within = case.base_offset + last + case.element_bytes <= len(case.tensor)
    return within and min(case.extents) > 1 and not case.interleave


def strided(case: TmaCase, memory: Any) -> Any:
    width = case.element_bytes
    elements = memory[case.base_offset : memory.numel() // width * width]
    typed = elements.view({1: torch.uint8, 2: torch.float16, 4: torch.float32, 8: torch.float64}[width])
    return typed.as_strided(case.extents[::-1], [stride // width for stride in case.strides[::-1]] + [1])


def check_tma(check: Check) -> None:
    from . import bindings

    export = cases.exported_tma(check.job.suite, check.job.seed)
    through_bindings = bindings.tma_launcher(export)
    core: Any = importlib.import_module("cumatrix_probe.core") if check.job.has("cuda-core", (0, 7)) else None
    through_core = core.tma_runner(export) if core else None

    def run(case: TmaCase) -> TmaRun:
        tensor, job, data = (on_gpu(part) for part in (case.tensor, case.job, case.data))
        torch.cuda.synchronize()
        path = None
        if through_core and is_an_array(case):
            view = core.utils.StridedMemoryView.from_dlpack(strided(case, tensor), stream_ptr=-1)
            path = through_core(case, view, tensor.data_ptr(), job.data_ptr(), data.data_ptr())
        if not path:
            through_bindings(bindings.encode(case, tensor.data_ptr()), job.data_ptr(), data.data_ptr())
        torch.cuda.synchronize()
        return TmaRun(path or "cuda-bindings", read(tensor), read(data))

    cases.check_tma_cases(check, export, run)
