"""Explains a label or an input: what it is for, and what difference it makes to this run."""

from collections.abc import Iterator

from control_plane.errors import suggestion
from control_plane.model.catalog import choices_of
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.given import input_slot
from control_plane.model.program import spellings
from control_plane.model.values import as_list
from control_plane.planning.assemble import warnings_of
from control_plane.report.document import Block, Bullets, Heading, count, first
from control_plane.report.explain.checklist import section
from control_plane.report.explain.evidence import WHOLE_RUN, input_source, shown
from control_plane.report.explain.jobs import JOB_WORDS, stage_verdict
from control_plane.report.explain.moves import Focus, Moves, declaration
from control_plane.report.explain.run import Answer, Run, listed
from control_plane.report.explain.targets import target_verdict
from control_plane.report.explain.what_if import MAX_SHOWN, cost_change
from control_plane.report.labels import label_help

MAX_DIFFERENCES = 12


def explain_label(run: Run, label: str) -> Answer:
    program, labels = run.program, run.facts.labels
    name = label if label in program.labels else declaration(program, run.settings, label)
    if not name:
        hint = suggestion(label, spellings(program.labels, run.settings.catalogs))
        return Answer(
            verdict="set, and unknown to the rules", summary=[("Why", f"no label of the pack is spelt like it{hint}")]
        )
    setting = program.labels[name].setting
    summary = [("What", label_help(program, name)), ("Defined", run.place(setting.at))]
    if label.endswith("*"):
        own = [other for other in labels if declaration(program, run.settings, other) == name]
        summary.append(("Values", listed(list(choices_of(setting, run.settings.catalogs)), 30) or "any"))
        return Answer(verdict=f"set as {listed(own)}" if own else "not set", summary=summary)
    if run.facts.event not in PULL_REQUEST_EVENTS:
        return Answer(
            verdict=f"of no effect, since labels count on pull requests and not on {run.facts.event}", summary=summary
        )
    if label in run.settings.labels.implied:
        return Answer(
            verdict="implied by the name of the bump branch",
            summary=summary,
            changes=None,
            details=_readers(run, label),
        )
    toggled = sorted({*labels} ^ {label})
    heading = Heading("If it is removed" if label in labels else "If it is added")
    details = [heading, Bullets(list(_effect_of_label(run, toggled))), *_readers(run, label)]
    return Answer(verdict="set" if label in labels else "not set", summary=summary, changes=None, details=details)


def _effect_of_label(run: Run, labels: list[str]) -> Iterator[str]:
    """A label that does nothing here may be meant for another of the event's workflows."""
    yield from (found := differences(run, run.traced(labels=labels))) or ["nothing changes in this run"]
    for name, workflow in () if found else run.program.workflows.items():
        if run.facts.event in workflow.on and not isinstance(there := run.traced(workflow=name), str):
            yield from (f"in {name}, {line}" for line in differences(there, there.traced(labels=labels)))


def _readers(run: Run, label: str) -> list[Block]:
    """On request, the rules that ask for the label, each as it was tried in one place."""
    checks = (next(iter(tried.values())) for tried in run.trace.checks.values() if run.all_rules)
    asking = (c for c in checks if any(t.test.slot == "labels" and label in as_list(t.wanted) for t in c.tests))
    return section(run, "The rules that ask for it", asking)


def explain_input(run: Run, name: str) -> Answer:
    setting = run.program.inputs[name]
    summary = [
        ("What", setting.help),
        ("Default", shown(setting.default)),
        ("Values", listed(list(choices_of(setting, run.settings.catalogs)), 30)),
        ("Defined", run.place(setting.at)),
    ]
    details: list[Block] = []
    for move in list(Moves(run, Focus()).of_input(run.evaluation, name))[:MAX_SHOWN]:
        lines = differences(run, run.traced(**move.changes)) or ["nothing changes in this run"]
        details += [Heading(f"If you {move.words}"), Bullets(lines)]
    value = run.facts.inputs.get(name) or run.settings.values[input_slot(name)]
    return Answer(verdict=f"{shown(value)}, {input_source(run, name)}", summary=summary, changes=None, details=details)


def differences(run: Run, other: Run | str) -> list[str]:
    """What another run does that this one does not, in a few lines."""
    if isinstance(other, str):
        return [f"the run is refused: {other}"]
    before, after = run.evaluation, other.evaluation
    if skip := after.outline.policy.skip:
        lines = [] if before.outline.policy.skip else [f"the whole run is skipped: {skip.reason}"]
    elif before.outline.policy.skip:
        lines = [f"the run goes ahead, with {listed([g for g, job in after.reused.jobs.items() if job.rows])}"]
    else:
        lines = first([*_jobs(run, other), *_stages_and_targets(run, other), *_facts(run, other)], MAX_DIFFERENCES)
    if not lines and before.plan.fingerprint != after.plan.fingerprint:
        lines = ["the same jobs run with other values, which `control-plane diff` lists"]
    old = set(warnings_of(before))
    lines += first([f"warning: {warning}" for warning in warnings_of(after) if warning not in old], 3)
    return [*lines, *filter(None, [cost_change(before, after)])]


def _jobs(run: Run, other: Run) -> Iterator[str]:
    for group in run.program.jobs:
        old, new = (side.evaluation.plan.jobs[group] for side in (run, other))
        before, after = (decision.cost.jobs if decision.cost else len(decision.matrix) for decision in (old, new))
        if new.action == "run" and (old.action, before) != (new.action, after):
            yield f"{group} runs {count(after, 'job')}" + f", not {before}" * (old.action == "run")
        elif new.action != old.action:
            yield f"{group} is {JOB_WORDS[new.action]}"


def _stages_and_targets(run: Run, other: Run) -> Iterator[str]:
    before, after = run.evaluation, other.evaluation
    changed: dict[str, list[str]] = {}
    for name, stage in after.reused.stages.items():
        if stage_verdict(stage) != stage_verdict(before.reused.stages[name]):
            changed.setdefault(stage_verdict(stage), []).append(name)
    for target in dict.fromkeys(c.target for side in (before, after) for c in side.outline.targets.choices):
        if (verdict := target_verdict(after, target)) != target_verdict(before, target):
            changed.setdefault(verdict, []).append(target)
    yield from (f"{listed(names, 5)}: {verdict}" for verdict, names in changed.items())


def _facts(run: Run, other: Run) -> Iterator[str]:
    """Those of the whole run whose entries give reasons, which marks them as worth telling."""
    for name, slot in run.public_facts().items():
        old, new = (side.trace.values.get(slot, {}).get(WHOLE_RUN, "") for side in (run, other))
        if shown(old) != shown(new) and any(entry.rule and entry.rule.why for entry in run.program.facts[slot].table):
            yield f"{name} is {shown(new)}, not {shown(old)}"
