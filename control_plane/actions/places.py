"""The one table of a workflow's keys: for each, the type that it takes and the contexts that it offers.

In a path, `*` stands for a name that the user chooses, and `#` for an item of a list.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from control_plane.actions import contexts
from control_plane.actions.contexts import Offer
from control_plane.actions.events import ACTIVITY_TYPES, FILTERS
from control_plane.model.demands import Takes
from control_plane.model.key_paths import KeyPath

ANY_NAME = "*"
ITEM = "#"


@dataclass(frozen=True, kw_only=True)
class Spelling:
    """A pattern for a value with no expression, and the sentence for one that does not match."""

    pattern: str
    advice: str
    spoils_the_file: bool = True  # Otherwise only the job or the step fails, if it is ever reached.


@dataclass(frozen=True)
class Place:
    """A key that holds a single value, or an expression."""

    takes: Takes
    offer: Offer = contexts.NOTHING
    choices: tuple[str, ...] = ()
    spelling: Spelling | None = None
    is_condition: bool = False  # Its text is an expression even without `${{ }}`.


ID = Spelling(
    pattern=r"(?!__)[A-Za-z_][A-Za-z0-9_-]{0,98}",
    advice="GitHub allows an id 99 ASCII letters, digits, _ and -, with no digit, - or __ at its start. Rename it.",
)
_ACTION = Spelling(pattern=r"\./.*|docker://.+|[^@/]+/[^@/][^@]*@[^@]+", advice="Write OWNER/REPO@REF, with one @.")
_IMAGE = Spelling(
    pattern=r"\s*(?!docker://$)\S+\s*",
    advice="Write the name of an image, such as ubuntu:24.04.",
    spoils_the_file=False,
)
_SHELL = Spelling(
    pattern=r"(?i:bash|sh|pwsh|powershell|cmd|python)\s*|.*\{0\}.*",
    advice="Name one of bash, sh, pwsh, powershell, cmd and python, or a command with {0} for the script.",
    spoils_the_file=False,
)
_RUNNER_GROUP = Spelling(
    pattern=r"((org|organization|ent|enterprise)/)?[^/]+",
    advice="Write the group's name, with at most organization/ or enterprise/ in front.",
)
_CONCURRENCY_GROUP = Spelling(pattern=r".{1,400}", advice="GitHub allows a group 400 characters. Shorten it.")

_ANY_LEVEL = ("read", "write", "none")
PERMISSIONS = {
    **dict.fromkeys(("actions", "artifact-metadata", "attestations", "checks", "code-quality"), _ANY_LEVEL),
    **dict.fromkeys(("contents", "deployments", "discussions", "drives", "issues", "packages", "pages"), _ANY_LEVEL),
    **dict.fromkeys(("pull-requests", "repository-projects", "security-events", "statuses"), _ANY_LEVEL),
    **dict.fromkeys(("copilot-requests", "id-token"), ("write", "none")),
    **dict.fromkeys(("models", "vulnerability-alerts"), ("read", "none")),
}
_INPUT_TYPES = {"boolean": Takes.BOOLEAN, "number": Takes.NUMBER}

_Places = dict[str, Place]


def _under(path: str, places: _Places) -> _Places:
    return {f"{path}.{inner}": place for inner, place in places.items()}


def _one_or_list(path: str, place: Place) -> _Places:
    return {path: place, f"{path}.#": place}


def _collection(path: str, inner: str, place: Place) -> _Places:
    """Return the places of a table or a list that one expression may also give as a whole."""
    return {path: Place(Takes.COLLECTION, place.offer), f"{path}.{inner}": place}


def _permissions(path: str) -> _Places:
    scopes = {scope: Place(Takes.NAME, choices=levels) for scope, levels in PERMISSIONS.items()}
    return {path: Place(Takes.NAME, choices=("read-all", "write-all"))} | _under(path, scopes)


def _concurrency(path: str, offer: Offer) -> _Places:
    group = Place(Takes.NAME, offer, spelling=_CONCURRENCY_GROUP)
    return {
        path: group,
        f"{path}.group": group,
        f"{path}.cancel-in-progress": Place(Takes.BOOLEAN, offer),
        f"{path}.queue": Place(Takes.NAME, offer, choices=("single", "max")),
    }


def _container(path: str) -> _Places:
    image = Place(Takes.TEXT, contexts.JOB, spelling=_IMAGE)  # If an expression gives no image, none is started.
    keys = {
        "image": image,
        "options": Place(Takes.TEXT, contexts.JOB),
        "env": Place(Takes.COLLECTION, contexts.JOB),
        "env.*": Place(Takes.TEXT, contexts.RUNNER_WITH_SECRETS),
        **_collection("ports", ITEM, Place(Takes.NAME, contexts.JOB)),
        **_collection("volumes", ITEM, Place(Takes.NAME, contexts.JOB)),
        **_collection("credentials", "username", Place(Takes.NAME, contexts.CREDENTIALS)),
        "credentials.password": Place(Takes.NAME, contexts.CREDENTIALS),
    }
    return {path: image} | _under(path, keys)


def _events() -> _Places:
    places: _Places = {}
    for event, filters in FILTERS.items():
        for name in filters:
            choices = ACTIVITY_TYPES.get(event, ()) if name == "types" else ()
            places |= _one_or_list(f"{event}.{name}", Place(Takes.NAME, choices=choices))
    del places["repository_dispatch.types"]  # It takes only a list.
    return places


_INPUT = {
    "description": Place(Takes.TEXT),
    "type": Place(Takes.NAME),
    "required": Place(Takes.BOOLEAN),
}
_ON = {
    **_events(),
    "schedule.#.cron": Place(Takes.NAME),
    "schedule.#.timezone": Place(Takes.NAME),
    **_under("workflow_dispatch.inputs.*", _INPUT),
    "workflow_dispatch.inputs.*.default": Place(Takes.TEXT),
    "workflow_dispatch.inputs.*.options.#": Place(Takes.TEXT),
    **_under("workflow_call.inputs.*", _INPUT),
    "workflow_call.inputs.*.default": Place(Takes.TEXT, contexts.RUN),
    "workflow_call.secrets.*.description": Place(Takes.TEXT),
    "workflow_call.secrets.*.required": Place(Takes.BOOLEAN),
}
_STEP = {
    "id": Place(Takes.NAME, spelling=ID),
    "name": Place(Takes.TEXT, contexts.STEP),
    "if": Place(Takes.TEXT, contexts.STEP_CONDITION, is_condition=True),
    "uses": Place(Takes.NAME, spelling=_ACTION),
    "run": Place(Takes.TEXT, contexts.STEP),
    "shell": Place(Takes.NAME, spelling=_SHELL),
    "working-directory": Place(Takes.TEXT, contexts.STEP),
    "with.*": Place(Takes.TEXT, contexts.STEP),
    "env.*": Place(Takes.TEXT, contexts.STEP),
    "continue-on-error": Place(Takes.BOOLEAN, contexts.STEP),
    "timeout-minutes": Place(Takes.NUMBER, contexts.STEP),
}
_JOB = {
    "name": Place(Takes.TEXT, contexts.JOB),
    **_one_or_list("needs", Place(Takes.NAME)),
    "if": Place(Takes.TEXT, contexts.JOB_CONDITION, is_condition=True),
    "strategy.fail-fast": Place(Takes.BOOLEAN, contexts.STRATEGY),
    "strategy.max-parallel": Place(Takes.NUMBER, contexts.STRATEGY),
    "strategy.matrix.include": Place(Takes.COLLECTION, contexts.STRATEGY),
    **_concurrency("concurrency", contexts.JOB),
    **_permissions("permissions"),
    **_one_or_list("runs-on", Place(Takes.NAME, contexts.JOB)),
    **_one_or_list("runs-on.labels", Place(Takes.NAME, contexts.JOB)),
    "runs-on.group": Place(Takes.NAME, contexts.JOB, spelling=_RUNNER_GROUP),
    "timeout-minutes": Place(Takes.NUMBER, contexts.JOB),
    "continue-on-error": Place(Takes.BOOLEAN, contexts.JOB),
    **_container("container"),
    **_container("services.*"),
    "services.*.entrypoint": Place(Takes.TEXT, contexts.JOB),
    "services.*.command": Place(Takes.TEXT, contexts.JOB),
    "environment": Place(Takes.TEXT, contexts.JOB),
    "environment.name": Place(Takes.TEXT, contexts.JOB),
    "environment.url": Place(Takes.TEXT, contexts.RUNNER),
    "environment.deployment": Place(Takes.BOOLEAN, contexts.JOB),
    "defaults.run.shell": Place(Takes.NAME, contexts.JOB_WITH_VARIABLES),
    "defaults.run.working-directory": Place(Takes.NAME, contexts.JOB_WITH_VARIABLES),
    "env.*": Place(Takes.TEXT, contexts.JOB_WITH_SECRETS),
    "outputs.*": Place(Takes.TEXT, contexts.RUNNER_WITH_SECRETS),
    **_under("steps.#", _STEP),
    **_under("steps.#.parallel.#", _STEP),
    "uses": Place(Takes.NAME),
    "with.*": Place(Takes.TEXT, contexts.JOB),
    "secrets": Place(Takes.NAME, choices=("inherit",)),
    "secrets.*": Place(Takes.TEXT, contexts.JOB_WITH_SECRETS),
}
_WORKFLOW = {
    "name": Place(Takes.TEXT),
    **_under("on", _ON),
    **_permissions("permissions"),
    **_concurrency("concurrency", contexts.RUN),
    "env.*": Place(Takes.TEXT, contexts.RUN_WITH_SECRETS),
    **_under("jobs.*", _JOB),
}


@dataclass(kw_only=True)
class Key:
    """A key of a workflow. It may hold a single value if it has a place, and otherwise only the keys inside it."""

    place: Place | None = None
    inner: dict[str, "Key"] = field(default_factory=dict)

    def child(self, name: str | int) -> "Key | None":
        """Return the key for an entry of its table, or for an item of its list."""
        if isinstance(name, int):
            return self.inner.get(ITEM)
        if name in self.names:
            return self.inner[name]
        return self.inner.get(ANY_NAME)

    @property
    def takes_a_table(self) -> bool:
        return any(name != ITEM for name in self.inner) or not (self.inner or self.place)

    @property
    def names(self) -> list[str]:
        """The keys of its table that GitHub names."""
        return [name for name in self.inner if name not in (ITEM, ANY_NAME)]


def _as_tree(places: _Places) -> Key:
    events = {event: Key() for event in FILTERS}  # Some have no key inside them.
    top = Key(inner={"on": Key(inner=events)})
    for path, place in places.items():
        key = top
        for name in path.split("."):
            key = key.inner.setdefault(name, Key())
        key.place = place
    return top


WORKFLOW = _as_tree(_WORKFLOW)


def place_at(path: KeyPath, table: Mapping[str, Any]) -> Place | None:
    """Return the place of a single value, or None if none may stand there. `table` is the one that holds it."""
    key: Key | None = WORKFLOW
    for name in path:
        key = key.child(name) if key else None
    if not key or not key.place:
        return None
    match path:
        case ("on", _, "inputs", _, "default"):
            return Place(type_of_input(str(table.get("type"))), key.place.offer)
    return key.place


def type_of_input(declared_type: str) -> Takes:
    """Return what an input of a workflow takes."""
    return _INPUT_TYPES.get(declared_type, Takes.TEXT)


def single_values(table: Mapping[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    """Yield each value inside the table at a path that is no table and no list, with its own path."""
    for name, value in table.items():
        yield from _single_values(value, (*path, name))


def _single_values(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, Mapping):
        yield from single_values(value, path)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _single_values(item, (*path, index))
    else:
        yield path, value
