"""Shows what a run would do, for a fixture, a pull request, the local branch or flags alone."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.cli import options
from control_plane.common.escaping import log_json
from control_plane.errors import InputError
from control_plane.gather.started import started_workflows
from control_plane.planning.planner import Evaluation
from control_plane.report.document import show
from control_plane.report.outputs import SUMMARY_BYTES, plan_outputs
from control_plane.report.plan_view import screen
from control_plane.report.summary import mermaid, summary


def arguments(parser: ArgumentParser) -> None:
    options.add_one_source(parser)
    options.add_format(parser, "text", "json", "markdown", "mermaid")
    parser.add_argument("--save", type=Path, metavar="FILE.json", help="also write the facts as a fixture")


def run(args: Namespace) -> int:
    if args.save and args.save.suffix.lower() == ".toml":
        raise InputError(f"--save writes JSON; name the file {args.save.with_suffix('.json')}")
    dry_run, evaluation = options.plan_one(args)
    others = _other_workflows(dry_run, evaluation) if args.pr and not args.workflow else []
    for each in (evaluation, *others):
        plan_outputs(each)  # A dry run fails where the real one would.
    if args.save:
        expect = {group: decision.action for group, decision in evaluation.plan.jobs.items()}
        _save(args.save, json.dumps(evaluation.facts.as_fixture() | {"expect": expect}, indent=2) + "\n")
    if args.format == "json":
        more = {other.facts.workflow: other.plan_data for other in others if not other.outline.policy.skip}
        print(log_json(json.dumps(evaluation.plan_data | ({"other_workflows": more} if more else {}), indent=2)))
    elif args.format == "markdown":
        sys.stdout.write(
            "\n---\n\n".join(summary(each, SUMMARY_BYTES // (1 + len(others))) for each in (evaluation, *others))
        )
    elif args.format == "mermaid":
        print(mermaid(evaluation))
    else:
        views = (screen(other)[:1] if other.outline.policy.skip else screen(other) for other in others)
        show([*screen(evaluation), *(block for view in views for block in ("", *view))])
    return 0


def _other_workflows(dry_run: options.DryRun, first: Evaluation) -> list[Evaluation]:
    """A pull request starts every workflow that listens for it."""
    names = started_workflows(dry_run.rules, first.facts._replace(workflow=""))
    return [dry_run.planner.evaluate(first.facts._replace(workflow=name)) for name in names[1:]]


def _save(path: Path, text: str) -> None:
    draft = path.parent / f".{path.name}.{os.getpid()}"
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        if os.path.exists(draft):
            draft.unlink()
        raise InputError(f"--save: cannot write {path}: {error.strerror}; choose another place") from None
    print(f"saved {path}", file=sys.stderr)
