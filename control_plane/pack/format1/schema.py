"""The keys of rules format 1. docs/format-1.md is its manual."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from control_plane.model.base import Model
from control_plane.model.stated_facts import Runner, Stage

PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w-]*)\}")
RUN_FACTS = (
    *("event", "labels", "repository", "repository_lower", "fork", "caller", "head_ref", "base_ref"),
    *("run_id", "sha", "short_sha", "date", "yyyymmdd", "weekday"),
    *("paths_known", "relevant_change", "submodule_changed", "changed"),
)


def names_in(template: str) -> list[str]:
    """The facts that a text names in braces."""
    return PLACEHOLDER.findall(template)


def texts_of(value: Any) -> list[str]:
    """A plain value as a list of text."""
    if isinstance(value, list):
        return value
    return [] if value == "" else [str(value).lower() if isinstance(value, bool) else str(value)]


def _plain(value: Any) -> Any:
    if isinstance(value, str | int) or (isinstance(value, list) and all(isinstance(v, str) for v in value)):
        return value
    raise ValueError(f"must be text, a whole number, a boolean or a list of text, not {value!r}; quote versions")


def _clauses(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


def _entries(value: Any) -> Any:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return value
    return [value if isinstance(value, dict) else {"value": value}]


def _url_entries(value: Any) -> Any:
    return [{"url": value}] if isinstance(value, str) else _clauses(value)


Plain = Annotated[Any, AfterValidator(_plain)]
Clause = dict[str, Plain]
Condition = Annotated[list[Clause], BeforeValidator(_clauses)]


class Section(Model):
    model_config = ConfigDict(strict=True)


class Rule(Section):
    """Applies if `when` holds (or is absent) and `unless` does not."""

    why: str = ""
    when: Condition | None = None
    unless: Condition | None = None
    at: str = ""  # Its place in the pack, set by the loader.

    def clauses(self) -> list[Clause]:
        return [*(self.when or ()), *(self.unless or ())]


class Entry(Rule):
    """One entry of a table. The first that applies gives the fact its value."""

    value: Plain = ""
    url: str = ""
    pool: str = ""
    each_target: str = ""
    extract: str = ""
    replace: dict[str, str] | None = None
    join: str = ""
    warn: str = ""
    error: str = ""


Table = Annotated[list[Entry], BeforeValidator(_entries)]
UrlTable = Annotated[list[Entry], BeforeValidator(_url_entries)]


class Input(Section):
    """A setting, read from the environment variable of its name in upper case."""

    help: str = ""
    type: Literal["text", "boolean", "list", "url", "targets", "labels", "stages", "lines", "caller", "overrides"] = (
        "text"
    )
    default: Plain = ""
    choices: list[str] = []
    pattern: str = ""
    example: str = ""
    platform: str = ""
    job: str = ""
    prefix: str = ""
    placeholders: list[str] = []


class Label(Section):
    """A pull request label. A `*` at the end of its name stands for a value or a target."""

    help: str = ""
    opt_in: bool = False
    fact: str = ""
    values: list[str] = []
    unknown: Literal["error", "warn"] = "error"
    keep: Literal["all", "last"] = "all"
    adds_target: bool = False
    picks: str = ""


class CheckoutValue(Section):
    """A fact read from a JSON or TOML file in the checkout."""

    file: str
    key: str
    default: str = ""


class Owner(Section):
    """The stages (`stage:NAME`) and job groups that a change to these paths affects."""

    paths: list[str]
    affects: list[str]


class Paths(Section):
    """What changed paths mean. `*` crosses `/`."""

    ignore: list[str] = []
    entry_workflows: list[str] = []
    known_workflows: list[str] = []
    submodules: list[str] = []
    push_base: Literal["last-success", "before"] = "last-success"
    sets: dict[str, list[str]] = {}
    owners: list[Owner] = []


class Catalog(Section):
    """The keys that targets have, and which targets a run takes."""

    noun: str = "target"
    prefix: str = ""
    keys: dict[str, Any] = {}
    pool_keys: list[str] = []
    name_key: str = ""
    alias_key: str = ""
    default: list[Rule] | None = None
    add: list[Rule] = []
    drop: list[Rule] = []
    report: list[str] = []


class Choice(Rule):
    """What a job group does. The first that applies decides."""

    action: Literal["require", "run", "on-demand", "off", "forbid", "prebuilt"]


class Drop(Rule):
    """Removes the rows it applies to. With `note`, the decision lists them."""

    note: bool = False


class Line(Rule):
    """One kind of row within a job group."""

    set: dict[str, Plain] = {}
    per_target: bool = False
    requires: dict[str, str] = {}
    consumes: dict[str, str] = {}


class Artifact(Section):
    """Something a job group leaves at a URL for other groups."""

    kind: Literal["file", "index"] = "file"
    url: UrlTable
    output: str = ""
    keyed_by: str = ""
    fallback: str = ""
    packages: list[str] = []
    version_key: str = ""


class Job(Section):
    """A job group: whether it runs, and with which rows."""

    help: str = ""
    needs: list[str] = []
    decide: list[Choice] = []
    per: Literal["run", "platform", "target", "stage"] = "run"
    rows_from: str = ""
    verified_by: str = ""
    each: dict[str, Plain] = {}
    lines: dict[str, Line] = {}
    drop: list[Drop] = []
    per_row: dict[str, Table] = {}
    keys: list[str] = []
    named_by: list[str] = []
    runner_key: str = "runs_on"
    consumes: dict[str, str] = {}
    supplied: dict[str, str] = {}
    produces: dict[str, Artifact] = {}
    featured: bool = False

    def consumed(self) -> dict[str, str]:
        """Row key to artifact, over all lines."""
        return self.consumes | {key: name for line in self.lines.values() for key, name in line.consumes.items()}


class Reuse(Section):
    """When stages may be copied, and where to look for a run to copy them from."""

    mode: Table
    stages: str = ""
    run_id: str = ""
    repository: str = "{repository}"
    branch: str = "{base_ref}"
    workflow: str = ""
    variant: str = ""
    workflow_variant: str = ""
    max_age_hours: str = "72"
    commit_history: str = "50"
    bucket_url: str = ""
    prefix: str = ""


class BumpTarget(Section):
    """A submodule that `control-plane bump` keeps current."""

    upstream: str
    branch: str
    labels: list[str] = []
    token_variable: str = ""
    back_reference: dict[str, Any] | None = None  # Only `bump` reads it, and checks it then.


class Rules(Section):
    """A rule pack: all its TOML files merged, over those of the pack it extends."""

    format: Literal[1] = 1
    extends: str = ""
    description: str = ""
    adapter: str = ""
    repository: str = "owner/repository"
    platforms: list[str] = ["linux"]
    inputs: dict[str, Input] = {}
    labels: dict[str, Label] = {}
    label_prefixes: list[str] = []
    checkout: dict[str, CheckoutValue] = {}
    paths: Paths = Field(default_factory=lambda: Paths.model_construct())
    catalog: Catalog = Field(default_factory=lambda: Catalog.model_construct())
    targets: dict[str, dict[str, Any]] = {}
    pools: dict[str, dict[str, list[Runner]]] = {}
    per_run: dict[str, Table] = {}
    per_platform: dict[str, Table] = {}
    per_target: dict[str, Table] = {}
    skip: list[Rule] = []
    warn: list[Rule] = []
    outputs: dict[str, str] = {}
    links: dict[str, str] = {}
    jobs: dict[str, Job] = {}
    stages: dict[str, Stage] = {}
    reuse: Reuse | None = None
    pruning: Table | None = None
    bump: dict[str, BumpTarget] = {}
    retention: dict[str, Any] = {}  # Only `prune` reads it, and checks it then.

    def artifacts(self) -> dict[str, tuple[str, Artifact]]:
        """Each artifact, with the job group that produces it."""
        return {name: (group, artifact) for group, job in self.jobs.items() for name, artifact in job.produces.items()}

    def consumed(self, group: str) -> dict[str, str]:
        """Row key to artifact, with the keys that a group keeps from the rows it derives from."""
        job = self.jobs[group]
        inherited = self.consumed(job.rows_from) if job.rows_from else {}
        kept = {key: name for key, name in inherited.items() if key in job.keys and key not in job.per_row}
        return kept | job.consumed()

    def graph(self) -> dict[str, list[str]]:
        """Each group's direct producers in any run."""
        makers = self.artifacts()
        graph = {}
        for group, job in self.jobs.items():
            found = {*job.needs, job.rows_from, job.verified_by}
            found |= {makers[name][0] for name in job.consumed().values() if name in makers}
            graph[group] = sorted(found - {""})
        return graph


def keys_at(path: tuple[str | int, ...]) -> tuple[str, ...]:
    """The keys that the table at this place may have."""
    whole = Rules.model_json_schema()

    def plain(node: Any) -> Any:
        node = next((option for option in node.get("anyOf", ()) if option.get("type") != "null"), node)
        return whole["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node

    node = whole
    for key in path:
        node = plain(node.get("properties", {}).get(key) or node.get("items") or node.get("additionalProperties") or {})
    return tuple(key for key in node.get("properties", ()) if key != "at")
