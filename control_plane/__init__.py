"""A CI planner: rules decide what each run does, and say why.

The names in `__all__` are the public API. Everything else may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from control_plane.errors import ControlPlaneError, InputError

if TYPE_CHECKING:
    from control_plane.cli.setup_step import configure_multi_arch_ci
    from control_plane.gather.rules import load_rules
    from control_plane.model.facts import Facts
    from control_plane.model.plan import JobGroupDecision, Plan
    from control_plane.planning.planner import plan

__all__ = [
    "ControlPlaneError",
    "Facts",
    "InputError",
    "JobGroupDecision",
    "Plan",
    "configure_multi_arch_ci",
    "load_rules",
    "plan",
]

# Imported on first use, so that a command loads only what it needs.
_HOMES = {
    "Facts": "model.facts",
    "JobGroupDecision": "model.plan",
    "Plan": "model.plan",
    "configure_multi_arch_ci": "cli.setup_step",
    "load_rules": "gather.rules",
    "plan": "planning.planner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
