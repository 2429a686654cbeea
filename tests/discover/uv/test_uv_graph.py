"""The members and links that are read from uv's manifests and locks."""

import pytest
from support.monorepo import Monorepo
from support.sides import Folders
from support.uv_repository import SEPARATE, WORKSPACE, lock, project

LOCKED = WORKSPACE | {"uv.lock": lock()}


@pytest.fixture
def uv(tmp_path):
    return Folders(tmp_path, "uv")


def workspace(more="", members='["*"]', **projects):
    root = f"[tool.uv.workspace]\nmembers = {members}\n{more}\n"
    return {"pyproject.toml": root} | {f"{name}/pyproject.toml": text for name, text in projects.items()}


@pytest.mark.parametrize(
    ("members", "exclude", "expected"),
    [  # Each is what `uv workspace list` gave.
        (["p/*"], [], {"p/a", "p/.hidden"}),
        (["p/*/*", "q/c"], ["p/*"], {"q/c"}),
        (["p/*/*", "q/c"], ["p"], {"p/deep/b", "q/c"}),
        (["q/**"], [], {"q/c", "q/c/d"}),
        (["./q/c/", "q/[c]/?"], ["./q/c/"], {"q/c/d"}),
        (["q/**"], ["q/c/**"], {"q/c"}),
        (["q/**"], ["**/d"], {"q/c"}),
    ],
)
def test_members_are_the_globs_less_the_excluded(uv, members, exclude, expected):
    files = workspace(f"exclude = {exclude}", members)
    for folder in ["p/a", "p/deep/b", "p/.hidden", "q/c", "q/c/d"]:
        files[f"{folder}/pyproject.toml"] = project(folder.rpartition("/")[2].strip("."))
    files["p/unmanaged/pyproject.toml"] = project("unmanaged", more="[tool.uv]\nmanaged = false")
    files["fixtures/odd/pyproject.toml"] = "[not TOML"
    assert uv.members(files) == expected


def test_names_are_normalised_and_markers_ignored(uv):
    files = workspace(
        "[tool.uv.sources]\nacme_core = { workspace = true }",
        core=project("Acme_Core", more="optional-dependencies = { Very_Fast = [] }"),
        app=project("app", "ACME.core[very.fast]>=1; sys_platform == 'win32'"),
    )
    links = uv.links(files)
    assert set(links) == {"app -> core", "app -> core[very-fast]"}
    assert str(links["app -> core"]) == "app/pyproject.toml: project.dependencies[0]"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ('[build-system]\nrequires = ["lib"]', "app -> lib"),
        ('[project.optional-dependencies]\nfast = ["lib"]\nall = ["app[fast]"]', "app[all] -> app[fast]"),
        ('[dependency-groups]\nunit = ["lib"]\ndev = [{ include-group = "unit" }]', "app[(dev)] -> lib"),
        ('[tool.uv]\ndev-dependencies = ["lib"]', "app[(dev)] -> lib"),
    ],
)
def test_each_table_of_requirements_links_its_own_part(uv, more, expected):
    links = uv.links(workspace(lib=project("lib"), app=project("app", more=more)))
    assert set(links) - {"app[fast] -> lib"} == {expected}


def test_the_root_adds_build_requirements_and_overrides(uv):
    more = """[tool.uv]
    override-dependencies = ["lib[fast]"]
    extra-build-dependencies = { built = [{ requirement = "helper", match-runtime = true }] }"""
    files = workspace(more, lib=project("lib"), app=project("app", "lib"), helper=project("helper"))
    files["built/pyproject.toml"] = project("built")
    assert set(uv.links(files)) == {"app -> lib", "app -> lib[fast]", "built -> helper"}


def test_a_member_inherits_the_sources_of_the_root_unless_it_has_its_own(uv):
    files = workspace(
        '[tool.uv.sources]\nthird = { path = "vendor/third" }',
        base=project("base"),
        inherits=project("inherits", "third"),
        own=project("own", "third", more='[tool.uv.sources]\nthird = { index = "company" }'),
    )
    files["vendor/third/pyproject.toml"] = project(
        "third", "base", more='[tool.uv.sources]\nbase = { path = "../../base" }'
    )
    assert set(uv.links(files)) == {"inherits -> base"}


@pytest.mark.parametrize(
    ("requirement", "source", "is_linked"),
    [
        ("a", 'a = { path = "../a", editable = true }', True),
        ("a", 'a = [{ index = "x", marker = "os_name == \'nt\'" }, { path = "../a" }]', True),
        ("a @ {root:uri}/../a", "", True),
        ("a @ file:///${PROJECT_ROOT}/../a", "", True),
        ("a", "", False),
        ("other", 'a = { path = "../a" }', False),
        ("a", 'a = { path = "../../../a" }', False),
    ],
)
def test_separate_projects_need_a_requirement_and_a_source(uv, requirement, source, is_linked):
    files = {"libs/a/pyproject.toml": project("a")}
    files["libs/b/pyproject.toml"] = project("b", requirement, more=f"[tool.uv.sources]\n{source}")
    assert list(uv.links(files)) == (["libs/b -> libs/a"] if is_linked else [])


def test_a_source_may_name_a_member_of_another_workspace(uv):
    files = {f"inner/{path}": text for path, text in workspace(lib=project("lib")).items()}
    files["app/pyproject.toml"] = project("app", "lib", more='[tool.uv.sources]\nlib = { workspace = "../inner" }')
    assert set(uv.links(files)) == {"app -> inner/lib"}


