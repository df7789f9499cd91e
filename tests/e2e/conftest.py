import os

import pytest
from support.repo import Repo


def fail_a_skip_under_ci(report):
    """CI must have every tool. But no package brings what the kernel forbids, as in most containers."""
    if report.skipped and os.environ.get("CI") and "the kernel forbids" not in report.longrepr[-1]:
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
