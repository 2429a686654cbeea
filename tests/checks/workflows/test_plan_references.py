"""`check --workflows` holds what workflows read and pass on to what the plan provides."""

import pytest
from support.running import ROOT, cli, write

# The few names of `therock` that these workflows use.
PACK = """
format = 2
facts.torch_refs = [{ when.event = "push", value = ["main"] }, { value = [] }]
jobs.build_jax = { when.event = "push", row.tar_url = "https://example.com/{sha}.tar" }

[step_outputs.linux_build_config.json]
build_pytorch.when.torch_refs = true
pytorch_build_matrix = { from = "torch_refs", json.pytorch_git_ref = "{item}" }
"""
SETUP = """
on: push
jobs:
  setup:
    outputs:
      plan: ${{ steps.s.outputs.plan }}
      build_jax: ${{ steps.s.outputs.build_jax }}
      rows: ${{ steps.s.outputs.build_jax_matrix }}
      config: ${{ steps.s.outputs.linux_build_config }}
    steps:
      - id: s
        run: configure_multi_arch_ci
"""
GOOD = (
    SETUP
    + """
  jax:
    needs: setup
    if: needs.setup.outputs.build_jax == 'run'
    strategy:
      matrix:
        include: ${{ fromJSON(needs.setup.outputs.rows) }}
    uses: ./.github/workflows/callee.yml
    with:
      tar_url: ${{ matrix.tar_url }}
      config: ${{ needs.setup.outputs.config }}
  dispatch:
    steps:
      - uses: other/repo/action@v2
      - uses: benc-uk/workflow-dispatch@v1
        with:
          workflow: callee.yml
          inputs: '{"ref": "${{ github.sha }}"}'
      - run: gh workflow run callee.yml -f ref=main
"""
)
CALLEE = """
on:
  workflow_call:
    inputs:
      tar_url: { required: true }
      config: {}
  workflow_dispatch:
    inputs:
      ref: { required: true }
jobs:
  torch:
    if: fromJSON(inputs.config).build_pytorch
    strategy:
      matrix:
        row: ${{ fromJSON(inputs.config).pytorch_build_matrix }}
    steps:
      - run: echo ${{ matrix.row.pytorch_git_ref }}
"""


def check_workflows(old="", new="", *arguments, status):
    assert old in GOOD + CALLEE
    write("workflows/ci.yml", GOOD.replace(old, new))
    write("workflows/callee.yml", CALLEE.replace(old, new))
    write("pack/pack.toml", PACK)
    return cli("check", "--rules", "pack", "--workflows", "workflows", *arguments, status=status).stdout


def test_the_projects_own_fixtures_and_examples_pass():
    assert "0 problems, 0 warnings" in cli("check", ROOT / "fixtures", "--workflows", ROOT / "examples").stdout


def test_the_sound_workflows_also_fit_therock():
    assert "2 workflows: 0 problems" in check_workflows("", "", "--rules", "therock", status=0)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        (
            "needs.setup.outputs.build_jax == 'run'",
            "${{ fromJSON(needs.setup.outputs.plan).jobs.build_jax.action == 'run' }}",
        ),
        ("needs.setup.outputs.build_jax == 'run'", "needs.setup.outputs.rows != '[]'"),
        ("@v2", "@main"),
        ("@v2", "@v3-node20"),
        ("@v2", "@therock-7.1"),
        ("needs.setup.outputs.build_jax == 'run'", "always() && (needs.setup.outputs.build_jax == 'run' && true)"),
        ("-f ref=main", "-f 'ref=${{ a || b }};' && gh workflow run other.yml --repo a/b -f x=1"),
    ],
)
def test_sound_workflows_pass(old, new):
    assert "2 workflows: 0 problems" in check_workflows(old, new, status=0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("matrix.tar_url", "matrix.tarball_url", "ci.yml:22: matrix.tarball_url: the plan never provides this"),
        ("row.pytorch_git_ref", "row.torch_ref", "did you mean 'pytorch_git_ref'"),
        ("s.outputs.build_jax_matrix", "s.outputs.jax_matrix", "the planner never provides this"),
        (").build_pytorch", ").build_torch", "did you mean 'build_pytorch'"),
        ("outputs.config", "outputs.confg", "the job setup has an unknown output 'confg'"),
        ("    needs: setup\n", "", "setup is not in the `needs` of jax"),
        ("      config: $", "      options: $", "callee.yml does not declare this: unknown input 'options'"),
        ("      tar_url: ${{ matrix.tar_url }}\n", "", "callee.yml requires the input tar_url"),
        ('{"ref"', '{"rev"', "unknown input 'rev'"),
        (" -f ref=main", "", "requires the input ref"),
        ("./.github/workflows/callee.yml", "./.github/workflows/calee.yml", "unknown workflow"),
        ("    if: needs.setup.outputs.build_jax == 'run'\n", "", "the matrix of jax is unguarded"),
        (" == 'run'", "", "the matrix of jax is unguarded"),
        (" == 'run'", " != 'skip'", "the matrix of jax is unguarded"),
        (" == 'run'", " == 'run' || always()", "the matrix of jax is unguarded"),
        ("    if: fromJSON(inputs.config).build_pytorch\n", "", "the matrix of torch is unguarded"),
        ("@v2", "@users/someone/fix", "looks like a personal branch"),
        ("@v2", "@jax-0.9.1-fix", "looks like a personal branch"),
        ("@v2", "@v2-my-fix", "looks like a personal branch"),
        ("needs.setup.outputs.build_jax == 'run'", "a && (needs.setup.outputs.build_jax == 'run' || b)", "unguarded"),
        ("needs.setup.outputs.build_jax == 'run'", "${{ !(needs.setup.outputs.build_jax == 'run') }}", "unguarded"),
        (" == 'run'", " == 'true'", "compared with an unknown action 'true'"),
        ("run callee.yml -f ref=main", "run --ref main callee.yml -f ref=a -f foo=1", "unknown input 'foo'"),
        ("steps.s.outputs.plan", "steps.t.outputs.plan", "no step of setup has the id t"),
        ("run: configure_multi_arch_ci", "run: control-plane chain --job build_jaxx", "did you mean 'build_jax'"),
    ],
)
def test_what_has_broken_nightlies_is_caught(old, new, message):
    assert message in check_workflows(old, new, status=1)


def test_the_action_has_another_packs_groups_only_inside_the_plan():
    job = "on: push\njobs:\n  setup:\n    outputs:\n      build: ${{ steps.s.outputs.build }}\n"
    job += "    steps:\n      - id: s\n        "
    arguments = ("check", "--rules", "starter", "--workflows", "workflows")
    write("workflows/ci.yml", job + "run: configure_multi_arch_ci")
    cli(*arguments)
    write("workflows/ci.yml", job + "uses: acme/control-plane@v1")
    assert "only inside its `plan` output" in cli(*arguments, status=1).stdout


def test_main_is_no_ref_for_a_release_branch():
    assert "from the release branch" in check_workflows("@v2", "@main", "--branch", "release/7.2", status=1)


def test_a_broken_workflow_is_bad_input():
    write("workflows/ci.yml", "jobs:\n  a: [")
    assert "ci.yml:3: not valid YAML" in cli("check", "--workflows", "workflows", status=2).stderr
