# NVIDIA/cuda-python's CI policy as of July 2026. Saved as ci/rules.yml in that repository, it reads
# the test-matrix.yml and versions.yml that are there. Their release check becomes
# `cumatrix gate --wheels dist --tag "$TAG"`.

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
  sanitized: [{ when: { os: linux, PY_VER: '3.12', LOCAL_CTK: 1, CUDA_VER: '!=11.8.0' }, value: 1 }, 0]
  newest_cuda: [{ when: { cuda_vs_build: other-major }, value: '{versions.cuda.prev_build.version}' }, '{versions.cuda.build.version}']
  cufile: [{ when: { os: linux }, value: libcufile }]
  cudla: [{ when: { platform: linux-aarch64, CUDA_VER: '>=13.3' }, value: libcudla }]
  pytest: pytest -rxXs -v --durations=0 --count="${NRUNS:-1}"  # the scheduled run sets NRUNS to 5
  no_bar: [{ when: { GPU: gh200 }, value: '--deselect tests/test_cufile.py::test_get_bar_size_in_kb' }]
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
  SETUP_SANITIZER: '{sanitized}'
  CUDA_CORE_ARTIFACT_BASENAME: 'cuda-core-python{py_nodot}-{platform}'
  CUDA_BINDINGS_ARTIFACT_BASENAME: 'cuda-bindings-python{py_nodot}-cuda{versions.cuda.build.version}-{platform}'
  TEST_CUDA_MAJOR: '{cuda_major}'
  TEST_CUDA_MINOR: '{CUDA_VER:minor}'
known_env: [CUDA_PYTHON_CUDA_PER_THREAD_DEFAULT_STREAM]

toolkit:
  components: [cuda_nvcc, cuda_cudart, cuda_crt, libnvvm, cuda_nvrtc, cuda_profiler_api, cuda_cccl, cuda_cupti,
               libnvjitlink, libnvfatbin, '{cufile}', '{cudla}']

install:
  pathfinder: { artifact: cuda-pathfinder }
  pathfinder_tests: { groups: 'cuda_pathfinder:test' }
  # Only nvidia-cutlass's headers are wanted, not the published cuda-python that it requires.
  pathfinder_libraries: { groups: 'cuda_pathfinder:test-cu{cuda_major}', without: cuda-python }
  bindings:
    - { when: { cuda_vs_build: same }, source: main, artifact: 'cuda-bindings{all}' }
    - { when: { cuda_vs_build: other-major }, source: backport, artifact: 'cuda-bindings{all}' }
    - { source: published, require: 'cuda-bindings=={cuda_series}.*' }
  bindings_tests: { groups: 'cuda_bindings:test' }
  benchmarks: { require: pyperf }
  core:
    - { when: { MODE: nightly-cuda-core }, source: published, require: 'cuda-core[cu{cuda_major}]' }
    - { when: { MODE: nightly-numba-cuda-mlir }, artifact: 'cuda-core{cu}' }  # its own tests want another pytest
    - { source: main, artifact: 'cuda-core{cu}', groups: 'cuda_core:test-cu{cuda_major}{ft}' }
  meta: { when: { standard: true, bindings: main }, artifact: 'cuda-python{all}', no_deps: true }
  toolkit:
    - { when: { MODE: nightly-pytorch }, require: 'cuda-toolkit[cudart]=={cuda_series}.*' }
    - { when: { MODE: 'nightly-numba-cuda*' }, require: 'cuda-toolkit[curand,cublas]=={cuda_series}.*' }
    - { require: 'cuda-toolkit=={cuda_series}.*' }
  downstream:
    - { when: { MODE: nightly-pytorch, TORCH_VER: latest }, require: torch, index: torch }
    - { when: { MODE: nightly-pytorch }, require: 'torch=={TORCH_VER}', index: torch }
    - when: { MODE: nightly-numba-cuda }
      require: ['numba-cuda[cu{cuda_major}]', 'cupy-cuda{cuda_major}x', psutil, cffi, pytest-xdist,
                pytest-benchmark, filecheck, ml_dtypes]
    - when: { MODE: nightly-numba-cuda-mlir }
      require: ['numba-cuda-mlir[cu{cuda_major}]', 'numpy<2.5', 'cupy-cuda{cuda_major}x']
  sdists: { when: { MODE: nightly-numba-cuda }, artifact: statistics, from: sdist }

