"""Writes a line of JSON for each test of pytest or unittest into the folder that it lies in."""

from __future__ import annotations

import json
import os
import time
from typing import Any

IN_TESTS = "CUMATRIX_IN_TESTS"


def is_within_a_test() -> bool:
    """Tests that a test runs are its own business."""
    return "PYTEST_CURRENT_TEST" in os.environ or IN_TESTS in os.environ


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


def name_of(nodeid: str, location: tuple[str, ...]) -> str:
    """A module that --pyargs finds outside the root folder is missing from its tests' ids."""
    return os.path.basename(location[0]) + nodeid if nodeid.startswith("::") else nodeid


class Session:
    """Writes as it goes, since a suite may well end in os._exit()."""

    def __init__(self, root: str) -> None:
        self.root = root
        name = f"{time.time_ns():020}-{os.getpid()}"
        path = os.path.join(os.path.dirname(__file__), "pytest", name)
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)

    def write(self, name: str, outcome: str, message: str = "", seconds: float = 0) -> None:
        test = {"root": self.root, "name": name, "outcome": outcome, "message": message, "seconds": seconds}
        os.write(self.file, json.dumps(test).encode() + b"\n")


class Counter:
    def __init__(self, config: Any) -> None:
        self.reports: dict[str, list[Any]] = {}
        self.written: set[str] = set()
        self.only_collects = config.option.collectonly
        self.session = Session(str(config.rootdir))
        os.environ[IN_TESTS] = "1"  # A pytest within a test takes PYTEST_CURRENT_TEST away as it ends.

    def write(self, name: str, outcome: str, message: str = "", seconds: float = 0) -> None:
        if not self.only_collects:
            self.written.add(name)
            self.session.write(name, outcome, message, seconds)

    def pytest_runtest_logstart(self, nodeid: str, location: tuple[str, ...]) -> None:
        self.session.write(name_of(nodeid, location), "started")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed and report.nodeid not in self.written:
            self.write(report.nodeid, report.outcome, message_of(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome in ("passed", "failed", "skipped"):
            self.reports.setdefault(report.nodeid, []).append(report)

    def pytest_runtest_logfinish(self, nodeid: str, location: tuple[str, ...]) -> None:
        reports = self.reports.pop(nodeid, [])
        # A test's own report follows those of its subtests.
        telling = [r for r in reports if r.failed] or [r for r in reports if r.when == "call" or r.skipped]
        if telling:
            seconds = round(sum(report.duration for report in reports), 3)
            self.write(name_of(nodeid, location), outcome_of(telling[-1]), message_of(telling[-1]), seconds)

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        for item in getattr(session, "items", []) if exitstatus == 0 else []:
            if (name := name_of(item.nodeid, item.location)) not in self.written:
                self.write(name, "skipped", "pytest did not run it")

    def pytest_unconfigure(self) -> None:
        os.environ.pop(IN_TESTS, None)
        os.close(self.session.file)


def pytest_sessionstart(session: Any) -> None:
    config = session.config
    # A worker's tests reach its controller.
    if not hasattr(config, "workerinput") and not is_within_a_test():
        config.pluginmanager.register(Counter(config))


def write_unittest_result(result: Any, started: list[str]) -> None:
    ended = {name: ("passed", "") for name in started}
    for outcome, tests in (
        ("skipped", result.skipped),
        ("xfailed", result.expectedFailures),
        ("failed", result.failures + result.errors),
    ):
        for test, text in tests:
            ended[test.id()] = outcome, str(text).strip().rpartition("\n")[2]
    session = Session(os.getcwd())
    for name, (outcome, message) in ended.items():
        session.write(name, outcome, message)
    os.close(session.file)


def count_unittest(result_type: Any) -> None:
    """Wraps the methods of unittest.TestResult that its runner calls."""
    started: dict[int, list[str]] = {}  # By result.

    def start_run(result: Any) -> None:
        if not is_within_a_test():
            os.environ[IN_TESTS] = "1"
            started[id(result)] = []

    def start_test(result: Any, test: Any) -> None:
        if id(result) in started:
            started[id(result)].append(test.id())

    def stop_run(result: Any) -> None:
        if (names := started.pop(id(result), None)) is not None:
            os.environ.pop(IN_TESTS, None)
            # A runner that adds up its workers' results never names the tests that passed.
            if result.testsRun <= len(names):
                write_unittest_result(result, names)

    def wrap(name: str, note: Any) -> None:
        original = getattr(result_type, name)

        def method(*arguments: Any, **options: Any) -> Any:
            note(*arguments, **options)
            return original(*arguments, **options)

        setattr(result_type, name, method)

    wrap("startTestRun", start_run)
    wrap("startTest", start_test)
    wrap("stopTestRun", stop_run)
