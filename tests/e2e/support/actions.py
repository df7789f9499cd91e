"""Runs a workflow's shell steps in order, with GitHub's files, expressions and artifacts simulated.

It knows only what our workflows use, and fails on anything else. Each job gets an empty workspace.
"""

import fnmatch
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from .release import COMMIT, REPOSITORY, TAG
from .repo import ROOT

BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]
OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!="}


def read_variables(path):
    """Parse GITHUB_OUTPUT or GITHUB_ENV as the runner does."""
    variables = {}
    lines = iter(Path(path).read_bytes().decode().split("\n"))
    for line in filter(None, lines):
        name, form, rest = re.split("(=|<<)", line, maxsplit=1)
        variables[name] = rest if form == "=" else "\n".join(iter(lines.__next__, rest))
    return variables


def commands_in(log):
    """The lines that the runner would obey."""
    return [line for line in log.splitlines() if line.lstrip().startswith("::") or "##[" in line]


def evaluate(expression, context):
    def lookup(path):
        value = context
        for key in path.split("."):
            value = value.get(key, "") if value else ""
        return value

    def translate(match):
        token = match[0]
        return token if token[0] == "'" else OPERATORS.get(token) or f"lookup({token!r})"

    python = re.sub(r"'[^']*'|&&|\|\||!=?|\b[a-z]+(\.[\w-]+)+", translate, " ".join(expression.split()))
    functions = {"always": lambda: True, "cancelled": lambda: False, "failure": lambda: context["failed"]}
    functions.update(fromJSON=json.loads, toJSON=json.dumps, contains=lambda text, part: part in text)
    return eval(python.strip(), {"lookup": lookup, "matrix": context.get("matrix"), **functions})


def expand(value, context):
    if isinstance(value, dict):
        return {key: expand(item, context) for key, item in value.items()}
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: str(evaluate(m[1], context)), str(value), flags=re.S)


def wanted(item, context, all_succeeded):
    condition = item.get("if", "True").removeprefix("${{").removesuffix("}}")
    has_status_check = re.search(r"(always|cancelled|failure)\(", condition)
    return (has_status_check or all_succeeded) and evaluate(condition, context)


def called_by(job, secrets):
    """The reusable workflow that a job calls, and the contexts that the call gives it."""
    file = re.fullmatch(rf"{REPOSITORY}/(\S+)@{TAG}", job["uses"])[1]
    workflow = yaml.safe_load((ROOT / file).read_text())
    declared = workflow[True]["workflow_call"]  # YAML reads `on` as true.
    given = {key: expand(job.get(key, {}), {"secrets": secrets}) for key in ("with", "secrets")}
    assert given["with"].keys() <= declared["inputs"].keys()
    assert given["secrets"].keys() <= declared["secrets"].keys()
    # GitHub refuses the whole run if any job, even one that is skipped, asks for more than the caller gives.
    for asker in (workflow, *workflow["jobs"].values()):
        assert asker.get("permissions", {}).items() <= job["permissions"].items()
    defaults = {name: spec["default"] for name, spec in declared["inputs"].items()}
    return workflow, {"inputs": {**defaults, **given["with"]}, "secrets": given["secrets"]}


@dataclass
class Job:
    workspace: Path
    env: dict
    runner: str = ""
    log: str = ""
    summary: str = ""
    failed: bool = False
    outputs: dict = field(default_factory=dict)


