"""What facts see, how URLs are filled in, and the limit on how much text rules may make."""

import subprocess
import sys

import pytest
from support.packs import pack, planned, rows
from support.running import config, write

from control_plane import InputError


def test_urls_encode_each_part_once():
    rules = pack("""
        inputs.name = ""
        facts = { base = "https://example.com/{name}", file = "{base}/{name}.tgz" }
        jobs.a.row = { file = "{file}", plain = "{name}" }
    """)
    encoded = "a%2Bb%20%7Bsha%7D%25"
    assert planned(rules, inputs={"name": "a+b {sha}%"}).jobs["a"].matrix == [
        {"file": f"https://example.com/{encoded}/{encoded}.tgz", "plain": "a+b {sha}%"}
    ]


def test_a_childs_drop_rule_that_does_not_apply_leaves_the_families():
    rules = pack('extends = "therock"\nselect.drop = [{ why = "x", when = { draft = true } }]')
    assert config(rules=rules)["dist_amdgpu_families"] == "gfx94X-dcgpu;gfx110X-all;gfx1151;gfx120X-all"


def test_the_run_id_is_a_fact_like_any_other():
    rules = pack("""
        targets.x = {}
        select.report = ["cache"]
        facts.cache = "cache-{run_id}"
        jobs.j = { when = { run_id = "42" }, row.last = { value = "{run_id}", extract = '\\d$' } }
    """)
    result = planned(rules, run_id="42")
    assert (rows(result, "j", "last"), result.targets["linux"]["x"].facts) == (["2"], {"cache": "cache-42"})
    assert planned(rules, run_id="43").jobs["j"].action == "skip"


def test_a_list_in_a_condition_means_any_of_its_items():
    rules = pack("""
        components = { a.paths = "a", b.paths = "b", c.paths = "c" }
        facts.wanted = ["a", "b"]
        jobs.j.drop = [{ unless = { changed = "{wanted}" } }]
    """)
    assert [planned(rules, f"{name}/x").jobs["j"].action for name in "abc"] == ["run", "run", "skip"]


def test_a_pull_reaches_through_every_producer_that_is_off_but_stops_at_one_that_is_ruled_out():
    rules = pack("""
        labels = { go = "", stop = "" }
        jobs.a.switch = { off = "stop", default = false }
        jobs.b = { needs = ["a"], switch.default = false }
        jobs.c = { needs = ["b"], switch = { on = "go", default = true } }
    """)
    assert {job.action for job in planned(rules).jobs.values()} == {"skip"}
    assert {job.action for job in planned(rules, labels=["go"]).jobs.values()} == {"run"}
    stopped = planned(rules, labels=["go", "stop"])
    assert "c is on but cannot run" in stopped.warnings[0]
    assert stopped.jobs["c"].reason == "b is skipped: a is skipped: label stop"


DOUBLINGS = {
    "text": ('"x"', '"{NAME}{NAME}"'),
    "list": ('["x"]', '["{NAME}", "{NAME}"]'),
    "replace": ('"x"', '{ value = "{NAME}", replace = { x = "xx" } }'),
}


def doubling(kind, times):
    first, step = DOUBLINGS[kind]
    lines = [f"facts.f{n + 1} = {step.replace('NAME', f'f{n}')}" for n in range(times)]
    return "\n".join([f"facts.f0 = {first}", *lines, f'jobs.j.row.x = "{{f{times}}}"'])


@pytest.mark.parametrize("kind", DOUBLINGS)
def test_facts_that_double_are_refused(kind):
    with pytest.raises(InputError, match="more than 20,000,000 characters"):
        planned(pack(doubling(kind, 45)))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's figure for peak memory")
@pytest.mark.parametrize("times", [18, 21, 22, 23])
def test_the_refusal_takes_little_memory(times):
    write("pack/pack.toml", "format = 2\n" + doubling("text", times).replace('"x"', '"xxxxxxxx"'))
    code = (
        "from control_plane.cli.launch import *;"
        "print(exit_status('control_plane.cli.main', ['plan', '--rules=pack'], read_environment({})))"
    )
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    status, kibibytes = subprocess.run([sys.executable, "-c", f"{code}; {peak}"], capture_output=True).stdout.split()
    assert (int(status), int(kibibytes) < 150 * 1024) == (2, True)
