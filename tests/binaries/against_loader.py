#!/usr/bin/env python3
"""Holds the link check to the real loader, on real wheels for this machine and this Python.

    tests/binaries/against_loader.py CUMATRIX FOLDER[,FOLDER...] REQUIREMENT...

Serves the folders' wheels on loopback, gates the requirements with `--inspect all`, unpacks what was chosen,
and has the loader bind each library with all the environment's folders on its path and no ld.so.cache. Name
a folder with a stub of libcuda.so.1 in LD_LIBRARY_PATH if there is no driver.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import zipfile
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LIBRARY = re.compile(r".*\.so(\.[\d.]+)?$")
# A child for each library. Those of torch come first: importing torch loads them, and cuda-core makes
# libtorch_cpu global before it imports its bridge to torch.
LOAD = """
import ctypes, os, sys
for path in sys.argv[1:]:
    if "/torch/lib/libtorch_global_deps" in path or "/torch/lib/libtorch_cpu" in path:
        ctypes.CDLL(path, os.RTLD_LAZY | os.RTLD_GLOBAL)
    if "/torch/lib/libtorch_python" in path:
        ctypes.CDLL(path, os.RTLD_LAZY)
for path in sys.argv[1:]:
    if os.fork() == 0:
        try:
            ctypes.CDLL(path, os.RTLD_NOW)
            print("loaded", path, "", sep="\\t", flush=True)
        except OSError as error:
            print("failed", path, error, sep="\\t", flush=True)
        os._exit(0)
    os.wait()
"""


def serve(wheels: dict[str, Path]) -> str:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            _, area, name, *_ = self.path.split("/")
            if area == "simple":
                files = [file for file in wheels if file.split("-")[0].lower() == name.replace("-", "_")]
                page = "".join(f'<a href="/files/{file}">{file}</a>' for file in files)
                self.send_response(200 if files else 404)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(f"<html><body>{page}</body></html>".encode())
                return
            size = wheels[name].stat().st_size
            start, end = self.headers["Range"].removeprefix("bytes=").split("-")
            first, last = (
                (int(start), min(int(end), size - 1)) if start else (max(size - int(end), 0), size - 1)
            )
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {first}-{last}/{size}")
            self.send_header("Content-Length", str(last - first + 1))
            self.end_headers()
            with wheels[name].open("rb") as file:
                self.connection.sendfile(file, first, last - first + 1)

        def log_message(self, format: str, *args: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = 256
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/simple/"


def load(libraries: list[Path]) -> dict[str, str]:
    """The loader's error for each library, or empty text."""
    folders = [*dict.fromkeys(str(path.parent) for path in libraries), os.environ.get("LD_LIBRARY_PATH", "")]
    loader = next(Path("/").glob("lib*/ld-linux-*.so.*"))
    command = [loader, "--inhibit-cache", sys.executable, "-c", LOAD, *libraries]
    done = subprocess.run(
        command, env={"LD_LIBRARY_PATH": ":".join(folders)}, stdout=subprocess.PIPE, text=True
    )
    rows = [
        line.split("\t") for line in done.stdout.splitlines() if line.startswith(("loaded\t", "failed\t"))
    ]
    return {path: error for _, path, error in rows}


def main(cumatrix: str, folders: str, *requirements: str) -> int:
    wheels = {path.name: path for folder in folders.split(",") for path in Path(folder).glob("*.whl")}
    with tempfile.TemporaryDirectory() as name:
        command = [cumatrix, "gate", "--inspect", "all", "--format", "json", "--index-url", serve(wheels)]
        command += [
            "--python",
            f"3.{sys.version_info.minor}",
            "--cache-dir",
            f"{name}/cache",
            "--glibc",
            "2.36",
        ]
        command += ["--platform", "linux-64" if os.uname().machine == "x86_64" else "linux-aarch64"]
        command += [f"--require={requirement}" for requirement in requirements]
        (cell,) = json.loads(subprocess.run(command, cwd=name, stdout=subprocess.PIPE).stdout)["cells"]
        faults = [found for found in cell["problems"] if found["kind"] in ("missing-symbol", "other-major")]
        blocked = {found["packages"][0] for found in faults}
        owners = {}
        for package in cell["packages"]:
            with zipfile.ZipFile(wheels[package["file"]]) as archive:
                for member in filter(LIBRARY.match, archive.namelist()):
                    owners[archive.extract(member, f"{name}/site")] = package["name"]
        errors = load([Path(path) for path in owners])

    # A library that is in no wheel is the machine's to bring, and the check says nothing of it.
    tally: Counter[str] = Counter()
    refused = set()
    for path, package in owners.items():
        error = errors.get(path, "the loader gave no answer")
        if error:
            refused.add(package)
            print(path.partition("/site/")[2], error.replace(f"{name}/site/", "")[-150:], sep=": ")
        outcome = (
            "loads" if not error else "lacks a symbol" if "undefined symbol" in error else "lacks a library"
        )
        tally[f"{outcome}, in a wheel that is {'blocked' if package in blocked else 'passed'}"] += 1
    print(*(f"{count:5} {what}" for what, count in sorted(tally.items())), sep="\n")
    print("blocked, though all of it loads:", sorted(blocked - refused))
    return 1 if blocked - refused or tally["lacks a symbol, in a wheel that is passed"] or not owners else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
