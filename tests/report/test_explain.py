"""`control-plane explain`."""

import re
from pathlib import Path

import pytest
from support.running import ROOT, cli, cli_plan, write

from control_plane.planning.planner import Planner

SMALL = """format = 2
components.core.paths = ["core/**", "!**/*.md"]
components.api = { paths = ["api/**"], needs = ["core"] }
jobs.api = { when = { affected = "api" }, run = "make api" }
jobs.lint.run = "make lint"
"""

LARGE = """format = 2
ignore = ["docs/**"]
labels.slow = "Run the slow suites too"
labels."only:*" = { fact = "only", choices = "suites", unknown = "warn" }
inputs.level = { choices = ["low", "high"], default = "low", help = "How hard to optimise" }
select.default = [{ when = { target.usual = true } }]
[targets]
keys.usual = true
x86 = {}
arm = {}
mips = { usual = false }
[stages]
base = {}
apps = { needs = ["base"] }
[suites]
keys.slow = false
unit = {}
soak = { slow = true }
ui = {}
[components]
keys.suites = { type = "list", choices = "suites" }
core = { paths = ["core/**"], stage = "base", suites = ["unit"] }
lib = { paths = ["lib/**"], needs = ["core"], stage = "base" }
app = { paths = ["app/**"], needs = ["lib"], stage = "apps", suites = ["ui", "soak"] }
[facts]
flags = [
  { why = "level {level} was asked for", when = { level = "high" }, value = "-O3" },
  { why = "nobody asked for more", value = "-O1" },
]
wanted = { from = "affected", value = "{item.suites}" }
[jobs.build]
matrix.stage = "stages"
row = { stage = "{stage}", flags = "{flags}" }
[jobs.pack]
matrix.target = "targets"
drop = [{ why = "{target} has no packager", when = { target = "arm" } }]
row.target = "{target}"
[jobs.test]
needs = ["build"]
matrix.suite = "wanted"
drop = [{ why = "{suite} is slow", when = { suite.slow = true }, unless = { labels = "slow" } }]
row.suite = "{suite}"
"""

MANY_SUITES = """format = 2
labels."suite:*" = { fact = "suites", choices = ["a", "b", "c", "d", "e", "gpu"] }
jobs.package.when = { suites = "gpu" }
"""

WHEELS = """format = 2
pruning = "apply"
components.core.paths = ["core/**"]
labels.wheels = "Build wheels"
labels."test:*" = { fact = "suites", choices = ["unit"], unknown = "warn" }
inputs.publish = false
platforms = { linux = {}, windows = {} }
versions = { keys.stable = true, v1 = {} }
jobs.lint = { matrix.platform = "platforms", row.platform = "{platform}" }
jobs.publish = { needs = ["build_wheels"], when.publish = true }
jobs.test_wheels = { matrix.row = "build_wheels" }
[jobs.build_wheels]
switch = { on = "wheels", default = false }
matrix = { platform = "platforms", version = "versions" }
row = { platform = "{platform}", version = "{version}" }
"""

# Each trial plans the whole run, so a question about TheRock is answered sooner with few families.
ONE_FAMILY = ["--input=linux_amdgpu_families=gfx94x", "--input=windows_amdgpu_families=none"]


def explain(subject, *arguments, pack=None, **options):
    if pack:
        arguments = (*arguments, "--rules", write("ci/pack.toml", pack).parent)
    done = cli("explain", subject, *arguments, **options)
    return re.sub(r" +", " ", done.stdout or done.stderr)


def assert_in_order(text, *parts):
    position = 0
    for part in parts:
        assert part in text[position:], f"{part!r} is missing or too early in:\n{text}"
        position = text.index(part, position)


def line_at(text, lead):
    file, line = re.search(rf"{re.escape(lead)}.*?([\w/.-]+\.toml):(\d+)", text).groups()
    return (Path(file) if Path(file).exists() else ROOT / "rules" / file).read_text().split("\n")[int(line) - 1]


def test_the_answer_and_what_would_change_it_come_before_the_rules():
    text = explain("api", "--changed", "core/README.md", pack=SMALL)
    assert_in_order(
        text,
        "Job group api: skipped",
        "Rule: ci/pack.toml:4",
        "What would change it\n - Change the component api (api/**): it runs",
        "when [ ] api is affected <- affected: none",
    )


