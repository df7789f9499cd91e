"""What is not a wheel yet, build variants, and steps with an environment or sources of their own."""

import json
import re
import subprocess
import sysconfig

import pytest
from support.cells import kinds, linux, row, versions
from support.index import Index, build_wheel, write_wheels
from support.machine import PYTHON, Runner
from support.sources import sdist_of, source_tree, torch_extension

TORCH_ROWS = [row(cuda="12.9.1", TORCH_VER="2.8.0"), row(TORCH_VER="2.9.1")]
PER_TORCH = {
    "artifact": "app",
    "variant": "cu{cuda_major}torch{TORCH_VER:series}ABI*",
    "require": "torch=={TORCH_VER}",
}
VARIANTS = {f"1.0+{label}abitrue": {"requires": ["torch"]} for label in ("cu12torch2.8", "cu13torch2.9")}


@pytest.fixture
def runner(tmp_path):
    return Runner(tmp_path)


@pytest.fixture
def index(runner):
    with Index({"torch": {"2.8.0": {}, "2.9.1": {}}, "arrays": {"1": {}, "2": {}}}) as served:
        runner.env["PIP_INDEX_URL"] = served.url
        yield served


def write_tree(runner, folder, files):
    for name, data in files.items():
        runner.write(f"{folder}/{name}", data)


def release(runner, tag, files):
    """Commit the files to another repository and tag them. Return its address and the commit."""
    write_tree(runner, "../other", files)
    git = "git -c user.name=a -c user.email=a@example.invalid"
    script = f"git init -q; git add -A; {git} commit -qm next; {git} tag -am tag {tag}; git rev-parse HEAD"
    folder = runner.path.parent / "other"
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True, check=True)
    return folder.as_uri(), done.stdout.strip()


def one_step(install, command):
    return {"install": install, "steps": [{"id": "test", "install": list(install), "run": command}]}


def test_the_checkout_a_commit_and_an_sdist_become_wheels_and_only_ours_is_released(runner, index):
    write_tree(runner, ".", source_tree("app", "1.0"))
    url, commit = release(
        runner, "v1", {f"py/{k}": v for k, v in source_tree("helper", "0.1", "arrays").items()}
    )
    for version in "12":
        index.add("stats", sdist_of("stats", version))
    install = {
        "own": {"artifact": "app", "from": "."},
        "helper": {"artifact": "helper", "from": f"git+{url}@v1#subdirectory=py"},
        "stats": {"artifact": "stats", "from": "sdist", "require": "stats<2"},
    }
    rules = one_step(install, "python -c 'import app, helper, stats'")
    (cell,) = runner.plan(rules)
    assert (cell["status"], kinds(cell["warnings"])) == ("pending", ["unchecked-dependencies"] * 3)

    done = runner.run("build", "--wheels", "dist")
    assert done.returncode == 0, done.stderr
    assert [path.name for path in runner.path.glob("dist/*.whl")] == ["app-1.0-py3-none-any.whl"]
    (cell,) = runner.plan(rules, options=["--wheels", "dist"])
    assert versions(cell) == {"app": "1.0", "arrays": "2", "helper": "0.1", "stats": "1"}
    assert {p["name"]: p["built_from"] for p in cell["packages"] if "built_from" in p} == {
        "helper": f"git+{url}@{commit}#subdirectory=py",
        "stats": f"stats-1.tar.gz#sha256={index.files['stats-1.tar.gz'].sha256}",
    }
    done = runner.run_plan("--wheels", "dist")
    assert done.returncode == 0, done.stderr
    assert runner.json("gate", "--wheels", "dist")[1]["upload_order"] == [["app"]]

    install["helper"]["from"] = f"git+{url}@v2"
    assert kinds(runner.plan(rules, options=["--wheels", "dist"])[0]["problems"]) == ["not-built"]


def test_an_sdist_is_offered_as_a_fix_and_held_to_its_hash(runner, index):
    index.add("stats", sdist_of("stats", "1"))
    runner.write("all.txt", f"stats==1 --hash=sha256:{index.files['stats-1.tar.gz'].sha256}\n")
    install = {"all": {"requirements": "all.txt"}}
    assert "{ artifact: stats, from: sdist }" in str(runner.plan(one_step(install, "true"))[0]["problems"])
    rules = one_step({**install, "stats": {"artifact": "stats", "from": "sdist"}}, "true")
    runner.plan(rules)
    assert runner.run("build", "--wheels", "dist", "--installer", "pip").returncode == 0
    runner.run("plan", "--wheels", "dist", "--format", "pylock", "--out", "pylock.toml")
    assert (
        runner.plan(rules, options=["--wheels", "dist", "--constraint", "pylock.toml"])[0]["status"]
        == "ready"
    )

    runner.write("all.txt", f"stats==1 --hash=sha256:{'0' * 64}\n")
    assert kinds(runner.plan(rules, options=["--wheels", "dist"])[0]["problems"]) == ["other-hash"]
    done = runner.run("build", "--wheels", "dist")
    assert (done.returncode, "has none of the hashes in all.txt:1" in done.stderr) == (1, True)


