# NVIDIA/cuda-python's CI policy as of July 2026. Saved as ci/rules.yml in that repository, it reads
# the test-matrix.yml and versions.yml that are there.

packages:
  cuda-pathfinder: { path: cuda_pathfinder, tests: cuda_pathfinder/tests/ }
  cuda-bindings: { path: cuda_bindings, needs: cuda-pathfinder, tests: [cuda_bindings/tests/, cuda_bindings/examples/] }
  cuda-core: { path: cuda_core, needs: [cuda-pathfinder, cuda-bindings], tests: [cuda_core/tests/, cuda_core/examples/] }
  cuda-python: { path: cuda_python, needs: [cuda-bindings, cuda-core] }

indexes:
  torch: { url: 'https://download.pytorch.org/whl/{TORCH_CUDA}', missing: [403, 404] }

vars:
  # A row without a local toolkit gets one from wheels, through these extras.
  all: [{ unless: { LOCAL_CTK: 1 }, value: '[all]' }]
  cu: [{ unless: { LOCAL_CTK: 1 }, value: '[cu{cuda_major}]' }]
  ft: [{ when: { free_threaded: true }, value: -ft }]
  standard: [{ when: { MODE: ['', nightly-standard] }, value: true }, false]
  skip_bindings: [{ when: { bindings: main }, value: 0 }, 1]
  runner_os: [{ when: { FLAVOR: '*' }, value: '{FLAVOR}' }, '{os}']
  runner_driver: [{ when: { DRIVER: earliest }, value: earliest }, latest]  # a numbered one is installed in the job
  ctk_label: [{ when: { LOCAL_CTK: 1 }, value: local }, wheels]
  count_label: [{ unless: { GPU_COUNT: 1 }, value: ' (x{GPU_COUNT})' }]
  host_label:
    - { when: { FLAVOR: '*' }, value: ', {FLAVOR}' }
    - { when: { os: windows }, value: ' ({DRIVER_MODE})' }
  mode_label:
    - { when: { TORCH_VER: '*' }, value: ', {TORCH_VER}+{TORCH_CUDA}' }
    - { when: { MODE: nightly-numba-cuda }, value: ', latest' }

runner: '{runner_os}-{ARCH}-gpu-{GPU}-{runner_driver}-{GPU_COUNT}'
name: 'Python {PY_VER}, CUDA {CUDA_VER} ({ctk_label}), GPU {GPU}{count_label}{host_label}{mode_label}'
fields:
  privileged: [{ when: { os: linux, DRIVER: '>0' }, value: true }]

env:
  BINDINGS_SOURCE: '{bindings}'
  SKIP_CUDA_BINDINGS_TEST: '{skip_bindings}'
  SKIP_CYTHON_TEST: '{skip_bindings}'
  SETUP_SANITIZER: [{ when: { os: linux, PY_VER: '3.12', LOCAL_CTK: 1, CUDA_VER: '!=11.8.0' }, value: 1 }, 0]
  CUDA_CORE_ARTIFACT_BASENAME: 'cuda-core-python{py_nodot}-{platform}'
  CUDA_BINDINGS_ARTIFACT_BASENAME: 'cuda-bindings-python{py_nodot}-cuda{versions.cuda.build.version}-{platform}'
  TEST_CUDA_MAJOR: '{cuda_major}'
  TEST_CUDA_MINOR: '{CUDA_VER:minor}'
known_env: [CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM]

install:
  pathfinder: { artifact: cuda-pathfinder }
  pathfinder_tests: { groups: 'cuda_pathfinder:test' }
  pathfinder_libraries: { groups: 'cuda_pathfinder:test-cu{cuda_major}' }
  bindings:
    - { when: { cuda_vs_build: same }, source: main, artifact: 'cuda-bindings{all}' }
    - { when: { cuda_vs_build: other-major }, source: backport, artifact: 'cuda-bindings{all}' }
    - { source: published, require: 'cuda-bindings=={cuda_series}.*' }
  bindings_tests: { groups: 'cuda_bindings:test' }
  core:
    - { when: { MODE: nightly-cuda-core }, source: published, require: 'cuda-core[cu{cuda_major}]' }
    - { source: main, artifact: 'cuda-core{cu}', groups: 'cuda_core:test-cu{cuda_major}{ft}' }
  meta: { when: { standard: true, bindings: main }, artifact: 'cuda-python{all}', no_deps: true }
  toolkit:
    - { when: { standard: true }, require: 'cuda-toolkit=={cuda_series}.*' }
    - { when: { MODE: nightly-pytorch }, require: 'cuda-toolkit[cudart]=={cuda_series}.*' }
    - { when: { MODE: 'nightly-numba-cuda*' }, require: 'cuda-toolkit[curand,cublas]=={cuda_series}.*' }
  downstream:
    - { when: { MODE: nightly-pytorch, TORCH_VER: latest }, require: torch, index: torch }
    - { when: { MODE: nightly-pytorch }, require: 'torch=={TORCH_VER}', index: torch }
    - when: { MODE: nightly-numba-cuda }
      require: ['numba-cuda[cu{cuda_major}]', 'cupy-cuda{cuda_major}x', psutil, cffi, pytest-xdist,
                pytest-benchmark, filecheck, ml_dtypes, statistics]
    - when: { MODE: nightly-numba-cuda-mlir }
      require: ['numba-cuda-mlir[cu{cuda_major}]', 'numpy<2.5', 'cupy-cuda{cuda_major}x']

