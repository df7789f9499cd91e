"""Notices where a command takes the wheels under test from, and has pytest and unittest count their tests.

A copy of this file is loaded by every Python process of the command, so it imports little. It writes into the
folder that it lies in: `imported/PACKAGE.TOKEN` for each process that imported a wheel from the environment,
and a line of `foreign` for each module that came from elsewhere.
"""

from __future__ import annotations

import atexit
import builtins
import importlib
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

FOLDER = os.path.dirname(__file__)
PLUGIN = "cumatrix_counts"


def plugin() -> Any:
    if PLUGIN not in sys.modules:
        module = sys.modules[PLUGIN] = type(sys)(PLUGIN)
        module.__file__ = os.path.join(FOLDER, f"{PLUGIN}.py")
        SourceFileLoader(PLUGIN, module.__file__).exec_module(module)
    return sys.modules[PLUGIN]


def callers() -> set[tuple[str, str]]:
    """The module and function of each frame."""
    found = set()
    frame: FrameType | None = sys._getframe()
    while frame:
        found.add((frame.f_globals.get("__name__", ""), frame.f_code.co_name))
        frame = frame.f_back
    return found


def is_starting() -> bool:
    """Whether a .pth file or sitecustomize is running, which no command asked for."""
    return ("site", "main") in callers()


def file_of(module: object) -> str:
    """Without waking a lazy module."""
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")
    except AttributeError:
        return ""
    return file if isinstance(file, str) else ""


def real(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


class Onlooker:
    """A finder that only looks on, and leaves each import to the others."""

    def __init__(self, roots: dict[str, list[tuple[str, str]]], public: list[str]) -> None:
        self.roots = roots  # By outermost module: the wheels that have it, and its path in each.
        self.public = public
        self.token = os.urandom(8).hex()
        self.seen: set[str] = set()
        self.early = set(sys.modules)  # Loaded while Python started.
        self.wrapped = False
        if self.early & roots.keys():
            self.wrap_imports()

    def root_of(self, name: str) -> str:
        while name and name not in self.roots:
            name = name.rpartition(".")[0]
        return name

    def marker(self, package: str) -> str:
        return os.path.join(FOLDER, "imported", f"{package}.{self.token}")

    def write(self, file: str, text: str) -> None:
        try:  # noqa: SIM105
            with open(file, "a", encoding="utf-8", errors="replace") as out:
                out.write(text)
        except OSError:
            pass  # A sandbox of the tests' own may forbid it, and their import must still work.

    def owners(self, root: str, file: str) -> list[str]:
        file = real(file) + os.sep
        return [package for package, home in self.roots[root] if file.startswith(home + os.sep)]

    def note(self, root: str, file: str) -> None:
        owners = self.owners(root, file)
        for package in set(owners) - self.seen:
            self.seen.add(package)
            self.write(self.marker(package), "")
        if not owners and root in self.public and os.environ.get("CUMATRIX_IMPORT_LOG") != "":
            line = f"{root} was imported from {file}, not from the wheel under test\n"
            self.write(os.path.join(FOLDER, "foreign"), line)

    def find_spec(self, name: str, path: list[str] | None = None, target: object = None) -> None:
        if name.startswith("_pytest."):
            self.plug_into_pytest()
        elif name == "unittest.case" and "unittest.result" in sys.modules:
            plugin().count_unittest(sys.modules["unittest.result"].TestResult)
        root = self.root_of(name)
        if not root or (name != root and root not in self.early):
            return
        if is_starting():
            self.early.add(name)
            self.wrap_imports()
        elif name != root:
            self.note_loaded(name)
        elif (spec := PathFinder.find_spec(name, path)) and spec.origin:
            self.early.discard(name)
            self.note(root, spec.origin)

    def note_loaded(self, name: str) -> None:
        root = self.root_of(name)
        if root in self.early and (file := file_of(sys.modules.get(root))) and not is_starting():
            self.early.discard(root)
            self.note(root, file)

    def wrap_imports(self) -> None:
        """No finder is asked for a module that a .pth file has loaded already."""

        def wrapped(original: Callable[..., Any]) -> Callable[..., Any]:
            def function(name: str, *arguments: Any, **options: Any) -> Any:
                module = original(name, *arguments, **options)
                self.note_loaded(name)
                for member in (arguments[2] if len(arguments) > 2 else None) or ():
                    self.note_loaded(f"{name}.{member}")
                return module

            return function

        if not self.wrapped:
            self.wrapped = True
            builtins.__import__ = wrapped(builtins.__import__)
            importlib.import_module = wrapped(importlib.import_module)

    def plug_into_pytest(self) -> None:
        """PYTEST_PLUGINS would not outlast `env -i`, and would break a pytest in another environment."""
        config: Any = sys.modules.get("_pytest.config")
        if hasattr(config, "default_plugins") and PLUGIN not in config.default_plugins:
            plugin()
            config.default_plugins = (*config.default_plugins, PLUGIN)

    def finish(self) -> None:
        """Count what another finder loaded ahead of us, and take back what was found but did not load."""
        files = {
            name: file_of(module) for name, module in list(sys.modules.items()) if name not in self.early
        }
        main = getattr(sys.modules.get("__main__"), "__spec__", None)
        if main and main.origin:
            files[main.name] = main.origin
        loaded = set()
        for root, homes in self.roots.items():
            if files.get(root):
                self.note(root, files[root])
                loaded.update(self.owners(root, files[root]))
            elif root not in self.early:
                # A redirector loads a wheel's files under other names.
                for package, home in homes:
                    if package not in loaded and any(
                        file.startswith(home + os.sep) for file in files.values()
                    ):
                        self.note(root, home)
                        loaded.add(package)
        for package in self.seen - loaded:
            try:  # noqa: SIM105
                os.remove(self.marker(package))
            except OSError:
                pass


def start(roots: dict[str, list[tuple[str, str]]], public: list[str]) -> None:
    onlooker = Onlooker(roots, public)
    sys.meta_path.insert(0, onlooker)  # type: ignore[arg-type]
    atexit.register(onlooker.finish)
