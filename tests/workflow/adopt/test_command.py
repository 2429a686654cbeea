"""`adopt` edits a workflow in place, writes it together with its pack, and says what it did."""

import os
from pathlib import Path

import pytest
import yaml
from support.running import cli, write

from control_plane import load_rules

ACTION = "acme/control-plane@v1"
FILE = Path(".github/workflows/ci.yml")
WORK = "    runs-on: ubuntu-latest\n    steps:\n      - run: make\n"
PLAIN = f"on: pull_request\njobs:\n  build:\n{WORK}\n  test:\n    needs: build\n{WORK}"
WITH_PATHS = PLAIN.replace("on: pull_request", "on:\n  pull_request:\n    paths:\n      - src/** # Code.")
ALLS_GREEN = """
  check:
    name: All green
    if: always()
    needs: [test]
    runs-on: ubuntu-latest
    steps:
      - uses: re-actors/alls-green@release/v1
        with:
          jobs: ${{ toJSON(needs) }}
"""
UNGUARDED_RELEASE = """\
  release:
    if: always() && github.ref_type == 'tag' && !contains(needs.*.result, 'failure')
    needs: test
    runs-on: ubuntu-latest
    steps:
      - run: ./publish '${{ toJSON(needs) }}'
"""


def adopt(text=None, *options, file=FILE):
    if text is not None:
        write(file, text)
        options = ("--action", ACTION, *options)
    return cli("adopt", file, *options).stdout


def document(file=FILE):
    return yaml.load(file.read_text(), yaml.BaseLoader)


def job(job_id):
    return document()["jobs"][job_id]


def inputs(job_id):
    return job(job_id)["steps"][-1]["with"]


def edit(old, new, file=FILE):
    assert old in file.read_text()
    write(file, file.read_text().replace(old, new))


def all_files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_each_job_gets_a_group_and_the_report_names_the_check():
    report = adopt(PLAIN)
    assert list(document()["jobs"]) == ["setup", "build", "test", "gate"]
    assert list(load_rules("./ci-rules").jobs) == ["build", "test"]
    assert (inputs("setup")["rules"], inputs("setup")["workflow"]) == ("./ci-rules", FILE.as_posix())
    assert "wrote .github/workflows/ci.yml" in report
    assert "Require `gate`." in report


def test_the_pack_goes_to_the_workflows_repository_from_any_folder():
    adopt(PLAIN, file=Path("project") / FILE)
    assert sorted(os.listdir("project")) == [".github", "ci-rules"]


def test_another_folder_for_the_pack_is_remembered():
    adopt(PLAIN, "--rules", "tools/rules")
    assert inputs("setup")["rules"] == "./tools/rules"
    assert "nothing changed" in adopt()
    assert "reads the rules in ./tools/rules" in cli("adopt", FILE, "--rules", "other", status=2).stderr


def test_the_file_keeps_its_mode():
    write(FILE, PLAIN).chmod(0o755)
    adopt(None, "--action", ACTION)
    assert FILE.stat().st_mode & 0o777 == 0o755


def test_the_new_jobs_take_the_files_own_checkout():
    adopt(PLAIN.replace("- run: make", "- uses: actions/checkout@0123abc # v4.2.0"))
    assert FILE.read_text().count("- uses: actions/checkout@0123abc # v4.2.0\n") == 4


@pytest.mark.parametrize(
    ("written", "chosen"),
    [
        ("ubuntu-22.04", "ubuntu-24.04"),  # Its Python is too old.
        ("windows-latest", "ubuntu-24.04"),
        ("[self-hosted, linux]", ["self-hosted", "linux"]),
        ("[self-hosted, windows]", "ubuntu-24.04"),
        ("{group: builders}", {"group": "builders"}),
        ("${{ vars.RUNNER }}", "${{ vars.RUNNER }}"),
        ("${{ matrix.os }}", "ubuntu-24.04"),
    ],
)
def test_the_runner_of_the_new_jobs(written, chosen):
    adopt(PLAIN.replace("ubuntu-latest", written))
    assert job("setup")["runs-on"] == job("gate")["runs-on"] == chosen


