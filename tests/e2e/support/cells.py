"""Short ways to write a matrix and to read a plan."""


def row(python="3.12", cuda="13.0.2", **keys):
    return {"ARCH": "amd64", "PY_VER": python, "CUDA_VER": cuda, **keys}


def linux(*rows):
    return {"linux": {"pr": list(rows) or [row()]}}


def built_for(*pythons, platforms=("manylinux_2_28_x86_64",), **release):
    return {"tags": [f"cp{p}-cp{p}-{platform}" for p in pythons for platform in platforms], **release}


def versions(cell):
    return {package["name"]: package["version"] for package in cell["packages"]}


def kinds(findings):
    return [finding["kind"] for finding in findings]
