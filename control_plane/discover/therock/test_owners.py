"""Reads which tests a change to each subproject calls for, as far as TheRock says so."""

from collections.abc import Mapping

from pydantic import StrictInt

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.entries import PLATFORMS
from control_plane.model.base import Model, parse
from control_plane.model.catalog import COMPONENTS, CatalogEntry
from control_plane.model.location import Location
from control_plane.model.values import Value, as_list

SOURCE = "test_tools/test_policies.toml"


class _Policy(Model):
    test_include: list[str] = []
    # These two can only narrow the tests. A plan tests all that is built from a change, so it does not use them.
    level: StrictInt = 4
    test_exclude: list[str] = []


class _Policies(Model):
    component: dict[str, _Policy] = {}


def read(files: Files, known: Catalogs) -> Found:
    """Return the keys `tests`, `also_tests` and `also_tests_of` of the subprojects that have any."""
    written = parse(_Policies, files.toml(SOURCE), SOURCE).component
    policies = {name.lower(): policy for name, policy in written.items()}
    subprojects = known[COMPONENTS]
    tests = _tests_by_subproject(known["tests"])
    entries = {}
    for name in subprojects:
        included = [other.lower() for other in policies.get(name, _Policy()).test_include]
        also_tests = []
        for other in included:
            also_tests += tests.get(_plain(other), [])
        lists = {
            "tests": tests.get(_plain(name), []),
            "also_tests": also_tests,
            "also_tests_of": [other for other in included if other in subprojects],
        }
        values: dict[str, Value] = {key: tuple(dict.fromkeys(items)) for key, items in lists.items() if items}
        if values:
            at = Location(file=SOURCE, keys=("component", name))
            entries[name] = CatalogEntry(values=values, platforms=PLATFORMS, at=at)
    return Found(catalogs={COMPONENTS: entries})


def _tests_by_subproject(tests: Mapping[str, CatalogEntry]) -> dict[str, list[str]]:
    """Return the tests that each name means: the test of that name, or the members of the group of that name."""
    by_name: dict[str, list[str]] = {}
    for name, entry in tests.items():
        members = as_list(entry.values.get("stands_for", name))
        by_name.setdefault(_plain(name), []).extend(members)
    return by_name


def _plain(name: str) -> str:
    """Return a name as it is compared. The test `hipdnn-samples` is that of the subproject `hipdnn_samples`."""
    return name.lower().replace("_", "-")
