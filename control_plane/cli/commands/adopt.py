"""Puts a workflow that the project already has under the planner. It edits the file in place, and drafts its rules.

Run it again after adding a job.
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.common.writing import write_together
from control_plane.report.document import show
from control_plane.workflow.adopt.adoption import plan_adoption
from control_plane.workflow.adopt.draft.savings import savings
from control_plane.workflow.adopt.report import adoption_report
from control_plane.workflow.adopt.target import read_target
from control_plane.workflow.generate.address import UNKNOWN

_NO_ADDRESS = (
    "this package was not installed from GitHub, so the workflow cannot know where the Action is; "
    "run `adopt` again with `--action OWNER/REPO@COMMIT`"
)


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the workflow, such as .github/workflows/ci.yml")
    parser.add_argument(
        "--action",
        metavar="REF",
        help="the Action, as OWNER/REPO@COMMIT (default: as in the file, else where this package was installed from)",
    )


def run(args: Namespace) -> int:
    target = read_target(args.file, rules=args.rules, action=args.action)
    adoption = plan_adoption(target)
    write_together(adoption.files)
    if target.action == UNKNOWN:
        print(f"warning: {_NO_ADDRESS}", file=sys.stderr)
    saved = savings(target.path.name, target.folder, target.root) if adoption.files else []
    show(adoption_report(adoption, saved))
    return 0
