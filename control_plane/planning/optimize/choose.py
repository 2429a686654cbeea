"""Chooses, among the runs that could provide stages, those to copy from."""

from collections import Counter
from collections.abc import Iterable, Sequence

from control_plane.model.evidence import RunId
from control_plane.model.proofs import Copy, ProofKind
from control_plane.planning.optimize.build import without_companions
from control_plane.planning.optimize.offers import Offers, StageRequest
from control_plane.planning.optimize.stale import Stages


def choose(request: StageRequest, offered: Sequence[Copy]) -> tuple[Copy, ...]:
    """Take each stage from one run, and from as few runs as can be. The first copies are from the best run."""
    if request.settings.several_runs:
        # Nothing is waited for that is already there, and of two runs at work the one that ends first will do.
        stored = [copy for copy in offered if copy.kind is not ProofKind.UNDER_WAY]
        awaited = sorted((copy for copy in offered if copy.ready_at), key=lambda copy: copy.ready_at or 0)
        chosen = _from_fewest_runs(stored)
        for copy in awaited:
            chosen.setdefault((copy.stage, copy.platform), copy)
        copies = list(chosen.values())
    else:
        copies = _from_best_run(offered)

    allowed = without_companions(request.settings, request.build, stages_of(copies))
    return tuple(copy for copy in copies if copy.platform in allowed.get(copy.stage, ()))


def stores_to_list(request: StageRequest, offers: Offers) -> list[tuple[RunId, str]]:
    """Return the stores, each with a platform, that would be copied from if they proved to be whole."""
    holders = {copy.run_id: holder for copy, holder in offers.unlisted}
    unlisted = {(copy.run_id, copy.platform) for copy, _ in offers.unlisted}
    hoped_for = choose(request, [*offers.copies, *(copy for copy, _ in offers.unlisted)])
    places = dict.fromkeys((copy.run_id, copy.platform) for copy in hoped_for)
    return [(holders[run_id], platform) for run_id, platform in places if (run_id, platform) in unlisted]


def stages_of(copies: Iterable[Copy]) -> Stages:
    """Return the stages of some copies, each with its platforms."""
    stages: dict[str, tuple[str, ...]] = {}
    for copy in copies:
        stages[copy.stage] = (*stages.get(copy.stage, ()), copy.platform)
    return stages


def _from_fewest_runs(offered: Sequence[Copy]) -> dict[tuple[str, str], Copy]:
    chosen: dict[tuple[str, str], Copy] = {}
    while offered:
        chosen |= {(copy.stage, copy.platform): copy for copy in _from_best_run(offered)}
        offered = [copy for copy in offered if (copy.stage, copy.platform) not in chosen]
    return chosen


def _from_best_run(offered: Sequence[Copy]) -> list[Copy]:
    """Return the copies of the run that spares most rows. Of equally good runs, the first that was offered wins."""
    rows_spared: Counter[str] = Counter()
    for copy in offered:
        rows_spared[copy.run_id] += len(copy.rows)
    best = max(rows_spared, key=rows_spared.__getitem__, default="")
    return [copy for copy in offered if copy.run_id == best]
