"""Explains a target: whether each platform selects it, and which rows it has in the end."""

from collections.abc import Iterator

from control_plane.model.catalog import TARGETS
from control_plane.model.location import ALL_LABELS
from control_plane.model.phases import TargetChoice
from control_plane.model.trace import Where
from control_plane.planning.planner import Evaluation
from control_plane.planning.select_targets import replacing_input
from control_plane.report.document import Block, Heading, Table, count
from control_plane.report.explain.checklist import section
from control_plane.report.explain.evidence import deciding, tried
from control_plane.report.explain.jobs import drop_checks, drop_reason, skip_rules
from control_plane.report.explain.moves import Focus, declaration
from control_plane.report.explain.run import Answer, Run, listed
from control_plane.report.explain.what_if import what_would_change


def explain_target(run: Run, target: str) -> Answer:
    def question(evaluation: Evaluation) -> tuple[str, object]:
        choices = [choice for choice in evaluation.outline.targets.choices if choice.target == target]
        skip = evaluation.outline.policy.skip
        return target_verdict(evaluation, target), skip.reason if skip else [(c.reason, c.reasons) for c in choices]

    summary, details = [], skip_rules(run)
    platforms = run.settings.catalogs[TARGETS].records[target].platforms
    if skip := run.evaluation.outline.policy.skip:
        summary = [("Why", f"the whole run is skipped: {skip.reason}"), ("Rule", run.place(skip.at))]
    for platform in () if skip else platforms:
        summary += ((platform, line) for line in _reasons(run, platform, target))
        details += _rules(run, platform, target)
    rows = [] if skip else list(_rows(run, target))
    table: list[Block] = [Heading("Its rows"), Table(("job group", "platform", "rows"), rows)] if rows else []
    choices = (choice for choice in run.evaluation.outline.targets.choices if choice.target == target)
    lacks = " or ".join(dict.fromkeys(name for choice in choices for name in _lacking(choice)))
    missed = (
        lacks and f"No label or input was found that gives it a {lacks}{' on every platform' * bool(platforms[1:])}"
    )
    changes = what_would_change(run, question, Focus(record=target), f"runs on {' and '.join(platforms)}", missed)
    return Answer(
        verdict=target_verdict(run.evaluation, target), summary=summary, changes=changes, details=[*table, *details]
    )


def target_verdict(evaluation: Evaluation, target: str) -> str:
    """A target that is selected may still lose all its rows, and then nothing runs for it."""
    states: dict[str, list[str]] = {}
    rows = {row.platform for job in evaluation.reused.jobs.values() for row in job.rows if row.target == target}
    for choice in () if evaluation.outline.policy.skip else evaluation.outline.targets.choices:
        if choice.target == target and choice.selected:
            lacks = " or ".join(_lacking(choice))
            state = "runs on {}" + f" with no {lacks}" * bool(lacks)
            state = state if choice.platform in rows else "selected on {}, but no job has a row for it"
            states.setdefault(state, []).append(choice.platform)
    return "; ".join(state.replace("{}", " and ".join(own)) for state, own in states.items()) or "not in this run"


def _lacking(choice: TargetChoice) -> list[str]:
    """The reported facts that are empty for it, in words."""
    return [name.replace("_", " ") for name, value in choice.facts.items() if not value]


def _choice(run: Run, platform: str, target: str) -> TargetChoice | None:
    return next(
        (c for c in run.evaluation.outline.targets.choices if (c.platform, c.target) == (platform, target)), None
    )


def _reasons(run: Run, platform: str, target: str) -> Iterator[str]:
    program, choice = run.program, _choice(run, platform, target)
    if choice is None:
        yield f"not selected: {_why_not_chosen(run, platform, target)}"
        return
    at = choice.at
    if at == ALL_LABELS:
        at = program.labels[declaration(program, run.settings, run.settings.labels.added[target, platform])].setting.at
    yield run.placed(f"{'selected' if choice.selected else 'left out'}: {choice.reason}", at)
    for name, value in choice.facts.items():
        slot, reason = program.selection.report[name], choice.reasons.get(name)
        check = deciding(run, slot, Where(platform=platform, target=target))
        words = (f"{name} is {value}" if value else f"no {name.replace('_', ' ')}") + (f": {reason}" if reason else "")
        yield run.placed(words, check.rule.at if check else program.facts[slot].at)


def _why_not_chosen(run: Run, platform: str, target: str) -> str:
    record, default = run.settings.catalogs[TARGETS].records[target], run.program.selection.default
    if name := replacing_input(run.program, run.settings, platform):
        return run.placed(f"{name.upper()} replaces the defaults, and does not name it", run.program.inputs[name].at)
    if record.only_when_named or not default:
        return run.placed("it is selected only when a label or an input names it", record.at)
    return run.placed(f"it is not a default on {run.facts.event}, and nothing adds it", default[0].at)


def _rules(run: Run, platform: str, target: str) -> Iterator[Block]:
    selection, choice, where = (
        run.program.selection,
        _choice(run, platform, target),
        Where(platform=platform, target=target),
    )
    adding = tried(run, (*(selection.default or ()), *selection.add), where)
    if choice is None and not run.all_rules:
        own = [check for check in adding if check.rule in (selection.default or ())]
        yield from section(run, f"Is it a default on {platform}?", own, needed=True)
        return
    dropping = tried(run, selection.drop, where)
    yield from section(run, f"Is it selected on {platform}?", [*adding, *dropping] if run.all_rules else dropping)
    for name, value in choice.facts.items() if choice else ():
        rules = (entry.rule for entry in run.program.facts[selection.report[name]].table)
        if run.all_rules or not value:
            yield from section(run, f"Its {name} on {platform}", tried(run, rules, where))


def _rows(run: Run, target: str) -> Iterator[tuple[str, str, str]]:
    for group, decision in run.evaluation.reused.jobs.items():
        wanted = run.evaluation.outline.jobs[group]
        drops = drop_checks(run, group) if wanted.rows or wanted.lacks_rows else []
        for platform in run.program.platforms:
            kept, before = (
                sum((r.platform, r.target) == (platform, target) for r in d.rows) for d in (decision, wanted)
            )
            lost = [check for check in drops if (check.where.platform, check.where.target) == (platform, target)]
            reasons = list(dict.fromkeys(drop_reason(run, check) for check in lost))
            parts = [count(kept, "row")] if kept else []
            parts += [f"{before - kept} pruned or prebuilt"] * (before > kept)
            parts += [f"{len(lost)} dropped ({listed(reasons, 2)})"] * bool(lost)
            if parts:
                yield group, platform, ", ".join(parts)
