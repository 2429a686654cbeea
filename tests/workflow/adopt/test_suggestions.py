"""The rules that `adopt` suggests are off, are sound once they are on, and come with what they would have saved."""

from pathlib import Path

import pytest
import yaml
from support.running import cli, cli_plan, write
from support.workspace import Workspace

FILE = ".github/workflows/ci.yml"
SUGGESTED = Path("ci-rules/ci-suggested.toml.off")
FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n',
    "crates/base/Cargo.toml": '[package]\nname = "base"\n',
    "crates/base/help.md": "",
    "crates/app/Cargo.toml": '[package]\nname = "app"\n[dependencies]\nbase = { path = "../base" }\n',
    "crates/app/src/lib.rs": "// See NOTES.md.\n",
    "NOTES.md": "",
    "docs/guide.md": "",
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    project = Workspace(tmp_path, tmp_path / "empty")
    project.commit(FILES)
    monkeypatch.chdir(project.root)
    return project


def job(command, **keys):
    return {"runs-on": "ubuntu-latest", "steps": [{"run": command}]} | keys


def adopt(**jobs):
    write(FILE, yaml.safe_dump({"on": ["pull_request", "push"], "jobs": jobs}))
    return cli("adopt", FILE, "--action", "acme/control-plane@v1").stdout


def turn_on():
    if SUGGESTED.exists():
        SUGGESTED.rename(SUGGESTED.with_suffix(""))
    cli("check", "--strict")


def skipped(path, event="pull_request"):
    plan = cli_plan("--changed", path, "--event", event)
    return {group for group, decision in plan["jobs"].items() if decision["action"] == "skip"}


def test_they_are_off_until_the_file_is_renamed(project):
    adopt(test=job("cargo test"), base=job("cargo test -p base"), app=job("cargo test --package app"))
    assert 'discover = "cargo"' in Path("ci-rules/pack.toml").read_text()
    assert skipped("NOTES.md") == skipped("crates/app/a.rs") == set()
    turn_on()
    assert skipped("NOTES.md") == skipped("docs/guide.md") == {"test", "base", "app"}
    assert skipped("crates/app/a.rs") == {"base"}
    assert skipped("crates/base/help.md") == skipped("Makefile") == skipped("NOTES.md", "push") == set()


@pytest.mark.parametrize(
    "other",
    [
        job("cargo doc"),
        job("cargo test && typos"),
        job("cargo test", name="Check the book"),
        job("cargo build && ./check.sh"),
        job("npm test"),
        job("cargo test", environment="live"),
        job("./unknown"),
    ],
)
def test_a_job_that_may_check_documents_keeps_running_with_all_that_it_needs(project, other):
    scripts = {"test": "vitest", "posttest": "npm run words", "words": "cspell ."}
    project.commit({"check.sh": "markdownlint .\n", "package.json": {"scripts": scripts}})
    adopt(build=job("cargo build"), other=other | {"needs": "build"}, test=job("cargo test"))
    turn_on()
    assert skipped("NOTES.md") == {"test"}


@pytest.mark.parametrize(
    ("files", "document"),
    [
        ({"crates/app/src/lib.rs": '#![doc = include_str!("../../../NOTES.md")]\n'}, "NOTES.md"),
        ({"crates/app/src/lib.rs": 'root().join("NOTES.md")'}, "NOTES.md"),
        ({"Makefile": "check:\n\t./run-examples NOTES.md\n"}, "NOTES.md"),
        ({"tests/test_guide.py": 'read(f"{ROOT}/docs/guide.md")\n'}, "docs/new.md"),
        ({"tests/test_all.py": 'Path().glob("*.md")\n'}, "NOTES.md"),
        ({"tests/test_examples.py": 'find_examples("docs")\n'}, "docs/guide.md"),
        (
            {"Cargo.toml": '[workspace]\nmembers = ["docs"]\n', "docs/Cargo.toml": '[package]\nname = "d"\n'},
            "docs/a.md",
        ),
    ],
)
def test_a_document_that_code_or_a_member_has_is_still_tested(project, files, document):
    project.commit(files)
    adopt(test=job("cargo test"))
    turn_on()
    assert skipped(document) == set()


@pytest.mark.parametrize(
    "tied",
    [
        job("cd crates/base && cargo test --doc"),
        job("cargo test --manifest-path=crates/base/Cargo.toml"),
        job(
            "cargo test --features $WANTED",
            env={"WANTED": "a,b"},
            defaults={"run": {"working-directory": "crates/base"}},
        ),
        job("cargo test -p ${{ matrix.crate }}", strategy={"matrix": {"crate": ["base"]}}),
        job("cargo test -p base") | {"steps": [{"uses": "actions/checkout@v7"}, {"run": "cargo test -p base"}]},
    ],
)
def test_a_job_that_names_its_member_is_tied_to_it(project, tied):
    adopt(test=tied)
    turn_on()
    assert skipped("crates/app/a.rs") == {"test"}
    assert skipped("crates/base/a.rs") == set()


