"""Makes a group run when the change reaches it in a way that its own condition and its producers do not show."""

from collections.abc import Mapping
from dataclasses import replace

from control_plane.model.expressions import Rule, Test
from control_plane.model.given import FROM_PATHS
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.program import Job, Program, Switch
from control_plane.model.states import JobState
from control_plane.pack.compile.symbols import Symbols, slots_in


def with_affected_groups(program: Program, declared: Mapping[str, tuple[Node, ...]], symbols: Symbols) -> Program:
    """Return the program in which each group also runs for the components whose `affects` names it."""
    sources: dict[str, list[str]] = {}
    for component, ends in declared.items():
        for end in ends:
            if end.kind is NodeKind.JOB:
                sources.setdefault(end.name, []).append(component)
    jobs = {}
    for group, job in program.jobs.items():
        components = tuple(sources.get(group, ()))
        jobs[group] = replace(
            job,
            switches=_switches(job, components),
            optional_needs=_optional_needs(program, job, components, symbols),
        )
    return replace(program, jobs=jobs)


def _switches(job: Job, components: tuple[str, ...]) -> tuple[Switch, ...]:
    """Return the group's switches, with one more where only the changed paths would keep it from running."""
    switches = []
    for switch in job.switches:
        if components and switch.state is JobState.UNAFFECTED:
            clauses = switch.rule.when or ((),)
            when = tuple((*clause, Test(slot="affected", wanted=components)) for clause in clauses)
            why = "a component that affects it is affected"
            rule = Rule(at=switch.rule.at, why=why, when=when, unless=switch.rule.unless)
            switches.append(Switch(rule=rule, state=JobState.ON))
        switches.append(switch)
    return tuple(switches)


def _optional_needs(program: Program, job: Job, components: tuple[str, ...], symbols: Symbols) -> tuple[str, ...]:
    """Return the producers that a group does without when the change leaves them no rows.

    Only a group that merely follows its one producer has no reason of its own to run.
    """
    has_condition = any(
        switch.state in (JobState.REQUIRED, JobState.ON, JobState.UNAFFECTED) for switch in job.switches
    )
    if not (has_condition or components or len(job.needs) > 1):
        return ()
    optional = []
    for name in job.needs:
        producer = program.jobs[name]
        if symbols.reads(slots_in((producer.axes, producer.drops))) & FROM_PATHS:
            optional.append(name)
    return tuple(optional)
