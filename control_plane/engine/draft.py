"""The part of a plan that does not depend on the run id, on baselines or on which paths changed."""

from typing import Any

from control_plane.engine.impact import dependency_order
from control_plane.engine.jobs import JobGraph, Verdict
from control_plane.engine.reuse import reuse_settings
from control_plane.engine.rows import Expansion
from control_plane.engine.run import Run, Selection
from control_plane.engine.values import fill, text
from control_plane.errors import InputError, unknown

PRUNING_MODES = ("apply", "report", "off")


class Draft:
    def __init__(self, run: Run, order: list[str]) -> None:
        rules, scope, warn = run.rules, run.scope, run.trace.warn
        self.run = run
        self.stage_order = dependency_order({name: stage.needs for name, stage in run.stages.items()}, "stage")
        self.reuse = reuse_settings(run)
        self.pruning, self.pruning_at = self._pruning()
        self.outputs = {name: fill(template, scope) for name, template in rules.outputs.items()}
        self.targets: dict[str, dict[str, dict[str, Any]]] = {}
        self.expansions: dict[str, Expansion] = {}
        self.skip = scope.first(rules.skip)
        if self.skip:
            reason = scope.reason(self.skip)
            self.verdicts = {group: Verdict("skip", reason, self.skip.at) for group in order}
            if run.labels.opt_ins:
                warn(f"everything is skipped ({reason}), which overrides {', '.join(run.labels.opt_ins)}")
            return
        for choice in run.selections:
            self.targets.setdefault(choice.platform, {})[choice.name] = self._report(choice)
            if not choice.selected and (label := run.labels.added.get((choice.target, choice.platform))):
                built = any(other.selected and other.target == choice.target for other in run.selections)
                if not built:
                    warn(f"label {label} has no effect on {choice.platform}: {choice.reason}")
        chosen = {choice.target for choice in run.selections}
        for target in (target for target in run.targets.entries if target not in {*rules.targets, *chosen}):
            hint = unknown(run.targets.noun, target, rules.targets)
            warn(f"the overrides add a {run.targets.noun} that this run does not select: {hint}")
        if not run.active_platforms():
            causes = "; ".join(list(dict.fromkeys(choice.reason for choice in run.selections))[:3])
            warn(f"no {run.targets.noun} is selected, so none is built: {causes or 'name one in an input'}")
        for rule in rules.warn:
            if scope.applies(rule):
                warn(scope.reason(rule))
        graph = JobGraph(run, order)
        self.verdicts, self.expansions = graph.decide(), graph.expansions

    def _pruning(self) -> tuple[str, str]:
        if self.run.rules.pruning is None:
            return "off", ""
        mode, entry = self.run.scope.evaluate(self.run.rules.pruning)
        if mode not in PRUNING_MODES:
            raise InputError(f"pruning: {unknown('mode', text(mode), PRUNING_MODES)}")
        return text(mode), entry.at or "pruning"

    def _report(self, choice: Selection) -> dict[str, Any]:
        names = self.run.rules.catalog.report if choice.selected else []
        sources = {name: choice.scope.source(name) for name in names}
        return {
            "action": "run" if choice.selected else "skip",
            "reason": choice.reason,
            "rule": choice.at,
            "facts": {name: text(choice.scope[name]) for name in names},
            "reasons": {name: found[1].reason(found[0]) for name, found in sources.items() if found},
        }
