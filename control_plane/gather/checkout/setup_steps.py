"""Recognises the steps of a workflow that run control-plane."""

from pathlib import Path

import yaml

from control_plane.actions.workflow_file import entries, scalar
from control_plane.errors import InputError
from control_plane.gather.checkout.workflows import action_file, read_yaml

_ACTION_NAME = "control-plane"
_SCRIPT_NAME = "configure_multi_arch_ci"


def is_setup_step(root: Path, job: yaml.Node | None, step: yaml.Node) -> bool:
    """Tell whether a step plans the run, through the Action or by the script. `root` is the workflow's repository."""
    return _SCRIPT_NAME in scalar(step, "run") or action_command(root, job, step) == "plan"


def action_command(root: Path, job: yaml.Node | None, step: yaml.Node) -> str:
    """Return the command that a step runs through the Action, or empty text if it does not use the Action."""
    if not _uses_the_action(root, job, step):
        return ""
    return scalar(step, "with", "command") or "plan"


def _uses_the_action(root: Path, job: yaml.Node | None, step: yaml.Node) -> bool:
    uses = scalar(step, "uses").strip()
    if not uses:
        return False
    local_name = _local_action_name(root, uses)
    if local_name is not None:
        return local_name == _ACTION_NAME
    name = uses.partition("@")[0].rstrip("/").rpartition("/")[2].lower()
    if name == _ACTION_NAME:
        return True

    # A copy may be kept under any name. Others' actions share each of these signs, so it takes two of them.
    inputs = entries(step, "with")
    has_our_inputs = "rules" in inputs or scalar(step, "with", "command") in ("plan", "chain")
    gives_the_plan = f"steps.{scalar(step, 'id')}.outputs.plan" in scalar(job, "outputs", "plan")
    if _ACTION_NAME in name:
        return has_our_inputs or gives_the_plan
    return gives_the_plan and (has_our_inputs or not inputs)


def _local_action_name(root: Path, uses: str) -> str | None:
    """Return the `name` of the repository's own action that a step uses, or None if no such action can be read."""
    if not uses.startswith(("./", "$/")):
        return None
    file = action_file(root / uses[2:])
    if file is None:
        return None
    try:
        return scalar(read_yaml(file), "name")
    except InputError:
        return None
