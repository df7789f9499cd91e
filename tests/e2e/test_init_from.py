import json
import re

import pytest

WORKFLOW = ".github/workflows/ci.yml"


def imported(repo, jobs, *options, events="pull_request"):
    """The rows, each with its system, and what init said."""
    repo.write("pyproject.toml", "[project]\nname = 'app'\nrequires-python = '>=3.11'")
    repo.write("tests/test_it.py", "")
    repo.write(WORKFLOW, json.dumps({"on": events, "jobs": jobs}, indent=1))
    done = repo.run("init", "--from", WORKFLOW, *options)
    assert done.returncode == 0, done.stderr
    assert repo.run("lint").stdout == "0 faults, 0 warnings\n"
    return [{"os": cell["os"], **cell["row"]} for cell in repo.json("list")[1]["cells"]], done.stdout


def job(matrix, **more):
    return {"strategy": {"matrix": matrix}, **more}


def values(rows, *keys):
    return [tuple(row.get(key) for key in keys) for row in rows]


def test_an_include_extends_the_jobs_that_it_agrees_with_or_is_one(repo):
    matrix = {
        "python": ["3.12", "3.13"],
        "cuda": ["12.9.1", "13.0.2"],
        "include": [
            {"gpu": "l4"},
            {"gpu": "t4", "cuda": "12.9.1"},
            {"python": "3.12", "suite": "long"},
            {"python": "3.14", "cuda": "13.0.2"},
            {"python": "3.14", "cuda": "13.0.2", "gpu": "h100"},
            {"python": "3.13", "cuda": "13.0.2", "suite": "back"},
        ],
        "exclude": [{"python": "3.13", "cuda": "13.0.2"}],
    }
    assert values(imported(repo, {"test": job(matrix)})[0], "PY_VER", "CUDA_VER", "GPU", "SUITE") == [
        ("3.12", "12.9.1", "t4", "long"),
        ("3.12", "13.0.2", "l4", "long"),
        ("3.13", "12.9.1", "t4", None),
        ("3.14", "13.0.2", None, None),
        ("3.14", "13.0.2", "h100", None),
        ("3.13", "13.0.2", None, "back"),
    ]


def test_maps_and_other_spellings_are_read_and_excluded_in_part(repo):
    matrix = {
        "os": ["ubuntu-22.04", "ubuntu-24.04", "windows-11-arm"],
        "stack": [{"py": "cp313t", "cuda_version": "cu128"}, {"py": "py312", "cuda_version": "13"}],
        "exclude": [
            {"os": "windows-11-arm", "stack": {"py": "cp313t"}},
            {"os": "ubuntu-24.04", "stack": {"py": "py312"}},
        ],
    }
    assert values(imported(repo, {"test": job(matrix)})[0], "os", "ARCH", "PY_VER", "CUDA_VER", "SYSTEM") == [
        ("linux", "amd64", "3.13t", "12.8", "ubuntu-22.04"),
        ("linux", "amd64", "3.12", "13.0.2", None),
        ("linux", "amd64", "3.13t", "12.8", "ubuntu-24.04"),
        ("windows", "arm64", "3.12", "13.0.2", None),
    ]


def test_several_jobs_give_their_rows_and_the_rest_is_named(repo):
    called = {
        "python-version": "${{ matrix.snake }}",
        "cuda-version": "12.6.3",
        "torch_version": "${{ needs.a.b }}",
    }
    jobs = {
        "build": job({"python": ["3.11"]}),
        "cpu": job({"os": ["ubuntu-latest", "macos-14"]}, **{"runs-on": "${{ matrix.os }}"}),
        "gpu": job({"snake": ["3.13", "pypy3.10"]}, uses="./.github/workflows/one.yml", **{"with": called}),
        "other": job(
            {"backend": ["rocm", "cuda"]}, container="nvidia/cuda:12.9.1-devel", **{"runs-on": "linux-gpu-l4"}
        ),
        "computed": job("${{ fromJSON(needs.a.outputs.matrix) }}"),
    }
    rows, said = imported(repo, jobs)
    assert values(rows, "PY_VER", "CUDA_VER", "GPU", "RUNS_ON", "SNAKE") == [
        ("3.11", "none", None, "ubuntu-latest", None),
        ("3.13", "12.6.3", None, None, None),
        ("3.11", "12.9.1", "l4", "linux-gpu-l4", None),
    ]
    for words in (
        "(macOS):\n    macos-14",
        "(ROCm):\n    rocm",
        "pypy3.10",
        "needs.a.b",
        "fromJSON",
        "names: build",
    ):
        assert words in said
    assert values(imported(repo, jobs, "--force", "--job", "build")[0], "PY_VER") == [("3.11",)]


def test_each_torch_of_an_extension_has_a_build_and_a_variant_that_exists(repo):
    repo.write("setup.py", "from torch.utils.cpp_extension import CUDAExtension")
    matrix = {"python": ["3.12"], "cuda": ["12.9.1"], "torch": ["2.6.0", "2.8.0", "nightly"]}
    rows, _ = imported(repo, {"test": job(matrix)}, events={"schedule": []})
    assert values(rows, "TORCH_CUDA") == [("cu126",), ("cu129",), ("cu129",)]
    cell = repo.json("list", "--tier", "nightly")[1]["cells"][0]
    assert cell["steps"][0]["install"][0]["artifacts"][0]["variant"] == "cu12torch2.6"


def test_a_label_of_torch_names_the_toolkit_and_a_number_counts_gpus(repo):
    rows, _ = imported(repo, {"test": job({"pytorch": ["2.9.1+cu128", "2.9.1+cpu"], "gpu": [2]})})
    assert values(rows, "TORCH_VER", "TORCH_CUDA", "CUDA_VER", "GPU_COUNT") == [
        ("2.9.1", "cu128", "12.8", "2"),
        ("2.9.1", "cpu", "none", None),
    ]


