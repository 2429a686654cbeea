"""What an entry can do to a value, and the limit on how much text the rules may make."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from control_plane.errors import InputError, clip
from control_plane.model.expressions import Edits, Expression
from control_plane.model.values import Pool, Url, Value, as_list, regex, text

MAX_CHARACTERS = 20_000_000
OBJECT_SIZE = 200  # What a JSON object counts for: about the memory that it takes.
_ITEM_SIZE = 8


class Budget:
    """Counts the text that one phase makes. Facts that each double the last would soon fill the memory."""

    def __init__(self) -> None:
        self._left = MAX_CHARACTERS

    def spend(self, characters: int) -> None:
        self._left -= characters
        if self._left < 0:
            raise InputError(
                f"The rules make more than {MAX_CHARACTERS:,} characters of text for this run. "
                "Look for facts that repeat one another, or for a very long value in many rows."
            )

    def spend_on(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        self.spend(_ITEM_SIZE * len(items) + sum(len(item) for item in items if type(item) is str))
        return items


def edited(value: Value, edits: Edits, evaluate: Callable[[Expression], Value], budget: Budget) -> Value:
    if edits.pick is not None:
        options = value if isinstance(value, dict) else {}
        value = next((options[key] for key in as_list(evaluate(edits.pick)) if key in options), "")
    if edits.join is not None and isinstance(value, tuple):
        budget.spend(len(edits.join) * len(value))
        value = edits.join.join(map(text, value))
    if edits.extract:
        found = regex(edits.extract).search(unquote(value) if isinstance(value, Url) else text(value))
        value = (found[found.re.groups and 1] or "") if found else ""
    for old, replacement in edits.replace:
        new, whole = text(evaluate(replacement)), text(value)
        budget.spend(len(whole) + len(new) * whole.count(old))
        is_url = isinstance(value, Url) and replacement != new  # A fact goes into a URL encoded, as in a template.
        value = Url(whole.replace(old, quote(new))) if is_url else whole.replace(old, new)
    if edits.spelling:
        value = _spelt(value, edits.spelling)
        budget.spend(len(value) if isinstance(value, str) else 0)
    return value


def _spelt(value: Value, spelling: str) -> Value:
    if spelling == "members":
        return tuple(value.runners) if isinstance(value, Pool) else value
    if spelling == "boolean":
        return bool(value)
    if spelling == "python":
        return repr([str(item) for item in as_list(value)])
    if spelling == "shell":
        import shlex

        return shlex.join(as_list(value))
    return json.dumps(value, separators=(",", ":"), default=str)


@lru_cache(maxsize=1024)
def satisfies(name: str, version: str, constraint: str) -> bool:
    """Whether a version meets a constraint such as >=3.11. A free-threaded Python is spelt 3.14t."""
    version = version.removesuffix("t")
    # Importing `packaging` takes longer than planning does, so the commonest constraint is answered here.
    plain = regex(r"\d{1,9}\.\d{1,9}")
    if constraint.startswith(">=") and plain.fullmatch(constraint[2:]) and plain.fullmatch(version):
        return [*map(int, version.split("."))] >= [*map(int, constraint[2:].split("."))]
    from packaging.specifiers import SpecifierSet
    from packaging.version import Version

    try:
        return SpecifierSet(constraint).contains(Version(version), prereleases=True)
    except ValueError as error:
        raise InputError(f"Cannot test {name} against {constraint!r}: {clip(str(error))}. Correct that text.") from None
