# Holds a release until every wheel of it can be installed, then uploads it.
# Replace OWNER/cumatrix with the GitHub repository that has cumatrix's releases.
name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow_ref }}

defaults:
  run:
    shell: bash

jobs:
  precheck:
    name: List the wheels to build
    runs-on: ubuntu-24.04
    outputs:
      builds: ${{ steps.list.outputs.builds }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: OWNER/cumatrix@v0.2.0
      - id: list
        name: List the cells
        run: cumatrix list
      - name: Require something to release # Or all later jobs would be skipped, and the run would be green.
        if: steps.list.outputs.builds == ''
        run: echo '::error::There is no wheel to build. Name yours with "artifact" in the rules.' && exit 1

  build:
    name: Build ${{ matrix.package }} ${{ matrix.variant }} on ${{ matrix.platform }}, Python ${{ matrix.PY_VER }}
    needs: precheck
    strategy:
      matrix: ${{ fromJSON(needs.precheck.outputs.builds) }}
    runs-on: >-
      ${{ fromJSON('{"linux-64": "ubuntu-24.04", "linux-aarch64": "ubuntu-24.04-arm",
      "win-64": "windows-2025", "win-arm64": "windows-11-arm"}')[matrix.platform] }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ matrix.PY_VER }}
          allow-prereleases: true
      - name: Remove any wheel that the checkout has in dist/
        run: shopt -s globstar && rm -f dist/**/*.whl
      - name: Build the wheels # Put your own build here. For PyPI, a Linux binary needs a manylinux tag.
        if: ${{ !matrix.from }}
        run: python -m pip wheel --no-deps --wheel-dir dist .
      - uses: OWNER/cumatrix@v0.2.0
        if: matrix.from
      - name: Build from the checkout, git or an sdist
        if: matrix.from
        env:
          BUILD: ${{ matrix.id }}
        run: cumatrix build --only "$BUILD" --wheels dist
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: built-${{ matrix.id }}
          path: dist
          if-no-files-found: error
          overwrite: true

  gate:
    name: Gate
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: OWNER/cumatrix@v0.2.0
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: built-*
          path: cumatrix-built
      # Several jobs may have built one pure or abi3 wheel, and not to the same bytes. The oldest Python's is kept.
      - name: Gather the wheels
        run: |
          mkdir -p cumatrix-built cumatrix-dist
          find cumatrix-built -type d -name built -prune -exec cp -R {} cumatrix-dist \; -o -name '*.whl' -print0 |
            sort -zrV | xargs -0 -I {} cp {} cumatrix-dist
      # Judges every tier, since the wheels of every tier are uploaded. Waits out a dependency that is still on its way.
      - name: May this release go out?
        run: cumatrix gate --wheels cumatrix-dist --tag "$GITHUB_REF_NAME" --wait 30m --interval 20s
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: dist
          path: cumatrix-dist
          overwrite: true

  publish:
    name: Publish
    needs: gate
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # For trusted publishing.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: dist
      - name: Leave out the dependencies that were built
        run: rm -rf dist/built
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2

  confirm:
    name: Confirm the upload
    needs: publish
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: OWNER/cumatrix@v0.2.0
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: dist
          path: cumatrix-dist
      - name: Does the index serve these very files?
        run: cumatrix gate --wheels cumatrix-dist --published --wait 15m --interval 20s
