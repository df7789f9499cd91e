"""Each platform's programs against those for x86-64 Linux, which run on glibc 2.28 here."""

import pytest
import scenario
from hosts import PLATFORMS, Host, host_of
from support.repo import ROOT, Repo

REFERENCE = "linux-64"
OTHERS = [platform for platform in PLATFORMS if platform != REFERENCE]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """What the scenario gives on a platform. All ask one index, whose address is in the plan."""

    def new_repo():
        return Repo(tmp_path_factory.mktemp("scenario") / "repo")

    with scenario.index() as index:
        results = scenario.run_first_cell(Host(host_of(REFERENCE).folder), new_repo(), index.url)
        yield lambda platform: scenario.play(host_of(platform), new_repo(), index.url, results)


@pytest.mark.parametrize("platform", OTHERS or [REFERENCE])
def test_commands_give_the_same_bytes(played, platform):
    expected, seen = played(REFERENCE), played(platform)
    for name in expected:
        assert seen[name].decode() == expected[name].decode(), name


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_suite_lists_the_same_checks(repo, platform):
    expected, seen = (host_of(p).run(repo, "--list", program="cumatrix-suite") for p in (REFERENCE, platform))
    assert (seen.returncode, seen.stdout) == (0, expected.stdout)
    assert {line.split(b".")[0] for line in seen.stdout.split()} == {b"launch", b"memory", b"stack", b"tma"}


@pytest.mark.parametrize("platform", OTHERS)
def test_the_suite_makes_the_same_cases(repo, platform):
    for each in (REFERENCE, platform):
        done = host_of(each).run(repo, "--export", f"{each}.json", "--seed", "7", program="cumatrix-suite")
        assert done.returncode == 0, done.stderr
    same = (repo.path / f"{platform}.json").read_bytes() == (repo.path / f"{REFERENCE}.json").read_bytes()
    assert same


@pytest.mark.parametrize("platform", PLATFORMS)
def test_without_a_driver_the_suite_says_so_and_exits_3(repo, platform):
    host = host_of(platform)
    assert host.run(repo, program="cumatrix-suite").returncode == 3
    # A whole run starts a copy of itself, which qemu or a named loader cannot do; --probe does not.
    done = host.run(repo, "--probe", program="cumatrix-suite")
    assert done.returncode == 3
    assert (b"nvcuda.dll" if platform == "win-64" else b"libcuda.so.1") in done.stderr


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_gpu_images_are_the_same_bytes(platform):
    program = host_of(platform).program("cumatrix-suite").read_bytes()
    for source in (ROOT / "kernels").glob("*.cu"):
        embedded = (ROOT / f"build/images/kernels/{source.stem}.fatbin").read_bytes() in program
        assert embedded, source.name
