"""The single edits that could be made to a run: of its labels, its inputs, its paths or its event."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from control_plane.errors import clip
from control_plane.model.catalog import TARGETS, Setting, choices_of
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.given import input_slot, label_slot
from control_plane.model.location import Location
from control_plane.model.nodes import EVERYTHING, Node, NodeKind
from control_plane.model.paths import Pattern
from control_plane.model.phases import Settings
from control_plane.model.program import Program
from control_plane.model.values import as_list, text
from control_plane.planning.impact import chain_to
from control_plane.planning.paths.matching import matches
from control_plane.planning.planner import Evaluation
from control_plane.report.document import count
from control_plane.report.explain.chains import owner_of
from control_plane.report.explain.mentions import mentioned_anywhere, mentioned_near
from control_plane.report.explain.run import Run, listed

LABEL, INPUT, PATHS, EVENT = range(4)  # From the easiest to the hardest for a pull request's author to change.
FEW = 3  # Values that no rule names act alike, so this many stand for all.
MAX_PATHS = 200  # With more changed paths, each is not planned by itself.


@dataclass(frozen=True, kw_only=True)
class Move:
    words: str
    effort: int
    changes: Mapping[str, Any]
    names_subject: bool = False


@dataclass(frozen=True, kw_only=True)
class Focus:
    """What the question is about, so that the moves which name it are among those tried."""

    record: str = ""
    nodes: tuple[Node, ...] = ()  # Those of the impact graph that the answer rests on.
    only_paths: bool = False  # No label or input has a say in it.
    deciding: Callable[[Evaluation], Location] | None = None  # The place of the rule that gives the answer in a run.


def declaration(program: Program, settings: Settings, label: str) -> str:
    """The name under which the pack declares a label, such as `test:*`; empty if it has none."""
    if label in program.labels and not label.endswith("*"):
        return label
    for name in sorted((name for name in program.labels if name.endswith("*")), key=len, reverse=True):
        if label.startswith(name[:-1]) and (word := label[len(name) - 1 :]):
            stem, _, ending = word.rpartition("-")
            is_target = settings.names.find(word) or (ending in program.platforms and settings.names.find(stem))
            if is_target or not program.labels[name].adds_target:
                return name
    return ""


class Moves:
    """Lists the moves from any run. Their number depends on the pack, and not on how many labels the run has."""

    def __init__(self, run: Run, focus: Focus) -> None:
        self._run, self._program, self._focus = run, run.program, focus
        self.named = mentioned_anywhere(run.program) | {focus.record.lower()}
        self._of_paths = list(self._paths()) if run.evaluation.change.known else []

    def of(self, state: Evaluation, wanted: set[str] | None = None) -> Iterator[Move]:
        """With `wanted`, of the labels and inputs only those that it mentions."""
        facts = state.facts
        yield from self._of_paths
        if self._focus.only_paths:
            return
        if facts.event in PULL_REQUEST_EVENTS:
            names = [
                name
                for name, label in self._program.labels.items()
                if wanted is None or name in wanted or label_slot(label.fact) in wanted
            ]
            yield from self._removals(facts.labels, names)
            yield from self._additions(facts.labels, names)
        for name in self._program.inputs:
            yield from self.of_input(state, name) if wanted is None or input_slot(name) in wanted else ()
        if state.search and not facts.assume_baseline and not facts.baselines:
            changes = {"assume_baseline": True, "baseline_error": ""}
            yield Move(words="have a baseline (--assume-baseline)", effort=INPUT, changes=changes)

    def of_deciding_rule(self, state: Evaluation) -> Iterator[Move]:
        """The few moves that the deciding rule and its neighbours ask about."""
        if self._focus.deciding:
            yield from self.of(state, mentioned_near(self._program, self._focus.deciding(state)))

    def of_events(self, state: Evaluation) -> Iterator[Move]:
        """Other runs of the same change, for when nothing about this one makes a difference."""
        facts = state.facts
        for name, workflow in self._program.workflows.items() if facts.workflow else ():
            if name != facts.workflow and facts.event in workflow.on:
                yield Move(words=f"look at the workflow {name}", effort=EVENT, changes={"workflow": name})
        own = self._program.workflows.get(facts.workflow)
        for event in ("pull_request", "push", "schedule", "workflow_dispatch"):
            if event != facts.event and (not own or event in own.on):
                yield Move(words=f"run on {event}", effort=EVENT, changes={"event": event, "labels": []})

    def by_declaration(self, labels: Sequence[str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for label in labels:
            groups.setdefault(declaration(self._program, self._run.settings, label), []).append(label)
        return groups

    def is_named(self, name: str, label: str) -> bool:
        return label in self.named or label.removeprefix(name[:-1]) in self.named

    def _removals(self, labels: Sequence[str], names: list[str]) -> Iterator[Move]:
        for name, group in self.by_declaration(labels).items():
            for label in group:
                if (name in names and len(group) <= FEW) or self.is_named(name, label):
                    yield Move(
                        words=f"remove the label {label}", effort=LABEL, changes={"labels": set(labels) - {label}}
                    )
            if name in names and len(group) > 1:
                words = f"the labels {listed(group)}" if len(group) <= FEW else f"every label like {group[0]}"
                yield Move(words=f"remove {words}", effort=LABEL, changes={"labels": set(labels) - set(group)})

    def _additions(self, labels: Sequence[str], names: list[str]) -> Iterator[Move]:
        for name in names:
            values = self._values(self._program.labels[name].setting, name[:-1]) if name.endswith("*") else [""]
            for value in values:
                if (spelt := name.removesuffix("*") + value.lower()) not in labels:
                    is_subject = bool(value) and value == self._focus.record
                    yield Move(
                        words=f"add the label {spelt}",
                        effort=LABEL,
                        changes={"labels": [*labels, spelt]},
                        names_subject=is_subject,
                    )

    def _values(self, setting: Setting, prefix: str = "") -> list[str]:
        every = list(choices_of(setting, self._run.settings.catalogs))
        if setting.catalog and self._focus.record in every:
            return [self._focus.record]
        few = len(every) if setting.type == "text" and len(every) <= 4 * FEW else 1 if setting.catalog else FEW
        return [v for n, v in enumerate(every) if n < few or not self.named.isdisjoint((v.lower(), prefix + v.lower()))]

    def of_input(self, state: Evaluation, name: str) -> Iterator[Move]:
        setting, given = self._program.inputs[name], state.facts.inputs
        current = state.context.settings.values[input_slot(name)]
        if name in given:
            yield Move(
                words=f"unset {name.upper()}",
                effort=INPUT,
                changes={"inputs": {k: v for k, v in given.items() if k != name}},
            )
        values = ["true", "false"] if setting.type == "boolean" else []
        if setting.type in ("text", "list", "url"):
            values = self._values(setting)
        if setting.type == "list":
            # An input that names targets replaces the default ones, so to add one it must name those too.
            of_targets = setting.catalog == TARGETS and not setting.catalog_key
            kept = as_list(current) or (state.outline.targets.selected.get(setting.platform, ()) if of_targets else ())
            values = [",".join((*kept, value)) for value in values if value not in kept] + ["none"] * of_targets
        for value in values:
            if value != text(current):
                yield Move(
                    words=f"set {name.upper()}={value}",
                    effort=INPUT,
                    changes={"inputs": {**given, name: value}},
                    names_subject=value == self._focus.record,
                )

    def _paths(self) -> Iterator[Move]:
        run, nodes = self._run, self._focus.nodes
        paths = run.facts.changed_paths or []
        if nodes and len(paths) <= MAX_PATHS and (causes := _reaching(run, run.evaluation, nodes)):
            words = clip(causes[0]) + (f" and {count(len(causes) - 1, 'other path')}" if causes[1:] else "")
            yield Move(
                words=f"leave {words} unchanged",
                effort=PATHS,
                changes={"changed_paths": [p for p in paths if p not in causes]},
            )
        ends = {node.name for node in nodes}
        leading = [name for name, own in self._program.affects.items() if any(end.name in ends for end in own)]
        components = [node.name for node in nodes if node.kind == NodeKind.COMPONENT] + leading
        for owner in filter(None, (owner_of(run, name) for name in components[:FEW] if not run.settings.caller)):
            if pattern := next((pattern for pattern in owner.patterns if _example(pattern)), None):
                words = f"change the component {owner.name} ({pattern.text})"
                yield Move(words=words, effort=PATHS, changes={"changed_paths": [*paths, _example(pattern)]})


def _reaching(run: Run, start: Evaluation, nodes: Sequence[Node]) -> list[str]:
    """The changed paths that each reach one of these nodes by themselves."""
    found = []
    for path in run.facts.changed_paths or ():
        alone = run.replan(start, changed_paths=[path])
        if isinstance(alone, str) or any(chain_to(alone.impact, node) for node in (*nodes, EVERYTHING)):
            found.append(path)
    return found


def _example(pattern: Pattern) -> str:
    """A path that the pattern matches, if one is easy to make."""
    ending = pattern.text.rpartition("*")[2]
    tries = (pattern.exact, f"{pattern.folder or ''}file{pattern.ending}", f"{pattern.folder or ''}file{ending}")
    return "" if pattern.negated else next((path for path in tries if path and matches(pattern, path)), "")
