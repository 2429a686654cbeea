# The whole path: plan, ROCm, tarballs, JAX for each family, JAX tests, and one required check.
# docs/workflows.md says how to adopt it, and what the ci/* scripts have to do.
name: CI

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  push:
    branches: [main]
  merge_group:
  schedule:
    - cron: "0 2 * * *"

permissions:
  contents: read

# A new commit cancels the run of the commit before. A label's run has a group to itself.
concurrency:
  group: ${{ github.workflow }}-${{ !github.event.label && github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

jobs:
  setup:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: read # For labels on a re-run, and for paths that git cannot give.
      actions: read # For baselines.
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      plan_changed: ${{ steps.plan.outputs.plan_changed }}
      build_rocm: ${{ steps.plan.outputs.build_rocm }}
      build_rocm_matrix: ${{ steps.plan.outputs.build_rocm_matrix }}
      build_rocm_python: ${{ steps.plan.outputs.build_rocm_python }}
      build_rocm_python_matrix: ${{ steps.plan.outputs.build_rocm_python_matrix }}
      build_tarballs: ${{ steps.plan.outputs.build_tarballs }}
      build_tarballs_matrix: ${{ steps.plan.outputs.build_tarballs_matrix }}
      build_jax: ${{ steps.plan.outputs.build_jax }}
      test_jax: ${{ steps.plan.outputs.test_jax }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
          fetch-depth: 2
      - id: plan
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        env:
          BUILD_JAX: ${{ github.event_name == 'schedule' }}
          JAX_REFS: ${{ github.event_name == 'schedule' && 'all' || '' }}
          BUILD_PYTORCH: false
          BUILD_NATIVE_LINUX: false
          WINDOWS_AMDGPU_FAMILIES: none

  # If every stage is prebuilt, this job only copies them.
  build_rocm:
    needs: setup
    if: needs.setup.outputs.plan_changed == 'true' && needs.setup.outputs.build_rocm != 'skip'
    runs-on: ubuntu-24.04
    # Only a label that changes the plan gets this far, and it replaces the build that is under way.
    concurrency:
      group: ${{ github.workflow }}-rocm-${{ github.event.pull_request.number || github.run_id }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - run: ci/build_rocm
        env:
          ROWS: ${{ needs.setup.outputs.build_rocm_matrix }}
          STAGES: ${{ toJSON(fromJSON(needs.setup.outputs.plan).stages) }}
          BASELINE_RUN_ID: ${{ fromJSON(needs.setup.outputs.plan).savings.baseline_run_id }}

  build_rocm_python:
    needs: [setup, build_rocm]
    if: needs.setup.outputs.build_rocm_python == 'run'
    runs-on: ubuntu-24.04
    outputs:
      package_find_links_url: ${{ steps.build.outputs.package_find_links_url }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - id: build
        run: ci/build_python_packages
        env:
          ROWS: ${{ needs.setup.outputs.build_rocm_python_matrix }}

  build_tarballs:
    needs: [setup, build_rocm]
    if: needs.setup.outputs.build_tarballs == 'run'
    runs-on: ubuntu-24.04
    outputs:
      tarball_urls: ${{ steps.build.outputs.tarball_urls }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - id: build
        run: ci/build_tarballs
        env:
          ROWS: ${{ needs.setup.outputs.build_tarballs_matrix }}

  # Binds the URLs that the two jobs above reported, and probes them before JAX fans out.
  chain_jax:
    needs: [setup, build_rocm_python, build_tarballs]
    if: ${{ !cancelled() && needs.setup.outputs.plan_changed == 'true' && needs.setup.outputs.build_jax == 'run' }}
    runs-on: ubuntu-24.04
    outputs:
      build_jax: ${{ steps.chain.outputs.action }}
      build_jax_matrix: ${{ steps.chain.outputs.matrix }}
    steps:
      # cp takes the place of a shell, so the text is copied and never run. It is too large for `env`.
      - name: Save needs
        shell: cp {0} needs.json
        run: ${{ toJSON(needs) }} # zizmor: ignore[template-injection]
      - id: chain
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        with:
          command: chain
          job: build_jax
          needs-file: needs.json
          args: --verify

  build_jax:
    needs: chain_jax
    if: ${{ !cancelled() && needs.chain_jax.outputs.build_jax == 'run' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.chain_jax.result == 'success' && needs.chain_jax.outputs.build_jax_matrix || '[]') }}
    runs-on: ${{ matrix.runs_on }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - name: Build JAX
        run: ci/build_jax
        env:
          JAX_REF: ${{ matrix.jax_ref }}
          JAX_REPOSITORY: ${{ matrix.jax_repository }}
          PLUGIN_VERSION: ${{ matrix.jax_plugin_version }}
          PYTHON_VERSION: ${{ matrix.python_version }}
          ROCM_VERSION: ${{ matrix.rocm_version }}
          AMDGPU_FAMILY: ${{ matrix.amdgpu_family }} # Names the upload folder.
          AMDGPU_TARGETS: ${{ matrix.amdgpu_targets }} # For the compiler.
          TAR_URL: ${{ matrix.tar_url }}
          PACKAGES_URL: ${{ matrix.rocm_package_find_links_url }}

  chain_jax_tests:
    needs: [setup, build_rocm_python, build_tarballs, build_jax]
    if: ${{ !cancelled() && needs.setup.outputs.plan_changed == 'true' && needs.setup.outputs.test_jax == 'run' }}
    runs-on: ubuntu-24.04
    outputs:
      test_jax: ${{ steps.chain.outputs.action }}
      test_jax_matrix: ${{ steps.chain.outputs.matrix }}
    steps:
      - name: Save needs
        shell: cp {0} needs.json
        run: ${{ toJSON(needs) }} # zizmor: ignore[template-injection]
      - id: chain
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        with:
          command: chain
          job: test_jax
          needs-file: needs.json
          args: --verify

  test_jax:
    needs: chain_jax_tests
    if: ${{ !cancelled() && needs.chain_jax_tests.outputs.test_jax == 'run' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.chain_jax_tests.result == 'success' && needs.chain_jax_tests.outputs.test_jax_matrix || '[]') }}
    runs-on: ${{ matrix.test_runs_on }}
    timeout-minutes: ${{ matrix.test_timeout_minutes }}
    env:
      ROCM_VERSION: ${{ matrix.rocm_version }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@a26af69be951a213d495a4c3e4e4022e16d87065 # v5.6.0
        with:
          python-version: ${{ matrix.python_version }}
      - run: python3 -m venv .venv
      - run: ci/install_rocm
        env:
          TAR_URL: ${{ matrix.tar_url }}
          PACKAGES_URL: ${{ matrix.rocm_package_find_links_url }}
      - name: Install JAX by version
        run: >-
          .venv/bin/pip install --find-links "$WHEELS_URL" "jax==$JAX_VERSION"
          "jax-rocm${ROCM_VERSION%%.*}-plugin==$PLUGIN_VERSION" "jax-rocm${ROCM_VERSION%%.*}-pjrt==$PLUGIN_VERSION"
        env:
          WHEELS_URL: ${{ matrix.wheel_find_links_url }}
          JAX_VERSION: ${{ matrix.jax_version }}
          PLUGIN_VERSION: ${{ matrix.jax_plugin_version }}
      # Without a GPU, JAX falls back to the CPU and the suite passes there.
      - name: Check that JAX sees a device
        run: .venv/bin/python -c 'import jax; assert jax.devices("gpu"), "JAX sees no GPU"'
      - name: Test JAX
        run: ci/test_jax
        env:
          AMDGPU_FAMILY: ${{ matrix.amdgpu_family }}
          TEST_SUBSET: ${{ matrix.test_subset }}
          TEST_LIST: ${{ matrix.test_list }}

  # Make "gate" the one required check. A skipped job counts as a pass, so when a label changes nothing this
  # one goes by another name, and the verdict of the real run stands.
  gate:
    name: ${{ needs.setup.outputs.plan_changed == 'false' && 'label changes nothing' || 'gate' }}
    if: always() && needs.setup.outputs.plan_changed != 'false'
    needs:
      - setup
      - build_rocm
      - build_rocm_python
      - build_tarballs
      - chain_jax
      - build_jax
      - chain_jax_tests
      - test_jax
    runs-on: ubuntu-24.04
    steps:
      - name: Save needs
        shell: cp {0} needs.json
        run: ${{ toJSON(needs) }} # zizmor: ignore[template-injection]
      - uses: your-org/control-plane@0000000000000000000000000000000000000000
        with:
          command: gate
          needs-file: needs.json
          args: --ignore test_rocm,test_rocm_python # Planned, but this workflow has no job for them.
