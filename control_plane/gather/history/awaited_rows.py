"""Waits for the rows that a plan left to another run which is still doing them, and takes their results."""

from collections.abc import Sequence

from control_plane.clients.github import GitHub
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError, InputError
from control_plane.gather.history.earlier_runs import RunReader
from control_plane.gather.history.waiting import Pending, wait_until
from control_plane.model.evidence import EarlierRun
from control_plane.model.facts import Facts
from control_plane.model.plan import LeftOutRow, Plan, RowProof
from control_plane.model.proofs import ProofKind
from control_plane.planning.optimize.proofs import trusted_run
from control_plane.planning.optimize.trust import Asker, objection_to_record

MAX_PAUSE_SECONDS = 300  # A look at a large run takes several requests, and many runs may wait for one.

_REDO = "re-run all jobs of this run to build it here"


def awaited_rows(plan: Plan, platform: str = "") -> list[LeftOutRow]:
    """Return the plan's rows whose work was still under way, on one platform or on all."""
    rows = [row for decision in plan.jobs.values() for row in decision.left_out]
    under_way = [row for row in rows if row.proof and row.proof.kind == ProofKind.UNDER_WAY]
    return [row for row in under_way if platform in ("", row.platform)]


def wait_for_rows(rows: Sequence[LeftOutRow], plan: Plan, minutes: float, environment: Environment) -> None:
    """Return once every row has passed. Raise ControlPlaneError as soon as one cannot, or when the time is up."""
    if not environment.token:
        raise InputError("the plan leaves work to another run, which must be read; set GITHUB_TOKEN with actions: read")
    reader = RunReader(GitHub(environment))
    asker = Asker(facts=Facts(event="push", setup_job=plan.setup_job))
    open_rows = {place: row for place, row in enumerate(rows) if row.proof}

    def look() -> bool | Pending:
        runs: dict[tuple[str, str], EarlierRun] = {}
        for place, row in list(open_rows.items()):
            assert row.proof is not None
            address = (row.proof.repository, row.proof.run_id)
            if address not in runs:
                runs[address] = reader.read(reader.one(*address))
            if _has_passed(asker, runs[address], row.name, row.proof):
                del open_rows[place]

        for row in open_rows.values():
            assert row.proof is not None
            return Pending(f"run {row.proof.run_id} has not finished {row.name}")
        return True

    wait_until(look, minutes, MAX_PAUSE_SECONDS)


def _has_passed(asker: Asker, earlier: EarlierRun, name: str, proof: RowProof) -> bool:
    """Tell whether a row has passed by now. Raise ControlPlaneError if it never will."""
    problem = f"{name} was left to run {earlier.run.id}"
    distrust = objection_to_record(asker, earlier)
    if distrust:
        raise ControlPlaneError(f"{problem}, which no longer counts because {distrust}; {_REDO}")

    for judged in trusted_run(earlier).rows:
        if judged.row.key == proof.key and judged.row.jobs:
            if judged.outcome.objection and not judged.outcome.is_open:
                raise ControlPlaneError(f"{problem}, but {judged.outcome.objection}; {_REDO}")
            return not judged.outcome.is_open
    raise ControlPlaneError(f"{problem}, which was planned anew without it; {_REDO}")
