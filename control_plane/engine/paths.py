"""Sorts changed paths into ignored, owned and unowned."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from posixpath import normpath

from control_plane.engine.rules import Paths

WORKFLOW_FOLDER = ".github/workflows/"
_IGNORED = -1


class Matcher:
    """Finds the key of the first list of patterns that a path matches.

    Patterns are compiled per top folder and on first use, so a small diff compiles few of them and a large
    one tries few on each path.
    """

    def __init__(self, lists: Mapping[int, Sequence[str]]) -> None:
        self._patterns = [(index, _top(pattern), pattern) for index, patterns in lists.items() for pattern in patterns]
        self._tops = {top for _, top, _ in self._patterns}
        self._compiled: dict[str, tuple[re.Pattern[str], list[int]]] = {}

    def find(self, path: str) -> int | None:
        top = path.partition("/")[0]
        if top not in self._tops:
            top = ""
        regex, indexes = self._compiled.get(top) or self._compile(top)
        match = regex.match(path)
        return indexes[(match.lastindex or 0) - 1] if match else None

    def _compile(self, top: str) -> tuple[re.Pattern[str], list[int]]:
        chosen = [(index, pattern) for index, own, pattern in self._patterns if own in ("", top)]
        regex = re.compile("|".join(f"{translate(pattern)}()" for _, pattern in chosen) or "(?!)")
        self._compiled[top] = regex, [index for index, _ in chosen]
        return self._compiled[top]


def _top(pattern: str) -> str:
    """A pattern's first folder, or "" if that holds a wildcard."""
    top = pattern.partition("/")[0]
    return "" if any(sign in top for sign in "*?[") else top


@dataclass
class Change:
    """What a diff means. Each finding holds the first path, in sorted order, that shows it."""

    known: bool
    relevant: str = ""
    ignored: str = ""
    submodule: str = ""
    control: str = ""  # A path of the running workflow or of the pack in use.
    sets: dict[str, str] = field(default_factory=dict)
    affects: dict[str, str] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)  # By stage.
    unowned: list[str] = field(default_factory=list)

    def witnesses(self) -> list[str]:
        """A few paths that give the same plan as all of them."""
        found = {self.relevant, self.ignored, self.submodule, *self.sets.values(), *self.affects.values()}
        return sorted({*found, self.control, *self.sources.values(), *self.unowned[:1]} - {""})


