"""Lists the release files and dated releases that are older than the pack allows; --apply deletes them."""

import datetime
from argparse import ArgumentParser, Namespace

from control_plane.cli import options
from control_plane.cli.write_options import add_write_options, connect
from control_plane.clients.github import Answer, GitHub
from control_plane.errors import InputError, ServiceError
from control_plane.maintenance.retention import Asset, Release, Retention, old_assets, old_releases, places
from control_plane.maintenance.steps import Report
from control_plane.model.base import parse


def arguments(parser: ArgumentParser) -> None:
    add_write_options(parser)


def run(args: Namespace) -> int:
    tables = options.rules(args).retention
    if not (rules := {name: parse(Retention, table, f"retention.{name}") for name, table in tables.items()}):
        raise InputError("the pack has no [retention] table, so there is nothing to prune; add one")
    api, url = connect(args), f"/repos/{args.repo}/releases"
    report, now = Report(args.apply), datetime.datetime.now(datetime.UTC)
    # Everything is listed before anything is deleted, since deleting shifts the pages.
    doomed = {}
    for name, rolling, releases in places(list(api.pages(Release, url)), rules):
        cutoff = now - datetime.timedelta(days=rules[name].days)
        assets = {release.id: list(api.pages(Asset, f"{url}/{release.id}/assets")) for release in releases}
        for asset in old_assets(assets[releases[0].id], cutoff) if rolling else ():
            what = f"delete the asset {asset.name} ({asset.time:%Y-%m-%d}) of {releases[0].tag_name}"
            doomed[f"{url}/assets/{asset.id}"] = (name, "delete-asset", args.repo, what)
        for release in () if rolling else old_releases(releases, assets, cutoff):
            what = f"delete the release {release.tag_name} ({release.time:%Y-%m-%d})"
            doomed[f"{url}/{release.id}"] = (name, "delete-release", args.repo, what)
    entries = {path: report.plan(*step) for path, step in doomed.items()}
    for path, entry in entries.items() if args.apply else ():
        try:
            _delete(api, path)
            entry["status"] = "done"
        except ServiceError as error:
            entry["status"] = "failed"
            report.errors.append(f"{error}; it is safe to run prune again")
            break
    return report.finish(args.format)


def _delete(api: GitHub, path: str) -> None:
    try:
        api.write("DELETE", path, "contents")
    except ServiceError as error:
        # 404 is the answer both for what is already gone and for what the token may not delete.
        if error.status != 404 or api.find(Answer, path) is not None:
            raise
