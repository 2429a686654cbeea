"""Merges the files of a format-1 pack, and lays them over those of the pack that it extends."""

from copy import deepcopy
from itertools import groupby
from typing import Any

from control_plane.errors import InputError
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.program import Finding
from control_plane.pack.folders import File

INHERITED = "..."

_FACT_SECTIONS = ("per_run", "per_platform", "per_target", "per_row")
_PLAIN_LISTS = ("skip", "warn", "default", "add", "drop", "decide")
_RULE_LISTS = (*_PLAIN_LISTS, "mode", "pruning", "url")
_EASILY_LOST = ("skip", "warn", "add", "drop", "owners")  # [[name]] reads as if it added one, and it replaces all.


def merge(files: list[File]) -> tuple[dict[str, Any], list[Finding]]:
    """The whole pack as one table, and a warning for each list of inherited rules that it loses."""
    merged: dict[str, Any] | None = None
    lost: list[Finding] = []
    for _, group in groupby(sorted(files, key=lambda file: -file.depth), lambda file: file.depth):
        own: dict[str, Any] = {}
        for file in group:
            data = deepcopy(file.data)
            _stamp(data, (), file.name)
            own = _union(own, data, (), file)
        own.pop("extends", None)
        merged = own if merged is None else _overlay(merged, own, (), lost)
    return merged or {}, lost


def _holds_rules(path: KeyPath) -> bool:
    """Whether the value at `path` is a rule or a list of them."""
    if len(path) > 1 and (path[-2] in _FACT_SECTIONS or (path[-2] == "lines" and path[0] == "jobs")):
        return True
    return bool(path) and path[-1] in _RULE_LISTS and len(path) != 2 - (path[0] in ("catalog", "reuse"))


def _stamp(data: dict[str, Any], path: KeyPath, file: str) -> None:
    """Records in each rule where it was written, before merging moves it."""
    for key, value in data.items():
        here = (*path, key)
        if here[0] in ("inputs", "labels", "targets", "paths", "bump") or here == ("catalog", "keys"):
            continue
        if not _holds_rules(here):
            if isinstance(value, dict):
                _stamp(value, here, file)
        elif isinstance(value, dict):
            if key in _PLAIN_LISTS and not {*path[-1:]} & {*_FACT_SECTIONS, "lines"}:
                raise InputError(f"{file}: {dotted(here)} is a list of rules; write [[{dotted(here)}]] for each")
            value["at"] = f"{file}: {dotted(here)}"
        elif isinstance(value, list):
            for index, rule in enumerate(value):
                if isinstance(rule, dict):
                    rule["at"] = f"{file}: {dotted(here)}[{index}]"


def _union(left: dict[str, Any], right: dict[str, Any], path: KeyPath, file: File) -> dict[str, Any]:
    """Two files of one pack. They may add to each other's tables and lists of rules, but not disagree."""
    merged = dict(left)
    for key, value in right.items():
        here, other = (*path, key), left.get(key)
        if key not in left:
            merged[key] = value
        elif isinstance(value, dict) and isinstance(other, dict) and not _holds_rules(here):
            merged[key] = _union(other, value, here, file)
        elif here in (("skip",), ("warn",)) and isinstance(value, list) and isinstance(other, list):
            merged[key] = other + value
        else:
            raise InputError(f"{file.path}: {dotted(here)} is also set in another file of the pack; keep one")
    return merged


def _overlay(parent: Any, child: Any, path: KeyPath, lost: list[Finding]) -> Any:
    """Tables merge. Anything else replaces, and "..." in a list stands for what it replaces."""
    is_whole = len(path) > 1 and (path[-2] in _FACT_SECTIONS or path[-1] in ("when", "unless", "url", "mode"))
    if isinstance(parent, dict) and isinstance(child, dict) and not is_whole:
        return parent | {key: _overlay(parent.get(key), value, (*path, key), lost) for key, value in child.items()}
    if isinstance(child, list) and INHERITED in child:
        kept = parent if isinstance(parent, list) else [] if parent is None else [parent]
        if is_whole and any(isinstance(item, dict) for item in child) and not all(isinstance(k, dict) for k in kept):
            kept = [{"url" if path[-1] == "url" else "value": parent}]
        return [part for item in child for part in (kept if item == INHERITED else [item])]
    if parent and child and isinstance(child, list):
        replaces_rules = _holds_rules(path) and _has_rule(parent) and _has_rule(child)
        if replaces_rules or (path[-1] in _EASILY_LOST and not is_whole):
            lost.append(_lost(parent, path))
    return child


def _has_rule(value: Any) -> bool:
    """A fact may be a plain value or a list of them, which a child replaces knowingly."""
    return any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value]))


def _lost(inherited: Any, path: KeyPath) -> Finding:
    first = inherited[0] if isinstance(inherited, list) else inherited
    example = f", such as {first['why']!r}" if isinstance(first, dict) and first.get("why") else ""
    fix = f'To keep them, write {dotted(path)} = [{{ ... }}, "{INHERITED}"].'
    return Finding(dotted(path), f"This list replaces the inherited {dotted(path)} rules{example}. {fix}", "warning")
