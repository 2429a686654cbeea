"""What can be told of the patches for TheRock without a checkout of it. examples/therock/trial runs them."""

import itertools
import json
import re
import subprocess
import textwrap
from collections import defaultdict

import pytest
import yaml
from support.running import ROOT, RULES, cli, cli_plan, execute

from control_plane.planning.request import inputs

SERIES = sorted((ROOT / "examples/therock").glob("*.patch"))
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PIN = "your-org/control-plane@" + "0" * 40


def added_text(patches=SERIES):
    """Return the lines that the patches add, by file."""
    added, path = defaultdict(str), ""
    for patch in patches:
        for line in patch.read_text().splitlines(keepends=True):
            if line.startswith("+++ b/"):
                path = line.removeprefix("+++ b/").strip()
            elif line.startswith("+"):
                added[path] += line[1:]
    return added


def added_workflow_text():
    return "\n".join(text for path, text in added_text().items() if path.startswith(".github/workflows/"))


def action_inputs():
    """Return the `with` of each added step that runs the Action."""
    blocks = re.findall(rf"uses: {PIN}\n +with:\n((?: {{10}}.*\n)+)", added_workflow_text())
    return [yaml.safe_load(textwrap.dedent(block)) for block in blocks]


def test_the_series_has_the_names_that_warnings_cite():
    names = ["1-switch-over", "2-jax-from-tarballs", "3-savings-and-gate", "4-bumps", "5-proof"]
    assert [patch.stem for patch in SERIES] == names


@pytest.mark.parametrize("patch", SERIES, ids=lambda patch: patch.stem)
def test_git_reads_every_hunk_and_therock_has_its_credit(patch):
    counts = [line.split("\t") for line in execute(["git", "apply", "--numstat", patch]).stdout.splitlines()]
    added = {path: text.count("\n") for path, text in added_text([patch]).items()}
    assert {path: int(lines) for lines, _, path in counts if lines != "0"} == added
    assert "Advanced Micro Devices" in patch.read_text().partition("\ndiff --git")[0]


def test_the_action_is_given_only_inputs_and_options_that_exist():
    steps = action_inputs()
    assert {step["command"] for step in steps} == {"chain", "gate", "bump", "wait"}
    for step in steps:
        assert step.keys() <= ACTION["inputs"].keys()
        known = re.findall(r"--[\w-]+", cli(step["command"], "--help").stdout)
        assert set(re.findall(r"--[\w-]+", step["args"])) <= set(known)


def test_only_outputs_that_the_action_declares_are_read():
    names = set(re.findall(r"steps\.(?:configure|chain)\.outputs\.(\w+)", added_workflow_text()))
    # The job that configures JAX tests has a step `configure` too.
    assert {"plan", "idle", "matrix"} <= names - {"enabled"} <= ACTION["outputs"].keys()


def test_the_setup_step_gains_only_variables_that_the_planner_reads():
    variables = re.findall(r"(?m)^ +([A-Z_]+): \$\{\{ inputs", added_text()[".github/workflows/setup_multi_arch.yml"])
    assert variables[:4] == ["PRERELEASE_VERSION", "BUILD_STAGES", "JOB_PRUNING", "CHANGED_PROJECTS"]
    assert variables[4:] == ["STAGE_REUSE_WAIT_MINUTES", "BATCH_PUSHES"]
    assert {name.lower() for name in variables} <= RULES.inputs.keys()


def test_the_plan_reaches_no_shell_and_no_variable():
    keys = set()
    for line_before, line in itertools.pairwise(added_workflow_text().splitlines()):
        if re.search(r"\$\{\{ (inputs\.plan|toJSON\(needs\)|needs\.setup\.outputs\.plan) ", line):
            key = line.split(":")[0].strip()
            keys.add(key)
            assert key != "run" or "shell: cp {0} " in line_before
    assert keys == {"plan", "producers", "needs", "run"}


def test_every_stage_of_the_pack_can_be_skipped_on_each_of_its_platforms():
    for platform, name in {"linux": "portable_linux", "windows": "windows"}.items():
        text = added_text()[f".github/workflows/multi_arch_build_{name}.yml"]
        guarded = re.findall(r"!contains\(inputs\.skip_stages, '([\w-]+)'\)", text)
        assert sorted(guarded) == sorted(RULES.stages.on(platform))
    # `contains` matches parts of a text.
    stages = list(RULES.stages.entries)
    assert [(short, long) for short in stages for long in stages if short != long and short in long] == []


def copy_script(platform):
    text = added_text(SERIES[4:])[f".github/workflows/multi_arch_ci_{platform}.yml"]
    return textwrap.dedent(re.search(r"(?ms)^ +read -r -a sources.*?^ +done\n", text)[0])


@pytest.mark.parametrize("platform", ["linux", "windows"])
def test_the_copy_job_copies_once_from_each_run_and_stops_at_a_failure(tmp_path, platform):
    python = 'python() { echo "${@:3:5}"; test "$4" != --source-run-id=8; }\n'
    sources = "7:ROCm/TheRock:compiler-runtime,math-libs 6::debug-tools 8:ROCm/rocm-systems:* 9:a/b:never"
    variables = [f"PREBUILT_SOURCES={sources}", "DIST_AMDGPU_FAMILIES=gfx1151;gfx90a"]
    command = ["env", *variables, "bash", "-e", "-c", python + copy_script(platform)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    calls = [[word.partition("=")[2] for word in line.split()] for line in done.stdout.splitlines()]
    assert calls == [
        [platform, "7", "ROCm/TheRock", "compiler-runtime,math-libs", "gfx1151;gfx90a"],
        [platform, "6", "", "debug-tools", "gfx1151;gfx90a"],
        [platform, "8", "ROCm/rocm-systems", "*", "gfx1151;gfx90a"],
    ]
    assert done.returncode == 1


def test_the_workflow_batches_for_every_word_that_the_planner_takes_for_true():
    lists = re.findall(r"contains\(fromJSON\('(.+?)'\), vars\.BATCH_PUSHES\)", added_workflow_text())
    assert {tuple(json.loads(words)) for words in lists} == {inputs._TRUE}


def test_the_workflows_that_other_repositories_call_ask_for_no_new_permission():
    added = added_text(SERIES[4:])
    asking = [path for path, text in added.items() if re.search(r"(?m)^ +[\w-]+: (read|write)\b", text)]
    assert asking == [".github/workflows/multi_arch_ci.yml"]


def test_the_bump_workflow_and_the_pack_give_each_submodule_the_same_app():
    script = added_text()["build_tools/github_actions/select_submodules_to_bump.py"]
    apps = re.findall(r'path="([^"]+)", app="(\w+)"', script)
    in_workflow = {path: f"ROCM_{app.upper()}_TOKEN" for path, app in apps}
    assert in_workflow == {path: submodule.token_variable for path, submodule in RULES.bump.items()}


def test_the_pack_knows_what_each_new_file_affects():
    text = "".join(patch.read_text() for patch in SERIES)
    new_files = re.findall(r"(?m)^--- /dev/null\n\+\+\+ b/(.+)", text)
    jax_runs = {}
    for path in new_files:
        result = cli_plan("--workflow", "multi_arch_ci.yml", "--input", "job_pruning=true", "--changed", path)
        assert result["jobs"]["build_pytorch"]["action"] == "skip", f"no component lists {path}"
        jax_runs[path] = result["jobs"]["build_jax"]["action"] == "run"
    assert jax_runs == {path: "jax" in path and "/tests/" not in path for path in new_files}
    assert any(jax_runs.values())
