#!/usr/bin/env python3
"""Time how long a GPU waits for a torch cell: `cumatrix run` and uv, with a cold and a warm cache.

The packages are those that this interpreter has installed. They are zipped into wheels and served on
loopback through one link of a set speed, so the machine needs no index. Needs uv on PATH.
"""

import argparse
import base64
import hashlib
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path
from urllib.parse import quote, unquote

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PIECE = 1 << 20
MARK = "first kernel done"
LEFT_BY_INSTALLERS = ("/INSTALLER", "/REQUESTED", "/direct_url.json", ".pyc")


def installed_with_dependencies(names: list[str]) -> list[metadata.Distribution]:
    extras_of: dict[str, set[str]] = {}
    queue = [Requirement(name) for name in names]
    while queue:
        asked = queue.pop()
        known = extras_of.setdefault(canonicalize_name(asked.name), set())
        new = ({""} | asked.extras) - known
        known |= new
        for line in metadata.requires(asked.name) or []:
            need = Requirement(line)
            if any(need.marker is None or need.marker.evaluate({"extra": extra}) for extra in new):
                queue.append(need)
    return [metadata.distribution(name) for name in extras_of]


def zip_wheel(package: metadata.Distribution, folder: Path) -> Path:
    tags = [line[5:] for line in (package.read_text("WHEEL") or "").splitlines() if line.startswith("Tag: ")]
    path = folder / f"{canonicalize_name(package.name).replace('-', '_')}-{package.version}-{tags[-1]}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for name in map(str, package.files or []):
            source = Path(str(package.locate_file(name)))
            if source.exists() and not name.startswith("../") and not name.endswith(LEFT_BY_INSTALLERS):
                wheel.write(source, name)
    path.with_suffix(".whl.metadata").write_text(package.read_text("METADATA") or "")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    link = {"filename": path.name, "url": "/" + quote(path.name), "hashes": {"sha256": digest}}
    page = {"meta": {"api-version": "1.0"}, "name": package.name, "files": [{**link, "core-metadata": True}]}
    (folder / canonicalize_name(package.name)).write_text(json.dumps(page))
    return path


def serve(folder: Path, bytes_a_second: float) -> str:
    """Returns the index's address. Connections take turns on the link, a piece each."""
    busy_until = time.monotonic()
    lock = threading.Lock()

    def cross_link(size: int) -> None:
        nonlocal busy_until
        with lock:
            # A sender that wakes late keeps its turn, as it would in a switch's queue.
            busy_until = arrival = max(busy_until, time.monotonic() - 0.005) + size / bytes_a_second
        time.sleep(max(0.0, arrival - time.monotonic()))

    class Files(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self) -> None:
            path = folder / Path(unquote(self.path)).name
            self.send_response(200)
            self.send_header("Content-Length", str(path.stat().st_size))
            self.send_header("Cache-Control", "max-age=600")
            if self.path.endswith("/"):
                self.send_header("Content-Type", "application/vnd.pypi.simple.v1+json")
            self.end_headers()
            with path.open("rb") as file:
                while piece := file.read(PIECE):
                    cross_link(len(piece))
                    self.wfile.write(piece)

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Files, bind_and_activate=False)
    server.request_queue_size = 128
    server.server_bind()
    server.server_activate()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/simple/"


