"""The phase that puts together every fact that is given to the rules."""

import datetime

from control_plane.model.facts import RunFacts
from control_plane.model.given import CHANGED_FILES, WEEKDAYS
from control_plane.model.phases import Change, Context, Impact, Settings
from control_plane.model.program import Program
from control_plane.model.values import Value

WHOLE_REPOSITORY = (".",)


def context(program: Program, facts: RunFacts, settings: Settings, change: Change, impact: Impact) -> Context:
    repository = facts.repository or program.repository
    values: dict[str, Value] = {
        **settings.values,
        "draft": facts.draft,
        "actor": facts.actor,
        "tag": facts.tag,
        "repository": repository,
        "repository_lower": repository.lower(),
        "fork": facts.fork,
        "head_ref": facts.head_ref,
        "base_ref": facts.base_ref,
        "run_id": facts.run_id,
        "sha": facts.sha,
        "short_sha": facts.sha[:8],
        "date": facts.date,
        "yyyymmdd": facts.date.replace("-", ""),
        "weekday": WEEKDAYS[datetime.date.fromisoformat(facts.date).weekday()],
        "paths_known": change.known,
        "relevant_change": not change.known or bool(change.relevant),
        "submodule_changed": bool(change.submodule),
        "unowned_change": change.affects_everything,
        "changed": impact.changed,
        "affected": impact.affected,
        # An empty list would have a job check no file at all, when any of them may have changed.
        CHANGED_FILES: dict(change.files) if change.known and not change.control else WHOLE_REPOSITORY,
    }
    return Context(settings, values)
