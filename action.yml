name: control-plane
description: Plans a CI run from rules, hands artifacts between its jobs, and gates on the plan.

inputs:
  command:
    description: plan, chain, wait, gate, or another control-plane command. The planner's own inputs go in `env`.
    default: plan
  rules:
    description: The name or folder of the rule pack. The default is CONTROL_PLANE_RULES, else therock.
  path:
    description: The checkout's folder, as given to actions/checkout. The command starts there.
  needs:
    description: For chain, wait and gate, the value of toJSON(needs).
  needs-file:
    description: For chain, wait and gate, a file that holds toJSON(needs), in place of `needs`.
  workflow:
    description: >-
      For plan and gate, the path of the adopted workflow that the step stands in. The gate reads each job's own `if`
      there.
  values:
    description: >-
      For gate, the inputs and variables that those conditions read. Each line has a name such as vars.nightly, a colon,
      and the value of toJSON for that name.
  job:
    description: For chain, the job group whose rows to bind.
  args:
    description: Further arguments, such as --verify or --ignore GROUP. They are split into words, and reach no shell.
  force:
    description: >-
      For plan, true (or 1, yes, on) or false (or 0, no, off). true makes the run use no proof, as the label ci:force
      does on a pull request.
  record:
    description: For plan, false uploads no run record. Use it where a job downloads all of the run's artifacts.
    default: "true"
  shadow:
    description: >-
      For plan, the value of toJSON(steps.ID.outputs) of a script that the planner is to replace. The step then
      compares them with its own in the summary, sets no outputs, and does not fail if it cannot plan.
  token:
    description: The GitHub token. With an empty one, planning makes no API request.
    default: ${{ github.token }}
  python:
    description: A Python of version 3.11 or later.
    default: python3

# An Action must declare its outputs, so these are the therock pack's. Other packs' groups are in `plan`.
outputs:
  action:
    description: From chain, the group's action.
    value: ${{ steps.run.outputs[inputs.job] }}
  matrix:
    description: From chain, the group's rows.
    value: ${{ steps.run.outputs[format('{0}_matrix', inputs.job)] }}
  stages:
    description: From chain with --by-stage, the group's rows for each stage that has any.
    value: ${{ steps.run.outputs.stages }}
  left_out:
    description: >-
      From gate with `workflow`, true if it passed, the plan left out a job that would have started otherwise, and no
      summary job must judge the run itself.
    value: ${{ steps.run.outputs.left_out }}
  plan:
    description: The plan, as JSON.
    value: ${{ steps.run.outputs.plan }}
  plan_fingerprint:
    description: Equal when the work is equal.
    value: ${{ steps.run.outputs.plan_fingerprint }}
  plan_changed:
    description: false if a label that changes nothing started this run.
    value: ${{ steps.run.outputs.plan_changed }}
  idle:
    description: true if another run of this pull request has the same commit and plan, and does the work.
    value: ${{ steps.run.outputs.idle }}
  newest_run:
    description: >-
      true if this is a first attempt, for its pull request's present commit and labels, and so may cancel older work.
      A re-run of failed jobs keeps this output, so test `github.run_attempt == 1` beside it.
    value: ${{ steps.run.outputs.newest_run }}
  enable_build_jobs:
    description: As TheRock's script writes it.
    value: ${{ steps.run.outputs.enable_build_jobs }}
  linux_build_config:
    description: As TheRock's script writes it.
    value: ${{ steps.run.outputs.linux_build_config }}
  windows_build_config:
    description: As TheRock's script writes it.
    value: ${{ steps.run.outputs.windows_build_config }}
  test_type:
    description: As TheRock's script writes it.
    value: ${{ steps.run.outputs.test_type }}
  linux_test_labels:
    description: As TheRock's script writes it.
    value: ${{ steps.run.outputs.linux_test_labels }}
  windows_test_labels:
    description: As TheRock's script writes it.
    value: ${{ steps.run.outputs.windows_test_labels }}
  rocm_package_version:
    description: The wheel version.
    value: ${{ steps.run.outputs.rocm_package_version }}
  rocm_deb_package_version:
    description: The deb version.
    value: ${{ steps.run.outputs.rocm_deb_package_version }}
  rocm_rpm_package_version:
    description: The rpm version.
    value: ${{ steps.run.outputs.rocm_rpm_package_version }}
  build_rocm: { description: Its action., value: "${{ steps.run.outputs.build_rocm }}" }
  build_rocm_matrix: { description: Its rows., value: "${{ steps.run.outputs.build_rocm_matrix }}" }
  test_rocm: { description: Its action., value: "${{ steps.run.outputs.test_rocm }}" }
  test_rocm_matrix: { description: Its rows., value: "${{ steps.run.outputs.test_rocm_matrix }}" }
  build_native_linux: { description: Its action., value: "${{ steps.run.outputs.build_native_linux }}" }
  build_native_linux_matrix: { description: Its rows., value: "${{ steps.run.outputs.build_native_linux_matrix }}" }
  test_native_linux: { description: Its action., value: "${{ steps.run.outputs.test_native_linux }}" }
  test_native_linux_matrix: { description: Its rows., value: "${{ steps.run.outputs.test_native_linux_matrix }}" }
  build_rocm_python: { description: Its action., value: "${{ steps.run.outputs.build_rocm_python }}" }
  build_rocm_python_matrix: { description: Its rows., value: "${{ steps.run.outputs.build_rocm_python_matrix }}" }
  test_rocm_python: { description: Its action., value: "${{ steps.run.outputs.test_rocm_python }}" }
  test_rocm_python_matrix: { description: Its rows., value: "${{ steps.run.outputs.test_rocm_python_matrix }}" }
  build_tarballs: { description: Its action., value: "${{ steps.run.outputs.build_tarballs }}" }
  build_tarballs_matrix: { description: Its rows., value: "${{ steps.run.outputs.build_tarballs_matrix }}" }
  build_jax: { description: Its action., value: "${{ steps.run.outputs.build_jax }}" }
  build_jax_matrix: { description: Its rows., value: "${{ steps.run.outputs.build_jax_matrix }}" }
  test_jax: { description: Its action., value: "${{ steps.run.outputs.test_jax }}" }
  test_jax_matrix: { description: Its rows., value: "${{ steps.run.outputs.test_jax_matrix }}" }
  promote_jax: { description: Its action., value: "${{ steps.run.outputs.promote_jax }}" }
  promote_jax_matrix: { description: Its rows., value: "${{ steps.run.outputs.promote_jax_matrix }}" }
  build_pytorch: { description: Its action., value: "${{ steps.run.outputs.build_pytorch }}" }
  build_pytorch_matrix: { description: Its rows., value: "${{ steps.run.outputs.build_pytorch_matrix }}" }
  test_pytorch: { description: Its action., value: "${{ steps.run.outputs.test_pytorch }}" }
  test_pytorch_matrix: { description: Its rows., value: "${{ steps.run.outputs.test_pytorch_matrix }}" }
  build_transformer_engine: { description: Its action., value: "${{ steps.run.outputs.build_transformer_engine }}" }
  build_transformer_engine_matrix: { description: Its rows., value: "${{ steps.run.outputs.build_transformer_engine_matrix }}" }

