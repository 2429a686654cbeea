"""A child's misspelt name does not load, in any table that a child can add to."""

import re

import pytest
from support.packs import pack, planned

from control_plane import InputError

PARENT = """
components.server.paths = ["server/**"]
inputs.depth = "quick"
labels."ci:slow" = "Run the slow tests"
facts.flavour = "plain"
platforms.linux = {}
targets.riscv = {}
stages.compiler = {}
suites = { keys.timeout = 5, smoke = {} }
outputs.config.json.level = "{depth}"
step_outputs.report = "x"
links.Dashboard = "https://example.test"
workflows."nightly.yml".on = "push"
submodules.vendor = "acme/vendor"
retention.nightly = { rolling_tag = "n", days = 3 }
jobs.build.matrix.stage = "stages"
jobs.build.produces.wheels.url = "https://example.test"
jobs.call = { uses = "./.github/workflows/a.yml", with.level = "a", secrets.token = "a" }

[jobs.test]
when.changed = "server"
switch.on = "ci:slow"
matrix = { suite = "suites", python = ["3.12"] }
row = { suite = "{suite}", flavour = "{flavour}" }
summary.Suites = "suite"
env.VERBOSE = "0"
run = "make"
"""

SLIPS = {
    'components.sever.paths = ["proto/**"]': "server",
    'components.Server.paths = ["proto/**"]': "server",
    'components.sever = { paths = ["proto/**"], affects = ["call"] }': "server",
    'components.servcies.paths = ["proto/**"]': "server",
    'inputs.detph.default = "full"': "depth",
    'labels."ci:slwo" = "Slow"': "ci:slow",
    'facts.flavor = "spicy"': "flavour",
    'facts.flavoring = "spicy"': "flavour",
    "platforms.linxu = {}": "linux",
    "targets.risv.only_when_named = true": "riscv",
    "stages.complier.per_target = true": "compiler",
    "suites.smok.timeout = 9": "smoke",
    "suites.keys.timout = 9": "timeout",
    "suite.keys.timeout = 9": "suites",
    'outputs.confg = "x"': "config",
    'outputs.config.json.levl = "x"': "level",
    'step_outputs.reprot = "y"': "report",
    'links.Dashbord = "https://example.test/new"': "Dashboard",
    'workflows."nightly.yaml".on = "push"': "nightly.yml",
    'submodules.vendr = "acme/other"': "vendor",
    'retention.nighly = { rolling_tag = "n", days = 30 }': "nightly",
    'jobs.tset.when.event = "push"': "test",
    'jobs.test.matrix.pyhton = ["3.13"]': "python",
    'jobs.test.row.flavor = "spicy"': "flavour",
    'jobs.test.summary.Suite = "flavour"': "Suites",
    'jobs.test.env.VERBOS = "1"': "VERBOSE",
    'jobs.call.with.levle = "b"': "level",
    'jobs.call.secrets.tokn = "b"': "token",
    'jobs.build.produces.wheel.url = "https://example.test/new"': "wheels",
}


def child(text):
    pack(PARENT, "parent")
    return pack(f'extends = "../parent"\n{text}', "child")


@pytest.mark.parametrize(("text", "meant"), SLIPS.items())
def test_a_slip_is_refused_with_the_name_that_was_meant(text, meant):
    with pytest.raises(InputError, match=rf"child.pack.toml:3: .* did you mean '{re.escape(meant)}'"):
        child(text)


def test_the_corrected_name_runs_the_job():
    assert planned(child('components.server.paths = ["proto/**"]'), "proto/a.proto").jobs["test"].action == "run"


@pytest.mark.parametrize(
    "text",
    [
        'components.backend.paths = ["backend/**"]',
        'components.backend.needs = ["server"]\njobs.call.why = "the backend needs it"',
        "inputs.colour = true",
        'facts.colour = "red"',
    ],
)
def test_a_name_that_nothing_reads_is_refused_even_if_it_is_like_no_other(text):
    with pytest.raises(InputError, match=r"nothing reads it\. If it is new"):
        child(text)


@pytest.mark.parametrize(
    "text",
    [
        'components.proto.paths = ["proto/**"]\ncomponents.server.needs = ["proto"]',
        'components.web = { paths = ["web/**"], affects = ["test"] }',
        'components.web.paths = ["web/**"]\noutputs.parts = "{changed}"',
        'components.servers.paths = ["fleet/**"]\njobs.fleet.when.changed = "servers"',
        "inputs.colour = true\njobs.test.when.colour = true",
        'inputs.cpus = { type = "list", choices = "targets" }',
        'facts.summary_headline = "in a hurry"',
        'labels."ci:bot" = "Another workflow reads it"',
        'jobs.test.row.suites = "all"\njobs.test.run = "make $SUITES"',
        'suites.smoker.like = "smoke"',
        'jobs.text.run = "make text"',
        'replace = ["jobs.builds"]\njobs.builds.run = "make all"',
    ],
)
def test_a_name_that_is_meant_to_be_new_loads(text):
    assert planned(child(text), "server/a.py").jobs["build"].action == "run"


def test_the_way_forward_that_the_error_gives_works():
    text = 'workflows."nightly.yaml".on = "push"'
    with pytest.raises(InputError) as refusal:
        child(text)
    statement = re.search(r"replace = \[.*\]", str(refusal.value))[0]
    assert {*child(f"{statement}\n{text}").workflows} == {"nightly.yml", "nightly.yaml"}


def test_a_pack_in_the_middle_may_define_a_name_for_its_children_but_not_slip():
    pack(PARENT, "parent")
    pack('extends = "../parent"\nfacts.colour = "red"\noutputs.colour = "{colour}"', "middle")
    assert "test" in pack('extends = "../middle"\nreplace = ["outputs.colour"]', "child").jobs
    with pytest.raises(InputError):
        pack('extends = "../parent"\ncomponents.sever.paths = ["proto/**"]', "middle")
    with pytest.raises(InputError, match=r"middle.pack.toml:3: .* did you mean 'server'"):
        pack('extends = "../middle"', "child")


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("jobs.build_jx.switch.default = true", "build_jax"),
        ('components.rocblass.needs = ["rocprim"]', "rocblas"),
        ('step_outputs."{platform}_build_config".json.build_run_on = "x"', "build_runs_on"),
        ('labels."ci:biuld-jax" = "Build JAX"', "ci:build-jax"),
    ],
)
def test_slips_in_a_child_of_therock(text, meant):
    with pytest.raises(InputError, match=f"did you mean '{meant}'"):
        pack(f'extends = "therock"\n{text}')
