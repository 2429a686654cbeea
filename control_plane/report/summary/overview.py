"""The parts that the summary and the terminal view start with: what the run is, what runs, and for how long."""

from control_plane.errors import clip
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.phases import Decision
from control_plane.model.proofs import ProofKind
from control_plane.model.states import Action
from control_plane.model.values import text
from control_plane.planning.estimate import Step, total_of
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import PRICE_HEADERS, machine_time, price_cells
from control_plane.report.document import Bar, Cell, Lead, Table, count, duration, first
from control_plane.report.proofs import has_passed
from control_plane.report.reasons import plainly
from control_plane.report.summary.hints import find_hints
from control_plane.report.summary.remarks import headline
from control_plane.report.what_if.edits import toggle_words


def opening(evaluation: Evaluation) -> Lead:
    """Say in one sentence what runs and what it costs, or why nothing does and how to change that."""
    skip = evaluation.outline.policy.skip
    if skip:
        return Lead(_why_skipped(evaluation, skip))
    if evaluation.cells:
        return Lead(_what_runs(evaluation))
    if evaluation.optimized.left_out:
        return Lead(f"{_nothing_runs(evaluation)}: {_all_is_done(evaluation)}.")
    subject = "this run"
    if evaluation.facts.event in PULL_REQUEST_EVENTS:
        subject = "this pull request"
    return Lead(f"{_nothing_runs(evaluation)}: no job group has work to do for {subject}.")


def _nothing_runs(evaluation: Evaluation) -> str:
    workflow = evaluation.context.settings.workflow
    if workflow:
        return f"Nothing runs in {workflow}"
    return "Nothing runs"


def _all_is_done(evaluation: Evaluation) -> str:
    if any(left_out.kind is not ProofKind.PASSED for left_out in evaluation.optimized.left_out.values()):
        return "all the work is done in other runs"
    return "all the work has already passed with the same inputs"


def _why_skipped(evaluation: Evaluation, skip: Decision) -> str:
    why = clip(str(skip.reason), 1000).rstrip(".")
    sentences = f"{_nothing_runs(evaluation)}: {why}."
    advice = toggle_words(evaluation.facts, find_hints(evaluation).run)
    if advice and advice not in why:  # A pack's own reason may give the advice already.
        sentences += f" To run it, {advice}."
    return sentences


def _what_runs(evaluation: Evaluation) -> str:
    cost = evaluation.cost.total
    sentence = f"This run starts {count(cost.jobs, 'job')}"
    if evaluation.facts.event in PULL_REQUEST_EVENTS:
        sentence = f"This pull request runs {count(cost.jobs, 'job')}"

    targets: set[str] = set()
    for decision in evaluation.reused.jobs.values():
        targets.update(row.target for row in decision.rows if row.target)
    if targets:
        sentence += f" for {count(len(targets), evaluation.program.selection.noun)}"
    sentence = f"{sentence} {clip(headline(evaluation))}".strip()

    if cost.minutes:
        how_sure = "at least" if cost.unpriced_jobs else "about"
        wall_time = duration(evaluation.cost.wall_minutes)
        sentence += f": {how_sure} {machine_time(cost.minutes)}, and {wall_time} from start to end"
    return f"{sentence}."


def describe_run(evaluation: Evaluation) -> str:
    """Say in one line which event, workflow, labels and change were planned."""
    settings = evaluation.context.settings
    repository = text(evaluation.context.values["repository"])
    parts = [f"{evaluation.facts.event} in {repository}"]
    if settings.workflow:
        parts.append(f"workflow {settings.workflow}")

    labels = []
    for label in settings.labels.names:
        if label in settings.labels.implied:
            labels.append(f"{clip(label, 60)} (implied)")
        else:
            labels.append(clip(label, 60))
    if labels:
        parts.append(f"labels: {', '.join(first(labels, 12))}")

    if settings.caller:
        parts.append(f"called by {settings.caller}")
    elif evaluation.change.known:
        parts.append(count(len(evaluation.facts.changed_paths or ()), "changed path"))
    else:
        parts.append("changed paths unknown")
    return "; ".join(parts)


def group_table(evaluation: Evaluation) -> Table:
    """Tabulate the job groups that run, or whose results are already there. Those that have passed are shown apart."""
    rows = []
    for group, decision in evaluation.reused.jobs.items():
        if decision.action == Action.SKIP or has_passed(decision):
            continue
        cost = total_of(decision.rows, evaluation.costs)
        jobs = f"{cost.jobs:,}" if decision.rows else ""
        rows.append([group, decision.action, jobs, *price_cells(cost), plainly(decision.reason)])
    headers = ["job group", "action", "jobs", *PRICE_HEADERS, "why"]
    return Table(headers, rows).without_empty_columns()


def longest_path(evaluation: Evaluation) -> list[Step]:
    """Return the jobs on the run's longest path that take any time."""
    return [step for step in evaluation.cost.longest_path if step.minutes]


def step_name(step: Step) -> str:
    """Name a job on the longest path by its group and its row."""
    return clip(f"{step.group} {step.name}".strip())


def timeline(steps: list[Step]) -> Table:
    """Chart when each job on the longest path starts and ends."""
    whole = sum(step.minutes for step in steps)
    rows: list[list[Cell]] = []
    for step in steps:
        bar = Bar(length=step.minutes / whole, start=step.start / whole)
        rows.append([step_name(step), duration(step.minutes), bar])
    return Table(["longest path", "takes", f"0 to {duration(whole)}"], rows)
