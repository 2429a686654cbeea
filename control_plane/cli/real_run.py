"""Plans a real run. The plan is first made with no proof; what it could use is then gathered, and it is made again."""

from dataclasses import dataclass, replace

from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError, InputError, ServiceError
from control_plane.gather.checkout.event_reads import UnknownReads
from control_plane.gather.event.actions import ActionsRun, read_run
from control_plane.gather.event.event_use import EventUse
from control_plane.gather.history.callers import built_commit
from control_plane.gather.history.chosen_baseline import copies_callers_sources, with_chosen_baseline
from control_plane.gather.history.earlier_pushes import Answerable, answers_for_earlier_pushes, with_earlier_pushes
from control_plane.gather.history.evidence import could_use_evidence, with_evidence
from control_plane.gather.history.history import History
from control_plane.gather.history.key_facts import gather_key_facts, setup_job_pattern
from control_plane.gather.history.record_name import plan_digest
from control_plane.gather.history.twins import DEFAULT_GATE_NAME, Twins
from control_plane.model.digests import digest_of
from control_plane.model.evidence import EarlierRun, Ledger, RunRole, Work
from control_plane.model.facts import FORCE_LABEL, PULL_REQUEST_EVENTS
from control_plane.model.program import Program
from control_plane.model.states import SavingMode
from control_plane.planning.optimize.push_base import loses_work
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.settings import call_of
from control_plane.planning.work_keys import may_use_proof


@dataclass(frozen=True, kw_only=True)
class PlannedRun:
    """A real run's plan, and what the run does about it."""

    evaluation: Evaluation
    answerable: Answerable
    role: RunRole
    work: Work
    twin: EarlierRun | None = None
    why_not_idle: str = ""  # Set only if the run's event could have left it idle.
    is_new_work: bool
    is_newest: bool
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
    evaluation = planner.evaluate(real.facts)
    if real.has_stale_labels:
        _refuse_stale_labels(planner, evaluation)

    answerable = Answerable(facts=real.facts)
    if environment.token:
        setup_job = setup_job_pattern(evaluation, real.checkout, environment)
        evaluation = planner.evaluate(real.facts.changing(setup_job=setup_job))
        if answers_for_earlier_pushes(evaluation):
            answerable = with_earlier_pushes(planner, evaluation, real, history)
            evaluation = planner.evaluate(answerable.facts)

    event_use = EventUse(evaluation.facts, real.checkout.root, environment)
    is_new_work = _is_new_work(planner, real, evaluation) or event_use.may_read_labels()
    run = PlannedRun(
        evaluation=evaluation,
        answerable=answerable,
        role=RunRole.WORKS if is_new_work else RunRole.UNCHANGED,
        work=Work(plan=plan_digest(evaluation.fingerprint, real.payload, environment)),
        is_new_work=is_new_work,
        is_newest=False,
        withheld=real.withheld,
    )
    if environment.shadow_outputs:
        run = replace(run, role=RunRole.SHADOW)
    else:
        run = _with_twin(run, real, event_use, environment)
    if run.twin or not environment.token:
        return run

    evaluation = _with_proofs(planner, evaluation, real, event_use, history, environment)
    # This is asked last, since a newer event may come while the run plans.
    return replace(run, evaluation=evaluation, is_newest=bool(environment.records_folder) and real.is_newest())


def _with_proofs(
    planner: Planner,
    evaluation: Evaluation,
    real: ActionsRun,
    event_use: EventUse,
    history: History,
    environment: Environment,
) -> Evaluation:
    """Plan the run again with its keys, and then with what earlier runs prove."""
    if copies_callers_sources(evaluation):
        commit = built_commit(call_of(planner.program, evaluation.facts), environment)
        evaluation = planner.evaluate(with_chosen_baseline(evaluation, real, history, commit))

    keeps_record = bool(environment.records_folder)
    policy = evaluation.outline.policy
    skips_passed = any(setting.mode is SavingMode.APPLY for setting in policy.skip_passed.values())
    has_use_for_keys = keeps_record or skips_passed or policy.reuse.automatic
    if not has_use_for_keys or not may_use_proof(evaluation.facts, evaluation.change):
        return evaluation

    key_facts = gather_key_facts(planner, evaluation, real.checkout, event_use, environment)
    evaluation = planner.evaluate(evaluation.facts.changing(key_facts=key_facts))
    if not could_use_evidence(evaluation, keeps_record=keeps_record):
        return evaluation
    return planner.evaluate(with_evidence(planner, evaluation, real, history))


def _with_twin(run: PlannedRun, real: ActionsRun, event_use: EventUse, environment: Environment) -> PlannedRun:
    """Identify the run's work in full, and look for a twin if the event brings no new code. In doubt, there is none."""
    can_compare_runs = environment.token and environment.records_folder
    facts = run.evaluation.facts
    if facts.event not in PULL_REQUEST_EVENTS or not can_compare_runs or facts.pr_state != "open":
        return run

    is_forced = run.evaluation.outline.policy.is_forced
    may_be_idle = real.payload.may_be_idle and not environment.is_rerun
    try:
        # A run that is forced does all of the plan, and another may have left out what had passed.
        work = Work(plan=run.work.plan, event=digest_of([event_use.digest(), is_forced]))
    except UnknownReads as error:
        reason = f"what its jobs read from the event cannot be told, because {error}"
        return replace(run, why_not_idle=reason if may_be_idle else "")

    run = replace(run, work=work)
    if not may_be_idle or (is_forced and real.toggled_label == FORCE_LABEL):
        return run
    try:
        twins = Twins(real.payload, environment, setup_job=facts.setup_job, gate_job=DEFAULT_GATE_NAME)
        return replace(run, twin=twins.find(work), role=RunRole.IDLE)
    except ControlPlaneError as error:
        return replace(run, why_not_idle=str(error))


def _is_new_work(planner: Planner, real: ActionsRun, evaluation: Evaluation) -> bool:
    """Tell whether the plan is new. It is not if a label's coming or going started the run, and changed nothing."""
    if real.toggled_label in ("", FORCE_LABEL):
        return True
    labels_before = set(evaluation.facts.labels).symmetric_difference([real.toggled_label])
    try:
        before = planner.evaluate(evaluation.facts.changing(labels=list(labels_before)))
    except InputError:
        return True
    return before.fingerprint != evaluation.fingerprint


def _refuse_stale_labels(planner: Planner, evaluation: Evaluation) -> None:
    """Refuse a re-run that would do less because of a label or a draft state which may be gone."""
    try:
        without = planner.evaluate(evaluation.facts.changing(labels=[], draft=False))
    except InputError:
        return
    if loses_work(without.outline, evaluation.outline):
        cause = "its first attempt's labels or draft state would leave work out, and may have changed since"
        raise ServiceError(f"this re-run cannot be planned: {cause}. Give the step GITHUB_TOKEN, or start a new run.")
