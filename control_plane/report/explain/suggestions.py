"""Answers "what would change it" with the easiest edits of the run that were seen to do so."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from control_plane.model.location import Location
from control_plane.model.nodes import Node
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import machine_time
from control_plane.report.document import capitalized
from control_plane.report.explain.run import Run
from control_plane.report.what_if.edits import Edit, Effort
from control_plane.report.what_if.events import event_edits
from control_plane.report.what_if.mentions import mentioned_near
from control_plane.report.what_if.paths import path_edits
from control_plane.report.what_if.search import EditsOf, Outcome, Question, Search
from control_plane.report.what_if.settings import SettingEdits
from control_plane.report.what_if.trials import Budget, Trials

MAX_SUGGESTIONS = 5
BUDGET = Budget(plans=300)  # For each round of the search.


@dataclass(frozen=True, kw_only=True)
class Focus:
    """What a question is about, so that the edits which bear on it are among those tried."""

    subject: str = ""  # The catalog entry that is asked about, such as a target or a test.
    nodes: tuple[Node, ...] = ()  # Those of the impact graph that the answer rests on.
    only_paths: bool = False  # No label or input has a say in it.
    deciding_rule: Callable[[Evaluation], Location] | None = None  # Returns the rule that gives a run its answer.


def what_would_change(run: Run, question: Question, focus: Focus, goal: str = "", if_missed: str = "") -> list[str]:
    """Return a sentence for each of the easiest ways to another answer, or to the answer `goal`.

    `if_missed` is what to say first if there are ways to other answers, and none to the goal.
    """
    settings = SettingEdits(run.evaluation, focus.subject, run.inputs_never_passed)
    start = _without_meaningless_labels(run, settings, question)
    outcomes = _worth_showing(_search(run, Search(start, question, goal), settings, focus))
    outcomes.sort(key=lambda outcome: (outcome.answer != goal, outcome.effort))

    sentences = [_sentence(start, outcome) for outcome in outcomes[:MAX_SUGGESTIONS]]
    if if_missed and outcomes and outcomes[0].answer != goal:
        sentences.insert(0, if_missed)
    return sentences


def cost_change(before: Evaluation, after: Evaluation) -> str:
    """Say how much machine time the whole run gains or loses. Return empty text if that is less than a minute."""
    change = _minutes(after) - _minutes(before)
    if change >= 1:
        return f"the run takes {machine_time(change)} more"
    if change <= -1:
        return f"the run takes {machine_time(-change)} less"
    return ""


def _minutes(evaluation: Evaluation) -> float:
    return evaluation.cost.total.rounded().minutes


def _search(run: Run, search: Search, settings: SettingEdits, focus: Focus) -> list[Outcome]:
    """Try what the deciding rule asks about, then all labels and inputs, and last of all other events."""
    of_paths = path_edits(run.planner, run.evaluation, focus.nodes)

    def best_ways(edits_of: EditsOf) -> list[Outcome]:
        return search.best_ways(Trials(run.planner, BUDGET), edits_of)

    def near_edits(evaluation: Evaluation) -> Iterator[Edit]:
        if focus.deciding_rule:
            near = mentioned_near(run.program, focus.deciding_rule(evaluation))
            yield from of_paths
            yield from settings.of(evaluation, only=near)

    def all_edits(evaluation: Evaluation) -> Iterator[Edit]:
        yield from of_paths
        yield from settings.of(evaluation)

    if focus.only_paths:
        return best_ways(lambda _: of_paths)
    outcomes = best_ways(near_edits)
    easy = [outcome for outcome in outcomes if outcome.effort <= Effort.INPUT]
    if not any(search.reaches_goal(outcome) for outcome in easy):
        outcomes = best_ways(all_edits) or outcomes
    if all(outcome.is_skipped for outcome in outcomes):
        outcomes += best_ways(event_edits)
    return outcomes


def _worth_showing(outcomes: list[Outcome]) -> list[Outcome]:
    """Leave out the hard ways to an answer that a label gives, and the ways that skip the run if there are others."""
    going_ahead = [outcome for outcome in outcomes if not outcome.is_skipped]
    if going_ahead:
        outcomes = going_ahead
    answers_by_label = {outcome.answer for outcome in outcomes if outcome.effort == Effort.LABEL}
    kept = []
    for outcome in outcomes:
        if outcome.effort <= Effort.INPUT or outcome.answer not in answers_by_label:
            kept.append(outcome)
    return kept


def _without_meaningless_labels(run: Run, settings: SettingEdits, question: Question) -> Evaluation:
    """Return the run without the labels that would only slow each trial down, if that changes nothing."""
    labels = settings.meaningful_labels(run.facts.labels)
    if len(labels) == len(run.facts.labels):
        return run.evaluation
    simpler = run.edited(labels=labels)
    if not isinstance(simpler, Run):
        return run.evaluation
    same_answer = question(simpler.evaluation).answer == question(run.evaluation).answer
    same_cost = simpler.evaluation.plan.cost == run.evaluation.plan.cost
    if same_answer and same_cost:
        return simpler.evaluation
    return run.evaluation


def _sentence(start: Evaluation, outcome: Outcome) -> str:
    steps = capitalized(" and ".join(edit.words for edit in outcome.edits))
    answer = outcome.answer
    if outcome.is_skipped:
        answer = "the whole run is skipped"
    cost = cost_change(start, outcome.evaluation)
    if cost:
        return f"{steps}: {answer} ({cost})"
    return f"{steps}: {answer}"
