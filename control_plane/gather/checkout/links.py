"""Follows a change through the repository's symbolic links, since git reports a file under its own path alone."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane.errors import CutOff, clip
from control_plane.model.facts import Facts
from control_plane.planning.paths.matching import SortedPaths

MAX_NAMES = 1_000  # For one changed path. Folders that all link to each other give a path countless names.
_MAX_HOPS = 40  # Linux gives up on a path after this many links.
_PATH_LISTS = ("changed_paths", "added_paths", "deleted_paths", "changed_submodules")


@dataclass(frozen=True, kw_only=True)
class _Link:
    """A link, followed to its end through any other links."""

    path: str
    # Where it leads, from the repository's root: first through other links, then at the end. The earlier ones count
    # because a change may have deleted a folder's files to put such a link in its place.
    targets: tuple[str, ...]
    way: frozenset[str]  # The folders and links that lie on the way there.

    def name_for(self, path: str, target: str) -> str:
        """Return the name under which this link shows one of its targets, or a path inside that."""
        if path == target:
            return self.path
        inside_target = path.removeprefix(f"{target}/")
        return f"{self.path}/{inside_target}"


def _follow(link: str, written: Mapping[str, str]) -> _Link:
    """Follow a link as the system does: one part at a time, so that `..` leaves the folder that was really reached."""
    reached: list[str] = []
    parts_left = link.split("/")
    targets: list[str] = []
    way: set[str] = set()
    hops = 0
    while parts_left:
        part = parts_left.pop(0)
        if part in ("", "."):
            continue
        if part == "..":
            if not reached:  # It leads out of the repository.
                break
            reached.pop()
            continue

        here = "/".join([*reached, part])
        if hops:
            way.add(here)
        if here not in written:
            reached.append(part)
            continue
        if hops and ".." not in parts_left:
            targets.append(posixpath.normpath("/".join([here, *parts_left])))
        hops += 1
        if hops > _MAX_HOPS or written[here].startswith("/"):
            break
        parts_left = written[here].split("/") + parts_left
    else:
        targets.append("/".join(reached) or ".")
    return _Link(path=link, targets=tuple(dict.fromkeys(targets)), way=frozenset(way))


class Links:
    """The links of one checkout, filed by where they lead."""

    def __init__(self, written: Mapping[str, str]) -> None:
        """Take each link's path, with its target as the link spells it."""
        self._by_target: dict[str, list[_Link]] = defaultdict(list)
        self._by_way: dict[str, list[_Link]] = defaultdict(list)
        for path in written:
            link = _follow(path, written)
            for target in link.targets:
                self._by_target[target].append(link)
            for passed in link.way:
                self._by_way[passed].append(link)

    def widen(self, paths: Iterable[str]) -> list[str]:
        """Return the paths, and after them every other path under which one of them can be read.

        Raise CutOff if a path has too many names to list.
        """
        changed = list(paths)
        other_names = []
        if self._by_target:
            for path in changed:
                other_names += self._names(path)
        return list(dict.fromkeys(changed + other_names))

    def other_names(self, paths: Collection[str]) -> dict[str, list[str]]:
        """Return those of very many paths that a link shows, each with its other names. Raise CutOff."""
        if not self._by_target:
            return {}
        shown = SortedPaths(paths).touching(self._by_target.keys())
        shown.update(path for path in self._by_way if path in paths)
        return {path: self._names(path)[1:] for path in sorted(shown)}

    def widen_change(self, facts: Facts) -> dict[str, Any]:
        """Return the lists of a run's changed paths, each with the other names of its paths."""
        widened = {}
        for field in _PATH_LISTS:
            paths = getattr(facts, field)
            if paths:
                widened[field] = self.widen(paths)
        return widened

    def _names(self, path: str) -> list[str]:
        """Return every name of a path. None passes through one link twice, so a link to a folder around it ends."""
        links_passed: dict[str, set[_Link]] = {path: set()}  # On the way to each name.
        # A changed path on a link's way is itself a link or a submodule, so all that the link shows may differ.
        for link in self._by_way.get(path, ()):
            links_passed.setdefault(link.path, {link})

        names = list(links_passed)
        for name in names:  # The list grows as links to links are found.
            for link, other_name in self._through_one_link(name):
                if link not in links_passed[name] and other_name not in links_passed:
                    names.append(other_name)
                    links_passed[other_name] = links_passed[name] | {link}
            if len(names) > MAX_NAMES:
                raise CutOff(f"symbolic links show {clip(path)} under more than {MAX_NAMES:,} names")
        return names

    def _through_one_link(self, path: str) -> Iterator[tuple[_Link, str]]:
        """Yield each link that leads to a path or to a folder around it, with the name that it gives the path."""
        for target in (path, *_folders_around(path)):
            for link in self._by_target.get(target, ()):
                yield link, link.name_for(path, target)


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
