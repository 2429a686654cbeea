"""Follows a change through the repository's symbolic links, since git reports a file under its own path alone."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from control_plane.model.facts import Facts


class Links:
    """The links of one checkout, filed by where they lead."""

    def __init__(self, written: Mapping[str, str]) -> None:
        """Take each link's path, with its target as the link spells it."""
        self._to: dict[str, list[str]] = {}
        self._below: dict[str, list[str]] = {}
        for link, spelt in written.items():
            target = posixpath.normpath(posixpath.join(posixpath.dirname(link), spelt))
            if target.partition("/")[0] in ("", ".."):
                continue  # It leads out of the repository.
            self._to.setdefault(target, []).append(link)
            for folder in _folders_around(target):
                self._below.setdefault(folder, []).append(link)

    def widen(self, paths: Iterable[str]) -> list[str]:
        """Return the paths, and after them every other path under which one of them can be read."""
        found = dict.fromkeys(paths)
        for path in list(found) if self._to else ():
            found |= dict.fromkeys(self._other_names(path))
        return list(found)

    def widen_change(self, facts: Facts) -> dict[str, Any]:
        """Return the lists of a run's changed paths, each with the other names of its paths."""
        names = ("changed_paths", "added_paths", "deleted_paths", "changed_submodules")
        return {name: self.widen(getattr(facts, name)) for name in names if getattr(facts, name)}

    def _other_names(self, path: str) -> list[str]:
        names = [path]
        followed = set()  # A link to a folder that holds it would otherwise give names without end.
        for name in names:
            for link, other in self._through_one_link(name):
                if link not in followed:
                    followed.add(link)
                    names.append(other)
        return names[1:]

    def _through_one_link(self, path: str) -> Iterator[tuple[str, str]]:
        # A changed path that holds a target is itself a link or a submodule.
        for link in (*self._to.get(path, ()), *self._below.get(path, ())):
            yield link, link
        for folder in _folders_around(path):
            for link in self._to.get(folder, ()):
                yield link, f"{link}/{path.removeprefix(f'{folder}/')}"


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
