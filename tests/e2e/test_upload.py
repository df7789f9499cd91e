"""Would PyPI take the upload, and is each wheel whole?"""

import io
import random
import re
import zipfile
from datetime import UTC, datetime

import pytest
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from support.cells import built_for, kinds, linux, row, versions
from support.index import Index, Response, write_wheels

TARGET = ["--python", "3.14", "--platform", "linux-64", "--wheels", "dist"]
INFO = "lib-1.0.dist-info/"


def with_headers(*lines, version="2.4", **contents):
    text = "\n".join([f"Metadata-Version: {version}", "Name: lib", "Version: 1.0", *lines, ""])
    return {"contents": {INFO + "METADATA": text, **{INFO + name: data for name, data in contents.items()}}}


def with_entry_points(text):
    return {"contents": {INFO + "entry_points.txt": text}}


def faults(repo, index, *arguments):
    with index:
        code, plan = repo.json("gate", "--index-url", index.url, *TARGET, *arguments)
    said = [f"{problem['kind']}: {problem['message']}" for problem in plan.get("problems", [])]
    assert code == (1 if said else 0)
    return "\n".join(said)


def repack(wheel, change, stream=io.BytesIO):
    with zipfile.ZipFile(wheel) as old:
        members = [(name, old.read(name)) for name in old.namelist()]
    with zipfile.ZipFile(out := stream(), "w") as new:
        for name, data in change(members):
            new.writestr(name, data)
    wheel.write_bytes(out.getvalue())


@pytest.mark.parametrize(
    ("release", "words"),
    [
        (built_for("314", platforms=["linux_x86_64"]), "platform tag linux_x86_64"),
        (with_headers(version="2.6"), "Metadata-Version '2.6'"),
        (with_headers("Requires-Dist: a @ https://host.example/a.zip ; os_name == 'x'"), "direct URL"),
        (with_headers("Classifier: Private :: Do Not Upload"), "Do Not Upload"),
        (with_headers("Classifier: Natural Language :: Ukranian"), "deprecated"),
        (with_headers("License-File: LICENSE"), "licenses/LICENSE"),
        (with_headers("License: MIT", "License-Expression: MIT"), "both"),
        (with_headers("License-Expression: Apache 2.0"), "'Apache' in place of an SPDX identifier"),
        (with_headers("License-Expression: MIT Zlib"), "malformed"),
        (with_headers("Summary: " + "x" * 513), "512"),
        (with_headers("Project-URL: Home, example"), "Project-URL"),
        (with_headers("Home-page: example"), "Home-page"),
        (with_headers("Author-email: A Name"), "Author-email"),
        (with_headers("Dynamic: Version"), "Dynamic"),
        (with_headers("Description-Content-Type: text/html"), "text/html"),
        (with_headers("", "A long title", "====="), "underline"),
        (with_headers("", ".. toctree::"), "toctree"),
        (with_entry_points("[console_scripts]\n../tool = lib:main\n"), "../tool"),
        (with_entry_points("tool = lib:main\n"), "entry_points.txt"),
        ({"contents": {"lib/zeros": bytes(65 << 20)}}, "ratio"),
    ],
)
def test_what_pypi_refuses_shuts_the_gate(repo, release, words):
    write_wheels(repo.path / "dist", {"lib": {"1.0": release}})
    said = faults(repo, Index())
    assert said.startswith("not-for-pypi: PyPI would refuse lib-1.0-") and words in said
    assert faults(repo, Index(), "--accept", "not-for-pypi") == ""
    assert faults(repo, Index({"lib": {"1.0": release}})) == ""


@pytest.mark.parametrize(
    "release",
    [
        with_headers("License-File: LICENSE", **{"licenses/LICENSE": "MIT"}),
        with_headers("License-File: LICENSE", version="2.1"),
        with_headers("License-Expression: LicenseRef-NVIDIA-1.0 and (mit OR Apache-2.0 WITH LLVM-exception)"),
        with_headers("Home-page: UNKNOWN", "Author-email: A <a@a.example>", "Dynamic: summary"),
        with_headers(
            "Classifier: Environment :: GPU :: NVIDIA CUDA :: 12", "Project-URL: Home, https://a.example"
        ),
        with_headers(
            "Description-Content-Type: text/markdown; charset=UTF-8; variant=GFM", "", "Title here", "===="
        ),
        with_headers("", "Title", "=====", "", "::", "", "  .. toctree::"),
        with_entry_points(
            "# tools\r\n[console_scripts]\r\n  a.b-c = lib:main\r\n  d = lib:main\r\n[x]\r\na b = lib\r\n"
        ),
    ],
)
def test_what_pypi_takes_goes_out(repo, release):
    write_wheels(repo.path / "dist", {"lib": {"1.0": release}})
    assert faults(repo, Index()) == ""


