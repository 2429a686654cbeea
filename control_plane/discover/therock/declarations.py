"""Reads the subprojects that TheRock's CMake files declare, and the artifacts that they are packed in."""

import re
from dataclasses import dataclass, field

from control_plane.discover.files import Files
from control_plane.discover.paths import is_outside, joined, lies_in
from control_plane.discover.therock.cmake_calls import (
    BUILD_FOLDER,
    CHECKOUT,
    LISTS_FILE,
    Call,
    CallFinder,
    is_known,
    path_meant_by,
)
from control_plane.errors import InputError

_DECLARE = "therock_cmake_subproject_declare"
_PROVIDE = "therock_provide_artifact"
_FETCH = "therock_subproject_fetch"
_KEYWORD = re.compile(r"[A-Z][A-Z_]+")
_NAME = re.compile(r"[\w.+-]+")
_PATH = re.compile(rf"{CHECKOUT}(?:/[\w.+-]+)+")
_SUBPROJECT_OF_TOOLCHAIN = {"amd-hip": "hip-clr"}
_PATCHES = "patches"


@dataclass(kw_only=True)
class Declaration:
    """What the CMake files say of one subproject. Each platform's branch may add to it."""

    file: str
    line: int
    folders: set[str] = field(default_factory=set)  # Those that declare it.
    platforms: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    has_unknown_sources: bool = False
    files: set[str] = field(default_factory=set)  # Its hooks and patches.
    named_paths: set[str] = field(default_factory=set)  # Every path of the checkout among its arguments.
    needs: set[str] = field(default_factory=set)


@dataclass(frozen=True, kw_only=True)
class Provision:
    """One call that packs subprojects into an artifact."""

    artifact: str
    folder: str
    descriptors: list[str]
    listed: list[str]  # Its subprojects, and some of those that they depend on.


def read_declarations(files: Files) -> tuple[dict[str, Declaration], list[Provision]]:
    """Return the subprojects by their names in lower case, and the provisions in the order of their calls."""
    calls = [call for call in CallFinder(files, (_DECLARE, _PROVIDE, _FETCH)).find() if call.platforms]
    patches: dict[str, set[str]] = {}  # By the folder that downloads and patches some sources.
    for call in calls:
        if call.function == _FETCH:
            named = _paths_named_by(call)
            patches.setdefault(call.folder, set()).update(path for path in named if lies_in(path, _PATCHES))

    declarations: dict[str, Declaration] = {}
    provisions: list[Provision] = []
    for call in calls:
        if call.function == _DECLARE:
            for name in _names_given_by(call):
                declaration = declarations.setdefault(name.lower(), Declaration(file=call.file, line=call.line))
                _add_call(declaration, name, call, files)
                declaration.files.update(patches.get(call.folder, ()))
        elif call.function == _PROVIDE:
            provisions += [_provision(name, call) for name in _names_given_by(call)]
    if not declarations:
        raise InputError(f"{LISTS_FILE}: neither it nor a folder that it adds declares a subproject")
    return declarations, provisions


def _add_call(declaration: Declaration, name: str, call: Call, files: Files) -> None:
    arguments = _by_keyword(call)
    declaration.folders.add(call.folder)
    declaration.platforms.update(call.platforms)
    sources = arguments.get("EXTERNAL_SOURCE_DIR", [])
    declaration.sources.update(_paths(sources, call))
    if not sources or not all(map(is_known, sources)):
        declaration.has_unknown_sources = True
    declaration.named_paths.update(_paths_named_by(call))
    for keyword in ("BUILD_DEPS", "RUNTIME_DEPS"):
        declaration.needs.update(word.lower() for word in arguments.get(keyword, ()))
    for toolchain in arguments.get("COMPILER_TOOLCHAIN", ()):
        declaration.needs.add(_SUBPROJECT_OF_TOOLCHAIN.get(toolchain, toolchain))
    for logical_name in arguments.get("LOGICAL_TARGET_NAME", [name]):
        hooks = [joined(call.folder, f"{moment}_hook_{logical_name}.cmake") for moment in ("pre", "post")]
        declaration.files.update(filter(files.has, hooks))


def _provision(artifact: str, call: Call) -> Provision:
    arguments = _by_keyword(call)
    return Provision(
        artifact=artifact,
        folder=call.folder,
        descriptors=_paths(arguments.get("DESCRIPTOR", ["artifact.toml"]), call),
        listed=[word.lower() for word in arguments.get("SUBPROJECT_DEPS", ())],
    )


def _names_given_by(call: Call) -> list[str]:
    if not call.first or not all(_NAME.fullmatch(name) for name in call.first):
        raise InputError(f"{call.file}: the name in a call of {call.function} cannot be told without running CMake")
    return call.first


def _by_keyword(call: Call) -> dict[str, list[str]]:
    """Return the arguments that follow each keyword."""
    arguments: dict[str, list[str]] = {}
    following: list[str] = []
    for word in call.rest:
        if _KEYWORD.fullmatch(word):
            following = arguments.setdefault(word, [])
        else:
            following.append(word)
    return arguments


def _paths(words: list[str], call: Call) -> list[str]:
    """Return the paths that some arguments mean. What lies in the build folder is in no commit, and is left out."""
    paths = [path_meant_by(word, call.folder) for word in words if is_known(word) and BUILD_FOLDER not in word]
    return [path for path in paths if not is_outside(path)]


def _paths_named_by(call: Call) -> list[str]:
    return [path_meant_by(path, call.folder) for path in _PATH.findall(" ".join(call.rest))]
