"""Knows which contexts and functions GitHub offers at each place of a job. It rejects a file that uses another."""

from collections.abc import Iterator
from dataclasses import dataclass

from control_plane.actions.expressions import Call, Context, Expression, walk

# The fewest and the most arguments of each function.
_ARGUMENTS = {
    "always": (0, 0),
    "cancelled": (0, 0),
    "case": (3, 255),
    "contains": (2, 2),
    "endswith": (2, 2),
    "failure": (0, 0),
    "format": (1, 255),
    "fromjson": (1, 1),
    "hashfiles": (1, 255),
    "join": (1, 2),
    "startswith": (2, 2),
    "success": (0, 0),
    "tojson": (1, 1),
}
_STATUS_FUNCTIONS = ("always", "cancelled", "failure", "success")
_FUNCTIONS_OF_EVERY_PLACE = ("case", "contains", "endswith", "format", "fromjson", "join", "startswith", "tojson")
_KNOWN_BEFORE_THE_JOB = ("github", "inputs", "vars", "needs", "strategy", "matrix")
_KNOWN_ON_THE_RUNNER = (*_KNOWN_BEFORE_THE_JOB, "steps", "job", "runner", "env")


@dataclass(frozen=True, kw_only=True)
class Place:
    """A kind of place where an expression may stand. `functions` are those that it has beyond the usual ones."""

    contexts: tuple[str, ...]
    functions: tuple[str, ...] = ()

    def problems(self, expression: Expression) -> Iterator[str]:
        """Yield a sentence for each part of the expression that GitHub would reject here."""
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
        available = (*_FUNCTIONS_OF_EVERY_PLACE, *self.functions)
        if call.function not in available:
            yield f"GitHub has no function `{call.function}` there. It has {', '.join(available)}."
            return
        fewest, most = _ARGUMENTS[call.function]
        if not fewest <= len(call.arguments) <= most:
            yield f"GitHub's `{call.function}` cannot take {len(call.arguments)} arguments. Correct the call."


# A job's runner, container and time limit, and the inputs of a workflow that it calls.
JOB = Place(contexts=_KNOWN_BEFORE_THE_JOB)
# A job's `env`, and the secrets of a workflow that it calls.
JOB_WITH_SECRETS = Place(contexts=(*_KNOWN_BEFORE_THE_JOB, "secrets"))
CONTAINER_CREDENTIALS = Place(contexts=(*_KNOWN_BEFORE_THE_JOB, "secrets", "env"))
CONTAINER_ENV = Place(contexts=(*_KNOWN_ON_THE_RUNNER, "secrets"))
STEP = Place(contexts=(*_KNOWN_ON_THE_RUNNER, "secrets"), functions=("hashfiles",))
STEP_CONDITION = Place(contexts=_KNOWN_ON_THE_RUNNER, functions=("hashfiles", *_STATUS_FUNCTIONS))
# A step's `shell` and `uses`.
FIXED = Place(contexts=())
