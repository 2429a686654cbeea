"""Lints the rules, runs fixtures' expectations, and checks workflows against the rules."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable

from control_plane.cli import options
from control_plane.clients.tracked_files import checkout_files
from control_plane.errors import InputError
from control_plane.gather.fixtures import fixture_files, read_records, to_fixture, unknown_expectations
from control_plane.gather.rules import unread_files
from control_plane.model.program import Finding, Program
from control_plane.model.stated_facts import Facts
from control_plane.pack.own_files import OwnFiles
from control_plane.pack.places import place
from control_plane.report.document import count, first, show
from control_plane.report.expectations import misses
from control_plane.report.lint import lint
from control_plane.report.written_rules import Coverage, quick_trace

_MAX_LISTED = 15

Lines = dict[str, list[str]]  # By severity.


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
    program = options.rules(args)
    own, dry_run, coverage = OwnFiles(program.origin), options.DryRun(program), Coverage(program)
    lines: Lines = {"note": [], "warning": [], "problem": []}
    _add(lines, program, lint(program, own, checkout_files(), dry_run.checkout.adapter))
    advice = "this file is not read, because it is in a subfolder; move it up beside the pack's other files"
    lines["warning"] += (f"{path}: {advice}" for path in unread_files(program))

    fixtures = _run_fixtures(args.fixtures, dry_run, coverage, lines)
    checked = ["the rules", count(len(fixtures), "fixture")]

    if args.workflows:
        from control_plane.workflow.check.folder import check_workflows

        environ = os.environ
        branch = args.branch or environ.get("GITHUB_BASE_REF") or environ.get("GITHUB_REF_NAME")
        report = check_workflows(program, args.workflows, branch or "", fixtures)
        checked.append(count(report.workflows, "workflow"))
        lines["problem"] += report.problems
        lines["warning"] += report.warnings

    for file, messages in dry_run.checkout.adapter.drift().items():
        checked.append(file)
        lines["problem"] += (f"{file}: drift: {message}; update the pack" for message in messages)
    _add(lines, program, coverage.unreached(own) if fixtures else ())

    notes, warnings, problems = lines.values()
    show(
        [
            *(f"note: {note}" for note in first(notes, _MAX_LISTED)),
            *(f"warning: {warning}" for warning in (warnings if args.strict else first(warnings, _MAX_LISTED))),
            *(f"problem: {problem}" for problem in problems),
            f"Checked {', '.join(checked)}: {count(len(problems), 'problem')}, {count(len(warnings), 'warning')}.",
        ]
    )
    return 1 if problems or (args.strict and warnings) else 0


def _add(lines: Lines, program: Program, findings: Iterable[Finding]) -> None:
    for finding in findings:
        lines[finding.severity].append(f"{place(program.origin, finding.at)}: {finding.message}")


def _run_fixtures(names: list[str], dry_run: options.DryRun, coverage: Coverage, lines: Lines) -> list[Facts]:
    """Returns each one's facts. With no names, the fixtures are the pack's own."""
    own = dry_run.rules.origin.folders[0] / "fixtures"
    facts: list[Facts] = []
    files = fixture_files(names or [str(own)] * own.is_dir())
    for where, data in (record for file in files for record in read_records(file)):
        fixture = to_fixture(where, data, dry_run.rules, {})
        lines["problem"] += (f"{where}: {problem}" for problem in unknown_expectations(data))
        evaluation = dry_run.evaluate(fixture, where, trace := quick_trace(dry_run.rules))
        coverage.add(trace)
        try:
            lines["problem"] += (f"{where}: {miss}" for miss in misses(fixture, evaluation))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        lines["note"] += (f"{where}: {warning}" for warning in fixture.warnings)
        facts.append(fixture)
    return facts
