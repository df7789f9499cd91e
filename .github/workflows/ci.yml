name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  linux:
    name: Test and lint on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, script: .ci/run }
          - { runner: ubuntu-24.04-arm, script: scripts/test }
    container:
      image: mambaorg/micromamba:2-debian12
      options: --user root --init
    env:
      CUDA_HOME: /opt/cuda
      SCRIPT: ${{ matrix.script }}
    steps:
      - name: Install git and nvcc
        run: |
          apt-get update
          apt-get install -y --no-install-recommends git ca-certificates
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          micromamba create -y -p /opt/cuda -c conda-forge cuda-nvcc-impl=13.0
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build and test
        run: '"$SCRIPT"'

  windows:
    name: Test on Windows, with MSVC
    runs-on: windows-2025
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: '3.12'
      - name: Install the libraries, and CUDA's headers
        run: |
          vcpkg install --triplet x64-windows cli11 'curl[http2]' fmt gtest 'libarchive[core,lzma]' libuv \
            'libxml2[core]' 'libzip[core]' nlohmann-json pkgconf simdjson tomlplusplus yaml-cpp zlib
          python -m pip install --target build/cuda 'nvidia-cuda-runtime==13.0.*'
          python -m pip install -r scripts/packages/pip-test.txt
      - name: Build
        run: |
          cmake -S . -B build --toolchain "$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake" \
            -DPKG_CONFIG_EXECUTABLE="$VCPKG_INSTALLATION_ROOT/installed/x64-windows/tools/pkgconf/pkgconf.exe" \
            -DCUDAToolkit_ROOT="$GITHUB_WORKSPACE/build/cuda/nvidia/cu13" -DCUMATRIX_TESTS=ON -DCMAKE_UNITY_BUILD=ON
          cmake --build build --config Release --parallel
      - run: ctest --test-dir build --build-config Release --output-on-failure --no-tests=error
      - run: python -m pytest tests/cross/test_native.py
        env:
          CUMATRIX_BUILD: build/Release

  macos:
    name: Test planning on macOS
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: '3.12'
      - name: Install the libraries
        run: |
          brew install cli11 fmt googletest libarchive libuv libzip ninja nlohmann-json openssl@3 pkgconf simdjson \
            tomlplusplus yaml-cpp
          echo "PKG_CONFIG_PATH=$(brew --prefix libarchive)/lib/pkgconfig" >> "$GITHUB_ENV"
          python -m pip install -r scripts/packages/pip-test.txt
      - name: Build
        run: |
          cmake -S . -B build -G Ninja -DCUMATRIX_TESTS=ON -DCMAKE_UNITY_BUILD=ON
          cmake --build build
      - run: ctest --test-dir build --output-on-failure --no-tests=error
      - run: python -m pytest tests/cross/test_native.py

  wheels:
    # actionlint does not know the newer form that zizmor asks for.
    uses: ./.github/workflows/wheels.yml # zizmor: ignore[self-repository]
