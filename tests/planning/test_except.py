"""A component that has the files which others lack."""

import pytest
from support.packs import pack, planned
from support.project import Project
from support.running import cli

from control_plane.errors import InputError

PACK = """
components.api.paths = ["src/api/**", "!src/api/shared.py"]
components.added = { paths = "src/migrations/**", status = "added" }
components.python.paths = "**/*.py"
components.core = { paths = "src/**", except = ["api", "ad*"] }
components.rest = { paths = ["src/**", "tools/**"], except = "*" }
outputs = { changed = "{changed}", affected = "{affected}", files = "{components.core.changed_files}" }
jobs.test = {}
"""


@pytest.mark.parametrize(
    ("paths", "changed"),
    [
        (["src/api/a.c"], "api"),
        (["src/a.c"], "core,rest"),
        (["src/a.py"], "python,core"),
        (["src/api/shared.py"], "python,core"),
        (["src/api/a.c", "tools/t.c"], "api,rest"),
    ],
)
def test_it_lacks_the_files_of_the_components_that_it_names(paths, changed):
    outputs = planned(pack(PACK), *paths).outputs
    assert outputs["changed"] == outputs["affected"] == changed


def test_it_answers_for_no_file_outside_its_paths():
    assert planned(pack(PACK), "Makefile").outputs["affected"] == "api,added,python,core,rest"


def test_explain_names_the_exceptions():
    pack(PACK)
    assert "Except:   api, ad*" in cli("explain", "core", "--rules", "./pack", "--changed", "src/api/a.c").stdout


def test_its_changed_files_are_the_rest():
    assert planned(pack(PACK), "src/api/a.c", "src/b.c").outputs["files"] == "src/b.c"


def test_it_keeps_a_file_that_another_component_only_may_have():
    rules = pack(PACK)
    path = "src/migrations/1.sql"
    assert planned(rules, path, added_paths=[path]).outputs["changed"] == "added"
    assert planned(rules, path, added_paths=[]).outputs["changed"] == "core,rest"
    assert planned(rules, path).outputs["changed"] == "added,core,rest"


def test_the_files_of_a_component_that_leads_to_no_job_still_affect_everything():
    rules = pack("""
components = { idle.paths = "src/idle", web.paths = "web", core = { paths = "src", except = "idle" } }
jobs = { core.when.affected = "core", web.when.affected = "web" }
""")
    assert {job.action for job in planned(rules, "src/idle/a").jobs.values()} == {"run"}


def test_its_key_covers_only_the_rest(tmp_path, github):
    text = """format = 2
skip_passed = true
components = { api.paths = "api", rest = { paths = ["api", "web"], except = "api" } }
jobs.api = { when.affected = "api", run = "make api" }
jobs.rest = { when.affected = "rest", run = "make rest" }
"""
    project = Project(tmp_path, github, text)
    project.push_to_pull_request({"api/a.c": "2", "web/w.js": "2"}).finish()

    assert project.push_to_pull_request({"api/a.c": "3"}).finish().job_names == ["api"]
    assert project.push_to_pull_request({"web/w.js": "3"}).job_names == ["rest"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('{ except = "api" }', "give it those"),
        ('{ paths = "a", except = "apu" }', "unknown component 'apu'"),
        ('{ paths = "a", except = "core" }', "of its own"),
    ],
)
def test_a_mistake_does_not_load(entry, message):
    with pytest.raises(InputError, match=message):
        pack(f"{PACK}components.other = {entry}")
