# Copy this to .github/workflows/. In each `uses:` of control-plane, put the owner and a commit of your copy.
name: CI

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]

permissions:
  contents: read

# A new commit cancels the run of the commit before. A label's run has a group to itself.
concurrency:
  group: ${{ github.workflow }}-${{ !github.event.label && github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

env:
  CONTROL_PLANE_RULES: ./ci-rules

jobs:
  setup:
    runs-on: ubuntu-24.04
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      plan_changed: ${{ steps.plan.outputs.plan_changed }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
          fetch-depth: 2
      - id: plan
        uses: your-org/control-plane@0000000000000000000000000000000000000000

  build:
    needs: setup
    if: needs.setup.outputs.plan_changed == 'true' && fromJSON(needs.setup.outputs.plan).jobs.build.action == 'run'
    strategy:
      matrix:
        include: ${{ fromJSON(needs.setup.outputs.plan).jobs.build.matrix }}
    runs-on: ${{ matrix.runs_on }}
    # Only a label that changes the plan gets this far, and it replaces the build that is under way.
    concurrency:
      group: ${{ github.workflow }}-${{ matrix.arch }}-${{ github.event.pull_request.number || github.run_id }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: echo "build and upload for $ARCH" # EDIT
        env:
          ARCH: ${{ matrix.arch }}

  # The legs of a matrix overwrite each other's outputs, so one job reports where all the archives are.
  report:
    needs: [setup, build]
    runs-on: ubuntu-24.04
    outputs:
      archive_urls: ${{ steps.report.outputs.archive_urls }}
    steps:
      - id: report
        run: | # EDIT
          base="https://artifacts.example.com/$GITHUB_RUN_ID"
          printf 'archive_urls={"x86_64": "%s", "arm64": "%s"}\n' \
            "$base/app-x86_64.tar.gz" "$base/app-arm64.tar.gz" >> "$GITHUB_OUTPUT"

  chain:
    needs: [setup, report]
    runs-on: ubuntu-24.04
    outputs:
      test: ${{ steps.chain.outputs.action }}
      test_matrix: ${{ steps.chain.outputs.matrix }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - id: chain
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        with:
          command: chain
          job: test
          needs: ${{ toJSON(needs) }}
          args: --map report=build # EDIT: add --verify once the archives are real.

  test:
    needs: chain
    if: needs.chain.outputs.test == 'run'
    strategy:
      matrix:
        include: ${{ fromJSON(needs.chain.result == 'success' && needs.chain.outputs.test_matrix || '[]') }}
    runs-on: ${{ matrix.runs_on }}
    steps:
      - run: echo "download and test $ARCHIVE_URL" # EDIT
        env:
          ARCHIVE_URL: ${{ matrix.archive_url }}

  package:
    needs: [setup, build]
    if: fromJSON(needs.setup.outputs.plan).jobs.package.action == 'run'
    runs-on: ubuntu-24.04
    steps:
      - run: echo "package" # EDIT

  # Make "gate" the one required check. When a label changes nothing, it goes by another name and is skipped.
  gate:
    name: ${{ needs.setup.outputs.plan_changed == 'false' && 'label changes nothing' || 'gate' }}
    if: always() && needs.setup.outputs.plan_changed != 'false'
    needs: [setup, build, report, chain, test, package]
    runs-on: ubuntu-24.04
    steps:
      - uses: your-org/control-plane@0000000000000000000000000000000000000000
        with:
          command: gate
          needs: ${{ toJSON(needs) }}
