"""Reads what a go.mod or a go.work says."""

import re
from dataclasses import dataclass, field

from control_plane.discover.files import Files
from control_plane.discover.go.syntax import Statement, read_statements
from control_plane.discover.paths import folder_of, joined
from control_plane.errors import InputError, clip
from control_plane.model.location import Location

MANIFEST = "go.mod"
WORKSPACE = "go.work"

# How many words may follow each verb. A verb that is not here may mean anything, so it is refused.
_WORD_COUNTS = {
    MANIFEST: {
        "module": (1,),
        "go": (1,),
        "toolchain": (1,),
        "godebug": (1,),
        "require": (2,),
        "exclude": (2,),
        "replace": (3, 4, 5),
        "retract": (1, 5),
        "tool": (1,),
        "ignore": (1,),
    },
    WORKSPACE: {"go": (1,), "toolchain": (1,), "godebug": (1,), "use": (1,), "replace": (3, 4, 5)},
}
_FOLDER = re.compile(r"\.\.?($|[/\\])|[/\\]|[A-Za-z]:")
_GO_VERSION = re.compile(r"([0-9]{1,4})\.([0-9]{1,4})")
_FIRST_WITH_ALL_REQUIREMENTS = (1, 17)


@dataclass(frozen=True, kw_only=True)
class Requirement:
    module: str
    version: str
    at: Location


@dataclass(frozen=True, kw_only=True)
class Replacement:
    module: str
    version: str  # Empty if it replaces every version.
    folder: str  # From the repository's root. Empty if another published module takes its place.
    published: tuple[str, ...]  # That module and its version.
    at: Location = field(compare=False)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """A go.mod or a go.work."""

    path: str
    statements: tuple[Statement, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    replacements: tuple[Replacement, ...] = ()

    @property
    def folder(self) -> str:
        return folder_of(self.path)

    @property
    def module(self) -> str:
        """Return the module's path, by which others import it."""
        return self._only_word("module")

    @property
    def lists_all_requirements(self) -> bool:
        """Tell whether the module's version of Go makes it list its indirect requirements too."""
        version = _GO_VERSION.match(self._only_word("go"))
        return version is not None and (int(version[1]), int(version[2])) >= _FIRST_WITH_ALL_REQUIREMENTS

    def with_verb(self, verb: str) -> list[Statement]:
        return [statement for statement in self.statements if statement.verb == verb]

    def location(self, statement: Statement) -> Location:
        return Location(file=self.path, line=statement.line)

    def _only_word(self, verb: str) -> str:
        return next((statement.words[0] for statement in self.statements if statement.verb == verb), "")


def read_manifest(files: Files, folder: str, name: str) -> Manifest:
    """Return the go.mod or the go.work in a folder. Raise InputError if it cannot be read."""
    path = joined(folder, name)
    statements = read_statements(files.text(path), path)
    if name == MANIFEST and not any(statement.verb == "module" for statement in statements):
        raise InputError(f"{path}: it has no `module` line")
    requirements = []
    replacements = []
    for statement in statements:
        at = Location(file=path, line=statement.line)
        word_counts = _WORD_COUNTS[name].get(statement.verb)
        if word_counts is None:
            raise InputError(f"{path}: line {at.line}: the directive {clip(statement.verb, 40)!r} is unknown")
        if len(statement.words) not in word_counts:
            raise InputError(f"{path}: line {at.line}: this `{statement.verb}` has too many words or too few")
        if statement.verb == "require":
            requirements.append(Requirement(module=statement.words[0], version=statement.words[1], at=at))
        elif statement.verb == "replace":
            replacements.append(_replacement(statement.words, at))
    return Manifest(
        path=path, statements=tuple(statements), requirements=tuple(requirements), replacements=tuple(replacements)
    )


def _replacement(words: tuple[str, ...], at: Location) -> Replacement:
    match words:
        case (module, "=>", *new):
            version = ""
        case (module, version, "=>", *new):
            pass
        case _:
            new = []
    if len(new) == 2 and not _FOLDER.match(new[0]):
        return Replacement(module=module, version=version, folder="", published=tuple(new), at=at)
    if len(new) == 1 and _FOLDER.match(new[0]):
        folder = joined(folder_of(at.file), new[0])
        return Replacement(module=module, version=version, folder=folder, published=(), at=at)
    raise InputError(
        f"{at.file}: line {at.line}: `replace` needs => and then either a module with its version, "
        "or a folder that starts with ./ or ../"
    )
