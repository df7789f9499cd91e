"""Notices a module of a wheel under test that a command imports from elsewhere, such as the checkout.

A copy of this file is loaded by every Python process of the cell, so it imports little.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

COPY = "_cumatrix_watch"


class Watcher:
    """A finder that only looks on, and leaves each import to the others."""

    def __init__(self, names: list[str], log: str) -> None:
        self.names, self.log = names, log

    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> None:
        spec = PathFinder.find_spec(name, path) if name in self.names else None
        if not spec or not spec.origin:
            return
        home = os.path.join(os.path.realpath(os.path.dirname(__file__)), "")
        if not os.path.realpath(spec.origin).startswith(home):
            with open(self.log, "a", encoding="utf-8", errors="replace") as out:
                out.write(f"{name} was imported from {spec.origin}, not from the wheel under test\n")


def start(names: list[str]) -> None:
    if log := os.environ.get("CUMATRIX_IMPORT_LOG"):
        sys.meta_path.insert(0, Watcher(names, log))  # type: ignore[arg-type]


def main(*packages: str) -> None:
    import sysconfig
    from importlib import resources
    from pathlib import Path

    from .imports import modules_of

    names = [name for package in packages for name in modules_of(package)]
    site = Path(sysconfig.get_path("purelib"))
    (site / f"{COPY}.py").write_bytes(resources.files("cumatrix_probe").joinpath("watch.py").read_bytes())
    (site / f"{COPY}.pth").write_text(f"import {COPY}; {COPY}.start({names!a})\n", encoding="ascii")
