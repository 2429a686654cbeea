"""Lints the rules, runs fixtures' expectations, and checks workflows against the rules."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from control_plane.cli import options
from control_plane.engine.scope import describe
from control_plane.errors import InputError, unknown
from control_plane.gather.fixtures import Fixture, read_fixtures
from control_plane.model.plan import Plan
from control_plane.report.document import count, first, show
from control_plane.report.lint import lint, unreached

_MAX_LISTED = 15


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fixtures", nargs="*", metavar="FIXTURES", help="files or folders (default: the pack's own)")
    parser.add_argument(
        "--workflows",
        action="append",
        metavar="[OWNER/REPO=]DIR",
        help="also check these workflows; repeat it for each repository, to check the calls between them",
    )
    parser.add_argument("--branch", help="the branch that the workflows are for (default: the current one)")
    parser.add_argument("--strict", action="store_true", help="fail on warnings too")


def run(args: Namespace) -> int:
    pack = options.rules(args)
    problems = [f"{pack.place(at)}: {message}" for at, message in lint(pack.rules)]
    checked = ["the rules"]

    dry_run, applied, fixtures = options.DryRun(pack), set[str](), []
    own = [str(pack.folder / "fixtures")] if (pack.folder / "fixtures").is_dir() else []
    for where, fixture in read_fixtures(args.fixtures or own, pack.rules, {}):
        evaluation = dry_run.evaluate(fixture, where)
        applied |= evaluation.run.trace.applied
        problems += (f"{where}: {miss}" for miss in _misses(where, fixture, evaluation.plan))
        fixtures.append(evaluation.facts)
    checked.append(count(len(fixtures), "fixture"))
    # A pack answers for its own rules, not for those it inherits.
    idle = (
        [r for r in unreached(pack.rules, applied) if r.at.startswith(f"{pack.folder.resolve().name}/")]
        if fixtures
        else []
    )
    warnings = [f"{pack.place(r.at)}: no fixture reaches this rule: {r.why or describe(r)}" for r in idle]

    if args.workflows:
        from control_plane.workflow.check.folder import check_workflows

        environ = os.environ
        branch = args.branch or environ.get("GITHUB_BASE_REF") or environ.get("GITHUB_REF_NAME")
        report = check_workflows(pack.rules, args.workflows, branch or "", fixtures)
        checked.append(count(report.workflows, "workflow"))
        problems += report.problems
        warnings = report.warnings + warnings
    problems += _drift(pack, checked)

    show(
        [
            *(f"warning: {warning}" for warning in (warnings if args.strict else first(warnings, _MAX_LISTED))),
            *(f"problem: {problem}" for problem in problems),
            f"Checked {', '.join(checked)}: {count(len(problems), 'problem')}, {count(len(warnings), 'warning')}.",
        ]
    )
    return 1 if problems or (args.strict and warnings) else 0


def _misses(where: str, fixture: Fixture, plan: Plan) -> Iterator[str]:
    decisions = {name.lower(): decision for name, decision in (plan.stages | plan.jobs).items()}
    matrices = {name.lower(): job.matrix for name, job in plan.jobs.items()}
    for expected, known in ((fixture.expect, decisions), (fixture.expect_rows, matrices)):
        if name := next((name for name in expected if name not in known), ""):
            raise InputError(f"{where}: it expects something of an {unknown('job group', name, known)}")
    for name, action in fixture.expect.items():
        if (decision := decisions[name]).action != action:
            yield f"{name} should be {action}, but is {decision.action}: {decision.reason}"
    for name, rows in fixture.expect_rows.items():
        if len(matrices[name]) != rows:
            yield f"{name} should have {count(rows, 'row')}, but has {len(matrices[name])}"


def _drift(pack: Pack, checked: list[str]) -> list[str]:
    if pack.rules.adapter != "therock":
        return []
    from control_plane.adapters.therock.topology import FILE, drift, read_topology

    if (topology := read_topology(Path(), pack.rules)) is None:
        return []
    checked.append(FILE)
    return [f"{FILE}: drift: {message}; update the pack" for message in drift(pack.rules, topology)]
