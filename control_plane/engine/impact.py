"""Which stages and job groups a change can affect. In doubt, all of them."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from control_plane.engine.paths import Change
from control_plane.engine.rules import Rules, Stage
from control_plane.errors import InputError, clip, unknown

STAGE = "stage:"


def dependency_order(graph: Mapping[str, Sequence[str]], kind: str) -> list[str]:
    """The names in the order given, except that each comes after those it needs."""
    for name, needs in graph.items():
        for need in needs:
            if need not in graph:
                raise InputError(f"{kind} {name} needs an {unknown(kind, need, graph)}")
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        raise InputError(f"a cycle: {kind} {' -> '.join(error.args[1])}; remove one of these links") from None
    order: dict[str, None] = {}
    pending = list(reversed(list(graph)))
    while pending:
        if waiting := [need for need in graph[pending[-1]] if need not in order]:
            pending += reversed(waiting)
        else:
            order[pending.pop()] = None
    return list(order)


def _everything(change: Change) -> str:
    if not change.known:
        return "the changed paths are unknown"
    if change.control:
        return f"{clip(change.control)} changed, and it decides what this run does"
    return f"{clip(change.unowned[0])} changed, and has no owner" if change.unowned else ""


def affected_stages(rules: Rules, stages: Mapping[str, Stage], order: Iterable[str], change: Change) -> dict[str, str]:
    """Each affected stage, with the cause."""
    if cause := _everything(change):
        return dict.fromkeys(order, cause)
    found: dict[str, str] = {}
    for name in order:
        stage = stages[name]
        path = change.affects.get(STAGE + name) or change.sources.get(name)
        if path:
            found[name] = f"{clip(path)} changed"
        elif name not in rules.stages and change.relevant:
            found[name] = f"{clip(change.relevant)} changed, and the rules do not know this stage"
        elif need := next((need for need in stage.needs if need in found), ""):
            found[name] = f"needs {need}, and {found[need]}"
    return found


def stale_stages(
    rules: Rules, graph: Mapping[str, Sequence[str]], stages: Mapping[str, Stage], order: Sequence[str], change: Change
) -> dict[str, str]:
    """The affected stages, or all if the change affects a group that builds them or what that group needs."""
    found = affected_stages(rules, stages, order, change)
    groups = affected_jobs(rules, graph, change, found)
    builders = [group for group in graph if rules.jobs[group].per == "stage"]
    for builder in builders:
        inputs = [producer for producer in graph[builder] if producer in groups and producer not in builders]
        if cause := builder if builder in change.affects else next(iter(inputs), ""):
            return {name: found.get(name, f"{groups[cause]}, which affects {cause}") for name in order}
    return found


def affected_jobs(
    rules: Rules, graph: Mapping[str, Sequence[str]], change: Change, stages: Mapping[str, str]
) -> dict[str, str]:
    """Each affected job group, with the cause. `graph` is in dependency order."""
    if cause := _everything(change):
        return dict.fromkeys(graph, cause)
    found: dict[str, str] = {}
    for group, producers in graph.items():
        if path := change.affects.get(group):
            found[group] = f"{clip(path)} changed"
        elif stages and rules.jobs[group].per == "stage":
            found[group] = next(iter(stages.values()))
        elif producer := next((producer for producer in producers if producer in found), ""):
            found[group] = found[producer]
    return found
