"""The packs that restate other projects' policies, on model-labelled cases."""

import pytest
from support.packs import planned
from support.running import ROOT, running

from control_plane import load_rules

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
