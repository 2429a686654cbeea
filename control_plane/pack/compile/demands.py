"""Works out what each row of a job group must hold for its job in a generated workflow to start."""

from collections.abc import Mapping
from typing import Any

from control_plane.actions.places import place_at, single_values
from control_plane.actions.result_types import demand_at
from control_plane.model.demands import Demand, Takes
from control_plane.pack.compile.rows import RowShape


def demands_on_rows(row: RowShape, github_keys: Mapping[str, Any]) -> tuple[Demand, ...]:
    """Return the demands of a group. One with no commands is in a workflow that someone wrote, which may cope."""
    if "run" not in github_keys and "steps" not in github_keys:
        return ()
    runner = row.runner
    demands = []
    if not runner.of_every_row and runner.key in row.cells:
        demands.append(Demand(row_key=runner.key, github_key="runs-on", takes=Takes.NAME))

    job = {key.replace("_", "-"): value for key, value in github_keys.items() if key != "steps"}
    job["runs-on"] = list(runner.labels) or runner.of_every_row
    job["defaults"] = {"run": github_keys.get("defaults", {})}
    for path, value in single_values(job, ()):
        place = place_at(("jobs", "", *path), {})
        if place:
            demands += demand_at(path, value, place.takes, row.cells)
    return tuple(demands)
