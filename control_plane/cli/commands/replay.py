"""Plans many changes, from a JSON Lines file or a range of commits, and adds up the results."""

import json
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from tempfile import TemporaryFile
from typing import Any

from control_plane.cli import options
from control_plane.cli.dry_run import DryRun, in_main_workflow, other_workflows_note
from control_plane.cli.options import PlacedFixture
from control_plane.cli.sides import Sides
from control_plane.cli.timeline_replay import TimelineReplay
from control_plane.common.escaping import log_json
from control_plane.errors import InputError
from control_plane.gather.event.secret_inputs import shown_data
from control_plane.gather.fixtures.files import RawFixture, read_raw_fixtures
from control_plane.gather.fixtures.from_commits import commit_facts, repository_root
from control_plane.gather.fixtures.read import to_fixture
from control_plane.gather.fixtures.timeline import read_timeline, split_timing
from control_plane.planning.planner import Evaluation
from control_plane.report.compare.comparison import Comparison
from control_plane.report.compare.effects import Side
from control_plane.report.document import show
from control_plane.report.replay.charts import replay_report
from control_plane.report.replay.tally import Tally
from control_plane.report.replay.timeline.figures import as_json, timeline_report


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.jsonl", help="files or folders of fixtures, or - for stdin")
    parser.add_argument("--commits", metavar="RANGE", help="commits of this checkout, such as main~100..main")
    parser.add_argument(
        "--against", metavar="RULES_OR_REF", help="also compare with another pack, or with the rules at a git ref"
    )
    parser.add_argument(
        "--timeline", action="store_true", help="play the fixtures in time, so that each finds only what had passed"
    )
    options.add_fact_options(parser)
    options.add_format(parser, "text", "jsonl", "json")


def run(args: Namespace) -> int:
    _check_options(args)
    overrides = options.overrides(args)
    rules = options.rules(args)
    root = None
    if args.commits:
        root = repository_root("--commits")
        commits = commit_facts(root, args.commits, rules.discovery)
        changes = [RawFixture(where=f"commit {data['id']}", data=data) for data in commits]
    else:
        changes = read_raw_fixtures(args.files)
    dry_run = DryRun(rules, args.environment, root)
    if args.timeline:
        _play_timeline(dry_run, _with_progress(changes), overrides, args.format)
        return 0

    fixtures = _in_main_workflows(dry_run, _with_progress(changes), overrides)
    if args.against and args.format == "jsonl":
        _print_lines(_compared_lines(Sides(dry_run, args.against, root), fixtures))
    elif args.against:
        _show_comparison(dry_run, Sides(dry_run, args.against, root), fixtures)
    elif args.format == "jsonl":
        _print_lines(_planned_lines(dry_run, fixtures))
    else:
        _show_totals(dry_run, fixtures)
    return 0


def _check_options(args: Namespace) -> None:
    if bool(args.files) == bool(args.commits):
        raise InputError("give either a JSON Lines file or --commits RANGE")
    if args.format == "json" and not args.timeline:
        raise InputError("--format json prints the figures of a timeline; add --timeline, or use --format jsonl")
    if args.timeline and args.commits:
        raise InputError("commits do not say when they were pushed, so --timeline needs a file in place of --commits")
    if args.timeline and args.against:
        raise InputError("--timeline plays one pack; leave out --against, and run it once with each --rules")
    if args.timeline and args.assume_baseline:
        raise InputError("--timeline works out which baselines there would have been; leave out --assume-baseline")


def _play_timeline(dry_run: DryRun, changes: Iterable[RawFixture], overrides: dict[str, Any], form: str) -> None:
    replay = TimelineReplay(dry_run, read_timeline(changes, dry_run.rules, overrides))
    if form == "jsonl":
        _print_lines(replay.planned_lines())
    elif form == "json":
        print(json.dumps(as_json(*replay.figures()), indent=2))
    else:
        show(timeline_report(*replay.figures()))


def _in_main_workflows(
    dry_run: DryRun, changes: Iterable[RawFixture], overrides: dict[str, Any]
) -> Iterator[PlacedFixture]:
    """Yield each fixture in the main workflow that its event starts, and name the other workflows once."""
    notes = set()
    for change in changes:
        untimed, timing = split_timing(change)
        if timing:
            notes.add("each change is planned by itself; add --timeline to heed time, pr, base and warm_up")
        fixture = to_fixture(change.where, untimed.data, dry_run.rules, overrides)
        started = dry_run.started(fixture)
        notes.add(other_workflows_note(fixture.event, started))
        yield PlacedFixture(fixture=in_main_workflow(fixture, started), where=change.where)
    options.print_notes(sorted(notes))


def _show_totals(dry_run: DryRun, fixtures: Iterable[PlacedFixture]) -> None:
    tally = Tally(dry_run.planner.evaluate)
    for placed in fixtures:
        tally.add(dry_run.evaluate(placed.fixture, placed.where))
    show(replay_report(tally.totals()))


def _show_comparison(dry_run: DryRun, sides: Sides, fixtures: Iterable[PlacedFixture]) -> None:
    """Show the totals of --rules, whichever side that is, and then what differs."""
    tally = Tally(dry_run.planner.evaluate)
    comparison = Comparison()
    for placed in fixtures:
        pair = sides.plans(placed.fixture, placed.fixture, placed.where)
        comparison.add(placed.fixture.id, {"": pair})
        own = pair[sides.own_side]
        if isinstance(own, Evaluation):
            tally.add(own)
    notes = sides.changes.notes(plans_differ=bool(comparison.changed)) if sides.changes else []
    show([*replay_report(tally.totals()), "", *comparison.report(sides.before_name, sides.after_name, notes)])


def _planned_lines(dry_run: DryRun, fixtures: Iterable[PlacedFixture]) -> Iterator[dict[str, Any]]:
    for placed in fixtures:
        evaluation = dry_run.evaluate(placed.fixture, placed.where)
        yield {"id": placed.fixture.id, "plan": evaluation.plan_data}


def _compared_lines(sides: Sides, fixtures: Iterable[PlacedFixture]) -> Iterator[dict[str, Any]]:
    """Yield each fixture's two plans and their differences. `plan` is that of --rules, whichever side that is."""
    comparison = Comparison()
    for placed in fixtures:
        pair = sides.plans(placed.fixture, placed.fixture, placed.where)
        effects = comparison.add(placed.fixture.id, {"": pair})
        yield {
            "id": placed.fixture.id,
            "plan": _plan_data(pair[sides.own_side]),
            "against": _plan_data(pair[1 - sides.own_side]),
            "effects": [shown_data(asdict(effect)) for effect in effects],
        }


def _plan_data(side: Side) -> dict[str, Any] | None:
    if isinstance(side, Evaluation):
        return side.plan_data
    return None


def _print_lines(lines: Iterable[dict[str, Any]]) -> None:
    """Print JSON Lines. They wait in a file, so that a bad fixture near the end leaves no half result."""
    with TemporaryFile("w+", encoding="utf-8") as waiting:
        for line in lines:
            print(log_json(json.dumps(line, separators=(",", ":"))), file=waiting)
        waiting.seek(0)
        shutil.copyfileobj(waiting, sys.stdout)


def _with_progress(changes: list[RawFixture]) -> Iterable[RawFixture]:
    if not sys.stderr.isatty():
        return changes
    from rich.console import Console
    from rich.progress import track

    return track(changes, description="Planning", console=Console(stderr=True), transient=True)
