"""The parts in which TheRock is read. Each comes whole from the checkout, or whole from the snapshot."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock import (
    components,
    consumer_graph,
    families,
    jax,
    pytorch,
    stage_jobs,
    test_owners,
    tests,
    topology,
    wheel_tests,
)
from control_plane.model.catalog import CatalogEntry


class Part(Protocol):
    """A module that reads one of TheRock's tables."""

    SOURCE: str  # A checkout has this part if it has this file.

    def read(self, files: Files, known: Catalogs) -> Found:
        """Return catalogs and doubts, or raise InputError. `known` is what the earlier parts gave."""


# In the order in which they are read, by their names in the snapshot.
PARTS: dict[str, Part] = {
    "topology": topology,
    "stage_jobs": stage_jobs,
    "components": components,
    "consumer_graph": consumer_graph,
    "families": families,
    "tests": tests,
    "test_owners": test_owners,
    "pytorch": pytorch,
    "jax": jax,
    "wheel_tests": wheel_tests,
}

# These give the stages and the graph. The others are the tables of TheRock's scripts.
BUILD_PARTS = ("topology", "stage_jobs", "components", "consumer_graph")

# Only the script that control-plane replaces reads these, so TheRock may delete their files.
OPTIONAL_PARTS = ("wheel_tests",)

# These parts only mean something beside earlier ones. The function joins them, wherever each of them came from.
_JOINS = {"stage_jobs": stage_jobs.join, "consumer_graph": consumer_graph.join}

PartGetter = Callable[[str, Catalogs], Found]  # From a part's name, and what is known so far, to that part.


def joined_parts(names: Iterable[str], get_part: PartGetter) -> Found:
    """Return the catalogs and doubts of these parts."""
    known: dict[str, dict[str, CatalogEntry]] = {}
    doubts: list[str] = []
    for name in names:
        found = get_part(name, known)
        _add(found.catalogs, known)
        doubts += found.doubts
        if name in _JOINS:
            joined = _JOINS[name](known)
            for catalog, entries in joined.catalogs.items():
                known[catalog].update(entries)
            doubts += joined.doubts
    return Found(catalogs=known, doubts=doubts)


def _add(catalogs: Catalogs, known: dict[str, dict[str, CatalogEntry]]) -> None:
    """Add new catalogs. To one that an earlier part gave, add only further values of its entries."""
    for catalog, entries in catalogs.items():
        if catalog not in known:
            known[catalog] = dict(entries)
            continue
        for name in entries.keys() & known[catalog].keys():
            earlier = known[catalog][name]
            known[catalog][name] = replace(earlier, values={**earlier.values, **entries[name].values})
