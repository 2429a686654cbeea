"""The step summary: what a run does, or why it could not be planned."""

import json
import re
from collections.abc import Collection
from typing import Any

from control_plane.common.escaping import log_json
from control_plane.errors import ControlPlaneError, InputError, clip
from control_plane.gather.event.secret_inputs import shown_facts
from control_plane.model.values import text
from control_plane.planning.assemble import links, stage_total
from control_plane.planning.estimate import total_of
from control_plane.planning.planner import Evaluation
from control_plane.report.document import (
    Block,
    Bullets,
    Cell,
    Code,
    Fold,
    Heading,
    Link,
    Table,
    count,
    first,
    plural,
    to_markdown,
)
from control_plane.report.outputs import SUMMARY_BYTES
from control_plane.report.summary import overview
from control_plane.report.summary.coverage import left_out, target_table
from control_plane.report.summary.hints import find_hints
from control_plane.report.summary.remarks import remarks

MAX_FIXTURE_PATHS = 300
_NOTES_IN_VIEW = 4


def summary(evaluation: Evaluation, limit: int = SUMMARY_BYTES) -> str:
    """Markdown of at most `limit` bytes. What an author needs comes first, and the details are folded."""
    blocks: list[Block] = [overview.opening(evaluation)]
    if warnings := evaluation.warnings:
        blocks += [Heading("Warnings"), Bullets(first([clip(warning, 1000) for warning in warnings], 50))]
    if not evaluation.outline.policy.skip:
        blocks += [*_essentials(evaluation), *(fold for fold in _details(evaluation) if _has_content(fold))]
    return to_markdown([*blocks, _fixture(evaluation)], limit)


def error_summary(error: ControlPlaneError) -> str:
    """The summary of a run that has no plan."""
    lines = first([clip(str(line), 2000) for line in error.args], 50)
    advice = "Correct that, then start the run again." if isinstance(error, InputError) else "A re-run may succeed."
    return to_markdown(
        [Heading("Nothing runs, because this run could not be planned"), Bullets(lines), advice], SUMMARY_BYTES
    )


def _essentials(evaluation: Evaluation) -> list[Block]:
    targets, groups = target_table(evaluation), overview.group_table(evaluation)
    missing = [*left_out(evaluation), *(clip(remark, 1000) for remark in remarks(evaluation).sentences)]
    scope, steps = [*overview.components(evaluation), *overview.savings(evaluation)], overview.slowest_steps(evaluation)
    blocks: list[Block] = []
    if targets.rows:
        blocks += [Heading(plural(evaluation.program.selection.noun).capitalize()), targets]
    if missing:
        blocks += [Heading("Not in this run"), Bullets(first(missing, 60))]
    if groups.rows:
        blocks += [Heading("What runs"), groups, *overview.price_notes(evaluation.cost.total)]
    blocks.append(Bullets([*scope, *first(overview.notes(evaluation), _NOTES_IN_VIEW)]))
    if steps:
        blocks += [Heading("Timeline"), overview.timeline(steps), "Time spent waiting for a runner comes on top."]
    return blocks


def _details(evaluation: Evaluation) -> list[Fold]:
    jobs, outputs, program = evaluation.reused.jobs, evaluation.finished.outputs, evaluation.program
    stages = [
        (name, own.action, *overview.priced(stage_total(evaluation, name)), overview.plainly(own.reason))
        for name, own in evaluation.reused.stages.items()
    ]
    notes = overview.notes(evaluation)[_NOTES_IN_VIEW:]
    notes += (f"{group}: {note}" for group, job in jobs.items() if not job.rows for note in job.notes)
    notes += map(str, evaluation.reused.notes)
    described = [(group, job.help) for group, job in program.jobs.items() if job.help and jobs[group].rows]
    graph = Code("mermaid", mermaid(evaluation, find_hints(evaluation).never))
    return [
        Fold("Links", [Table(("platform", *program.links), _links(evaluation))]),
        Fold("The job groups, and what each needs", [graph, Table(("job group", "what it is"), described)]),
        Fold("Stages", [Table(("stage", "action", *overview.PRICE_HEADERS, "why"), stages).without_empty_columns()]),
        Fold(f"Why each {program.selection.noun} is selected", [_choices(evaluation)]),
        Fold("Jobs per runner", [_runners(evaluation)]),
        *(
            Fold(f"What {group} builds from", [Table(("rows", "key", "URL"), _url_rows(urls))])
            for group, urls in overview.featured_urls(evaluation).items()
        ),
        *(
            Fold(heading, [Table(("rows", "value"), [(", ".join(names), value) for value, names in values.items()])])
            for heading, values in overview.shown_values(evaluation).items()
        ),
        Fold("Outputs", [Table(("output", "value"), [(name, clip(value, 300)) for name, value in outputs.items()])]),
        Fold("More notes, on baselines and on rows that were left out", [Bullets(first(notes, 60))]),
    ]


