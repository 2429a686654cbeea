"""Rules in a subfolder of a pack would never be read, so the pack does not load."""

import pytest
from support.packs import pack
from support.running import BIN, cli, execute, write

from control_plane import InputError

JOB = 'jobs.a.run = "a"\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("jobs/b.toml", 'jobs.b.run = "b"'),
        ("jobs/more/c.TOML", 'jobs.c.run = "c"'),
        ("jobs/misspelt.toml", 'job.b.run = "b"'),
        ("jobs/partly-misspelt.toml", 'jobs.b.run = "b"\ncolour = 1'),
        ("jobs/broken.toml", "[jobs.b"),
        ("catalogs/new.toml", "suites.keys.shards = 1"),
        ("catalogs/added-to.toml", "sizes.large = {}"),
    ],
)
def test_rules_in_a_subfolder_are_refused(name, text):
    write(f"pack/{name}", text)
    with pytest.raises(InputError, match=f"^pack/{name}: This file is in a subfolder.* Move it up into pack"):
        pack(JOB + "sizes.keys.weight = 1")


def test_the_subfolder_is_named_before_what_the_other_files_lack():
    write("pack/jobs/a.toml", JOB)
    write("pack/pack.toml", "format = 2")
    for command in ("plan", "check"):
        assert "pack/jobs/a.toml: This file is in a subfolder" in cli(command, "--rules", "pack", status=2).stderr


def test_the_setup_step_refuses_them_and_writes_no_output():
    pack(JOB, "ci-rules")
    write("ci-rules/jobs/b.toml", 'jobs.b.run = "b"')
    outputs = write("outputs", "")
    environment = {"GITHUB_EVENT_NAME": "schedule", "GITHUB_OUTPUT": outputs}
    done = execute([BIN / "configure_multi_arch_ci"], env=environment, status=2)
    assert "ci-rules/jobs/b.toml: This file is in a subfolder" in done.stdout + done.stderr
    assert outputs.read_text() == ""


def test_a_parents_subfolder_counts_too():
    pack(JOB, "parent")
    write("parent/more/b.toml", 'jobs.b.run = "b"')
    with pytest.raises(InputError, match=r"parent/more/b\.toml: This file is in a subfolder"):
        pack('extends = "../parent"')


def test_a_repositorys_pack_with_all_its_files_in_subfolders_is_not_passed_over():
    write("ci-rules/jobs/a.toml", "format = 2\n" + JOB)
    assert "rules are not read from its subfolders" in cli("plan", status=2).stderr


def test_fixtures_other_packs_and_other_files_may_lie_in_subfolders():
    for name in ("fixtures/a", "old/pack", "old/jobs/b", "base/a", "child/b", ".hidden/a"):
        write(f"pack/{name}.toml", 'jobs.b.run = "b"')
    write("pack/base/b.toml", "format = 2")
    write("pack/child/a.toml", 'extends = "therock"')
    write("pack/cases/a.toml", 'event = "push"\nlabels = ["a"]')
    write("pack/tool/Cargo.toml", "package.name = 'a'\ndependencies = {}\ntarget = {}")
    write("pack/tool/pyproject.toml", "project.name = 'a'")
    write("pack/data/versions.toml", "targets = ['a']")
    program = pack(JOB + 'facts.listed = { file = "pack/data/versions.toml", pick = "targets" }')
    assert list(program.jobs) == ["a"]