@dataclass
class Bench:
    folder: Path
    verbose: bool

    def time(self, label: str, script: str) -> None:
        """Prints when the mark appeared, and when the script ended."""
        start = time.monotonic()
        with subprocess.Popen(
            ["bash", "-ec", script],
            cwd=self.folder,
            env={**os.environ, "UV_PYTHON_DOWNLOADS": "never", "PYTHONDONTWRITEBYTECODE": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            log = [(time.monotonic() - start, line.rstrip()) for line in process.stdout or []]
        end = time.monotonic() - start
        if self.verbose or process.returncode:
            print(*(f"  {at:6.2f} {line[:110]}" for at, line in log if not line.startswith(" + ")), sep="\n")
        if process.returncode:
            sys.exit(f"{label}: exit code {process.returncode}")
        marks = [f"{at:.2f} s to the first kernel, " for at, line in log if line == MARK]
        print(f"{label}: {''.join(marks)}{end:.2f} s to the end", flush=True)

    def write_own_wheel(self, packages: list[str]) -> None:
        """Its import loads the first package and reads a variable, so `run` tries it three times."""
        needs = "".join(f"Requires-Dist: {package}\n" for package in packages)
        module = Requirement(packages[0]).name.replace("-", ".")
        files = {
            "own.py": f"import os, {module}\nos.getenv('OWN_MODE')\n".encode(),
            "own-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: own\nVersion: 1\n{needs}".encode(),
            "own-1.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        record = "own-1.dist-info/RECORD,,\n"
        (self.folder / "dist").mkdir()
        with zipfile.ZipFile(self.folder / "dist/own-1-py3-none-any.whl", "w") as wheel:
            for name, data in files.items():
                wheel.writestr(name, data)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
                record += f"{name},sha256={digest},{len(data)}\n"
            wheel.writestr("own-1.dist-info/RECORD", record)

    def plan(self, cumatrix: str, group: dict[str, object], step: dict[str, object]) -> None:
        arch = "arm64" if platform.machine() == "aarch64" else "amd64"
        row = {"ARCH": arch, "PY_VER": "{}.{}".format(*sys.version_info), "CUDA_VER": "13.0.2"}
        rules = {"install": {"all": group}, "steps": [{"id": "a", "install": "all", **step}]}
        (self.folder / "matrix.json").write_text(json.dumps({"linux": {"pr": [row]}}))
        (self.folder / "rules.json").write_text(json.dumps(rules))
        files = "--matrix matrix.json --rules rules.json"
        self.time("plan", f"{cumatrix} {files} --cache-dir planner --inspect none --save plan.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cumatrix", type=Path)
    parser.add_argument("--packages", nargs="+", default=["torch", "cuda-core", "cuda-bindings"])
    parser.add_argument("--code", default="import torch; torch.ones(8, device='cuda').sum().item()")
    parser.add_argument("--link", type=float, default=250, help="in MB a second")
    parser.add_argument("--without", nargs="+", default=[], choices=["suite", "uv"])
    parser.add_argument("--verbose", action="store_true", help="show each line of the logs with its time")
    options = parser.parse_args()
    program = shlex.quote(str(options.cumatrix.resolve()))
    python = shlex.quote(sys.executable)
    kernel = shlex.join(["python", "-c", f"{options.code}; print({MARK!r}, flush=True)"])

    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(Path(temporary), options.verbose)
        served = bench.folder / "served"
        served.mkdir()
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            wheels = list(
                pool.map(lambda p: zip_wheel(p, served), installed_with_dependencies(options.packages))
            )
        megabytes = sum(wheel.stat().st_size for wheel in wheels) / 1e6
        print(
            f"{len(wheels)} wheels, {megabytes:.0f} MB: {megabytes / options.link:.2f} s on the link",
            flush=True,
        )
        index = serve(served, options.link * 1e6)

        plan = f"{program} plan --index-url {index}"
        run = f"{program} run --index-url {index} --plan plan.json --cache-dir ours --python {python}"
        bench.plan(plan, {"require": options.packages}, {"run": kernel})
        for state in ("cold", "warm", "warm again"):
            bench.time(f"cumatrix, {state}", run)
        if "suite" not in options.without:
            bench.plan(plan, {"require": options.packages}, {"suite": True})
            for attempt in range(2):
                bench.time("cumatrix, the suite", f"{run} --results suite{attempt}")
                [result] = bench.folder.glob(f"suite{attempt}/*/*/result.json")
                [step] = json.loads(result.read_text())["steps"]
                print(f"  of which the suite: {step['suite_seconds']:.2f} s")
        bench.write_own_wheel(options.packages)
        bench.plan(
            plan + " --wheels dist", {"artifact": "own"}, {"run": kernel.replace("'", "'import own; ", 1)}
        )
        bench.time("cumatrix, warm, with a wheel under test", run + " --wheels dist")
        for state in [] if "uv" in options.without else ["cold", "warm"]:
            install = f"uv pip install --no-config --cache-dir theirs --default-index {index}"
            bench.time(
                f"uv, {state}",
                f"uv venv --no-config --python {python} {state}; . {state}/bin/activate; "
                f"{install} {shlex.join(options.packages)}; {kernel}",
            )
        # In an environment that is there already, with its bytecode.
        ready = Path(sys.executable).parent if "uv" in options.without else bench.folder / "warm/bin"
        for _ in range(2):
            bench.time("the code alone", f"PATH={shlex.quote(str(ready))}:$PATH; {kernel}")


if __name__ == "__main__":
    main()
