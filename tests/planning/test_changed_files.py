"""Lists of changed files are safe to give to a job, and what is extracted from them is whole."""

import json

import pytest
from support.packs import pack, planned, rows
from support.running import cli_plan

LINT = """
components.py.paths = ["**.py"]
jobs.lint = { when = { changed = "py" }, row.files = "{components.py.changed_files}" }
jobs.spaced.row.files = { value = "{components.py.changed_files}", join = " " }
jobs.flags.row.files = { from = "components.py.changed_files", value = "-f={item}", join = " " }
"""
PROVIDERS = """
components.any.paths = ["providers/**"]
facts.names = { from = "components.any.changed_files", value = "{item}", extract = "^providers/([^/]+)/" }
jobs.test = { matrix.name = "names", row.name = "{name}" }
"""


def files(result):
    return [rows(result, group, "files")[0] for group in ("lint", "spaced", "flags")]


def test_a_rename_lists_only_the_new_name():
    result = planned(pack(LINT), "new.py", "old.py", "b.py", added_paths=["new.py"], deleted_paths=["old.py"])
    assert files(result) == ["b.py,new.py", "b.py new.py", "-f=b.py -f=new.py"]


def test_a_deletion_alone_covers_all_files():
    assert files(planned(pack(LINT), "old.py", deleted_paths=["old.py"])) == [".", ".", "-f=."]


@pytest.mark.parametrize("name", ["a.py,b.py", "a b.py", "a\nb.py", "*.py", "[id].py", "$(a).py", "~.py", "a;b.py"])
def test_a_name_with_a_second_meaning_covers_all_files(name):
    assert files(planned(pack(LINT), "ok.py", name)) == [".", ".", "-f=."]


@pytest.mark.parametrize("name", ["--exclude=x.py", "@args.py", "+x.py"])
def test_a_name_is_never_an_option(name):
    assert files(planned(pack(LINT), name))[0] == f"./{name}"


def test_too_many_files_cover_all_files():
    assert files(planned(pack(LINT), *(f"src/module_{n}.py" for n in range(2500)))) == [".", ".", "-f=."]


def test_a_list_that_many_rows_repeat_covers_all_files():
    shards = json.dumps([str(number) for number in range(100)])
    row = '{ shard = "{shard}", files = "{components.py.changed_files}" }'
    rules = pack(f"{LINT}jobs.lint2 = {{ matrix.shard = {shards}, row = {row} }}")
    paths = [f"src/a_long_folder_name/module_{n}.py" for n in range(150)]
    assert rows(planned(pack(LINT, "small"), *paths), "lint", "files")[0].count(",") == 149
    assert set(rows(planned(rules, *paths), "lint2", "files")) == {"."}


def test_a_condition_sees_deleted_files_and_long_lists():
    rules = pack('components.py.paths = ["**.py"]\njobs.test.when = { components.py.changed_files = "setup.py" }')
    many = [f"m{n}.py" for n in range(300)]
    assert planned(rules, "setup.py", *many, deleted_paths=["setup.py"]).jobs["test"].action == "run"
    assert planned(rules, *many).jobs["test"].action == "skip"
    assert planned(rules).jobs["test"].action == "run"


def test_extract_gives_a_name_for_every_path():
    paths = ["providers/a/x.py", "providers/a/y.py", "providers/gone/x.py", "providers/c/a b.py", "providers/top.py"]
    many = [f"providers/big/{n}.py" for n in range(500)]
    result = planned(pack(PROVIDERS), *paths, *many, deleted_paths=["providers/gone/x.py"])
    assert rows(result, "test", "name") == ["a", "big", "c", "gone"]


def test_extract_sees_through_facts_that_merge_lists():
    rules = pack("""
        components = { a.paths = ["a/**"], b.paths = ["b/**"] }
        facts.files = { from = "changed", value = "{item.changed_files}" }
        facts.both = ["{components.a.changed_files}", "{components.b.changed_files}"]
        outputs.gathered = { value = "{files}", extract = '^./(\\w+)/' }
        outputs.listed = { value = "{both}", extract = '^./(\\w+)/' }
        jobs.test = {}
    """)
    result = planned(rules, "a/one/x", "a/two/x", "b/three/x y", deleted_paths=["a/two/x"])
    assert result.outputs == {"gathered": "one,two,three", "listed": "one,two,three"}


def test_with_no_checkout_one_row_stands_for_all_names():
    result = planned(pack(PROVIDERS), event="schedule")
    assert rows(result, "test", "name") == ["."]
    assert "no checkout to list them" in result.warnings[0]


@pytest.mark.parametrize("options", [["--event", "schedule"], ["--changed", "ci-rules/pack.toml"]])
def test_where_all_counts_as_changed_every_name_in_the_checkout_is_extracted(workspace, options):
    names = ["providers/a/README.md", "providers/a/x.py", "providers/b/x.py", "providers/b/y.py", "providers/c/A.md"]
    workspace.commit({"ci-rules/pack.toml": f'format = 2\nignore = ["**.md"]\n{PROVIDERS}', **dict.fromkeys(names, "")})
    plan = cli_plan(*options, cwd=workspace.root)
    assert [row["name"] for row in plan["jobs"]["test"]["matrix"]] == ["a", "b"]
    assert plan["warnings"] == []


def test_a_component_that_is_only_affected_covers_all_files():
    rules = pack("""
        components = { core.paths = ["core/**"], api = { paths = ["api/**"], needs = ["core"] } }
        jobs.lint = { when.affected = "api", row.files = "{components.api.changed_files}" }
        jobs.touched.when = { components.api.changed_files = true }
    """)
    for path in ("core/a.py", "pyproject.toml"):
        result = planned(rules, path)
        assert (rows(result, "lint", "files"), result.jobs["touched"].action) == (["."], "skip")


def test_too_many_extracted_names_give_one_row_for_all():
    files = {"any": [f"providers/p{number}/a.py" for number in range(300)]}
    assert rows(planned(pack(PROVIDERS), event="schedule", component_files=files), "test", "name") == ["."]


def test_edited_names_are_as_safe_as_the_plain_list():
    rules = pack("""
        components.api.paths = ["api/**"]
        outputs.python = { from = "components.api.changed_files", extract = '.*[.]py$' }
        outputs.relative = { value = "{components.api.changed_files}", replace = { "api/" = "" } }
        jobs.test.when.changed = "api"
    """)
    result = planned(rules, "api/gone.py", "api/b.py", "api/-rf", deleted_paths=["api/gone.py"])
    assert result.outputs == {"python": "api/b.py", "relative": "./-rf,b.py"}
    assert planned(rules, "api/b.py", "api/c,d.py").outputs == {"python": ".", "relative": "."}
