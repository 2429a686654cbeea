"""Sorts changed paths into ignored, owned and unowned."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import translate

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
    sets: dict[str, str] = field(default_factory=dict)
    affects: dict[str, str] = field(default_factory=dict)
    sources: list[str] = field(default_factory=list)
    unowned: list[str] = field(default_factory=list)

    def witnesses(self) -> list[str]:
        """A few paths that give the same plan as all of them."""
        found = {self.relevant, self.ignored, self.submodule, *self.sets.values(), *self.affects.values()}
        return sorted({*found, *self.sources, *self.unowned[:1]} - {""})


class PathRules:
    def __init__(self, rules: Paths) -> None:
        self.rules = rules
        owners = {index: owner.paths for index, owner in enumerate(rules.owners)}
        self._owned = Matcher(owners)
        self._ignored_or_owned = Matcher({_IGNORED: rules.ignore} | owners)
        self._sets = {name: Matcher({0: patterns}) for name, patterns in rules.sets.items()}

    def owner(self, path: str) -> int | None:
        return self._owned.find(path)

    def classify(
        self,
        paths: Iterable[str] | None,
        *,
        workflows: Collection[str] | None = None,
        submodules: Collection[str] | None = None,
        sources: Collection[str] = (),
        ignore: bool = True,
    ) -> Change:
        """`workflows` and `submodules` replace the pack's lists; `sources` are paths that stages name."""
        if paths is None:
            return Change(known=False, sets=dict.fromkeys(self._sets, ""))
        ordered = sorted(paths)
        change = Change(known=True)
        gitlinks = set(self.rules.submodules if submodules is None else submodules)
        change.submodule = min(gitlinks.intersection(ordered), default="")
        for name, matcher in self._sets.items():
            if found := next((path for path in ordered if matcher.find(path) is not None), ""):
                change.sets[name] = found

        known = self.rules.known_workflows if workflows is None else workflows
        in_use = {WORKFLOW_FOLDER + name for name in (*self.rules.entry_workflows, *known)}
        judge_workflows = ignore and bool(self.rules.entry_workflows)
        first_by_owner: dict[int, str] = {}
        find = (self._ignored_or_owned if ignore else self._owned).find
        for path in ordered:
            if judge_workflows and path.startswith(WORKFLOW_FOLDER):
                index = self._owned.find(path) if path in in_use else _IGNORED
            else:
                index = find(path)
            if index == _IGNORED:
                change.ignored = change.ignored or path
                continue
            change.relevant = change.relevant or path
            if path in sources:
                change.sources.append(path)
            if index is None:
                change.unowned.append(path)
            elif index not in first_by_owner:
                first_by_owner[index] = path
        for index, path in first_by_owner.items():
            for name in self.rules.owners[index].affects:
                change.affects.setdefault(name, path)
        return change