def test_the_chain_from_a_path_to_a_job():
    text = explain("api", "--changed", "core/a.c", pack=SMALL)
    assert_in_order(text, "api: runs", "Leave core/a.c unchanged: it is skipped", "core/a.c is in the component core")
    assert_in_order(text, "core (ci/pack.toml:2)", "the component api needs core", "so api runs")


def test_a_path_that_a_job_group_runs_is_not_called_the_source_of_a_stage():
    run = {"event": "pull_request", "changed_paths": ["lint.sh"], "used_paths": {"lint": ["lint.sh"]}}
    pack = f'pruning = "apply"\nignore = ["*.sh"]\n{SMALL}'
    text = explain("lint", write("run.json", run), pack=pack)
    assert "lint.sh changed, which the job group lint uses" in text


def test_the_chain_from_a_path_to_a_stage_and_to_a_test():
    steps = ("core/a.c is in the component core", "the component lib needs core", "the component app needs lib")
    assert_in_order(explain("apps", "--changed", "core/a.c", pack=LARGE), *steps, "app is built in the stage apps")
    text = explain("ui", "--changed", "core/a.c", pack=LARGE)
    assert_in_order(text, "Suite ui: runs in test", *steps, "app lists ui under suites")
    text = explain("app", "--changed", "core/a.c", pack=LARGE)
    assert_in_order(text, "app: affected", *steps, "stage apps is built", "ui runs in test", "soak does not run")


@pytest.mark.parametrize(
    ("subject", "arguments", "parts"),
    [
        ("unit", ["--changed", "app/a"], ["does not run", "Change the component core (core/**): it runs in test"]),
        ("soak", ["--changed", "app/a"], ["does not run", "Add the label slow: it runs in test", "soak is slow"]),
        ("core", ["--changed", "app/a"], ["core: not affected", "Needed by: lib", "Changed components: app."]),
        ("core", ["--changed", "what"], ["core: affected", "what changed, and has no owner"]),
        ("core", [], ["core: counted as changed", "the changed paths are unknown"]),
        ("flags", [], ["Fact flags: -O1", "nobody asked for more", "Set LEVEL=high: it is -O3"]),
        ("flags", ["--input", "level=high"], ["-O3", "level high was asked for", "LEVEL is high, as given"]),
        ("event", ["--event", "push"], ["Fact event: push"]),
        ("level", [], ["Input LEVEL: low, by default", "low, high", "If you set LEVEL=high", "flags is -O3, not -O1"]),
        ("slow", ["--changed", "app/a"], ["Label slow: not set", "If it is added", "test runs 2 jobs, not 1"]),
        ("slow", ["--label", "slow"], ["Label slow: set", "If it is removed", "test runs 2 jobs, not 3"]),
        ("slow", ["--event", "push"], ["labels count on pull requests and not on push"]),
        ("only:*", ["--label", "only:ui"], ["set as only:ui", "unit, soak, ui"]),
        ("sloww", ["--label", "sloww"], ["set, and unknown to the rules", "did you mean 'slow'"]),
        ("lib/a.c", [], ["touches lib", "by the pattern lib/**", "1 other component: app", "2 of 2 stages"]),
        (".\\app\\a.c", ["--changed", "app/a.c"], ["touches app", "Changed: yes", "1 of 2 stages: apps"]),
        ("docs/a.md", [], ["ignored", "the ignore pattern docs/** (ci/pack.toml:2)"]),
        ("path:Makefile", [], ["Path Makefile: affects everything", "in no component"]),
        ("mips", [], ["mips: not in this run", "not selected", "when [ ] target.usual is true"]),
        ("x86", [], ["x86: runs on linux", "pack linux 1 row"]),
    ],
)
def test_each_kind_of_thing(subject, arguments, parts):
    assert_in_order(explain(subject, *arguments, pack=LARGE), *parts)


def test_a_path_that_a_negated_pattern_takes_out():
    assert_in_order(explain("core/a.md", pack=SMALL), "ignored", "!**/*.md takes it out of the component core")


def test_a_target_whose_rows_are_dropped_is_not_shown_as_built():
    text = explain("arm", pack=LARGE)
    assert text.startswith("Target arm: selected on linux, but no job has a row for it\n")
    assert "pack linux 1 dropped (arm has no packager)" in text
    assert_in_order(explain("pack", pack=LARGE), "Rows: x86\n", "1 row of linux arm: arm has no packager")


