"""Writes a starter rule pack, with fixtures and a workflow. With --rules, it copies that built-in pack instead.

In a Cargo, Node, uv or Go workspace, the pack tests each member that a change affects.
"""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.errors import InputError, unknown
from control_plane.gather.rules import OWN_PACK
from control_plane.pack.read.folders import built_in_packs
from control_plane.report.document import show
from control_plane.workflow.generate.address import NO_ADDRESS, UNKNOWN, choose_address
from control_plane.workflow.new_pack import STARTER, NewPack, copy_of, starter_pack, write_pack


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(OWN_PACK), metavar="DIR", help=f"where (default: {OWN_PACK})"
    )
    parser.add_argument(
        "--action", metavar="REF", help="the Action, as OWNER/REPO@COMMIT (default: where this was installed from)"
    )


def run(args: Namespace) -> int:
    source = (args.rules or STARTER).lower()
    built_in = sorted(path.name for path in built_in_packs().iterdir() if path.is_dir())
    if source not in built_in:
        raise InputError(f"--rules: {unknown('built-in pack', args.rules, built_in)}")
    if source == STARTER:
        _write_starter(args)
    else:
        _write_copy(source, args)
    return 0


def _write_starter(args: Namespace) -> None:
    action = choose_address(args.action)
    pack = starter_pack(args.folder.resolve(), action)
    write_pack(pack, args.folder)
    if action == UNKNOWN:
        print(f"warning: {NO_ADDRESS}", file=sys.stderr)
    for warning in pack.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    rules = _rules_option(pack)
    what = "the workflow again" if pack.workflow else "the workflow"
    path = "src/main.c"
    edit = "Put your commands in each `run` of the rules"
    if pack.workspaces:
        path = shlex.quote(pack.workspaces[0].members[-1].package.folder + "/example.txt")
        edit = "Look over the test commands in the rules, change what you need"
    next_steps = [
        f"control-plane plan {rules} --changed {path}",
        f"{edit}, and write {what}:",
        f"control-plane workflow {rules} --output .github/workflows/{pack.workflow or 'NAME.yml'}",
        f"Commit and push, and require the check `{pack.check}`.",
    ]
    _report(pack, next_steps)


def _write_copy(source: str, args: Namespace) -> None:
    if args.action:
        raise InputError(f"--action: no workflow is written for {source}; leave this option out")
    pack = copy_of(source, args.folder.resolve())
    write_pack(pack, args.folder)
    rules = _rules_option(pack)
    _report(pack, [f"control-plane plan {rules}", f"control-plane check {rules}"])


def _rules_option(pack: NewPack) -> str:
    folder = os.path.join(".", os.path.relpath(pack.folder))
    return f"--rules {shlex.quote(folder)}"


def _report(pack: NewPack, next_steps: list[str]) -> None:
    written = [f"wrote {os.path.relpath(path)}" for path in pack.files]
    indented_steps = [f"  {step}" for step in next_steps]
    show([*written, "", "Next:", *indented_steps])
