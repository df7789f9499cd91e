"""A command costs no file, and sets nothing in a job that was not asked for."""

import contextlib
import json
import socket
import threading
import time

import pytest
from support.cells import linux, row
from support.index import Index, Response


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("run --plan plan.json --out", "plan.json"),
        ("run --plan plan.json --out", "link.json"),
        ("report --plan plan.json results --save", "plan.json"),
        ("diff plan.json plan.json --out", "plan.json"),
        ("list --out", "ci/test-matrix.yml"),
        ("cover --rows smaller --out", "./ci/../ci/test-matrix.yml"),
        ("lint --out", "ci/rules.yml"),
        ("plan --record", "ci/rules.yml"),
        ("plan --out", "pyproject.toml"),
        ("plan --replay recording.json --save", "recording.json"),
        ("plan --record recording.json --out", "recording.json"),
    ],
)
def test_an_output_never_replaces_an_input(repo, command, file):
    repo.files(linux(), rules={"install": {"tests": {"groups": "test"}}})
    repo.write("pyproject.toml", "[dependency-groups]\ntest = []\n")
    assert repo.run("plan", "--save", "plan.json", "--record", "recording.json").returncode == 0
    (repo.path / "link.json").symlink_to("plan.json")
    before = (repo.path / file).read_bytes()
    done = repo.run(*command.split(), file)
    assert (done.returncode, "give it another name" in done.stderr) == (2, True), done.stderr
    assert (repo.path / file).read_bytes() == before


def test_an_outage_keeps_the_recording_and_an_unwritable_one_keeps_the_plan(repo):
    repo.files(linux())
    with Index({"lib": {"1.0": {}}}) as index:
        plan = ["plan", "--require", "lib", "--index-url", index.url, "--refresh", "--record"]
        assert repo.run(*plan, "ci", "--save", "plan.json").returncode != 0
        assert json.loads((repo.path / "plan.json").read_text())["cells"][0]["status"] == "ready"
        assert repo.run(*plan, "recording.json").returncode == 0
        index.fault = lambda *_: Response(401)
        done = repo.run(*plan, "recording.json")
    assert (done.returncode, "left as it was" in done.stderr) == (3, True)
    assert repo.run("plan", "--require", "lib", "--replay", "recording.json").returncode == 0


@pytest.mark.parametrize("command", ["list", "plan"])
def test_only_a_cell_that_is_named_exports_its_variables(repo, command, tmp_path):
    repo.files(linux(row(ENV={"LD_PRELOAD": "x.so"})))
    file = tmp_path / "variables"
    file.touch()
    assert repo.run(command, "--tier", "pr", env={"GITHUB_ENV": str(file)}).returncode == 0
    assert file.read_text() == ""
    repo.run(command, "--cell", "pr-linux", env={"GITHUB_ENV": str(file)})
    assert file.read_text() == "LD_PRELOAD=x.so\n"


def test_the_job_matrix_has_no_keys_that_differ_only_in_case(repo):
    repo.files(linux(row(NAME="mine", ENV={"LEVEL": "1"})))
    [job] = json.loads(repo.run("list", "--format", "github").stdout)["include"]
    assert sorted(key.lower() for key in job) == ["arch", "cuda_ver", "env", "id", "name", "py_ver", "runner"]
    assert job["env"] == {"LEVEL": "1"}


@pytest.mark.parametrize(
    ("option", "drop", "words"),
    [("--wait=1s", 1, "when the time was up"), ("--retry-for=1s", 8192, "too slow")],
)
def test_a_dripping_index_cannot_hold_a_gate(repo, option, drop, words):
    def drip(server):
        with server.accept()[0] as client, contextlib.suppress(ConnectionError):
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 9999999\r\n\r\n")
            while client.send(b" " * drop):
                time.sleep(0.1)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=drip, args=[server], daemon=True).start()
        ask = ["gate", "--python=3.12", "--platform=linux-64", "--require=lib", option, "--index-url"]
        done = repo.run(*ask, f"http://127.0.0.1:{server.getsockname()[1]}/simple/", timeout=60)
    assert (done.returncode, words in done.stdout or "timed out" in done.stdout) == (3, True), done.stdout
