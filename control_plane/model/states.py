"""The fixed words of planning: what a job group does, what its rules say of it, and how work may be saved."""

from enum import StrEnum


class Action(StrEnum):
    """What the plan does with a job group, a stage or a target."""

    RUN = "run"
    SKIP = "skip"
    PREBUILT = "prebuilt"  # An earlier run's result stands in for it.


class JobState(StrEnum):
    """What a job group's own rules say of it, before its producers and consumers are looked at."""

    REQUIRED = "required"  # It runs, pulls in producers that are off, and is never pruned.
    ON = "on"  # It runs if its producers can.
    FOLLOWS = "follows"  # The same, but its reason is theirs.
    ON_DEMAND = "on-demand"  # It runs if a running group needs it.
    UNAFFECTED = "unaffected"  # The same, and so do the groups that only follow it.
    OFF = "off"  # It runs if a required group needs it.
    FORBIDDEN = "forbidden"  # It never runs.
    PREBUILT = "prebuilt"  # It counts as done.


RUNNING_STATES = (JobState.REQUIRED, JobState.ON, JobState.FOLLOWS)


class SavingMode(StrEnum):
    """What is done about rows that need not run, because the change cannot affect them or they have passed."""

    APPLY = "apply"  # They are left out.
    REPORT = "report"  # They run, and the plan names them.
    OFF = "off"


class ReuseMode(StrEnum):
    """What is done about the stages that could be copied from an earlier run."""

    APPLY = "apply"  # They are copied.
    REPORT = "report"  # They are built, and the plan names them.
    MANUAL = "manual"  # Only those that a person names are copied.
    OFF = "off"
