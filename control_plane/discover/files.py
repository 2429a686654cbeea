"""Gives readers the files of one side of a change: the working tree, or a commit."""

import io
import json
import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import tomli
import yaml
from pydantic import BaseModel, ConfigDict

from control_plane.actions.yaml_nodes import LOADER, compose
from control_plane.clients.git import Git
from control_plane.common.files import MAX_NESTING, MEBIBYTE, check_nesting
from control_plane.discover.paths import is_outside
from control_plane.errors import InputError, ServiceError, clip

MAX_FILE_BYTES = 64 * MEBIBYTE
_SOURCES_AT_ONCE = 1000
_NEVER_TRACKED = {".git", ".venv", "node_modules"}  # Outside a repository, these folders are not searched.

Parser = Callable[[bytes, str], Any]  # From a file's content and its path to its data.


class Shape(BaseModel):
    """The base of a reader's models, for `model.base.parse`. They name the keys that it needs, and let others pass."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True)


class Files(ABC):
    """The files of one side, by their paths from the repository's root. A failure is an InputError that names the file.

    Both sides of a change share what is parsed, so never alter it.
    """

    def __init__(self) -> None:
        self.names_asked_for: set[str] = set()
        self.paths_read: set[str] = set()  # With those that were missing.

    @property
    @abstractmethod
    def paths(self) -> Collection[str]:
        """Return the path of every file and submodule."""

    @abstractmethod
    def _content(self, path: str) -> bytes: ...

    @abstractmethod
    def sources(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each of many source files that can be read. A change to one does not make both sides be compared."""

    def has(self, path: str) -> bool:
        """Tell whether there is such a file."""
        self.names_asked_for.add(posixpath.basename(path))
        if is_outside(path) or not self._has(path):
            self.paths_read.add(path)  # The change may have deleted it.
            return False
        return True

    def _has(self, path: str) -> bool:
        return path in self.paths

    def named(self, name: str) -> list[str]:
        """Return the paths of all files with this name, in order."""
        self.names_asked_for.add(name)
        ending = f"/{name}"
        return sorted(path for path in self.paths if path.endswith(ending) or path == name)

    def text(self, path: str) -> str:
        """Return a file's text, with each line end as a line feed."""
        text: str = self._parsed(path, _text, "UTF-8 text")
        return text

    def toml(self, path: str) -> Any:
        """Return a file's data. This reads TOML 1.1, which Cargo and uv accept."""
        return self._parsed(path, _toml, "TOML")

    def json(self, path: str) -> Any:
        """Return a file's data. Of a key that is there twice the last counts, as it does for npm."""
        return self._parsed(path, _json, "JSON")

    def yaml(self, path: str) -> Any:
        """Return a file's data, with every scalar as text. An empty file gives None."""
        return self._parsed(path, _yaml, "YAML")

    def yaml_documents(self, path: str) -> list[Any]:
        """Return each document of a large file that a tool wrote. This is quicker than `yaml`, and refuses aliases."""
        documents: list[Any] = self._parsed(path, _yaml_documents, "YAML")
        return documents

    def _parsed(self, path: str, parser: Parser, format_name: str) -> Any:
        self.paths_read.add(path)
        if not self.has(path):
            raise InputError(f"{path}: there is no such file")
        content = self._content(path)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path}: it is larger than {MAX_FILE_BYTES // MEBIBYTE} MiB")
        try:
            return _parsed_once(parser, content, path)
        except (ValueError, RecursionError, yaml.YAMLError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path}: it is not valid {format_name}: {clip(cause)}") from None


@lru_cache(maxsize=8192)
def _parsed_once(parser: Parser, content: bytes, path: str) -> Any:
    data = parser(content, path)
    check_nesting(data, path)
    return data


def _text(content: bytes, path: str) -> str:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()


def _toml(content: bytes, path: str) -> Any:
    return tomli.loads(_text(content, path))


def _json(content: bytes, path: str) -> Any:
    return json.loads(content)


def _yaml(content: bytes, path: str) -> Any:
    document = compose(content, path, max_nesting=MAX_NESTING)
    if document is None:
        return None
    return yaml.constructor.BaseConstructor().construct_document(document)


def _yaml_documents(content: bytes, path: str) -> list[Any]:
    values: list[Any] = []  # Those of the innermost collection that has not ended.
    enclosing: list[list[Any]] = []
    for event in iter(LOADER(content).get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            values.append(event.value)
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(enclosing) > MAX_NESTING:
                raise ValueError(f"it is nested more than {MAX_NESTING} levels deep")
            enclosing.append(values)
            values = []
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            collection = _table(values, event) if kind is yaml.MappingEndEvent else values
            values = enclosing.pop()
            values.append(collection)
        elif kind is yaml.AliasEvent:
            raise ValueError(f"line {event.start_mark.line + 1} has an alias, which its tool never writes")
    return values


def _table(keys_and_values: list[Any], end: Any) -> dict[str, Any]:
    try:
        table = dict(zip(keys_and_values[::2], keys_and_values[1::2], strict=True))
    except TypeError:
        raise ValueError(f"the table that ends on line {end.start_mark.line} has a key that is not text") from None
    if 2 * len(table) != len(keys_and_values):
        raise ValueError(f"the table that ends on line {end.start_mark.line} has the same key twice")
    return table


class WorkingFiles(Files):
    """The files that git tracks or would track, as they are on disk. git gives what a sparse checkout lacks."""

    def __init__(self, root: Path, git: Git | None = None) -> None:
        super().__init__()
        self._root = root
        self._git = git or Git(root)

    @property
    def paths(self) -> Collection[str]:
        return self._is_on_disk

    @cached_property
    def _is_on_disk(self) -> dict[str, bool]:
        """Return each path, and whether it was checked out."""
        if self._is_repository:
            try:
                return self._git.working_paths()
            except ServiceError:
                pass  # git refuses another user's repository, for one. The files are there all the same.
        return dict.fromkeys(_walk(self._root), True)

    @cached_property
    def _is_repository(self) -> bool:
        return os.path.exists(self._root / ".git")

    def _has(self, path: str) -> bool:
        # The disk is asked first, so that a reader of a few known files never has a large folder searched.
        if os.path.isfile(self._root / path):
            return True
        return self._is_repository and path in self.paths

    @cached_property
    def _last_commit(self) -> "CommitFiles":
        return CommitFiles(self._git, "HEAD")

    def _content(self, path: str) -> bytes:
        if not os.path.lexists(self._root / path):
            with _reading_from_git(path):
                return self._last_commit._content(path)
        try:
            with open(self._root / path, "rb") as file:
                return file.read(min(os.fstat(file.fileno()).st_size, MAX_FILE_BYTES) + 1)
        except OSError as error:
            raise InputError(f"{path}: it cannot be read: {error.strerror}") from None

    def sources(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        on_disk = dict.fromkeys(path for path in paths if self._is_on_disk[path])
        for path in on_disk:
            if os.path.isfile(self._root / path):  # A link may lead nowhere.
                yield path, self._content(path)
        left_out = [path for path in paths if path not in on_disk]
        if left_out:
            with _reading_from_git(left_out[0]):
                yield from self._last_commit.sources(left_out)


@contextmanager
def _reading_from_git(path: str) -> Iterator[None]:
    """Let a file that git cannot give count as unreadable, so that it does not fail the run."""
    try:
        yield
    except ServiceError as error:
        raise InputError(f"{path}: the sparse checkout lacks it, and {error}") from None


def _walk(root: Path) -> list[str]:
    paths = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _NEVER_TRACKED]
        paths += [Path(folder, name).relative_to(root).as_posix() for name in names]
    return paths


class CommitFiles(Files):
    """The files of a commit. Raise ServiceError if the clone lacks it."""

    def __init__(self, git: Git, commit: str) -> None:
        super().__init__()
        self._git = git
        self._commit = commit
        self._contents: dict[str, bytes | None] = {}

    @cached_property
    def paths(self) -> Collection[str]:
        return self._git.tree_entries(self._commit).keys()

    def _content(self, path: str) -> bytes:
        if path not in self._contents:
            # A reader that wants one manifest wants most of that name, and one git process gives them all.
            namesakes = self.named(posixpath.basename(path))
            self._contents |= dict.fromkeys(namesakes)
            self._contents |= self._git.contents(self._commit, namesakes)
        content = self._contents.get(path)
        if content is None:
            raise InputError(f"{path}: git cannot read it in {self._commit[:12]}")
        return content

    def sources(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for start in range(0, len(paths), _SOURCES_AT_ONCE):
            yield from self._git.contents(self._commit, paths[start : start + _SOURCES_AT_ONCE]).items()
