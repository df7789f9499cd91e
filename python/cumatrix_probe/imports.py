"""Each package imports under the cell's variables, and from the cell's environment."""

from __future__ import annotations

import importlib
from importlib import metadata
from pathlib import Path

from .check import MODULES, Check, Failure, start_deadline

NOT_FOR_IMPORT = {"benchmarks", "docs", "examples", "test", "tests"}


def modules_of(package: str) -> list[str]:
    """The outermost public packages and modules among a wheel's files."""
    files = metadata.files(package) or []
    packages = {file.parts[:-1] for file in files if file.name == "__init__.py"}
    outermost = {parts for parts in packages if not any(parts[:n] in packages for n in range(len(parts)))}
    modules = {
        (file.name.split(".")[0],)
        for file in files
        if len(file.parts) == 1 and file.suffix in (".py", ".so", ".pyd")
    }
    return sorted(
        ".".join(parts)
        for parts in outermost | modules
        if parts and parts[0] not in NOT_FOR_IMPORT and all(p.isidentifier() and p[0] != "_" for p in parts)
    )


def import_from(package: str, name: str) -> None:
    try:
        module = importlib.import_module(name)
    except Exception as error:
        raise Failure(f"import {name}, of {package}: {type(error).__name__}: {error}") from error
    home = Path(str(metadata.distribution(package).locate_file(""))).absolute()
    if module.__file__ and home not in Path(module.__file__).absolute().parents:
        raise Failure(f"{name} was imported from {module.__file__}, not from {package} in {home}")


def check_imports(check: Check) -> None:
    job = check.job
    known = [package for package in MODULES if package != "torch"]
    packages = [package for package in ["torch"] * check.with_torch + known if job.has(package)]
    # A wheel under test may import torch itself.
    if check.with_torch or not job.has("torch"):
        packages += [package for package in job.artifacts if package not in MODULES]
    # With torch alone, the process without it has nothing to import.
    check.cases = max(1, len(packages))
    for package in packages:
        if package not in MODULES:
            job.whole()  # Its import may well use the GPU.
            start_deadline()
        for name in MODULES.get(package) or modules_of(package):
            import_from(package, name)
        check.notes[package] = metadata.version(package)
