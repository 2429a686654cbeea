"""Plans many changes, from a JSON Lines file or a range of commits, and adds up the results."""

import json
import shutil
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from control_plane.cli import options
from control_plane.common.escaping import log_json
from control_plane.errors import InputError
from control_plane.gather.fixtures import fixture_files, read_records, to_fixture
from control_plane.pack.load import load_rules
from control_plane.planning.planner import Evaluation
from control_plane.report.diff import Comparison
from control_plane.report.document import show
from control_plane.report.replay import Tally


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.jsonl", help="fixtures; folders and - work too")
    parser.add_argument("--commits", metavar="RANGE", help="commits of this checkout, such as main~100..main")
    parser.add_argument("--against", metavar="RULES", help="also show what this edited pack would have changed")
    options.add_fact_options(parser)
    options.add_format(parser, "text", "jsonl")


def run(args: Namespace) -> int:
    if bool(args.files) == bool(args.commits):
        raise InputError("give either a JSON Lines file or --commits RANGE")
    root, given = Path(), options.overrides(args)
    if args.commits:
        from control_plane.gather.history import commit_facts, repository_root

        root = repository_root("--commits")
        records = [(f"commit {data['id']}", data) for data in commit_facts(root, args.commits)]
    else:
        records = [record for name in fixture_files(args.files) for record in read_records(name)]
    before = options.DryRun(options.rules(args), root)
    after = options.DryRun(load_rules(args.against), root) if args.against else None

    tally, comparison = Tally(), Comparison()
    # Lines wait in a file, so that a bad fixture near the end leaves no half result.
    with TemporaryFile("w+", encoding="utf-8") as lines:
        for where, data in _with_progress(records):
            fixture = to_fixture(where, data, before.rules, given)
            sides = (
                options.both_sides(before, after, fixture, fixture, where)
                if after
                else (before.evaluate(fixture, where),)
            )
            effects = comparison.add(fixture.id, *sides) if len(sides) == 2 else None
            if args.format == "jsonl":
                line = f'{{"id":{json.dumps(fixture.id)},"plan":{_plan_json(sides[0])}'
                if effects is not None:
                    line += f',"against":{_plan_json(sides[-1])},"effects":{json.dumps([*map(asdict, effects)])}'
                lines.write(log_json(line) + "}\n")
            elif isinstance(sides[0], Evaluation):
                tally.add(sides[0])
        lines.seek(0)
        shutil.copyfileobj(lines, sys.stdout)
    if args.format == "text":
        show([*tally.report(), *(comparison.report(f"What {args.against} would have changed") if after else ())])
    return 0


def _plan_json(side: Evaluation | str) -> str:
    return side.plan.model_dump_json() if isinstance(side, Evaluation) else "null"


def _with_progress(records: list[tuple[str, Any]]) -> Iterable[tuple[str, Any]]:
    if not sys.stderr.isatty():
        return records
    from rich.console import Console
    from rich.progress import track

    return track(records, description="Planning", console=Console(stderr=True), transient=True)
