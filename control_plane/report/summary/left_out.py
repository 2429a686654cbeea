"""Tells what a run leaves out, why, and the label that brings it back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from control_plane.errors import clip
from control_plane.model.location import Location
from control_plane.model.phases import Row, TargetChoice
from control_plane.model.states import Action
from control_plane.planning.planner import Evaluation
from control_plane.report.document import capitalized, first, without_repeats
from control_plane.report.reasons import fact_in_words, plainly
from control_plane.report.summary.coverage import MAX_NAMES, PlatformTarget, groups_by_target
from control_plane.report.summary.hints import find_hints, missing_groups
from control_plane.report.summary.target_hints import Gap, gaps_of
from control_plane.report.what_if.edits import toggle_words


def left_out(evaluation: Evaluation) -> list[str]:
    """Return one line for each cause: what is missing, why, and what to do about it."""
    return [*_targets_without_jobs(evaluation), *_gaps(evaluation), *_skipped_groups(evaluation)]


def _line(what: str, why: str, advice: str = "") -> str:
    why = clip(why, 500).rstrip(".")
    if not advice or advice in why:  # A pack's own reason may give the advice already.
        return f"{what}: {why}."
    return f"{what}: {why}. {capitalized(advice)}."


def _skipped_groups(evaluation: Evaluation) -> Iterator[str]:
    hints = find_hints(evaluation).groups
    reason_by_rule: dict[Location, str] = {}
    groups_by_line: dict[tuple[str, str], list[str]] = {}
    for group, decision in missing_groups(evaluation).items():
        advice = ""
        if group in hints.labels:
            advice = toggle_words(evaluation.facts, [hints.labels[group]])
        elif group in hints.needing_more:
            advice = "a label alone is not enough in this run"
        # A group that is skipped for lack of a producer has that producer's rule, and joins its line.
        why = reason_by_rule.setdefault(decision.at, plainly(decision.reason))
        groups_by_line.setdefault((why, advice), []).append(group)

    for (why, advice), groups in groups_by_line.items():
        yield _line(", ".join(groups), why, advice)


def _targets_without_jobs(evaluation: Evaluation) -> Iterator[str]:
    """Yield lines on the targets that are selected, and have no row that runs or has passed."""
    with_jobs = groups_by_target(evaluation, with_passed=True)
    places_by_reason: dict[str, list[PlatformTarget]] = {}
    for choice in evaluation.outline.targets.choices:
        place = PlatformTarget(choice.platform, choice.target)
        if choice.selected and place not in with_jobs:
            places_by_reason.setdefault(_why_no_job(evaluation, place), []).append(place)

    for why, places in places_by_reason.items():
        yield _line(f"No job of its own for {_target_names(evaluation, places)}", why)


def _why_no_job(evaluation: Evaluation, place: PlatformTarget) -> str:
    """Say what became of the first row that a target could have had."""
    for candidates in evaluation.outline.candidates.values():
        for row in candidates.rows:
            if PlatformTarget(row.platform, row.target) == place:
                return _why_row_is_lost(evaluation, row)
        for dropped in candidates.dropped:
            if PlatformTarget(dropped.platform, dropped.target) == place:
                return plainly(dropped.reason)
    return "no job group applies to it"


def _why_row_is_lost(evaluation: Evaluation, row: Row) -> str:
    decision = evaluation.reused.jobs[row.group]
    if decision.action != Action.RUN:
        return f"{row.group} does not run ({plainly(decision.reason)})"
    if row in evaluation.optimized.left_out:
        return f"{row.stage} is copied from an earlier run"
    if row in evaluation.pruned.rows:
        return "not affected by the change"
    return f"{row.group} lacks what it needs"


@dataclass(frozen=True, kw_only=True)
class _GapKind:
    """What the gaps that share a line have in common."""

    fact: str
    why: str
    label: str  # A * stands for the labels that each name their own target.


def _gaps(evaluation: Evaluation) -> Iterator[str]:
    """Yield lines on the reported facts that targets lack, and then on the targets that are not selected."""
    labels = find_hints(evaluation).gaps
    choices = {PlatformTarget(choice.platform, choice.target): choice for choice in evaluation.outline.targets.choices}
    gaps_by_kind: dict[_GapKind, list[Gap]] = {}
    for gap in sorted(gaps_of(evaluation), key=lambda gap: not gap.fact):
        choice = choices.get(PlatformTarget(gap.platform, gap.target))
        label = labels.get(gap, "")
        if choice is None and not label:
            continue  # It was never in this run, and no label brings it in.
        if gap.target.lower() in label and label not in evaluation.facts.labels:
            label = "*"
        kind = _GapKind(fact=gap.fact, why=_why_gap(gap, choice), label=label)
        gaps_by_kind.setdefault(kind, []).append(gap)

    for kind, gaps in gaps_by_kind.items():
        places = [PlatformTarget(gap.platform, gap.target) for gap in gaps]
        own_labels = without_repeats(labels[gap] for gap in gaps if gap in labels)
        yield _gap_line(evaluation, kind, places, own_labels, choices)


def _why_gap(gap: Gap, choice: TargetChoice | None) -> str:
    if not gap.fact:
        return plainly(choice.reason) if choice else "not selected for this run"
    if choice and gap.fact in choice.reasons:
        return plainly(choice.reasons[gap.fact])
    return "the rules give none"


def _gap_line(
    evaluation: Evaluation,
    kind: _GapKind,
    places: list[PlatformTarget],
    labels: list[str],
    choices: Mapping[PlatformTarget, TargetChoice],
) -> str:
    what = _target_names(evaluation, places)
    if kind.fact:
        what = f"No {fact_in_words(kind.fact)} for {what}"
    if len(labels) < 2:
        return _line(what, kind.why, toggle_words(evaluation.facts, labels))

    label_list = ", ".join(first(labels, MAX_NAMES))
    if any(place in choices for place in places):
        return _line(what, kind.why, f"add the label for each that you want: {label_list}")
    return f"For another {evaluation.program.selection.noun}, add its label: {label_list}."


def _target_names(evaluation: Evaluation, places: list[PlatformTarget]) -> str:
    """Name some targets. Add the platforms of one that exists on others too, or add once the platform of them all."""
    platforms_by_target: dict[str, list[str]] = {}
    for place in places:
        platforms_by_target.setdefault(place.target, []).append(place.platform)

    entries = evaluation.program.targets.entries
    also_elsewhere = set()
    for target, platforms in platforms_by_target.items():
        if target in entries and len(platforms) < len(entries[target].platforms):
            also_elsewhere.add(target)
    share_a_platform = len({place.platform for place in places}) == 1
    name_platform_once = share_a_platform and len(also_elsewhere) > 1

    names = []
    for target, platforms in platforms_by_target.items():
        name = evaluation.context.settings.names.name(target, platforms[0])
        if target in also_elsewhere and not name_platform_once:
            name += f" ({', '.join(platforms)})"
        names.append(name)
    name_list = ", ".join(first(names, MAX_NAMES))
    if name_platform_once:
        return f"{name_list} on {places[0].platform}"
    return name_list
