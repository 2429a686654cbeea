"""Compares two plans, on one fixture or many, in every workflow that the event starts.

The second plan differs by --against, --add-label and --remove-label. Without those it differs by --label, and
without that too, by the other options. Whatever is not the difference applies to both plans.
"""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import Any

from control_plane.cli import options
from control_plane.cli.sides import Sides
from control_plane.common.escaping import log_json
from control_plane.errors import InputError, clip
from control_plane.gather.fixtures.read import to_fixture
from control_plane.model.values import text
from control_plane.report.compare.comparison import Comparison
from control_plane.report.document import show, to_markdown

COMMENT_BYTES = 60_000  # GitHub refuses a comment past 65,536 characters.


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("fixtures", nargs="*", metavar="FIXTURE", help="files, JSON Lines or folders")
    parser.add_argument(
        "--against",
        metavar="RULES_OR_REF",
        help="another pack, to see what moving to it changes; or a git ref, to see what your edits since then change",
    )
    parser.add_argument("--add-label", action="append", metavar="L", help="add this label in the second plan")
    parser.add_argument("--remove-label", action="append", metavar="L", help="remove this label in the second plan")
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
    sides, comparison = Sides(options.DryRun(options.rules(args), args.environment), args.against), Comparison()
    absent = set(removed)
    for where, fixture in options.fixtures_or_flags(args.fixtures, sides.before.rules, both):
        absent -= set(fixture.labels)
        labels = [*(label for label in fixture.labels if label not in removed), *added]
        edits = {"labels": labels} | after_only
        edited = to_fixture(where or "the options", fixture, sides.after.rules, edits)
        comparison.add(fixture.id, sides.by_workflow(fixture, edited, where))

    before = sides.names[0] or (
        "as the fixtures say" if args.fixtures else "as the other options say" if both else "a plain pull request"
    )
    after = ", ".join(filter(None, [sides.names[1], *_steps(added, removed, after_only)]))
    notes = [f"The first plan has no label {clip(label, 80)} to remove." for label in sorted(absent)]
    notes += _about_rules(sides, comparison, has_fixtures=bool(args.fixtures))
    if args.format == "json":
        found = [asdict(effect) | {"fixtures": names} for effect, names in comparison.ranked()]
        result = {"fixtures": comparison.fixtures, "changed": comparison.changed, "effects": found}
        result |= {"before": before, "after": after, "cost": comparison.cost()}
        result |= {"workflows": [*filter(None, comparison.workflows)], "notes": notes}
        result |= {"unreached_rules": sides.changes.places() if sides.changes else []}
        print(log_json(json.dumps(result, indent=2)))
    elif args.format == "markdown":
        sys.stdout.write(to_markdown(comparison.report(before, after, notes), COMMENT_BYTES))
    else:
        show(comparison.report(before, after, notes))
    return 0


def _about_rules(sides: Sides, comparison: Comparison, *, has_fixtures: bool) -> list[str]:
    if not sides.changes:
        return []
    notes = sides.changes.notes(plans_differ=bool(comparison.changed))
    own = sides.after.rules.origin.folders[0] / "fixtures"
    if sides.changes.places() and not has_fixtures and own.is_dir():
        notes.append(f"Only one run was compared. To compare the pack's fixtures, add {os.path.relpath(own)}.")
    return notes


def _steps(added: list[str], removed: set[str], given: dict[str, Any]) -> list[str]:
    """What the second side has that the first has not, in words."""
    steps = [f"with {label}" for label in added] + [f"without {label}" for label in sorted(removed)]
    for key, value in given.items():
        words = [f"{name}={own}" for name, own in value.items()] if isinstance(value, dict) else value
        words = words if isinstance(words, list) else [text(words)]
        noun = key.replace("_", " ")
        steps.append(f"with the {noun if words[1:] else noun.removesuffix('s')} {', '.join(words)}")
    return steps
