# A small setup job that passes on two of TheRock's outputs.
on:
  workflow_call:
    inputs:
      build_jax: { type: boolean, default: false }
jobs:
  setup:
    runs-on: ubuntu-24.04
    outputs:
      linux_build_config: ${{ steps.configure.outputs.linux_build_config }}
      linux_test_labels: ${{ steps.configure.outputs.linux_test_labels }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 2
      - id: configure
        uses: your-org/control-plane@0000000000000000000000000000000000000000
        env:
          BUILD_JAX: ${{ inputs.build_jax }}
