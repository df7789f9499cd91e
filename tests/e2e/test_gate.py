"""May this release go out?"""

import zipfile

import pytest
from support.cells import built_for, kinds, linux, row, versions
from support.index import Index, Response, write_wheels
from support.network import at

BOTH = ("manylinux_2_28_x86_64", "win_amd64")
TARGET = ["--python", "3.14", "--platform", "linux-64", "--wheels", "dist"]


def gate(repo, release, published, *arguments):
    write_wheels(repo.path / "dist", release)
    with Index(published) as index:
        return repo.json("gate", "--index-url", index.url, *arguments)


def test_each_extra_resolves_from_the_index_and_the_release(repo):
    needs = ["finder>=2", "bindings==12.*; extra == 'cu12'", "bindings==13.*; extra == 'cu13'"]
    release = {
        "core": {"1.0": {"requires": needs, "extras": ["cu12", "cu13"]}},
        "bindings": {"13.1": built_for("314", requires=["finder"])},
        "finder": {"2.0": {}},
    }
    code, plan = gate(repo, release, {"bindings": {"12.9": built_for("313")}}, *TARGET)
    assert code == 1
    assert {cell["row"]["PACKAGE"]: cell["status"] for cell in plan["cells"]} == {
        "bindings": "ready",
        "core": "ready",
        "core[cu12]": "blocked",
        "core[cu13]": "ready",
        "finder": "ready",
    }
    assert plan["upload_order"] == [["finder"], ["bindings"], ["core"]]
    assert gate(repo, release, {"bindings": {"12.9": built_for("314")}}, *TARGET)[0] == 0
    assert gate(repo, release, {}, *TARGET, "--skip-extra", "CU12")[0] == 0


def test_a_promised_target_needs_a_wheel_in_the_release_itself(repo):
    repo.files(rules="release: {python: ['3.13', '3.14'], platforms: [linux-64]}")
    code, plan = gate(
        repo,
        {"lib": {"2.0": built_for("314")}},
        {"lib": {"1.0": built_for("313", "314")}},
        "--wheels",
        "dist",
    )
    assert (code, [cell["status"] for cell in plan["cells"]]) == (1, ["blocked", "ready"])
    assert kinds(plan["problems"]) == ["lost-python"]


def test_other_builds_do_not_count(repo):
    write_wheels(repo.path / "old", {"lib": {"1.0": {}}})
    assert (
        gate(repo, {"app": {"1.0": {"requires": ["lib"]}}}, {}, *TARGET, "--wheels", "backport=old")[0] == 1
    )


def test_a_tier_takes_from_the_index_what_is_not_being_released(repo):
    repo.files(linux(row("3.14")), rules="install: {all: [{source: main, artifact: [app, lib]}]}")
    code, plan = gate(
        repo,
        {"app": {"2.0": {}}},
        {"app": {"1.0": {}}, "lib": {"1.0": {}}},
        "--tier",
        "pr",
        "--wheels",
        "dist",
    )
    assert (code, versions(plan["cells"][0])) == (0, {"app": "2.0", "lib": "1.0"})
    assert gate(repo, {}, {}, "--tier", "pr")[0] == 3


@pytest.mark.parametrize(
    ("release", "published", "options", "messages"),
    [
        ({"1.0": {}, "1.1": {}}, {}, [], ["the release has lib in 2 versions: 1.0 and 1.1"]),
        (
            {"2.0": built_for("314")},
            {"1.0": built_for("314", platforms=BOTH)},
            [],
            ["lib 2.0 has no wheel for win-64, which 1.0 had"],
        ),
        ({"2.0": built_for("314")}, {"1.0": built_for("314", platforms=BOTH)}, ["--drop", "win-64"], []),
        ({"2.0": {}}, {"1.0": built_for("314", platforms=BOTH)}, [], []),
        ({"1.1": built_for("314")}, {"2.0": built_for("314", platforms=BOTH)}, [], []),
        (
            {"2.0": built_for("314")},
            {"1.0": built_for("314", platforms=BOTH), "2.0": built_for("314", platforms=BOTH[1:])},
            ["--accept", "not-for-pypi"],
            [],
        ),
        ({"1.0": {}}, {"1.0": {}}, ["--published"], []),
        ({"1.0": {}}, {}, ["--published"], ["the index lacks 1 wheel of lib"]),
        ({"1.0": {}}, {"1.0": {"yanked": True}}, ["--published"], ["the index lacks 1 wheel of lib"]),
        ({"1.0": {}}, {"1.0": {"python": ">=3"}}, [], ["the index has another lib-1.0-py3-none-any.whl"]),
    ],
)
def test_the_release_as_a_whole(repo, release, published, options, messages):
    code, plan = gate(repo, {"lib": release}, {"lib": published}, *TARGET, *options)
    assert [problem["cause"] for problem in plan.get("problems", [])] == messages
    assert code == (1 if messages else 0)


