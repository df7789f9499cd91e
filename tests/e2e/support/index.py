"""A package index on loopback, made from a dictionary of releases.

    projects = {"app": {"1.0": {"requires": ["lib>=2"]}}, "lib": {"2.0": {"tags": ["cp312-cp312-win_amd64"]}}}
    with Index(projects) as index:
        repo.run("plan", "--index-url", index.url, "--require", "app")

Its wheels are real: pip and uv install them.
"""

from __future__ import annotations

import base64
import hashlib
import html
import io
import itertools
import json
import re
import socket
import sys
import threading
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import quote, unquote

JSON_PAGE = "application/vnd.pypi.simple.v1+json"


class Release(TypedDict, total=False):
    requires: list[str]
    extras: list[str]
    python: str  # Requires-Python
    tags: list[str]  # one wheel each; py3-none-any by default
    sdist: bool  # listed, but not a real archive
    yanked: bool | str
    uploaded: str  # RFC 3339
    contents: Mapping[str, bytes | str]  # by path in the wheel, beside NAME/__init__.py
    by_tag: Mapping[str, Release]  # what differs in one wheel


Projects = Mapping[str, Mapping[str, Release]]


@dataclass
class File:
    """One entry of a project page."""

    name: str
    sha256: str
    data: bytes | None = None  # None lists the file but does not serve it
    metadata: bytes | None = None
    python: str | None = None
    yanked: bool | str = False
    uploaded: str | None = None
    size: int | None = None


@dataclass
class Request:
    method: str
    path: str  # percent-decoded
    headers: dict[str, str]  # names in lower case
    status: int = 0  # of our response


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0  # seconds before the first byte
    cut: int | None = None  # hang up after this many bytes of the body
    framed: bool = True  # False sends no Content-Length: the body ends when we hang up
    dropped: bool = False  # hang up without a word


# Gets each request with the response that it would have had, and returns another, or None to keep it.
Fault = Callable[[Request, Response], Response | None]


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def metadata_of(name: str, version: str, release: Release) -> bytes:
    fields = [("Metadata-Version", "2.1"), ("Name", name), ("Version", version)]
    if "python" in release:
        fields.append(("Requires-Python", release["python"]))
    fields += [("Provides-Extra", extra) for extra in release.get("extras", [])]
    fields += [("Requires-Dist", requirement) for requirement in release.get("requires", [])]
    return "".join(f"{key}: {value}\n" for key, value in fields).encode()


def build_wheel(name: str, version: str, tag: str, release: Release) -> File:
    stem = normalise(name).replace("-", "_")
    info = f"{stem}-{version}.dist-info"
    metadata = metadata_of(name, version, release)
    wheel = ["Wheel-Version: 1.0", f"Root-Is-Purelib: {str(tag.endswith('-any')).lower()}"]
    wheel += ["Tag: " + "-".join(t) for t in itertools.product(*(p.split(".") for p in tag.split("-")[-3:]))]
    texts: dict[str, bytes | str] = {
        f"{stem}/__init__.py": f'__version__ = "{version}"\n',
        f"{info}/METADATA": metadata,
        f"{info}/WHEEL": "\n".join(wheel) + "\n",
        **release.get("contents", {}),
    }
    buffer = io.BytesIO()
    record = []
    with zipfile.ZipFile(buffer, "w") as archive:

        def store(path: str, data: bytes) -> None:
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100755 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)

        for path, text in texts.items():
            data = text.encode() if isinstance(text, str) else text
            store(path, data)
            checksum = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            record.append(f"{path},sha256={checksum},{len(data)}")
        store(f"{info}/RECORD", "\n".join([*record, f"{info}/RECORD,,", ""]).encode())
    return _file(f"{stem}-{version}-{tag}.whl", buffer.getvalue(), metadata, release)


def _file(name: str, data: bytes, metadata: bytes | None, release: Release) -> File:
    python, yanked = release.get("python"), release.get("yanked", False)
    uploaded = release.get("uploaded", "2025-01-01T00:00:00Z")
    return File(name, digest(data), data, metadata, python, yanked, uploaded, len(data))


def build_files(projects: Projects) -> Iterator[tuple[str, File]]:
    """Yield each file with its project's name."""
    for name, releases in projects.items():
        for version, release in releases.items():
            for tag in release.get("tags", ["py3-none-any"]):
                own = release.copy()
                own.update(release.get("by_tag", {}).get(tag, {}))
                yield name, build_wheel(name, version, tag, own)
            if release.get("sdist"):
                stem = normalise(name).replace("-", "_")
                yield name, _file(f"{stem}-{version}.tar.gz", f"{name} {version}".encode(), None, release)


