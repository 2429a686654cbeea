"""`workflow --check` fails when the committed file no longer does what the pack says, and only then.

tests/stored/workflows/RELEASE holds repositories whose workflows that release generated. Never write them again.
"""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support.running import ROOT, cli, write

STORED = ROOT / "tests/stored/workflows/c12e1bc"
REPOSITORIES = sorted(path.name for path in STORED.iterdir())
PACK, CI = "ci-rules/pack.toml", ".github/workflows/ci.yml"
NIGHTLY, BACKPORT = ".github/workflows/nightly.yml", ".github/workflows/backport.yml"


def copy(repository):
    """Copy a stored repository here, and return its generated workflows."""
    shutil.copytree(STORED / repository, ".", dirs_exist_ok=True)
    if repository == "containers":  # As it is stored, one step hides a failure.
        edit_both("| tee log", "> log")
    return [path for path in Path(".github/workflows").iterdir() if path.read_text().startswith("# Generated")]


def check(file=CI, *options, status=0):
    return cli("workflow", "--check", "--output", file, *options, status=status)


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    write(file, text.replace(old, new))


def edit_both(old, new):
    """Edit the pack, and the workflow as the release would have written it for that pack."""
    edit(PACK, old, new)
    edit(CI, old, new)


def document(file):
    return yaml.safe_load(Path(file).read_text().replace("\non:", "\n'on':"))


@pytest.mark.parametrize("repository", REPOSITORIES)
def test_what_the_release_wrote_passes_and_so_does_what_is_written_today(repository):
    files = copy(repository)
    for file in files:
        check(file)
    for file in files:
        cli("workflow", "--output", file)
        for any_file in files:
            check(any_file)


@pytest.mark.parametrize("repository", ["artifacts", "calls", "containers", "several"])
@pytest.mark.parametrize(
    "reformat",
    [
        lambda file: json.dumps(document(file), sort_keys=True, indent=1),
        lambda file: yaml.safe_dump(document(file), indent=4, width=60),
        lambda file: "\ufeff---\r\n" + file.read_text().replace("\n", " \r\n"),
    ],
    ids=["json", "yaml", "windows"],
)
def test_layout_comments_quoting_and_key_order_do_not_count(repository, reformat):
    for file in copy(repository):
        write(file, reformat(file))
        check(file)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name: CI", "name: Checks"),
        ("name: Plan the run", "name: Make a plan"),
        ("- name: Check that this file matches the rules\n        uses", "- uses"),
        ("[setup, base]", "[base, setup]"),
        ("[setup]", "setup"),
        ("[main, master]", "[master, main]"),
        ("${{ matrix.os }}", "${{matrix['os']}}"),
        ("if: always()", "if: ${{ always() }}"),
        (
            "!cancelled()\n      && needs.chain_test.result == 'success'",
            "needs.chain_test.result=='success' && !cancelled()",
        ),
        ("  merge_group:", "  merge_group: {}"),
        ("0" * 40, "1" * 40),
        ("checkout@3d3c42e5aac5ba805825da76410c181273ba90b1", "checkout@v8"),
    ],
)
def test_wording_and_the_generators_own_pins_do_not_count(old, new):
    copy("artifacts")
    edit(CI, old, new)
    check()


def edits(value):
    """Yield copies of a document, each with one thing changed, removed or added, with the keys that lead there."""
    if isinstance(value, dict):
        yield ("added",), value | {"continue-on-error": "maybe"}
        for key, item in value.items():
            yield (key,), {other: own for other, own in value.items() if other != key}
            yield from (((key, *path), value | {key: changed}) for path, changed in edits(item))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield (index,), value[:index] + value[index + 1 :]
            yield from (((index, *path), [*value[:index], own, *value[index + 1 :]]) for path, own in edits(item))
    else:
        yield (), f"x{value}"


