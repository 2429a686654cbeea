"""The pack that `adopt` drafts: its rules from path filters, and how it joins a pack that is there."""

import codecs
from pathlib import Path
from textwrap import indent

import pytest
from support.running import cli, cli_plan, write
from support.workspace import HOME

from control_plane import load_rules

FILE = Path(".github/workflows/ci.yml")
PACK = Path("ci-rules/pack.toml")
WORK = "    runs-on: ubuntu-latest\n    steps:\n      - run: make\n"
JOBS = f"jobs:\n  build:\n{WORK}  test:\n    needs: build\n{WORK}"
PATHS_FILTER = "dorny/paths-filter@v4"
TARGET = "pull_request_target"
CHANGED_FILES = "tj-actions/changed-files@v47"


def adopt(text=None, file=FILE, status=0):
    if text is not None:
        write(file, text)
    done = cli("adopt", file, "--action", "acme/control-plane@v1", status=status)
    return done.stdout + done.stderr


def running(*paths, event="pull_request", workflow="ci.yml"):
    changed = [word for path in paths for word in ("--changed", path)]
    plan = cli_plan(*changed, "--event", event, "--workflow", workflow)
    return {group for group, decision in plan["jobs"].items() if decision["action"] == "run"}


def edit(file, old, new):
    assert old in file.read_text()
    write(file, file.read_text().replace(old, new))


def with_trigger(key, patterns, event="pull_request"):
    return f"on:\n  workflow_dispatch:\n  {event}:\n    {key}: {patterns}\n{JOBS}"


def with_step(inputs, uses=PATHS_FILTER, output="code"):
    return f"""\
on: [pull_request, push]
jobs:
  changes:
    runs-on: ubuntu-latest
    outputs:
      code: ${{{{ steps.filter.outputs.{output} }}}}
    steps:
      - id: filter
        uses: {uses}
        with:
{indent(inputs, " " * 10)}
  test:
    needs: changes
    if: needs.changes.outputs.code == 'true'
{WORK}"""


