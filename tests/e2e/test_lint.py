from support.cells import linux, row


def test_all_faults_come_in_one_pass(repo):
    repo.write("pixi.toml", '[deps]\n# é\ncuda = "13.0.*"\n')
    repo.write("Dockerfile", "FROM nvidia/cuda:13.3.0-base\r\nFROM nvidia/cuda:13.0.2-devel\r\n")
    repo.files(
        """
        linux:
          pr:
            - { ARCH: amd64, PY_VER: '3.12', CUDA_VER: 13.0.2, GPU: l4 }
            - { GPU: L4, ARCH: x86_64, PY_VER: 3.12, CUDA_VER: 13.0.2 }
            - { ARCH: amd64, PY_VER: '3.13', CUDA_VER: 13.3.0, GPU: v100, ENV: { PER_THRAED_STREAM: 1 } }
            - matrix: { ARCH: [arm64], PY_VER: ['3.12', '3.13'], CUDA_VER: [13.0.2] }
              exclude: [{ PY_VER: '3.14' }]
        """,
        "cuda: {build: {version: 13.3.0}}",
        """
        install:
          lib: [{ when: { cuda_vs_build: same }, artifact: lib }, { require: lib }]
        known_env: [PER_THREAD_STREAM]
        waive: [{ when: { GPU: t4 }, reason: r, until: 2020-01-01 }]
        coverage: [{ name: fresh wheels, each: { platform: '*' }, has: { lib: main } }]
        pins:
          - { file: pixi.toml, toml: deps.cuda, equals: '{versions.cuda.build.version:series}.*' }
          - { file: Dockerfile, pattern: 'cuda:([0-9.]+)', equals: '{versions.cuda.build.version}' }
        """,
    )
    done = repo.run("lint")
    assert done.returncode == 1
    assert [line for line in done.stdout.splitlines() if not line.startswith("  fix: ")] == [
        "Dockerfile:2: error: this pin is 13.0.2, but the versions file makes it 13.3.0",
        "ci/rules.yml:4: warning: this waiver ended on 2020-01-01",
        "ci/rules.yml:4: warning: this waiver applies to no cell",
        "ci/rules.yml:5: error: required coverage is missing: fresh wheels",
        "  no cell has lib=main",
        "    with platform linux-aarch64",
        "ci/test-matrix.yml:4: error: a duplicate of the row on line 3",
        "ci/test-matrix.yml:5: error: GPU v100 has compute capability 7.0, "
        "and CUDA 13.3 dropped all below 7.5",
        "ci/test-matrix.yml:5: error: ENV has PER_THRAED_STREAM, which is not under known_env in the rules",
        "ci/test-matrix.yml:7: warning: this exclude matches nothing",
        "pixi.toml:3: error: this pin is 13.0.*, but the versions file makes it 13.3.*",
        "6 faults, 3 warnings",
    ]


def test_warnings_alone_pass_unless_strict(repo):
    repo.files(linux(), rules="install: {torch: [{when: {TORCH_VER: '*'}, require: torch}]}")
    assert [repo.run("lint", *strict).returncode for strict in ([], ["--strict"])] == [0, 1]


def test_a_rare_env_name_beside_a_common_one_is_suspect(repo):
    names = ["USE_STREAMS", "USE_STREAMS", "USE_STRAEMS", "SHARD_1", "SHARD_2"]
    repo.files(linux(*(row(ENV={name: str(i)}) for i, name in enumerate(names))))
    done = repo.run("lint")
    assert "ENV has USE_STRAEMS, which is nearly USE_STREAMS" in done.stdout
    assert done.stdout.endswith("1 fault, 0 warnings\n")


def test_every_supported_python_can_be_required_on_every_platform(repo):
    rules = """
    coverage:
      - each: { PY_VER: '{versions.python.supported}', platform: [linux-64, win-64] }
        except: { PY_VER: '3.14t', platform: win-64 }
        has: { tier: pr }
    """
    matrix = {**linux(row("3.14"), row("3.14t")), "windows": {"pr": [row("3.14")]}}
    assert repo.files(matrix, "python: {supported: [3.14, 3.14t]}", rules).run("lint").returncode == 0
    done = repo.files(versions="python: {supported: [3.14, 3.14t, 3.15]}").run("lint")
    assert "with PY_VER 3.15 and platform linux-64\n    with PY_VER 3.15 and platform win-64\n" in done.stdout


def test_findings_come_as_json_too(repo):
    code, document = repo.files(linux(row(DRIVER="550.54.14"))).json("lint")
    (finding,) = document["findings"]
    assert (code, finding["severity"], finding["fix"]) == (1, "error", "set DRIVER to 580 or later")
