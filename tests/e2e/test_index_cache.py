"""The cache and recordings."""

import json
import random
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.index import File, Index, Response
from support.machine import ARCH, PYTHON
from support.network import MATRIX, PROJECTS, READY, UNKNOWN, Planned, at
from support.repo import CUMATRIX


@pytest.fixture
def index():
    with Index(PROJECTS) as index:
        yield index


def cached_files(repo):
    return sorted(path for path in (repo.path.parent / "cache").rglob("*") if path.is_file())


def start_plan(repo, index, **options):
    repo.files(MATRIX)
    command = [CUMATRIX, "plan", "--require", "app", "--index-url", index.url, "--format", "json"]
    return subprocess.Popen(command, cwd=repo.path, env=repo.env, stdout=subprocess.PIPE, **options)


def test_a_matrix_asks_for_each_thing_once(repo):
    pythons = ["3.11", "3.12", "3.13"]
    tags = [f"cp{python.replace('.', '')}-none-any" for python in pythons]
    repo.files(
        {"linux": {"nightly": [{"ARCH": "amd64", "PY_VER": p, "CUDA_VER": "13.0.2"} for p in pythons]}}
    )
    with Index({"app": {"1.0": {"tags": tags}}}) as index:
        assert repo.run("plan", "--require", "app", "--index-url", index.url).returncode == 0
    asked = sorted(request.path.rpartition(".")[2] for request in index.requests)
    assert asked == ["/simple/app/", "metadata", "whl", "whl", "whl"]


def test_a_fresh_cache_costs_no_request_and_a_refresh_only_304s(repo, index):
    Planned(repo, index.url)
    index.requests.clear()
    assert Planned(repo, index.url).verdict == READY
    assert index.requests == []
    assert Planned(repo, index.url, "--refresh").verdict == READY
    assert [request.status for request in index.requests] == [304] * 3


def test_a_fresh_cache_serves_other_credentials(repo, index):
    Planned(repo, index.url.replace("://", "://me:old@"))
    index.requests.clear()
    warm = Planned(repo, index.url.replace("://", "://me:n@w@").rstrip("/"))
    assert (warm.verdict, index.requests) == (READY, [])


def test_a_stale_page_is_asked_about(repo):
    with Index(PROJECTS, max_age=0) as index:
        Planned(repo, index.url)
        index.publish({"app": {"3.0": {}}})
        assert Planned(repo, index.url).verdict == ("ready", {"app": "3.0"})
        index.fault = at("/", Response(401))
        assert Planned(repo, index.url).verdict == UNKNOWN


def test_a_fresh_page_never_blocks_a_cell_unasked(repo, index):
    Planned(repo, index.url)
    index.fault = at("/", Response(401))
    assert Planned(repo, index.url, require="app>=3").verdict == UNKNOWN
    index.fault = None
    index.publish({"app": {"3.0": {}}})
    assert Planned(repo, index.url, require="app>=3").verdict == ("ready", {"app": "3.0"})


def test_offline_answers_from_any_cache_and_asks_nothing(repo):
    with Index(PROJECTS, max_age=0) as index:
        assert Planned(repo, index.url, "--offline").verdict == UNKNOWN
        Planned(repo, index.url)
        index.requests.clear()
        assert Planned(repo, index.url, "--offline").verdict == READY
        assert Planned(repo, index.url, "--offline", require="app<2").verdict == UNKNOWN
    assert index.requests == []


def test_a_damaged_cache_is_fetched_again(repo, index):
    Planned(repo, index.url)
    rng = random.Random(1)
    for damage in (lambda b: b[: rng.randrange(len(b))], lambda b: b.replace(b"2.0", b"0.2")):
        assert len(cached_files(repo)) >= 6
        for path in cached_files(repo):
            path.write_bytes(damage(path.read_bytes()))
        assert Planned(repo, index.url).verdict == READY


@pytest.mark.parametrize("fatal_request", range(6))
def test_being_killed_between_requests_leaves_a_sound_cache(repo, index, fatal_request):
    def kill(*_):
        if len(index.requests) >= fatal_request:
            process.kill()

    index.fault = kill
    with index.lock:
        process = start_plan(repo, index)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    index.fault = None
    assert Planned(repo, index.url).verdict == READY


