"""What users have stored must keep opening. The files under formats/ are never edited: a new version of a
format gets a new folder."""

import json
import shutil

import pytest
from support.repo import ROOT


@pytest.fixture(params=sorted(path.name for path in (ROOT / "tests/e2e/formats").iterdir()))
def stored(repo, request):
    shutil.copytree(ROOT / "tests/e2e/formats" / request.param, repo.path, dirs_exist_ok=True)
    return repo


def test_the_files_and_the_recording_give_the_stored_plan(stored):
    keys = ("id", "row", "runner", "env", "sources", "status", "waived", "packages", "digest")
    old = json.loads((stored.path / "plan.json").read_text())
    code, new = stored.json("plan", "--replay", "recording.json", "--save", "new.json")
    assert code == 0
    assert [[cell[key] for key in keys] for cell in new["cells"]] == [
        [cell[key] for key in keys] for cell in old["cells"]
    ]
    assert stored.run("diff", "plan.json", "new.json").stdout == "No change\n"


def test_the_result_passes_against_its_plan(stored):
    done = stored.run("report", "--plan", "run-plan.json", ".")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Passed: 1 cell (1 passed)")
