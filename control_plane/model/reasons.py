"""Why something was decided. A reason stays data until a plan or a view spells it out."""

from dataclasses import dataclass

from control_plane.errors import clip


@dataclass(frozen=True, kw_only=True)
class Reason:
    """One of the sentences below, and what fills its gaps: text, lists of names, or other reasons."""

    sentence: str
    details: tuple[object, ...] = ()

    def __str__(self) -> str:
        if not self.details:
            return self.sentence
        return self.sentence.format(*(", ".join(d) if type(d) is tuple else d for d in self.details))


def because(sentence: str, *details: object) -> Reason:
    return Reason(sentence=sentence, details=details)


def path_changed(sentence: str, path: str) -> Reason:
    return Reason(sentence=sentence, details=(clip(path),))


# Rules and targets
RULE = "{0}"
INPUT = "input {0}"
LABEL = "label {0}"
EVERY_TARGET = "every {0} is built"
NO_TARGET = "no {0} is selected"
NO_TARGET_ON = "no {0} is selected on {1}"

# Job groups
ALWAYS = "always runs"
FOLLOWS = "follows {0}"
NEEDED = "needed by {0}"
NEEDED_THOUGH_OFF = "needed by {0}, although {1}"
PRODUCER_SKIPPED = "{0} is skipped: {1}"
NO_ROWS = "no row applies to this run"
NOT_IN_WORKFLOW = "{0} has no job for it"
PRUNED = "pruned: the change cannot affect it"
ALL_COPIED = "every stage is copied from {0}"

# Impact
PATHS_UNKNOWN = "the changed paths are unknown"
CONTROL_CHANGED = "{0} changed, and it decides what this run does"
UNOWNED = "{0} changed, and has no owner"
CHANGED = "{0} changed"
UNKNOWN_STAGE = "{0} changed, and the rules do not know this stage"
NEEDS_AFFECTED = "needs {0}, and {1}"
THROUGH = "{0}, which affects {1}"

# Stages
NOT_ON_PLATFORMS = "no platform of this run has it"
COPIED = "unaffected; copied from {0}"
COPIED_AS_ASKED = "copied from {0}, as asked"
UNAFFECTED_BUT = "unaffected, but {0}"
NOT_NAMED = "the baseline was chosen by hand and this stage was not named"
BUILT_WITH_OTHERS = "it is built whenever another stage is"
NO_REUSE = "the rules reuse no stage"
SINCE_BASELINE = "since run {0}, {1}"
DRIFT_UNKNOWN = "the caller's commits since run {0} are unknown: {1}"
