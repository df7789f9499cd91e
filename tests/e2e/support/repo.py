"""A scratch repository in which tests run the built binaries."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("CUMATRIX_BUILD", ROOT / "build")).resolve()
CUMATRIX = BUILD / "cumatrix"
SUITE = BUILD / "cumatrix-suite"
# Nothing listens here, so a test that forgets its own index reaches no real one.
NO_INDEX = "http://127.0.0.1:9/simple/"


class Repo:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        foreign = ("PIP_", "UV_", "GITHUB_", "CUDA_", "CUMATRIX_")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(foreign)}
        self.env.update(
            PATH=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            PIP_CONFIG_FILE=os.devnull,
            PIP_INDEX_URL=NO_INDEX,
            UV_PYTHON_DOWNLOADS="never",
            XDG_CACHE_HOME=str(self.path.parent / "cache"),
            no_proxy="127.0.0.1,localhost",
        )

    def write(self, name, content):
        """Write bytes as they are, text without its indentation, and anything else as JSON."""
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content, indent=1)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path

    def files(self, matrix=None, versions=None, rules=None):
        for name, content in (("test-matrix", matrix), ("versions", versions), ("rules", rules)):
            if content is not None:
                self.write(f"ci/{name}.yml", content)
        return self

    def run(self, *args, env=None, timeout=120):
        return subprocess.run(
            [CUMATRIX, *map(str, args)],
            cwd=self.path,
            env={**self.env, **(env or {})},
            timeout=timeout,
            capture_output=True,
            text=True,
            check=False,
        )

    def json(self, *args, **options):
        """Return the exit code and the JSON of a command."""
        done = self.run(*args, "--format", "json", **options)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)
