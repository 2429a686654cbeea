"""Small stand-ins for TheRock's workflows, with only the keys by which the planner knows them and their patches."""

CI = """
on:
  push: { branches: [main] }
  pull_request:
  workflow_dispatch: { inputs: { linux_amdgpu_families: {}, build_jax: {} } }
jobs:
  setup: { uses: ./.github/workflows/setup_multi_arch.yml }
  linux_build_and_test: { uses: ./.github/workflows/multi_arch_ci_linux.yml }
"""
ASAN = """
on:
  pull_request:
  workflow_dispatch: { inputs: { linux_amdgpu_families: {} } }
jobs:
  setup: { uses: ./.github/workflows/setup_multi_arch.yml }
"""
SETUP_OF_PATCH_5 = """
on:
  workflow_call:
    inputs:
      job_pruning: { type: string }
      stage_reuse_wait_minutes: { type: string }
      batch_pushes: { type: string }
"""
LINUX_OF_PATCH_5 = """
on: workflow_call
jobs:
  copy_prebuilt_stages: { env: { PREBUILT_SOURCES: x } }
  build_tarballs: { uses: ./x.yml }
"""
INPUTS_OF_PATCH_3 = {
    "setup_multi_arch.yml": "job_pruning",
    "multi_arch_build_portable_linux.yml": "skip_stages",
    "test_component.yml": "continue_on_error",
    "test_artifacts.yml": "planned_runner",
}


def workflow_files(last_patch=1):
    """Return the files by their paths, as they are once the series is applied up to a patch."""
    linux_job = "build_tarballs" if last_patch >= 2 else "build_multi_arch_stages"
    files = {
        "multi_arch_ci.yml": CI,
        "multi_arch_ci_asan.yml": ASAN,
        "multi_arch_ci_linux.yml": f"on: workflow_call\njobs: {{ {linux_job}: {{ uses: ./x.yml }} }}",
    }
    for name, added in INPUTS_OF_PATCH_3.items():
        own = added if last_patch >= 3 else "ref"
        files[name] = f"on: {{ workflow_call: {{ inputs: {{ {own}: {{ type: string }} }} }} }}"
    if last_patch >= 5:
        files["setup_multi_arch.yml"] = SETUP_OF_PATCH_5
        files["multi_arch_ci_linux.yml"] = LINUX_OF_PATCH_5
    return {f".github/workflows/{name}": text for name, text in files.items()}
