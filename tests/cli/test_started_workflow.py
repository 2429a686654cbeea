"""With no --workflow, a dry run plans the workflow that the event starts, as the real run would."""

import json

import pytest
from support.running import cli, cli_plan, write
from support.therock_workflows import workflow_files

PACK = """format = 2
components.github.paths = [".github/**"]
components.api.paths = ["api/**"]
jobs.api = { when = { affected = "api" }, run = "make api" }
jobs.actions = { when = { affected = "github" }, run = "actionlint" }
"""
THREE_WORKFLOWS = """
workflows."ci.yml" = { on = { pull_request = {}, push.branches = ["main"] }, jobs = ["api"] }
workflows."nightly.yml" = { on = { schedule = [{ cron = "0 2 * * *" }] }, jobs = ["actions"] }
workflows."release.yml" = { on = { push = { branches = ["release/**"], tags = ["v*"] } }, jobs = ["actions"] }
"""
ACTION = "acme/planner@" + "1" * 40


def real_plan(workspace, payload, workflow):
    reference = f"ROCm/TheRock/.github/workflows/{workflow}@refs/pull/7/merge"
    return workspace.configure("pull_request", payload, cwd=workspace.root, GITHUB_WORKFLOW_REF=reference).plan


def actions(plan):
    return {group: job["action"] for group, job in plan["jobs"].items()}


@pytest.fixture
def therock(workspace):
    workspace.commit(workflow_files())
    return workspace


def test_every_command_plans_therocks_main_workflow_and_names_the_other(therock):
    real = real_plan(therock, therock.pull_request({"CMakeLists.txt": "changed"}), "multi_arch_ci.yml")
    assert (actions(real)["build_jax"], actions(real)["test_pytorch"]) == ("run", "skip")
    assert cli_plan("--base", "main", cwd=therock.root)["fingerprint"] == real["fingerprint"]
    assert actions(cli_plan("--changed", "CMakeLists.txt", cwd=therock.root / "core")) == actions(real)
    assert "also starts multi_arch_ci_asan.yml" in cli("plan", cwd=therock.root).stdout

    explained = cli("explain", "test_pytorch", cwd=therock.root)
    assert "multi_arch_ci.yml has no job for it" in explained.stdout
    assert "multi_arch_ci_asan.yml" in explained.stderr

    replayed = cli("replay", "--commits", "main..HEAD", "--format", "jsonl", cwd=therock.root)
    assert json.loads(replayed.stdout)["plan"]["fingerprint"] == real["fingerprint"]
    assert replayed.stderr.count("multi_arch_ci_asan.yml") == 1


def test_outside_a_checkout_the_built_in_packs_stand_for_no_workflow():
    for pack in ("therock", "rocm-libraries"):
        done = cli("plan", "--rules", pack, "--format", "json")
        result = json.loads(done.stdout)
        assert (result["workflow"], actions(result)["test_pytorch"], done.stderr) == ("", "run", "")


@pytest.mark.parametrize(
    ("inputs", "workflow"),
    [
        ([], "multi_arch_ci.yml"),
        (["build_jax=false"], "multi_arch_ci.yml"),
        (["build_variant=asan"], "multi_arch_ci_asan.yml"),
        (["release_type=nightly"], ""),
    ],
)
def test_a_dispatch_is_of_a_workflow_that_can_be_given_its_inputs(therock, inputs, workflow):
    options = [f"--input={own}" for own in ("linux_amdgpu_families=gfx94x", *inputs)]
    done = cli("plan", "--event", "workflow_dispatch", *options, "--format", "json", cwd=therock.root)
    assert json.loads(done.stdout)["workflow"] == workflow
    assert ("starts no workflow" in done.stderr) == (not workflow)


def test_a_callers_pack_plans_the_callers_workflow(therock):
    result = cli_plan("--rules", "rocm-libraries", "--changed", "projects/rocblas/a.cpp", cwd=therock.root)
    assert result["workflow"] == "therock-multi-arch-ci.yml"
    assert list(result["targets"]["linux"]) == ["gfx94X-dcgpu", "gfx950-dcgpu"]
    assert {group for group, action in actions(result).items() if action == "run"} == {"build_rocm", "test_rocm"}


@pytest.mark.parametrize("declared", ["", 'workflows."checks.yml".on = ["pull_request"]'])
def test_an_edit_of_the_only_workflow_replays_as_the_setup_step_plans_it(workspace, declared):
    path = ".github/workflows/checks.yml"
    workspace.commit({"ci-rules/pack.toml": PACK + declared, ".github/workflows/stale.yml": "on: pull_request"})
    cli("workflow", "--action", ACTION, "--output", path, cwd=workspace.root)
    workspace.commit()
    payload = workspace.pull_request({path: (workspace.root / path).read_text() + "\n"})
    replayed = json.loads(cli("replay", "--commits", "main..HEAD", "--format", "jsonl", cwd=workspace.root).stdout)
    assert actions(replayed["plan"]) == {"api": "run", "actions": "run"}
    assert replayed["plan"]["fingerprint"] == real_plan(workspace, payload, "checks.yml")["fingerprint"]


@pytest.mark.parametrize(
    ("facts", "workflow"),
    [
        ({"event": "pull_request"}, "ci.yml"),
        ({"event": "schedule"}, "nightly.yml"),
        ({"event": "push", "base_ref": "main"}, "ci.yml"),
        ({"event": "push", "base_ref": "release/1.0"}, "release.yml"),
        ({"event": "push", "tag": "v1.0"}, "release.yml"),
        ({"event": "issues"}, ""),
        ({"event": "pull_request", "checkout": {}}, ""),  # A run that was recorded keeps what it had.
    ],
)
def test_the_event_and_its_filters_choose_among_a_packs_workflows(facts, workflow):
    write("ci-rules/pack.toml", PACK + THREE_WORKFLOWS)
    assert cli_plan(write("run.json", facts))["workflow"] == workflow


def test_a_childs_own_workflow_comes_before_those_that_it_inherits():
    write("ci-rules/pack.toml", 'format = 2\nextends = "therock"\nworkflows."ci.yml".on = ["pull_request"]')
    done = cli("plan", "--format", "json")
    assert (json.loads(done.stdout)["workflow"], done.stderr) == ("ci.yml", "")
