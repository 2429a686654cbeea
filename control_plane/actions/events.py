"""Lists the events that can start a workflow, with the filters and the activity types of each."""

_EDITS = ("created", "edited", "deleted")
_OF_PULL_REQUESTS = (
    *("assigned", "auto_merge_disabled", "auto_merge_enabled", "closed", "converted_to_draft", "demilestoned"),
    *("dequeued", "edited", "enqueued", "labeled", "locked", "milestoned", "opened", "ready_for_review", "reopened"),
    *("review_request_removed", "review_requested", "stacked", "synchronize", "unassigned", "unlabeled", "unlocked"),
)
_OF_THREADS = ("edited", "deleted", "transferred", "pinned", "unpinned", "labeled", "unlabeled", "locked", "unlocked")

ACTIVITY_TYPES = {
    "branch_protection_rule": _EDITS,
    "check_run": ("completed", "created", "requested_action", "rerequested"),
    "check_suite": ("completed",),
    "discussion": (*_OF_THREADS, "created", "answered", "unanswered", "category_changed"),
    "discussion_comment": _EDITS,
    "image_version": ("created", "ready", "deleted"),
    "issue_comment": _EDITS,
    "issues": (
        *(*_OF_THREADS, "opened", "closed", "reopened", "assigned", "unassigned", "milestoned", "demilestoned"),
        *("typed", "untyped", "field_added", "field_removed"),
    ),
    "label": _EDITS,
    "merge_group": ("checks_requested",),
    "milestone": (*_EDITS, "opened", "closed"),
    "project": (*_EDITS, "closed", "reopened"),
    "project_card": (*_EDITS, "moved", "converted"),
    "project_column": ("created", "updated", "moved", "deleted"),
    "pull_request": _OF_PULL_REQUESTS,
    "pull_request_review": ("submitted", "edited", "dismissed"),
    "pull_request_review_comment": _EDITS,
    "pull_request_target": _OF_PULL_REQUESTS,
    "registry_package": ("published", "updated"),
    "release": (*_EDITS, "published", "unpublished", "prereleased", "released"),
    "watch": ("started",),
    "workflow_run": ("requested", "in_progress", "completed"),
}

_BRANCHES = ("branches", "branches-ignore")
# The keys that take names. A schedule, and the inputs and secrets of a form or a call, have other shapes.
FILTERS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("create", "delete", "deployment", "deployment_status", "fork", "gollum", "page_build"), ()),
    **dict.fromkeys(("public", "status", "workflow_call", "workflow_dispatch"), ()),
    **dict.fromkeys((*ACTIVITY_TYPES, "repository_dispatch"), ("types",)),
    **dict.fromkeys(("pull_request", "pull_request_target", "merge_group"), ("types", *_BRANCHES)),
    "push": (*_BRANCHES, "tags", "tags-ignore", "paths", "paths-ignore"),
    "workflow_run": ("workflows", "types", *_BRANCHES),
    "image_version": ("names", "versions", "types"),
}
