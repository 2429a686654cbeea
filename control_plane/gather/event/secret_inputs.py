"""Keeps the values of inputs out of records, summaries and logs.

Nothing says which inputs are secrets. So a value whose text the rules never use is replaced, before planning, by a
stand-in that gives every rule the same answer. A value that they use is hidden in what is shown, if its name says so.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from control_plane.adapters.base import adapter_for
from control_plane.common.secrets import HIDDEN, hide_secrets, is_secret_name, keep_secret
from control_plane.errors import InputError
from control_plane.gather.event.input_uses import InputUses, Questions
from control_plane.model.catalog import Catalog, Setting, TargetNames
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.model.states import Action
from control_plane.model.values import as_list, regex, text
from control_plane.planning.request.inputs import JSON_EXAMPLES, InputReader

_FREE_TYPES = ("text", "list", "url", "number")
_FILLERS = "xXaA01"  # One of these fits any usual alphabet of a key.
_MAX_SPANS = 1024  # A longer value is overwritten in spans of several characters, which bounds the time.
# GitHub shows these itself. A password that is also an ordinary word must not change how the run replays.
_PUBLIC_FACTS = (
    *("event", "labels", "repository", "actor", "tag", "head_ref", "base_ref", "run_id", "sha", "date"),
    *("changed_paths", "added_paths", "deleted_paths", "changed_submodules", "pack_paths"),
    *("workflow", "workflow_jobs", "workflows", "stages", "component_needs"),
)


def with_stand_ins(rules: Program, facts: Facts) -> Facts:
    """Return facts that give the same plan, without the inputs' values that the plan can do without."""
    free = [name for name, value in facts.inputs.items() if _may_be_secret(rules.inputs.get(name), value)]
    if not free:
        return facts
    uses = InputUses(rules)
    read_by_adapter = adapter_for(rules, Path()).inputs
    inputs = dict(facts.inputs)
    for name in free:
        questions = uses.questions(name)
        if questions and name not in read_by_adapter:
            inputs[name] = _stand_in(name, rules.inputs[name], inputs[name], questions)
    return facts.changing(inputs=inputs)


def keep_inputs_secret(rules: Program, inputs: Mapping[str, str]) -> None:
    """Hide the values of inputs, and of the members of JSON inputs, that are named like secrets."""
    for name, value in inputs.items():
        setting = rules.inputs.get(name)
        if setting and setting.type in JSON_EXAMPLES:
            with suppress(ValueError, RecursionError):  # The planner reports these.
                json.loads(value, object_pairs_hook=_keep_members_secret)
        elif is_secret_name(name) and _may_be_secret(setting, value):
            is_in_the_pack = value in InputUses(rules).literals(name)  # As with `when.auth = "oidc"`.
            if not is_in_the_pack:
                keep_secret(value)


def shown_facts(rules: Program, facts: Facts) -> dict[str, Any]:
    """Return a run's facts as a fixture that may be published."""
    fixture = with_stand_ins(rules, facts).as_fixture()
    if facts.labels:  # A label can hold a URL, whose password is no more public than any other.
        fixture["labels"] = [hide_secrets(label) if "://" in label else label for label in facts.labels]
    return {key: value if key in _PUBLIC_FACTS else shown_data(value) for key, value in fixture.items()}


def shown_data(value: Any) -> Any:
    """Return data for JSON with the secrets hidden in each of its texts."""
    if isinstance(value, dict):
        return {key: item if _is_decision(key, item) else shown_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown_data(item) for item in value]
    return hide_secrets(value) if isinstance(value, str) else value


def _is_decision(key: str, value: Any) -> bool:
    return key == "action" and value in list(Action)


def _keep_members_secret(members: list[tuple[str, Any]]) -> None:
    for name, value in members:
        if isinstance(value, str) and is_secret_name(name):
            keep_secret(value)


def _may_be_secret(setting: Setting | None, value: str) -> bool:
    """Tell whether a value is free text. A default, a choice or a yes or no is known to anyone who reads the pack."""
    if setting is None or setting.type not in _FREE_TYPES or setting.choices or setting.catalog:
        return False
    return value != text(setting.default) and value.lower() not in ("true", "false")


def _stand_in(name: str, setting: Setting, value: str, questions: Questions) -> str:
    answers = _answers(setting, value, questions)
    if answers is None:
        # The planner's own message would quote the value.
        shape = f"match {setting.pattern}" if setting.pattern else f"be of the type {setting.type}"
        raise InputError(f"{name.upper()}: its value, which may be a secret, is not valid; it must {shape}")

    def fits(candidate: str) -> bool:
        return _answers(setting, candidate, questions) == answers

    return HIDDEN if fits(HIDDEN) else _blanked(value, 0, len(value), fits)


def _answers(setting: Setting, source: str, questions: Questions) -> object:
    """Return all that the rules can learn from a value, or None if the input does not accept it."""
    is_any_text = setting.type == "text" and not setting.pattern  # So it may be a key of several lines.
    reader = InputReader({}, TargetNames(Catalog(), (), ""))
    try:
        value = source if is_any_text else reader.read("", setting, source)
    except InputError:
        return None
    if questions.extracts and setting.type != "text":  # Only text is searched as it was given.
        return value
    matches = [regex(pattern).search(source) for pattern in questions.extracts]
    parts = [match and (match.groups() or match[0]) for match in matches]
    return bool(value), questions.literals.intersection(as_list(value)), parts


def _blanked(value: str, start: int, end: int, fits: Callable[[str], bool]) -> str:
    """Overwrite as much of a span as can be, so that only what the pack demands of the value is left."""
    for filler in _FILLERS:
        candidate = value[:start] + filler * (end - start) + value[end:]
        if fits(candidate):
            return candidate
    if end - start <= 1 + len(value) // _MAX_SPANS:
        return value
    middle = (start + end) // 2
    return _blanked(_blanked(value, start, middle, fits), middle, end, fits)