def test_a_name_of_several_things_offers_prefixes_that_work():
    assert "a component has this name: explain component:api" in explain("api", pack=SMALL)
    assert explain("component:api", pack=SMALL).startswith("Component api:")
    assert "Also" not in explain("job:api", pack=SMALL)
    assert explain("LINT", pack=f"{SMALL}inputs.lint = true").startswith("Input LINT:")
    pack = LARGE.replace("only:*", "suite:*")  # The prefix of the catalog also starts a label.
    text = explain("suite:ui", pack=pack)
    assert text.startswith("Label suite:ui:")
    assert explain(re.search(r"a suite has this name: explain (\S+)", text)[1], pack=pack).startswith("Suite ui:")


def test_rules_that_did_not_apply_are_shown_only_on_request_and_never_with_a_raw_name():
    assert "does not apply" not in explain("flags", pack=LARGE)
    text = explain("flags", "--all", pack=LARGE)
    assert_in_order(text, "does not apply", "when [ ] level is high", "applies: nobody asked for more")
    assert "was asked for" not in text
    for subject in ("build_rocm_python", "gfx1151"):
        text = explain(subject, "--all", *ONE_FAMILY)
        assert "does not apply" in text
        assert not re.search(r"\{[\w.]+\}", text)


def test_the_deciding_line_and_the_ticked_label():
    text = explain("build_jax", ROOT / "fixtures/pr-build-jax.json", "--all")
    assert "ci:build-jax" in line_at(text, "Rule:")
    assert_in_order(text, "when [ ] label ci:skip-jax", "when [x] label ci:build-jax")
    assert "**{.md" in line_at(explain("README.md"), "ignore pattern")


@pytest.mark.parametrize(
    ("subject", "arguments", "parts"),
    [
        ("build-jax", ["--changed", "x"], ["build_jax: skipped", "- Add the label ci:build-jax: it runs"]),
        ("build_jax", ["--event", "push"], ["- Set BUILD_JAX=true: it runs"]),
        ("build_jax", ["--changed", "README.md"], ["ci:force and add the label ci:build-jax", "such as README.md"]),
        ("build_rocm", ["--label", "ci:skip"], ["- Remove the label ci:skip: it runs"]),
        ("test_rocm", ["--label", "test:rccl"], ["label test:rccl"]),
        (
            "test_rocm",
            ["--input", "linux_amdgpu_families=gfx900", "--label", "ci:platform:linux"],
            ["test_rocm: skipped", "Rows that were dropped", "linux gfx900: no test runner"],
        ),
        ("stage:comm-libs", ["--changed", "tests/a"], ["STAGE_REUSE_MODE=reuse-stage and have a baseline"]),
        ("gfx950-dcgpu", [], ["not in this run", "- Add the label gfx950: runs on linux with no test runner"]),
        ("gfx1151", [], ["- Add the label ci:test:gfx1151: runs on linux and windows (", "tested_on is schedule"]),
        (
            "tests:rccl",
            ["--changed", "math-libs/a", "--input", "job_pruning=true", *ONE_FAMILY],
            ["rccl: does not run", "Add the label test:rccl: it runs in test_rocm"],
        ),
        ("ci:asan", [], ["nothing changes in this run", "in multi_arch_ci_asan.yml, the run goes ahead"]),
    ],
)
def test_therock(subject, arguments, parts):
    assert_in_order(explain(subject, *arguments), *parts)


def test_a_suggestion_gives_the_hours_that_the_two_plans_differ_by():
    minutes = cli_plan("--label", "ci:build-jax")["cost"]["minutes"] - cli_plan()["cost"]["minutes"]
    assert f"ci:build-jax: it runs (the run takes {minutes / 60:.1f} machine hours more)" in explain("build_jax")
    assert "machine" not in explain("soak", pack=LARGE)


def test_a_label_value_that_only_a_rule_names():
    assert "Add the label suite:gpu: it runs" in explain("package", pack=MANY_SUITES)


def test_unknown_labels_add_no_plans_and_do_not_weigh_on_each(monkeypatch):
    sizes, evaluate = [], Planner.evaluate

    def counting(self, facts, trace=None):
        sizes.append(len(facts.labels))
        return evaluate(self, facts, trace)

    monkeypatch.setattr(Planner, "evaluate", counting)
    counts = {}
    for number in (1, 30, 1000):
        sizes.clear()
        labels = ",".join(f"test:nothing{n}" for n in range(number))
        assert "and add the label wheels: it runs" in explain("publish", "--label", labels, pack=WHEELS)
        counts[number] = len(sizes)
        assert max(sizes[1:]) < 10
    assert counts[1000] == counts[30] <= counts[1] + 5 < 100


