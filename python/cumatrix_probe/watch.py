"""Sets up the folder from which the Python processes of one command are watched."""

from __future__ import annotations

import json
from importlib import metadata, resources
from pathlib import Path

from .imports import NOT_FOR_IMPORT, modules_of
from .onlooker import PLUGIN, real

START = """\
import sys
from importlib.machinery import SourceFileLoader

if "_cumatrix_onlooker" not in sys.modules:
    onlooker = sys.modules["_cumatrix_onlooker"] = type(sys)("_cumatrix_onlooker")
    onlooker.__file__ = {file!a}
    SourceFileLoader(onlooker.__name__, onlooker.__file__).exec_module(onlooker)
    onlooker.start({roots!a}, {public!a})
"""
# The environment's own sitecustomize must still run.
HAND_OVER = """
from importlib.machinery import PathFinder

spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != {folder!a}])
if spec and spec.origin and spec.origin != __file__:
    __file__ = spec.origin
    exec(spec.loader.get_code(__name__))
"""


def is_module(file: metadata.PackagePath) -> bool:
    """A plain libNAME.so is a library."""
    return file.suffix in (".py", ".pyc", ".pyd") or (
        file.suffix == ".so" and (file.name.count(".") > 1 or not file.name.startswith("lib"))
    )


def roots_of(package: str) -> dict[str, str]:
    """A wheel's outermost packages and modules, also within namespaces, and the path of each."""
    files = [file for file in metadata.files(package) or [] if is_module(file)]
    packages = {file.parts[:-1] for file in files if file.name.startswith("__init__.")}
    roots = {}
    for file in files:
        parts = file.parts
        parts = next((parts[:n] for n in range(1, len(parts)) if parts[:n] in packages), parts)
        words = (*parts[:-1], parts[-1] if parts in packages else parts[-1].split(".")[0])
        if (
            all(map(str.isidentifier, words))
            and words[0] not in NOT_FOR_IMPORT
            and "__pycache__" not in words
        ):
            roots[".".join(words)] = real(str(metadata.distribution(package).locate_file(Path(*parts))))
    return roots


def main(folder: str, hook: str, *packages: str) -> None:
    """`hook` is the .pth file to write, or empty. The wheels that have a module are listed in `wheels`."""
    roots: dict[str, list[tuple[str, str]]] = {}
    for package in packages:
        for name, path in roots_of(package).items():
            roots.setdefault(name, []).append((package, path))
    public = [name for package in packages for name in modules_of(package)]

    here, ours = Path(folder), resources.files("cumatrix_probe")
    for name in ("imported", "pytest", "path"):
        (here / name).mkdir(parents=True)
    (here / "wheels").write_text(
        json.dumps(sorted({owner for homes in roots.values() for owner, _ in homes}))
    )
    (here / "onlooker.py").write_bytes(ours.joinpath("onlooker.py").read_bytes())
    (here / f"{PLUGIN}.py").write_bytes(ours.joinpath("counts.py").read_bytes())
    start = START.format(file=str(here / "onlooker.py"), roots=roots, public=public)
    if hook:
        Path(hook).write_text(f"import sys; exec({start!a}, {{}})\n", encoding="ascii")
    else:
        (here / "path/sitecustomize.py").write_text(start + HAND_OVER.format(folder=str(here / "path")))
