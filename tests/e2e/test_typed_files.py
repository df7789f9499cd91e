"""The three files as people type them: the same cells, or exit 2 with the line and the fix."""

import json
import re

import pytest
import yaml
from support.cells import linux
from support.repo import Repo

CLEAN = {
    "test-matrix": """\
linux:
  pull-request:
    - { ARCH: 'amd64', PY_VER: '3.10', CUDA_VER: '13.0', LOCAL_CTK: '1', GPU: 'h100', DRIVER: 'latest' }
    - { ARCH: 'arm64', PY_VER: '3.14t', CUDA_VER: '13.0', LOCAL_CTK: '0', GPU: 'h100', DRIVER: 'latest' }
windows:
  nightly:
    - matrix:
        ARCH: ['amd64']
        PY_VER: ['3.10', '3.12']
        CUDA_VER: ['12.9.1']
        DRIVER_MODE: ['TCC']
      exclude:
        - { PY_VER: '3.12' }
""",
    "versions": """\
cuda:
  build:
    version: '13.0'
  prev_build:
    version: '12.10'
""",
    "rules": """\
name: '{cuda_vs_build} {versions.cuda.prev_build.version} {kind}'
vars:
  kind:
    - { when: { ARCH: 'amd64', LOCAL_CTK: '1', PY_VER: '3.10' }, value: First }
    - { when: { ARCH: 'arm64', free_threaded: '1' }, value: Second }
    - { when: { os: 'windows', DRIVER_MODE: 'TCC' }, value: Third }
install:
  core: [{ when: { cuda_vs_build: 'same' }, artifact: core, no_deps: true }]
""",
}


def replacing(*pairs):
    def change(text):
        for old, new in pairs:
            text = text.replace(old, new)
        return text

    return change


def swap_case_of_keys(text):
    return re.sub(r"[\w-]+(?=:\s)", lambda key: key[0] if key[0] == "core" else key[0].swapcase(), text)


FORMS = {
    "unquoted": lambda text: re.sub(r"'([\w.]+)'", r"\1", text),
    "double quotes": replacing(("'", '"')),
    "crlf": replacing(("\n", "\r\n")),
    "no final newline": str.rstrip,
    "trailing blanks": replacing(("\n", " \t\n")),
    "comments": replacing(("\n", "  # it's {not} [code — é\n\n")),
    "document markers": lambda text: f"---\n{text}...\n",
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16le": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "cp1252 comment": lambda text: ("# café\n" + text).encode("cp1252"),
    "block style": lambda text: yaml.safe_dump(yaml.safe_load(text), sort_keys=False, indent=4),
    "json": lambda text: json.dumps(yaml.safe_load(text), indent="\t"),
    "case of keys": swap_case_of_keys,
}
SPELLINGS = {
    "case of values": lambda text: re.sub(r"'(\w[\w.]*)'", lambda value: value[0].swapcase(), text),
    "other architecture names": replacing(("amd64", "x86_64"), ("arm64", "aarch64")),
    "true for 1": replacing(("'1'", "true"), ("'0'", "False")),
}
SHAPES = [
    ("test-matrix", "empty tiers", replacing(("windows:\n", "  nightly: []\nwindows:\n  pull-request:\n"))),
    (
        "test-matrix",
        "anchors",
        replacing(
            ("GPU: 'h100', DRIVER: 'latest'", "<<: *machine"),
            ("linux:", "shared: &machine { GPU: h100, DRIVER: latest, ARCH: other }\nlinux:"),
        ),
    ),
    (
        "versions",
        "anchors",
        replacing(("  build:", "  build: &pin"), ("prev_build:\n", "prev_build:\n    <<: *pin\n")),
    ),
    (
        "rules",
        "anchors",
        replacing(("no_deps: true", "<<: *bare"), ("vars:", "anchors: [&bare { no_deps: true }]\nvars:")),
    ),
    ("rules", "empty sections", lambda text: text + "env:\nwaive: []\nsteps:\n"),
    ("rules", "hyphens", replacing(("no_deps", "no-deps"), ("free_threaded", "free-threaded"))),
]
CASES = [
    *((file, name, change) for file in CLEAN for name, change in FORMS.items()),
    *((file, name, change) for file in ("test-matrix", "rules") for name, change in SPELLINGS.items()),
    *SHAPES,
]


