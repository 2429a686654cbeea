"""Makes a pipeline fail when any of its commands does, which GitHub's default shells do not."""

import re
import shlex

from control_plane.actions.expressions import pieces
from control_plane.workflow.generate.jobs.runners import System
from control_plane.workflow.generate.leeway import ABSENT, either
from control_plane.workflow.generate.parts import Yaml

# In a container the shell is sh. BusyBox's has the option, and an image whose sh lacks it nearly always has bash.
# With neither, the step fails.
_PIPEFAIL = '(set -o pipefail) 2>/dev/null || exec bash -e -o pipefail "$0"\nset -o pipefail\n'
_CASE_PATTERNS = re.compile(r"(\bin\s|;;)\s*+[^();\n]{1,200}+\)")  # In `case $A in a|b)`, the bar is no pipe.


def may_hide_a_failure(step: Yaml) -> bool:
    """Tell whether the step leaves its shell to GitHub, and its command seems to have a pipeline."""
    if "run" not in step or "shell" in step or "pipefail" in step["run"]:
        return False
    return bool(re.search(r"(?<!\|)\|(?!\|)", _without_expressions(step["run"])))


def command_step(command: str, *, in_container: bool) -> Yaml:
    """Return the step for a job group's `run`."""
    step = {"run": command}
    if not in_container:
        return step | {"shell": "bash"}  # Every hosted runner has it, and GitHub starts it with pipefail.
    if not may_hide_a_failure(step):
        return step
    if _surely_has_a_pipeline(command):
        return {"run": _PIPEFAIL + command}
    return {"run": either(_PIPEFAIL + command, command)}


def own_step(step: Yaml, systems: set[System], *, in_container: bool) -> Yaml:
    """Return one of a job group's `steps`. They are GitHub's, so a file that has one as written does as it says."""
    if not may_hide_a_failure(step):
        return step
    if in_container:
        return step | {"run": either(_PIPEFAIL + step["run"], step["run"])}
    if systems == {System.UNIX}:
        return step | {"shell": either("bash", ABSENT)}
    return step


def _surely_has_a_pipeline(command: str) -> bool:
    without_patterns = _CASE_PATTERNS.sub(" ", _without_expressions(command))
    words = shlex.shlex(without_patterns, punctuation_chars=True)
    try:
        return "|" in words
    except ValueError:  # A quote is not closed, as in a here-document's text.
        return True


def _without_expressions(command: str) -> str:
    return "".join(piece.source for piece in pieces(command) if not piece.expression)
