"""Compiles a component's `except`: the other components whose files it lacks."""

from fnmatch import fnmatchcase

from control_plane.errors import unknown
from control_plane.model.catalog import Catalog
from control_plane.model.discovery import Discovery
from control_plane.model.values import as_list
from control_plane.pack.read.node import Node


def read_excepted(component: Node, components: Catalog, discovery: Discovery) -> frozenset[str]:
    """Return the components that `except` names. Those with an `except` of their own take no file from another."""
    written = as_list(components.value(component.name, "except"))
    if not written:
        return frozenset()
    node = component["except"] or component  # It may have the key from a component that it is `like`.
    if not components.value(component.name, "paths"):
        node.fail("It takes files out of the component's `paths`, so give it those. It answers for all that is left.")

    plain = [name for name in components.entries if not components.value(name, "except")]
    excepted = set()
    for text in written:
        named = [name for name in plain if name == text or fnmatchcase(name, text)]
        if not named and text in components.entries:
            node.fail(f"{text} has an `except` of its own, so it takes no file from another component. Remove it.")
        if not named and not discovery.doubts:  # A file that cannot be read may hide the member.
            node.fail(unknown("component", text, plain))
        excepted.update(named)
    return frozenset(excepted)
