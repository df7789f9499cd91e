"""`run` imports each wheel under test with only what it declares, and with odd values of its variables."""

import json
import platform
import subprocess
import sys
import sysconfig

import pytest
from support.index import Index, write_wheels
from support.machine import Runner

UNDECLARED = "does not import with only what it declares"
PROJECTS = {
    "arrays": {"1.0": {}},
    "frames": {"1.0": {"extras": ["fast"], "requires": ["arrays; extra == 'fast'"]}},
    "space-base": {"1.0": {"contents": {"space/base/__init__.py": "import os; int(os.getenv('THEIRS', 0))"}}},
    "symbols": {"1.0": {}},
    "torch": {"2.11.0": {"requires": ["symbols"], "contents": {"torch/__init__.py": "import symbols"}}},
}
EXTENSION = """
#include <Python.h>
static int start(PyObject* module) {
  PyObject* names = PyModule_GetDict(module);
  PyObject* os = PyImport_ImportModule("os");
  PyObject* value = PyObject_CallMethod(os, "getenv", "ss", "APP_NATIVE", "0");
  if (PyUnicode_GetLength(value) == 0) abort();
  return PyDict_SetItemString(names, "value", value);
}
static PyModuleDef_Slot slots[] = {{Py_mod_exec, start}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", .m_slots = slots};
PyMODINIT_FUNC PyInit_native(void) { return PyModuleDef_Init(&definition); }
"""


@pytest.fixture
def runner(tmp_path):
    runner = Runner(tmp_path)
    with Index(PROJECTS) as index:
        runner.env["PIP_INDEX_URL"] = index.url
        yield runner


def run_wheels(runner, wheels, rules=None, options=()):
    """The tests have every package of the index, and import each wheel."""
    write_wheels(runner.path / "dist", {name: {"1.0": release} for name, release in wheels.items()})
    install = {name: {"artifact": name} for name in wheels} | {"tests": {"require": list(PROJECTS)}}
    steps = [{"id": "test", "install": list(install), "run": f"python -c 'import {', '.join(wheels)}'"}]
    runner.plan({"install": install, "steps": steps, **(rules or {})}, options=["--wheels", "dist"])
    done = runner.run_plan("--wheels", "dist", "--python", sys.executable, *options)
    assert done.result, done.stderr
    done.trials = {trial.pop("package"): trial for trial in done.result.get("import_trials", [])}
    return done


def wheel(name, code, *requires, files=None):
    extras = [line.split("'")[-2] for line in requires if "extra ==" in line]
    contents = {f"{name}/__init__.py": code, **(files or {})}
    return {name: {"contents": contents, "requires": list(requires), "extras": extras}}


def test_what_is_declared_in_any_way_will_do(runner):
    spaces = {"space/own/__init__.py": "import space.base", "tests/__init__.py": "import arrays"}
    done = run_wheels(
        runner,
        wheel("direct", "import arrays, importlib.metadata as m; m.version('arrays')", "arrays")
        | wheel("extra", "import arrays", "frames[fast]; extra == 'cu13'", "absent; extra == 'cu12'")
        | wheel("optional", "try: import arrays\nexcept ImportError: pass")
        | wheel("spaced", "", "space-base", files=spaces | {"conftest.py": "import arrays"}),
    )
    assert (done.returncode, done.result.get("warnings")) == (0, None), done.stdout
    assert done.trials == {"direct": {}, "extra": {}, "optional": {}, "spaced": {}}


def test_what_only_the_tests_bring_fails_the_cell(runner):
    hidden = "try: import arrays\nexcept ImportError: arrays = None\narrays.__name__"
    wheels = (
        wheel(
            "app", "import arrays", "frames", "arrays; extra == 'test-cu13'", "app[test-cu13]; extra == 'all'"
        )
        | wheel("hidden", hidden, "arrays; sys_platform == 'win32'")
        | wheel("spaced", "", files={"space/own/__init__.py": "import space.base"})
        | wheel("unused", "", files={"second/__init__.py": "import nowhere"})
    )
    done = run_wheels(runner, wheels)
    assert (done.returncode, done.result["steps"][0]["outcome"]) == (1, "passed")
    assert [name for name in wheels if f"{name} {UNDECLARED}" in done.stdout] == list(wheels)
    assert (
        f"  app {UNDECLARED}: import app: ModuleNotFoundError: No module named 'arrays'\n"
        "  fix: add arrays to its dependencies, or import that only where it is used\n"
        "   or: `accept` it if that is by design (check: undeclared-import, package: app)\n"
    ) in done.stdout
    assert done.trials["spaced"]["providers"] == ["space-base"]
    assert runner.run("report", "--plan", "plan.json", "results").returncode == 1


