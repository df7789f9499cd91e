# The workflow that other repositories call: precheck -> build -> final plan -> GPU jobs -> report.
# Each checkout is of the caller's repository. `$/.` is our action, at the commit that this file was called at.
# Our folders and uploads are named cumatrix-*, so that they are not mixed up with the caller's.
name: Test with cumatrix

on:
  workflow_call:
    inputs:
      tier:
        description: The tier to test. By default `nightly` on a schedule, and otherwise `pull-request`.
        type: string
        default: ''
      build:
        description: The bash commands that leave the wheel of $BUILD_PACKAGE in dist/.
        type: string
        default: python -m pip wheel --no-deps --wheel-dir dist .
      before-build:
        description: Bash commands to run before each build, also one that cumatrix makes.
        type: string
        default: ''
      options:
        description: Further options for `cumatrix plan` and `cumatrix build`.
        type: string
        default: ''
      timeout-minutes:
        description: How long one GPU job may take.
        type: number
        default: 60
      source:
        description: Where cumatrix comes from, as for the action. By default this workflow's own release.
        type: string
        default: ''
    secrets:
      netrc:
        description: The text of a netrc file, with the logins of private indexes.
        required: false

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  TIER: ${{ inputs.tier || (github.event_name == 'schedule' && 'nightly' || 'pull-request') }}

