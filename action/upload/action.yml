name: control-plane record
description: Uploads a run's record. The Action copies this file into the workspace for the length of one step.

inputs:
  record-name:
    description: The artifact's name.
  record-path:
    description: The record's file.

runs:
  using: composite
  steps:
    - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ inputs.record-name }}
        path: ${{ inputs.record-path }}
