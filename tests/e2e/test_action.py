"""The action, against a release on loopback and from each other source."""

import functools
import shutil
import subprocess
import sys

import pytest
from support.actions import Run
from support.index import Response, digest
from support.release import COMMIT, REPOSITORY, TAG, TAG_OBJECT, Release, cumatrix_wheels
from support.repo import ROOT

EXAMPLE = ROOT / "examples/workflows/test.yml"
X64 = {"RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"}
X64_WHEEL = f"cumatrix-{TAG[1:]}-py3-none-manylinux_2_28_x86_64.whl"


@pytest.fixture
def release(tmp_path):
    with Release(tmp_path / "release", "true") as served:
        yield served


@pytest.fixture
def call(repo, release):
    """Gives the job that calls the action at a ref."""

    def job_of(ref=TAG, source="", **env):
        run = Run(EXAMPLE, repo.path, {**repo.env, "GITHUB_SERVER_URL": release.origin})
        job = run.new_job()
        job.env.update(env)
        run.composite(job, run.unpacked(ref), {"source": source})
        return job

    return job_of


def installed(job):
    return list(job.env["RUNNER_TEMP"].glob("cumatrix.*/bin/cumatrix"))


def refusal(job):
    assert job.failed
    assert not installed(job)
    return job.log.removeprefix("::error::").rstrip()


@pytest.mark.parametrize("ref", [TAG, f"refs/tags/{TAG}", COMMIT, TAG_OBJECT])
def test_it_installs_the_release_that_it_was_called_at(call, ref):
    job = call(ref)
    assert not job.failed, job.log
    assert [shutil.which("cumatrix", path=job.env["PATH"])] == [str(path) for path in installed(job)]


def test_pip_installs_it_where_there_is_no_uv(call, tmp_path):
    (tmp_path / "tools").mkdir()
    for name in ("bash", "curl", "cut", "grep", "mktemp", "sed", "sha256sum"):
        (tmp_path / "tools" / name).symlink_to(shutil.which(name))
    (tmp_path / "tools/true").symlink_to(shutil.which("true"))
    (tmp_path / "tools/python").write_text(f'#!/bin/sh\nexec {sys.executable} "$@"\n')
    (tmp_path / "tools/python").chmod(0o755)
    job = call(PATH=str(tmp_path / "tools"))
    assert not job.failed, job.log
    assert installed(job)


@pytest.mark.parametrize(
    ("system", "arch", "tag"),
    [
        ("Linux", "X64", "manylinux_2_28_x86_64"),
        ("Linux", "ARM64", "manylinux_2_28_aarch64"),
        ("Windows", "X64", "win_amd64"),
    ],
)
def test_the_runners_wheel_must_have_its_hash(call, release, system, arch, tag):
    wheel = f"cumatrix-{TAG[1:]}-py3-none-{tag}.whl"
    release.assets[wheel] += b"\0"
    job = call(RUNNER_OS=system, RUNNER_ARCH=arch)
    assert refusal(job) == f"{wheel} does not have the hash that SHA256SUMS of {TAG} gives"


def test_the_pin_in_the_notes_refuses_a_wheel_that_was_replaced_along_with_its_hash(call, release):
    pin = f"sha256={digest(release.assets['SHA256SUMS'])}"
    assert f"`source: {pin}`" in release.notes
    assert not call(source=pin).failed
    old, new = release.assets[X64_WHEEL], release.assets[X64_WHEEL] + b"\0"
    sums = release.assets["SHA256SUMS"].replace(digest(old).encode(), digest(new).encode())
    release.assets.update({X64_WHEEL: new, "SHA256SUMS": sums})
    said = refusal(call(source=pin, **X64))
    assert said == f"SHA256SUMS of {TAG} has the hash {digest(sums)}, not the one in 'source'"


def test_a_runner_with_no_wheel(call, release):
    advice = "use another runner, or give a 'source'"
    said = refusal(call(RUNNER_OS="macOS", RUNNER_ARCH="ARM64"))
    assert said == f"cumatrix {TAG} has no wheel for macOS on ARM64: {advice}"
    release.assets["SHA256SUMS"] = release.assets["SHA256SUMS"].replace(b"x86_64", b"ppc64le")
    assert refusal(call(**X64)) == f"cumatrix {TAG} has no wheel for Linux on X64: {advice}"