class Run:
    """One run of a workflow on `repository`. `actions` holds stand-ins for further actions, by name,
    and `earlier` other runs, by id. A workflow whose one job calls ours stands for the jobs of ours."""

    def __init__(
        self, workflow, repository, env, actions=None, event="pull_request", earlier=None, secrets=None
    ):
        self.workflow, self.call = yaml.safe_load(Path(workflow).read_text()), {}
        first, *others = self.workflow["jobs"].values()
        if "uses" in first and not others:
            self.workflow, self.call = called_by(first, secrets)
        self.repository, self.env = Path(repository), env
        self.event, self.earlier = event, earlier or {}
        self.folder = Path(tempfile.mkdtemp(dir=self.repository.parent))
        self.artifacts, self.jobs, self.attempt = {}, {}, 0
        self.actions = {
            "actions/checkout": self.checkout,
            "actions/setup-python": lambda job, inputs: None,
            "astral-sh/setup-uv": lambda job, inputs: None,
            "actions/upload-artifact": self.upload,
            "actions/download-artifact": self.download,
            **(actions or {}),
        }

    def start(self):
        """Run every job or, the second time, those that failed. Return each job's result."""
        self.attempt += 1
        needs = {}
        for name, spec in self.workflow["jobs"].items():
            wants = [spec["needs"]] if isinstance(spec.get("needs"), str) else spec.get("needs", [])
            context = {
                **self.call,
                "github": {"event_name": self.event, "run_attempt": self.attempt},
                "needs": {key: needs[key] for key in wants},
                "failed": any(needs[key]["upstream"] & {"failure"} for key in wants),
            }
            context["env"] = expand(self.workflow.get("env", {}), context)
            upstream = set().union(*(needs[key]["upstream"] for key in wants))
            result, jobs = "skipped", []
            if wanted(spec, context, upstream <= {"success"}):
                matrix = spec.get("strategy", {}).get("matrix")
                entries = evaluate(matrix[3:-2], context)["include"] if matrix else [{}]
                assert 0 < len(entries) <= 256
                earlier = self.jobs.get(name) or [None] * len(entries)
                for entry, job in zip(entries, earlier, strict=True):
                    jobs.append(
                        job if job and not job.failed else self.job(spec, {**context, "matrix": entry})
                    )
                result = "failure" if any(job.failed for job in jobs) else "success"
            self.jobs[name] = jobs
            outputs = jobs[-1].outputs if jobs else {}
            needs[name] = {"result": result, "outputs": outputs, "upstream": upstream | {result}}
        return {name: need["result"] for name, need in needs.items()}

    def log(self):
        return "\n".join(f"-- {name}\n{job.log}" for name, jobs in self.jobs.items() for job in jobs)

    def new_job(self):
        workspace, temp = (Path(tempfile.mkdtemp(dir=self.folder)) for _ in range(2))
        env = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_RUN_ATTEMPT": str(self.attempt),
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "ARM64" if platform.machine() == "aarch64" else "X64",
            "XDG_CACHE_HOME": temp / "cache",
        }
        return Job(workspace, {**self.env, **env, "GITHUB_WORKSPACE": workspace, "RUNNER_TEMP": temp})

    def job(self, spec, context):
        job = self.new_job()
        job.runner = expand(spec["runs-on"], context)
        job.env.update(context["env"], **expand(spec.get("env", {}), context))
        job.outputs = expand(spec.get("outputs", {}), self.steps(job, spec["steps"], context))
        return job

    def steps(self, job, steps, context):
        context = {**context, "steps": {}}
        for step in steps:
            if not wanted(step, {**context, "failed": job.failed}, not job.failed):
                continue
            outputs, uses = {}, step.get("uses", "")
            inputs = expand(step.get("with", {}), context)
            if uses == "$/.":
                outputs = self.composite(job, f"{self.unpacked(COMMIT)}/.", inputs)
            elif uses.startswith(f"{REPOSITORY}@"):
                outputs = self.composite(job, self.unpacked(uses.partition("@")[2]), inputs)
            elif uses:
                self.actions[uses.partition("@")[0]](job, inputs)
            else:
                assert "${{" not in step["run"], "values must reach a script through its environment"
                outputs = self.shell(job, step["run"], expand(step.get("env", {}), context))
            context["steps"][step.get("id")] = {"outputs": outputs}
        return context

    def unpacked(self, ref):
        """Our repository, where the runner puts it for a `uses` of this ref."""
        folder = self.folder / "_actions" / REPOSITORY / ref
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.symlink_to(ROOT)
        return folder

    def composite(self, job, folder, inputs):
        action = yaml.safe_load(Path(folder, "action.yml").read_text())
        job.env["GITHUB_ACTION_PATH"] = folder
        context = self.steps(job, action["runs"]["steps"], {"inputs": inputs})
        return {name: expand(output["value"], context) for name, output in action["outputs"].items()}

    def shell(self, job, script, env):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        files = {f"GITHUB_{name}": folder / name for name in ("OUTPUT", "ENV", "PATH", "STEP_SUMMARY")}
        for path in files.values():
            path.touch()
        done = subprocess.run(
            [*BASH, script],
            cwd=job.workspace,
            env={**job.env, **env, **files},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        job.log += done.stdout
        job.failed |= done.returncode != 0
        job.summary += files["GITHUB_STEP_SUMMARY"].read_text()
        job.env.update(read_variables(files["GITHUB_ENV"]))
        job.env["PATH"] = os.pathsep.join([*files["GITHUB_PATH"].read_text().splitlines(), job.env["PATH"]])
        return read_variables(files["GITHUB_OUTPUT"])

    def checkout(self, job, inputs):
        shutil.copytree(self.repository, job.workspace, dirs_exist_ok=True)

    def upload(self, job, inputs):
        name = inputs["name"]
        assert not re.search(r'["\\/:<>|*?\r\n]', name)
        assert name not in self.artifacts or inputs.get("overwrite") == "True"
        source = job.workspace / inputs["path"]
        root, paths = (
            (source, source.rglob("*"))
            if source.is_dir()
            else (source.parent, source.parent.glob(source.name))
        )
        files = {str(path.relative_to(root)): path.read_bytes() for path in paths if path.is_file()}
        job.failed |= not files and inputs.get("if-no-files-found") == "error"
        if files:
            self.artifacts[name] = files

    def download(self, job, inputs):
        artifacts = self.earlier[inputs["run-id"]].artifacts if "run-id" in inputs else self.artifacts
        names = fnmatch.filter(artifacts, inputs.get("name") or inputs["pattern"])
        job.failed |= "name" in inputs and not names
        for name in names:
            folder = job.workspace / inputs.get("path", "") / (name if len(names) > 1 else "")
            for relative, data in artifacts[name].items():
                (folder / relative).parent.mkdir(parents=True, exist_ok=True)
                (folder / relative).write_bytes(data)
