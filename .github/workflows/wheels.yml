name: Wheels

on:
  workflow_call:

permissions:
  contents: read

jobs:
  wheels:
    name: Build, and test under emulation
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: mambaorg/micromamba:2-debian12
      options: --user root --init
    env:
      CUDA_HOME: /opt/cuda
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install nvcc
        run: micromamba create -y -p /opt/cuda -c conda-forge cuda-nvcc-impl=13.0
      - run: scripts/cross/build
        env:
          CUMATRIX_REPOSITORY: ${{ github.repository }} # For the workflow that `init` writes.
      - run: scripts/cross/check
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: wheels
          path: dist/*.whl
          if-no-files-found: error

  installed:
    name: Install on ${{ matrix.runner }}
    needs: wheels
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: '3.12'
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: wheels
          path: dist
      - run: python -m pip install -r scripts/packages/pip-test.txt
      - run: python -m pytest tests/cross/test_wheel.py tests/cross/test_tls.py::test_the_wheel_refuses_it_too
