"""Turns labels into facts: their own names, the values after a prefix, and the targets that they add."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from control_plane.errors import InputError, clip, suggestion, unknown
from control_plane.model import reasons
from control_plane.model.bumps import bump_branch
from control_plane.model.catalog import TARGETS, Catalog, TargetNames, choices_of
from control_plane.model.facts import FORCE_LABEL
from control_plane.model.given import label_slot
from control_plane.model.phases import Labels
from control_plane.model.program import Label, Program, spellings
from control_plane.model.reasons import Reason, because
from control_plane.model.value_types import SettingType
from control_plane.model.values import Value, regex


def bumped_submodule(program: Program, branch: str) -> str:
    """Return the submodule that a branch of this name bumps, or empty text."""
    if not branch:
        return ""
    for path in program.bump:
        prefix = bump_branch(path, "")
        if branch.startswith(prefix) and re.fullmatch("[0-9a-f]{7}", branch.removeprefix(prefix)):
            return path
    return ""


@dataclass(frozen=True, kw_only=True)
class _Statement:
    """A value that a label gives to a fact."""

    fact: str
    value: str
    platform: str  # Empty if it is meant for all.


class LabelReader:
    """Collects what one run's labels say, and what its inputs of the type `labels` say."""

    def __init__(self, program: Program, catalogs: Mapping[str, Catalog], names: TargetNames) -> None:
        self._program = program
        self._catalogs = catalogs
        self._names = names
        # The labels that end in `*`, by what comes before it. The longest prefix is tried first.
        starred = [name for name in program.labels if name.endswith("*")]
        starred.sort(key=len, reverse=True)
        self._by_prefix = {name.removesuffix("*"): program.labels[name] for name in starred}
        self._statements: list[_Statement] = []
        self._added: dict[tuple[str, str], str] = {}
        self.warnings: list[Reason] = []

    def read_entry(self, entry: str, variable: str, allowed: tuple[str, ...], platform: str) -> None:
        """Read one entry of an input that stands in for labels. `allowed` names the labels that it may be."""
        options = []
        for prefix, label in self._by_prefix.items():
            if label.adds_target or (allowed and f"{prefix}*" not in allowed):
                continue
            if entry.startswith(prefix) and entry != prefix:
                self._read_value(prefix, entry, platform=platform, where=f"{variable}: ")
                return
            options += [prefix + value for value in choices_of(label.setting, self._catalogs)]
        raise InputError(f"{variable}: {unknown('entry', entry, options)}")

    def read(self, given: Iterable[str], implied: tuple[str, ...]) -> Labels:
        """Read the labels that the run has, and those that its bump branch or the input `force` stands for."""
        names = tuple(sorted([*given, *implied]))
        opt_ins = []
        unknown_names = []
        for name in names:
            if name == FORCE_LABEL and name not in self._program.labels:
                continue  # Every pack has it.
            label = self._read_label(name)
            if label is None:
                unknown_names.append(name)
            elif label.opt_in:
                opt_ins.append(name)
        self._warn_of_conflicts()
        return Labels(
            names=names, implied=implied, opt_ins=tuple(opt_ins), unknown=tuple(unknown_names), added=self._added
        )

    def facts(self, platform: str = "") -> dict[str, Value]:
        """Return the labels' facts for the run, or for one platform, which sees nothing meant for another."""
        found: dict[str, Value] = {}
        for label in self._program.labels.values():
            if not label.fact:
                continue
            slot = label_slot(label.fact, for_platform=bool(platform))
            values = self._values(label.fact, platform)
            if label.setting.type is SettingType.TEXT:
                found[slot] = self._listed_last(label, values)
            else:
                found[slot] = values
        return found

    def _values(self, fact: str, platform: str) -> tuple[str, ...]:
        values = []
        for statement in self._statements:
            is_meant = not platform or statement.platform in ("", platform)
            if statement.fact == fact and is_meant:
                values.append(statement.value)
        return tuple(dict.fromkeys(values))

    def _listed_last(self, label: Label, values: tuple[str, ...]) -> str:
        """Return the one of several values that the pack lists last."""
        options = tuple(choices_of(label.setting, self._catalogs)) or values
        for option in reversed(options):
            if option in values:
                return option
        return ""

    def _warn_of_conflicts(self) -> None:
        for prefix, label in self._by_prefix.items():
            values = self._values(label.fact, "")
            if label.setting.type is SettingType.TEXT and len(values) > 1:
                conflicting = tuple(prefix + value for value in values)
                used = prefix + self._listed_last(label, values)
                self.warnings.append(because(reasons.LABELS_CONFLICT, conflicting, used))

    @cached_property
    def _spellings(self) -> tuple[str, ...]:
        return spellings(self._program.labels, self._catalogs)

    def _read_label(self, name: str) -> Label | None:
        """Take in what a label says, and return the pack's entry for it, or None if the pack has none."""
        if name in self._program.labels and not name.endswith("*"):
            return self._program.labels[name]
        for prefix, label in self._by_prefix.items():
            if not name.startswith(prefix) or name == prefix:
                continue
            if not label.adds_target:
                self._read_value(prefix, name, platform="", where="")
                return label
            if self._read_target(label, name, name.removeprefix(prefix)):
                return label
        if name.startswith(self._program.label_prefixes):
            self.warnings.append(because(reasons.UNKNOWN_LABEL, clip(name, 80), suggestion(name, self._spellings)))
        return None

    def _read_value(self, prefix: str, name: str, *, platform: str, where: str) -> None:
        """Take in what follows a label's prefix. `where` starts any message about it."""
        label = self._by_prefix[prefix]
        setting = label.setting
        value = name.removeprefix(prefix)
        options = {option.lower(): option for option in choices_of(setting, self._catalogs)}
        if (options or setting.catalog) and value not in options:
            problem = unknown("label", name, [prefix + option for option in options])
        elif setting.pattern and not regex(setting.pattern).fullmatch(value):
            problem = f"in the label {clip(name, 80)!r}, what follows {prefix} must match {setting.pattern}"
        else:
            self._statements.append(_Statement(fact=label.fact, value=options.get(value, value), platform=platform))
            return

        if not label.warn_if_unknown:
            raise InputError(where + problem)
        # The value is left out, or a slip would narrow the run to something that does not exist.
        self.warnings.append(because(reasons.SLIP, where + problem))

    def _read_target(self, label: Label, name: str, word: str) -> bool:
        """Add the target that a word spells, perhaps with `-PLATFORM` after it. Tell whether it spells one."""
        platforms = self._program.platforms
        stem, _, ending = word.rpartition("-")
        if not self._names.find(word) and ending in platforms:
            word = stem
            platforms = (ending,)
        target = self._names.find(word)
        if not target:
            if label.setting.pattern and regex(label.setting.pattern).fullmatch(word):
                raise InputError(f"label {clip(name, 80)!r}: {self._names.unknown(word)}")
            return False

        catalog_entry = self._catalogs[TARGETS].entries[target]
        present = [platform for platform in platforms if platform in catalog_entry.platforms]
        if not present:
            self.warnings.append(because(reasons.LABEL_FOR_ABSENT_TARGET, name, target, ending))
        for platform in present:
            self._added.setdefault((target, platform), name)
            self._statements.append(_Statement(fact=label.fact, value=target, platform=platform))
        return True