class TestTriggers:
    @pytest.mark.parametrize(
        ("key", "patterns", "starting", "skipping"),
        [
            ("paths", "['src/**', '!src/gen/**', 'src/gen/keep.c']", "src/gen/keep.c", "src/gen/a.c"),
            ("paths", "['!src/**', 'src/a.c']", "src/a.c", "b.c"),
            ("paths", "['docs']", "docs", "docs/a.md"),
            ("paths", "['src/**']", "src/a.c", "ci-rules/pack.toml"),
            ("paths-ignore", "['docs']", "docs/a.md", "docs"),
            ("paths-ignore", "['*.md']", "docs/a.md", "README.md"),
            ("paths-ignore", "['**.md', '!README.md']", "README.md", "docs/a.md"),
            ("paths-ignore", "['docs/**']", ".github/workflows/other.yml", "docs/a.md"),
        ],
    )
    def test_a_filter_becomes_a_skip_rule(self, key, patterns, starting, skipping):
        assert f"ci.yml:4: `on.pull_request.{key}` is now a skip rule" in adopt(with_trigger(key, patterns))
        assert f"{key}:" not in FILE.read_text()
        assert running(skipping) == set()
        assert running(starting, skipping) == {"build", "test"}
        assert running() == running(skipping, event="workflow_dispatch") == {"build", "test"}
        cli("check", "--strict")

    @pytest.mark.parametrize(
        ("text", "reason"),
        [
            (with_trigger("paths", "['*.{c,h}']"), "means exactly what '*.{c,h}' does"),
            (with_trigger("paths-ignore", "['docs/']"), "means exactly what 'docs/' does"),
            (with_trigger("paths", "['./src/**']"), "means exactly what './src/**' does"),
            (with_trigger("paths", "['!docs/**']"), "none of its patterns takes a path in"),
            (with_trigger("paths", "[a]").replace("workflow_dispatch", "workflow_call"), "other workflows call"),
            (with_trigger("paths", "[a]", "push"), "one of them may publish"),
            (with_trigger("paths", "[a]") + "    environment: preview\n", "the job test deploys"),
            (with_trigger("paths", "[a]\n    types: [closed]"), "a closed pull request"),
            (with_trigger("paths", "[a]") + "concurrency: ${{ github.workflow }}\n", "share the concurrency group"),
            (with_trigger("paths", "[a]", TARGET) + "concurrency: ${{ github.ref }}\n", "share the concurrency group"),
        ],
    )
    def test_any_other_stays(self, text, reason):
        write(".github/workflows/caller.yml", "on: release\njobs: {ci: {uses: ./.github/workflows/ci.yml}}")
        report = adopt(text)
        assert "ci.yml:4: `on." in report
        assert reason in report
        assert text.splitlines()[3] in FILE.read_text()
        assert not load_rules("./ci-rules").skips
        assert "Require `" not in report

    @pytest.mark.parametrize(
        "more",
        [
            "    if: github.event_name == 'workflow_dispatch'\n    environment: live\n",
            "concurrency: {group: '${{ github.workflow }}-${{ github.ref }}'}\n",
            "concurrency: ${{ github.event.pull_request.number || github.sha }}\n",
        ],
    )
    def test_what_no_other_pull_request_can_notice_lets_it_move(self, more):
        assert "is now a skip rule" in adopt(with_trigger("paths", "[a]") + more)

    def test_a_filter_that_is_put_back_must_not_be_overruled_by_its_old_rule(self):
        adopt(with_trigger("paths", "['src/**']"))
        edit(FILE, "  pull_request:\n", "  pull_request:\n    paths: ['src/**']\n")
        cli("check")
        edit(FILE, "'src/**'", "'src/**', 'lib/**'")
        message = "ci.yml:4: `on.pull_request.paths` differs from the filter at ci-rules/pack.toml:"
        assert message in cli("check", status=1).stdout
        assert message in adopt(status=2)

    @pytest.mark.parametrize(("path", "action"), [("src/a.c", "run"), ("docs/a.md", "skip")])
    def test_the_setup_step_applies_the_rule(self, workspace, monkeypatch, path, action):
        monkeypatch.chdir(workspace.root)
        adopt(with_trigger("paths-ignore", "['docs/**']"))
        workspace.commit()
        running_file = f"{HOME}/{FILE}@refs/pull/7/merge"
        done = workspace.configure("pull_request", workspace.pull_request({path: ""}), GITHUB_WORKFLOW_REF=running_file)
        assert done.outputs["test"] == action


