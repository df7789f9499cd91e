"""From the rules to verdicts: sources, steps, checks, waivers and fixes."""

import contextlib
import os
import pty
import subprocess

import pytest
from support.cells import built_for, kinds, linux, row, versions
from support.index import Index, Response, write_wheels
from support.repo import CUMATRIX

BINDINGS = {"12.9.9": built_for("313", "314"), "13.0.3": built_for("314", "315")}
PUBLISHED = "install: {bindings: [{require: ['cuda-bindings=={cuda_major}.*']}]}\n"


def plan(repo, projects, *arguments):
    with Index(projects) as index:
        code, document = repo.json("plan", "--index-url", index.url, *arguments)
    return code, document["cells"]


def test_each_cell_takes_the_first_source_that_it_can(repo):
    repo.files(
        linux(row("3.14", "12.9.1"), row("3.13", "12.9.1"), row("3.14")),
        "cuda: {build: {version: 13.0.2}}",
        """
        install:
          bindings:
            - { when: { cuda_vs_build: same }, source: main, artifact: cuda-bindings }
            - { source: backport, artifact: cuda-bindings, if_available: true }
            - { source: published, require: ['cuda-bindings==12.*'] }
        """,
    )
    write_wheels(repo.path / "old/deep", {"cuda-bindings": {"12.9.10.dev1": built_for("314")}})
    code, cells = plan(repo, {"cuda-bindings": BINDINGS}, "--wheels", "backport=old")
    assert code == 0
    assert [(c["sources"]["bindings"], c["status"], versions(c)) for c in cells] == [
        ("backport", "ready", {"cuda-bindings": "12.9.10.dev1"}),
        ("published", "ready", {"cuda-bindings": "12.9.9"}),
        ("main", "pending", {}),
    ]
    assert plan(repo, {"cuda-bindings": BINDINGS}, "--wheels", "backport=old", "--final")[0] == 3


def test_an_unbuilt_artifact_is_blocked_by_its_static_dependencies(repo):
    repo.write(
        "core/pyproject.toml",
        "[project]\nname='core'\n[project.optional-dependencies]\ncu12=['cuda-bindings==12.*']",
    )
    repo.files(
        linux(row("3.14", "12.9.1"), row("3.15", "12.9.1")),
        rules="install: {core: [{source: main, artifact: 'core[cu12]', pyproject: core/pyproject.toml}]}",
    )
    code, cells = plan(repo, {"cuda-bindings": BINDINGS})
    assert (code, [c["status"] for c in cells]) == (1, ["pending", "blocked"])
    assert versions(cells[0]) == {"cuda-bindings": "12.9.9"}


def test_a_later_step_changes_only_what_it_must(repo):
    repo.files(
        linux(),
        rules="""
        install:
          old: [{ require: [app, 'lib<2', 'tool<2'] }]
          new: [{ require: ['lib>=2', tool] }]
        steps:
          - { id: first, install: [old], run: 'echo {resolved.lib}' }
          - { id: second, install: [new], run: 'echo {resolved.lib}' }
        """,
    )
    both = {"1.0": {}, "2.0": {}}
    _, (cell,) = plan(repo, {"app": {"1.0": {"requires": ["lib<2"]}}, "lib": both, "tool": both})
    assert versions(cell) == {"app": "1.0", "lib": "2.0", "tool": "1.0"}
    assert [(step["run"], sorted(versions(step))) for step in cell["steps"]] == [
        ("echo 1.0", ["app", "lib", "tool"]),
        ("echo 2.0", ["lib"]),
    ]
    assert [w["message"] for w in cell["warnings"]] == [
        "step second installs lib 2.0, but app 1.0 needs lib<2"
    ]


def test_an_artifact_is_never_replaced(repo):
    repo.files(
        linux(),
        rules="""
        install: { own: [{ source: main, artifact: lib }], other: [{ require: ['lib>=2'] }] }
        steps: [{ id: a, install: [own] }, { id: b, install: [other], suite: true }]
        """,
    )
    write_wheels(repo.path / "dist", {"lib": {"1.0": {}}})
    code, (cell,) = plan(repo, {"lib": {"2.0": {}}}, "--wheels", "dist")
    assert (code, cell["status"], cell["packages"]) == (1, "blocked", [])


