"""What each part of the rules means."""

import json
import subprocess

import pytest
from support.packs import pack, planned, rows
from support.running import outcome, plan_outputs, running, write

from control_plane import InputError

SMALL = """
components.core.paths = ["core/**", "!**/*.md"]
components.api = { paths = ["api/**"], needs = ["core"] }
jobs.api = { when = { affected = "api" }, run = "make api" }
jobs.lint.run = "make lint"
"""


@pytest.mark.parametrize(
    ("paths", "changed", "affected"),
    [
        (["core/a.c"], ["core"], ["core", "api"]),
        (["api/a.c"], ["api"], ["api"]),
        (["core/a.md"], [], []),
        (["README.md"], [], ["core", "api"]),
        (["api/a.c", "Makefile"], ["api"], ["core", "api"]),
        ([], ["core", "api"], ["core", "api"]),
    ],
)
def test_changed_and_affected(paths, changed, affected):
    result = planned(pack(SMALL), *paths)
    assert (result.changed_components, result.affected_components) == (changed, affected)
    assert running(result) == {"lint", *["api"] * ("api" in affected)}
    assert len(result.jobs["lint"].matrix) == 1


def test_ignore_comes_first_and_the_pack_itself_is_never_ignored():
    rules = pack(f'ignore = ["**/*.toml"]\n{SMALL}')
    assert running(planned(rules, "api/a.toml")) == {"lint"}
    assert running(planned(rules, "ci-rules/pack.toml", pack_paths=["ci-rules/"])) == {"lint", "api"}


def test_a_producer_that_is_only_unaffected_runs_for_a_consumer_and_one_that_is_ruled_out_does_not():
    rules = pack("""
        components = { lib.paths = "lib", app.paths = "app", docs = { paths = "docs", affects = [] } }
        [jobs]
        lib.when = { affected = "lib" }
        app = { when = { affected = "app" }, needs = "lib" }
        test.needs = "lib"
        package.when = { event = "push", affected = "app" }
        publish.needs = ["app", "package"]
    """)
    assert running(planned(rules, "docs/a")) == set()
    assert running(planned(rules, "lib/a")) == {"lib", "test"}
    result = planned(rules, "app/a")
    assert (running(result), result.jobs["lib"].reason) == ({"lib", "app"}, "needed by app")
    assert result.jobs["publish"].reason == "package is skipped: it runs only if event is push and app is affected"
    assert running(planned(rules, "app/a", event="push")) == {"lib", "app", "package", "publish"}


def test_a_switch():
    rules = pack("""
        labels = { go = "", stop = "" }
        inputs = { base = false, top = false }
        jobs.base.switch = { default = "{base}", off = "stop" }
        jobs.top = { needs = "base", switch = { default = "{top}", on = "go" } }
        jobs.extra.switch.on = "go"
    """)
    assert running(planned(rules)) == set()
    assert planned(rules).jobs["top"].reason == "TOP is false; set it, or add the label go"
    assert running(planned(rules, labels=["go"])) == {"base", "top", "extra"}
    for facts in ({"labels": ["go", "stop"]}, {"inputs": {"top": True}}):
        result = planned(rules, **facts)
        assert "top" not in running(result)
        assert "top is on but cannot run" in result.warnings[0]


def test_a_matrix_loops_over_lists_catalogs_components_and_rows():
    rules = pack(f"""{SMALL}
        facts.pythons = ["3.11", "3.12"]
        jobs.each.matrix = {{ component = "affected", python = "pythons" }}
        jobs.sized = {{ matrix.size = "sizes", row = {{ cores = "{{size.cores}}", _hidden = "x" }} }}
        jobs.again = {{ matrix = {{ row = "sized", n = ["a", "b"] }}, drop = {{ when = {{ size = "big", n = "b" }} }} }}
        [sizes]
        keys.cores = 2
        small = {{}}
        big.cores = 8
    """)
    result = planned(rules, "api/a")
    assert result.jobs["each"].matrix == [
        {"component": "api", "python": "3.11"},
        {"component": "api", "python": "3.12"},
    ]
    assert result.jobs["again"].matrix == [{"cores": 2, "n": "a"}, {"cores": 2, "n": "b"}, {"cores": 8, "n": "a"}]
    assert result.jobs["again"].needs == ["sized"]
    assert planned(rules, "core/a.md").jobs["each"].action == "skip"