def test_waiting_rides_out_a_half_finished_upload(repo):
    def finish_the_upload(*_):
        if sum(request.status == 304 for request in index.requests) == 2:
            index.publish({"lib": {"1.0": built_for("315", platforms=BOTH)}})

    ask = ["--python", "3.15", "--platform", "linux-64,win-64", "--require", "lib==1.0"]
    with Index({"lib": {"1.0": built_for("315")}}, fault=finish_the_upload) as index:
        assert repo.run("gate", "--index-url", index.url, *ask).returncode == 1
        done = repo.run("gate", "--index-url", index.url, *ask, "--wait", "1m", "--interval", "10ms")
    assert done.returncode == 0
    assert done.stderr.count("Waiting") == 1
    assert "lib has no wheel for" in done.stderr


def test_confirming_an_upload_needs_no_targets(repo):
    release = {"lib": {"1.0": {}}}
    assert [gate(repo, release, index, "--wheels", "dist", "--published")[0] for index in ({}, release)] == [
        1,
        0,
    ]


def test_an_upload_is_confirmed_by_fetching_each_file_once(repo):
    release = {"app": {"1.0": {}}, "lib": {"1.0": {}}}
    write_wheels(repo.path / "dist", release)
    with Index(release) as index:
        ask = ["gate", "--wheels", "dist", "--published", "--index-url", index.url, "--retry-for", "1s"]
        assert repo.run(*ask).returncode == 0
        index.fault = at("/files/lib", Response(200, b"other bytes"))
        assert repo.run(*ask).returncode == 3
        index.fault = at("/files/lib", Response(404))
        assert "lib-1.0-py3-none-any.whl (listed, but not served)" in repo.run(*ask).stdout
        index.requests.clear()
        index.fault = lambda r, _: (
            Response(404) if "/files/lib" in r.path and len(index.requests) < 9 else None
        )
        assert repo.run(*ask, "--wait", "1m", "--interval", "10ms").returncode == 0
    assert sum("/files/app" in request.path for request in index.requests) == 1


@pytest.mark.parametrize(
    ("old", "new", "damage"),
    [(b"/WHEEL", b"/WHEAL", "it has no WHEEL"), (b"payload", b"pay1oad", "its lib/data is damaged")],
)
def test_a_wheel_that_no_installer_could_unpack_shuts_the_gate(repo, old, new, damage):
    (wheel,) = write_wheels(repo.path / "dist", {"lib": {"1.0": {}}})
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("lib/data", "payload")
    wheel.write_bytes(wheel.read_bytes().replace(old, new))
    code, plan = gate(repo, {}, {}, *TARGET)
    assert (code, plan["problems"][0]["message"]) == (1, f"{wheel.name} is damaged: {damage}")


@pytest.mark.parametrize(
    ("needs", "order"),
    [
        ({"a": ["between"], "z": []}, [["z"], ["a"]]),
        ({"a": ["z"], "c": ["a"], "z": ["a"]}, [["a", "z"], ["c"]]),
        ({"a": ["z"], "c": ["z; extra == 'x'"], "z": ["a; extra == 'x'"]}, [["z"], ["a"], ["c"]]),
    ],
)
def test_the_upload_order_sees_through_the_index_and_cycles(repo, needs, order):
    release = {name: {"2.0": {"requires": needed, "extras": ["x"]}} for name, needed in needs.items()}
    code, plan = gate(repo, release, {"between": {"1.0": {"requires": ["z>=2"]}}}, *TARGET)
    assert (code, plan["upload_order"]) == (0, order)
