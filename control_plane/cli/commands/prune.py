"""Lists the release files and dated releases that are older than the pack allows; --apply deletes them."""

from argparse import ArgumentParser, Namespace

from control_plane.cli import options
from control_plane.cli.write_options import add_write_options, connect
from control_plane.errors import InputError
from control_plane.maintenance.releases.prune import delete_old_releases
from control_plane.maintenance.steps import Report


def arguments(parser: ArgumentParser) -> None:
    add_write_options(parser)


def run(args: Namespace) -> int:
    rules = options.rules(args).retention
    if not rules:
        raise InputError("the pack has no [retention] table, so there is nothing to prune; add one")
    api = connect(args)
    report = Report(args.apply)
    delete_old_releases(api, args.repo, rules, report)
    return report.finish(args.format)