def test_a_build_replaces_the_wheels_that_a_plan_would_take_in_its_place(runner, index):
    ours = f"cp{PYTHON.replace('.', '')}"
    stale = [("1.0", "py3-none-any"), ("0.9+gaaa", "py3-none-any"), ("0.9+gbbb", f"{ours}-none-any")]
    others = [
        build_wheel("app", "0.9+gbbb", "cp39-none-any", {}),
        build_wheel("lib", "1", "py3-none-any", {}),
    ]
    for wheel in others + [build_wheel("app", version, tag, {}) for version, tag in stale]:
        runner.write(f"dist/{wheel.name}", wheel.data)
    write_tree(runner, "src", source_tree("app", "0.9+gbbb"))
    rules = one_step({"own": {"artifact": "app", "from": "src"}}, "true")
    runner.plan(rules)
    done = runner.run("build", "--wheels", "dist")
    aside = "dist/.replaced/app-1.0-py3-none-any.whl.old"
    assert aside in done.stderr and (runner.path / aside).is_file()
    assert {path.name for path in runner.path.glob("dist/**/*.whl")} == {
        "app-0.9+gbbb-py3-none-any.whl",
        *(wheel.name for wheel in others),
    }


def test_a_wheel_for_the_stable_abi_serves_later_pythons_that_the_machine_lacks(runner, index):
    platform = sysconfig.get_platform().replace("-", "_")
    write_tree(runner, "src", source_tree("app", "1.0", tag=f"cp310-abi3-{platform}"))
    arguments = one_step({"own": {"artifact": "app", "from": "src"}}, "true"), {"PY_VER": "3.29"}, {}
    runner.plan(*arguments)
    done = runner.run("build", "--wheels", "dist")
    assert (done.returncode, done.stderr.count("== build")) == (0, 1), done.stderr
    assert [cell["status"] for cell in runner.plan(*arguments, options=["--wheels", "dist"])] == ["ready"] * 2


def test_each_cell_gets_the_sdist_that_was_last_chosen_for_it(runner, index):
    for version in ("1", "2", "3", "4rc1"):
        index.add("stats", sdist_of("stats", version))
    rules = one_step({"stats": {"artifact": "stats", "from": "sdist"}}, "true")
    rules["prereleases"] = [{"when": {"MODE": "pre"}, "value": True}]
    arguments = rules, {}, {"MODE": "pre"}

    def built():
        assert runner.run("build", "--wheels", "dist", "--refresh").returncode == 0
        return [versions(cell)["stats"] for cell in runner.plan(*arguments, options=["--wheels", "dist"])]

    runner.plan(*arguments)
    assert built() == ["3", "4rc1"]
    index.remove("stats-3.tar.gz")
    assert built() == ["2", "4rc1"]
    cell, _ = runner.plan(*arguments, options=["--wheels", "dist", "--resolution", "oldest"])
    assert kinds(cell["problems"]) == ["not-built"]


def test_an_sdist_is_one_that_the_wheel_under_test_allows(runner, index):
    for version in "123":
        index.add("stats", sdist_of("stats", version))
    runner.write(
        "pyproject.toml",
        '[project]\nname = "app"\ndependencies = ["stats<3"]\n'
        'optional-dependencies = { old = ["stats<2"], none = ["stats<1"] }',
    )
    own = {"artifact": "app[old]", "pyproject": "pyproject.toml"}
    runner.plan(one_step({"own": own, "stats": {"artifact": "stats", "from": "sdist"}}, "true"))
    assert runner.run("build", "--wheels", "dist").stdout.endswith("/stats-1-py3-none-any.whl\n")


def torches_linked(done):
    assert done.returncode == 0, done.stderr
    return set(re.findall(r"linked with (\S+)", done.stderr))


