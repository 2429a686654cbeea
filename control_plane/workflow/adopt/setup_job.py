"""Spells the setup job of an adopted workflow."""

import re
from typing import Any

import yaml

from control_plane.actions.workflow_file import child, entries, events_of, scalar, steps_of
from control_plane.workflow.adopt.source import Source, end_of
from control_plane.workflow.generate.parts import CHECKOUT, Yaml, expression, noted_uses, without_empty
from control_plane.workflow.generate.yaml_text import Noted

PLAN_STEP = "plan"

_USABLE_CHECKOUT = re.compile(r"actions/checkout@(?!v1\b)[\w.-]+")  # The first version lacks our inputs.


def setup_job(document: yaml.Node, *, inputs: Yaml, action: str, checkout: Noted, runner: Any) -> Yaml:
    """Return the setup job. It has no `run` step, so the workflow's `defaults` do not reach it."""
    force = expression("vars.CONTROL_PLANE_FORCE")
    job = {
        "runs-on": runner,
        "timeout-minutes": 15,
        "permissions": _permissions(document),
        "outputs": {"plan": expression(f"steps.{PLAN_STEP}.outputs.plan")},
        "steps": [
            {"uses": checkout, "with": {"persist-credentials": False, "fetch-depth": 2}},
            {"id": PLAN_STEP, "uses": noted_uses(action), "with": inputs | {"force": force}},
        ],
    }
    return without_empty(job)


def checkout_of(source: Source) -> Noted:
    """Return the workflow's own pin of actions/checkout, with its comment. Its runners are known to take that one."""
    for job in entries(source.jobs).values():
        for step in steps_of(job):
            uses = child(step, "uses")
            if _USABLE_CHECKOUT.fullmatch(scalar(uses)):
                rest_of_line = source.text[end_of(uses) : source.line_end(end_of(uses))].strip()
                comment = rest_of_line.removeprefix("#").strip() if rest_of_line.startswith("#") else ""
                return Noted(scalar(uses), comment)
    return CHECKOUT.written


def is_called(document: yaml.Node) -> bool:
    return "workflow_call" in events_of(document)


def may_ask_for_contents(document: yaml.Node) -> bool:
    """Tell whether a new job may ask to read the repository. A called job may not ask for more than its caller has."""
    if not is_called(document):
        return True
    for owner in (document, *entries(document, "jobs").values()):
        if scalar(owner, "permissions") or scalar(owner, "permissions", "contents") in ("read", "write"):
            return True
    return False


def _permissions(document: yaml.Node) -> Yaml:
    if not may_ask_for_contents(document):
        return {}
    if is_called(document):
        return {"contents": "read"}
    return {
        "contents": "read",
        "pull-requests": Noted("read", "For labels, and for paths that git cannot give."),
        "actions": Noted("read", "For earlier runs."),
    }
