"""Works out what a name on the command line stands for."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from control_plane.errors import InputError, clip, nearest, unknown
from control_plane.model.catalog import COMPONENTS, STAGES, TARGETS
from control_plane.model.facts import FORCE_LABEL
from control_plane.model.given import input_slot
from control_plane.model.program import spellings
from control_plane.planning.request.declared_labels import declared_name
from control_plane.report.document import listed, singular
from control_plane.report.explain.answer import Answer
from control_plane.report.explain.kinds.components import explain_component
from control_plane.report.explain.kinds.entries import explain_entry
from control_plane.report.explain.kinds.facts import explain_fact
from control_plane.report.explain.kinds.inputs import explain_input
from control_plane.report.explain.kinds.jobs import explain_job
from control_plane.report.explain.kinds.labels import explain_label
from control_plane.report.explain.kinds.outputs import explain_output
from control_plane.report.explain.kinds.paths import explain_path
from control_plane.report.explain.kinds.stages import explain_stage
from control_plane.report.explain.kinds.targets import explain_target
from control_plane.report.explain.kinds.workflows import explain_workflow
from control_plane.report.explain.run import Run

_SLASH_OR_FILE_SUFFIX = re.compile(r"[/\\]|\.[A-Za-z]\w*$")
_MAX_SUGGESTIONS = 3


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of thing that can be explained."""

    noun: str
    prefixes: tuple[str, ...]  # Each, with a colon, says that a name is of this kind.
    names: Collection[str]
    explain: Callable[[Run, str], Answer]
    other_spelling: Callable[[str], str] | None = None  # Returns the name that a word stands for, or empty text.
    is_written_in_capitals: bool = False

    def find(self, word: str) -> str:
        """Return the name that a word stands for, whatever its case and its dashes, or empty text."""
        if word in self.names:
            return word
        if self.other_spelling and self.other_spelling(word):
            return self.other_spelling(word)
        for name in self.names:
            if _simplified(name) == _simplified(word):
                return name
        return ""


@dataclass(frozen=True)
class Subject:
    """One thing that can be explained."""

    kind: Kind
    name: str


_PATH = Kind(noun="path", prefixes=("path",), names=(), explain=explain_path)


