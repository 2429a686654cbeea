"""What the phases `work_keys` and `optimize` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from control_plane.model.evidence import KeyInputs, Proof
from control_plane.model.key_facts import TreePart
from control_plane.model.phases import Decision, Row, Warnings
from control_plane.model.reasons import Reason


@dataclass(frozen=True, kw_only=True)
class RowKey:
    """A hash of all that can change a row's result, and what went into it."""

    digest: str
    workflow: str  # The one whose tree it is made from.
    parts: frozenset[TreePart]
    inputs: KeyInputs


@dataclass(frozen=True, kw_only=True)
class Keys:
    """The key of each row that the rules want, or else why it has none."""

    of_row: Mapping[Row, RowKey] = field(default_factory=dict)
    lacking: Mapping[Row, Reason] = field(default_factory=dict)
    stated_names: Mapping[Row, str] = field(default_factory=dict)  # What `listed_as` gives.


class ProofKind(StrEnum):
    """Why a row that the rules want need not run."""

    PASSED = "passed"  # A trusted run passed it with the same key.
    UNDER_WAY = "under-way"  # A trusted run is doing it with the same key. This run waits, and takes the result.
    UNAFFECTED = "unaffected"  # Nothing has affected it since a baseline that a fixture states or supposes.
    BY_HAND = "by-hand"  # A person asked for a copy. That proves nothing.


@dataclass(frozen=True, kw_only=True)
class LeftOut:
    """Why one row is left out, and where its work was done."""

    kind: ProofKind
    run_id: str
    repository: str = ""
    proof: Proof | None = None  # For work that is under way, it names the job by a pattern.


@dataclass(frozen=True, kw_only=True)
class Passed:
    """The job groups without the rows that have already passed."""

    jobs: Mapping[str, Decision]
    left_out: Mapping[Row, LeftOut] = field(default_factory=dict)
    skippable: Mapping[Row, LeftOut] = field(default_factory=dict)  # What `skip_passed` would leave out if it were on.
    kept: Mapping[Row, Reason] = field(default_factory=dict)  # The rows that run although they have passed, and why.


@dataclass(frozen=True, kw_only=True)
class Copy:
    """One stage of one platform that an earlier run can provide."""

    stage: str
    platform: str
    run_id: str
    repository: str = ""  # The one that holds that run.
    kind: ProofKind
    rows: Mapping[Row, LeftOut] = field(default_factory=dict)
    ready_at: datetime | None = None  # When a stage that is under way is expected to be there.


@dataclass(frozen=True, kw_only=True)
class Reused:
    """The job groups and stages after reuse."""

    jobs: Mapping[str, Decision]
    stages: Mapping[str, Decision]
    copies: tuple[Copy, ...] = ()
    run_id: str = ""  # The run that provides most.
    repository: str = ""  # The one that holds that run.
    found: bool = False  # The planner chose the runs to copy from.
    unaffected: tuple[str, ...] = ()  # The stages that a baseline at the diff's base could provide.
    reusable: tuple[str, ...] = ()  # The stages that reuse would save if it were on.
    refusals: Mapping[str, Mapping[str, Reason]] = field(default_factory=dict)  # By stage, why each run is no use.
    notes: tuple[Reason, ...] = ()
    warnings: Warnings = ()

    @property
    def prebuilt(self) -> tuple[str, ...]:
        """Return the stages that are copied on at least one platform."""
        return tuple(dict.fromkeys(copy.stage for copy in self.copies))
