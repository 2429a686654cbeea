# Builds JAX for a release channel, tests it from staging, and only then promotes it. Every location comes
# from the plan. The ci/* scripts are those of the repository that runs it; see docs/therock/releases.md.
name: Release JAX

on:
  workflow_call:
    inputs:
      release_type:
        description: dev, dev-bkc, nightly, nightly-bkc or prerelease
        type: string
        required: true
      prerelease_version:
        description: The number of the release candidate
        type: string
      families:
        description: GPU families
        type: string
        default: all
      python_version:
        description: Python versions, if not all
        type: string
      jax_refs:
        description: JAX release lines, if not all
        type: string
      rocm_package_find_links_url:
        description: Published ROCm packages, or a channel's name, to use in place of building ROCm
        type: string
      rocm_package_version:
        description: Their version
        type: string
      jax_tar_url:
        description: A ROCm tarball, for the lines that need one; it may hold {family}
        type: string
      jax_wheel_find_links_url:
        description: JAX wheels to test, in place of building them
        type: string
  workflow_dispatch:
    inputs:
      release_type:
        description: dev, dev-bkc, nightly, nightly-bkc or prerelease
        type: string
        required: true
      prerelease_version:
        description: The number of the release candidate
        type: string
      families:
        description: GPU families
        type: string
        default: all
      python_version:
        description: Python versions, if not all
        type: string
      jax_refs:
        description: JAX release lines, if not all
        type: string
      rocm_package_find_links_url:
        description: Published ROCm packages, or a channel's name, to use in place of building ROCm
        type: string
      rocm_package_version:
        description: Their version
        type: string
      jax_tar_url:
        description: A ROCm tarball, for the lines that need one; it may hold {family}
        type: string
      jax_wheel_find_links_url:
        description: JAX wheels to test, in place of building them
        type: string

permissions:
  contents: read

# One at a time, so that staging holds the same wheels when they are promoted as when they were tested.
concurrency:
  group: stage-and-promote-jax-${{ inputs.release_type }}