runs:
  using: composite
  steps:
    # A large run's `needs` does not fit in an environment variable. The runner writes a step's `run` to a
    # file and hands that to its `shell`, which here is cp: the text is copied, and nothing interprets it.
    - name: Save needs
      if: inputs.needs != ''
      shell: cp {0} "${{ runner.temp }}/control-plane-needs.json"
      run: ${{ inputs.needs }} # zizmor: ignore[template-injection]
    - name: Run control-plane
      id: run
      shell: bash
      run: '"$CONTROL_PLANE_PYTHON" -I "$GITHUB_ACTION_PATH/action/run.py"'
      env:
        CONTROL_PLANE_PYTHON: ${{ inputs.python }}
        CONTROL_PLANE_COMMAND: ${{ inputs.command }}
        CONTROL_PLANE_RULES: ${{ inputs.rules || env.CONTROL_PLANE_RULES }}
        CONTROL_PLANE_NEEDS: ${{ inputs.needs != '' && format('{0}/control-plane-needs.json', runner.temp) || inputs.needs-file }}
        CONTROL_PLANE_PATH: ${{ inputs.path }}
        CONTROL_PLANE_JOB: ${{ inputs.job }}
        CONTROL_PLANE_WORKFLOW: ${{ inputs.workflow }}
        CONTROL_PLANE_VALUES: ${{ inputs.values }}
        CONTROL_PLANE_ARGS: ${{ inputs.args }}
        CONTROL_PLANE_FORCE: ${{ inputs.force }}
        CONTROL_PLANE_SHADOW: ${{ inputs.shadow }}
        CONTROL_PLANE_KEEP_RECORD: ${{ inputs.record }}
        CONTROL_PLANE_RECORDS: ${{ runner.temp }}/control-plane-records
        GITHUB_TOKEN: ${{ inputs.token }}
    # An action that is named here is fetched even if its step is skipped, and the job fails if it cannot be, as under
    # act offline. One that a local action names is fetched only when it runs. Local means in the workspace.
    - name: Prepare the record's upload
      id: uploader
      if: steps.run.outputs.record_name != ''
      continue-on-error: true
      shell: bash
      working-directory: ${{ github.workspace }}
      # mkdir fails if the checkout has something of this name, so that it is neither run nor removed.
      run: mkdir .control-plane-upload && cp "$GITHUB_ACTION_PATH/action/upload/action.yml" .control-plane-upload/
    - name: Upload the record
      if: steps.uploader.outcome == 'success'
      continue-on-error: true
      uses: ./.control-plane-upload # zizmor: ignore[self-repository]
      with:
        record-name: ${{ steps.run.outputs.record_name }}
        record-path: ${{ steps.run.outputs.record_path }}
    - name: Leave the workspace as it was
      if: always() && steps.uploader.outcome == 'success'
      continue-on-error: true
      shell: bash
      working-directory: ${{ github.workspace }}
      run: rm -r .control-plane-upload
