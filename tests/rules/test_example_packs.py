"""The packs that restate other projects' policies, on model-labelled cases."""

import pytest
from support.packs import planned, rows
from support.running import ROOT, running, write

from control_plane import InputError, load_rules

LLVM, CCCL, CPYTHON = (load_rules(ROOT / "examples/packs" / name) for name in ("llvm", "cccl", "cpython"))


def premerge(platform, *paths):
    return next((row for row in planned(LLVM, *paths).jobs["premerge"].matrix if row["platform"] == platform), None)


def test_llvm_follows_one_edge_for_a_step_and_another_to_the_end():
    assert premerge("linux", "mlir/a")["projects"] == "llvm;clang;mlir;flang"
    assert premerge("windows", "mlir/a")["projects"] == "llvm;mlir"
    assert premerge("windows", "flang/a", ".ci/a")["project_checks"].count("check-flang") == 1
    assert premerge("linux", "lldb/a")["runtimes"] == "libcxx;libcxxabi;libunwind"
    assert premerge("linux", "clang/lib/CIR/a")["cir"] == "ON"
    assert premerge("macos", "lldb/a") is premerge("linux", "clang/docs/a", "unknown/a") is None


def test_cccl_has_two_strengths_and_a_cycle():
    outputs = planned(CCCL, "cub/cub/a.cuh").outputs
    assert outputs["full"] == "cub tidy"
    assert {"libcudacxx", "thrust", "stdpar", "python"} <= set(outputs["lite"].split())
    assert planned(CCCL, "docs/a", "cub/a.md").outputs == {"full": "", "lite": ""}
    assert planned(CCCL, "CMakeLists.txt").outputs["lite"] == ""


@pytest.mark.parametrize(
    ("paths", "groups"),
    [
        (["Doc/a.rst", "Mac/a.md"], "docs"),
        (["Mac/a.py"], "tests macos"),
        (["Android/a.c", "Tools/msi/a.md"], "tests android fuzz docs msi"),
        (["configure"], "tests ubuntu macos ios android wasi fuzz fuzz_stdlib"),
        ([".github/workflows/reusable-windows.yml", "iOS/a"], "tests windows ios"),
        (["mypy.ini"], ""),
    ],
)
def test_cpython(paths, groups):
    assert running(planned(CPYTHON, *paths, base_ref="main")) == set(groups.split())


IMPORTS = {"cloud": ["db.sql", "web"], "db.sql": ["lineage"], "lineage": [], "mail": ["cloud"], "queue": [], "web": []}


def airflow(content=None):
    """Load the pack in a made-up checkout, in which the provider `old` is suspended."""
    entries = {name: {"deps": [], "cross-providers-deps": imports} for name, imports in IMPORTS.items()}
    write("generated/provider_dependencies.json", content or entries)
    for name in [*IMPORTS, "old"]:
        write(f"providers/{name.replace('.', '/')}/provider.yaml", "")
    rules = load_rules(ROOT / "examples/packs/airflow")
    return lambda *paths, **facts: planned(rules, *paths, base_ref="main", **facts)


def test_airflow_tests_a_provider_with_its_neighbours_on_both_sides():
    plan = airflow()
    assert rows(plan("providers/db/sql/a.py"), "provider", "providers") == ["db.sql lineage cloud"]
    assert rows(plan("providers/queue/a.py"), "lowest_dependencies", "test_types") == ["Providers[queue]"]
    assert "provider" not in running(plan("providers/queue/docs/index.rst"))
    with pytest.raises(InputError, match="providers/old is suspended"):
        plan("providers/old/a.py")


def test_airflow_runs_all_core_tests_for_the_files_that_no_group_has():
    plan = airflow()
    cli = "airflow-core/src/airflow/cli/a.py"
    assert rows(plan(cli, "providers/web/a.py"), "core", "test_types") == ["Always CLI"]
    assert rows(plan(cli, "airflow-core/a.py"), "core", "test_types") == ["Always CLI API Core Other Serialization"]
    assert running(plan("airflow-core/src/airflow/ui/a.tsx")) == set()


def test_airflow_pairs_its_versions_and_cuts_its_providers_into_five():
    result = airflow()(event="schedule")
    assert rows(result, "cluster", "versions") == ["3.10-v1.30", "3.11-v1.31", "3.12-v1.32", "3.13-v1.33", "3.10-v1.34"]
    assert rows(result, "core", "postgres") == ["13", "17", "14", "15", "16"]
    slices = rows(result, "lowest_dependencies", "test_types")
    assert (len(slices), slices[0]) == (5, "Providers[cloud] Providers[db.sql]")


def test_airflow_tests_every_provider_if_its_file_cannot_be_read():
    result = airflow("{")("providers/queue/a.py")
    assert set(rows(result, "provider", "providers")[0].split()) == {*IMPORTS, "old"}
