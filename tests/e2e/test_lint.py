import pytest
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


def test_a_windows_row_with_a_gpu_must_name_its_driver_mode(repo):
    row = {"ARCH": "amd64", "PY_VER": "3.12", "CUDA_VER": "13.0.2"}
    repo.files({"windows": {"pr": [row, {**row, "GPU": "t4", "DRIVER_MODE": "TCC"}]}})
    assert repo.run("lint").returncode == 0
    done = repo.files({"windows": {"pr": [{**row, "GPU": "t4"}]}}).run("lint")
    assert (done.returncode, "has a GPU but no DRIVER_MODE" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("os", "keys", "fault"),
    [
        ("windows", {"GPU": "t4", "FLAVOR": "wsl"}, "a job under WSL runs on Linux"),
        ("linux", {"GPU": "l4", "GPU_PARTITION": "mig"}, "GPU l4 cannot be cut into MIG slices"),
        ("linux", {"GPU": "a30", "GPU_PARTITION": "mig"}, None),
        ("windows", {"GPU": "t4", "DRIVER_MODE": "TCC", "CUDA_VER": "12.0.0", "DRIVER": "525"}, None),
    ],
)
def test_a_row_that_no_machine_fits_is_refused(repo, os, keys, fault):
    row = {"ARCH": "amd64", "PY_VER": "3.12", "CUDA_VER": "13.0.2", **keys}
    done = repo.files({os: {"pr": [row]}}).run("lint")
    assert (done.returncode, (fault or "") in done.stdout) == (1 if fault else 0, True)


@pytest.mark.parametrize(
    ("gpu", "steps", "idle"),
    [("h100", "", False), ("l4", "", True), ("h100", "steps: [{id: a, run: b}]", True)],
)
def test_a_tma_builder_that_no_cell_can_check_is_named(repo, gpu, steps, idle):
    row = {"ARCH": "amd64", "PY_VER": "3.12", "CUDA_VER": "13.0.2", "GPU": gpu}
    done = repo.files({"linux": {"pr": [row]}}, rules=f"tma_builder: cccl\n{steps}").run("lint")
    assert (done.returncode, "`tma_builder` is never checked" in done.stdout) == (0, idle)


def test_tma_builder_is_one_of_two_words_and_reaches_the_cell(repo):
    _, listed = repo.files(linux(), rules="tma_builder: [{when: {os: linux}, value: CCCL}]").json("list")
    assert {cell["tma_builder"] for cell in listed["cells"]} == {"cccl"}
    done = repo.files(rules="tma_builder: ccl").run("lint")
    assert (done.returncode != 0, "did you mean cccl?" in done.stdout + done.stderr) == (True, True)


def test_warnings_alone_pass_unless_strict(repo):
    repo.files(linux(), rules="install: {torch: [{when: {TORCH_VER: '*'}, require: torch}]}")
    assert [repo.run("lint", *strict).returncode for strict in ([], ["--strict"])] == [0, 1]


def test_a_rare_env_name_beside_a_common_one_is_suspect(repo):
    names = [
        "USE_STREAMS",
        "USE_STREAMS",
        "USE_STRAEMS",
        "SHARD_1",
        "SHARD_2",
        "CFLAGS",
        "CXXFLAGS",
        "HTTP_PROXY",
        "HTTPS_PROXY",
    ]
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


WAIVE_V100 = "waive: { when: { GPU: v100 }, reason: r, until: 2999-01-01 }\n"
NO_ROW = {"matrix": row("3.13"), "exclude": [{"os": "linux"}]}


@pytest.mark.parametrize(
    ("rows", "rules", "finding"),
    [
        (
            [row(DEPENDENCES="oldest")],
            "defaults: {DEPENDENCIES: latest}",
            "error: the key DEPENDENCES is nearly DEPENDENCIES",
        ),
        (
            [row(LINUX_VER="a"), row(LINUX_VER="b"), row(LINUX_VRE="c")],
            "",
            "error: the key LINUX_VRE is nearly LINUX_VER",
        ),
        (
            [row(ENV={"TORCH_VERSION": "2.9.1"})],
            "",
            "error: ENV has TORCH_VERSION, which is nearly TORCH_VER",
        ),
        ([row(), row(LOCAL_CTK=0, GPU_COUNT=1)], "", "error: a duplicate of the row on line 4"),
        ([NO_ROW], "", "error: the matrix has no cells"),
        ([row(), NO_ROW], "", "warning: the excludes leave this block no row"),
        ([row()], "{install: {a: {require: a}}, steps: {install: a}}", "warning: this row only installs"),
        (
            [row(), row(GPU="l4")],
            "runner: [{when: {GPU: l4}, value: a}]",
            "warning: no `runner` applies to this row",
        ),
        (
            [row(), row("3.13", GPU="v100")],
            WAIVE_V100 + "coverage: {each: PY_VER}",
            "error: required coverage is missing",
        ),
        ([row()], "coverage: {each: {PY_VER: 3.14t}, except: {free_threaded: true}}", None),
        ([row()], "coverage: {each: {platform: win-64}, except: {os: windows}}", None),
    ],
)
def test_one_finding(repo, rows, rules, finding):
    *lines, _ = repo.files(linux(*rows), rules=rules).run("lint").stdout.splitlines()
    found = [line.split(": ", 1)[1] for line in lines if line.startswith("ci/")]
    assert found == ([finding] if finding else [])


def test_an_exception_to_coverage_cannot_ask_what_each_does_not_say(repo):
    done = repo.files(linux(), rules="coverage: {each: {PY_VER: 3.14}, except: {GPU: '!=l4'}}").run("lint")
    assert (done.returncode, "`except` asks about GPU" in done.stderr) == (2, True)


def test_a_pin_reads_another_tools_yaml_with_its_tags_and_documents(repo):
    pin = "pins: {file: other.yml, yaml: image, equals: '{versions.cuda.build.version}'}"
    repo.files(linux(), "cuda: {build: {version: 13.0.2}}", pin)
    repo.write("other.yml", "role: !Ref x\nimage: 13.0.2\n---\nimage: 12.9.1\n---\n")
    assert repo.run("lint").stdout.startswith("other.yml:4: error: this pin is 12.9.1")
