"""Imports a wheel's modules, and notes which variables its own code reads meanwhile."""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections.abc import Iterator
from importlib import metadata
from types import FrameType
from typing import Any

LONGEST_ERROR = 2000


def file_run_by(frame: FrameType) -> str:
    """An extension has no frame, so what it reads as it starts seems to be read by the importer."""
    if frame.f_code.co_name != "_call_with_frames_removed":
        return frame.f_code.co_filename
    subject = (frame.f_locals.get("args") or [None])[0]
    return str(getattr(subject, "__file__", None) or getattr(subject, "origin", ""))


def note_reads(own: set[str], read: list[str]) -> None:
    """C's getenv() goes unseen."""
    kind: Any = type(os.environ)
    get, iterate = kind.__getitem__, kind.__iter__
    listed = set()  # A copy of all variables is no use of any.

    def noting_iterate(variables: object) -> Iterator[object]:
        for name in iterate(variables):
            listed.add(name)
            yield name

    def noting_get(variables: object, name: str | bytes) -> object:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
            frame = frame.f_back
        if name in listed:
            listed.discard(name)
        elif os.path.normcase(file_run_by(frame)) in own and isinstance(name, (str, bytes)):
            text = os.fsdecode(name)
            if text.isascii() and text.isidentifier():
                read.append(text)
        return get(variables, name)

    kind.__getitem__, kind.__iter__ = noting_get, noting_iterate


def missing_module(error: BaseException | None) -> str:
    """Also behind an error that says it in other words."""
    for _ in range(20):
        if isinstance(error, ModuleNotFoundError) and error.name:
            standard = error.name.partition(".")[0] in getattr(sys, "stdlib_module_names", ())
            return "" if standard else error.name
        error = error and (error.__cause__ or error.__context__)
    return ""


def main(package: str, *modules: str) -> None:
    """Writes a line of `journal`, in the working folder, as each import ends."""
    own = {os.path.normcase(file.locate()) for file in metadata.files(package) or []}
    read: list[str] = []
    with open("journal", "w") as journal:
        note_reads(own, read)
        for module in modules:
            record: dict[str, object] = {"module": module, "error": ""}
            try:
                importlib.import_module(module)
            except BaseException as error:
                words = f"{type(error).__name__}: {error}".encode(errors="replace").decode()
                record.update(error=words[:LONGEST_ERROR], missing=missing_module(error))
            print(json.dumps({**record, "read": read}), file=journal, flush=True)
            read.clear()
    os._exit(0)  # Its threads may never end.
