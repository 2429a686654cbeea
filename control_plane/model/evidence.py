"""What GitHub, git and the store say of earlier runs. None of it is a verdict: `planning/optimize/trust.py` judges."""

from enum import StrEnum

from pydantic import AwareDatetime, ConfigDict

from control_plane.model.base import Model
from control_plane.model.key_facts import ByPart


class Stored(Model):
    """A part of a run record. A later release may have written it, with more keys."""

    model_config = ConfigDict(extra="ignore")


class RunRole(StrEnum):
    """What a run does about its plan."""

    WORKS = "works"
    UNCHANGED = "unchanged"  # A label changed nothing. The run works too, unless it stops on `plan_changed`.
    IDLE = "idle"
    SHADOW = "shadow"


class InputKind(StrEnum):
    """What goes into a key, besides paths."""

    VALUE = "value"  # A cell of the row.
    SETTING = "setting"  # How stages are built in this run.
    EVENT = "event"
    OUTPUT = "output"
    PRODUCER = "producer"


KeyInputs = dict[InputKind, dict[str, str]]  # By kind and name, a hash of each input.


class RunId(Stored):
    """One attempt of a run, with all that the rules need to say where it stores its files."""

    id: str
    attempt: int = 1
    repository: str
    event: str
    sha: str
    created_at: AwareDatetime


class Proof(Stored):
    """A row's own jobs passed, and the row had this key."""

    key: str
    run: RunId
    job: str
    url: str = ""
    date: AwareDatetime  # When the job started. Neither a copy nor a later record makes a proof any younger.
    caller_commit: str = ""  # Set if the run built a caller's sources in place of a submodule.
    targets: dict[str, str] = {}  # As in `RecordedRow`, of the first build.
    copied_to: RunId | None = None  # A later run that has copied the row's stage into its own store.

    @property
    def holder(self) -> RunId:
        """Return the run whose store has the row's files."""
        return self.copied_to or self.run


class JobPattern(Stored):
    """The names under which GitHub lists some of a row's jobs."""

    name: str  # With the wildcards of `fnmatch`.
    count: int = 1  # How many jobs fit it, or 0 if that is not known beforehand.


class RecordedRow(Stored):
    """One row that a run's rules wanted."""

    id: str  # The same in every run that has this row, whatever its key.
    key: str = ""  # Empty if it has none.
    inputs: KeyInputs = {}
    jobs: list[JobPattern] = []  # Empty if the run left the row out.
    platform: str = ""
    stage: str = ""
    # For a stage's row that has no target of its own: all the run's on its platform, each with a hash of its names.
    targets: dict[str, str] = {}
    is_copied: bool = False  # On the strength of a proof that the record carries.
    ready_minutes: float = 0  # How long after the plan its jobs are expected to end.


class Ledger(Stored):
    """The part of a run record that later runs take their proofs from."""

    pr_number: int = 0
    base_ref: str = ""
    sha: str = ""
    caller_commit: str = ""
    trees: dict[str, ByPart] = {}
    rows: list[RecordedRow] = []
    proofs: list[Proof] = []  # All that this run knew of, so that later runs need not read as far back.
    settled: dict[str, int] = {}  # The runs, each with its attempt, that can add nothing to those proofs.
    # These three say whether a later push can take this one as its base.
    answers_since: str = ""  # The commit after which it answers for every change, or `ALL_HISTORY`.
    is_skipped: bool = False
    possible_rows: list[str] = []  # A hash of each row that it would have had if everything had changed.


ALL_HISTORY = "all"


class Work(Model):
    """The identity of a run's work, as two hashes."""

    plan: str  # Of the plan with no proof used, the commit and the pull request.
    event: str = ""  # Of what the workflow reads from the event. Empty if that is unknown; no run then relies on this.


class ListedRecord(Model):
    """A run record, as GitHub's list of a run's workflow artifacts shows it."""

    role: str  # A RunRole, or one that a later release has added.
    work: Work
    made_at: AwareDatetime | None = None

    @property
    def is_working(self) -> bool:
        """Say whether the run set out to do its work itself."""
        return self.role in (RunRole.WORKS, RunRole.UNCHANGED)


class ListedJob(Model):
    """One job, as GitHub lists it for a run's last attempt."""

    name: str
    conclusion: str = ""  # Empty until it has ended.
    started_at: AwareDatetime | None = None
    completed_at: AwareDatetime | None = None
    url: str = ""


class EarlierRun(Model):
    """Another run. All but `ledger` is GitHub's or git's own word."""

    run: RunId
    workflow: str
    branch: str = ""
    source: str = ""  # The repository that its code came from.
    started_at: AwareDatetime  # Of its last attempt.
    conclusion: str = ""  # Empty until it has ended.
    url: str = ""

    # The rest is known only of the runs that were read.
    is_read: bool = False
    problem: str = ""  # Why it could not be read in full.
    records: list[ListedRecord] = []  # Those of the last attempt that planned, unless they have expired.
    ledger: Ledger | None = None
    jobs: list[ListedJob] = []
    control_changes: list[str] | None = None  # Some paths of the workflow and pack that differ from this run's.
    differing_paths: ByPart = {}  # For each part of the tree that differs from this run's, one path that does.

    @property
    def has_ended(self) -> bool:
        return bool(self.conclusion)


class StoreListing(Model):
    """What one run's store holds for one platform, by stage."""

    stored: dict[str, list[str]] = {}  # The targets that the stage is whole for.
    missing: dict[str, str] = {}  # One file of the stage that this run would need, and that is not there.
    error: str = ""


class Evidence(Model):
    """All that was found out about earlier runs."""

    now: AwareDatetime
    created_at: AwareDatetime | None = None  # Of this run.
    is_rerun: bool = False
    runs: list[EarlierRun] = []
    stores: dict[str, dict[str, StoreListing]] = {}  # By run id and platform.
    # By the caller's commit that a run built, the caller's paths that differ here, or None if they are too many.
    # The empty text stands for the commit that the checkout pins.
    caller_paths: dict[str, list[str] | None] = {}
    errors: list[str] = []
