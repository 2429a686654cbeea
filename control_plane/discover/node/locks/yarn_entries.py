"""Resolves the ranges in a Yarn lock to its entries. The lock holds them as they were before the root adjusted them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from control_plane.discover.node.locks.model import Edge
from control_plane.discover.node.settings import Adjustment, Kind, Settings
from control_plane.discover.node.specifiers import split_name


@dataclass(frozen=True, kw_only=True)
class Request:
    """A name and a range for which a lock has an entry."""

    name: str
    range: str
    key: str  # That of the entry's package.
    asker: str = ""  # If the range holds a relative path, the key of the package that the path starts from.


class Resolver:
    """Finds the entries that a package's dependencies may mean. Where that is not certain, it gives all that fit."""

    def __init__(self, requests: Iterable[Request], settings: Settings) -> None:
        self._settings = settings
        self._requests: dict[str, dict[str, list[Request]]] = {}  # By name, then by range.
        for request in requests:
            ranges = self._requests.setdefault(request.name, {})
            ranges.setdefault(_plain(request.range), []).append(request)
        self._overrides: dict[str, list[Adjustment]] = {}  # By the name that each redirects.
        self._extensions: dict[str, list[Adjustment]] = {}
        for adjustment in settings.adjustments:
            by_name = self._extensions if adjustment.kind == Kind.EXTENSION else self._overrides
            by_name.setdefault(adjustment.target, []).append(adjustment)

    def edges(self, asker: str, asker_name: str, dependencies: Iterable[tuple[str, str]]) -> list[Edge]:
        """Return the edges of the package with this key and name. A dependency with no entry gives none."""
        wanted = list(dependencies)
        for extension in self._extensions.get(asker_name, ()):
            added: Mapping[str, str] = extension.value.get("dependencies") or {}
            wanted += added.items()
        edges = []
        for name, written in wanted:
            requests = self._requests_for(name, written, asker_name)
            own = [request for request in requests if request.asker == asker]
            edges += [Edge(name, request.key) for request in own or requests]
        return list(dict.fromkeys(edges))

    def _requests_for(self, name: str, written: str, asker_name: str) -> list[Request]:
        by_range = self._requests.get(name, {})
        asked = _plain(self._settings.specifier_meant(name, written))
        ranges = [asked]
        for override in self._overrides.get(name, ()):
            if _may_apply(override, asked, asker_name):
                ranges.append(_plain(self._settings.specifier_meant(name, override.value)))
        requests = [request for wanted in ranges for request in by_range.get(wanted, ())]
        if requests:
            return requests
        return [request for same_range in by_range.values() for request in same_range]


def _may_apply(override: Adjustment, asked: str, asker_name: str) -> bool:
    selected = _plain(split_name(override.steps[-1])[1])
    if selected and selected != asked:
        return False
    return len(override.steps) == 1 or split_name(override.steps[-2])[0] == asker_name


def _plain(written_range: str) -> str:
    return written_range.removeprefix("npm:")
