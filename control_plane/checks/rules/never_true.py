"""Finds components that no change can touch, and conditions that no run can meet."""

import os
import re
from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.errors import clip, nearest
from control_plane.model.paths import WORKFLOW_FOLDER, Pattern
from control_plane.pack.written_rules import every_rule, options
from control_plane.planning.paths.matching import PatternList


def check(pack: CheckedPack) -> Iterator[Finding]:
    yield from _ignored_components(pack)
    yield from _impossible_conditions(pack)


def _ignored_components(pack: CheckedPack) -> Iterator[Finding]:
    """Try each component on the checkout's files or, where it has none there, on paths made from its patterns."""
    if not pack.program.paths.ignore:
        return
    ignore = PatternList(pack.program.paths.ignore)
    for owner in pack.program.paths.owners:
        if not pack.own.has(owner.at):
            continue
        patterns = PatternList(owner.patterns)
        made_up: list[str] = []
        for pattern in owner.patterns:
            made_up += _made_up_paths(pattern)
        paths = patterns.select(pack.files.paths) or patterns.select(made_up)
        if paths and paths == ignore.select(list(paths)):
            fix = f'add "!{clip(owner.patterns[0].text)}" to `ignore`'
            yield pack.finding(owner.at, f"all the paths of {owner.name} are ignored, so no change touches it; {fix}")


def _made_up_paths(pattern: Pattern) -> Iterator[str]:
    """Yield paths that a pattern is likely to match."""
    yield re.sub(r"\*+", "x", pattern.text)
    yield f"{pattern.folder or pattern.exact}x{pattern.ending}"
    if pattern.exact:
        yield pattern.exact


def _impossible_conditions(pack: CheckedPack) -> Iterator[Finding]:
    for rule in every_rule(pack.program):
        if not pack.own.has(rule.at):
            continue
        for test in rule.tests():
            names = [option for option in options(test) if isinstance(option, str)]
            for name in sorted(names):
                cause = _why_never_met(pack, test.slot, name)
                if cause:
                    yield pack.finding(rule.at, cause)


def _why_never_met(pack: CheckedPack, slot: str, name: str) -> str:
    """Say why a fact never has this name as its value, or return empty text if it may."""
    program = pack.program
    if slot == "changed" and name in program.components.entries:
        has_paths = any(owner.name == name for owner in program.paths.owners)
        if not has_paths:
            return f"{name} has no paths, so no change touches it; give it some, or test `affected`"
    if slot == "workflow" and name not in program.workflows:
        meant = nearest(name, program.workflows)
        if meant and not os.path.isfile(pack.checkout.root / WORKFLOW_FOLDER / name):
            return f"the pack has no workflow {name}; did you mean {meant!r}?"
    return ""
