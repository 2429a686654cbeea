# Releases JAX on ROCm packages that are already published. From another repository, write
# `uses: OWNER/REPO/.github/workflows/release.yml@<commit>`.
name: Release JAX on published ROCm

on:
  workflow_dispatch:
    inputs:
      rocm_package_find_links_url:
        description: The ROCm packages, or a channel's name
        type: string
        default: nightly
      rocm_package_version:
        description: Their version
        type: string
        required: true

permissions:
  contents: read

jobs:
  release:
    uses: ./.github/workflows/release.yml # zizmor: ignore[self-repository]
    with:
      release_type: nightly
      rocm_package_find_links_url: ${{ inputs.rocm_package_find_links_url }}
      rocm_package_version: ${{ inputs.rocm_package_version }}
