"""No fault of an index may read as a missing wheel or an older version."""

import itertools
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.index import Index, Response
from support.network import LOGIN_PAGE, PROJECTS, READY, UNKNOWN, Planned, at
from support.repo import Repo

MIRRORS = [
    {"json_pages": json_pages, "sidecars": sidecars, "ranges": ranges}
    for json_pages in (True, False)
    for sidecars, ranges in ((True, True), (False, True), (False, False))
]


def somewhere_in(response, rng):
    return rng.randrange(len(response.body) or 1)


def changed_byte(request, response, rng):
    """Only files have a hash; nothing could tell a page with a changed byte from the real one."""
    body = bytearray(response.body)
    if body and "/files/" in request.path:
        body[somewhere_in(response, rng)] ^= 1
    return replace(response, body=bytes(body))


FAULTS = {
    "server error": lambda q, r, rng: Response(rng.choice([500, 502, 503, 504])),
    "rate limit": lambda q, r, rng: Response(429, headers={"Retry-After": rng.choice(["0", "3600"])}),
    "denied": lambda q, r, rng: Response(rng.choice([401, 403])),
    "time-out": lambda q, r, rng: replace(r, delay=0.4),
    "no answer": lambda q, r, rng: Response(dropped=True),
    "cut": lambda q, r, rng: replace(r, cut=somewhere_in(r, rng)),
    "cut with no length": lambda q, r, rng: replace(r, cut=somewhere_in(r, rng), framed=False),
    "cut with a length to match": lambda q, r, rng: replace(r, body=r.body[: somewhere_in(r, rng)]),
    "oversized": lambda q, r, rng: replace(r, headers={**r.headers, "Content-Length": str(1 << 40)}),
    "wrong hash": changed_byte,
    "login page": lambda q, r, rng: LOGIN_PAGE,
    "redirect to a login page": lambda q, r, rng: Response(302, headers={"Location": "/login"}),
    "redirect to itself": lambda q, r, rng: Response(307, headers={"Location": q.path}),
    "304 unasked": lambda q, r, rng: Response(304),
}


def random_faults(seed, injected):
    """Each address has its own seeded fate, so that the order of requests changes nothing."""
    counts = Counter()

    def fault(request, response):
        if request.path == "/login":
            return LOGIN_PAGE
        rng = random.Random(f"{seed} {request.path}")
        counts[request.path] += 1
        if counts[request.path] > rng.choices([0, 1, 2, 1000], [70, 15, 5, 10])[0]:
            return None
        kind = rng.choice(list(FAULTS))
        injected.append(kind)
        return FAULTS[kind](request, response, rng)

    return fault


@pytest.mark.parametrize("first_seed", range(0, 1000, 250))
def test_random_faults_give_the_clean_verdict_or_unknown(tmp_path, first_seed):
    seeds = range(first_seed, first_seed + 250)
    injected = []

    def run_mirror(number):
        repo = Repo(tmp_path / str(number) / "repo")
        statuses = []
        with Index(PROJECTS, **MIRRORS[number]) as index:
            for seed in seeds[number :: len(MIRRORS)]:
                require, clean = ("lib>=3", ("blocked", {})) if seed % 5 == 0 else ("app", READY)
                cache = ["--cache-dir", f"cache-{seed}"]
                index.fault = random_faults(seed, injected)
                verdict = Planned(repo, index.url, *cache, require=require, budget="400ms").verdict
                # A cell whose directories could not be read keeps its packages.
                assert verdict in (clean, UNKNOWN, ("unknown", READY[1])), f"seed {seed}"
                statuses.append(verdict[0])
                if seed % 7 == 0:
                    index.fault = None
                    assert Planned(repo, index.url, *cache, require=require).verdict == clean, f"seed {seed}"
        return statuses

    with ThreadPoolExecutor(3) as pool:
        statuses = Counter(itertools.chain(*pool.map(run_mirror, range(len(MIRRORS)))))
    assert sum(statuses.values()) == 250
    assert min(statuses["ready"], statuses["blocked"], statuses["unknown"]) >= 20, statuses
    assert set(injected) == set(FAULTS)


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (Response(503), "answered HTTP 503"),
        (Response(401), "answered HTTP 401: credentials are missing or wrong"),
        (Response(403), "answered HTTP 403: access is denied"),
        (Response(429, headers={"Retry-After": "90"}), "answered HTTP 429 and asked for a pause of 90 s"),
        (Response(body=b"12345", cut=2), "hung up before the end of its answer"),
        (Response(delay=5), "timed out"),
        (Response(body=b"x", headers={"Content-Length": "99999999"}), "sent more than the limit of 64 MiB"),
        (Response(302, headers={"Location": "."}), "redirected more than 10 times"),
        (Response(302, headers={"Location": "ftp://127.0.0.1:9/"}), "redirected to no valid address"),
        (Response(body=b"ok"), "sent a page whose Content-Type is neither JSON nor HTML"),
        (LOGIN_PAGE, "sent something else than the project's page, such as a login page"),
    ],
)
def test_a_failure_names_its_cause(repo, response, reason):
    with Index(PROJECTS, fault=at("/app/", response)) as index:
        planned = Planned(repo, index.url, budget="1s")
    assert planned.verdict == UNKNOWN
    assert planned.message == (f"could not get the page of app from index default: {index.origin} {reason}")


