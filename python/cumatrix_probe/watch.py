"""Notices a module of a wheel under test that a command imports from elsewhere, such as the checkout.

A copy of this file is loaded by every Python process of the cell, so it imports little.
"""

from __future__ import annotations

import atexit
import os
import sys

COPY = "_cumatrix_watch"


def log_foreign(names: list[str], log: str) -> None:
    home = os.path.join(os.path.realpath(sys.prefix), "")
    for name in names:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and not os.path.realpath(file).startswith(home):
            with open(log, "a", encoding="utf-8", errors="replace") as out:
                out.write(f"{name} was imported from {file}, not from the wheel under test\n")


def start(names: list[str]) -> None:
    if log := os.environ.get("CUMATRIX_IMPORT_LOG"):
        atexit.register(log_foreign, names, log)


def main(*packages: str) -> None:
    import sysconfig
    from importlib import resources
    from pathlib import Path

    from .imports import modules_of

    names = [name for package in packages for name in modules_of(package)]
    site = Path(sysconfig.get_path("purelib"))
    (site / f"{COPY}.py").write_bytes(resources.files("cumatrix_probe").joinpath("watch.py").read_bytes())
    (site / f"{COPY}.pth").write_text(f"import {COPY}; {COPY}.start({names!a})\n", encoding="ascii")
