"""Says what an adoption changed, what stays as it is and why, and which check to require."""

import os
from collections.abc import Iterable, Iterator, Sequence

from control_plane.report.document import Block, Bullets, Heading, count, listed
from control_plane.workflow.adopt.adoption import Adoption
from control_plane.workflow.adopt.draft.triggers import filter_key
from control_plane.workflow.adopt.neighbours import has_both_pull_request_events
from control_plane.workflow.adopt.setup_job import is_called
from control_plane.workflow.generate.gate_name import triggers_of
from control_plane.workflow.generate.parts import GATE, SETUP
from control_plane.workflow.generate.shared_commits import testing_event


def adoption_report(adoption: Adoption, savings: Sequence[str]) -> list[Block]:
    """Return the report that `adopt` ends with. `savings` are sentences about the suggested rules."""
    blocks: list[Block] = [f"wrote {os.path.relpath(path)}" for path in adoption.files]
    if not adoption.files:
        blocks.append(f"{adoption.target.source.where} is adopted already, and nothing changed.")
    sections = {
        "What changed": [*_changes(adoption), *adoption.drafted.changed],
        "What stays as it is": [*_kept(adoption), *adoption.drafted.kept] if adoption.files else [],
        "Which check to require": list(_checks(adoption)),
        "What the suggested rules would save": savings,
    }
    for title, sentences in sections.items():
        if sentences:
            blocks += [Heading(title), Bullets(list(sentences))]
    return blocks


def _changes(adoption: Adoption) -> Iterator[str]:
    roles = adoption.roles
    changed_jobs = {change.keys[1] for change in adoption.changes if change.keys[0] == "jobs"}
    is_new = SETUP not in adoption.target.jobs
    if is_new:
        yield f"The new job `{SETUP}` plans each run with the rules in {adoption.target.rules}."
    guarded = [job.id for job in roles.guarded if job.id in changed_jobs]
    if guarded:
        yield f"A guard and a need of `{SETUP}` went to {count(len(guarded), 'job')}: {_names(guarded)}."
    if GATE not in adoption.target.jobs:
        yield f"The new job `{GATE}` judges the results of {count(len(roles.gated), 'job')}."
    yield from _updates_of_own_jobs(adoption)
    for job_id in roles.summaries:
        if job_id in changed_jobs:
            yield (
                f"The summary job `{job_id}` keeps its name, and now needs `{GATE}` too. If the gate passes a run "
                "from which the plan left jobs out, it is skipped, which GitHub counts as a pass."
            )
        if any(change.keys == ("jobs", job_id, "steps") for change in adoption.changes):
            yield f"`{job_id}` judges jobs by name, so a new first step makes it fail when the gate does."
    if is_new and adoption.has_own_runner:
        yield f"`{SETUP}` and `{GATE}` run on your own runner, which needs bash, git, and Python 3.11 with pip."


def _updates_of_own_jobs(adoption: Adoption) -> list[str]:
    sentences_by_key = {
        "name": f"`{GATE}` now reports as `{adoption.adopted.gate_name}`, since the original file has its old name.",
        "needs": f"`{GATE}` now judges the results of {count(len(adoption.roles.gated), 'job')}.",
        "workflow": f"`{SETUP}` and `{GATE}` now know this file by its present name.",
        "values": f"`{GATE}` now gets the inputs and variables that the jobs' own conditions read.",
        "uses": f"`{SETUP}` and `{GATE}` now use {adoption.target.action}.",
    }
    own_jobs = (("jobs", SETUP), ("jobs", GATE))
    changed_keys = {change.keys[-1] for change in adoption.changes if change.keys[:2] in own_jobs}
    return [sentence for key, sentence in sentences_by_key.items() if key in changed_keys]


def _kept(adoption: Adoption) -> Iterator[str]:
    roles = adoption.roles
    for job_id in roles.untouched:
        yield f"`{job_id}` has no guard and no group: it reads all of `needs`, which would then hold the plan too."
    if roles.after_gate:
        yield f"A job that needs a summary job is skipped whenever that one is: {_names(roles.after_gate)}."
    for job in adoption.target.jobs.values():
        if job.has_line_end_after_condition:
            yield (
                f"The `if` of `{job.id}` has a line end after its `${{{{ }}}}`, so GitHub may take it as always true, "
                "guard and all. Start its block with `>-` to make it count."
            )
    if adoption.downloader:
        yield (
            f"{adoption.downloader} downloads all of a run's artifacts, so `{SETUP}` uploads no run record. "
            "`skip_passed` needs one: give that download a `pattern`, and remove the input `record`."
        )
    if is_called(adoption.target.source.document):
        yield (
            f"Other workflows can still call this one. `{SETUP}` reads the rules from the caller's checkout, "
            "so a call from another repository fails."
        )


def _checks(adoption: Adoption) -> Iterator[str]:
    name = adoption.adopted.gate_name
    event = testing_event(triggers_of(adoption.adopted))
    if not event:
        yield f"None, since no pull request starts this workflow by itself. Its gate reports as `{name}`."
        return
    roles = adoption.roles
    if filter_key(adoption.adopted.document, event):
        yield (
            f"None yet. The gate reports as `{name}`, but the path filter of `on.{event}` keeps some runs from "
            "starting, and a required check would wait for those for ever."
        )
    else:
        yield f"Require `{name}`. It takes the place of the checks of the jobs that it judges."
    if has_both_pull_request_events(adoption.adopted):
        yield f"A pull request gets a second run. If that tests anything, require `{name} (pull_request_target)` too."
    if adoption.rival:
        yield f"{adoption.rival} also reports `{name}`, so the quicker of the two would allow a merge. Rename one."
    for job_id in roles.summaries:
        yield f"Requiring `{job_id}` has the same effect, since that job now fails whenever the gate does."
    judged = set(roles.gated) - {job.id for job in roles.guarded if not job.required}
    others = [job for job in adoption.target.jobs if job not in (SETUP, GATE, *judged, *roles.summaries)]
    if others:
        all_names = ", ".join(f"`{job_id}`" for job_id in others)
        yield f"The gate does not judge {all_names}. If one of those is required today, keep it so."
    if any(job.is_new and job.id in others and job.id not in roles.after_gate for job in roles.guarded):
        first_step = "add it to that job's `needs`, " if roles.after_gate else ""
        yield (
            f"It leaves out what the summary job does not depend on. To take a job in, {first_step}"
            "remove `required = false` from its group, and run `adopt` again."
        )


def _names(job_ids: Iterable[str]) -> str:
    return listed(f"`{job_id}`" for job_id in job_ids)
