"""A stage with one row is built for all its run's targets. `core` is one, and its files do not show which they were."""

import pytest
from support.staged_project import StagedProject, progress, reason, sources

RISCV = ["riscv"]


@pytest.fixture
def project(tmp_path, github, site):
    return StagedProject(tmp_path, github, site)


def finished(project, number, **options):
    """Push a change of the tests to the pull request, and let its run pass."""
    return project.store(project.push_to_pull_request({"tests/a.py": str(number)}, **options).finish())


def targets_of_core(run):
    """Return the targets of each proof of `core` that a run's record carries."""
    ledger = run.record["ledger"]
    (key,) = [row["key"] for row in ledger["rows"] if row.get("stage") == "core"]
    return [sorted(proof["targets"]) for proof in ledger["proofs"] if proof["key"] == key]


def test_a_stage_is_not_copied_for_a_target_that_it_was_not_built_for(project):
    main = project.built()

    run = finished(project, 1, labels=RISCV)

    assert sources(run) == {}
    assert f"the build in run {main.id} is not for riscv" in reason(run, "core")


def test_a_copy_serves_the_targets_of_its_first_build(project):
    first = finished(project, 1, labels=RISCV)
    copier = finished(project, 2)
    assert sources(copier)["core"] == first.id
    project.lose(first, "core")

    assert sources(finished(project, 3, labels=RISCV))["core"] == copier.id


def test_newer_proofs_with_fewer_targets_do_not_crowd_out_one_with_more(project):
    first = finished(project, 0, labels=RISCV)
    project.built({"tests/b.py": "0"})
    for number in range(1, 5):
        project.built({"tests/b.py": str(number)})

    last = finished(project, 1)

    assert ["arm", "riscv", "x86"] in targets_of_core(last)
    assert targets_of_core(last).count(["arm", "x86"]) == 3
    assert sources(finished(project, 2, labels=RISCV))["core"] in (first.id, last.id)


def test_a_run_that_awaited_a_stage_does_not_pass_for_the_holder_of_another_build(project):
    project.add_waiting_job()
    main = progress(project.push({"Makefile": "1"}), {"core": None})
    with_riscv = finished(project, 1, labels=RISCV)
    project.lose(with_riscv, "core")
    waiting = finished(project, 2, WAIT="300")
    assert sources(waiting)["core"] == main.id

    assert "core" not in sources(finished(project, 3, labels=RISCV))
