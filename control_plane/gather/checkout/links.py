"""Follows a change through the repository's symbolic links, since git reports a file under its own path alone."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane.model.facts import Facts

_PATH_LISTS = ("changed_paths", "added_paths", "deleted_paths", "changed_submodules")
_MAX_NAMES_BY_LINK = 16  # For one changed path. Folders that all link to each other would give too many names.


@dataclass(frozen=True, kw_only=True)
class _Link:
    path: str
    target: str  # From the repository's root.
    max_names: int  # How many other names it may give to one changed path.

    def name_for(self, path: str) -> str:
        """Return the name under which this link shows a change to a path."""
        if self.target in _folders_around(path):
            inside_target = path.removeprefix(f"{self.target}/")
            return f"{self.path}/{inside_target}"
        return self.path


class Links:
    """The links of one checkout, filed by where they lead."""

    def __init__(self, written: Mapping[str, str]) -> None:
        """Take each link's path, with its target as the link spells it."""
        self._by_target: dict[str, list[_Link]] = defaultdict(list)
        self._by_folder_around_target: dict[str, list[_Link]] = defaultdict(list)
        for path, written_target in written.items():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), written_target))
            leaves_the_repository = target.partition("/")[0] in ("", "..")
            if leaves_the_repository:
                continue
            holds_itself = target in _folders_around(path)  # Such a link would give each name yet another.
            link = _Link(path=path, target=target, max_names=1 if holds_itself else _MAX_NAMES_BY_LINK)
            self._by_target[target].append(link)
            for folder in _folders_around(target):
                self._by_folder_around_target[folder].append(link)

    def widen(self, paths: Iterable[str]) -> list[str]:
        """Return the paths, and after them every other path under which one of them can be read."""
        changed = list(paths)
        other_names = []
        if self._by_target:
            for path in changed:
                other_names += self._other_names(path)
        return list(dict.fromkeys(changed + other_names))

    def widen_change(self, facts: Facts) -> dict[str, Any]:
        """Return the lists of a run's changed paths, each with the other names of its paths."""
        widened = {}
        for field in _PATH_LISTS:
            paths = getattr(facts, field)
            if paths:
                widened[field] = self.widen(paths)
        return widened

    def _other_names(self, path: str) -> list[str]:
        """Return the names that links give a path. No name passes through one link twice, so a circle ends."""
        names = [path]
        links_passed: dict[str, set[_Link]] = {path: set()}  # On the way to each name.
        names_given: Counter[_Link] = Counter()
        for name in names:  # The list grows as links to links are found.
            for link in self._links_showing(name):
                if link in links_passed[name] or names_given[link] >= link.max_names:
                    continue
                other_name = link.name_for(name)
                if other_name not in links_passed:
                    names.append(other_name)
                    links_passed[other_name] = links_passed[name] | {link}
                    names_given[link] += 1
        return names[1:]

    def _links_showing(self, path: str) -> Iterator[_Link]:
        """Yield the links that lead to a path, to something inside it, or to a folder around it."""
        yield from self._by_target.get(path, ())
        # A changed path that holds a target is itself a link or a submodule.
        yield from self._by_folder_around_target.get(path, ())
        for folder in _folders_around(path):
            yield from self._by_target.get(folder, ())


def links_on_disk(root: Path) -> dict[str, str]:
    """Return each link below a folder, with its target."""
    found = {}
    for parent, folders, files in os.walk(root):
        for name in (*folders, *files):
            path = Path(parent, name)
            if path.is_symlink():
                found[path.relative_to(root).as_posix()] = path.readlink().as_posix()
    return found


def _folders_around(path: str) -> Iterator[str]:
    """List the folders that hold a path, ending with the root, which is a dot."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path
    yield "."
