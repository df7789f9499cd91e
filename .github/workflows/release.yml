name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

concurrency:
  group: release-${{ github.ref }}

jobs:
  wheels:
    # actionlint does not know the newer form that zizmor asks for.
    uses: ./.github/workflows/wheels.yml # zizmor: ignore[self-repository]

  release:
    name: Publish the release
    needs: wheels
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write # To create the release.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: wheels
      - name: Check that the tag is the wheels' version
        run: ls "cumatrix-${GITHUB_REF_NAME#v}"-*.whl
      # The action reads both files: COMMIT tells it that a call by commit is a call of this release.
      - name: Attach the wheels, their hashes and the commit
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PUSHED: ${{ github.event.after }} # An annotated tag has a hash of its own, which a call may resolve to.
        run: |
          sha256sum -- *.whl >SHA256SUMS
          printf '%s\n' "$GITHUB_SHA" "$PUSHED" | uniq >COMMIT
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.whl SHA256SUMS COMMIT \
            --notes "To pin these wheels, give the action \`source: sha256=$(sha256sum <SHA256SUMS | cut -c-64)\`."

  action:
    name: Install it with the action on ${{ matrix.runner }}
    needs: release
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025]
    steps:
      - uses: $/.

  pypi:
    name: Publish to PyPI
    needs: action
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write # For trusted publishing.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: wheels
          path: dist
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2
