"""Writes the GitHub workflow that runs the rules: the setup job, a job for each group, and the gate."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.common.escaping import log_line
from control_plane.errors import ControlPlaneError
from control_plane.gather.rules import chosen_rules
from control_plane.workflow.generate.address import NO_ADDRESS, UNKNOWN, choose_address
from control_plane.workflow.generate.document import workflow_text
from control_plane.workflow.generate.files import (
    choose_workflow,
    read_generated,
    repository_of,
    rules_reference,
    write_whole,
)
from control_plane.workflow.generate.parts import Target
from control_plane.workflow.generate.triggers import trigger_warnings


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--output", type=Path, metavar="FILE", help="where to write it (default: standard output)")
    parser.add_argument("--check", action="store_true", help="write nothing, and exit 1 with a diff if it is stale")
    parser.add_argument(
        "--action",
        metavar="REF",
        help="the Action, as OWNER/REPO@COMMIT (default: as in the file, else where this package was installed from)",
    )
    parser.add_argument("--workflow", default="", metavar="FILENAME", help="which of the pack's workflows to write")


def run(args: Namespace) -> int:
    program = chosen_rules(args.rules, os.environ)
    root = repository_of(program.origin.folders[0])
    rules, warning = rules_reference(program.origin.folders[0], root)
    name, entry = choose_workflow(program, args.workflow, args.output)
    path = args.output or Path(os.path.relpath(root / ".github/workflows" / name))
    old = read_generated(path) if args.output or args.check else ""
    target = Target(program, name, entry, rules, choose_address(args.action, old), root)
    text = workflow_text(target)
    if args.check:
        return _check(path, old, text, ["--rules", rules, "--output", str(path)])
    for message in filter(None, (warning, NO_ADDRESS * (target.action == UNKNOWN), *trigger_warnings(target))):
        print(f"warning: {message}", file=sys.stderr)
    if args.output:
        write_whole(path, text)
    sys.stdout.write(f"wrote {path}\n" if args.output else text)
    return 0


def _check(path: Path, old: str, new: str, options: list[str]) -> int:
    if old == new:
        print(f"{path} matches the rules")
        return 0
    from difflib import unified_diff

    for line in unified_diff(old.splitlines(), new.splitlines(), str(path), "what the rules give", lineterm=""):
        print(log_line(line))
    state = "does not match the rules" if old else "is missing"
    raise ControlPlaneError(f"{path} {state}; run `control-plane workflow {shlex.join(options)}`, and commit it")