def test_a_licence_expression_is_judged_as_packaging_judges_it(repo):
    rng = random.Random(1)
    sound = ["MIT", "( mit OR GPL-2.0+ ) and LicenseRef-a.1", "Apache-2.0 WITH LLVM-exception OR ( Zlib )"]
    words = [*" ".join(sound).split(), "BSD", "LicenseRef-a_b", "LicenseRef-a+", ""]
    releases, refused = {}, set()
    for name in (f"lib{number}" for number in range(150)):
        parts = rng.choice(sound).split()
        for _ in range(rng.choice([0, 1, 1, 2])):
            at = rng.randrange(len(parts) + 1)
            parts[at : at + rng.randrange(2)] = [rng.choice(words)]
        expression = " ".join(parts).strip() or "MIT"
        text = f"Metadata-Version: 2.4\nName: {name}\nVersion: 1.0\nLicense-Expression: {expression}\n"
        releases[name] = {"1.0": {"contents": {f"{name}-1.0.dist-info/METADATA": text}}}
        try:
            canonicalize_license_expression(expression)
        except InvalidLicenseExpression:
            refused.add(name)
    write_wheels(repo.path / "dist", releases)
    assert 15 < len(refused) < 135
    assert set(re.findall(r"would refuse (lib\d+)-", faults(repo, Index()))) == refused


def test_the_rules_add_what_pypi_has_added(repo):
    release = with_headers("Classifier: Topic :: New", "License-Expression: New-1.0 WITH New-exception")
    write_wheels(repo.path / "dist", {"lib": {"1.0": release}})
    assert faults(repo, Index()).count("not-for-pypi") == 2
    facts = "{classifiers: 'Topic :: New', licenses: [New-1.0, WITH New-exception]}"
    (repo.path / "rules.yml").write_text(f"package_facts: {facts}\n")
    assert faults(repo, Index(), "--rules", "rules.yml") == ""


@pytest.mark.parametrize(
    ("name", "words"),
    [("Lib-1.0", "normalised"), ("lib-1.0+cu13", "local version"), ("lib-1.0.0", "METADATA")],
)
def test_a_renamed_wheel_is_refused(repo, name, words):
    (wheel,) = write_wheels(repo.path / "dist", {"lib": {"1.0": {}}})
    wheel.rename(wheel.with_name(f"{name}-py3-none-any.whl"))
    assert words in faults(repo, Index())


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_an_odd_archive_is_refused(repo):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    (wheel,) = write_wheels(repo.path / "dist", {"lib": {"1.0": {}}})
    whole = wheel.read_bytes()
    wheel.write_bytes(whole.replace(b"__init__", b"__inix__", 1))
    assert "local header" in faults(repo, Index())
    wheel.write_bytes(whole)
    repack(wheel, list, Pipe)
    assert "data descriptor" in faults(repo, Index())
    repack(wheel, lambda members: members[:1] + members)
    assert "duplicate" in faults(repo, Index())


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [
        ("lib-1.0", 1, ""),
        ("other-0.1", 1, ""),
        ("lib-1.0", 101 << 20, "the limit is 100 MiB"),
        ("Lib-1.0", 1, "normalised"),
        ("lib-1.1.dev3", 1, "several-versions: lib-1.1.dev3.tar.gz"),
        ("lib-0.9", 1, "other bytes"),
    ],
)
def test_the_sdist_beside_the_wheels_goes_up_too(repo, name, size, words):
    write_wheels(repo.path / "dist", {"lib": {"1.0": {}}})
    with (repo.path / f"dist/{name}.tar.gz").open("wb") as file:
        file.truncate(size)
    said = faults(repo, Index({"lib": {"0.9": {"sdist": True}}}))
    assert words in said if words else said == ""


