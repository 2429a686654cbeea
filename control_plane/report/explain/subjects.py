"""Works out what a name stands for, and puts its explanation together."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

from control_plane.errors import InputError, clip, nearest, unknown
from control_plane.model.catalog import COMPONENTS, STAGES, TARGETS
from control_plane.model.given import input_slot
from control_plane.model.program import spellings
from control_plane.planning.assemble import warnings_of
from control_plane.report.document import Block, Bullets, Heading, count, first
from control_plane.report.explain.components import explain_component, explain_path
from control_plane.report.explain.facts import explain_fact
from control_plane.report.explain.jobs import explain_job, explain_stage
from control_plane.report.explain.moves import declaration
from control_plane.report.explain.outputs import explain_output
from control_plane.report.explain.records import explain_record
from control_plane.report.explain.run import Answer, Run, listed
from control_plane.report.explain.settings import explain_input, explain_label
from control_plane.report.explain.targets import explain_target
from control_plane.report.explain.workflows import explain_workflow
from control_plane.report.labels import singular

MAX_NAME = 4096


@dataclass(frozen=True, kw_only=True)
class Kind:
    """A kind of thing that can be explained."""

    noun: str
    prefixes: tuple[str, ...]  # Each, with a colon, says that a name is of this kind.
    names: Collection[str]
    explain: Callable[[Run, str], Answer]
    other_spelling: Callable[[str], str] = lambda _: ""

    def find(self, word: str) -> str:
        if word in self.names:
            return word
        alike = (name for name in self.names if _plain(name) == _plain(word))
        return self.other_spelling(word) or next(alike, "")


@dataclass(frozen=True, kw_only=True)
class Subject:
    kind: Kind
    name: str


def explain(run: Run, word: str) -> list[Block]:
    """Explains what `word` names. Of several things, it explains the first and says how to ask for the others."""
    if len(word) > MAX_NAME or not (word := word.strip()):
        raise InputError("Give the name of something to explain, such as a job group, a label or a path.")
    kinds = _kinds(run)
    if not (found := _subjects(kinds, word)):
        found = [_as_path(kinds, word)]
    first, *others = found
    kind, name = first.kind, first.name
    answer = kind.explain(run, name)
    title = f"{kind.noun[0].upper()}{kind.noun[1:]} {clip(name.upper() if kind.explain is explain_input else name)}"
    also = [("Also", f"{_a(other.kind.noun)} has this name: explain {_unique(kinds, other)}") for other in others]
    return list(_document(run, title, replace(answer, summary=[*answer.summary, *also])))


def _kinds(run: Run) -> list[Kind]:
    """In the order in which they win a name that several have. Paths come last."""
    program, catalogs, noun = run.program, run.settings.catalogs, run.program.selection.noun
    facts = [name for name, slot in program.names.items() if slot != input_slot(name)]
    labels = [*spellings(program.labels, catalogs), *program.labels, *run.facts.labels]

    def free_label(word: str) -> str:
        """One that the pack's list cannot hold: another spelling of a target, or a value that may be anything."""
        name = declaration(program, run.settings, word.lower())
        label = program.labels.get(name)
        is_free = label and (label.adds_target or not (label.setting.choices or label.setting.catalog))
        return word.lower() if is_free and (name != "*" or (label and label.adds_target)) else ""

    records = [
        Kind(
            noun=singular(name),
            prefixes=(singular(name), name),
            names=catalog.records,
            explain=partial(explain_record, name),
        )
        for name, catalog in catalogs.items()
        if name not in (STAGES, TARGETS, COMPONENTS)
    ]
    return [
        Kind(noun="job group", prefixes=("job", "jobs"), names=program.jobs, explain=explain_job),
        Kind(noun="stage", prefixes=("stage", STAGES), names=run.evaluation.reused.stages, explain=explain_stage),
        Kind(
            noun=noun,
            prefixes=(noun, "target", TARGETS),
            names=catalogs[TARGETS].records,
            explain=explain_target,
            other_spelling=run.settings.names.find,
        ),
        Kind(
            noun="component",
            prefixes=("component", COMPONENTS),
            names=catalogs[COMPONENTS].records,
            explain=explain_component,
        ),
        Kind(
            noun="label",
            prefixes=("label", "labels"),
            names=dict.fromkeys(labels),
            explain=explain_label,
            other_spelling=free_label,
        ),
        *records,
        Kind(noun="input", prefixes=("input", "inputs"), names=program.inputs, explain=explain_input),
        Kind(noun="fact", prefixes=("fact", "facts"), names=facts, explain=explain_fact),
        Kind(
            noun="output",
            prefixes=("output", "outputs"),
            names=[*program.outputs, *program.step_outputs],
            explain=explain_output,
        ),
        Kind(noun="workflow", prefixes=("workflow", "workflows"), names=program.workflows, explain=explain_workflow),
        Kind(noun="path", prefixes=("path",), names=dict.fromkeys(run.facts.changed_paths or ()), explain=explain_path),
    ]


