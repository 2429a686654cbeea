"""Words the planner's reasons for an author who has not read the rules."""

from control_plane.model import reasons
from control_plane.model.reasons import Reason

_FOR_AUTHORS = {
    reasons.FOLLOWS: "goes with {0}",
    reasons.UNOWNED: "{0} changed, which may affect anything",
    reasons.PRUNED: "not affected by the change",
    reasons.NO_ROWS: "this run has nothing for it to do",
}


def plainly(reason: Reason) -> str:
    """Spell out a reason without the rules' own terms, such as following and owning."""
    details = []
    for detail in reason.details:
        if isinstance(detail, Reason):
            detail = plainly(detail)
        details.append(detail)
    sentence = _FOR_AUTHORS.get(reason.sentence, reason.sentence)
    return str(Reason(sentence=sentence, details=tuple(details)))


def fact_in_words(name: str) -> str:
    """Turn a fact's name, such as `test_runner`, into words for a sentence."""
    return name.replace("_", " ")
