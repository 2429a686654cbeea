"""Turns labels into facts: their own names, the values after a prefix, and the targets they add."""

import re
from dataclasses import dataclass, field

from control_plane.engine.catalog import Targets
from control_plane.engine.facts import PULL_REQUEST_EVENTS, Facts
from control_plane.engine.rules import Label, Rules
from control_plane.engine.scope import Trace
from control_plane.engine.values import Value, as_list
from control_plane.errors import InputError, clip, nearest, unknown


def bump_branch(path: str, commit: str) -> str:
    return f"bump-{path.replace('/', '-')}-{commit[:7]}"


def bumped_submodule(rules: Rules, branch: str) -> str:
    """The submodule that a branch of this name bumps, or ""."""
    for path in rules.bump:
        prefix = bump_branch(path, "")
        if branch.startswith(prefix) and re.fullmatch("[0-9a-f]{7}", branch.removeprefix(prefix)):
            return path
    return ""


@dataclass
class Labels:
    names: list[str] = field(default_factory=list)
    implied: list[str] = field(default_factory=list)
    opt_ins: list[str] = field(default_factory=list)
    added: dict[tuple[str, str], str] = field(default_factory=dict)  # (target, platform) to label.
    marked: dict[str, set[tuple[str, str]]] = field(default_factory=dict)
    collected: list[tuple[str, str, str]] = field(default_factory=list)  # (fact, value, platform or "").

    def facts(self, rules: Rules, platform: str = "") -> dict[str, Value]:
        """Label facts for a run, or for one platform, which sees no other platform's inputs."""
        found: dict[str, Value] = {}
        for spec in rules.labels.values():
            if spec.fact and spec.adds_target:
                found[spec.fact] = any(platform in ("", own) for _, own in self.marked.get(spec.fact, ()))
            elif spec.fact:
                values = self.values(spec.fact, platform)
                found[spec.fact] = _last(spec, values) if spec.keep == "last" else values
        return found

    def values(self, fact: str, platform: str = "") -> list[str]:
        seen = (v for name, v, own in self.collected if name == fact and (not platform or own in ("", platform)))
        return list(dict.fromkeys(seen))


def _last(spec: Label, values: list[str]) -> str:
    return next((value for value in reversed(spec.values) if value in values), "")


def values_of(spec: Label, targets: Targets) -> list[str]:
    """What the `*` of a label may be."""
    if spec.adds_target:
        return list(targets.entries)
    entries = (keys for platforms in targets.entries.values() for keys in platforms.values())
    return sorted({key for keys in entries for key in keys[spec.picks]}) if spec.picks else spec.values


def spellings(rules: Rules, targets: Targets) -> list[str]:
    """Every label that means something."""
    return [
        name.removesuffix("*") + value
        for name, spec in rules.labels.items()
        for value in (values_of(spec, targets) if name.endswith("*") else [""])
    ]


class LabelReader:
    def __init__(self, rules: Rules, targets: Targets, trace: Trace) -> None:
        self._rules, self._targets, self._trace = rules, targets, trace
        starred = {name[:-1]: spec for name, spec in rules.labels.items() if name.endswith("*")}
        self._prefixes = sorted(starred.items(), key=lambda item: -len(item[0]))
        self._labels = Labels()

    def read(self, facts: Facts, inputs: dict[str, Value], *, external: bool) -> Labels:
        labels = self._labels
        for name, spec in self._rules.inputs.items():
            for entry in as_list(inputs[name]) if spec.type == "labels" else ():
                self._read_entry(entry, name.upper(), spec.choices, spec.platform)
        if facts.event in PULL_REQUEST_EVENTS:
            # Labels reach a bump PR after it opens. Only those who can push here can name such a branch.
            if not facts.fork and not external and (path := bumped_submodule(self._rules, facts.head_ref)):
                labels.implied = sorted({n.lower() for n in self._rules.bump[path].labels} - {*facts.labels})
            labels.names = sorted([*facts.labels, *labels.implied])
        elif facts.labels:
            self._trace.warn(f"labels are ignored: they count on pull requests, not on {facts.event}")
        for label in labels.names:
            meaning = self._rules.labels.get(label) if not label.endswith("*") else None
            if (meaning := meaning or self._read_starred(label)) and meaning.opt_in:
                labels.opt_ins.append(label)
        for prefix, meaning in self._prefixes:
            if meaning.keep == "last" and len(values := labels.values(meaning.fact)) > 1:
                given = ", ".join(prefix + value for value in values)
                self._trace.warn(f"{given} conflict; {prefix}{_last(meaning, values)} is used")
        return labels

    def _read_entry(self, entry: str, variable: str, allowed: list[str], platform: str) -> None:
        prefixes = [(p, s) for p, s in self._prefixes if not s.adds_target and (not allowed or f"{p}*" in allowed)]
        for prefix, spec in prefixes:
            if entry.startswith(prefix) and entry != prefix:
                self._collect(prefix, spec, entry, platform, f"{variable}: ")
                return
        options = [prefix + value for prefix, spec in prefixes for value in values_of(spec, self._targets)]
        raise InputError(f"{variable}: {unknown('entry', entry, options)}")

    def _read_starred(self, label: str) -> Label | None:
        for prefix, spec in self._prefixes:
            if label.startswith(prefix) and label != prefix:
                if not spec.adds_target:
                    self._collect(prefix, spec, label, "", "")
                    return spec
                if self._add_target(spec, label, label.removeprefix(prefix)):
                    return spec
        if label.startswith(tuple(self._rules.label_prefixes)):
            meant = nearest(label, spellings(self._rules, self._targets))
            self._trace.warn(f"unknown label {clip(label, 80)!r} has no effect; did you mean {meant!r}?")
        return None

    def _collect(self, prefix: str, spec: Label, label: str, platform: str, where: str) -> None:
        value, options = label.removeprefix(prefix), values_of(spec, self._targets)
        if (options or spec.picks) and value not in options:
            message = where + unknown("label", label, [prefix + option for option in options])
            if spec.unknown == "error":
                raise InputError(message)
            self._trace.warn(message)
        self._labels.collected.append((spec.fact, value, platform))

    def _add_target(self, spec: Label, label: str, word: str) -> bool:
        platforms = self._rules.platforms
        stem, _, ending = word.rpartition("-")
        if not self._targets.find(word) and ending in platforms:
            word, platforms = stem, [ending]
        if not (target := self._targets.find(word)):
            if (prefix := self._rules.catalog.prefix) and word.startswith(prefix):
                raise InputError(f"label {clip(label, 80)!r}: {self._targets.unknown(word)}")
            return False
        places = [(target, platform) for platform in platforms if platform in self._targets.entries[target]]
        if not places:
            self._trace.warn(f"label {label} has no effect: {target} does not exist on {ending}")
        for place in places:
            self._labels.added.setdefault(place, label)
            self._labels.marked.setdefault(spec.fact, set()).add(place)
        return True