@pytest.mark.parametrize(
    "free",
    [
        job("cargo test -p base --workspace"),
        job("cargo test -p base; ./more"),
        job("cargo test -p x"),
        job("cargo test -p base -papp"),
        job("cargo test -p base $MORE"),
        job("cargo test -p base $MORE", env={"MORE": "--workspace"}),
        job("cd crates/base; cargo test; cd ../..; cargo test"),
        job(
            "cargo test -p ${{ matrix.crate }}", strategy={"matrix": {"crate": ["base"], "include": [{"crate": "app"}]}}
        ),
        job("cargo test -p ${{ matrix.crate }}", strategy={"matrix": "${{ fromJSON(vars.LEGS) }}"}),
        job("") | {"steps": [{"run": "cargo test -p base"}, {"uses": "acme/check-semver@v1"}]},
    ],
)
def test_a_job_that_may_reach_other_members_is_not_tied_to_one(project, free):
    adopt(test=free)
    turn_on()
    assert skipped("crates/app/a.rs") == set()


def test_a_member_that_reads_the_files_of_another_is_tested_with_it(project):
    project.commit({"crates/base/src/lib.rs": 'include_str!("../../app/src/lib.rs")'})
    adopt(base=job("cargo test -p base"), app=job("cargo test -p app"))
    turn_on()
    assert skipped("crates/app/src/lib.rs") == set()


@pytest.mark.parametrize(("script", "is_left_out"), [("vitest", True), ("cd ../other && vitest", False)])
def test_a_package_is_tested_with_those_inside_it_and_those_that_its_script_reaches(project, script, is_left_out):
    folders = {"kit": "packages/kit", "demo": "packages/kit/demo", "other": "packages/other"}
    files = {f"{folder}/package.json": {"name": name, "scripts": {"test": script}} for name, folder in folders.items()}
    project.commit(files | {"package.json": {"workspaces": list(folders.values())}})
    adopt(kit=job("cd packages/kit && npm test"))
    turn_on()
    assert skipped("packages/kit/demo/a.js") == set()
    assert bool(skipped("packages/other/a.js")) == is_left_out


@pytest.mark.parametrize("is_on", [True, False])
def test_a_job_that_is_added_later_is_not_left_out_with_what_it_needs(project, is_on):
    adopt(build=job("cargo build -p base"), test=job("cargo test"), old=job("cargo test -p app"))
    if is_on:
        turn_on()
    workflow = yaml.safe_load(Path(FILE).read_text())
    workflow["jobs"]["docs"] = job("mkdocs build", needs="build")
    del workflow["jobs"]["old"]
    write(FILE, yaml.safe_dump(workflow, width=200))
    cli("adopt", FILE)
    turn_on()
    assert skipped("NOTES.md") == {"test"}
    assert skipped("crates/app/a.rs") == set()


def test_a_workflow_that_no_pull_request_starts_gets_none(project):
    write(FILE, yaml.safe_dump({"on": "push", "jobs": {"test": job("cargo test -p base")}}))
    assert "No rule is suggested" in cli("adopt", FILE, "--action", "acme/control-plane@v1").stdout


def test_the_savings_count_what_the_commits_would_have_left_out(project):
    for number, path in enumerate(["NOTES.md", "docs/guide.md", "crates/app/a.rs"]):
        project.commit({path: str(number)})
    report = adopt(test=job("cargo test"), base=job("cargo test -p base"), spelling=job("typos"))
    assert "Over the last 4 commits, each taken as a pull request, they would have saved 5 of 12 jobs" in report
    assert "durations are unknown" in report
    assert "shallow" not in report


@pytest.mark.parametrize(("depth", "words"), [(1, "no earlier commits"), (2, "Over the last 1 commit,")])
def test_a_shallow_clone_is_named(project, monkeypatch, depth, words):
    project.commit({"NOTES.md": "more"})
    project.clone(depth=depth)
    monkeypatch.chdir(project.root)
    report = adopt(test=job("cargo test"))
    assert words in report
    assert "git fetch --unshallow" in report


def test_a_repository_with_no_commit_has_no_figures(project):
    project.git("checkout", "--orphan", "new")
    assert "what they would have saved is unknown" in adopt(test=job("cargo test"))
