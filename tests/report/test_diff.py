"""`diff`, and `replay --against`."""

import json

import pytest
from support.running import ROOT, cli, cli_plan, write

FIXTURES = ROOT / "fixtures"
EDIT = 'format = 2\nextends = "therock"\njobs.build_pytorch.switch.off = { when.draft = false }\n'
PACK = """format = 2
labels.slow = "Run the slow tests"
jobs.build.run = "make"
jobs.slow = { switch.on = "slow", run = "make slow" }
minutes = { build = 30, slow = 90 }
"""


def compared(*arguments, **options):
    return json.loads(cli("diff", *arguments, "--format", "json", **options).stdout)


def effects(*arguments):
    return {effect["name"]: effect for effect in compared(*arguments)["effects"]}


def test_diff_shows_what_a_label_adds_and_removes():
    write(".github/workflows/release.yml", "on: push")
    elsewhere = ("--workflow", "release.yml")
    added = effects(FIXTURES / "pr-default.json", "--label", "ci:build-jax", *elsewhere)
    assert [name for name in added if added[name]["kind"] == "job"] == ["build_tarballs", "build_jax", "test_jax"]
    assert (added["build_jax"]["before"], added["build_jax"]["after"]) == ("skip", "run, 5 rows")
    assert "gfx1151 0.9.1 3.12" in added["build_jax"]["added"]
    assert "build_jax" in added["linux_build_config"]["changed_keys"]
    removed = effects(FIXTURES / "pr-build-jax.json", "--remove-label", "CI:build-jax", *elsewhere)
    assert removed["build_jax"]["after"] == "skip"
    assert "No difference." in cli("diff", "--label", "documentation").stdout
    assert "nothing to compare" in cli("diff", status=2).stderr


def test_a_deeper_test_level_costs_what_the_two_plans_differ_by():
    result = compared("--label", "test_filter:full")
    old, new = (
        cli_plan("--workflow", "multi_arch_ci.yml", *more)["cost"] for more in ([], ["--label=test_filter:full"])
    )
    assert [(side["jobs"], side["minutes"]) for side in result["cost"].values()] == [
        (cost["jobs"], cost["minutes"]) for cost in (old, new)
    ]
    (tests,) = (effect for effect in result["effects"] if effect["name"] == "test_rocm")
    assert tests["changed_keys"] == ["test_type"]
    assert tests["jobs"][1] - tests["jobs"][0] == new["jobs"] - old["jobs"] > 0


def test_the_first_line_says_what_is_added_or_saved():
    write("pack/pack.toml", PACK)
    assert cli("diff", "--rules=pack", "--label=slow").stdout.startswith("This adds 1 job and 1.5 machine hours.\n")
    text = cli("diff", "--rules=pack", "--label=slow", "--remove-label=slow").stdout
    assert text.startswith("This saves 1 job and 1.5 machine hours.\n")


def test_every_workflow_that_the_event_starts_is_compared():
    result = compared("--label", "ci:asan")
    assert result["workflows"] == ["multi_arch_ci.yml", "multi_arch_ci_asan.yml"]
    assert {effect["workflow"] for effect in result["effects"]} == {"multi_arch_ci_asan.yml"}
    assert "No difference." in cli("diff", "--label=ci:asan", "--workflow=multi_arch_ci.yml").stdout
    assert compared(FIXTURES / "nightly-release.json", "--input", "build_pytorch=false")["workflows"] == []


def test_a_workflow_that_stops_listening_is_a_saving():
    write("old/pack.toml", PACK + 'workflows."ci.yml".on = ["pull_request", "push"]')
    write("new/pack.toml", PACK + 'workflows."ci.yml".on = ["push"]')
    effect = effects("--rules=old", "--against=new")["ci.yml"]
    assert (effect["after"], effect["minutes"]) == ("does not start", [30, 0])


def test_a_git_ref_is_the_side_before_and_the_working_tree_is_left_alone(workspace):
    child = 'format = 2\nextends = "../base"\n'
    workspace.commit({"base/pack.toml": PACK, "ci-rules/pack.toml": child})
    write(workspace.root / "base/pack.toml", PACK.replace("build = 30", "build = 90"))
    status = workspace.git("status", "--porcelain")
    text = cli("diff", "--against", "HEAD", cwd=workspace.root).stdout
    assert text.startswith("This adds 1.0 machine hours.\nBefore: the rules ci-rules at HEAD (")
    assert workspace.git("status", "--porcelain") == status
    history = write(workspace.root.parent / "h.jsonl", {"event": "push"})
    line = json.loads(cli("replay", history, "--against=HEAD", "--format=jsonl", cwd=workspace.root).stdout)
    assert (line["plan"]["cost"]["minutes"], line["against"]["cost"]["minutes"]) == (90, 30)
    assert "did you mean 'main'" in cli("diff", "--against", "maim", cwd=workspace.root, status=2).stderr
    assert "no .toml file in ci-rules" in cli("diff", "--against", "HEAD~", cwd=workspace.root, status=2).stderr
    workspace.git("branch", "base")
    assert "After: the rules base." in cli("diff", "--against", "base", cwd=workspace.root).stdout


