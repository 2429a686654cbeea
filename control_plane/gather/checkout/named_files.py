"""Finds the files of the checkout that a job names, in its commands, its variables or the inputs of its steps.

No shell is run, so a word counts if it could name the file from any folder that the job may be in.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

_PROSE_KEYS = ("name", "description", "if", "uses", "needs")
_WORD = re.compile(r"[\w./+@-]+")
_ENTERED_FOLDER = re.compile(r"""(?:\bcd|\bpushd|\s-C)\s+["']?([^\n;&|]*)""")
_SUFFIX = re.compile(r"\.[A-Za-z]\w*$")
_READ_BY_DEFAULT = {"make": "Makefile"}
MAX_WORD_LENGTH = 1_000


def named_files(root: Path, parts: Iterable[yaml.Node | None], start_folder: str = "") -> set[str]:
    """Return the files that these parts of a workflow or action name. `start_folder` is that of an action."""
    settings = [setting for part in parts for setting in _settings(part)]
    folders = {"", start_folder}
    words: set[str] = set()
    for key, text in settings:
        text = text.replace("\\", "/")
        words.update(_words(text))
        entered = [text] if key == "working-directory" else _ENTERED_FOLDER.findall(text)
        folders.update(_existing_folders(root, " ".join(entered)))
    words.update(file for command, file in _READ_BY_DEFAULT.items() if command in words)
    return {path for word in words for path in _files_meant(root, word, folders)}


def _settings(part: yaml.Node | None) -> Iterator[tuple[str, str]]:
    """Yield every text below a node, with the key that it stands under."""
    pending = [("", part)]
    seen = set()  # An alias can repeat a node many times.
    for key, node in pending:
        if id(node) in seen or key in _PROSE_KEYS:
            continue
        seen.add(id(node))
        if isinstance(node, yaml.ScalarNode):
            yield key, node.value
        elif isinstance(node, yaml.SequenceNode):
            pending += [(key, item) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            pending += [(str(name.value), value) for name, value in node.value]


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if len(word) <= MAX_WORD_LENGTH]


def _existing_folders(root: Path, text: str) -> Iterator[str]:
    for word in _words(text):
        for ending in _endings(word):
            folder = posixpath.normpath(ending)
            if _is_inside(folder) and os.path.isdir(root / folder):
                yield folder


def _files_meant(root: Path, word: str, folders: Iterable[str]) -> Iterator[str]:
    """Yield the files that a word could name. One that is missing counts if the change may have deleted it."""
    for folder in folders:
        for ending in _endings(word):
            path = posixpath.normpath(posixpath.join(folder, ending))
            if not _is_inside(path):
                continue
            if os.path.isfile(root / path) or _may_be_deleted(root, path, is_whole_word=ending == word):
                yield path


def _endings(word: str) -> list[str]:
    """Return a word, and what is left of it without each of its first folders, such as `$GITHUB_WORKSPACE/`."""
    parts = word.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _is_inside(path: str) -> bool:
    return path != ".." and not path.startswith(("/", "../"))


def _may_be_deleted(root: Path, path: str, *, is_whole_word: bool) -> bool:
    """Tell whether a missing path is spelt like a file of the checkout."""
    if os.path.lexists(root / path):
        return False
    folder = posixpath.dirname(path)
    if folder and os.path.isdir(root / folder):
        return True
    return is_whole_word and (folder != "" or _SUFFIX.search(path) is not None)
