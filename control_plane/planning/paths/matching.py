"""Matches paths against patterns, without trying every pattern on every path."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from posixpath import normpath

from control_plane.model.paths import Pattern
from control_plane.model.values import regex


def matches(pattern: Pattern, path: str) -> bool:
    """Tell whether a pattern matches a path. A `!` before the pattern makes no difference here."""
    if path == pattern.exact:
        return True
    if pattern.folder is None:
        return False
    if not path.startswith(pattern.folder) or not path.endswith(pattern.ending):
        return False
    if not pattern.regex:
        return True
    return pattern.needle in path and regex(pattern.regex).match(path) is not None


def lies_in(pattern: Pattern, folder: str) -> bool:
    """Tell whether a pattern starts by naming this folder."""
    start = pattern.folder or pattern.exact
    return start.startswith(f"{folder}/")


def reaches_into(pattern: Pattern, folder: str) -> bool:
    """Tell whether a pattern could take in some path under this folder."""
    if pattern.negated:
        return False
    if lies_in(pattern, folder):
        return True
    if pattern.folder is None or not folder.startswith(pattern.folder):
        return False
    if not pattern.regex:
        return True
    return bool(pattern.reach and regex(pattern.reach).fullmatch(folder))


def folders_of(paths: Iterable[str]) -> set[str]:
    """Return every folder that holds one of these paths, at any depth."""
    found: set[str] = set()
    for path in paths:
        folder = path.rpartition("/")[0]
        while folder and folder not in found:
            found.add(folder)
            folder = folder.rpartition("/")[0]
    return found


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What a list of patterns makes of some paths. The last pattern that matches a path decides."""

    kept: set[str]
    taken_out: set[str]  # One pattern took these in, and a later one with `!` took them out again.


class SortedPaths:
    """Paths in sorted order, where those of one folder stand together and are found by binary search."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = sorted(paths)
        self._as_one_text = "\0".join(self._paths)

    def select(self, patterns: Iterable[Pattern]) -> Selection:
        """Apply patterns in order."""
        kept: set[str] = set()
        taken_out: set[str] = set()
        for pattern in patterns:
            if not pattern.negated:
                kept.update(self._matching(pattern))
            elif kept:
                unwanted = self._matching_among(kept, pattern)
                kept -= unwanted
                taken_out |= unwanted
        return Selection(kept=kept, taken_out=taken_out - kept)

    def touching(self, places: Collection[str]) -> set[str]:
        """Return the paths at or under one of these places, or that are a submodule which holds one."""
        if not places:
            return set()
        names = {normpath(place) for place in places}
        if "." in names:
            return set(self._paths)
        found = {name for name in names | folders_of(names) if name in self}
        for name in names:
            found.update(self.starting_with(f"{name}/"))
        return found

    def starting_with(self, start: str) -> list[str]:
        """Return the paths that start with a text."""
        if not start:
            return self._paths
        after_all_such = start[:-1] + chr(ord(start[-1]) + 1)
        first = bisect_left(self._paths, start)
        end = bisect_left(self._paths, after_all_such, first)
        return self._paths[first:end]

    def __contains__(self, path: str) -> bool:
        position = bisect_left(self._paths, path)
        return position < len(self._paths) and self._paths[position] == path

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def _matching_among(self, paths: set[str], pattern: Pattern) -> set[str]:
        """Return those of some of the paths that a pattern matches, by searching whichever are fewer."""
        if pattern.folder == "" and len(paths) < len(self._paths) // 2:
            return {path for path in paths if matches(pattern, path)}
        return paths.intersection(self._matching(pattern))

    def _matching(self, pattern: Pattern) -> list[str]:
        found = []
        if pattern.exact and pattern.exact in self:
            found.append(pattern.exact)
        if pattern.folder is None:
            return found
        # With no folder to narrow it, one search of all the text rules most patterns out.
        if not pattern.folder and (pattern.ending or pattern.needle) not in self._as_one_text:
            return found

        candidates = self.starting_with(pattern.folder)
        if not candidates:
            return found
        if pattern.ending:
            candidates = [path for path in candidates if path.endswith(pattern.ending)]
        if pattern.regex:
            candidates = [path for path in candidates if pattern.needle in path and matches(pattern, path)]
        return found + candidates


class PatternList:
    """Patterns of which the last that matches a path decides, as in `ignore`."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._patterns = patterns

    def select(self, paths: Iterable[str]) -> set[str]:
        """Return the paths that the list takes in."""
        return SortedPaths(paths).select(self._patterns).kept