@pytest.mark.parametrize(("granted", "asked"), [("{}", None), ("{contents: write}", {"contents": "read"})])
def test_a_called_workflow_asks_for_no_more_than_it_did(granted, asked):
    write(FILE.with_name("release.yml"), f"on: release\njobs:\n  ci:\n    uses: ./{FILE}\n")
    report = adopt(PLAIN.replace("on: pull_request", f"on: [pull_request, workflow_call]\npermissions: {granted}"))
    assert job("setup").get("permissions") == job("gate").get("permissions") == asked
    assert "a call from another repository fails" in report


def test_a_workflow_that_only_other_repositories_can_call_is_refused():
    write(FILE, PLAIN.replace("on: pull_request", "on: workflow_call"))
    assert "ci.yml:1: No workflow of this repository calls" in cli("adopt", FILE, "--action", ACTION, status=2).stderr


def test_the_two_runs_of_a_pull_request_report_two_checks(judge):
    report = adopt(PLAIN.replace("on: pull_request", "on: [pull_request, pull_request_target]"))
    assert "Require `gate`." in report
    github = {"ref_name": "main", "event": {"repository": {"default_branch": "main"}}}
    for event, name in {"pull_request": "gate", "pull_request_target": "gate (pull_request_target)"}.items():
        assert judge.fill(job("gate")["name"], {"github": github | {"event_name": event}}) == name


@pytest.mark.parametrize(
    ("own", "producers"),
    [
        ("always()", ()),
        ("always() && needs.build.result == 'failure'", ()),
        ("always() && needs.build.result != 'failure'", ()),
        ("always() && needs.build.result == 'success'", ("build",)),
        ("always() && needs.Build.outputs.made", ("build",)),
    ],
)
def test_a_group_needs_each_job_whose_skip_would_skip_its_own(own, producers):
    adopt(PLAIN.replace("needs: build", f"needs: build\n    if: {own}") + f"  last:\n    needs: test\n{WORK}")
    rules = load_rules("./ci-rules")
    assert tuple(rules.jobs["test"].needs) == producers
    assert set(rules.producers().closure(["last"])) == {"build", "test", "last"}


@pytest.mark.parametrize(
    ("own", "is_required"), [("always()", False), ("success()", True), ("always() && needs.build.outputs.made", True)]
)
def test_a_job_is_required_only_if_its_failure_would_reach_the_summary_job(own, is_required):
    report = adopt(PLAIN.replace("needs: build", f"needs: build\n    if: {own}") + ALLS_GREEN)
    assert ("The gate does not judge `build`" in report) != is_required
    assert load_rules("./ci-rules").jobs["build"].is_required == is_required
    assert "build" in job("gate")["needs"]
    assert "nothing changed" in adopt()
    cli("check", "--strict")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("${{ toJSON(needs) }}", """'{"test": ${{ toJSON(needs.test) }} }'"""),
        ("        with:", "        if: github.head_ref\n        with:"),
    ],
)
def test_an_alls_green_that_may_miss_the_gate_gets_a_step_for_it(old, new):
    adopt(PLAIN + ALLS_GREEN.replace(old, new))
    assert job("check")["steps"][0]["if"] == "needs.gate.result != 'success'"


def test_a_second_workflow_gets_groups_and_a_check_of_its_own():
    adopt(PLAIN)
    assert "Require `docs / gate`." in adopt(PLAIN, file=FILE.with_name("docs.yml"))
    assert list(load_rules("./ci-rules").jobs) == ["build", "test", "docs-build", "docs-test"]


def test_a_push_to_a_pull_requests_branch_reports_another_check(judge):
    assert "Require `gate`." in adopt(PLAIN.replace("on: pull_request", "on: [push, pull_request]"))
    github = {"ref_name": "topic", "event": {"repository": {"default_branch": "main"}}}
    for event, name in {"pull_request": "gate", "push": "gate (push)"}.items():
        assert judge.fill(job("gate")["name"], {"github": github | {"event_name": event}}) == name


@pytest.mark.parametrize(
    ("step", "record"),
    [
        ("uses: actions/download-artifact@v4", "false"),
        ("{uses: actions/download-artifact@v4, with: {pattern: '*'}}", "false"),
        ("run: gh run download $GITHUB_RUN_ID", "false"),
        ("{uses: actions/download-artifact@v4, with: {pattern: 'wheel-*'}}", None),
        ("{uses: actions/download-artifact@v4, with: {name: wheel}}", None),
    ],
)
@pytest.mark.parametrize("place", ["ci.yml", "caller.yml"])
def test_no_record_lands_among_the_artifacts_that_a_job_downloads(step, record, place):
    texts = {"ci.yml": PLAIN, "caller.yml": f"{PLAIN}  call:\n    uses: ./{FILE}\n"}
    texts[place] = texts[place].replace("run: make", step)
    write(FILE.with_name("caller.yml"), texts["caller.yml"])
    adopt(texts["ci.yml"])
    assert inputs("setup").get("record") == record


