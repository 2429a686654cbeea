"""Why something was decided, and the notes and warnings about it. Each stays data until a plan or a view prints it."""

from collections.abc import Iterable
from dataclasses import dataclass

from control_plane.errors import clip


@dataclass(frozen=True, kw_only=True)
class Reason:
    """One of the sentences below, and what fills its gaps: text, tuples of names, or other reasons."""

    sentence: str
    details: tuple[object, ...] = ()

    def __str__(self) -> str:
        if not self.details:
            return self.sentence
        return self.sentence.format(*map(_spelt, self.details))


def _spelt(detail: object) -> object:
    if isinstance(detail, tuple):
        return ", ".join(detail)
    return detail


def because(sentence: str, *details: object) -> Reason:
    """Return the reason that fills a sentence's gaps with these details."""
    return Reason(sentence=sentence, details=details)


def path_changed(sentence: str, path: str) -> Reason:
    """Return the reason that names a changed path, which is shortened if it is very long."""
    return because(sentence, clip(path))


def joined(parts: Iterable[Reason], separator: str) -> Reason:
    """Return one reason that lists several."""
    details = tuple(parts)
    return Reason(sentence=separator.join(["{}"] * len(details)), details=details)


def first_cause(reason: Reason) -> Reason:
    """Follow a chain of skipped producers back to the reason that the first of them has."""
    while reason.sentence == PRODUCER_SKIPPED and isinstance(reason.details[1], Reason):
        reason = reason.details[1]
    return reason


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
SOURCE_DRIFT_UNKNOWN = "the caller's commits since run {0} are unknown: {1}"

# Why a baseline, or one of its stages, cannot be used
NOT_A_PUSH = "it is a {0} run, not a push"
OTHER_REPOSITORY = "it built {0}, not {1}"
OTHER_VARIANT = "it built the {0} variant, not {1}"
TOO_OLD = "it is {0:.0f} hours old, and the limit is {1}"
NOT_AN_ANCESTOR = "its commit is not among the last {0} up to the diff's base"
OBJECTION = "{0}"  # In the words of the look-up that found the run.
PATHS_NOT_LISTED = "the paths changed since its commit cannot be listed in full"
STAGE_FAILED = "{0} failed in run {1}"
FILES_NOT_LISTED = "it could save no more than a newer run, so its files were not listed"
LACKS_FILES = "run {0} lacks {1} files of {2}"
FOR_TARGETS = "{0} for {1}"
SUCH_AS = "{0}, such as {1}"
NEED_REBUILT = "needs {0}, which is rebuilt"
SAVES_NO_MORE = "it saves no more than run {0}"

# Notes on the choice of a baseline
BASELINE_ERROR = "no baseline: {0}"
NONE_LOOKED_UP = "no baseline: none was looked up"
NO_COMPLETED_RUN = "no baseline: the workflow has no completed run"
ALL_PASSED_OVER = "no baseline: every run was passed over"
BASELINE_ASSUMED = "a complete baseline at the base is assumed"
PASSED_OVER = "run {0} passed over: {1}"
PROVIDES = "run {0} provides {1} stages"

# Notes on a job group's rows
LEFT_OUT = "left out: {0}"
LEFT_OUT_FOR_NEED = "left out the rows that need {0}"
PRUNED_ON = "pruned on {0}: the change cannot affect it there"

# Warnings about inputs and labels
SLIP = "{0}"  # A name or value that the pack does not know, as an error about it would say.
TYPO_IN = "{0}: {1}"
UNKNOWN_CALLER = "{0} is not among the pack's submodules, so its call affects everything"
EMPTY_POOL = "every runner of the {0} pool {1!r} has weight 0; the pack's pool is used"
LABELS_IGNORED = "labels are ignored: they count on pull requests, not on {0}"
LABELS_CONFLICT = "{0} conflict; {1} is used"
UNKNOWN_LABEL = "unknown label {0!r} has no effect{1}"
LABEL_FOR_ABSENT_TARGET = "label {0} has no effect: {1} does not exist on {2}"
LABEL_FOR_DROPPED_TARGET = "label {0} has no effect on {1}: {2}"
ANY_QUEUE_LABEL = "the queued pull requests may have any label, so this run has all that a label can add"
QUEUE_LABEL_PASSED_OVER = (
    "label {0!r} does not count in full: in a merge queue, a label may add jobs, but not remove or alter any"
)

# Warnings about targets and job groups
OVERRIDE_NOT_SELECTED = "the overrides add a {0} that this run does not select: {1}"
NOTHING_SELECTED = "no {0} is selected, so none is built: {1}"
NAME_A_TARGET = "name one in an input"
SKIP_OVERRIDES_LABELS = "everything is skipped ({0}), which overrides {1}"
ROWS_LEFT_OUT = "{0}: left out: {1}"
ASKED_BUT_NO_JOB = "{0} is asked for ({1}), but {2} has no job for it"
ASKED_BUT_NO_ROWS = "{0} was asked for but has no rows: {1}"
CANNOT_RUN = "{0} is on but cannot run"
SEVERAL_CANNOT_RUN = "{0} and {1} are on but cannot run"
LOST_ROWS = "{0} lost the rows that need {1}"
LOST_BECAUSE = "{0}, because {1}"
CALLER_MAY_LACK_JOB = "nothing runs {0}, unless {1} of {2} has a job for it"
LACKS_JOB = "nothing runs {0}: add a job of that name to {1}"
GATE_LACKS_JOB = "nothing runs {0}, so the gate fails: add a job of that name to {1}, and to the gate's needs"
CANNOT_EXTRACT = (
    "every file counts as changed, and with no checkout to list them, {0} stands for all that {1} would extract"
)

# Warnings about stages
PREBUILT_IGNORED = "the prebuilt stages are ignored and built anew: {0}"
ALL_REBUILT = "every stage is rebuilt: {0}"
COPIED_THOUGH_AFFECTED = "{0}: copied as asked, although {1}"
COPIED_THOUGH_OTHERS_BUILT = "{0}: copied as asked, although the stages that are built may fail with a copy"
BUILT_THOUGH_LISTED = "{0}: built although listed as prebuilt, because {1}"
