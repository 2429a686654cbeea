"""Reads what TheRock's CMake files, workflows and scripts declare and name. It matches text, and runs nothing."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname, join, normpath

TESTS_FILE = "build_tools/github_actions/fetch_test_configurations.py"

_IMPORT_FOLDERS = ("build_tools", "build_tools/github_actions")
_SOURCE_FOLDER = r'EXTERNAL_SOURCE_DIR\s+"?\$\{THEROCK_ROCM_(LIBRARIES|SYSTEMS)_SOURCE_DIR\}/([\w./-]+)'


@dataclass(frozen=True, kw_only=True)
class Declaration:
    subproject: str
    source: str  # Its folder, if that lies in rocm-libraries or rocm-systems.


@dataclass(frozen=True, kw_only=True)
class Provision:
    artifact: str
    descriptor: str
    subprojects: list[str]


def cmake_files(root: Path, submodules: Collection[str]) -> Iterator[str]:
    """Those of the repository itself: not of its submodules, nor of a build folder."""
    for folder, folders, names in os.walk(root):
        here = Path(folder).relative_to(root)
        if "CMakeCache.txt" in names or here.as_posix() in submodules:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from ((here / n).as_posix() for n in sorted(names) if n == "CMakeLists.txt" or n.endswith(".cmake"))


def code_of(root: Path, file: str) -> str:
    """A file's text without its comments and docstrings; empty if there is no such file."""
    if not os.path.isfile(root / file):
        return ""
    text = (root / file).read_text(encoding="utf-8", errors="replace")
    return re.sub(r"(?m)(^|\s)#.*", "", re.sub(r'(?s)""".*?"""', "", text) if file.endswith(".py") else text)


def declarations(code: str) -> Iterator[Declaration]:
    for name, arguments in _calls("therock_cmake_subproject_declare", code):
        source = re.search(_SOURCE_FOLDER, arguments)
        yield Declaration(subproject=name.lower(), source=f"rocm-{source[1].lower()}/{source[2]}" if source else "")


def provisions(code: str) -> Iterator[Provision]:
    for name, arguments in _calls("therock_provide_artifact", code):
        descriptor = re.search(r"DESCRIPTOR\s+([\w./-]+)", arguments)
        members = arguments.partition("SUBPROJECT_DEPS")[2].lower().split()
        yield Provision(artifact=name, descriptor=descriptor[1] if descriptor else "", subprojects=members)


def hooked_subproject(file: str) -> str:
    found = re.search(r"(?:pre|post)_hook_([\w.-]+)\.cmake$", file)
    return found[1].lower() if found else ""


def test_components(root: Path) -> list[str]:
    matrix = re.search(r"(?ms)^test_matrix\b.*?^\}", code_of(root, TESTS_FILE))
    return re.findall(r'(?m)^    "([\w.-]+)": \{', matrix[0]) if matrix else []


def named_files(root: Path, file: str) -> list[str]:
    """The files of the checkout whose paths a file holds, and for a script, those that it imports."""
    code, folder = code_of(root, file), dirname(file)
    guesses = set()
    if file.endswith(".py"):
        for module, members in re.findall(r"(?m)^\s*(?:from|import) ([\w.]+)(?: import ([\w, ]+))?", code):
            path = module.replace(".", "/").lstrip("/")
            paths = [path, *(join(path, member) for member in members.replace(",", " ").split())]
            guesses |= {join(start, f"{each}.py") for start in (folder, *_IMPORT_FOLDERS) for each in paths}
    else:
        for word in set(re.findall(r"[\w./-]+", code.replace("\\", "/"))):
            parts = word.strip("/").split("/")
            guesses.add(normpath(join(folder, *parts)))
            guesses |= {"/".join(parts[start:]) for start in range(max(len(parts) - 1, 1))}
        guesses |= {f"{action}/action.yml" for action in re.findall(r"uses: \./(\.github/actions/[\w-]+)", code)}
    inside = {normpath(guess) for guess in guesses if guess and ".." not in guess}
    return sorted(path for path in inside if not path.startswith("/") and os.path.isfile(root / path))


def _calls(function: str, code: str) -> list[tuple[str, str]]:
    """The first argument of each call that has a plain one, with the other arguments."""
    return re.findall(rf"(?m)^\s*{function}\(\s*([\w.-]+)(?=[\s)])([^)]*)", code)