class TestPathFilters:
    def test_they_leave_the_file_and_their_comments_stay(self):
        adopt(WITH_PATHS)
        assert FILE.read_text().startswith("on:\n  pull_request:\n    # Code.\njobs:\n")

    def test_that_of_a_push_stays_with_its_anchor(self):
        adopt(PLAIN.replace("on: pull_request", "on:\n  push:\n    paths: &p [src/**]\n  pull_request:\n    paths: *p"))
        assert document()["on"] == {"push": {"paths": ["src/**"]}, "pull_request": ""}

    @pytest.mark.parametrize(
        ("text", "other", "why"),
        [
            (PLAIN.replace("on: pull_request", "on: {pull_request: {paths: [src/**]}}"), "", "flow style"),
            (WITH_PATHS.replace("run: make", "run: echo ${{ toJSON(needs) }}", 1), "", "has no guard"),
            (f"name: CI\n{WITH_PATHS}", "on: {workflow_run: {workflows: [CI]}}", "starts after each run"),
            (f"concurrency: pages\n{WITH_PATHS}", "concurrency: {group: pages}", "same concurrency group"),
        ],
    )
    def test_they_stay_where_rules_could_not_stand_for_them(self, text, other, why):
        write(FILE.with_name("other.yml"), other)
        assert why in adopt(text)
        assert document()["on"]["pull_request"] == {"paths": ["src/**"]}


class TestSummaryJobs:
    def test_one_keeps_its_name_and_steps_and_waits_for_the_gate(self):
        before = yaml.load(PLAIN + ALLS_GREEN, yaml.BaseLoader)["jobs"]["check"]
        adopt(PLAIN + ALLS_GREEN)
        condition = "needs.gate.outputs.left_out != 'true' && always()"
        assert job("check") == before | {"needs": ["gate", "test"], "if": condition}
        assert job("gate")["needs"] == ["setup", "build", "test"]

    def test_a_job_that_it_ignores_is_not_required_and_the_report_says_so(self):
        report = adopt(f"{PLAIN}{ALLS_GREEN}  fuzz:\n{WORK}")
        assert "fuzz" not in job("gate")["needs"]
        assert not load_rules("./ci-rules").jobs["fuzz"].is_required
        assert "The gate does not judge `fuzz`." in report

    @pytest.mark.parametrize(("follower", "is_judged"), [("", True), (f"  deploy:\n    needs: check\n{WORK}", False)])
    def test_one_for_a_part_of_the_jobs_says_nothing_of_the_others(self, follower, is_judged):
        adopt(f"{PLAIN}{ALLS_GREEN}{follower}  lint:\n{WORK}  audit:\n{WORK}  bench:\n{WORK}")
        assert ("lint" in job("gate")["needs"]) == is_judged
        assert load_rules("./ci-rules").jobs["lint"].is_required == is_judged
        assert "nothing changed" in adopt()
        cli("check")

    def test_a_job_after_it_makes_no_cycle(self, judge):
        adopt(f"{PLAIN}{ALLS_GREEN}  deploy:\n    needs: check\n{WORK}")
        assert judge.errors(FILE.read_text()) == []
        assert "deploy" not in job("gate")["needs"]

    def test_a_release_after_one_does_not_come_to_depend_on_the_jobs_of_another(self):
        second = ALLS_GREEN.replace("check:", "docs-check:").replace("[test]", "[docs]")
        adopt(f"{PLAIN}{ALLS_GREEN}  release:\n    needs: check\n{WORK}  docs:\n{WORK}{second}")
        assert (job("check")["needs"], job("docs-check")["needs"]) == (["test"], ["gate", "docs"])

    def test_the_plan_keeps_a_new_job_for_a_release_after_it(self):
        adopt(f"{PLAIN}{ALLS_GREEN}  release:\n    needs: check\n{WORK}")
        write(FILE, f"{FILE.read_text()}  fuzz:\n{WORK}")
        adopt()
        assert "fuzz" in job("gate")["needs"]
        assert "fuzz" in load_rules("./ci-rules").jobs["release"].needs
        cli("check")

    def test_a_new_jobs_own_condition_cannot_skip_a_release_after_it(self):
        adopt(f"{PLAIN}{ALLS_GREEN}  release:\n    needs: check\n{WORK}")
        write(FILE, f"{FILE.read_text()}  fuzz:\n    if: github.event_name == 'schedule'\n{WORK}")
        assert "fuzz is outside the gate" in cli("check", status=1).stdout
        assert "add it to that job's `needs`" in adopt()
        assert "fuzz" not in job("gate")["needs"]

        edit("[jobs.fuzz]\nrequired = false", "[jobs.fuzz]", Path("ci-rules/pack.toml"))
        assert "would also skip the jobs that follow `check`" in cli("adopt", FILE, status=2).stderr
        edit("[gate, test]", "[gate, test, fuzz]")
        adopt()
        assert "fuzz" in job("gate")["needs"]
        assert "fuzz" in load_rules("./ci-rules").jobs["release"].needs

    @pytest.mark.parametrize(
        ("script", "gains_a_step"),
        [
            ("test ${{ needs.test.result }} != failure", True),
            ("""jq -e '.test.result != "failure"' <<< '${{ toJSON(needs) }}'""", True),
            ("${{ contains(needs.*.result, 'failure') && 'false' || 'true' }}", False),
        ],
    )
    def test_a_script_that_judges_by_name_still_fails_with_the_gate(self, script, gains_a_step):
        adopt(f"{PLAIN}  done:\n    if: always()\n    needs: test\n{WORK.replace('make', script)}")
        assert job("done")["needs"] == ["gate", "test"]
        assert [step["run"] for step in job("done")["steps"]] == (["exit 1", script] if gains_a_step else [script])


