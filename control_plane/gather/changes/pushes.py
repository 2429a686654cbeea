"""Finds the earlier pushes to a branch that a workflow passed on."""

from urllib.parse import quote

from control_plane.clients.git import is_sha
from control_plane.clients.github import GitHub
from control_plane.clients.github_models import RunsPage
from control_plane.model.facts import Facts


def passed_commits(api: GitHub, repository: str, facts: Facts) -> list[str]:
    """Newest first, among the last 100 pushes. Other events do not count, since they may plan other work."""
    path = f"/repos/{repository}/actions/workflows/{quote(facts.workflow, safe='')}/runs"
    runs = api.get(RunsPage, path, branch=facts.base_ref, event="push", per_page=100).workflow_runs
    runs = sorted(runs, key=lambda run: (run.created_at, run.id), reverse=True)
    # A re-run finds later runs listed above its own.
    start = next((index + 1 for index, run in enumerate(runs) if str(run.id) == facts.run_id), 0)
    return [
        run.head_sha
        for run in runs[start:]
        if (run.event, run.conclusion, run.head_branch) == ("push", "success", facts.base_ref)
        and (run.head_repository is None or run.head_repository.full_name.lower() == repository.lower())
        and is_sha(run.head_sha)
    ]