def test_catalog_entries_differ_by_platform_and_may_be_like_another():
    rules = pack("""
        platforms = { linux = {}, windows = {} }
        jobs.a = { matrix.target = "targets", row.where = "{platform} {target} {target.runner}" }
        [targets]
        keys.runner = "small"
        x.windows.runner = "win"
        y = { like = "x", platforms = "windows" }
        z = { like = "x", runner = "own" }
    """)
    expected = ["linux x small", "linux z own", "windows x win", "windows y win", "windows z own"]
    assert rows(planned(rules), "a", "where") == expected


def test_walks_follow_named_edges_around_cycles():
    rules = pack("""
        jobs.j = {}
        [components]
        keys.uses = { type = "list", choices = "components" }
        a = { paths = "a", uses = "b" }
        b = { paths = "b", uses = "c" }
        c = { paths = "c", uses = "a" }
        d = { paths = "d", uses = "c" }
        [outputs]
        step = { from = "changed", follow = "uses" }
        all = { from = "changed", follow = "uses", repeat = true }
        back = { from = "changed", against = "uses", value = "check-{item}", join = " " }
        union = [{ from = "changed" }, { from = "changed", against = "uses", repeat = true, unless = { item = "b" } }]
    """)
    assert planned(rules, "c/1").outputs == {"step": "a", "all": "a,b,c", "back": "check-b check-d", "union": "c,a,d"}


def test_statuses_and_changed_files():
    rules = pack("""
        components.python = { paths = "**.py", status = ["added", "modified"] }
        components.new = { paths = "**.py", status = "added" }
        jobs.lint.when = { changed = "python" }
        jobs.lint.row.files = { value = "{components.python.changed_files}", as = "shell" }
    """)
    odd = "it's $(a) b.py"
    result = planned(rules, "gone.py", odd, "old.py", added_paths=[odd], deleted_paths=["gone.py"])
    words = subprocess.run(
        f"printf '%s\\n' {rows(result, 'lint', 'files')[0]}", shell=True, capture_output=True, text=True
    )
    assert (words.stdout.splitlines(), result.changed_components) == ([odd, "old.py"], ["python", "new"])
    deleted = planned(rules, "gone.py", added_paths=[], deleted_paths=["gone.py"])  # No component has that file.
    assert (deleted.changed_components, deleted.affected_components) == ([], ["python", "new"])
    assert planned(rules, "gone.py").changed_components == ["python", "new"]  # Its status is unknown.
    assert rows(planned(rules), "lint", "files") == ["."]
    assert rows(planned(rules, *(f"folder/{n:020}.py" for n in range(20_000))), "lint", "files") == ["."]


def test_braces_urls_and_users_text():
    rules = pack("""
        inputs.name = ""
        facts.base = "https://example.com/{name}"
        [jobs.a.row]
        url = "{base}/{name}.tgz"
        text = "{{{name}}} ${{{{ x }}}}"
        python = { value = ["{name}"], as = "python" }
    """)
    assert planned(rules, inputs={"name": "a+'{sha}"}).jobs["a"].matrix == [
        {
            "url": "https://example.com/a%2B%27%7Bsha%7D/a%2B%27%7Bsha%7D.tgz",
            "text": "{a+'{sha}} ${{ x }}",
            "python": '["a+\'{sha}"]',
        }
    ]


def test_outputs_are_trees_of_facts_rows_and_targets():
    rules = pack("""
        targets = { x = {}, y = {} }
        jobs.a.matrix.n = ["1", "2"]
        [step_outputs.config.json]
        fork = "{fork}"
        inner.json = { count = 3, absent = { when = { fork = true }, value = 1, optional = true } }
        rows = { from = "a", unless = { item.n = "1" }, json = { n = "{item.n}" } }
        targets.from = "targets"
        runs = { when = { plan.running = "a" } }
    """)
    evaluation = outcome(rules=rules)
    assert json.loads(plan_outputs(evaluation)["config"]) == {
        "fork": False,
        "inner": {"count": 3},
        "rows": [{"n": "2"}],
        "targets": ["x", "y"],
        "runs": True,
    }
    assert evaluation.plan.outputs == {}


