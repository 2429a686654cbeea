"""Feeds fixtures to a timeline, and tells the user what had to be supposed."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from control_plane.cli import options
from control_plane.cli.dry_run import DryRun, in_main_workflow, located, other_workflows_note
from control_plane.errors import InputError
from control_plane.gather.fixtures.timeline import TimedFixture
from control_plane.model.facts import Facts
from control_plane.planning.planner import Evaluation
from control_plane.report.document.words import listed
from control_plane.report.replay.timeline.figures import Figures, figures_of
from control_plane.report.replay.timeline.player import Timeline
from control_plane.report.replay.timeline.runs import PlayedRun

MAX_FIXTURE_WARNINGS = 5


class TimelineReplay:
    """One playing of a timeline. Ask it for the figures or for the plans, and only once."""

    def __init__(self, dry_run: DryRun, entries: Iterable[TimedFixture]) -> None:
        self._dry_run = dry_run
        self._entries = entries
        self._timeline = Timeline(dry_run.planner, dry_run.checkout)
        self._notes: set[str] = set()
        self._warnings: Counter[str] = Counter()

    def figures(self) -> tuple[Figures, Figures]:
        """Return the figures as the pack plans, and those without savings."""
        for _ in self._counted_plans():
            pass
        return figures_of(self._timeline.with_savings.runs), figures_of(self._timeline.without_savings.runs)

    def planned_lines(self) -> Iterator[dict[str, Any]]:
        """Yield each counted run's plan, in the order of their starts. A run that never starts has no line."""
        for run, evaluation in self._counted_plans():
            yield {"id": run.name, "run_id": run.id.id, "plan": evaluation.plan_data}

    def _counted_plans(self) -> Iterator[tuple[PlayedRun, Evaluation]]:
        is_any_counted = False
        for run, evaluation in self._timeline.play((timed, self._facts_of(timed)) for timed in self._entries):
            self._note_limits(evaluation)
            if run.is_counted:
                is_any_counted = True
                yield run, evaluation
        if not is_any_counted:
            raise InputError("only runs that have warm_up were played, so there is nothing to count; add a later push")
        options.print_notes([*sorted(self._notes), *self._notes_on_the_whole()])

    def _facts_of(self, timed: TimedFixture) -> Facts:
        """Return a fixture's facts, in the main workflow that its event starts. Runs find each other by that name."""
        dry_run = self._dry_run
        fixture = timed.fixture
        self._warnings.update(fixture.warnings)
        try:
            started = dry_run.workflows.started(dry_run.facts(fixture))
            self._notes.add(other_workflows_note(fixture.event, started))
            return dry_run.stand_ins.put_into(dry_run.facts(in_main_workflow(fixture, started)))
        except InputError as error:
            raise located(error, timed.where) from None

    def _note_limits(self, evaluation: Evaluation) -> None:
        if evaluation.context.settings.caller:
            self._notes.add("a caller's runs copy no stage here, since the timeline lacks the runs that they copy from")
        if any(evaluation.costs[row].total.unpriced_jobs for row in evaluation.ready_minutes):
            self._notes.add("some jobs count as taking no time; give their `minutes` in the rules, or run `timings`")

    def _notes_on_the_whole(self) -> Iterator[str]:
        workflows = self._timeline.workflows
        for name in sorted(workflows.supposed):
            yield f"the checkout has no {name}, so this supposes one that has a job for each row and can wait"
        for name in sorted(workflows.unable_to_wait):
            yield f"no run waits for a stage, because {name} has no job that runs `wait`"

        # Every timeline starts from one commit that it does not push.
        unknown = [sha[:12] for sha in self._timeline.commits.unknown_bases[1:]]
        if unknown:
            yield f"no earlier push made these bases, so each counts as unlike any other commit: {listed(unknown, 3)}"
        for warning, times in self._warnings.most_common(MAX_FIXTURE_WARNINGS):
            yield f"in {times:,} of the fixtures, {warning}"
