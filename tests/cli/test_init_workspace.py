"""`control-plane init` in a repository that has a workspace."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support import cargo
from support.project import ACTION, Project
from support.running import ROOT, cli, cli_plan, write
from support.workspace import Workspace
from support.workspace_samples import ALL, CARGO, GO, UV, node, package_json, pyproject

from control_plane.workflow.workspace_pack import draft_for_workspaces

WORKFLOW = ".github/workflows/ci.yml"


class Repository(Workspace):
    """A repository in which `init` has run, and whose pack passes every check."""

    def __init__(self, folder, files):
        (folder / "empty").mkdir()
        super().__init__(folder, checkout=folder / "empty")
        self.commit(files)
        self.warnings = cli("init", "--action", ACTION, cwd=self.root).stderr
        self.commit()
        cli("check", "--strict", "--workflows", ".github/workflows", cwd=self.root)
        self.jobs = yaml.safe_load((self.root / WORKFLOW).read_text())["jobs"]

    def rows(self, files):
        """Return the rows of each job that a branch with these changes runs."""
        self.git("checkout", "-B", "topic", "main")
        self.commit(files)
        jobs = cli_plan("--base", "main", cwd=self.root)["jobs"]
        return {group: job["matrix"] for group, job in jobs.items() if job["action"] == "run"}

    def tested(self, files):
        """Return the folders that such a branch tests, and the name of each job that tests a root."""
        tested = set()
        for group, rows in self.rows(files).items():
            for row in rows:
                tested.update(shlex.split(row.get("folders", group)))
        return tested

    def run_tests(self, group, row):
        """Run the last step of a job as GitHub would."""
        command = ["bash", "-eo", "pipefail", "-c", self.jobs[group]["steps"][-1]["run"]]
        variables = os.environ | {key.upper(): value for key, value in row.items()}
        return subprocess.run(command, cwd=self.root, env=variables, capture_output=True, text=True)


@pytest.mark.parametrize(("files", "folder"), [(CARGO, "crates"), (node(), "packages"), (UV, "libs"), (GO, "modules")])
def test_a_change_tests_its_member_and_all_that_need_it(tmp_path, files, folder):
    repository = Repository(tmp_path, files | {"docs/guide.md": ""})
    app, base, other = (f"{folder}/{name}" for name in ("app", "base", "other"))
    assert repository.warnings == ""
    assert repository.tested({f"{base}/src/help.md": ""}) == {app, base}
    assert repository.tested({"README.md": "more", "docs/guide.md": "more"}) == set()
    assert repository.tested({"Makefile": ""}) == {app, base, other}


def test_each_of_several_workspaces_gets_its_own_job(tmp_path):
    repository = Repository(tmp_path, ALL)
    assert "no edge between two ecosystems" in repository.warnings
    assert repository.tested({"crates/app/a": "", "modules/other/a": ""}) == {"crates/app", "modules/other"}
    assert repository.tested({"packages/other/a": ""}) == {"packages/other", "test_node_root"}
    assert repository.tested({"libs/app/a": ""}) == {"libs/app", "test_uv_root"}


def test_a_new_member_needs_no_edit_even_in_docs(tmp_path):
    repository = Repository(tmp_path, CARGO | {"docs/guide.md": ""})
    root = {"Cargo.toml": cargo.ROOT_MANIFEST.replace('"crates/*"', '"crates/*", "docs"')}
    assert repository.tested(root | cargo.crate("docs")) == {"docs"}
    cli("workflow", "--check", cwd=repository.root)
    repository.git("branch", "-f", "main")
    assert repository.tested({"docs/guide.md": "more"}) == {"docs"}


def test_a_lock_tests_only_the_members_that_it_changes(tmp_path):
    def locked(version):
        members = [cargo.local("app", "base"), cargo.local("base"), cargo.local("other", "leaf")]
        return cargo.lock(*members, cargo.published("leaf", version))

    assert Repository(tmp_path, CARGO | locked("1.0.0")).tested(locked("1.0.1")) == {"crates/other"}


def test_more_members_than_rows_are_spread_over_them(tmp_path):
    files = node() | {f"packages/p{n}/package.json": package_json(f"p{n}") for n in range(300)}
    (rows,) = Repository(tmp_path, files).rows({"Makefile": ""}).values()
    assert len(rows) == 256
    assert len({folder for row in rows for folder in shlex.split(row["folders"])}) == 303


def has_root_job(files):
    for name, text in files.items():
        write(name, text)
    return "test_node_root.toml" in draft_for_workspaces(Path(), ROOT / "rules/starter/workspace").files


@pytest.mark.parametrize(
    ("script", "has_job"),
    [
        ("vitest", True),
        ("pnpm --filter unit test", True),
        ("pnpm -r --filter=unit test", True),
        ("npm test --workspaces && node e2e.js", True),
        ("npm run test --workspaces --if-present", False),
        ("pnpm -r run test", False),
        ("yarn workspaces foreach -A run test", False),
        ("turbo run test", False),
        ("nx run-many -t test", True),
        ('echo "Error: no test specified" && exit 1', False),
    ],
)
def test_a_node_roots_script_gets_a_job_unless_it_only_runs_the_members_tests(script, has_job):
    assert has_root_job(node(script)) == has_job


def test_it_warns_of_a_node_workspace_with_nothing_to_test(tmp_path):
    files = {"package.json": package_json("root", workspaces=["app"]), "app/package.json": package_json("app")}
    assert "No package has a `test` script" in Repository(tmp_path, files).warnings


def test_a_node_root_keeps_its_job_if_its_script_has_a_hook():
    assert has_root_job(node(scripts={"test": "npm test --workspaces", "posttest": "eslint ."}))


def test_one_row_takes_all_members_if_only_the_root_has_tests(tmp_path):
    files = node("vitest") | {f"packages/{name}/package.json": package_json(name) for name in ("app", "base")}
    (row,) = Repository(tmp_path, files).rows({"Makefile": ""})["test_node"]
    assert row["folders"] == "packages/app packages/base packages/other"


def test_a_document_that_code_names_tests_its_member(tmp_path):
    files = CARGO | node("vitest") | {"docs/guide.md": "", "docs/options.md": "", "NEWS.md": "", ".changeset/a.md": ""}
    files |= {
        "crates/app/src/lib.rs": '#![doc = include_str!("../../../README.md")]',
        "crates/other/tests/docs.rs": 'root().join("docs/options.md"); own().join("README.md");',
        "test/news.test.js": "read(`../NEWS.md`)",
        "scripts/release.js": "write('docs/guide.md')",
    }
    repository = Repository(tmp_path, files)
    assert repository.tested({"README.md": "more"}) == {"crates/app"}
    assert repository.tested({"docs/options.md": "more"}) == {"crates/other"}
    assert repository.tested({"NEWS.md": "more"}) == {"test_node_root"}
    assert repository.tested({"docs/guide.md": "more", ".changeset/new.md": ""}) == set()


def test_code_that_names_a_folder_of_documents_is_tested_for_a_new_one(tmp_path):
    files = CARGO | {"docs/guide.md": "", "docs/options.md": "", "crates/app/tests/docs.rs": 'examples("../../docs")'}
    assert Repository(tmp_path, files).tested({"docs/new.md": ""}) == {"crates/app"}


@pytest.mark.parametrize(
    ("more", "install", "command"),
    [
        ({}, "npm install", "npm run test"),
        ({"pnpm-workspace.yaml": "packages: [packages/*]"}, "pnpm install", "pnpm run test"),
        (node("jest", packageManager="yarn@4.1.0"), "yarn install --no-immutable", "yarn run test"),
    ],
)
def test_the_repositorys_own_package_manager_and_node_version_are_used(tmp_path, more, install, command):
    *_, setup, installing, testing = Repository(tmp_path, node("jest") | more | {".nvmrc": "22"}).jobs[
        "test_node_root"
    ]["steps"]
    assert setup["with"]["node-version-file"] == ".nvmrc"
    assert installing["run"].split(" && ")[-1] == install
    assert testing["run"] == command


def test_a_workspace_in_a_folder_is_found_and_a_second_is_reported(tmp_path):
    files = {f"{top}/{path}": text for top in ("rust", "second", "vendor") for path, text in CARGO.items()}
    files |= {f"web/{path}": text for path, text in node("jest").items()}
    repository = Repository(tmp_path, files)
    assert repository.warnings.startswith("warning: second/ holds another cargo workspace, for which no job was")
    assert "vendor" not in repository.warnings
    assert repository.tested({"rust/crates/app/a": ""}) == {"rust/crates/app"}
    assert repository.tested({"web/packages/app/a": ""}) == {"web/packages/app", "test_node_root"}
    assert repository.jobs["test_node_root"]["steps"][-1]["working-directory"] == "web"


def test_go_modules_need_no_go_work(tmp_path):
    files = {path: text for path, text in GO.items() if path != "go.work"}
    assert Repository(tmp_path, files).tested({"modules/other/a.go": ""}) == {"modules/other"}


def test_a_lone_package_gets_the_starter_which_runs_for_markdown_among_the_sources(tmp_path):
    files = {"Cargo.toml": cargo.manifest("one"), "package.json": "{}", "pyproject.toml": pyproject("one")}
    repository = Repository(tmp_path, files | {"go.mod": "module example.com/one", "pnpm-workspace.yaml": "a: b"})
    assert "build" in repository.rows({"src/deep/help.md": ""})
    assert repository.rows({"README.md": "more", "docs/guide.md": ""}) == {}


@pytest.mark.parametrize(("path", "group"), [("Cargo.toml", "build"), ("crates/app/Cargo.toml", "test_cargo")])
def test_a_manifest_that_cannot_be_read_is_named(path, group):
    for name, text in (CARGO | {path: "[", "README.md": ""}).items():
        write(name, text)
    assert f"warning: {path}: it is not valid TOML" in cli("init", "--action", ACTION).stderr
    assert cli_plan("--changed", "crates/base/a")["jobs"][group]["action"] == "run"


def test_a_row_that_passed_is_not_run_again_until_its_own_inputs_change(tmp_path, github):
    for name, text in node("vitest").items():
        write(f"drafted/{name}", text)
    cli("init", "--action", ACTION, cwd="drafted")
    drafted = tmp_path / "drafted"
    files = {path.relative_to(drafted).as_posix(): path.read_text() for path in drafted.rglob("*.*") if path.is_file()}
    project = Project(tmp_path, github, files=files)
    project.push_to_pull_request({"packages/base/a": "1", "packages/other/a": "1"}).finish()

    names = project.push_to_pull_request({"packages/other/a": "2"}).job_names
    assert names == ["test_node (row0: packages/other)", "test_node_root"]


ODD_FOLDER = "it's $(touch hacked) `a`; b"


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_the_node_job_runs_every_script_of_a_row_and_says_which_members_have_none(tmp_path):
    files = node() | {
        "packages/app/package.json": package_json("app", "exit 3"),
        "packages/new/package.json": package_json("new", 'echo "Error: no test specified" && exit 1'),
        f"packages/{ODD_FOLDER}/package.json": package_json("odd", "echo tested odd"),
    }
    repository = Repository(tmp_path, files)
    app, _, *others = (row["folders"] for row in repository.rows({"Makefile": ""})["test_node"])
    passing = repository.run_tests("test_node", {"folders": " ".join(others)})
    assert passing.returncode == 0
    assert "\ntested odd\n" in passing.stdout
    assert passing.stdout.count("has no test script") == 2
    assert not list(repository.root.rglob("hacked"))

    failing = repository.run_tests("test_node", {"folders": f"{app} packages/base"})
    assert failing.returncode == 1
    assert "\ntested base\n" in failing.stdout


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_the_cargo_job_tests_a_root_package_that_is_no_default_member(tmp_path):
    root = cargo.manifest("top", "[lib]\ndoctest = false") + cargo.ROOT_MANIFEST + 'default-members = ["crates/app"]'
    repository = Repository(tmp_path, CARGO | {"Cargo.toml": root, "src/lib.rs": ""})
    (row,) = repository.rows({"src/lib.rs": "#[test] fn broken() { panic!() }"})["test_cargo"]
    done = repository.run_tests("test_cargo", row)
    assert done.returncode == 1
    assert "test broken ... FAILED" in done.stdout