class Subjects:
    """All that can be explained about one run."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._kinds = _kinds(run)

    def named(self, word: str) -> list[Subject]:
        """Return what a word names, likeliest first. A word that names nothing must look like a path."""
        subjects = self._matches(word)
        if subjects:
            return subjects
        if self._looks_like_path(word):
            return [Subject(_PATH, word)]
        raise InputError(self._unknown(word))

    def spelling(self, subject: Subject) -> str:
        """Return a prefixed name that leads to this subject. A prefix such as `test:` may also start a label."""
        words = [f"{prefix}:{subject.name}" for prefix in subject.kind.prefixes]
        for word in words:
            if self._matches(word)[0].kind is subject.kind:
                return word
        return words[0]

    def _matches(self, word: str) -> list[Subject]:
        subjects = _found_in(self._kinds, word)
        if word in (self._run.facts.changed_paths or ()):
            subjects.append(Subject(_PATH, word))
        if word.isupper():
            subjects.sort(key=lambda subject: not subject.kind.is_written_in_capitals)

        prefix, _, name = word.partition(":")
        if prefix.lower() in _PATH.prefixes and name:
            return [*subjects, Subject(_PATH, name)]
        return subjects + _found_in(self._with_prefix(prefix), name)

    def _with_prefix(self, prefix: str) -> list[Kind]:
        return [kind for kind in self._kinds if prefix.lower() in kind.prefixes]

    def _looks_like_path(self, word: str) -> bool:
        if ":" in word or not _SLASH_OR_FILE_SUFFIX.search(word):
            return False
        is_mistyped_workflow = "/" not in word and nearest(word, self._run.program.workflows, 0.9)
        return not is_mistyped_workflow

    def _unknown(self, word: str) -> str:
        """Return the error for a word that names nothing, with the names that come close to it."""
        prefix, colon, name = word.partition(":")
        kinds = self._with_prefix(prefix)
        if colon and kinds:
            return unknown(kinds[0].noun, name, kinds[0].names)

        advice = f"Its job groups are {listed(self._run.program.jobs, 20)}."
        similar = self._similar_names(word)
        if similar:
            advice = f"Did you mean {' or '.join(repr(name) for name in similar)}?"
        return (
            f"The pack has no job group, stage, catalog entry, label, input, fact or output named {clip(word, 80)!r}. "
            f"{advice} For a file, put path: before its name."
        )

    def _similar_names(self, word: str) -> list[str]:
        public_names = []
        for kind in self._kinds:
            public_names += [name for name in kind.names if not name.startswith("_")]
        similar: list[str] = []
        while len(similar) < _MAX_SUGGESTIONS:
            best = nearest(word, [name for name in public_names if name not in similar])
            if not best:
                break
            similar.append(best)
        return similar


def _found_in(kinds: list[Kind], word: str) -> list[Subject]:
    subjects = []
    for kind in kinds:
        name = kind.find(word)
        if name:
            subjects.append(Subject(kind, name))
    return subjects


def _simplified(name: str) -> str:
    return name.lower().replace("-", "_")


def _kinds(run: Run) -> list[Kind]:
    """Return every kind but paths, in the order in which they win a name that several have."""
    program = run.program
    catalogs = run.settings.catalogs
    facts = [name for name, slot in program.names.items() if slot != input_slot(name)]
    labels = [*spellings(program.labels, catalogs), *program.labels, *run.facts.labels, FORCE_LABEL]
    return [
        Kind(noun="job group", prefixes=("job", "jobs"), names=program.jobs, explain=explain_job),
        Kind(noun="stage", prefixes=("stage", STAGES), names=run.evaluation.reused.stages, explain=explain_stage),
        Kind(
            noun=program.selection.noun,
            prefixes=(program.selection.noun, "target", TARGETS),
            names=catalogs[TARGETS].entries,
            explain=explain_target,
            other_spelling=run.settings.names.find,
        ),
        Kind(
            noun="component",
            prefixes=("component", COMPONENTS),
            names=catalogs[COMPONENTS].entries,
            explain=explain_component,
        ),
        Kind(
            noun="label",
            prefixes=("label", "labels"),
            names=dict.fromkeys(labels),
            explain=explain_label,
            other_spelling=partial(_unlisted_label, run),
        ),
        *_kinds_of_own_catalogs(run),
        Kind(
            noun="input",
            prefixes=("input", "inputs"),
            names=program.inputs,
            explain=explain_input,
            is_written_in_capitals=True,
        ),
        Kind(noun="fact", prefixes=("fact", "facts"), names=facts, explain=explain_fact),
        Kind(
            noun="output",
            prefixes=("output", "outputs"),
            names=[*program.outputs, *program.step_outputs],
            explain=explain_output,
        ),
        Kind(noun="workflow", prefixes=("workflow", "workflows"), names=program.workflows, explain=explain_workflow),
    ]


def _kinds_of_own_catalogs(run: Run) -> list[Kind]:
    kinds = []
    for name, catalog in run.settings.catalogs.items():
        if name not in (STAGES, TARGETS, COMPONENTS):
            noun = singular(name)
            explain = partial(explain_entry, name)
            kinds.append(Kind(noun=noun, prefixes=(noun, name), names=catalog.entries, explain=explain))
    return kinds


def _unlisted_label(run: Run, word: str) -> str:
    """Return the word as a label if it is another spelling of a target, or has a value that may be anything."""
    label = word.lower()
    name = declared_name(run.program, run.settings.names, label)
    if not name:
        return ""
    declared = run.program.labels[name]
    takes_any_value = not declared.setting.choices and not declared.setting.catalog
    if declared.adds_target or (takes_any_value and name != "*"):  # A bare * would make every word a label.
        return label
    return ""
