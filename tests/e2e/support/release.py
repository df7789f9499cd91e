"""A release of cumatrix on loopback, made by the steps of our release workflow and served as GitHub would."""

import os
import re
import subprocess

import yaml

from .index import Index, Response, write_wheels
from .repo import ROOT

REPOSITORY = "OWNER/cumatrix"
TAG = "v" + re.search(r"project\(cumatrix VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
COMMIT = "c0" * 20
TAG_OBJECT = "7a" * 20
PLATFORMS = ("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "win_amd64")


def cumatrix_wheels(folder, program, tags):
    """Wheels laid out as the real ones, whose cumatrix starts `program`."""
    scripts = {f"cumatrix-{TAG[1:]}.data/scripts/cumatrix": f'#!/bin/sh\nexec {program} "$@"\n'}
    return write_wheels(folder, {"cumatrix": {TAG[1:]: {"contents": scripts, "tags": tags}}})


class Release(Index):
    """Serves `assets`, which may change meanwhile. Its `origin` stands for GITHUB_SERVER_URL."""

    def __init__(self, folder, program):
        super().__init__()
        cumatrix_wheels(folder, program, [f"py3-none-{platform}" for platform in PLATFORMS])
        steps = yaml.safe_load((ROOT / ".github/workflows/release.yml").read_text())["jobs"]["release"][
            "steps"
        ]
        script = ['gh() { printf "%s\\n" "$@" > gh-arguments; }', *(step.get("run", "") for step in steps)]
        env = {"PATH": os.environ["PATH"], "GITHUB_REF_NAME": TAG, "GITHUB_SHA": COMMIT, "PUSHED": TAG_OBJECT}
        subprocess.run(
            ["bash", "-ec", "\n".join(script)], cwd=folder, env=env, check=True, capture_output=True
        )
        words = (folder / "gh-arguments").read_text().splitlines()
        assert words[:3] == ["release", "create", TAG]
        assert "--draft" not in words, "nobody can download a draft's files"
        self.notes = words[words.index("--notes") + 1]
        paths = [folder / word for word in words]
        self.assets = {path.name: path.read_bytes() for path in paths if path.is_file()}

    def _answer(self, request):
        folder, _, name = request.path.rpartition("/")
        if name in self.assets and folder == f"/{REPOSITORY}/releases/download/{TAG}":
            return Response(302, headers={"Location": f"/storage/{name}"})
        if name in self.assets and folder == "/storage":
            return Response(200, self.assets[name])
        return Response(404, b"Not Found")
