"""Spells the guard that joins an adopted job's own `if`, and tells the two apart again."""

import re
from dataclasses import dataclass

from control_plane.actions.contexts import STATUS_FUNCTIONS
from control_plane.actions.evaluate import CannotTell, PartlyKnown, Scope, Unknown, holds
from control_plane.actions.expressions import Call, Expression, ExpressionError, Logical, parse, pieces, walk

_NO_PLAN = "needs.setup.result != 'success'"
_BEFORE_GROUP = "fromJSON(needs.setup.outputs.plan || '{}').jobs."
_AFTER_GROUP = ".action == 'run'"


def _with_any_spacing(text: str) -> str:
    return r"\s*".join(map(re.escape, text.split()))


_GUARD = re.compile(
    rf"(?P<lenient>\(\s*{_with_any_spacing(_NO_PLAN)}\s*\|\|\s*)?"
    rf"{_with_any_spacing(_BEFORE_GROUP)}(?P<group>[\w-]+){_with_any_spacing(_AFTER_GROUP)}"
    r"(?(lenient)\s*\))\s*(?:&&\s*(?P<own>.+))?",
    re.DOTALL,
)


@dataclass(frozen=True, kw_only=True)
class Condition:
    """A job's `if`, in its two parts."""

    group: str = ""  # The job group that the guard reads. It is empty if there is no guard.
    starts_without_plan: bool = False
    own: str = ""  # All the rest, without `${{ }}`.

    def besides_guard(self) -> Expression:
        """Return all that must hold besides the guard, with any implied `success()`. Raise ExpressionError."""
        own = parse(self.own or "true")
        if status_functions(self.own):
            return own
        return Logical(operator="&&", operands=(Call(function="success", arguments=()), own))

    def settled_in(self, scope: Scope) -> bool | None:
        """Tell whether all besides the guard holds, or return None if that depends on something unknown."""
        try:
            return holds(self.besides_guard(), scope)
        except (CannotTell, ExpressionError):
            return None

    @property
    def needs_success(self) -> bool:
        """Whether its job is sure to be skipped if a job above it is."""
        return self.settled_in(Scope(contexts={}, statuses={"success": False})) is False

    def is_lost_with(self, need: str) -> bool:
        """Tell whether its job is sure to be skipped if one of its needs is, but may start if that one succeeds."""
        if self.needs_success:
            return True
        after_skip = self.settled_in(_scope_with(need, {"result": "skipped", "outputs": {}}))
        after_success = self.settled_in(_scope_with(need, {"result": "success", "outputs": Unknown("it has not run")}))
        return after_skip is False and after_success is not False


def _scope_with(need: str, ended: dict[str, object]) -> Scope:
    return Scope(contexts={"needs": PartlyKnown(name="needs", known={need.lower(): ended})}, statuses={})


def guard(group: str, *, starts_without_plan: bool = False) -> str:
    """Return the expression that lets a job start only if the plan runs its group."""
    planned = f"{_BEFORE_GROUP}{group}{_AFTER_GROUP}"
    if starts_without_plan:
        return f"({_NO_PLAN} || {planned})"
    return planned


def split_condition(written: str) -> Condition:
    """Take the guard off the front of a job's `if`. Raise ExpressionError if GitHub could not read the `if`."""
    source = without_braces(written)
    found = _GUARD.fullmatch(source)
    if not found or is_alternative(source):
        return Condition(own=source)
    return Condition(group=found["group"], starts_without_plan=bool(found["lenient"]), own=found["own"] or "")


def without_braces(written: str) -> str:
    """Return an `if` without the `${{ }}` around it. One that has text outside them stays as it is."""
    found = pieces(written.strip())
    if len(found) == 1 and found[0].expression:
        return found[0].source[3:-2].strip()
    return written.strip()


def is_alternative(source: str) -> bool:
    """Tell whether an expression is `A || B`, so that `&&` before it would bind to A alone."""
    joined = parse(f"true && {source}")
    return isinstance(joined, Logical) and joined.operator == "||"


def status_functions(source: str) -> set[str]:
    """Return the status functions that an expression calls. With none, GitHub supposes `success() &&` before it."""
    if not source:
        return set()
    return {part.function for part in walk(parse(source)) if isinstance(part, Call)} & set(STATUS_FUNCTIONS)
