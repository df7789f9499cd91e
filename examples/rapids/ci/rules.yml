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

resolution: [{ when: { DEPENDENCIES: oldest }, value: oldest }]
constraints:  # where no package states a lower bound, "oldest" would reach back to the first release
  - { when: { DEPENDENCIES: oldest }, require: ['pytest>=8'] }

install:
  library: { artifact: ['librmm-cu{cuda_major}', 'rmm-cu{cuda_major}[test]'] }

steps:
  - { id: test, install: library, run: pytest python/rmm/rmm/tests, timeout: 30m }

coverage:
  - name: a pull request tests the oldest dependencies
    has: { tier: pull-request, DEPENDENCIES: oldest }
