"""A stage is copied from wherever it has passed with the same key, and from nowhere else."""

import pytest
from support.project import WORKFLOW
from support.staged_project import STAGES, StagedProject, finish, progress, reason, rows, sources
from support.workspace import HOME

A_TEST = {"tests/a.py": "1"}


@pytest.fixture
def project(tmp_path, github, site):
    return StagedProject(tmp_path, github, site)


def all_from(run):
    return dict.fromkeys(STAGES, run.id)


def test_a_generated_workflow_builds_only_the_stages_that_differ(project):
    main = project.built()
    assert rows(main) == ["core", "lib x86", "lib arm", "app", "test"]

    run = project.push_to_pull_request({"app/a.c": "1"})

    assert rows(run) == ["app", "test"]
    assert sources(run) == {"core": main.id, "lib": main.id}
    proofs = [row["proof"] for row in run.plan["jobs"]["build"]["left_out"]]
    assert [proof["job"] for proof in proofs] == main.job_names[:3]
    assert all(f"/actions/runs/{main.id}/job/" in proof["url"] for proof in proofs)
    run.gate()


def test_a_change_to_a_stage_rebuilds_those_that_are_built_on_it(project):
    project.built()
    assert sources(project.push_to_pull_request({"core/a.c": "1"})) == {}


def test_a_stage_that_mains_run_has_stored_is_copied_while_that_run_goes_on(project):
    main = project.push({"Makefile": "1"})
    progress(main, {"core": "success", "lib x86": "success", "lib arm": None})
    project.store(main)

    run = project.push_to_pull_request(A_TEST)

    assert sources(run) == {"core": main.id}
    assert f"run {main.id} has it for only some targets" in reason(run, "lib")


def test_thirty_pushes_that_edit_only_documents_do_not_lose_the_baseline(project):
    project.github.checks_answers = False
    main = project.built()
    for number in range(30):
        assert project.push({"README.md": str(number)}).finish().job_names == []

    run = project.push_to_pull_request(A_TEST)

    assert sources(run) == all_from(main)
    assert run.requests <= 20


def test_a_skipped_run_that_leaves_no_record_reads_no_earlier_run(project):
    project.built()
    skipped = project.push({"README.md": "1"})
    project.github.requests.clear()

    variables = skipped.variables | {"CONTROL_PLANE_RECORDS": ""}
    project.workspace.configure("push", skipped.payload, cwd=project.workspace.root, **variables)

    assert project.github.requests == []


def test_a_stage_that_was_copied_by_hand_and_those_built_on_it_prove_nothing(project):
    old = project.built()
    project.push({"core/a.c": "changed"}).finish("cancelled").progress()
    by_hand = project.built(A_TEST, COPY="core", FROM_RUN=old.id)
    assert sources(by_hand) == {"core": old.id}
    assert "app" in rows(by_hand)

    assert sources(project.push_to_pull_request({"tests/b.py": "1"})) == {}


def test_a_push_that_changes_a_stage_builds_it_although_it_is_listed_by_hand(project):
    old = project.built()
    push = project.push({"core/a.c": "changed"}, COPY="core", FROM_RUN=old.id)
    assert sources(push) == {}


@pytest.fixture
def two_halves(project):
    """Each of two pushes has built one stage that the other failed to."""
    first = project.store(finish(project.push({"Makefile": "1"}), {"app": "failure"}))
    second = project.push({"tests/first.py": "1"}, CONTROL_PLANE_FORCE="true")
    project.store(finish(second, {"lib arm": "failure"}))
    return first, second


def test_stages_come_from_several_runs_at_once(project, two_halves):
    first, second = two_halves

    run = project.push_to_pull_request(A_TEST)

    assert sources(run) == {"core": first.id, "lib": first.id, "app": second.id}
    assert run.outputs["copies"] == f"{first.id}:{HOME}:core,lib {second.id}:{HOME}:app"
    assert rows(run) == ["test"]
    run.gate()


def test_stages_come_from_one_run_where_the_workflow_cannot_do_more(project, two_halves):
    first, _ = two_halves

    run = project.push_to_pull_request(A_TEST, SEVERAL="false")

    assert sources(run) == {"core": first.id, "lib": first.id}
    assert f"the workflow copies from one run only, and run {first.id} provides more" in reason(run, "app")