def test_a_job_on_a_gpu_needs_no_matrix_and_its_labels_are_read(repo):
    repo.write(".python-version", "3.13.1\n")
    jobs = {
        "two": {"runs-on": "linux-amd64-gpu-l4-earliest-2"},
        "listed": {"runs-on": ["self-hosted", "h100"], "env": {"PYTHON_VERSION": "3.x"}},
        "grouped": {"runs-on": {"group": "aws-g4dn-2xlarge"}},
        "dotted": {"runs-on": "linux.aws.a100"},
        "hosted": {"runs-on": "ubuntu-latest"},
    }
    assert values(imported(repo, jobs)[0], "PY_VER", "GPU", "DRIVER", "GPU_COUNT") == [
        ("3.13", "l4", "earliest", "2"),
        ("3.14", "h100", None, None),
        ("3.13", "t4", None, None),
        ("3.13", "a100", None, None),
    ]


def test_torch_is_read_from_the_arguments_of_pip(repo):
    stacks = [
        {"torch-spec": "torch==2.6.0", "gpu-arch-version": "12.4"},
        {"torch-spec": "--pre torch --index-url http://127.0.0.1:9/nightly/cu128"},
        {"torch-spec": "torch --index-url http://127.0.0.1:9/cpu"},
    ]
    rows, _ = imported(repo, {"test": job({"include": stacks})})
    assert values(rows, "TORCH_VER", "CUDA_VER") == [
        ("2.6.0", "12.4"),
        ("nightly", "12.8"),
        ("latest", "none"),
    ]


def test_each_way_to_write_a_torch_is_installed_or_named(repo):
    torches = ["2.7.*", "2.8.x", "==2.9.1", "2.10.0rc1", "torch<2.6", False]
    _, said = imported(repo, {"test": job({"cuda": ["12.8"], "torch": torches})})
    installs = [json.dumps(cell["steps"][0]["install"]) for cell in repo.json("list")[1]["cells"]]
    assert [re.findall(r'"(torch==[^"]*)', text) for text in installs] == [
        ["torch==2.7.*"],
        ["torch==2.8.*"],
        ["torch==2.9.1"],
        ["torch==2.10.0rc1"],
        [],
        [],
    ]
    assert ["/cu128" in text for text in installs[-2:]] == [True, False]
    assert "the torch '<2.6', which is not one release: latest is assumed" in said


def test_an_assumed_toolkit_fits_the_torch_and_the_gpu(repo):
    stacks = [{"gpu": "v100"}, {"gpu": "l4"}, {"gpu": "l4", "torch": "2.5.1"}]
    rows, _ = imported(repo, {"test": job({"include": stacks})})
    assert values(rows, "CUDA_VER") == [("12.9.1",), ("13.0.2",), ("12.4",)]


def test_conditions_labels_and_keys_that_have_no_effect_are_named(repo):
    jobs = {
        "off": {"if": False, "runs-on": "gpu-t4"},
        "late": job(
            {"numpy": ["<2"]}, **{"if": "github.event_name == 'schedule'", "runs-on": ["ours", "l4"]}
        ),
    }
    rows, said = imported(repo, jobs)
    assert values(rows, "GPU", "NUMPY") == [("l4", "<2")]
    for words in (
        "job off is left out",
        "its `if` is not read",
        "NUMPY, which no rule uses",
        "several labels",
    ):
        assert words in said


def added_later(repo, stacks, keys):
    """The cell of a row that joins the matrix after init."""
    imported(repo, {"test": job({"include": stacks})})
    matrix = repo.path / "ci/test-matrix.yml"
    matrix.write_text(matrix.read_text() + f"  later: [{{ARCH: amd64, PY_VER: 3.12, {keys}}}]\n")
    return repo.json("list", "--tier", "later")[1]["cells"][0]


def test_a_later_row_with_cuda_gets_no_torch_for_the_cpu(repo):
    stacks = [{"cuda": "none", "torch": "2.9.1"}, {"torch": "2.9.1+cu128"}]
    assert added_later(repo, stacks, "CUDA_VER: 12.9.1, TORCH_VER: 2.9.1")["row"]["TORCH_CUDA"] == "cu129"


def test_a_later_row_gets_toolkit_wheels_whatever_its_gpu(repo):
    stacks = [{"cuda": "none"}, {"cuda": "13.0.2", "gpu": "l4"}]
    assert "toolkit" in added_later(repo, stacks, "CUDA_VER: 12.9.1")["sources"]


@pytest.mark.parametrize(
    ("jobs", "options", "reason"),
    [
        ({"test": {"with": {"arch": '["amd64", "arm64"]', "cuda": '["13.3"]'}}}, [], "no matrix"),
        ({"test": job({"os": ["macos-14"]})}, [], "macOS"),
        ({"test": job({"python": ["3.12"]})}, ["--job", "tset"], "no job tset"),
        ({}, [], "no `jobs`"),
    ],
)
def test_a_workflow_that_gives_no_row_writes_nothing(repo, jobs, options, reason):
    repo.write("pyproject.toml", "[project]\nname = 'app'")
    repo.write(WORKFLOW, json.dumps({"jobs": jobs}))
    done = repo.run("init", "--from", WORKFLOW, *options)
    assert (done.returncode, reason in done.stderr, (repo.path / "ci").exists()) == (2, True, False)


def test_an_include_in_our_own_block_is_refused(repo):
    repo.files("linux: {pr: [{matrix: {ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2, include: [{GPU: l4}]}}]}")
    done = repo.run("list")
    assert (done.returncode, "`include` would be an axis" in done.stderr) == (2, True)
