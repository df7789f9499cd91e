import random
import subprocess

import pytest
from support.cells import built_for
from support.index import Index

PINS = """
pins:
  - { file: pixi.toml, toml: variants.cuda, contains: '{versions.cuda.build.version:series}.*' }
  - { file: env.yml, yaml: jobs.image, equals: 'cuda:{versions.cuda.build.version}' }
  - { file: Dockerfile, pattern: 'CUDA=(\\S+)', equals: '{versions.cuda.build.version}' }
  - { file: pixi.toml, toml: variants.python, equals: 'py{versions.python.supported}' }
"""
TORCH = """
indexes: { torch: { url: 'http://127.0.0.1:9/{TORCH_CUDA}' } }
install:
  toolkit: { require: 'cuda-toolkit=={cuda_series}.*' }
  torch: { when: { TORCH_VER: '*' }, require: 'torch=={TORCH_VER}+{TORCH_CUDA}', index: torch }
"""


def snapshot(repo):
    return {str(p.relative_to(repo.path)): p.read_bytes() for p in repo.path.rglob("*") if p.is_file()}


def rows(repo, *keys):
    return [tuple(cell["row"].get(key) for key in keys) for cell in repo.json("list")[1]["cells"]]


def write_random_files(repo, seed):
    """The same rows in a style of this seed's own."""
    pick = random.Random(seed).choice

    def q(text):
        return pick(["'{}'", '"{}"', "{}"]).format(text)

    def note():
        return pick(["", "", "  # 13.0.2 né 3.13"])

    lines = ["# 13.0.2 ✓", "linux:", "  pr:"]
    dash = pick(["  - ", "    - "])
    inner = " " * len(dash)
    for gpu, python, cuda in [("l4", "3.12", "13.0.2"), ("l4", "3.13", "12.9.1"), ("t4", "3.13", "13.0.2")]:
        keys = ["ARCH: amd64", f"PY_VER: {q(python)}", f"CUDA_VER: {q(cuda)}", f"GPU: {gpu}", "NOTE: 13.0.2"]
        flow = f"{dash}{{ {pick([', ', ',   ']).join(keys)} }}{note()}"
        lines += pick([[flow], [dash + keys[0], *(inner + key + note() for key in keys[1:])]])
        lines += pick([[], [""], ["    # - { PY_VER: 3.13 }"]])
    pythons = pick([f" [{q('3.12')}, {q('3.13')}]", f"\n{inner}    - {q('3.12')}\n{inner}    - {q('3.13')}"])
    lines += [
        dash + "matrix:",
        f"{inner}  ARCH: arm64",
        f"{inner}  CUDA_VER: [{q('13.0.2')}]",
        f"{inner}  PY_VER:{pythons}",
    ]
    supported = pick([f" [{q('3.12')}, {q('3.13')}]", f"\n  - {q('3.12')}\n  - {q('3.13')}{note()}"])
    variants = pick(['["py3.12", "py3.13"]', "[\n  'py3.12',\n  'py3.13',  # é\n]"])
    build = f"{{ version: {q('13.0.2')} }}{note()}"
    texts = {
        "ci/test-matrix.yml": "\n".join(lines),
        "ci/versions.yml": f"cuda:\n  build: {build}\npython:\n  supported:{supported}",
        "pixi.toml": f'[variants]\ncuda = ["é", "12.*", "13.0.*"]\npython = {variants}',
        "env.yml": f"jobs:\n  - image: {q('cuda:13.0.2')}",
        "Dockerfile": "ENV CUDA=13.0.2",
    }
    for name, text in texts.items():
        text = pick(["", "", "\ufeff"]) + text + pick(["\n", ""])
        repo.write(name, text.replace("\n", pick(["\n", "\r\n"])).encode())
    repo.files(rules=PINS)


