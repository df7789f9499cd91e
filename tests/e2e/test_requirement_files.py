"""Requirements as projects keep them: pip's files, lock files, and a dependency left out."""

import pytest
from support.cells import built_for, kinds, linux, row, versions
from support.index import Index

PROJECTS = {
    **{name: {"1": {}, "2": {}, "3": {}} for name in "abc"},
    "lib": {"1": {"requires": ["codec"]}},
    "codec": {"1": built_for("39")},
}
READS = {"install": {"tests": {"requirements": "tests/requirements.txt"}}}


@pytest.fixture
def index(repo):
    with Index(PROJECTS) as served:
        repo.env["PIP_INDEX_URL"] = served.url
        yield served


def planned(repo, rules, *options, rows=()):
    return repo.files(linux(*rows), rules=rules).json("plan", *options)[1]["cells"]


def hash_of(index, name, version):
    return index.files[f"{name}-{version}-py3-none-any.whl"].sha256


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_includes_markers_comments_and_continued_lines(repo, index, encoding):
    text = "# é \\\r\n--prefer-binary --no-binary :none:\r\n-r '../a base.txt'\r\n"
    text += "--constraint=pins.txt\r\nb \\\r\n >=1 # why\r\nc; os_name=='nt'"
    repo.write("tests/requirements.txt", text.encode(encoding))
    repo.write("a base.txt", "a\n")
    repo.write("tests/pins.txt", "b<3\nlib==1\n")
    assert versions(planned(repo, READS)[0]) == {"a": "3", "b": "2"}


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("-e .", "from: FOLDER"),
        ("./vendor/thing", "from: FOLDER"),
        ("--extra-index-url https://me:secret@host.example/", "under `indexes`"),
        ("git+https://me:secret@host.example/x#egg=x", "artifact: x, from: git+"),
        ("x @ git+https://me:secret@host.example/x", "artifact: x, from: git+"),
        ("--pre", "prereleases: true"),
        ("b --pre", "prereleases: true"),
        ("b==${B_VERSION}", "with a placeholder"),
        ("-r requirements.txt", "break the cycle"),
        ("-r absent.txt", "there is no file tests/absent.txt"),
        ("a --hash=md5:00", "--hash=sha256:HEX"),
    ],
)
def test_a_line_that_cannot_be_honoured_names_the_rule_that_can(repo, index, line, remedy):
    repo.write("tests/requirements.txt", f"a\n{line}\n")
    done = repo.files(linux(), rules=READS).run("plan")
    assert done.returncode == 2
    assert done.stderr.startswith("tests/requirements.txt:2: error: ")
    assert remedy in done.stderr
    assert "secret" not in done.stderr


def test_a_file_must_have_one_of_the_hashes(repo, index):
    repo.write(
        "tests/requirements.txt",
        f"a==2 \\\n  --hash=sha256:{'0' * 64} --hash sha256:{hash_of(index, 'a', 2)}\n",
    )
    assert versions(planned(repo, READS)[0]) == {"a": "2"}
    repo.write("tests/requirements.txt", f"a==2 --hash=sha256:{'0' * 64}\n")
    assert kinds(planned(repo, READS)[0]["problems"]) == ["other-hash"]


def test_a_conflict_with_a_hashed_pin_names_the_pin(repo, index):
    repo.write("held.txt", f"a==2 --hash=sha256:{hash_of(index, 'a', 2)}\n")
    (cell,) = planned(repo, {"install": {"all": {"require": "a>=3"}}, "constraints": "held.txt"})
    assert kinds(cell["problems"]) == ["conflict"]
    assert "held.txt:1 allows only a==2" in cell["problems"][0]["message"]


def test_constraints_come_from_a_file_in_the_rules_or_on_the_command_line(repo, index):
    rules = {"install": {"all": {"require": ["a", "b"]}}}
    repo.write("held", "a<2\nc==1\n")
    repo.write("ci/held.txt", "b<3\n")
    (cell,) = planned(repo, {**rules, "constraints": "ci/held.txt"}, "--constraint", "held")
    assert versions(cell) == {"a": "1", "b": "2"}
    done = repo.run("plan", "--constraint", "absent.txt")
    assert (done.returncode, done.stderr) == (2, "--constraint: error: there is no file absent.txt\n")


def test_a_file_of_constraints_holds_only_the_cells_that_its_rule_selects(repo, index):
    repo.write("held.txt", "a<2\n")
    constraints = [
        {"file": "held.txt", "when": {"MODE": "held"}},
        {"file": "held.txt", "when": {"MODE": "freed"}, "without": "a"},
    ]
    rules = {"install": {"all": {"require": "a"}}, "constraints": constraints}
    cells = planned(repo, rules, rows=[row(), row(MODE="held"), row(MODE="freed")])
    assert [versions(cell)["a"] for cell in cells] == ["3", "1", "3"]


def test_a_later_step_may_move_what_an_earlier_file_pinned(repo, index):
    index.publish({"c": {"1": built_for("312")}})
    hashed = [f"{name}==1 --hash=sha256:{hash_of(index, name, 1)}\n" for name in "ac"]
    repo.write("tests/requirements.txt", "".join(hashed) + "-c pins.txt\nb\n")
    repo.write("tests/pins.txt", "b<2\n")
    install = {**READS["install"], "newer": {"require": ["a>=2", "b>=2", "c"]}}
    steps = [{"id": group, "install": group, "run": "true"} for group in install]
    (cell,) = planned(repo, {"install": install, "steps": steps}, rows=[row("3.12")])
    assert [[package["file"] for package in step["packages"]] for step in cell["steps"]] == [
        [f"{name}-1-py3-none-any.whl" for name in "abc"],
        [f"{name}-3-py3-none-any.whl" for name in "ab"],
    ]