def test_every_real_edit_fails():
    write(PACK, 'format = 2\njobs.a = { matrix.n = ["1", "2"], steps = [{ name = "Make", run = "make" }] }')
    cli("workflow", "--output", CI)
    header = Path(CI).read_text().splitlines()[0]
    for path, changed in edits(document(CI)):
        write(CI, f"{header}\n{json.dumps(changed)}")
        is_wording = path[-1] == "name" and "a" not in path
        is_earlier_form = path[-1] in ("force", "newest_run") and f'"{path[-1]}"' not in json.dumps(changed)
        is_of_checksums = "setup" in path and path[-1] in ("env", "CONTROL_PLANE_PINS")
        check(CI, "--rules", "ci-rules", status=0 if is_wording or is_earlier_form or is_of_checksums else 1)


@pytest.mark.parametrize(
    ("repository", "file", "old", "new", "message"),
    [
        ("containers", CI, '"3.10"', "3.10", "python-version should be '3.10'"),
        ("containers", CI, "    timeout-minutes: 30\n", "    timeout-minutes: 30\n" * 2, "is there twice"),
        ("containers", CI, "if: always()", "if: always() && false", "jobs.gate.if should be"),
        ("containers", CI, "jobs:\n", "jobs:\n<<<<<<< HEAD\n", "not valid YAML"),
        ("containers", CI, "  gate:\n", "  gate:\n    name: Gate\n", "jobs.gate.name is not in the rules"),
        ("containers", CI, "checkout@3d3c42e5aac5ba805825da76410c181273ba90b1", "checkout@v1", "v2 or later"),
        ("artifacts", CI, "artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a", "artifact@v3.1.0", "v4 or later"),
        ("containers", PACK, "setup-python@v7", "setup-python@v8", "steps.3.uses should be"),
        ("containers", PACK, "cmake -B out", "cmake -B  out", "jobs.compile.steps.2.run"),
        ("containers", PACK, "alpine:3.22", "alpine:3.23", "jobs.alpine.container"),
        ("calls", PACK, 'needs = ["shared"]\n', "", "jobs.deploy.needs"),
        ("stages", PACK, 'top = { needs = ["lib.1"] }', 'top = { needs = ["base"] }', "jobs.build_top.needs"),
        ("artifacts", PACK, "[jobs.test]\n", '[jobs.test]\nnamed_by = ["suite"]\n', "jobs.test.name"),
        ("artifacts", PACK, 'suite = "{suite}"', 'suite = "{suite}", n = 1', "jobs.test.env.N is missing"),
        ("artifacts", PACK, "test $OS", "test $ROW_OS", "jobs.test.env.ROW_OS is missing"),
        ("starter", PACK, "run = 'echo \"package", 'run = "a"\n[jobs.new]\nrun = \'echo "', "jobs.new is missing"),
    ],
)
def test_the_file_must_follow_the_pack(repository, file, old, new, message):
    copy(repository)
    edit(file, old, new)
    assert message in check(status=1).stderr
    cli("workflow", "--output", CI)
    check()


def test_a_change_that_only_the_planner_reads_needs_no_new_file():
    copy("artifacts")
    edit(PACK, '["unit", "slow"]', '["unit", "a b", "slow"]\nhelp = "Tests"')
    check()


def test_an_action_that_is_asked_for_must_be_the_files():
    copy("calls")
    assert "takes the Action from" in check(CI, "--action", "your-org/control-plane@v2", status=1).stderr