class TestAgain:
    def test_it_changes_nothing(self):
        adopt(WITH_PATHS + ALLS_GREEN)
        files = all_files()
        assert "nothing changed" in adopt()
        assert all_files() == files

    def test_it_takes_in_a_new_job_and_requires_it(self):
        adopt(PLAIN + ALLS_GREEN)
        before = FILE.read_text()
        write(FILE, f"{before}  lint:\n    if: vars.LINT == 'yes'\n{WORK}")
        adopt()
        assert job("lint")["if"].endswith(".jobs.lint.action == 'run' && vars.LINT == 'yes'")
        assert job("gate")["needs"] == ["setup", "build", "test", "lint"]
        assert "vars.lint" in inputs("gate")["values"].lower()
        assert set(before.splitlines()) < set(FILE.read_text().splitlines())
        assert "nothing changed" in adopt()

    def test_a_copy_of_a_job_gets_its_own_group(self):
        adopt(PLAIN)
        write(FILE, f"{FILE.read_text()}  copy:\n    needs: setup\n    if: {job('build')['if']}\n{WORK}")
        adopt()
        assert ".jobs.copy." in job("copy")["if"]
        assert ".jobs.build." in job("build")["if"]

    def test_the_gate_lets_go_of_a_removed_job(self):
        adopt(PLAIN)
        edit(f"  test:\n    needs: [setup, build]\n    if: {job('test')['if']}\n{WORK}", "")
        adopt()
        assert job("gate")["needs"] == ["setup", "build"]
        assert load_rules("./ci-rules").workflows["ci.yml"].jobs == ("build",)

    def test_the_gate_follows_required(self):
        adopt(PLAIN)
        edit("[jobs.test]\n", "[jobs.test]\nrequired = false\n", next(Path("ci-rules").glob("*.toml")))
        adopt()
        assert job("gate")["needs"] == ["setup", "build"]

    def test_it_moves_both_pins(self):
        adopt(PLAIN)
        edit(ACTION, f"{ACTION} # An old version.")
        before = FILE.read_text()
        adopt(None, "--action", "acme/control-plane@v2")
        assert FILE.read_text() == before.replace(f"{ACTION} # An old version.", "acme/control-plane@v2")

    def test_it_follows_a_renamed_file(self):
        adopt(PLAIN)
        renamed = FILE.rename(FILE.with_name("main.yml"))
        adopt(file=renamed)
        assert renamed.read_text().count("workflow: .github/workflows/main.yml\n") == 2
        assert load_rules("./ci-rules").workflows["main.yml"].jobs == ("build", "test")

    def test_a_copy_of_the_file_gets_groups_and_a_check_of_its_own(self):
        adopt(PLAIN)
        copy = write(FILE.with_name("more.yml"), FILE.read_text())
        assert "more.yml: this copy follows the plan of ci.yml" in cli("check", status=1).stdout
        assert "Require `more / gate`." in adopt(file=copy)
        assert ".jobs.more-test." in document(copy)["jobs"]["test"]["if"]
        assert load_rules("./ci-rules").jobs["more-test"].needs == ("more-build",)
        assert "nothing changed" in adopt(file=copy)
        cli("check", "--strict")

    def test_a_check_of_the_gates_name_in_another_workflow_is_found(self):
        adopt(PLAIN)
        write(FILE.with_name("other.yml"), f"on: pull_request\njobs:\n  gate:\n{WORK}")
        assert "other.yml also reports the check `gate`" in cli("check", status=1).stdout
        assert "other.yml also reports `gate`" in adopt()

    def test_it_finishes_an_adoption_that_wrote_only_the_pack(self):
        adopt(WITH_PATHS)
        files = all_files()
        adopt(WITH_PATHS)
        assert all_files() == files


