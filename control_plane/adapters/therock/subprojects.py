"""Reads the consumer graph: which CMake subprojects are built from which."""

from collections.abc import Mapping
from pathlib import Path

from control_plane.common.files import read_data
from control_plane.errors import InputError, clip
from control_plane.model.catalog import Catalog
from control_plane.model.values import as_list

GRAPH_FILE = "test_tools/therock_consumer_graph.json"
MISSING = "subprojects-that-the-checkout-lacks"  # No pack has this component, so what reaches it affects everything.
_WIDER = "affects everything; run `control-plane check` in the checkout to see what to update"

Needs = Mapping[str, list[str]]


def read_needs(root: Path) -> Needs | None:
    """Return what each subproject is built from, or None if the checkout has no graph."""
    path = root / GRAPH_FILE
    if not path.is_file():
        return None
    data = read_data(path)
    try:
        needs: dict[str, list[str]] = {name.lower(): [] for name in data}
        for name, entry in data.items():
            if not isinstance(entry["consumers"], list):
                raise TypeError(name)
            for consumer in entry["consumers"]:
                needs.setdefault(consumer.lower(), []).append(name.lower())
    except (AttributeError, KeyError, TypeError):
        raise InputError(f"{path}: each subproject must have a list of consumers; generate the file again") from None
    return needs


def subprojects(components: Catalog) -> list[str]:
    """Return the components that the graph should list: those that say where they are built, even if nowhere."""
    if "in_graph" not in components.keys:
        return []
    built = (name for name, entry in components.entries.items() if "stage" in entry.values)
    return [name for name in built if components.value(name, "in_graph")]


def lacking_edges(components: Catalog, needs: Needs) -> dict[str, list[str]]:
    """Return the graph's edges that the pack neither has nor calls optional."""
    lacking = {}
    for name, found in needs.items():
        own = components.entries[name].values if name in components.entries else {}
        known = (*as_list(own.get("needs", ())), *as_list(own.get("optional_needs", ())))
        new = [need for need in found if need not in known]
        if new:
            lacking[name] = new
    return lacking


def checkout_needs(components: Catalog, root: Path, warnings: list[str]) -> dict[str, list[str]]:
    """Return the edges to add to the pack's. Where the two disagree on which subprojects exist, these widen the run."""
    known = subprojects(components)
    if not known:
        return {}
    try:
        needs = read_needs(root)
    except InputError:
        needs = {}  # A graph that cannot be read vouches for no subproject. `check` says what is wrong with it.
    if needs is None:
        return {}
    edges = lacking_edges(components, needs)
    missing = [name for name in known if name not in needs]
    if missing:
        edges[MISSING] = missing
    if not needs:
        warnings.append(f"{GRAPH_FILE} is empty or cannot be read, so a change that reaches a subproject {_WIDER}")
    elif missing:
        warnings.append(f"{GRAPH_FILE} lacks the subproject {missing[0]}, so a change that reaches it {_WIDER}")
    new = next((name for name in needs if name not in components.entries), "")
    if new:  # Its sources could lie in the folder of any other subproject.
        edges[new] = list(dict.fromkeys(edges.get(new, []) + known))
        warnings.append(f"the pack lacks the subproject {clip(new, 80)}, so a change to any subproject {_WIDER}")
    return edges
