"""The summary and the terminal view, as a pull request's author reads them."""

import re

import pytest
from support.running import cli, outcome, running, write

from control_plane import InputError
from control_plane.planning.planner import Planner
from control_plane.report.summary.hints import find_hints
from control_plane.report.summary.step_summary import error_summary, summary

CI, ASAN = {"workflow": "multi_arch_ci.yml"}, {"workflow": "multi_arch_ci_asan.yml"}

PACK = """format = 2
labels = { docs = "Build the docs", big = "Also build on the big machine" }
facts.wants_docs.when = { labels = "docs" }
targets = { small = {}, big = {}, odd = {} }
select = { default = [{ unless = { target = "big" } }], add = [{ when = { labels = "big" } }] }
jobs.docs = { when = { wants_docs = true }, run = "make docs" }
jobs.deploy = { when = { event = "push" }, run = "make deploy" }
jobs.lint.run = "make lint"

[jobs.build]
matrix.target = "targets"
drop = [{ why = "its compiler is broken", when = { target = "odd" } }]
row.name = "{target}"
"""


def viewed(more="", *arguments):
    write("pack/pack.toml", PACK)
    write("pack/more.toml", more)
    return cli("plan", "--rules=pack", *arguments).stdout


def test_it_opens_with_one_sentence_and_folds_the_details():
    result = outcome("test_filter:full", facts=CI)
    text, cost = summary(result), result.plan.cost
    opening = text.partition("\n")[0]
    assert f"runs {cost.jobs} jobs for 4 families at test level full: about {cost.minutes / 60:.1f} machine" in opening
    order = [text.index(part) for part in ("### Families", "### Not in this run", "### Timeline", "<details>")]
    assert order == sorted(order)
    assert [group for group in ("promote_jax", "test_pytorch", "build_transformer_engine") if group in text] == []


def test_a_target_whose_rows_are_dropped_is_not_shown_as_built():
    text = viewed()
    assert text.startswith("This pull request runs 2 jobs for 1 target.\n")
    assert re.search(r"has jobs in\n  small +build\n\n", text)
    assert "No job of its own for odd: its compiler is broken." in text


def test_any_pack_gets_its_labels_and_loses_the_groups_of_other_events():
    text = viewed()
    assert re.search(r"- docs: .*Add the label docs\.", text)
    assert re.search(r"- big: .*Add the label big\.", text)
    assert ("deploy" in text, "hours" in text) == (False, False)
    text = viewed("", "--event=push")
    assert ("deploy" in text, "docs" in text, "label" in text) == (True, False, False)


def test_assumed_and_missing_durations_are_told_from_measured_ones():
    text = re.sub(" +", " ", viewed("[minutes]\nbuild = 90\n[assumed_minutes]\ndocs = 30", "--label=docs"))
    assert "at least 2.0 machine hours, and 1 h 30 min from start to end." in text
    assert " docs run 1 0.5 all " in text
    assert " build run 1 1.5 always" in text
    assert "0.5 of the 2.0 hours are assumed, not measured. The hours leave out 1 job" in text
    assert f"build small 1 h 30 min {'█' * 20}" in text


def test_a_pack_adds_its_own_words_as_text():
    more = 'facts.summary_headline = "on <b>{event}</b>"\nfacts.summary_remarks = { value = ["Ask *us*."] }'
    text = viewed(more, "--format=markdown")
    assert "for 1 target on &lt;b&gt;pull_request&lt;/b&gt;.**" in text
    assert "- Ask \\*us\\*." in text


@pytest.mark.parametrize(
    ("labels", "more", "advice"),
    [
        (["ci:skip"], {}, "remove the label ci:skip"),
        ([], {"paths": ["README.md"]}, "add the label ci:force"),
        ([], {"paths": ["README.md"], "facts": ASAN}, "add the labels ci:asan and ci:force"),
        ([], {"paths": ["README.md"], "event": "push"}, ""),
    ],
)
def test_a_skipped_run_is_one_sentence_and_how_to_force_it(labels, more, advice):
    shown, _, folded = summary(outcome(*labels, **more)).partition("\n\n")
    assert shown.startswith("**Nothing runs")
    assert shown.partition(" To run it, ")[2] == (advice and f"{advice}.**")
    assert folded.startswith("<details><summary>This run's facts")


@pytest.mark.parametrize(
    ("labels", "more"),
    [
        ([], {}),
        (["ci:cpu-test-only", "ci:skip-pytorch"], {}),
        (["ci:platform:linux", "gfx950"], {"facts": CI}),
        (["ci:exactly", "gfx94x"], {}),
        (["ci:asan"], {"build_variant": "asan"}),
        ([], {"paths": ["external-builds/pytorch/a"], "job_pruning": True}),
    ],
)
def test_each_label_that_is_offered_works_by_itself(labels, more):
    hints = find_hints(outcome(*labels, **more))
    offered = {*hints.groups.labels.values(), *hints.gaps.values()}
    assert offered
    runs = {label: outcome(*{*labels} ^ {label}, **more) for label in offered}
    for group, label in hints.groups.labels.items():
        assert group in running(runs[label].plan)
    for gap, label in hints.gaps.items():
        choices = runs[label].outline.targets.choices
        (choice,) = (own for own in choices if (own.platform, own.target) == (gap.platform, gap.target))
        assert choice.selected
        assert not gap.fact or choice.facts[gap.fact]


