"""The phase that decides about the run as a whole: is it refused or skipped, and may it prune and reuse?"""

from collections.abc import Iterable
from enum import StrEnum
from typing import TypeVar

from control_plane.errors import InputError, unknown
from control_plane.model import reasons
from control_plane.model.expressions import PLATFORM, RUN, Ref, Rule, Table
from control_plane.model.given import input_slot
from control_plane.model.location import NOWHERE, Location
from control_plane.model.phases import Context, Decision, Policy, ReuseSettings, Targets
from control_plane.model.program import Notice, Program, Reuse
from control_plane.model.reasons import because
from control_plane.model.states import Action, PruningMode, ReuseMode
from control_plane.model.trace import Trace
from control_plane.model.values import as_list, text
from control_plane.planning.evaluate.scope import Scope, Scopes

Mode = TypeVar("Mode", bound=StrEnum)


def read_policy(program: Program, context: Context, targets: Targets, trace: Trace | None) -> Policy:
    scopes = Scopes(program, context, targets.selected, trace)
    run = scopes.run
    raise_notices([notice for notice in program.notices if notice.is_error], scopes, targets)
    reuse = (
        _reuse(program.reuse, run)
        if program.reuse
        else ReuseSettings(mode=ReuseMode.OFF, why=because(reasons.NO_REUSE))
    )
    pruning, pruning_at = PruningMode.OFF, NOWHERE
    if program.pruning:
        pruning, pruning_at = _mode(run, program.pruning, Location(keys=("pruning",)), PruningMode)
    skip = next((skip for skip in program.skips if run.applies(skip.rule, if_in_doubt=False)), None)
    decision = Decision(action=Action.SKIP, reason=run.reason(skip.rule), at=skip.rule.at) if skip else None
    opt_ins = context.settings.labels.opt_ins
    if skip and decision and opt_ins and not _leaves_it_to_another_workflow(program, context, skip.rule):
        scopes.warnings.append(f"everything is skipped ({decision.reason}), which overrides {', '.join(opt_ins)}")
    return Policy(
        skip=decision,
        fails_gate=bool(skip and skip.fails_gate),
        pruning=pruning,
        pruning_at=pruning_at,
        reuse=reuse,
        warnings=scopes.warned(),
    )


def _leaves_it_to_another_workflow(program: Program, context: Context, rule: Rule) -> bool:
    """Tell whether a skip is this workflow's alone, while the event starts another that the labels can be meant for."""
    workflow = context.settings.workflow
    if not program.started_beside(workflow, text(context.values["event"])):
        return False
    particular = {"workflow", *map(input_slot, program.workflows[workflow].inputs)}
    slots = [test.slot for test in rule.tests()]
    return any(slot in particular or program.facts[slot].reads & particular for slot in slots)


def raise_notices(notices: Iterable[Notice], scopes: Scopes, targets: Targets) -> None:
    """Tries each warning or error for the run, for each of its platforms, or for each of their targets."""
    for notice in notices:
        if notice.level == RUN:
            places = [("", "")]
        elif notice.level == PLATFORM:
            places = [(platform, "") for platform in targets.platforms]
        else:
            places = [(platform, target) for platform, own in targets.selected.items() for target in own]
        for place in places:
            raise_notice(notice, scopes.at(*place))


def raise_notice(notice: Notice, scope: Scope) -> None:
    # A warning removes no work, and may be about the doubt itself.
    if scope.applies(notice.rule, if_in_doubt=False if notice.is_error else None):
        if notice.is_error:
            raise InputError(str(scope.reason(notice.rule)))
        scope.scopes.warnings.append(str(scope.reason(notice.rule)))


def _mode(run: Scope, table: Table, key: Location, modes: type[Mode]) -> tuple[Mode, Location]:
    mode, rule = text(run.table(table) or ""), run.deciding_rule(table)
    if mode not in list(modes):
        raise InputError(f"{key}: {unknown('mode', mode, [str(own) for own in modes])}")
    return modes(mode), (rule and rule.at) or key


def _reuse(reuse: Reuse, run: Scope) -> ReuseSettings:
    mode, at = _mode(run, reuse.mode, Location(keys=("reuse", "mode")), ReuseMode)
    why = run.reason(run.deciding_rule(reuse.mode))
    values = {key: "" if (value := run.table(table)) is None else value for key, table in reuse.settings.items()}
    stages, rebuild = as_list(values.pop("stages")), as_list(values.pop("rebuild", ""))
    texts = {key: text(value) for key, value in values.items()}
    if mode == "off":
        if stages:
            run.scopes.warnings.append(f"the prebuilt stages are ignored and built anew: {why}")
        stages, texts["run_id"] = (), ""
    elif stages and not _is_number(texts["run_id"]):
        given = reuse.settings["run_id"][0].value
        source = run.scopes.facts[given.slot].name.upper() if isinstance(given, Ref) else "reuse.run_id"
        raise InputError(f"prebuilt stages need a run to copy from; set {source} to its numeric id")
    limits = {key: texts.pop(key) for key in ("max_age_hours", "commit_history")}
    if not all(map(_is_number, limits.values())):
        raise InputError("reuse.max_age_hours and reuse.commit_history must be whole numbers")
    return ReuseSettings(
        mode=mode,
        why=why,
        at=at,
        stages=stages,
        rebuild=rebuild,
        max_age_hours=int(limits["max_age_hours"]),
        commit_history=int(limits["commit_history"]),
        **texts,
    )


def _is_number(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) <= 100
