"""Which release assets and dated releases are past their age. Pure."""

import datetime
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import AwareDatetime

from control_plane.clients.github import Answer
from control_plane.maintenance.releases.asset_names import (
    is_build,
    is_pointer,
    series_of,
    version_numbers,
    wheel_version,
)
from control_plane.model.retention import Retention
from control_plane.model.values import regex

_ONE_BUILD = datetime.timedelta(hours=12)  # How far apart the uploads of one build may be.


class Asset(Answer):
    id: int
    name: str
    state: str = "uploaded"
    size: int | None = None
    created_at: AwareDatetime
    updated_at: AwareDatetime | None = None

    @property
    def time(self) -> datetime.datetime:
        return max(self.created_at, self.updated_at or self.created_at)

    @property
    def whole(self) -> bool:
        return self.state == "uploaded" and self.size != 0

    @property
    def usable(self) -> bool:
        return self.whole and is_build(self.name)

    @cached_property
    def series(self) -> str:
        return series_of(self.name)

    @cached_property
    def version(self) -> tuple[int, ...]:
        return version_numbers(self.name)


class Release(Answer):
    id: int
    tag_name: str
    draft: bool = False
    created_at: AwareDatetime  # The date of the tagged commit, which can be far older than the release.
    published_at: AwareDatetime | None = None
    assets: list[Asset]

    @property
    def time(self) -> datetime.datetime:
        return self.published_at or self.created_at

    @property
    def last_touched(self) -> datetime.datetime:
        return max([self.time, *(asset.time for asset in self.assets)])


@dataclass(frozen=True, kw_only=True)
class Group:
    """Releases that the same tables cover."""

    table: str  # The one that keeps them longest.
    is_rolling: bool
    releases: Sequence[Release]


def groups_of(releases: Sequence[Release], rules: Mapping[str, Retention]) -> list[Group]:
    """Group releases by the tables that cover them."""
    covered = defaultdict(list)
    for release in {release.id: release for release in releases if not release.draft}.values():
        # One table's pattern may match another's rolling tag.
        rolling = [name for name, rule in rules.items() if rule.rolling_tag == release.tag_name]
        dated = [name for name, rule in rules.items() if regex(rule.dated_tags).fullmatch(release.tag_name)]
        if rolling or dated:
            covered[tuple(rolling or dated), bool(rolling)].append(release)
    return [
        Group(table=max(names, key=lambda name: rules[name].days), is_rolling=is_rolling, releases=own)
        for (names, is_rolling), own in covered.items()
    ]


def old_assets(assets: Sequence[Asset], cutoff: datetime.datetime) -> list[Asset]:
    """Return the files of a rolling release that can go."""
    names = {asset.name for asset in assets}
    # A checksum or a signature shares the fate of the file that it is named after.
    alone = [asset for asset in assets if asset.usable or names.isdisjoint(_stems(asset.name))]
    kept = {asset.name for asset in _assets_in_use(alone)}
    return [asset for asset in assets if asset.time < cutoff and kept.isdisjoint([asset.name, *_stems(asset.name)])]


def _stems(name: str) -> list[str]:
    """List the names that this one adds suffixes to: `a` and `a.zip` for `a.zip.sig`."""
    return [name[:index] for index, character in enumerate(name) if character == "."]


def _assets_in_use(assets: Sequence[Asset]) -> list[Asset]:
    """Return the last files of each series with the rest of their builds, and the builds that pointers may name."""
    ordered = sorted(assets, key=lambda asset: (asset.time, asset.id))
    whole = [asset for asset in ordered if asset.whole]
    if not whole:
        return ordered[-1:]
    last = _last_of_each_series(whole)
    kept = [asset for asset in whole if any(_same_build(asset, own) for own in last[asset.series])]
    builds = [asset for asset in whole if asset.usable]
    pointer_times = {asset.time for own in last.values() for asset in own if is_pointer(asset.name)}
    for time in pointer_times:
        kept += _builds_pointed_to(builds, time)
    return kept


def _last_of_each_series(assets: Sequence[Asset]) -> dict[str, list[Asset]]:
    """Return the newest file of each series, given oldest first. A backport leaves the highest version beside it."""
    newest = {asset.series: asset for asset in assets}
    highest = {asset.series: asset for asset in sorted(assets, key=lambda asset: asset.version)}
    last = {series: [asset] for series, asset in newest.items()}
    for series, asset in newest.items():
        if asset.version and asset.version < highest[series].version:
            last[series].append(highest[series])
    return last


def _builds_pointed_to(builds: Sequence[Asset], time: datetime.datetime) -> list[Asset]:
    """Return the builds that a pointer of this time may name: those that came with it, and the last before them.

    latest.yml may name an older build than beta.yml does, and may be uploaded days after it.
    """
    with_it = [build for build in builds if abs(build.time - time) < _ONE_BUILD]
    until_then = {build.series: build for build in builds if build.time < time + _ONE_BUILD}
    return [*with_it, *until_then.values()]


def _same_build(asset: Asset, newest: Asset) -> bool:
    """Say whether two files of a series came together. They may differ in a number that names a platform."""
    same_version = wheel_version(asset.name) == wheel_version(newest.name)
    return same_version and abs(newest.time - asset.time) < _ONE_BUILD


def old_releases(releases: Sequence[Release], cutoff: datetime.datetime) -> list[Release]:
    """Return the dated releases that can go. A release is as old as the last thing that was added to it."""
    published = sorted(releases, key=lambda release: (release.time, release.tag_name))
    # A late upload may be the newest build or a repair of an old one, so the newest by either order stays.
    touched = sorted(published, key=lambda release: release.last_touched)
    kept = _with_newest_builds(published) | _with_newest_builds(touched)
    return [release for release in published if release.last_touched < cutoff and release.id not in kept]


def _with_newest_builds(releases: Sequence[Release]) -> set[int]:
    """Return the ids of the releases to keep, which are given oldest first.

    Nothing says which file is the product, so the newest of each series stays: an archive of logs, or a build for
    another platform, never takes the place of the last build. With no usable build, the nearest thing to one stays.
    """
    builds = [asset for release in releases for asset in release.assets if asset.usable]
    holders = {asset.id: release.id for release in releases for asset in release.assets}
    if builds:
        return {holders[asset.id] for own in _last_of_each_series(builds).values() for asset in own}
    return {max(reversed(releases), key=_nearness_to_a_build).id}


def _nearness_to_a_build(release: Release) -> tuple[bool, ...]:
    return max(((asset.whole, is_build(asset.name)) for asset in release.assets), default=())
