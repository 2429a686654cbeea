"""A plan for people: one screen for a terminal, a fuller step summary, and a Mermaid graph."""

import json
import re
from collections import Counter
from typing import Any

from control_plane.common.escaping import hide_queries, log_json
from control_plane.errors import clip
from control_plane.model.facts import Facts
from control_plane.model.values import text
from control_plane.planning.assemble import links
from control_plane.planning.baselines import baseline_name
from control_plane.planning.planner import Evaluation
from control_plane.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Fold,
    Heading,
    Link,
    Table,
    count,
    first,
    to_markdown,
)
from control_plane.report.outputs import SUMMARY_BYTES

MAX_FIXTURE_PATHS = 300
_ROWS_ON_SCREEN = 6
_NO_RUNNER = "chosen by the workflow"


def screen(evaluation: Evaluation) -> Document:
    plan = evaluation.plan
    blocks: list[Block] = [Heading(_title(evaluation)), _context(evaluation), "", group_table(evaluation)]
    for platform, targets in plan.targets.items():
        built = [name + _flag(t.facts) for name, t in targets.items() if t.action == "run"]
        blocks += [""] * (platform == next(iter(plan.targets))) + [f"  {platform}: {', '.join(built) or 'none'}"]
    if any(_flag(target.facts) for targets in plan.targets.values() for target in targets.values()):
        noun = evaluation.program.selection.noun
        blocks.append(
            f"  * no {next(iter(evaluation.program.selection.report))} in this run; `explain {noun.upper()}` says why"
        )
    for group, urls in _featured(evaluation).items():
        blocks.append(Heading(f"{group}: {count(len(plan.jobs[group].matrix), 'row')}"))
        for (key, url), names in list(urls.items())[:_ROWS_ON_SCREEN]:
            blocks += [f"  {', '.join(first(names, 2))}  {key}", f"    {url or '(unknown)'}"]
        if len(urls) > _ROWS_ON_SCREEN:
            blocks.append(f"  and {count(len(urls) - _ROWS_ON_SCREEN, 'more URL')}; --format json has them all")
    ending = [*_savings(evaluation), *(f"warning: {warning}" for warning in first(plan.warnings, 10))]
    return [*blocks, *([""] if ending else []), *ending]


def summary(evaluation: Evaluation) -> str:
    plan = evaluation.plan
    blocks: list[Block] = [Heading(_title(evaluation)), _context(evaluation), group_table(evaluation)]
    if plan.warnings:
        blocks += [Heading("Warnings"), Bullets(first([clip(warning, 1000) for warning in plan.warnings], 50))]
    blocks.append(Code("mermaid", mermaid(evaluation)))
    for group, urls in _featured(evaluation).items():
        rows: list[list[str | Link]] = [
            [", ".join(names), key, Link(url.rpartition("/")[2] or url, url)] for (key, url), names in urls.items()
        ]
        blocks += [Heading(f"What {group} builds from"), Table(("rows", "key", "URL"), rows)]
    if plan.targets:
        blocks += [Heading("Targets"), _targets(evaluation)]
    notes = [*_savings(evaluation), *(plan.savings.notes if plan.savings else ())]
    notes += [f"{group}: {note}" for group, job in plan.jobs.items() for note in job.notes]
    if notes:
        blocks += [Heading("Savings and omissions"), Bullets(first(notes, 60))]
    if runners := jobs_per_runner(evaluation, drawn=True):
        blocks += [
            Heading("Jobs per runner"),
            Table(("runner", "jobs"), [(r, str(n)) for r, n in runners.most_common()]),
        ]
    if linked := _links(evaluation):
        blocks += [Heading("Artifacts"), Table(("platform", *evaluation.program.links), linked)]
    if plan.stages:
        stages = [(name, stage.action, stage.reason) for name, stage in plan.stages.items()]
        blocks.append(Fold("Stages", [Table(("stage", "action", "why"), stages)]))
    blocks.append(_fixture(evaluation))
    return to_markdown(blocks, SUMMARY_BYTES)


def mermaid(evaluation: Evaluation) -> str:
    def node(group: str) -> str:
        # Short words such as `end` and `class` mean something to Mermaid.
        return group if re.fullmatch(r"\w+_\w+", group) else f"job_{list(jobs).index(group)}"

    jobs = evaluation.plan.jobs
    lines = ["flowchart LR"]
    for group, job in jobs.items():
        state = count(len(job.matrix), "job") if job.matrix else job.action
        lines.append(f'  {node(group)}["{group}<br>{state}"]:::{job.action}')
    for group, producers in evaluation.program.producers().edges.items():
        lines += [f"  {node(p)} {'-->' if p in jobs[group].needs else '-.->'} {node(group)}" for p in producers]
    lines += [
        "  classDef run fill:#d4f4dd,stroke:#1a7f37,color:#000",
        "  classDef prebuilt fill:#ddf4ff,stroke:#0969da,color:#000",
        "  classDef skip fill:#f6f8fa,stroke:#8c959f,color:#6e7781,stroke-dasharray:3",
    ]
    return "\n".join(lines)


