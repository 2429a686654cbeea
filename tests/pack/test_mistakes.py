"""Mistakes in a format-2 pack: each is refused at load, with the file, the line and the fix."""

import copy
import json
import random
import re
import tomllib
from pathlib import Path

import pytest
from support.packs import pack
from support.random_packs import toml
from support.running import ROOT, cli, write

from control_plane import Facts, InputError, load_rules
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs

JOB = "jobs.a = {}\n"
CATALOG = '[sizes]\nkeys.tier = { choices = ["low", "high"] }\n'


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("jobs.a.matrx = {}", 2, "A job has no key 'matrx'; did you mean 'matrix'? Its keys are: why, when,"),
        ("jobs.a.colour = 1", 2, "A job has no key 'colour'. Its keys are:"),
        ('[jobs.a]\nignore = ["x"]', 3, "put it at the top of the file"),
        (JOB + "[fatcs]\nx = 1", 3, "did you mean 'facts'?"),
        (JOB + "[sizes]\nsmall = {}", 3, "needs a table [sizes.keys]"),
        ("", 1, "no job group"),
        ('jobs.a.when = { evnt = "push" }', 2, "unknown fact 'evnt'; did you mean 'event'?"),
        ('jobs.a.when = { event = "psh" }', 2, "did you mean 'push'?"),
        ('jobs.a.when = { labels = "ci:x" }', 2, "must be declared under [labels]"),
        ('jobs.a.when = { fork = "yes" }', 2, "unknown value of fork 'yes'"),
        ('jobs.a.when = { head_ref = "release/*" }', 2, "no wildcards"),
        ("jobs.a.when = { event = [] }", 2, "An empty list matches nothing"),
        ('jobs.a.when = "push"', 2, "A condition is a table"),
        ("jobs.a.when = { sha = 3.10 }", 2, "Put a version in quotes"),
        ('components.api.paths = "api"\njobs.a.when = { affected = "apo" }', 3, "unknown component 'apo'"),
        (JOB + 'components.core = {}\ncomponents.api.needs = ["cor"]', 4, "did you mean 'core'?"),
        (JOB + 'components.api.affects = ["b"]', 3, "unknown stage or job group 'b'"),
        (JOB + 'components.api.status = "new"', 3, "unknown value 'new'"),
        (JOB + CATALOG + 'small.tier = "hihg"', 5, "did you mean 'high'?"),
        (JOB + CATALOG + 'small.teir = "low"', 5, "did you mean 'tier'?"),
        (JOB + CATALOG + 'small.like = "big"', 5, "unknown entry of sizes 'big'"),
        (JOB + CATALOG + 'a.like = "b"\nb.like = "a"', 5, "form a cycle"),
        (JOB + CATALOG + "small.tier = 1", 5, "It must be text, not 1"),
        (JOB + 'facts.x = [{ when = { fork = true }, value = "a" }]', 3, "The last entry is the default"),
        (JOB + 'facts.x = [{ value = "a" }, { value = "b" }]', 3, "can never apply"),
        (JOB + 'facts.x = [{ when = { fork = true } }, "b"]', 3, "It needs a `value`"),
        (JOB + 'facts.x = "{y}"\nfacts.y = "{x}"', 4, "These facts form a cycle: x -> y -> x"),
        ('jobs.a.row = { x = "{y}", y = "{x}" }', 2, "form a cycle"),
        ('facts.x = [{ when = { fork = true }, value = "a" }, "b"]\njobs.a.when = { x = "c" }', 3, "Valid: a, b"),
        (JOB + 'facts.x = "a { b"', 3, "Double it for a plain brace"),
        (JOB + 'facts.event = "x"', 3, "is taken"),
        (JOB + 'facts.x = { value = "a", extract = "(" }', 3, "is broken"),
        (JOB + 'facts.x = { value = "a", follow = "needs" }', 3, "It needs `from`"),
        (JOB + 'components.b = {}\nfacts.x = { from = "changed", follow = "neds" }', 4, "did you mean 'needs'?"),
        (JOB + "facts.x = { json = {} }", 3, "only in an output"),
        (JOB + 'facts.x = "{event.name}"', 3, "not known to name a catalog entry"),
        (JOB + 'outputs.x = "{plan.running}"', 3, "only in `step_outputs`"),
        (JOB + 'step_outputs.x = { from = "a", value = "{item.k}" }', 3, "unknown row key of a 'k'"),
        (JOB + 'outputs.a_matrix = "x"', 3, "Another output is called"),
        ("jobs.plan = {}", 2, "Another output is called"),
        ('platforms = { l = {}, w = {} }\njobs.a.row.p = "{platform}"', 3, "has a value for each platform"),
        ('targets.x = {}\njobs.a.when = { target = "x" }', 3, "has a value for each target"),
        ('platforms = { l = {}, w = {} }\njobs.a.matrix.platform = ["x"]', 3, "unknown platform 'x'"),
        ("jobs.a.matrix.x = []", 2, "makes no rows"),
        ('jobs.a.matrix.x = ["1", "2", "1"]', 2, "It lists '1' twice"),
        ('jobs.a.matrix.include = [{ os = "linux" }]', 2, "entries of a catalog"),
        ('jobs.a.matrix.exclude = [{ os = "linux" }]', 2, "Remove rows with the job's `drop`"),
        (JOB + "[sizes]\nkeys.code.pattern = '[A-Z]'\nsmall = {}", 5, "It needs the key 'code'."),
        ('extends = "therock"\ntargets.gfx95.built_on = ["push"]', 3, "if it is a new entry; did you mean 'gfx950'?"),
        ('jobs.a = { matrix.os = ["a", "b"], row.x = "1" }', 2, "No key uses the loop os, so jobs would repeat"),
        ('jobs.a.row.x = "${{ github.sha }}"', 2, "GitHub does not fill in"),
        ('jobs.a.when.base_ref = "refs/heads/main"', 2, "Write 'main'"),
        ('jobs.a.when.workflow = ".github/workflows/ci.yml"', 2, "the name of its file"),
        ('jobs.a.needs = ["b"]', 2, "unknown job group 'b'"),
        ('jobs.a.needs = "b"\njobs.b.needs = "a"', 2, "form a cycle"),
        ('jobs.a.row.u.artifact = "x"', 2, "unknown artifact 'x'"),
        ('jobs.a.switch.on = "ci:a"', 2, "unknown label 'ci:a'"),
        ('jobs.a.switch.default = "yes"', 2, "It must be true, false or a fact"),
        (JOB + 'inputs.x = { default = "c", choices = ["a", "b"] }', 3, "unknown value 'c'"),
        (JOB + 'inputs.x = { type = "boolean", default = "no" }', 3, "does not fit"),
        (JOB + 'inputs.x = { fact = "y" }', 3, "no meaning here"),
        (JOB + 'labels."Size:*" = { fact = "size" }', 3, "lower case"),
        (JOB + 'labels."size:*" = "The size"', 3, "needs a `fact`"),
        (JOB + 'pruning = "aply"', 3, "did you mean 'apply'?"),
        (JOB + "stages.core = {}", 3, "No job group builds the stages"),
        (JOB + 'minutes.a = "long"', 3, "a number of minutes"),
        (JOB + 'workflows."ci.yml".jobs = ["b"]', 3, "unknown job group 'b'"),
        ('extends = "therock"\njobs.x.when = { _family_label = true }', 3, "private to the pack that defines it"),
        ('extends = "therock"\ntargets.gfx950.built_on = ["pul_request"]', 3, "did you mean 'pull_request'?"),
        ('extends = "therock"\ntargets.gfx950.tier = "presubmitt"', 3, "did you mean 'presubmit'?"),
        ('extends = "therock"\ntargets.gfx950.windows.test_runs_on = "x"', 3, "does not exist on windows"),
        ('extends = "therock"\nreplace = "skipp"', 3, "No pack that this one extends has 'skipp'"),
        ('extends = "theroc"', 2, "did you mean 'therock'?"),
    ],
)
def test_a_mistake_names_its_line_and_its_fix(text, line, message):
    with pytest.raises(InputError) as caught:
        pack(text)
    assert str(caught.value).startswith(f"pack/pack.toml:{line}: ")
    assert message in str(caught.value)


