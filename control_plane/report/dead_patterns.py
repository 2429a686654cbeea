"""Path patterns that load but never match what their author meant."""

import fnmatch
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from control_plane.clients.tracked_files import Files
from control_plane.errors import clip
from control_plane.model.program import Program

# Other tools' spellings. A file may really be named so, which the checkout shows.
_FOREIGN = {
    r"[!@+?*]\(.*\)|\|": "there are no groups or alternatives, so write a pattern for each one",
    r"\{.*\}": "there are no braces, so write a pattern for each alternative",
    r"^!": "there is no negation, so list only what should match",
    r"^\^|\$$|\.\+$": "it is not a regular expression, so write * for any text",
    r"^:": "it is not a pathspec of git's, so start it with the path",
    r"\\": "separate folders with /",
    r"^\s|\s$": "remove the space around it",
    r"[^/]/$": "end it in /* for everything in the folder",
    r"(^|/)\.{0,2}(/|$)": "write the path from the repository's root, without a leading /, //, ./ or ../",
}
# These match some files, but not those that they would match elsewhere.
_MISLEADING = {
    r"\*\*/": "there is no **/, so write one pattern with */ in its place and one with nothing",
    r"\[\^": "write [! for [^ to leave out characters",
}


def dead_patterns(rules: Program, files: Files) -> Iterator[tuple[str, str]]:
    """Each place in the pack with such a pattern, and what to write instead."""
    tree = _Tree(files, rules.paths.submodules)
    for at, pattern in _every_pattern(rules):
        if fix := _advice(_MISLEADING, pattern):
            yield at, f"the pattern {clip(pattern)!r} matches too little: {fix}"
        elif at.startswith("stages.") and pattern in files.paths:
            continue
        elif not _first(files.paths, pattern) and (fix := _advice(_FOREIGN, pattern) or tree.near_miss(at, pattern)):
            yield at, f"the pattern {clip(pattern)!r} never matches: {fix}"


def unmatched_patterns(rules: Program, files: Files) -> Iterator[tuple[str, str]]:
    """The other patterns that should start work and match no file: a slip, unless the files are yet to come."""
    tree = _Tree(files, rules.paths.submodules)
    for at, pattern in _every_pattern(rules) if files.paths else ():
        if at == "paths.ignore" or pattern in files.paths or _first(files.paths, pattern):
            continue
        dead = _advice(_MISLEADING | _FOREIGN, pattern) or tree.near_miss(at, pattern)
        if not dead and not pattern.startswith(tuple(f"{path}/" for path in files.submodules)):
            yield at, f"the pattern {clip(pattern)!r} matches no file of the checkout; correct it, or remove it"


def _every_pattern(rules: Program) -> Iterator[tuple[str, str]]:
    lists = {"paths.ignore": rules.paths.ignore}
    lists |= {f"paths.sets.{name}": patterns for name, patterns in rules.paths.sets.items()}
    lists |= {f"paths.owners[{index}]": owner.paths for index, owner in enumerate(rules.paths.owners)}
    lists |= {f"stages.{name}": stage.sources for name, stage in rules.stages.items()}
    return ((at, pattern) for at, patterns in lists.items() for pattern in patterns)


def _advice(spellings: dict[str, str], pattern: str) -> str:
    return next((fix for sign, fix in spellings.items() if re.search(sign, pattern)), "")


def _first(paths: Iterable[str], pattern: str, flags: int = 0) -> str:
    return next(filter(re.compile(fnmatch.translate(pattern), flags).match, paths), "")


class _Tree:
    def __init__(self, files: Files, declared_submodules: list[str]) -> None:
        self._files, self._submodules = files, {*files.submodules, *declared_submodules}

    @cached_property
    def _folders(self) -> list[str]:
        parents = {path[: path.rfind("/") + 1] for path in self._files.paths}
        found = {path[:at] for path in parents for at, letter in enumerate(path) if letter == "/"}
        return sorted(found - self._submodules)

    def near_miss(self, at: str, pattern: str) -> str:
        """A pattern may wait for files to come, so it is wrong only if the checkout shows what it was meant for."""
        if folder := _first(self._folders, pattern):
            return f"{clip(folder)} is a folder, so write {clip(pattern)}/* for the files in it"
        if path := _first(self._files.paths, literal := pattern.replace("[", "[[]")):
            return f"[ starts a set of characters, so write {clip(literal)} to match {clip(path)}"
        # Ignoring too little skips no work.
        if at != "paths.ignore" and (path := _first(self._files.paths, pattern, re.IGNORECASE)):
            return f"case matters, and the checkout has {clip(path)}"
        return ""
