"""Explains a stage."""

from control_plane.model.nodes import Node, NodeKind
from control_plane.model.states import Action
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Bullets, Heading, Table, listed
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.chains import reach_section
from control_plane.report.explain.decisions import cost_words, deciding_rules, reason_lines, stage_verdict
from control_plane.report.explain.proofs import proof_sections
from control_plane.report.explain.run import Run
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.what_if.search import Finding


def explain_stage(run: Run, stage: str) -> Answer:
    """Say whether a stage is built or copied, how the change reaches it, and which baselines have it."""
    evaluation = run.evaluation
    decision = evaluation.reused.stages[stage]
    places = []
    for job in evaluation.reused.jobs.values():
        places += [f"{row.platform} {row.target}".strip() for row in job.rows if row.stage == stage]
    summary = [
        *reason_lines(run, decision),
        Line("Rows", listed(places)),
        Line("Cost", cost_words(evaluation.plan.stages[stage].cost)),
    ]

    details = deciding_rules(run, decision)
    if not run.skip:
        proofs = proof_sections(evaluation, lambda row: row.stage == stage)
        details = [*proofs, *reach_section(run, Node(NodeKind.REBUILD, stage)), *details, *_baselines(run, stage)]
    suggestions = _suggestions(run, stage)
    return Answer(verdict=stage_verdict(decision), summary=summary, suggestions=suggestions, details=details)


def _suggestions(run: Run, stage: str) -> list[str]:
    def question(evaluation: Evaluation) -> Finding:
        decision = evaluation.reused.stages[stage]
        answer = f"it is {stage_verdict(decision)}"
        # Turning reuse on is a step towards copying a stage only if the change leaves that stage alone.
        if stage not in evaluation.impact.stages:
            return Finding(answer, (decision.reason, evaluation.outline.policy.reuse.mode))
        if decision.action == Action.SKIP:
            return Finding(answer, decision.reason)
        return Finding(answer)

    focus = Focus(
        subject=stage,
        nodes=(Node(NodeKind.REBUILD, stage),),
        deciding_rule=lambda evaluation: evaluation.reused.stages[stage].at,
    )
    if run.evaluation.reused.stages[stage].action == Action.SKIP:
        return what_would_change(run, question, focus, goal="it is built")
    return what_would_change(run, question, focus, goal="it is prebuilt")


def _baselines(run: Run, stage: str) -> list[Block]:
    """Tabulate whether each earlier run could supply the stage."""
    reused = run.evaluation.reused
    rows = [[copy.run_id, f"copied on {copy.platform}"] for copy in reused.copies if copy.stage == stage]
    rows += [[run_id, str(reason)] for run_id, reason in reused.refusals.get(stage, {}).items()]
    if not rows and stage not in reused.unaffected:
        return []
    notes = [str(note) for note in run.evaluation.reused.notes]
    return [Heading("Baselines"), Bullets(notes), Table(["run", f"for {stage}"], rows)]
