"""The facts of one run, its platforms and the targets that it builds on each."""

import datetime
from dataclasses import dataclass

from control_plane.engine.catalog import Targets
from control_plane.engine.facts import Facts
from control_plane.engine.inputs import given, json_inputs, read_inputs
from control_plane.engine.labels import LabelReader
from control_plane.engine.paths import Change
from control_plane.engine.rules import Rule, Rules, Stage
from control_plane.engine.scope import Scope, Trace
from control_plane.engine.values import RUN_ID, Pool, Value, as_list
from control_plane.errors import InputError, unknown

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
RUN_FACTS = (
    *("event", "labels", "repository", "repository_lower", "fork", "caller", "head_ref", "base_ref"),
    *("run_id", "sha", "short_sha", "date", "yyyymmdd", "weekday"),
    *("paths_known", "relevant_change", "submodule_changed", "changed"),
)


@dataclass
class Selection:
    """Whether one target is in the run on one platform, and why."""

    platform: str
    target: str
    name: str
    scope: Scope
    selected: bool
    reason: str
    at: str
    rule: Rule | None = None


class Run:
    def __init__(self, rules: Rules, facts: Facts, change: Change, caller: str) -> None:
        self.rules, self.facts = rules, facts
        self.trace = Trace()
        self.stages: dict[str, Stage] = rules.stages if facts.stages is None else facts.stages
        self.targets = self._targets()
        inputs = read_inputs(rules, facts, self.targets, self.stages)
        self.labels = LabelReader(rules, self.targets, self.trace).read(facts, inputs, external=bool(caller))
        values = self._built_in(change, caller) | self._checkout() | inputs | self.labels.facts(rules)
        self.scope = Scope(values, rules.per_run, self.trace)
        self.platforms = {name: self._platform(name) for name in rules.platforms}
        self.selections = [choice for platform in rules.platforms for choice in self._select(platform)]
        for choice in self.selections:
            if choice.selected:
                self.platforms[choice.platform].targets.append(choice.scope)

    def active_platforms(self) -> dict[str, Scope]:
        """The platforms that have a target; all of them in a pack without targets."""
        return {name: s for name, s in self.platforms.items() if s.targets or not self.targets.entries}

    def target_scope(self, platform: str, target: str) -> Scope:
        values = {**self.targets.entries[target][platform], "target": target}
        for spec in self.rules.labels.values():
            if spec.adds_target and spec.fact:
                values[spec.fact] = (target, platform) in self.labels.marked.get(spec.fact, ())
            elif spec.picks:
                options = values[spec.picks]
                picked = (options[key] for key in self.labels.values(spec.fact) if key in options)
                values[spec.picks] = next(picked, "")
        return Scope(values, self.rules.per_target, self.platforms[platform])

    def _targets(self) -> Targets:
        targets = Targets(self.rules)
        layers = {"overrides": self.facts.overrides} | json_inputs(self.rules, self.facts, "overrides")
        for where, overrides in layers.items():
            for warning in targets.overlay(overrides, where):
                self.trace.warn(warning)
        return targets

    def _built_in(self, change: Change, caller: str) -> dict[str, Value]:
        facts = self.facts
        repository = facts.repository or self.rules.repository
        return {
            "event": facts.event,
            "labels": self.labels.names,
            "repository": repository,
            "repository_lower": repository.lower(),
            "fork": facts.fork,
            "caller": caller,
            "head_ref": facts.head_ref,
            "base_ref": facts.base_ref,
            "run_id": RUN_ID,
            "sha": facts.sha,
            "short_sha": facts.sha[:8],
            "date": facts.date,
            "yyyymmdd": facts.date.replace("-", ""),
            "weekday": _WEEKDAYS[datetime.date.fromisoformat(facts.date).weekday()],
            "paths_known": change.known,
            "relevant_change": not change.known or bool(change.relevant),
            "submodule_changed": bool(change.submodule),
            "changed": list(change.sets),
        }

    def _checkout(self) -> dict[str, Value]:
        found = self.facts.checkout or {}
        for name in found:
            if name not in self.rules.checkout:
                self.trace.warn(f"checkout: {unknown('value', name, self.rules.checkout)}")
        return {name: found.get(name, spec.default) for name, spec in self.rules.checkout.items()}

    def _platform(self, name: str) -> Scope:
        values = {"platform": name} | self.labels.facts(self.rules, name)
        scope = Scope(values, self.rules.per_platform, self.scope)
        scope.targets = []
        pools = {key: Pool(runners) for key, runners in self.rules.pools.get(name, {}).items()}
        for key, runners in self.facts.pools.get(name, {}).items():
            if pool := Pool(runners):
                pools[key] = pool
            else:
                self.trace.warn(f"every runner of the {name} pool {key!r} has weight 0; the pack's pool is used")
        scope.pools = pools
        return scope

    def _select(self, platform: str) -> list[Selection]:
        """Candidates in order: an input's or the default ones, then those that rules and labels add."""
        catalog = self.rules.catalog
        scopes = {target: self.target_scope(platform, target) for target in self.targets.on(platform)}
        chosen: dict[str, Selection] = {}

        def take(target: str, reason: str, at: str, rule: Rule | None = None) -> None:
            name = self.targets.name(target, platform)
            chosen.setdefault(target, Selection(platform, target, name, scopes[target], True, reason, at, rule))

        def take_by(rules: list[Rule]) -> None:
            for target, scope in scopes.items():
                if target not in chosen and (rule := scope.first(rules)):
                    take(target, scope.reason(rule), rule.at, rule)

        if name := self.targets_input(platform):
            for target in as_list(self.scope[name]):
                if target in scopes:
                    take(target, f"input {name.upper()}", f"inputs.{name}")
        elif catalog.default is None:
            for target in scopes:
                take(target, f"every {catalog.noun} is built", f"targets.{target}")
        else:
            take_by(catalog.default)
        take_by(catalog.add)
        # Sorted by target, so that a second spelling of a label changes nothing.
        for (target, own), label in sorted(self.labels.added.items()):
            if own == platform:
                take(target, f"label {label}", "labels")

        for choice in chosen.values():
            if rule := choice.scope.first(catalog.drop):
                choice.selected, choice.rule, choice.at = False, rule, rule.at
                choice.reason = choice.scope.reason(rule)
        if len({choice.name for choice in chosen.values()}) < len(chosen):
            raise InputError(f"two {platform} targets have the same {catalog.name_key}; rename one")
        return list(chosen.values())

    def targets_input(self, platform: str) -> str:
        """The input that names this platform's targets, if one is set."""
        for name, spec in self.rules.inputs.items():
            names_some = spec.type == "targets" and given(name, spec, self.facts).strip(",; ")
            if names_some and spec.platform in ("", platform):
                return name
        return ""