def test_the_floor_is_read_from_the_wheel_under_test(repo):
    repo.files(
        linux(),
        rules="""
        install:
          lib: [{ floor: { package: lib, of: 'core[cu13]' } }]
          core: [{ source: main, artifact: core }]
        """,
    )
    needs = ["lib>=1", "core[least]; extra == 'cu13'", "lib>=2,<9; extra == 'least'"]
    write_wheels(repo.path / "dist", {"core": {"1.0": {"requires": needs, "extras": ["cu13", "least"]}}})
    _, (cell,) = plan(repo, {"lib": {"1.0": {}, "2.0": {}, "3.0": {}}}, "--wheels", "dist")
    assert versions(cell) == {"core": "1.0", "lib": "2.0"}


def test_markers_see_the_target_and_groups_come_from_pyproject(repo):
    repo.write(
        "pyproject.toml",
        "[dependency-groups]\ntest = ['a; platform_machine == \"AMD64\"', 'b; os_name == \"posix\"']",
    )
    repo.files({**linux(), "windows": {"pr": [row()]}}, rules="install: {test: [{groups: ['.:test']}]}")
    _, cells = plan(repo, {"a": {"1.0": {}}, "b": {"1.0": {}}})
    assert [list(versions(cell)) for cell in cells] == [["b"], ["a"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "3.0"),
        (["--pre"], "4.0rc1"),
        (["--resolution", "oldest"], "1.0"),
        (["--constraint", "lib<3"], "2.0"),
        (["--exclude-newer", "2025-02-01"], "2.0"),
    ],
)
def test_options_steer_the_choice(repo, options, expected):
    repo.files(linux())
    lib = {v: {"uploaded": f"2025-0{v[0]}-01T12:00:00Z"} for v in ("1.0", "2.0", "3.0", "4.0rc1")}
    assert versions(plan(repo, {"lib": lib}, "--require", "lib", *options)[1][0]) == {"lib": expected}


def test_a_cached_page_blocks_no_cell_and_costs_no_request_otherwise(repo):
    repo.files(linux(row("3.14", "12.9.1"), row("3.15", "12.9.1")), rules=PUBLISHED)
    with Index({"cuda-bindings": BINDINGS}) as index:
        assert repo.run("plan", "--index-url", index.url).returncode == 1
        index.requests.clear()
        assert repo.run("plan", "--index-url", index.url, "--where", "PY_VER=3.14").returncode == 0
        assert index.requests == []
        index.publish({"cuda-bindings": {"12.9.10": built_for("315")}})
        assert repo.run("plan", "--index-url", index.url).returncode == 0


def test_a_cell_behind_its_neighbours_is_warned(repo):
    repo.files(linux(row("3.13"), row("3.14")))
    _, cells = plan(
        repo, {"lib": {"1.0": built_for("313", "314"), "2.0": built_for("314")}}, "--require", "lib"
    )
    assert [kinds(cell["warnings"]) for cell in cells] == [["older-version"], []]


def test_fixes_are_resolved_before_they_are_offered(repo):
    repo.files(linux(row("3.15", "12.9.1"), row("3.15")), rules=PUBLISHED)
    projects = {"cuda-bindings": {"12.9.9": built_for("313"), "13.0.3": built_for("315")}}
    fixes = plan(repo, projects)[1][0]["problems"][0]["fixes"]
    assert "use PY_VER 3.13 (checked: resolves)" in fixes
    assert "use CUDA_VER 13.0.2 (checked: resolves)" in fixes
    assert not any("3.14" in fix for fix in fixes)


def test_a_torch_variant_brings_its_toolkit_into_the_fix(repo):
    torch = {"torch": {"2.15.0+cu132": {"requires": ["cuda-toolkit==13.2.2"]}}}
    repo.files(
        linux(row(ENV={"TORCH_VER": "2.15.0", "TORCH_CUDA": "cu130"})),
        rules="""
        indexes: { torch: { url: 'http://127.0.0.1:9/{TORCH_CUDA}' } }
        install:
          toolkit: [{ require: ['cuda-toolkit=={cuda_series}.*'] }]
          torch: [{ require: ['torch=={TORCH_VER}+{TORCH_CUDA}'], index: torch }]
        """,
    )
    toolkits = {"cuda-toolkit": {"13.0.2": {}, "13.2.2": {}, "13.2.3": {}}}
    with Index(torch) as variants:
        _, (cell,) = plan(repo, toolkits, "--index", f"torch={variants.url}")
    assert cell["problems"][0]["fixes"][-1] == "use TORCH_CUDA cu132 and CUDA_VER 13.2.2 (checked: resolves)"


