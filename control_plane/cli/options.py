"""The options that several commands share, and the facts they stand for."""

import os
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane.clients.git import enclosing_repository
from control_plane.common.environment import Environment
from control_plane.common.escaping import log_line
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.received_inputs import inputs_never_passed
from control_plane.gather.checkout.started import Workflows, check_workflow, workflow_notes
from control_plane.gather.fixtures.files import read_raw_fixtures
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.gather.fixtures.read import to_fixture
from control_plane.gather.fixtures.supposed import SupposedFacts
from control_plane.gather.rules import chosen_rules
from control_plane.model.facts import Facts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.model.trace import Trace
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.settings import caller_of


def rules(args: Namespace) -> Program:
    pack = chosen_rules(args.rules, args.environment)
    if getattr(args, "workflow", None):
        check_workflow(args.workflow, pack, enclosing_repository(Path()) or Path())
    return pack


def add_format(parser: ArgumentParser, *formats: str) -> None:
    parser.add_argument(
        "--format", type=str.lower, choices=formats, default=formats[0], help="how to print it (default: %(default)s)"
    )


def add_fact_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the run to plan; these override a fixture")
    group.add_argument("--event", help="the event (default: pull_request)")
    group.add_argument("--label", action="append", metavar="L", help="a PR label; repeatable")
    group.add_argument("--changed", action="append", metavar="PATH", help="a changed path; repeatable")
    group.add_argument("--input", action="append", metavar="NAME=VALUE", help="an input; repeatable")
    group.add_argument("--workflow", metavar="FILENAME", help="the running workflow, such as ci.yml")
    group.add_argument(
        "--assume-baseline",
        action="store_true",
        help="suppose that an earlier run built every stage at the base commit",
    )


def add_one_source(parser: ArgumentParser) -> None:
    parser.add_argument("fixture", nargs="?", metavar="FIXTURE", help="a JSON or TOML file, or - for stdin")
    parser.add_argument("--pr", metavar="OWNER/REPO#N", help="a real pull request, or its URL")
    parser.add_argument("--run", metavar="OWNER/REPO#ID", help="a real run, or its URL, by the record that it left")
    parser.add_argument("--base", metavar="REF", help="the current branch, as a pull request into REF")
    add_fact_options(parser)


def split_labels(given: list[str] | None) -> list[str]:
    return [label for option in given or () for label in option.split(",")]


def given_inputs(args: Namespace) -> dict[str, str]:
    inputs = {}
    for option in args.input or ():
        name, equals, value = option.partition("=")
        if not equals:
            raise InputError(f"--input {clip(option, 80)!r} has no value; write NAME=VALUE")
        inputs[name] = value
    return inputs


def overrides(args: Namespace) -> dict[str, Any]:
    inputs = given_inputs(args)
    for path in args.changed or ():
        _refuse_several_paths(path)
    found = {"event": args.event, "changed_paths": args.changed, "inputs": inputs, "workflow": args.workflow}
    found |= {"labels": split_labels(args.label), "assume_baseline": args.assume_baseline}
    return {key: value for key, value in found.items() if value}


def _refuse_several_paths(path: str) -> None:
    """Refuse a.c,b.md unless it is a file. Read as one path, it would match the patterns for b.md alone."""
    if "," in path and not os.path.lexists((enclosing_repository(Path()) or Path()) / path):
        raise InputError(
            f"--changed: no file is named {clip(path, 80)!r}. Repeat --changed for several paths, "
            "or list a name that has a comma in a fixture's changed_paths."
        )


class DryRun:
    """Plans fixtures with one pack, and with whatever the current folder holds of a checkout."""

    def __init__(self, rules: Program, environment: Environment, root: Path | None = None) -> None:
        root = root or _checkout_root(rules)
        self.rules, self.planner, self.checkout = rules, Planner(rules), Checkout(rules, root)
        self.environment = environment
        self.workflows = Workflows(rules, root)
        self._supposed = SupposedFacts(rules, root, environment)

    def facts(self, fixture: Fixture) -> Facts:
        """Return a fixture's facts, with those that it leaves out although every real run has them."""
        return self._supposed.added_to(fixture)

    def started(self, fixture: Fixture) -> list[str]:
        """Return the workflows that a real run of the fixture would be in. One that was recorded keeps its own."""
        if fixture.checkout is not None or not self.workflows.are_at_home:
            return []
        return self.workflows.started(self.facts(fixture))

    def evaluate(self, fixture: Fixture, where: str = "", trace: Trace | None = None) -> Evaluation:
        """Plan a fixture in the workflow that it names, if any."""
        try:
            return self.planner.evaluate(self.checkout.complete(self.facts(fixture)), trace)
        except InputError as error:
            raise InputError(f"{where}: {error}" if where else str(error)) from None


