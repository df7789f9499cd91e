#!/usr/bin/env python3
"""Make data/recording.json again, from what pip's index has today. Needs pip 25.3 or later.

pip does the fetching: its log has each project's files, and its report each wheel's hash and
dependencies. Those are served on loopback, and our matrix is planned against them; what the plan
asked for in vain is fetched next, until nothing is missing. So the recording holds pip's reading
of the index, and planning from it tests ours against that.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
from tests.e2e.support.index import File, Index, Release, metadata_of, normalise  # noqa: E402

NOT_FETCHED = 424  # neither "no such project" nor worth a retry
LOGGED_LINK = re.compile(
    r"(?:yanked for reason: (?P<yanked>.*): )?\S+/(?P<name>[^/#\s]+)(?:#\S*)? \(from \S+\)"
    r"(?: \(requires-python:(?P<python>[^)]*)\))?(?:, version: \S+)?$"
)
# Wheels for platforms that no cell can have would double the recording.
OF_USE = re.compile(r"(-(any|win_amd64|win_arm64)|[-.](many)?linux\w*_(x86_64|aarch64))\.whl$|\.tar\.gz$")


def pip(*arguments: str) -> str:
    command = [sys.executable, "-m", "pip", *arguments, "--ignore-requires-python"]
    only_the_index = {**os.environ, "PIP_FIND_LINKS": "", "PIP_EXTRA_INDEX_URL": ""}
    done = subprocess.run(command, env=only_the_index, text=True, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"pip {' '.join(arguments)} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def files_of(project: str) -> list[File]:
    files = {}
    for line in pip("index", "versions", "-vv", "--pre", project).splitlines():
        link = line.lstrip().startswith(("Found link", "Skipping link")) and LOGGED_LINK.search(line)
        if link and OF_USE.search(link["name"]):
            name = unquote(link["name"])
            reason = re.sub(r"\w+://\S+", "[link]", link["yanked"] or "")  # we ship no addresses
            yanked: bool | str = True if reason == "<none given>" else reason or False
            files[name] = File(name, sha256="", python=link["python"], yanked=yanked)
    return list(files.values())


def fill_in(tag: str, wheels: list[File]) -> None:
    """Add the hash and metadata to wheels of different projects, all with this tag."""
    python, abi, platform = (field.split(".")[-1] for field in tag.split("-"))
    target = ["--python-version", python[2:], "--implementation", python[:2], "--abi", abi]
    options = ["--dry-run", "--no-deps", "--use-feature=fast-deps", "--only-binary", ":all:", "--target", "-"]
    pins = ["==".join(wheel.name.split("-")[:2]) for wheel in wheels]
    report = pip("install", "-q", "--report", "-", *options, *target, "--platform", platform, *pins)
    found = {unquote(i["download_info"]["url"].split("/")[-1]): i for i in json.loads(report)["install"]}
    for wheel in wheels:
        if wheel.name not in found:
            sys.exit(f"pip takes another file than {wheel.name}")
        fields = found[wheel.name]["metadata"]
        release = Release(requires=fields.get("requires_dist", []), extras=fields.get("provides_extra", []))
        if "requires_python" in fields:
            release["python"] = fields["requires_python"]
        wheel.metadata = metadata_of(fields["name"], fields["version"], release)
        wheel.sha256 = found[wheel.name]["download_info"]["archive_info"]["hashes"]["sha256"]


def fetch(index: Index, paths: set[str]) -> None:
    projects = sorted(path.split("/")[2] for path in paths if path.startswith("/simple/"))
    wheels = [index.files[path.split("/")[2]] for path in sorted(paths) if path.startswith("/files/")]
    print(f"Asking pip for {len(projects)} projects and {len(wheels)} wheels", file=sys.stderr)
    batches: dict[tuple[str, int], list[File]] = defaultdict(list)
    turns: dict[tuple[str, str], int] = defaultdict(int)
    for wheel in wheels:
        project, *fields = wheel.name.removesuffix(".whl").split("-")
        tag = "-".join(fields[-3:])
        turns[tag, project] += 1  # one call takes one version of a project
        batches[tag, turns[tag, project]].append(wheel)
    with ThreadPoolExecutor(3) as pool:
        for project, files in zip(projects, pool.map(files_of, projects), strict=True):
            for file in files:
                index.add(project, file)
        list(pool.map(fill_in, [tag for tag, _ in batches], batches.values()))
    for wheel in wheels:
        index.add(normalise(wheel.name.split("-")[0]), wheel)


def main() -> None:
    with Index(missing=NOT_FETCHED, max_age=0) as index, tempfile.TemporaryDirectory() as scratch:
        recording = Path(scratch, "recording.json")
        plan = [str(ROOT / "build/cumatrix"), "plan", "--index-url", index.url, "--cache-dir", scratch]
        tried: set[str] = set()
        while True:
            index.requests.clear()
            done = subprocess.run([*plan, "--record", recording], cwd=ROOT, text=True, capture_output=True)
            missing = {request.path for request in index.requests if request.status == NOT_FETCHED} - tried
            if not missing:
                break
            fetch(index, missing)
            tried |= missing
        print(done.stdout + done.stderr, end="")
        if done.returncode not in (0, 1):
            sys.exit("The plan is not complete, so the recording was left as it was")
        (ROOT / "data/recording.json").write_bytes(recording.read_bytes())


if __name__ == "__main__":
    main()
