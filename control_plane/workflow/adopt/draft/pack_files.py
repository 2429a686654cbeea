"""Holds a pack's own files while they are edited, so that all else in them stays as it was written."""

import codecs
import os
import tomllib
from collections.abc import Iterator
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import tomlkit

from control_plane.clients.git import Git
from control_plane.common.files import read_bytes, read_text
from control_plane.gather.rules import discover_in
from control_plane.model.program import Program
from control_plane.pack.load import load_files
from control_plane.pack.read.folders import File, built_in_packs, toml_files, with_parents
from control_plane.pack.read.node import Node, top_of
from control_plane.workflow.new_pack import MAIN_FILE


class PackFiles:
    """The texts of the rule files in a folder, which need not exist. Nothing is written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._before = {path: read_text(path) for path in toml_files(folder)} if folder.is_dir() else {}
        self.texts = dict(self._before)

    def changed(self) -> dict[Path, str]:
        """Return each file that is new or was edited. One that was there keeps its line ends and byte order mark."""
        files = {}
        for path, text in self.texts.items():
            if path not in self._before:
                files[path] = text
            elif text != self._before[path]:
                files[path] = _saved_as(text, read_bytes(path))
        return files

    def load(self, checkout: Path) -> Program:
        """Load the pack as it would be with the edits."""
        return load_files(self._files(), partial(discover_in, checkout, Git(checkout)))

    def written(self) -> Node:
        """Return all that the pack and its parents say, before it is compiled."""
        return top_of(with_parents(self._files(), built_in_packs()))

    def tables_at(self, *keys: str) -> Iterator[Any]:
        """Yield the table at some keys in each file that has it. What the caller changes in it is kept."""
        for path, text in self.texts.items():
            if _at(tomllib.loads(text), keys) is not None:
                document = tomlkit.parse(text)
                yield _at(document, keys)
                if document.unwrap() != tomllib.loads(text):
                    self.texts[path] = tomlkit.dumps(document)

    def append(self, tables: str) -> None:
        """Add tables at the end of the file that states the format, or in a new file if TOML does not allow that."""
        stating = [path for path, text in self.texts.items() if "format" in tomllib.loads(text)]
        path = stating[0] if stating else self.folder / MAIN_FILE
        joined = f"{self.texts[path].rstrip()}\n\n{tables}" if path in self.texts else tables
        try:
            tomllib.loads(joined)
        except tomllib.TOMLDecodeError:
            self.texts[self.free_path("workflows")] = tables
        else:
            self.texts[path] = joined

    def free_path(self, stem: str) -> Path:
        stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
        paths = (self.folder / f"{each}.toml" for each in stems)
        return next(path for path in paths if path not in self.texts and not os.path.lexists(path))

    def _files(self) -> list[File]:
        files = []
        for path, text in sorted(self.texts.items()):
            files.append(File(name=f"{self.folder.name}/{path.name}", path=path, data=tomllib.loads(text), depth=0))
        return files


def _at(table: Any, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if not isinstance(table, dict) or key not in table:
            return None
        table = table[key]
    return table


def _saved_as(text: str, before: bytes) -> str:
    if b"\r\n" in before:
        text = text.replace("\n", "\r\n")
    return "\ufeff" + text if before.startswith(codecs.BOM_UTF8) else text
