"""Makes catalog entries from what TheRock's tables say for each platform."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field

from control_plane.model.catalog import CatalogEntry
from control_plane.model.location import Location
from control_plane.model.values import Value

Platform = Literal["linux", "windows"]
PLATFORMS: tuple[Platform, ...] = ("linux", "windows")

# A name reaches labels, lists, file names and commands, where a space, a comma or a quote would break it.
Name = Annotated[str, Field(strict=True, pattern=r"^[A-Za-z0-9][A-Za-z0-9_./+-]*$", max_length=100)]
Text = Annotated[str, Field(strict=True, pattern=r"^[ -~]*$", max_length=1000)]


def entry_from(values_by_platform: Mapping[str, Mapping[str, Value]], at: Location) -> CatalogEntry:
    """Return an entry that exists on the given platforms. A value that they all have becomes the entry's own."""
    first, *others = values_by_platform.values()
    shared = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    by_platform = {}
    for platform, values in values_by_platform.items():
        own = {key: value for key, value in values.items() if key not in shared}
        if own:
            by_platform[platform] = own
    platforms = tuple(platform for platform in PLATFORMS if platform in values_by_platform)
    return CatalogEntry(values=shared, platforms=platforms, by_platform=by_platform, at=at)


def values_on(entry: CatalogEntry, platform: str) -> Mapping[str, Value]:
    """Return all that an entry says for one platform."""
    return {**entry.values, **entry.by_platform.get(platform, {})}
