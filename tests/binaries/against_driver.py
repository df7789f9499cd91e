#!/usr/bin/env python3
"""Holds `cumatrix inspect` to cuobjdump and to the driver, on many forms of fatbin.

    tests/binaries/against_driver.py CUMATRIX [--no-gpu] [WHEEL...]

Needs nvcc 13 and cuobjdump on PATH, and a GPU of compute capability 9.0. Each form is loaded by the driver,
and its kernel launched. The libraries of each WHEEL are compared with cuobjdump alone.
"""

from __future__ import annotations

import ctypes
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

KERNEL = 'extern "C" __global__ void k(int *p) { *p = 42; }\n'
# A form is its entries, and then options of fatbinary. "ptx:75@9.1" declares another version of the ISA.
FORMS = [
    *(f"cubin:{sm}" for sm in ["75", "80", "86", "89", "90", "90a", "100", "100a", "100f", "120"]),
    *(f"ptx:{sm}" for sm in ["75", "80", "89", "90", "90a", "100", "100f", "120"]),
    *(f"ptx:75@{isa}" for isa in ["8.0", "8.8", "9.1", "9.4"]),
    "cubin:75 cubin:80 cubin:86",
    "cubin:80 cubin:100",
    "cubin:80 cubin:90 cubin:100",
    "cubin:80 cubin:90a",
    "cubin:80 ptx:80",
    "cubin:80 ptx:100",
    "cubin:80 ptx:80@9.1",
    "cubin:90 ptx:90@9.1",
    "cubin:100a ptx:90a",
    "ptx:75@8.0 ptx:100",
    "ptx:75@8.0 ptx:80@9.1",
    "ptx:75@9.1 ptx:80@8.0",
    "cubin:90 --compress-all --compress-mode=size",
    "cubin:90 --compress-all --compress-mode=speed",
    "cubin:80 --compress-all --compress-mode=size",
    "ptx:80 --compress-mode=speed",
    "ptx:80 --compress=false",
    "lto:90",
    "lto:90 cubin:80",
    "lto:80 cubin:90",
]


def shell(folder: Path, command: str) -> str:
    return subprocess.run(
        command, shell=True, cwd=folder, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def build(folder: Path, form: str) -> Path:
    """A library with the fatbin where nvcc would put it. One run of nvcc's compiler serves all forms."""
    folder.mkdir()
    source, options = (folder.parent / "k.ptx").read_text(), []
    for word in form.split():
        entry = re.fullmatch(r"(\w+):(\w+)(?:@(.+))?", word)
        if not entry:
            options.append(word)
            continue
        kind, sm, isa = entry.groups()
        text = re.sub(r"\.target \w+", f".target sm_{sm}", source)
        name = f"{len(options)}.{kind}"
        (folder / f"{name}.ptx").write_text(
            re.sub(r"\.version \S+", f".version {isa}", text) if isa else text
        )
        if kind == "cubin":
            shell(folder, f"ptxas -arch=sm_{sm} {name}.ptx -o {name}")
        elif kind == "lto":
            shell(folder, f"nvcc -ltoir -dlto -arch=sm_{sm} ../k.cu -o {name}")
        file = f"{name}.ptx" if kind == "ptx" else name
        options.append(
            f"--image3=kind={ {'cubin': 'elf', 'ptx': 'ptx', 'lto': 'nvvm'}[kind] },sm={sm},file={file}"
        )
    shell(folder, "fatbinary --create=k.fatbin -64 " + " ".join(options))
    (folder / "k.s").write_text(
        '.section .nv_fatbin,"a"\n.balign 8\n.incbin "k.fatbin"\n.section .note.GNU-stack\n'
    )
    shell(folder, "gcc -shared -nostdlib k.s -o k.so")
    return folder / "k.so"


class Driver:
    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        context, version, self.memory = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_uint64()
        self.call("cuInit", 0)
        self.call("cuDriverGetVersion", ctypes.byref(version))
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.call("cuMemAlloc_v2", ctypes.byref(self.memory), ctypes.c_size_t(4))
        self.version = version.value

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.cuda, name)(*arguments):
            raise OSError(f"{name}: error {status}")

    def launch(self, fatbin: bytes) -> str:
        module, kernel, result = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int()
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(self.memory))
        try:
            self.call("cuMemsetD32_v2", self.memory, 0, ctypes.c_size_t(1))
            self.call("cuModuleLoadData", ctypes.byref(module), fatbin)
            self.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"k")
            self.call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
            self.call("cuMemcpyDtoH_v2", ctypes.byref(result), self.memory, ctypes.c_size_t(4))
        except OSError as error:
            return str(error)
        return "launched" if result.value == 42 else "wrong result"