# The release would have written the same edit into the file, if it is listed.
@pytest.mark.parametrize(
    ("repository", "file", "is_in_file", "old", "new", "message"),
    [
        ("containers", CI, True, "> log", "| tee log", "jobs.steps.steps.4.shell is missing"),
        ("containers", CI, True, "|| true", "| tee log", "pipefail"),
        ("several", NIGHTLY, False, "publish = false", "publish = true", "publish.default is missing"),
        ("several", BACKPORT, True, "release/**", "ma*", "jobs.gate.name is missing"),
    ],
)
def test_an_old_file_fails_where_it_gives_a_wrong_result(repository, file, is_in_file, old, new, message):
    copy(repository)
    edit(PACK, old, new)
    if is_in_file:
        edit(file, old, new)
    assert message in check(file, status=1).stderr
    if file != CI:
        check(CI)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("; case $A in a|b) x;; c | d) y;; esac", 0),
        ("; grep -E 'a|b' log", 0),
        ("; echo y | x", 0),
        ("; if x | grep y; then z; fi", 0),
        ("; [[ $A =~ a|b ]]", 0),
        ("; set -eo pipefail; x | y", 0),
        ("; echo pipefail; x 2>&1 | y", 1),
        ("; case $A in a|b) x | tee log;; esac", 1),
        ("; for a in $(x | y); do z; done", 1),
    ],
)
def test_an_old_file_needs_pipefail_only_for_a_real_pipeline(command, status):
    copy("containers")
    edit_both(" || true", command)
    check(status=status)


def test_an_old_job_that_has_only_its_own_checkouts_passes():
    copy("containers")
    edit(PACK, 'submodules = true, path = "."', 'ref = "gh-pages", path = "site"')
    edit(CI, 'submodules: true\n          path: "."', "ref: gh-pages\n          path: site")
    check()


def test_an_old_file_may_overwrite_os_on_windows_unless_a_step_expects_windows_own():
    copy("artifacts")
    edit(PACK, '"ubuntu-24.04-arm"]', '"windows-2025"]')
    check()
    edit_both('echo "urls=', 'test $OS = Windows_NT || echo "urls=')
    assert "jobs.build.env.OS is not in the rules" in check(status=1).stderr


@pytest.mark.parametrize(
    ("in_pack", "in_file", "rule", "status"),
    [
        ("push = {}", "push:", "", 0),
        ("push = {}", "push:", 'when.event = "push"', 0),
        ("push = {}", "push:", 'when.event = "pull_request"', 1),
        ("push = {}", "push:", 'when.labels = "full"', 1),
        ("pull_request_review = {}", "pull_request_review:", 'when.event = "pull_request"', 1),
        ("workflow_dispatch = {}", "workflow_dispatch:", 'when.event = "pull_request"', 0),
    ],
)
def test_an_old_gate_may_keep_one_name_unless_a_second_run_comes_unasked_and_does_less(in_pack, in_file, rule, status):
    copy("containers")
    edit(
        PACK,
        "[jobs.alpine]",
        f'labels.full = ""\nworkflows."ci.yml".on = {{ pull_request = {{}}, {in_pack} }}\n[jobs.alpine]\n{rule}',
    )
    edit(CI, "push:\n    branches: [main, master]", in_file)
    assert ("jobs.gate.name is missing" in check(status=status).stderr) == bool(status)


def test_the_order_of_branches_counts_where_a_pattern_excludes():
    write(PACK, 'format = 2\njobs.a.run = "make"\nworkflows."ci.yml".on.push.branches = ["a*", "!ab"]')
    cli("workflow", "--output", CI)
    edit(CI, '- a*\n      - "!ab"', '- "!ab"\n      - a*')
    check(status=1)


def test_a_file_keeps_its_pack():
    write(PACK, 'format = 2\njobs.own.run = "make"')
    write("other/pack.toml", 'format = 2\njobs.other.run = "make"')
    cli("workflow", "--rules", "other", "--output", NIGHTLY)
    cli("workflow", "--output", NIGHTLY)
    assert list(document(NIGHTLY)["jobs"]) == ["setup", "other", "gate"]
    shutil.rmtree("other")
    assert "from ./other, which is gone" in cli("workflow", "--output", NIGHTLY, status=2).stderr
    cli("workflow", "--rules", "ci-rules", "--output", NIGHTLY)
    assert list(document(NIGHTLY)["jobs"]) == ["setup", "own", "gate"]
