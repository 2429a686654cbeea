"""Runs every check of the rules."""

from control_plane.checks.findings import Check, Finding, run_checks
from control_plane.checks.rules import (
    dead_patterns,
    discovered,
    drift,
    fixtures,
    misspelt,
    never_started,
    never_true,
    one_path,
    regular_expressions,
    shadowed,
    unconditional_skips,
    unplannable_events,
    unread,
    unused_keys,
    version_constraints,
)
from control_plane.checks.rules.subject import CheckedPack

CHECKS: tuple[Check[CheckedPack], ...] = (
    shadowed.check,
    regular_expressions.check,
    version_constraints.check,
    dead_patterns.check,
    discovered.check,
    one_path.check,
    unplannable_events.check,
    never_started.check,
    unread.check,
    unused_keys.check,
    misspelt.check,
    unconditional_skips.check,
    never_true.check,
    drift.check,
    fixtures.check,
)


def check_rules(pack: CheckedPack) -> list[Finding]:
    return run_checks(CHECKS, pack)
