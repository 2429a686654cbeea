"""Reads what a pack says about a run in its own words, through two facts with fixed names."""

from control_plane.errors import InputError
from control_plane.model.expressions import RUN
from control_plane.model.given import HEADLINE, REMARKS
from control_plane.model.trace import Where
from control_plane.model.values import as_list, text
from control_plane.planning.planner import Evaluation
from control_plane.report.document import without_repeats


def headline(evaluation: Evaluation) -> str:
    """Return the pack's few words for the opening sentence."""
    return " ".join(_texts_of(evaluation, HEADLINE))


def remarks(evaluation: Evaluation) -> list[str]:
    """Return the pack's sentences on what the run leaves out."""
    return _texts_of(evaluation, REMARKS)


def _texts_of(evaluation: Evaluation, name: str) -> list[str]:
    """Return the texts that a fact holds. A fact of a platform is read on each platform of the run."""
    program = evaluation.program
    if name not in program.names:
        return []
    slot = program.names[name]
    places = [Where()]
    if program.facts[slot].level != RUN:
        places = [Where(platform=platform) for platform in evaluation.outline.targets.platforms]

    texts = []
    for where in places:
        try:
            value = evaluation.fact(slot, where)
        except InputError as error:  # The plan is sound, and its description must not fail the run.
            return [f"({name} cannot be worked out: {error})"]
        texts += [text(item) for item in as_list(value)]
    return without_repeats(words for words in texts if words)