def test_a_release_closes_after_14_days(repo):
    write_wheels(repo.path / "dist", {"lib": {"1.0": built_for("314")}})
    today = datetime.now(UTC).strftime("%Y-%m-%dT00:00:00Z")
    assert faults(repo, Index({"lib": {"1.0": built_for("313", uploaded=today)}})) == ""
    assert "14 days" in faults(repo, Index({"lib": {"1.0": built_for("313")}}))


def test_the_size_limits_come_from_the_rules_or_else_the_index(repo):
    def holding(size):
        index = Index({"lib": {"0.9": {}}})
        index.files["lib-0.9-py3-none-any.whl"].size = size
        return index

    (wheel,) = write_wheels(repo.path / "dist", {"lib": {"1.0": {}}})
    assert "10 GiB" in faults(repo, holding((10 << 30) - 1))
    # What stands before an archive's first member counts for its size alone.
    with zipfile.ZipFile(io.BytesIO(wheel.read_bytes())) as old, wheel.open("wb") as file:
        file.seek(100 << 20)
        with zipfile.ZipFile(file, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name))
    assert "the limit is 100 MiB" in faults(repo, holding(100 << 20))
    assert faults(repo, holding(101 << 20)) == ""
    repo.files(rules="release: {file_limit: 200 MiB}")
    assert faults(repo, Index()) == ""


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda members: [*members, ("lib/late.py", b"")], "its RECORD does not list lib/late.py"),
        (lambda members: members[1:], "its RECORD lists lib/__init__.py, which it lacks"),
        (lambda members: [(members[0][0], members[0][1].upper()), *members[1:]], "another hash or size"),
    ],
)
def test_a_record_that_does_not_match_is_damage_in_a_gate_and_in_a_plan(repo, change, words):
    (wheel,) = write_wheels(repo.path / "dist", {"lib": {"1.0": {"contents": {"lib/a b.txt": ""}}}})
    repack(wheel, change)
    assert words in faults(repo, Index())
    repo.files(linux(), rules="install: {own: {artifact: lib}}")
    with Index() as index:
        code, plan = repo.json("plan", "--index-url", index.url, "--wheels", "dist")
    assert (code, kinds(plan["cells"][0]["problems"])) == (1, ["damaged-wheel"])


def test_kinds_of_file_that_are_gone_are_warned_of(repo):
    write_wheels(repo.path / "dist", {"lib": {"1.1": {"contents": {"lib/new.h": ""}}}})
    last = {"contents": dict.fromkeys(["lib/old.h", "lib/driver.pxd"], "")}
    with Index({"lib": {"1.0": last}}) as index:
        code, plan = repo.json("gate", "--index-url", index.url, *TARGET)
    lost = [warning["cause"] for warning in plan["warnings"] if warning["kind"] == "lost-files"]
    assert (code, lost) == (0, ["the .pxd files of lib 1.0 are gone"])


def test_one_404_does_not_lead_to_an_older_release(repo):
    blips = [Response(404)]
    repo.files(linux())
    with Index({"app": {"1.0": {}, "2.0": {"requires": ["lib"]}}, "lib": {"1.0": {}}}) as index:
        index.fault = lambda request, _: blips.pop() if blips and "/lib/" in request.path else None
        code, plan = repo.json("plan", "--index-url", index.url, "--require", "app")
    assert (code, versions(plan["cells"][0])) == (0, {"app": "2.0", "lib": "1.0"})


def test_a_wheel_that_is_cut_short_blocks_only_its_cells(repo):
    wheels = write_wheels(repo.path / "dist", {"lib": {"1.0": built_for("313", "314")}})
    wheels[1].write_bytes(wheels[1].read_bytes()[:300])
    assert f"damaged-wheel: {wheels[1].name} is damaged" in faults(repo, Index())
    repo.files(linux(row("3.13"), row("3.14")), rules="install: {own: {artifact: lib}}")
    with Index() as index:
        code, plan = repo.json("plan", "--index-url", index.url, "--wheels", "dist")
    assert (code, [cell["status"] for cell in plan["cells"]]) == (1, ["ready", "blocked"])
    assert f"{wheels[1].name} is damaged" in plan["cells"][1]["problems"][0]["message"]
