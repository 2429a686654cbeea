"""The parts that the summary and the terminal view share: the opening, what runs, and what it costs."""

from typing import TYPE_CHECKING

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.reasons import Reason
from control_plane.model.values import text
from control_plane.planning.estimate import Step, Total, total_of
from control_plane.planning.optimize.baselines import baseline_name
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Bar, Cell, Lead, Table, count, duration, first, hours
from control_plane.report.summary.hints import Toggles, find_hints
from control_plane.report.summary.remarks import remarks

if TYPE_CHECKING:
    from control_plane.model.plan import Cost

PRICE_HEADERS = ("hours", "assumed")

# An author has not read the rules, and so does not know what following or owning means in them.
_FOR_AUTHORS = {
    reasons.FOLLOWS: "goes with {0}",
    reasons.UNOWNED: "{0} changed, which may affect anything",
    reasons.PRUNED: "not affected by the change",
    reasons.NO_ROWS: "this run has nothing for it to do",
}


def plainly(reason: Reason) -> str:
    details = tuple(plainly(detail) if isinstance(detail, Reason) else detail for detail in reason.details)
    return str(Reason(sentence=_FOR_AUTHORS.get(reason.sentence, reason.sentence), details=details))


def instruction(evaluation: Evaluation, toggles: Toggles) -> str:
    removed = [label for label in toggles if label in evaluation.facts.labels]
    edits = {"remove": removed, "add": [label for label in toggles if label not in removed]}
    steps = (f"{verb} the label{'s' * (len(own) > 1)} {' and '.join(own)}" for verb, own in edits.items() if own)
    return " and ".join(steps)


def opening(evaluation: Evaluation) -> Lead:
    """One sentence: what runs and what it costs, or why nothing does and how to change that."""
    cost, program, workflow = evaluation.cost.total, evaluation.program, evaluation.context.settings.workflow
    subject = "this pull request" if evaluation.facts.event in PULL_REQUEST_EVENTS else "this run"
    where = f" in {workflow}" * bool(workflow)
    if skip := evaluation.outline.policy.skip:
        why, force = clip(str(skip.reason), 1000).rstrip("."), instruction(evaluation, find_hints(evaluation).run)
        return Lead(f"Nothing runs{where}: {why}." + f" To run it, {force}." * (force not in why))
    if not evaluation.cells:
        return Lead(f"Nothing runs{where}: no job group has work to do for {subject}.")
    words = [f"{subject.capitalize()} {'runs' if 'pull' in subject else 'starts'} {count(cost.jobs, 'job')}"]
    if targets := {row.target for job in evaluation.reused.jobs.values() for row in job.rows} - {""}:
        words.append(f"for {count(len(targets), program.selection.noun)}")
    sentence = " ".join([*words, clip(remarks(evaluation).headline)]).strip()
    if cost.minutes:
        about, wall = "at least" if cost.unpriced_jobs else "about", duration(evaluation.cost.wall_minutes)
        sentence += f": {about} {machine_time(cost.minutes)}, and {wall} from start to end"
    return Lead(f"{sentence}.")


def machine_time(minutes: float) -> str:
    return f"{hours(minutes)} machine hours" if minutes >= 60 else count(max(1, round(minutes)), "machine minute")


def amount(total: "Total | Cost") -> str:
    return count(total.jobs, "job") + (f" and {machine_time(total.minutes)}" if total.minutes else "")


def context(evaluation: Evaluation) -> str:
    run, paths = evaluation.context.settings, evaluation.facts.changed_paths
    parts = [f"{evaluation.facts.event} in {text(evaluation.context.values['repository'])}"]
    parts += [f"workflow {run.workflow}"] * bool(run.workflow)
    if labels := [clip(name, 60) + " (implied)" * (name in run.labels.implied) for name in run.labels.names]:
        parts.append(f"labels: {', '.join(first(labels, 12))}")
    if run.caller:
        parts.append(f"called by {run.caller}")
    else:
        parts.append(count(len(paths or ()), "changed path") if evaluation.change.known else "changed paths unknown")
    return "; ".join(parts)


def priced(cost: "Cost | Total | None") -> tuple[str, str]:
    """The cells under PRICE_HEADERS. A + says that some of the jobs have no duration."""
    if cost is None or not cost.minutes:
        return "", ""
    share = cost.assumed_minutes / cost.minutes
    assumed = "all" if share >= 1 else f"{min(max(share, 0.01), 0.99):.0%}" if share else ""
    return hours(cost.minutes) + "+" * bool(cost.unpriced_jobs), assumed


def price_notes(cost: "Cost | Total | None") -> list[str]:
    """How far the hours can be trusted."""
    if cost is None or not cost.minutes:
        return []
    parts = []
    if cost.assumed_minutes:
        assumed, whole = hours(cost.assumed_minutes), hours(cost.minutes)
        parts.append(f"{'All' if assumed == whole else f'{assumed} of the'} {whole} hours are assumed, not measured.")
    if cost.unpriced_jobs:
        parts.append(f"The hours leave out {count(cost.unpriced_jobs, 'job')} for which the rules have no duration.")
    return [" ".join(parts)] * bool(parts)


