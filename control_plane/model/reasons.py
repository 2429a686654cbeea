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
FOR_REACHED_COMPONENTS = "runs for the components that the change reaches"
FOLLOWS = "follows {0}"
NEEDED = "needed by {0}"
NEEDED_THOUGH_OFF = "needed by {0}, although {1}"
PRODUCER_SKIPPED = "{0} is skipped: {1}"
NO_ROWS = "no row applies to this run"
NOT_IN_WORKFLOW = "{0} has no job for it"
PRUNED = "pruned: the change cannot affect it"
ALL_COPIED = "every stage is copied from {0}"
ALL_PASSED = "it passed with the same inputs in {0}"
PULL_REQUEST_ENDED = "the pull request is {0}"

# Impact
PATHS_UNKNOWN = "the changed paths are unknown"
CONTROL_CHANGED = "{0} changed, and it decides what this run does"
UNOWNED = "{0} changed, and has no owner"
CHANGED = "{0} changed"
ALL_MEMBERS = "{0}"  # In the words of the reader of the manifests.
MEMBER_CHANGED = "{0} {1} ({2})"
UNREADABLE_MANIFEST = "every component counts as changed: {0}"
EDIT_NOT_READ = "this plan lacks the edit to {0}, and uses the snapshot; plan in a checkout of the change"
UNKNOWN_STAGE = "{0} changed, and the rules do not know this stage"
NEEDS_AFFECTED = "needs {0}, and {1}"
THROUGH = "{0}, which affects {1}"

# Stages
NOT_ON_PLATFORMS = "no platform of this run has it"
COPIED = "unaffected; copied from {0}"
COPIED_AS_PASSED = "it passed with the same inputs; copied from {0}"
COPIED_WHEN_BUILT = "{0} is building it with the same inputs; this run waits, and copies it"
COPIED_AS_ASKED = "copied from {0}, as asked, with no proof"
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
FILES_NOT_LISTED = "the files of run {0} were not listed"
STORE_ERROR = "the files of run {0} cannot be listed: {1}"
TOO_MANY_PUSHES = "run {0} is not among the branch's last {1} pushes"
SOME_ROWS_ONLY = "run {0} has it for only some targets"
ONE_RUN_ONLY = "the workflow copies from one run only, and run {0} provides more"
WAIT_TOO_LONG = "run {0} is building it, but may need {1:.0f} more minutes, and the limit for a wait is {2}"
OVERDUE = "run {0} is building it, but was expected to have it {1:.0f} minutes ago"
OTHER_TARGETS = "the build in run {0} is not for {1}"
NOTHING_WAITS = "run {0} is building it, but no job of this workflow runs `wait`"
OTHER_BUILD_FAILED = "run {0} has not built it yet, and another of its stages did not pass"
LACKS_FILES = "run {0} lacks {1} files of {2}"
FOR_TARGETS = "{0} for {1}"
SUCH_AS = "{0}, such as {1}"
NEED_REBUILT = "needs {0}, which is rebuilt"

# Why a row has no key
NO_KEYS = "it has no key, because {0}"
NO_KEY_FOR_EVENT = "only a pull request, a merge queue and a push to a branch use proofs"
NO_KEY_FACTS = "no tree was read"
NO_JOB_FOUND = "no job of the workflow is known to do its work"
JOB_IN_DOUBT = "{0}"  # In the words of the reader of the workflow.
CALLERS_SOURCES = "a caller's sources are not in the tree"
PRODUCER_HAS_NO_KEY = "it needs {0}, which has none"
PRODUCER_NOT_BUILT = "it needs {0}, which comes from elsewhere with no proof"
NEVER_SKIPPED = "skip_passed is off for it"
OTHER_WORKFLOWS_STAGE = "{0}, and stages are compared with those of {1}"

# Why an earlier run proves nothing
IS_THIS_RUN = "it is this run"
NOT_OF_BRANCH = "it is neither a push to {0} nor a run of this pull request"
FROM_OTHER_REPOSITORY = "its code came from {0}"
FORK_READS_BRANCH_ONLY = "a fork's pull request uses only the runs of its base branch"
LATER_PUSH = "it started after this run"
UNREADABLE = "{0}"  # In the words of the reader of runs.
NO_RECORD = "it has no run record"
SEVERAL_RECORDS = "it has several run records"
DID_NO_WORK = "its jobs did not follow its plan"
NO_LEDGER = "its record has no keys"
NOT_BY_SETUP = "its record was not made by the setup job of its last attempt"
OTHER_PULL_REQUEST = "it was for another pull request or base branch"
CONTROL_UNKNOWN = "git cannot show that it had the same workflow and pack"
CONTROL_DIFFERS = "{0} was different in it, and that decides what a run records"
OTHER_COMMIT_BUILT = "it was not asked to build the commit that was pushed"

# Why a row runs although it has a key
FORCED = "the label ci:force or the input `force` runs everything"
NOT_LOOKED_UP = "no earlier run was looked up"
LOOK_UP_FAILED = "earlier runs cannot be read: {0}"
NEVER_PASSED = "no trusted run has passed it"
NEVER_PASSED_BUT = "no trusted run has passed it; {0}"
JOB_ENDED_AS = "in run {0}, its job ended as {1}"
JOB_NOT_ENDED = "run {0} has not finished it"
JOB_NOT_LISTED = "run {0} does not list its job"
JOB_IS_SHARED = "in run {0}, its job cannot be told from another row's"
JOB_BEFORE_SETUP = "in run {0}, its job did not follow the setup job"
JOBS_INCOMPLETE = "run {0} may not have started all its jobs"
PROOF_EXPIRED = "it passed in run {0}, but more than {1} hours ago"
PATH_DIFFERS = "{0} differs from run {1}"
PART_DIFFERS = "{0} differs from run {1}, and git cannot say which"
INPUT_DIFFERS = "{0} differs from run {1}"
PASSED_BUT_NEEDED = "it passed in run {0}, but {1} runs and needs it"
PASSED_BUT_ACTS = "it passed in run {0}, but {1}; to leave it out all the same, set skip_passed on the job itself"
NEEDS_ONE_THAT_ACTS = "it needs {0}, which always runs because {1}"
STAGES_NOT_VOUCHED_FOR = "neither reuse nor pruning is on to say that its stages depend on their own paths alone"
COMMIT_UNKNOWN = "it is given the commit, which is not known"
PASSED_WITH_OTHER_STAGES = "it passed in run {0}, but other stages are built"
ROWS_RUN = "{0} runs: {1}"

# Why a push cannot be the base of a later one
NOT_GREEN = "it did not succeed"
WAS_SKIPPED = "it was skipped"
ANSWERS_FOR_ITSELF = "it answered for its own commits alone"
HAD_FEWER_ROWS = "its rules left out work that this run has"

# Notes on the choice of a baseline
BASELINE_ERROR = "no baseline: {0}"
NONE_LOOKED_UP = "no baseline: none was looked up"
NO_COMPLETED_RUN = "no baseline: the workflow has no completed run"
BASELINE_ASSUMED = "a complete baseline at the base is assumed"
PASSED_OVER = "run {0} passed over: {1}"
PROVIDES = "run {0} provides {1} stages"

# Notes on a job group's rows
LEFT_OUT = "left out: {0}"
LEFT_OUT_FOR_NEED = "left out the rows that need {0}"
SOME_PASSED = "{0} of {1} rows passed with the same inputs in {2}"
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