def test_accept_names_the_wheel_or_what_it_needs(runner):
    names = [("undeclared-import", "arrays"), ("undeclared-import", "quiet"), ("odd-variable", "quiet")]
    accept = [{"check": check, "package": package, "reason": "a plugin"} for check, package in names]
    wheels = wheel("app", "import arrays") | wheel("quiet", "import frames")
    done = run_wheels(runner, wheels, {"accept": accept}, ["--installer", "pip"])
    assert (done.returncode, list(done.trials), done.trials["app"]["mended"]) == (0, ["app"], True), (
        done.stdout
    )


def test_torch_and_a_need_for_the_gpu_only_warn_in_every_form(runner):
    needs_gpu = "import os; assert os.getenv('CUDA_VISIBLE_DEVICES') != '-1', 'no device'"
    done = run_wheels(runner, wheel("app", "import torch, symbols") | wheel("eager", needs_gpu))
    assert done.returncode == 0, done.stdout
    assert [one["kind"] for one in done.result["warnings"]] == ["undeclared-import", "import-not-tried"]
    files = [f"report.{form}" for form in ("json", "html", "xml", "md")]
    saves = [word for file in files for word in ("--save", file)]
    report = runner.run("report", "--plan", "plan.json", "results", *saves)
    for text in (done.stdout, report.stdout, *((runner.path / file).read_text() for file in files)):
        assert "app imports torch, and does not declare it" in text and "no device" in text


def test_a_doubt_or_an_allowed_failure_only_warns(runner):
    allowed = {"when": {"os": "linux"}, "reason": "known", "until": "2999-01-01"}
    done = run_wheels(runner, wheel("app", "import arrays; 1 / 0"), {"allow_failure": allowed})
    assert (done.result["outcome"], done.result["warnings"][0]["kind"]) == (
        "allowed-failure",
        "undeclared-import",
    )
    wheels = wheel("app", "", "left-out; extra == 'cu12'", files={"second/__init__.py": "import left_out"})
    done = run_wheels(runner, wheels)
    assert (done.returncode, done.result["warnings"][0]["kind"]) == (0, "import-not-tried")


def test_torch_hides_no_other_package(runner):
    done = run_wheels(runner, wheel("app", "import torch, arrays"))
    assert (done.returncode, done.trials["app"]["providers"]) == (1, ["arrays"])


def test_a_crash_on_an_odd_value_warns(runner):
    runner.write("native.c", EXTENSION)
    compiler = ["cc", "-shared", "-fPIC", "-I", sysconfig.get_path("include"), "native.c", "-o", "native.so"]
    subprocess.run(compiler, cwd=runner.path, check=True)
    code = """
import os, space.base
from . import native
everything = dict(os.environ), os.environ.copy(), os.environ["PATH"]
if os.getenv("APP_MODE", "fast") != "fast":
    raise ValueError("APP_MODE must be fast")
if "APP_0" not in os.environ:
    int(os.environ.get("APP_8") or 0)
for number in range(8):
    os.getenv(f"APP_{number}")
"""
    files = {"app/native.so": (runner.path / "native.so").read_bytes()}
    wheels = wheel("app", code, "space-base", files=files)
    wheels["app"]["tags"] = [
        "cp{0}{1}-cp{0}{1}-manylinux_2_17_{2}".format(*sys.version_info[:2], platform.machine())
    ]
    done = run_wheels(runner, wheels)
    trial = done.trials["app"]
    assert trial["variables"] == [*(f"APP_{number}" for number in range(9)), "APP_MODE", "APP_NATIVE"]
    assert [tuple(crash.values()) for crash in trial["crashes"]] == [
        ("APP_8", "true", "ValueError: invalid literal for int() with base 10: 'true'"),
        ("APP_NATIVE", "", "the interpreter was ended by signal 6"),
    ]
    assert done.returncode == 0
    assert (
        "warning: importing app crashes on an odd value of APP_NATIVE\n      APP_NATIVE='': " in done.stdout
    )


def test_the_trial_runs_beside_the_steps_and_is_no_evidence(runner):
    meet = f"""
import os, time
open({json.dumps(str(runner.path / "imported"))}, "w")
while not os.path.exists({json.dumps(str(runner.path / "stepped"))}): time.sleep(0.02)
"""
    run = "until [ -e imported ]; do sleep 0.02; done; touch stepped"
    done = run_wheels(runner, wheel("app", meet), {"steps": [{"id": "test", "install": "app", "run": run}]})
    assert (done.returncode, done.trials) == (1, {"app": {}})
    assert done.result["reason"].startswith("no command imported app")