def _subjects(kinds: list[Kind], word: str) -> list[Subject]:
    prefix, _, rest = word.partition(":")
    found = [Subject(kind=kind, name=name) for kind in kinds[:-1] if (name := kind.find(word))]
    found += [Subject(kind=kinds[-1], name=word)] * (word in kinds[-1].names)
    if word.isupper():  # That is how inputs are written.
        found.sort(key=lambda subject: subject.kind.explain is not explain_input)
    if prefix == "path" and rest:
        return [*found, Subject(kind=kinds[-1], name=rest)]
    return found + [
        Subject(kind=k, name=name) for k in kinds if prefix.lower() in k.prefixes and (name := k.find(rest))
    ]


def _as_path(kinds: list[Kind], word: str) -> Subject:
    """A name that nothing has is a path if it looks like one, and is otherwise an error."""
    prefix, colon, rest = word.partition(":")
    names = [name for kind in kinds[:-1] for name in kind.names if not name.startswith("_")]
    if not colon and re.search(r"[/\\]|\.[A-Za-z]\w*$", word) and not _is_mistyped_workflow(kinds, word):
        return Subject(kind=kinds[-1], name=word)
    kind = next((kind for kind in kinds if colon and prefix.lower() in kind.prefixes), None)
    if kind and kind is not kinds[-1]:
        raise InputError(unknown(kind.noun, rest, kind.names))
    near: list[str] = []
    while len(near) < 3 and (name := nearest(word, (name for name in names if name not in near))):
        near.append(name)
    hint = (
        f"Did you mean {' or '.join(map(repr, near))}?"
        if near
        else f"Its job groups are {listed([*kinds[0].names], 20)}."
    )
    raise InputError(
        f"The pack has no job group, stage, record, label, input, fact or output named {clip(word, 80)!r}. {hint} "
        "For a file, put path: before its name."
    )


def _is_mistyped_workflow(kinds: list[Kind], word: str) -> bool:
    workflows = next(kind.names for kind in kinds if kind.explain is explain_workflow)
    return "/" not in word and bool(nearest(word, workflows, 0.9))


def _unique(kinds: list[Kind], subject: Subject) -> str:
    """A spelling that leads to this subject. A prefix such as `test:` may also start a label."""
    words = [f"{prefix}:{subject.name}" for prefix in subject.kind.prefixes]
    return next((word for word in words if _subjects(kinds, word)[0].kind is subject.kind), words[0])


def _plain(name: str) -> str:
    return name.lower().replace("-", "_")


def _a(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def _document(run: Run, title: str, answer: Answer) -> Iterator[Block]:
    yield Heading(f"{title}: {answer.verdict}")
    summary = [(lead, words) for lead, words in answer.summary if words]
    width = max((len(lead) for lead, _ in summary), default=0) + 1
    yield from (f"  {lead + ':':{width}}  {words}" for lead, words in summary)
    if answer.changes is not None:
        yield Heading("What would change it")
        yield Bullets(answer.changes) if answer.changes else "  Nothing was found among the labels and inputs."
    yield from answer.details
    yield Heading("The run")
    yield f"  {_described(run)}"
    yield from (f"warning: {warning}" for warning in first(warnings_of(run.evaluation), 3))


def _described(run: Run) -> str:
    facts, change = run.facts, run.evaluation.change
    parts = [facts.event + f" of {facts.workflow}" * bool(facts.workflow)]
    parts += [f"called by {run.settings.caller}"] * bool(run.settings.caller)
    parts += [f"labels {listed(facts.labels, 5)}" if facts.labels else "no labels"]
    parts += [f"inputs {listed([name.upper() for name in facts.inputs], 5)}"] * bool(facts.inputs)
    is_listed = change.known and facts.changed_paths is not None
    parts += [count(len(facts.changed_paths or ()), "changed path") if is_listed else "the changed paths are unknown"]
    return "; ".join(parts)
