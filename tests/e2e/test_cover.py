import yaml
from support.cells import linux, row

TIER = """
linux:
  pr:
    - { ARCH: amd64, PY_VER: '3.12', CUDA_VER: 12.9.1, GPU: v100 }
    - { ARCH: amd64, PY_VER: '3.12', CUDA_VER: 12.9.1, GPU: l4 }
    - { ARCH: amd64, PY_VER: '3.12', CUDA_VER: 13.0.2, GPU: l4 }
    - { ARCH: amd64, PY_VER: '3.13', CUDA_VER: 12.9.1, GPU: l4 }
"""


def rows_of(repo, *options):
    return [cell["row"] for cell in repo.json("list", *options)[1]["cells"]]


def test_a_tier_is_held_against_the_pairs_that_its_machines_allow(repo):
    assert repo.files(TIER).run("cover").stdout.splitlines() == [
        "pr, linux: 9 of 11 allowed pairs in 4 rows",
        "  of PY_VER, CUDA_VER and GPU",
        "  No row has",
        "    PY_VER 3.13 with CUDA_VER 13.0.2",
        "    PY_VER 3.13 with GPU v100",
        "  2 more rows would hold them all (--rows complete)",
        "  No pair is lost without",
        "    ci/test-matrix.yml:4: amd64 3.12 12.9.1 l4",
        "  3 rows would hold the same pairs (--rows smaller)",
    ]
    repo.run("cover", "--rows", "complete", "--out", "full.yml")
    assert repo.json("cover", "--matrix", "full.yml")[1]["tiers"][0]["missing"] == []


def test_a_cover_block_counts_other_rows_and_can_be_written_out(repo):
    axes = {"PY_VER": ["3.12", "3.13", "3.14"], "CUDA_VER": ["12.9.1", "13.0.2"], "LOCAL_CTK": ["0", "1"]}
    block = {
        "matrix": {"ARCH": ["amd64"], **axes},
        "exclude": [{"PY_VER": "3.14", "LOCAL_CTK": "1"}],
        "cover": 2,
    }
    repo.files(linux(row(LOCAL_CTK="1"), block))
    rows = rows_of(repo)
    assert len(rows) == 6
    assert not any(r["PY_VER"] == "3.14" and r["LOCAL_CTK"] == "1" for r in rows)
    assert repo.json("cover")[1]["tiers"][0]["missing"] == []
    repo.run("cover", "--rows", "current", "--out", "rows.yml")
    assert rows_of(repo, "--matrix", "rows.yml") == rows


def test_rows_are_written_with_their_text_intact(repo):
    odd = row(NOTE="it's: {a}", ENV={"TWO": 'lines\n"here"'})
    assert yaml.safe_load(repo.files(linux(odd)).run("cover", "--rows", "current").stdout) == linux(odd)


def test_a_smaller_tier_loses_nothing_that_diff_calls_coverage(repo):
    axes = {
        "ARCH": ["amd64", "arm64"],
        "PY_VER": ["3.12", "3.13"],
        "CUDA_VER": ["12.9.1", "13.0.2"],
        "LOCAL_CTK": [0, 1],
    }
    repo.files(linux({"matrix": axes}), rules="install: {lib: {when: {cuda_major: 13}, artifact: lib}}")
    repo.run("cover", "--rows", "smaller", "--out", "rows.yml")
    repo.run("list", "--save", "old.json")
    repo.run("list", "--matrix", "rows.yml", "--save", "new.json")
    code, diff = repo.json("diff", "old.json", "new.json")
    assert (code, len(diff["removed"])) == (0, 8)


def test_a_row_counts_with_its_defaults(repo):
    keys = "ARCH: amd64, PY_VER: 3.12, CUDA_VER: 13.0.2"
    block = f"{{matrix: {{{keys}, LOCAL_CTK: [0, 1], OS: [a, b]}}, cover: 1}}"
    repo.files(f"linux: {{pr: [{{{keys}}}, {block}]}}", rules="defaults: {OS: a}")
    cells = repo.json("list")[1]["cells"]
    assert [(cell["row"].get("LOCAL_CTK"), cell["row"]["OS"]) for cell in cells] == [(None, "a"), ("1", "b")]
