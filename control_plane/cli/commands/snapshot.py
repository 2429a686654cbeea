"""Reads TheRock's tables from a checkout, and stores them in the rule pack for dry runs that have no checkout."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.gather.rules import chosen_pack
from control_plane.maintenance.snapshot import refresh_snapshot
from control_plane.pack.read.folders import built_in_packs, find_folder
from control_plane.report.document import show


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "checkout", type=Path, nargs="?", default=Path(), metavar="DIR", help="a checkout of TheRock (default: here)"
    )


def run(args: Namespace) -> int:
    pack = find_folder(chosen_pack(args.rules, args.environment), Path(), built_in_packs())
    path = refresh_snapshot(pack, args.checkout)
    show([f"wrote {os.path.relpath(path)}"])
    return 0
