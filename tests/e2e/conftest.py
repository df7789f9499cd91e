import os

import pytest
from support.repo import Repo


def fail_a_skip_under_ci(report):
    """A test skips only for a missing tool, and CI must have them all."""
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI must run every test. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_a_skip_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_a_skip_under_ci((yield))


@pytest.fixture
def repo(tmp_path):
    """An empty repository with a cache of its own."""
    return Repo(tmp_path / "repo")