def without_origins(value):
    if isinstance(value, dict):
        return {key: without_origins(item) for key, item in value.items() if key != "origin"}
    return [without_origins(item) for item in value] if isinstance(value, list) else value


def write(repo, file=None, content=None):
    for name, text in {**CLEAN, **({file: content} if file else {})}.items():
        repo.write(f"ci/{name}.yml", text if isinstance(text, bytes) else text.encode())


def cells_of(repo):
    done = repo.run("list", "--format", "json")
    assert (done.returncode, done.stderr) == (0, "")
    return without_origins(json.loads(done.stdout)["cells"])


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("clean") / "repo")
    write(repo)
    return cells_of(repo)


def test_ids_are_the_same_on_every_host(clean):
    assert [(cell["id"], cell["name"]) for cell in clean] == [
        ("pull-request-linux-amd64-py3.10-cuda13.0-h100-1aef988f", "same 12.10 First"),
        ("pull-request-linux-arm64-py3.14t-cuda13.0-h100-51a985e0", "same 12.10 Second"),
        ("nightly-windows-amd64-py3.10-cuda12.9.1-5b838880", "other-major 12.10 Third"),
    ]


@pytest.mark.parametrize(("file", "name", "change"), CASES, ids=[f"{f}: {n}" for f, n, _ in CASES])
def test_a_form_gives_the_same_cells(repo, clean, file, name, change):
    assert change(CLEAN[file]) != CLEAN[file]
    write(repo, file, change(CLEAN[file]))
    assert cells_of(repo) == clean


