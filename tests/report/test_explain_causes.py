"""`explain` follows a value to the label, input or path that causes it."""

import pytest
from support.running import RULES, cli, outcome, write

from control_plane.planning.planner import Planner
from control_plane.report.explain.causes import causes_of_fact, origins
from control_plane.report.explain.kinds.facts import places_alike
from control_plane.report.explain.run import Run

PACK = """format = 2
components.db.paths = ["db/**"]
components.web.paths = ["web/**"]
labels.slow = "Run the slow tests"
labels.hold = "Run nothing slow"
labels."suite:*".fact = "suites"
inputs.deep = false
facts.wanted.when = [{ labels = "slow" }, { deep = true }]
facts.soak = { when = { wanted = true, changed = "db" }, unless.labels = "hold" }
facts.copy = "{soak}"
facts.level = [{ why = "a soak needs it", when.copy = true, value = "full" }, "quick"]
facts.chosen = { from = "suites", value = "t-{item}" }
outputs.go = "{copy}"
outputs.config.json = { level = "{level}", chosen = "{chosen}" }
step_outputs.tested.when."plan.running" = "test"
jobs.test.when.level = "full"
"""
REFUSALS = [
    (["--changed=db/a"], ["no label slow", "DEEP is false, by default"], "db/a"),
    (["--changed=db/a", "--input=deep=false"], ["DEEP is false, as given"], "db/a"),
    (["--changed=web/a", "--label=slow"], ["no changed path is in db"], "label slow"),
    (["--changed=db/a", "--label=slow", "--label=hold"], ["label hold"], "db/a"),
]


def causes(subject, *arguments, pack=PACK):
    """Return the answer without the suggestions and the description of the run, which also name labels."""
    write("ci-rules/pack.toml", pack)
    text = cli("explain", subject, *arguments).stdout
    parts = text.split("\n\n")
    return "\n".join(part for part in parts if not part.startswith(("What would change it", "The run")))


@pytest.mark.parametrize("subject", ["soak", "copy", "level", "go", "config", "tested", "test"])
@pytest.mark.parametrize(("arguments", "named", "innocent"), REFUSALS)
def test_a_false_flag_leads_to_the_tests_that_failed(subject, arguments, named, innocent):
    text = causes(subject, *arguments)
    assert all(cause in text for cause in named), text
    assert innocent not in text


@pytest.mark.parametrize("subject", ["soak", "level", "go", "config", "tested", "test"])
def test_a_true_flag_leads_to_the_clause_that_held(subject):
    text = causes(subject, "--changed=db/a", "--input=deep=true")
    assert "DEEP is true, as given" in text
    assert "db/a is in db" in text
    assert "label slow" not in text


def test_each_link_is_shown_with_its_line():
    assert (
        causes("output:go", "--changed=db/a")
        .replace("\\", "/")
        .endswith(
            "Where it comes from\n"
            "  copy is false  (ci-rules/pack.toml:10)\n"
            "    soak is false  (ci-rules/pack.toml:9)\n"
            "      wanted is false  (ci-rules/pack.toml:8)\n"
            "        no label slow\n"
            "        DEEP is false, by default"
        )
    )


def test_a_list_leads_to_the_labels_that_fill_it():
    assert "label suite:gpu" in causes("config", "--label=suite:gpu")
    assert "no label suite:*" in causes("chosen")


def test_the_longest_chain_keeps_its_end():
    links = "\n".join(f"facts.f{n}.when = [{{ f{n - 1} = true }}, {{ f{n - 1} = 'true' }}]" for n in range(1, 46))
    pack = f"format = 2\ninputs.f0 = false\n{links}\njobs.a.when.f45 = true"
    assert "end in:\n    F0 is false, by default" in causes("f45", pack=pack)
    assert "f20 is false" in causes("f45", "--all", pack=pack)
    assert "<- F0 is false, by default" in causes("a", pack=pack)


def test_every_fact_of_therock_that_reads_an_input_or_a_label_leads_to_something_in_the_run():
    run = Run(Planner(RULES), outcome("ci:build-jax", paths=["math-libs/CMakeLists.txt"]))
    followed = 0
    for name, slot in run.public_facts().items():
        if any(read.startswith(("input:", "label")) for read in RULES.facts[slot].reads):
            for places in places_alike(run, slot):
                assert origins(causes_of_fact(run, slot, places[0])), name
                followed += 1
    assert followed > 10


@pytest.mark.parametrize("view", ["text", "markdown"])
@pytest.mark.parametrize(
    "rules", ["jobs.a.when.event = 'push'", "jobs.a = {}\nskip = [{ when.event = 'pull_request' }]"]
)
@pytest.mark.parametrize("path", ["Makefile", "ci-rules/pack.toml"])
def test_a_plan_in_which_nothing_runs_does_not_say_that_everything_is_affected(view, rules, path):
    write("ci-rules/pack.toml", f"format = 2\ncomponents.db.paths = ['db/**']\n{rules}")
    text = cli("plan", "--changed", path, "--format", view).stdout
    assert "Nothing runs" in text
    assert "Everything counts" not in text
    assert "Everything counts" in cli("plan", "--event=push", "--changed", path, "--format", view).stdout
