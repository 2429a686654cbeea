"""`control-plane plan` as a process: flags, fixtures as people save them, pull requests and branches."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from support.github import error
from support.running import BIN, ROOT, cli, cli_plan, write
from support.workspace import HOME

CLEAN = {"event": "pull_request", "labels": ["ci:build-jax", "gfx950"], "changed_paths": ["docs/a.txt", "rocm-systems"]}
TEXT = json.dumps(CLEAN, indent=2)


@pytest.fixture(scope="module")
def expected():
    return cli_plan(
        "--label", "ci:build-jax", "--label", "gfx950", "--changed", "docs/a.txt", "--changed", "rocm-systems"
    )


def test_the_text_view_fits_one_screen_and_keeps_urls_whole():
    fixture = ROOT / "fixtures/pr-build-jax.json"
    text = cli("plan", fixture).stdout
    assert len(text.splitlines()) <= 40
    for row in cli_plan(fixture)["jobs"]["build_jax"]["matrix"]:
        assert f"    {row['tar_url'] or row['rocm_package_find_links_url']}\n" in text


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    environ = {"TERM": "xterm", "COLUMNS": "80", "LANG": "C.UTF-8"}
    with subprocess.Popen([BIN / "control-plane", *arguments], stdout=theirs, stderr=theirs, env=environ) as process:
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:
            os.close(ours)
    assert process.returncode == 0
    return output.decode()


def test_a_terminal_gets_colour_and_progress():
    assert "\x1b[32mrun" in on_a_terminal("plan", "--label", "[red]x[/blue]")
    assert "Planning" in on_a_terminal("replay", ROOT / "fixtures")


def test_markdown_and_mermaid():
    assert "| build_jax | 🟢 run | 5 |" in cli("plan", "--label=ci:build-jax", "--format=markdown").stdout
    assert cli("plan", "--format", "mermaid").stdout.startswith("flowchart LR\n")


def test_options_override_the_fixture_and_inputs_merge():
    fixture = write("f.json", CLEAN | {"inputs": {"build_pytorch": False}})
    jobs = cli_plan(fixture, "--label", "bug", "--input", "BUILD_NATIVE_LINUX=no")["jobs"]
    assert [jobs[group]["action"] for group in ("build_jax", "build_pytorch", "build_native_linux")] == ["skip"] * 3


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.json", TEXT.encode("utf-8-sig")),
        ("powershell.json", TEXT.replace("\n", "\r\n").encode("utf-16")),
        ("no-mark.json", TEXT.encode("utf-16-be")),
        ("blank.JSONL", b"\r\n\r\n" + json.dumps(CLEAN).encode() + b"\r\n\r\n"),
        ("paths.json", json.dumps(CLEAN | {"changed_paths": [".\\docs\\a.txt", "./rocm-systems/", ""]}).encode()),
        ("labels.json", json.dumps(CLEAN | {"labels": "GFX950, ci:build-jax"}).encode()),
        (
            "case.json",
            json.dumps({key.upper(): value for key, value in (CLEAN | {"event": "Pull_Request"}).items()}).encode(),
        ),
        ("f.toml", "\r\n".join(f"{key} = {json.dumps(value)}" for key, value in CLEAN.items()).encode("utf-8-sig")),
        ("powershell.jsonl", f"{json.dumps(CLEAN)}\r\n".encode("utf-16")),
        ("no-suffix", TEXT.encode()),
        (
            "gh.json",
            json.dumps(
                {
                    "labels": [{"name": n} for n in CLEAN["labels"]],
                    "files": [{"path": p} for p in CLEAN["changed_paths"]],
                }
            ).encode(),
        ),
    ],
)
def test_files_as_people_save_them_give_the_same_plan(expected, name, content):
    Path(name).write_bytes(content)
    assert cli_plan(name) == expected


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.json", "runs.txt"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines_open_under_any_name_and_from_files_that_were_joined(name, encoding):
    lines = [json.dumps({"event": "push", "labels": [label]}, ensure_ascii=False) + "\r\n\r\n" for label in "aé漢"]
    Path(name).write_bytes(b"".join(line.encode(encoding) for line in lines))
    printed = cli("replay", name, "--rules=starter", "--format=jsonl").stdout
    assert [json.loads(line)["id"] for line in printed.splitlines()] == [f"{name}:1", f"{name}:3", f"{name}:5"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.toml", 'event = "push"'.encode("utf-16"), "f.toml:1: not UTF-8 text; save the file as UTF-8"),
        ("f.toml", 'event = "push"'.encode("utf-16-le"), "not UTF-8 text; save the file as UTF-8"),
        ("f.toml", 'event = "push"\n# é'.encode("cp1252"), "f.toml:2: not UTF-8 text"),
        ("f.json", '{"event": "push",\n"id": "é"}'.encode("cp1252"), "f.json:2: not UTF-8 text"),
        ("f.txt", b'event = "push"', "read as JSON unless its name ends in .toml"),
        ("f.toml", b'event = "push"\ninputs = {\na = 1 }', "an inline table must be on one line"),
        ("f.toml", b'event = "push"\ninputs = { a = 1, }', "no comma after its last value"),
        ("f.jsonl", b'{"event": "push"}\n{"event": "push"\n{"event": "push"}', "the value that starts on line 2"),
    ],
)
def test_a_file_that_cannot_be_read_gets_the_cause_and_the_fix(name, content, message):
    Path(name).write_bytes(content)
    assert message in cli("plan", name, "--rules=starter", status=2).stderr


def test_standard_input(expected):
    assert cli_plan("-", stdin=TEXT) == expected


def test_raw_payloads_are_fixtures(workspace):
    assert (
        cli_plan(write("pr.json", workspace.pull_request(labels=["ci:build-jax"])))["jobs"]["build_jax"]["action"]
        == "run"
    )
    dispatch = {
        "workflow": "ci.yml",
        "ref": "refs/heads/main",
        "inputs": {"linux_amdgpu_families": "gfx950", "build_jax": True},
    }
    assert cli_plan(write("dispatch.json", dispatch))["jobs"]["test_jax"]["action"] == "skip"
    webhook = {"before": "a" * 40, "commits": [{"added": [], "removed": [], "modified": ["README.md"]}]}
    assert cli_plan(write("push.json", webhook))["jobs"]["build_rocm"]["action"] == "skip"
    assert cli_plan(write("push.json", webhook | {"commits": [{}]}))["jobs"]["build_rocm"]["action"] == "run"


def test_a_gh_list_at_its_cap_is_unknown():
    result = cli_plan(write("gh.json", {"labels": [], "files": [{"path": f"docs/{n}"} for n in range(100)]}))
    assert (result["jobs"]["build_rocm"]["action"], "at most 100" in result["warnings"][0]) == ("run", True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "f.json: it is empty"),
        ('{\n"event": "push"\n]', "f.json:3:1: not valid JSON"),
        ('{"event": "push", "changed_paths": ["docs\\x"]}', "write / in paths"),
        ('{"event": "push", "event": "push"}', "appears twice"),
        ({"labels": ["a"]}, "event: this key is required"),
        ({"event": "pushed"}, "did you mean 'push'"),
        ({"event": "push", "lables": []}, "did you mean 'labels'"),
        ({"event": "push", "changed_paths": "a"}, "must be a list"),
        ({"event": "push", "changed_paths": ["docs/../core/a.c"]}, "without .."),
        ({"event": "push", "inputs": {"python_version": 3.10}}, "in quotes"),
        ({"event": "push", "date": "22/08/2026"}, "YYYY-MM-DD"),
        ('{"event": "push", "inputs": {"package_suffix": "\\ud800"}}', "f.json"),
        ([CLEAN, CLEAN], "use `control-plane replay`"),
        ("3", "must be an object"),
    ],
)
def test_a_broken_fixture_names_the_file_and_the_cause(content, message):
    done = cli("plan", write("f.json", content), status=2)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plann"], "did you mean 'plan'"),
        (["plan", "missing.json"], "cannot read the fixture missing.json"),
        (["plan", "--input", "build_jax"], "NAME=VALUE"),
        (["plan", "--format", "yaml"], "invalid choice"),
        (["plan", "--label", "\udcff"], "not UTF-8"),
        (["plan", "--pr", "123"], "OWNER/REPO#N"),
        (["plan", "--base", "main"], "needs a git checkout"),
        (["plan", "--save", "missing/f.json"], "cannot write"),
    ],
)
def test_bad_options(arguments, message):
    assert message in cli(*arguments, status=2).stderr


@pytest.mark.parametrize("reference", [f"{HOME}#1", f"https://github.com/{HOME}/pull/1/files?w=1"])
def test_a_pull_request_is_read_whole_and_can_be_saved(github, reference):
    files = [f"docs/{n}.md" for n in range(250)] + [{"filename": "docs/new.c", "previous_filename": "core/old.c"}]
    files.append({"filename": "new/module", "patch": "@@ -1 +1 @@\n-Subproject commit a\n+Subproject commit b"})
    github.repos[HOME].open_pull("topic", labels=["ci:build-jax"], files=files, source="someone/TheRock")
    result = cli_plan("--pr", reference, "--save", "saved.json", env={"GITHUB_API_URL": github.url})
    saved = json.loads(Path("saved.json").read_text())
    assert (len(saved["changed_paths"]), saved["changed_submodules"], saved["fork"]) == (253, ["new/module"], True)
    assert (result["jobs"]["build_jax"]["action"], github.tokens) == ("run", {None})
    assert cli_plan("saved.json") == result
    assert "0 problems" in cli("check", "saved.json").stdout


def test_a_pull_request_is_planned_in_every_workflow_that_it_starts(github):
    github.repos[HOME].open_pull("topic", labels=["ci:asan"], files=["CMakeLists.txt"])
    result = cli_plan("--pr", f"{HOME}#1", env=github.env)
    assert (result["workflow"], len(result["jobs"]["build_jax"]["matrix"])) == ("multi_arch_ci.yml", 1)
    asan = cli_plan("--pr", f"{HOME}#1", "--workflow", "multi_arch_ci_asan.yml", env=github.env)
    assert result["other_workflows"] == {"multi_arch_ci_asan.yml": asan}
    assert "workflow multi_arch_ci_asan.yml" in cli("plan", "--pr", f"{HOME}#1", env=github.env).stdout


@pytest.mark.parametrize("command", [["plan"], ["explain", "build_jax"], ["diff", "--label=a"], ["replay", "f.json"]])
def test_a_workflow_must_be_known_to_the_pack_or_in_the_checkout(command):
    write("f.json", CLEAN)
    error = cli(*command, "--workflow", "multiarch_ci.yml", status=2).stderr
    assert "did you mean 'multi_arch_ci.yml'" in error
    write(".github/workflows/multiarch_ci.yml", "on: push")
    assert cli(*command, "--workflow", ".github/workflows/multiarch_ci.yml").stdout


def test_a_pull_request_past_the_file_cap_runs_everything(github):
    github.repos[HOME].open_pull("topic", files=[f"docs/{n}.md" for n in range(3200)])
    result = cli_plan("--pr", f"{HOME}#1", env=github.env)
    assert result["jobs"]["build_rocm"]["action"] == "run"
    assert "cut off at 3000" in result["warnings"][0]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(404, "Not Found"), "it is private and needs GITHUB_TOKEN"),
        (error(401, "Bad credentials"), "check the token"),
        (error(403, "API rate limit exceeded", x_ratelimit_reset="4102444800"), "at 00:00 UTC, or set GITHUB_TOKEN"),
        (error(403, "You have exceeded a secondary rate limit", retry_after="3600"), "in 3600 seconds"),
        (error(429, "slow down", retry_after="3600"), "rate limit"),
        (error(502, "Bad gateway"), "kept answering 502"),
        ((200, {}, b"{"), "cannot be read"),
        ((200, {}, b"{}"), "malformed"),
    ],
)
def test_github_failures_are_exit_1_with_the_cause(github, reply, message):
    github.before = lambda *_: reply
    assert message in cli("plan", "--pr", f"{HOME}#1", status=1, env={"GITHUB_API_URL": github.url}).stderr
    assert len(github.requests) <= 4


def test_the_local_branch(workspace):
    workspace.git("checkout", "-b", "topic")
    workspace.commit({"docs/a.md": "x"})
    workspace.git("checkout", "main")
    workspace.commit({"core/later.c": "x"})
    workspace.git("checkout", "topic")
    write(workspace.root / "README.md", "edited")
    result = cli_plan("--base", "main", "--save", "saved.json", cwd=workspace.root / "core")
    assert json.loads((workspace.root / "core/saved.json").read_text())["changed_paths"] == ["docs/a.md"]
    assert result["outputs"]["rocm_package_version"].startswith("7.3.0")
    assert "uncommitted" in result["warnings"][0]
    assert "does not know 'mian'" in cli("plan", "--base", "mian", cwd=workspace.root, status=2).stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (r'"changed_paths": ["docs\readme.txt"]', "holds a control character"),
        (r'"changed_paths": ["core\build.c"]', "holds a control character"),
        ('"inputs": {"build_jax": true, "BUILD_JAX": false}', "inputs: two keys differ only in their spelling"),
        ('"date": "0001-01-01T00:00:00+05:00"', "must be a date"),
    ],
)
def test_what_could_be_misread_is_refused(text, message):
    assert message in cli("plan", write("f.json", f'{{"event": "push", {text}}}'), status=2).stderr


def test_several_paths_in_one_option_are_refused_unless_they_name_a_file():
    assert "Repeat --changed" in cli("plan", "--changed", "a.c,b.md", status=2).stderr
    assert cli_plan("--changed", write("a,b.md", ""))["jobs"]["build_rocm"]["action"] == "skip"
    assert "##[" not in cli("plan", "--changed", "a.c,##[error]b", status=2).stderr
    assert "each path by itself" in cli("plan", "--changed", "a.c\nb.md", status=2).stderr


@pytest.mark.parametrize("content", ['{"name": "app"}', '{"event": "push", "description": "mine"}', "not JSON", "[]"])
def test_save_replaces_no_file_that_it_did_not_write(content):
    path = write("package.json", content)
    assert "Choose another name" in cli("plan", "--save", path, status=2).stderr
    assert path.read_text() == content


@pytest.mark.parametrize("edit", [{"expect": {"test": "skip"}}, {"labels": ["mine"]}, {"_note": "mine"}])
def test_save_keeps_a_fixture_that_was_edited_since(edit):
    path = Path("run.json")
    cli("plan", "--rules=starter", "--save", path)
    edited = write(path, json.loads(path.read_text()) | edit).read_text()
    assert "was edited" in cli("plan", "--rules=starter", "--save", path, status=2).stderr
    assert path.read_text() == edited


def test_save_replaces_what_it_wrote_before():
    path = write("run.json", "")
    for event in ("push", "schedule"):
        cli("plan", "--event", event, "--save", path)
        write(path, json.dumps(json.loads(path.read_text()), sort_keys=True))  # As a formatter would.
    assert json.loads(path.read_text())["event"] == "schedule"
