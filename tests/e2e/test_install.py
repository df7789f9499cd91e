"""Installing the ordinary build, and how it behaves as a process. tests/cross tries the wheels."""

import os
import runpy
import signal
import subprocess

import pytest
import yaml
from support.repo import BUILD, CUMATRIX, ROOT

MATRIX = "linux:\n  pr:\n    - { ARCH: amd64, PY_VER: '3.12', CUDA_VER: 13.0.2 }\n"
AUDIT = runpy.run_path(ROOT / "scripts/cross/audit.py")


def test_cmake_installs_the_programs_and_the_licence(repo, tmp_path):
    prefix = tmp_path / "prefix"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
    assert sorted(str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()) == [
        "bin/cumatrix",
        "bin/cumatrix-suite",
        "share/doc/cumatrix/LICENSE",
        "share/doc/cumatrix/NOTICE",
    ]
    repo.files(MATRIX)
    listed = subprocess.check_output(
        [prefix / "bin/cumatrix", "list"], cwd=repo.path, env=repo.env, text=True
    )
    assert listed == repo.run("list").stdout


def test_the_pre_commit_hooks_fail_on_a_fault(repo):
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
        program, *arguments = hook["entry"].split()
        assert (program, hook["pass_filenames"]) == ("cumatrix", False)
        assert repo.files(MATRIX).run(*arguments).returncode == 0
        assert repo.files(MATRIX.replace("ARCH", "ARHC")).run(*arguments).returncode != 0


def test_the_audit_refuses_what_an_old_system_lacks():
    description = """
        (NEEDED) Shared library: [libc.so.6]
        (NEEDED) Shared library: [libcurl.so.4]
        (RUNPATH) Library runpath: [/opt]
        Name: GLIBC_2.3.4  Name: GLIBC_2.28  Name: GLIBC_2.34
    """
    assert AUDIT["linux_faults"](description) == ["needs libcurl.so.4", "needs GLIBC_2.34", "has a RUNPATH"]
    assert AUDIT["windows_faults"]("DLL Name: KERNEL32.dll\nDLL Name: zlib1.dll") == ["needs zlib1.dll"]


@pytest.mark.parametrize(
    "value", [b"", b"\xff\xfe", b"x" * 100_000, b"/dev/null", b"a\n:=%s{}"], ids=range(5)
)
def test_odd_environment_values_change_nothing(repo, value):
    names = (
        "HOME PATH TERM TMPDIR LANG LC_ALL TZ COLUMNS NO_COLOR VIRTUAL_ENV XDG_CONFIG_HOME XDG_CONFIG_DIRS"
    )
    repo.files(MATRIX)
    done = repo.run("plan", "--offline", env=dict.fromkeys(names.split(), os.fsdecode(value)))
    assert (done.returncode, done.stdout) == (0, repo.run("plan", "--offline").stdout)


def list_to(repo, stdout, *arguments):
    command = [CUMATRIX, "list", *arguments]
    return subprocess.run(
        command, cwd=repo.files(MATRIX).path, env=repo.env, stdout=stdout, stderr=subprocess.PIPE
    )


def test_a_reader_that_leaves_ends_us_quietly(repo):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = list_to(repo, pipe)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_a_full_disk_is_could_not_find_out(repo):
    with open("/dev/full", "wb") as full:
        done = list_to(repo, full)
    assert done.returncode == 3
    assert done.stderr.endswith(b"cannot write to stdout: No space left on device\n")


def test_out_to_dev_stdout_keeps_what_the_file_held(repo):
    log = repo.write("log", "before\n")
    with log.open("ab") as file:
        list_to(repo, file, "--out", "/dev/stdout")
    assert log.read_text() == "before\n" + repo.run("list").stdout
