"""Explains a job group or a stage."""

from collections import Counter
from collections.abc import Iterator

from control_plane.model.location import Location
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.phases import Decision
from control_plane.model.plan import Cost
from control_plane.model.trace import Check
from control_plane.model.values import as_list
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Bullets, Heading, Table, count
from control_plane.report.explain.chains import chain
from control_plane.report.explain.checklist import section
from control_plane.report.explain.evidence import tried
from control_plane.report.explain.moves import Focus
from control_plane.report.explain.run import Answer, Run, listed, place_name
from control_plane.report.explain.what_if import what_would_change
from control_plane.report.summary.overview import machine_time, plainly, priced

JOB_WORDS = {"run": "runs", "skip": "skipped", "prebuilt": "prebuilt"}
STAGE_WORDS = {"run": "built", "skip": "skipped", "prebuilt": "prebuilt"}


def explain_job(run: Run, group: str) -> Answer:
    job, decision, planned = run.program.jobs[group], run.evaluation.reused.jobs[group], run.evaluation.plan.jobs[group]

    def question(evaluation: Evaluation) -> tuple[str, object]:
        own = evaluation.reused.jobs[group]
        return "it runs" if own.action == "run" else f"it is {JOB_WORDS[own.action]}", own.reason

    summary = [
        *reason_lines(run, decision),
        ("What", job.help),
        ("Rows", listed([name for row in planned.matrix if (name := job.row_name(row))], 6)),
        ("Cost", cost_words(planned.cost)),
        *(("Note", str(note)) for note in decision.notes),
    ]
    components = _tested_components(run, group)
    nodes = (
        *(Node(NodeKind.COMPONENT, name) for name in components),
        *[Node(NodeKind.RESULT, group)] * bool(run.program.pruning),
    )
    details = [*_decided_by(run, decision, group)]
    if not run.evaluation.outline.policy.skip:
        details += [*_job_reach(run, group, components), *_dropped(run, group, decision), *_producers(run, group)]
    goal = "it runs" if decision.action == "skip" else ""
    focus = Focus(nodes=nodes, deciding=lambda other: other.reused.jobs[group].at)
    changes = what_would_change(run, question, focus, goal)
    return Answer(verdict=JOB_WORDS[decision.action], summary=summary, changes=changes, details=details)


def explain_stage(run: Run, name: str) -> Answer:
    evaluation, decision = run.evaluation, run.evaluation.reused.stages[name]

    def question(other: Evaluation) -> tuple[str, object]:
        own = other.reused.stages[name]
        # Turning reuse on is a step towards copying a stage only if the change leaves that stage alone.
        mode = "" if name in other.impact.stages else other.outline.policy.reuse.mode
        return f"it is {stage_verdict(own)}", (own.reason, mode) if mode or own.action == "skip" else ""

    rows = [row for job in evaluation.reused.jobs.values() for row in job.rows if row.stage == name]
    summary = [
        *reason_lines(run, decision),
        ("Rows", listed([f"{row.platform} {row.target}".strip() for row in rows])),
        ("Cost", cost_words(evaluation.plan.stages[name].cost)),
    ]
    details = [*_decided_by(run, decision)]
    if not evaluation.outline.policy.skip:
        details = [*reach(run, Node(NodeKind.REBUILD, name)), *details, *_baselines(run, name)]
    goal = "it is built" if decision.action == "skip" else "it is prebuilt"
    focus = Focus(
        record=name, nodes=(Node(NodeKind.REBUILD, name),), deciding=lambda other: other.reused.stages[name].at
    )
    changes = what_would_change(run, question, focus, goal)
    return Answer(verdict=stage_verdict(decision), summary=summary, changes=changes, details=details)


def stage_verdict(decision: Decision) -> str:
    partly = decision.action == "run" and decision.prebuilt_on
    return f"built, but prebuilt on {listed(decision.prebuilt_on)}" if partly else STAGE_WORDS[decision.action]


def reason_lines(run: Run, decision: Decision) -> list[tuple[str, str]]:
    whole = "the whole run is skipped: " * bool(run.evaluation.outline.policy.skip)
    return [("Why", f"{whole}{plainly(decision.reason)}"), ("Rule", run.place(decision.at))]


def cost_words(cost: Cost | None) -> str:
    if not cost or not cost.jobs:
        return ""
    assumed = f" ({priced(cost)[1]} assumed, not measured)" if cost.assumed_minutes else ""
    return count(cost.jobs, "job") + (f", {machine_time(cost.minutes)}{assumed}" if cost.minutes else "")


def skip_rules(run: Run) -> list[Block]:
    return section(run, "Is the whole run skipped?", tried(run, (skip.rule for skip in run.program.skips)))


def _switches(run: Run, group: str) -> list[Check]:
    return tried(run, (switch.rule for switch in run.program.jobs[group].switches))


