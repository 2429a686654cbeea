"""A compiled rule pack. Every name in it is resolved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain
from pathlib import Path
from typing import Any

from control_plane.model.bumps import BackReference
from control_plane.model.catalog import COMPONENTS, PLATFORMS, STAGES, TARGETS, Catalog, Setting, choices_of
from control_plane.model.demands import Demand
from control_plane.model.discovery import Discovery
from control_plane.model.expressions import Expression, Fact, Rule, Table
from control_plane.model.facts import DIFF_EVENTS
from control_plane.model.graph import Graph
from control_plane.model.location import Location
from control_plane.model.nodes import Node
from control_plane.model.paths import Paths
from control_plane.model.retention import Retention
from control_plane.model.states import JobState
from control_plane.model.values import Value, text

UNNAMED_REPOSITORY = "owner/repository"  # It stands in where a pack names none.


@dataclass(frozen=True, kw_only=True)
class Label:
    """A pull request label. A `*` at the end of its name stands for a value, which `setting` describes."""

    setting: Setting
    fact: str = ""
    opt_in: bool = False  # It asks for work, so a run that is skipped all the same warns of it.
    warn_if_unknown: bool = False  # An unknown value gets a warning and not an error.

    @property
    def adds_target(self) -> bool:
        return self.setting.catalog == TARGETS and not self.setting.catalog_key


def spellings(labels: Mapping[str, Label], catalogs: Mapping[str, Catalog]) -> tuple[str, ...]:
    """Return every label that means something, with each `*` spelt out."""
    found = []
    for name, label in labels.items():
        if name.endswith("*"):
            found += [name.removesuffix("*") + value.lower() for value in choices_of(label.setting, catalogs)]
        else:
            found.append(name)
    return tuple(found)


@dataclass(frozen=True, kw_only=True)
class CheckoutValue:
    """A fact that is read from a file in the checkout, at a key or by a regular expression."""

    file: str
    key: str = ""
    default: str = ""
    extract: str = ""  # In place of `key`. The fact is then the list of all that this matches.
    filters: str = ""  # In place of `key`: the digest that a workflow's path filters had when they were copied.
    is_flag: bool = False  # The fact only says whether there is such a key, match or digest.


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which targets a run takes."""

    noun: str = "target"
    names: tuple[str, ...] = ()  # The keys that spell a target. The first is its name in plans.
    default: tuple[Rule, ...] | None = None
    add: tuple[Rule, ...] = ()
    drop: tuple[Rule, ...] = ()
    # The name and slot of each fact that the plan gives for a target.
    report: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Skip:
    """A rule that skips the whole run."""

    rule: Rule
    fails_gate: bool = False


@dataclass(frozen=True, kw_only=True)
class Notice:
    """A warning or an error. Its rule is tried once for each run, platform or target, as `level` says."""

    rule: Rule
    level: str
    is_error: bool = False


@dataclass(frozen=True, kw_only=True)
class Switch:
    """Gives a job group its state. The first whose rule applies counts."""

    rule: Rule
    state: JobState


@dataclass(frozen=True, kw_only=True)
class Axis:
    """One loop of a matrix. An empty item makes the row without binding anything."""

    slot: str
    table: Table
    optional: bool = False  # With no items, the row is still made once.


class Tell(Enum):
    """How the plan tells of the rows that a rule drops."""

    IF_EMPTY = auto()  # Only as the reason why a job group has no rows left.
    NOTE = auto()
    WARNING = auto()


@dataclass(frozen=True, kw_only=True)
class Drop:
    """Removes the rows that its rule applies to, and says how the plan tells of them."""

    rule: Rule
    tell: Tell = Tell.IF_EMPTY


@dataclass(frozen=True, kw_only=True)
class Artifact:
    """Something that a job group leaves at a URL for other groups."""

    producer: str
    is_index: bool = False
    output: str = ""
    keyed_by: str = ""
    fallback: str = ""
    packages: tuple[str, ...] = ()
    version_key: str = ""


@dataclass(frozen=True, kw_only=True)
class Use:
    """A row key that holds an artifact's URL. The slots say whether it does in a row, and if a user supplied one."""

    key: str
    artifact: str
    applies: str
    supplied: str


