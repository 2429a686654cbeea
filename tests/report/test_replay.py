"""`replay`."""

import json
import re

import pytest
from support.running import ROOT, cli, cli_plan, write

FIXTURES = ROOT / "fixtures"
PACK = """format = 2
ignore = ["docs/**"]
components = { api.paths = ["api/**"], web.paths = ["web/**"] }
jobs.api = { when = { affected = "api" }, run = "make api" }
jobs.web = { when = { affected = "web" }, run = "make web" }
"""


def replayed(changes, *arguments):
    lines = (json.dumps({"event": "pull_request", "changed_paths": paths}) for paths in changes)
    return re.sub(" +", " ", cli("replay", write("h.jsonl", "\n\n".join(lines)), *arguments).stdout)


def test_hours_by_group_and_by_path_stand_beside_those_of_running_everything():
    write("pack/pack.toml", PACK + "minutes = { api = 60, web = 120 }")
    text = replayed([["docs/a"], ["api/a"], ["api/a"], ["x", "y"]], "--rules=pack")
    assert text.startswith("4 changes: 3 run CI, with 4 jobs and 5.0 machine hours.\n")
    assert "would take 8 jobs and 12.0 machine hours, so the rules save 58.3%" in text
    assert f" api 3 3 3.0 4.0 {'█' * 8}░░\n web 1 1 2.0 8.0 {'█' * 5}{'░' * 15}\n" in text
    assert f" 2.0 {'█' * 20} 2 2 api/a\n 1.5 {'█' * 15} 1 0 x\n" in text


def test_a_pack_with_no_durations_gets_counts():
    write("pack/pack.toml", PACK)
    text = replayed([["api/a"]], "--rules=pack")
    assert "would take 2 jobs, so the rules save 50.0%" in text
    assert "hours" not in text.lower()


def test_the_totals_are_those_of_the_plans(monkeypatch):
    monkeypatch.setattr("control_plane.report.replay.tally._MAX_PENDING", 20)
    changes = [["docs/a"], ["cmake/a"], ["rocm-libraries"], ["external-builds/pytorch/a"], ["cmake/b"]]
    options = ("--assume-baseline", "--input=stage_reuse_mode=reuse-stage", "--input=job_pruning=true")
    plans = [json.loads(line)["plan"] for line in replayed(changes, *options, "--format=jsonl").splitlines()]
    jobs, minutes = (sum(plan["cost"][key] for plan in plans) for key in ("jobs", "minutes"))
    built = sum(stage["action"] == "run" for plan in plans for stage in plan["stages"].values())
    text = replayed(changes, *options)
    said = re.match(r"5 changes: 4 run CI, with (\d+) jobs and ([\d.]+) machine", text)
    assert (int(said[1]), float(said[2])) == (jobs, pytest.approx(minutes / 60, abs=0.5))
    assert f"Stages rebuilt: {built} of 44 " in text
    assert "1 skip: no changed path" in text


def test_running_everything_keeps_the_test_level_of_a_submodule_bump():
    whole = cli_plan("--changed=rocm-libraries")["cost"]["jobs"]
    assert f"would take {whole} jobs" in replayed([["rocm-libraries"]], "--input=job_pruning=true")


def test_replay_lines_are_the_plans_that_plan_gives():
    text = cli("replay", *FIXTURES.glob("pr-*.json"), "--format", "jsonl").stdout
    lines = [json.loads(line) for line in text.splitlines()]
    line = next(line for line in lines if line["id"] == "pr-build-jax")
    assert line["plan"] == json.loads(cli("plan", FIXTURES / "pr-build-jax.json", "--format", "json").stdout)


@pytest.mark.parametrize("bad", ["{", '{"event": "pull_request", "labels": ["gfx1"]}'])
def test_a_bad_line_is_named_and_leaves_no_half_result(bad):
    done = cli("replay", write("h.jsonl", '{"event": "push"}\n\n' + bad), "--format", "jsonl", status=2)
    assert ("h.jsonl:3" in done.stderr, done.stdout) == (True, "")


def test_replay_commits(workspace):
    workspace.commit({"docs/a.md": "x"})
    workspace.commit()
    workspace.pull_request({"core/a.c": "x"}, {"module": "1" * 40})
    done = cli("replay", "--commits", "HEAD", "--format", "jsonl", cwd=workspace.root)
    plans = [json.loads(line)["plan"] for line in done.stdout.splitlines()]
    assert [plan["jobs"]["build_rocm"]["action"] for plan in plans] == ["run", "skip", "skip", "run"]
    assert plans[-1]["outputs"]["test_type"] == "standard"
    for bad in ("nope..HEAD", "HEAD..HEAD", "--all"):
        assert "--commits" in cli("replay", f"--commits={bad}", cwd=workspace.root, status=2).stderr


def test_groups_that_no_change_could_run_share_one_line():
    text = cli("replay", FIXTURES / "pr-default.json", "--workflow=multi_arch_ci.yml").stdout
    assert "Off for every one of these changes: build_tarballs, promote_jax, test_pytorch, build_tra" in text
    assert text.count("test_pytorch") == 1
