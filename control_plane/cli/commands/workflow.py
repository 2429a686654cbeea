"""Writes the GitHub workflow that runs the rules: the setup job, a job for each group, and the gate."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from control_plane.common.escaping import log_line
from control_plane.errors import ControlPlaneError
from control_plane.gather.rules import chosen_rules
from control_plane.workflow.generate.address import NO_ADDRESS, UNKNOWN, choose_address
from control_plane.workflow.generate.committed import Committed, read_generated
from control_plane.workflow.generate.compare import differences
from control_plane.workflow.generate.document import new_workflow, workflow_document, workflow_text
from control_plane.workflow.generate.files import choose_workflow, pack_of, repository_of, rules_reference, write_whole
from control_plane.workflow.generate.gate_name import gate_name
from control_plane.workflow.generate.parts import GATE, Target, Yaml
from control_plane.workflow.generate.refusals.pasted_text import pasting_warnings

MAX_DIFFERENCES = 9  # With the last line, these are all the annotations that GitHub shows for a step.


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
    target = Target(program=program, name=name, entry=entry, rules=rules, action=action, root=root)
    if args.check:
        _check(target, path, committed)
        print(f"{path} matches the rules")
        return 0

    text = new_workflow(target, committed)
    if warning:
        print(f"warning: {warning}", file=sys.stderr)
    for pasting in pasting_warnings(target):
        print(f"warning: {pasting}", file=sys.stderr)
    if action == UNKNOWN:
        print(f"warning: {NO_ADDRESS}", file=sys.stderr)
    if not args.output:
        sys.stdout.write(text)
        return 0
    check_name = gate_name(target, committed).name
    write_whole(path, text)
    print(f"wrote {path}")
    if check_name != (committed.gate_name or GATE):
        print(f"Its check is named `{check_name}`. Require that one where this workflow must pass before a merge.")
    return 0


def _check(target: Target, path: Path, committed: Committed) -> None:
    document = workflow_document(target, committed, is_for_writing=False)
    problems = _problems(target, path, committed, document)
    if committed.document and not problems:
        return
    old, new = committed.text.splitlines(), workflow_text(target, document).splitlines()
    for line in unified_diff(old, new, str(path), "what the rules give", lineterm=""):
        print(log_line(line))
    state = "does not match the rules" if committed.text else "is missing"
    options = shlex.join(["--rules", target.rules, *target.options[:-1], str(path)])
    raise ControlPlaneError(*problems, f"{path} {state}; run `control-plane workflow {options}`, and commit it")


def _problems(target: Target, path: Path, committed: Committed, document: Yaml) -> list[str]:
    if not committed.document:
        return [committed.syntax_error] if committed.syntax_error else []
    found = islice(differences(document, committed.document), MAX_DIFFERENCES)
    problems = [f"{path}:{difference.line}: {difference.message}" for difference in found]
    if not problems and committed.action != target.action:
        problems.append(f"{path} takes the Action from {committed.action}, and not from {target.action}.")
    return problems
