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

  draft:
    name: Draft the release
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
      - name: Attach the wheels and their digests
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.whl >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.whl SHA256SUMS
