"""Finds where a pack has fallen behind a TheRock checkout."""

from control_plane.adapters.therock.topology import Topology
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.model.values import as_list
from control_plane.planning.planner import Planner


def topology_drift(program: Program, topology: Topology) -> list[str]:
    stages, planner = program.stages, Planner(program)
    found = [f"the pack has the stage {name}, which is gone" for name in stages.records if name not in topology.stages]
    for name, stage in topology.stages.items():
        if name not in stages.records:
            found.append(f"the pack lacks the stage {name}")
            continue
        if stages.value(name, "per_target") != stage.per_target:
            found.append(f"the stage {name} should have per_target = {str(stage.per_target).lower()}")
        needs = as_list(stages.value(name, "needs"))
        found += [f"the stage {name} should need {need}" for need in stage.needs if need not in needs]
        made = [artifact.name for artifact in topology.artifacts[name]]
        named = program.reuse.files.get(name, ()) if program.reuse else ()
        found += [f"the stage {name} does not make {file}, which is in its files" for file in named if file not in made]
        for path in stage.sources:
            if name not in planner.stale_after(Facts(event="push"), [path]):
                found.append(f"the stage {name} is built from {path}, and the pack does not say that this affects it")
    shared = [name for name in topology.stages if name in stages.records]
    if shared != [name for name in stages.records if name in topology.stages]:
        found.append(f"the stages should be in the order {', '.join(shared)}")
    return found