@pytest.mark.parametrize(
    ("own", "rules"),
    [
        ({"variant": "torch{TORCH_VER}"}, {"constraints": "torch=={TORCH_VER}"}),
        ({}, {"constraints": "torch=={TORCH_VER}"}),
        ({}, {"resolution": "oldest"}),
        ({"require": "vision"}, {}),
    ],
)
def test_the_checkout_is_built_against_the_torch_that_the_cell_gets(runner, index, own, rules):
    index.publish({"vision": {"1": {"requires": ["torch==2.8.0"]}}})
    write_tree(runner, "src", torch_extension("app", "1.0"))
    install = {"own": {"artifact": "app", "from": "src", **own}, "torch": {"require": "torch"}}
    runner.plan({**one_step(install, "true"), **rules}, {"TORCH_VER": "2.8.0"})
    assert torches_linked(runner.run("build", "--wheels", "dist")) == {"2.8.0"}


def test_a_torch_that_only_another_package_asks_for_holds_the_build_too(runner, index):
    index.publish({"vision": {"1": {"requires": ["torch==2.8.0"]}}})
    write_tree(runner, "src", torch_extension("app", "1.0"))
    runner.plan(one_step({"own": {"artifact": "app", "from": "src", "require": "vision"}}, "true"))
    assert torches_linked(runner.run("build", "--wheels", "dist")) == {"2.8.0"}


def test_cells_that_share_a_wheel_have_it_built_against_their_oldest_torch(runner, index):
    write_tree(runner, "src", torch_extension("app", "1.0"))
    own = {"artifact": "app", "from": "src", "require": "torch=={TORCH_VER}"}
    runner.plan(one_step({"own": own}, "true"), {"TORCH_VER": "2.9.1"}, {"TORCH_VER": "2.8.0"})
    done = runner.run("build", "--wheels", "dist")
    assert torches_linked(done) == {"2.8.0"}
    assert "cells with torch 2.9.1 take this wheel too" in done.stderr

    write_tree(runner, "src", torch_extension("app", "1.0", "torch<2.9"))
    assert torches_linked(runner.run("build", "--wheels", "dist", "--where", "TORCH_VER=2.9.1")) == {"2.8.0"}


def test_torchs_index_hides_nothing_else_from_a_build(runner, index):
    write_tree(runner, "src", torch_extension("app", "1.0", "arrays>=2"))
    with Index({"torch": {"2.8.0+cu130": {}}, "arrays": {"1": {}}}) as torchs:
        install = {"own": {"artifact": "app", "from": "src"}, "torch": {"require": "torch", "index": "own"}}
        runner.plan({**one_step(install, "true"), "indexes": {"own": torchs.url}})
        assert torches_linked(runner.run("build", "--wheels", "dist")) == {"2.8.0+cu130"}


def test_a_run_builds_a_dependency_again_for_another_torch_only_if_it_uses_torch(runner, index):
    index.add("ext", sdist_of("ext", "1", torch_extension))
    index.add("stats", sdist_of("stats", "1"))
    own = {"artifact": ["ext", "stats"], "from": "sdist", "require": "torch=={TORCH_VER}"}
    runner.plan(one_step({"own": own}, "true"), {"TORCH_VER": "2.8.0"}, {"TORCH_VER": "2.9.1"})
    for version, reused in (("2.8.0", []), ("2.9.1", ["stats"])):
        done = runner.run("run", "--where", f"TORCH_VER={version}")
        assert torches_linked(done) == {version}
        assert re.findall(r"built before, from (\w+)", done.stderr) == reused


@pytest.mark.parametrize(
    ("label", "taken"),
    [
        ("gabc1234.d20260101", "gabc1234.d20260101.cu13"),
        ("3.gabc1234.dirty", "3.gabc1234.dirty.cu13"),
        ("gitabc1234.cu13", "gitabc1234.cu13"),
        ("gabc1234.cu12", None),
        ("gcc12", None),
    ],
)
def test_a_variant_follows_the_commit_in_a_label(runner, index, label, taken):
    write_tree(runner, "src", source_tree("app", f"1.0.dev3+{label}"))
    own = {"artifact": "app", "from": "src", "variant": "cu{cuda_major}"}
    runner.plan(one_step({"own": own}, "python -c 'import app'"))
    done = runner.run("run", "--here")
    (cell,) = json.loads((runner.path / "results/plan.json").read_text())["cells"]
    if taken:
        assert (done.returncode, versions(cell)) == (0, {"app": f"1.0.dev3+{taken}"}), done.stderr
    else:
        assert "which is not of the variant cu13" in cell["problems"][0]["message"]