def many_groups(number, label):
    """Return a pack in which each group is off until its label is set."""
    labels = {f'labels.{label.format(n)} = "Run more"' for n in range(number)}
    jobs = [f'jobs.job{n}.when.labels = "{label.format(n)}"' for n in range(number)]
    return "\n".join([*labels, *jobs])


def test_one_label_is_offered_for_any_number_of_groups():
    text = viewed(many_groups(50, "more"), "--format=markdown")
    assert re.search(r"- job0, .*, job49: .*Add the label more\.", text)


def test_the_search_plans_no_more_for_a_larger_pack(monkeypatch):
    planned, evaluate = [], Planner.evaluate

    def counting(self, facts, trace=None):
        evaluation = evaluate(self, facts, trace)
        planned.append(len(evaluation.reused.jobs))
        return evaluation

    monkeypatch.setattr(Planner, "evaluate", counting)
    groups_tried = {}
    for number in (30, 90):
        planned.clear()
        assert "Add the label l0." in viewed(many_groups(number, "l{}"), "--format=markdown")
        groups_tried[number] = sum(size for size in planned if size < number)
        assert len([size for size in planned if size >= number]) == 1
    assert groups_tried[30] == groups_tried[90]


def test_a_label_that_holds_a_group_back_is_offered_for_removal():
    more = 'labels.hold = "Wait"\njobs.soak = { when.labels = "docs", unless.labels = "hold" }'
    assert re.search(r"- soak: .*Remove the label hold\.", viewed(more, "--label=docs,hold"))


def test_a_label_that_would_not_help_is_not_offered():
    assert "ci:test:gfx1151" in summary(outcome())
    assert "ci:test:" not in summary(outcome("ci:asan", facts=ASAN))
    assert "A label alone is not enough" in summary(outcome(build_stages="compiler-runtime"))


def test_the_tests_that_a_change_reaches_are_told_while_pruning_is_off():
    shown = summary(outcome(paths=["debug-tools/rocgdb/source"])).partition("<details>")[0]
    assert "The change touches rocgdb" in shown
    assert "rocgdb-gpu" in shown


def test_only_the_tests_that_a_platform_really_runs_are_named():
    text = summary(outcome("test:rocgdb", "test:rocblass"))
    assert "On linux, only these components are tested: rocgdb-corefile, rocgdb-cpu, rocgdb-gpu." in text
    assert "On windows, no component's own tests run." in text


def test_the_author_learns_why_the_level_is_deeper_and_why_everything_is_affected():
    assert "A submodule changed, so the test level is standard." in summary(outcome(paths=["rocm-libraries"]))
    assert "because CMakeLists.txt changed and no component lists it." in summary(outcome())


def test_groups_with_the_same_note_share_a_line():
    text = summary(outcome(paths=["media-libs/artifact-rocjpeg.toml"], job_pruning=True))
    assert text.count("pruned on windows") == 1
    assert "- build_rocm, test_rocm, " in text


def test_an_error_stays_text():
    text = error_summary(InputError("unknown label '<img src=x>'", "[a](b)"))
    assert "- unknown label '&lt;img src=x&gt;'\n- \\[a\\](b)\n" in text


def test_a_skip_whose_reason_names_the_label_does_not_repeat_it():
    assert summary(outcome(facts={"draft": True}, skip_drafts=True)).count("ci:run-on-draft") == 1


def test_a_platform_that_all_the_families_share_is_named_once():
    text = summary(outcome("ci:asan", facts=ASAN))
    assert "- gfx110X-all, gfx1151, gfx120X-all on windows: the asan variant exists on Linux only." in text
    assert "All 5.1 hours are assumed" in text


def test_a_label_whose_tests_the_workflow_lacks_is_warned_of():
    (warning,) = outcome("ci:build-pytorch", facts=CI).plan.warnings
    assert warning == "test_pytorch is asked for (label ci:build-pytorch), but multi_arch_ci.yml has no job for it"


def test_a_workflow_that_would_not_run_so_gets_a_note():
    assert "push does not start" in cli("plan", "--workflow=multi_arch_ci_asan.yml", "--event=push").stderr
    write(".github/workflows/release.yml", "on: push")
    assert "do not describe release.yml" in cli("plan", "--workflow=release.yml").stderr
    assert cli("plan", "--workflow=multi_arch_ci.yml").stderr == ""


def test_bars_are_drawn_in_ascii_where_the_output_is_not_unicode():
    text = cli("plan", env={"PYTHONIOENCODING": "cp1252"}, process=True).stdout
    assert "..####" in text
    assert "\\u" not in text