def test_a_mistake_is_exit_2():
    write("pack/pack.toml", "format = 2\njobs.a.matrx = {}")
    assert "pack/pack.toml:2" in cli("plan", "--rules", "pack", status=2).stderr


def test_two_files_cannot_disagree():
    write("pack/more.toml", 'jobs.a.help = "one"')
    with pytest.raises(InputError, match=r"pack.toml:2: jobs.a.help: It is also set in pack/more.toml"):
        pack('jobs.a.help = "other"')


@pytest.mark.parametrize("step", [1, -1])
def test_a_very_long_chain_of_facts_is_refused(step):
    facts = [f'facts.f{n} = "{{f{n + 1}}}"' for n in range(2000)][::step]
    with pytest.raises(InputError, match="chain of more than 50 facts"):
        pack("\n".join([JOB, *facts, 'facts.f2000 = ""']))


def test_a_suggestion_is_offered_only_when_it_is_close():
    warnings = (
        Planner(load_rules()).evaluate(Facts(event="pull_request", labels=["ci:exotic", "ci:biuld-jax"])).plan.warnings
    )
    assert warnings == [
        "unknown label 'ci:biuld-jax' has no effect; did you mean 'ci:build-jax'?",
        "unknown label 'ci:exotic' has no effect",
    ]


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        yield from places(item) if isinstance(item, dict | list) else ()


