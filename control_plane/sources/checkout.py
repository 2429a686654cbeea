"""Facts that come from files in the checkout."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from control_plane.engine.facts import Facts
from control_plane.engine.paths import WORKFLOW_FOLDER
from control_plane.engine.rules import Rules, Stage
from control_plane.errors import InputError, clip
from control_plane.sources.files import read_data


class Checkout:
    """Each file is read once, and only if some facts need it."""

    def __init__(self, rules: Rules, root: Path) -> None:
        self._rules, self.root = rules, root
        self._gaps: list[str] = []

    def complete(self, facts: Facts, *, warn_of_gaps: bool = False) -> Facts:
        """Adds what the checkout holds, unless the facts already record one."""
        warnings = list(facts.warnings)
        found: dict[str, Any] = {}
        if facts.checkout is None:
            found["checkout"] = self._values
            warnings += self._gaps if warn_of_gaps else []
            if facts.stages is None:
                found["stages"] = self._stages
            if facts.workflows is None:
                found["workflows"] = self.workflows(facts.changed_paths or (), warnings)
        if self._rules.adapter == "therock" and "ci_config_path" in facts.inputs:
            from control_plane.therock.runners import runner_facts

            found |= runner_facts(self._rules, facts, self.root, warnings)
        return facts.model_copy(update=found | {"warnings": warnings})

    def workflows(self, changed: Iterable[str], warnings: list[str]) -> list[str] | None:
        """The workflows that CI runs, or None to use the pack's list. They matter only if one changed."""
        touched = [path.removeprefix(WORKFLOW_FOLDER) for path in changed if path.startswith(WORKFLOW_FOLDER)]
        try:
            return self._reachable if touched else None
        except InputError as error:
            warnings.append(f"every changed workflow counts as relevant, because one cannot be read: {error}")
            return sorted({*touched, *self._rules.paths.known_workflows})

    @cached_property
    def _reachable(self) -> list[str] | None:
        folder, roots = self.root / WORKFLOW_FOLDER, self._rules.paths.entry_workflows
        if not any((folder / name).is_file() for name in roots):
            return None
        from control_plane.sources.workflows import reachable

        return reachable(folder, roots)

    @cached_property
    def _stages(self) -> dict[str, Stage] | None:
        if self._rules.adapter != "therock":
            return None
        from control_plane.therock.topology import checkout_stages

        return checkout_stages(self.root, self._rules)

    @cached_property
    def _values(self) -> dict[str, str]:
        return _read_values(self._rules, self.root, self._gaps)


def _read_values(rules: Rules, root: Path, warnings: list[str]) -> dict[str, str]:
    paths = {spec.file: root / spec.file for spec in rules.checkout.values()}
    files = {name: read_data(path) for name, path in paths.items() if path.is_file()}
    values = {}
    for name, spec in rules.checkout.items():
        value = files.get(spec.file)
        for key in spec.key.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if value in (None, "") and spec.default:
            warnings.append(f"the checkout has no {spec.key} in {spec.file}, so {spec.default} is assumed")
        if isinstance(value, dict | list | float) or not re.fullmatch(r"[\w.+~/:@-]*", str(value), re.ASCII):
            raise InputError(f"{spec.file}: {spec.key} must be one word of text, not {clip(repr(value), 60)}")
        values[name] = spec.default if value in (None, "") else str(value)
    return values
