"""Finds version constraints that cannot be read."""

from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.pack.written_rules import every_rule


def check(pack: CheckedPack) -> Iterator[Finding]:
    for rule in every_rule(pack.program):
        for test in rule.tests():
            if not test.is_version or not isinstance(test.wanted, str):
                continue
            try:
                SpecifierSet(test.wanted)
            except InvalidSpecifier:
                yield pack.finding(rule.at, f"{test.wanted!r} is not a version constraint such as >=3.11")
