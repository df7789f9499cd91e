"""The examples, and the schemas of the three files."""

import json
import re
import shutil

import jsonschema
import pytest
import yaml
from support.cells import built_for, linux, row, versions
from support.index import Index, write_wheels
from support.repo import ROOT

EXAMPLES = ROOT / "examples"


def cuda_python(repo, rules="rules.yml", pins="versions.yml"):
    folder = EXAMPLES / "cuda-python"
    return repo.files(*((folder / name).read_bytes() for name in ("test-matrix.yml", pins, rules)))


def plan(repo, projects, *arguments):
    with Index(projects) as index:
        code, document = repo.json("plan", "--index-url", index.url, *arguments)
    return code, document["cells"]


@pytest.mark.parametrize("pins", ["versions.yml", "versions-v2.yml"])
def test_cuda_pythons_jobs(repo, pins):
    _, document = cuda_python(repo, pins=pins).json("list", "--tier", "pull-request")
    exported = ("BINDINGS_SOURCE", "SKIP_CYTHON_TEST", "SETUP_SANITIZER", "CUDA_BINDINGS_ARTIFACT_BASENAME")
    jobs = [
        f"{c['name']} | {c['runner']} | {' '.join(c['env'][k] for k in exported)}" for c in document["cells"]
    ]
    assert jobs == [
        "Python 3.12, CUDA 12.9.1 (local), GPU t4 | linux-amd64-gpu-t4-latest-1 | "
        "backport 1 1 cuda-bindings-python312-cuda13.3.0-linux-64",
        "Python 3.13, CUDA 13.0.2 (wheels), GPU a100, wsl | wsl-amd64-gpu-a100-earliest-1 | "
        "published 1 0 cuda-bindings-python313-cuda13.3.0-linux-64",
        "Python 3.15, CUDA 13.3.0 (wheels), GPU h100 | linux-amd64-gpu-h100-latest-1 | "
        "main 0 0 cuda-bindings-python315-cuda13.3.0-linux-64",
        "Python 3.14t, CUDA 13.3.0 (local), GPU l4 (x2) | linux-arm64-gpu-l4-latest-2 | "
        "main 0 0 cuda-bindings-python314t-cuda13.3.0-linux-aarch64",
        "Python 3.11, CUDA 13.3.0 (wheels), GPU l4 (MCDM) | windows-amd64-gpu-l4-latest-1 | "
        "main 0 0 cuda-bindings-python311-cuda13.3.0-win-64",
    ]


def test_cuda_pythons_steps_follow_the_mode(repo):
    _, document = cuda_python(repo).json("list", "--tier", "nightly")
    assert [" ".join(step["id"] for step in cell["steps"]) for cell in document["cells"]] == [
        "pathfinder bindings benchmarks core meta pathfinder-strict",
        "pytorch",
        "pytorch",
        "numba-cuda",
        "numba-cuda-mlir",
        "released-core",
    ]


def test_cuda_pythons_local_rows_get_their_platforms_toolkit_and_one_its_sanitizer(repo):
    cells = cuda_python(repo).json("list", "--where", "LOCAL_CTK=1")[1]["cells"]
    assert [cell["toolkit"]["components"][-2:] for cell in cells] == [
        ["libnvfatbin", "libcufile"],
        ["libcufile", "libcudla"],
    ]
    sanitized = [
        {step["id"]: step["sanitizer"]["from"]["version"] for step in cell["steps"] if "sanitizer" in step}
        for cell in cells
    ]
    assert sanitized == [{"core": "12.9.1"}, {}]


def test_cuda_pythons_precheck_finds_the_missing_wheel_before_any_build(repo):
    cuda_python(repo)
    groups = "[dependency-groups]\ntest = []\ntest-cu12 = []\ntest-cu13 = []\n"
    extras = {
        "pathfinder": "",
        "bindings": "all = ['cuda-toolkit==13.*']",
        "core": "cu12 = ['cuda-bindings[all]==12.*']\ncu13 = ['cuda-bindings[all]==13.*']",
        "python": "all = []",
    }
    for name, table in extras.items():
        project = f"[project]\nname = 'cuda-{name}'\n[project.optional-dependencies]\n{table}\n"
        repo.write(f"cuda_{name}/pyproject.toml", project + groups)
    repo.files(linux(row("3.14", "12.9.1"), row("3.14", "13.3.0"), row("3.14"), row("3.15")))
    published = {
        "cuda-toolkit": {"12.9.1": {}, "13.0.2": {}, "13.3.0": {}},
        "cuda-bindings": {"13.0.3": built_for("314", extras=["all"])},
        "pyperf": {"2.11": {}},
    }
    code, cells = plan(repo, published)
    assert (code, [cell["status"] for cell in cells]) == (1, ["pending", "pending", "pending", "blocked"])
    assert "cp315" in cells[3]["problems"][0]["message"]


@pytest.mark.parametrize("pins", ["versions.yml", "versions-v2.yml"])
def test_the_floor_comes_from_the_wheel_under_test(repo, pins):
    cuda_python(repo, "rules-floor.yml", pins).files(linux(row(cuda="12.6.3"), row(cuda="13.0.2")))
    floors = ['cuda-bindings>=12.9.8,<13; extra == "cu12"', 'cuda-bindings>=13.2.1,<14; extra == "cu13"']
    core = {"1.3.0": {"requires": floors, "extras": ["cu12", "cu13"]}}
    write_wheels(repo.path / "dist", {"cuda-core": core, "cuda-pathfinder": {"1.5.0": {}}})
    published = {
        "cuda-toolkit": {"12.6.3": {}, "13.0.2": {}},
        "cuda-bindings": {
            version: {} for version in ("12.9.7", "12.9.8", "12.9.9", "13.0.3", "13.2.1", "13.3.0")
        },
    }
    code, cells = plan(repo, published, "--wheels", "dist")
    assert code == 0
    assert [(c["env"]["BINDINGS_SOURCE"], versions(c)["cuda-bindings"]) for c in cells] == [
        ("floor", "12.9.8"),
        ("floor", "13.2.1"),
    ]


