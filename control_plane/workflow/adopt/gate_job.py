"""Spells the gate of an adopted workflow."""

from collections.abc import Iterable, Sequence
from typing import Any

from control_plane.workflow.condition_values import names_to_hand_over, values_line
from control_plane.workflow.generate.parts import GATE, SETUP, Yaml, expression, noted_uses, without_empty
from control_plane.workflow.generate.yaml_text import Noted


def gate_job(
    *,
    file_name: str,
    needs: Sequence[str],
    conditions: Iterable[str],
    action: str,
    checkout: Noted,
    runner: Any,
    is_called: bool,
) -> Yaml:
    """Return the gate's job. `needs` are the jobs that it judges, and `conditions` their own `if`s, without guards.

    In a workflow that others call it asks for no permission, since GitHub refuses more than the caller has.
    """
    inputs = {
        "command": "gate",
        "needs": expression("toJSON(needs)"),
        "workflow": f".github/workflows/{file_name}",
        "values": gate_values(conditions),
    }
    job = {
        "needs": gate_needs(needs),
        "if": "always()",
        "runs-on": runner,
        "timeout-minutes": 15,
        "permissions": None if is_called else {"contents": "read"},
        "outputs": {"left_out": expression(f"steps.{GATE}.outputs.left_out")},
        "steps": [
            {"uses": checkout, "with": {"persist-credentials": False}},
            {"id": GATE, "uses": noted_uses(action), "with": without_empty(inputs)},
        ],
    }
    return without_empty(job)


def gate_needs(needs: Sequence[str]) -> list[Noted]:
    """Return the gate's `needs`, to be written one a line, so that a new job is one new line there."""
    return [Noted(need) for need in (SETUP, *needs)]


def gate_values(conditions: Iterable[str]) -> str:
    """Return the gate's input `values`, which hands over what these conditions read. It is empty for most workflows."""
    return "".join(f"{values_line(name)}\n" for name in names_to_hand_over(conditions))
