"""Which release assets and dated releases are past their age. Pure."""

import datetime
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import AwareDatetime

from control_plane.clients.github import Answer
from control_plane.maintenance.releases.asset_names import (
    is_build,
    is_pointer,
    lasting_words,
    version_numbers,
    wheel_version,
)
from control_plane.maintenance.releases.series import series_by_name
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
    every_series = _in_series(whole)
    kept = []
    for series in every_series:
        kept += _last_builds(series)
    builds = [[asset for asset in series if asset.usable] for series in every_series]
    last_files = [asset for series in every_series for asset in _last_files(series)]
    for time in {asset.time for asset in last_files if is_pointer(asset.name)}:
        kept += _builds_pointed_to(builds, time)
    return kept


def _in_series(assets: Sequence[Asset]) -> list[list[Asset]]:
    """Sort files into series. They are given oldest first, and stay so."""
    series_of = series_by_name([asset.name for asset in assets])
    found: dict[Hashable, list[Asset]] = defaultdict(list)
    for asset in assets:
        found[series_of[asset.name]].append(asset)
    return list(found.values())


def _last_files(series: Sequence[Asset]) -> list[Asset]:
    """Return the newest file of a series. If that is a backport, return the highest version too."""
    newest = series[-1]
    highest = max(reversed(series), key=lambda asset: asset.version)
    if newest.version and newest.version < highest.version:
        return [newest, highest]
    return [newest]


def _last_builds(series: Sequence[Asset]) -> list[Asset]:
    """Return the last files of a series, and those that came with them."""
    last_files = _last_files(series)
    return [asset for asset in series if any(_same_build(asset, last) for last in last_files)]


def _builds_pointed_to(every_series: Sequence[Sequence[Asset]], time: datetime.datetime) -> list[Asset]:
    """Return the builds that a pointer of this time may name: those that came with it, and the last before them.

    latest.yml may name an older build than beta.yml does, and may be uploaded days after it.
    """
    named = []
    for series in every_series:
        until_then = [build for build in series if build.time < time + _ONE_BUILD]
        named += until_then[-1:]
        named += [build for build in until_then if time - build.time < _ONE_BUILD]
    return named


def _same_build(asset: Asset, newest: Asset) -> bool:
    """Say whether two files of a series came together. They may differ in a number that names a platform."""
    same_version = wheel_version(asset.name) == wheel_version(newest.name)
    return same_version and abs(newest.time - asset.time) < _ONE_BUILD


def old_releases(releases: Sequence[Release], cutoff: datetime.datetime) -> list[Release]:
    """Return the dated releases that can go. A release is as old as the last thing that was added to it."""
    published = sorted(releases, key=lambda release: (release.time, release.tag_name))
    # nightly-linux-20261101 and nightly-macos-20261101 may hold files of one name.
    by_tag: dict[str, list[Release]] = defaultdict(list)
    for release in published:
        by_tag[lasting_words(release.tag_name)].append(release)
    kept: set[int] = set()
    for alike in by_tag.values():
        # A late upload may be the newest build or a repair of an old one, so the newest by either order stays.
        touched = sorted(alike, key=lambda release: release.last_touched)
        kept |= _with_newest_builds(alike) | _with_newest_builds(touched)
    return [release for release in published if release.last_touched < cutoff and release.id not in kept]


def _with_newest_builds(releases: Sequence[Release]) -> set[int]:
    """Return the ids of the releases to keep, which are given oldest first.

    Nothing says which file is the product, so the newest of each series stays: an archive of logs, or a build for
    another platform, never takes the place of the last build. With no usable build, the nearest thing to one stays.
    """
    assets = [asset for release in releases for asset in release.assets]
    if not any(asset.usable for asset in assets):
        return {max(reversed(releases), key=_nearness_to_a_build).id}
    holders = {asset.id: release.id for release in releases for asset in release.assets}
    builds = [asset for asset in assets if asset.usable]
    # A pointer counts only beside a build, since a failed run may leave notes and nothing else.
    with_builds = {holders[build.id] for build in builds}
    pointers = [
        asset for asset in assets if asset.whole and is_pointer(asset.name) and holders[asset.id] in with_builds
    ]
    kept: set[int] = set()
    for series in (*_in_series(builds), *_in_series(pointers)):
        last_files = _last_files(series)
        kept.update(holders[asset.id] for asset in last_files)
        kept.update(holders[asset.id] for asset in _last_builds(series) if _is_other_platform(asset, last_files))
    return kept


def _is_other_platform(asset: Asset, last_files: Sequence[Asset]) -> bool:
    """Tell whether a file that came with the last of its series may be more than an earlier try at it."""
    return all(asset.name != last.name for last in last_files)


def _nearness_to_a_build(release: Release) -> tuple[bool, ...]:
    return max(((asset.whole, is_build(asset.name)) for asset in release.assets), default=())