jobs:
  # Before anything is built: annotates each cell that cannot install, and lists the wheels to build.
  precheck:
    name: Precheck
    runs-on: ubuntu-24.04
    outputs:
      builds: ${{ steps.precheck.outputs.builds }}
    steps:
      - name: Refuse an event that would pass a pull request on the code of its base
        if: github.event_name == 'pull_request_target'
        run: echo '::error::On pull_request_target the pull request is not checked out. Use pull_request.' && exit 1
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: ${{ contains(inputs.options, '--changed-since') && '0' || '1' }}
      - uses: $/.
        with:
          source: ${{ inputs.source }}
      - &logins
        name: Keep the logins of private indexes
        env:
          LOGINS: ${{ secrets.netrc }}
        # With no secret, the runner's own netrc file still counts. The runner empties RUNNER_TEMP.
        run: |
          if [[ $LOGINS ]]; then
            (umask 077 && printf '%s\n' "$LOGINS" > "$RUNNER_TEMP/netrc")
            echo "NETRC=$RUNNER_TEMP/netrc" >> "$GITHUB_ENV"
          fi
      - name: Lint the files
        run: cumatrix lint
      - id: precheck
        name: Plan without this run's wheels
        env:
          OPTIONS: ${{ inputs.options }}
        # xargs splits the options at blanks outside quotes, and expands nothing.
        run: xargs cumatrix plan --tier "$TIER" --keep-going <<< "$OPTIONS"

  build:
    name: Build ${{ matrix.package }} ${{ matrix.variant }} on ${{ matrix.platform }}, Python ${{ matrix.PY_VER }}
    needs: precheck
    if: needs.precheck.outputs.builds != ''
    strategy:
      matrix: ${{ fromJSON(needs.precheck.outputs.builds) }}
    runs-on: >-
      ${{ fromJSON('{"linux-64": "ubuntu-24.04", "linux-aarch64": "ubuntu-24.04-arm",
      "win-64": "windows-2025", "win-arm64": "windows-11-arm"}')[matrix.platform] }}
    env:
      BUILD_PACKAGE: ${{ matrix.package }}
      BUILD_VARIANT: ${{ matrix.variant }}
      BUILD_JSON: ${{ toJSON(matrix) }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: 0 # A wheel's version may come from the tags.
      - uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: ${{ matrix.PY_VER }}
          allow-prereleases: true
      - *logins
      - name: Remove any wheel that the checkout has in dist/
        run: shopt -s globstar && rm -f dist/**/*.whl
      - name: Prepare the build
        if: inputs.before-build != ''
        env:
          BUILD_COMMANDS: ${{ inputs.before-build }}
        run: eval "$BUILD_COMMANDS"
      - name: Build the wheels
        if: ${{ !matrix.from }}
        env:
          BUILD_COMMANDS: ${{ inputs.build }}
        run: eval "$BUILD_COMMANDS"
      - uses: $/.
        if: matrix.from
        with:
          source: ${{ inputs.source }}
      - name: Build from the checkout, git or an sdist
        if: matrix.from
        env:
          BUILD: ${{ matrix.id }}
          OPTIONS: ${{ inputs.options }}
        run: xargs cumatrix build --tier "$TIER" --only "$BUILD" --wheels dist --keep-going <<< "$OPTIONS"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: cumatrix-built-${{ matrix.id }}
          path: dist
          if-no-files-found: error
          overwrite: true

  # Resolves each cell to exact files. Only the ready ones get a job; the report fails the blocked ones.
  plan:
    name: Plan
    needs: [precheck, build]
    if: ${{ !failure() && !cancelled() }}
    runs-on: ubuntu-24.04
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
      jobs: ${{ steps.plan.outputs.jobs }}
      hash: ${{ steps.plan.outputs.hash }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: ${{ contains(inputs.options, '--changed-since') && '0' || '1' }}
      - uses: $/.
        with:
          source: ${{ inputs.source }}
      - *logins
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cumatrix-built-*
          path: cumatrix-built
      # Several jobs may have built one pure or abi3 wheel, and not to the same bytes. The oldest Python's is kept.
      - name: Gather the wheels
        run: |
          mkdir -p cumatrix-built cumatrix-dist
          find cumatrix-built -type d -name built -prune -exec cp -R {} cumatrix-dist \; -o -name '*.whl' -print0 |
            sort -zrV | xargs -0 -I {} cp {} cumatrix-dist
      - id: plan
        name: Plan
        env:
          OPTIONS: ${{ inputs.options }}
        run: |
          xargs cumatrix plan --tier "$TIER" --wheels cumatrix-dist --final --keep-going \
            --format github --save plan.json --save plan.html <<< "$OPTIONS"
          echo "hash=$(sha256sum plan.json)" >> "$GITHUB_OUTPUT"
      - name: Require a runner for each job
        if: contains(steps.plan.outputs.matrix, '"runner":""')
        run: echo '::error::A cell has no runner. Give each one a label, with "runner" in the rules.' && exit 1
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: cumatrix-plan
          path: plan.*
          overwrite: true
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: cumatrix-dist
          path: cumatrix-dist
          if-no-files-found: ignore
          overwrite: true

  test:
    name: ${{ matrix.name }}
    needs: plan
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.jobs != '0' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: ${{ inputs.timeout-minutes }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      # uv gets the cell's Python on any Linux; setup-python has builds for Ubuntu alone.
      - uses: astral-sh/setup-uv@08807647e7069bb48b6ef5acd8ec9567f424441b # v8.1.0
        with:
          enable-cache: false
      - uses: $/.
        with:
          source: ${{ inputs.source }}
      - *logins
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: cumatrix-plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cumatrix-dist
          path: cumatrix-dist
      - name: Install and test the cell
        env:
          CELL: ${{ matrix.id }}
        # A cancel signals this shell alone, so cumatrix takes its place. The runner empties RUNNER_TEMP.
        run: |
          mkdir -p cumatrix-dist
          TMPDIR=$RUNNER_TEMP TMP=$RUNNER_TEMP exec cumatrix run --plan plan.json --cell "$CELL" \
            --wheels cumatrix-dist --results cumatrix-results
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: always()
        with:
          # Each attempt keeps its own result, so the report can tell a flaky cell.
          name: cumatrix-result-${{ matrix.id }}-${{ github.run_attempt }}
          path: cumatrix-results

  # GitHub counts a skipped check as passed, so this job runs whatever happened before it.
  report:
    name: Report
    needs: [plan, test]
    if: always()
    runs-on: ubuntu-24.04
    outputs:
      bisect: ${{ steps.report.outputs.bisect }}
    steps:
      - name: Require a plan
        if: needs.plan.result != 'success'
        run: echo '::error::No cell was tested; see Precheck, Build and Plan.' && exit 1
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: $/.
        with:
          source: ${{ inputs.source }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: cumatrix-plan
      # Two calls in one run share their artifacts, and one could pass on the other's plan.
      - name: Require that the plan is this call's
        env:
          HASH: ${{ needs.plan.outputs.hash }}
        run: |
          sha256sum --check --status <<< "$HASH" && exit
          echo '::error::The plan was replaced. Give each call of this workflow a workflow file of its own.' && exit 1
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cumatrix-result-*
          path: cumatrix-results
      - id: report
        name: Hold the results against the plan
        run: cumatrix report --plan plan.json cumatrix-results --save report.html --save report.xml --save report.json
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: cumatrix-report
          path: report.*
          if-no-files-found: ignore
          overwrite: true
      # A job can fail after its cell has passed, and a re-run can fail before it writes a result.
      - name: Require that no GPU job failed
        if: needs.test.result == 'failure' || needs.test.result == 'cancelled'
        run: echo '::error::A GPU job failed or was cancelled.' && exit 1

  # The rest is for a red night. Each run keeps its plan and wheels as artifacts.
  green:
    name: Find the last green night
    needs: report
    if: ${{ !cancelled() && github.event_name == 'schedule' && needs.report.outputs.bisect != '' }}
    runs-on: ubuntu-24.04
    permissions:
      actions: read # To list the earlier runs.
    outputs:
      run: ${{ steps.find.outputs.run }}
    steps:
      - id: find
        name: Ask for it
        env:
          GH_TOKEN: ${{ github.token }}
        # By the caller's file, since several workflows may have one name.
        run: |
          file=${GITHUB_WORKFLOW_REF%%@refs/*}
          run=$(gh run list --repo "$GITHUB_REPOSITORY" --workflow "${file##*/}" --event schedule \
            --status success --limit 1 --json databaseId --jq '.[].databaseId')
          echo "run=$run" >> "$GITHUB_OUTPUT"

  # One cell of each of the four largest groups of failures, for at most 30 minutes each.
  bisect:
    name: Bisect ${{ matrix.name }}
    needs: [report, green]
    if: ${{ !cancelled() && needs.green.outputs.run != '' }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.report.outputs.bisect) }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      actions: read # To download that night's artifacts.
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@08807647e7069bb48b6ef5acd8ec9567f424441b # v8.1.0
        with:
          enable-cache: false
      - uses: $/.
        with:
          source: ${{ inputs.source }}
      - *logins
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: cumatrix-plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cumatrix-dist
          path: cumatrix-dist
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: cumatrix-plan
          path: cumatrix-green
          run-id: ${{ needs.green.outputs.run }}
          github-token: ${{ github.token }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cumatrix-dist
          path: cumatrix-green/dist
          run-id: ${{ needs.green.outputs.run }}
          github-token: ${{ github.token }}
      - name: Find the cause # Exit 3 is an answer too: no release is at fault.
        env:
          CELL: ${{ matrix.id }}
          STEP: ${{ matrix.step }}
        run: |
          mkdir -p cumatrix-dist cumatrix-green/dist
          TMPDIR=$RUNNER_TEMP TMP=$RUNNER_TEMP cumatrix bisect --good cumatrix-green/plan.json --bad plan.json \
            --cell "$CELL" --step "$STEP" --wheels cumatrix-dist --good-wheels cumatrix-green/dist \
            --time-limit 30m --save cumatrix-cause/bisect.json || [ $? = 3 ]
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: cumatrix-cause-${{ matrix.id }}
          path: cumatrix-cause
          overwrite: true

  cause:
    name: Report with causes
    needs: bisect
    if: ${{ !cancelled() && needs.bisect.result != 'skipped' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: $/.
        with:
          source: ${{ inputs.source }}
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: cumatrix-plan
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cumatrix-result-*
          path: cumatrix-results
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cumatrix-cause-*
          path: cumatrix-results/causes
      - name: Write the report again # Report has failed the run already.
        run: |
          cumatrix report --plan plan.json cumatrix-results \
            --save report.html --save report.xml --save report.json || [ $? = 1 ]
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: cumatrix-report
          path: report.*
          overwrite: true
