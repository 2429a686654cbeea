"""The phase that decides about the run as a whole: is it refused or skipped, and may it prune and reuse?"""

from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from control_plane.errors import InputError, clip, unknown
from control_plane.model import reasons
from control_plane.model.expressions import Ref, Rule, Table
from control_plane.model.facts import FORCE_LABEL
from control_plane.model.given import input_slot
from control_plane.model.location import NOWHERE, Location
from control_plane.model.phases import Context, Decision, Policy, ReuseSettings, SkipPassed, Targets
from control_plane.model.program import Program, Reuse, Skip
from control_plane.model.reasons import because
from control_plane.model.states import Action, ReuseMode, SavingMode
from control_plane.model.trace import Trace
from control_plane.model.values import Value, as_list, text
from control_plane.planning.evaluate.notices import raise_notices
from control_plane.planning.evaluate.scope import Scope, Scopes

Mode = TypeVar("Mode", bound=StrEnum)

_PRUNING_KEY = Location(keys=("pruning",))
_SKIP_PASSED_KEY = Location(keys=("skip_passed",))
_BATCH_PUSHES_KEY = Location(keys=("batch_pushes",))
_SEVERAL_RUNS_KEY = Location(keys=("reuse", "several_runs"))
MAX_WAIT_MINUTES = 350  # GitHub's own runners end a job after 360.
_REUSE_MODE_KEY = Location(keys=("reuse", "mode"))


def read_policy(program: Program, context: Context, targets: Targets, trace: Trace | None) -> Policy:
    """Raise the pack's errors, and evaluate its `reuse`, `pruning` and `skip`."""
    scopes = Scopes(program, context, targets.selected, trace)
    run = scopes.run
    errors = [notice for notice in program.notices if notice.is_error]
    raise_notices(errors, scopes, targets)

    reuse = _reuse_settings(program.reuse, run)

    pruning = SavingMode.OFF
    pruning_at = NOWHERE
    if program.pruning:
        pruning = _mode(run, program.pruning, SavingMode, _PRUNING_KEY)
        pruning_at = _location(run.deciding_rule(program.pruning), _PRUNING_KEY)

    is_forced = FORCE_LABEL in context.settings.labels.names
    if is_forced:
        pruning = SavingMode.OFF

    skip = _first_skip(program, run)
    decision = None
    if skip:
        decision = Decision(action=Action.SKIP, reason=run.reason(skip.rule), at=skip.rule.at)
        opt_ins = context.settings.labels.opt_ins
        if opt_ins and not _leaves_it_to_another_workflow(program, context, skip.rule):
            scopes.warnings.append(because(reasons.SKIP_OVERRIDES_LABELS, decision.reason, opt_ins))

    return Policy(
        skip=decision,
        fails_gate=bool(skip and skip.fails_gate),
        pruning=pruning,
        pruning_at=pruning_at,
        reuse=reuse,
        skip_passed=_skip_passed(program, run),
        is_forced=is_forced,
        batches_pushes=_is_yes(run, program.batch_pushes, _BATCH_PUSHES_KEY),
        warnings=scopes.warned(),
    )


def after_pull_request(policy: Policy, state: str) -> Policy:
    """Return the policy for an event of a pull request that is closed or merged, which has nothing left to test."""
    skip = Decision(action=Action.SKIP, reason=because(reasons.PULL_REQUEST_ENDED, state), at=NOWHERE)
    # One that is only closed can be reopened, and must not look tested then.
    return replace(policy, skip=skip, fails_gate=state != "merged", warnings=())


def _skip_passed(program: Program, run: Scope) -> dict[str, SkipPassed]:
    """Return what `skip_passed` says of each job group."""
    of_pack = SkipPassed(mode=SavingMode.REPORT, at=_SKIP_PASSED_KEY)
    if program.skip_passed:
        of_pack = _read_skip_passed(run, program.skip_passed, _SKIP_PASSED_KEY)

    settings = {}
    for group, job in program.jobs.items():
        settings[group] = of_pack
        if job.skip_passed:
            own = _read_skip_passed(run, job.skip_passed, job.at.child("skip_passed"))
            settings[group] = replace(own, is_own=True)
    return settings


