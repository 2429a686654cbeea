"""Puts job groups, stages or catalog entries in the order in which they need each other."""

from control_plane.model.graph import Cycle, Graph
from control_plane.pack.compile.symbols import MAX_DEPTH
from control_plane.pack.read.node import Node


def in_order(graph: Graph[str], table: Node, noun: str) -> list[str]:
    """Return the names, each after those that it needs. Refuse a cycle, and a chain that is too long."""
    try:
        order = graph.order()
    except Cycle as cycle:
        first = str(cycle.nodes[0])
        table[first].fail(f"These {noun} form a cycle: {cycle}. Remove one of its links.")

    chain_lengths: dict[str, int] = {}
    for name in order:
        before = [chain_lengths[needed] for needed in graph.edges[name]]
        chain_lengths[name] = max(before, default=0) + 1
        if chain_lengths[name] > MAX_DEPTH:
            table[name].fail(f"It ends a chain of more than {MAX_DEPTH} {noun}. Shorten the chain.")
    return order
