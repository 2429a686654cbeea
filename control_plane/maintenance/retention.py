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
    def file_type(self) -> str:
        found = re.search(r"\.[a-z]{1,8}\d?$", self.name.lower())
        return found[0] if found else ""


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
    """The newest build stays, with its other wheels and the files named after them, such as checksums."""
    ordered = sorted(assets, key=lambda asset: (asset.time, asset.id))
    newest = [ordered[index] for index in _newest_builds([[asset] for asset in ordered])]
    kept = tuple(f"{asset.name}." for asset in assets if any(_same_build(asset, other) for other in newest))
    return [asset for asset in assets if asset.time < cutoff and not f"{asset.name}.".startswith(kept)]


def old_releases(
    releases: Sequence[Release], assets: Mapping[int, Sequence[Asset]], cutoff: datetime.datetime
) -> list[Release]:
    """`assets` holds each release's files, by its id. The release with the newest build stays."""
    ordered = sorted(releases, key=lambda release: (release.time, release.tag_name))
    kept = _newest_builds([assets[release.id] for release in ordered])
    return [release for index, release in enumerate(ordered) if release.time < cutoff and index not in kept]


def _newest_builds(uploads: Sequence[Sequence[Asset]]) -> set[int]:
    """The positions of the uploads to keep, which are given oldest first.

    Nothing says which type of file is the product, so the newest of each type stays: an archive of logs never takes
    the place of the last wheel. With no usable build at all, the nearest thing to one stays.
    """
    newest = {
        asset.file_type: index
        for index, upload in enumerate(uploads)
        for asset in upload
        if asset.whole and asset.named_as_build
    }
    ranks = [((asset.whole, asset.named_as_build), index) for index, upload in enumerate(uploads) for asset in upload]
    return set(newest.values()) or ({max(ranks, default=(None, len(uploads) - 1))[1]} if uploads else set())


def _same_build(asset: Asset, other: Asset) -> bool:
    """One build may make a wheel for each Python or package: they share a version, and arrive within a day."""
    first, second = (re.fullmatch(r"[^-]+-([^-]+)(-[^-]+){3,4}\.whl", file.name) for file in (asset, other))
    close = abs(asset.time - other.time) < datetime.timedelta(days=1)
    return asset == other or bool(first and second and first[1] == second[1] and close)
