"""Lints the rules, runs fixtures' expectations, and checks workflows against the rules."""

from argparse import ArgumentParser, Namespace

from control_plane.checks.findings import Finding, Severity
from control_plane.checks.rules.run import check_rules
from control_plane.checks.rules.subject import CheckedPack, WrittenFixture
from control_plane.checks.workflows.adopted import check_adopted
from control_plane.checks.workflows.follow.library import Library
from control_plane.checks.workflows.run import check_workflows
from control_plane.cli import options
from control_plane.cli.dry_run import DryRun
from control_plane.clients.tracked_files import checkout_files
from control_plane.common.environment import Environment
from control_plane.errors import InputError
from control_plane.gather.fixtures.files import read_raw_fixtures
from control_plane.gather.fixtures.read import to_fixture
from control_plane.model.program import Program
from control_plane.pack.read.own_files import OwnFiles
from control_plane.report.document import Block, WarningLine, count, first, show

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
    pack = _gather(options.rules(args), args.fixtures, args.environment)
    findings = check_rules(pack)
    checked = ["the rules", count(len(pack.fixtures), "fixture")]

    for name in filter(pack.program.has_adopted, pack.program.workflows):
        findings += check_adopted(pack.program, pack.checkout.root, name)
        checked.append(name)

    if args.workflows:
        branch = args.branch or args.environment.base_ref or args.environment.ref_name
        try:
            library = Library(args.workflows, pack.program.repository)
            findings += check_workflows(pack.program, library, branch, [written.fixture for written in pack.fixtures])
            checked.append(count(len(library.workflows), "workflow"))
        except InputError as error:
            findings.append(Finding(place="", message=str(error), severity=Severity.BAD_INPUT))

    checked += pack.drift
    return _report(findings, checked, strict=args.strict)


def _gather(program: Program, fixture_names: list[str], environment: Environment) -> CheckedPack:
    dry_run = DryRun(program, environment)
    return CheckedPack(
        program=program,
        own=OwnFiles(program.origin),
        checkout=dry_run.checkout,
        files=checkout_files(),
        workflows=dry_run.workflows,
        fixtures=_read_fixtures(dry_run, fixture_names),
        drift=dry_run.checkout.adapter.pack_drift(),
    )


def _read_fixtures(dry_run: DryRun, names: list[str]) -> list[WrittenFixture]:
    """Read the named fixtures or, with no names, the pack's own."""
    own_folder = dry_run.rules.origin.folders[0] / "fixtures"
    if not names and own_folder.is_dir():
        names = [str(own_folder)]
    fixtures = []
    for raw in read_raw_fixtures(names):
        fixture = to_fixture(raw.where, raw.data, dry_run.rules, {})
        fixtures.append(WrittenFixture(place=raw.where, data=raw.data, fixture=fixture, facts=dry_run.facts(fixture)))
    return fixtures


def _report(findings: list[Finding], checked: list[str], *, strict: bool) -> int:
    """Print the findings, and return the exit status."""
    texts: dict[Severity, list[str]] = {severity: [] for severity in Severity}
    for finding in findings:
        texts[finding.severity].append(str(finding))
    problems = texts[Severity.PROBLEM]
    warnings = texts[Severity.WARNING]
    listed_warnings = warnings if strict else first(warnings, _MAX_LISTED)

    lines: list[Block] = [f"note: {note}" for note in first(texts[Severity.NOTE], _MAX_LISTED)]
    lines += [WarningLine(warning) for warning in listed_warnings]
    lines += [f"problem: {problem}" for problem in problems]
    if texts[Severity.BAD_INPUT]:
        show(lines)
        raise InputError(*first(texts[Severity.BAD_INPUT], _MAX_LISTED))
    totals = f"{count(len(problems), 'problem')}, {count(len(warnings), 'warning')}"
    show([*lines, f"Checked {', '.join(checked)}: {totals}."])
    return 1 if problems or (strict and warnings) else 0
