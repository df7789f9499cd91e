"""Our versions, specifiers, requirements, markers and tags against Python's packaging, on seeded input."""

import itertools
import os
import random
import subprocess

import pytest
from packaging.markers import Marker, UndefinedComparison
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.tags import compatible_tags, cpython_tags, parse_tag
from packaging.utils import canonicalize_name, parse_wheel_filename
from packaging.version import Version
from support.repo import BUILD

CASES = int(os.environ.get("CUMATRIX_RANDOM_CASES", "3000"))
OPERATORS = ["==", "!=", "<", "<=", ">", ">=", "~=", "==="]
# In the order of MarkerEnvironment's fields.
VARIABLES = {
    "implementation_name": ["cpython"],
    "implementation_version": ["3.9.0", "3.15.0rc1"],
    "os_name": ["posix", "nt"],
    "platform_machine": ["x86_64", "AMD64", "aarch64"],
    "platform_python_implementation": ["CPython"],
    "platform_release": ["", "10", "6.1.0-13-amd64"],
    "platform_system": ["Linux", "Windows"],
    "platform_version": ["", "10.0"],
    "python_full_version": ["3.9.0", "3.13.1", "3.15.0rc1"],
    "python_version": ["3.9", "3.10", "3.15"],
    "sys_platform": ["linux", "win32"],
}
LITERALS = ["3", "3.9", "3.10", "3.*", "3.13.*", "3.9 3.10", "64", "linux2", "CU_12", "cu-12", ""]


@pytest.fixture
def rng():
    return random.Random(440)


def ask(questions):
    text = "".join("|".join(map(str, question)) + "\n" for question in questions)
    program = BUILD / "tests" / "packaging_answers"
    return subprocess.run(program, input=text, text=True, capture_output=True, check=True).stdout.splitlines()


def or_invalid(function, *args):
    try:
        return str(function(*args))
    except (ValueError, UndefinedComparison):
        return "invalid"


def agree(kind, cases, reference, read=str):
    """Compare every case, and make sure that most of them were valid input."""
    ours = [read(answer) for answer in ask([(kind, *case) for case in cases])]
    theirs = [or_invalid(reference, *case) for case in cases]
    assert [row for row in zip(cases, ours, theirs, strict=True) if row[1] != row[2]][:5] == []
    assert theirs.count("invalid") < len(cases) * 0.7


def maybe(rng, chance, *choices):
    return rng.choice(choices) if rng.random() < chance else ""


def version(rng):
    """Few distinct numbers, so that versions often differ in one part alone."""
    return (
        maybe(rng, 0.03, "1!")
        + rng.choice(["0", "1", "1.0", "1.0.0", "1.0.1", "1.1", "1.10", "2", "2.0"])
        + maybe(rng, 0.3, "a0", "a1", "b1", "rc1")
        + maybe(rng, 0.3, ".post0", ".post1")
        + maybe(rng, 0.3, ".dev0", ".dev1")
        + maybe(rng, 0.2, "+cpu", "+cu92", "+cu128", "+1", "+10", "+9.a", "+cpu.1")
    )


def damaged(rng, text, chance, pieces):
    while rng.random() < chance:
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *pieces]) + text[at + rng.randint(0, 1) :]
    return text


def specifier(rng):
    clauses = (
        rng.choice(OPERATORS) + maybe(rng, 0.1, " ") + version(rng) + maybe(rng, 0.15, ".*")
        for _ in range(rng.choice([1, 1, 2]))
    )
    return rng.choice([",", " , "]).join(clauses)


def marker(rng, depth=0):
    if depth < 3 and rng.random() < 0.4:
        joined = marker(rng, depth + 1) + rng.choice([" and ", " or "]) + marker(rng, depth + 1)
        return rng.choice(["{}", "({})", "( {} )"]).format(joined)
    name = rng.choice([*VARIABLES, "extra", "extra", "python_version", "python_full_version"])
    quote = rng.choice("'\"")
    literal = quote + rng.choice(rng.choice([LITERALS, VARIABLES.get(name, LITERALS)])) + quote
    operator = rng.choice([*OPERATORS[:6], " in ", " not in "])
    if name.startswith("python") and rng.random() < 0.2:
        operator, literal = rng.choice(["~=", "==="]), rng.choice(["'3.9'", "'3.13.0'"])
    sides = [name.replace("sys_", rng.choice(["sys_", "sys."])), literal]
    return rng.choice(["{0}{2}{1}", "{0} {2} {1}", "{1} {2} {0}"]).format(*sides, operator)


def test_versions_have_the_same_normal_form(rng):
    pieces = [*"0.-_!+ vAcr", "00", "alpha", "beta", "pre", "preview", "rev", "-1", "dev", "POST"]
    agree("version", [[damaged(rng, version(rng), 0.5, pieces)] for _ in range(CASES)], Version)


def test_versions_have_the_same_order(rng):
    def order(left, right):
        return "<" if Version(left) < Version(right) else ">" if Version(left) > Version(right) else "="

    agree("order", [(version(rng), version(rng)) for _ in range(CASES)], order)


