"""What the fake GitHub needs for `timings`: workflows, and jobs with their times and runners."""

import datetime

from support import github
from support.github import route

START = datetime.datetime(2026, 8, 22, tzinfo=datetime.UTC)


class TimedJob(tuple):
    """A name and a conclusion, as the fake's other jobs are, that also knows how long it took."""

    def __new__(cls, name, minutes, conclusion="success", runner="ubuntu-24.04"):
        job = super().__new__(cls, (name, conclusion))
        job.details = {
            "labels": [runner],
            "started_at": START.isoformat(),
            "completed_at": (START + datetime.timedelta(minutes=minutes)).isoformat(),
        }
        return job


@route("GET", "/actions/workflows", key="workflows")
def workflows(server, repo):
    return [{"path": f".github/workflows/{name}"} for name in sorted({entry["workflow"] for entry in repo.runs})]


@route("GET", "/issues/{issue_number}/events", key="")
def issue_events(server, repo, number):
    return repo.pull(number).get("events", [])


@route("GET", "/actions/runs/{run_id}/jobs", key="jobs")
def timed_jobs(server, repo, run_id):
    if int(server.query["per_page"]) > 50 and len(repo.run(run_id)["jobs"]) > 50:
        raise github.Refusal(502, "Server Error")
    jobs = next(entry["jobs"] for entry in repo.runs if entry["run"]["id"] == int(run_id))
    plain = github.run_jobs(server, repo, run_id)
    return [shown | getattr(job, "details", {}) for job, shown in zip(jobs, plain, strict=True)]


# The first route that fits answers, and this one only adds to the plain one.
github.ROUTES.insert(0, github.ROUTES.pop())
