"""Finds `skip` rules that skip every run."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack


def check(pack: CheckedPack) -> Iterator[Finding]:
    for skip in pack.program.skips:
        if skip.rule.when is None and not skip.rule.unless:
            yield pack.finding(skip.rule.at, "it has no condition, so it skips every run; add `when` or `unless`")
