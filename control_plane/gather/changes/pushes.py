"""Finds the earlier pushes to a branch that a workflow passed on."""

from urllib.parse import quote

from control_plane.clients.git import is_sha
from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Run, RunsPage
from control_plane.model.facts import Facts


def passed_commits(api: GitHub, repository: str, facts: Facts) -> list[str]:
    """Return those among the last 100 pushes, the newest first. Other events may plan other work, and do not count."""
    path = f"/repos/{repository}/actions/workflows/{quote(facts.workflow, safe='')}/runs"
    page = api.get(RunsPage, path, branch=facts.base_ref, event="push", per_page=100)
    newest_first = sorted(page.workflow_runs, key=lambda run: (run.created_at, run.id), reverse=True)
    commits: list[str] = []
    for run in newest_first:
        if str(run.id) == facts.run_id:
            commits.clear()  # A re-run finds later runs listed above its own.
        elif _is_passed_push(run, repository, facts.base_ref):
            commits.append(run.head_sha)
    return commits


def _is_passed_push(run: Run, repository: str, branch: str) -> bool:
    if run.head_repository is not None and not run.is_from(repository):
        return False
    return run.event == "push" and run.head_branch == branch and run.conclusion == "success" and is_sha(run.head_sha)
