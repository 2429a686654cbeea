"""The facts that the planner gives to every pack."""

RUN_FACTS = {
    "event": "The event that started the run, such as `pull_request`",
    "labels": "The pull request's labels, in lower case",
    "implied_labels": "Those of the labels that a bump branch or the input `force` stands for, and that it lacks",
    "draft": "Whether the pull request is a draft",
    "actor": "The account that started the run",
    "workflow": "The file name of the running workflow",
    "repository": "The repository, as `OWNER/NAME`",
    "repository_lower": "The same in lower case",
    "fork": "Whether the pull request comes from a fork",
    "caller": "The other repository that called this run, if one did",
    "head_ref": "The pull request's branch",
    "base_ref": "The branch that the pull request is for, or that was pushed",
    "tag": "The tag that was pushed or released",
    "run_id": "The run's id",
    "sha": "The commit that is checked out",
    "short_sha": "Its first 8 characters",
    "date": "The day in UTC, as `2026-08-22`",
    "yyyymmdd": "The same, as `20260822`",
    "weekday": "The same, as `saturday`",
    "paths_known": "Whether the changed paths are known",
    "relevant_change": "Whether a changed path is not ignored, or the paths are unknown",
    "submodule_changed": "Whether a submodule moved, or another repository is calling",
    "unowned_change": "Whether a relevant path belongs to no component, or the paths are unknown",
    "changed": "The components that the change touches",
    "affected": "Those, and all that need them",
}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

# What `step_outputs` can read of the finished plan.
PLAN_FACTS = {
    "plan.running": "The job groups that have rows",
    "plan.enabled": "The job groups that nothing turned off or pruned, even if they have no rows",
    "plan.platforms": "The platforms that have a target and are not pruned",
    "plan.prunable": "The job groups of which pruning removes rows, or would if it were on",
    "plan.prebuilt": "The stages that are copied",
    "plan.copies": "For each run that stages are copied from, `RUN_ID:OWNER/NAME:STAGE,STAGE`",
    "plan.awaited": "The stages that another run is still building, and that `wait` waits for",
    "plan.baseline": "The run id of the baseline, or of the one that provides most",
    "plan.baseline_repository": "The repository that ran it",
    "plan.baseline_found": "Whether stages are copied from a baseline that the planner found, not one given by hand",
}

# The planner reads a pack's facts of these names, for the summary.
HEADLINE = "summary_headline"  # A few words for the opening sentence, such as "at test level quick".
REMARKS = "summary_remarks"  # Whole sentences.

CHANGED_FILES = "changed_files"  # A component's key, and the slot that holds it for all components.
MATCHED = "matched:paths"  # The slot that lists the facts with `paths` that the change makes true.

# These differ between most runs. Whatever reads one is left to the phase that finishes the rows.
PER_CHANGE = frozenset(
    ("run_id", "sha", "short_sha", "date", "yyyymmdd", "weekday", "head_ref", "actor", "tag")
) | frozenset(("changed", "affected", "unowned_change", CHANGED_FILES, MATCHED))
FROM_PATHS = frozenset(("changed", "affected", "unowned_change", "relevant_change", CHANGED_FILES, MATCHED))

# What these say may be only supposed. Each has a second slot, with the other extreme of what it could be.
DOUBTFUL_FACTS = FROM_PATHS | {"submodule_changed"}
NO_DOUBT = ""


def doubt_slot(name: str) -> str:
    """Return the slot that holds the other extreme of a doubtful fact."""
    return f"doubt:{name}"


def input_slot(name: str) -> str:
    """Return the slot of an input's value."""
    return f"input:{name}"


def checkout_slot(name: str) -> str:
    """Return the slot of a fact that is read from a file of the checkout."""
    return f"checkout:{name}"


def label_slot(fact: str, *, for_platform: bool = False) -> str:
    """Return the slot of a label's values: those of the whole run, or those that are meant for one platform."""
    if for_platform:
        return f"label:{fact}@platform"
    return f"label:{fact}"


def plan_slot(name: str, *, for_platform: bool = False) -> str:
    """Return the slot of one of PLAN_FACTS or, given a job group's name, of that group's rows."""
    if for_platform:
        return f"plan:{name}@platform"
    return f"plan:{name}"


def is_plan_slot(slot: str) -> bool:
    """Tell whether a slot's value comes from the finished plan."""
    return slot.startswith(plan_slot(""))


def catalog_entry_slot(name: str) -> str:
    """Return the slot of the constant that holds a catalog entry's own name."""
    return f"catalog_entry:{name}"
