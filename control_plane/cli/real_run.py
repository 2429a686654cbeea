"""Plans a real run. The plan is first made with no proof; what it could use is then gathered, and it is made again."""

from dataclasses import dataclass

from control_plane.common.environment import Environment
from control_plane.gather.event.actions import ActionsRun, read_run
from control_plane.gather.event.event_use import EventUse
from control_plane.gather.event.label_effects import LabelEffects
from control_plane.gather.history.callers import built_commit
from control_plane.gather.history.chosen_baseline import copies_callers_sources, with_chosen_baseline
from control_plane.gather.history.earlier_pushes import Answerable, answers_for_earlier_pushes, with_earlier_pushes
from control_plane.gather.history.evidence import could_use_evidence, with_evidence
from control_plane.gather.history.history import History
from control_plane.gather.history.idleness import Idleness, find_idleness
from control_plane.gather.history.key_facts import gather_key_facts
from control_plane.gather.payload.read import is_called_workflow
from control_plane.model.evidence import Ledger, RunRole
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.program import Program
from control_plane.model.states import SavingMode
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.settings import call_of
from control_plane.planning.work_keys import may_use_proof

_NO_TOKEN = "skip_passed leaves nothing out, because earlier runs cannot be read; give the step GITHUB_TOKEN"
_NO_RECORD = (
    "this step keeps no run record, so skip_passed can leave out nothing that passes here; "
    "plan with the control-plane Action, which uploads one unless its input `record` is false"
)


@dataclass(frozen=True, kw_only=True)
class PlannedRun:
    """A real run's plan, and what the run does about it."""

    evaluation: Evaluation
    answerable: Answerable
    idleness: Idleness
    role: RunRole
    is_new_work: bool
    is_newest: bool  # Its jobs may cancel those of its pull request's other runs.
    withheld: dict[str, str]  # The true values of the inputs that have a stand-in.

    def ledger(self) -> Ledger:
        """Return what later runs take from this run's record."""
        of_push = {"answers_since": self.answerable.since, "possible_rows": list(self.answerable.possible_rows)}
        return self.evaluation.ledger.model_copy(update=of_push)


def plan_real_run(rules: Program, environment: Environment) -> PlannedRun:
    """Gather the running workflow's facts, and plan it."""
    planner = Planner(rules)
    real = read_run(rules, environment)
    history = History(real.facts, environment)
    event_use = EventUse(real.facts, real.checkout.root, environment)
    evaluation = planner.evaluate(real.facts)

    answerable = Answerable(facts=real.facts)
    if environment.token and answers_for_earlier_pushes(evaluation):
        answerable = with_earlier_pushes(planner, evaluation, real, history, environment)
    if answerable.facts is not real.facts:
        evaluation = planner.evaluate(answerable.facts)

    labels = LabelEffects(planner, evaluation, real, event_use)
    if real.has_stale_labels:
        labels.refuse_if_they_take_work_away()
    is_new_work = labels.is_new_work()

    idleness = find_idleness(evaluation, real.payload, event_use, environment)
    is_newest = False
    if idleness.twin is None:
        evaluation = _with_proofs(planner, evaluation, real, event_use, history, environment)
        # This is asked last, since a newer event may come while the run plans.
        is_newest = _could_be_newest(real, environment) and labels.is_newest()

    return PlannedRun(
        evaluation=evaluation,
        answerable=answerable,
        idleness=idleness,
        role=_role(idleness, environment, is_new_work=is_new_work),
        is_new_work=is_new_work,
        is_newest=is_newest,
        withheld=real.withheld,
    )


def _role(idleness: Idleness, environment: Environment, *, is_new_work: bool) -> RunRole:
    if environment.shadow_outputs:
        return RunRole.SHADOW
    if idleness.twin:
        return RunRole.IDLE
    if is_new_work:
        return RunRole.WORKS
    return RunRole.UNCHANGED


def _could_be_newest(real: ActionsRun, environment: Environment) -> bool:
    """Tell whether `newest_run` is worth a request. It is for an open pull request's first attempt under the Action."""
    is_open_pull_request = real.facts.event in PULL_REQUEST_EVENTS and real.facts.pr_state == "open"
    has_outputs_of_action = bool(environment.records_folder) and not environment.shadow_outputs
    return is_open_pull_request and has_outputs_of_action and not environment.is_rerun


def _with_proofs(
    planner: Planner,
    evaluation: Evaluation,
    real: ActionsRun,
    event_use: EventUse,
    history: History,
    environment: Environment,
) -> Evaluation:
    """Plan the run again with its keys, and then with what earlier runs prove."""
    if environment.token and copies_callers_sources(evaluation):
        commit = built_commit(call_of(planner.program, evaluation.facts), environment)
        evaluation = planner.evaluate(with_chosen_baseline(evaluation, real, history, commit))

    facts = evaluation.facts
    if facts.pr_state != "open" or not may_use_proof(facts, evaluation.change):
        return evaluation

    policy = evaluation.outline.policy
    skips_passed = any(setting.mode is SavingMode.APPLY for setting in policy.skip_passed.values())
    if not environment.token:
        if skips_passed:
            return planner.evaluate(facts.changing(warnings=[*facts.warnings, _NO_TOKEN]))
        return evaluation

    keeps_record = bool(environment.records_folder)
    if not (keeps_record or skips_passed or policy.reuse.automatic):
        return evaluation
    if skips_passed and not keeps_record and not is_called_workflow(environment):
        facts = facts.changing(warnings=[*facts.warnings, _NO_RECORD])

    key_facts = gather_key_facts(planner, evaluation, real.checkout, event_use, environment)
    evaluation = planner.evaluate(facts.changing(key_facts=key_facts))
    if not could_use_evidence(evaluation, keeps_record=keeps_record):
        return evaluation
    return planner.evaluate(with_evidence(planner, evaluation, real, history))