def jobs_per_runner(evaluation: Evaluation, *, drawn: bool) -> Counter[str]:
    """By the runner that was drawn, or else by its whole pool."""
    runners: Counter[str] = Counter()
    for group, job in evaluation.program.jobs.items():
        rows = (
            evaluation.plan.jobs[group].matrix
            if drawn
            else [evaluation.finished.cells[row] for row in evaluation.reused.jobs[group].rows]
        )
        runners.update(text(row.get(job.runner_key, job.runner)) or _NO_RUNNER for row in rows)
    return runners


def as_fixture(facts: Facts) -> dict[str, Any]:
    return facts.model_dump(mode="json", include=set(Facts.model_fields), exclude_defaults=True)


def _title(evaluation: Evaluation) -> str:
    jobs = evaluation.plan.jobs.values()
    running, rows = sum(job.action == "run" for job in jobs), sum(len(job.matrix) for job in jobs)
    return f"CI plan: {running} of {len(jobs)} job groups run, {count(rows, 'job')}"


def _context(evaluation: Evaluation) -> str:
    run, paths = evaluation.context.settings, evaluation.facts.changed_paths
    parts = [f"{evaluation.facts.event} in {text(evaluation.context.values['repository'])}"]
    if labels := [clip(name, 60) + " (implied)" * (name in run.labels.implied) for name in run.labels.names]:
        parts.append(f"labels: {', '.join(first(labels, 12))}")
    if run.caller:
        parts.append(f"called by {run.caller}")
    else:
        parts.append(count(len(paths or ()), "changed path") if evaluation.change.known else "changed paths unknown")
    return "; ".join(parts)


def group_table(evaluation: Evaluation) -> Table:
    jobs = evaluation.plan.jobs
    rows = [(name, job.action, str(len(job.matrix) or ""), job.reason) for name, job in jobs.items()]
    return Table(("job group", "action", "jobs", "why"), rows)


def _flag(facts: dict[str, Any]) -> str:
    return "*" if next(iter(facts.values()), None) == "" else ""


def _targets(evaluation: Evaluation) -> Table:
    reported = evaluation.program.selection.report
    rows = [
        [platform, name, target.action, target.reason]
        + [text(target.facts.get(fact, "")) or f"none: {target.reasons.get(fact, 'not built')}" for fact in reported]
        for platform, targets in evaluation.plan.targets.items()
        for name, target in targets.items()
    ]
    return Table(("platform", evaluation.program.selection.noun, "action", "why", *reported), rows)


def _featured(evaluation: Evaluation) -> dict[str, dict[tuple[str, str], list[str]]]:
    """For each featured group that runs, the names of its rows by the URL that they consume."""
    found: dict[str, dict[tuple[str, str], list[str]]] = {}
    for group, job in evaluation.program.jobs.items():
        for row, candidate in zip(evaluation.plan.jobs[group].matrix, evaluation.reused.jobs[group].rows, strict=True):
            for key in candidate.producers if job.featured else ():
                found.setdefault(group, {}).setdefault((key, text(row[key])), []).append(job.row_name(row))
    return found


def _savings(evaluation: Evaluation) -> list[str]:
    plan, lines = evaluation.plan, []
    if (savings := plan.savings) is None:
        return []
    if copied := [name for name, stage in plan.stages.items() if stage.action == "prebuilt"]:
        origin = baseline_name(savings.baseline_run_id)
        lines.append(f"{len(copied)} of {len(plan.stages)} stages are copied from {origin}: {', '.join(copied)}")
    if savings.reusable_stages:
        found = evaluation.facts.baselines or evaluation.facts.assume_baseline
        share = f"{len(savings.reusable_stages)} of {len(plan.stages)} stages"
        lines.append(f"Stage reuse would save {share}{'' if found else ', given a baseline'}")
    if savings.prunable_jobs:
        jobs = len(evaluation.pruned.rows)
        lines.append(f"Job pruning would save {count(jobs, 'job')}: {', '.join(savings.prunable_jobs)}")
    return lines


def _links(evaluation: Evaluation) -> list[list[str | Link]]:
    if not evaluation.program.links or not any(job.matrix for job in evaluation.plan.jobs.values()):
        return []
    return [[platform, *(Link(*link) for link in own.items())] for platform, own in links(evaluation).items()]


def _fixture(evaluation: Evaluation) -> Fold:
    facts = evaluation.facts
    advice = "Save this as run.json, then try: control-plane plan run.json"
    if len(paths := facts.changed_paths or ()) > MAX_FIXTURE_PATHS:
        few = evaluation.change.deciding_paths()
        advice += f". Of {len(paths):,} changed paths it keeps the {len(few)} that decide the plan."
        parts = {name: getattr(facts, name) for name in ("changed_submodules", "added_paths", "deleted_paths")}
        kept = {name: part and sorted({*few}.intersection(part)) for name, part in parts.items()}
        facts = facts.model_copy(update=kept | {"changed_paths": few})
    data = as_fixture(facts)
    if "inputs" in data:
        data["inputs"] = {name: hide_queries(value) for name, value in data["inputs"].items()}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    return Fold("This run's facts, as a fixture", [advice, Code("json", log_json("{\n" + ",\n".join(lines) + "\n}"))])
