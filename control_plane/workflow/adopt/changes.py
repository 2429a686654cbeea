"""Makes changes to a workflow's text, and verifies that the result is the old document with exactly those changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from control_plane.actions.expressions import ExpressionError, parse
from control_plane.actions.guards import split_condition
from control_plane.actions.workflow_file import MAX_WORKFLOW_BYTES, child, parse_yaml
from control_plane.errors import InputError
from control_plane.workflow.adopt.source import Source, Splice, key_of
from control_plane.workflow.generate.yaml_text import to_yaml

Keys = tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Change:
    """A new value for one key of the document, and the splices that are meant to give it."""

    keys: Keys
    value: Any  # With every scalar as text. None removes the key.
    splices: tuple[Splice, ...]


def plain(node: yaml.Node | None) -> Any:
    """Return a node as tables, lists and text, with its aliases written out."""
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): plain(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [plain(item) for item in node.value]
    return node.value if node else None


def as_read(value: Any) -> Any:
    """Return what a value reads as, once the emitter has written it."""
    return plain(child(parse_yaml(to_yaml("", {"value": value}), "a new part"), "value"))


def changed_text(source: Source, changes: Sequence[Change]) -> str:
    """Return the text with the changes made. Raise InputError, with the line, if it would say anything else."""
    text = _spliced(source, changes)
    if len(text.encode()) > MAX_WORKFLOW_BYTES:
        raise InputError(f"{source.where}: With its guards it would be larger than 1 MiB. Split it.")
    try:
        actual = plain(parse_yaml(text, source.where))
    except InputError:
        culprit = next((change for change in changes if not _is_yaml(_spliced(source, [change]))), changes[0])
        raise _unsafe(source, culprit.keys) from None

    expected = plain(source.document)
    for change in changes:
        _apply(change, expected)
    for keys in _differences(expected, actual, ()):
        raise _unsafe(source, keys)
    return text


def _spliced(source: Source, changes: Sequence[Change]) -> str:
    return source.with_splices(splice for change in changes for splice in change.splices)


def _is_yaml(text: str) -> bool:
    try:
        parse_yaml(text, "")
    except InputError:
        return False
    return True


def _apply(change: Change, data: Any) -> None:
    *outer_keys, last_key = change.keys
    for key in outer_keys:
        data = data[int(key) if isinstance(data, list) else key]
    if change.value is None:
        del data[last_key]
    else:
        data[last_key] = change.value


def _differences(expected: Any, actual: Any, keys: Keys) -> Iterator[Keys]:
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key in expected | actual:
            yield from _differences(expected.get(key), actual.get(key), (*keys, key))
    elif expected != actual and not _mean_the_same(expected, actual, keys):
        yield keys


def _mean_the_same(expected: Any, actual: Any, keys: Keys) -> bool:
    match keys:
        case ("on", _):  # An event that has lost its only filter.
            return bool(expected == {} and actual == "")
        case ("jobs", _, "if") if isinstance(expected, str) and isinstance(actual, str):
            try:
                return _meaning(expected) == _meaning(actual)
            except ExpressionError:
                return False
    return False


def _meaning(written: str) -> object:
    condition = split_condition(written)
    return condition.group, condition.starts_without_plan, parse(condition.own or "true")


def _unsafe(source: Source, keys: Keys) -> InputError:
    """Return the error for a place at which the edit would not do what is meant."""
    node: yaml.Node | None = source.document
    place = node
    for key in keys:
        place = key_of(node, key) or place
        is_alias = child(node, key) is not None and _is_alias(node, key)
        node = child(node, key)
        if is_alias:
            break
    return source.refusal(
        place,
        f"`{'.'.join(keys)}` cannot be edited safely. Write it out in block style, with no anchor or alias that "
        "shares it with another place, and adopt the file again.",
    )


def _is_alias(mapping: yaml.Node | None, name: str) -> bool:
    key = key_of(mapping, name)
    value = child(mapping, name)
    return bool(key and value and value.start_mark.index < key.start_mark.index)
