"""Every CUDA library in the process is the driver's, a planned wheel's, or the cell's own toolkit's."""

from __future__ import annotations

import csv
import ctypes
import importlib
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from .check import Check, Failure, ProbeJob, release_of

DRIVER = re.compile(r"(?:lib|nv)(cuda)\.(?:so|dll)", re.IGNORECASE)
TOOLKIT = re.compile(
    r"(?:lib)?(cudart|nvrtc-builtins|nvrtc|nvjitlink|nvfatbin|nvvm|cublas[a-z]*|cufft[a-z]*|curand|cusolver[a-z]*"
    r"|cusparse[a-z]*|cudnn[a-z_]*|cufile[a-z_]*|cupti|nccl|nvshmem[a-z_]*|npp[a-z]+|nvjpeg)"
    r"(?:\.alt)?(?:-[0-9a-f]{8})?(?:\.so[.\d]*|(?:64)?_[\d._]+\.dll)",
    re.IGNORECASE,
)
# Those whose own version is their toolkit's, and can be asked with no GPU.
VERSION_CALLS = {"nvrtc": "nvrtcVersion", "nvjitlink": "nvJitLinkVersion"}


@dataclass(frozen=True)
class Owner:
    package: str
    version: str
    size: str  # as the wheel recorded it


def mapped_files() -> set[Path]:
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        handles = (ctypes.c_void_p * 4096)()
        used = ctypes.c_uint32()
        kernel.K32EnumProcessModules(ctypes.c_void_p(-1), handles, ctypes.sizeof(handles), ctypes.byref(used))
        name = ctypes.create_unicode_buffer(32768)
        found = set()
        for handle in handles[: used.value // ctypes.sizeof(ctypes.c_void_p)]:
            if kernel.GetModuleFileNameW(ctypes.c_void_p(handle), name, len(name)):
                found.add(Path(name.value).resolve())
        return found
    lines = Path("/proc/self/maps").read_text(errors="surrogateescape").splitlines()
    return {Path(line[line.index("/") :]) for line in lines if "/" in line}


def owners() -> dict[Path, Owner]:
    """The installed package that holds each CUDA library, by its real path."""
    found = {}
    for distribution in metadata.distributions():
        lines = (distribution.read_text("RECORD") or "").splitlines()
        for file, _, size in csv.reader(line for line in lines if ".so" in line or ".dll" in line):
            if TOOLKIT.fullmatch(file.rpartition("/")[2]):
                package = re.sub(r"[-_.]+", "-", distribution.metadata["Name"]).lower()
                path = Path(str(distribution.locate_file(file))).resolve()
                found[path] = Owner(package, distribution.version, size)
    return found


def version_told_by(name: str, path: Path) -> str:
    """Empty if the library cannot be asked."""
    call = VERSION_CALLS.get(name.lower())
    function = getattr(ctypes.CDLL(str(path)), call, None) if call else None
    major, minor = ctypes.c_int(), ctypes.c_int()
    if function is None or function(ctypes.byref(major), ctypes.byref(minor)) != 0:
        return ""
    return f"{major.value}.{minor.value}"


def is_in_toolkit(job: ProbeJob, path: Path) -> bool:
    if job.toolkit and Path(job.toolkit).resolve() in path.parents:
        return True
    # A toolkit may be a tree of links.
    return any(file.resolve() == path for folder in job.toolkit_folders for file in Path(folder).iterdir())


def judge(job: ProbeJob, name: str, path: Path, owner: Owner | None) -> tuple[str, str, str]:
    """The library's origin, its version, and how it differs from the plan."""
    told = version_told_by(name, path)
    version = max(told, path.name.partition(".so.")[2], key=len)
    if owner:
        origin, version = owner.package, owner.version
        # Other packages, such as torch on Windows, bundle the libraries under a version of their own.
        planned = owner.version if owner.package.startswith("nvidia-") else told
        if owner.package not in job.packages:
            return origin, version, f"{path} is from {owner.package}, which is not in the plan"
        if owner.size and int(owner.size) != path.stat().st_size:
            return origin, version, f"{path} is not the file that {owner.package} installed"
    elif is_in_toolkit(job, path):
        origin, planned = "toolkit", job.cuda
    else:
        wanted = "a planned wheel or the cell's toolkit" if job.toolkit else "a planned wheel"
        return "", version, f"{path} is loaded, and is not from {wanted}"
    if told and release_of(told) != release_of(planned)[:2]:
        return origin, version, f"{path} says that it is {told}, and the plan has {planned}"
    return origin, version, ""


def load_as_the_packages_do(check: Check) -> None:
    job = check.job
    if check.with_torch:
        importlib.import_module("torch")
    if job.has("cuda-bindings") and "nvrtc" in job.libraries:
        importlib.import_module("cuda.bindings.nvrtc").nvrtcVersion()
    if job.has("cuda-pathfinder"):
        for name in job.libraries:
            importlib.import_module("cuda.pathfinder").load_nvidia_dynamic_lib(name)


def check_libraries(check: Check) -> None:
    load_as_the_packages_do(check)
    owner_of = owners()
    faults = []
    for path in sorted(mapped_files()):
        if match := DRIVER.match(path.name):
            origin, version, fault = "driver", path.name.partition(".so.")[2], ""
        elif match := TOOLKIT.fullmatch(path.name):
            origin, version, fault = judge(check.job, match[1], path, owner_of.get(path))
        else:
            continue
        process = "python with torch" if check.with_torch else "python"
        check.libraries.append(
            {"name": match[1], "path": str(path), "version": version, "origin": origin, "loaded_by": process}
        )
        faults += [fault] if fault else []
    # A cell may rightly load none.
    check.cases = max(1, len(check.libraries))
    if faults:
        raise Failure("\n".join(faults))