# A row whose MODE no step names is blocked, so a misspelt one cannot pass unseen.
steps:
  - id: pathfinder
    when: { standard: true }
    install: [pathfinder, pathfinder_tests]
    dir: cuda_pathfinder
    run: pytest tests --junitxml=junit-lenient.xml
    junit: junit-lenient.xml
  - id: bindings
    when: { standard: true, bindings: main }
    install: [bindings, bindings_tests, toolkit]
    dir: cuda_bindings
    run: &pytest ${SANITIZER_CMD:-} pytest tests --junitxml=junit.xml && ${SANITIZER_CMD:-} pytest tests/cython
    junit: junit.xml
    timeout: 60m
  - id: core
    when: { standard: true }
    install: [bindings, core, toolkit]
    suite: true
    dir: cuda_core
    run:
      - { when: { bindings: main }, value: *pytest }
      - ${SANITIZER_CMD:-} pytest tests --junitxml=junit.xml
    junit: junit.xml
    timeout: 60m
  - { id: meta, when: { meta: main }, install: meta }
  - id: pathfinder-strict
    when: { standard: true }
    install: pathfinder_libraries
    tests: cuda-pathfinder
    dir: cuda_pathfinder
    env:
      CUDA_PATHFINDER_TEST_LOAD_NVIDIA_DYNAMIC_LIB_STRICTNESS: all_must_work
      CUDA_PATHFINDER_TEST_FIND_NVIDIA_HEADERS_STRICTNESS: all_must_work
    run: pytest tests --junitxml=junit-strict.xml
    junit: junit-strict.xml

  - id: pytorch
    when: { MODE: nightly-pytorch }
    install: &nightly [pathfinder, bindings, core, toolkit, downstream]
    suite: true
    dir: cuda_core
    run: pytest tests/test_utils.py tests/example_tests
  - id: numba-cuda
    when: { MODE: nightly-numba-cuda }
    install: *nightly
    run: python -m numba.runtests numba.cuda.tests
  - id: numba-cuda-mlir
    when: { MODE: nightly-numba-cuda-mlir }
    install: *nightly
    unplanned: the test dependencies are listed at the release's tag
    run: |
      git clone --depth 1 --branch 'v{resolved.numba-cuda-mlir}' https://github.com/NVIDIA/numba-cuda-mlir.git released
      python -m ensurepip && cd released && python -m pip install --group test && pytest tests
  - id: released-core
    when: { MODE: nightly-cuda-core }
    install: *nightly
    unplanned: the test dependencies are listed at the release's tag
    run: |
      git clone --depth 1 --branch 'cuda-core-v{resolved.cuda-core}' https://github.com/NVIDIA/cuda-python.git released
      python -m ensurepip && cd released/cuda_core
      python -m pip install --group 'test-cu{cuda_major}{ft}' 'pytest<9.1' && pytest tests

allow_failure:
  - { when: { PY_VER: '3.15*' }, reason: Python 3.15 is a preview, until: 2027-03-31 }

coverage:
  - name: each platform's pull-request tier tests this run's bindings
    each: { platform: [linux-64, linux-aarch64, win-64] }
    has: { tier: pull-request, bindings: main }

pins:
  - file: [cuda_bindings/pixi.toml, cuda_core/pixi.toml]
    toml: workspace.build-variants.cuda-version
    contains: '{versions.cuda.build.version:series}.*'
  - file: [cuda_bindings/pixi.toml, cuda_core/pixi.toml]
    toml: feature.cu{versions.cuda.build.version:major}.dependencies.cuda-version
    equals: '{versions.cuda.build.version:series}.*'

changes:
  ignore: ['*.md', '*.svg', '*/docs/*', '*pixi.*', toolshed/]
