"""What the tests of the index client share: a small stack to plan, and its right answer."""

import json
import random

from support.index import Response

# Any fault that is taken for an absence ends in app 1.0, lib 1.0 or no extra.
PROJECTS = {
    "app": {"1.0": {}, "2.0": {"requires": ["lib", "extra"]}},
    # The padding puts METADATA beyond the first range that is asked for.
    "lib": {"1.0": {}, "2.0+cu1": {"contents": {"lib/data": random.Random(0).randbytes(100_000)}}},
    "extra": {"1.0": {"python": ">=3.9"}, "2.0": {"yanked": True}, "3.0": {"python": "<3"}},
}
READY = ("ready", {"app": "2.0", "extra": "1.0", "lib": "2.0+cu1"})
UNKNOWN = ("unknown", {})
MATRIX = {"linux": {"nightly": [{"ARCH": "amd64", "PY_VER": "3.12", "CUDA_VER": "13.0.2"}]}}
LOGIN_PAGE = Response(
    200,
    b"<html><title>Sign in</title><body><form><input type=password></form></body></html>",
    {"Content-Type": "text/html", "Cache-Control": "max-age=600"},
)


class Planned:
    """One run of `plan` on a single cell."""

    def __init__(self, repo, url, *options, require="app", budget="10s", env=None):
        if not (repo.path / "ci").exists():
            repo.files(MATRIX)
        where = ["--index-url", url] if url else []
        patience = [] if {"--offline", "--replay"} & set(options) else ["--retry-for", budget]
        arguments = ["--format", "json", "--require", require, *patience, *where, *options]
        self.done = repo.run("plan", *arguments, env=env)
        assert self.done.stdout, self.done.stderr
        (cell,) = json.loads(self.done.stdout)["cells"]
        self.verdict = cell["status"], {package["name"]: package["version"] for package in cell["packages"]}
        self.message = "\n".join(problem["message"] for problem in cell["problems"])
        assert self.done.returncode == {"ready": 0, "blocked": 1, "unknown": 3}[cell["status"]]


def at(part, response):
    """A fault for the requests whose path holds `part`."""
    return lambda request, _: response if part in request.path else None