class TestFilterSteps:
    """What each list takes in was compared with the actions' own code."""

    @pytest.mark.parametrize(
        ("text", "starting", "skipping"),
        [
            (with_step("filters: \"code: ['src/**']\""), "src/.hidden", "srcs/a.c"),
            (with_step("filters: \"code: ['vendor/**']\""), "vendor", "vendors"),
            (with_step("filters: \"code: ['**.md']\""), "a/b/c.md", "a.c"),
            (with_step("filters: \"code: ['src/**', '!**/*.md']\""), "Makefile", "docs/a.md"),
            (with_step("filters: \"code: ['src/**', '!**/*.md']\"\npredicate-quantifier: every"), "src/a", "src/a.md"),
            (with_step("filters: |\n  base: &base [lock]\n  code: [*base, 'src/*.{c,h}']"), "lock", "src/a/b.c"),
            (with_step("filters: filters.yml"), "lib/a.c", "src/a.c"),
            (with_step("files: src/\nfiles_ignore: '**/*.md'", CHANGED_FILES, "any_changed"), "src/a.c", "src/a.md"),
            (
                with_step("files: |\n  !docs/**\n  **\nuse_rest_api: true", CHANGED_FILES, "any_modified"),
                "a.c",
                "docs/a.md",
            ),
            (with_step("files_ignore: docs/**\nquotepath: false", CHANGED_FILES, "any_changed"), "a.c", "docs/a.md"),
            (with_step("files_yaml_from_source_file: filters.yml", CHANGED_FILES, "code_any_changed"), "lib/a", "a"),
        ],
    )
    def test_a_filter_switches_the_group_off_for_pull_requests(self, text, starting, skipping):
        write("filters.yml", "code:\n  - lib/**\n")
        assert "ci.yml:8: The filters of" in adopt(text)
        assert running(skipping) == {"changes"}
        assert running(starting, skipping) == running(skipping, event="push") == {"changes", "test"}
        cli("check", "--strict")

    @pytest.mark.parametrize(
        ("text", "reason"),
        [
            (with_step("filters: \"code: ['src/**.c']\""), "means exactly what 'src/**.c' does"),
            (with_step("filters: \"code: ['src/!(gen)/**']\""), "means exactly what"),
            (with_step("filters: \"code: ['a?.c']\""), "means exactly what"),
            (with_step("filters: \"code: ['!a/**', '!b/**']\""), "matches nearly any change"),
            (with_step("filters: \"code: [added: 'src/**']\""), "asks how a file changed"),
            (with_step("filters: 'code: [a]'\npredicate-quantifier: every", "dorny/paths-filter@v2"), "before v3.0.2"),
            (with_step("filters: 'code: [a]'\nbase: HEAD"), "other changes than the pull request's"),
            (with_step("filters: 'code: [a]'\nworking-directory: app"), "its input `working-directory`"),
            (with_step("filters: 'code: [${{ env.A }}]'"), "has an expression"),
            (with_step("filters: ../outside.yml"), "cannot be read"),
            (with_step("files: a", CHANGED_FILES, "only_changed"), "no job's `if` translates"),
            (with_step("files: a\nbase_sha: abc", CHANGED_FILES, "any_changed"), "its input `base_sha`"),
            (with_step("files_ignore: docs/**", CHANGED_FILES, "any_changed"), "a name that is not ASCII"),
            (with_step("files: a", "tj-actions/changed-files@v35", "any_changed"), "before v36"),
            (with_step("filters: 'code: [a]'").replace("== 'true'", "== 'true' || vars.ALL"), "no job's `if`"),
        ],
    )
    def test_any_other_gives_no_rule(self, text, reason):
        [line] = [line for line in adopt(text).splitlines() if "ci.yml:8:" in line]
        assert reason in line
        assert running("other.txt") == {"changes", "test"}

    @pytest.mark.parametrize(
        ("file", "old", "new"),
        [
            (Path("filters.yml"), "lib/**", "src/**"),
            (FILE, "outputs.code == 'true'", "outputs.code != 'true'"),
            (FILE, "steps.filter.outputs.code", "steps.filter.outputs.other"),
        ],
    )
    def test_a_copy_that_no_longer_holds_skips_nothing(self, file, old, new):
        write("filters.yml", "code: [lib/**]\nother: [src/**]\n")
        adopt(with_step("filters: filters.yml"))
        assert running("src/a.c") == {"changes"}
        edit(file, old, new)
        assert running("src/a.c") == {"changes", "test"}
        assert "run `control-plane adopt` on it again" in cli_plan("--changed", "a")["warnings"][0]
        done = cli("check", status=1)
        assert "the rules that copy them are off" in done.stdout + done.stderr

        assert "wrote ci-rules/ci-filters.toml" in adopt()
        assert running("src/a.c") == {"changes", "test"}
        cli("check", "--strict")

    def test_a_copy_outlives_a_new_pin_and_a_second_run(self):
        adopt(with_step("filters: 'code: [a]'").replace("== 'true'", "== 'true' || github.event_name == 'push'"))
        edit(FILE, PATHS_FILTER, "dorny/paths-filter@v4.0.2")
        assert "nothing changed" in adopt()
        assert running("b") == {"changes"}


