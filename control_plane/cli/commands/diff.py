"""Compares two plans, on one fixture or many.

With --against, --add-label or --remove-label, that is the difference and the other options apply to both
sides. Otherwise --label is the difference or, if there is none, the other options are.
"""

import json
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from control_plane.cli import options
from control_plane.common.escaping import log_json
from control_plane.errors import InputError
from control_plane.gather.fixtures import to_fixture
from control_plane.pack.load import load_rules
from control_plane.report.diff import Comparison
from control_plane.report.document import show, to_markdown

COMMENT_BYTES = 60_000  # GitHub refuses a comment past 65,536 characters.


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fixtures", nargs="*", metavar="FIXTURE", help="files, JSON Lines or folders")
    parser.add_argument("--against", metavar="RULES", help="the edited rule pack: the side called after")
    parser.add_argument("--add-label", action="append", metavar="L", help="a label on the side called after")
    parser.add_argument("--remove-label", action="append", metavar="L", help="a label that that side lacks")
    options.add_fact_options(parser)
    options.add_format(parser, "text", "markdown", "json")


def run(args: Namespace) -> int:
    added = options.split_labels(args.add_label)
    removed = {label.strip().lower() for label in options.split_labels(args.remove_label)}
    both, after_only = options.overrides(args), {}
    if not (args.against or added or removed):
        after_only = {"labels": both.pop("labels")} if "labels" in both else both.copy()
        both = both if "labels" in after_only else {}
        if not after_only:
            raise InputError("there is nothing to compare; give --label, --add-label, --input or --against")
    before = options.DryRun(options.rules(args))
    after = options.DryRun(load_rules(args.against)) if args.against else before

    comparison = Comparison()
    for where, fixture in options.fixtures_or_flags(args.fixtures, before.rules, both):
        labels = [*(label for label in fixture.labels if label not in removed), *added]
        edited = to_fixture(where or "the options", fixture.model_dump(), after.rules, {"labels": labels} | after_only)
        comparison.add(fixture.id, *options.both_sides(before, after, fixture, edited, where))

    steps = [f"the rules {args.against}"] if args.against else []
    steps += [f"with {label}" for label in added] + [f"without {label}" for label in sorted(removed)]
    if "labels" in after_only:
        steps.append(f"the labels {', '.join(after_only['labels']) or 'removed'}")
    title = f"What changes: {', '.join(steps) or 'the options given'}"
    if args.format == "json":
        found = [asdict(effect) | {"fixtures": names} for effect, names in comparison.ranked()]
        print(
            log_json(
                json.dumps({"fixtures": comparison.fixtures, "changed": comparison.changed, "effects": found}, indent=2)
            )
        )
    elif args.format == "markdown":
        sys.stdout.write(to_markdown(comparison.report(title[:500]), COMMENT_BYTES))
    else:
        show(comparison.report(title))
    return 0
