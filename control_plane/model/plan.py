"""What the planner decided."""

from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from control_plane.model.base import Model

Cell = str | bool | int
Row = dict[str, Cell]
# A plan is public data, so its actions are plain text and not members of the planner's own enum.
ActionText = Literal["run", "skip", "prebuilt"]


class Part(Model):
    # Later releases add keys, and a gate may read a plan that a newer planner wrote.
    model_config = ConfigDict(extra="ignore")


class Cost(Part):
    """The GitHub jobs that some work really starts, shards included, and the machine minutes that they take."""

    jobs: int = 0
    minutes: float = 0
    assumed_minutes: float = 0  # The part of `minutes` that nobody measured.
    unpriced_jobs: int = 0  # Jobs for which the pack has no duration, so that `minutes` leaves them out.


class RunCost(Cost):
    """The cost of the whole run. `wall_minutes` is its longest path, with no time spent waiting for a runner."""

    wall_minutes: float = 0
    runners: dict[str, Cost] = {}


class Decision(Part):
    """An action, why it was chosen, and the place in the rules that chose it."""

    action: ActionText = Field(title="Action")
    reason: str
    rule: str = ""


class RowProof(Part):
    """Where the work of a row was done, or is being done."""

    kind: str  # `passed`, `under-way`, `unaffected` or `by-hand`. A later release may add more.
    run_id: str = ""
    repository: str = ""
    job: str = ""  # For work that is under way, a pattern for the job's name.
    url: str = ""
    date: str = ""
    key: str = ""


class LeftOutRow(Part):
    """A row that the rules want, and that this run does not do."""

    name: str
    platform: str = ""
    stage: str = ""
    proof: RowProof | None = None


class JobGroupDecision(Decision):
    """What one job group does. Only a group that runs has rows."""

    needs: list[str] = []
    after: list[str] = []
    required: bool = True
    matrix: list[Row] = []
    wanted_rows: int = 0  # How many pruning leaves. Each is in `matrix` or in `left_out`.
    left_out: list[LeftOutRow] = []
    supplied: list[str] = []
    notes: list[str] = []
    platforms: list[str] = []
    cost: Cost | None = None

    @model_validator(mode="after")
    def _rows_match_action(self) -> Self:
        if self.action == "run" and not self.matrix:
            raise ValueError("a group that runs must have at least one row")
        return self


class StageDecision(Decision):
    """Whether a stage is built. One that runs may still be copied on some platforms."""

    prebuilt_on: list[str] = []
    copied_from: dict[str, str] = {}  # By platform, the id of the run.
    cost: Cost | None = None


class TargetDecision(Decision):
    """Whether a target is built on a platform, and the facts that the pack reports about it."""

    facts: dict[str, Cell] = {}
    reasons: dict[str, str] = {}


class Savings(Part):
    """The run that stages are copied from, and what reuse and pruning would save if they were on."""

    baseline_run_id: str = ""
    baseline_repository: str = ""
    reusable_stages: list[str] = []
    prunable_jobs: list[str] = []
    passed_jobs: list[str] = []  # The groups of which `skip_passed` would leave rows out.
    wait_minutes: int = 0  # How long to wait for work that is under way.
    notes: list[str] = []


class Plan(Part):
    """A decision for every job group and stage. Equal fingerprints mean equal work."""

    schema_version: Literal[1] = 1
    fingerprint: str = ""
    jobs: dict[str, JobGroupDecision]
    stages: dict[str, StageDecision] = {}
    targets: dict[str, dict[str, TargetDecision]] = {}
    outputs: dict[str, str] = {}
    savings: Savings | None = None
    warnings: list[str] = []
    changed_components: list[str] = []
    affected_components: list[str] = []
    workflow: str = ""
    platform_jobs: dict[str, str] = {}  # For each platform, the workflow's one job that stands for all its groups.
    platform_groups: list[str] = []  # The groups that those jobs run. Empty means all.
    other_groups: list[str] = []  # For an adopted workflow, the groups that the pack does not give it.
    setup_job: str = ""  # A pattern for the name of the job that made this plan.
    gate_fails: str = ""  # Why the gate must fail, although nothing was planned.
    cost: RunCost | None = None
