"""Finds what keeps discovery from narrowing a run, and the ignore patterns that hide a member's files."""

from collections.abc import Iterator

from control_plane.checks.findings import Finding
from control_plane.checks.rules.subject import CheckedPack
from control_plane.errors import clip
from control_plane.model.catalog import COMPONENTS
from control_plane.model.discovery import FOLDER, ROOT
from control_plane.model.paths import Pattern
from control_plane.pack.read.places import place_of_item
from control_plane.planning.paths.matching import SortedPaths


def check(pack: CheckedPack) -> Iterator[Finding]:
    discovery = pack.program.discovery
    for doubt in discovery.doubts:
        yield pack.finding(discovery.sources[0].at, f"every run counts every component as changed: {doubt}")
    if discovery.sources_with_members:
        yield from _ignored_in_members(pack)


def _ignored_in_members(pack: CheckedPack) -> Iterator[Finding]:
    """Warn of each pattern that reaches into a member by chance. One that names its place there was meant."""
    members = pack.program.discovery.catalogs[COMPONENTS]
    folders = {str(entry.values.get(FOLDER, ROOT)) for entry in members.values()} - {ROOT}
    ignored = SortedPaths(pack.files.paths).select(pack.program.paths.ignore).kept
    in_members = SortedPaths(SortedPaths(ignored).touching(folders))

    hidden_by_text: dict[str, str] = {}
    for pattern in pack.program.paths.ignore:
        if _is_broad(pattern):
            hidden = in_members.select([pattern]).kept
            if hidden:
                hidden_by_text.setdefault(pattern.text, min(hidden))
    for text, path in hidden_by_text.items():
        yield pack.warning(
            place_of_item(pack.program.origin, "ignore", text),
            f"the pattern {clip(text)!r} ignores {clip(path)}, which a member may compile in or test with. "
            "Name the files that no job needs, or move the pattern to a component with affects = []",
        )


def _is_broad(pattern: Pattern) -> bool:
    """Tell whether a pattern takes a whole folder at the top, or an ending anywhere."""
    names_a_file = pattern.ending.startswith("/")  # As **/CHANGELOG.md does.
    names_a_place = "/" in pattern.exact or "/" in (pattern.folder or "").removesuffix("/")
    return not (pattern.negated or pattern.regex or names_a_file or names_a_place)
