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


def providers(package: str, modules: Collection[str]) -> list[str]:
    """Return the modules whose paths a package's starts with, the longest first."""
    names = package.split("/")
    prefixes = ["/".join(names[:count]) for count in range(len(names), 0, -1)]
    return [prefix for prefix in prefixes if prefix in modules]


def _owners(files: Files, modules: Collection[str]) -> dict[str, str]:
    """Return the folder of the module to which each .go file belongs, if that is one of these."""
    all_modules = {folder_of(path) for path in files.named(MANIFEST)}
    owners = {}
    for path in sorted(path for path in files.paths if path.endswith(".go")):
        owner = next((folder for folder in folders_above(path) if folder in all_modules), "")
        if owner in modules and not _NEVER_BUILT.search(path.removeprefix(f"{owner}/")):
            owners[path] = owner
    return owners


def _imported(content: bytes) -> Iterator[tuple[str, int]]:
    """Yield the path of each import, with its offset."""
    for token in _TOKEN.finditer(content):
        if token.lastgroup == "declaration":
            return
        if token.lastgroup == "path":
            yield token["path"].decode(errors="replace"), token.start()
