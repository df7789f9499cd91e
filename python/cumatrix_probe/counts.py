"""A pytest plugin that writes a line of JSON for each test into the folder that it lies in."""

from __future__ import annotations

import json
import os
import time
from typing import Any


def message_of(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return str(report.wasxfail)
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1]).removeprefix("Skipped: ")
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message) if crash else str(report.longrepr or "").strip().rpartition("\n")[2]


def outcome_of(report: Any) -> str:
    ran = report.skipped and hasattr(report, "wasxfail") and not report.wasxfail.startswith("[NOTRUN]")
    return "xfailed" if ran else str(report.outcome)


class Counter:
    """Writes as it goes, since a suite may well end in os._exit()."""

    def __init__(self, config: Any) -> None:
        self.reports: dict[str, list[Any]] = {}
        self.written: set[str] = set()
        self.root = str(config.rootdir)
        self.only_collects = config.option.collectonly
        name = f"{time.time_ns():020}-{os.getpid()}"
        path = os.path.join(os.path.dirname(__file__), "pytest", name)
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)

    def write(self, name: str, outcome: str, message: str = "", seconds: float = 0) -> None:
        if self.only_collects:
            return
        self.written.add(name)
        test = {"root": self.root, "name": name, "outcome": outcome, "message": message, "seconds": seconds}
        os.write(self.file, json.dumps(test).encode() + b"\n")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed and report.nodeid not in self.written:
            self.write(report.nodeid, report.outcome, message_of(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome in ("passed", "failed", "skipped"):
            self.reports.setdefault(report.nodeid, []).append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports = self.reports.pop(nodeid, [])
        # A test's own report follows those of its subtests.
        telling = [r for r in reports if r.failed] or [r for r in reports if r.when == "call" or r.skipped]
        if telling:
            seconds = round(sum(report.duration for report in reports), 3)
            self.write(nodeid, outcome_of(telling[-1]), message_of(telling[-1]), seconds)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        for item in getattr(session, "items", []) if exitstatus == 0 else []:
            if item.nodeid not in self.written:
                self.write(item.nodeid, "skipped", "pytest did not run it")

    def pytest_unconfigure(self) -> None:
        os.close(self.file)


def pytest_sessionstart(session: Any) -> None:
    config = session.config
    # A worker's tests reach its controller, and a pytest that a test starts is that test's business.
    if not hasattr(config, "workerinput") and "PYTEST_CURRENT_TEST" not in os.environ:
        config.pluginmanager.register(Counter(config))