def write_wheels(folder: Path, projects: Projects) -> list[Path]:
    """Write the projects' wheels into the folder, which is made if need be."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for _, file in build_files(projects):
        if file.data and file.name.endswith(".whl"):
            paths.append(folder / file.name)
            paths[-1].write_bytes(file.data)
    return paths


class Index:
    """Serves while it is entered. `fault`, `delay` and the files may change meanwhile."""

    def __init__(
        self,
        projects: Projects | None = None,
        *,
        json_pages: bool = True,
        sidecars: bool = True,
        ranges: bool = True,
        max_age: int = 600,
        missing: int = 404,
        delay: float = 0,
        fault: Fault | None = None,
    ) -> None:
        self.json_pages, self.sidecars, self.ranges = json_pages, sidecars, ranges
        self.max_age, self.missing, self.delay, self.fault = max_age, missing, delay, fault
        self.requests: list[Request] = []
        self.files: dict[str, File] = {}
        self._projects: dict[str, dict[str, File]] = {}
        self._pages: dict[tuple[str, bool], Response] = {}
        self.lock = threading.RLock()
        self.publish(projects or {})

    def publish(self, projects: Projects) -> None:
        """Add files, all at one moment. One of the same name is replaced."""
        built = list(build_files(projects))
        with self.lock:
            for name, file in built:
                self.add(name, file)

    def add(self, project: str, file: File) -> None:
        with self.lock:
            self._projects.setdefault(normalise(project), {})[file.name] = self.files[file.name] = file
            self._pages.clear()

    def remove(self, file_name: str) -> None:
        with self.lock:
            del self.files[file_name]
            for files in self._projects.values():
                files.pop(file_name, None)
            self._pages.clear()

    def __enter__(self) -> Index:
        self._server = _Server(self)
        self.port = self._server.server_address[1]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.url = f"{self.origin}/simple/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()

    def respond(self, request: Request) -> Response:
        with self.lock:
            response = self._answer(request)
        if self.fault:
            response = self.fault(request, response) or response
        request.status = response.status
        self.requests.append(request)
        return response

    def _answer(self, request: Request) -> Response:
        _, _, path = request.path.partition("://")  # a proxy is asked for the whole address
        path = "/" + path.partition("/")[2] if path else request.path
        page = re.fullmatch(r"/simple/([^/]+)/", path)
        if page and page[1] in self._projects:
            response = self._page(page[1], self.json_pages and JSON_PAGE in request.headers.get("accept", ""))
            if request.headers.get("if-none-match") == response.headers["ETag"]:
                return Response(304, headers=dict(response.headers))
            return replace(response, headers=dict(response.headers))
        name = path.removeprefix("/files/")
        file = self.files.get(name.removesuffix(".metadata"))
        forever = {"Content-Type": "application/octet-stream", "Cache-Control": "max-age=31536000, immutable"}
        if file and name != file.name and self.sidecars and file.metadata:
            return Response(200, file.metadata, forever)
        if file and name == file.name and file.data:
            return _part(file.data, request, forever) if self.ranges else Response(200, file.data, forever)
        return Response(self.missing, b"nothing here\n", {"Content-Type": "text/plain"})

    def _page(self, project: str, as_json: bool) -> Response:
        if (project, as_json) not in self._pages:
            entries = [self._entry(file) for file in self._projects[project].values()]
            if as_json:
                text = json.dumps({"meta": {"api-version": "1.0"}, "name": project, "files": entries})
            else:
                links = "".join(map(_link, entries))
                text = f"<!DOCTYPE html>\n<html><body><h1>Links for {project}</h1>\n{links}</body></html>\n"
            headers = {
                "Content-Type": JSON_PAGE if as_json else "text/html",
                "Cache-Control": f"max-age={self.max_age}",
                "ETag": f'"{digest(text.encode())[:16]}"',
                "Vary": "Accept",
            }
            self._pages[project, as_json] = Response(200, text.encode(), headers)
        return self._pages[project, as_json]

    def _entry(self, file: File) -> dict[str, Any]:
        entry = {
            "filename": file.name,
            "url": f"/files/{quote(file.name)}",
            "hashes": {"sha256": file.sha256} if file.sha256 else {},
            "requires-python": file.python,
            "yanked": file.yanked,
            "upload-time": file.uploaded,
            "size": file.size,
            "core-metadata": {"sha256": digest(file.metadata)} if self.sidecars and file.metadata else None,
        }
        return {key: value for key, value in entry.items() if value is not None}


def _link(entry: dict[str, Any]) -> str:
    attributes = {"href": entry["url"] + "".join(f"#sha256={h}" for h in entry["hashes"].values())}
    if "requires-python" in entry:
        attributes["data-requires-python"] = entry["requires-python"]
    if entry["yanked"]:
        attributes["data-yanked"] = "" if entry["yanked"] is True else entry["yanked"]
    if "core-metadata" in entry:
        attributes["data-core-metadata"] = f"sha256={entry['core-metadata']['sha256']}"
    listed = "".join(f' {key}="{html.escape(value)}"' for key, value in attributes.items())
    return f"<a{listed}>{html.escape(entry['filename'])}</a><br>\n"


def _part(data: bytes, request: Request, headers: dict[str, str]) -> Response:
    headers = {**headers, "Accept-Ranges": "bytes"}
    wanted = re.fullmatch(r"bytes=(?:(\d+)-(\d*)|-(\d+))", request.headers.get("range", ""))
    if not wanted:
        return Response(200, data, headers)
    start = int(wanted[1]) if wanted[1] else max(len(data) - int(wanted[3]), 0)
    end = min(int(wanted[2]) + 1, len(data)) if wanted[2] else len(data)
    if start >= end:
        return Response(416, headers={"Content-Range": f"bytes */{len(data)}"})
    return Response(
        206, data[start:end], {**headers, "Content-Range": f"bytes {start}-{end - 1}/{len(data)}"}
    )


class _Server(ThreadingHTTPServer):
    request_queue_size = socket.SOMAXCONN

    def __init__(self, index: Index) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.index = index

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], ConnectionError):  # clients may hang up
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        index = self.server.index
        headers = {key.lower(): value for key, value in self.headers.items()}
        response = index.respond(Request(self.command, unquote(self.path.partition("?")[0]), headers))
        if index.delay + response.delay:
            time.sleep(index.delay + response.delay)
        self.close_connection |= response.dropped or response.cut is not None or not response.framed
        if response.dropped:
            return
        framing = {"Content-Length": str(len(response.body))} if response.framed else {"Connection": "close"}
        fields = "".join(f"{key}: {value}\r\n" for key, value in {**framing, **response.headers}.items())
        body = b"" if self.command == "HEAD" else response.body[: response.cut]
        self.wfile.write(f"HTTP/1.1 {response.status} -\r\n{fields}\r\n".encode() + body)

    do_HEAD = do_GET
