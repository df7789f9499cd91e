"""For a build made on Windows or macOS itself, named by CUMATRIX_BUILD."""

import pytest
import scenario
from hosts import Host
from support.repo import BUILD, Repo


def test_the_commands_work_and_repeat_themselves(tmp_path):
    host = Host(BUILD)
    if not host.program("cumatrix").exists():
        pytest.fail(f"there is no build in {BUILD}")
    with scenario.index() as index:
        first, second = (scenario.play(host, Repo(tmp_path / name / "repo"), index.url) for name in "ab")
    assert first == second