@pytest.mark.parametrize(
    ("keys", "waiver", "expected"),
    [
        ({"python": "3.15"}, "until: 2999-01-01", (0, "blocked", True, ["no-wheel"], [])),
        ({"python": "3.15"}, "until: 2020-01-01", (1, "blocked", False, ["no-wheel", "expired-waiver"], [])),
        ({"python": "3.15"}, "until: 2999-01-01, check: mixed-cuda", (1, "blocked", False, ["no-wheel"], [])),
        ({"python": "3.15"}, "until: 2999-01-01, check: no-wheel", (0, "blocked", True, ["no-wheel"], [])),
        (
            {"GPU": "v100"},
            "until: 2999-01-01, check: unsupported-gpu",
            (0, "ready", False, [], ["unsupported-gpu"]),
        ),
        ({}, "until: 2999-01-01", (0, "ready", False, [], ["unneeded-waiver"])),
    ],
)
def test_waivers(repo, keys, waiver, expected):
    repo.files(linux(row(**keys)), rules=f"waive: [{{when: {{ARCH: amd64}}, reason: known, {waiver}}}]")
    code, (cell,) = plan(repo, {"lib": {"1.0": built_for("312")}}, "--require", "lib")
    assert (
        code,
        cell["status"],
        cell["waived"],
        kinds(cell["problems"]),
        kinds(cell["warnings"]),
    ) == expected


def test_no_waiver_hides_an_outage(repo):
    repo.files(linux(), rules="waive: [{when: {ARCH: amd64}, reason: known, until: 2999-01-01}]")
    with Index(fault=lambda *_: Response(503)) as index:
        code, document = repo.json(
            "plan", "--index-url", index.url, "--require", "lib", "--retry-for", "0.2s"
        )
    assert (code, document["cells"][0]["status"], document["cells"][0]["waived"]) == (3, "unknown", False)


def test_explain_goes_from_the_row_to_each_file(repo):
    repo.files("linux:\n  pr:\n    - {ARCH: amd64, PY_VER: 3.14, CUDA_VER: 12.9.1}\n", rules=PUBLISHED)
    with Index({"cuda-bindings": BINDINGS}) as index:
        done = repo.run("explain", "py3.14", "--index-url", index.url)
    assert done.stdout.split("Step test\n")[1].split("\n\n")[0].splitlines() == [
        "  bindings: published  (ci/rules.yml:1)",
        "    cuda-bindings==12.*",
        "  + cuda-bindings 12.9.9 from the default index",
        "      ci/rules.yml:1 asks for cuda-bindings==12.*",
        "      refused 13.0.3: not allowed by cuda-bindings==12.*",
        "      took cuda_bindings-12.9.9-cp314-cp314-manylinux_2_28_x86_64.whl",
        "      refused cuda_bindings-12.9.9-cp313-cp313-manylinux_2_28_x86_64.whl: not for cp314",
        "  then the conformance suite",
    ]


def test_a_pin_is_fixed_where_it_stands(repo):
    repo.files(linux(), rules="install: {lib: {require: 'lib>=2'}}")
    _, (cell,) = plan(repo, {"lib": {"1.0": {}, "2.0": {"tags": [], "sdist": True}}})
    assert cell["problems"][0]["fixes"] == [
        "build it, with an install rule { artifact: lib, from: sdist }",
        "change lib to ==1.0 in ci/rules.yml:1 (checked: resolves)",
    ]


def test_a_cell_whose_steps_do_nothing_is_blocked(repo):
    repo.files(linux(), rules="steps: [{id: a, run: [{when: {os: windows}, value: pytest}]}]")
    assert kinds(plan(repo, {})[1][0]["problems"]) == ["no-steps", "no-command"]


def test_an_unbuilt_artifact_is_held_to_its_pyproject(repo):
    repo.write("pyproject.toml", "[project]\nname = 'app'\nrequires-python = '>=3.13'")
    repo.files(
        linux(row("3.12"), row("3.13")), rules="install: {app: {artifact: app, pyproject: pyproject.toml}}"
    )
    assert [kinds(cell["problems"]) for cell in plan(repo, {})[1]] == [["requires-python"], []]
    done = repo.files(rules="install: {app: {artifact: ap, pyproject: pyproject.toml}}").run(
        "plan", "--offline"
    )
    assert (done.returncode, done.stderr.splitlines()[0]) == (
        2,
        "ci/rules.yml:1: error: pyproject.toml builds app, not ap",
    )


