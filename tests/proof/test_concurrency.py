"""Which runs of a generated workflow share a concurrency group, and so cancel or wait for each other."""

import pytest
import yaml
from support.project import ACTION
from support.running import cli, write

from control_plane.actions.expressions import Comparison, Logical, Number, Text, pieces, reference_of

LINT = 'jobs.lint.run = "make lint"\n'
BY_INPUT = 'inputs.batch = { default = false }\nbatch_pushes = "{batch}"\n'
TWO = 'workflows = { "ci.yml" = {}, "other.yml" = {} }'
THEROCK = 'extends = "therock"\nworkflows."ci.yml".jobs = ["lint"]\n'


def generate(rules, status=0):
    write("ci-rules/pack.toml", f"format = 2\n{rules}\n{LINT}")
    return cli("workflow", "--action", ACTION, "--output", ".github/workflows/ci.yml", status=status)


def concurrency(rules=""):
    """Return the `concurrency` of the whole run, and that of its job."""
    generate(rules)
    with open(".github/workflows/ci.yml") as file:
        document = yaml.safe_load(file)
    return document["concurrency"], document["jobs"]["lint"].get("concurrency")


def value_of(expression, context):
    """Evaluate the few forms that the groups use. GitHub's own evaluator gives the same for each run below."""
    if isinstance(expression, Text | Number):
        return expression.value
    if isinstance(expression, Logical):
        values = [value_of(operand, context) for operand in expression.operands]
        stops_at = expression.operator == "||"
        return next((value for value in values if bool(value) == stops_at), values[-1])
    if isinstance(expression, Comparison):
        left, right = value_of(expression.left, context), value_of(expression.right, context)
        if isinstance(expression.right, Number):
            left, right = float(left), float(right)
        return (left == right) == (expression.operator == "==")
    return context.get(".".join(reference_of(expression)), "")


def filled(template, context):
    parts = [value_of(piece.expression, context) if piece.expression else piece.source for piece in pieces(template)]
    return "".join(map(str, parts))


def run(run_id, event="pull_request", action="synchronize", *, attempt=1, newest=True, ref="refs/heads/main"):
    context = {"github.run_id": str(run_id), "github.run_attempt": str(attempt), "github.event_name": event}
    if event != "pull_request":
        return context | {"github.ref": ref, "needs.setup.outputs.newest_run": "false"}
    return context | {
        "github.ref": "refs/pull/7/merge",
        "github.event.action": action,
        "github.event.pull_request.number": 7,
        "needs.setup.outputs.newest_run": str(newest).lower(),
    }


def share(concurrency, one, other):
    return filled(concurrency["group"], one) == filled(concurrency["group"], other)


@pytest.mark.parametrize("rules", ["", "batch_pushes = true"])
@pytest.mark.parametrize(
    ("other", "shares_run", "shares_job"),
    [
        pytest.param(run(101, action="opened"), True, True, id="the commit before"),
        pytest.param(run(103, action="labeled"), False, True, id="a label with new work"),
        pytest.param(run(101, action="labeled", newest=False), False, False, id="an old commit plans late"),
        pytest.param(run(101, attempt=2, newest=False), False, False, id="all its jobs are re-run"),
        pytest.param(run(101, attempt=2, newest=True), False, False, id="its failed jobs are re-run"),
        pytest.param(run(103, "push"), False, False, id="a push"),
    ],
)
def test_what_shares_a_group_with_a_pull_requests_newest_commit(rules, other, shares_run, shares_job):
    of_run, of_job = concurrency(rules)
    assert (share(of_run, run(102), other), share(of_job, run(102), other)) == (shares_run, shares_job)


def test_batched_pushes_wait_for_each_other_and_cancel_nothing():
    of_run, of_job = concurrency("batch_pushes = true")
    push = run(101, "push")

    assert share(of_run, push, run(102, "push"))
    assert not share(of_job, push, run(102, "push"))
    for other in (run(102, "push", ref="refs/heads/next"), run(100, "push", attempt=2), run(102, "schedule")):
        assert not share(of_run, push, other)
    assert [filled(of_run["cancel-in-progress"], each) for each in (push, run(102))] == ["False", "True"]


@pytest.mark.parametrize(
    ("rules", "is_batched"),
    [
        ("", False),
        (BY_INPUT, False),
        (BY_INPUT.replace("false", "true"), True),
        (BY_INPUT + 'workflows."ci.yml".inputs.batch = true', True),
        ('batch_pushes = [{ when.event = "push", value = true }, false]', True),
        ('batch_pushes = [{ when.workflow = "other.yml", value = true }, false]\n' + TWO, False),
        (THEROCK, False),
        (THEROCK + 'workflows."ci.yml".inputs.batch_pushes = true', True),
    ],
)
def test_pushes_are_batched_if_the_pack_says_so_for_all_of_this_workflows(rules, is_batched):
    of_run, _ = concurrency(rules)
    assert share(of_run, run(101, "push"), run(102, "push")) == is_batched


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('batch_pushes = [{ when.base_ref = "main", value = true }, false]', "always true or always false"),
        (THEROCK + "reuse.wait_minutes = 60", "no job that waits"),
        (THEROCK + 'workflows."ci.yml".inputs.stage_reuse_wait_minutes = "60"', "no job that waits"),
    ],
)
def test_what_a_generated_workflow_cannot_obey_is_refused(rules, message):
    assert message in generate(rules, status=2).stderr