# A row whose MODE no step names is blocked, so a misspelt one cannot pass unseen.
steps:
  - id: pathfinder
    when: { standard: true }
    install: [pathfinder, pathfinder_tests]
    dir: cuda_pathfinder
    run: '{pytest} -ra -s tests'
  - id: bindings
    when: { standard: true, bindings: main }
    install: [bindings, bindings_tests, toolkit]
    dir: cuda_bindings
    run: &with_cython |
      {pytest} --randomly-dont-reorganize {no_bar} tests
      {pytest} --randomly-dont-reorganize tests/cython
    sanitizer: &sanitizer
      { when: { sanitized: 1 }, version: '{newest_cuda}', only: pytest,
        options: [--tool=memcheck, --launch-timeout=0, --error-exitcode=1, --report-api-errors=no, --padding=32] }
    timeout: 60m
  - { id: benchmarks, when: { standard: true, bindings: main, os: linux }, install: benchmarks,
      dir: benchmarks/cuda_bindings, run: python run_pyperf.py --debug-single-value, tests: cuda-bindings }
  - id: core
    when: { standard: true }
    install: [bindings, core, toolkit]
    suite: true
    dir: cuda_core
    run: [{ when: { bindings: main }, value: *with_cython }, '{pytest} --randomly-dont-reorganize tests']
    sanitizer: *sanitizer
    timeout: 60m
  - { id: meta, when: { meta: main }, install: meta }
  - id: pathfinder-strict
    when: { standard: true }
    fresh: true
    install: [pathfinder, pathfinder_libraries, toolkit]
    dir: cuda_pathfinder
    env:
      CUDA_PATHFINDER_TEST_LOAD_NVIDIA_DYNAMIC_LIB_STRICTNESS: all_must_work
      CUDA_PATHFINDER_TEST_FIND_NVIDIA_HEADERS_STRICTNESS: all_must_work
      CUDA_PATHFINDER_TEST_FIND_NVIDIA_BITCODE_LIB_STRICTNESS: all_must_work
    run: '{pytest} -ra -s tests'

  - id: pytorch
    when: { MODE: nightly-pytorch }
    install: &nightly [pathfinder, bindings, core, toolkit, downstream, sdists]
    suite: true
    dir: cuda_core
    run: '{pytest} tests/test_utils.py tests/example_tests'
  - { id: numba-cuda, when: { MODE: nightly-numba-cuda }, install: *nightly, run: python -m numba.runtests numba.cuda.tests }
  - id: numba-cuda-mlir
    when: { MODE: nightly-numba-cuda-mlir }
    install: *nightly
    checkout: { git: 'https://github.com/NVIDIA/numba-cuda-mlir.git', ref: 'v{resolved.numba-cuda-mlir}', groups: test }
    run: |
      case {resolved.numba-cuda-mlir} in 0.[0-3].* | 0.4.[01]) set -- --deselect=tests/numba_cuda_tests/{\
      cudadrv/test_cuda_array_slicing.py::CudaArraySetting::test_{no_sync,sync},\
      cudapy/test_cuda_array_interface.py::TestCudaArrayInterface::test_{{consume,launch}_{no_sync,sync},fortran_contiguous},\
      cudadrv/test_nvjitlink.py::TestLinkerDumpAssembly::test_nvjitlink_jit_with_linkable_code_lto_dump_assembly_warn} "$@"; esac
      pytest -rxXs -v --durations=0 --ignore=tests/benchmarks --ignore=tests/doc_examples "$@" tests
  - id: released-core
    when: { MODE: nightly-cuda-core }
    install: *nightly
    checkout: { git: 'https://github.com/NVIDIA/cuda-python.git', ref: 'cuda-core-v{resolved.cuda-core}',
                groups: 'cuda_core:test-cu{cuda_major}{ft}' }
    dir: cuda_core
    run: |
      case {resolved.cuda-core} in 1.0.[01]) set -- --deselect=tests/test_{\
      'enum_coverage.py::test_wrapper_covers_all_binding_members[NvlinkVersion]',\
      rlcompleter_patch.py::test_opt_out_env_var_disables_patch_even_when_interactive,\
      'memory.py::test_non_managed_resources_report_not_managed[pinned]'} "$@"; esac
      {pytest} --randomly-dont-reorganize "$@" tests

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
  - file: [cuda_pathfinder/pyproject.toml, cuda_bindings/pyproject.toml, cuda_core/pyproject.toml, cuda_python/pyproject.toml]
    toml: project.requires-python
    equals: '>={oldest_python}'

changes:
  ignore: ['*.md', '*.svg', '*/docs/*', '*pixi.*', toolshed/]
