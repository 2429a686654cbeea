"""Finds rule files that lie where the pack does not read them."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding, Severity
from control_plane.checks.rules.subject import CheckedPack
from control_plane.gather.rules import unread_files


def check(pack: CheckedPack) -> Iterator[Finding]:
    message = "this file is not read, because it is in a subfolder; move it up beside the pack's other files"
    for path in unread_files(pack.program):
        yield Finding(place=str(path), message=message, severity=Severity.WARNING)