@dataclass(frozen=True, kw_only=True)
class Job:
    """A job group: whether it runs, and with which rows."""

    at: Location
    level: str  # That of its rows' facts.
    help: str = ""
    needs: tuple[str, ...] = ()
    optional_needs: tuple[str, ...] = ()  # Those that it can do without when the change gives them no rows.
    own_reasons: tuple[Rule, ...] = ()  # It does without them if one of these applies, or another producer has rows.
    after: tuple[str, ...] = ()  # It waits for these if they run, and does not need them.
    is_required: bool = True  # The gate waits for it, and fails if it does.
    switches: tuple[Switch, ...] = ()
    is_prunable: bool = True
    reads_labels: bool = False  # They can turn it on, or give it rows.
    files: tuple[str, ...] = ()  # Those of the checkout that its facts are read from.
    watched: frozenset[str] | None = frozenset()  # The components that decide its work. None: single files do.
    rows_from: str = ""
    axes: tuple[Axis, ...] = ()
    stage: str = ""  # The slot of a row's stage, if this group builds the stages.
    drops: tuple[Drop, ...] = ()
    cells: Mapping[str, str] = field(default_factory=dict)  # Each row key, and its slot.
    uses: tuple[Use, ...] = ()
    # Row key to artifact, with the keys that are kept from `rows_from`.
    consumed: Mapping[str, str] = field(default_factory=dict)
    verified_by: str = ""
    verified: str = ""  # The slot that says whether `verified_by` has a row for the same source row.
    notices: tuple[Notice, ...] = ()
    named_by: tuple[str, ...] = ()
    runner_key: str = "runs_on"
    runner: str = ""  # That of every row, if rows have no `runner_key`.
    runner_labels: tuple[str, ...] = ()  # The same as a list, if a label has an expression, which may hold commas.
    featured: bool = False  # The views show the URLs that its rows build from.
    shown: Mapping[str, str] = field(default_factory=dict)  # By heading, the row keys whose values the views list.
    skip_passed: Table = ()
    listed_as: str = ""  # The slot of a pattern for the names of a row's jobs, if the pack gives one.
    key_components: frozenset[str] = frozenset()  # Those that affect it, or that its rules ask about.
    component_loop: str = ""  # The slot of its loop over changed components, if each row is for its own alone.
    starts: Table = ()  # The GitHub jobs that a row really starts, if that is not just one.
    steps: Mapping[str, Any] = field(default_factory=dict)  # How a generated workflow runs it, as the pack wrote that.
    output_sources: tuple[str, ...] = ()  # The groups whose GitHub outputs those keys read.
    demands: tuple[Demand, ...] = ()  # What each row must hold for its job to start there.

    @property
    def name_keys(self) -> tuple[str, ...]:
        """Return the few row keys that tell a row from its neighbours."""
        return self.named_by or tuple(self.cells)[:3]

    def row_name(self, row: Mapping[str, Value]) -> str:
        """Name a row by the cells that tell it from its neighbours."""
        cells = [row.get(key, "") for key in self.name_keys]
        return " ".join(text(cell) for cell in cells if cell != "")


@dataclass(frozen=True, kw_only=True)
class Output:
    """A step output. With a platform, its table sees that platform's facts."""

    table: Table
    at: Location
    platform: str = ""
    is_note: bool = False  # It is for people to read, and so is no part of the work.


@dataclass(frozen=True, kw_only=True)
class Reuse:
    """When stages may be copied, and where to look for a run to copy them from."""

    mode: Table
    settings: Mapping[str, Table]  # Those of the run.
    bucket_url: Expression = ""
    prefix: Expression = ""
    files: Mapping[str, tuple[Expression, ...]] = field(default_factory=dict)  # By stage, for each target.


@dataclass(frozen=True, kw_only=True)
class Workflow:
    """An entry point: its triggers, the inputs that it fixes and the job groups that it has."""

    at: Location
    on: Mapping[str, Any] = field(default_factory=dict)
    inputs: Mapping[str, Table] = field(default_factory=dict)
    jobs: tuple[str, ...] | None = None  # None means all.
    # For each platform, the one job that stands for all its groups.
    platform_jobs: Mapping[str, str] = field(default_factory=dict)
    platform_groups: tuple[str, ...] = ()  # The groups that those jobs run. Empty means all.
    pack: int = 0  # The pack that first declared it, as an index into the folders of the program's origin.
    is_adopted: bool = False  # Its file is the project's own, with a guard on each job.
    is_callers: bool = False  # It belongs to a repository that calls this one.
    name: str = ""  # This and the rest are for the generator, and are empty where the pack leaves it the choice.
    runner_labels: tuple[str, ...] = ()
    env: Mapping[str, Any] = field(default_factory=dict)
    defaults: Mapping[str, str] = field(default_factory=dict)  # The keys under `defaults.run`.
    gate: str = ""

    def has_group(self, group: str) -> bool:
        """Tell whether the workflow runs a job group."""
        return self.jobs is None or group in self.jobs


@dataclass(frozen=True, kw_only=True)
class Bump:
    """A submodule that `control-plane bump` keeps current."""

    upstream: str
    branch: str
    labels: tuple[str, ...] = ()
    token_variable: str = ""
    back_reference: BackReference | None = None