def _checkout_root(rules: Program) -> Path:
    """Return the repository's root, as a real run has it, unless the current folder has files that the pack reads."""
    if any(os.path.exists(name) for name in (WORKFLOW_FOLDER, *(value.file for value in rules.checkout.values()))):
        return Path()
    repository = enclosing_repository(Path())
    return Path(os.path.relpath(repository)) if repository else Path()


def in_main_workflow(fixture: Fixture, started: list[str]) -> Fixture:
    return fixture.model_copy(update={"workflow": started[0]}) if started else fixture


def other_workflows_note(event: str, started: list[str]) -> str:
    """Return a sentence that names the workflows which were not planned, or empty text if there are none."""
    if len(started) < 2:
        return ""
    verb = "can also start" if event == "workflow_dispatch" else "also starts"
    return f"This is the plan of {started[0]}. A {event} {verb} {', '.join(started[1:])}; choose with --workflow."


def print_note(note: str) -> None:
    if note:
        print(log_line(f"note: {note}"), file=sys.stderr)


def fixtures_or_flags(names: list[str], pack: Program, given: dict[str, Any]) -> list[tuple[str, Fixture]]:
    if names:
        return [(raw.where, to_fixture(raw.where, raw.data, pack, given)) for raw in read_raw_fixtures(names)]
    return [("", to_fixture("the options", {"event": "pull_request"}, pack, given))]


@dataclass(frozen=True, kw_only=True)
class PlannedRun:
    """The one run that `plan` or `explain` was asked about."""

    dry_run: DryRun
    evaluation: Evaluation
    started: list[str]  # All the workflows that its event starts, if none was named. The first was planned.


def plan_one(args: Namespace, trace: Trace | None = None) -> PlannedRun:
    if sum(source is not None for source in (args.fixture, args.pr, args.run, args.base)) > 1:
        raise InputError("give only one of a fixture, --pr, --run and --base")
    pack, given, root = rules(args), overrides(args), None
    if args.run is not None:
        return _plan_recorded(args.run, pack, given, trace, args.environment)
    if args.pr is not None:
        from control_plane.gather.event.pull_request import pull_request_facts

        found = [("", to_fixture(args.pr, pull_request_facts(args.pr, pack, args.environment), pack, given))]
    elif args.base is not None:
        from control_plane.gather.fixtures.from_commits import branch_facts

        root, data = branch_facts(args.base)
        found = [("", to_fixture("--base", data, pack, given))]
    else:
        found = fixtures_or_flags([args.fixture] if args.fixture else [], pack, given)
    if len(found) > 1:
        raise InputError(f"{args.fixture} holds {len(found)} fixtures; give one, or use `control-plane replay`")
    where, fixture = found[0]
    if args.workflow:
        for note in workflow_notes(pack, fixture):
            print_note(note)
    dry_run = DryRun(pack, args.environment, root)
    # A real pull request starts real workflows, wherever it is planned from.
    started = dry_run.workflows.started(fixture) if args.pr else dry_run.started(fixture)
    has_no_workflow = not started and not fixture.workflow and fixture.checkout is None
    if has_no_workflow and pack.workflows and dry_run.workflows.are_at_home:
        print_note(f"this {fixture.event} starts no workflow that the rules describe, so the plan has every job group")
    fixture = in_main_workflow(fixture, started)
    evaluation = dry_run.evaluate(fixture, where, trace)
    # A caller's workflow is not in the checkout, and a fixture that records a checkout is about another one.
    if fixture.inputs and fixture.workflow and fixture.checkout is None and not caller_of(pack, fixture):
        for name in inputs_never_passed(dry_run.checkout.root, fixture.workflow, fixture.inputs):
            print_note(f"{fixture.workflow} does not pass {name.upper()} to the planner, so a real run goes without it")
    return PlannedRun(dry_run=dry_run, evaluation=evaluation, started=started)


def _plan_recorded(
    reference: str, pack: Program, given: dict[str, Any], trace: Trace | None, environment: Environment
) -> PlannedRun:
    """Plans a real run's facts with today's rules, and says on standard error how that compares with the run."""
    from control_plane.gather.history.recorded_run import recorded_run

    run, dry_run = recorded_run(reference, environment), DryRun(pack, environment)
    sys.stderr.writelines(f"{log_line(f'note: {note}')}\n" for note in run.about_rules(pack))
    evaluation = dry_run.evaluate(to_fixture(f"the record of {run.name}", run.facts, pack, given), run.name, trace)
    if not given:
        sys.stderr.writelines(f"{log_line(f'note: {note}')}\n" for note in run.about_plan(evaluation.plan))
    return PlannedRun(dry_run=dry_run, evaluation=evaluation, started=[])
