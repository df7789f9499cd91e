"""Fails unless a wheel holds both programs, and they need only Windows itself or glibc 2.28."""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

GLIBC = (2, 28)
LINUX_LIBRARY = r"(lib(c|dl|m|pthread|rt)|ld-linux-[\w-]+)\.so\.\d"
WINDOWS_LIBRARY = (
    r"(advapi32|bcrypt|crypt32|iphlpapi|kernel32|msvcrt|psapi|shell32|user32|userenv|ws2_32)\.dll"
)


def linux_faults(description: str) -> list[str]:
    """Judge the output of `readelf --dynamic --version-info`."""
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", description)
    faults = [f"needs {name}" for name in needed if not re.fullmatch(LINUX_LIBRARY, name)]
    for version in sorted(set(re.findall(r"Name: GLIBC_(\S+)", description))):
        numbers = tuple(int(part) for part in re.findall(r"\d+", version))
        if not numbers or numbers > GLIBC:
            faults.append(f"needs GLIBC_{version}")
    faults += [f"has a {kind}" for kind in re.findall(r"\((RPATH|RUNPATH)\)", description)]
    return faults if needed else ["is not linked to glibc, so it cannot load the driver"]


def windows_faults(description: str) -> list[str]:
    """Judge the output of `objdump --private-headers`."""
    needed = re.findall(r"DLL Name: (\S+)", description)
    return [f"needs {name}" for name in needed if not re.fullmatch(WINDOWS_LIBRARY, name.lower())]


def program_faults(path: Path) -> list[str]:
    if path.suffix == ".exe":
        command = ["x86_64-w64-mingw32-objdump", "--private-headers", str(path)]
        return windows_faults(subprocess.check_output(command, text=True))
    command = ["readelf", "--wide", "--dynamic", "--version-info", str(path)]
    return linux_faults(subprocess.check_output(command, text=True))


def wheel_faults(wheel: str) -> list[str]:
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        archive.extractall(folder)
        programs = sorted(Path(folder).glob("*.data/scripts/*"))
        faults = [f"{path.name} {fault}" for path in programs for fault in program_faults(path)]
        if {path.stem for path in programs} != {"cumatrix", "cumatrix-suite"}:
            faults.append("the programs are not cumatrix and cumatrix-suite")
        if not any(Path(folder).glob("*.dist-info/licenses/third-party/*")):
            faults.append("the libraries' licences are missing")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(f"{sys.argv[1]}: {fault}" for fault in wheel_faults(sys.argv[1])) or 0)
