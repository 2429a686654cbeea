"""`control-plane schema`."""

import json
import tomllib

import pytest
from jsonschema import Draft202012Validator
from support.running import ROOT, cli, plan, write
from support.workspace_samples import ALL

from control_plane.report.schemas import fixture_schema, plan_schema, rules_schema

RULES = Draft202012Validator(rules_schema())


def files(*folders):
    return [path for folder in folders for path in sorted((ROOT / folder).rglob("*.toml"))]


def test_the_command_prints_valid_schemas():
    printed = json.loads(cli("schema").stdout)
    assert printed == {"rules": RULES.schema, "fixture": fixture_schema(), "plan": plan_schema()}
    assert json.loads(cli("schema", "rules").stdout) == RULES.schema
    for schema in printed.values():
        Draft202012Validator.check_schema(schema)


def test_every_rule_file_is_accepted():
    for path in files("rules", "tests/stored/format2"):
        if "fixtures" not in path.parts and path.parent != ROOT / "rules/starter/workspace":
            RULES.validate(tomllib.loads(path.read_text()))


def test_the_templates_for_workspaces_are_accepted_once_they_are_filled_in(tmp_path):
    for name, text in (ALL | {"README.md": ""}).items():
        write(name, text)
    cli("init")
    written = {path.name: path.read_text() for path in tmp_path.glob("ci-rules/*.toml")}
    assert {*written, "choices.toml"} == {path.name for path in files("rules/starter/workspace")}
    for text in written.values():
        RULES.validate(tomllib.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        "format = 1",
        "format = 3",
        "ignroe = ['docs/**']",
        "push_base = 'befor'",
        "job.a.run = 'make'",
        "jobs.a.neds = []",
        "jobs.a.on_demand = 'yes'",
        "jobs.a.when = 'push'",
        "jobs.a.switch.of = 'ci:skip'",
        "jobs.a.row.x = { valeu = 'x' }",
        "jobs.a.row.x = 3.1",
        "components.a.path = ['a/**']",
        "components.a.status = 'renamed'",
        "facts.a = [{ wehn = { event = 'push' }, value = 'x' }, '']",
        "inputs.a = { defualt = true }",
        "variants.keys.a = { tpye = 'list' }",
        "outputs.a.json.b = { value = 'x', as = 'yaml' }",
        "skip = [{ wyh = 'x' }]",
        "per_run.a = [{ valeu = 'x' }]",
    ],
)
def test_a_typo_is_refused(text):
    assert not RULES.is_valid(tomllib.loads(text))


def test_fixtures_and_plans():
    fixtures = Draft202012Validator(fixture_schema())
    for path in (ROOT / "fixtures").rglob("*.json"):
        fixtures.validate(json.loads(path.read_text()))
    assert fixtures.is_valid({"event": "push", "labels": "a,b", "$schema": "x"})
    timed = {"time": "2026-07-01T12:00:00", "pr": 1, "base": "abcdef0", "since_previous_push": ["a"], "warm_up": True}
    fixtures.validate({"event": "pull_request", **timed})
    assert not fixtures.is_valid({"event": "pull_request", "pr": True})
    assert not fixtures.is_valid({"event": "push", "lables": []})
    Draft202012Validator(plan_schema()).validate(plan("ci:build-jax").model_dump(mode="json"))


@pytest.mark.parametrize("make", [rules_schema, fixture_schema, plan_schema])
def test_every_key_has_a_description(make):
    schema = make()
    parts = {"": schema} | {name: part.get("anyOf", [part])[0] for name, part in schema["$defs"].items()}
    keys = {f"{name}.{key}": own for name, part in parts.items() for key, own in part.get("properties", {}).items()}
    assert len(keys) > 30
    assert [key for key, own in keys.items() if not own.get("description")] == []
