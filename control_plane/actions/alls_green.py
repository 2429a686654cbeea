"""Reads a job's steps of re-actors/alls-green, which fail unless the jobs that it needs have succeeded."""

import re
from contextlib import suppress

import yaml

from control_plane.actions.evaluate import CannotTell, Scope, text_of
from control_plane.actions.expressions import ExpressionError, pieces
from control_plane.actions.workflow_file import scalar, steps_of

_ALLS_GREEN = "re-actors/alls-green@"


def alls_green_steps(job: yaml.Node) -> list[yaml.Node]:
    return [step for step in steps_of(job) if scalar(step, "uses").strip().lower().startswith(_ALLS_GREEN)]


def allowed_failures(job: yaml.Node) -> set[str]:
    """Return the needs that a job lets fail in every run, in lower case."""
    return _listed(job, "allowed-failures", Scope(contexts={}, statuses={}))


def allowed_skips(job: yaml.Node, scope: Scope) -> set[str]:
    """Return the needs that a job is sure to let be skipped in one run, in lower case."""
    return _listed(job, "allowed-skips", scope) | _listed(job, "allowed-failures", scope)


def _listed(job: yaml.Node, name: str, scope: Scope) -> set[str]:
    """Return the jobs that an input lists. An expression that cannot be evaluated lists none."""
    texts = []
    for step in alls_green_steps(job):
        with suppress(ExpressionError):
            for piece in pieces(scalar(step, "with", name)):
                with suppress(CannotTell):
                    texts.append(text_of(piece, scope))
    return set(re.findall(r"[\w-]+", " ".join(texts).lower()))