def _has_content(fold: Fold) -> bool:
    part = fold.blocks[0]
    return bool(part.rows if isinstance(part, Table) else part.items if isinstance(part, Bullets) else part)


def _url_rows(urls: dict[tuple[str, str], list[str]]) -> list[list[Cell]]:
    return [[", ".join(names), key, Link(url.rpartition("/")[2] or url, url)] for (key, url), names in urls.items()]


def _choices(evaluation: Evaluation) -> Table:
    selection = evaluation.program.selection
    rows = [
        [choice.platform, choice.name, overview.plainly(choice.reason)]
        + [text(choice.facts.get(fact, "")) or "none" for fact in selection.report]
        for choice in evaluation.outline.targets.choices
        if choice.selected
    ]
    return Table(("platform", selection.noun, "why", *(fact.replace("_", " ") for fact in selection.report)), rows)


def _runners(evaluation: Evaluation) -> Table:
    runners = evaluation.cost.runners
    busiest = sorted(runners.items(), key=lambda item: (-item[1].minutes, -item[1].jobs))
    rows = [(name or "chosen by the workflow", f"{cost.jobs:,}", *overview.priced(cost)) for name, cost in busiest]
    return Table(("runner", "jobs", *overview.PRICE_HEADERS), rows).without_empty_columns()


def mermaid(evaluation: Evaluation, without: Collection[str] = ()) -> str:
    """The job groups and what each needs."""

    def node(group: str) -> str:
        # Short words such as `end` and `class` mean something to Mermaid.
        return group if re.fullmatch(r"\w+_\w+", group) else f"job_{list(jobs).index(group)}"

    jobs = {group: job for group, job in evaluation.reused.jobs.items() if group not in without}
    lines = ["flowchart LR"]
    for group, job in jobs.items():
        state = count(total_of(job.rows, evaluation.costs).jobs, "job") if job.rows else job.action
        lines.append(f'  {node(group)}["{group}<br>{state}"]:::{job.action}')
    for group, producers in evaluation.program.producers().edges.items():
        for producer in (name for name in producers if name in jobs and group in jobs):
            lines.append(f"  {node(producer)} {'-->' if producer in jobs[group].needs else '-.->'} {node(group)}")
    lines += [
        "  classDef run fill:#d4f4dd,stroke:#1a7f37,color:#000",
        "  classDef prebuilt fill:#ddf4ff,stroke:#0969da,color:#000",
        "  classDef skip fill:#f6f8fa,stroke:#8c959f,color:#6e7781,stroke-dasharray:3",
    ]
    return "\n".join(lines)


def _links(evaluation: Evaluation) -> list[list[Cell]]:
    if not evaluation.program.links or not evaluation.cells:
        return []
    return [[platform, *(Link(*link) for link in own.items())] for platform, own in links(evaluation).items()]


def _fixture(evaluation: Evaluation) -> Fold:
    facts = evaluation.facts
    advice = "Save this as run.json, then try: control-plane plan run.json"
    if len(paths := facts.changed_paths or ()) > MAX_FIXTURE_PATHS:
        few = evaluation.change.deciding_paths()
        advice += f". Of {len(paths):,} changed paths it keeps the {len(few)} that decide the plan."
        parts = {name: getattr(facts, name) for name in ("changed_submodules", "added_paths", "deleted_paths")}
        kept: dict[str, Any] = {name: part and sorted({*few}.intersection(part)) for name, part in parts.items()}
        facts = facts.changing(**kept, changed_paths=few)
    data = shown_facts(evaluation.program, facts)
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    return Fold(
        "This run's facts, as a fixture",
        [overview.context(evaluation), advice, Code("json", log_json("{\n" + ",\n".join(lines) + "\n}"))],
    )