@pytest.mark.parametrize("seed", range(15))
def test_there_and_back_restores_the_bytes_and_the_patch_does_the_same(repo, seed):
    write_random_files(repo, seed)
    start = snapshot(repo)
    trips = [
        (
            ["cuda", "13.10.0"],
            ["cuda", "13.0.2"],
            "CUDA_VER",
            ["13.10.0", "12.9.1", "13.10.0", "13.10.0", "13.10.0"],
        ),
        (
            ["python", "3.14"],
            ["python", "3.14", "--drop"],
            "PY_VER",
            ["3.12", "3.13", "3.13", "3.14", "3.14", "3.12", "3.13", "3.14"],
        ),
    ]
    for there, back, key, expected in trips:
        for arguments in (there, back):
            before = snapshot(repo)
            assert (
                repo.run("bump", *arguments, "--no-check", "--dry-run", "--out", "../patch").returncode == 0
            )
            assert snapshot(repo) == before
            assert repo.run("bump", *arguments, "--no-check").returncode == 0
            after = snapshot(repo)
            if arguments is there:
                assert rows(repo, key) == [(value,) for value in expected]
                assert repo.run("lint").returncode == 0
            for direction, result in ((["--reverse"], before), ([], after)):
                subprocess.run(
                    ["git", "apply", "--whitespace=nowarn", *direction, "../patch"], cwd=repo.path, check=True
                )
                assert snapshot(repo) == result
        assert snapshot(repo) == start


def test_a_new_python_keeps_the_columns(repo):
    repo.files("linux:\n  pr:\n    - { PY_VER: '3.14',  ARCH: amd64, CUDA_VER: 13.0.2 }\n")
    repo.run("bump", "python", "3.14t", "--no-check")
    assert (
        (repo.path / "ci/test-matrix.yml")
        .read_text()
        .endswith(
            "    - { PY_VER: '3.14',  ARCH: amd64, CUDA_VER: 13.0.2 }\n"
            "    - { PY_VER: '3.14t', ARCH: amd64, CUDA_VER: 13.0.2 }\n"
        )
    )


def test_a_toolkit_replaces_the_pin_of_its_major_in_either_schema(repo):
    repo.files(
        "linux: {pr: [{matrix: {ARCH: amd64, PY_VER: 3.12, CUDA_VER: [12.6.3, 12.9.1, 13.0.2]}}]}",
        """
        schema_version: 2
        cuda:
          bindings:
            package_roots:
              old: { toolkit_version: 12.9.1, release_status: maintenance }
              new: { toolkit_version: 13.0.2, release_status: current }
        """,
    )
    assert repo.run("bump", "cuda", "12.9.2", "--no-check").returncode == 0
    assert rows(repo, "CUDA_VER") == [("12.6.3",), ("12.9.2",), ("13.0.2",)]
    assert "old: { toolkit_version: 12.9.2," in (repo.path / "ci/versions.yml").read_text()


def test_a_new_torch_takes_its_variant_and_toolkit_along(repo):
    line = "    - {{ ARCH: amd64, PY_VER: 3.12, CUDA_VER: {}, ENV: {{ TORCH_VER: {}, TORCH_CUDA: {} }} }}\n"
    stays = line.format("12.6.3", "2.12.1", "cu126") + line.format("13.0.2", "2.9.1", "cu130")
    repo.files(
        "linux:\n  nightly:\n" + stays + line.format("13.0.2", "2.12.1", "cu130"),
        "torch: {version: 2.12.1}",
        TORCH,
    )
    torch = {"torch": {"2.15.0+cu132": {"requires": ["cuda-toolkit==13.2.2"]}}}
    with (
        Index({"cuda-toolkit": {"12.6.3": {}, "13.0.2": {}, "13.2.2": {}}}) as index,
        Index(torch) as variants,
    ):
        done = repo.run(
            "bump", "torch", "2.15.0", "--index-url", index.url, "--index", f"torch={variants.url}"
        )
    assert done.returncode == 0, done.stderr
    assert "ci/test-matrix.yml:3: stays at torch 2.12.1" in done.stderr
    assert snapshot(repo)["ci/test-matrix.yml"].decode() == "linux:\n  nightly:\n" + stays + line.format(
        "13.2.2", "2.15.0", "cu132"
    )
    assert snapshot(repo)["ci/versions.yml"] == b"torch: {version: 2.15.0}"


def test_a_bump_that_blocks_a_cell_writes_nothing(repo):
    repo.files(
        "linux:\n  pr:\n    - { ARCH: amd64, PY_VER: 3.14, CUDA_VER: 13.0.2 }\n",
        rules="install: {lib: {require: lib}}",
    )
    start = snapshot(repo)
    with Index({"lib": {"1.0": built_for("314")}}) as index:
        done = repo.run("bump", "python", "3.15", "--index-url", index.url)
    assert (done.returncode, snapshot(repo)) == (1, start)
    assert "no wheel for cp315" in done.stderr


