"""Finds where the adapter's files in the checkout disagree with the pack."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack


def check(pack: CheckedPack) -> Iterator[Finding]:
    for file, differences in pack.drift.items():
        for difference in differences:
            yield Finding(place=file, message=f"drift: {difference}; update the pack")
