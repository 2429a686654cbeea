"""Sorts a release's files into series. The files of a series are builds of one thing, so a newer replaces an older."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

from control_plane.maintenance.releases.asset_names import bare_numbers, lasting_words

# Fewer rising numbers than this may well be platforms, as in java-11, java-17 and java-21.
FEWEST_COUNTED_BUILDS = 6


def series_by_name(names: Sequence[str]) -> dict[str, Hashable]:
    """Return the series of each name. The names are given in the order of their upload."""
    alike: dict[tuple[str, int], list[str]] = defaultdict(list)
    for name in names:
        alike[lasting_words(name), len(bare_numbers(name))].append(name)

    series: dict[str, Hashable] = {}
    for (words, _), members in alike.items():
        numbers = [bare_numbers(name) for name in members]
        columns = zip(*numbers, strict=True)
        lasting_places = [place for place, column in enumerate(columns) if not _counts_builds(column)]
        for name, own in zip(members, numbers, strict=True):
            series[name] = words, tuple(own[place] for place in lasting_places)
    return series


def _counts_builds(numbers: Sequence[int]) -> bool:
    """Tell whether the numbers in one place of some names are build numbers, which only ever rise."""
    never_fall = all(earlier <= later for earlier, later in pairwise(numbers))
    return never_fall and len(set(numbers)) >= FEWEST_COUNTED_BUILDS
