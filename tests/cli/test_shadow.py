"""Shadow mode: the setup step beside the script that it is to replace."""

import json

import pytest
import yaml
from support.running import ROOT, cli, execute, write

NAMES = ("enable_build_jobs", "linux_build_config", "windows_build_config", "test_type", "linux_test_labels")


def shadow(workspace, theirs, **variables):
    given = theirs if isinstance(theirs, str) else json.dumps(theirs)
    run = workspace.configure("schedule", {}, CONTROL_PLANE_SHADOW=given, **variables)
    assert run.outputs == {}
    assert "::error::" not in run.log
    return run


@pytest.fixture
def outputs(workspace):
    ours = workspace.configure("schedule", {}).outputs
    return {name: ours[name] for name in NAMES}


def test_spacing_and_the_order_of_keys_are_no_difference(workspace, outputs):
    config = json.dumps(json.loads(outputs["linux_build_config"]), indent=2, sort_keys=True)
    assert shadow(workspace, outputs | {"linux_build_config": config}).summary.startswith(
        "## Shadow mode: 5 outputs agree"
    )


def test_each_difference_is_named_and_stays_text(workspace, outputs):
    config = json.loads(outputs["linux_build_config"])
    config["per_family_info"][0]["amdgpu_family"] = "<img>|https://example.com/a?sig=hush"
    config["build_pytorch"] = int(config["build_pytorch"])
    del config["build_variant_label"]
    run = shadow(workspace, outputs | {"linux_build_config": json.dumps(config), "test_type": "quick", "extra": "1"})
    assert "3 of 6 outputs would differ" in run.summary
    for place in ("per_family_info[0].amdgpu_family", "config.build_pytorch", "config.build_variant_label"):
        assert place in run.log
    assert '| test_type | "quick" | "comprehensive" |' in run.summary
    assert '| extra | "1" | (absent) |' in run.summary
    assert "<img" not in run.summary
    assert "hush" not in run.summary + run.log


@pytest.mark.parametrize(("runner", "verdict"), [("a", "agree"), ("b", "agree"), ("c", "would differ")])
def test_another_draw_from_the_same_pool_is_no_difference(workspace, runner, verdict):
    pool = [{"label": label, "weight": 1} for label in "ab"]
    workspace.commit({"config/runner-config.json": {"build_runners": {"linux": {"default": pool}}}})
    config = json.loads(workspace.configure("schedule", {}, CI_CONFIG_PATH="config").outputs["linux_build_config"])
    theirs = {"linux_build_config": json.dumps(config | {"build_runs_on": runner})}
    assert verdict in shadow(workspace, theirs, CI_CONFIG_PATH="config").summary.partition("\n")[0]


@pytest.mark.parametrize(
    ("theirs", "variables", "message"),
    [
        ("{}", {}, "holds no outputs"),
        ("null", {}, "holds no outputs"),
        ("Object", {}, "toJSON(steps.ID.outputs)"),
        ({"a": "b"}, {"LINUX_AMDGPU_FAMILIES": "gfx95"}, "did you mean 'gfx950'"),
    ],
)
def test_a_failure_is_reported_and_does_not_fail_the_run(workspace, theirs, variables, message):
    run = shadow(workspace, theirs, **variables)
    assert "nothing could be compared" in run.summary
    assert message in run.summary
    assert run.log.count("::warning::") == 1


def test_an_empty_key_that_the_script_does_not_know_is_no_difference(workspace, outputs):
    config = json.loads(outputs["linux_build_config"])
    assert config.pop("skip_stages") == ""
    assert "5 outputs agree" in shadow(workspace, outputs | {"linux_build_config": json.dumps(config)}).summary


def test_the_patch_for_therock_adds_a_step_that_no_job_can_read_or_fail_by():
    patch = ROOT / "examples/shadow.patch"
    # A stand-in for TheRock's file: the script's step, and then the lines that the patch expects.
    expected = [line[1:] for line in patch.read_text().partition("\n@@")[2].split("\n")[1:] if line[:1] == " "]
    head = ["on: workflow_call", "jobs:", "  setup:", "    steps:", "      - { id: configure, run: old.py }"]
    path = write(".github/workflows/setup_multi_arch.yml", "\n".join([*head, *expected, "# More steps.\n"]))
    execute(["git", "apply", patch])
    old, new = yaml.safe_load(path.read_text())["jobs"]["setup"]["steps"]
    assert old == {"id": "configure", "run": "old.py"}
    assert (new["continue-on-error"], "id" in new) == (True, False)
    assert new["with"] == {"shadow": "${{ toJSON(steps.configure.outputs) }}"}
    assert "0 problems, 0 warnings" in cli("check", "--workflows", path.parent).stdout
