"""Facts that come from files in the checkout."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from control_plane.engine.facts import Facts
from control_plane.engine.paths import WORKFLOW_FOLDER
from control_plane.engine.rules import Rules
from control_plane.errors import InputError, clip
from control_plane.sources.files import read_data


def with_checkout(rules: Rules, facts: Facts, root: Path, *, expected: bool) -> Facts:
    """Adds what `root` holds, unless the facts already record a checkout. `expected` warns of gaps."""
    warnings = list(facts.warnings)
    found: dict[str, Any] = {}
    if facts.checkout is None:
        found["checkout"] = _values(rules, root, warnings if expected else [])
        if facts.workflows is None:
            found["workflows"] = workflows_in_use(rules, root, facts.changed_paths or (), warnings)
    if rules.adapter == "therock":
        from control_plane.therock.facts import checkout_facts

        found |= checkout_facts(rules, facts, root, warnings)
    return facts.model_copy(update=found | {"warnings": warnings})


def workflows_in_use(
    rules: Rules, root: Path, changed: Iterable[str], warnings: list[str]
) -> list[str] | None:
    """The workflows that CI runs, or None to use the pack's list. They matter only if one has changed."""
    touched = [path.removeprefix(WORKFLOW_FOLDER) for path in changed if path.startswith(WORKFLOW_FOLDER)]
    folder = root / WORKFLOW_FOLDER
    if not touched or not any((folder / name).is_file() for name in rules.paths.entry_workflows):
        return None
    from control_plane.sources.workflows import reachable

    try:
        return reachable(folder, rules.paths.entry_workflows)
    except InputError as error:
        warnings.append(f"every changed workflow counts as relevant, because one cannot be read: {error}")
        return sorted({*touched, *rules.paths.known_workflows})


def _values(rules: Rules, root: Path, warnings: list[str]) -> dict[str, str]:
    paths = {spec.file: root / spec.file for spec in rules.checkout.values()}
    files = {name: read_data(path) for name, path in paths.items() if path.is_file()}
    values = {}
    for name, spec in rules.checkout.items():
        value = files.get(spec.file)
        for key in spec.key.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value is None and spec.default:
            warnings.append(f"the checkout has no {spec.key} in {spec.file}, so {spec.default} is assumed")
        if isinstance(value, dict | list | float) or not re.fullmatch(r"[\w.+~/:@-]*", str(value), re.ASCII):
            raise InputError(f"{spec.file}: {spec.key} must be one word of text, not {clip(repr(value), 60)}")
        values[name] = spec.default if value is None else str(value)
    return values
