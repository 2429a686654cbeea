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

Paths = Sequence[str] | None


class FileList(tuple[str, ...]):
    """The names that a job is given: those of the files that still exist, or `.` if they cannot be listed safely.

    Rules that take names out of the paths need more than that, so the list also keeps every path that it stands for.
    """

    quotable: tuple[str, ...]  # The same for a form that quotes each name, where an odd one does no harm.
    find_paths: Callable[[], Paths]  # With the deleted ones. It returns None if they are unknown.
    deleted: Collection[str]
    is_touched: bool  # False if the component has no changed file, and the list is there since it is affected.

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

    def _details(self) -> tuple[object, ...]:
        return self.quotable, self.find_paths(), self.deleted, self.is_touched

    def __eq__(self, other: object) -> bool:
        if isinstance(other, FileList) and self._details() != other._details():
            return False
        return super().__eq__(other)

    __hash__ = tuple.__hash__


def changed_files(paths: Sequence[str], deleted: Collection[str]) -> FileList:
    """Return the list for a component that exactly these paths touch."""
    existing = [_never_an_option(path) for path in paths if path not in deleted]
    is_too_long = len(existing) > MAX_FILES or len(" ".join(existing)) > MAX_CHARACTERS
    # With no name left, a job would check nothing, though a deletion can break the files that stay.
    if is_too_long or (paths and not existing):
        return FileList([ALL_FILES], lambda: paths, deleted=deleted)
    if all(_PLAIN_NAME.fullmatch(name) for name in existing):
        return FileList(existing, lambda: paths, deleted=deleted)
    return FileList([ALL_FILES], lambda: paths, quotable=existing, deleted=deleted)


def all_files(paths: Paths, *, is_touched: bool = True) -> FileList:
    """Return the list that has a job cover all files."""
    return FileList([ALL_FILES], lambda: paths, is_touched=is_touched)


def deleted_in(lists: Iterable[object]) -> set[str]:
    """Return the deleted paths of those lists that are lists of files."""
    return {path for files in lists if isinstance(files, FileList) for path in files.deleted}


def paths_of(items: tuple[Any, ...]) -> Paths:
    """Return the paths that a list of files stands for, or the items of any other list."""
    if isinstance(items, FileList):
        return items.find_paths()
    return items


def _never_an_option(path: str) -> str:
    if path.startswith(_OPTION_MARKS):
        return f"./{path}"
    return path