@pytest.mark.parametrize(
    ("matrix", "reason"),
    [
        (
            b"linux: {pr: [{ARCH: amd64, PY_VER: 3.12, CUDA_VER: &v 13.0.2, NOTE: *v}]}",
            "without changing other rows",
        ),
        ("linux: {pr: [{ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2}]}".encode("utf-16"), "only UTF-8"),
    ],
)
def test_a_file_that_cannot_be_edited_exactly_is_left_alone(repo, matrix, reason):
    start = snapshot(repo.files(matrix, "cuda: {build: {version: 13.0.2}}"))
    done = repo.run("bump", "cuda", "13.3.0", "--no-check")
    assert (done.returncode, snapshot(repo)) == (2, start)
    assert reason in done.stderr


def test_a_toolkit_that_could_replace_two_versions_needs_from(repo):
    repo.files(
        "linux: {pr: [{matrix: {ARCH: amd64, PY_VER: 3.12, CUDA_VER: [13.0.2, 13.3.0]}}]}",
        "cuda: {build: {version: 13.3.0}}",
    )
    assert "say which with --from" in repo.run("bump", "cuda", "13.0.3", "--no-check").stderr
    repo.run("bump", "cuda", "13.0.3", "--from", "13.0.2", "--no-check")
    assert rows(repo, "CUDA_VER") == [("13.0.3",), ("13.3.0",)]


EXCLUDES = """\
linux:
  pr:
    - matrix: { ARCH: [amd64, arm64], PY_VER: [3.13, 3.14], CUDA_VER: [12.9.1, 13.0.2] }
      exclude:
        - { PY_VER: '3.14', CUDA_VER: 12.9.1 }
        - PY_VER: [3.13, 3.14]
          ARCH: arm64
"""


def test_a_new_python_takes_over_the_excludes_and_leaves_with_them(repo):
    start = snapshot(repo.files(EXCLUDES))
    assert repo.run("bump", "python", "3.15", "--no-check").returncode == 0
    assert [row for row in rows(repo, "PY_VER", "ARCH", "CUDA_VER") if row[0] == "3.15"] == [
        ("3.15", "amd64", "13.0.2")
    ]
    assert repo.run("bump", "python", "3.15", "--drop", "--no-check").returncode == 0
    assert snapshot(repo) == start


def test_an_exclude_that_cannot_be_copied_is_named(repo):
    repo.files(EXCLUDES[: EXCLUDES.index("exclude")] + "exclude: [{ PY_VER: 3.14, ARCH: arm64 }]")
    done = repo.run("bump", "python", "3.15", "--no-check")
    assert (done.returncode, "ci/test-matrix.yml:4: this exclude is not copied" in done.stderr) == (0, True)


def test_a_preview_python_is_promoted_with_the_rows_that_it_lacks(repo):
    line = "    - {{ ARCH: amd64, PY_VER: {}, CUDA_VER: 13.0.2, GPU: {} }}\n".format
    matrix = "linux:\n  pr:\n" + line("3.14", "l4") + line("3.14", "t4") + line("3.15", "l4")
    repo.files(matrix, "python: {supported: [3.14]}")
    assert repo.run("bump", "python", "3.15", "--no-check").returncode == 0
    assert rows(repo, "PY_VER", "GPU") == [("3.14", "l4"), ("3.14", "t4"), ("3.15", "t4"), ("3.15", "l4")]
    assert snapshot(repo)["ci/versions.yml"] == b"python: {supported: [3.14, 3.15]}"
    again = repo.run("bump", "python", "3.15", "--no-check")
    assert (again.returncode, "add --from 3.14" in again.stderr) == (2, True)
    assert repo.run("bump", "python", "3.15", "--from", "3.14", "--no-check").stderr == "Nothing to change\n"


def test_dropping_a_python_says_what_goes_with_it_and_what_stays(repo):
    line = "    - {{ ARCH: {}, PY_VER: {}, CUDA_VER: 12.9.1, GPU: {} }}\n".format
    repo.files(
        "linux:\n  pr:\n"
        + line("amd64", "3.13", "v100")
        + line("amd64", "3.13.1", "l4")
        + line("arm64", "3.13", "l4")
    )
    assert repo.run("bump", "python", "3.13", "--drop", "--no-check").stderr.splitlines()[1:-1] == [
        "pr on linux-64 has no row left with GPU v100",
        "pr on linux-aarch64 has no row left",
        "the rows of PY_VER 3.13.1 stay; bump them by that name",
    ]


