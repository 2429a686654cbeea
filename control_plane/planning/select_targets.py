"""The phase that chooses the targets of each platform."""

from collections.abc import Iterator
from dataclasses import replace

from control_plane.errors import InputError, unknown
from control_plane.model import reasons
from control_plane.model.catalog import TARGETS
from control_plane.model.expressions import Rule
from control_plane.model.given import input_slot
from control_plane.model.location import ALL_LABELS, Location
from control_plane.model.phases import Context, Settings, TargetChoice, Targets
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because
from control_plane.model.trace import Trace
from control_plane.model.values import as_list, text
from control_plane.planning.evaluate.scope import Scopes


def select_targets(program: Program, context: Context, trace: Trace | None) -> Targets:
    scopes, settings = Scopes(program, context, trace=trace), context.settings
    choices = [choice for platform in program.platforms for choice in _choose(scopes, settings, platform)]
    selected = {p: tuple(c.target for c in choices if c.selected and c.platform == p) for p in program.platforms}
    platforms = tuple(p for p in program.platforms if selected[p] or not settings.catalogs[TARGETS].records)
    return Targets(choices=tuple(choices), selected=selected, platforms=platforms, warnings=scopes.warned())


def report_targets(program: Program, context: Context, targets: Targets, trace: Trace | None) -> Targets:
    """For a run that is not skipped: adds the facts that the pack reports, and warns of choices that did nothing."""
    scopes = Scopes(program, context, targets.selected, trace)
    choices = tuple(_with_report(scopes, choice) if choice.selected else choice for choice in targets.choices)
    warnings = (*targets.warnings, *scopes.warned(), *_idle_choices(program, context.settings, targets))
    return replace(targets, choices=choices, warnings=warnings)


def replacing_input(program: Program, settings: Settings, platform: str) -> str:
    """The input that names this platform's targets in place of the default ones, if one is set."""
    for name, setting in program.inputs.items():
        names_targets = setting.catalog == TARGETS and setting.type == "list" and not setting.catalog_key
        if names_targets and name in settings.given_inputs and setting.platform in ("", platform):
            return name
    return ""


def _choose(scopes: Scopes, settings: Settings, platform: str) -> list[TargetChoice]:
    selection = scopes.program.selection
    chosen: dict[str, TargetChoice] = {}
    for target, reason, at in _candidates(scopes, settings, platform, chosen):
        chosen.setdefault(
            target,
            TargetChoice(
                platform=platform,
                target=target,
                name=settings.names.name(target, platform),
                selected=True,
                reason=reason,
                at=at,
            ),
        )
    for target, choice in chosen.items():
        scope = scopes.at(platform, target)
        if rule := scope.first(selection.drop, if_in_doubt=False):
            chosen[target] = replace(choice, selected=False, reason=scope.reason(rule), at=rule.at)
    if len({choice.name for choice in chosen.values()}) < len(chosen):
        raise InputError(f"Two {platform} targets have the same {selection.names[0]}. Rename one.")
    return list(chosen.values())


def _candidates(
    scopes: Scopes, settings: Settings, platform: str, chosen: dict[str, TargetChoice]
) -> Iterator[tuple[str, Reason, Location]]:
    """In order: an input's targets or the default ones, then those that rules add, then those that labels add."""
    selection, catalog = scopes.program.selection, settings.catalogs[TARGETS]
    present = catalog.on(platform)
    unnamed = [target for target in present if not catalog.records[target].only_when_named]

    def by_rules(rules: tuple[Rule, ...]) -> Iterator[tuple[str, Reason, Location]]:
        for target in unnamed if rules else ():
            scope = scopes.at(platform, target)
            rule = None if target in chosen else scope.first(rules, if_in_doubt=True)
            if rule:
                yield target, scope.reason(rule), rule.at

    if name := replacing_input(scopes.program, settings, platform):
        named = (target for target in as_list(settings.values[input_slot(name)]) if target in present)
        yield from ((target, because(reasons.INPUT, name.upper()), scopes.program.inputs[name].at) for target in named)
    elif selection.default is None:
        yield from ((t, because(reasons.EVERY_TARGET, selection.noun), Location(keys=("targets", t))) for t in unnamed)
    else:
        yield from by_rules(selection.default)
    yield from by_rules(selection.add)
    # Sorted by target, so that a second spelling of a label changes nothing.
    for (target, own), label in sorted(settings.labels.added.items()):
        if own == platform:
            yield target, because(reasons.LABEL, label), ALL_LABELS


def _with_report(scopes: Scopes, choice: TargetChoice) -> TargetChoice:
    scope, report = scopes.at(choice.platform, choice.target), scopes.program.selection.report
    tables = {name: scopes.facts[slot].table for name, slot in report.items()}
    return replace(
        choice,
        facts={name: text(scope[slot]) for name, slot in report.items()},
        reasons={name: scope.reason(scope.deciding_rule(table)) for name, table in tables.items() if table},
    )


def _idle_choices(program: Program, settings: Settings, targets: Targets) -> Iterator[str]:
    noun = program.selection.noun
    built = {choice.target for choice in targets.choices if choice.selected}
    for choice in targets.choices:
        if choice.target not in built and (label := settings.labels.added.get((choice.target, choice.platform))):
            yield f"label {label} has no effect on {choice.platform}: {choice.reason}"
    known = {*program.targets.records, *(choice.target for choice in targets.choices)}
    for target in (target for target in settings.catalogs[TARGETS].records if target not in known):
        hint = unknown(noun, target, program.targets.records)
        yield f"the overrides add a {noun} that this run does not select: {hint}"
    if not targets.platforms:
        causes = "; ".join(list(dict.fromkeys(str(choice.reason) for choice in targets.choices))[:3])
        yield f"no {noun} is selected, so none is built: {causes or 'name one in an input'}"