@dataclass(frozen=True, kw_only=True)
class Duration:
    """The minutes of each job of a group whose name holds all these words."""

    words: frozenset[str]
    minutes: float
    assumed: bool


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where a pack came from."""

    folders: tuple[Path, ...] = ()  # Its own, and then those that it extends.
    files: Mapping[str, Path] = field(default_factory=dict)  # By the short name that a rule's place starts with.
    checkout: Path = Path()  # The places of what was discovered are paths from here.


@dataclass(frozen=True, kw_only=True)
class Reads:
    """The given facts that each part of planning depends on."""

    outline: tuple[str, ...] = ()  # Targets, rows and decisions.
    finish: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class Program:
    """A compiled rule pack. It equals only itself, so that it can be the key of a cache."""

    facts: Mapping[str, Fact]
    catalogs: Mapping[str, Catalog]
    jobs: Mapping[str, Job]  # Each comes after those that it waits for.
    paths: Paths
    names: Mapping[str, str] = field(default_factory=dict)  # The slot of each fact that a user can ask about by name.
    repository: str = UNNAMED_REPOSITORY
    adapter: str = ""
    discovery: Discovery = field(default_factory=Discovery)
    inputs: Mapping[str, Setting] = field(default_factory=dict)
    labels: Mapping[str, Label] = field(default_factory=dict)
    label_prefixes: tuple[str, ...] = ()  # An unknown label that starts with one of these gets a warning.
    checkout: Mapping[str, CheckoutValue] = field(default_factory=dict)
    selection: Selection = Selection()
    skips: tuple[Skip, ...] = ()
    notices: tuple[Notice, ...] = ()
    artifacts: Mapping[str, Artifact] = field(default_factory=dict)
    affects: Mapping[str, tuple[Node, ...]] = field(default_factory=dict)  # From an owner to nodes of the impact graph.
    outputs: Mapping[str, Output] = field(default_factory=dict)
    step_outputs: Mapping[str, Output] = field(default_factory=dict)
    links: Mapping[str, Expression] = field(default_factory=dict)
    reuse: Reuse | None = None
    pruning: Table = ()
    skip_passed: Table = ()
    batch_pushes: Table = ()
    workflows: Mapping[str, Workflow] = field(default_factory=dict)
    durations: Mapping[str, tuple[Duration, ...]] = field(default_factory=dict)
    bump: Mapping[str, Bump] = field(default_factory=dict)
    retention: Mapping[str, Retention] = field(default_factory=dict)
    origin: Origin = Origin()
    reads: Reads = Reads()
    reads_changed_files: bool = False

    @property
    def platforms(self) -> tuple[str, ...]:
        return tuple(self.catalogs[PLATFORMS].entries)

    @property
    def targets(self) -> Catalog:
        return self.catalogs[TARGETS]

    @property
    def stages(self) -> Catalog:
        return self.catalogs[STAGES]

    @property
    def components(self) -> Catalog:
        return self.catalogs[COMPONENTS]

    def started_beside(self, name: str, event: str) -> list[Workflow]:
        """Return the other workflows of the same pack that an event starts together with this one."""
        if name not in self.workflows or event not in DIFF_EVENTS:
            return []
        own = self.workflows[name]
        others = (other for other in self.workflows.values() if other is not own and other.pack == own.pack)
        return [other for other in others if event in other.on and other.is_callers == own.is_callers]

    def groups_needing_a_job(self, name: str) -> list[str]:
        """Return a workflow's groups that its platform jobs do not run.

        A workflow that the pack does not describe needs a job for each group that any described one does.
        """
        if name not in self.workflows:
            groups = chain.from_iterable(map(self.groups_needing_a_job, self.workflows))
            return list(dict.fromkeys(groups))
        workflow = self.workflows[name]
        if not workflow.platform_groups:
            return []
        present = self.jobs if workflow.jobs is None else workflow.jobs
        return [group for group in present if group not in workflow.platform_groups]

    def has_adopted(self, workflow: str) -> bool:
        """Tell whether the pack marks a workflow as adopted."""
        return workflow in self.workflows and self.workflows[workflow].is_adopted

    def producers(self) -> Graph[str]:
        """Return each job group, with the groups that it needs in any run."""
        edges = {}
        for group, job in self.jobs.items():
            makers = (self.artifacts[use.artifact].producer for use in job.uses)
            edges[group] = sorted({*job.needs, job.rows_from, job.verified_by, *makers} - {""})
        return Graph(edges)

    def awaited(self) -> Graph[str]:
        """Return each job group, with the groups that it may wait for: its producers, and those in its `after`."""
        producers = self.producers().edges
        return Graph({group: sorted({*producers[group], *job.after}) for group, job in self.jobs.items()})
