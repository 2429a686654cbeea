"""Plans many changes, from a JSON Lines file or a range of commits, and adds up the results."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from control_plane.cli import options
from control_plane.common.escaping import log_json
from control_plane.errors import InputError
from control_plane.gather.fixtures.files import read_raw_fixtures
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.gather.fixtures.read import to_fixture
from control_plane.planning.planner import Evaluation
from control_plane.report.document import show
from control_plane.report.replay import Tally


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.jsonl", help="files or folders of fixtures, or - for stdin")
    parser.add_argument("--commits", metavar="RANGE", help="commits of this checkout, such as main~100..main")
    parser.add_argument(
        "--against", metavar="RULES_OR_REF", help="also compare with another pack, or with the rules at a git ref"
    )
    options.add_fact_options(parser)
    options.add_format(parser, "text", "jsonl")


def run(args: Namespace) -> int:
    if bool(args.files) == bool(args.commits):
        raise InputError("give either a JSON Lines file or --commits RANGE")
    root, given = None, options.overrides(args)
    if args.commits:
        from control_plane.gather.fixtures.from_commits import commit_facts, repository_root

        root = repository_root("--commits")
        records = [(f"commit {data['id']}", data) for data in commit_facts(root, args.commits)]
    else:
        records = [(raw.where, raw.data) for raw in read_raw_fixtures(args.files)]
    dry_run = options.DryRun(options.rules(args), args.environment, root)
    fixtures = _in_main_workflows(dry_run, _with_progress(records), given)
    if args.against:
        _compare(args, dry_run, fixtures, root)
    elif args.format == "jsonl":
        _print_lines(_line(fixture, dry_run.evaluate(fixture, where)) for where, fixture in fixtures)
    else:
        tally = Tally(dry_run.planner.evaluate)
        for where, fixture in fixtures:
            tally.add(dry_run.evaluate(fixture, where))
        show(tally.report())
    return 0


def _in_main_workflows(
    dry_run: options.DryRun, records: Iterable[tuple[str, Any]], given: dict[str, Any]
) -> Iterator[tuple[str, Fixture]]:
    """Yield each fixture in the main workflow that its event starts, and name the other workflows once."""
    notes = set()
    for where, data in records:
        fixture = to_fixture(where, data, dry_run.rules, given)
        started = dry_run.started(fixture)
        notes.add(options.other_workflows_note(fixture.event, started))
        yield where, options.in_main_workflow(fixture, started)
    for note in sorted(notes):
        options.print_note(note)


def _compare(
    args: Namespace, dry_run: options.DryRun, fixtures: Iterable[tuple[str, Fixture]], root: Path | None
) -> None:
    """The totals and each line's `plan` are those of --rules, whichever side that is."""
    from dataclasses import asdict

    from control_plane.cli.sides import Sides
    from control_plane.report.compare.comparison import Comparison

    sides, comparison, tally = Sides(dry_run, args.against, root), Comparison(), Tally(dry_run.planner.evaluate)

    def lines() -> Iterator[str]:
        for where, fixture in fixtures:
            pair = sides.plans(fixture, fixture, where)
            own, effects = pair[sides.own_side], comparison.add(fixture.id, {"": pair})
            if args.format == "jsonl":
                other = _plan_json(pair[1 - sides.own_side])
                yield _line(fixture, own, f',"against":{other},"effects":{json.dumps([*map(asdict, effects)])}')
            elif isinstance(own, Evaluation):
                tally.add(own)

    _print_lines(lines())
    if args.format == "text":
        notes = sides.changes.notes(plans_differ=bool(comparison.changed)) if sides.changes else []
        show([*tally.report(), "", *comparison.report(*sides.names, notes)])


def _line(fixture: Fixture, side: object, more: str = "") -> str:
    return log_json(f'{{"id":{json.dumps(fixture.id)},"plan":{_plan_json(side)}{more}}}\n')


def _print_lines(lines: Iterable[str]) -> None:
    """They wait in a file, so that a bad fixture near the end leaves no half result."""
    import shutil
    from tempfile import TemporaryFile

    with TemporaryFile("w+", encoding="utf-8") as waiting:
        waiting.writelines(lines)
        waiting.seek(0)
        shutil.copyfileobj(waiting, sys.stdout)


def _plan_json(side: object) -> str:
    return json.dumps(side.plan_data, separators=(",", ":")) if isinstance(side, Evaluation) else "null"


def _with_progress(records: list[tuple[str, Any]]) -> Iterable[tuple[str, Any]]:
    if not sys.stderr.isatty():
        return records
    from rich.console import Console
    from rich.progress import track

    return track(records, description="Planning", console=Console(stderr=True), transient=True)