def test_a_command_to_reproduce_names_the_folder_of_each_built_dependency_once(runner, index):
    write_tree(runner, "src", source_tree("app", "1.0"))
    install = {"own": {"artifact": "app", "from": "src"}}
    for name, source in (("stats", "main"), ("extra", "deps")):
        index.add(name, sdist_of(name, "1"))
        install[name] = {"artifact": name, "from": "sdist", "source": source}
    runner.plan(one_step(install, "false"))
    runner.run("run")
    said = runner.run("report", "--plan", "results/plan.json", "results").stdout
    assert re.findall(r"--wheels (\S+)", said) == ["deps=DIR", "main=DIR"]
    assert "stats-1-py3-none-any.whl, built from stats-1.tar.gz" in (
        runner.run("run", "--plan", "results/plan.json").stdout
    )


def test_a_short_commit_id_is_completed_and_its_build_serves_offline(runner, index):
    url, commit = release(runner, "v1", source_tree("helper", "1"))
    release(runner, "v2", source_tree("helper", "2"))
    remote = "http://127.0.0.1:1/helper"
    runner.env.update(
        GIT_CONFIG_COUNT="1", GIT_CONFIG_KEY_0=f"url.{url}.insteadOf", GIT_CONFIG_VALUE_0=remote
    )
    rules = one_step({"helper": {"artifact": "helper", "from": f"git+{remote}@{commit[:8]}"}}, "true")
    runner.plan(rules)
    for options in ([], ["--offline"]):
        done = runner.run("build", "--wheels", "dist", *options)
        assert done.returncode == 0, done.stderr
        (cell,) = runner.plan(rules, options=["--wheels", "dist"])
        assert [p["built_from"] for p in cell["packages"]] == [f"git+{remote}@{commit}"]
    runner.plan(one_step({"helper": {"artifact": "helper", "from": f"git+{url}@0000000"}}, "true"))
    assert "has no tag, branch or single commit 0000000" in runner.run("build", "--wheels", "dist").stderr


def test_two_folders_that_build_one_package_need_a_source_each(runner, index):
    for folder, version in (("old", "1"), ("new", "2")):
        write_tree(runner, folder, source_tree("app", version))
    own = {"artifact": "app", "from": "{MODE}"}
    runner.plan(one_step({"own": own}, "true"), {"MODE": "old"}, {"MODE": "new"})
    done = runner.run("build", "--wheels", "dist")
    assert (done.returncode, "app is built from both old and new" in done.stderr) == (2, True)
    arguments = one_step({"own": {**own, "source": "{MODE}"}}, "true"), {"MODE": "old"}, {"MODE": "new"}
    runner.plan(*arguments)
    folders = ["--wheels", "old=dist/old", "--wheels", "new=dist/new"]
    assert runner.run("build", *folders).returncode == 0
    assert [versions(cell)["app"] for cell in runner.plan(*arguments, options=folders)] == ["1", "2"]


def test_one_step_cannot_take_two_builds_of_a_package(runner, index):
    install = {ref: {"artifact": "helper", "from": f"git+file:///helper@{ref}"} for ref in ("v1", "v2")}
    assert kinds(runner.plan(one_step(install, "true"))[0]["problems"]) == ["conflict"]


def test_a_run_keeps_what_it_built_for_another_cell(runner, index):
    write_tree(runner, "src", source_tree("app", "1.0"))
    own = {"artifact": "app", "from": "src", "variant": "{MODE}"}
    runner.plan(one_step({"own": own}, "python -c 'import app'"), {"MODE": "a"}, {"MODE": "b"})
    assert [runner.run("run", "--where", f"MODE={mode}").returncode for mode in "ab"] == [0, 0]
    assert "2 passed" in runner.run("report", "--plan", "results/plan.json", "results").stdout


def test_a_failed_build_shows_its_log_and_blocks_only_its_cells(runner, index):
    write_tree(runner, "ext", {**source_tree("ext", "1.0"), "broken": b""})
    install = {
        "ext": {"when": {"MODE": "ext"}, "artifact": "ext", "from": "ext"},
        "arrays": {"require": "arrays"},
    }
    arguments = one_step(install, "true"), {"MODE": "ext"}, {}
    runner.plan(*arguments)
    assert runner.run("build", "--wheels", "dist").returncode == 1
    broken, other = runner.plan(*arguments, options=["--wheels", "dist"])
    assert (kinds(broken["problems"]), other["status"]) == (["build-failed"], "ready")
    assert "nvcc fatal: no such GPU" in broken["problems"][0]["message"]

    (runner.path / "ext/broken").unlink()
    done = runner.run("run", "--wheels", "dist", "--where", "MODE=ext")
    assert (done.returncode, "== build" in done.stderr) == (1, False)
    assert runner.run("build", "--wheels", "dist").returncode == 0
    assert [path.name for path in (runner.path / "dist").iterdir()] == ["ext-1.0-py3-none-any.whl"]


