from support.cells import built_for, linux, row
from support.index import Index

RULES = "install: {lib: [{when: {cuda_vs_build: same}, artifact: lib}, {require: lib}]}"


def listed(repo, name, rows, build="13.0.2"):
    repo.files(linux(*rows), f"cuda: {{build: {{version: {build}}}}}", RULES)
    assert repo.run("list", "--format", "json", "--out", name).returncode == 0
    return name


def test_a_pin_that_moves_without_its_rows_loses_coverage(repo):
    old = listed(repo, "old", [row()])
    half = listed(repo, "half", [row()], build="13.3.0")
    whole = listed(repo, "whole", [row(cuda="13.3.0")], build="13.3.0")
    code, diff = repo.json("diff", old, half)
    assert (code, diff["coverage_lost"]) == (1, ["pr, linux-64, Python 3.12: no cell tests lib from main"])
    assert [(c["subject"], c["before"], c["after"]) for c in diff["sources"]] == [
        ("lib", "main", "published")
    ]
    code, diff = repo.json("diff", old, whole)
    assert (code, diff["added"], diff["removed"], len(diff["renamed"])) == (0, [], [], 1)
    assert repo.run("diff", old, old).stdout == "No change\n"


def test_only_the_last_cell_of_a_python_is_coverage(repo):
    old = listed(repo, "old", [row(GPU="l4"), row(GPU="t4"), row("3.13")])
    assert repo.run("diff", old, listed(repo, "new", [row(GPU="l4"), row("3.13")])).returncode == 0
    done = repo.run("diff", old, listed(repo, "new", [row(GPU="l4"), row("3.14")]), "--format", "markdown")
    assert done.returncode == 1
    assert "Python 3.13: no cell is left" in done.stdout


def test_two_plans_show_what_changed_upstream(repo):
    repo.files(linux(row("3.12"), row("3.13")))

    def planned(name, projects):
        with Index(projects) as index:
            repo.run("plan", "--require", "app", "--index-url", index.url, "--format", "json", "--out", name)
        return name

    old = planned("old", {"app": {"1.0": {}}})
    new = planned("new", {"app": {"2.0": {"requires": ["lib"]}}, "lib": {"1.0": built_for("312")}})
    code, diff = repo.json("diff", old, new)
    assert code == 1
    assert [(c["subject"], c["before"], c["after"]) for c in diff["packages"]] == [
        ("app", "1.0", "2.0"),
        ("lib", "", "1.0"),
    ]
    assert [(c["before"], c["after"]) for c in diff["verdicts"]] == [("ready", "blocked")]
    assert ["py3.13" in blocked["id"] for blocked in diff["newly_blocked"]] == [True]
    assert [repo.run("diff", *pair).returncode for pair in ((new, new), (new, old), (old, "absent"))] == [
        0,
        0,
        2,
    ]


def test_every_change_of_the_rules_shows_and_a_lost_command_is_lost_coverage(repo):
    def diff_to(rules):
        for name, text in (("old", "steps: [{id: t, run: pytest}]"), ("new", rules)):
            repo.files(linux(), rules=text).run("list", "--format", "json", "--out", name)
        return repo.json("diff", "old", "new")

    code, diff = diff_to("""
        install: { lib: { require: numpy==1 } }
        constraints: scipy<2
        fields: { container: x }
        allow_failure: { when: { os: linux }, reason: r, until: 2999-01-01 }
        steps: [{ id: t, install: lib, run: pytest, timeout: 5m }]
    """)
    assert (code, {change["subject"]: change["after"] for change in diff["jobs"]}) == (
        0,
        {
            "allowed failure": "until 2999-01-01",
            "constraint scipy<2": "holds",
            "field container": "x",
            "step t: install lib": "numpy==1",
            "step t: timeout": "5 min 0 s",
        },
    )
    code, diff = diff_to("{install: {lib: {require: numpy}}, steps: [{id: t, install: lib}]}")
    assert (code, diff["coverage_lost"]) == (
        1,
        ["pr, linux-64, Python 3.12: no cell tests anything beyond the install"],
    )
