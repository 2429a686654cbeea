"""Compares the planner's outputs with those of the script that it is to replace."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from control_plane.common.files import parse_json
from control_plane.common.secrets import hide_secrets
from control_plane.errors import InputError, clip
from control_plane.model.catalog import Catalog
from control_plane.model.values import Pool
from control_plane.report.document import Block, Heading, Table, count

MAX_ROWS = 200
_ABSENT = object()

Difference = tuple[str, Any, Any]  # Where, their value and ours.


def read_other_outputs(text: str) -> dict[str, str]:
    where = "the `shadow` input (CONTROL_PLANE_SHADOW)"
    fix = "give it toJSON(steps.ID.outputs), with the id of the old script's step, and run that step first"
    try:
        outputs = parse_json(text, where)
    except InputError as error:
        raise InputError(f"{error}; {fix}") from None
    if not isinstance(outputs, dict) or not outputs:
        raise InputError(f"{where} holds no outputs; {fix}")
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in outputs.items()}


def shadow_report(
    theirs: Mapping[str, str], ours: Mapping[str, str], catalogs: Mapping[str, Catalog], withheld: Sequence[str]
) -> list[Block]:
    """Compare two sets of outputs, without showing the `withheld` values of inputs, which the old script did get.

    Runners are drawn from the pools in `catalogs` at random, so two of one pool are no difference.
    """
    pools = list(_pools(catalogs))
    differences = {
        name: list(_differences(name, _value(text), _value(ours[name]) if name in ours else _ABSENT, pools))
        for name, text in theirs.items()
    }
    rows = [row for found in differences.values() for row in found]
    shown = [(where, _shown(old, withheld), _shown(new, ())) for where, old, new in rows[:MAX_ROWS]]
    differing, compared = sum(map(bool, differences.values())), count(len(theirs), "output")
    return [
        Heading(f"Shadow mode: {differing} of {compared} would differ" if rows else f"Shadow mode: {compared} agree"),
        "This run follows the old script. The plan below changes nothing.",
        Table(("where", "old script", "control-plane"), shown),
        *([f"And {count(len(rows) - MAX_ROWS, 'more difference')}."] if len(rows) > MAX_ROWS else []),
    ]


def _pools(catalogs: Mapping[str, Catalog]) -> Iterator[set[str]]:
    for catalog in catalogs.values():
        for key in (key for key, setting in catalog.keys.items() if setting.type == "runners"):
            for name, record in catalog.records.items():
                values = (catalog.value(name, key, platform) for platform in ("", *record.platforms))
                yield from ({runner["label"] for runner in pool.runners} for pool in values if isinstance(pool, Pool))


def _value(text: str) -> Any:
    """Objects and lists are compared by their content, not by their spacing or the order of their keys."""
    try:
        return parse_json(text, "") if text.startswith(("{", "[")) else text
    except InputError:
        return text


def _differences(where: str, theirs: Any, ours: Any, pools: list[set[str]]) -> Iterator[Difference]:
    if isinstance(theirs, dict) and isinstance(ours, dict):
        # To a workflow, a new key with an empty value is the same as none.
        for key in {**theirs, **{key: value for key, value in ours.items() if value}}:
            yield from _differences(f"{where}.{key}", theirs.get(key, _ABSENT), ours.get(key, _ABSENT), pools)
    elif isinstance(theirs, list) and isinstance(ours, list):
        for index in range(max(len(theirs), len(ours))):
            pair = [side[index] if index < len(side) else _ABSENT for side in (theirs, ours)]
            yield from _differences(f"{where}[{index}]", pair[0], pair[1], pools)
    elif type(theirs) is not type(ours) or (theirs != ours and not any({theirs, ours} <= pool for pool in pools)):
        yield clip(where), theirs, ours


def _shown(value: Any, withheld: Sequence[str]) -> str:
    if value is _ABSENT:
        return "(absent)"
    return clip(hide_secrets(json.dumps(value, ensure_ascii=False), withheld), 300)
