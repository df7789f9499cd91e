defaults:
  DEPENDENCIES: latest
  GLIBC:  # decides which manylinux wheels a cell may take
    - { when: { LINUX_VER: rockylinux8 }, value: '2.28' }
    - { when: { LINUX_VER: ubuntu22.04 }, value: '2.35' }
    - { when: { LINUX_VER: ubuntu24.04 }, value: '2.39' }

runner: 'linux-{ARCH}-gpu-{GPU}-{DRIVER}-1'
name: '{CUDA_VER}, {PY_VER}, {ARCH}, {LINUX_VER}, {GPU}, {DRIVER}-driver, {DEPENDENCIES}-deps'
fields:  # the workflow says `container: ${{ matrix.container }}`
  container: 'rapidsai/citestwheel:{versions.rapids}-cuda{CUDA_VER}-{LINUX_VER}-py{PY_VER}'
env: { RAPIDS_DEPENDENCIES: '{DEPENDENCIES}' }

# A few floors are pinned. `resolution: oldest` would take the first release of each pytest plugin too.
constraints:
  - { when: { DEPENDENCIES: oldest }, require: ['numba==0.60.0', 'numba-cuda==0.22.1', 'numpy==2.0.*'] }
  - 'cuda-toolkit=={cuda_series}.*'  # for the dependencies that bring toolkit wheels

install:
  library: { artifact: ['librmm-cu{cuda_major}', 'rmm-cu{cuda_major}[test]'] }

steps:
  - { id: test, install: library, run: pytest --import-mode=append python/rmm/rmm/tests, timeout: 30m }

coverage:
  - name: a pull request tests the oldest dependencies
    has: { tier: pull-request, DEPENDENCIES: oldest }