jobs:
  setup:
    runs-on: ubuntu-24.04
    outputs:
      plan: ${{ steps.plan.outputs.plan }}
      build_rocm: ${{ steps.plan.outputs.build_rocm }}
      build_rocm_matrix: ${{ steps.plan.outputs.build_rocm_matrix }}
      build_rocm_python: ${{ steps.plan.outputs.build_rocm_python }}
      build_rocm_python_matrix: ${{ steps.plan.outputs.build_rocm_python_matrix }}
      build_tarballs: ${{ steps.plan.outputs.build_tarballs }}
      build_tarballs_matrix: ${{ steps.plan.outputs.build_tarballs_matrix }}
      build_jax: ${{ steps.plan.outputs.build_jax }}
      test_jax: ${{ steps.plan.outputs.test_jax }}
      promote_jax: ${{ steps.plan.outputs.promote_jax }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 2
      - id: plan
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        env:
          RELEASE_TYPE: ${{ inputs.release_type }}
          PRERELEASE_VERSION: ${{ inputs.prerelease_version }}
          LINUX_AMDGPU_FAMILIES: ${{ inputs.families }}
          PYTHON_VERSION: ${{ inputs.python_version }}
          ROCM_PACKAGE_FIND_LINKS_URL: ${{ inputs.rocm_package_find_links_url }}
          ROCM_PACKAGE_VERSION: ${{ inputs.rocm_package_version }}
          JAX_TAR_URL: ${{ inputs.jax_tar_url }}
          JAX_WHEEL_FIND_LINKS_URL: ${{ inputs.jax_wheel_find_links_url }}
          # With published packages there is no ROCm build, so the lines that need a tarball need JAX_TAR_URL.
          BUILD_ROCM: ${{ !inputs.rocm_package_find_links_url }}
          BUILD_PYTHON_PACKAGES: ${{ !inputs.rocm_package_find_links_url }}
          JAX_REFS: ${{ inputs.jax_refs || !inputs.rocm_package_find_links_url && 'all' || '' }}
          BUILD_JAX: true
          BUILD_PYTORCH: false
          BUILD_NATIVE_LINUX: false
          WINDOWS_AMDGPU_FAMILIES: none

  build_rocm:
    needs: setup
    if: needs.setup.outputs.build_rocm != 'skip'
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - id: build
        run: ci/build_tarballs
        env:
          ROWS: ${{ needs.setup.outputs.build_tarballs_matrix }}

  chain_jax:
    needs: [setup, build_rocm_python, build_tarballs]
    if: ${{ !cancelled() && needs.setup.outputs.build_jax == 'run' }}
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build JAX
        run: ci/build_jax
        env:
          JAX_REF: ${{ matrix.jax_ref }}
          JAX_REPOSITORY: ${{ matrix.jax_repository }}
          JAX_PLUGIN_VERSION: ${{ matrix.jax_plugin_version }}
          PYTHON_VERSION: ${{ matrix.python_version }}
          ROCM_VERSION: ${{ matrix.rocm_version }}
          AMDGPU_FAMILY: ${{ matrix.amdgpu_family }} # Names the upload folder.
          AMDGPU_TARGETS: ${{ matrix.amdgpu_targets }} # For the compiler.
          TAR_URL: ${{ matrix.tar_url }}
          ROCM_PACKAGE_FIND_LINKS_URL: ${{ matrix.rocm_package_find_links_url }}
          # A channel is a PEP 503 index, in which the script's `pip --find-links` alone would find no wheel.
          PIP_EXTRA_INDEX_URL: ${{ matrix.rocm_package_find_links_url }}
          UPLOAD_SUBDIR: ${{ matrix.upload_subdir }}
          RELEASE_TYPE: ${{ inputs.release_type }}

  chain_jax_tests:
    needs: [setup, build_rocm_python, build_tarballs, build_jax]
    if: ${{ !cancelled() && needs.setup.outputs.test_jax == 'run' }}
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ matrix.python_version }}
      - run: python3 -m venv .venv
      - run: ci/install_rocm
        env:
          TAR_URL: ${{ matrix.tar_url }}
          ROCM_PACKAGE_FIND_LINKS_URL: ${{ matrix.rocm_package_find_links_url }}
          PIP_EXTRA_INDEX_URL: ${{ matrix.rocm_package_find_links_url }}
      # The address is a page of wheels or a PEP 503 index, and each of the two options reads only one kind.
      - name: Install JAX by version
        run: >-
          .venv/bin/pip install --find-links "$WHEELS_URL" --extra-index-url "$WHEELS_URL" "jax==$JAX_VERSION"
          "jax-rocm${ROCM_VERSION%%.*}-plugin==$JAX_PLUGIN_VERSION" "jax-rocm${ROCM_VERSION%%.*}-pjrt==$JAX_PLUGIN_VERSION"
        env:
          WHEELS_URL: ${{ matrix.wheel_find_links_url }}
          JAX_VERSION: ${{ matrix.jax_version }}
          JAX_PLUGIN_VERSION: ${{ matrix.jax_plugin_version }}
      # Without a GPU, JAX falls back to the CPU and the suite passes there.
      - name: Check that JAX sees a device
        run: .venv/bin/python -c 'import jax; assert jax.devices("gpu"), "JAX sees no GPU"'
      - name: Test JAX
        run: ci/test_jax
        env:
          AMDGPU_FAMILY: ${{ matrix.amdgpu_family }}
          TEST_SUBSET: ${{ matrix.test_subset }}
          TEST_LIST: ${{ matrix.test_list }}

  # Fails, and so lets no row through, unless the tests passed.
  chain_promotion:
    needs: [setup, build_jax, test_jax]
    if: ${{ !cancelled() && needs.setup.outputs.promote_jax == 'run' }}
    runs-on: ubuntu-24.04
    outputs:
      promote_jax: ${{ steps.chain.outputs.action }}
      promote_jax_matrix: ${{ steps.chain.outputs.matrix }}
    steps:
      - name: Save needs
        shell: cp {0} needs.json
        run: ${{ toJSON(needs) }} # zizmor: ignore[template-injection]
      - id: chain
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        with:
          command: chain
          job: promote_jax
          needs-file: needs.json

  promote_jax:
    needs: chain_promotion
    if: ${{ !cancelled() && needs.chain_promotion.outputs.promote_jax == 'run' }}
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.chain_promotion.result == 'success' && needs.chain_promotion.outputs.promote_jax_matrix || '[]') }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Promote JAX
        run: ci/promote_jax
        env:
          RELEASE_TYPE: ${{ inputs.release_type }}
          UPLOAD_SUBDIR: ${{ matrix.upload_subdir }}
          PROMOTE_SUBDIR: ${{ matrix.promote_subdir }}
          JAX_PLUGIN_VERSION: ${{ matrix.jax_plugin_version }}
          PYTHON_VERSION: ${{ matrix.python_version }}

  gate:
    if: always()
    needs:
      - setup
      - build_rocm
      - build_rocm_python
      - build_tarballs
      - chain_jax
      - build_jax
      - chain_jax_tests
      - test_jax
      - chain_promotion
      - promote_jax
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