def test_a_repository_that_cannot_be_read_leaves_the_cell_unknown(runner, index):
    rules = one_step({"helper": {"artifact": "helper", "from": f"git+{runner.path.as_uri()}/absent"}}, "true")
    runner.plan(rules)
    assert runner.run("build", "--wheels", "dist", "--keep-going").returncode == 3
    assert runner.run("plan", "--wheels", "dist").returncode == 3


def test_run_here_builds_the_checkout_as_it_is_now_and_labels_it(runner, index):
    own = {"artifact": "app", "from": "src", "variant": "cu{cuda_major}"}
    for version in ("2.0", "1.0"):
        write_tree(runner, "src", source_tree("app", version))
        runner.plan(
            one_step({"own": own}, f"python -c 'import app; assert app.__version__ == \"{version}\"'")
        )
        done = runner.run("run", "--here")
        assert done.returncode == 0, done.stderr
    assert versions(json.loads((runner.path / "results/plan.json").read_text())["cells"][0]) == {
        "app": "1.0+cu13"
    }


def test_each_cell_takes_its_own_variant(runner, index):
    def planned(own):
        return runner.files(linux(*TORCH_ROWS), rules={"install": {"own": own}}).json(
            "plan", "--wheels", "dist"
        )[1]["cells"]

    older, _ = write_wheels(runner.path / "dist", {"app": VARIANTS})
    assert [versions(cell)["app"] for cell in planned(PER_TORCH)] == list(VARIANTS)
    assert kinds(planned({**PER_TORCH, "variant": "cu*"})[0]["problems"]) == ["several-variants"]
    assert kinds(planned({"artifact": "app", "require": "torch=={TORCH_VER}"})[0]["problems"]) == [
        "several-variants"
    ]
    older.unlink()
    assert [kinds(cell["problems"]) for cell in planned(PER_TORCH)] == [["no-variant"], []]


def test_builds_lists_each_package_and_variant_once(runner):
    install = {"own": PER_TORCH, "lib": {"artifact": "rmm-cu{cuda_major}[test]"}}
    runner.files(linux(*TORCH_ROWS, row(TORCH_VER="2.9.0")), rules={"install": install})
    runner.run("list", env={"GITHUB_OUTPUT": str(runner.path / "outputs")})
    outputs = dict(line.split("=", 1) for line in (runner.path / "outputs").read_text().splitlines())
    assert [
        (b["package"], b["CUDA_VER"], b.get("TORCH_VER")) for b in json.loads(outputs["builds"])["include"]
    ] == [
        ("app", "12.9.1", "2.8.0"),
        ("rmm-cu12", "12.9.1", None),
        ("app", "13.0.2", "2.9.1"),
        ("rmm-cu13", "13.0.2", None),
    ]


@pytest.mark.parametrize("with_rules", [True, False])
def test_the_gate_holds_each_variant_to_its_own_torch(runner, index, with_rules):
    def gate():
        options = ["--python", "3.12", "--platform", "linux-64", "--accept", "not-for-pypi"]
        return runner.json("gate", "--wheels", "dist", *options)

    if with_rules:
        runner.files(linux(*TORCH_ROWS), rules={"install": {"own": PER_TORCH}})
    write_wheels(runner.path / "dist", {"app": VARIANTS})
    code, plan = gate()
    assert (code, [versions(cell)["torch"] for cell in plan["cells"]]) == (0, ["2.8.0", "2.9.1"])
    index.remove("torch-2.8.0-py3-none-any.whl")
    code, plan = gate()
    assert (code, [cell["status"] for cell in plan["cells"]]) == (1, ["blocked", "ready"])


def test_a_package_may_get_its_name_from_the_build(runner, index):
    runner.write(
        "py/pyproject.toml", '[project]\nname = "rmm"\ndependencies = ["librmm"]\nrequires-python = ">=3.12"'
    )
    rules = {"packages": {"rmm-cu{cuda_major}": "py"}, "install": {"own": {"artifact": "rmm-cu{cuda_major}"}}}
    new, old = runner.files(linux(row("3.12"), row("3.11")), rules=rules).json("plan")[1]["cells"]
    assert (new["status"], kinds(new["warnings"])) == ("pending", ["unchecked-dependencies"])
    assert kinds(old["problems"]) == ["requires-python"]


