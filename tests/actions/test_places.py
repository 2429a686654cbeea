"""The table of a workflow's keys offers and takes at each key just what GitHub's own parser does."""

import json

import pytest

from control_plane.actions.events import ACTIVITY_TYPES, FILTERS
from control_plane.actions.places import ANY_NAME, ITEM, WORKFLOW
from control_plane.actions.validity import faults_in

CONTEXTS = ("github", "inputs", "vars", "needs", "strategy", "matrix", "secrets", "steps", "job", "runner", "env")
EXPRESSIONS = [*(f"fromJSON({context}.a)" for context in CONTEXTS), "fromJSON(hashFiles('a'))", "fromJSON(always())"]
# The generator writes these itself, or reads them with more care than a table of keys could.
CHECKED_ELSEWHERE = ("needs", "uses", "cron", "inputs")
# The keys that GitHub wants in each table, by the table's own key.
REQUIRED = {
    "concurrency": {"group": "a"},
    "container": {"image": "a"},
    "services": {"image": "a"},
    "environment": {"name": "a"},
    "inputs": {"type": "string"},
    "schedule": {"cron": "0 2 * * *"},
}


def places(key, path=()):
    if key.place:
        yield path, key.place
    for name, inner in key.inner.items():
        yield from places(inner, (*path, name))


def nested(path, value, above=""):
    """Return the smallest valid tables and lists that hold the value at this path."""
    if not path:
        return value
    name, *rest = path
    if name == ITEM:
        return [nested(rest, value, above)]
    if name == ANY_NAME:
        return {"a": nested(rest, value, above)}
    required = REQUIRED.get(above, {})
    if above in ("steps", "parallel") and name != "parallel":
        required = {"uses": "a/b@v1"} if name in ("uses", "with") else {"run": "a"}
    if above == "jobs" and name in ("uses", "with", "secrets"):
        required = {"uses": "a/b/.github/workflows/c.yml@v1"}
    elif above == "jobs":
        required = {"runs-on": "a", "steps": [{"run": "a"}]}
    return required | {name: nested(rest, value, name)}


def workflow_with(path, value):
    return {"on": {"push": None}, "jobs": {"a": {"runs-on": "a", "steps": [{"run": "a"}]}}} | nested(path, value)


def disagrees(judge, workflow):
    return bool(judge.errors(json.dumps(workflow))) != bool(list(faults_in(workflow)))


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_each_key_offers_what_githubs_parser_does(judge, expression):
    paths = [path for path, _ in places(WORKFLOW) if path[0] != "on" and "parallel" not in path]
    assert [path for path in paths if disagrees(judge, workflow_with(path, f"${{{{ {expression} }}}}"))] == []


@pytest.mark.parametrize("value", ["", "20", "true", 20, True, [], [["a"]]], ids=json.dumps)
def test_no_key_takes_a_value_that_githubs_parser_refuses(judge, value):
    passed = [path for path, _ in places(WORKFLOW) if not list(faults_in(workflow_with(path, value)))]
    unseen = [path for path in passed if judge.errors(json.dumps(workflow_with(path, value)))]
    assert [path for path in unseen if not set(path) & set(CHECKED_ELSEWHERE)] == []


def test_github_knows_every_event_and_activity_type(judge):
    on = {event: {"types": list(ACTIVITY_TYPES[event])} if event in ACTIVITY_TYPES else None for event in FILTERS}
    workflow = workflow_with(["on"], on)
    assert (judge.errors(json.dumps(workflow)), list(faults_in(workflow))) == ([], [])