def test_being_killed_as_an_entry_appears_leaves_a_sound_cache(repo, index):
    for number in range(5000):
        index.add("app", File(f"app-0.{number}.tar.gz", "0" * 64))
    index.fault = at("/files/", Response(delay=30))
    process = start_plan(repo, index)
    while not cached_files(repo):
        assert process.poll() is None
    process.kill()
    process.communicate()
    index.fault = None
    assert Planned(repo, index.url).verdict == READY


def test_a_full_disk_leaves_no_half_entry(repo, index):
    process = start_plan(repo, index, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30, 30)))
    output, _ = process.communicate()
    assert (process.returncode, json.loads(output)["cells"][0]["status"]) == (0, "ready")
    assert cached_files(repo) == []


def test_a_cache_that_cannot_be_made_costs_only_time(repo, index):
    assert Planned(repo, index.url, "--cache-dir", repo.write("file", "")).verdict == READY


def test_processes_share_a_cache(repo, index):
    repo.files(MATRIX)
    with ThreadPoolExecutor(8) as pool:
        verdicts = list(pool.map(lambda _: Planned(repo, index.url, "--refresh").verdict, range(24)))
    assert verdicts == [READY] * 24
    assert Planned(repo, index.url, "--offline").verdict == READY


def test_a_wheel_is_kept_and_used_only_with_its_hash(repo, index):
    repo.env["PIP_INDEX_URL"] = index.url
    repo.files(
        {"linux": {"nightly": [{"ARCH": ARCH, "PY_VER": PYTHON, "CUDA_VER": "13.0.2"}]}},
        rules={"install": {"lib": [{"require": ["lib"]}]}, "steps": [{"id": "a", "install": ["lib"]}]},
    )
    _, plan = repo.json("plan", "--save", "plan.json")
    run = ["run", "--plan", "plan.json", "--cell", plan["cells"][0]["id"], "--results", "results"]
    name = "lib-2.0+cu1-py3-none-any.whl"

    index.fault = lambda request, r: replace(r, body=r.body + b"x") if name in request.path else None
    assert repo.run(*run, "--retry-for", "1s").returncode == 3
    (result,) = repo.path.rglob("result.json")
    why = f"{index.origin} sent a file that does not have the listed SHA-256"
    assert json.loads(result.read_text())["reason"] == f"could not get {name} from index default: {why}"
    assert not any("wheels" in path.parts for path in cached_files(repo))

    cuts = [50_000]
    index.fault = lambda request, r: replace(r, cut=cuts.pop()) if name in request.path and cuts else None
    assert (repo.run(*run).returncode, cuts) == (0, [])
    (wheel,) = [path for path in cached_files(repo) if "wheels" in path.parts]
    for path in [wheel, *wheel.parents[2].glob("trees/*/files/site/lib/__init__.py")]:
        path.write_bytes(b"damaged")
    assert repo.run(*run, "--offline").returncode == 3
    assert repo.run(*run).returncode == 0
    assert wheel.read_bytes() == index.files[name].data


def test_a_replay_gives_the_same_plan_and_knows_what_it_lacks(repo, index):
    live = Planned(repo, index.url, "--record", "r.json")
    assert Planned(repo, index.url, "--record", "r2.json", require="nothing").verdict[0] == "blocked"
    index.requests.clear()
    replayed = Planned(repo, index.url, "--replay", "r.json")
    assert json.loads(replayed.done.stdout)["cells"] == json.loads(live.done.stdout)["cells"]
    assert Planned(repo, None, "--replay", "r.json", require="nothing").verdict == UNKNOWN
    assert Planned(repo, None, "--replay", "r.json", require="app<2").verdict == UNKNOWN
    assert Planned(repo, None, "--replay", "r2.json", require="nothing").verdict[0] == "blocked"
    assert index.requests == []
    assert "127.0.0.1" not in (repo.path / "r.json").read_text()


def test_list_needs_no_home_for_a_cache(repo):
    assert repo.files(MATRIX).run("list", env={"HOME": "", "XDG_CACHE_HOME": ""}).returncode == 0
