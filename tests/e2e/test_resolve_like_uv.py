"""Plans against `uv pip compile`, on seeded indexes whose packages bound each other tightly."""

import os
import random
import re
import subprocess
import sys

from support.index import Index

CASES = int(os.environ.get("CUMATRIX_RANDOM_CASES", "50"))


def random_case(seed):
    """Return projects and requirements. As in real life, a dependency's bounds move with the releases."""
    rng = random.Random(seed)
    counts = {f"s{seed}p{i}": rng.randint(2, 12) for i in range(rng.randint(3, 6))}
    forms = [">={0}", "<={0}", "<={0}", "=={0}", ">={0},<={1}", ""]
    frames = ["{}{}"] * 5 + ["{}[x]{}", "{}{}; extra == 'x'", "{}{}; sys_platform == 'linux'"]
    projects = {}
    for name, count in counts.items():
        edges = [
            (other, rng.choice(forms), rng.choice(frames), rng.randint(-4, 2), rng.randint(-count, count))
            for other in counts
            if other != name and rng.random() < (0.45 if other > name else 0.08)
        ]
        projects[name] = {}
        for number in range(1, count + 1):
            requires = []
            for other, form, frame, lag, since in edges:
                bound = max(1, min(counts[other], number * counts[other] // count + lag))
                if number >= since:
                    requires.append(frame.format(other, form.format(bound, bound + 1)))
            projects[name][f"{number}.0{'rc1' if rng.random() < 0.07 else ''}"] = {
                "requires": requires,
                "extras": ["x"],
                "tags": ["py3-none-win_amd64" if rng.random() < 0.07 else "py3-none-any"],
            }
    roots = rng.sample(list(counts), rng.randint(1, 3))
    return projects, [name + rng.choice(["", "", "", "[x]"]) for name in roots]


def ours(repo, url, requirements):
    options = [word for requirement in requirements for word in ("--require", requirement)]
    code, plan = repo.json("gate", "--python", "3.12", "--platform", "linux-64", "--index-url", url, *options)
    assert code in (0, 1)
    return {package["name"]: package["version"] for package in plan["cells"][0]["packages"]}


def uvs(repo, url, requirements):
    command = ["uv", "pip", "compile", "-", "--no-config", "--default-index", url, "--only-binary", ":all:"]
    command += ["--python", sys.executable, "--python-version", "3.12", "--python-platform", "linux"]
    text = "\n".join(requirements)
    done = subprocess.run(command, input=text, env=repo.env, text=True, capture_output=True, check=False)
    assert done.returncode == 0 or "No solution found" in done.stderr, done.stderr
    return dict(re.findall(r"^(\w+)==(\S+)", done.stdout, re.MULTILINE))


def test_verdicts_are_those_of_uv_and_so_are_nearly_all_versions(repo):
    cases = [random_case(seed) for seed in range(CASES)]
    solvable, different = 0, []
    with Index({name: releases for projects, _ in cases for name, releases in projects.items()}) as index:
        for seed, (_, requirements) in enumerate(cases):
            mine, theirs = ours(repo, index.url, requirements), uvs(repo, index.url, requirements)
            assert bool(mine) == bool(theirs), f"seed {seed}"
            solvable += bool(mine)
            if mine != theirs:
                different.append(seed)
    print(f"{CASES} indexes, {solvable} solvable; other versions than uv's for seeds {different}")
    assert solvable > CASES / 2
    # After repeated conflicts the two may reorder packages at different moments: see docs/resolution.md.
    assert len(different) <= CASES / 50
