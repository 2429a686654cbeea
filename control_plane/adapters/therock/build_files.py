"""Finds the files that TheRock's CMake files, workflows and scripts name. It matches text, and runs nothing."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from posixpath import dirname, join, normpath

_IMPORT_FOLDERS = ("build_tools", "build_tools/github_actions")


def cmake_files(root: Path, submodules: Collection[str]) -> Iterator[str]:
    """List the repository's own CMake files: not those of its submodules, nor of a build folder."""
    for folder, subfolders, names in os.walk(root):
        here = Path(folder).relative_to(root)
        if "CMakeCache.txt" in names or here.as_posix() in submodules:
            subfolders.clear()
            continue
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if name == "CMakeLists.txt" or name.endswith(".cmake"):
                yield (here / name).as_posix()


def _code_of(root: Path, file: str) -> str:
    """Return a file's text without its comments and docstrings, or empty text if there is no such file."""
    if not os.path.isfile(root / file):
        return ""
    text = (root / file).read_text(encoding="utf-8-sig", errors="replace")
    if file.endswith(".py"):
        text = re.sub(r'(?s)""".*?"""', "", text)
    return re.sub(r"(?m)(^|\s)#.*", "", text)


def named_files(root: Path, file: str) -> list[str]:
    """Return the files of the checkout that a script imports, or whose paths any other file holds."""
    code = _code_of(root, file)
    if file.endswith(".py"):
        guesses = _imported_paths(code, dirname(file))
    else:
        guesses = _mentioned_paths(code, dirname(file))
    inside = {normpath(guess) for guess in guesses if guess and ".." not in guess}
    return sorted(path for path in inside if not path.startswith("/") and os.path.isfile(root / path))


def _imported_paths(code: str, folder: str) -> Iterator[str]:
    """List each path that an import of a script may mean. What is imported from a package may be a module too."""
    for module, members in re.findall(r"(?m)^\s*(?:from|import) ([\w.]+)(?: import ([\w, ]+))?", code):
        path = module.replace(".", "/").lstrip("/")
        for start in (folder, *_IMPORT_FOLDERS):
            yield join(start, f"{path}.py")
            for member in members.replace(",", " ").split():
                yield join(start, path, f"{member}.py")


def _mentioned_paths(code: str, folder: str) -> Iterator[str]:
    """List each path that a word may mean: from the file's folder, or from the root after a prefix of any length."""
    for word in set(re.findall(r"[\w./-]+", code.replace("\\", "/"))):
        parts = word.strip("/").split("/")
        yield normpath(join(folder, *parts))
        yield "/".join(parts)
        for start in range(1, len(parts) - 1):
            yield "/".join(parts[start:])
    for action in re.findall(r"uses: \./(\.github/actions/[\w-]+)", code):
        yield f"{action}/action.yml"
