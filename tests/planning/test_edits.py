"""What an entry's edits and a URL's template make of values from outside."""

import json
import shutil

import pytest
from support.packs import pack, planned, rows
from support.running import write

from control_plane import load_rules
from control_plane.errors import InputError

CALLER = """
submodules.lib.repository = "acme/lib"
inputs.source.type = "caller"
facts.options = { value = "{source}", pick = "options" }
outputs.ref = { value = "{source}", pick = "ref" }
outputs.level = { value = "{options}", pick = "level" }
outputs.whole = "{source}"
outputs.object.json = { called = "{source}" }
jobs.test = {}
"""
URLS = """
labels."from:*" = { fact = "origin", type = "text" }
inputs.base.type = "url"
inputs.base.pattern = '.*\\{origin\\}.*|.*'
jobs.test.row.url = URL
"""


def test_pick_reads_a_key_of_the_caller():
    source = json.dumps({"repository": "acme/lib", "ref": "abc", "options": {"level": 3}})
    called = planned(pack(CALLER), inputs={"source": source}).outputs
    assert called == {"ref": "abc", "level": "3", "whole": "true", "object": '{"called":true}'}
    assert planned(pack(CALLER)).outputs == {"ref": "", "level": "", "whole": "false", "object": '{"called":false}'}


def test_pick_from_text_is_refused():
    with pytest.raises(InputError, match="has no keys"):
        planned(pack('outputs.x = { value = "{event}", pick = "a" }\njobs.test = {}'))


def test_replace_edits_each_item_of_a_list():
    rules = pack("""
        facts.folders = { from = ["a.b", "c.d"], replace = { "." = "/" } }
        outputs.spaced = { value = "{folders}", replace = { "," = " " } }
        jobs.test = { matrix.folder = "folders", row.folder = "{folder}" }
    """)
    result = planned(rules)
    assert (rows(result, "test", "folder"), result.outputs["spaced"]) == (["a/b", "c/d"], "a/b c/d")


@pytest.mark.parametrize(
    "url",
    [
        '"https://files.example.com/builds/{origin}/app.whl"',
        '"{base}/{origin}/app.whl"',
        '{ value = "https://files.example.com/builds/NAME/app.whl", replace = { NAME = "{origin}" } }',
    ],
)
def test_a_fact_cannot_climb_out_of_its_folder_in_a_url(url):
    rules = pack(URLS.replace("URL", url))
    inputs = {"base": "https://files.example.com/builds"}
    for label in ("from:../../other", "from:..", "from:a/../../b"):
        with pytest.raises(InputError, match="would lead out of the folder"):
            planned(rules, labels=[label], inputs=inputs)
    result = planned(rules, labels=["from:team/v1..2"], inputs=inputs)
    assert rows(result, "test", "url") == ["https://files.example.com/builds/team/v1..2/app.whl"]


def test_a_fact_cannot_end_the_host_early():
    rules = pack(URLS.replace("URL", '"https://{origin}.example.com/a"'))
    assert rows(planned(rules, labels=["from:other.test/"]), "test", "url") == ["https://other.test%2F.example.com/a"]


def test_the_names_of_rule_files_do_not_change_the_fingerprint():
    write("one/a.toml", 'format = 2\noutputs.x = "1"\njobs.lint.run = "a"\njobs.test.row.python = "3.12"')
    write("one/b.toml", 'outputs.y = "2"\njobs.docs.run = "b"\njobs.test.row.level = "full"')
    shutil.copytree("one", "two")
    shutil.move("two/a.toml", "two/z.toml")
    assert planned(load_rules("one")).fingerprint == planned(load_rules("two")).fingerprint