class TestExistingPack:
    OWN = """\
format = 2  # Ours.
ignore = ["*.md"]
skip_passed = true
labels."ci:skip" = "Skip everything"
components.core.paths = ["core/**"]
jobs.unit = { when.affected = "core", run = "make unit" }  # It is slow.

# Nothing to test.
[[skip]]
when = { relevant_change = false }
unless = { event = "push" }

[[skip]]
when.labels = "ci:skip"
"""

    def start(self):
        write("core/a.c", "")
        write(PACK, self.OWN)
        cli("workflow", "--action", "acme/control-plane@v1", "--output", ".github/workflows/own.yml")

    def test_neither_workflow_runs_more_or_less(self):
        self.start()
        adopt(with_trigger("paths-ignore", "['docs/**']"))
        assert running("README.md") == running("Makefile") == {"build", "test"}
        assert running("README.md", workflow="own.yml") == set()
        assert running("Makefile", workflow="own.yml") == running("docs/a.c", workflow="own.yml") == {"unit"}
        assert cli_plan("--label", "ci:skip", "--workflow", "ci.yml")["jobs"]["test"]["action"] == "run"
        assert "skip_passed = false" in PACK.read_text()
        cli("workflow", "--check", "--output", ".github/workflows/own.yml")
        cli("check", "--strict")

    def test_it_keeps_comments_line_ends_and_a_byte_order_mark(self):
        self.start()
        PACK.write_bytes(codecs.BOM_UTF8 + self.OWN.replace("\n", "\r\n").rstrip().encode())
        adopt(f"on: pull_request\n{JOBS}")
        content = PACK.read_bytes()
        assert content.startswith(codecs.BOM_UTF8 + self.OWN.partition("unless")[0].replace("\n", "\r\n").encode())
        assert content.count(b"\n") == content.count(b"\r\n")

    def test_the_fixtures_of_a_starter_pack_still_pass(self):
        cli("init", "--action", "acme/control-plane@v1")
        write("ci-rules/workflows.toml", '[workflows."ci.yml"]\n')
        adopt(f"on: [pull_request, push]\n{JOBS}", FILE.with_name("more.yml"))
        assert running("README.md", workflow="more.yml") == {"more-build", "more-test"}
        cli("workflow", "--check", "--output", FILE)
        cli("check", "--strict")

    def test_groups_in_an_inline_table_get_a_second_file(self):
        write(PACK, "format = 2\njobs = { unit = { run = 'make' } }\n")
        adopt(f"on: pull_request\n{JOBS}")
        assert running("a") == {"build", "test"}

    def test_an_inherited_skip_rule_is_refused(self):
        write(PACK, 'format = 2\nextends = "starter"\n')
        text = f"on: pull_request\njobs:\n  lint:\n{WORK}"
        assert "Give that workflow a pack of its own" in adopt(text, status=2)
        assert FILE.read_text() == text

    def test_two_workflows_keep_their_own_filters(self):
        adopt(with_trigger("paths", "['src/**']"))
        adopt(with_trigger("paths", "['docs/**']"), FILE.with_name("docs.yml"))
        assert running("src/a") == {"build", "test"}
        assert running("docs/a", workflow="docs.yml") == {"docs-build", "docs-test"}
        assert running("docs/a") == running("src/a", workflow="docs.yml") == set()

    def test_the_groups_follow_the_jobs(self):
        self.start()
        adopt(f"on: pull_request\n{JOBS}  lint:\n{WORK}")
        edit(PACK, "[jobs.test]\n", "[jobs.test]  # Ours too.\n")
        edit(FILE, "needs: [setup, build]", "needs: [setup]")
        before, _, after = FILE.read_text().partition("  lint:\n")
        write(FILE, f"{before}  docs:\n{WORK}{after.partition(WORK)[2]}")
        adopt()
        rules = load_rules("./ci-rules")
        assert set(rules.workflows["ci.yml"].jobs) == {"build", "test", "docs"}
        assert rules.workflows["own.yml"].jobs == ("unit",)
        assert not rules.jobs["test"].needs
        assert "# Ours too." in PACK.read_text()
        assert "nothing changed" in adopt()

    def test_the_rules_follow_a_renamed_file(self):
        text = with_step("filters: 'code: [a]'")
        adopt(text.replace("on: [pull_request, push]", "on:\n  pull_request:\n    paths: [a, b]"))
        adopt(file=FILE.rename(FILE.with_name("main.yml")))
        assert list(load_rules("./ci-rules").workflows) == ["main.yml"]
        assert [running(path, workflow="main.yml") for path in "abc"] == [{"changes", "test"}, {"changes"}, set()]
        cli("check", "--strict")

    def test_a_file_name_that_rules_cannot_hold_is_refused(self):
        assert "Rename it" in adopt(f"on: pull_request\n{JOBS}", FILE.with_name("my ci.yml"), status=2)
        assert not PACK.parent.exists()

    def test_the_generator_never_writes_over_an_adopted_file(self):
        adopt(f"on: pull_request\n{JOBS}")
        assert "was adopted" in cli("workflow", status=2).stderr