@pytest.mark.parametrize(
    ("subject", "message"),
    [
        ("biuld", "Did you mean 'build'?"),
        ("zzzz", "Its job groups are build, pack, test."),
        ("stage:app", "unknown stage 'app'; did you mean 'apps'?"),
        ("only:sook", "'only:soak'"),
        ("../a.c", "not a path in the repository"),
        (" ", "Give the name"),
    ],
)
def test_an_unknown_name_is_bad_input(subject, message):
    assert message in explain(subject, pack=LARGE, status=2)


def test_labels_and_paths_stay_text():
    hostile = "::error::/{0}##[x]"
    for subject in (f"path:{hostile}", "core", "build"):
        text = explain(subject, "--changed", hostile, "--label", "a\n::error::{x}\x1b", pack=LARGE)
        assert not re.search(r"(?m)^\s*::|\x1b|##\[", text)
        assert "labels a\\n::error::{x}" in text


def test_a_rule_of_starts_says_why_a_test_has_no_job():
    pack = """format = 2
    suites = { keys.off = false, unit = {}, soak = { off = true } }
    jobs.test.starts = { from = "suites", unless = { item.off = true }, json.name = "{item}" }
    """
    assert explain("unit", pack=pack).startswith("Suite unit: runs in test")
    assert_in_order(explain("soak", pack=pack), "does not run", "What keeps it out of test", "unless [x] item.off")


def test_a_long_chain_is_shortened_unless_all_is_asked_for():
    links = "\n".join(f'components.c{n}.needs = ["c{n - 1}"]' for n in range(1, 31))
    pack = f'format = 2\njobs.a.run = "true"\ncomponents.c0.paths = ["src/**"]\n{links}'
    text = explain("c30", "--changed", "src/a", pack=pack)
    assert_in_order(text, "c5 needs c4\n - 20 more steps", "c26 needs c25", "c30 needs c29")
    assert "c15 needs c14" in explain("c30", "--changed", "src/a", "--all", pack=pack)


def test_a_group_that_only_follows_another_is_changed_by_that_ones_label():
    arguments = ("--changed", "x", "--input", "build_jax=true", "--input", "job_pruning=true", *ONE_FAMILY)
    assert "Add the label ci:skip-jax: it is skipped" in explain("test_jax", *arguments)


def test_it_says_first_that_nothing_gives_a_target_what_it_lacks():
    pack = """format = 2
labels = { gpu = "Test on a GPU", small = "Leave mips out" }
targets = { arm = {}, mips = {} }
facts.test_runner = [{ when = { target = "arm", labels = "gpu" }, value = "big" }, ""]
select = { report = ["test_runner"], drop = [{ when = { target = "mips", labels = "small" } }] }
jobs.build.matrix.target = "targets"
"""
    write("own/pack.toml", pack)
    text = cli("explain", "mips", "--rules=own").stdout
    assert "What would change it\n  - No label or input was found that gives it a test runner\n  - Add" in text
    assert "What would change it\n  - Add the label gpu" in cli("explain", "arm", "--rules=own").stdout


def test_a_workflow():
    name = "multi_arch_ci_asan.yml"
    text = cli("explain", name, "--workflow=multi_arch_ci.yml", "--input=build_variant=release").stdout
    assert text.startswith(f"Workflow {name}: skipped")
    assert "Add the label ci:asan: it runs" in text
    assert "17 jobs" in cli("explain", name, "--label=ci:asan").stdout
    assert "does not start on push" in cli("explain", name, "--event=push").stdout
    assert f"Did you mean '{name}'" in cli("explain", "multi_arch_ci_asn.yml", status=2).stderr


def test_a_platform_has_every_group_that_runs_on_it():
    text = explain("linux", "--label=wheels", pack=WHEELS).partition("Where it runs")[2]
    assert "lint" in text
    assert "test_wheels" in text
    assert " ," not in text


def test_a_catalog_entry_is_not_blamed_on_a_group_that_only_follows():
    text = explain("v1", pack=WHEELS)
    assert "build_wheels does not run" in text
    assert "test_wheels does not run" not in text