def test_a_new_major_names_the_command_that_moves_the_previous_one(repo):
    repo.files(
        "linux: {pr: [{matrix: {ARCH: amd64, PY_VER: 3.12, CUDA_VER: [12.9.1, 13.3.0]}}]}",
        "cuda: {build: {version: 13.3.0}, prev_build: {version: 12.9.1}}",
    )
    advice = repo.run("bump", "cuda", "14.0.0", "--no-check").stderr.splitlines()[-2]
    assert repo.run(*advice.split(": cumatrix ")[1].split(), "--no-check").returncode == 0
    assert rows(repo, "CUDA_VER") == [("13.3.0",), ("14.0.0",)]
    assert (
        snapshot(repo)["ci/versions.yml"]
        == b"cuda: {build: {version: 14.0.0}, prev_build: {version: 13.3.0}}"
    )


def test_a_pin_can_name_its_files_by_a_glob(repo):
    repo.files(
        "linux: {pr: [{ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2}]}",
        "cuda: {build: {version: 13.0.2}}",
        "pins: { file: '*/pixi.toml', toml: cuda, equals: '{versions.cuda.build.version}' }",
    )
    assert "*/pixi.toml does not exist" in repo.run("lint").stdout
    pins = [repo.write("a/pixi.toml", "cuda = '13.0.2'"), repo.write("b/pixi.toml", "cuda = '12.9.1'")]
    assert "b/pixi.toml:1: error: this pin is 12.9.1" in repo.run("lint").stdout
    assert repo.run("bump", "cuda", "13.3.0", "--no-check").returncode == 0
    assert [pin.read_text() for pin in pins] == ["cuda = '13.3.0'"] * 2


def test_a_pattern_must_single_out_the_value_and_an_odd_value_is_not_overwritten_in_silence(repo):
    pin = "pins: {file: Dockerfile, pattern: '(ARG|ENV) CUDA=(.+)', equals: '{versions.cuda.build.version}'}"
    repo.files(EXCLUDES, "cuda: {build: {version: 13.0.2}}", pin)
    repo.write("Dockerfile", "ARG CUDA=13.0.2\nENV CUDA=12.9.1\n")
    start = snapshot(repo)
    done = repo.run("bump", "cuda", "13.1.0", "--no-check")
    assert (done.returncode, "the pattern has 2 groups" in done.stderr, snapshot(repo)) == (2, True, start)
    done = repo.files(rules=pin.replace("(ARG", "(?:ARG")).run("bump", "cuda", "13.1.0", "--no-check")
    assert "Dockerfile:2: 12.9.1 was not the old pin, and becomes 13.1.0 too" in done.stderr


@pytest.mark.parametrize(
    ("pattern", "cells", "note"), [("!=13.0.2", 3, False), ("==13.0.2", 3, False), ("13.0.*", 4, True)]
)
def test_an_exclude_follows_the_toolkit_or_the_new_count_is_told(repo, pattern, cells, note):
    block = {"matrix": {"ARCH": "amd64", "PY_VER": ["3.12", "3.13"], "CUDA_VER": ["12.9.1", "13.0.2"]}}
    repo.files({"linux": {"pr": [{**block, "exclude": [{"PY_VER": "3.12", "CUDA_VER": pattern}]}]}})
    done = repo.run("bump", "cuda", "13.1.0", "--no-check")
    assert (len(rows(repo)), "pr on linux-64 goes from 3 cells to 4" in done.stderr) == (cells, note)
    done = repo.run("bump", "cuda", "13.1.0", "--from", "12.9.1", "--no-check")
    assert (done.returncode, "this block has CUDA_VER 13.1.0 already" in done.stderr) == (2, True)


def test_an_exclude_that_treats_the_new_python_otherwise_is_pointed_out(repo):
    repo.files(EXCLUDES.replace("'3.14'", "'3.14*'"))
    done = repo.run("bump", "python", "3.15", "--no-check")
    assert "ci/test-matrix.yml:3: this block has 1 cell of 3.14 and 2 of 3.15" in done.stderr


def test_a_torch_moves_its_own_series_and_a_python_not_onto_another(repo):
    axes = {"ARCH": "amd64", "PY_VER": "3.12", "CUDA_VER": "13.0.2", "TORCH_VER": ["2.9.1", "2.12.1"]}
    repo.files({"linux": {"pr": [{"matrix": axes}]}}, "python: {supported: [3.12, 3.13]}")
    assert repo.run("bump", "torch", "2.9.2", "--no-check").returncode == 0
    assert rows(repo, "TORCH_VER") == [("2.9.2",), ("2.12.1",)]
    assert repo.run("bump", "python", "3.13", "--from", "3.12", "--move", "--no-check").returncode == 2


