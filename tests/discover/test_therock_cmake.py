"""The subprojects and stages that are read from a checkout, without the pack."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.running import write
from support.small_therock import (
    GRAPH,
    LIBRARIES,
    LINUX_JOBS,
    SYSTEMS,
    WINDOWS_JOBS,
    checkout,
    declare,
    provide,
    stage_jobs,
)

from control_plane.discover.files import WorkingFiles
from control_plane.discover.therock import reader
from control_plane.discover.therock.declarations import read_declarations
from control_plane.discover.therock.parts import PARTS
from control_plane.errors import InputError
from control_plane.model.discovery import Source

MATH = "math-libs/CMakeLists.txt"
TOPOLOGY = "BUILD_TOPOLOGY.toml"
BOTH = ("linux", "windows")


def found(files=None, add=None):
    checkout(files, add)
    return reader.read(WorkingFiles(Path()), Source(reader="therock"))


def component(name, files=None, add=None):
    result = found(files, add)
    assert result.doubts == []
    return result.catalogs["components"][name]


def declared(code):
    write("CMakeLists.txt", code)
    return read_declarations(WorkingFiles(Path()))[0]["a"]


def test_a_subproject_has_its_sources_descriptor_hooks_stage_and_edges():
    rocrand = component("rocrand", {"math-libs/pre_hook_rocRAND.cmake": ""})
    assert rocrand.values["paths"] == (
        "math-libs/artifact-rand.toml",
        "math-libs/pre_hook_rocRAND.cmake",
        "rocm-libraries/projects/rocrand",
    )
    assert (rocrand.values["stage"], rocrand.values["needs"]) == (("math-libs",), ("math-libs/", "hip-clr"))
    assert (rocrand.platforms, rocrand.at.file, component("rocfft").at.line) == (BOTH, MATH, 6)


def test_a_folder_keeps_what_none_of_its_subprojects_has():
    paths = component("math-libs/").values["paths"]
    assert paths == ("math-libs", "!math-libs/artifact-fft.toml", "!math-libs/artifact-rand.toml")
    assert "media-libs" in component("rocjpeg").values["paths"]


@pytest.mark.parametrize(
    ("code", "needs"),
    [
        ("set(deps b)\nif(X)\n list(APPEND deps c)\nendif()", {"b", "c"}),
        ("set(deps b)\nif(X)\n set(deps c)\nelse()\n set(deps d)\nendif()", {"c", "d"}),
        ("set(deps b)\nset(deps c)", {"c"}),
        ('set(deps "b;C" # d\n #[[ e ) ]] f)', {"b", "c", "f"}),
        ("foreach(item IN ITEMS b c)\n list(APPEND deps lib-${item})\nendforeach()", {"lib-b", "lib-c"}),
        ("set(deps b)\nfunction(f)\n set(deps c)\nendfunction()", {"b"}),
        ('message("a \\" ) b" [=[ ) ]=])\nSET (deps b)', {"b"}),
        ("\ufeffset(deps b)\r\nlist(REMOVE_ITEM deps b)\r\n", {"b"}),
    ],
)
def test_a_variable_stands_for_all_that_it_could_hold(code, needs):
    assert declared(f"{code}\n{declare('a', 'a', '${deps}')}").needs == needs


@pytest.mark.parametrize(
    ("opening", "platforms"),
    [
        ("if(NOT WIN32)", {"linux"}),
        ("if(X AND WIN32)", {"windows"}),
        ("if(WIN32)\nelse()", {"linux"}),
        ("if(WIN32 AND X)\nelse()", set(BOTH)),
        ('if(CMAKE_SYSTEM_NAME STREQUAL "Linux")\nelseif(X)', {"windows"}),
        ("if(X OR WIN32)", set(BOTH)),
        ("if(NOT (X AND WIN32))", set(BOTH)),
    ],
)
def test_only_a_plain_condition_rules_a_platform_out(opening, platforms):
    assert declared(f"{opening}\n{declare('a', 'a')}endif()").platforms == platforms


def test_a_stage_is_on_the_platforms_whose_workflow_builds_it():
    assert found().catalogs["stages"]["media-libs"].platforms == ("linux",)
    assert component("rocjpeg").platforms == ("linux",)
    assert component("windows-configure").values["paths"] == ("media-libs/CMakeLists.txt",)
    more = {WINDOWS_JOBS: stage_jobs("compiler-runtime", "math-libs", "media-libs")}
    assert found(more).catalogs["stages"]["media-libs"].platforms == component("rocjpeg", more).platforms == BOTH


def test_a_stage_with_no_job_keeps_the_platforms_of_its_artifacts():
    assert found({LINUX_JOBS: stage_jobs("compiler-runtime")}).catalogs["stages"]["media-libs"].platforms == BOTH


def test_the_graph_adds_edges_but_none_to_a_later_stage():
    graph = {GRAPH: {"rocrand": {"consumers": ["rocFFT", "hip-clr"]}}}
    assert "rocrand" in component("rocfft", graph).values["needs"]
    assert component("hip-clr", graph).values["needs"] == ()


def test_what_a_provision_only_depends_on_stays_in_its_own_stage():
    listing = {"media-libs/CMakeLists.txt": declare("rocjpeg", "jpeg") + provide("rocjpeg", "hip-clr rocjpeg")}
    assert component("hip-clr", listing).values["stage"] == ("compiler-runtime",)
    assert component("rocjpeg", listing | {GRAPH: {"rocjpeg": {"consumers": []}}}).values["needs"] == ("hip-clr",)


def test_a_subproject_that_no_provision_lists_is_in_the_stage_of_its_folder():
    assert component("new", add={MATH: declare("new", "new")}).values["stage"] == ("math-libs",)


@pytest.mark.parametrize(
    ("argument", "path", "is_its_own"),
    [
        (f"{SYSTEMS}/rocjpeg/api", "rocm-systems/projects/rocjpeg/api", True),
        ("${THEROCK_SOURCE_DIR}/vendor/fork", "vendor/fork", True),
        (f"{LIBRARIES}/scripts", "rocm-libraries/projects/scripts", False),
        ("${THEROCK_ROCM_SYSTEMS_SOURCE_DIR}", "rocm-systems", False),
    ],
)
def test_a_named_path_counts_unless_others_may_use_it_unseen(argument, path, is_its_own):
    submodules = '[submodule "a"]\n\tpath = vendor/fork\n[submodule "b"]\n\tpath = rocm-systems\n'
    add = {MATH: declare("new", "new", more=f'CMAKE_ARGS "-DOTHER={argument}"'), ".gitmodules": submodules}
    add["vendor/fork"] = ""  # git lists a submodule as it does a file.
    assert (path in component("new", add=add).values["paths"]) == is_its_own


@pytest.mark.parametrize(
    ("files", "add", "doubt"),
    [
        ({}, {MATH: "if(X)"}, f"{MATH}: it is not valid CMake: if() has no end; the snapshot stands in"),
        ({MATH: '\nset(a "b)'}, {}, f"{MATH}: it is not valid CMake: line 2 holds no whole command"),
        ({}, {MATH: declare("${name}", "a")}, f"{MATH}: the name in a call"),
        ({}, {MATH: f"macro(m)\n{declare('a', 'a')}endmacro()"}, f"{MATH}: it calls therock_cmake_subproject_declare"),
        ({}, {MATH: declare("new", "new", "${computed}")}, f"{MATH}: what new needs is computed"),
        ({}, {MATH: declare("new", "${folder}")}, f"{MATH}, line 11: the EXTERNAL_SOURCE_DIR of new cannot be told"),
        ({}, {MATH: declare("new", "new", "hidden")}, f"{MATH}, line 11: new needs hidden, whose declaration"),
        ({}, {MATH: provide("fft", "hidden")}, f"{MATH}: the artifact fft lists hidden, whose declaration"),
        ({}, {MATH: provide("new", "rocFFT")}, f"{MATH}: it provides the artifact new, which {TOPOLOGY} lacks"),
        ({}, {MATH: "set(a 1 2 3 4)\n" + "set(a ${a}${a}${a})\n" * 9}, f"{MATH}: it leads to more than 10000 words"),
        ({"CMakeLists.txt": None}, {}, "CMakeLists.txt: there is no such file"),
        ({GRAPH: {"new": {"consumers": []}}}, {}, f"{GRAPH}: it lists the subproject new"),
        ({GRAPH: {"rocfft": {"consumers": "hipfft"}}}, {}, f"{GRAPH}: rocfft.consumers"),
        ({GRAPH: "{"}, {}, f"{GRAPH}: it is not valid JSON"),
        ({GRAPH: "{}"}, {}, f"{GRAPH}: it lists no subproject"),
        ({TOPOLOGY: "build_stages = 1"}, {}, f"{TOPOLOGY}: build_stages"),
        ({}, {TOPOLOGY: 'a = { artifact_group = "core", artifact_deps = ["fft"] }'}, f"{TOPOLOGY}: its stages form"),
        ({}, {TOPOLOGY: "[build_stages.new]"}, f"{TOPOLOGY}: no subproject of its stage new was found"),
        ({WINDOWS_JOBS: stage_jobs("a").replace(": a", ": ${{ matrix.a }}")}, {}, f"{WINDOWS_JOBS}: the stage_name"),
        ({WINDOWS_JOBS: None}, {}, f"{WINDOWS_JOBS}: there is no such file"),
    ],
)
def test_what_cannot_be_read_gives_a_doubt(files, add, doubt):
    result = found(files, add)
    assert result.doubts[0].startswith(doubt)
    assert "rocfft" in result.catalogs["components"]


@pytest.mark.parametrize(
    ("code", "is_known"),
    [
        ('set(folder "${CMAKE_CURRENT_BINARY_DIR}/source")', True),
        ("set(folder a)\ncmake_path(ABSOLUTE_PATH folder NORMALIZE)", True),
        ("set(folder a)\ncmake_path(APPEND folder b OUTPUT_VARIABLE other)", True),
        ("set(folder a)\ncmake_path(APPEND folder b)", False),
        ("set(folder a)\nif(X)\nstring(APPEND folder /b)\nendif()", False),
        ("set(folder a)\nlist(TRANSFORM folder PREPEND b/)", False),
        ("set(folder a)\nget_filename_component(folder b ABSOLUTE)", False),
        ("set(folder)\nfind_sources(folder)", False),
    ],
)
def test_sources_are_known_unless_a_command_computes_them(code, is_known):
    assert declared(f"{code}\n{declare('a', '${folder}')}").has_unknown_sources != is_known


def test_a_missing_file_is_a_doubt_only_in_therock_itself():
    assert found({GRAPH: None}).doubts == []
    doubts = found({GRAPH: None}, {"CMakeLists.txt": "project(THEROCK)"}).doubts
    missing = [GRAPH, *(PARTS[name].SOURCE for name in ("families", "tests", "test_owners", "pytorch", "jax"))]
    assert doubts == [f"{path}: there is no such file; the snapshot stands in for it" for path in missing]


def test_another_projects_cmake_files_are_not_read():
    write("CMakeLists.txt", "if(")
    result = reader.read(WorkingFiles(Path()), Source(reader="therock"))
    assert (result.doubts, result.catalogs) == ([], result.snapshot)


PIECES = ["if(", "else()", "endif()", "set(a", "list(APPEND a", "foreach(", "endforeach()", "add_subdirectory(", "${a}"]
PIECES += [")", "(", '"', "\n", " ", ".", "#", "[[", "]]", "\\", "${", "}", "therock_cmake_subproject_declare(", "a"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_is_read_or_refused_by_its_name(code):
    try:
        assert declared(declare("a", "first") + code).sources >= {"first"}
    except InputError as error:
        assert str(error).startswith("CMakeLists.txt: ")
