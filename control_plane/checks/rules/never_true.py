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
    yield from _conditions(pack)


def _ignored_components(pack: CheckedPack) -> Iterator[Finding]:
    """Try each component on the checkout's files or, where it has none there, on paths made from its patterns."""
    if not pack.program.paths.ignore:
        return
    ignore = PatternList(pack.program.paths.ignore)
    for owner in pack.program.paths.owners:
        if not pack.own.has(owner.at):
            continue
        patterns = PatternList(owner.patterns)
        made_up = [path for pattern in owner.patterns for path in _made_up_paths(pattern)]
        paths = patterns.select(pack.files.paths) or patterns.select(made_up)
        if paths and paths == ignore.select(list(paths)):
            fix = f'add "!{clip(owner.patterns[0].text)}" to `ignore`'
            yield pack.finding(owner.at, f"all the paths of {owner.name} are ignored, so no change touches it; {fix}")


def _made_up_paths(pattern: Pattern) -> Iterator[str]:
    yield re.sub(r"\*+", "x", pattern.text)
    yield f"{pattern.folder or pattern.exact}x{pattern.ending}"
    if pattern.exact:
        yield pattern.exact


def _conditions(pack: CheckedPack) -> Iterator[Finding]:
    program = pack.program
    pathless = set(program.components.records) - {owner.name for owner in program.paths.owners}
    for rule in every_rule(program):
        if not pack.own.has(rule.at):
            continue
        for test in rule.tests():
            for name in sorted(option for option in options(test) if isinstance(option, str)):
                if test.slot == "changed" and name in pathless:
                    fix = "give it some, or test `affected`"
                    yield pack.finding(rule.at, f"{name} has no paths, so no change touches it; {fix}")
                elif test.slot == "workflow" and name not in program.workflows:
                    meant = nearest(name, program.workflows)
                    if meant and not os.path.isfile(pack.checkout.root / WORKFLOW_FOLDER / name):
                        yield pack.finding(rule.at, f"the pack has no workflow {name}; did you mean {meant!r}?")