@pytest.mark.parametrize("ref", ["main", "fix/this", "v0", "e" * 40])
def test_a_ref_that_is_no_release(call, release, ref):
    assert refusal(call(ref)) == (
        f"{ref} is no release of cumatrix: call it at a release's tag or commit, "
        f"or give it a 'source', such as git+{release.origin}/{REPOSITORY}@{ref}"
    )


def test_a_release_that_is_not_there_differs_from_a_server_that_refuses(call, release):
    release.assets.clear()
    assert f"has no public release {TAG} with a file SHA256SUMS: call it at" in refusal(call())
    release.fault = lambda *_: Response(403)
    assert refusal(call()).endswith("(HTTP status: 403): run the job again")


def cumatrix_wheel(folder):
    return cumatrix_wheels(folder, "true", ["py3-none-any"])[0]


def make_checkout(folder, env):
    """A git repository shaped like ours, whose build is quick."""
    (folder / "scripts").mkdir(parents=True)
    (folder / "include/cumatrix").mkdir(parents=True)
    (folder / "include/cumatrix/a.hpp").touch()
    shutil.copy(ROOT / "action.yml", folder)
    (folder / "scripts/build").write_text('#!/bin/sh\ncd "${0%/*}/.."\ninstall -D /bin/true build/cumatrix\n')
    (folder / "scripts/build").chmod(0o755)
    git = functools.partial(subprocess.run, cwd=folder, env=env, check=True, capture_output=True)
    for words in ("init", "add .", "-c user.name=test -c user.email=test@invalid commit -m test", "tag v1"):
        git(["git", *words.split()])


@pytest.mark.parametrize("kind", ["wheel", "git", "git at a tag", "own checkout"])
def test_the_action_installs_from_each_kind_of_source(repo, tmp_path, kind):
    checkout = tmp_path / "a@b"
    make_checkout(checkout, repo.env)
    shutil.copytree(checkout, tmp_path / "plain")
    source = {
        "wheel": str(cumatrix_wheel(tmp_path / "some wheels")),
        "git": f"git+{(tmp_path / 'plain').as_uri()}",
        "git at a tag": f"git+file://{checkout}@v1",
        "own checkout": "",
    }[kind]
    run = Run(EXAMPLE, repo.path, repo.env)
    job = run.new_job()
    outputs = run.composite(job, checkout, {"source": source})
    assert not job.failed, job.log
    assert shutil.which("cumatrix", path=job.env["PATH"]) == outputs["path"] + "/cumatrix"


def test_the_action_needs_no_pip_where_there_is_uv(repo, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    run = Run(EXAMPLE, repo.path, {**repo.env, "PATH": f"{tmp_path}/bare/bin:{repo.env['PATH']}"})
    job = run.new_job()
    run.composite(job, ROOT, {"source": str(cumatrix_wheel(tmp_path / "wheels").parent)})
    assert not job.failed, job.log


def test_a_copy_of_the_action_never_builds_the_users_repository(repo):
    repo.write("action.yml", (ROOT / "action.yml").read_bytes())
    run = Run(EXAMPLE, repo.path, repo.env)
    job = run.new_job()
    run.composite(job, repo.path, {"source": ""})
    assert job.failed
    assert (
        job.log
        == "::error::this is no checkout of cumatrix: give the action a wheel or its git URL as 'source'\n"
    )


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_wheels_url_is_held_to_its_hash(call, release, repo, tmp_path, installer):
    path = repo.env["PATH"]
    if installer == "uv":
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
        path = f"{tmp_path}/bare/bin:{path}"
    wheel = cumatrix_wheel(tmp_path / "wheels")
    release.assets[wheel.name] = wheel.read_bytes()
    url = f"{release.origin}/{REPOSITORY}/releases/download/{TAG}/{wheel.name}#sha256="
    assert not call(source=url + digest(wheel.read_bytes()), PATH=path).failed
    assert "hash" in refusal(call(source=url + digest(b""), PATH=path)).lower()