def test_the_extension_resolves_from_its_pyproject_before_it_is_built(repo):
    shutil.copytree(EXAMPLES / "extension", repo.path, dirs_exist_ok=True)
    assert len((repo.path / "ci/rules.yml").read_text().splitlines()) < 30
    published = {
        "numpy": {"2.3.0": {}},
        "pytest": {"9.0.0": {}},
        "cuda-toolkit": {version: {"extras": ["nvrtc"]} for version in ("12.9.1", "13.0.2")},
    }
    code, cells = plan(repo, published)
    assert (code, [cell["status"] for cell in cells]) == (0, ["pending"] * 5)
    assert versions(cells[0]) == {"numpy": "2.3.0", "pytest": "9.0.0"}
    assert versions(cells[1]) == {"cuda-toolkit": "13.0.2", "numpy": "2.3.0", "pytest": "9.0.0"}


def test_rapids_keys_set_the_glibc_the_container_and_the_versions(repo):
    shutil.copytree(EXAMPLES / "rapids", repo.path, dirs_exist_ok=True)
    library = {"26.10": {"requires": ["numpy>=2.0", 'pytest-cov; extra == "test"'], "extras": ["test"]}}
    write_wheels(
        repo.path / "dist", {f"{name}-cu{major}": library for name in ("rmm", "librmm") for major in (12, 13)}
    )
    published = {
        "numpy": {"1.26": {}, "2.0.2": {}, "2.2": {}, "2.3": {"tags": ["py3-none-manylinux_2_39_x86_64"]}},
        "pytest-cov": {"2.0.0": {}, "7.0": {}},
    }
    code, cells = plan(repo, published, "--wheels", "dist", "--tier", "pull-request")
    assert code == 0
    assert [(c["fields"]["container"], versions(c)["numpy"], versions(c)["pytest-cov"]) for c in cells] == [
        ("rapidsai/citestwheel:26.10-cuda12.2.2-rockylinux8-py3.11", "2.0.2", "7.0"),
        ("rapidsai/citestwheel:26.10-cuda13.0.2-ubuntu24.04-py3.13", "2.3", "7.0"),
        ("rapidsai/citestwheel:26.10-cuda12.9.1-ubuntu22.04-py3.12", "2.2", "7.0"),
    ]


KINDS = ("test-matrix", "versions", "rules")


def schema_of(kind):
    return json.loads((ROOT / f"schemas/{kind}.schema.json").read_text())


def schema_faults(kind, text):
    document = json.loads(json.dumps(yaml.safe_load(text), default=str))
    return [error.message for error in jsonschema.Draft202012Validator(schema_of(kind)).iter_errors(document)]


@pytest.mark.parametrize("kind", KINDS)
def test_real_files_fit_their_schema(kind):
    jsonschema.Draft202012Validator.check_schema(schema_of(kind))
    paths = [ROOT / f"ci/{kind}.yml", *EXAMPLES.rglob(f"{kind}*.yml")]
    assert len(paths) >= 4
    assert {path: schema_faults(kind, path.read_text()) for path in paths} == {path: [] for path in paths}


def test_the_manuals_samples_load_together_and_fit_the_schemas(repo):
    def samples(page):
        return re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)

    texts = (*samples("files.md"), "".join(samples("rules.md")))
    assert [schema_faults(kind, text) for kind, text in zip(KINDS, texts, strict=True)] == [[], [], []]
    assert set(yaml.safe_load(texts[2])) == set(schema_of("rules")["properties"]) - {"anchors"}
    done = repo.files(*texts).run("list")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("test-matrix", "linux: {a: [{ARCH: amd64, PY_VER: '3.12'}]}"),
        ("test-matrix", "linux: {a: [{ARCH: sparc, PY_VER: '3.12', CUDA_VER: '13.0'}]}"),
        ("test-matrix", "linux: {a: [{matrix: {ARCH: amd64, PY_VER: '3.12', CUDA_VER: '13.0'}, cover: 0}]}"),
        ("versions", "cuda: {build: {version: latest}}"),
        ("rules", "steps: [{run: x, cwd: y}]"),
        ("rules", "waive: [{reason: x}]"),
        ("rules", "pins: [{file: a, toml: b, yaml: c, equals: d}]"),
    ],
)
def test_a_schema_refuses_what_cumatrix_refuses(repo, kind, text):
    repo.files(linux()).write(f"ci/{kind}.yml", text)
    assert repo.run("list").returncode == 2
    assert schema_faults(kind, text)


@pytest.mark.parametrize(
    ("definition", "rules"),
    [
        (None, "%s"),
        ("step", "steps: [%s]"),
        ("install_rule", "install: {a: [%s]}"),
        ("waiver", "waive: [%s]"),
        ("allowed_failure", "allow_failure: [%s]"),
        ("acceptance", "accept: [%s]"),
        ("expected_failure", "expect_failure: [%s]"),
        ("coverage_rule", "coverage: [%s]"),
        ("pin", "pins: [%s]"),
    ],
)
def test_the_schema_has_the_keys_that_cumatrix_lists(repo, definition, rules):
    listed = re.search(
        r"'zzzzzz' is not a key of .*\n  fix: use (.*)",
        repo.files(linux(), rules=rules % "{zzzzzz: 1}").run("list").stderr,
    )
    schema = schema_of("rules")
    assert set(re.split(", | or ", listed[1])) == set(
        (schema["$defs"][definition] if definition else schema)["properties"]
    )
