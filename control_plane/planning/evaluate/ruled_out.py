"""Finds the job groups that a kind of run never has, such as a deployment on a pull request."""

from collections.abc import Mapping

from control_plane.model.expressions import Rule, Test
from control_plane.model.facts import PULL_REQUEST_EVENTS, Facts
from control_plane.model.given import checkout_slot, input_slot, label_slot
from control_plane.model.location import Location
from control_plane.model.phases import Context, Decision, Targets
from control_plane.model.program import Job, Program
from control_plane.model.states import Action, JobState
from control_plane.planning.evaluate.scope import Scopes


def ruled_out_groups(
    program: Program, facts: Facts, context: Context, targets: Targets, jobs: Mapping[str, Decision]
) -> frozenset[str]:
    """Return the groups that are skipped for a reason that nobody who starts such a run can change."""
    fixed_facts = _FixedFacts(program, facts, context, targets)
    groups_in_workflow = None
    if context.settings.workflow:
        groups_in_workflow = program.workflows[context.settings.workflow].jobs

    ruled_out = set()
    # A group that lacks a producer has the location of that producer's rule, and so is ruled out with it.
    fixed_causes: set[Location] = set()
    for group, decision in jobs.items():
        if decision.action != Action.SKIP:
            continue
        if fixed_facts.keep_off(program.jobs[group]):
            fixed_causes.add(decision.at)
        lacks_job = groups_in_workflow is not None and group not in groups_in_workflow
        if lacks_job or decision.at in fixed_causes:
            ruled_out.add(group)
    return frozenset(ruled_out)


def _fixed_slots(program: Program, facts: Facts) -> set[str]:
    """Return the slots of the given facts that whoever starts this kind of run cannot choose."""
    slots = {"event", "workflow", "repository", "caller", "tag"}
    slots.update(checkout_slot(name) for name in program.checkout)
    if facts.event != "workflow_dispatch":
        slots.update(input_slot(name) for name in program.inputs if name not in facts.inputs)
    if facts.event not in PULL_REQUEST_EVENTS:
        slots.add("labels")
        slots.update(label_slot(label.fact) for label in program.labels.values())
    return slots


class _FixedFacts:
    """Judges rules by those facts of a run that nobody can choose."""

    def __init__(self, program: Program, facts: Facts, context: Context, targets: Targets) -> None:
        self._program = program
        self._slots = _fixed_slots(program, facts)
        self._run = Scopes(program, context, targets.selected).run

    def keep_off(self, job: Job) -> bool:
        """Tell whether these facts turn a group off, and leave no rule that could turn it on."""
        switch = self._run.switch_of(job)
        if switch is None or switch.state not in (JobState.OFF, JobState.FORBIDDEN):
            return False
        tests = switch.rule.tests()
        if not all(self._is_fixed(test) for test in tests):
            return False
        if switch.state == JobState.FORBIDDEN and tests:
            return True
        for earlier in job.switches[: job.switches.index(switch)]:
            turns_on = earlier.state in (JobState.REQUIRED, JobState.ON)
            if turns_on and self._could_apply(earlier.rule):
                return False
        return True

    def _could_apply(self, rule: Rule) -> bool:
        for clause in rule.unless:
            if all(self._is_always_met(test) for test in clause):
                return False
        if not rule.when:
            return True
        return any(self._could_hold(clause) for clause in rule.when)

    def _could_hold(self, clause: tuple[Test, ...]) -> bool:
        return all(self._run.meets(test) for test in clause if self._is_fixed(test))

    def _is_always_met(self, test: Test) -> bool:
        return self._is_fixed(test) and self._run.meets(test)

    def _is_fixed(self, test: Test) -> bool:
        return self._program.facts[test.slot].reads <= self._slots
