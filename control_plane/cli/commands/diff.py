"""Compares two plans, on one fixture or many, in every workflow that the event starts.

The second plan differs by --against, --add-label and --remove-label. Without those it differs by --label, and
without that too, by the other options. Whatever is not the difference applies to both plans.
"""

import json
import os
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict, dataclass, field
from typing import Any

from control_plane.cli import options
from control_plane.cli.dry_run import DryRun
from control_plane.cli.sides import Sides
from control_plane.common.escaping import log_json
from control_plane.errors import InputError, clip
from control_plane.gather.event.secret_inputs import StandIns, shown_data
from control_plane.gather.fixtures.read import to_fixture
from control_plane.model.values import text
from control_plane.report.compare.comparison import Comparison
from control_plane.report.document import show, to_markdown

COMMENT_BYTES = 60_000  # GitHub refuses a comment past 65,536 characters.


@dataclass(frozen=True, kw_only=True)
class _Difference:
    """How the options divide between the two plans."""

    in_both: dict[str, Any] = field(default_factory=dict)  # Keys of a fixture.
    in_second: dict[str, Any] = field(default_factory=dict)
    added_labels: list[str] = field(default_factory=list)
    removed_labels: set[str] = field(default_factory=set)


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
    difference = _read_difference(args)
    sides = Sides(DryRun(options.rules(args), args.environment), args.against)
    comparison = Comparison()
    never_removed = set(difference.removed_labels)
    for placed in options.fixtures_or_flags(args.fixtures, sides.before.rules, difference.in_both):
        first = placed.fixture
        never_removed -= set(first.labels)
        kept_labels = [label for label in first.labels if label not in difference.removed_labels]
        edits = {"labels": kept_labels + difference.added_labels} | difference.in_second
        second = to_fixture(placed.where or "the options", first, sides.after.rules, edits)
        comparison.add(first.id, sides.by_workflow(first, second, placed.where))

    before = sides.before_name or _describe_first(args, difference)
    after = _describe_second(sides, difference)
    notes = [f"The first plan has no label {clip(label, 80)} to remove." for label in sorted(never_removed)]
    notes += _notes_on_rules(sides, comparison, has_fixtures=bool(args.fixtures))
    if args.format == "json":
        _print_json(comparison, sides, before, after, notes)
    elif args.format == "markdown":
        sys.stdout.write(to_markdown(comparison.report(before, after, notes), COMMENT_BYTES))
    else:
        show(comparison.report(before, after, notes))
    return 0


def _read_difference(args: Namespace) -> _Difference:
    given = options.overrides(args)
    added = options.split_labels(args.add_label)
    removed = {label.strip().lower() for label in options.split_labels(args.remove_label)}
    if args.against or added or removed:
        return _Difference(in_both=given, added_labels=added, removed_labels=removed)
    if "labels" in given:
        labels = given.pop("labels")
        return _Difference(in_both=given, in_second={"labels": labels})
    if not given:
        raise InputError("there is nothing to compare; give --label, --add-label, --input or --against")
    return _Difference(in_second=given)


def _describe_first(args: Namespace, difference: _Difference) -> str:
    if args.fixtures:
        return "as the fixtures say"
    if difference.in_both:
        return "as the other options say"
    return "a plain pull request"


def _describe_second(sides: Sides, difference: _Difference) -> str:
    """Say what the second plan has that the first has not."""
    parts = [sides.after_name] if sides.after_name else []
    parts += [f"with {label}" for label in difference.added_labels]
    parts += [f"without {label}" for label in sorted(difference.removed_labels)]
    for key, value in difference.in_second.items():
        words = _as_words(value, sides.after.stand_ins)
        noun = key.replace("_", " ")
        if len(words) == 1:
            noun = noun.removesuffix("s")
        parts.append(f"with the {noun} {', '.join(words)}")
    return ", ".join(parts)


def _as_words(value: Any, stand_ins: StandIns) -> list[str]:
    """Return an option's values as they may be shown."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return [text(value)]
    words = []
    for name, given in value.items():
        input_name = name.strip().lower().replace("-", "_")
        words.append(f"{name}={stand_ins.of(input_name, given.strip())}")
    return words


def _notes_on_rules(sides: Sides, comparison: Comparison, *, has_fixtures: bool) -> list[str]:
    if not sides.changes:
        return []
    notes = sides.changes.notes(plans_differ=bool(comparison.changed))
    own_fixtures = sides.after.rules.origin.folders[0] / "fixtures"
    if sides.changes.places() and not has_fixtures and own_fixtures.is_dir():
        folder = os.path.relpath(own_fixtures)
        notes.append(f"Only one run was compared. To compare the pack's fixtures, add {folder}.")
    return notes


def _print_json(comparison: Comparison, sides: Sides, before: str, after: str, notes: list[str]) -> None:
    result = {
        "fixtures": comparison.fixtures,
        "changed": comparison.changed,
        "effects": [asdict(effect) | {"fixtures": names} for effect, names in comparison.ranked()],
        "before": before,
        "after": after,
        "cost": comparison.cost(),
        "workflows": [name for name in comparison.workflows if name],
        "notes": notes,
        "unreached_rules": sides.changes.places() if sides.changes else [],
    }
    print(log_json(json.dumps(shown_data(result), indent=2)))
