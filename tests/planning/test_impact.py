"""What a changed path affects, in packs other than TheRock's."""

import pytest
from support.running import plan, running, write

from control_plane import load_rules

PACK = """
    format = 2
    pruning = "apply"
    reuse.mode = "apply"
    skip = [{ when = { relevant_change = false } }]
    stages = { core = {}, app = { needs = ["core"] }, tool = {} }
    ignore = ["docs/**", "**.md", "**.toml", "**.yml", ".github/**"]
    MORE
    [components]
    site.paths = SITE
    tool = { paths = INNER, affects = ["tool"] }
    app = { paths = ["app", "vendor", ".github/actions/app"], affects = ["app"] }
    lint = { paths = ["lint", "ci", ".github/workflows"], affects = ["lint"] }
    image = { paths = ["image"], affects = ["image"] }
    toolchain = { paths = ["toolchain"], affects = ["toolchain"] }
    build = { paths = ["build.sh"], affects = ["build"] }
    [jobs]
    image = {}
    toolchain.needs = ["image"]
    build = { matrix.stage = "stages", needs = ["toolchain"] }
    lint = {}
    site.when.changed = "site"
"""
STAGES = {"core", "app", "tool"}
GROUPS = {"image", "toolchain", "build", "lint", "site"}


def planned(*paths, since=(), sources=(), site=("site",), inner=("tool",), more="", **facts):
    text = PACK.replace("MORE", more).replace("SITE", str(list(site))).replace("INNER", str(list(inner)))
    if sources:  # As an adapter reads them from the checkout.
        stages = {"core": {"sources": sources}, "app": {"needs": ["core"]}, "tool": {}}
        facts["stages"] = {name: stage | {"platforms": ["linux"]} for name, stage in stages.items()}
    write("pack/pack.toml", text)
    rules = load_rules("pack")
    stored = {platform: {stage: [] for stage in STAGES} for platform in rules.platforms}
    baseline = {"run_id": "9", "sha": "a" * 40, "repository": "a/b", "age_hours": 1, "ancestor": True}
    baseline |= {"changed_paths": list(since), "stored": stored}
    return plan(rules=rules, paths=paths, facts={"repository": "a/b", "baselines": [baseline]} | facts)


def rebuilt(result):
    return {name for name, stage in result.stages.items() if stage.action == "run"}


def test_an_owned_path_rebuilds_its_stage_alone_and_an_ignored_one_nothing():
    assert rebuilt(planned("app/a.c")) == {"app"}
    assert running(planned(".github/workflows/ci.yml", "ci/pack/pack.toml")) == set()


@pytest.mark.parametrize("more", ["", 'workflows."other.yml" = {}'])
@pytest.mark.parametrize(
    ("path", "facts"),
    [
        (".github/workflows/ci.yml", {"workflow": "ci.yml"}),
        ("ci/pack/pack.toml", {"pack_paths": ["ci/pack"]}),
        ("ci/pack/deep/notes.md", {"pack_paths": ["other", "ci/pack/"]}),
        ("ci/pack.toml", {"pack_paths": ["ci/pack.toml"]}),
        ("pack.toml", {"pack_paths": ["."]}),
        pytest.param("ci/shared", {"pack_paths": ["ci/shared/pack"]}, id="a submodule that holds the pack"),
    ],
)
def test_the_running_workflow_and_the_pack_affect_everything(path, facts, more):
    result = planned(path, more=more, **facts)
    assert (running(result), rebuilt(result)) == (GROUPS, STAGES)
    assert path in result.stages["core"].reason
    assert rebuilt(planned("app/a.c", since=[path], more=more, **facts)) == STAGES


def test_their_neighbours_do_not():
    facts = {"workflow": "ci.yml", "pack_paths": ["ci/pack"], "workflows": [".github/actions/app/"]}
    paths = [".github/workflows/ci.yml.md", "ci/pack2/pack.toml", ".github/actions/app2/action.yml"]
    assert running(planned(*paths, **facts)) == set()


def test_what_the_workflow_calls_is_relevant_and_keeps_its_owner():
    called = ["lint.yml", ".github/actions/app/", ".github/actions/setup/"]
    assert running(planned(".github/workflows/lint.yml", workflows=called)) == {"lint"}
    assert rebuilt(planned(".github/actions/app/action.yml", workflows=called)) == {"app"}
    assert rebuilt(planned(".github/actions/setup/lib/main.js", workflows=called)) == STAGES
    assert rebuilt(planned("app/a.c", since=[".github/actions/setup/action.yml"], workflows=called)) == STAGES


@pytest.mark.parametrize("path", ["build.sh", "toolchain/gcc.sh", "image/Dockerfile"])
def test_a_change_to_the_building_group_or_to_what_it_needs_rebuilds_every_stage(path):
    result = planned(path)
    assert rebuilt(result) == STAGES
    assert path in result.stages["tool"].reason
    assert rebuilt(planned("app/a.c", since=[path])) == STAGES


@pytest.mark.parametrize(
    ("source", "path"),
    [
        ("docs/api.md", "docs/api.md"),
        ("docs/*.md", "docs/deep/api.md"),
        ("lint/*.h", "lint/a.h"),
        ("lint/[id].js", "lint/[id].js"),
        ("lint/lib/src/*", "lint/lib"),
    ],
)
def test_a_stages_sources_are_patterns_that_outrank_ignore(source, path):
    assert rebuilt(planned(path, sources=[source])) == {"core", "app"}
    assert rebuilt(planned("tool/a.c", since=[path], sources=[source])) == STAGES
    assert rebuilt(planned("tool/a.c", "docs/a.txt", sources=[source])) == {"tool"}


@pytest.mark.parametrize("pattern", ["vendor/lib/src/*", "vendor/lib/a.c", "vendor/*/src/*", "v*r/[kl]ib/*", "**.c"])
def test_a_submodule_that_moves_matches_the_patterns_that_reach_into_it(pattern):
    moved = {"changed_submodules": ["vendor/lib"]}
    assert "site" in running(planned("vendor/lib", site=[pattern], **moved))
    assert rebuilt(planned("vendor/lib", inner=[pattern], **moved)) == {"tool", "app"}
    assert rebuilt(planned("vendor/lib", sources=[pattern], **moved)) == {"core", "app"}


def test_a_submodule_is_recognised_where_the_diff_has_only_paths():
    assert "site" in running(planned("vendor/lib", site=["vendor/lib/src/*"]))
    assert rebuilt(planned("app/a.c", since=["vendor/lib"], inner=["vendor/lib/src/*"])) == {"tool", "app"}


def test_a_submodule_affects_everything_unless_it_has_an_owner():
    moved = {"changed_submodules": ["lib"]}
    assert rebuilt(planned("lib", **moved)) == STAGES
    assert rebuilt(planned("lib", inner=["lib/*"], **moved)) == {"tool"}
    assert "site" not in running(planned("lib", inner=["lib"], site=["lib2/*", "li/*", "libs"], **moved))
