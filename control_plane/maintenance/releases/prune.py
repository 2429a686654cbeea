"""Lists what the retention rules no longer keep in a repository, and deletes it."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from control_plane.clients.github import Answer, GitHub
from control_plane.errors import ServiceError
from control_plane.maintenance.releases.retention import Release, groups_of, old_assets, old_releases
from control_plane.maintenance.steps import Report
from control_plane.model.retention import Retention

RELEASES_PER_PAGE = 30  # Each comes with all its assets, so a page of 100 can be too slow.


@dataclass(frozen=True, kw_only=True)
class _Deletion:
    path: str
    table: str
    action: str
    description: str


def delete_old_releases(api: GitHub, repository: str, rules: Mapping[str, Retention], report: Report) -> None:
    """Add each deletion to the report and, if that is applying, carry them out up to the first failure."""
    # Everything is listed before anything is deleted, since deleting shifts the pages.
    entries = {}
    for deletion in _deletions(api, f"/repos/{repository}/releases", rules):
        entries[deletion.path] = report.plan(deletion.table, deletion.action, repository, deletion.description)
    if not report.applying:
        return
    for path, entry in entries.items():
        try:
            _delete(api, path)
        except ServiceError as error:
            entry["status"] = "failed"
            report.errors.append(f"{error}; it is safe to run prune again")
            return
        entry["status"] = "done"


def _deletions(api: GitHub, url: str, rules: Mapping[str, Retention]) -> Iterator[_Deletion]:
    now = datetime.datetime.now(datetime.UTC)
    for group in groups_of(list(api.pages(Release, url, per_page=RELEASES_PER_PAGE)), rules):
        cutoff = now - datetime.timedelta(days=rules[group.table].days)
        if group.is_rolling:
            release = group.releases[0]
            for asset in old_assets(release.assets, cutoff):
                what = f"delete the asset {asset.name} ({asset.time:%Y-%m-%d}) of {release.tag_name}"
                path = f"{url}/assets/{asset.id}"
                yield _Deletion(path=path, table=group.table, action="delete-asset", description=what)
        else:
            for release in old_releases(group.releases, cutoff):
                what = f"delete the release {release.tag_name} ({release.time:%Y-%m-%d})"
                yield _Deletion(
                    path=f"{url}/{release.id}", table=group.table, action="delete-release", description=what
                )


def _delete(api: GitHub, path: str) -> None:
    try:
        api.write("DELETE", path, "contents")
    except ServiceError as error:
        # 404 is the answer both for what is already gone and for what the token may not delete.
        if error.status != 404 or api.find(Answer, path) is not None:
            raise
