# Make `cumatrix / Report` the one required check.
name: Test
on:
  pull_request:
  push: { branches: [main] }
  schedule: [{ cron: '17 3 * * *' }]
concurrency:
  group: ${{ github.workflow_ref }}-${{ github.event_name }}
  cancel-in-progress: true
jobs:
  cumatrix:
    uses: OWNER/cumatrix/.github/workflows/test.yml@v0.2.0
    permissions: { contents: read, actions: read }
    with:
      build: |
        python -m pip wheel --no-deps --wheel-dir dist .
