"""Reads TheRock's tables from a checkout, and stores them in the rule pack for dry runs that have no checkout."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.discover.files import WorkingFiles
from control_plane.discover.therock.snapshot import FILE_NAME, snapshot_text
from control_plane.errors import InputError
from control_plane.pack.read.folders import built_in_packs
from control_plane.report.document import show
from control_plane.workflow.generate.files import write_whole


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "checkout", type=Path, nargs="?", default=Path(), metavar="DIR", help="a checkout of TheRock (default: here)"
    )


def run(args: Namespace) -> int:
    try:
        text = snapshot_text(WorkingFiles(args.checkout))
    except InputError as error:
        raise InputError(f"No snapshot is taken of {args.checkout.resolve()}. {error}") from None
    path = built_in_packs() / "therock" / FILE_NAME
    write_whole(path, text)
    show([f"wrote {path}"])
    return 0
