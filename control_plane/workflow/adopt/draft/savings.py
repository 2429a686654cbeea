"""Says what the suggested rules would have saved on a checkout's last commits."""

import os
from pathlib import Path
from typing import Any

from control_plane.clients.git import Git
from control_plane.common.files import read_text, read_toml
from control_plane.errors import InputError, ServiceError
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.fixtures.from_commits import commit_facts
from control_plane.gather.fixtures.read import to_fixture
from control_plane.model.discovery import Discovery
from control_plane.model.program import Program
from control_plane.planning.planner import Planner
from control_plane.report.document import count, listed
from control_plane.report.replay.tally import Tally, Totals
from control_plane.workflow.adopt.draft.pack_files import PackFiles
from control_plane.workflow.adopt.draft.suggestions import OFF, suggestions_file

COMMITS = 200

_NO_SUGGESTION = (
    "No rule is suggested: no job is plainly confined to some members of a workspace, or sure to read no documents. "
    "To add rules of your own, give a group in the pack a `when`."
)
_SHALLOW = (
    "This clone is shallow. For more commits, run `git fetch --unshallow`, turn the rules on, and run "
    f"`control-plane replay --commits HEAD~{COMMITS}..HEAD`."
)
_SKIP_PASSED = (
    "`skip_passed = true` would also leave out each job that has already passed with the same files. "
    "Commits do not show what that saves; the summary of each run does."
)


def savings(workflow: str, folder: Path, checkout: Path) -> list[str]:
    """Return the sentences that end the report of `adopt`. The pack must have been written."""
    path = suggestions_file(folder, workflow)
    try:
        files = PackFiles(folder)
        current = files.load(checkout)
        is_skip_passed_on = any(job.skip_passed for job in current.jobs.values()) or current.skip_passed
        last_words = [] if is_skip_passed_on else [_SKIP_PASSED]
        if not path.is_file():
            if path.with_suffix("").is_file():
                return last_words
            return [_NO_SUGGESTION, *last_words]
        read_toml(path)  # The user may have edited it, and this names the line of a mistake.
        files.texts[path.with_suffix("")] = read_text(path)
        figures = _figures(workflow, current, files.load(checkout), checkout)
    except (InputError, ServiceError) as error:
        return [f"What the suggested rules would save could not be measured: {error}"]
    turn_on = (
        f"Suggested rules are in {os.path.relpath(path)}. Read them, and remove `{OFF}` from its name to use them."
    )
    return [turn_on, *figures, *last_words]


def _figures(workflow: str, current: Program, suggested: Program, checkout: Path) -> list[str]:
    git = Git(checkout)
    has_history = (checkout / ".git").exists() and git.commit("HEAD")
    commits = _last_commits(suggested, checkout) if has_history else []
    shallow = []
    if has_history and len(commits) < COMMITS and git.is_shallow():
        shallow = [_SHALLOW]
    if not commits:
        return ["There are no earlier commits here, so what they would have saved is unknown.", *shallow]

    before = _replay(workflow, current, commits, checkout)
    after = _replay(workflow, suggested, commits, checkout)
    saved = {group: totals.planned.jobs - after.groups[group].planned.jobs for group, totals in before.groups.items()}
    saving_groups = [group for group, jobs in saved.items() if jobs]
    opening = f"Over the last {count(len(commits), 'commit')}, each taken as a pull request, they would have saved"
    if not saving_groups:
        return [f"{opening} nothing.", *shallow]

    planned = sum(totals.planned.jobs for totals in before.groups.values())
    saving_groups.sort(key=lambda group: -saved[group])
    sentences = [
        f"{opening} {sum(saved.values()):,} of {count(planned, 'job')}, in {listed(saving_groups, 4)}.",
        "That counts a job once, however many legs its matrix has, and supposes that its own `if` held.",
    ]
    if all(group in current.durations for group in saving_groups):
        minutes = sum(before.groups[group].planned.minutes - after.groups[group].planned.minutes for group in saved)
        sentences.append(f"By the pack's durations, that is {minutes:,.0f} minutes.")
    else:
        sentences.append("The jobs' durations are unknown. `control-plane timings` learns them from past runs.")
    return [*sentences, *shallow]


def _last_commits(suggested: Program, checkout: Path) -> list[dict[str, Any]]:
    """Return the facts of the last commits that have a parent."""
    oldest = Git(checkout).commit(f"HEAD~{COMMITS}")
    # Comparing manifests is slow, and only rules about members need it.
    discovery = suggested.discovery if "affected" in suggested.reads.outline else Discovery()
    commits = commit_facts(checkout, f"{oldest.sha}..HEAD" if oldest else "HEAD", discovery)
    return [commit for commit in commits if "changed_paths" in commit]


def _replay(workflow: str, program: Program, commits: list[dict[str, Any]], checkout: Path) -> Totals:
    planner = Planner(program)
    files = Checkout(program, checkout)
    tally = Tally(planner.evaluate)
    for commit in commits:
        fixture = to_fixture(f"commit {commit['id']}", commit, program, {"workflow": workflow})
        tally.add(planner.evaluate(files.complete(fixture)))
    return tally.totals()