def test_what_would_test_the_wrong_thing_does_not_go_unnoticed(repo):
    rules = "install: {app: {artifact: app}}\nallow_failure: [{reason: r, until: 2020-01-01}]"
    repo.files(linux(row(), row(TORCH_VER="2.9.1")), rules=rules)
    write_wheels(repo.path / "dist", {"app": {"1.0": {}, "2.0": {}}})
    plain, with_torch = plan(repo, {}, "--wheels", "dist")[1]
    assert kinds(plain["warnings"]) == ["several-versions", "expired"]
    assert kinds(with_torch["problems"]) == ["other-torch"]
    assert "this row has a TORCH_VER, but no rule installs torch" in repo.run("lint").stdout


def test_an_address_that_lacks_its_last_part_is_suspected(repo):
    repo.files(linux())
    with Index({"app": {"1.0": {}}}) as index:
        for url, suspected in ((index.url.removesuffix("simple/"), True), (index.url, False)):
            done = repo.run("plan", "--require", "absent", "--index-url", url)
            assert (done.returncode, "ends in /simple/" in done.stdout) == (1, suspected)


def test_a_waiver_names_a_real_check(repo):
    done = repo.files(linux(), rules="waive: [{check: toolkit-serie, reason: r, until: 2999-01-01}]").run(
        "list"
    )
    assert done.returncode == 2
    assert "did you mean toolkit-series?" in done.stderr


def test_a_terminal_sees_progress_that_is_wiped_at_the_end(repo):
    ours, theirs = pty.openpty()
    with Index({"lib": {"1.0": {}}}, delay=0.4) as index:
        arguments = [CUMATRIX, "plan", "--require", "lib", "--index-url", index.url]
        subprocess.run(
            arguments,
            cwd=repo.files(linux()).path,
            env=repo.env,
            stdout=subprocess.DEVNULL,
            stderr=theirs,
            check=True,
        )
    os.close(theirs)
    shown = ""
    # The end of a terminal's output reads as an error.
    with contextlib.suppress(OSError):
        while piece := os.read(ours, 4096):
            shown += piece.decode()
    os.close(ours)
    assert shown.startswith("\rResolving: 0 of 1 done; ")
    assert shown.endswith("\r" + " " * 79 + "\r")


@pytest.mark.parametrize(
    ("keys", "stack", "messages"),
    [
        ({"TORCH_CUDA": "cu128"}, {"torch": "2.11.0+cu128", "torchvision": "0.26.0+cu128"}, []),
        ({"TORCH_CUDA": "cu128"}, {"torch": "2.11.0"}, ["torch 2.11.0 is not built for CUDA"]),
        (
            {"TORCH_CUDA": "cu126"},
            {"torch": "2.11.0+cu128"},
            ["the row has TORCH_CUDA cu126, but gets torch 2.11.0+cu128"],
        ),
        (
            {"TORCH_CUDA": "cu126"},
            {"torch": "2.11.0+cpu"},
            ["torch 2.11.0+cpu is not built for CUDA"],
        ),
        ({"GPU": "v100"}, {"torch": "2.11.0+cu128"}, ["torch 2.11.0+cu128 has no code for GPU v100"]),
        ({"GPU": "b200"}, {"torch": "2.9.0+cu126"}, ["torch 2.9.0+cu126 has no code for GPU b200"]),
        ({"GPU": "v100"}, {"torch": "2.10.0+cu128"}, []),
        ({"GPU": "v100"}, {"torch": "2.11.0+cu126"}, []),
        (
            {},
            {"torch": "2.11.0+cu128", "torchvision": "0.26.0+cu130"},
            ["torch 2.11.0+cu128 is built for CUDA 12.8, and torchvision 0.26.0+cu130 for CUDA 13.0"],
        ),
    ],
)
def test_torch_must_be_the_variant_that_the_row_and_its_neighbours_need(repo, keys, stack, messages):
    repo.files(linux(row(cuda="12.9.1", **keys)), rules={"install": {"torch": {"require": list(stack)}}})
    with Index({name: {version: {}} for name, version in stack.items()}) as index:
        code, planned = repo.json("plan", "--index-url", index.url)
    assert (code, [problem["cause"] for problem in planned["cells"][0]["problems"]]) == (
        len(messages),
        messages,
    )


