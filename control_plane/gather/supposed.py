"""Supposes the facts that every real run has and a dry run leaves out, so that rules about them hold in both."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from control_plane.clients.git import Git
from control_plane.errors import InputError
from control_plane.gather.payload import load_payload
from control_plane.model.facts import DIFF_EVENTS, RunFacts
from control_plane.model.program import UNNAMED_REPOSITORY, Program
from control_plane.model.stated_facts import Facts

DEFAULT_BRANCH = "main"
HEAD_BRANCH = "topic"
ACTOR = "someone"
RELEASE_TAG = "v1.0.0"


class SupposedFacts:
    """Git is asked once, and only if some facts need it."""

    def __init__(self, rules: Program, root: Path) -> None:
        self._rules, self._root = rules, root

    def added_to(self, stated: Facts) -> RunFacts:
        """Return the facts with their gaps filled. A stated value stays, even an empty one."""
        facts = stated.plain()
        if facts.checkout is not None:  # A recorded run leaves out exactly what was empty.
            return facts
        unstated = Facts.model_fields.keys() - stated.model_fields_set
        is_about_pull_request = facts.event.startswith("pull_request")  # A review is too.
        has_branch = is_about_pull_request or (facts.event in DIFF_EVENTS and not facts.tag)
        if has_branch and "base_ref" in unstated:
            facts = facts._replace(base_ref=self._default_branch)
        if is_about_pull_request and "head_ref" in unstated:
            facts = facts._replace(head_ref=HEAD_BRANCH)
        if facts.event == "release" and "tag" in unstated:
            facts = facts._replace(tag=RELEASE_TAG)
        if "actor" in unstated:
            facts = facts._replace(actor=ACTOR)
        if "repository" in unstated and self._rules.repository == UNNAMED_REPOSITORY:
            facts = facts._replace(repository=self._repository)
        return facts

    @cached_property
    def _default_branch(self) -> str:
        return self._default_branch_in_actions() or Git(self._root).default_branch() or DEFAULT_BRANCH

    def _default_branch_in_actions(self) -> str:
        """Ask the event, because the clone that a job gets does not know what a laptop's does."""
        workspace = os.environ.get("GITHUB_WORKSPACE")
        if workspace and Path(workspace).resolve() == self._root.resolve():
            with suppress(InputError):  # A dry run does not depend on the event.
                return load_payload("", os.environ).default_branch
        return ""

    @cached_property
    def _repository(self) -> str:
        return Git(self._root).origin_repository()
