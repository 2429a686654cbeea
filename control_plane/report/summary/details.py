"""The folded parts of the step summary."""

from control_plane.errors import clip
from control_plane.model.values import text
from control_plane.planning.assemble import links, stage_total
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import PRICE_HEADERS, UNNAMED_RUNNER, busiest_first, price_cells
from control_plane.report.document import Bullets, Cell, Code, Fold, Link, Table, first
from control_plane.report.reasons import fact_in_words, plainly
from control_plane.report.summary.diagram import mermaid
from control_plane.report.summary.hints import foreign_groups
from control_plane.report.summary.row_values import ConsumedUrl, featured_urls, shown_values


def details(evaluation: Evaluation, further_notes: list[str]) -> list[Fold]:
    """Return each fold that has something to show. `further_notes` are those that the top of the summary lacks."""
    folds = _folded_table("Links", _links(evaluation))
    folds.append(_job_groups(evaluation))
    folds += _folded_table("Stages", _stages(evaluation))
    folds += _folded_table(f"Why each {evaluation.program.selection.noun} is selected", _selected_targets(evaluation))
    folds += _folded_table("Jobs per runner", _runners(evaluation))
    for group, rows_by_url in featured_urls(evaluation).items():
        folds += _folded_table(f"What {group} builds from", _urls(rows_by_url))
    for heading, rows_by_value in shown_values(evaluation).items():
        rows = [[", ".join(names), value] for value, names in rows_by_value.items()]
        folds += _folded_table(heading, Table(["rows", "value"], rows))
    folds += _folded_table("Outputs", _outputs(evaluation))

    notes = [*further_notes, *_notes_of_groups_without_rows(evaluation)]
    notes += [str(note) for note in evaluation.reused.notes]
    if notes:
        folds.append(Fold("More notes, on baselines and on rows that were left out", [Bullets(first(notes, 60))]))
    return folds


def _folded_table(title: str, table: Table) -> list[Fold]:
    if not table.rows:
        return []
    return [Fold(title, [table])]


def _links(evaluation: Evaluation) -> Table:
    rows = []
    if evaluation.program.links and evaluation.cells:
        for platform, urls in links(evaluation).items():
            row: list[Cell] = [platform]
            row += [Link(name, url) for name, url in urls.items()]
            rows.append(row)
    return Table(["platform", *evaluation.program.links], rows)


def _job_groups(evaluation: Evaluation) -> Fold:
    diagram = Code("mermaid", mermaid(evaluation, without=foreign_groups(evaluation)))
    rows = []
    for group, job in evaluation.program.jobs.items():
        if job.help and evaluation.reused.jobs[group].rows:
            rows.append([group, job.help])
    return Fold("The job groups, and what each needs", [diagram, Table(["job group", "what it is"], rows)])


def _stages(evaluation: Evaluation) -> Table:
    rows = []
    for stage, decision in evaluation.reused.stages.items():
        price = price_cells(stage_total(evaluation, stage))
        rows.append([stage, decision.action, *price, plainly(decision.reason)])
    return Table(["stage", "action", *PRICE_HEADERS, "why"], rows).without_empty_columns()


def _selected_targets(evaluation: Evaluation) -> Table:
    selection = evaluation.program.selection
    rows = []
    for choice in evaluation.outline.targets.choices:
        if not choice.selected:
            continue
        row = [choice.platform, choice.name, plainly(choice.reason)]
        for fact in selection.report:
            row.append(text(choice.facts.get(fact, "")) or "none")
        rows.append(row)
    headers = ["platform", selection.noun, "why"]
    headers += [fact_in_words(fact) for fact in selection.report]
    return Table(headers, rows)


def _runners(evaluation: Evaluation) -> Table:
    runners = evaluation.cost.runners
    rows = []
    for label in busiest_first(runners):
        cost = runners[label]
        rows.append([label or UNNAMED_RUNNER, f"{cost.jobs:,}", *price_cells(cost)])
    return Table(["runner", "jobs", *PRICE_HEADERS], rows).without_empty_columns()


def _urls(rows_by_url: dict[ConsumedUrl, list[str]]) -> Table:
    rows: list[list[Cell]] = []
    for consumed, names in rows_by_url.items():
        file_name = consumed.url.rpartition("/")[2]
        link = Link(file_name or consumed.url, consumed.url)
        rows.append([", ".join(names), consumed.key, link])
    return Table(["rows", "key", "URL"], rows)


def _outputs(evaluation: Evaluation) -> Table:
    rows = [[name, clip(value, 300)] for name, value in evaluation.finished.outputs.items()]
    return Table(["output", "value"], rows)


def _notes_of_groups_without_rows(evaluation: Evaluation) -> list[str]:
    notes = []
    for group, decision in evaluation.reused.jobs.items():
        if not decision.rows:
            notes += [f"{group}: {note}" for note in decision.notes]
    return notes
