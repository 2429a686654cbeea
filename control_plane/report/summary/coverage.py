"""What a run does for each target, what it leaves out, and the label that brings that back."""

from collections.abc import Iterator

from control_plane.errors import clip
from control_plane.model.location import Location
from control_plane.model.phases import TargetChoice
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Table, first
from control_plane.report.summary.hints import Gap, find_hints
from control_plane.report.summary.overview import instruction, plainly

_MAX_NAMES = 20
Place = tuple[str, str]  # A platform and a target.


def target_table(evaluation: Evaluation) -> Table:
    """It goes by the rows that run: a target can be selected and still have every row dropped."""
    groups, alike = groups_by_target(evaluation), dict[tuple[str, str], list[str]]()
    for choice in evaluation.outline.targets.choices:
        if own := groups.get((choice.platform, choice.target)):
            alike.setdefault((choice.platform, ", ".join(own)), []).append(choice.name)
    many = len(evaluation.program.platforms) > 1
    rows = [(platform * many, ", ".join(first(names, _MAX_NAMES)), own) for (platform, own), names in alike.items()]
    return Table(("platform", evaluation.program.selection.noun, "has jobs in"), rows).without_empty_columns()


def groups_by_target(evaluation: Evaluation) -> dict[Place, dict[str, None]]:
    """The job groups that work for each target on each platform."""
    found: dict[Place, dict[str, None]] = {}
    for group, job in evaluation.reused.jobs.items():
        for row in job.rows:
            if row.target:
                found.setdefault((row.platform, row.target), {})[group] = None
    candidates = evaluation.outline.candidates.values()
    if not any(any(row.target for row in own.rows) or any(row.target for row in own.dropped) for own in candidates):
        # No group has a row for each target, so a platform's jobs serve all its targets together.
        for platform, targets in evaluation.outline.targets.selected.items():
            running = [
                g for g, job in evaluation.reused.jobs.items() if any(r.platform in ("", platform) for r in job.rows)
            ]
            found |= {(platform, target): dict.fromkeys(running) for target in targets if running}
    return found


def left_out(evaluation: Evaluation) -> list[str]:
    """One line for each cause: what is missing, why, and what to do about it."""
    return [*_idle_targets(evaluation), *_gaps(evaluation), *_skipped_groups(evaluation)]


def _skipped_groups(evaluation: Evaluation) -> Iterator[str]:
    hints, causes, alike = find_hints(evaluation), dict[Location, str](), dict[tuple[str, str], list[str]]()
    for group, job in evaluation.reused.jobs.items():
        if job.action == "skip" and group not in hints.never:
            toggles = hints.groups.get(group)
            advice = (
                "a label alone is not enough in this run" if toggles == () else instruction(evaluation, toggles or ())
            )
            # A group that is skipped for lack of a producer has that producer's rule, and joins its line.
            why = causes.setdefault(job.at, plainly(job.reason))
            alike.setdefault((why, advice), []).append(group)
    for (why, advice), groups in alike.items():
        yield _line(", ".join(groups), why, advice)


def _line(what: str, why: str, advice: str) -> str:
    why = clip(why, 500).rstrip(".")
    is_news = advice and advice not in why
    return f"{what}: {why}." + (f" {advice[0].upper()}{advice[1:]}." if is_news else "")


def _idle_targets(evaluation: Evaluation) -> Iterator[str]:
    """Those that are selected, and have no row."""
    busy, alike = groups_by_target(evaluation), dict[str, list[Place]]()
    for choice in evaluation.outline.targets.choices:
        if choice.selected and (choice.platform, choice.target) not in busy:
            alike.setdefault(_why_idle(evaluation, choice), []).append((choice.platform, choice.target))
    for why, places in alike.items():
        yield _line(f"No job of its own for {_named(evaluation, places)}", why, "")


def _why_idle(evaluation: Evaluation, choice: TargetChoice) -> str:
    """What became of its first row."""
    place = choice.platform, choice.target
    for group, candidates in evaluation.outline.candidates.items():
        decision = evaluation.reused.jobs[group]
        if row := next((row for row in candidates.rows if (row.platform, row.target) == place), None):
            if decision.action != "run":
                return f"{group} does not run ({plainly(decision.reason)})"
            if row in evaluation.pruned.jobs[group].rows:
                return f"{row.stage} is copied from an earlier run"
            return "not affected by the change" if row in evaluation.pruned.rows else f"{group} lacks what it needs"
        if dropped := next((row for row in candidates.dropped if (row.platform, row.target) == place), None):
            return plainly(dropped.reason)
    return "no job group applies to it"


def _gaps(evaluation: Evaluation) -> Iterator[str]:
    choices = {(choice.platform, choice.target): choice for choice in evaluation.outline.targets.choices}
    alike: dict[tuple[str, str, str], dict[Gap, str]] = {}
    for gap, toggles in sorted(find_hints(evaluation).gaps.items(), key=lambda item: not item[0].fact):
        choice, label = choices.get((gap.platform, gap.target)), "".join(toggles)
        if choice is None and not label:
            continue  # It was never in this run, and no label brings it in.
        reason = choice and (choice.reasons.get(gap.fact) if gap.fact else choice.reason)
        why = plainly(reason) if reason else "the rules give none" if gap.fact else "not selected for this run"
        # Labels that differ only in their target share a line.
        kind = "*" if gap.target.lower() in label and label not in evaluation.facts.labels else label
        alike.setdefault((gap.fact, why, kind), {})[gap] = label
    for (fact, why, _), labels in alike.items():
        names, own = (
            _named(evaluation, [(gap.platform, gap.target) for gap in labels]),
            list(dict.fromkeys(filter(None, labels.values()))),
        )
        what = f"No {fact.replace('_', ' ')} for {names}" if fact else names
        if len(own) < 2:
            yield _line(what, why, instruction(evaluation, tuple(own)))
        elif fact or any((gap.platform, gap.target) in choices for gap in labels):
            yield _line(what, why, f"add the label for each that you want: {', '.join(first(own, _MAX_NAMES))}")
        else:
            noun = evaluation.program.selection.noun
            yield f"For another {noun}, add its label: {', '.join(first(own, _MAX_NAMES))}."


def _named(evaluation: Evaluation, places: list[Place]) -> str:
    """A platform is named only where the target has another that is not meant, and once if all share it."""
    settings, platforms = evaluation.context.settings, dict[str, list[str]]()
    for platform, target in places:
        platforms.setdefault(target, []).append(platform)
    records, shared = evaluation.program.targets.records, {platform for platform, _ in places}
    partly = [t for t, own in platforms.items() if t in records and len(own) < len(records[t].platforms)]
    at_end = len(shared) == 1 and len(partly) > 1
    names = [
        settings.names.name(target, own[0]) + f" ({', '.join(own)})" * (target in partly and not at_end)
        for target, own in platforms.items()
    ]
    return ", ".join(first(names, _MAX_NAMES)) + f" on {''.join(shared)}" * at_end
