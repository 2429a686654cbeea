"""Keeps the values of inputs out of records, summaries and logs.

Nothing says which inputs are secrets. So a value whose text the rules never use is replaced, before planning, by a
stand-in that gives every rule the same answer. A value that they use is hidden in what is shown, if its name says so.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from control_plane.adapters.base import adapter_for
from control_plane.common.secrets import HIDDEN, hide_secrets, is_secret_name, keep_passwords_secret, keep_secret
from control_plane.errors import InputError
from control_plane.gather.event.input_uses import Questions, input_uses
from control_plane.model.catalog import Catalog, Setting, TargetNames
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.model.states import Action
from control_plane.model.value_types import SettingType
from control_plane.model.values import as_list, regex, text
from control_plane.planning.request.inputs import JSON_EXAMPLES, InputReader

_FREE_TYPES = (SettingType.TEXT, SettingType.LIST, SettingType.URL, SettingType.NUMBER)
_FILLERS = "xXaA01"  # One of these fits any usual alphabet of a key.
_MAX_SPANS = 1024  # A longer value is overwritten in spans of several characters, which bounds the time.
# GitHub shows these itself. A password that is also an ordinary word must not change how the run replays.
_PUBLIC_FACTS = (
    *("event", "repository", "actor", "tag", "head_ref", "base_ref", "run_id", "sha", "date"),
    *("changed_paths", "added_paths", "deleted_paths", "changed_submodules", "pack_paths"),
    *("workflow", "workflow_jobs", "workflows", "stages", "component_needs"),
)


class StandIns:
    """Replaces the inputs' values that one pack can plan without."""

    def __init__(self, rules: Program) -> None:
        self._rules = rules

    def put_into(self, facts: Facts) -> Facts:
        """Return facts that give the same plan, with a stand-in for each input that can have one."""
        if not facts.inputs:
            return facts
        return facts.changing(inputs={name: self.of(name, value) for name, value in facts.inputs.items()})

    def of(self, name: str, value: str) -> str:
        """Return the stand-in of an input's value, or the value itself if it is no secret or the plan needs it."""
        setting = self._rules.inputs.get(name)
        if setting is None or not _may_be_secret(setting, value) or name in self._read_by_adapter:
            return value
        questions = input_uses(self._rules).questions(name)
        if questions is None:
            return value
        return _stand_in(name, setting, value, questions)

    @cached_property
    def _read_by_adapter(self) -> frozenset[str]:
        return frozenset(adapter_for(self._rules, Path()).inputs)


def keep_inputs_secret(rules: Program, inputs: Mapping[str, str]) -> None:
    """Hide the inputs, and the members of JSON inputs, that are named like secrets, and the passwords in the others."""
    for name, value in inputs.items():
        setting = rules.inputs.get(name)
        if setting is None:
            continue
        if setting.type in JSON_EXAMPLES:
            with suppress(ValueError, RecursionError):  # The planner reports these.
                json.loads(value, object_pairs_hook=_keep_members_secret)
        elif _may_be_secret(setting, value):
            keep_passwords_secret(value)
            # A word that the pack spells out, as in `when.auth = "oidc"`, is no secret.
            if is_secret_name(name) and value not in input_uses(rules).literals(name):
                keep_secret(value)


def _keep_members_secret(members: list[tuple[str, Any]]) -> None:
    for name, value in members:
        if isinstance(value, str):
            keep_passwords_secret(value)
            if is_secret_name(name):
                keep_secret(value)


def shown_facts(rules: Program, facts: Facts) -> dict[str, Any]:
    """Return a run's facts as a fixture that may be published."""
    fixture = StandIns(rules).put_into(facts).as_fixture()
    for key, value in fixture.items():
        if key == "labels":
            fixture[key] = [_shown_label(label) for label in value]
        elif key not in _PUBLIC_FACTS:
            fixture[key] = shown_data(value)
    return fixture


def _shown_label(label: str) -> str:
    """Leave a label as it is, unless it holds a URL, whose password is no more public than any other."""
    if "://" in label:
        return hide_secrets(label)
    return label


def shown_data(value: Any) -> Any:
    """Return data for JSON with the secrets hidden in each of its texts."""
    if isinstance(value, dict):
        return {key: _shown_member(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown_data(item) for item in value]
    if isinstance(value, str):
        return hide_secrets(value)
    return value


def _shown_member(key: str, value: Any) -> Any:
    if key == "action" and value in list(Action):  # A decision stays readable, even if a password is "skip".
        return value
    return shown_data(value)


def _may_be_secret(setting: Setting, value: str) -> bool:
    """Tell whether a value is free text. A default, a choice or a yes or no is known to anyone who reads the pack."""
    if setting.type not in _FREE_TYPES or setting.choices or setting.catalog:
        return False
    return value != text(setting.default) and value.lower() not in ("true", "false")


@dataclass(frozen=True, kw_only=True)
class _Answers:
    """All that the rules can learn from a value."""

    is_set: bool
    equal_literals: frozenset[str]
    extracted: list[object]


def _stand_in(name: str, setting: Setting, value: str, questions: Questions) -> str:
    answers = _answers(setting, value, questions)
    if answers is None:
        # The planner's own message would quote the value.
        shape = f"match {setting.pattern}" if setting.pattern else f"be of the type {setting.type}"
        raise InputError(f"{name.upper()}: its value, which may be a secret, is not valid; it must {shape}")

    def fits(candidate: str) -> bool:
        return _answers(setting, candidate, questions) == answers

    if fits(HIDDEN):
        return HIDDEN
    return _blanked(value, 0, len(value), fits)


def _answers(setting: Setting, source: str, questions: Questions) -> _Answers | None:
    """Return what the rules learn from a value, or None if the input does not accept it."""
    try:
        value = _read_input(setting, source)
    except InputError:
        return None
    if questions.extracts and setting.type is not SettingType.TEXT:
        extracted = [value]  # Only text is searched as it was given, so all of this value counts.
    else:
        extracted = [_extracted(pattern, source) for pattern in questions.extracts]
    return _Answers(
        is_set=bool(value), equal_literals=questions.literals.intersection(as_list(value)), extracted=extracted
    )


def _read_input(setting: Setting, source: str) -> Any:
    if setting.type is SettingType.TEXT and not setting.pattern:
        return source  # It may be a key of several lines, which the reader refuses.
    return InputReader({}, TargetNames(Catalog(), (), "")).read("", setting, source)


def _extracted(pattern: str, source: str) -> object:
    match = regex(pattern).search(source)
    if match is None:
        return None
    return match.groups() or match[0]


def _blanked(value: str, start: int, end: int, fits: Callable[[str], bool]) -> str:
    """Overwrite as much of a span as can be, so that only what the pack demands of the value is left."""
    for filler in _FILLERS:
        candidate = value[:start] + filler * (end - start) + value[end:]
        if fits(candidate):
            return candidate
    shortest_span = 1 + len(value) // _MAX_SPANS
    if end - start <= shortest_span:
        return value
    middle = (start + end) // 2
    left_blanked = _blanked(value, start, middle, fits)
    return _blanked(left_blanked, middle, end, fits)