def test_a_label_that_changes_only_a_step_output_changes_the_fingerprint():
    rules = pack('labels.deep = ""\njobs.a = {}\nstep_outputs.config.json.deep = { when = { labels = "deep" } }')
    assert planned(rules).fingerprint != planned(rules, labels=["deep"]).fingerprint


def test_the_new_facts_of_a_run():
    rules = pack('jobs.a.row.all = "{draft} {actor} {tag} {workflow}"')
    result = planned(rules, draft=True, actor="someone", tag="v1", workflow="ci.yml")
    assert rows(result, "a", "all") == ["true someone v1 ci.yml"]


def test_error_rules_are_tried_at_their_own_level():
    rules = pack("""
        targets = { x = {}, y = {} }
        labels.odd = ""
        jobs.a = {}
        error = { why = "{target} cannot be odd.", when = { labels = "odd", target = "y" } }
    """)
    assert running(planned(rules)) == {"a"}
    with pytest.raises(InputError, match=r"^y cannot be odd\.$"):
        planned(rules, labels=["odd"])


PARENT = """
ignore = "docs"
labels.stop = ""
components.a.paths = "a"
facts = { level = [{ when = { event = "push" }, value = "high" }, "low"], _own = "parent" }
skip = { when = { labels = "stop" } }
jobs.a.row = { level = "{level}", own = "{_own}" }
outputs.tree.json = { one = 1 }
"""


def test_a_child_adds_to_its_parent_and_has_private_names_of_its_own():
    pack(PARENT, "parent")
    rules = pack("""
        extends = "../parent"
        ignore = ["notes", "!docs/build/**"]
        components.a.paths = "more"
        facts = { level = { when = { fork = true }, value = "none" }, _own = "child" }
        skip = { when = { draft = true } }
        jobs.a.row.mine = "{_own}"
        outputs.tree.json.two = 2
    """)
    assert [running(planned(rules, **facts)) for facts in ({"labels": ["stop"]}, {"draft": True})] == [set(), set()]
    result = planned(rules, "docs/a", "notes/a", event="push")
    assert result.jobs["a"].matrix == [{"level": "high", "own": "parent", "mine": "child"}]
    assert (result.affected_components, result.outputs) == ([], {"tree": '{"one":1,"two":2}'})
    assert rows(planned(rules, event="push", fork=True), "a", "level") == ["none"]
    assert [planned(rules, path).affected_components for path in ("a/1", "more/1", "docs/build/1")] == [["a"]] * 3


def test_replace_drops_what_is_inherited():
    pack(PARENT, "parent")
    rules = pack('extends = "../parent"\nreplace = ["skip", "jobs.a.row.own"]\nfacts.level = "flat"')
    assert planned(rules, labels=["stop"], event="pull_request").jobs["a"].matrix == [{"level": "flat"}]


def test_the_skip_rules_of_two_files_join():
    write("pack/more.toml", '[[skip]]\nwhen = { event = "push" }')
    rules = pack('jobs.a = {}\n[[skip]]\nwhen = { event = "schedule" }')
    assert [running(planned(rules, event=event)) for event in ("push", "schedule", "release")] == [set(), set(), {"a"}]


def test_a_workflow_has_its_own_inputs_and_jobs():
    rules = pack("""
        inputs.deep = false
        labels.go = ""
        jobs = { a.row.deep = "{deep}", b.switch.on = "go" }
        workflows."ci.yml" = { jobs = "!b", inputs.deep = { when = { event = "push" }, value = true, optional = true } }
    """)
    assert [rows(planned(rules, event="push", workflow=name), "a", "deep") for name in ("ci.yml", "")] == [
        [True],
        [False],
    ]
    assert rows(planned(rules, event="push", workflow="ci.yml", inputs={"deep": False}), "a", "deep") == [False]
    result = planned(rules, workflow="ci.yml", labels=["go"])
    assert (running(result), result.warnings) == ({"a"}, ["b is asked for (label go), but ci.yml has no job for it"])
    assert running(planned(rules, workflow="other.yml", labels=["go"])) == {"a", "b"}


def test_a_child_may_fix_a_fact_at_one_of_the_values_that_its_parent_tests_for():
    rules = pack('extends = "therock"\nfacts.test_type = "full"')
    assert planned(rules, "CMakeLists.txt").outputs["test_type"] == "full"
