"""Reads the files in which an upstream pins the home repository."""

import fnmatch
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.maintenance.bump.pins import Pin, find_pins, move_pins, pinned_commits
from control_plane.maintenance.bump.repository import Repository
from control_plane.model.bumps import BackReference

_ANY_DATE = "0000-00-00"


@dataclass(frozen=True, kw_only=True)
class PinnedFile:
    """One of the upstream's files, with the pins in it."""

    path: str
    text: str
    pins: Sequence[Pin] = ()


@dataclass(frozen=True, kw_only=True)
class PinnedFiles:
    """The upstream's files that a pack's `back_reference` names."""

    upstream: Repository
    home: Repository
    spec: BackReference

    def read(self, commit: str) -> list[PinnedFile]:
        """Return the files as they are in one of the upstream's commits. Raise an error if they lack the pins."""
        unreadable = []
        texts = {}
        home_commits: set[str] = set()
        for path in self._paths(commit):
            text = self.upstream.text(path, commit)
            try:
                home_commits |= self._home_commits(path, text)
                texts[path] = text
            except ControlPlaneError:
                # A broken workflow that has nothing to do with the home repository must not stop the others.
                if path in self.spec.files or any(name in text.lower() for name in self.home.names):
                    raise
                unreadable.append(PinnedFile(path=path, text=text))

        files = unreadable
        for path, text in texts.items():
            pins = find_pins(text, path, home_commits, self.spec)
            files.append(PinnedFile(path=path, text=text, pins=pins))
        self._require_pins(files)
        return files

    def moved(self, file: PinnedFile, new_values: dict[Pin, str], date: str) -> str:
        """Return a file's text with new values for its pins. Raise an error if that is no longer valid YAML."""
        text = move_pins(file.text, new_values, date)
        self._home_commits(f"the edited {file.path}", text)
        return text

    def differ_only_in_pins(self, paths: Sequence[str], start: str, end: str) -> bool:
        """Tell whether two of the upstream's commits have the same files at these paths, apart from their pins."""
        try:
            old = {path: self.upstream.text(path, start) for path in paths}
            new = {path: self.upstream.text(path, end) for path in paths}
            home_commits: set[str] = set()
            for path, text in (*old.items(), *new.items()):
                home_commits |= self._home_commits(path, text)
            return self._without_pins(old, home_commits) == self._without_pins(new, home_commits)
        except ControlPlaneError as error:
            if isinstance(error, ServiceError) and error.status != 404:
                raise
            return False  # Someone added, deleted or broke a file.

    def _paths(self, commit: str) -> Iterator[str]:
        for pattern in self.spec.files:
            folder, _, name_pattern = pattern.rpartition("/")
            for name in fnmatch.filter(self.upstream.folder(folder, commit), name_pattern):
                yield f"{folder}/{name}".lstrip("/")

    def _home_commits(self, path: str, text: str) -> set[str]:
        """Return the home repository's commits that a file pins."""
        return pinned_commits(text, f"{path} in {self.upstream.name}", self.home.names, self.spec)

    def _without_pins(self, texts: dict[str, str], home_commits: set[str]) -> dict[str, str]:
        blanked = {}
        for path, text in texts.items():
            pins = find_pins(text, path, home_commits, self.spec)
            blanked[path] = move_pins(text, dict.fromkeys(pins, ""), _ANY_DATE)
        return blanked

    def _require_pins(self, files: Sequence[PinnedFile]) -> None:
        kinds = {pin.kind for file in files for pin in file.pins}
        absent_keys = [key for kind, key in self.spec.keys.items() if kind not in kinds]
        if kinds and not absent_keys:
            return
        what = " or ".join(absent_keys) or f"pin of {self.home.name}"
        where = f"{', '.join(self.spec.files)} of {self.upstream.name}"
        raise ControlPlaneError(f"found no {what} in {where}; add it there, or correct the pack's back_reference")
