"""Matches many paths against many patterns, in about one step for each path."""

from collections.abc import Collection, Iterable, Sequence
from itertools import compress, groupby, repeat
from posixpath import commonprefix

from control_plane.model.paths import Owner, Pattern
from control_plane.model.values import regex

Hits = tuple[int, ...]  # The numbers of some patterns.


def matches(pattern: Pattern, path: str) -> bool:
    if path == pattern.exact:
        return True
    if pattern.folder is None or not path.startswith(pattern.folder) or not path.endswith(pattern.ending):
        return False
    return not pattern.regex or (pattern.needle in path and bool(regex(pattern.regex).match(path)))


def lies_in(pattern: Pattern, folder: str) -> bool:
    """Whether the pattern names this folder as the start of its own."""
    return (pattern.folder or pattern.exact).startswith(f"{folder}/")


def reaches_into(pattern: Pattern, folder: str) -> bool:
    """Whether the pattern could match some path under the folder."""
    if pattern.negated or lies_in(pattern, folder):
        return not pattern.negated
    if pattern.folder is None or not folder.startswith(pattern.folder):
        return False
    return not pattern.regex or bool(pattern.reach and regex(pattern.reach).fullmatch(folder))


class PatternList:
    """Patterns of which the last that matches a path decides, as in `ignore`."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._runs = [(negated, _AnyOf(list(run))) for negated, run in groupby(patterns, lambda p: p.negated)]

    def select(self, paths: Sequence[str]) -> set[str]:
        found: set[str] = set()
        joined = "\0".join(paths)  # One search of this rules most patterns out.
        for negated, run in self._runs:
            if negated:
                found -= run.select(found, joined)
            else:
                found |= run.select(paths, joined)
        return found


class _AnyOf:
    """Patterns sorted by how they are tested, so that each test takes one call for all of them."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self._exact = {pattern.exact for pattern in patterns}
        wide = [pattern for pattern in patterns if pattern.folder is not None]
        self._start = commonprefix([*(self._exact - {""}), *(pattern.folder or "" for pattern in wide)])
        self._folders = tuple(p.folder or "" for p in wide if not p.regex and not p.ending)
        self._endings = tuple(p.ending for p in wide if not p.regex and p.ending)
        self._others: dict[str, list[Pattern]] = {}  # By some text that every match holds.
        for pattern in (pattern for pattern in wide if pattern.regex):
            self._others.setdefault(pattern.folder or pattern.needle, []).append(pattern)

    def select(self, paths: Collection[str], joined: str) -> set[str]:
        """`joined` is a text that holds all the paths."""
        if self._start not in joined:
            return set()
        found = self._exact.intersection(paths)
        if self._endings:
            found.update(compress(paths, map(str.endswith, paths, repeat(self._endings))))
        if self._folders:
            found.update(compress(paths, map(str.startswith, paths, repeat(self._folders))))
        for needle, patterns in self._others.items():
            if needle in joined:
                likely = [path for path in paths if needle in path]
                found.update(path for pattern in patterns for path in likely if matches(pattern, path))
        return found


class OwnerIndex:
    """The patterns of all owners, filed by the folder that each starts with."""

    def __init__(self, owners: Sequence[Owner]) -> None:
        self.patterns = [(owner, pattern) for owner in owners for pattern in owner.patterns]
        self._exact: dict[str, Hits] = {}
        self._by_folder: dict[str, Hits] = {}
        for number, (_, pattern) in enumerate(self.patterns):
            if pattern.exact:
                self._exact[pattern.exact] = (*self._exact.get(pattern.exact, ()), number)
            if pattern.folder is not None:
                self._by_folder[pattern.folder] = (*self._by_folder.get(pattern.folder, ()), number)
        # What a pattern takes for a folder. A changed path that is one of these can only be a submodule.
        self.folders = folders_of(pattern.exact or pattern.folder or "" for _, pattern in self.patterns)

    def group(self, paths: Iterable[str]) -> dict[Hits, list[str]]:
        """The paths, in order, under the patterns that match them."""
        groups: dict[Hits, list[str]] = {}
        by_folder: dict[str, tuple[Hits, Hits]] = {}
        for path in paths:
            folder = path[: path.rfind("/") + 1]
            hits, doubtful = by_folder.get(folder) or self._candidates(folder, by_folder)
            if doubtful:
                hits += tuple(number for number in doubtful if matches(self.patterns[number][1], path))
            if path in self._exact:
                hits += self._exact[path]
            if hits in groups:
                groups[hits].append(path)
            else:
                groups[hits] = [path]
        return groups

    def _candidates(self, folder: str, known: dict[str, tuple[Hits, Hits]]) -> tuple[Hits, Hits]:
        """The patterns that match everything in a folder, and those that have to be tried on each path."""
        unknown = [folder]
        while unknown[-1] and (parent := unknown[-1][: unknown[-1].rfind("/", 0, -1) + 1]) not in known:
            unknown.append(parent)
        sure, doubtful = known[parent] if unknown[-1] else ((), ())
        for each in reversed(unknown):
            for number in self._by_folder.get(each, ()):
                pattern = self.patterns[number][1]
                if pattern.regex or pattern.ending:
                    doubtful += (number,)
                else:
                    sure += (number,)
            known[each] = sure, doubtful
        return sure, doubtful


def folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of these paths, at any depth."""
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found
