"""Compares the planner's outputs with those of the script that it is to replace."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from control_plane.common.files import parse_json
from control_plane.common.secrets import hide_secrets
from control_plane.errors import InputError, clip
from control_plane.model.catalog import Catalog
from control_plane.model.value_types import SettingType
from control_plane.model.values import Pool
from control_plane.report.document import Block, Heading, Table, count

MAX_ROWS = 200
_ABSENT = object()


@dataclass(frozen=True, kw_only=True)
class _Difference:
    """One place in the outputs, such as `matrix[0].name`, at which the two scripts disagree."""

    where: str
    theirs: Any
    ours: Any


def read_other_outputs(text: str) -> dict[str, str]:
    """Read the old script's outputs from the JSON that the workflow hands over."""
    where = "the `shadow` input (CONTROL_PLANE_SHADOW)"
    fix = "give it toJSON(steps.ID.outputs), with the id of the old script's step, and run that step first"
    try:
        data = parse_json(text, where)
    except InputError as error:
        raise InputError(f"{error}; {fix}") from None
    if not isinstance(data, dict) or not data:
        raise InputError(f"{where} holds no outputs; {fix}")

    outputs = {}
    for name, value in data.items():
        if not isinstance(value, str):
            value = json.dumps(value)
        outputs[name] = value
    return outputs


def shadow_report(
    theirs: Mapping[str, str], ours: Mapping[str, str], catalogs: Mapping[str, Catalog], withheld: Sequence[str]
) -> list[Block]:
    """Compare two sets of outputs, without showing the `withheld` values of inputs, which the old script did get.

    Runners are drawn from the pools in `catalogs` at random, so two of one pool are no difference.
    """
    pools = []
    for catalog in catalogs.values():
        pools += _runner_pools(catalog)

    differences = []
    differing_outputs = 0
    for name, their_text in theirs.items():
        our_value = _parsed(ours[name]) if name in ours else _ABSENT
        found = list(_differences(name, _parsed(their_text), our_value, pools))
        if found:
            differences += found
            differing_outputs += 1

    compared = count(len(theirs), "output")
    title = f"Shadow mode: {compared} agree"
    if differences:
        title = f"Shadow mode: {differing_outputs} of {compared} would differ"
    rows = []
    for difference in differences[:MAX_ROWS]:
        rows.append([clip(difference.where), _shown(difference.theirs, withheld), _shown(difference.ours, ())])
    blocks: list[Block] = [
        Heading(title),
        "This run follows the old script. The plan below changes nothing.",
        Table(["where", "old script", "control-plane"], rows),
    ]
    if len(differences) > MAX_ROWS:
        blocks.append(f"And {count(len(differences) - MAX_ROWS, 'more difference')}.")
    return blocks


def _runner_pools(catalog: Catalog) -> list[set[str]]:
    """Return the runner labels of each pool that a catalog's entries have on any platform."""
    keys = [key for key, setting in catalog.keys.items() if setting.type is SettingType.RUNNERS]
    values = []
    for name, entry in catalog.entries.items():
        for platform in ("", *entry.platforms):
            values += [catalog.value(name, key, platform) for key in keys]

    pools = []
    for value in values:
        if isinstance(value, Pool):
            pools.append({runner["label"] for runner in value.runners})
    return pools


def _parsed(text: str) -> Any:
    """Parse an output that holds a JSON object or list, so that its spacing and the order of its keys do not count."""
    if not text.startswith(("{", "[")):
        return text
    try:
        return parse_json(text, "")
    except InputError:
        return text


def _differences(where: str, theirs: Any, ours: Any, pools: list[set[str]]) -> Iterator[_Difference]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        # To a workflow, a new key with an empty value is the same as none.
        new_keys = [key for key, value in ours.items() if value and key not in theirs]
        for key in [*theirs, *new_keys]:
            yield from _differences(f"{where}.{key}", theirs.get(key, _ABSENT), ours.get(key, _ABSENT), pools)
    elif isinstance(theirs, list) and isinstance(ours, list):
        pairs = zip_longest(theirs, ours, fillvalue=_ABSENT)
        for index, (their_item, our_item) in enumerate(pairs):
            yield from _differences(f"{where}[{index}]", their_item, our_item, pools)
    elif not _are_equivalent(theirs, ours, pools):
        yield _Difference(where=where, theirs=theirs, ours=ours)


def _are_equivalent(theirs: Any, ours: Any, pools: list[set[str]]) -> bool:
    if type(theirs) is not type(ours):  # In Python, True equals 1.
        return False
    return theirs == ours or any(theirs in pool and ours in pool for pool in pools)


def _shown(value: Any, withheld: Sequence[str]) -> str:
    if value is _ABSENT:
        return "(absent)"
    text = json.dumps(value, ensure_ascii=False)
    return clip(hide_secrets(text, withheld), 300)
