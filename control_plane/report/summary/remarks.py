"""What a pack says about a run in its own words, through two facts with fixed names."""

from dataclasses import dataclass

from control_plane.errors import InputError
from control_plane.model.expressions import RUN
from control_plane.model.given import HEADLINE, REMARKS
from control_plane.model.values import as_list, text
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.run.results import Results


@dataclass(frozen=True, kw_only=True)
class Remarks:
    headline: str
    sentences: list[str]


def remarks(results: Results) -> Remarks:
    return Remarks(headline=" ".join(_said(results, HEADLINE)), sentences=_said(results, REMARKS))


def _said(results: Results, fact: str) -> list[str]:
    """The texts that one of those facts holds. A fact of a platform is asked on each platform of the run."""
    program, targets = results.program, results.outline.targets
    if (slot := program.names.get(fact)) is None:
        return []
    scopes = Scopes(program, results.context, targets.selected)
    platforms = [""] if program.facts[slot].level == RUN else targets.platforms
    try:
        texts = [text(item) for platform in platforms for item in as_list(scopes.at(platform)[slot])]
    except InputError as error:  # The plan is sound, and its description must not fail the run.
        return [f"({fact} cannot be worked out: {error})"]
    return list(dict.fromkeys(filter(None, texts)))
