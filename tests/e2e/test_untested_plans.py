"""Files that would give a plan which tests nothing, or something other than they say."""

import subprocess

import pytest
from support.cells import built_for, kinds, linux, row
from support.index import Index, Response, write_wheels

WAIVED = {"reason": "known", "until": "2099-01-01"}
PUBLISHED = {"app": {"0.5": {}}, "lib": {"1.0": {}}}


def one_step(run, **step):
    return {"steps": [{"id": "test", "run": run, **step}]}


@pytest.mark.parametrize(
    ("selector", "fix"),
    [
        ({"CUDA_VER": "13.0"}, "write '13.0.*'"),
        ({"CUDA_VER": "!=13.0"}, "write '13.0.*'"),
        ({"CUDA_VER": ["12.9.1", "==13.0"]}, "write '13.0.*'"),
        ({"TORCH_VER": "2.9"}, "write '2.9.*'"),
        ({"DRIVER": "580"}, "write '580.*'"),
        ({"MODE": "nightly-pytroch"}, "did you mean nightly-pytorch?"),
        ({"DRIVER": "580.65.06.1"}, "write '580.65.06'"),
        ({"GPU": "h100"}, "write 'h100-*'"),
        ({"cuda_major": "13.0"}, "use a number such as 13"),
        ({"cuda_series": "13"}, "use a series such as 13.0"),
        ({"py_nodot": "3.14t"}, "use a form such as 314"),
        ({"CUDA_VERSION": "13.0.2"}, "did you mean CUDA_VER?"),
        ({"python": "3.14t"}, "did you mean PY_VER?"),
        ({"CUDA_VER": ["13.0", "13.0.*"]}, None),
        ({"CUDA_VER": "13.3"}, None),
        ({"PY_VER": "3.14"}, None),
        ({"GPU": "h200"}, None),
    ],
)
@pytest.mark.parametrize("key", ["when", "unless"])
def test_a_selector_that_just_misses_is_refused(repo, key, selector, fix):
    keys = {
        "TORCH_VER": "2.9.1",
        "DRIVER": "580.65.06",
        "GPU": "h100-nvl",
        "ENV": {"MODE": "nightly-pytorch"},
    }
    done = repo.files(linux(row("3.14t", **keys)), rules=one_step("true", **{key: selector})).run("list")
    assert done.returncode == (2 if fix else 0), done.stderr
    assert not fix or f"fix: {fix}" in done.stderr


@pytest.mark.parametrize(
    ("last", "problems"), [([], ["no-command"]), (["{COMMAND}"], ["no-command"]), ([""], []), (["true"], [])]
)
def test_a_step_whose_run_has_no_alternative_for_the_cell_blocks_it(repo, last, problems):
    rules = one_step([{"when": {"cuda_major": 12}, "value": "true"}, *last], suite=True)
    repo.files(linux(row(), row(cuda="12.9.1", COMMAND="x")), rules=rules)
    assert [kinds(cell["problems"]) for cell in repo.json("plan")[1]["cells"]] == [problems, []]


def printed_by(repo, script, value):
    rules = {"vars": {"flags": "-k {WANTED}"}, **one_step(script)}
    done = repo.files(linux(row(WANTED=value)), rules=rules).run("list", "--format", "json")
    if done.returncode:
        assert "{WANTED:quoted}" in done.stderr, done.stderr
        return None
    command = repo.json("list")[1]["cells"][0]["steps"][0]["run"]
    return subprocess.check_output(["bash", "-c", command], cwd=repo.path, text=True)


@pytest.mark.parametrize(
    "value", ["plain-1.0", "numpy>=2", "a b", "it's", '"$(x)"', "*", "a;b", "#1", "a\\b"]
)
def test_a_rows_value_reaches_a_command_as_it_is_or_is_refused(repo, value):
    assert printed_by(repo, "printf %s {WANTED:quoted}", value) == value
    for script in ("{WANTED}", "'{WANTED}'", '"{WANTED}"', '"$(printf %s {WANTED})"', "'{WANTED:quoted}'"):
        assert printed_by(repo, "# it's a test\nprintf %s " + script, value) in (value, None), script
    for script in (": <<E\nit's\nE\nprintf %s {WANTED}", "bash -ec 'printf %s {WANTED}'"):
        assert printed_by(repo, script, value) in (value, None), script
    assert printed_by(repo, "printf %s {flags}", value) in ("-k" + value, None)


