"""A bot may move any pin of a generated file. A pin that moves in the pack is never ignored."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
import yaml
from support.running import ROOT, cli, write

PACK, CI = "ci-rules/pack.toml", ".github/workflows/ci.yml"
OLD, NEW = "a" * 40, "b" * 40
DIGEST = "@sha256:" + "c" * 64
CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"
RULES = f"""
format = 2
jobs.call.uses = "acme/tools/.github/workflows/lint.yml@v1"
jobs.short = {{ container = "alpine:3.22", run = "make" }}
jobs.dated = {{ container = "ubuntu:jammy-20240101", run = "make" }}
jobs.take = {{ row.url.artifact = "wheel", run = "make" }}
[jobs.build]
matrix.n = ["1", "2"]
produces.wheel = {{ url = "https://a.example", output = "url" }}
container.image = "registry.example:5000/gcc"
services = {{ db = "postgres:17", cache.image = "redis:7-alpine", box = "debian:bookworm" }}
steps = [
  {{ uses = "actions/setup-python@v6" }},
  {{ uses = "acme/cache/restore@{OLD} # v2.1.0" }},
  {{ uses = "acme/bare@{OLD}" }},
  {{ uses = "acme/toolchain@stable" }},
  {{ uses = "docker://acme/lint:1.0" }},
  {{ run = "make" }},
]
"""


def generate(rules=RULES):
    write(PACK, rules)
    cli("workflow", "--output", CI, "--action", "acme/planner@v1")


def check(status=0):
    return cli("workflow", "--check", "--output", CI, status=status).stderr


def written_again():
    cli("workflow", "--output", CI)
    return Path(CI).read_text()


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    return write(file, text.replace(old, new)).read_text()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("acme/planner@v1", "acme/planner@v2"),
        ("acme/planner@v1", f"acme/planner@{NEW} # v1.4.0"),
        (CHECKOUT, f"actions/checkout@{NEW} # v8.0.0"),
        (CHECKOUT, f"actions/checkout@{NEW}"),
        (CHECKOUT, "actions/checkout@v8"),
        ("043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1", f"{NEW} # v8.0.0"),
        ("3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1", f"{NEW} # tag=v9.0.0"),
        ("setup-python@v6", "setup-python@v7"),
        ("setup-python@v6", "setup-python@v5"),
        ("setup-python@v6", f"setup-python@{NEW} # v6.2.0"),
        (f"restore@{OLD} # v2.1.0", f"restore@{NEW} # v2.2.0"),
        (f"restore@{OLD} # v2.1.0", f"restore@{NEW}"),
        (f"bare@{OLD}", f"bare@{NEW}"),
        (f"bare@{OLD}", f"bare@{OLD} # v1.0.0"),
        ("toolchain@stable", f"toolchain@{NEW} # stable"),
        ("lint.yml@v1", f"lint.yml@{NEW} # v2.0.0"),
        ("lint:1.0", f"lint:1.1{DIGEST}"),
        ("alpine:3.22", "alpine:3.23"),
        ("postgres:17", f"postgres:18{DIGEST}"),
        ("redis:7-alpine", "redis:8.0-alpine"),
        ("debian:bookworm", "debian:trixie"),
        ("jammy-20240101", "noble-20250101"),
        ("5000/gcc\n", f"5000/gcc:latest{DIGEST}\n"),
        ("setup-python@v6", "setup-python@v7.0.0-beta.1"),
        ("5000/gcc\n", f"5000/gcc{DIGEST}\n"),
    ],
)
def test_a_moved_pin_passes_and_is_kept(old, new):
    generate()
    moved = edit(CI, old, new)
    check()
    assert written_again() == moved


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("actions/setup-python@v6", "other/setup-python@v6"),
        ("actions/setup-python@v6", "actions/setup-node@v7"),
        ("actions/setup-python@v6", "actions/setup-python"),
        ("actions/setup-python@v6", "actions/setup-python@${{ vars.V1 }}"),
        ("actions/checkout@", "other/checkout@"),
        ("cache/restore@", "cache/save@"),
        ("toolchain@stable", "toolchain@nightly"),
        ("toolchain@stable", "toolchain@1.50"),
        ("setup-python@v6", "setup-python@fix-123"),
        ("postgres:17", "postgres:latest"),
        ("redis:7-alpine", "redis:7-bookworm"),
        ("lint.yml@v1", "test.yml@v1"),
        ("alpine:3.22", "debian:3.22"),
        ("alpine:3.22", "alpine"),
        (":5000/gcc", ":5001/gcc"),
    ],
)
def test_a_real_edit_fails_and_is_undone(old, new):
    generate()
    before = Path(CI).read_text()
    edit(CI, old, new)
    assert "should be" in check(status=1)
    assert written_again() == before


@pytest.mark.parametrize("in_pack", ["v5", "v7", "v9", NEW])
@pytest.mark.parametrize("in_file", ["v6", "v8"])
def test_a_pin_that_moves_in_the_pack_wins(in_pack, in_file):
    generate()
    edit(CI, "setup-python@v6", f"setup-python@{in_file}")
    edit(PACK, "setup-python@v6", f"setup-python@{in_pack}")
    assert f"should be 'actions/setup-python@{in_pack}'" in check(status=1)
    assert f"setup-python@{in_pack}\n" in written_again()
    assert check() == ""


def test_the_user_hears_of_a_pin_of_the_pack_that_does_not_run():
    generate()
    edit(CI, "setup-python@v6", "setup-python@v7")
    note = "has actions/setup-python@v7 where the rules have actions/setup-python@v6"
    assert note in check()
    assert note in cli("workflow", "--output", CI).stderr
    edit(PACK, "setup-python@v6", "setup-python@v7")
    assert "Write the file again" in check()
    written_again()
    assert check() == ""


def test_new_and_changed_steps_follow_the_moved_pins():
    generate()
    edit(CI, "setup-python@v6", "setup-python@v7")
    edit(CI, CHECKOUT, f"actions/checkout@{NEW} # v8.0.0")
    edit(PACK, '{ uses = "actions/setup-python@v6" }', '{ run = "a" }, { uses = "actions/setup-python@v6", id = "p" }')
    edit(PACK, "jobs.short =", 'jobs.new.steps = [{ uses = "actions/setup-python@v6" }]\njobs.short =')
    text = written_again()
    assert re.findall(r"setup-python@(.*)", text) == ["v7", "v7"]
    assert set(re.findall(r"checkout@(.*)", text)) == {f"{NEW} # v8.0.0"}


def test_a_checkout_of_the_pack_and_the_generators_keep_their_own_pins():
    generate('format = 2\njobs.a.run = "make"\njobs.b.run = "make"')
    edit(PACK, 'b.run = "make"', 'b.steps = [{ uses = "actions/checkout@v4" }]')
    assert re.findall(r"checkout@(..)", written_again()) == ["3d", "3d", "v4"]
    edit(PACK, 'b.steps = [{ uses = "actions/checkout@v4" }]', 'b.run = "make"')
    assert re.findall(r"checkout@(..)", written_again()) == ["3d", "3d", "3d"]


def test_a_packs_first_pin_stands_though_its_step_is_just_like_the_generators():
    generate('format = 2\njobs.a.run = "make"')
    edit(PACK, 'run = "make"', 'steps = [{ uses = "actions/checkout@v4", with.persist-credentials = false }]')
    assert re.findall(r"checkout@(..)", written_again()) == ["3d", "v4"]


def test_a_bot_may_replace_each_mention_of_a_pin():
    generate('format = 2\njobs.a.steps = [{ name = "Run a/b@v1", uses = "a/b@v1" }, { run = "echo a/b@v1 done" }]')
    edit(CI, "a/b@v1", "a/b@v2")
    check()
    edit(CI, "echo a/b@v2", "echo a/b@v3")
    check(status=1)
    assert "uses: a/b@v2" in written_again()


def test_the_pin_of_a_called_workflow_keeps_its_comment():
    pin = f"acme/tools/.github/workflows/lint.yml@{OLD} # v1.0.0"
    generate(f'format = 2\njobs.a.uses = "{pin}"')
    assert f"uses: {pin}\n" in Path(CI).read_text()
    moved = edit(CI, f"{OLD} # v1.0.0", f"{NEW} # v1.1.0")
    check()
    assert written_again() == moved


def test_an_action_that_is_asked_for_replaces_the_moved_pin_and_its_comment():
    generate()
    edit(CI, "acme/planner@v1", f"acme/planner@{NEW} # v1.4.0")
    cli("workflow", "--output", CI, "--action", f"acme/planner@{OLD}")
    assert set(re.findall(r"acme/planner@(.*)", Path(CI).read_text())) == {OLD}


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: json.dumps(yaml.safe_load(text.replace("\non:", "\n'on':")), sort_keys=True),
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    ],
    ids=["json", "windows"],
)
def test_a_formatter_loses_no_pin(reformat):
    generate()
    write(CI, reformat(edit(CI, f"bare@{OLD}", f"bare@{NEW}")))
    check()
    assert f"bare@{NEW}\n" in written_again()


@pytest.mark.parametrize(("version", "status"), [("v8", 0), (f"{NEW} # v7.1.0", 0), ("v6", 1)])
def test_in_a_file_with_no_checksums_a_pin_may_move_ahead(version, status):
    shutil.copytree(ROOT / "tests/stored/workflows/c12e1bc/containers", ".", dirs_exist_ok=True)
    for file in (PACK, CI):
        edit(file, "| tee log", "> log")
    edit(CI, "setup-python@v7 # Moved by hand.", f"setup-python@{version}")
    check(status)
    assert (f"setup-python@{version}\n" in written_again()) == (status == 0)


@pytest.mark.parametrize("seed", range(10))
def test_each_step_runs_the_pin_that_was_last_moved_for_it(seed):
    rng = random.Random(seed)
    in_pack = [rng.randint(1, 3) for _ in range(4)]
    expected = list(in_pack)

    def rules():
        steps = [f'{{ uses = "a/b@v{version}" }}' for version in in_pack]
        return f"format = 2\njobs.x.steps = [{', '.join(steps[:3])}]\njobs.y.steps = [{steps[3]}]"

    generate(rules())
    for _ in range(6):
        step = rng.randrange(4)
        version = rng.choice([other for other in range(1, 6) if other not in (in_pack[step], expected[step])])
        expected[step] = version
        if rng.random() < 0.5:
            in_pack[step] = version
            write(PACK, rules())
            check(status=1)
        else:
            parts = re.split(r"(?<=a/b@v)(\d)", Path(CI).read_text())
            parts[2 * step + 1] = str(version)
            write(CI, "".join(parts))
            check()
        assert list(map(int, re.findall(r"a/b@v(\d)", written_again()))) == expected
