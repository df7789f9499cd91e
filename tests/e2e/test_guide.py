"""Follows docs/guide.md in a copy of examples/extension, with the real nvcc, setuptools and pytest.

The index is on loopback. Its NumPy is a stand-in, with the one change of 2.0 that the guide meets.
"""

import re
import shutil
import sysconfig
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from support.console import printed_by, shows
from support.index import File, Index, digest
from support.machine import ARCH, PYTHON
from support.repo import ROOT

EXAMPLE = ROOT / "examples/extension"
GUIDE = (ROOT / "docs/guide.md").read_text()
NUMPY = """
from array import array as Array
float32 = "f"
def array(values, dtype, order="K", copy=True):
    if copy is False and isinstance(values, Array):
        return values
    if copy is False and {refuses}:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    return Array(dtype, values)
asarray = array
"""


def numpy(version):
    return {"contents": {"numpy/__init__.py": NUMPY.format(refuses=version.startswith("2"))}}


def installed(name):
    """The releases of a pure package: the one that this Python has."""
    found = metadata.distribution(name)
    files = [file for file in found.files if file.suffix == ".py" and file.parts[0] != ".."]
    contents = {str(file): file.read_binary() for file in files}
    if scripts := found.read_text("entry_points.txt"):
        contents[f"{name}-{found.version}.dist-info/entry_points.txt"] = scripts
    return {found.version: {"requires": found.requires or [], "contents": contents}}


def setuptools():
    """virtualenv, which tox needs, carries this wheel."""
    path = max(Path(metadata.distribution("virtualenv").locate_file("virtualenv")).rglob("setuptools-*.whl"))
    with zipfile.ZipFile(path) as wheel:
        described = wheel.read("-".join(path.name.split("-")[:2]) + ".dist-info/METADATA")
    data = path.read_bytes()
    return File(path.name, digest(data), data, described, size=len(data))


def for_this_machine(text):
    """The guide is written for Python 3.11 on x86-64."""
    text = text.replace("'3.11', CUDA_VER: none", f"'{PYTHON}', CUDA_VER: none")
    if ARCH == "arm64":
        text = text.replace("amd64", ARCH).replace("linux-64", "linux-aarch64").replace("x86_64", "aarch64")
    return text


def comparable(text):
    text = re.sub(r"\d+(\.\d+)? s\b", "TIME", re.sub(r"until: \d{4}-\d\d-\d\d", "until: DATE", text))
    if (ARCH, PYTHON) != ("amd64", "3.11"):
        text = re.sub(r"\b[0-9a-f]{8}\b|(?<![\d.])3\.\d\d\b", "OTHER", text)
    return re.sub(r" +", " ", text)


def test_the_guide_shows_the_files_of_the_example():
    shown = dict(re.findall(r"```yaml\n# (ci/\S+)\n(.*?)```", GUIDE, re.S))
    assert shown == {f"ci/{path.name}": path.read_text() for path in EXAMPLE.glob("ci/*")}


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
@pytest.mark.skipif(not Path(sysconfig.get_path("include"), "Python.h").exists(), reason="needs Python.h")
def test_the_guides_commands_print_what_it_shows(repo):
    shutil.copytree(EXAMPLE, repo.path, dirs_exist_ok=True)
    matrix = repo.path / "ci/test-matrix.yml"
    matrix.write_text(for_this_machine(matrix.read_text()))
    published = {
        "numpy": {version: numpy(version) for version in ("1.26.4", "2.0.0", "2.4.6")},
        "cuda-toolkit": {"13.0.3.0": {"extras": ["nvrtc"]}},
        **{name: installed(name) for name in ("pytest", "iniconfig", "packaging", "pluggy", "pygments")},
    }
    blocks = re.findall(r"```console\n(.*?)```", for_this_machine(GUIDE), re.S)
    assert blocks
    with Index(published) as index:
        index.add("setuptools", setuptools())
        repo.env.update(PIP_INDEX_URL=index.url, UV_DEFAULT_INDEX=index.url, UV_NO_CONFIG="1")
        for block in blocks:
            printed = printed_by(block, repo)
            assert shows(comparable(block), comparable(printed)), block + printed
