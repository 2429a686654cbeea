"""The therock pack and its children, in a checkout that differs from the snapshot."""

from dataclasses import replace
from pathlib import Path

import pytest
from support.running import RULES, cli, plan, write
from support.small_therock import (
    FILES,
    GRAPH,
    LINUX_JOBS,
    SYSTEMS,
    WINDOWS_JOBS,
    built,
    checkout,
    declare,
    loaded,
    provide,
    saving_plan,
    stage_jobs,
)
from support.therock_tables import SCRIPTS

from control_plane import InputError, load_rules
from control_plane.discover.therock import families, jax, topology
from control_plane.gather.earlier_rules import rules_at
from control_plane.model.catalog import CatalogEntry
from control_plane.model.location import Location
from control_plane.pack.load import load_pack

CORE, MATH, MEDIA = "compiler-runtime", "math-libs", "media-libs"
EVERYTHING = {CORE, MATH, MEDIA}, {CORE, MATH}
CHILD = 'format = 2\nextends = "therock"\n'


def child(text):
    return write("child/pack.toml", CHILD + text).parent.resolve()


def contents(rules):
    """Every entry, but for the line that it was read from."""
    entries = [(name, entry) for catalog in rules.catalogs.values() for name, entry in catalog.entries.items()]
    return [(name, replace(entry, at=replace(entry.at, line=0))) for name, entry in entries]


def finding(catalog, name, entry, pack="therock"):
    """Load a pack as if the checkout had one entry that differs from the snapshot's. None removes it."""
    entries = {key: own for key, own in (RULES.discovery.catalogs[catalog] | {name: entry}).items() if own}
    return load_pack(pack, lambda _: replace(RULES.discovery, catalogs=RULES.discovery.catalogs | {catalog: entries}))


def test_a_stage_that_gains_a_windows_job_is_built_there():
    rules = loaded({WINDOWS_JOBS: stage_jobs(CORE, MATH, MEDIA)})
    assert built(rules, "rocm-systems/projects/rocjpeg/a.c") == ({MEDIA}, {MEDIA})


def test_a_new_subproject_in_a_new_stage_needs_no_edit_to_the_pack():
    topology = 'hub = { artifact_group = "hub", artifact_deps = ["core-hip"] }\n'
    rules = loaded(
        {LINUX_JOBS: stage_jobs(CORE, MATH, MEDIA, "hub")},
        add={
            "BUILD_TOPOLOGY.toml": topology + '[build_stages.hub]\nartifact_groups = ["hub"]',
            "CMakeLists.txt": "add_subdirectory(hub)",
            "hub/CMakeLists.txt": declare("Hub", f"{SYSTEMS}/hub", "hip-clr") + provide("hub", "Hub"),
        },
    )
    assert saving_plan(rules, "hub/a.cmake").warnings == []
    assert built(rules, "rocm-systems/projects/hub/a.c") == ({"hub"}, set())
    assert built(rules, "rocm-systems/projects/rocjpeg/a.c") == ({MEDIA}, set())
    assert "hub" in built(rules, "core/artifact-core-hip.toml")[0]


def test_a_doubt_builds_everything_and_names_its_file():
    rules = loaded({GRAPH: "["})
    assert built(rules, "math-libs/artifact-fft.toml") == EVERYTHING
    assert f"{GRAPH}: it is not valid JSON" in saving_plan(rules, "a").warnings[0]


def test_what_is_gone_stays_gone_and_its_paths_affect_everything():
    rules = loaded(pack=child('components.rocblas.paths = "blas"\nstages.cv-libs.files = ["a"]'))
    assert list(rules.stages.entries) == [CORE, MATH, MEDIA]
    assert "rocblas" not in saving_plan(rules, "CMakeLists.txt").affected_components
    assert built(rules, "blas/a.c") == built(rules, "rocm-libraries/shared/tensile/a.py") == EVERYTHING
    assert built(rules, ".github/workflows/multi_arch_build_wsl_rocdxg_artifacts.yml")[0] == EVERYTHING[0]
    assert built(rules, "rocm-libraries/projects/rocfft/a.c") == ({MATH}, {MATH})
    assert "pack.toml:3: the checkout no longer has this entry" in cli("check", "--rules", "./child").stdout


def test_a_child_keeps_an_entry_that_is_gone_by_replacing_it():
    own = 'replace = ["components.rocblas"]\ncomponents.rocblas = { paths = "blas", stage = "math-libs" }'
    assert built(loaded(pack=child(own)), "blas/a.c") == ({MATH}, {MATH})


def test_a_child_adds_to_what_is_found_or_replaces_it():
    own = 'replace = ["components.rocfft.needs", "stages.media-libs.platforms"]\ncomponents.rocrand.needs = "rocfft"'
    rules = loaded(pack=child(own))
    assert rules.components.value("rocfft", "needs") == ()
    assert rules.components.value("rocrand", "needs") == ("math-libs/", "hip-clr", "rocfft")
    assert rules.stages.entries[MEDIA].platforms == ("linux", "windows")


