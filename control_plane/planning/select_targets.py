"""The phase that chooses the targets of each platform."""

from dataclasses import replace

from control_plane.errors import InputError, unknown
from control_plane.model import reasons
from control_plane.model.catalog import TARGETS
from control_plane.model.digests import digest_of
from control_plane.model.expressions import Rule
from control_plane.model.given import input_slot
from control_plane.model.location import ALL_LABELS, Location
from control_plane.model.phases import Context, Settings, TargetChoice, Targets
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because, joined
from control_plane.model.trace import Trace
from control_plane.model.values import as_list, text
from control_plane.planning.evaluate.scope import Scopes

_MAX_CAUSES = 3  # In the warning that no target is selected.


def select_targets(program: Program, context: Context, trace: Trace | None) -> Targets:
    """Choose each platform's targets, and keep those that a rule dropped for the plan to show."""
    scopes = Scopes(program, context, trace=trace)
    choices: list[TargetChoice] = []
    selected = {}
    identities = {}
    for platform in program.platforms:
        own_choices = _PlatformChoice(scopes, context.settings, platform).choose()
        choices += own_choices
        selected[platform] = tuple(choice.target for choice in own_choices if choice.selected)
        identities[platform] = {
            name: _identity(program, context.settings, name, platform) for name in selected[platform]
        }

    platforms = program.platforms
    if context.settings.catalogs[TARGETS].entries:
        platforms = tuple(platform for platform in platforms if selected[platform])
    return Targets(
        choices=tuple(choices),
        selected=selected,
        identities=identities,
        platforms=platforms,
        warnings=scopes.warned(),
    )


def _identity(program: Program, settings: Settings, target: str, platform: str) -> str:
    """Hash the other names that a target goes by on a platform."""
    catalog = settings.catalogs[TARGETS]
    names = [text(catalog.value(target, key, platform)) for key in program.selection.names if key]
    return digest_of(names)[:8]


def report_targets(program: Program, context: Context, targets: Targets, trace: Trace | None) -> Targets:
    """Add the facts that the pack reports for each target, and warn of choices that did nothing."""
    scopes = Scopes(program, context, targets.selected, trace)
    choices = tuple(_with_report(scopes, choice) for choice in targets.choices)
    warnings = (
        *targets.warnings,
        *scopes.warned(),
        *_warn_of_labels_for_dropped_targets(context.settings, targets),
        *_warn_of_unselected_overrides(program, context.settings, targets),
        *_warn_of_no_target(program, targets),
    )
    return replace(targets, choices=choices, warnings=warnings)


def replacing_input(program: Program, settings: Settings, platform: str) -> str:
    """Return the input that names this platform's targets in place of the default ones, if one is set."""
    for name, setting in program.inputs.items():
        if setting.lists_targets and name in settings.given_inputs and setting.platform in ("", platform):
            return name
    return ""


class _PlatformChoice:
    """Chooses the targets of one platform. A target keeps the first reason for which it is taken."""

    def __init__(self, scopes: Scopes, settings: Settings, platform: str) -> None:
        self._scopes = scopes
        self._settings = settings
        self._platform = platform
        self._selection = scopes.program.selection
        catalog = settings.catalogs[TARGETS]
        self._present = catalog.on(platform)
        self._open_to_rules = [target for target in self._present if not catalog.entries[target].only_when_named]
        self._chosen: dict[str, TargetChoice] = {}

    def choose(self) -> list[TargetChoice]:
        """Return the targets that were taken, each marked as selected unless a rule then dropped it."""
        self._take_named_or_default()
        self._take_by_rules(self._selection.add)
        self._take_by_labels()
        choices = [self._unless_dropped(choice) for choice in self._chosen.values()]
        if len({choice.name for choice in choices}) < len(choices):
            raise InputError(f"Two {self._platform} targets have the same {self._selection.names[0]}. Rename one.")
        return choices

    def _take(self, target: str, reason: Reason, at: Location) -> None:
        if target in self._chosen:
            return
        name = self._settings.names.name(target, self._platform)
        self._chosen[target] = TargetChoice(
            platform=self._platform, target=target, name=name, selected=True, reason=reason, at=at
        )

    def _take_named_or_default(self) -> None:
        program = self._scopes.program
        input_name = replacing_input(program, self._settings, self._platform)
        if input_name:
            for target in as_list(self._settings.values[input_slot(input_name)]):
                if target in self._present:
                    self._take(target, because(reasons.INPUT, input_name.upper()), program.inputs[input_name].at)
        elif self._selection.default is None:
            for target in self._open_to_rules:
                reason = because(reasons.EVERY_TARGET, self._selection.noun)
                self._take(target, reason, Location(keys=(TARGETS, target)))
        else:
            self._take_by_rules(self._selection.default)

    def _take_by_rules(self, rules: tuple[Rule, ...]) -> None:
        for target in self._open_to_rules:
            if target in self._chosen:
                continue
            scope = self._scopes.at(self._platform, target)
            rule = scope.first(rules, if_in_doubt=True)
            if rule:
                self._take(target, scope.reason(rule), rule.at)

    def _take_by_labels(self) -> None:
        # Sorted by target, so that a second spelling of a label changes nothing.
        for (target, platform), label in sorted(self._settings.labels.added.items()):
            if platform == self._platform:
                self._take(target, because(reasons.LABEL, label), ALL_LABELS)

    def _unless_dropped(self, choice: TargetChoice) -> TargetChoice:
        scope = self._scopes.at(self._platform, choice.target)
        rule = scope.first(self._selection.drop, if_in_doubt=False)
        if rule is None:
            return choice
        return replace(choice, selected=False, reason=scope.reason(rule), at=rule.at)


def _with_report(scopes: Scopes, choice: TargetChoice) -> TargetChoice:
    if not choice.selected:
        return choice
    scope = scopes.at(choice.platform, choice.target)
    facts = {}
    fact_reasons = {}
    for name, slot in scopes.program.selection.report.items():
        facts[name] = text(scope[slot])
        table = scopes.facts[slot].table
        if table:
            fact_reasons[name] = scope.reason(scope.deciding_rule(table))
    return replace(choice, facts=facts, reasons=fact_reasons)


def _warn_of_labels_for_dropped_targets(settings: Settings, targets: Targets) -> list[Reason]:
    built = {choice.target for choice in targets.choices if choice.selected}
    warnings = []
    for choice in targets.choices:
        label = settings.labels.added.get((choice.target, choice.platform))
        if label and choice.target not in built:
            warnings.append(because(reasons.LABEL_FOR_DROPPED_TARGET, label, choice.platform, choice.reason))
    return warnings


def _warn_of_unselected_overrides(program: Program, settings: Settings, targets: Targets) -> list[Reason]:
    noun = program.selection.noun
    chosen = {choice.target for choice in targets.choices}
    warnings = []
    for target in settings.catalogs[TARGETS].entries:
        if target not in program.targets.entries and target not in chosen:
            hint = unknown(noun, target, program.targets.entries)
            warnings.append(because(reasons.OVERRIDE_NOT_SELECTED, noun, hint))
    return warnings


def _warn_of_no_target(program: Program, targets: Targets) -> list[Reason]:
    if targets.platforms:
        return []
    causes = list(dict.fromkeys(choice.reason for choice in targets.choices))
    if not causes:
        causes = [because(reasons.NAME_A_TARGET)]
    return [because(reasons.NOTHING_SELECTED, program.selection.noun, joined(causes[:_MAX_CAUSES], "; "))]