class TestBadInput:
    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("", "1: The file is empty"),
            (PLAIN + UNGUARDED_RELEASE, "14: If `setup` failed, the needs of `release` would be skipped"),
            ("name: An action\nruns: {using: node20}\n", "1: This is not a workflow"),
            ("- a\n- b\n", "1: This is not a workflow"),
            ("on: push\njobs:\n  a: [\n", "4: not valid YAML"),
            (PLAIN.replace("  test:", "  setup:"), "8: The job id `setup` is taken"),
            (PLAIN.replace("  test:", "  Gate:"), "8: The job id `Gate` is taken"),
            (PLAIN.replace("  test:", "  build:"), "8: The key 'build' appears twice"),
            (PLAIN.replace("pull_request", "pull_requests"), "1: unknown event"),
            (PLAIN.replace("needs: build", "needs: biuld"), "9: unknown job"),
            (PLAIN.replace("needs: build", "needs: test"), "8: These jobs need each other"),
            (PLAIN.replace("needs: build", "if: ${{ true }} && false"), "9: This `if` has text outside"),
            (PLAIN.replace("needs: build", "if: env.CI"), "9: A job's `if` has no context `env`"),
            (PLAIN.replace("make", "echo ${{ toJSON(needs) }}"), "2: No job can have a guard"),
            ("on: push\njobs: {a: {uses: a/b/.github/workflows/c.yml@v1}}\n", "2: No job can be added"),
            (f"on: push\njobs:\n  a: &a\n{WORK}  b: *a\n", "`jobs.a.if` cannot be edited safely"),
            (f"on: push\njobs:\n  a: &a\n{WORK}  b:\n    <<: *a\n", "8: GitHub does not take the merge key"),
        ],
    )
    def test_it_is_refused_with_the_line_and_nothing_is_written(self, text, message):
        write(FILE, text)
        files = all_files()
        error = cli("adopt", FILE, status=2).stderr
        assert error.startswith(f"error: {FILE}:")
        assert message in error
        assert all_files() == files

    def test_a_generated_workflow_is_refused(self):
        cli("init", "--action", ACTION)
        assert "control-plane generated this workflow" in cli("adopt", FILE, status=2).stderr

    def test_a_file_that_github_would_not_run_is_refused(self):
        assert "Move it there" in cli("adopt", write("ci.yml", PLAIN), status=2).stderr

    def test_a_built_in_pack_is_refused(self):
        assert "built-in pack" in cli("adopt", write(FILE, PLAIN), "--rules", "therock", status=2).stderr

    def test_the_workflow_stays_if_the_pack_cannot_be_written(self):
        write("ci-rules", "a file")
        cli("adopt", write(FILE, PLAIN), status=2)
        assert FILE.read_text() == PLAIN

    @pytest.mark.parametrize("has_pack", [False, True])
    def test_the_pack_stays_if_the_workflow_cannot_be_written(self, has_pack):
        if has_pack:
            adopt(PLAIN, file=FILE.with_name("docs.yml"))
        write(FILE, PLAIN)
        FILE.with_name(".ci.yml.draft").mkdir()  # Permissions would not stop root.
        files = all_files()
        assert "cannot write" in cli("adopt", FILE, status=2).stderr
        assert all_files() == files