def test_it_says_when_no_fixture_reaches_the_rules_that_changed():
    write("old/pack.toml", PACK)
    write("same/other.toml", "# Only a comment and the file's name differ.\n" + PACK)
    write("new/pack.toml", PACK + '[[skip]]\nwhen = { event = "schedule" }')
    text = cli("diff", "--rules=old", "--against=new").stdout
    assert "No fixture reaches the rules that changed: new/pack.toml: skip[0]." in text
    reached = compared("--rules=old", "--against=new", "--event=schedule")
    assert (reached["changed"], reached["unreached_rules"]) == (1, [])
    assert "the same rules" in cli("diff", "--rules=old", "--against=same").stdout
    write("new/pack.toml", PACK.replace("slow = 90", "slow = 5"))
    assert "differ in durations.slow. No fixture reaches" in cli("diff", "--rules=old", "--against=new").stdout


def test_it_points_to_the_packs_fixtures_if_they_were_not_given():
    write("old/pack.toml", PACK)
    write("new/pack.toml", PACK + '[[skip]]\nwhen = { event = "schedule" }')
    write("new/fixtures/nightly.json", {"event": "schedule"})
    assert "To compare the pack's fixtures, add new/fixtures." in cli("diff", "--rules=old", "--against=new").stdout
    assert "fixture" not in cli("diff", "--rules=old", "--against=new", "new/fixtures").stdout.partition("After")[2]


def test_removing_a_label_that_is_not_there_is_told():
    write("pack/pack.toml", PACK)
    assert "has no label slow to remove" in cli("diff", "--rules=pack", "--remove-label=slow").stdout
    assert "to remove" not in cli("diff", "--rules=pack", "--label=SLOW", "--remove-label=slow").stdout


def test_a_new_loop_does_not_make_other_rules_look_changed():
    write("new/pack.toml", 'format = 2\nextends = "therock"\noutputs.stages = { from = "platforms", join = "," }')
    assert compared("--against=new")["unreached_rules"] == []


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
    write("edited/pack.toml", 'format = 2\nextends = "therock"\nerror = [{ when.test_filter = "standard" }]')
    assert effects("--label", "test_filter:standard", "--against", "edited")[""]["after"] == "fails"


def test_diff_markdown_fits_a_comment():
    """Each fixture has a long name and a long effect of its own, and all share one more."""
    warning = '[[warn]]\nwhy = "{head_ref}"\nwhen = { labels = "slow" }'
    write("pack/pack.toml", PACK + warning)
    records = [{"id": "x" * 500, "event": "pull_request", "head_ref": f"{n}{'y' * 240}"} for n in range(300)]
    text = cli("diff", write("h.json", records), "--rules=pack", "--add-label=slow", "--format=markdown").stdout
    assert len(text) < 65_536
    assert "| slow | ⚪ skip | run, 1 row |" in text
    assert "241 rarer effects not shown" in text


def test_diff_shows_a_changed_dependency():
    write("pack/pack.toml", 'format = 2\nextends = "starter"\njobs.package.needs = ["test"]')
    text = cli("diff", "--event", "push", "--rules", "starter", "--against", "pack").stdout
    assert ["needs", "package", "build", "build,", "test"] in [line.split() for line in text.splitlines()]


def test_a_label_that_changes_only_an_output_changes_the_fingerprint():
    level = 'facts.level = [{ when = { labels = "full" }, value = "full" }, { value = "quick" }]'
    write(
        "pack/pack.toml", f'format = 2\nextends = "starter"\nlabels.full = {{}}\noutputs.level = "{{level}}"\n{level}'
    )
    assert cli_plan("--rules", "pack")["fingerprint"] != cli_plan("--rules", "pack", "--label", "full")["fingerprint"]


def test_a_row_that_starts_many_jobs_shows_both_counts():
    text = cli("diff", "--label=test_filter:full").stdout
    assert "run, 2 rows (81 jobs)  run, 2 rows (138 jobs)" in text


@pytest.mark.parametrize("start", ["nix build app#", "item:", "img:_t#"])
def test_a_number_in_a_users_text_is_a_change(start):
    write("old/pack.toml", f'format = 2\njobs.build.run = "{start}1"')
    write("new/pack.toml", f'format = 2\njobs.build.run = "{start}2"')
    assert "The rules differ in jobs.build." in cli("diff", "--rules=old", "--against=new").stdout


def test_a_child_that_adds_nothing_has_the_same_rules():
    write("bare/pack.toml", 'format = 2\nextends = "therock"')
    assert "the same rules" in cli("diff", "--rules=therock", "--against=bare").stdout


def test_a_childs_private_fact_is_not_its_parents_of_the_same_name():
    write("parent/pack.toml", 'format = 2\nfacts._x = "a"\njobs.build.row.v = "{_x}"')
    child = 'format = 2\nextends = "../parent"\nfacts._x = "b"\njobs.own.row.v = "{_x}"\n'
    write("old/pack.toml", child)
    write("new/pack.toml", child + 'jobs.build.row.v = "{_x}"')
    assert "the same rules" not in cli("diff", "--rules=old", "--against=new").stdout
