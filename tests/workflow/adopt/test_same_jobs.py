"""Right after `adopt`, GitHub's evaluator starts the same jobs as before, in workflows that are made up at random."""

import random

import pytest
import yaml
from support.path_filters import PlainLibrary
from support.running import cli, write
from support.same_jobs import Comparison, Event

FILE = ".github/workflows/ci.yml"
PATHS = ["src/a.py", "src/gen/b.py", "src/c.md", "docs/d.md", "web/e.ts", "README.md", "Makefile", FILE]
PATTERNS = ["src/**", "src/gen/**", "docs/**", "**/*.md", "web/**", "README.md", "Makefile", "**"]
OUTPUTS = ["${{ X }}", "${{ X }}", "${{ X || 'true' }}", "${{ X == 'true' }}", "${{ X != 'true' }}"]
CONDITIONS = [
    *["A == 'true'", "B == 'true'", "A == 'true' || B == 'true'", "A == 'true' && B == 'true'", "A != 'false'"],
    *["A != 'true'", "A", "A == 'true' || github.ref == 'refs/heads/main'", "A == 'true' || S == 'true'"],
    *["B == 'true' || github.event_name != 'pull_request'", "!cancelled() && A == 'true'", "always() && B != 'false'"],
    *["A == 'true' || startsWith(github.ref, 'refs/pull/')", "!failure()", "always()", "github.event_name == 'push'"],
    *[None] * 4,
]


def patterns(chance):
    return [("!" if chance.random() < 0.25 else "") + each for each in chance.sample(PATTERNS, chance.randint(1, 3))]


def filter_job(chance):
    lists = yaml.safe_dump({"a": patterns(chance), "b": patterns(chance)})
    if chance.random() < 0.5:
        inputs = {"filters": lists, "predicate-quantifier": chance.choice(["some", "every"])}
        step = {"id": "f", "uses": "dorny/paths-filter@v4", "with": inputs}
        outputs = ["a", "b"]
    else:
        inputs = {"files_yaml": lists, "files": "\n".join(patterns(chance)), "files_ignore": chance.choice(PATTERNS)}
        inputs["quotepath"] = False
        step = {"id": "f", "uses": "tj-actions/changed-files@v47", "with": inputs}
        outputs = [prefix + chance.choice(["any_changed", "any_modified", "only_changed"]) for prefix in ("", "b_")]
    if chance.random() < 0.2:
        step["if"] = chance.choice(["github.event_name != 'schedule'", "github.actor == 'a-bot'"])
    templates = [chance.choice(OUTPUTS).replace("X", f"steps.f.outputs.{output}") for output in outputs]
    return {
        "runs-on": "ubuntu-latest",
        "outputs": {"a": templates[0], "b": templates[1], "s": "${{ steps.script.outputs.s }}"},
        "steps": [step, {"id": "script", "run": "./decide"}],
    }


def workflow(chance):
    on = {"workflow_dispatch": {}}
    for event in ("pull_request", "push"):
        key = chance.choice(["paths", "paths-ignore", None])
        on[event] = {key: patterns(chance)} if key else {}
    jobs = {"changes": filter_job(chance)}
    for name in ("one", "two", "three", "four"):
        needs = ["changes", *(other for other in jobs if other != "changes" and chance.random() < 0.3)]
        jobs[name] = {"needs": needs, "runs-on": "ubuntu-latest", "steps": [{"uses": "acme/work@v1"}]}
        condition = chance.choice(CONDITIONS)
        if condition:
            for letter in "ABS":
                condition = condition.replace(letter, f"needs.changes.outputs.{letter.lower()}")
            jobs[name]["if"] = condition
    return yaml.safe_dump({"on": on, "jobs": jobs}, sort_keys=False)


def events(chance):
    yield Event(name="workflow_dispatch", files={})
    yield Event(name="push", files={"README.md": "modified"}, tag="v1")
    for path in PATHS:
        yield Event(name="push", files={path: "modified"}, is_new_branch=True)
    for paths in [[], *([path] for path in PATHS), chance.sample(PATHS, 2), chance.sample(PATHS, 3)]:
        files = {path: chance.choice(["added", "modified", "deleted"]) for path in paths}
        yield Event(name="pull_request", files=files)
        yield Event(name="push", files=files)


def adopted(judge, tmp_path, text):
    for path in PATHS:
        write(path, "")
    write(FILE, text)
    cli("adopt", FILE, "--action", "acme/control-plane@v1")
    return lambda: Comparison(judge, PlainLibrary(), tmp_path, "ci.yml", text, tmp_path / ".scratch")


@pytest.mark.parametrize("seed", range(12))
def test_the_same_jobs_start_and_the_gate_passes(judge, tmp_path, seed):
    chance = random.Random(seed)
    comparison = adopted(judge, tmp_path, workflow(chance))()
    cli("check", "--strict")
    outcomes = [(event, outcome) for event in events(chance) for outcome in comparison.outcomes(event)]
    assert outcomes
    for event, outcome in outcomes:
        assert outcome.after == outcome.before, event
        assert not outcome.is_gate_red, event


def test_the_comparison_sees_a_rule_that_skips_too_much(judge, tmp_path):
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": "make"}]}
    text = yaml.safe_dump({"on": {"pull_request": {"paths": ["src/**"]}}, "jobs": {"test": job}})
    compare = adopted(judge, tmp_path, text)
    pack = tmp_path / "ci-rules/pack.toml"
    write(pack, pack.read_text().replace("src/**", "src/*"))
    [outcome] = compare().outcomes(Event(name="pull_request", files={"src/gen/b.py": "added"}))
    assert (outcome.before, outcome.after) == ({"test"}, set())