PLAIN_ROWS = """linux:
  pr:
    - { ARCH: amd64, PY_VER: '3.14', CUDA_VER: 12.9.1, GPU: l4 }
    - { ARCH: amd64, PY_VER: '3.14', CUDA_VER: 13.0.2, GPU: l4 }
    - { ARCH: amd64, PY_VER: '3.14', CUDA_VER: 13.0.2, GPU: t4 }
"""
AXES = "{ ARCH: amd64, PY_VER: ['3.13', '3.14'], CUDA_VER: [12.9.1, 13.0.2], GPU: [l4, t4] }"
BLOCKS = [
    f"linux:\n  pr:\n    - matrix: {AXES}\n",
    f"linux:\r\n  pr:\r\n    - matrix: {AXES}",
    f"linux:\n  pr:\n    - matrix: {AXES}\n      exclude:\n        - {{ PY_VER: '3.13', GPU: t4 }}\n",
    f"linux:\n  pr:\n    - matrix: {AXES}\n      exclude: [{{ PY_VER: '3.13', GPU: t4 }}]\n",
    f"linux:\n  pr:\n    - {{ matrix: {AXES} }}\n",
]
WITH_CUDA_13 = [("3.15", "13.0.2", "l4"), ("3.15", "13.0.2", "t4")]


def gained_rows(repo, *arguments):
    before = rows(repo, "PY_VER", "CUDA_VER", "GPU")
    done = repo.run("bump", *arguments)
    assert done.returncode == 0, done.stderr
    after = rows(repo, "PY_VER", "CUDA_VER", "GPU")
    assert set(before) <= set(after)
    return sorted(set(after) - set(before)), done.stderr


@pytest.mark.parametrize("matrix", [PLAIN_ROWS, *BLOCKS])
def test_a_selector_limits_the_rows_that_are_copied(repo, matrix):
    repo.write("ci/test-matrix.yml", matrix.encode())
    assert gained_rows(repo, "python", "3.15", "--where", "cuda_major=13", "--no-check")[0] == WITH_CUDA_13


def test_a_tier_that_shares_its_axes_is_left_as_it_was(repo):
    repo.files(f"linux:\n  pr:\n    - matrix: &axes {AXES}\n  nightly:\n    - matrix: *axes\n")
    assert repo.run("bump", "python", "3.15", "--tier", "nightly", "--no-check").returncode == 0
    cells = repo.json("list", "--where", "PY_VER=3.15")[1]["cells"]
    assert [cell["tier"] for cell in cells] == ["nightly"] * 4


SHARED_ROWS = """linux:
  pr:
    - &one { ARCH: amd64, PY_VER: '3.14', CUDA_VER: 13.0.2, ENV: &env { A: b } }
    - { <<: *one, GPU: t4 }  # }
    - GPU: l4
      <<: [*one]
  nightly:
    - *one
    - { ARCH: amd64, PY_VER: '3.13', CUDA_VER: 13.0.2 }
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_rows_that_take_their_python_from_an_anchor_are_copied_and_dropped(repo, line_end):
    repo.files(SHARED_ROWS.replace("\n", line_end).encode())
    assert repo.run("bump", "python", "3.15", "--no-check").returncode == 0
    copies = """    - { ARCH: amd64, PY_VER: '3.15', CUDA_VER: 13.0.2, ENV: { A: b } }
    - { <<: *one, PY_VER: '3.15', GPU: t4 }  # }
    - GPU: l4
      <<: [*one]
      PY_VER: '3.15'
  nightly:
    - *one
    - { <<: *one, PY_VER: '3.15' }
