"""Legal packs of format 1 that once gave wrong plans, and the limit on how much text rules may make."""

import json
import shutil
import subprocess
import sys

import pytest
from support.packs import pack, planned, rows
from support.running import ROOT, outcome, plan_outputs, write

from control_plane import InputError, load_rules


def old(text):
    return pack(text, version=1)


def config(rules):
    return json.loads(plan_outputs(outcome(rules=rules))["linux_build_config"])


def test_a_drop_rule_that_reads_the_families_does_not_empty_them():
    rules = old('extends = "therock"\ncatalog.drop = ["...", { why = "x", when = { families = "nothing" } }]')
    assert config(rules)["dist_amdgpu_families"] == "gfx94X-dcgpu;gfx110X-all;gfx1151;gfx120X-all"


def test_each_sees_the_rows_own_facts():
    rules = old('[jobs.j]\neach = { a = ["1", "2"], b = "{py}" }\nper_row.py = "3.12"\nkeys = ["a", "b"]')
    assert planned(rules).jobs["j"].matrix == [{"a": "1", "b": "3.12"}, {"a": "2", "b": "3.12"}]


def test_the_run_id_is_a_fact_like_any_other():
    rules = old("""
        targets.x = {}
        catalog.report = ["cache"]
        per_target.cache = "cache-{run_id}"
        [jobs.j]
        decide = [{ action = "run", when = { run_id = "42" } }, { action = "off" }]
        per_row.last = { value = "{run_id}", extract = '\\d$' }
        keys = ["last"]
    """)
    result = planned(rules, run_id="42")
    assert (rows(result, "j", "last"), result.targets["linux"]["x"].facts) == (["2"], {"cache": "cache-42"})
    assert planned(rules, run_id="43").jobs["j"].action == "skip"


def test_a_list_in_a_condition_means_any_of_its_items():
    rules = old("""
        paths.sets = { a = ["a/*"], b = ["b/*"], c = ["c/*"] }
        [jobs.j]
        lines.one.set.on = ["a", "b"]
        drop = [{ unless = { changed = "{on}" } }]
        keys = ["line"]
    """)
    assert [planned(rules, f"{name}/x").jobs["j"].action for name in "abc"] == ["run", "run", "skip"]


def test_outputs_that_read_a_lost_key_are_named_and_the_rest_stays():
    rules = old("""
        extends = "therock"
        jobs.build_pytorch.keys = ["platform", "python_version", "pytorch_git_ref", "amdgpu_families"]
        jobs.test_pytorch.drop = []
    """)
    assert config(rules)["pytorch_build_matrix"][0]["python_version"] == "3.12"
    assert "the key test_amdgpu_families of build_pytorch" in planned(rules).warnings[0]


def test_a_copy_that_renames_a_fact_of_the_outputs_is_warned_of():
    shutil.copytree(ROOT / "control_plane/pack/format1/packs/therock", "copy")
    for name in ("pack.toml", "jobs.toml"):
        write(
            f"copy/{name}",
            (ROOT / "control_plane/pack/format1/packs/therock" / name).read_text().replace("cmake_preset", "preset"),
        )
    assert "the fact cmake_preset" in planned(load_rules("copy")).warnings[0]


DOUBLINGS = {
    "text": ('"x"', '"{NAME}{NAME}"'),
    "list": ('["x"]', '["{NAME}", "{NAME}"]'),
    "replace": ('"x"', '{ value = "{NAME}", replace = { x = "xx" } }'),
}


def doubling(version, kind, times):
    first, step = DOUBLINGS[kind]
    section, job = ("per_run", 'keys = ["f{}"]') if version == 1 else ("facts", 'row.x = "{{f{}}}"')
    lines = [f"{section}.f{n + 1} = {step.replace('NAME', f'f{n}')}" for n in range(times)]
    return "\n".join([f"{section}.f0 = {first}", *lines, f"jobs.j.{job.format(times)}"])


@pytest.mark.parametrize("kind", DOUBLINGS)
@pytest.mark.parametrize("version", [1, 2])
def test_facts_that_double_are_refused(version, kind):
    with pytest.raises(InputError, match="more than 20,000,000 characters"):
        planned(pack(doubling(version, kind, 45), version=version))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's figure for peak memory")
@pytest.mark.parametrize("times", [18, 21, 22, 23])
def test_the_refusal_takes_little_memory(times):
    write("pack/pack.toml", doubling(1, "text", times).replace('"x"', '"xxxxxxxx"'))
    code = (
        "from control_plane.cli.launch import *; print(exit_status('control_plane.cli.main', ['plan', '--rules=pack']))"
    )
    peak = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    status, kibibytes = subprocess.run([sys.executable, "-c", f"{code}; {peak}"], capture_output=True).stdout.split()
    assert (int(status), int(kibibytes) < 150 * 1024) == (2, True)