def _decided_by(run: Run, decision: Decision, group: str = "") -> Iterator[Block]:
    """The rule that made a decision, which may be another group's, and on request those that were tried before it."""
    yield from skip_rules(run)
    if run.evaluation.outline.policy.skip:
        return
    program = run.program
    owners = (name for name in program.jobs if any(check.rule.at == decision.at for check in _switches(run, name)))
    for name in dict.fromkeys(filter(None, (group, next(owners, "")))):
        checks = _switches(run, name)
        # A group that is off for want of its own condition is explained by that condition.
        own = [switch.rule for switch in program.jobs[name].switches if switch.state == "on"]
        unmet = [check for check in checks if check.rule in own and not check.applied]
        yield from section(run, f"Is {name} on?", checks if run.all_rules else unmet or checks[-1:], needed=bool(unmet))
    tables = {"May job groups be pruned?": program.pruning} if group else {}
    tables |= {"May stages be reused?": program.reuse.mode} if program.reuse else {}
    for title, table in tables.items():
        checks = tried(run, (entry.rule for entry in table))
        if run.all_rules or any(check.rule.at == decision.at for check in checks):
            yield from section(run, title, checks)


def _tested_components(run: Run, group: str) -> list[str]:
    """Those that the group's own conditions ask about."""
    tests = (result for check in _switches(run, group) for result in check.tests)
    wanted = (result.wanted for result in tests if result.test.slot in ("changed", "affected"))
    return list(dict.fromkeys(name for own in wanted if not isinstance(own, bool) for name in as_list(own)))


def reach(run: Run, node: Node, ending: str = "") -> list[Block]:
    lines = chain(run, node)
    if not lines:
        return [Heading("The change does not reach it"), f"  {what_changed(run)}"]
    return [Heading("How the change reaches it"), Bullets([*lines, *filter(None, [ending])])]


def what_changed(run: Run) -> str:
    impact = run.evaluation.impact
    if not impact.changed:
        return "No component changed."
    needers = [name for name in impact.affected if name not in impact.changed]
    return f"Changed components: {listed(impact.changed)}." + f" They affect {listed(needers)}." * bool(needers)


def _job_reach(run: Run, group: str, components: list[str]) -> list[Block]:
    evaluation = run.evaluation
    if affected := [name for name in components if name in evaluation.impact.affected]:
        runs = evaluation.reused.jobs[group].action == "run"
        return reach(run, Node(NodeKind.COMPONENT, affected[0]), f"so {group} runs" * runs)
    if group in evaluation.pruned.groups:
        reported = ["  It would be skipped if pruning were on."] * (evaluation.outline.policy.pruning == "report")
        return [*reach(run, Node(NodeKind.RESULT, group)), *reported]
    if evaluation.outline.policy.pruning == "apply" and evaluation.reused.jobs[group].rows:
        kept = "  It is not pruned, because it is asked for or a group that runs needs it."
        return [*reach(run, Node(NodeKind.RESULT, group)), *[kept] * (group not in evaluation.impact.jobs)]
    return []


def drop_checks(run: Run, group: str) -> list[Check]:
    """Each time that a rule dropped one of the group's rows."""
    checks = (run.trace.checks.get(drop.rule.at, {}) for drop in run.program.jobs[group].drops)
    return [check for tried_there in checks for check in tried_there.values() if check.applied]


def drop_reason(run: Run, check: Check) -> str:
    """A drop for lack of a fact that the pack reports about a target has that fact's reason, which says more."""
    lacking = {result.test.slot for result in check.tests if result.met and result.test.wanted is False}
    for choice in run.evaluation.outline.targets.choices:
        if (choice.platform, choice.target) == (check.where.platform, check.where.target):
            for name, slot in run.program.selection.report.items():
                if slot in lacking and name in choice.reasons:
                    return f"no {name.replace('_', ' ')}: {choice.reasons[name]}"
    return check.reason


def _dropped(run: Run, group: str, decision: Decision) -> Iterator[Block]:
    checks = drop_checks(run, group) if decision.rows or decision.lacks_rows or run.all_rules else []
    causes: dict[tuple[str, Location], Counter[str]] = {}
    for check in checks:
        where = place_name(check.where)
        causes.setdefault((drop_reason(run, check), check.rule.at), Counter())[where] += 1
    if causes:
        yield Heading("Rows that were dropped")
    yield Bullets(
        [
            run.placed(f"{count(own.total(), 'row')}{f' of {listed(list(own), 4)}' * any(own)}: {reason}", at)
            for (reason, at), own in causes.items()
        ]
    )
    if run.all_rules:
        examples = (run.trace.checks.get(drop.rule.at, {}).values() for drop in run.program.jobs[group].drops)
        chosen = [max(own, key=lambda check: check.applied) for own in examples if own]
        yield from section(run, "Its drop rules, each for one row", chosen)
    elif not decision.rows:
        yield from section(run, "The rule that dropped the last", [c for c in checks if c.rule.at == decision.at][-1:])


def _producers(run: Run, group: str) -> list[Block]:
    jobs = run.evaluation.reused.jobs
    names = jobs[group].needs if jobs[group].rows else run.program.producers().edges[group]
    rows = [(name, jobs[name].action, plainly(jobs[name].reason)) for name in names]
    return [Heading("What it needs"), Table(("job group", "action", "why"), rows)] if rows else []


def _baselines(run: Run, name: str) -> list[Block]:
    search = run.evaluation.search
    if not search or not search.settings.automatic or name not in search.wanted:
        return []
    supplies = [search.supply(baseline, run.facts) for baseline in run.facts.baselines or ()]
    rows = [(supply.run_id, str(supply.refused.get(name, "usable"))) for supply in supplies]
    return [
        Heading("Baselines"),
        Bullets([str(note) for note in run.evaluation.reused.notes]),
        Table(("run", f"for {name}"), rows),
    ]
