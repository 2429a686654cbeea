"""The facts that the planner takes."""

import json

import pytest
from pydantic import ValidationError

from control_plane import Facts, InputError, load_rules, plan

EVERY_KIND = {
    "event": "push",
    "stages": {"a": {}, "b": {"needs": ["a"], "per_target": True}},
    "pools": {"linux": {"default": [{"label": "big", "weight": 0.5}]}},
    "baselines": [{"run_id": "1", "sha": "a" * 40, "repository": "a/b", "age_hours": 1.5, "ancestor": True}],
}


def test_facts_give_back_the_fixture_that_they_came_from():
    assert json.loads(json.dumps(Facts(**EVERY_KIND).as_fixture())) == EVERY_KIND


@pytest.mark.parametrize(
    "wrong",
    [{"run_id": "x"}, {"repository": "a"}, {"labels": ["\udc80"]}, {"inputs": {"a": 3.1}}, {"workflow": "ci"}],
)
def test_a_changed_fact_is_checked_as_a_stated_one_is(wrong):
    (name,) = wrong
    with pytest.raises(InputError, match=name):
        Facts(event="push").changing(**wrong)
    with pytest.raises(ValidationError, match=name):
        Facts(event="push", **wrong)


def test_a_plans_actions_are_plain_text():
    result = plan(load_rules("starter"), Facts(event="push"))
    assert {type(job.action) for job in result.jobs.values()} == {str}
