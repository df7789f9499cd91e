#!/usr/bin/env python3
"""Hold each cell of our matrix against `uv pip compile`, with data/recording.json served on loopback."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
from tests.e2e.support.index import File, Index  # noqa: E402
from tests.e2e.support.uv import compile_with_uv  # noqa: E402

RECORDING = ROOT / "data/recording.json"


def recorded_index() -> Index:
    index = Index(missing=424)
    for name, project in json.loads(RECORDING.read_bytes())["indexes"]["default"].items():
        for row in project["files"] if project else []:
            filename, sha256, python, _, _, yanked, place = row + [None] * (7 - len(row))
            metadata = None if place is None else project["metadata"][place].encode()
            index.add(name, File(filename, sha256, None, metadata, python or None, yanked is not None))
    return index


def difference(cell: dict[str, Any], url: str, cache: str, python: str) -> str:
    requires = [r for step in cell["steps"] for rule in step["install"] for r in rule.get("require", [])]
    version = cell["row"]["PY_VER"].removesuffix("t")
    theirs = compile_with_uv(requires, version, cell["platform"], url, cache, python)
    ours = {package["name"]: package["version"] for package in cell["packages"]}
    return ", ".join(
        f"{name} {ours.get(name, 'absent')} here, {theirs.get(name, 'absent')} with uv"
        for name in sorted(ours.keys() | theirs.keys())
        if ours.get(name) != theirs.get(name)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cumatrix", default=ROOT / "build/cumatrix")
    parser.add_argument("--free-threaded", metavar="PYTHON", help="without one, uv cannot target 3.14t")
    options = parser.parse_args()
    plan = [options.cumatrix, "plan", "--replay", RECORDING, "--format", "json"]
    cells = json.loads(subprocess.run(plan, cwd=ROOT, stdout=subprocess.PIPE, check=False).stdout)["cells"]
    same = different = 0
    with recorded_index() as index, tempfile.TemporaryDirectory() as cache:
        for cell in cells:
            python = options.free_threaded if cell["row"]["PY_VER"].endswith("t") else sys.executable
            if python and (found := difference(cell, index.url, cache, python)):
                print(f"{cell['id']}: {found}")
                different += 1
            elif python:
                same += 1
    print(f"{same} cells agree, {different} differ, {len(cells) - same - different} need --free-threaded")
    return 1 if different or not same else 0


if __name__ == "__main__":
    sys.exit(main())
