"""Lowers format 1's paths. Its patterns are fnmatch's, in which `*` crosses `/`."""

import fnmatch
import re
from collections.abc import Iterable, Iterator

from control_plane.model.paths import Dialect, Owner, Paths, Pattern
from control_plane.model.phases import JOB, STAGE, Node
from control_plane.model.program import Finding
from control_plane.pack.format1.schema import Rules
from control_plane.pack.format1.spelling import FOREIGN, MISLEADING, rewritings

_STAGE_PREFIX = "stage:"


def lower_paths(rules: Rules) -> Paths:
    paths = rules.paths
    owners = ((_owner_name(index), owner.paths) for index, owner in enumerate(paths.owners))
    return Paths(
        ignore=_patterns(paths.ignore),
        owners=tuple(Owner(name, _patterns(texts), name) for name, texts in owners),
        watchers=tuple(Owner(name, _patterns(texts), f"paths.sets.{name}") for name, texts in paths.sets.items()),
        first_owner_only=True,
        submodules=dict.fromkeys(paths.submodules, ""),
        reads_caller_paths=False,
        entry_workflows=tuple(paths.entry_workflows),
        known_workflows=tuple(paths.known_workflows),
        push_base=paths.push_base,
        dialect=Dialect(lambda text: [lower_pattern(text)], rewritings, MISLEADING, FOREIGN),
    )


def lower_affects(rules: Rules) -> dict[str, tuple[Node, ...]]:
    def node(name: str) -> Node:
        return (STAGE, name.removeprefix(_STAGE_PREFIX)) if name.startswith(_STAGE_PREFIX) else (JOB, name)

    return {_owner_name(index): tuple(map(node, owner.affects)) for index, owner in enumerate(rules.paths.owners)}


def shadowed_owners(rules: Rules) -> Iterator[Finding]:
    seen = list(rules.paths.ignore)
    for index, owner in enumerate(rules.paths.owners):
        for pattern in owner.paths:
            if wider := next((other for other in seen if fnmatch.fnmatchcase(pattern, other)), ""):
                yield Finding(
                    _owner_name(index), f"shadowed: {wider} takes every path of {pattern} first; reorder them"
                )
        seen += owner.paths


def _owner_name(index: int) -> str:
    return f"paths.owners[{index}]"


def _patterns(texts: Iterable[str]) -> tuple[Pattern, ...]:
    return tuple(map(lower_pattern, texts))


def lower_pattern(text: str) -> Pattern:
    lead = re.split(r"[*?\[]", text, maxsplit=1)[0]
    if lead == text:
        return Pattern(text, exact=text)
    folder = lead[: lead.rfind("/") + 1]
    if text == f"{folder}*":
        return Pattern(text, folder=folder)
    if text[0] == "*" and not re.search(r"[*?\[]", text[1:]):
        return Pattern(text, folder="", ending=text[1:])
    # Up to its first *, a pattern says which folders it can reach.
    start, star, _ = text.partition("*")
    reach = [fnmatch.translate(start[:at]) for at, letter in enumerate(start) if letter == "/"]
    reach += [fnmatch.translate(f"{start}*")] * bool(star)
    return Pattern(text, "", folder, "", fnmatch.translate(text), "|".join(reach))
