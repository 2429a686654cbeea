"""Why a job group, stage or target got its decision, and what would change it."""

from collections.abc import Callable, Iterator

from control_plane.engine.impact import STAGE
from control_plane.engine.rows import row_name
from control_plane.engine.run import Selection
from control_plane.errors import InputError, unknown
from control_plane.model.plan import Decision
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.checklist import Checklist
from control_plane.report.document import Block, Bullets, Heading, Table, count, first
from control_plane.report.what_if import MAX_STEPS, Question, suggestions


class Explainer:
    def __init__(self, planner: Planner, evaluation: Evaluation, place: Callable[[str], str]) -> None:
        """`place` turns a decision's `rule` into a file and line."""
        self._planner, self._outcome, self._place = planner, evaluation, place
        self._run, self._plan = evaluation.run, evaluation.plan
        self._checklist = Checklist(evaluation, place)

    def explain(self, subject: str) -> list[Block]:
        def spelling(name: str) -> str:
            return name.strip().lower().replace("-", "_")

        groups = {spelling(name): name for name in self._plan.jobs}
        stages = {spelling(prefix + name): name for name in self._plan.stages for prefix in ("", STAGE)}
        if group := groups.get(spelling(subject)):
            return [*self._group(group), *self._changes(lambda o: _decided(o.plan.jobs[group]))]
        if stage := stages.get(spelling(subject)):
            return [*self._stage(stage), *self._changes(lambda o: _decided(o.plan.stages[stage]), goal="prebuilt")]
        if target := self._run.targets.find(subject.strip()):
            return [*self._target(target), *self._changes(lambda o: _target_answer(o, target), target=target)]
        known = [*self._plan.jobs, *self._plan.stages, *self._run.targets.entries]
        raise InputError(unknown(f"job group, stage or {self._run.targets.noun}", subject, known))

    def _headline(self, name: str, decision: Decision) -> Iterator[Block]:
        yield Heading(f"{name}: {decision.action}")
        yield f"  why:   {decision.reason}"
        yield f"  rule:  {self._place(decision.rule)}  {decision.rule.rpartition('.toml: ')[2]}"

    def _skip_rules(self) -> Iterator[Block]:
        if self._run.rules.skip:
            yield Heading("Is the whole run skipped?")
            yield from self._checklist.until_match(self._run.rules.skip, self._run.scope)

    def _group(self, group: str) -> Iterator[Block]:
        job, decision, evaluation = self._run.rules.jobs[group], self._plan.jobs[group], self._outcome
        yield from self._headline(group, decision)
        if decision.matrix:
            yield f"  rows:  {', '.join(first([row_name(job, row) for row in decision.matrix], 8))}"
        yield Bullets(decision.notes)
        yield from self._skip_rules()
        if evaluation.draft.skip:
            return
        if job.decide:
            yield Heading(f"Is {group} on?")
            yield from self._checklist.until_match(job.decide, self._run.scope)
        expansion = evaluation.draft.expansions.get(group)
        if expansion and decision.rule in expansion.examples:
            yield Heading("Why were its rows dropped?")
            yield from self._checklist.rule(*expansion.examples[decision.rule])
        if producers := self._planner.graph[group]:
            yield Heading("Its producers")
            rows = [(name, self._plan.jobs[name].action, self._plan.jobs[name].reason) for name in producers]
            yield Table(("job group", "action", "why"), rows)
        if self._run.rules.pruning:
            yield Heading("Can the change affect it?")
            cause = evaluation.affected.get(group)
            yield f"  yes  {cause}" if cause else "  no   no changed path is owned by it, or by what it needs"

    def _stage(self, name: str) -> Iterator[Block]:
        evaluation, reuse = self._outcome, self._run.rules.reuse
        yield from self._headline(name, self._plan.stages[name])
        if evaluation.draft.skip:
            yield from self._skip_rules()
            return
        if path := evaluation.change.affects.get(STAGE + name):
            yield f"  owner: {self._place(f'paths.owners[{self._planner.paths.owner(path)}]')} has {path}"
        if reuse:
            yield Heading("May stages be reused?")
            yield from self._checklist.until_match(reuse.mode, self._run.scope)
        if evaluation.judge and name in evaluation.judge.wanted:
            yield Heading("Baselines")
            yield Bullets(self._plan.savings.notes if self._plan.savings else [])
            offers = [
                evaluation.judge.offer(baseline, evaluation.facts) for baseline in evaluation.facts.baselines or ()
            ]
            yield Table(("run", f"for {name}"), [(o.run_id, o.refused.get(name, "usable")) for o in offers])

    def _target(self, target: str) -> Iterator[Block]:
        run, catalog = self._run, self._run.rules.catalog
        yield Heading(f"{run.targets.name(target)}: {_target_answer(self._outcome, target)[0]}")
        if self._outcome.draft.skip:
            yield from self._skip_rules()
            return
        for platform in run.targets.entries[target]:
            choice = _selection(self._outcome, target, platform)
            scope = choice.scope if choice else run.target_scope(platform, target)
            yield Heading(f"Is it built on {platform}?")
            if choice and choice.rule:
                yield from self._checklist.rule(choice.rule, scope)
            elif choice:
                yield f"  yes  {choice.reason}"
            elif name := run.targets_input(platform):
                yield f"  no   {name.upper()} replaces the defaults, and does not name it"
            else:
                yield from self._checklist.until_match([*(catalog.default or ()), *catalog.add], scope)
            for fact in catalog.report if choice and choice.selected else ():
                yield Heading(f"Its {fact} on {platform}: {text(scope[fact]) or 'none'}")
                yield from self._checklist.until_match(run.rules.per_target.get(fact, []), scope)

    def _changes(self, question: Question, **focus: str) -> Iterator[Block]:
        yield Heading("What would change it")
        found = suggestions(self._planner, self._outcome, question, **focus)
        yield Bullets([f"{' and '.join(s.steps)}: {s.answer}" for s in found[:5]])
        if not found:
            yield f"  No change of labels or inputs was found, in up to {count(MAX_STEPS, 'step')}."


def _decided(decision: Decision) -> tuple[str, str]:
    return decision.action, decision.reason


def _selection(evaluation: Evaluation, target: str, platform: str) -> Selection | None:
    return next((s for s in evaluation.run.selections if (s.target, s.platform) == (target, platform)), None)


def _target_answer(evaluation: Evaluation, target: str) -> tuple[str, str]:
    answers, reasons = [], []
    for platform in evaluation.run.targets.entries[target]:
        decision = evaluation.plan.targets.get(platform, {}).get(evaluation.run.targets.name(target, platform))
        reasons.append(str(decision.reason if decision else bool(evaluation.draft.skip)))
        if decision and decision.action == "run":
            lacks = [fact for fact, value in decision.facts.items() if value == ""]
            answers.append(f"built on {platform}" + (f" with no {', '.join(lacks)}" if lacks else ""))
    return ", ".join(answers) or "not built", " ".join(reasons)
