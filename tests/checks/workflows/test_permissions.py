"""`check --workflows` holds called jobs to the permissions that their callers grant."""

import pytest
from support.running import cli, write


def workflow(name, *, on="workflow_call", calls="", top="", job=""):
    work = f"uses: ./.github/workflows/{calls}.yml" if calls else "steps: [{run: make}]"
    text = f"on: {on}\njobs:\n  {name}:\n    {work}\n"
    if job:
        text += f"    permissions: {job}\n"
    if top:
        text += f"permissions: {top}\n"
    write(f"w/{name}.yml", text)


def check(*, status):
    return cli("check", "--rules", "starter", "--workflows", "w", status=status).stdout


@pytest.mark.parametrize(("caller_level", "callee_level"), [("top", "job"), ("job", "top")])
@pytest.mark.parametrize(
    ("granted", "asked", "lacking"),
    [
        ("", "{id-token: write}", "id-token: write"),
        ("{contents: read}", "{contents: read, id-token: write}", "id-token: write"),
        ("read-all", "{contents: write}", "contents: write"),
        ("{}", "{contents: read}", "contents: read"),
        ("{contents: write}", "read-all", "read-all"),
        ("", "{contents: write}", None),
        ("write-all", "{id-token: write}", None),
        ("{contents: write}", "{contents: read, packages: none}", None),
        ("{}", "", None),
    ],
)
def test_a_called_job_may_ask_only_for_what_it_is_granted(caller_level, callee_level, granted, asked, lacking):
    workflow("ci", on="push", calls="publish", **{caller_level: granted})
    workflow("publish", **{callee_level: asked})
    if lacking:
        assert f"ci.yml:4: the job publish of publish.yml asks for `{lacking}`, which ci does not" in check(status=1)
    else:
        check(status=0)


def test_a_jobs_permissions_replace_its_workflows():
    workflow("ci", on="push", calls="publish", top="{id-token: write}", job="{contents: read}")
    workflow("publish", job="{id-token: write}")
    check(status=1)


def test_permissions_pass_through_a_workflow_that_states_none():
    workflow("ci", on="push", calls="middle", job="{id-token: write}")
    workflow("middle", calls="publish")
    workflow("publish", job="{id-token: write}")
    check(status=0)
    workflow("ci", on="push", calls="middle")
    found = check(status=1)
    assert "ci.yml:4: the job publish" in found
    assert "1 problem" in found
