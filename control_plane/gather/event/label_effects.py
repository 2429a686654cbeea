"""Tells what a pull request's labels do to a run, by planning the run again with other labels."""

from collections.abc import Collection

from control_plane.errors import InputError, ServiceError
from control_plane.gather.event.actions import ActionsRun
from control_plane.gather.event.event_use import EventUse
from control_plane.planning.optimize.push_base import loses_work
from control_plane.planning.optimize.twin import proof_policy
from control_plane.planning.planner import Evaluation, Planner


class LabelEffects:
    """Answers for one run. `run` is its plan with no proof used."""

    def __init__(self, planner: Planner, run: Evaluation, real: ActionsRun, event_use: EventUse) -> None:
        self._planner = planner
        self._run = run
        self._real = real
        self._event_use = event_use

    def is_new_work(self) -> bool:
        """Tell whether the work is new. It is not if a label's coming or going started the run, and changed nothing."""
        toggled = self._real.toggled_label
        if not toggled or self._run.outline.policy.is_forced:
            return True
        labels_before = set(self._run.facts.labels) ^ {toggled}
        return not self._has_same_work_with(labels_before)

    def is_newest(self) -> bool:
        """Ask whether the pull request, as it is now, still wants this run's work. In any doubt, it does not."""
        facts = self._run.facts
        try:
            current = self._real.api.pull_request(facts.pr_number)
        except ServiceError:
            return False
        if current.head.sha != self._real.payload.head_sha or current.draft != facts.draft:
            return False
        return self._has_same_work_with([label.name for label in current.labels])

    def refuse_if_they_take_work_away(self) -> None:
        """Refuse a re-run that would do less because of a label or a draft state which may be gone."""
        try:
            without = self._planner.evaluate(self._run.facts.changing(labels=[], draft=False))
        except InputError:
            return
        if loses_work(without.outline, self._run.outline):
            cause = "its first attempt's labels or draft state would leave work out, and may have changed since"
            fix = "Give the step GITHUB_TOKEN, or start a new run"
            raise ServiceError(f"this re-run cannot be planned: {cause}. {fix}.")

    def _has_same_work_with(self, labels: Collection[str]) -> bool:
        facts = self._run.facts.changing(labels=list(labels))
        if set(facts.labels) == set(self._run.facts.labels):
            return True
        if self._event_use.may_read_labels():
            return False
        try:
            other = self._planner.evaluate(facts)
        except InputError:
            return False

        policy = self._run.outline.policy
        other_policy = other.outline.policy
        if other_policy.is_forced != policy.is_forced or proof_policy(other_policy) != proof_policy(policy):
            return False
        return other.fingerprint == self._run.fingerprint
