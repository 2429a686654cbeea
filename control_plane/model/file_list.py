"""A component's changed files, in the forms that are safe to hand to a job."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Self

ALL_FILES = "."
MAX_FILES = 200  # A matrix can have a row for each.
MAX_CHARACTERS = 8_000  # cmd.exe takes a command of 8,191.

# No shell, tool or comma-separated list gives such a name a second meaning.
_PLAIN_NAME = re.compile(r"[\w./][\w./+=@:-]*")
_OPTION_MARKS = ("-", "+", "@")

Paths = Sequence[str] | None  # None if they are unknown.


class FileList(tuple[str, ...]):
    """The names that a job is given: those of the files that still exist, or `.` if they cannot be listed safely.

    Rules that take names out of the paths need more than that, so the list also keeps every path that it stands for.
    """

    quotable: tuple[str, ...]  # The names for a form that quotes each one, such as JSON, where odd ones do no harm.
    find_paths: Callable[[], Paths]  # Returns every path, with the deleted ones, or None if they are unknown.
    deleted: Collection[str]
    is_touched: bool  # False if none of the component's own files changed, and it is only affected.

    def __new__(
        cls,
        names: Sequence[str],
        find_paths: Callable[[], Paths],
        *,
        quotable: Sequence[str] = (),
        deleted: Collection[str] = (),
        is_touched: bool = True,
    ) -> Self:
        files = super().__new__(cls, names)
        files.quotable = tuple(quotable or names)
        files.find_paths = find_paths
        files.deleted = deleted
        files.is_touched = is_touched
        return files

    def _has_same_details(self, other: "FileList") -> bool:
        return (
            self.quotable == other.quotable
            and self.find_paths() == other.find_paths()
            and self.deleted == other.deleted
            and self.is_touched == other.is_touched
        )

    def __eq__(self, other: object) -> bool:
        if isinstance(other, FileList) and not self._has_same_details(other):
            return False
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other  # A tuple's own `!=` would compare the names alone.

    __hash__ = tuple.__hash__


def changed_files(paths: Sequence[str], deleted: Collection[str]) -> FileList:
    """Return the file list of a component whose changed paths are exactly these."""
    existing = [_never_an_option(path) for path in paths if path not in deleted]
    is_too_long = len(existing) > MAX_FILES or len(" ".join(existing)) > MAX_CHARACTERS
    # With no name left, a job would check nothing, though a deletion can break the files that stay.
    all_are_deleted = bool(paths) and not existing
    if is_too_long or all_are_deleted:
        return FileList([ALL_FILES], lambda: paths, deleted=deleted)
    if all(_PLAIN_NAME.fullmatch(name) for name in existing):
        return FileList(existing, lambda: paths, deleted=deleted)
    return FileList([ALL_FILES], lambda: paths, quotable=existing, deleted=deleted)


def all_files(paths: Paths, *, is_touched: bool = True) -> FileList:
    """Return the file list `.`, which tells a job to cover every file."""
    return FileList([ALL_FILES], lambda: paths, is_touched=is_touched)


def deleted_in(lists: Iterable[object]) -> set[str]:
    """Return the deleted paths of each FileList among these values."""
    deleted: set[str] = set()
    for files in lists:
        if isinstance(files, FileList):
            deleted.update(files.deleted)
    return deleted


def paths_of(items: tuple[Any, ...]) -> Paths:
    """Return the paths that a list of files stands for, or the items of any other list."""
    if isinstance(items, FileList):
        return items.find_paths()
    return items


def _never_an_option(path: str) -> str:
    """Put ./ before a path that a tool would otherwise read as an option."""
    if path.startswith(_OPTION_MARKS):
        return f"./{path}"
    return path