def inspect(cumatrix: str, wheel: Path) -> dict[str, Any]:
    answer = json.loads(subprocess.check_output([cumatrix, "inspect", wheel, "--format", "json"]))
    return {binary["path"]: binary for binary in answer["wheels"][0]["binaries"]}


def agrees_with_cuobjdump(binary: dict[str, Any], library: Path) -> bool | None:
    """None if it cannot read the library. It prints an `f` target as a plain one, and leaves out LTO-IR."""
    ours: Counter[tuple[str, str]] = Counter()
    for group in binary["code"] + binary["empty_code"]:
        for entry in group["entries"]:
            if entry["kind"] != "lto":
                ours[entry["kind"], entry["target"].rstrip("f")] += group["containers"]
    done = subprocess.run(["cuobjdump", "-lelf", "-lptx", library], capture_output=True, text=True)
    if done.returncode:
        print(done.stderr.strip())
        return None
    listed = done.stdout
    return ours == Counter(
        (kind, sm) for sm, kind in re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", listed, re.M)
    )


def has_code(binary: dict[str, Any], driver_cuda: int) -> bool:
    return bool(
        binary["gpus"]["h100"]["code"] != "none" and binary["gpus"]["h100"]["driver_cuda"] <= driver_cuda
    )


def main(cumatrix: str, *arguments: str) -> int:
    driver = None if "--no-gpu" in arguments else Driver()
    faults = compared = 0
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(16 if driver else 1) as pool:
        folder = Path(name)
        (folder / "k.cu").write_text(KERNEL)
        shell(folder, "nvcc -ptx -arch=compute_75 k.cu")
        libraries = list(pool.map(build, [folder / str(i) for i in range(len(FORMS))], FORMS))
        with zipfile.ZipFile(folder / "forms.whl", "w") as archive:
            for i, library in enumerate(libraries):
                archive.write(library, f"{i}.so")
        read = inspect(cumatrix, folder / "forms.whl")
        for i, (form, library) in enumerate(zip(FORMS, libraries, strict=True)):
            listed = agrees_with_cuobjdump(read[f"{i}.so"], library)
            ours = has_code(read[f"{i}.so"], driver.version if driver else 13000)
            real = driver.launch(library.with_suffix(".fatbin").read_bytes()) if driver else "not tried"
            right = listed and (not driver or ours == (real == "launched"))
            faults += not right
            print(
                f"{'ok' if right else 'WRONG':6}{form:48}code: {ours!s:6}cuobjdump agrees: {listed!s:6}{real}"
            )
        for wheel in (Path(word) for word in arguments if word != "--no-gpu"):
            with zipfile.ZipFile(wheel) as archive:
                for path, binary in inspect(cumatrix, wheel).items():
                    if binary["code"] and binary["platform"].startswith("linux"):
                        agrees = agrees_with_cuobjdump(binary, Path(archive.extract(path, folder)))
                        compared += agrees is not None
                        if agrees is False:
                            faults += 1
                            print("WRONG", wheel.name, path)
    print(
        f"{len(FORMS)} forms and {compared} libraries; {faults} wrong; driver for {driver and driver.version}"
    )
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
