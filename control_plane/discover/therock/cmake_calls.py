"""Follows TheRock's CMake files from the root, and lists the calls of some functions. It runs nothing.

Of a condition it knows only what that says of the platform. So every branch may be taken, and a variable stands for
all the words that it could hold.
"""

import re
from collections import ChainMap
from collections.abc import Collection, Iterator, MutableMapping
from dataclasses import dataclass, replace
from itertools import takewhile

from control_plane.discover.files import Files
from control_plane.discover.paths import joined
from control_plane.discover.therock.cmake_syntax import Block, Branch, Command, statements
from control_plane.discover.therock.entries import PLATFORMS
from control_plane.errors import InputError
from control_plane.model.discovery import ROOT

LISTS_FILE = "CMakeLists.txt"
CHECKOUT = "<checkout>"  # It stands for the checkout's absolute path.
BUILD_FOLDER = "<build>"  # It stands for the build folder, and for each folder in it. No commit holds their files.
MAX_WORDS = 10_000  # In one command or variable.
MAX_COMMANDS = 200_000

_VARIABLE = re.compile(r"\$\{([\w.+/-]*)\}")
_UNKNOWN = "<unknown>"
_BUILT_IN_VARIABLES = {
    "CMAKE_SOURCE_DIR": [CHECKOUT],
    "THEROCK_SOURCE_DIR": [CHECKOUT],
    "CMAKE_BINARY_DIR": [BUILD_FOLDER],
    "CMAKE_CURRENT_BINARY_DIR": [BUILD_FOLDER],
    "THEROCK_BINARY_DIR": [BUILD_FOLDER],
}
# These may set a variable that they name, to a value that is not worked out.
_COMPUTING_COMMANDS = ("file", "get_filename_component", "string")
_COMPUTING_MODES = {"cmake_path": ("APPEND", "APPEND_STRING", "SET"), "list": ("TRANSFORM",)}
_ONLY_TRUE_ON = {
    "WIN32": "windows",
    "UNIX": "linux",
    "CMAKE_SYSTEM_NAME STREQUAL Linux": "linux",
    "CMAKE_SYSTEM_NAME STREQUAL Windows": "windows",
}

_Variables = ChainMap[str, list[str]]


@dataclass(frozen=True, kw_only=True)
class Call:
    """A call of a function, with its variables filled in."""

    function: str
    first: list[str]  # All that its first argument could be.
    rest: list[str]
    folder: str
    line: int
    platforms: tuple[str, ...]  # Those on which it may be reached.

    @property
    def file(self) -> str:
        """Return the file that holds the call."""
        return joined(self.folder, LISTS_FILE)


@dataclass(frozen=True, kw_only=True)
class _Scope:
    folders: tuple[str, ...]  # Each was added by the one before it.
    platforms: tuple[str, ...]
    variables: _Variables

    @property
    def folder(self) -> str:
        return self.folders[-1]


def is_known(word: str) -> bool:
    """Tell whether every variable in a word could be filled in."""
    return _UNKNOWN not in word and "$" not in word


def path_meant_by(word: str, folder: str) -> str:
    """Return the path from the repository's root that a word means in a folder's CMake file."""
    if word.startswith(CHECKOUT):
        return joined(ROOT, word.replace(CHECKOUT, ROOT, 1))
    return joined(folder, word)


