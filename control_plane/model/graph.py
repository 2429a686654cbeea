"""The one graph that components, stages and job groups share."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Generic, TypeVar

N = TypeVar("N", bound=Hashable)


class Cycle(Exception):
    """A graph that has to be put in order leads back to where it started."""

    def __init__(self, nodes: Sequence[object]) -> None:
        super().__init__(" -> ".join(map(str, nodes)))
        self.nodes = nodes


class Closure(dict[N, N | None]):
    """Every node that was reached, with the node it was reached from. A start was reached from None."""

    def path_to(self, node: N) -> list[N]:
        """Return the shortest way from a start to this node, which explains why it was reached."""
        path = [node]
        previous = self[node]
        while previous is not None:
            path.append(previous)
            previous = self[previous]
        return path[::-1]


class Graph(Generic[N]):
    """Nodes, each with the nodes that its edges lead to."""

    def __init__(self, edges: Mapping[N, Sequence[N]]) -> None:
        self.edges = edges

    def reversed(self) -> "Graph[N]":
        """Return the graph with every edge turned round."""
        edges: dict[N, list[N]] = {}
        for node, ends in self.edges.items():
            for end in ends:
                edges.setdefault(end, []).append(node)
        return Graph(edges)

    def neighbours(self, starts: Iterable[N]) -> list[N]:
        """Return the nodes that are one step away."""
        ends: list[N] = []
        for node in starts:
            ends += self.edges.get(node, ())
        return list(dict.fromkeys(ends))

    def closure(self, starts: Iterable[N]) -> Closure[N]:
        """Return the starts and everything that they lead to. Cycles are fine."""
        reached: Closure[N] = Closure(dict.fromkeys(starts))
        waiting = list(reached)
        for node in waiting:
            for end in self.edges.get(node, ()):
                if end not in reached:
                    reached[end] = node
                    waiting.append(end)
        return reached

    def order(self) -> list[N]:
        """Return the nodes in the order given, except that each comes after those that its edges lead to."""
        try:
            TopologicalSorter(self.edges).prepare()
        except CycleError as error:
            raise Cycle(error.args[1]) from None
        order: dict[N, None] = {}
        pending = list(reversed(list(self.edges)))
        while pending:
            waiting = [end for end in self.edges.get(pending[-1], ()) if end not in order]
            if waiting:
                pending += reversed(waiting)
            else:
                order[pending.pop()] = None
        return list(order)
