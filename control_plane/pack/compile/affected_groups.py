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
        reasons = _own_reasons(job, components, symbols)
        optional_needs: tuple[str, ...] = ()
        if reasons or len(job.needs) > 1:  # With several producers, one that has rows is a reason too.
            optional_needs = _with_rows_by_paths(program, job.needs, symbols)
        jobs[group] = replace(
            job,
            switches=_switches(job, components),
            optional_needs=optional_needs,
            own_reasons=reasons if optional_needs else (),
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


def _own_reasons(job: Job, components: tuple[str, ...], symbols: Symbols) -> tuple[Rule, ...]:
    """Return the rules under which a group is wanted for itself, and does not merely follow its producers."""
    if any(switch.state is JobState.UNAFFECTED for switch in job.switches):
        return (Rule(at=job.at),)  # Its own condition has judged the paths.
    reasons = []
    for switch in job.switches:
        is_for_a_label = switch.state is JobState.ON and "labels" in symbols.reads(slots_in(switch.rule))
        if switch.state is JobState.REQUIRED or is_for_a_label:
            reasons.append(switch.rule)
    if components:
        reasons.append(Rule(at=job.at, when=((Test(slot="affected", wanted=components),),)))
    return tuple(reasons)


def _with_rows_by_paths(program: Program, groups: tuple[str, ...], symbols: Symbols) -> tuple[str, ...]:
    """Return those of the groups whose rows depend on the changed paths."""
    found = []
    for group in groups:
        job = program.jobs[group]
        if symbols.reads(slots_in((job.axes, job.drops))) & FROM_PATHS:
            found.append(group)
    return tuple(found)
