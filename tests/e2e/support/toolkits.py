"""A server on loopback, laid out like NVIDIA's archives of the toolkit."""

import io
import json
import tarfile
import zipfile

from .index import Index, Response, digest
from .machine import ARCH

HERE = "linux-sbsa" if ARCH == "arm64" else "linux-x86_64"


class Link(str):
    """In place of a file's text: a symbolic link to this."""


def pack(top, files, windows):
    packed = io.BytesIO()
    if windows:
        with zipfile.ZipFile(packed, "w") as archive:
            for name, text in files.items():
                archive.writestr(f"{top}/{name}", text)
        return packed.getvalue()
    with tarfile.open(fileobj=packed, mode="w:xz", preset=0) as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name if name.startswith("/") else f"{top}/{name}")
            member.mode = 0o755
            if isinstance(text, Link):
                member.type, member.linkname, text = tarfile.SYMTYPE, text, ""
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Toolkits(Index):
    """`served` holds each file's bytes by its path under `archives`."""

    def __init__(self):
        super().__init__(fault=self._serve)
        self.served = {}

    @property
    def archives(self):
        return f"{self.origin}/redist/"

    def release(self, version, components, platforms=(HERE,), zipped=False):
        manifest = {"release_label": version}
        for name, files in components.items():
            for platform in platforms:
                top, as_zip = f"{name}-{platform}-{version}-archive", zipped or platform.startswith("windows")
                path = f"{name}/{platform}/{top}.{'zip' if as_zip else 'tar.xz'}"
                data = self.served[path] = pack(top, files, as_zip)
                entry = {"relative_path": path, "sha256": digest(data), "size": str(len(data))}
                manifest.setdefault(name, {"version": version})[platform] = entry
        self.served[f"redistrib_{version}.json"] = json.dumps(manifest).encode()

    def _serve(self, request, _):
        answer = self.served.get(request.path.removeprefix("/redist/"))
        return Response(200, answer) if isinstance(answer, bytes) else answer
