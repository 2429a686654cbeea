"""Shows rules as checklists: each test, whether it was met, and by which label, path or value."""

from collections.abc import Callable, Iterator, Sequence

from control_plane.engine.scope import Scope, describe, describe_test
from control_plane.errors import clip
from control_plane.model.program import Rule
from control_plane.model.values import RUN_ID, Value, as_list, expand, text
from control_plane.planning.planner import Evaluation


class Checklist:
    def __init__(self, evaluation: Evaluation, place: Callable[[str], str]) -> None:
        self._outcome, self._place = evaluation, place

    def until_match(self, rules: Sequence[Rule], scope: Scope) -> Iterator[str]:
        """The rules that were tried, which ends with the first that applies."""
        for rule in rules:
            applies = scope.applies(rule)
            yield from self.rule(rule, scope)
            if applies:
                return

    def rule(self, rule: Rule, scope: Scope) -> Iterator[str]:
        action = getattr(rule, "action", "")
        # Filled in, the reason of a rule that does not apply would be a false statement.
        mark, why = ("yes", scope.reason(rule)) if scope.applies(rule) else ("no ", rule.why or describe(rule))
        yield f"  {mark}  {action and f'{action}: '}{why}  ({self._place(rule.at)})"
        for word, condition in (("when", rule.when), ("unless", rule.unless)):
            for index, clause in enumerate(condition or ()):
                for position, (name, wanted) in enumerate(clause.items()):
                    lead = "and" if position else "or" if index else word
                    mark, shown = "x" if scope.meets(name, wanted) else " ", expand(wanted, scope)
                    evidence = self._evidence(name, shown, scope)
                    yield f"       {lead:>6} [{mark}] {describe_test(name, shown)}{evidence and f'  <- {evidence}'}"

    def _evidence(self, name: str, wanted: Value, scope: Scope) -> str:
        run, change, value = self._outcome.run, self._outcome.change, scope[name]
        if name == "labels":
            met = [label for label in run.labels.names if wanted is True or label in as_list(wanted)]
            implied = " (implied by the bump branch)" if set(met) & set(run.labels.implied) else ""
            return f"label {', '.join(met)}{implied}" if met else ""
        if name in ("relevant_change", "submodule_changed", "changed"):
            if not change.known:
                return "the changed paths are unknown"
            if name == "changed":
                return clip(next((change.sets[key] for key in as_list(wanted) if key in change.sets), ""))
            ignored = change.ignored and f"every path is ignored, such as {change.ignored}"
            return clip(change.submodule if name == "submodule_changed" else change.relevant or ignored)
        shown = clip(text(value).replace(RUN_ID, run.facts.run_id), 80) or "empty"
        if name in run.rules.inputs:
            return f"{name.upper()} is {shown}{'' if name in run.facts.inputs else ' by default'}"
        for label, spec in run.rules.labels.items():
            if spec.fact == name and value:
                named = run.labels.added.values() if spec.adds_target else [label[:-1] + v for v in as_list(value)]
                return f"label {', '.join(dict.fromkeys(named))}"
        if source := scope.source(name):
            entry, own = source
            clause = next((clause for clause in entry.when or () if own.holds([clause])), {})
            causes = (
                [entry.why and own.reason(entry)] if entry.why else [self._evidence(*t, own) for t in clause.items()]
            )
            if any(causes):
                return f"{name} is {shown}: {'; '.join(filter(None, causes))}"
        obvious = value == wanted or (isinstance(wanted, bool) and (isinstance(value, bool) or not value))
        return "" if obvious else f"{name} is {shown}"
