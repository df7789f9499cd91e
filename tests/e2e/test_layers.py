"""Holds the includes to the layers that the CMake files declare."""

import re

import pytest
from support.repo import ROOT

LAYERS = sorted(path.parent.name for path in ROOT.glob("src/*/CMakeLists.txt"))


def used_by(layer):
    declaration = (ROOT / "src" / layer / "CMakeLists.txt").read_text()
    uses = re.search(r"USES([a-z\s]+)", declaration)
    return set(uses[1].split() if uses else [])


def reachable(layer):
    return {layer}.union(*map(reachable, used_by(layer)))


def sources(layer):
    return [*(ROOT / "src" / layer).rglob("*.[ch]pp"), *(ROOT / "include/cumatrix" / layer).rglob("*.hpp")]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_the_layers_below_it(layer):
    for path in sources(layer):
        for other in re.findall(r'#include "(?:cumatrix/)?(\w+)/', path.read_text()):
            assert other in reachable(layer), f"{path} includes {other}"


@pytest.mark.parametrize("layer", LAYERS)
def test_a_private_header_stays_in_its_layer(layer):
    for path in sources(layer):
        allowed = ["cumatrix/"] if path.is_relative_to(ROOT / "include") else ["cumatrix/", f"{layer}/"]
        for header in re.findall(r'#include "(.+)"', path.read_text()):
            if (ROOT / "src" / header).exists() or ".." in header:
                assert header.startswith(tuple(allowed)) and ".." not in header, f"{path} includes {header}"


@pytest.mark.parametrize(
    ("home", "pattern"), [("github", r'"GITHUB_'), ("base", r"error_handler_t|<testcase |<testsuite")]
)
def test_github_variables_json_dumps_and_junit_each_have_one_home(home, pattern):
    for path in (path for layer in LAYERS if layer != home for path in sources(layer)):
        assert not re.search(pattern, path.read_text()), path


def test_only_base_knows_the_operating_system():
    for path in (path for layer in LAYERS if layer != "base" for path in sources(layer)):
        assert not re.search(r"\b_WIN32\b|__APPLE__|<(unistd|windows|dlfcn|uv)\.h>", path.read_text()), path


def test_the_map_has_each_layer_and_what_it_uses():
    rows = re.findall(r"^\| `(\w+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert {name: set(re.findall(r"\w+", uses)) for name, uses in rows} == {n: used_by(n) for n in LAYERS}
