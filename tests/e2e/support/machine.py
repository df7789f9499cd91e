"""A copy of cumatrix with a fake cumatrix-suite beside it, so that `run` finds a GPU."""

import functools
import json
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from .repo import BUILD, CUMATRIX, Repo

ARCH = "arm64" if platform.machine() == "aarch64" else "amd64"
PYTHON = "{}.{}".format(*sys.version_info)
H100 = {
    "os": "linux",
    "arch": ARCH,
    "gpu": "NVIDIA H100 80GB HBM3",
    "sm": 90,
    "gpu_count": 1,
    "memory": 80 << 30,
    "driver": "580.95.05",
    "driver_cuda": 13000,
}
SCRIPT = """
import json, os, sys, time
from pathlib import Path

here = Path(__file__).parent
told = json.loads((here / "told.json").read_text())
arguments = sys.argv[1:]
with open(here / "calls", "a") as calls:
    print(json.dumps({"arguments": arguments, "env": dict(os.environ)}), file=calls)
if arguments[0] == "--export":
    sys.exit(print(json.dumps(told["export"])))
if arguments == ["--probe"]:
    if told["gpu"]:
        sys.exit(print(json.dumps(told["gpu"])))
    print("no driver", file=sys.stderr)
    sys.exit(3)
time.sleep(told.get("hang", 0))
if told["crash"]:
    os.abort()
checks = [
    {"id": check, "route": route, "outcome": "passed", **told["checks"].get(check + " " + route, {})}
    for check in told["ids"]
    for route in ("driver", "embedded", "nvrtc")
]
checks = [check for check in checks if check["outcome"] != "absent"]
report = {"schema": 1, "seed": 7, "machine": told["gpu"], "checks": checks}
if not told["gpu"]:
    report.update(checks=[], bad_runner="no driver")
Path(arguments[arguments.index("--json") + 1]).write_text(json.dumps(report))
sys.exit(3 if not told["gpu"] else int(any(check["outcome"] == "failed" for check in checks)))
"""


@functools.cache
def check_ids():
    return subprocess.check_output([BUILD / "tests/native_checks"], text=True).split()


class Machine:
    """`program` is the cumatrix to start. Every native check passes until tell() says otherwise."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True)
        self.program = self.folder / "cumatrix"
        try:
            self.program.hardlink_to(CUMATRIX)
        except OSError:
            shutil.copy(CUMATRIX, self.program)
        suite = self.folder / "cumatrix-suite"
        suite.write_text(f"#!{sys.executable} -IS{SCRIPT}")
        suite.chmod(0o755)
        self._told = {"gpu": H100, "ids": check_ids(), "checks": {}, "crash": False, "export": None}
        self.tell()

    def tell(self, **told):
        """`gpu` is a machine or None; `checks` maps "ID ROUTE" to fields, and the outcome may be "absent"."""
        self._told.update(told)
        (self.folder / "told.json").write_text(json.dumps(self._told))

    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls").read_text().splitlines()]


class Runner(Repo):
    """A repository on such a machine."""

    def __init__(self, folder):
        super().__init__(folder / "repo")
        self.machine = Machine(folder / "bin")
        self.env["TMPDIR"] = str(folder / "tmp")
        (folder / "tmp").mkdir()
        # Without the shims of version managers, which take long to say no.
        tools = [
            Path(sys.executable).parent,
            sysconfig.get_path("scripts"),
            "/usr/local/bin",
            "/usr/bin",
            "/bin",
        ]
        self.env["PATH"] = ":".join(map(str, tools))

    def start(self, *args, env=None):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
        command = [self.machine.program, *map(str, args)]
        return subprocess.Popen(command, cwd=self.path, env={**self.env, **(env or {})}, **pipes)

    def run(self, *args, env=None, timeout=120):
        with self.start(*args, env=env) as process:
            try:
                out, error = process.communicate(timeout=timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, out, error)

    def plan(self, rules, *rows, options=()):
        """Write the files and plan.json, and return the cells. A row gives what differs from this machine."""
        rows = [{"ARCH": ARCH, "PY_VER": PYTHON, "CUDA_VER": "13.0.2", **row} for row in rows or [{}]]
        self.files(matrix={"linux": {"pr": rows}}, rules=rules)
        done = self.run("plan", "--format", "json", "--out", "plan.json", *options)
        assert done.returncode in (0, 1), done.stderr
        return json.loads((self.path / "plan.json").read_text())["cells"]

    def run_plan(self, *options, env=None):
        """Run plan.json. The process gets `result`: the last of those that it wrote."""
        before = set(self.path.glob("results/*/*/result.json"))
        done = self.run("run", "--plan", "plan.json", *options, env=env)
        written = sorted(set(self.path.glob("results/*/*/result.json")) - before)
        done.result = json.loads(written[-1].read_text()) if written else None
        return done
