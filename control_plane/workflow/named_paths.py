"""Finds the files that members' code names, so that drafted rules do not skip the tests which read them."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from control_plane.discover.files import Files
from control_plane.discover.paths import folders_above, joined, lies_in
from control_plane.model.discovery import ROOT

_COMMENT_STARTS = ("//", "# ", "* ", "/*")
_URL = re.compile(r"://\S+")
_WORD = re.compile(r"""(["'`]?)([\w./*-]+)(?=(["'`]?))""")


def paths_named_in(
    files: Files, sources: Iterable[str], wanted: Collection[str], members: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return those of the wanted files that each member's sources name, and that it does not hold.

    A source names a file by its path, by its folder, or by a pattern such as `docs/*.md`. `members` are by folder.
    """
    folder_of_source = {}
    for path in sources:
        holders = [folder for folder in folders_above(path) if folder in members]
        if holders:
            folder_of_source[path] = holders[0]

    within: dict[str, list[str]] = {}
    for path in wanted:
        for place in (path, *folders_above(path)):
            within.setdefault(place, []).append(path)
    marks = {posixpath.splitext(path)[1] or posixpath.basename(path) for path in wanted}
    marks |= {posixpath.basename(place) for place in within if place not in wanted and place != ROOT}
    any_mark = re.compile("|".join(map(re.escape, marks)))

    named: dict[str, set[str]] = {}
    for source, content in files.sources(list(folder_of_source) if wanted else []):
        folder = folder_of_source[source]
        for word in set(_possible_paths(content.decode(errors="replace"), any_mark)):
            for path in _files_meant(word, source, folder, within):
                if folder == ROOT or not lies_in(path, folder):
                    named.setdefault(members[folder], set()).add(path)
    return {member: sorted(named[member]) for member in sorted(named)}


def _possible_paths(text: str, any_mark: re.Pattern[str]) -> Iterator[str]:
    """Yield the words that are spelt like paths, or are quoted. Only lines with a mark count, and no comment does."""
    for line in filter(any_mark.search, text.splitlines()):
        if line.lstrip().startswith(_COMMENT_STARTS):
            continue
        for opening, word, closing in _WORD.findall(_URL.sub("", line)):
            if (opening and closing) or "/" in word or "." in word:
                yield word.lstrip("/")  # It may be appended to a folder.


def _files_meant(word: str, source: str, member_folder: str, within: Mapping[str, list[str]]) -> Iterator[str]:
    """Yield the files that a word could mean. In a member, a bare name such as README.md rarely means the root's."""
    starts = [folder for folder in folders_above(source) if lies_in(folder, member_folder)]
    if "/" in word.partition("*")[0]:
        starts.append(ROOT)
    fixed, ending = word, ""
    if "*" in word:
        fixed = posixpath.dirname(word.partition("*")[0])
        ending = word.rpartition("*")[2]
    for start in starts:
        place = joined(start, fixed)
        is_only_a_way_up = not fixed.strip("./")
        if ending or not is_only_a_way_up:
            yield from (path for path in within.get(place, ()) if path.endswith(ending))
