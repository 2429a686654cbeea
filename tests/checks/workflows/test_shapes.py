"""`check --workflows` holds workflows to whatever outputs a pack defines."""

import pytest
from support.running import cli, write

PACK = """format = 2
inputs.extras = { type = "list", default = [] }
jobs.test = { when.event = "push", matrix.os = ["linux", "mac"] }

[step_outputs]
any_test.when.plan.running = "test"
tests = { from = "test", json.os = "{item.os}" }

[step_outputs.config.json]
tested.when.plan.running = "test"
enabled.when.plan.enabled = "test"
on_mac = { from = "test", when.item.os = "mac", value = "x", as = "boolean" }
has_extras.when.extras = true
all = { from = "test", json.os = "{item.os}" }
macs = { from = "test", when.item.os = "mac", json.os = "{item.os}" }
extras = { from = "extras", json.os = "{item}" }
fixed = { from = ["a", "b"], json.os = "{item}" }
deep.json.rows = { from = "test", json.os = "{item.os}" }
"""
WORKFLOW = """
on: push
jobs:
  a:
    outputs:
      config: ${{ steps.s.outputs.config }}
      test: ${{ steps.s.outputs.test }}
      tests: ${{ steps.s.outputs.tests }}
      any_test: ${{ steps.s.outputs.any_test }}
      tested: ${{ fromJSON(steps.s.outputs.config).tested }}
      tested_or_pushed: ${{ fromJSON(steps.s.outputs.config).tested || github.event_name == 'push' }}
    steps:
      - { id: s, run: configure_multi_arch_ci }
  b:
    needs: a
    if: GUARD
    strategy:
      matrix:
        include: ${{ ROWS }}
    steps:
      - run: echo ${{ matrix.KEY }}
"""
TESTS = "fromJSON(needs.a.outputs.tests)"


def check(guard, rows, status, key="os"):
    text = WORKFLOW.replace("GUARD", guard).replace("ROWS", rows).replace("KEY", key)
    write("w/ci.yml", text.replace("@", "fromJSON(needs.a.outputs.config)."))
    write("pack/pack.toml", PACK)
    return cli("check", "--rules", "pack", "--workflows", "w", status=status).stdout


@pytest.mark.parametrize(
    ("guard", "rows"),
    [
        ("@tested", "@all"),
        ("@tested", "@deep.rows"),
        ("@on_mac", "@macs"),
        ("@on_mac", "@all"),
        ("@has_extras", "@extras"),
        ("true", "@fixed"),
        ("toJSON(@macs) != '[]'", "@macs"),
        ("needs.a.outputs.test == 'run'", "@all"),
        ("needs.a.outputs.any_test == 'true'", TESTS),
        ("fromJSON(needs.a.outputs.any_test)", TESTS),
        ("NEEDS['A'].outputs['test'] == 'RUN'", "@all"),
        ("true && !(needs.a.outputs.test != 'run' || cancelled())", "@all"),
        ("true && '[]' != needs.a.outputs.tests", TESTS),
        ("fromJSON(needs.a.outputs.tests || '[]')[0]", TESTS),
        ("needs.a.outputs.tested == 'true'", "@all"),
    ],
)
def test_a_test_that_proves_rows_guards_a_matrix(guard, rows):
    assert "0 problems" in check(guard, rows, 0)


@pytest.mark.parametrize(
    ("guard", "rows"),
    [
        ("true", "@all"),
        ("@enabled", "@all"),
        ("@tested", "@macs"),
        ("@tested", "@extras"),
        ("@tested == false", "@all"),
        ("toJSON(@all) != '[]'", "@macs"),
        ("needs.a.outputs.any_test", TESTS),
        ("needs.a.outputs.tested", "@all"),
        ("needs.a.outputs.tested_or_pushed == 'true'", "@all"),
        ("fromJSON(needs.a.outputs.tests)[0] == null", TESTS),
        ("true && !needs.a.outputs.test == 'run'", "@all"),
        ("${{ needs.a.outputs.test == 'run' }} && true", "@all"),
    ],
)
def test_any_other_test_does_not(guard, rows):
    assert "the matrix of b is unguarded" in check(guard, rows, 1)


def test_members_and_row_keys_come_from_the_pack():
    assert "unknown key 'arch'. Valid: os" in check("@tested", "@deep.rows", 1, key="arch")
    assert "did you mean 'rows'" in check("@tested", "@deep.rowz", 1)


def test_chain_has_stages_only_when_asked_for_them():
    step = "{ id: c, uses: acme/control-plane@v1, with: { command: chain, job: build_rocm, args: ARGS } }"
    text = "on: push\njobs:\n  a:\n    outputs:\n      rows: ${{ steps.c.outputs.stages }}\n    steps:\n      - " + step
    write("w/ci.yml", text.replace("ARGS", "--by-stage"))
    cli("check", "--workflows", "w")
    write("w/ci.yml", text.replace("ARGS", "--verify"))
    assert "chain never provides this" in cli("check", "--workflows", "w", status=1).stdout
