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
    - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.record-name }}
        path: ${{ inputs.record-path }}