class CallFinder:
    """Walks the tree of `add_subdirectory` once."""

    def __init__(self, files: Files, functions: Collection[str]) -> None:
        self._files = files
        self._functions = functions
        self._calls: list[Call] = []
        self._commands_seen = 0

    def find(self) -> list[Call]:
        """Return the calls in the order in which CMake meets them."""
        variables: _Variables = ChainMap(dict(_BUILT_IN_VARIABLES))
        try:
            self._enter(ROOT, _Scope(folders=(), platforms=PLATFORMS, variables=variables))
        except RecursionError:
            raise InputError(f"{LISTS_FILE}: its folders and blocks are nested too deep to follow") from None
        return self._calls

    def _enter(self, folder: str, outer: _Scope) -> None:
        path = joined(folder, LISTS_FILE)
        here = [f"{CHECKOUT}/{folder}"]
        variables = outer.variables.new_child({"CMAKE_CURRENT_SOURCE_DIR": here, "CMAKE_CURRENT_LIST_DIR": here})
        scope = replace(outer, folders=(*outer.folders, folder), variables=variables)
        self._follow(statements(self._files.text(path), path), scope)

    def _follow(self, body: list[Command | Block], scope: _Scope) -> None:
        self._commands_seen += len(body)
        if self._commands_seen > MAX_COMMANDS:
            raise _too_many(scope, f"{MAX_COMMANDS} commands")
        for statement in body:
            if isinstance(statement, Command):
                self._follow_command(statement, scope)
            elif statement.kind in ("function", "macro"):
                self._refuse_calls_in(statement, scope)
            else:
                self._follow_block(statement, scope)

    def _follow_command(self, command: Command, scope: _Scope) -> None:
        if _computes_a_value(command):
            _mark_as_computed(command.words(), scope)
        elif command.name == "set":
            _set(command.words(), scope)
        elif command.name == "list":
            _change_list(command.words(), scope)
        elif command.name == "therock_enable_external_source":
            _set_external_source(command.words(), scope)
        elif command.name == "add_subdirectory":
            self._add_subdirectory(command.words(), scope)
        elif command.name in self._functions:
            words = command.words()
            call = Call(
                function=command.name,
                first=_filled(words[:1], scope),
                rest=_filled(words[1:], scope),
                folder=scope.folder,
                line=command.line,
                platforms=scope.platforms,
            )
            self._calls.append(call)

    def _add_subdirectory(self, words: list[str], scope: _Scope) -> None:
        for word in _filled(words[:1], scope):
            folder = path_meant_by(word, scope.folder)
            # Sources that are downloaded, or lie in a submodule, are not there. They declare nothing.
            if self._files.has(joined(folder, LISTS_FILE)) and folder not in scope.folders:
                self._enter(folder, scope)

    def _follow_block(self, block: Block, scope: _Scope) -> None:
        """Follow each branch by itself. Afterwards, a variable may hold what any of them left in it."""
        outcomes: list[MutableMapping[str, list[str]]] = []
        remaining = scope.platforms
        for branch in block.branches:
            taken_on, remaining = _split_platforms(branch.head, remaining)
            variables = scope.variables.new_child(_loop_variable(branch, scope))
            self._follow(branch.body, replace(scope, platforms=taken_on, variables=variables))
            outcomes.append(variables.maps[0])
        if block.branches[-1].head.name != "else":
            outcomes.append({})

        for name in set().union(*outcomes):
            before = scope.variables.get(name, [])
            possible = [word for outcome in outcomes for word in outcome.get(name, before)]
            scope.variables[name] = list(dict.fromkeys(possible))

    def _refuse_calls_in(self, definition: Block, scope: _Scope) -> None:
        for command in _commands_in(definition):
            if command.name in self._functions:
                path = joined(scope.folder, LISTS_FILE)
                raise InputError(f"{path}: it calls {command.name} from a {definition.kind}, which cannot be followed")


def _commands_in(block: Block) -> Iterator[Command]:
    for branch in block.branches:
        for statement in branch.body:
            if isinstance(statement, Command):
                yield statement
            else:
                yield from _commands_in(statement)