def test_a_uv_lock_pins_each_cell_by_its_markers(repo, index):
    def package(name, version, more=""):
        wheel = f'{{ hash = "sha256:{hash_of(index, name, version)}" }}'
        head = f'[[package]]\nname = "{name}"\nversion = "{version}"\nsource = {{ registry = "x" }}\n'
        return f"{head}wheels = [{wheel}]\n{more}\n"

    repo.write(
        "uv.lock",
        "version = 1\n"
        + package("a", 1, "resolution-markers = [\"python_full_version < '3.13'\"]")
        + package("a", 2, "resolution-markers = [\"(extra == 'x' and python_full_version >= '3.13')\"]")
        + package("b", 1)
        + package("b", 3)  # for two extras that exclude each other
        + package("c", 1)
        + '[[package]]\nname = "lib"\nversion = "9"\nsource = { editable = "." }\n',
    )
    rules = {
        "install": {"all": {"require": ["a", "b<3", "c", "lib"], "without": "codec"}},
        "constraints": {"file": "uv.lock", "without": "c"},
    }
    cells = planned(repo, rules, rows=[row("3.12"), row("3.13")])
    assert [versions(cell) for cell in cells] == [{"a": a, "b": "1", "c": "3", "lib": "1"} for a in "12"]


@pytest.mark.parametrize(
    ("name", "head", "environments"),
    [
        ("uv.lock", "version = 1", "supported-markers"),
        ("pylock.toml", 'lock-version = "1.0"', "environments"),
    ],
)
def test_a_lock_blocks_the_cells_that_it_was_not_made_for(repo, index, name, head, environments):
    markers = ["platform_machine == 'x86_64'", "sys_platform == 'win32'"]
    repo.write(name, f'{head}\nrequires-python = ">=3.12.4"\n{environments} = {markers}\n')
    rules = {"install": {"all": {"require": "a"}}, "constraints": name}
    rows = [row("3.12"), row("3.11"), row("3.12.1"), row("3.13", ARCH="arm64")]
    cells = planned(repo, rules, rows=rows)
    assert [
        [(p["kind"], p["message"].split("made for ")[1].replace('"', "'")) for p in cell["problems"]]
        for cell in cells
    ] == [
        [],
        [("outside-lock", "Python >=3.12.4")],
        [("outside-lock", "Python >=3.12.4")],
        [("outside-lock", ", or ".join(markers))],
    ]
    rules["accept"] = {"check": "outside-lock", "reason": "some pins will do"}
    assert {cell["status"] for cell in planned(repo, rules, rows=rows)} == {"ready"}
    repo.write(name, f'{head}\nrequires-python = "3.12"\n')
    assert repo.run("plan").stderr.startswith(f"{name}:2: error: ")


def test_a_lock_gives_the_hash_that_an_index_does_not(repo):
    wheel = f'{{ url = "../a-1%2Bcpu-py3-none-any.whl", hashes = {{ sha256 = "{"7" * 64}" }} }}'
    repo.write(
        "pylock.toml",
        f'lock-version = "1.0"\n[[packages]]\nname = "a"\nversion = "1+cpu"\nwheels = [{wheel}]',
    )
    with Index({"a": {"1+cpu": {}}}) as index:
        index.files["a-1+cpu-py3-none-any.whl"].sha256 = ""
        rules = {"install": {"all": {"require": "a"}}, "constraints": "pylock.toml"}
        (cell,) = planned(repo, rules, "--index-url", index.url)
    assert (cell["packages"][0]["sha256"], cell["warnings"]) == ("7" * 64, [])


def test_a_package_that_a_lock_takes_from_git_blocks_only_the_cells_that_need_it(repo, index):
    source = 'source = { git = "https://me:secret@host.example/a#00" }'
    repo.write("uv.lock", f'version = 1\n[[package]]\nname = "a"\nversion = "1"\n{source}\n')
    rules = {"install": {"all": {"require": "{MODE}"}}, "constraints": "uv.lock"}
    needs, other = planned(repo, rules, rows=[row(MODE="a"), row(MODE="b")])
    assert (kinds(needs["problems"]), other["status"]) == (["direct-url"], "ready")
    assert "{ artifact: a, from: git+ADDRESS }" in str(needs)
    assert "secret" not in str(needs)


def test_our_own_lock_file_pins_a_later_plan(repo, index):
    rules = {"install": {"all": {"require": "a"}}}
    repo.files(linux(), rules=rules).run(
        "plan", "--constraint", "a<2", "--format", "pylock", "--out", "pylock.toml"
    )
    assert versions(planned(repo, rules, "--constraint", "pylock.toml")[0]) == {"a": "1"}


def test_without_leaves_a_package_out_until_a_rule_requires_it(repo, index):
    repo.write("tests/requirements.txt", "lib\ncodec\n")
    group = {"requirements": "tests/requirements.txt", "without": "codec"}
    assert versions(planned(repo, {"install": {"tests": group}})[0]) == {"lib": "1"}
    (cell,) = planned(repo, {"install": {"tests": group, "other": {"require": "codec"}}})
    assert kinds(cell["problems"]) == ["no-wheel"]
