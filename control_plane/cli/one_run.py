"""Finds and plans the one run that `plan` or `explain` was asked about."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from control_plane.cli import options
from control_plane.cli.dry_run import DryRun, in_main_workflow
from control_plane.errors import InputError
from control_plane.gather.checkout.received_inputs import inputs_never_passed
from control_plane.gather.checkout.started import workflow_notes
from control_plane.gather.event.pull_request import pull_request_facts
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.gather.fixtures.from_commits import branch_facts, repository_root
from control_plane.gather.fixtures.read import to_fixture
from control_plane.gather.history.recorded_run import recorded_run
from control_plane.model.program import Program
from control_plane.model.trace import Trace
from control_plane.planning.planner import Evaluation
from control_plane.planning.settings import caller_of


@dataclass(frozen=True, kw_only=True)
class PlannedRun:
    dry_run: DryRun
    evaluation: Evaluation
    started: list[str]  # All the workflows that its event starts, if none was named. The first was planned.
    fixture: Fixture | None = None  # What a dry run was given. A recorded run has none.

    @cached_property
    def inputs_never_passed(self) -> list[str]:
        """Return the pack's inputs that the run's workflow has no way to give to the planner."""
        rules = self.dry_run.rules
        if self.fixture is None or not self.fixture.workflow:
            return []
        # A fixture that records a checkout is about another one, and a caller's workflow is not in the checkout.
        if self.fixture.checkout is not None or caller_of(rules, self.fixture):
            return []
        return inputs_never_passed(self.dry_run.checkout.root, self.fixture.workflow, rules.inputs)


def add_run_options(parser: ArgumentParser) -> None:
    parser.add_argument("fixture", nargs="?", metavar="FIXTURE", help="a JSON or TOML file, or - for JSON on stdin")
    parser.add_argument("--pr", metavar="OWNER/REPO#N", help="a real pull request, or its URL")
    parser.add_argument("--run", metavar="OWNER/REPO#ID", help="a real run, or its URL, by the record that it left")
    parser.add_argument("--base", metavar="REF", help="the current branch, as a pull request into REF")
    options.add_fact_options(parser)


def plan_one(args: Namespace, trace: Trace | None = None) -> PlannedRun:
    """Plan the run that the options describe, in the main workflow that its event starts."""
    sources = [source for source in (args.fixture, args.pr, args.run, args.base) if source is not None]
    if len(sources) > 1:
        raise InputError("give only one of a fixture, --pr, --run and --base")
    rules = options.rules(args)
    if args.run is not None:
        return _plan_recorded(args, rules, trace)

    root = None
    if args.base is not None:
        root = repository_root("--base")
    placed = _read_fixture(args, rules, root)
    fixture = placed.fixture
    if args.workflow:
        options.print_notes(workflow_notes(rules, fixture))
    dry_run = DryRun(rules, args.environment, root)
    if args.pr:  # A real pull request starts real workflows, wherever it is planned from.
        started = dry_run.workflows.started(fixture)
    else:
        started = dry_run.started(fixture)
    if not started and _should_be_in_a_workflow(fixture, dry_run):
        options.print_note(
            f"this {fixture.event} starts no workflow that the rules describe, so the plan has every job group"
        )
    fixture = in_main_workflow(fixture, started)
    evaluation = dry_run.evaluate(fixture, placed.where, trace)
    planned = PlannedRun(dry_run=dry_run, evaluation=evaluation, started=started, fixture=fixture)
    for name in fixture.inputs:
        if name in planned.inputs_never_passed:
            options.print_note(
                f"{fixture.workflow} does not pass {name.upper()} to the planner, so a real run goes without it"
            )
    return planned


def _read_fixture(args: Namespace, rules: Program, root: Path | None) -> options.PlacedFixture:
    """Return the facts of --pr, of --base in the repository at `root`, of a file, or of the other options alone."""
    overrides = options.overrides(args)
    if args.pr is not None:
        data = pull_request_facts(args.pr, rules, args.environment)
        return options.PlacedFixture(fixture=to_fixture(args.pr, data, rules, overrides))
    if root is not None:
        data = branch_facts(root, args.base, rules.discovery)
        return options.PlacedFixture(fixture=to_fixture("--base", data, rules, overrides))
    names = [args.fixture] if args.fixture else []
    found = options.fixtures_or_flags(names, rules, overrides)
    if len(found) > 1:
        raise InputError(f"{args.fixture} holds {len(found)} fixtures; give one, or use `control-plane replay`")
    return found[0]


def _should_be_in_a_workflow(fixture: Fixture, dry_run: DryRun) -> bool:
    """Tell whether the pack describes this folder's workflows, and the fixture leaves open which one it is in."""
    is_recorded = fixture.checkout is not None
    if fixture.workflow or is_recorded:
        return False
    return bool(dry_run.rules.workflows) and dry_run.workflows.are_at_home


def _plan_recorded(args: Namespace, rules: Program, trace: Trace | None) -> PlannedRun:
    """Plan a real run's facts with today's rules, and say on standard error how that compares with the run."""
    overrides = options.overrides(args)
    run = recorded_run(args.run, args.environment)
    options.print_notes(run.about_rules(rules))
    dry_run = DryRun(rules, args.environment)
    fixture = to_fixture(f"the record of {run.name}", run.facts, rules, overrides)
    evaluation = dry_run.evaluate(fixture, run.name, trace)
    if not overrides:
        options.print_notes(run.about_plan(evaluation.plan))
    return PlannedRun(dry_run=dry_run, evaluation=evaluation, started=[])
