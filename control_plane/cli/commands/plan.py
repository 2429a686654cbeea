"""Shows what a run would do, for a fixture, a pull request, the local branch or flags alone."""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.cli import options
from control_plane.common.escaping import log_json
from control_plane.common.files import read_json
from control_plane.errors import InputError
from control_plane.model.facts import Facts
from control_plane.planning.planner import Evaluation
from control_plane.report.document import show
from control_plane.report.outputs import SUMMARY_BYTES, plan_outputs
from control_plane.report.summary.screen import screen
from control_plane.report.summary.step_summary import mermaid, summary


def arguments(parser: ArgumentParser) -> None:
    options.add_one_source(parser)
    options.add_format(parser, "text", "json", "markdown", "mermaid")
    parser.add_argument("--save", type=Path, metavar="FILE.json", help="also write the facts as a fixture")


def run(args: Namespace) -> int:
    if args.save:
        _check_save(args.save)
    planned = options.plan_one(args)
    evaluation = planned.evaluation
    # A real pull request is shown whole. Otherwise the other workflows are only named.
    others = _other_plans(planned) if args.pr else []
    note = "" if args.pr else options.other_workflows_note(evaluation.facts.event, planned.started)
    for each in (evaluation, *others):
        plan_outputs(each)  # A dry run fails where the real one would.
    if args.save:
        expect = {group: decision.action for group, decision in evaluation.plan.jobs.items()}
        _save(args.save, json.dumps(evaluation.facts.as_fixture() | {"expect": expect}, indent=2) + "\n")
    if args.format == "text":
        _show(evaluation, others, note)
        return 0
    if args.format == "json":
        more = {other.facts.workflow: other.plan_data for other in others if not other.outline.policy.skip}
        print(log_json(json.dumps(evaluation.plan_data | ({"other_workflows": more} if more else {}), indent=2)))
    elif args.format == "markdown":
        share = SUMMARY_BYTES // (1 + len(others))
        sys.stdout.write("\n---\n\n".join(summary(each, share) for each in (evaluation, *others)))
    else:
        print(mermaid(evaluation))
    options.print_note(note)
    return 0


def _other_plans(planned: options.PlannedRun) -> list[Evaluation]:
    facts = planned.evaluation.facts
    return [planned.dry_run.planner.evaluate(facts.changing(workflow=name)) for name in planned.started[1:]]


def _show(evaluation: Evaluation, others: list[Evaluation], note: str) -> None:
    blocks = list(screen(evaluation))
    for other in others:
        view = screen(other)
        blocks += ["", *(view[:1] if other.outline.policy.skip else view)]
    if note:
        blocks += ["", note]
    show(blocks)


def _check_save(path: Path) -> None:
    """Refuse to replace anything but a fixture that an earlier --save wrote."""
    if path.suffix.lower() == ".toml":
        raise InputError(f"--save writes JSON; name the file {path.with_suffix('.json')}")
    if os.path.lexists(path) and not os.path.isdir(path) and not _was_saved(path):
        raise InputError(f"--save: {path} exists, and --save did not write it. Choose another name, or delete it.")


def _was_saved(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    try:
        data = read_json(path)
    except InputError:
        return path.stat().st_size == 0
    return isinstance(data, dict) and {"event", "expect", "checkout"} <= data.keys() <= {"expect", *Facts.model_fields}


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
