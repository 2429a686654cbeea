"""Compares a fact's value with what a test wants."""

from collections.abc import Mapping
from functools import lru_cache

from control_plane.errors import InputError, clip
from control_plane.model.expressions import Fact, Test
from control_plane.model.file_list import FileList, paths_of
from control_plane.model.values import TruthText, Value, is_true, text


def is_met(test: Test, value: Value, wanted: Value, facts: Mapping[str, Fact]) -> bool:
    """Tell whether a test is met if its fact has this value. `wanted` is the test's own, with any facts filled in."""
    if type(value) is FileList and not value.is_touched:
        value = ()
    if type(test.wanted) is bool:
        return is_true(value) is test.wanted
    if test.is_version:
        return satisfies(facts[test.slot].name, text(value), text(wanted))

    options = wanted if isinstance(wanted, tuple) else (text(wanted),)
    if isinstance(value, TruthText):
        return value in [text(option).lower() for option in options]
    if isinstance(value, tuple):
        return not frozenset(options).isdisjoint(paths_of(value) or ())
    return text(value) in options


@lru_cache(maxsize=1024)
def satisfies(name: str, version: str, constraint: str) -> bool:
    """Tell whether a version meets a constraint such as >=3.11. A free-threaded Python is spelt 3.14t."""
    from packaging.specifiers import SpecifierSet  # The Action does not install it for every command.
    from packaging.version import Version

    try:
        return SpecifierSet(constraint).contains(Version(version.removesuffix("t")), prereleases=True)
    except ValueError as error:
        raise InputError(f"Cannot test {name} against {constraint!r}: {clip(str(error))}. Correct that text.") from None
