"""What each phase of planning returns. Nothing changes one of these once it is made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from control_plane.model.catalog import Catalog, TargetNames
from control_plane.model.discovery import MemberChange
from control_plane.model.graph import Closure
from control_plane.model.location import ALL_STAGES, Location
from control_plane.model.nodes import Node
from control_plane.model.reasons import Reason
from control_plane.model.states import Action, ReuseMode, SavingMode
from control_plane.model.values import Value

Warnings = tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class Labels:
    """What the labels of a run say."""

    names: tuple[str, ...] = ()
    implied: tuple[str, ...] = ()  # Those that a bump branch or the input `force` stands for.
    opt_ins: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()  # Those that the pack does not know.
    # The label that adds each target on each platform.
    added: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # In a merge queue, the groups that run for a label which otherwise does not count.
    switched_on: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Inputs, labels and catalogs as they are for one run. They do not depend on what changed."""

    values: Mapping[str, Value]
    platform_values: Mapping[str, Mapping[str, Value]]
    catalogs: Mapping[str, Catalog]
    names: TargetNames
    labels: Labels
    given_inputs: frozenset[str]  # Those that are set, by the run or by its workflow.
    caller: str
    workflow: str  # The running one, if the pack describes it.
    warnings: Warnings


@dataclass(frozen=True, kw_only=True)
class Change:
    """What the changed paths mean. Each finding holds the first path, in sorted order, that shows it."""

    known: bool
    relevant: str = ""
    ignored: str = ""
    submodule: str = ""
    control: str = ""  # A path that decides what the run does, such as its workflow or its pack.
    all_members: str = ""  # Why manifests and locks make every component count as changed, if they do.
    touched: Mapping[str, str] = field(default_factory=dict)  # By owner.
    members: tuple[MemberChange, ...] = ()  # Those that change through a lock, or through another's manifest.
    manifests: tuple[str, ...] = ()  # Enough of the changed manifests and locks to give those two.
    sources: Mapping[str, str] = field(default_factory=dict)  # By stage.
    used: Mapping[str, str] = field(default_factory=dict)  # By the job group that runs or reads the path.
    unowned: tuple[str, ...] = ()
    matched: Mapping[str, str] = field(default_factory=dict)  # By the fact whose `paths` take it in.
    # All the paths of each owner, if the pack asks for them.
    files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    within_caller: bool = False  # The change is another repository's, and lies in the folder `submodule`.
    in_named_folders: tuple[str, ...] = ()  # A path in each folder that the caller names as changed.

    @property
    def changes_everything(self) -> bool:
        """Tell whether every component counts as changed, and not only as affected."""
        return not self.known or bool(self.control or self.all_members)

    @property
    def affects_everything(self) -> bool:
        return self.changes_everything or bool(self.unowned)

    def deciding_paths(self) -> list[str]:
        """Return a few paths that give the same plan as all of them."""
        found = {
            self.relevant,
            self.ignored,
            self.submodule,
            *self.unowned[:1],
            *self.in_named_folders,
            *self.manifests,
        }
        found.update(self.touched.values(), self.sources.values(), self.used.values(), *self.files.values())
        found.update(self.matched.values())
        if self.within_caller:  # Its facts hold the paths as the caller has them.
            found = {path.removeprefix(f"{self.submodule}/") for path in found - {self.submodule}}
        return sorted({*found, self.control} - {""})


