"""What the planner decided."""

from typing import Literal, Self

from pydantic import ConfigDict, model_validator

from control_plane.engine.model import Model

Action = Literal["run", "skip", "prebuilt"]
Cell = str | bool | int
Row = dict[str, Cell]


class Part(Model):
    # Later releases add keys, and a gate may read a plan that a newer planner wrote.
    model_config = ConfigDict(extra="ignore")


class Decision(Part):
    """An action, why it was chosen, and the place in the rules that chose it."""

    action: Action
    reason: str
    rule: str = ""


class JobGroupDecision(Decision):
    """What one job group does. Only a group that runs has rows."""

    needs: list[str] = []
    matrix: list[Row] = []
    supplied: list[str] = []
    notes: list[str] = []

    @model_validator(mode="after")
    def _rows_match_action(self) -> Self:
        if self.action == "run" and not self.matrix:
            raise ValueError("a group that runs must have at least one row")
        return self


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
    notes: list[str] = []


class Plan(Part):
    """A decision for every job group and stage. Equal fingerprints mean equal work."""

    schema_version: Literal[1] = 1
    fingerprint: str = ""
    jobs: dict[str, JobGroupDecision]
    stages: dict[str, Decision] = {}
    targets: dict[str, dict[str, TargetDecision]] = {}
    outputs: dict[str, str] = {}
    savings: Savings | None = None
    warnings: list[str] = []
