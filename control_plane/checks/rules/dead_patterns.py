"""Finds path patterns that load but never match what their author meant."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.clients.tracked_files import Files
from control_plane.errors import clip
from control_plane.model.location import Location
from control_plane.model.paths import Paths, Pattern
from control_plane.model.program import Program
from control_plane.pack.compile.patterns import compile_pattern
from control_plane.pack.read.folders import built_in_packs
from control_plane.planning.paths.matching import PatternList, lies_in, reaches_into


@dataclass(frozen=True, kw_only=True)
class _WrittenPattern:
    at: Location
    text: str
    starts_work: bool  # A match makes something run, as one in `ignore` or after ! does not.


def check(pack: CheckedPack) -> Iterator[Finding]:
    """Try each pattern. One may wait for files to come, so it is a problem only if the checkout shows a slip."""
    tree = _Tree(pack.files, pack.program.paths)
    is_at_home = _lies_in_checkout(pack.program, pack.files)
    for pattern in dict.fromkeys(_every_pattern(pack.program)):
        at = pack.own.place_of(pattern.text, pattern.at)
        if not at:
            continue
        subject = f"the pattern {clip(pattern.text)!r}"
        body = pattern.text
        starts_work = pattern.starts_work
        if any(compiled.negated for compiled in compile_pattern(pattern.text)):
            body = pattern.text.removeprefix("!")
            starts_work = False

        if tree.first_match(body):
            unowned = starts_work and tree.left_behind(body)
            if unowned:
                advice = f"* does not cross a /, so nothing owns {clip(unowned)}; write {clip(body)}*"
                yield pack.warning(at, f"{subject} matches too little: {advice}")
            continue
        fix = tree.near_miss(body, starts_work)
        if fix:
            yield pack.finding(at, f"{subject} never matches: {fix}")
        elif starts_work and is_at_home and not tree.may_match_in_submodule(body):
            yield pack.warning(at, f"{subject} matches no file of the checkout; correct it, or remove it")


def _every_pattern(program: Program) -> Iterator[_WrittenPattern]:
    for pattern in program.paths.ignore:
        yield _WrittenPattern(at=Location(keys=("ignore",)), text=pattern.text, starts_work=False)
    for owner in program.paths.owners:
        for pattern in owner.patterns:
            yield _WrittenPattern(at=owner.at, text=pattern.text, starts_work=True)


def _lies_in_checkout(program: Program, files: Files) -> bool:
    """Tell whether the pack is this checkout's. A built-in one is for another repository, wherever it lies."""
    folder = program.origin.folders[0].resolve()
    if not files.root or folder.is_relative_to(built_in_packs().resolve()):
        return False
    root = files.root.resolve()
    return folder.is_relative_to(root) and not any(folder.is_relative_to(root / path) for path in files.submodules)


def _rewritings(pattern: str) -> Iterator[tuple[str, str]]:
    """Yield what a pattern would mean in a shell, in `.gitignore` or to fnmatch, each with the advice to give."""
    one_star = r"(?<![*\\])\*(?!\*)"
    if "/" not in pattern.rstrip("/") and re.search(one_star, pattern):
        yield f"**/{pattern}", f"it matches at the repository's root only, so write **/{pattern}"
    if re.search(one_star, pattern):
        wide = re.sub(one_star, "**", pattern)
        yield wide, f"* does not cross a /, so write {wide}"
        yield f"{pattern}/**", f"it matches folders, so write {pattern}/**"
    elif pattern.startswith("**/"):
        yield f"{pattern}/**", f"it matches folders, so write {pattern}/**"
    if re.search(r"(?<!\\)\?", pattern):
        any_text = re.sub(r"\*?(?<!\\)\?\*?", "*", pattern)
        one_character = re.sub(r"(?<!\\)\?", "[a-zA-Z0-9_.]", pattern)
        yield one_character, f"? makes the character before it optional, so write {any_text} or a set such as [0-9]"
    if "[" in pattern:
        literal = re.sub(r"(?<!\\)([\[\]])", r"\\\1", pattern)
        yield literal, f"[ starts a set of characters, so write {literal}"


class _Tree:
    """The checkout's files, for trying patterns on."""

    def __init__(self, files: Files, paths: Paths) -> None:
        self._paths = files.paths
        self._submodules, self._meanings = {*files.submodules, *paths.submodules}, paths

    def _compiled(self, text: str) -> list[Pattern]:
        with suppress(ValueError):  # A rewriting need not be a pattern.
            return list(compile_pattern(text))
        return []

    def first_match(self, text: str) -> str:
        return min(PatternList(self._compiled(text)).select(self._paths), default="")

    def left_behind(self, text: str) -> str:
        """Return a file of no owner in the subfolders of a folder whose own files `FOLDER/*` takes."""
        if not text.endswith("/*"):
            return ""
        below = PatternList(self._compiled(f"{text}*")).select(self._unclaimed)
        return min(below - PatternList(self._compiled(text)).select(list(below)), default="")

    @cached_property
    def _unclaimed(self) -> list[str]:
        owned = [pattern for owner in self._meanings.owners for pattern in owner.patterns if not pattern.negated]
        claimed = PatternList(owned).select(self._paths) | PatternList(self._meanings.ignore).select(self._paths)
        return [path for path in self._paths if path not in claimed]

    def may_match_in_submodule(self, text: str) -> bool:
        patterns = self._compiled(text)
        return any(p.exact == folder or reaches_into(p, folder) for p in patterns for folder in self._submodules)

    @cached_property
    def _in_lower_case(self) -> dict[str, str]:
        return {path.lower(): path for path in self._paths}

    def near_miss(self, text: str, starts_work: bool) -> str:
        """Return the fix, if the checkout shows what a pattern that matches nothing was meant for."""
        patterns = self._compiled(text)
        if any(p.exact == folder or lies_in(p, folder) for p in patterns for folder in self._submodules):
            return ""
        for rewritten, fix in _rewritings(text):
            path = self.first_match(rewritten)
            if path:
                return f"{clip(fix)} to match {clip(path)}"
        if not starts_work:  # Ignoring too little skips no work.
            return ""
        found = PatternList(self._compiled(text.lower())).select(list(self._in_lower_case))
        if found:
            return f"case matters, and the checkout has {clip(self._in_lower_case[min(found)])}"
        return ""