class PlatformsByName(dict[str, tuple[str, ...]]):
    """Stages or job groups, each with some platforms. Two that are equal also have the same hash."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


@dataclass(frozen=True, kw_only=True)
class Impact:
    """What a change can affect."""

    reached: Mapping[str, Closure[Node]]  # By platform.
    changed: tuple[str, ...]
    affected: tuple[str, ...]
    stages: PlatformsByName  # Those that must be rebuilt.
    jobs: PlatformsByName  # Those whose results may differ.


@dataclass(frozen=True, kw_only=True)
class Context:
    """Every fact that is given to the rules."""

    settings: Settings
    values: Mapping[str, Value]


@dataclass(frozen=True, kw_only=True)
class TargetChoice:
    """Whether one target is in the run on one platform, and why."""

    platform: str
    target: str
    name: str
    selected: bool
    reason: Reason
    at: Location
    facts: Mapping[str, str] = field(default_factory=dict)  # Those that the pack reports, and the reason for each.
    reasons: Mapping[str, Reason] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Targets:
    """The targets of a run."""

    choices: tuple[TargetChoice, ...]
    selected: Mapping[str, tuple[str, ...]]  # By platform.
    # By platform and selected target, a hash of its other names. An override can give a target other ones.
    identities: Mapping[str, Mapping[str, str]]
    platforms: tuple[str, ...]  # Those that have a target; all of them in a pack without targets.
    warnings: Warnings


@dataclass(kw_only=True, eq=False, slots=True)
class Row:
    """A row that a job group could have. The phase that makes it fills in its last five fields."""

    group: str
    bound: Mapping[str, Value]  # The item of each of its loops, by slot.
    source: "Row | None"  # The row of another group that it derives from.
    platform: str = ""
    target: str = ""
    stage: str = ""
    # Cells that read a fact of the single change, such as the run id, are not among these. `Finished` has them all.
    cells: Mapping[str, Value] = field(default_factory=dict)
    needs: frozenset[str] = frozenset()
    after: tuple[str, ...] = ()  # The groups that it waits for if they run.
    # For each key that holds a URL, the group that makes what is there. It is empty if a user supplied the URL.
    producers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Dropped:
    """A row that a rule removed."""

    reason: Reason
    at: Location
    platform: str
    target: str
    stage: str


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """The rows that one group could have. Its warnings and its error count only if the group is wanted."""

    rows: tuple[Row, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[Reason, ...] = ()
    warnings: Warnings = ()
    error: str = ""
    needs: tuple[str, ...] = ()  # The groups that every row needs in this run.


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What one job group or stage does, why, and the place in the pack that decided it."""

    action: Action
    reason: Reason
    at: Location
    rows: tuple[Row, ...] = ()
    needs: tuple[str, ...] = ()
    notes: tuple[Reason, ...] = ()
    required: bool = False  # Pruning leaves it alone.
    lacks_rows: bool = False  # It is on, but this run has nothing for it to do.
    prebuilt_on: tuple[str, ...] = ()  # The platforms on which a stage is copied.

    def with_rows(self, rows: Iterable[Row]) -> "Decision":
        """Return the decision with these rows, and with the producers that they need."""
        own_rows = tuple(rows)
        needs: set[str] = set()
        for row in own_rows:
            needs |= row.needs
        return replace(self, rows=own_rows, needs=tuple(sorted(needs)))


@dataclass(frozen=True, kw_only=True)
class ReuseSettings:
    """The pack's `reuse` section, worked out for one run."""

    mode: ReuseMode
    why: Reason
    at: Location = ALL_STAGES
    stages: tuple[str, ...] = ()
    rebuild: tuple[str, ...] = ()
    run_id: str = ""
    repository: str = ""
    branch: str = ""
    workflow: str = ""
    variant: str = ""
    workflow_variant: str = ""
    max_age_hours: int = 0
    commit_history: int = 0
    several_runs: bool = False
    wait_minutes: int = 0

    @property
    def automatic(self) -> bool:
        """Tell whether the planner chooses the baseline, and no person has."""
        return self.mode in (ReuseMode.APPLY, ReuseMode.REPORT) and not self.run_id


@dataclass(frozen=True, kw_only=True)
class SkipPassed:
    """What `skip_passed` says of one job group in one run."""

    mode: SavingMode
    at: Location
    is_own: bool = False  # The group says so itself, and does not just follow the top of the pack.


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What the pack says of the run as a whole."""

    skip: Decision | None
    fails_gate: bool
    pruning: SavingMode
    pruning_at: Location
    reuse: ReuseSettings
    skip_passed: Mapping[str, SkipPassed]  # By job group.
    is_forced: bool  # Everything runs, whatever proof there is.
    batches_pushes: bool
    warnings: Warnings


@dataclass(frozen=True, kw_only=True)
class Selected:
    """A decision for each job group."""

    jobs: Mapping[str, Decision]
    warnings: Warnings = ()


@dataclass(frozen=True, kw_only=True)
class Outline:
    """What a run would do with neither pruning nor reuse. Runs that differ only in their paths and ids share it."""

    targets: Targets
    policy: Policy
    candidates: Mapping[str, Candidates]
    jobs: Mapping[str, Decision]
    warnings: Warnings


@dataclass(frozen=True, kw_only=True)
class Finished:
    """The whole cells of each row, and the pack's outputs."""

    cells: Mapping[Row, Mapping[str, Value]]
    outputs: Mapping[str, str]
    warnings: Warnings


@dataclass(frozen=True, kw_only=True)
class Pruned:
    """The job groups after pruning, and what it removed or would remove."""

    jobs: Mapping[str, Decision]
    groups: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Work:
    """Some GitHub jobs that a row starts: one, or the shards of one test."""

    name: str  # The row's name, and then `own_name`.
    own_name: str  # What the group's `starts` calls it, or empty.
    runner: str
    jobs: int
    minutes: float | None  # For each job; None if the pack does not say.
    assumed: bool
