"""Turns labels into facts: their own names, the values after a prefix, and the targets that they add."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from control_plane.errors import InputError, clip, suggestion, unknown
from control_plane.model.bumps import bump_branch
from control_plane.model.catalog import TARGETS, Catalog, TargetNames, choices_of
from control_plane.model.given import label_slot
from control_plane.model.phases import Labels
from control_plane.model.program import Label, Program, spellings
from control_plane.model.values import Value, regex


def bumped_submodule(program: Program, branch: str) -> str:
    """The submodule that a branch of this name bumps, or empty text."""
    for path in program.bump if branch.startswith("bump-") else ():
        prefix = bump_branch(path, "")
        if branch.startswith(prefix) and re.fullmatch("[0-9a-f]{7}", branch.removeprefix(prefix)):
            return path
    return ""


class LabelReader:
    """Collects what one run's labels say, and what its inputs of the type `labels` say."""

    def __init__(self, program: Program, catalogs: Mapping[str, Catalog], names: TargetNames) -> None:
        self._program, self._catalogs, self._names = program, catalogs, names
        starred = {name[:-1]: label for name, label in program.labels.items() if name.endswith("*")}
        self._prefixes = sorted(starred.items(), key=lambda item: -len(item[0]))
        self._collected: list[tuple[str, str, str]] = []  # The fact, the value, and its platform if it has one.
        self._added: dict[tuple[str, str], str] = {}
        self.warnings: list[str] = []

    def read_entry(self, entry: str, variable: str, allowed: tuple[str, ...], platform: str) -> None:
        """One entry of an input that stands in for labels. `allowed` names the labels that it may be."""
        prefixes = [(p, s) for p, s in self._prefixes if not s.adds_target and (not allowed or f"{p}*" in allowed)]
        for prefix, label in prefixes:
            if entry.startswith(prefix) and entry != prefix:
                self._collect(prefix, label, entry, platform, f"{variable}: ")
                return
        options = [prefix + value for prefix, label in prefixes for value in choices_of(label.setting, self._catalogs)]
        raise InputError(f"{variable}: {unknown('entry', entry, options)}")

    def read(self, given: Iterable[str], implied: tuple[str, ...]) -> Labels:
        names, opt_ins, idle = tuple(sorted([*given, *implied])), [], []
        for name in names:
            label = None if name.endswith("*") else self._program.labels.get(name)
            if not (label := label or self._read_starred(name)):
                idle.append(name)
            elif label.opt_in:
                opt_ins.append(name)
        for prefix, label in self._prefixes:
            if label.setting.type == "text" and len(values := self._values(label.fact, "")) > 1:
                conflicting = ", ".join(prefix + value for value in values)
                self.warnings.append(f"{conflicting} conflict; {prefix}{self._last(label, values)} is used")
        return Labels(names=names, implied=implied, opt_ins=tuple(opt_ins), idle=tuple(idle), added=self._added)

    def facts(self, platform: str = "") -> dict[str, Value]:
        """The labels' facts for the run, or for one platform, which sees nothing that was meant for another."""
        found: dict[str, Value] = {}
        for label in self._program.labels.values():
            if label.fact:
                values = self._values(label.fact, platform)
                value = self._last(label, values) if label.setting.type == "text" else values
                found[label_slot(label.fact, for_platform=bool(platform))] = value
        return found

    def _values(self, fact: str, platform: str) -> tuple[str, ...]:
        seen = (
            value for name, value, own in self._collected if name == fact and (not platform or own in ("", platform))
        )
        return tuple(dict.fromkeys(seen))

    def _last(self, label: Label, values: tuple[str, ...]) -> str:
        """Of several values, the one that the pack lists last."""
        options = list(choices_of(label.setting, self._catalogs)) or values
        return next((value for value in reversed(options) if value in values), "")

    @cached_property
    def _spellings(self) -> tuple[str, ...]:
        return spellings(self._program.labels, self._catalogs)

    def _read_starred(self, name: str) -> Label | None:
        for prefix, label in self._prefixes:
            if name.startswith(prefix) and name != prefix:
                if not label.adds_target:
                    self._collect(prefix, label, name, "", "")
                    return label
                if self._add_target(label, name, name.removeprefix(prefix)):
                    return label
        if name.startswith(self._program.label_prefixes):
            self.warnings.append(f"unknown label {clip(name, 80)!r} has no effect{suggestion(name, self._spellings)}")
        return None

    def _collect(self, prefix: str, label: Label, name: str, platform: str, where: str) -> None:
        value, setting = name.removeprefix(prefix), label.setting
        options = {option.lower(): option for option in choices_of(setting, self._catalogs)}
        message = ""
        if (options or setting.catalog) and value not in options:
            message = where + unknown("label", name, [prefix + option for option in options])
        elif setting.pattern and not regex(setting.pattern).fullmatch(value):
            message = f"{where}in the label {clip(name, 80)!r}, what follows {prefix} must match {setting.pattern}"
        if message and not label.warn_if_unknown:
            raise InputError(message)
        if message:  # The value is left out, or a slip would narrow the run to something that does not exist.
            self.warnings.append(message)
        else:
            self._collected.append((label.fact, options.get(value, value), platform))

    def _add_target(self, label: Label, name: str, word: str) -> bool:
        platforms = self._program.platforms
        stem, _, ending = word.rpartition("-")
        if not self._names.find(word) and ending in platforms:
            word, platforms = stem, (ending,)
        if not (target := self._names.find(word)):
            if label.setting.pattern and regex(label.setting.pattern).fullmatch(word):
                raise InputError(f"label {clip(name, 80)!r}: {self._names.unknown(word)}")
            return False
        present = [platform for platform in platforms if platform in self._catalogs[TARGETS].records[target].platforms]
        if not present:
            self.warnings.append(f"label {name} has no effect: {target} does not exist on {ending}")
        for platform in present:
            self._added.setdefault((target, platform), name)
            self._collected.append((label.fact, target, platform))
        return True