def test_without_a_workspace_test_data_and_examples_are_no_members(uv):
    files = SEPARATE | {
        "pyproject.toml": "[tool.ruff]",
        "tests/odd/pyproject.toml": "[not TOML",
        "libs/a/example/pyproject.toml": "[not TOML",
        "libs/a/locked/pyproject.toml": project("a"),
        "libs/a/locked/uv.lock": lock("a"),
    }
    assert uv.members(files) == {"libs/a", "libs/b", "libs/a/locked"}


def test_a_workspace_may_lie_in_a_folder(tmp_path):
    files = {f"py[3]/{path}": text for path, text in LOCKED.items()} | SEPARATE
    uv = Folders(tmp_path, "uv", root="py[3]")
    assert "py[3]/packages/beneath -> py[3]/packages/base" in uv.links(files)
    assert "libs/a" not in uv.members(files)


def test_only_the_lock_shows_a_member_beneath_a_published_package(uv):
    links = uv.links(LOCKED)
    assert set(links) - set(uv.links(WORKSPACE)) == {"packages/beneath -> packages/base"}
    assert links["packages/beneath -> packages/base"].file == "uv.lock"


def test_dynamic_dependencies_come_from_the_lock_or_are_a_doubt(uv):
    dynamic = {"packages/asks/pyproject.toml": '[project]\nname = "asks"\ndynamic = ["dependencies"]'}
    assert set(uv.links(LOCKED | dynamic)) == set(uv.links(LOCKED))
    (doubt,) = uv.read(WORKSPACE | dynamic).doubts
    assert doubt.startswith("packages/asks/pyproject.toml: its dependencies are dynamic, and no uv.lock lists them")


def test_tests_at_the_root_use_every_member_with_its_extras(uv):
    added = set(uv.links(LOCKED | {"tests/test_all.py": ""})) - set(uv.links(LOCKED))
    expected = uv.members(LOCKED) - {"."} | {"packages/lib[fast]"}
    assert added == {f".[(dev)] -> {part}" for part in expected}


def test_a_plan_follows_paths_to_members_and_on_to_their_users(tmp_path):
    repository = Monorepo(tmp_path, LOCKED, '"uv"')
    assert repository.affected_by_paths("packages/base/README.md") == {"packages/base", "packages/beneath"}
    assert repository.affected_by_paths("third/outsider/code.py") == {"packages/far"}
    assert repository.affected_by_paths("src/top/code.py", "top/code.py", "tests/test_top.py") == {"."}
    assert len(repository.affected_by_paths("Makefile")) == 11
    assert repository.affected({"uv.lock": lock("deep-2")}) == {"packages/lib", "packages/asks"}


def test_a_pytest_plugin_serves_the_tests_of_every_member(uv):
    plugin = project("plugin", more='entry-points.pytest11.fixtures = "plugin"')
    assert set(uv.links(workspace(a=project("a"), plugin=plugin))) == {"a[(dev)] -> plugin"}


def test_the_root_project_lacks_the_files_of_a_member_in_its_sources(tmp_path):
    files = {
        "pyproject.toml": project("top", more='[tool.uv.workspace]\nmembers = ["src/a"]'),
        "src/a/pyproject.toml": project("a"),
    }
    repository = Monorepo(tmp_path, files, '"uv"')
    assert repository.affected_by_paths("src/a/code.py") == {"src/a"}
    assert repository.affected_by_paths("src/top/code.py") == {"."}


def test_the_lock_of_a_separate_project_runs_none_of_its_users(tmp_path):
    repository = Monorepo(tmp_path, SEPARATE | {"libs/a/uv.lock": lock("a"), "libs/b/uv.lock": lock("b")}, '"uv"')
    assert repository.affected({"libs/a/uv.lock": lock("a-deep-2")}) == {"libs/a"}


@pytest.mark.parametrize(("release", "member"), [("checker-2", "packages/tested"), ("deep-2", "packages/lib")])
def test_a_lock_that_changes_only_a_group_or_an_extra_reaches_what_its_member_affects(tmp_path, release, member):
    pack = f"""
    format = 2
    discover = "uv"
    pruning = "apply"
    components."{member}".affects = ["own"]
    components."packages/base".affects = ["other"]
    jobs = {{ own.run = "make", other.run = "make" }}
    """
    files = {path: text for path, text in LOCKED.items() if path != "packages/asks/pyproject.toml"}
    jobs = Monorepo(tmp_path, files, pack=pack).plan({"uv.lock": lock(release)})["jobs"]
    assert (jobs["own"]["action"], jobs["other"]["action"]) == ("run", "skip")


def test_a_written_need_takes_every_extra_and_no_group(tmp_path):
    rules = 'components.image.needs = ["packages/lib", "packages/tested"]'
    files = {path: text for path, text in LOCKED.items() if path != "packages/asks/pyproject.toml"}
    repository = Monorepo(tmp_path, files, '"uv"', more_rules=rules)
    assert repository.affected({"uv.lock": lock("checker-2")}) == {"packages/tested"}
    assert repository.affected({"uv.lock": lock("deep-2")}) == {"packages/lib", "image"}
    assert "image needs packages/lib" in repository.cli("explain", "image", "--base", "main").stdout