def _split_platforms(head: Command, platforms: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the platforms on which a branch may be taken, and those on which it may be passed."""
    words = head.words()
    if head.name not in ("if", "elseif") or "OR" in words or "(" in words:
        return platforms, platforms
    terms = " ".join(words).split(" AND ")
    taken_on = []
    passed_on = []
    for platform in platforms:
        truths = {_truth_of(term, platform) for term in terms}
        if False not in truths:
            taken_on.append(platform)
        if truths != {True}:
            passed_on.append(platform)
    return tuple(taken_on), tuple(passed_on)


def _truth_of(term: str, platform: str) -> bool | None:
    """Return whether one term of a condition holds on a platform, or None if the platform does not decide that."""
    only_on = _ONLY_TRUE_ON.get(term.removeprefix("NOT "))
    if only_on is None:
        return None
    if term.startswith("NOT "):
        return platform != only_on
    return platform == only_on


def _loop_variable(branch: Branch, scope: _Scope) -> dict[str, list[str]]:
    """Return the variable that a branch sets by being a loop, with all that it goes over."""
    if branch.head.name != "foreach":
        return {}
    name, *items = branch.head.words() or [""]
    if items[:2] == ["IN", "LISTS"]:
        items = [f"${{{item}}}" for item in items[2:]]
    elif items[:2] == ["IN", "ITEMS"]:
        items = items[2:]
    elif items[:1] in (["IN"], ["RANGE"]):
        items = [_UNKNOWN]
    return {name: _filled(items, scope)}


def _set(words: list[str], scope: _Scope) -> None:
    if not words:
        return
    values = _filled(list(takewhile(lambda word: word not in ("CACHE", "PARENT_SCOPE"), words[1:])), scope)
    if "CACHE" not in words and "PARENT_SCOPE" not in words:
        scope.variables[words[0]] = values
        return
    # These reach beyond their folder.
    for variables in scope.variables.maps:
        if words[0] in variables or variables is scope.variables.maps[-1]:
            variables[words[0]] = list(dict.fromkeys([*variables.get(words[0], []), *values]))


def _change_list(words: list[str], scope: _Scope) -> None:
    """Add to a list. What is taken out of one stays in it, since that may happen in some builds only."""
    if len(words) > 2 and words[0] in ("APPEND", "PREPEND", "INSERT"):
        name = words[1]
        before = [f"${{{name}}}"] if name in scope.variables else []
        added = words[3:] if words[0] == "INSERT" else words[2:]
        scope.variables[name] = _filled([*before, *added], scope)


def _computes_a_value(command: Command) -> bool:
    if command.name in _COMPUTING_MODES:
        return next(iter(command.words()), "") in _COMPUTING_MODES[command.name]
    return command.name in _COMPUTING_COMMANDS


def _mark_as_computed(words: list[str], scope: _Scope) -> None:
    """Let each variable that a command may set hold an unknown word too."""
    if "OUTPUT_VARIABLE" in words:
        words = words[words.index("OUTPUT_VARIABLE") :]
    for word in words:
        if word in scope.variables:
            scope.variables[word] = list(dict.fromkeys([*scope.variables[word], _UNKNOWN]))


def _set_external_source(words: list[str], scope: _Scope) -> None:
    """Set the variable that `therock_enable_external_source(NAME FOLDER OFF)` does."""
    if len(words) > 1:
        name = words[0].upper().replace("-", "_")
        scope.variables[f"THEROCK_{name}_SOURCE_DIR"] = _filled(words[1:2], scope)


def _filled(words: list[str], scope: _Scope) -> list[str]:
    """Return the words with each variable replaced, once for each word that it could hold."""
    filled: list[str] = []
    pending = words[::-1]
    while pending:
        word = pending.pop()
        variable = _VARIABLE.search(word)
        if not variable:
            filled += filter(None, word.split(";"))
            continue
        values = scope.variables.get(variable[1], [_UNKNOWN]) or [""]
        for value in reversed(values):
            # A value is filled in already, so a `${` in it is only text.
            pending.append(word[: variable.start()] + value.replace("${", _UNKNOWN) + word[variable.end() :])
        if len(pending) + len(filled) > MAX_WORDS or len(word) > MAX_WORDS * 10:
            raise _too_many(scope, f"{MAX_WORDS} words in one command")
    return filled


def _too_many(scope: _Scope, limit: str) -> InputError:
    return InputError(f"{joined(scope.folder, LISTS_FILE)}: it leads to more than {limit}")
