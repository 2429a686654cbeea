"""Reads the imports of .go files. In a workspace, an import needs no `require`."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from control_plane.discover.files import Files
from control_plane.discover.go.manifest import MANIFEST, Manifest
from control_plane.discover.paths import folder_of, folders_above
from control_plane.model.discovery import DEV, Part
from control_plane.model.location import Location

# Go allows imports only before the first declaration, so every string before that is the path of one.
_TOKEN = re.compile(
    rb"""
      //[^\n]* | /\*.*?(?:\*/|\Z)
    | ["`] (?P<path> [^"`\n]* ) ["`]
    | (?P<declaration> (?:func|type|var|const) (?![\w\x80-\xff]) )
    | [\w\x80-\xff]+
    """,
    re.VERBOSE | re.DOTALL,
)
_NEVER_BUILT = re.compile(r"(^|/)(testdata|vendor|node_modules)/")


@dataclass(frozen=True, kw_only=True)
class Import:
    user: Part
    package: str
    at: Location


def read_imports(files: Files, modules: dict[str, Manifest]) -> list[Import]:
    """Return the first import of each package by each module, and by its tests and tools. Build tags are ignored."""
    owners = _owners(files, modules)
    imports: dict[tuple[Part, str], Import] = {}
    for path, content in files.sources(list(owners)):
        user = Part(owners[path], DEV if path.endswith("_test.go") else "")
        for package, offset in _imported(content):
            if (user, package) not in imports:
                at = Location(file=path, line=content.count(b"\n", 0, offset) + 1)
                imports[user, package] = Import(user=user, package=package, at=at)

    tools = []
    for folder, manifest in modules.items():
        for statement in manifest.with_verb("tool"):
            tools.append(Import(user=Part(folder, DEV), package=statement.words[0], at=manifest.location(statement)))
    return [*imports.values(), *tools]


def _owners(files: Files, modules: Collection[str]) -> dict[str, str]:
    """Return the folder of the module to which each .go file belongs, if that is one of these."""
    all_modules = {folder_of(path) for path in files.named(MANIFEST)}
    sources: dict[str, list[str]] = {}
    for path in sorted(path for path in files.paths if path.endswith(".go")):
        sources.setdefault(folder_of(path), []).append(path)

    owners: dict[str, str] = {}
    for paths in sources.values():
        owner = next((folder for folder in folders_above(paths[0]) if folder in all_modules), "")
        if owner in modules and not _NEVER_BUILT.search(paths[0].removeprefix(f"{owner}/")):
            owners.update(dict.fromkeys(paths, owner))
    return owners


def _imported(content: bytes) -> Iterator[tuple[str, int]]:
    """Yield the path of each import, with its offset."""
    for token in _TOKEN.finditer(content):
        if token.lastgroup == "declaration":
            return
        if token.lastgroup == "path":
            yield token["path"].decode(errors="replace"), token.start()