"""
    added = SHARED_ROWS.replace("  nightly:\n    - *one\n", copies).replace("\n", line_end).encode()
    assert snapshot(repo)["ci/test-matrix.yml"] == added
    refused = repo.run("bump", "python", "3.14", "--drop", "--no-check")
    assert (refused.returncode, "ci/test-matrix.yml:3: error: other rows" in refused.stderr) == (2, True)
    for python in ("3.15", "3.14"):
        assert repo.run("bump", "python", python, "--drop", "--no-check").returncode == 0
    assert rows(repo, "PY_VER") == [("3.13",)]


def test_a_block_that_is_copied_whole_has_excludes_that_need_no_look(repo):
    axes = "{ ARCH: [amd64, arm64], PY_VER: 3.14, CUDA_VER: 13.0.2 }"
    repo.files(f"linux:\n  pr:\n    - matrix: {axes}\n      exclude: [{{ ARCH: arm64 }}]\n")
    assert "excludes" not in repo.run("bump", "python", "3.15", "--no-check").stderr
    assert rows(repo, "PY_VER", "ARCH") == [("3.14", "amd64"), ("3.15", "amd64")]


def test_a_pin_stays_while_rows_outside_the_selection_have_it(repo):
    repo.files(PLAIN_ROWS, versions="cuda: { build: { version: 13.0.2 } }")
    done = repo.run("bump", "cuda", "13.3.0", "--where", "GPU=t4", "--no-check")
    assert rows(repo, "CUDA_VER") == [("12.9.1",), ("13.0.2",), ("13.3.0",)]
    assert "ci/versions.yml keeps 13.0.2" in done.stderr
    assert b"13.0.2" in snapshot(repo)["ci/versions.yml"]
    assert repo.run("bump", "cuda", "13.3.0", "--where", "cuda_major=12", "--no-check").returncode == 2


def test_rows_that_share_a_line_are_selected_one_by_one(repo):
    row = "ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2"
    repo.files(f"linux: {{pr: [{{{row}}}, {{{row}, GPU: t4}}]}}")
    assert repo.run("bump", "cuda", "13.3.0", "--where", "GPU=t4", "--no-check").returncode == 0
    assert rows(repo, "CUDA_VER", "GPU") == [("13.0.2", None), ("13.3.0", "t4")]


def test_a_part_of_a_block_can_be_dropped_but_not_moved(repo):
    repo.files(BLOCKS[0])
    done = repo.run("bump", "cuda", "13.3.0", "--where", "GPU=t4", "--no-check")
    assert (done.returncode, "selects a part of this block" in done.stderr) == (2, True)
    assert repo.run("bump", "python", "3.13", "--drop", "--where", "GPU=t4", "--no-check").returncode == 0
    assert set(rows(repo, "PY_VER", "GPU")) == {("3.13", "l4"), ("3.14", "l4"), ("3.14", "t4")}


@pytest.mark.parametrize("matrix", [PLAIN_ROWS, BLOCKS[0], BLOCKS[0] + "      cover: 3\n"])
def test_blocked_rows_can_be_left_out_and_are_named(repo, matrix):
    repo.files(matrix, rules="install: {lib: {require: 'lib=={cuda_major}.*'}}")
    with Index({"lib": {"12.0": built_for("313", "314"), "13.0": {}}}) as index:
        options = ("--skip-blocked", "--index-url", index.url)
        start = snapshot(repo)
        assert repo.run("bump", "python", "3.15", "--where", "CUDA_VER=99.*", *options).returncode == 2
        assert (repo.run("bump", "cuda", "14.0.0", *options).returncode, snapshot(repo)) == (1, start)
        gained, said = gained_rows(repo, "python", "3.15", *options)
    assert gained == WITH_CUDA_13
    assert "left out pr-linux-amd64-py3.15-cuda12.9.1-l4-" in said


@pytest.mark.parametrize("versions", ["", "python: { supported: ['3.10', '3.9', '3.14t'] }"])
def test_a_pin_can_follow_the_oldest_python(repo, versions):
    repo.files(
        "linux: {pr: [{matrix: {ARCH: amd64, PY_VER: ['3.10', '3.9', 3.14t], CUDA_VER: 13.0.2}}]}",
        versions=versions,
        rules="pins: {file: '*/pyproject.toml', toml: project.requires-python, equals: '>={oldest_python}'}",
    )
    files = [repo.write(f"{name}/pyproject.toml", "[project]\nrequires-python = '>=3.9'\n") for name in "ab"]
    assert "this pin" not in repo.run("lint").stdout
    assert repo.run("bump", "python", "3.9", "--drop", "--no-check").returncode == 0
    assert {file.read_text() for file in files} == {"[project]\nrequires-python = '>=3.10'\n"}
    files[0].write_text("[project]\nrequires-python = '>=3.9'\n")
    assert "makes it >=3.10" in repo.run("lint").stdout
