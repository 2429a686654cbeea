"""A workflow that was adopted, with the real Action."""

import pytest
from support.act import ACTION
from support.adopted import PATH, set_rules
from support.running import cli

WORKFLOW = """\
name: CI
on: [pull_request, workflow_dispatch]
env:
  FORCE: the project's own
jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - run: echo did lint
  test:
    name: Test on ${{ matrix.python }}
    needs: lint
    strategy:
      matrix:
        python: ["3.12", "3.13"]
    runs-on: ubuntu-24.04
    steps:
      - run: echo did test && test -z "$BREAK"
  slow:
    if: vars.SLOW == 'yes' || contains(github.event.pull_request.labels.*.name, 'slow')
    runs-on: ubuntu-24.04
    steps:
      - run: echo did slow
  all-green:
    needs: [lint, test, slow]
    if: always()
    runs-on: ubuntu-24.04
    steps:
      - env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
        run: |
          case "$RESULTS" in *failure*) exit 1 ;; esac
"""
GREEN = dict.fromkeys(["setup", "lint", "test", "gate", "all-green"], "success")


@pytest.fixture
def adopted(act):
    act.workspace.commit({PATH: WORKFLOW})
    cli("adopt", PATH, "--action", ACTION, cwd=act.workspace.root)
    act.workspace.commit()
    return act


def run_pull_request(act, **variables):
    return act.run("pull_request", act.workspace.pull_request({"src/a.c": "1"}), **variables)


def test_the_gate_and_the_summary_job_are_green_beside_a_job_that_its_own_condition_skips(adopted):
    run = run_pull_request(adopted, options=['--var=SLOW=no "yes"'])
    assert run.jobs == GREEN
    assert "its own `if` is false" in run.log
    assert run.outputs["left_out"] == "false"


def test_both_are_red_when_a_job_fails(adopted):
    run = run_pull_request(adopted, BREAK="1")
    assert run.jobs == GREEN | dict.fromkeys(["test", "gate", "all-green"], "failure")


def test_both_are_red_when_the_setup_job_fails(adopted):
    adopted.workspace.commit({"ci-rules/pack.toml": "not TOML"})
    assert run_pull_request(adopted).jobs == dict.fromkeys(["setup", "gate", "all-green"], "failure")


def test_the_summary_job_stands_aside_when_all_has_passed_before(adopted):
    set_rules(adopted.workspace.root, 'skip_passed = true\njobs.slow.when.event = "workflow_dispatch"')
    adopted.workspace.commit()
    payload = adopted.workspace.pull_request({"src/a.c": "1"})
    assert adopted.run("pull_request", payload).jobs == GREEN

    second = adopted.run("pull_request", payload | {"action": "reopened"})
    assert second.jobs == {"setup": "success", "gate": "success"}
    assert second.outputs["left_out"] == "true"


def test_a_summary_job_that_refuses_a_skip_stays_red_when_the_plan_leaves_another_job_out(adopted):
    strict = (adopted.workspace.root / PATH).read_text().replace("*failure*)", "*failure* | *skipped*)")
    set_rules(adopted.workspace.root, 'jobs.test.when.event = "workflow_dispatch"')
    adopted.workspace.commit({PATH: strict})
    run = run_pull_request(adopted)
    assert run.jobs == dict.fromkeys(["setup", "lint", "gate"], "success") | {"all-green": "failure"}