TAB = ("this line is indented with a tab", "indent with spaces")
QUOTE = "put the whole value in quotes"
SLIPS = [
    (
        "test-matrix",
        "LOCAL_CTK: '0'",
        "LOCAL_CKT: '0'",
        4,
        "'LOCAL_CKT' looks like a misspelt key",
        "did you mean LOCAL_CTK?",
    ),
    ("test-matrix", "'TCC'", "'TTC'", 11, "DRIVER_MODE cannot be 'TTC'", "did you mean TCC?"),
    (
        "test-matrix",
        "windows:",
        "linux:",
        5,
        "the key 'linux' is repeated; it is first on line 1",
        "keep one of them",
    ),
    ("test-matrix", "  nightly", "\tnightly", 6, *TAB),
    (
        "rules",
        "vars:",
        "steps: []\nvars:",
        2,
        "`steps` is empty, so no cell would test anything",
        "remove it, for one step that installs every group and runs the suite",
    ),
    ("test-matrix", "ARCH: 'arm64', ", "", 4, "this row has no ARCH", "add it, as in `ARCH: amd64`"),
    (
        "versions",
        "version: '13.0'",
        "verison: '13.0'",
        3,
        "'verison' looks like a misspelt key",
        "did you mean version?",
    ),
    ("versions", "'13.0'", "'13,0'", 3, "a toolkit's pin cannot be '13,0'", "did you mean 13.0?"),
    (
        "versions",
        "prev_build",
        "build",
        4,
        "the key 'build' is repeated; it is first on line 2",
        "keep one of them",
    ),
    ("versions", "  prev_build", "\tprev_build", 4, *TAB),
    ("versions", "    version: '13.0'\n", "", 2, "cuda.build has no `version`", "add `version` under it"),
    (
        "rules",
        "artifact",
        "artefact",
        8,
        "'artefact' is not a key of an install rule",
        "did you mean artifact?",
    ),
    ("rules", "'same'", "'smae'", 8, "cuda_vs_build cannot be 'smae'", "did you mean same?"),
    (
        "rules",
        "vars:",
        "name: x\nvars:",
        2,
        "the key 'name' is repeated; it is first on line 1",
        "keep one of them",
    ),
    ("rules", "  kind:", "\tkind:", 3, *TAB),
    (
        "rules",
        "vars:",
        "steps:\n  run: ! grep x log\nvars:",
        3,
        "a value that starts with ! needs quotes",
        QUOTE,
    ),
    (
        "rules",
        "vars:",
        "steps:\n  when:\n    GPU_COUNT: >1\nvars:",
        4,
        "a value that starts with > needs quotes",
        QUOTE,
    ),
    ("rules", ", value: Second", "", 5, "an alternative has no `value`", "add `value`"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("slip", SLIPS, ids=[f"{slip[0]}: {slip[4]}" for slip in SLIPS])
def test_a_slip_is_named(repo, slip, encoding):
    file, old, new, line, message, fix = slip
    write(repo, file, CLEAN[file].replace(old, new).encode(encoding))
    done = repo.run("list")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == f"ci/{file}.yml:{line}: error: {message}\n  fix: {fix}\n"


@pytest.mark.parametrize(("python", "fix"), [("3.1", "did you mean 3.10?"), ("3.12t", "begin with 3.13t")])
def test_a_python_that_has_no_wheels_anywhere_is_a_slip(repo, python, fix):
    done = repo.files(f"linux: {{pr: [{{ARCH: amd64, PY_VER: {python}, CUDA_VER: 13.0.2}}]}}").run("list")
    assert done.returncode == 2
    assert f"ci/test-matrix.yml:1: error: PY_VER cannot be '{python}'" in done.stderr
    assert fix in done.stderr


def test_the_other_extension_is_found(repo):
    repo.files(linux()).write("ci/rules.yaml", "name: found")
    assert cells_of(repo)[0]["name"] == "found"


def test_only_a_default_file_may_be_absent(repo):
    done = repo.files(linux()).run("list", "--rules", "ci/rules.yml")
    assert done.returncode == 2
    assert done.stderr.startswith("ci/rules.yml: error: ")


@pytest.mark.parametrize("file", CLEAN)
def test_an_oversized_file_is_refused(repo, file):
    write(repo)
    with (repo.path / f"ci/{file}.yml").open("ab") as stream:
        stream.truncate(32 * 2**20 + 1)
    done = repo.run("list")
    assert done.returncode == 2
    assert re.match(rf"ci/{file}\.yml: error: .*32", done.stderr)


def test_a_flood_of_faults_is_cut_short(repo):
    done = repo.files({"linux": {"nightly": [{"GPU": "l4"}] * 1000}}).run("list")
    assert (done.returncode, done.stderr.count(": error: ")) == (2, 101)
    assert done.stderr.endswith(
        "ci/test-matrix.yml: error: there are more faults than these\n  fix: fix these first\n"
    )


def test_unusual_but_sound_yaml_is_read(repo):
    repo.files(
        """
        .linux: &base { arch: arm64, PY_VER: 3.12, CUDA_VER: 13.0.2 }
        linux: { pr: [{ <<: *base, ARCH: amd64 }] }
        """,
        rules="""
        steps:
          - run: pytest -k
              "not slow and
              ! not big"
            id: test
        """,
    )
    (cell,) = repo.json("list")[1]["cells"]
    assert (cell["platform"], cell["steps"][0]["run"]) == ("linux-64", 'pytest -k "not slow and ! not big"')


@pytest.mark.parametrize(("key", "value"), [("TORCH_VER", "2..9"), ("TORCH_CUDA", "cu13o")])
def test_a_misspelt_torch_is_a_slip(repo, key, value):
    done = repo.files(
        f"linux: {{pr: [{{ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2, {key}: {value}}}]}}"
    ).run("list")
    assert (done.returncode, f"error: {key} cannot be '{value}'" in done.stderr) == (2, True)
