"""Lists the release files and dated releases that are older than the pack allows; --apply deletes them."""

import datetime
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from control_plane.cli import options
from control_plane.cli.write_options import add_write_options, connect
from control_plane.clients.github import Answer, GitHub
from control_plane.errors import InputError, ServiceError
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


def arguments(parser: ArgumentParser) -> None:
    add_write_options(parser)


def run(args: Namespace) -> int:
    rules = options.rules(args).retention
    if not rules:
        raise InputError("the pack has no [retention] table, so there is nothing to prune; add one")
    api = connect(args)
    report = Report(args.apply)
    # Everything is listed before anything is deleted, since deleting shifts the pages.
    entries = {}
    for deletion in _deletions(api, f"/repos/{args.repo}/releases", rules):
        entries[deletion.path] = report.plan(deletion.table, deletion.action, args.repo, deletion.description)
    for path, entry in entries.items() if args.apply else ():
        try:
            _delete(api, path)
            entry["status"] = "done"
        except ServiceError as error:
            entry["status"] = "failed"
            report.errors.append(f"{error}; it is safe to run prune again")
            break
    return report.finish(args.format)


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
