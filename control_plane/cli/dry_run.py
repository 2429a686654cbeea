"""Plans fixtures outside a real run."""

import os
from pathlib import Path

from control_plane.clients.git import enclosing_repository
from control_plane.common.environment import Environment
from control_plane.errors import InputError
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.started import Workflows
from control_plane.gather.event.secret_inputs import StandIns
from control_plane.gather.fixtures.fixture import Fixture
from control_plane.gather.fixtures.supposed import SupposedFacts
from control_plane.model.facts import Facts
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Program
from control_plane.model.trace import Trace
from control_plane.planning.planner import Evaluation, Planner


class DryRun:
    """Plans fixtures with one pack, and with whatever the current folder holds of a checkout."""

    def __init__(self, rules: Program, environment: Environment, root: Path | None = None) -> None:
        root = root or _checkout_root(rules)
        self.rules = rules
        self.environment = environment
        self.planner = Planner(rules)
        self.checkout = Checkout(rules, root)
        self.workflows = Workflows(rules, root)
        self.stand_ins = StandIns(rules)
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
        """Plan a fixture in the workflow that it names, if any. As in a real run, secrets get stand-ins first."""
        try:
            facts = self.stand_ins.put_into(self.facts(fixture))
            return self.planner.evaluate(self.checkout.complete(facts), trace)
        except InputError as error:
            raise located(error, where) from None


def located(error: InputError, where: str) -> InputError:
    """Return an error that starts with the place of the fixture that caused it, if it has one."""
    if not where:
        return InputError(str(error))
    return InputError(f"{where}: {error}")


def _checkout_root(rules: Program) -> Path:
    """Return the repository's root, as a real run has it, unless the current folder has files that the pack reads."""
    read_by_pack = [WORKFLOW_FOLDER] + [value.file for value in rules.checkout.values()]
    repository = enclosing_repository(Path())
    if repository is None or any(os.path.exists(name) for name in read_by_pack):
        return Path()
    return Path(os.path.relpath(repository))


def in_main_workflow(fixture: Fixture, started: list[str]) -> Fixture:
    """Return the fixture as a run of the first of the workflows that its event starts."""
    if not started:
        return fixture
    return fixture.model_copy(update={"workflow": started[0]})


def other_workflows_note(event: str, started: list[str]) -> str:
    """Return a sentence that names the workflows which were not planned, or empty text if there are none."""
    if len(started) < 2:
        return ""
    main, *others = started
    verb = "can also start" if event == "workflow_dispatch" else "also starts"
    return f"This is the plan of {main}. A {event} {verb} {', '.join(others)}; choose with --workflow."
