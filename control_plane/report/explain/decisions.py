"""Explains the decision about a job group or a stage: its reason, its rule and its cost."""

from control_plane.model.expressions import Table
from control_plane.model.location import Location
from control_plane.model.phases import Decision
from control_plane.model.plan import Cost
from control_plane.model.states import Action, JobState
from control_plane.model.trace import Check
from control_plane.report.costs import assumed_share, machine_time
from control_plane.report.document import Block, count, listed
from control_plane.report.explain.answer import Line
from control_plane.report.explain.checklist import rules_section, skip_rules_section
from control_plane.report.explain.evidence import tried
from control_plane.report.explain.run import Run
from control_plane.report.reasons import plainly

GROUP_VERDICTS = {Action.RUN: "runs", Action.SKIP: "skipped", Action.PREBUILT: "prebuilt"}
GROUP_PHRASES = {Action.RUN: "runs", Action.SKIP: "is skipped", Action.PREBUILT: "is prebuilt"}
_STAGE_VERDICTS = {Action.RUN: "built", Action.SKIP: "skipped", Action.PREBUILT: "prebuilt"}


def stage_verdict(decision: Decision) -> str:
    """Say in a few words what the plan does with a stage."""
    if decision.action == Action.RUN and decision.prebuilt_on:
        return f"built, but prebuilt on {listed(decision.prebuilt_on)}"
    return _STAGE_VERDICTS[decision.action]


def reason_lines(run: Run, decision: Decision) -> list[Line]:
    """Return the lines that say why a decision was made, and by which rule."""
    why = plainly(decision.reason)
    if run.skip:
        why = f"the whole run is skipped: {why}"
    return [Line("Why", why), Line("Rule", run.file_and_line(decision.at))]


def cost_words(cost: Cost | None) -> str:
    """Say how many jobs start, how long they take and how much of that is assumed."""
    if cost is None or not cost.jobs:
        return ""
    words = count(cost.jobs, "job")
    if cost.minutes:
        words += f", {machine_time(cost.minutes)}"
        if cost.assumed_minutes:
            words += f" ({assumed_share(cost)} assumed, not measured)"
    return words


def tried_switches(run: Run, group: str) -> list[Check]:
    """Return the rules that were tried to turn a group on or off."""
    return tried(run, [switch.rule for switch in run.program.jobs[group].switches])


def deciding_rules(run: Run, decision: Decision, group: str = "") -> list[Block]:
    """Show the rule that made a decision, which may be another group's. `group` is empty for a stage's decision."""
    blocks = skip_rules_section(run)
    if run.skip:
        return blocks
    if group:
        blocks += _switches_section(run, group)
    owner = _group_with_switch(run, decision.at)
    if owner and owner != group:
        blocks += _switches_section(run, owner)
    if group:
        blocks += _mode_section(run, "May job groups be pruned?", run.program.pruning, decision)
    if run.program.reuse:
        blocks += _mode_section(run, "May stages be reused?", run.program.reuse.mode, decision)
    return blocks


def _group_with_switch(run: Run, at: Location) -> str:
    for group in run.program.jobs:
        if any(check.rule.at == at for check in tried_switches(run, group)):
            return group
    return ""


def _switches_section(run: Run, group: str) -> list[Block]:
    title = f"Is {group} on?"
    checks = tried_switches(run, group)
    if run.all_rules:
        return rules_section(run, title, checks)

    # A group that is off for want of its own condition is explained by that condition.
    switches = run.program.jobs[group].switches
    own_conditions = [switch.rule for switch in switches if switch.state == JobState.ON]
    unmet = [check for check in checks if check.rule in own_conditions and not check.applied]
    if unmet:
        return rules_section(run, title, unmet, show_unapplied=True)
    return rules_section(run, title, checks[-1:])


def _mode_section(run: Run, title: str, table: Table, decision: Decision) -> list[Block]:
    """Show the rules that turn pruning or reuse on, if one of them made the decision."""
    checks = tried(run, [entry.rule for entry in table])
    if run.all_rules or any(check.rule.at == decision.at for check in checks):
        return rules_section(run, title, checks)
    return []
