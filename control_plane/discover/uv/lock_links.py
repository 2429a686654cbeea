"""Finds the links that only a lock shows: dynamic requirements, and local packages beneath a registry's."""

from collections.abc import Collection, Iterator

from control_plane.discover.uv.lock import Lock
from control_plane.model.discovery import Link
from control_plane.model.graph import Graph


def lock_links(lock: Lock, members: Collection[str], stated: Collection[Link]) -> Iterator[Link]:
    """Yield a link from each part of a member to each local package that it reaches without passing another member.

    What a lock says of other packages holds only for its own members, so they are the users of every link. An edge
    that such a package's manifest has `stated` is left to that link, which explains it better.
    """
    parts = lock.local_parts()
    of_members = {node: part for node, part in parts.items() if part.component in members}

    others = {node: [edge.end for edge in edges] for node, edges in lock.edges.items() if node not in of_members}
    leads_to_local = Graph(others).reversed().closure(parts)
    ways = Graph({node: [end for end in ends if end in leads_to_local] for node, ends in others.items()})

    for start, user in of_members.items():
        first_steps = [edge.end for edge in lock.edges[start] if edge.end in leads_to_local]
        for node in [start, *ways.closure(first_steps)]:
            if node != start and node in of_members:
                continue
            for edge in lock.edges[node]:
                used = parts.get(edge.end)
                if used is None:
                    continue
                if node in parts and Link(user=parts[node], used=used, at=edge.at) in stated:
                    continue
                yield Link(user=user, used=used, at=edge.at)