def test_specifiers_contain_the_same_versions(rng):
    def contains(text, versions):
        wanted = SpecifierSet(text)
        return "".join(str(int(wanted.contains(one, prereleases=True))) for one in versions.split())

    cases = [(specifier(rng), " ".join(version(rng) for _ in range(20))) for _ in range(CASES)]
    agree("contains", cases, contains)


def test_markers_hold_in_the_same_environments(rng):
    def holds(text, extra, *values):
        return Marker(text).evaluate({"extra": extra, **dict(zip(VARIABLES, values, strict=True))})

    cases = [
        (marker(rng), rng.choice(["", "cu-12"]), *map(rng.choice, VARIABLES.values())) for _ in range(CASES)
    ]
    agree("marker", cases, holds)


def test_requirements_have_the_same_parts(rng):
    def requirement():
        head = rng.choice(["a", "Cuda_Core", "a.b-c"]) + maybe(rng, 0.4, "[]", "[x]", " [ Y_z , x ]")
        body = maybe(rng, 0.7, specifier(rng), f" ({specifier(rng)})", " @ file:///a.whl ")
        tail = maybe(rng, 0.4, ";os_name=='nt'", " ; extra == 'A_b' and ('64' in os_name or os_name<'b')")
        # What may follow === is left open by the standard.
        return damaged(rng, (head + body).replace("===", "=="), 0.3, " ()[];@.*-_1") + tail

    def parts(text):
        parsed = Requirement(text.strip())
        extras = sorted({canonicalize_name(extra) for extra in parsed.extras})
        if any(name.endswith("_") for name in [parsed.name, *parsed.extras]):
            raise ValueError("PEP 508 forbids this name, though packaging lets it pass")
        return canonicalize_name(parsed.name), extras, str(parsed.specifier), parsed.url, str(parsed.marker)

    cases = [[requirement()] for _ in range(CASES)]
    agree("requirement", cases, parts, lambda ours: ours if ours == "invalid" else str(parts(ours)))


def test_wheel_names_have_the_same_parts(rng):
    def filename():
        rest = version(rng) + maybe(rng, 0.3, "-1", "-20x", "-x")
        tag = rng.choice(["py2.py3-none-any", "cp315-abi3.abi3t-WIN_amd64", "py3-none"])
        return f"{rng.choice(['a', 'Cuda_Core', 'a.b'])}-{damaged(rng, rest, 0.3, '-._1')}-{tag}.whl"

    def parts(text):
        name, release, build, tag_set = parse_wheel_filename(text)
        return name, str(release), "".join(map(str, build)), sorted(map(str, tag_set))

    def read(ours):
        if ours == "invalid":
            return ours
        *head, tag = ours.split(" ")
        return str((*head, sorted(map(str, parse_tag(tag)))))

    agree("wheel", [[filename()] for _ in range(CASES)], parts, read)


def platforms(system, arch, glibc):
    if system == "windows":
        return ["win_amd64" if arch == "x86_64" else "win_arm64"]
    aliases = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}
    minors = range(glibc, 4 if arch == "x86_64" else 16, -1)
    families = [family for minor in minors for family in (f"manylinux_2_{minor}", aliases.get(minor))]
    # uv puts plain linux last, and packaging puts it first.
    return [f"{family}_{arch}" for family in [*families, "linux"] if family]


@pytest.mark.parametrize(("minor", "t"), [(9, ""), (14, ""), (14, "t"), (15, "t")])
def test_targets_take_the_same_tags_in_the_same_order(minor, t):
    pythons = [f"py{suffix}" for suffix in (2, 3, 30, 39, 314, 316)]
    pythons += ["cp3", "cp32", "cp39", "cp314", "cp315", "pp39"]
    abis = ["none", "abi3", "abi3t", "cp39", "cp314", "cp314t", "cp315t"]
    families = ["manylinux1", "manylinux2010", "manylinux2014", "linux", "musllinux_1_2"]
    families += [f"manylinux_2_{glibc}" for glibc in (4, 5, 17, 28, 39)]
    places = [f"{family}_{arch}" for family in families for arch in ("x86_64", "aarch64")]
    places += ["any", "win32", "win_amd64", "win_arm64", "macosx_11_0_x86_64"]
    universe = ["-".join(tag) for tag in itertools.product(pythons, abis, places)]

    for target in itertools.product(["linux", "windows"], ["x86_64", "aarch64"], [17, 28]):
        python, here = (3, minor), platforms(*target)
        wanted = [*cpython_tags(python, [f"cp3{minor}{t}"], here)]
        wanted += compatible_tags(python, f"cp3{minor}", here)
        (answer,) = ask([("rank", minor, t, *target, " ".join(universe))])
        ranks = dict(zip(universe, map(int, answer.split()), strict=True))
        ours = sorted((tag for tag in universe if ranks[tag] >= 0), key=ranks.get)
        assert ours == [tag for tag in map(str, wanted) if tag in ranks], target
