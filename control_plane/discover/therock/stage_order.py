"""Tells which stages are built before which."""

from collections.abc import Mapping, Sequence

from control_plane.model.catalog import CatalogEntry
from control_plane.model.graph import Graph
from control_plane.model.values import as_list


class StageOrder:
    """The stages, by what each needs."""

    def __init__(self, stages: Mapping[str, CatalogEntry]) -> None:
        self._stages = stages
        self._needs = Graph({name: as_list(stage.values["needs"]) for name, stage in stages.items()})
        self._before = {name: self._needs.closure(needs) for name, needs in self._needs.edges.items()}

    def allows_edge(self, of_user: Sequence[str], of_used: Sequence[str]) -> bool:
        """Tell whether a subproject of some stages can use one of others. It cannot if all those come after it."""
        if not of_user or not of_used:
            return True
        return any(user not in self._before.get(used, ()) for user in of_user for used in of_used)

    def first_on(self, platform: str) -> str:
        """Return a platform's first stage, or empty text if it has none."""
        return next((name for name in self._needs.order() if platform in self._stages[name].platforms), "")