@pytest.mark.parametrize(
    "login",
    [Response(404), Response(200, b"<h1>lib</h1><a href='/in'>Sign in</a>", {"Content-Type": "text/html"})],
)
def test_only_the_projects_own_page_can_say_that_it_is_absent(repo, login):
    def redirect_to(place):
        answers = {"/simple/lib/": Response(302, headers={"Location": place}), "/login": login}
        return lambda request, _: answers.get(request.path)

    with Index(PROJECTS, fault=redirect_to("/login?next=/simple/lib/")) as index:
        assert Planned(repo, index.url, budget="1s").verdict == UNKNOWN
        index.fault = redirect_to("/mirror/Lib/")
        assert Planned(repo, index.url).verdict == ("ready", {"app": "1.0"})


def test_a_dead_proxy_is_not_taken_for_a_dead_index(repo):
    with Index(PROJECTS) as index:
        planned = Planned(
            repo, index.url, budget="1s", env={"http_proxy": "http://127.0.0.1:9", "no_proxy": ""}
        )
    assert planned.message.endswith("could not be reached; a proxy is set, and may be the cause")


def test_a_retry_waits_as_long_as_it_was_told(repo):
    times = []

    def limit_once(request, _):
        if request.path == "/simple/lib/":
            times.append(time.monotonic())
            return Response(429, headers={"Retry-After": "1"}) if len(times) == 1 else None

    with Index(PROJECTS, fault=limit_once) as index:
        assert Planned(repo, index.url).verdict == READY
    assert len(times) == 2 and times[1] - times[0] >= 1


def test_a_sidecar_that_is_not_there_is_read_from_the_wheel(repo):
    with Index(PROJECTS, fault=at(".metadata", Response(404))) as index:
        assert Planned(repo, index.url).verdict == READY
    assert {request.status for request in index.requests if request.path.endswith(".whl")} == {206}


def test_a_listed_wheel_that_is_not_served_is_unknown(repo):
    with Index(PROJECTS, fault=at("/files/app-2", Response(404))) as index:
        assert Planned(repo, index.url).verdict == UNKNOWN


def test_a_server_that_refuses_ranges_from_the_end_gets_others(repo):
    def refuse(request, _):
        return Response(501) if "=-" in request.headers.get("range", "") else None

    with Index(PROJECTS, json_pages=False, sidecars=False, fault=refuse) as index:
        assert Planned(repo, index.url).verdict == READY
    assert {request.status for request in index.requests if request.path.endswith(".whl")} == {206, 501}


@pytest.mark.parametrize(
    "spoil",
    [
        lambda sidecar: replace(sidecar, framed=False, cut=sidecar.body.rfind(b"Requires-Dist")),
        lambda sidecar: replace(sidecar, body=sidecar.body[:-3]),
        lambda sidecar: replace(sidecar, body=b"Name: app\nVersion: 1.0\n"),
        lambda sidecar: LOGIN_PAGE,
    ],
)
def test_the_wheel_overrules_a_doubtful_sidecar_with_no_hash(repo, spoil):
    def fault(request, response):
        if request.path.endswith(".metadata"):
            return spoil(response)
        return replace(response, body=response.body.replace(b'metadata="sha256=', b'metadata="true" x="'))

    with Index(PROJECTS, json_pages=False, fault=fault) as index:
        assert Planned(repo, index.url).verdict == READY


@pytest.mark.parametrize(
    ("other", "status"), [("absent", "blocked"), ("extra>=3", "blocked"), ("extra", "unknown")]
)
def test_a_definite_no_outranks_a_failure_in_the_same_cell(repo, other, status):
    with Index(PROJECTS, fault=at("/app/", Response(403))) as index:
        assert Planned(repo, index.url, "--require", other).verdict == (status, {})
