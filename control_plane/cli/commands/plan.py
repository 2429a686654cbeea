"""Shows what a run would do, for a fixture, a pull request, the local branch or flags alone."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.cli import options
from control_plane.cli.dry_run import other_workflows_note
from control_plane.cli.one_run import PlannedRun, add_run_options, plan_one
from control_plane.common.escaping import log_json
from control_plane.gather.fixtures.saved import check_replaceable, save_fixture
from control_plane.planning.planner import Evaluation
from control_plane.report.document import show
from control_plane.report.outputs import SUMMARY_BYTES, plan_outputs
from control_plane.report.summary.component_diagram import affected_components
from control_plane.report.summary.diagram import mermaid
from control_plane.report.summary.screen import screen
from control_plane.report.summary.step_summary import summary


def arguments(parser: ArgumentParser) -> None:
    add_run_options(parser)
    options.add_format(parser, "text", "json", "markdown", "mermaid")
    parser.add_argument("--save", type=Path, metavar="FILE.json", help="also write the facts as a fixture")


def run(args: Namespace) -> int:
    if args.save:
        check_replaceable(args.save)
    planned = plan_one(args)
    main = planned.evaluation

    # A real pull request is shown whole. Otherwise the other workflows are only named.
    others: list[Evaluation] = []
    note = ""
    if args.pr:
        others = _plan_other_workflows(planned)
    else:
        note = other_workflows_note(main.facts.event, planned.started)
    for evaluation in (main, *others):
        plan_outputs(evaluation)  # A dry run fails where the real one would.
    if args.save:
        _save(args.save, main)

    if args.format == "text":
        _print_text(main, others, note)
        return 0
    if args.format == "json":
        _print_json(main, others)
    elif args.format == "markdown":
        _print_markdown([main, *others])
    else:
        print("\n".join([mermaid(main), *affected_components(main)]))
    options.print_note(note)
    return 0


def _plan_other_workflows(planned: PlannedRun) -> list[Evaluation]:
    facts = planned.evaluation.facts
    return [planned.dry_run.planner.evaluate(facts.changing(workflow=name)) for name in planned.started[1:]]


def _save(path: Path, evaluation: Evaluation) -> None:
    hidden_inputs = save_fixture(path, evaluation)
    print(f"saved {path}", file=sys.stderr)
    if hidden_inputs:
        names = ", ".join(hidden_inputs)
        options.print_note(f"the fixture has HIDDEN for what may be secret in {names}; --input supplies a true value")


def _print_text(main: Evaluation, others: list[Evaluation], note: str) -> None:
    blocks = list(screen(main))
    for other in others:
        view = screen(other)
        if other.outline.policy.skip:  # Its heading says all.
            view = view[:1]
        blocks += ["", *view]
    if note:
        blocks += ["", note]
    show(blocks)


def _print_json(main: Evaluation, others: list[Evaluation]) -> None:
    data = dict(main.plan_data)
    other_plans = {other.facts.workflow: other.plan_data for other in others if not other.outline.policy.skip}
    if other_plans:
        data["other_workflows"] = other_plans
    print(log_json(json.dumps(data, indent=2)))


def _print_markdown(evaluations: list[Evaluation]) -> None:
    bytes_for_each = SUMMARY_BYTES // len(evaluations)
    summaries = [summary(evaluation, bytes_for_each) for evaluation in evaluations]
    sys.stdout.write("\n---\n\n".join(summaries))
