"""What a run does in the end, without the reasons. The step outputs and the fingerprint may read no more than this."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from control_plane.model.phases import Finished, Outline, Pruned, Row
from control_plane.model.proofs import ProofKind, Reused
from control_plane.model.states import Action
from control_plane.model.values import Pool, Value

Cells = Mapping[Row, Mapping[str, Value]]

_ENCODER = json.JSONEncoder(default=str, sort_keys=True)


@dataclass(frozen=True, kw_only=True)
class GroupWork:
    """What one job group does."""

    name: str
    action: Action
    needs: tuple[str, ...]
    lacks_rows: bool  # It is on, but this run has nothing for it to do.
    wanted_rows: tuple[Row, ...]  # Those that the rules give it.
    unpruned_rows: tuple[Row, ...]  # Those that pruning leaves.
    rows: tuple[Row, ...]  # Those that run, since they have not passed and their stage is not copied.


@dataclass(frozen=True, kw_only=True)
class StageWork:
    """Whether one stage is built."""

    name: str
    action: Action
    prebuilt_on: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class CopyWork:
    """Where one stage of one platform is copied from."""

    stage: str
    platform: str
    run_id: str
    repository: str
    is_awaited: bool


@dataclass(frozen=True, kw_only=True)
class FinalWork:
    """The work of a whole run. It is equal for runs that do the same for different reasons."""

    is_skipped: bool
    fails_gate: bool
    targets: tuple[tuple[str, tuple[str, ...]], ...]  # Each platform, with its targets.
    platforms: tuple[str, ...]  # Those that have a target.
    groups: tuple[GroupWork, ...]
    prunable_rows: tuple[Row, ...]
    stages: tuple[StageWork, ...]
    prebuilt: tuple[str, ...]
    copies: tuple[CopyWork, ...]
    baseline: str
    baseline_repository: str
    baseline_found: bool


def final_work(outline: Outline, pruned: Pruned, reused: Reused) -> FinalWork:
    """Take the reasons out of a run's decisions."""
    groups = []
    for name, decision in reused.jobs.items():
        group = GroupWork(
            name=name,
            action=decision.action,
            needs=decision.needs,
            lacks_rows=decision.lacks_rows,
            wanted_rows=outline.jobs[name].rows,
            unpruned_rows=pruned.jobs[name].rows,
            rows=decision.rows,
        )
        groups.append(group)
    stages = []
    for name, decision in reused.stages.items():
        stages.append(StageWork(name=name, action=decision.action, prebuilt_on=decision.prebuilt_on))
    copies = []
    for copy in reused.copies:
        is_awaited = copy.kind is ProofKind.UNDER_WAY
        copies.append(
            CopyWork(
                stage=copy.stage,
                platform=copy.platform,
                run_id=copy.run_id,
                repository=copy.repository,
                is_awaited=is_awaited,
            )
        )

    return FinalWork(
        is_skipped=outline.policy.skip is not None,
        fails_gate=outline.policy.fails_gate,
        targets=tuple(outline.targets.selected.items()),
        platforms=outline.targets.platforms,
        groups=tuple(groups),
        prunable_rows=pruned.rows,
        stages=tuple(stages),
        prebuilt=reused.prebuilt,
        copies=tuple(copies),
        baseline=reused.run_id,
        baseline_repository=reused.repository,
        baseline_found=reused.found,
    )


def identity_of(row: Row, finished_as_run_0: Finished) -> str:
    """Return a text that is equal for two rows when their work is."""
    return _ENCODER.encode(finished_as_run_0.cells[row])


def with_runners(work: FinalWork, finished: Finished, finished_as_run_0: Finished, run_id: str) -> Cells:
    """Return the cells of each row that runs, with one runner drawn from each pool."""
    drawn = {}
    for group in work.groups:
        for row in group.rows:
            cells = dict(finished.cells[row])
            for key, cell in cells.items():
                if type(cell) is Pool:
                    cells[key] = cell.draw(run_id + identity_of(row, finished_as_run_0))
            drawn[row] = cells
    return drawn
