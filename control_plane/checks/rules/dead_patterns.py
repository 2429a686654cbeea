"""Finds path patterns that load but never match what their author meant."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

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

_SINGLE_STAR = re.compile(r"(?<![*\\])\*(?!\*)")
_QUESTION_MARK = re.compile(r"(?<!\\)\?")
_QUESTION_MARK_WITH_STARS = re.compile(r"\*?(?<!\\)\?\*?")
_BRACKET = re.compile(r"(?<!\\)([\[\]])")


@dataclass(frozen=True, kw_only=True)
class _WrittenPattern:
    at: Location
    text: str
    starts_work: bool  # A match makes something run. That is false in `ignore`, and after a !.


@dataclass(frozen=True, kw_only=True)
class _Rewriting:
    """A pattern that the author may have meant, and the advice to give if it matches a file."""

    pattern: str
    advice: str


def check(pack: CheckedPack) -> Iterator[Finding]:
    """Try each pattern on the checkout.

    A pattern may be for files that do not exist yet. So it is a problem only if a likely correction of it matches.
    """
    tree = _Tree(pack.files, pack.program.paths)
    is_at_home = _lies_in_checkout(pack.program, pack.files)
    for pattern in dict.fromkeys(_every_pattern(pack.program)):
        at = pack.own.place_of(pattern.text, pattern.at)
        if not at:
            continue
        subject = f"the pattern {clip(pattern.text)!r}"
        body = pattern.text.removeprefix("!")
        starts_work = pattern.starts_work

        if tree.first_match(body):
            unowned = tree.unowned_in_subfolders(body) if starts_work else ""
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
            yield _WrittenPattern(at=owner.at, text=pattern.text, starts_work=not pattern.negated)


def _lies_in_checkout(program: Program, files: Files) -> bool:
    """Tell whether the pack is this checkout's. A built-in one is for another repository, wherever it lies."""
    folder = program.origin.folders[0].resolve()
    if not files.root or folder.is_relative_to(built_in_packs().resolve()):
        return False
    root = files.root.resolve()
    is_in_submodule = any(folder.is_relative_to(root / path) for path in files.submodules)
    return folder.is_relative_to(root) and not is_in_submodule


def _rewritings(pattern: str) -> Iterator[_Rewriting]:
    """Yield what a pattern would mean in a shell, in `.gitignore` or to fnmatch."""
    has_single_star = bool(_SINGLE_STAR.search(pattern))
    if has_single_star and "/" not in pattern.rstrip("/"):
        anywhere = f"**/{pattern}"
        yield _Rewriting(pattern=anywhere, advice=f"it matches at the repository's root only, so write {anywhere}")
    if has_single_star:
        wide = _SINGLE_STAR.sub("**", pattern)
        yield _Rewriting(pattern=wide, advice=f"* does not cross a /, so write {wide}")
    if has_single_star or pattern.startswith("**/"):
        contents = f"{pattern}/**"
        yield _Rewriting(pattern=contents, advice=f"it matches folders, so write {contents}")
    if _QUESTION_MARK.search(pattern):
        one_character = _QUESTION_MARK.sub("[a-zA-Z0-9_.]", pattern)
        any_text = _QUESTION_MARK_WITH_STARS.sub("*", pattern)
        advice = f"? makes the character before it optional, so write {any_text} or a set such as [0-9]"
        yield _Rewriting(pattern=one_character, advice=advice)
    if "[" in pattern:
        escaped = _BRACKET.sub(r"\\\1", pattern)
        yield _Rewriting(pattern=escaped, advice=f"[ starts a set of characters, so write {escaped}")


def _compiled(text: str) -> list[Pattern]:
    try:
        return compile_pattern(text)
    except ValueError:
        return []  # A rewriting need not be a pattern.


def _matching(text: str, paths: Iterable[str]) -> set[str]:
    return set(PatternList(_compiled(text)).select(list(paths)))


class _Tree:
    """The checkout's files, for trying patterns on."""

    def __init__(self, files: Files, rules: Paths) -> None:
        self._paths = files.paths
        self._rules = rules
        self._submodules = {*files.submodules, *rules.submodules}

    def first_match(self, text: str) -> str:
        matches = PatternList(_compiled(text)).select(self._paths)
        return min(matches, default="")

    def unowned_in_subfolders(self, text: str) -> str:
        """If the pattern is `FOLDER/*`, return a file in a subfolder of FOLDER that no component owns."""
        if not text.endswith("/*"):
            return ""
        at_any_depth = _matching(f"{text}*", self._unclaimed)
        in_subfolders = at_any_depth - _matching(text, at_any_depth)
        return min(in_subfolders, default="")

    def may_match_in_submodule(self, text: str) -> bool:
        for pattern, folder in product(_compiled(text), self._submodules):
            if pattern.exact == folder or reaches_into(pattern, folder):
                return True
        return False

    def near_miss(self, text: str, starts_work: bool) -> str:
        """Return advice for a pattern that matches nothing, if a likely correction of it matches a file."""
        for pattern, folder in product(_compiled(text), self._submodules):
            if pattern.exact == folder or lies_in(pattern, folder):
                return ""  # The checkout does not list a submodule's files.
        for rewriting in _rewritings(text):
            path = self.first_match(rewriting.pattern)
            if path:
                return f"{clip(rewriting.advice)} to match {clip(path)}"
        if not starts_work:  # Ignoring too little skips no work.
            return ""
        in_any_case = _matching(text.lower(), self._by_lower_case)
        if not in_any_case:
            return ""
        path = self._by_lower_case[min(in_any_case)]
        return f"case matters, and the checkout has {clip(path)}"

    @cached_property
    def _unclaimed(self) -> list[str]:
        """Return the paths that no component's pattern matches, and that are not ignored."""
        owning = []
        for owner in self._rules.owners:
            owning += [pattern for pattern in owner.patterns if not pattern.negated]
        owned = PatternList(owning).select(self._paths)
        ignored = PatternList(self._rules.ignore).select(self._paths)
        return [path for path in self._paths if path not in owned and path not in ignored]

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        return {path.lower(): path for path in self._paths}
