"""Finds where the pack has fallen behind its checkout."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack


def check(pack: CheckedPack) -> Iterator[Finding]:
    for at in pack.program.discovery.left_over:
        if pack.own.has(at):
            yield pack.warning(
                at, "the checkout no longer has this entry; remove it, or list it in `replace` to keep it"
            )
    for file, differences in pack.drift.items():
        for difference in differences:
            yield Finding(place=file, message=f"drift: {difference}; update the pack")
