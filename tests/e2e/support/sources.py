"""Projects that are not wheels yet."""

import io
import tarfile

from .index import File, build_wheel, digest

BACKEND = """
import os, shutil
def build_wheel(to, *_, **__):
    assert not os.path.exists("broken"), "nvcc fatal: no such GPU"
    shutil.copy("payload", to + "/{0}")
    return "{0}"
"""


def source_tree(name, version, *requires, tag="py3-none-any"):
    """A project whose build needs nothing from an index."""
    wheel = build_wheel(name, version, tag, {"requires": list(requires)})
    return {
        "pyproject.toml": b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": BACKEND.format(wheel.name).encode(),
        "payload": wheel.data,
    }


def torch_extension(name, version, *needs):
    """A project whose build imports torch, and says which."""
    tree = source_tree(name, version)
    tree["pyproject.toml"] = tree["pyproject.toml"].replace(b"[]", str(["torch", *needs]).encode())
    tree["backend.py"] += b"import torch; print('linked with', torch.__version__)"
    return tree


def sdist_of(name, version, tree=source_tree):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for path, data in tree(name, version).items():
            entry = tarfile.TarInfo(f"{name}-{version}/{path}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    data = packed.getvalue()
    return File(
        f"{name}-{version}.tar.gz", digest(data), data, None, None, False, "2025-01-01T00:00:00Z", len(data)
    )
