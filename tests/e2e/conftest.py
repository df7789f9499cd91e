import pytest
from support.repo import Repo


@pytest.fixture
def repo(tmp_path):
    """An empty repository with a cache of its own."""
    return Repo(tmp_path / "repo")
