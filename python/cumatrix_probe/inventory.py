"""Describes this interpreter and what is installed in it."""

from __future__ import annotations

import json
import os
import sys
import sysconfig

PLATFORMS = {"linux-x86_64": "linux-64", "win-amd64": "win-64"}


def installed_packages(under_test: tuple[str, ...]) -> list[dict[str, str]]:
    # These take longer to import than the interpreter takes to start, and a mere candidate needs neither.
    import hashlib
    import re
    from importlib import metadata

    def fingerprint(distribution: metadata.Distribution) -> str:
        digest = hashlib.sha256((distribution.read_text("RECORD") or "").encode())
        if re.sub(r"[-_.]+", "-", distribution.metadata["Name"]).lower() in under_test:
            for file in distribution.files or []:
                if file.hash and os.path.isfile(file.locate()):
                    digest.update(file.read_binary())
        return digest.hexdigest()

    return [
        {
            "name": distribution.metadata["Name"],
            "version": distribution.version or "",
            "record": fingerprint(distribution),
        }
        for distribution in metadata.distributions()
        # An interrupted uninstall can leave a folder with no metadata.
        if distribution.read_text("METADATA") or distribution.read_text("PKG-INFO")
    ]


def main(answer: str, depth: str, *under_test: str) -> None:
    free_threaded = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    platform = sysconfig.get_platform() if sys.maxsize > 2**32 else "a 32-bit platform"
    description = {
        "executable": sys.executable,
        "implementation": sys.implementation.name,
        "version": ".".join(map(str, sys.version_info[:3])) + free_threaded,
        "platform": PLATFORMS.get(platform, platform),
        "prefix": sys.prefix,
        "scripts": sysconfig.get_path("scripts"),
        "site_packages": sysconfig.get_path("platlib"),
        "packages": installed_packages(under_test) if depth == "packages" else [],
    }
    with open(answer, "w", encoding="utf-8") as file:
        json.dump(description, file)
