"""However a workflow is spelt, adoption only adds to its text, and GitHub reads the same jobs in it."""

import itertools
import json
import re
from pathlib import Path

import pytest
import yaml
from support.running import cli
from support.styled_workflows import StyledWorkflow

FILE = Path(".github/workflows/ci.yml")
STATES = ({}, {"success": False, "failure": True}, {"success": False, "cancelled": True})


@pytest.fixture(params=range(60))
def adopted(request):
    """Return a random workflow's style, with its text before and after."""
    style = StyledWorkflow(request.param)
    before = style.text()
    FILE.parent.mkdir(parents=True)
    FILE.write_bytes(before.encode())
    cli("adopt", FILE, "--action", "acme/control-plane@v1")
    return style, before, FILE.read_bytes().decode()


def test_a_workflow_in_any_style_is_adopted(adopted, judge):
    style, before, after = adopted
    assert judge.errors(after.lstrip("\ufeff")) == []
    assert_only_needs_and_conditions_grew(before, after)
    assert_new_text_is_in_the_style(style, before, after)
    old_jobs, new_jobs = (yaml.load(text, yaml.BaseLoader)["jobs"] for text in (before, after))
    for job_id, old in old_jobs.items():
        assert_starts_as_before_if_planned(judge, old.get("if"), new_jobs[job_id]["if"])
        assert as_list(new_jobs[job_id]["needs"]) == ["setup", *as_list(old.get("needs", []))]
        assert new_jobs[job_id] | {"if": "", "needs": ""} == old | {"if": "", "needs": ""}
    assert new_jobs["gate"]["needs"] == ["setup", *old_jobs]

    assert "nothing changed" in cli("adopt", FILE).stdout
    assert FILE.read_bytes().decode() == after


def as_list(needs):
    return [needs] if isinstance(needs, str) else needs


def is_subsequence(parts, whole):
    rest = iter(whole)
    return all(part in rest for part in parts)


def assert_only_needs_and_conditions_grew(before, after):
    assert is_subsequence(before, after)
    may_grow = re.compile(r" *(needs: |if: |(build|Lint|unit-tests|_docs|e2e|plan)$)")
    assert is_subsequence([line for line in before.splitlines() if not may_grow.match(line)], after.splitlines())


def assert_new_text_is_in_the_style(style, before, after):
    assert set(re.findall(r"\r?\n", after)) == {style.newline}
    assert after.startswith("\ufeff") == before.startswith("\ufeff")
    assert after.endswith("\n") == before.endswith("\n")
    dash = " " * (2 * style.indent + style.dash) + "-".ljust(style.item)
    step = [f"{dash}id: plan", f"{' ' * len(dash)}uses: acme/control-plane@v1", f"{' ' * len(dash)}with:"]
    assert style.newline.join([*step, f"{' ' * (len(dash) + style.indent)}rules:"]) in after


def assert_starts_as_before_if_planned(judge, old, new):
    (group,) = re.findall(r"\.jobs\.([\w-]+)\.action", new)
    events = [{"event_name": "push", "ref": "refs/heads/main"}, {"event_name": "issues", "ref": "refs/heads/next"}]
    for github, state, action in itertools.product(events, STATES, ["run", "skip"]):
        setup = {"result": "success", "outputs": {"plan": json.dumps({"jobs": {group: {"action": action}}})}}
        contexts = {"github": github, "needs": {"setup": setup}}
        assert judge.holds(new, contexts, **state) == (action == "run" and judge.holds(old, contexts, **state))
