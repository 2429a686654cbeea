# A setup job with the inputs and outputs of TheRock's. The one step to change is `configure`, and the jobs
# downstream stay as they are. See docs/migrating.md.
name: Setup

on:
  workflow_call:
    inputs:
      build_variant: { type: string, default: release }
      release_type: { type: string, default: ci }
      build_python_packages: { type: boolean, default: true }
      build_pytorch: { type: boolean, default: true }
      build_jax: { type: boolean, default: false }
      python_version: { type: string, default: "" }
      linux_amdgpu_families: { type: string, default: "" }
      windows_amdgpu_families: { type: string, default: "" }
      linux_test_labels: { type: string, default: "" }
      windows_test_labels: { type: string, default: "" }
      prebuilt_stages: { type: string, default: "" }
      baseline_run_id: { type: string, default: "" }
      external_repo: { type: string, default: "" }
      external_family_overrides: { type: string, default: "" }
    outputs:
      enable_build_jobs:
        value: ${{ jobs.setup.outputs.enable_build_jobs }}
      linux_build_config:
        value: ${{ jobs.setup.outputs.linux_build_config }}
      windows_build_config:
        value: ${{ jobs.setup.outputs.windows_build_config }}
      test_type:
        value: ${{ jobs.setup.outputs.test_type }}
      linux_test_labels:
        value: ${{ jobs.setup.outputs.linux_test_labels }}
      windows_test_labels:
        value: ${{ jobs.setup.outputs.windows_test_labels }}
      rocm_package_version:
        value: ${{ jobs.setup.outputs.rocm_package_version }}
      rocm_deb_package_version:
        value: ${{ jobs.setup.outputs.rocm_deb_package_version }}
      rocm_rpm_package_version:
        value: ${{ jobs.setup.outputs.rocm_rpm_package_version }}

permissions:
  contents: read

jobs:
  setup:
    runs-on: ubuntu-24.04
    outputs:
      enable_build_jobs: ${{ steps.configure.outputs.enable_build_jobs }}
      linux_build_config: ${{ steps.configure.outputs.linux_build_config }}
      windows_build_config: ${{ steps.configure.outputs.windows_build_config }}
      test_type: ${{ steps.configure.outputs.test_type }}
      linux_test_labels: ${{ steps.configure.outputs.linux_test_labels }}
      windows_test_labels: ${{ steps.configure.outputs.windows_test_labels }}
      rocm_package_version: ${{ steps.configure.outputs.rocm_package_version }}
      rocm_deb_package_version: ${{ steps.configure.outputs.rocm_deb_package_version }}
      rocm_rpm_package_version: ${{ steps.configure.outputs.rocm_rpm_package_version }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
          fetch-depth: 2
      # In place of: run: ./build_tools/github_actions/configure_multi_arch_ci.py
      - id: configure
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        env:
          BUILD_VARIANT: ${{ inputs.build_variant }}
          RELEASE_TYPE: ${{ inputs.release_type }}
          BUILD_PYTHON_PACKAGES: ${{ inputs.build_python_packages }}
          BUILD_PYTORCH: ${{ inputs.build_pytorch }}
          BUILD_JAX: ${{ inputs.build_jax }}
          PYTHON_VERSION: ${{ inputs.python_version }}
          LINUX_AMDGPU_FAMILIES: ${{ inputs.linux_amdgpu_families }}
          WINDOWS_AMDGPU_FAMILIES: ${{ inputs.windows_amdgpu_families }}
          LINUX_TEST_LABELS: ${{ inputs.linux_test_labels }}
          WINDOWS_TEST_LABELS: ${{ inputs.windows_test_labels }}
          PREBUILT_STAGES: ${{ inputs.prebuilt_stages }}
          BASELINE_RUN_ID: ${{ inputs.baseline_run_id }}
          EXTERNAL_REPO: ${{ inputs.external_repo }}
          EXTERNAL_FAMILY_OVERRIDES: ${{ inputs.external_family_overrides }}
