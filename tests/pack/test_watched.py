"""A job group that depends on the paths that changed is not pruned, copied or lost with its producer."""

import pytest
from support.packs import pack, planned
from support.running import plan, running, write

from control_plane import load_rules

PACK = """
format = 2
pruning = "apply"
components.core.paths = ["core/**"]
components.api = { paths = ["api/**"], needs = ["core"] }
components.site.paths = ["site/**"]
facts.api_changed = { when = { changed = "api" } }
jobs.always.run = "make"  # No component leads to it.
jobs.named = { when = { affected = "api" }, run = "make" }
jobs.through_a_fact = { when = { api_changed = true }, run = "make" }
jobs.after = { needs = ["named"], run = "make" }
jobs.each = { matrix.component = "affected", run = "make" }
"""


@pytest.mark.parametrize(
    ("path", "groups"),
    [
        ("api/a", {"always", "named", "through_a_fact", "after", "each"}),
        ("core/a", {"always", "named", "after", "each"}),
        ("site/a", {"always", "each"}),
        ("other", {"always", "named", "after", "each"}),
    ],
)
def test_a_component_affects_the_groups_that_ask_about_it(path, groups):
    assert running(plan(rules=load_rules(write("ci/pack.toml", PACK).parent), paths=[path])) == groups


def test_a_drop_rule_or_a_list_of_files_keeps_a_group_from_being_pruned():
    rules = pack("""
        pruning = "apply"
        components = { a.paths = "a", b = { paths = "b", affects = ["dropping", "listing", "other"] } }
        jobs.dropping = { matrix.c = "components", drop = [{ unless.affected = "{c}" }] }
        jobs.listing.row.files = "{components.a.changed_files}"
        jobs.other = {}
    """)
    assert running(planned(rules, "a/x")) == {"dropping", "listing"}


STAGED = """
    reuse = { mode = "apply", workflow = "ci.yml", bucket_url = "http://127.0.0.1:9", prefix = "{run_id}/" }
    stages = { core.files = "core.tgz", gui.files = "gui.tgz" }
    components = { core = { paths = "core", stage = "core" }, tool.paths = "tool" }
"""


@pytest.mark.parametrize(("path", "rebuilt"), [("tool/a", {"core", "gui"}), ("core/a", {"core"})])
def test_a_component_that_starts_the_build_and_names_no_stage_rebuilds_them_all(path, rebuilt):
    rules = pack(STAGED + 'jobs.build = { matrix.stage = "stages", when.affected = ["tool", "core"] }')
    stages = planned(rules, path, assume_baseline=True).stages
    assert {name for name, stage in stages.items() if stage.action == "run"} == rebuilt


@pytest.mark.parametrize(
    "build",
    [
        STAGED + 'jobs.build.matrix.stage = "stages"',
        'components = { core = { paths = "core", affects = "build" }, tool.paths = "tool" }',
    ],
)
def test_a_group_whose_own_sources_changed_pulls_in_an_unaffected_producer(build):
    rules = pack(build + '\njobs.build.needs = "tools"\njobs.tools.when.affected = "tool"')
    assert running(planned(rules, "core/a")) == {"tools", "build"}


def test_an_affected_group_runs_though_the_change_gives_its_producer_no_rows():
    rules = pack("""
        components = { lib.paths = "lib", web.paths = "web" }
        jobs.libs = { matrix.c = "affected", drop = [{ when.c = "web" }] }
        jobs.web = { when.affected = "web", needs = "libs" }
        jobs.publish.needs = "libs"
    """)
    alone, both = planned(rules, "web/a"), planned(rules, "web/a", "lib/a")
    assert (running(alone), alone.jobs["web"].needs, both.jobs["web"].needs) == ({"web"}, [], ["libs"])


@pytest.mark.parametrize(
    ("way", "path"),
    [
        ('uses = "./.github/workflows/api.yml"', ".github/workflows/api.yml"),
        ('steps = [{ uses = "./.github/actions/test" }]', ".github/actions/test/run.sh"),
        ('steps = [{ uses = "./" }]', "action.yml"),
    ],
)
def test_a_change_to_what_a_group_uses_runs_it(way, path):
    parts = 'components = { api.paths = "api", ci = { paths = [".github", "*.yml"], affects = [] } }'
    rules = pack(f'{parts}\njobs.api = {{ when.affected = "api", {way} }}')
    assert (running(planned(rules, path)), running(planned(rules, ".github/CODEOWNERS"))) == ({"api"}, set())


def test_a_submodule_is_not_ignored_if_a_pattern_takes_part_of_it_back():
    rules = pack('ignore = ["vendor/**", "!vendor/lib/src/**"]\njobs.a.when.relevant_change = true')
    moves = {path: planned(rules, path, changed_submodules=[path]) for path in ("vendor/lib", "vendor/fonts")}
    assert {path for path, result in moves.items() if running(result)} == {"vendor/lib"}


SERVED = """
    components.server.paths = "server"
    components.web.paths = "web"
    jobs.server.when.affected = "server"
    jobs.web.when.affected = "web"
"""


@pytest.mark.parametrize(
    ("more", "groups"),
    [
        ('components.sever.paths = "proto"', {"server", "web"}),
        ('components.sever = { paths = "proto", needs = "web" }', {"server", "web"}),
        ('components.sever = { paths = "proto", affects = [] }', set()),
        ('components.proto.paths = "proto"\ncomponents.server.needs = "proto"', {"server"}),
        ('components.proto.paths = "proto"\njobs.each.matrix.c = "affected"', {"each"}),
        ('components.proto.paths = "proto"\noutputs.proto.when.changed = "proto"', set()),
    ],
)
@pytest.mark.parametrize("path", ["proto/a", "proto"])
def test_paths_that_lead_to_no_job_are_nobodys(more, groups, path):
    assert running(planned(pack(SERVED + more), path, changed_submodules=["proto"])) == groups


def test_a_new_component_of_a_child_of_therock_that_leads_nowhere_prunes_nothing():
    rules = pack('extends = "therock"\ncomponents.protocols.paths = "proto"')
    assert {"build_rocm", "test_rocm"} <= running(plan(rules=rules, paths=["proto/a"], job_pruning=True))
