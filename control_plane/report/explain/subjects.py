"""Works out what a name stands for, and puts its explanation together."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from control_plane.errors import InputError, unknown
from control_plane.planning.assemble import warnings_of
from control_plane.report.document import Block, Bullets, Heading, count, first
from control_plane.report.explain.jobs import explain_job, explain_stage
from control_plane.report.explain.run import Answer, Run, listed
from control_plane.report.explain.targets import explain_target


class Kind(NamedTuple):
    noun: str
    prefixes: tuple[str, ...]
    names: list[str]
    explain: Callable[[Run, str], Answer]


def explain(run: Run, word: str) -> list[Block]:
    noun = run.program.selection.noun
    kinds = [
        Kind("job group", ("job",), list(run.program.jobs), explain_job),
        Kind("stage", ("stage",), list(run.evaluation.reused.stages), explain_stage),
        Kind(noun, (noun,), list(run.settings.catalogs["targets"].records), explain_target),
    ]
    for kind in kinds:
        wanted = word.lower().removeprefix(kind.prefixes[0] + ":")
        wanted = (run.settings.names.find(wanted) if kind.explain is explain_target else wanted).replace("-", "_")
        for name in kind.names:
            if name.lower().replace("-", "_") == wanted:
                return list(_document(run, f"{kind.noun.capitalize()} {name}", kind.explain(run, name)))
    raise InputError(unknown("name", word, [name for kind in kinds for name in kind.names]))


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
