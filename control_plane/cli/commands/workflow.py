"""Writes the GitHub workflow that runs the rules: the setup job, a job for each group, and the gate."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.common.escaping import log_line
from control_plane.common.writing import write_whole
from control_plane.gather.rules import chosen_rules
from control_plane.workflow.check_committed import check_committed
from control_plane.workflow.generate.address import NO_ADDRESS, UNKNOWN, choose_address
from control_plane.workflow.generate.committed import Committed, read_generated
from control_plane.workflow.generate.document import new_workflow
from control_plane.workflow.generate.files import choose_workflow, pack_of, repository_of, rules_reference
from control_plane.workflow.generate.gate_name import gate_name
from control_plane.workflow.generate.parts import GATE, WorkflowSpec
from control_plane.workflow.generate.refusals.pasted_text import pasting_warnings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, metavar="FILE", help="where to write it (default: standard output)")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 unless it does what the rules say")
    parser.add_argument(
        "--action",
        metavar="REF",
        help="the Action, as OWNER/REPO@COMMIT (default: as in the file, else where this package was installed from)",
    )
    parser.add_argument("--workflow", default="", metavar="FILENAME", help="which of the pack's workflows to write")


def run(args: Namespace) -> int:
    committed = read_generated(args.output) if args.output else Committed()
    # A file that was generated earlier keeps its pack, as it does its Action.
    program = chosen_rules(args.rules or pack_of(committed, args.output), args.environment)
    root = repository_of(program.origin.folders[0])
    rules, warning = rules_reference(program.origin.folders[0], root)
    remembered = committed.entry if committed.entry in program.workflows else ""
    name, entry = choose_workflow(program, args.workflow or remembered, args.output)
    path = args.output or Path(os.path.relpath(root / ".github/workflows" / name))
    if args.check and not args.output:
        committed = read_generated(path)
    action = choose_address(args.action, committed.action)
    spec = WorkflowSpec(program=program, name=name, entry=entry, rules=rules, action=action, root=root)
    if args.check:
        _print_notes(check_committed(spec, path, committed))
        print(f"{path} matches the rules")
        return 0

    new = new_workflow(spec, committed)
    _print_notes(new.notes)
    if warning:
        print(f"warning: {warning}", file=sys.stderr)
    for pasting in pasting_warnings(spec):
        print(f"warning: {pasting}", file=sys.stderr)
    if action == UNKNOWN:
        print(f"warning: {NO_ADDRESS}", file=sys.stderr)
    if not args.output:
        sys.stdout.write(new.text)
        return 0
    check_name = gate_name(spec, committed).name
    write_whole(path, new.text)
    print(f"wrote {path}")
    if check_name != (committed.gate_name or GATE):
        print(f"Its check is named `{check_name}`. Require that one where this workflow must pass before a merge.")
    return 0


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        print(log_line(f"note: {note}"), file=sys.stderr)
