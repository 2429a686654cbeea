"""`explain`, `diff` and `replay`, as processes."""

import json
import re

import pytest
from support.running import ROOT, cli, cli_plan, write

FIXTURES = ROOT / "fixtures"
EDIT = 'extends = "therock"\ninputs.build_pytorch.default = false\n'


def explain(subject, *arguments):
    return cli("explain", subject, *arguments).stdout


def test_explain_points_at_the_deciding_line_and_ticks_the_label():
    text = explain("build_jax", FIXTURES / "pr-build-jax.json")
    file, line = re.search(r"rule: +(\S+):(\d+)", text).groups()
    assert 'action = "require"' in (ROOT / "rules" / file).read_text().split("\n")[int(line) - 1]
    assert "when [x] label ci:build-jax" in text
    assert "when [ ] label ci:skip-jax" in text


@pytest.mark.parametrize(
    ("subject", "arguments", "parts"),
    [
        ("BUILD-JAX", ["--changed", "x"], ["build_jax: skip", "- add the label ci:build-jax: run"]),
        ("build_jax", ["--event", "push"], ["- set BUILD_JAX=true: run"]),
        (
            "build_jax",
            ["--changed", "README.md"],
            ["such as README.md", "ci:force and add the label ci:build-jax: run"],
        ),
        ("build_rocm", ["--label", "ci:skip"], ["- remove the label ci:skip: run"]),
        ("test_rocm", ["--label", "test:rccl"], ["label test:rccl"]),
        (
            "test_rocm",
            ["--input", "linux_amdgpu_families=gfx900", "--label", "ci:platform:linux"],
            ["Why were its rows dropped?"],
        ),
        ("math-libs", ["--changed", "ml-libs/a.cpp"], ["why:   ml-libs/a.cpp changed", "owner: therock/paths.toml:"]),
        ("stage:comm-libs", ["--changed", "tests/a"], ["STAGE_REUSE_MODE=reuse-stage and have a baseline"]),
        ("gfx950", [], ["gfx950-dcgpu: not built", "- add the label gfx950: built on linux with no test_runner"]),
        (
            "gfx1151",
            [],
            ["[x] nightly_check_only_for_family", "- add the label ci:test:gfx1151: built on linux, built on"],
        ),
        ("gfx950", ["--label", "gfx950", "--changed", "rocm-systems"], ["not submodule_changed  <- rocm-systems"]),
    ],
)
def test_explain(subject, arguments, parts):
    text = explain(subject, *arguments)
    assert [part for part in parts if part not in text] == [], text


def test_explain_an_unknown_name():
    assert "did you mean 'build_jax'" in cli("explain", "build_jaks", status=2).stderr


def effects(*arguments):
    found = json.loads(cli("diff", *arguments, "--format", "json").stdout)["effects"]
    return {effect["name"]: effect for effect in found}


def test_diff_shows_what_a_label_adds_and_removes():
    added = effects(FIXTURES / "pr-default.json", "--label", "ci:build-jax")
    assert list(added) == ["build_tarballs", "build_jax", "test_jax"]
    assert (added["build_jax"]["before"], added["build_jax"]["after"]) == ("skip", "run, 5 rows")
    assert "gfx1151 0.9.1 3.12" in added["build_jax"]["added"]
    assert effects(FIXTURES / "pr-build-jax.json", "--remove-label", "CI:build-jax")["build_jax"]["after"] == "skip"
    assert effects("--add-label", "test_filter:full")["test_rocm"]["changed_keys"] == ["test_type"]
    assert "No difference." in cli("diff", "--label", "documentation").stdout
    assert "nothing to compare" in cli("diff", status=2).stderr


def test_diff_groups_a_rule_edit_by_effect():
    write("edited/pack.toml", EDIT)
    records = [
        {"id": f"c{n}", "event": "pull_request", "changed_paths": ["docs/a" if n < 2 else "a"]} for n in range(5)
    ]
    history = write("h.jsonl", "\n".join(map(json.dumps, records)))
    assert effects(history, "--against", "edited")["build_pytorch"]["fixtures"] == ["c2", "c3", "c4"]
    assert "3 of 5 plans change" in cli("diff", history, "--against", "edited").stdout
    assert "3 of 5 plans change" in cli("replay", history, "--against", "edited").stdout
    last = json.loads(cli("replay", history, "--against", "edited", "--format", "jsonl").stdout.splitlines()[-1])
    assert [last[side]["jobs"]["build_pytorch"]["action"] for side in ("plan", "against")] == ["run", "skip"]


def test_a_fixture_that_an_edit_breaks_is_a_difference():
    write("edited/pack.toml", 'extends = "therock"\nlabels."test_filter:*".values = ["quick", "full"]')
    assert effects("--label", "test_filter:standard", "--against", "edited")[""]["after"] == "fails"


def test_diff_markdown_fits_a_comment():
    records = [{"id": "x" * 500, "event": "pull_request", "labels": [f"test:{n}{'y' * 200}"]} for n in range(300)]
    text = cli("diff", write("h.json", records), "--add-label", "ci:skip", "--format", "markdown").stdout
    assert len(text) < 65_536
    assert "| build_rocm | run, 20 rows | ⚪ skip |" in text


def test_replay_counts_groups_runners_reasons_and_savings():
    changes = [["docs/a"], ["cmake/a"], ["cmake/a", "cmake/b"], ["external-builds/pytorch/a"]]
    history = write("h.jsonl", "\n\n".join(json.dumps({"event": "pull_request", "changed_paths": p}) for p in changes))
    text = re.sub(
        " +", " ", cli("replay", history, "--assume-baseline", "--input", "stage_reuse_mode=reuse-stage").stdout
    )
    for part in (
        "4 changes: 3 run CI",
        "build_rocm 2 50% 1 40",
        "6 windows-gfx110X-gpu-rocm",
        "1 skip: no changed path",
    ):
        assert part in text
    assert "Stages rebuilt: 22 of 33 (66.7%)" in text
    assert text.endswith("1 2 cmake/a\n 0 1 cmake/b\n")


def test_replay_lines_are_the_plans_that_plan_gives():
    lines = [json.loads(line) for line in cli("replay", FIXTURES, "--format", "jsonl").stdout.splitlines()]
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


def test_explain_tries_every_label_value_that_a_rule_names():
    label = 'labels."suite:*" = { fact = "suites", values = ["a", "b", "c", "d", "e", "gpu"] }'
    decide = 'jobs.package.decide = [{ action = "run", when = { suites = "gpu" } }, { action = "off" }]'
    write("pack/pack.toml", f'extends = "starter"\n{label}\n{decide}')
    assert "add the label suite:gpu" in cli("explain", "package", "--rules", "pack").stdout


def test_diff_shows_a_changed_dependency():
    write("pack/pack.toml", 'extends = "starter"\njobs.package.needs = ["test"]')
    text = cli("diff", "--event", "push", "--rules", "starter", "--against", "pack").stdout
    assert ["needs", "package", "build", "test"] in [line.split() for line in text.splitlines()]


def test_a_label_that_changes_only_an_output_changes_the_fingerprint():
    level = 'per_run.level = [{ when = { labels = "full" }, value = "full" }, { value = "quick" }]'
    write("pack/pack.toml", f'extends = "starter"\nlabels.full = {{}}\noutputs.level = "{{level}}"\n{level}')
    assert cli_plan("--rules", "pack")["fingerprint"] != cli_plan("--rules", "pack", "--label", "full")["fingerprint"]
