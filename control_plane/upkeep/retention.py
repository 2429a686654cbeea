"""Which release assets and dated releases are past their age. Pure."""

import datetime
from collections.abc import Collection, Sequence

from pydantic import AwareDatetime, Field

from control_plane.engine.model import Model
from control_plane.engine.values import regex
from control_plane.sources.github import Answer


class Retention(Model):
    """One table under `retention` in the pack."""

    rolling_tag: str
    dated_tags: str  # A regular expression for the whole tag.
    days: int = Field(ge=1, le=36500)

    def cutoff(self, now: datetime.datetime) -> datetime.datetime:
        return now - datetime.timedelta(days=self.days)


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
    created_at: AwareDatetime
    updated_at: AwareDatetime | None = None

    @property
    def time(self) -> datetime.datetime:
        return max(self.created_at, self.updated_at or self.created_at)


def old_assets(assets: Sequence[Asset], rule: Retention, now: datetime.datetime) -> list[Asset]:
    """A broken upload does not count as the newest asset, which always stays."""
    newest = max(assets, key=lambda asset: (asset.state == "uploaded", asset.time, asset.id), default=None)
    return [asset for asset in assets if asset.time < rule.cutoff(now) and asset != newest]


def old_releases(
    releases: Sequence[Release], rule: Retention, now: datetime.datetime, rolling_tags: Collection[str]
) -> list[Release]:
    """`rolling_tags` are those of every table, since one table's pattern may match another's tag."""
    dated = [
        release
        for release in releases
        if regex(rule.dated_tags).fullmatch(release.tag_name)
        and release.tag_name not in rolling_tags
        and not release.draft
    ]
    newest = max(dated, key=lambda release: (release.time, release.tag_name), default=None)
    return [release for release in dated if release.time < rule.cutoff(now) and release != newest]