def _read_skip_passed(run: Scope, table: Table, key: Location) -> SkipPassed:
    mode = SavingMode.APPLY if _is_yes(run, table, key) else SavingMode.OFF
    return SkipPassed(mode=mode, at=_location(run.deciding_rule(table), key))


def _is_yes(run: Scope, table: Table, key: Location) -> bool:
    return _as_yes_or_no(run.table(table), key)


def _as_yes_or_no(value: Value | None, key: Location) -> bool:
    word = text(value or False)
    if word not in ("true", "false"):
        raise InputError(f"{key}: it must be true or false, not {clip(word, 80)!r}")
    return word == "true"


def _first_skip(program: Program, run: Scope) -> Skip | None:
    for skip in program.skips:
        if run.applies(skip.rule, if_in_doubt=False):
            return skip
    return None


def _leaves_it_to_another_workflow(program: Program, context: Context, rule: Rule) -> bool:
    """Tell whether a skip is this workflow's alone, while the event starts another that the labels can be meant for."""
    workflow = context.settings.workflow
    if not program.started_beside(workflow, text(context.values["event"])):
        return False
    of_this_workflow = {"workflow", *map(input_slot, program.workflows[workflow].inputs)}
    for test in rule.tests():
        if test.slot in of_this_workflow or program.facts[test.slot].reads & of_this_workflow:
            return True
    return False


def _mode(run: Scope, table: Table, modes: type[Mode], key: Location) -> Mode:
    word = text(run.table(table) or "")
    try:
        return modes(word)
    except ValueError:
        raise InputError(f"{key}: {unknown('mode', word, [str(mode) for mode in modes])}") from None


def _location(rule: Rule | None, key: Location) -> Location:
    """Return where a rule is written or, if no rule decided, the key that holds the value."""
    if rule and rule.at:
        return rule.at
    return key


def _reuse_settings(reuse: Reuse | None, run: Scope) -> ReuseSettings:
    if reuse is None:
        return ReuseSettings(mode=ReuseMode.OFF, why=because(reasons.NO_REUSE))
    mode = _mode(run, reuse.mode, ReuseMode, _REUSE_MODE_KEY)
    rule = run.deciding_rule(reuse.mode)
    why = run.reason(rule)

    values: dict[str, Value] = {}
    for key, table in reuse.settings.items():
        value = run.table(table)
        values[key] = "" if value is None else value
    stages = as_list(values.pop("stages"))
    rebuild = as_list(values.pop("rebuild", ""))
    run_id = text(values.pop("run_id"))
    max_age_hours = text(values.pop("max_age_hours"))
    commit_history = text(values.pop("commit_history"))
    several_runs = _as_yes_or_no(values.pop("several_runs"), _SEVERAL_RUNS_KEY)
    wait_minutes = text(values.pop("wait_minutes")) or "0"

    if mode is ReuseMode.OFF:
        if stages:
            run.scopes.warnings.append(because(reasons.PREBUILT_IGNORED, why))
        stages = ()
        run_id = ""
    if stages and not _is_number(run_id):
        source = _source_of_run_id(reuse, run)
        raise InputError(f"prebuilt stages need a run to copy from; set {source} to its numeric id")
    if not _is_number(max_age_hours) or not _is_number(commit_history):
        raise InputError("reuse.max_age_hours and reuse.commit_history must be whole numbers")
    if not _is_number(wait_minutes) or int(wait_minutes) > MAX_WAIT_MINUTES:
        limit = f"a whole number up to {MAX_WAIT_MINUTES}, since GitHub ends a job after six hours"
        raise InputError(f"reuse.wait_minutes is {clip(wait_minutes, 20)}; make it {limit}")

    return ReuseSettings(
        mode=mode,
        why=why,
        at=_location(rule, _REUSE_MODE_KEY),
        stages=stages,
        rebuild=rebuild,
        run_id=run_id,
        max_age_hours=int(max_age_hours),
        commit_history=int(commit_history),
        several_runs=several_runs,
        wait_minutes=int(wait_minutes),
        **{key: text(value) for key, value in values.items()},
    )


def _source_of_run_id(reuse: Reuse, run: Scope) -> str:
    """Name what a user sets to choose a baseline: an input's variable, or else the pack's key."""
    written = reuse.settings["run_id"][0].value
    if isinstance(written, Ref):
        return run.scopes.facts[written.slot].name.upper()
    return "reuse.run_id"


def _is_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) <= 100