@pytest.mark.parametrize(
    ("name", "version", "facts", "kinds"),
    [
        ("torch", "2.30.0+cu129", {}, []),
        (
            "torch",
            "2.30.0+cu129",
            {"torch_builds": [{"torch": ">=2.30", "oldest_sm": 10.0}]},
            ["unsupported-gpu"],
        ),
        ("nvidia-cunew", "13.1.0", {}, []),
        ("nvidia-cunew", "13.1.0", {"nvidia": {"numbered_like_cuda": "NVIDIA_cuNew"}}, ["mixed-cuda"]),
    ],
)
def test_the_rules_add_facts_of_packages(repo, name, version, facts, kinds):
    rules = {"install": {"it": {"require": name}}, "package_facts": facts}
    repo.files(linux(row(cuda="12.9.1", GPU="h100")), rules=rules)
    with Index({name: {version: {}}}) as index:
        _, planned = repo.json("plan", "--index-url", index.url)
    assert [problem["kind"] for problem in planned["cells"][0]["problems"]] == kinds


def test_one_step_cannot_bind_a_package_to_two_indexes(repo):
    with Index({"lib": {"1.0": {}}}) as index:
        install = {name: {"require": "lib", "index": name} for name in "ab"}
        repo.files(linux(), rules={"indexes": dict.fromkeys("ab", index.url), "install": install})
        code, planned = repo.json("plan")
    assert (code, planned["cells"][0]["problems"][0]["message"]) == (
        1,
        "lib is bound to two indexes, a and b",
    )


def test_a_sibling_that_is_built_but_not_named_is_pointed_out(repo):
    repo.files(linux(), rules="install: {app: {artifact: app}}")
    write_wheels(repo.path / "dist", {"app": {"1.0": {"requires": ["lib"]}}, "lib": {"1.0": {}}})
    with Index({}) as index:
        done = repo.run("plan", "--wheels", "dist", "--index-url", index.url)
    assert (done.returncode, "fix: the wheel folder of main has lib: name it" in done.stdout) == (1, True)


def test_a_step_that_lost_its_command_blocks_the_cell(repo):
    rules = "steps: [{id: t, suite: true, junit: j.xml, run: [{when: {cuda_major: 12}, value: pytest}]}]"
    code, planned = repo.files(linux(row(), row(cuda="12.9.1")), rules=rules).json("plan")
    assert (code, [kinds(cell["problems"]) for cell in planned["cells"]]) == (1, [["no-steps"], []])


@pytest.mark.parametrize(
    ("until", "warnings"), [("2999-01-01", []), ("2020-01-01", ["missing-extra", "expired-waiver"])]
)
def test_a_waiver_can_silence_a_warning(repo, until, warnings):
    waiver = {"check": "missing-extra", "reason": "r", "until": until}
    with Index({"app": {"1.0": {"requires": ["lib[x]"]}}, "lib": {"1.0": {}}}) as index:
        code, planned = repo.files(linux(), rules={"waive": waiver}).json(
            "plan", "--require", "app", "--index-url", index.url
        )
    assert (code, kinds(planned["cells"][0]["warnings"])) == (0, warnings)


def test_a_wheel_for_newer_pythons_is_not_available(repo):
    rules = "install: {lib: [{source: backport, artifact: lib, if_available: true}, {require: lib}]}"
    write_wheels(repo.path / "old", {"lib": {"1.0": {"python": ">=3.13"}}})
    _, listed = repo.files(linux(row("3.12"), row("3.13")), rules=rules).json(
        "list", "--wheels", "backport=old"
    )
    assert [cell["sources"]["lib"] for cell in listed["cells"]] == ["published", "backport"]


def test_the_fix_for_a_toolkit_that_torch_pins_is_another_torch(repo):
    repo.files(linux(row(cuda="12.9.1")), rules={"install": {"torch": {"require": "torch"}}})
    projects = {"torch": {"2.11.0": {"requires": ["cuda-toolkit==12.8.1"]}}, "cuda-toolkit": {"12.8.1": {}}}
    (problem,) = plan(repo, projects)[1][0]["problems"]
    assert "take a torch for CUDA 12.9" in str(problem)
