"""Which release assets and dated releases are past their age. Pure."""

import datetime
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pydantic import AwareDatetime, Field

from control_plane.clients.github import Answer
from control_plane.model.base import Model
from control_plane.model.values import regex

# Checksums, signatures, listings and notes: files that describe a build.
_NOT_A_BUILD = re.compile(
    r"(^|[._-])((sha\d*|md5|b2|b3|blake\w*|check)(sums?)?|readme|license|changelog)$"
    r"|\.(asc|sig|minisig|sigstore|pem|crt|metadata|jsonl?|ya?ml|xml|html?|md|txt|log|spdx|sbom)$"
)
_WHEEL = re.compile(r"(?P<project>[^-]+)-(?P<version>[^-+]+)[^-]*(?:-\d+(?P<build>[^-]*))?(?P<tags>(?:-[^-]+){3})\.whl")
# A word of a file's name that changes from build to build: a hash, or part of a version or a date.
_MARKS = "v|r|a|b|rc|pre|dev|post|alpha|beta|build|rev|run"
_CHANGING_WORD = re.compile(rf"(g|git)?[0-9a-f]{{7,}}|({_MARKS})?\d+([a-z]{{1,5}}\d+)*z?|rc|dev|alpha|beta|v|")
_ONE_BUILD = datetime.timedelta(hours=12)  # How far apart the uploads of one build may be.


class Retention(Model):
    """One table under `retention` in the pack."""

    rolling_tag: str
    dated_tags: str  # A regular expression for the whole tag.
    days: int = Field(ge=1, le=36500)


class Release(Answer):
    id: int
    tag_name: str
    draft: bool = False
    created_at: AwareDatetime  # The date of the tagged commit, which can be far older than the release.
    published_at: AwareDatetime | None = None

    @property
    def time(self) -> datetime.datetime:
        return self.published_at or self.created_at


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
    def named_as_build(self) -> bool:
        return not _NOT_A_BUILD.search(self.name.lower())

    @property
    def usable(self) -> bool:
        return self.whole and self.named_as_build

    @property
    def series(self) -> str:
        """What the name has in common with other builds of the same thing: all but versions, dates and hashes."""
        name = self.name.lower()
        if name.endswith(".whl"):
            wheel = _WHEEL.fullmatch(name)
            return f"{wheel['project']}-{_lasting(wheel['build'] or '')}{wheel['tags']}.whl" if wheel else ".whl"
        return _lasting(name)


def _lasting(name: str) -> str:
    """A number that is part of a word, as in `arm64` or `cp312`, names a platform and stays."""
    words = re.split(r"[^a-z0-9]", re.sub(r"\d+(\.\d+)+", ".0", name.replace("x86_64", "x64")))
    return " ".join(re.sub(r"\d{6,}", "", word) for word in words if not _CHANGING_WORD.fullmatch(word))


def places(releases: Sequence[Release], rules: Mapping[str, Retention]) -> list[tuple[str, bool, list[Release]]]:
    """Groups releases by the tables that cover them.

    Each group comes with the name of the table that keeps it longest, and whether it is a rolling release.
    """
    groups = defaultdict(list)
    for release in {release.id: release for release in releases if not release.draft}.values():
        # One table's pattern may match another's rolling tag.
        rolling = [name for name, rule in rules.items() if rule.rolling_tag == release.tag_name]
        dated = [name for name, rule in rules.items() if regex(rule.dated_tags).fullmatch(release.tag_name)]
        if rolling or dated:
            groups[tuple(rolling or dated), bool(rolling)].append(release)
    return [
        (max(names, key=lambda name: rules[name].days), rolling, group) for (names, rolling), group in groups.items()
    ]


def old_assets(assets: Sequence[Asset], cutoff: datetime.datetime) -> list[Asset]:
    """The newest build of each series stays, with the files named after it, such as checksums."""
    ordered = sorted(assets, key=lambda asset: (asset.time, asset.id))
    newest = {ordered[index].series: ordered[index] for index in _newest_builds([[asset] for asset in ordered])}
    kept = tuple(f"{asset.name}." for asset in assets if _same_build(asset, newest.get(asset.series)))
    return [asset for asset in assets if asset.time < cutoff and not f"{asset.name}.".startswith(kept)]


def old_releases(
    releases: Sequence[Release], assets: Mapping[int, Sequence[Asset]], cutoff: datetime.datetime
) -> list[Release]:
    """`assets` holds each release's files, by its id. A release is as old as the last thing that was added to it."""
    touched = {release.id: max([release.time, *(asset.time for asset in assets[release.id])]) for release in releases}
    published = sorted(releases, key=lambda release: (release.time, release.tag_name))
    # A late upload may be the newest build or a repair of an old one, so the newest by either order stays.
    orders = (published, sorted(published, key=lambda release: touched[release.id]))
    kept = {order[index].id for order in orders for index in _newest_builds([assets[each.id] for each in order])}
    return [release for release in published if touched[release.id] < cutoff and release.id not in kept]


def _newest_builds(uploads: Sequence[Sequence[Asset]]) -> set[int]:
    """The positions of the uploads to keep, which are given oldest first.

    Nothing says which file is the product, so the newest of each series stays: an archive of logs, or a build for
    another platform, never takes the place of the last build. With no usable build, the nearest thing to one stays.
    """
    newest = {asset.series: index for index, upload in enumerate(uploads) for asset in upload if asset.usable}
    ranks = [((asset.whole, asset.named_as_build), index) for index, upload in enumerate(uploads) for asset in upload]
    return set(newest.values()) or ({max(ranks, default=(None, len(uploads) - 1))[1]} if uploads else set())


def _same_build(asset: Asset, newest: Asset | None) -> bool:
    """A number that looks like a version may name a platform, as in `ubuntu-24.04`. Only a wheel's name says which."""
    if newest is None or asset == newest:
        return asset == newest
    versions = {wheel and wheel["version"] for wheel in (_WHEEL.fullmatch(file.name) for file in (asset, newest))}
    return asset.usable and len(versions) == 1 and newest.time - asset.time < _ONE_BUILD
