"""Knows the sets of contexts and functions that GitHub offers to expressions. It rejects a file that uses another."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from control_plane.actions.expressions import Call, Context, Expression, Text, walk
from control_plane.errors import clip

# The numbers of arguments that each function takes.
_ARGUMENTS = {
    "always": range(1),
    "cancelled": range(1),
    "case": range(3, 256, 2),
    "contains": range(2, 3),
    "endswith": range(2, 3),
    "failure": range(1),
    "format": range(1, 256),
    "fromjson": range(1, 2),
    "hashfiles": range(1, 256),
    "join": range(1, 3),
    "startswith": range(2, 3),
    "success": range(1),
    "tojson": range(1, 2),
}
STATUS_FUNCTIONS = ("always", "cancelled", "failure", "success")
_USUAL_FUNCTIONS = ("case", "contains", "endswith", "format", "fromjson", "join", "startswith", "tojson")
_KNOWN_AT_THE_START = ("github", "inputs", "vars")
_KNOWN_BEFORE_THE_JOB = (*_KNOWN_AT_THE_START, "needs", "strategy", "matrix")
_KNOWN_ON_THE_RUNNER = (*_KNOWN_BEFORE_THE_JOB, "steps", "job", "runner", "env")
_BRACES = re.compile(r"\{\{|\}\}|\{(?P<number>[0-9]{1,3})\}|(?P<stray>[{}])")


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What an expression may use. `functions` are those that it has beyond the usual ones."""

    contexts: tuple[str, ...]
    functions: tuple[str, ...] = ()

    def problems(self, expression: Expression) -> Iterator[str]:
        """Yield a sentence for each part of the expression that GitHub would reject."""
        for part in walk(expression):
            if isinstance(part, Context) and part.name not in self.contexts:
                yield f"GitHub has no context `{part.name}` there. {self._advice(part.name)}"
            elif isinstance(part, Call):
                yield from self._call_problems(part)

    def _advice(self, context: str) -> str:
        if not self.contexts:
            return "Write a fixed value."
        if context in STEP.contexts:
            return "Read it in a step's `env`, which has every context."
        return f"It has {', '.join(self.contexts)}. Put text in single quotes."

    def _call_problems(self, call: Call) -> Iterator[str]:
        available = (*_USUAL_FUNCTIONS, *self.functions)
        if call.function not in available:
            yield f"GitHub has no function `{call.function}` there. Use one of {', '.join(available)}."
        elif len(call.arguments) not in _ARGUMENTS[call.function]:
            yield f"GitHub's `{call.function}` cannot take {len(call.arguments)} arguments. Correct the call."


NOTHING = Offer(contexts=())
RUN = Offer(contexts=_KNOWN_AT_THE_START)
RUN_WITH_SECRETS = Offer(contexts=(*_KNOWN_AT_THE_START, "secrets"))
STRATEGY = Offer(contexts=(*_KNOWN_AT_THE_START, "needs"))
JOB_CONDITION = Offer(contexts=STRATEGY.contexts, functions=STATUS_FUNCTIONS)
JOB = Offer(contexts=_KNOWN_BEFORE_THE_JOB)
JOB_WITH_SECRETS = Offer(contexts=(*_KNOWN_BEFORE_THE_JOB, "secrets"))
JOB_WITH_VARIABLES = Offer(contexts=(*_KNOWN_BEFORE_THE_JOB, "env"))
CREDENTIALS = Offer(contexts=(*_KNOWN_BEFORE_THE_JOB, "secrets", "env"))
RUNNER = Offer(contexts=_KNOWN_ON_THE_RUNNER)
RUNNER_WITH_SECRETS = Offer(contexts=(*_KNOWN_ON_THE_RUNNER, "secrets"))
STEP = Offer(contexts=RUNNER_WITH_SECRETS.contexts, functions=("hashfiles",))
STEP_CONDITION = Offer(contexts=_KNOWN_ON_THE_RUNNER, functions=("hashfiles", *STATUS_FUNCTIONS))


def failing_calls(expression: Expression) -> Iterator[str]:
    """Yield a sentence for each call that GitHub reads, and that then fails whenever it is reached."""
    for part in walk(expression):
        match part:
            case Call(function="format", arguments=(Text(value=pattern), *values)):
                if not _can_be_filled(pattern, len(values)):
                    yield f"`format` cannot fill {clip(pattern, 40)!r}. Give each {{N}} a value. Double other braces."
            case Call(function="fromjson", arguments=(Text(value=source),)):
                if not _is_json(source):
                    yield f"`fromJSON` cannot read {clip(source, 40)!r}. Write JSON, with its texts in double quotes."


def _can_be_filled(pattern: str, count: int) -> bool:
    for found in _BRACES.finditer(pattern):
        if found["stray"] or (found["number"] and int(found["number"]) >= count):
            return False
    return True


def _is_json(source: str) -> bool:
    try:
        json.loads(source)
    except (ValueError, RecursionError):
        return False
    return True
