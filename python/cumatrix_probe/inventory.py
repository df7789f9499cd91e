"""Describes this interpreter and what is installed in it."""

from __future__ import annotations

import hashlib
import json
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

PLATFORMS = {"linux-x86_64": "linux-64", "win-amd64": "win-64"}


def describe(distribution: metadata.Distribution) -> dict[str, str]:
    fields = distribution.metadata
    record = distribution.read_text("RECORD") or ""
    return {
        "name": fields["Name"],
        "version": fields["Version"] or "",
        "record": hashlib.sha256(record.encode()).hexdigest(),
    }


def main(answer: str) -> None:
    free_threaded = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    platform = sysconfig.get_platform() if sys.maxsize > 2**32 else "a 32-bit platform"
    # An interrupted uninstall can leave a folder with no metadata.
    installed = [d for d in metadata.distributions() if d.read_text("METADATA") or d.read_text("PKG-INFO")]
    description = {
        "executable": sys.executable,
        "implementation": sys.implementation.name,
        "version": ".".join(map(str, sys.version_info[:3])) + free_threaded,
        "platform": PLATFORMS.get(platform, platform),
        "prefix": sys.prefix,
        "scripts": sysconfig.get_path("scripts"),
        "site_packages": sysconfig.get_path("platlib"),
        "packages": [describe(distribution) for distribution in installed],
    }
    Path(answer).write_text(json.dumps(description), encoding="utf-8")
