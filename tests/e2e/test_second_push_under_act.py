"""Three pushes to one pull request, through the generated workflow and the real Action."""

import json

from support.act import ACTION
from support.running import cli

PACK = """
format = 2
skip_passed = true
ignore = ["**/*.md"]
components = { api.paths = ["api/**"], web.paths = ["web/**"] }
jobs.api = { when.affected = "api", matrix.python = ["3.12", "3.13"], run = 'echo "tested api $PYTHON"' }
jobs.web = { when.affected = "web", run = "echo tested web" }
"""


def push_again(act, payload, files):
    git = act.workspace.git
    git("checkout", "topic")
    payload["pull_request"]["head"]["sha"] = act.workspace.commit(files)
    git("checkout", "--detach", "main")
    git("merge", "--no-ff", "topic", "-m", "merge")
    return act.run("pull_request", payload)


def work_done(run):
    return sorted(line for line in run.printed if line.startswith("tested "))


def proofs_of(run, group):
    left_out = json.loads(run.outputs["plan"])["jobs"][group]["left_out"]
    return [(int(row["proof"]["run_id"]), row["proof"]["job"]) for row in left_out]


def test_each_push_runs_only_what_has_not_passed(act):
    act.workspace.commit({"ci-rules/pack.toml": PACK})
    cli("workflow", "--action", ACTION, "--output", ".github/workflows/ci.yml", cwd=act.workspace.root)
    act.workspace.commit()
    payload = act.workspace.pull_request({"api/a.c": "1", "web/w.js": "1"})

    first = act.run("pull_request", payload)
    assert first.jobs == dict.fromkeys(["setup", "api", "web", "gate"], "success")
    assert work_done(first) == ["tested api 3.12", "tested api 3.13", "tested web"]

    second = push_again(act, payload, {"web/w.js": "2"})
    assert second.jobs == dict.fromkeys(["setup", "web", "gate"], "success")
    assert work_done(second) == ["tested web"]
    assert proofs_of(second, "api") == [(first.id, "api (3.12)"), (first.id, "api (3.13)")]

    third = push_again(act, payload, {"README.md": "more"})
    assert third.jobs == dict.fromkeys(["setup", "gate"], "success")
    assert work_done(third) == []
    assert proofs_of(third, "api") == proofs_of(second, "api")
    assert proofs_of(third, "web") == [(second.id, "web")]
