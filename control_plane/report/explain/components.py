"""Explains a component or a path: how the change reaches it, and what follows from that."""

from collections.abc import Iterator
from posixpath import normpath

from control_plane.errors import InputError, clip
from control_plane.model.catalog import COMPONENTS, STAGES, TARGETS
from control_plane.model.facts import DIFF_EVENTS
from control_plane.model.location import NOWHERE
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.values import as_list
from control_plane.pack.read.places import place_of_item
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Bullets, Heading, count
from control_plane.report.explain.chains import belongs, last_match, owner_of, why_component
from control_plane.report.explain.facts import from_paths
from control_plane.report.explain.jobs import JOB_WORDS, cost_words, reach, stage_verdict
from control_plane.report.explain.moves import Focus
from control_plane.report.explain.records import lists_of, record_verdict, uses, uses_table
from control_plane.report.explain.run import Answer, Run, listed
from control_plane.report.explain.what_if import what_would_change
from control_plane.report.labels import singular


def explain_component(run: Run, name: str) -> Answer:
    evaluation, catalog = run.evaluation, run.settings.catalogs[COMPONENTS]
    graph, is_affected = catalog.graph(["needs"]), name in evaluation.impact.affected

    def question(other: Evaluation) -> tuple[str, object]:
        return f"it is {'' if name in other.impact.affected else 'not '}affected", ""

    summary = [
        ("Why", why_component(evaluation, name) if is_affected else "no changed path is in it, or in what it needs"),
        ("Paths", listed(as_list(catalog.records[name].values.get("paths", ())), 4)),
        ("Needs", listed(graph.edges[name])),
        ("Needed by", listed(graph.reversed().edges.get(name, ()))),
        *lists_of(run, COMPONENTS, name),
        ("Defined", run.place(catalog.records[name].at)),
    ]
    details = reach(run, Node(NodeKind.COMPONENT, name))
    if leads := list(_leads_to(run, name)):
        details += [Heading("What it leads to, and what this run does with that"), Bullets(leads)]
    details += uses_table(uses(evaluation, COMPONENTS, name))
    focus = Focus(record=name, nodes=(Node(NodeKind.COMPONENT, name),), only_paths=True)
    changes = what_would_change(run, question, focus) if evaluation.change.known else None
    return Answer(verdict=_verdict(evaluation, name), summary=summary, changes=changes, details=details)


def _verdict(evaluation: Evaluation, name: str) -> str:
    if name in evaluation.impact.changed:
        return "changed" if name in evaluation.change.touched else "counted as changed"
    return "affected" if name in evaluation.impact.affected else "not affected"


def _leads_to(run: Run, name: str) -> Iterator[str]:
    evaluation, catalog = run.evaluation, run.settings.catalogs[COMPONENTS]
    for node in run.program.affects.get(name, ()):
        end = node.name
        if node.kind in (NodeKind.JOB, NodeKind.RESULT):
            action = evaluation.reused.jobs[end].action
            yield f"the job group {end} {'is ' * (action != 'run')}{JOB_WORDS[action]}"
        elif end in evaluation.reused.stages:
            yield f"the stage {end} is {stage_verdict(evaluation.reused.stages[end])}"
    for key, setting in catalog.keys.items():
        if setting.catalog not in ("", COMPONENTS, STAGES, TARGETS) and not setting.catalog_key:
            for record in as_list(catalog.records[name].values.get(key, ())):
                verdict = record_verdict(evaluation, setting.catalog, record)
                yield f"the {singular(setting.catalog)} {record} {verdict}" + f" ({key})" * (key != setting.catalog)


def explain_path(run: Run, given: str) -> Answer:
    folder = f"{run.planner.classifier.caller_folder(run.settings.caller)}/" if run.settings.caller else ""
    own = normpath(given.replace("\\", "/")).removeprefix(folder)
    if own.split("/")[0] in ("", ".", ".."):
        raise InputError(f"{clip(given, 80)!r} is not a path in the repository. Write it from the root, without '..'.")
    event = run.facts.event if run.facts.event in DIFF_EVENTS else "pull_request"
    alone = run.traced(changed_paths=[own], event=event)
    if isinstance(alone, str):
        return Answer(verdict="a change to it alone is refused", summary=[("Why", alone)])
    verdict, lines = _meaning(alone, folder + own)
    in_change = "yes" if own in (run.facts.changed_paths or ()) else "no"
    summary = [*(("Why", line) for line in lines), ("Changed", in_change * bool(run.facts.changed_paths))]
    return Answer(verdict=verdict, summary=summary, changes=None, details=list(_consequences(alone)))


def _meaning(alone: Run, path: str) -> tuple[str, list[str]]:
    change = alone.evaluation.change
    lines = []
    for name in list(change.touched)[:5]:
        owner = owner_of(alone, name)
        pattern = owner and last_match(owner.patterns, path)
        words = f"it {belongs(alone, name, path)}" + (f", by the pattern {pattern.text}" if pattern else "")
        lines.append(alone.placed(words, owner.at if owner else NOWHERE))
    lines += (f"the stage {stage} is built from it" for stage in change.sources)
    lines += (f"the job group {group} uses it" for group in change.used)
    if change.control:
        cause = "it is part of the running workflow or of the rules, or is used by them, and they decide what runs"
        return "affects everything", [cause, *lines]
    if change.unowned and change.touched:
        return "affects everything", ["no component that has it leads to a job, so nothing can be ruled out", *lines]
    if change.unowned:
        return "affects everything", ["it is in no component and is not ignored, so nothing can be ruled out", *lines]
    if change.ignored and not change.touched.keys() & alone.program.components.records:
        return "ignored", [_why_ignored(alone, path), *lines]
    return f"touches {listed([*change.touched] or [*change.sources], 4) or 'nothing'}", lines


def _why_ignored(run: Run, path: str) -> str:
    paths = run.program.paths
    if (pattern := last_match(paths.ignore, path)) and not pattern.negated:
        at = place_of_item(run.program.origin, "ignore", pattern.text)
        return run.placed(f"it matches the ignore pattern {pattern.text}", at)
    for owner in paths.owners:
        taken_in = any(not own.negated and last_match([own], path) for own in owner.patterns)
        if taken_in and (pattern := last_match(owner.patterns, path)):
            return run.placed(f"the pattern {pattern.text} takes it out of the component {owner.name}", owner.at)
    return "it is a workflow that none of the pack's workflows calls"


def _consequences(alone: Run) -> Iterator[Block]:
    evaluation, impact = alone.evaluation, alone.evaluation.impact
    yield Heading("If it is the only path that changes")
    if skip := evaluation.outline.policy.skip:
        yield Bullets([alone.placed(f"the whole run is skipped: {skip.reason}", skip.at)])
        return
    needers = [name for name in impact.affected if name not in impact.changed]
    stages = [name for name in evaluation.reused.stages if name in impact.stages]
    running = [group for group, decision in evaluation.reused.jobs.items() if decision.rows]
    spare = evaluation.pruned.groups if evaluation.outline.policy.pruning == "report" else ()
    lines = {
        f"it affects {count(len(needers), 'other component')}": listed(needers),
        f"it affects {len(stages)} of {count(len(evaluation.reused.stages), 'stage')}": listed(stages, 12),
        **dict(from_paths(alone)),
        "the job groups that run": listed(running, 12) or "none",
        "of these, pruning would skip": listed(spare, 12),
        "the run takes": cost_words(evaluation.plan.cost),
    }
    yield Bullets([f"{lead}: {words}" for lead, words in lines.items() if words])