def test_one_run_also_provides_the_stages_that_it_had_copied_and_names_where_they_passed(project):
    first = project.built()
    second = project.built({"app/a.c": "1"})
    assert sources(second) == {"core": first.id, "lib": first.id}

    run = project.push_to_pull_request(A_TEST, SEVERAL="false")

    assert sources(run) == all_from(second)
    passed_in = {row["stage"]: row["proof"]["run_id"] for row in run.plan["jobs"]["build"]["left_out"]}
    assert passed_in == {"core": first.id, "lib": first.id, "app": second.id}


def test_a_copy_is_as_old_as_the_first_build(project):
    first = project.built()
    project.repo.pass_time(hours=50)
    second = project.built({"app/a.c": "1"})
    assert sources(second) == {"core": first.id, "lib": first.id}
    project.repo.pass_time(hours=30)

    run = project.push_to_pull_request(A_TEST)

    assert sources(run) == {"app": second.id}
    assert f"it passed in run {first.id}, but more than 72 hours ago" in reason(run, "core")


def test_a_pull_request_copies_from_its_own_earlier_push(project):
    project.built()
    first = project.store(project.push_to_pull_request({"core/a.c": "1"}).finish())

    second = project.push_to_pull_request({"app/a.c": "1"})

    assert sources(second) == {"core": first.id, "lib": first.id}


def test_a_fork_copies_from_the_base_branch_alone(project):
    fork = {"source": "someone/TheRock"}
    main = project.built()
    project.store(project.push_to_pull_request({"app/a.c": "1"}, **fork).finish())

    second = project.push_to_pull_request(A_TEST, **fork)

    assert sources(second) == {"core": main.id, "lib": main.id}


def test_a_branch_never_copies_from_a_pull_request(project):
    project.store(project.push_to_pull_request({"core/a.c": "1"}).finish())
    assert sources(project.push({"core/a.c": "1"})) == {}


def test_a_label_that_changes_a_builders_row_stops_reuse_of_it_and_of_what_is_built_on_it(project):
    main = project.built()

    run = project.push_to_pull_request(A_TEST, labels=["debug"])

    assert sources(run) == {}
    assert f"its value symbols differs from run {main.id}" in reason(run, "core")
    assert f"core, which it needs, differs from run {main.id}" in reason(run, "app")


def test_a_stage_that_lacks_the_files_of_one_target_is_rebuilt(project):
    main = project.built()
    project.lose(main, "app-arm")

    run = project.push_to_pull_request(A_TEST)

    assert sources(run) == {"core": main.id, "lib": main.id}
    assert "app-arm.*" in reason(run, "app")


@pytest.mark.parametrize("emptied", [False, True])
def test_where_files_are_gone_the_next_best_run_is_taken(project, emptied):
    first = project.built()
    second = project.built({"app/a.c": "1"})
    if emptied:
        project.site.empty = {f"own/{second.id}/lib-arm.tgz"}
    else:
        project.lose(second, "lib-arm")

    assert sources(project.push_to_pull_request(A_TEST))["lib"] == first.id

    project.lose(first, "lib")
    run = project.push_to_pull_request({"tests/b.py": "1"})
    assert sources(run) == {"core": second.id, "app": second.id}
    assert "lacks linux files of lib" in reason(run, "lib")


def test_a_stage_of_a_run_that_was_run_again_counts_only_as_the_new_attempt_has_it(project):
    first = project.built()
    project.push({"README.md": "carries the proofs"}).finish()
    finish(first.rerun(), {"app": "failure"})

    assert sources(project.push_to_pull_request(A_TEST)) == {"core": first.id, "lib": first.id}


def test_a_baseline_comes_from_the_workflow_that_the_pack_names(tmp_path, github, site):
    project = StagedProject(tmp_path, github, site, reuse='workflow = "main.yml"')
    own_file = project.workspace.root / ".github/workflows" / WORKFLOW
    project.workspace.commit({".github/workflows/main.yml": own_file.read_text()})
    main = project.built(GITHUB_WORKFLOW_REF=f"{HOME}/.github/workflows/main.yml@refs/heads/main")
    main.entry["workflow"] = "main.yml"

    assert sources(project.push_to_pull_request(A_TEST)) == all_from(main)

    edited = project.push_to_pull_request({f".github/workflows/{WORKFLOW}": own_file.read_text() + "# edited\n"})
    assert sources(edited) == {}