def test_a_fresh_step_sees_nothing_of_the_others_and_leaves_them_nothing(runner, index):
    index.publish({"other": {"1": {"requires": ["app==0.9"]}}, "app": {"0.9": {}}})
    write_wheels(runner.path / "dist", {"app": {"1.0": {"requires": ["arrays"]}}})

    def sees(version, absent):
        has = f"python -c 'import app; assert app.__version__ == \"{version}\"'"
        return f"{has} && ! python -c 'import {absent}'"

    steps = [
        {"id": "first", "install": "own", "run": sees("1.0", "other")},
        {"id": "apart", "install": "other", "fresh": True, "run": sees("0.9", "arrays")},
        {"id": "back", "run": sees("1.0", "other")},
        {"id": "last", "install": "other", "fresh": True, "run": sees("0.9", "arrays")},
    ]
    rules = {"install": {"own": {"artifact": "app"}, "other": {"require": "other"}}, "steps": steps}
    (cell,) = runner.plan(rules, options=["--wheels", "dist"])
    assert versions(cell) == {"app": "1.0", "arrays": "2"}
    done = runner.run_plan("--wheels", "dist")
    assert done.returncode == 0, done.stderr


def test_a_row_without_cuda_runs_no_suite_and_has_no_toolkit(runner, index):
    rules = {"steps": [{"id": "test", "suite": True, "run": "test -z '{cuda_major}{CUDA_VER:series}'"}]}
    (cell,) = runner.plan(rules, {"CUDA_VER": "None"})
    assert "suite" not in cell["steps"][0]
    assert runner.run_plan().returncode == 0
    assert "LOCAL_CTK" in runner.files(linux(row(cuda="none", LOCAL_CTK=1))).run("list").stderr


def test_a_step_tests_another_project_at_the_planned_version(runner, index):
    index.publish({"user": {"1+cpu": {}, "2": {}}})
    groups = '[dependency-groups]\ntest = ["arrays=={}", "absent"]\n'
    url, commit = release(
        runner, "v1", {"py/pyproject.toml": groups.format(1), "py/check.py": "import user, arrays"}
    )
    release(runner, "v3", {"py/pyproject.toml": groups.format(2), "py/check.py": "assert False"})
    checkout = {"git": url, "ref": "v{resolved.User}", "groups": "py:test", "without": "absent"}
    step = {"id": "user", "install": "user", "checkout": checkout, "dir": "py", "run": "python check.py"}
    rules = {"install": {"user": {"require": "user"}}, "steps": [step]}
    assert kinds(runner.plan(rules)[0]["problems"]) == ["no-sources"]

    (cell,) = runner.plan(rules, options=["--constraint", "user<2", "--record", "said.json"])
    assert (versions(cell), cell["steps"][0]["checkout"]["commit"]) == (
        {"arrays": "1", "user": "1+cpu"},
        commit,
    )
    done = runner.run_plan()
    assert done.returncode == 0, done.stderr

    (runner.path.parent / "other").rename(runner.path.parent / "gone")
    assert runner.run("plan", "--constraint", "user<2").returncode == 3
    assert (
        runner.plan(rules, options=["--constraint", "user<2", "--replay", "said.json"])[0]["digest"]
        == cell["digest"]
    )


@pytest.mark.parametrize("later", ["1.0", "2.0"])
def test_a_later_step_takes_an_artifact_from_its_own_source(repo, later):
    install = {source: {"artifact": "app", "source": source} for source in ("old", "new")}
    write_wheels(repo.path / "old", {"app": {"1.0": {}}})
    write_wheels(repo.path / "new", {"app": {later: {"extras": ["more"]}}})

    def planned(*installs):
        steps = [{"id": f"s{i}", "install": groups, "run": "true"} for i, groups in enumerate(installs)]
        repo.files(linux(), rules={"install": install, "steps": steps})
        return repo.json("plan", "--offline", "--wheels", "old=old", "--wheels", "new=new")[1]["cells"][0]

    taken = [
        [(p["source"], p["version"]) for p in step["packages"]] for step in planned("old", "new")["steps"]
    ]
    assert taken == [[("old", "1.0")], [("new", later)]]
    assert kinds(planned(["old", "new"])["problems"]) == ["conflict"]