def damaged(data, rng):
    """The pack with one value removed, renamed, or replaced by something odd or by another of its values."""
    data = copy.deepcopy(data)
    (holder, key), (other, other_key) = rng.sample(list(places(data)), 2)
    odd = [
        0,
        -1,
        1.5,
        True,
        "",
        "x",
        "{",
        "{x}",
        "{target}",
        "{item}",
        [],
        [[]],
        [1],
        [{}],
        {},
        {"x": {}},
        {"keys": {}},
    ]
    action = rng.random()
    if action < 0.15:
        del holder[key]
    elif action < 0.35 and isinstance(holder, dict):
        holder[str(other_key)] = holder.pop(key)
    else:
        holder[key] = copy.deepcopy(other[other_key] if action < 0.6 else rng.choice(odd))
    return data


@pytest.mark.parametrize(
    ("folder", "rounds"), [("rules/starter", 250), ("examples/packs/llvm", 100), ("rules/therock", 60)]
)
def test_a_damaged_pack_plans_or_is_refused_and_never_crashes(folder, rounds):
    rng = random.Random(folder)
    files = {path.name: tomllib.loads(path.read_text()) for path in (ROOT / folder).glob("*.toml")}
    texts = {name: (ROOT / folder / name).read_text() for name in files}
    for name, text in texts.items():
        write(Path("pack", name), text)
    refused = 0
    for _ in range(rounds):
        name = rng.choice(sorted(files))
        write(
            Path("pack", name), "\n".join(f"{json.dumps(k)} = {toml(v)}" for k, v in damaged(files[name], rng).items())
        )
        try:
            planner = Planner(load_rules("pack"))
            for facts in (
                {"event": "push"},
                {"event": "pull_request", "changed_paths": ["llvm/a"], "labels": ["ci:build-jax"]},
            ):
                plan_outputs(planner.evaluate(Facts(**facts)))
        except InputError as error:
            refused += 1
            assert re.search(r"\w", str(error))
        write(Path("pack", name), texts[name])
    assert rounds / 4 < refused < rounds


PARENT = """
components._hidden.paths = "a"
sizes = { keys._weight = 1, _small = {}, large = { _weight = 2 } }
jobs._prepare.when.affected = "_hidden"
jobs.a = { needs = "_prepare", matrix.size = "sizes", row.weight = "{size._weight}" }
"""


@pytest.mark.parametrize(
    "text",
    [
        'jobs.b.when.affected = "_hidden"',
        'components._hidden.paths = "b"',
        'jobs.b.needs = ["_prepare"]',
        'jobs._prepare.help = "x"',
        'sizes.tiny.like = "_small"',
        "sizes.large._weight = 3",
        'jobs.a.row.more = "w{size._weight}"',
    ],
)
def test_a_child_cannot_use_any_kind_of_private_name(text):
    pack(PARENT, "parent")
    assert pack('extends = "../parent"\ncomponents.own = { paths = "_hidden", affects = "own" }\njobs.own = {}').jobs
    with pytest.raises(InputError, match=r"pack.toml:3: .* is private to the pack that defines it"):
        pack(f'extends = "../parent"\n{text}')