class PathRules:
    def __init__(self, rules: Paths) -> None:
        self.rules = rules
        owners = {index: owner.paths for index, owner in enumerate(rules.owners)}
        self._owned = Matcher(owners)
        self._ignored_or_owned = Matcher({_IGNORED: rules.ignore} | owners)
        self._sets = {name: Matcher({0: patterns}) for name, patterns in rules.sets.items()}
        self._folders = _folders([*owners.values(), *rules.sets.values()])

    def owner(self, path: str) -> int | None:
        found = self._owned.find(path)
        return next(iter(self._owners_inside(path)), None) if found is None else found

    def classify(
        self,
        paths: Iterable[str] | None,
        *,
        workflows: Collection[str] | None = None,
        submodules: Collection[str] | None = None,
        sources: Mapping[str, Sequence[str]] | None = None,
        controls: Collection[str] = (),
        ignore: bool = True,
    ) -> Change:
        """`workflows` and `submodules` replace the pack's lists, and `sources` are each stage's patterns.

        `controls` are the files and folders that decide what a run does: its workflow and its pack.
        """
        if paths is None:
            return Change(known=False, sets=dict.fromkeys(self._sets, ""))
        ordered = sorted(paths)
        change = Change(known=True, control=min(touching(ordered, controls), default=""))
        gitlinks = set(self.rules.submodules if submodules is None else submodules).intersection(ordered)
        change.submodule = min(gitlinks, default="")
        # A path that a pattern takes for a folder is a submodule, even if the diff does not say so.
        sources = {name: patterns for name, patterns in (sources or {}).items() if patterns}
        gitlinks |= (self._folders | _folders(sources.values())).intersection(ordered)
        for name, matcher in self._sets.items():
            found = [change.control, *_matching(matcher, self.rules.sets[name], ordered, gitlinks)[:1]]
            if any(found):
                change.sets[name] = min(filter(None, found))
        read = set()
        for name, patterns in sources.items():
            if found := _matching(_source_matcher(*patterns), patterns, ordered, gitlinks):
                change.sources[name] = found[0]
                read.update(found)

        actions = [name for name in workflows or () if name.endswith("/")]
        in_use = {change.control, *touching(ordered, actions), *self._workflows_in_use(workflows)}
        judge_workflows = bool(self.rules.entry_workflows)
        first_by_owner: dict[int, str] = {}
        for path in ordered:
            if not ignore or path in in_use:
                index = self._owned.find(path)
            elif judge_workflows and path.startswith(WORKFLOW_FOLDER):
                index = _IGNORED
            else:
                index = self._ignored_or_owned.find(path)
            ignored = index == _IGNORED
            if ignored and path not in read:
                change.ignored = change.ignored or path
                continue
            change.relevant = change.relevant or path
            index = self._owned.find(path) if ignored else index
            if path in gitlinks:
                index = self._owned.find(f"{path}/") if index is None else index
                for inner in self._owners_inside(path):
                    first_by_owner.setdefault(inner, path)
            if index is not None:
                first_by_owner.setdefault(index, path)
            elif not ignored:
                change.unowned.append(path)
        for index, path in first_by_owner.items():
            for name in self.rules.owners[index].affects:
                change.affects.setdefault(name, path)
        return change

    def _workflows_in_use(self, workflows: Collection[str] | None) -> list[str]:
        if workflows is None:
            workflows = self.rules.known_workflows if self.rules.entry_workflows else ()
        return [WORKFLOW_FOLDER + name for name in (*self.rules.entry_workflows, *workflows)]

    def _owners_inside(self, submodule: str) -> list[int]:
        """The owners of some part of a submodule. Among those of the whole, the first match wins as usual."""
        return [
            index
            for index, owner in enumerate(self.rules.owners)
            if any(reaches_into(pattern, submodule) and not fnmatchcase(submodule, pattern) for pattern in owner.paths)
        ]


def touching(paths: Iterable[str], places: Collection[str]) -> list[str]:
    """The paths at or under one of these places, or that are a submodule which holds one."""
    if not places:
        return []
    names = {normpath(place) for place in places}
    exact, under = names | _folders([names]), tuple("" if name == "." else f"{name}/" for name in names)
    return [path for path in paths if path in exact or path.startswith(under)]


def reaches_into(pattern: str, folder: str) -> bool:
    """Whether the pattern could match some path under the folder."""
    parts = re.findall(r"(?s)\[!?+.[^\]]*\]|.", pattern)
    for letter, part in zip(f"{folder}/", parts, strict=False):
        if part == "*":
            return True
        if not fnmatchcase(letter, part):
            return False
    return len(parts) > len(folder) + 1


def _matching(matcher: Matcher, patterns: Sequence[str], ordered: list[str], gitlinks: set[str]) -> list[str]:
    """A submodule that moves may change any file in it."""
    inside = {path for path in gitlinks if any(reaches_into(pattern, path) for pattern in patterns)}
    return [path for path in ordered if path in inside or matcher.find(path) is not None]


@lru_cache(maxsize=256)
def _source_matcher(*patterns: str) -> Matcher:
    """A source also matches the path that it spells, such as app/[id].js."""
    return Matcher({0: [*patterns, *(pattern.replace("[", "[[]") for pattern in patterns if "[" in pattern)]})


def _folders(lists: Iterable[Iterable[str]]) -> set[str]:
    return {path[:at] for paths in lists for path in paths for at, letter in enumerate(path) if letter == "/"}