def group_table(evaluation: Evaluation) -> Table:
    """The job groups that run, or whose results are already there."""
    rows = []
    for name, job in evaluation.reused.jobs.items():
        if job.action != "skip":
            cost = total_of(job.rows, evaluation.costs)
            rows.append((name, job.action, f"{cost.jobs:,}" if job.rows else "", *priced(cost), plainly(job.reason)))
    return Table(("job group", "action", "jobs", *PRICE_HEADERS, "why"), rows).without_empty_columns()


def slowest_steps(evaluation: Evaluation) -> list[Step]:
    return [step for step in evaluation.cost.longest_path if step.minutes]


def timeline(steps: list[Step]) -> Table:
    whole = sum(step.minutes for step in steps)
    rows: list[list[Cell]] = [
        [
            clip(f"{step.group} {step.name}".strip()),
            duration(step.minutes),
            Bar(length=step.minutes / whole, start=step.start / whole),
        ]
        for step in steps
    ]
    return Table(("longest path", "takes", f"0 to {duration(whole)}"), rows)


def components(evaluation: Evaluation) -> list[str]:
    """What the change touches and reaches. It is told whether or not the run is pruned by it."""
    impact, change = evaluation.impact, evaluation.change
    if not evaluation.program.paths.owners or not change.known:
        return []
    if cause := change.control or next(iter(change.unowned), ""):
        if not evaluation.cells:
            return []  # Where nothing runs, being affected decides nothing, and the opening gives the reason.
        others = f" and {count(len(change.unowned) - 1, 'other path')}" if len(change.unowned) > 1 else ""
        if change.control:
            return [f"Everything counts as affected, because {clip(cause)} changed, which defines this run."]
        component = "component that leads to a job" if cause in change.touched.values() else "component"
        owner = f"no {component} lists {'them' if others else 'it'}"
        return [f"Everything counts as affected, because {clip(cause)}{others} changed and {owner}."]
    if not impact.changed:
        return []
    reached = [name for name in impact.affected if name not in impact.changed]
    further = f", and so affects {', '.join(first(reached, 8))}" if reached else ""
    return [f"The change touches {', '.join(first(impact.changed, 8))}{further}."]


def notes(evaluation: Evaluation) -> list[str]:
    """What the rules say of the groups that run, such as which of their rows were left out."""
    groups: dict[str, list[str]] = {}
    for group, job in evaluation.reused.jobs.items():
        for note in job.notes if job.rows else ():
            groups.setdefault(str(note), []).append(group)
    return [clip(f"{', '.join(own)}: {note}", 1000) for note, own in groups.items()]


def savings(evaluation: Evaluation) -> list[str]:
    reused, lines = evaluation.reused, []
    if copied := [name for name, stage in reused.stages.items() if stage.action == "prebuilt"]:
        origin = baseline_name(reused.run_id)
        lines.append(f"{len(copied)} of {len(reused.stages)} stages are copied from {origin}: {', '.join(copied)}.")
    if reused.reusable:
        found = evaluation.facts.baselines or evaluation.facts.assume_baseline
        share = f"{len(reused.reusable)} of {len(reused.stages)} stages"
        share += "" if found else ", if an earlier run has them"
        rows = (row for job in evaluation.reused.jobs.values() for row in job.rows if row.stage in reused.reusable)
        lines.append(f"Stage reuse would save {share}: {amount(total_of(rows, evaluation.costs))}.")
    if evaluation.outline.policy.pruning == "report" and evaluation.pruned.rows:
        pruned = evaluation.pruned
        total = total_of(pruned.rows, evaluation.costs)
        groups = dict.fromkeys(
            row.group + f" on {row.platform}" * (row.group not in evaluation.pruned.groups)
            for row in evaluation.pruned.rows
        )
        skipped = ", ".join(first(list(groups), 12))
        lines.append(f"Job pruning would save {amount(total)} if it were on, by skipping {skipped}.")
    return [*lines, *(clip(note, 1000) for note in evaluation.notes)]


def featured_urls(evaluation: Evaluation) -> dict[str, dict[tuple[str, str], list[str]]]:
    """For each featured group that runs, the names of its rows by the URL that they consume."""
    found: dict[str, dict[tuple[str, str], list[str]]] = {}
    for group, job in evaluation.program.jobs.items():
        for row in evaluation.reused.jobs[group].rows if job.featured else ():
            cells = evaluation.cells[row]
            for key in row.producers:
                found.setdefault(group, {}).setdefault((key, text(cells[key])), []).append(job.row_name(cells))
    return found


def shown_values(evaluation: Evaluation) -> dict[str, dict[str, list[str]]]:
    """For each heading that a running group asks for, return the names of its rows by their value."""
    found: dict[str, dict[str, list[str]]] = {}
    for group, job in evaluation.program.jobs.items():
        for heading, key in job.shown.items():
            for row in evaluation.reused.jobs[group].rows:
                cells = evaluation.cells[row]
                names = found.setdefault(heading, {}).setdefault(text(cells[key]), [])
                names.append(job.row_name(cells))
    return found