def test_quotes_that_protect_a_value_are_enough_and_shell_asks_for_bash(repo):
    assert printed_by(repo, "printf %s '{WANTED}' \"{WANTED}\"", "numpy>=2") == "numpy>=2" * 2
    assert printed_by(repo, "printf %s. {flags}", "fast") == "-k.fast."
    assert printed_by(repo, "printf %s. {WANTED:shell}", "-x 'a b'") == "-x.a b."


@pytest.mark.parametrize(
    ("install", "folder", "blocked"),
    [
        ({"artifact": "app"}, {"app": {"1.0": {}}}, False),
        ({"require": "app"}, {"app": {"1.0": {}}}, True),
        ({"require": "app"}, {"app": {"0.5": {"contents": {"app/rebuilt.py": ""}}}}, True),
        ({"require": "lib"}, {"app": {"1.0": {}}}, True),
        (None, {"app": {"1.0": {}}}, True),
        (None, {"unpublished": {"1.0": {}}}, True),
        ({"require": "app"}, PUBLISHED, False),
        (None, PUBLISHED, False),
        ({"require": "app"}, {"app": {"1.0": built_for("39")}}, False),
        ({"artifact": "app"}, {"app": {"1.0": {}}, "tool": {"1.0": {}}}, False),
    ],
)
def test_a_build_that_no_rule_names_blocks_and_a_download_does_not(repo, install, folder, blocked):
    write_wheels(repo.path / "dist", folder)
    repo.files(linux(), rules=install and {"install": {"all": install}})
    with Index(PUBLISHED) as index:
        _, plan = repo.json("plan", "--wheels", "dist", "--index-url", index.url)
    assert kinds(plan["cells"][0]["problems"]) == ["unnamed-build"] * blocked


def test_a_group_that_no_step_installs_names_no_build(repo):
    write_wheels(repo.path / "dist", {"app": {"1.0": {}}})
    install = {"own": {"artifact": "app"}, "published": {"require": "app"}}
    repo.files(linux(), rules={"install": install, **one_step("true", install="published")})
    with Index(PUBLISHED) as index:
        _, plan = repo.json("plan", "--wheels", "dist", "--index-url", index.url)
    assert kinds(plan["cells"][0]["problems"]) == ["unnamed-build"]


def test_an_index_that_cannot_tell_a_build_from_a_download_leaves_the_cell_unknown(repo):
    write_wheels(repo.path / "dist", {"app": {"1.0": {}}})
    with Index(fault=lambda *_: Response(401)) as index:
        assert repo.files(linux()).run("plan", "--wheels", "dist", "--index-url", index.url).returncode == 3


def test_a_gate_whose_cells_are_all_waived_says_no(repo):
    rules = {"install": {"all": {"require": "lib"}}, "waive": [{"when": {"PY_VER": "3.15"}, **WAIVED}]}
    repo.files(linux(row(), row("3.15")), rules=rules)
    with Index({"lib": {"1.0": built_for("312")}}) as index:
        assert repo.run("gate", "--tier", "pr", "--index-url", index.url).returncode == 0
        code, plan = repo.json("gate", "--where", "PY_VER=3.15", "--index-url", index.url)
    assert (code, kinds(plan["problems"])) == (1, ["all-waived"])


def test_a_gate_never_narrows_by_changed_paths(repo):
    done = repo.files(linux()).run("gate", "--tier", "pr", "--changed-since", "main")
    assert (done.returncode, "--changed-since" in done.stderr) == (2, True)


def test_any_part_of_a_tier_is_partial_and_the_parts_add_up(repo):
    repo.files({"linux": {"pr": [row(), row(ARCH="arm64")], "nightly": [row()]}})
    assert "partial" not in repo.json("plan", "--tier", "pr")[1]
    for name in ("linux-64", "linux-aarch64"):
        assert repo.json("plan", "--tier", "pr", "--platform", name, "--save", f"{name}.json")[1]["partial"]
    one = ["report", "results", "--plan", "linux-64.json"]
    assert "(partial)" in repo.run(*one).stdout
    assert "(partial)" not in repo.run(*one, "--plan", "linux-aarch64.json").stdout
