"""Our own matrix, planned from the recording of PyPI that scripts/run replays."""

import subprocess
import sys

from support.repo import CUMATRIX, ROOT

RECORDING = ROOT / "data/recording.json"


def test_the_recording_answers_all_that_the_plan_asks(repo):
    """If a change to the resolver fails this, run scripts/record.py."""
    files = [
        f"--{o}={ROOT}/ci/{n}.yml" for o, n in (("matrix", "test-matrix"), ("versions",) * 2, ("rules",) * 2)
    ]
    code, plan = repo.json("plan", *files, "--replay", RECORDING)
    assert code == 0
    waived = [cell for cell in plan["cells"] if cell["status"] != "ready"]
    assert [(cell["row"]["TORCH_VER"], cell["waived"]) for cell in waived] == [
        ("2.10.0", True),
        ("2.11.0", True),
    ]
    # No cuda-core that goes with torch 2.10 has the extra that the rules name.
    assert [bool(cell["problems"][0]["fixes"]) for cell in waived] == [False, True]
    assert all(len(package["sha256"]) == 64 for cell in plan["cells"] for package in cell["packages"])
    assert "://" not in RECORDING.read_text()


def test_uv_takes_the_same_versions(repo):
    command = [sys.executable, ROOT / "scripts/compare_with_uv.py", "--cumatrix", CUMATRIX]
    done = subprocess.run(command, env=repo.env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
