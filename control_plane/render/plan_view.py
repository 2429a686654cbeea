"""A plan for people: one screen for a terminal, a fuller step summary, and a Mermaid graph."""

import json
import re
from collections import Counter
from typing import Any

from control_plane.engine.facts import Facts
from control_plane.engine.planner import Outcome
from control_plane.engine.reuse import baseline_name
from control_plane.engine.rows import row_name
from control_plane.engine.values import RUN_ID, fill_url, text
from control_plane.errors import clip
from control_plane.render.document import (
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
from control_plane.render.safe import hide_queries, log_json

SUMMARY_BYTES = 900_000  # GitHub drops a summary past 1 MiB.
MAX_FIXTURE_PATHS = 300
_ROWS_ON_SCREEN = 6
_NO_RUNNER = "chosen by the workflow"


def screen(outcome: Outcome) -> Document:
    plan = outcome.plan
    blocks: list[Block] = [Heading(_title(outcome)), _context(outcome), "", group_table(outcome)]
    for platform, targets in plan.targets.items():
        built = [name + _flag(t.facts) for name, t in targets.items() if t.action == "run"]
        blocks += [""] * (platform == next(iter(plan.targets))) + [f"  {platform}: {', '.join(built) or 'none'}"]
    if any(_flag(target.facts) for targets in plan.targets.values() for target in targets.values()):
        noun = outcome.run.targets.noun
        blocks.append(f"  * no {outcome.rules.catalog.report[0]} in this run; `explain {noun.upper()}` says why")
    for group, urls in _featured(outcome).items():
        blocks.append(Heading(f"{group}: {count(len(plan.jobs[group].matrix), 'row')}"))
        for (key, url), names in list(urls.items())[:_ROWS_ON_SCREEN]:
            blocks += [f"  {', '.join(first(names, 2))}  {key}", f"    {url or '(unknown)'}"]
        if len(urls) > _ROWS_ON_SCREEN:
            blocks.append(f"  and {count(len(urls) - _ROWS_ON_SCREEN, 'more URL')}; --format json has them all")
    ending = [*_savings(outcome), *(f"warning: {warning}" for warning in first(plan.warnings, 10))]
    return [*blocks, *([""] if ending else []), *ending]


def summary(outcome: Outcome) -> str:
    plan = outcome.plan
    blocks: list[Block] = [Heading(_title(outcome)), _context(outcome), group_table(outcome)]
    if plan.warnings:
        blocks += [Heading("Warnings"), Bullets(first([clip(warning, 1000) for warning in plan.warnings], 50))]
    blocks.append(Code("mermaid", mermaid(outcome)))
    for group, urls in _featured(outcome).items():
        rows: list[list[str | Link]] = [
            [", ".join(names), key, Link(url.rpartition("/")[2] or url, url)] for (key, url), names in urls.items()
        ]
        blocks += [Heading(f"What {group} builds from"), Table(("rows", "key", "URL"), rows)]
    if plan.targets:
        blocks += [Heading("Targets"), _targets(outcome)]
    notes = [*_savings(outcome), *(plan.savings.notes if plan.savings else ())]
    notes += [f"{group}: {note}" for group, job in plan.jobs.items() for note in job.notes]
    if notes:
        blocks += [Heading("Savings and omissions"), Bullets(first(notes, 60))]
    if runners := jobs_per_runner(outcome, drawn=True):
        blocks += [
            Heading("Jobs per runner"),
            Table(("runner", "jobs"), [(r, str(n)) for r, n in runners.most_common()]),
        ]
    if links := _links(outcome):
        blocks += [Heading("Artifacts"), Table(("platform", *outcome.rules.links), links)]
    if plan.stages:
        stages = [(name, stage.action, stage.reason) for name, stage in plan.stages.items()]
        blocks.append(Fold("Stages", [Table(("stage", "action", "why"), stages)]))
    blocks.append(_fixture(outcome))
    return to_markdown(blocks, SUMMARY_BYTES)


def mermaid(outcome: Outcome) -> str:
    def node(group: str) -> str:
        # Short words such as `end` and `class` mean something to Mermaid.
        return group if re.fullmatch(r"\w+_\w+", group) else f"job_{list(jobs).index(group)}"

    jobs = outcome.plan.jobs
    lines = ["flowchart LR"]
    for group, job in jobs.items():
        state = count(len(job.matrix), "job") if job.matrix else job.action
        lines.append(f'  {node(group)}["{group}<br>{state}"]:::{job.action}')
    for group, producers in outcome.rules.graph().items():
        lines += [f"  {node(p)} {'-->' if p in jobs[group].needs else '-.->'} {node(group)}" for p in producers]
    lines += [
        "  classDef run fill:#d4f4dd,stroke:#1a7f37,color:#000",
        "  classDef prebuilt fill:#ddf4ff,stroke:#0969da,color:#000",
        "  classDef skip fill:#f6f8fa,stroke:#8c959f,color:#6e7781,stroke-dasharray:3",
    ]
    return "\n".join(lines)


def jobs_per_runner(outcome: Outcome, *, drawn: bool) -> Counter[str]:
    """By the runner that was drawn, or else by its whole pool."""
    runners: Counter[str] = Counter()
    for group, job in outcome.rules.jobs.items():
        rows = outcome.plan.jobs[group].matrix if drawn else [row.cells for row in outcome.verdicts[group].rows]
        runners.update(text(row.get(job.runner_key, "")) or _NO_RUNNER for row in rows)
    return runners


def as_fixture(facts: Facts) -> dict[str, Any]:
    return facts.model_dump(mode="json", include=set(Facts.model_fields), exclude_defaults=True)


def _title(outcome: Outcome) -> str:
    jobs = outcome.plan.jobs.values()
    running, rows = sum(job.action == "run" for job in jobs), sum(len(job.matrix) for job in jobs)
    return f"CI plan: {running} of {len(jobs)} job groups run, {count(rows, 'job')}"


def _context(outcome: Outcome) -> str:
    run, paths = outcome.run, outcome.facts.changed_paths
    parts = [f"{outcome.facts.event} in {text(run.scope['repository'])}"]
    if labels := [clip(name, 60) + " (implied)" * (name in run.labels.implied) for name in run.labels.names]:
        parts.append(f"labels: {', '.join(first(labels, 12))}")
    if run.scope["caller"]:
        parts.append(f"called by {text(run.scope['caller'])}")
    else:
        parts.append(count(len(paths or ()), "changed path") if outcome.change.known else "changed paths unknown")
    return "; ".join(parts)


def group_table(outcome: Outcome) -> Table:
    jobs = outcome.plan.jobs
    rows = [(name, job.action, str(len(job.matrix) or ""), job.reason) for name, job in jobs.items()]
    return Table(("job group", "action", "jobs", "why"), rows)


def _flag(facts: dict[str, Any]) -> str:
    return "*" if next(iter(facts.values()), None) == "" else ""


def _targets(outcome: Outcome) -> Table:
    reported = outcome.rules.catalog.report
    rows = [
        [platform, name, target.action, target.reason]
        + [text(target.facts.get(fact, "")) or f"none: {target.reasons.get(fact, 'not built')}" for fact in reported]
        for platform, targets in outcome.plan.targets.items()
        for name, target in targets.items()
    ]
    return Table(("platform", outcome.run.targets.noun, "action", "why", *reported), rows)


def _featured(outcome: Outcome) -> dict[str, dict[tuple[str, str], list[str]]]:
    """For each featured group that runs, the names of its rows by the URL that they consume."""
    found: dict[str, dict[tuple[str, str], list[str]]] = {}
    for group, job in outcome.rules.jobs.items():
        for row, candidate in zip(outcome.plan.jobs[group].matrix, outcome.verdicts[group].rows, strict=True):
            for key in candidate.producers if job.featured else ():
                found.setdefault(group, {}).setdefault((key, text(row[key])), []).append(row_name(job, row))
    return found


def _savings(outcome: Outcome) -> list[str]:
    plan, lines = outcome.plan, []
    if (savings := plan.savings) is None:
        return []
    if copied := [name for name, stage in plan.stages.items() if stage.action == "prebuilt"]:
        origin = baseline_name(savings.baseline_run_id)
        lines.append(f"{len(copied)} of {len(plan.stages)} stages are copied from {origin}: {', '.join(copied)}")
    if savings.reusable_stages:
        found = outcome.facts.baselines or outcome.facts.assume_baseline
        share = f"{len(savings.reusable_stages)} of {len(plan.stages)} stages"
        lines.append(f"Stage reuse would save {share}{'' if found else ', given a baseline'}")
    if savings.prunable_jobs:
        jobs = sum(len(plan.jobs[group].matrix) for group in savings.prunable_jobs)
        lines.append(f"Job pruning would save {count(jobs, 'job')}: {', '.join(savings.prunable_jobs)}")
    return lines


def _links(outcome: Outcome) -> list[list[str | Link]]:
    if not outcome.rules.links or not any(job.matrix for job in outcome.plan.jobs.values()):
        return []
    return [
        [platform]
        + [
            Link(title, fill_url(template, scope).replace(RUN_ID, outcome.facts.run_id))
            for title, template in outcome.rules.links.items()
        ]
        for platform, scope in outcome.run.active_platforms().items()
    ]


def _fixture(outcome: Outcome) -> Fold:
    facts = outcome.facts
    advice = "Save this as run.json, then try: control-plane plan run.json"
    if len(paths := facts.changed_paths or ()) > MAX_FIXTURE_PATHS:
        few = outcome.change.witnesses()
        advice += f". Of {len(paths):,} changed paths it keeps the {len(few)} that decide the plan."
        parts = {name: getattr(facts, name) for name in ("changed_submodules", "added_paths", "deleted_paths")}
        kept = {name: part and sorted({*few}.intersection(part)) for name, part in parts.items()}
        facts = facts.model_copy(update=kept | {"changed_paths": few})
    data = as_fixture(facts)
    if "inputs" in data:
        data["inputs"] = {name: hide_queries(value) for name, value in data["inputs"].items()}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in data.items())
    return Fold("This run's facts, as a fixture", [advice, Code("json", log_json("{\n" + ",\n".join(lines) + "\n}"))])