@pytest.mark.parametrize(
    ("own", "error"),
    [
        ('replace = ["components.rocfft.neds"]', "No pack that this one extends has 'components.rocfft.neds'"),
        ('components.therock-zlb.affects = "build_rocm"', "did you mean 'therock-zlib'"),
        ('components.rocjpeg.windows.tests = "rocjpeg"', "does not exist on windows"),
    ],
)
def test_a_childs_own_mistake_is_still_refused(own, error):
    with pytest.raises(InputError, match=error):
        loaded(pack=child(own))


def test_keys_for_a_platform_that_the_checkout_has_left_do_no_harm():
    on_linux = replace(RULES.discovery.catalogs["components"]["rocfft"], platforms=("linux",))
    rules = finding("components", "rocfft", on_linux, child('components.rocfft.windows.tests = "hipfft"'))
    assert (rules.discovery.doubts, rules.components.entries["rocfft"].platforms) == ((), ("linux",))


@pytest.mark.parametrize(
    ("name", "values", "problem"),
    [
        ("new", {"folder": "yes"}, "folder: "),
        ("new", {"stage": ("nowhere",)}, "stage: unknown entry of stages 'nowhere'"),
        ("two words", {}, "no entry can have this name"),
    ],
)
def test_a_found_entry_that_does_not_fit_gives_a_doubt(name, values, problem):
    rules = finding("components", name, CatalogEntry(values=values, platforms=(), at=Location(file="a/CMakeLists.txt")))
    assert f"a/CMakeLists.txt: {name} does not fit the pack's components: {problem}" in plan(rules=rules).warnings[0]


def test_the_snapshot_stands_in_if_the_pack_cannot_be_compiled_with_the_checkout():
    rules = finding("stages", "build_jax", CatalogEntry(values={}, platforms=()))
    assert list(rules.stages.entries) == list(RULES.stages.entries)
    assert "A job group has this name too" in plan(rules=rules).warnings[0]


def test_the_adapter_alone_reads_the_build_and_leaves_the_packs_own_families():
    own = """
        format = 2
        adapter = "therock"
        platforms.linux = {}
        targets.mine = {}
        jobs.build_rocm.matrix = { platform = "platforms", stage = "stages" }
    """
    rules = loaded(SCRIPTS | {jax.SOURCE: "def broken("}, pack=write("own/pack.toml", own).parent.resolve())
    assert (list(rules.targets.entries), rules.discovery.doubts) == (["mine"], ())
    assert rules.stages.value(MATH, "needs") == (CORE,)
    assert "hip-clr" in rules.components.value("rocfft", "needs")


def test_a_caller_builds_the_first_stage_whatever_it_is_called():
    renamed = {name: FILES[name].replace(CORE, "toolchain") for name in (topology.SOURCE, LINUX_JOBS, WINDOWS_JOBS)}
    rules = loaded(renamed, pack="rocm-libraries")
    assert built(rules, "projects/rocfft/a.c") == ({"toolchain", MATH}, {"toolchain", MATH})


def test_an_edit_to_a_table_that_no_checkout_gives_is_named():
    (warning,) = plan(paths=[families.SOURCE, "core/a.c"]).warnings
    assert warning.startswith(f"this plan lacks the edit to {families.SOURCE}")
    assert plan(rules=loaded(SCRIPTS), paths=[families.SOURCE]).warnings == []


def test_a_snapshot_gives_dry_runs_what_its_checkout_had(tmp_path):
    pack = child("")
    in_checkout = loaded(SCRIPTS | {WINDOWS_JOBS: stage_jobs(CORE, MATH, MEDIA)}, pack=pack)
    assert cli("snapshot", "--rules", "./child").stdout == "wrote child/snapshot.json\n"
    (tmp_path / "empty").mkdir()
    without = load_rules(pack, tmp_path / "empty")
    assert contents(without) == contents(in_checkout)
    assert built(without, "rocm-systems/projects/rocjpeg/a.c") == ({MEDIA}, {MEDIA})


@pytest.mark.parametrize(
    ("files", "own", "error"),
    [
        ({GRAPH: None}, "", f"{GRAPH}: there is no such file"),
        ({GRAPH: {"new": {"consumers": []}}}, "", "it lists the subproject new"),
        ({}, 'components.rocblas.paths = "blas"', "the checkout no longer has this entry. Remove it first."),
    ],
)
def test_no_snapshot_is_written_that_is_in_doubt_or_would_revive_an_entry(files, own, error):
    child(own)
    checkout(SCRIPTS | files)
    assert error in cli("snapshot", "--rules", "./child", status=2).stderr
    assert not Path("child/snapshot.json").exists()


def test_a_pack_at_a_git_ref_has_its_own_snapshot(workspace):
    pack = child("")
    checkout(SCRIPTS)
    cli("snapshot", "--rules", "./child")
    workspace.commit({f"ci-rules/{path.name}": path.read_text() for path in pack.iterdir()})
    current = load_rules(workspace.root / "ci-rules", workspace.root)
    earlier, _ = rules_at("HEAD", current)
    assert list(earlier.targets.entries) == list(current.targets.entries) != list(RULES.targets.entries)


def test_a_childs_broken_snapshot_gives_way_to_the_built_in_one():
    write("child/snapshot.json", "[1]")
    rules = load_rules(child(""))
    assert rules.catalogs == RULES.catalogs
    assert "it is no snapshot of TheRock" in rules.discovery.doubts[0]
