"""What a change to a workspace affects, whichever reader found it. Cargo stands in for them all."""

import json
import random
import re

import pytest
from support.monorepo import Monorepo, affected_in
from support.project import Project
from support.running import cli_plan, write
from support.workspace import HOME

import control_plane
from control_plane.discover.protocol import Item, Usage
from control_plane.discover.usage import changed_users
from control_plane.model.discovery import Part

ALL = {"crates/app", "crates/base", "crates/kit", "crates/other"}


def crate(name, more=""):
    manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\n{more}'
    return {f"crates/{name}/Cargo.toml": manifest, f"crates/{name}/src/lib.rs": ""}


def lock(leaf="1.0.0", version=4):
    registry = 'source = "registry+https://registry.example.com"\nchecksum = "00"\n'
    packages = [
        ("app", "0.1.0", 'dependencies = ["base"]\n'),
        ("base", "0.1.0", 'dependencies = ["kit", "middle"]\n'),
        ("kit", "0.1.0", ""),
        ("other", "0.1.0", ""),
        ("middle", "1.0.0", registry + 'dependencies = ["leaf"]\n'),
        ("leaf", leaf, registry),
    ]
    entries = [f'[[package]]\nname = "{name}"\nversion = "{number}"\n{more}' for name, number, more in packages]
    return {"Cargo.lock": "\n".join([f"version = {version}\n", *entries])}


FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n',
    **crate("app", '[dependencies]\nbase = { path = "../base" }\n'),
    **crate("base", '[dependencies]\nmiddle = "1"\n[dev-dependencies]\nkit = { path = "../kit" }\n'),
    **crate("kit"),
    **crate("other"),
    **lock(),
}


@pytest.fixture
def repo(tmp_path):
    return Monorepo(tmp_path, FILES)


def test_a_dev_edge_reaches_its_member_and_stops(repo):
    assert repo.affected_by_paths("crates/base/src/help.md") == {"crates/base", "crates/app"}
    assert repo.affected_by_paths("crates/kit/src/lib.rs") == {"crates/kit", "crates/base"}
    assert repo.affected_by_paths("Makefile") == ALL


def test_a_lock_narrows_only_when_both_sides_are_compared(repo):
    plan = repo.plan(lock(leaf="1.0.1"))
    assert plan["outputs"] == {"changed": "crates/base", "affected": "crates/app,crates/base"}
    assert repo.affected_by_paths("Cargo.lock") == ALL
    other_change = cli_plan("--base", "main", "--changed", "crates/other/Cargo.toml", cwd=repo.root)
    assert affected_in(other_change) == {"crates/other"}
    replayed = repo.cli("replay", "--commits", "main..topic", "--format", "jsonl").stdout
    assert json.loads(replayed)["plan"]["outputs"] == plan["outputs"]


def test_a_real_run_compares_the_lock_and_replays_from_its_fixture(repo):
    payload = repo.pull_request(lock(leaf="1.0.1"))
    repo.clone(depth=2)
    run = repo.configure("pull_request", payload, cwd=repo.root)
    assert run.outputs["affected"] == "crates/app,crates/base"
    assert cli_plan(write(repo.folder / "run.json", run.facts), cwd=repo.root) == run.plan


def test_a_shallow_merge_group_compares_the_lock_for_its_earlier_entries_too(repo, github):
    repo.git("checkout", "--detach")
    moved = lock(leaf="1.0.1")
    commits = [repo.base, repo.commit(moved), repo.commit({"Cargo.lock": moved["Cargo.lock"] + "# A comment."})]
    repo.clone(depth=2)
    remote = github.repos[HOME]
    for branch, parent, sha in zip(["main", "first", "second"], [None, *commits], commits, strict=False):
        remote.commit(branch, {"Cargo.lock": sha}, parent=parent, sha=sha)
    payload = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": commits[1], "head_sha": commits[2]}}
    run = repo.configure("merge_group", payload, cwd=repo.root, **github.env)
    assert run.outputs["affected"] == "crates/app,crates/base"


def test_a_new_member_that_the_checkout_lacks_is_named(repo):
    payload = repo.pull_request(crate("new"))
    repo.git("checkout", "main")
    run = repo.configure("pull_request_target", payload, cwd=repo.root)
    assert "the checkout lacks the new member crates/new" in run.warnings


def test_a_sparse_checkout_has_every_member(repo):
    payload = repo.pull_request({"crates/base/src/lib.rs": "// new"})
    repo.git("sparse-checkout", "set", "ci-rules")
    assert not (repo.root / "crates").exists()
    assert repo.configure("pull_request", payload, cwd=repo.root).outputs["affected"] == "crates/app,crates/base"


def partial_clone(repo):
    """Go on in the clone that actions/checkout makes for `sparse-checkout`. It has the content of the pack alone."""
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.clone("--filter=blob:none", "--no-checkout", depth=2)
    repo.git("sparse-checkout", "set", "--no-cone", "ci-rules")
    repo.git("checkout")


def test_a_partial_clone_fetches_all_manifests_in_one_request(repo):
    payload = repo.pull_request({"crates/base/src/lib.rs": "// new"})
    partial_clone(repo)
    packs_before = set(repo.root.glob(".git/objects/pack/*.pack"))
    assert repo.configure("pull_request", payload, cwd=repo.root).outputs["affected"] == "crates/app,crates/base"
    fetched = set(repo.root.glob(".git/objects/pack/*.pack")) - packs_before
    assert len(fetched) <= 2  # The manifests, and the lock.


def test_a_manifest_that_a_partial_clone_cannot_fetch_affects_everything(repo):
    payload = repo.pull_request({"crates/base/src/lib.rs": "// new"})
    partial_clone(repo)
    repo.git("remote", "set-url", "origin", str(repo.folder / "gone"))
    run = repo.configure("pull_request", payload, cwd=repo.root)
    assert affected_in(run.plan) >= ALL
    assert "Cargo.toml: the sparse checkout lacks it, and git fetch" in run.warnings


def test_a_command_in_a_subfolder_reads_the_whole_repository(repo):
    plan = cli_plan("--changed", "crates/base/a.rs", cwd=repo.root / "crates/other")
    assert affected_in(plan) == {"crates/app", "crates/base"}


def test_the_python_api_reads_the_checkout_that_it_is_given(repo):
    rules = control_plane.load_rules(repo.root / "ci-rules", repo.root)
    facts = control_plane.Facts(event="push", changed_paths=["crates/base/a.rs"])
    assert control_plane.plan(rules, facts).outputs["affected"] == "crates/app,crates/base"


def test_a_deleted_member_affects_only_its_users(tmp_path):
    files = {name: text for name, text in FILES.items() if name != "Cargo.lock"}
    repo = Monorepo(tmp_path, files)
    assert repo.affected(dict.fromkeys(crate("kit")) | crate("base")) == {"crates/base", "crates/app"}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (lock(version=99), "Cargo.lock"),
        ({"Cargo.lock": "<<<<<<< HEAD"}, "Cargo.lock"),
        ({"Cargo.toml": "[workspace"}, "Cargo.toml"),
        ({"crates/other/Cargo.toml": "package = 3"}, "crates/other/Cargo.toml"),
    ],
)
def test_a_file_that_cannot_be_read_affects_everything_and_is_named(repo, files, named):
    plan = repo.plan(files)
    assert affected_in(plan) >= ALL
    assert set(plan["outputs"]["changed"].split(",")) >= ALL
    assert named in plan["warnings"][0]


def test_mending_a_manifest_affects_everything_and_check_reports_it_until_then(tmp_path):
    repo = Monorepo(tmp_path, FILES | {"crates/other/Cargo.toml": "[package"})
    assert "crates/other/Cargo.toml: it is not valid TOML" in repo.cli("check", status=1).stdout
    assert repo.affected_by_paths("crates/kit/a.rs") == ALL
    plan = repo.plan(crate("other"))
    assert affected_in(plan) == ALL
    assert "at the base, crates/other/Cargo.toml" in plan["warnings"][0]


def test_a_lock_on_one_side_only_affects_everything(repo):
    assert repo.affected({"Cargo.lock": None}) == ALL


def test_a_deleted_lock_counts_though_the_pack_ignores_it(tmp_path):
    assert Monorepo(tmp_path, FILES, more_rules='ignore = ["*.lock"]').affected({"Cargo.lock": None}) == ALL


@pytest.mark.parametrize("manifest", ["Cargo.toml", "crates/other/Cargo.toml"])
def test_a_change_that_breaks_a_manifest_keeps_the_members_and_their_names(tmp_path, manifest):
    rules = 'jobs.one = { matrix.member = { from = "affected", when.item.package = "other" }, run = "make" }'
    plan = Monorepo(tmp_path, FILES, more_rules=rules).plan({manifest: "[broken"})
    assert affected_in(plan) == ALL
    assert plan["jobs"]["one"]["matrix"] == [{"member": "crates/other"}]


def test_a_job_over_the_members_has_a_row_even_with_no_manifest_at_all(tmp_path):
    plan = Monorepo(tmp_path, {}).plan({"a.rs": ""})
    assert affected_in(plan) == {"."}
    assert "Cargo.toml" in plan["warnings"][0]


def test_written_components_add_to_those_that_are_found(tmp_path):
    rules = """
    components."crates/base".paths = ["schema/**"]
    components."crates/other".needs = ["crates/app"]
    components.site = { paths = ["www/**"], needs = ["crates/other"] }
    """
    repo = Monorepo(tmp_path, FILES, more_rules=rules)
    assert repo.affected({"schema/a.json": ""}) == {"crates/base", "crates/app", "crates/other", "site"}
    assert repo.affected({"crates/other/a.rs": ""}) == {"crates/other", "site"}


@pytest.mark.parametrize("name", ["crates/bse", "crates/moved", "base", "crate/base"])
def test_an_entry_that_has_lost_its_member_affects_everything(tmp_path, name):
    repo = Monorepo(tmp_path, FILES, more_rules=f'components."{name}".paths = ["schema/**"]')
    plan = repo.plan({"schema/a.json": ""})
    assert affected_in(plan) >= ALL
    assert "no member has this folder" in plan["warnings"][0]


@pytest.mark.parametrize("outer", ["apps/desk", "apps/desk/rust"])
def test_a_workspace_inside_a_member_keeps_the_files_that_serve_all_its_members(tmp_path, outer):
    def inside(files):
        return {f"apps/desk/rust/{path}": text for path, text in files.items()}

    sources = f'[{{ folders = ["{outer}", "web"] }}, {{ workspace = "cargo", root = "apps/desk/rust" }}]'
    repo = Monorepo(tmp_path, inside(FILES) | {"web/a.js": ""}, sources)
    assert repo.affected(inside(lock(leaf="1.0.1"))) == {outer, *inside({"crates/app": "", "crates/base": ""})}
    assert repo.affected(inside({"crates/other/a.rs": ""})) == {outer, "apps/desk/rust/crates/other"}
    assert repo.affected(inside({"rust-toolchain.toml": ""})) == {outer, *inside(dict.fromkeys(ALL))}
    text = " ".join(repo.cli("explain", "apps/desk/rust/crates/kit", "--base", "main").stdout.split())
    assert "rust-toolchain.toml serves all of the workspace that holds apps/desk/rust/crates/kit" in text


def test_any_folder_can_be_a_member(tmp_path):
    folders = {"keys": "./keys", "a b,c": "a%20b%2Cc", "c++": "c++", "(x)|$": "(x)|$", "!é": "!é"}
    files = {"Cargo.toml": f"[workspace]\nmembers = {json.dumps(list(folders), ensure_ascii=False)}\n"}
    for number, folder in enumerate(folders):
        files[f"{folder}/Cargo.toml"] = f'[package]\nname = "p{number}"\n'
    repo = Monorepo(tmp_path, files)
    for folder, name in folders.items():
        assert repo.affected({f"{folder}/src/lib.rs": ""}) == {name}


def test_explain_shows_the_manifest_line_and_the_locked_package(repo):
    text = " ".join(repo.cli("explain", "crates/app", "--changed", "crates/base/a.rs").stdout.split())
    assert "crates/app needs crates/base (crates/app/Cargo.toml, line 5)" in text
    text = " ".join(repo.cli("explain", "crates/base", "--changed", "crates/kit/a.rs").stdout.split())
    assert "crates/base needs crates/kit for its own tests or tools (crates/base/Cargo.toml, line 7)" in text

    repo.branch(lock(leaf="1.0.1"))
    for subject in ("crates/app", "crates/base", "Cargo.lock"):
        text = " ".join(repo.cli("explain", subject, "--base", "main").stdout.split())
        assert re.search("now uses leaf 1.0.1 .*in place of leaf 1.0.0", text)


def test_explain_names_each_of_the_files_that_are_judged_together(tmp_path):
    module = "module x.test/{}\ngo 1.22\nrequire x.test/leaf {}\n".format
    files = {f"{name}/go.mod": module(name, "v1.0.0") for name in "abc"} | {"go.work": "use ./a\nuse ./b\nuse ./c"}
    repo = Monorepo(tmp_path, files, '"go"')
    repo.branch({"a/go.mod": files["a/go.mod"] + "// A comment.", "b/go.mod": module("b", "v1.1.0")})
    text = " ".join(repo.cli("explain", "c", "--base", "main").stdout.split())
    assert "now uses x.test/leaf v1.1.0 (a/go.mod or b/go.mod)" in text
    text = " ".join(repo.cli("explain", "b/go.mod", "--base", "main").stdout.split())
    assert "c uses the workspace's versions" in text


def test_explain_shows_the_way_to_each_row_of_a_job(tmp_path):
    repo = Monorepo(tmp_path, FILES, more_rules='jobs.each = { matrix.member = "affected", run = "make" }')
    text = " ".join(repo.cli("explain", "each", "--changed", "crates/base/a.rs").stdout.split())
    assert text.count("crates/base/a.rs is in the component crates/base") == 1
    assert "crates/app needs crates/base (crates/app/Cargo.toml, line 5)" in text


def test_mermaid_draws_the_affected_members(repo):
    drawing = repo.cli("plan", "--changed", "crates/base/a.rs", "--format", "mermaid").stdout
    assert 'component_0["crates/base"]:::changed' in drawing
    assert 'component_1["crates/app"]:::run' in drawing
    assert "component_0 --> component_1" in drawing
    assert "crates/other" not in drawing


@pytest.mark.parametrize(("pattern", "is_warned"), [("**/*.md", True), ("**/NOTES.md", False), ("*.md", False)])
def test_check_warns_of_a_broad_ignore_pattern_inside_a_member(tmp_path, pattern, is_warned):
    repo = Monorepo(tmp_path, FILES | {"crates/app/NOTES.md": ""}, more_rules=f'ignore = ["{pattern}"]')
    assert ("ignores crates/app/NOTES.md" in repo.cli("check").stdout) == is_warned


def test_a_passed_row_runs_again_when_a_dev_dependency_or_the_lock_changes(tmp_path, github):
    pack = """
    format = 2
    discover = "cargo"
    skip_passed = true
    jobs.test = { matrix.member = "affected", run = "make test" }
    """
    project = Project(tmp_path, github, pack, FILES)

    def members(files):
        run = project.push_to_pull_request(files).finish()
        return {row["member"] for row in run.plan["jobs"]["test"]["matrix"]}

    assert members({"crates/base/src/lib.rs": "// 1"}) == {"crates/base", "crates/app"}
    assert members({"crates/kit/src/lib.rs": "// 2"}) == {"crates/base", "crates/kit"}
    assert members(lock(leaf="1.0.1")) >= {"crates/base", "crates/app"}


def closure(usage, part):
    reached = {}
    waiting = list(usage.users[part])
    for name in waiting:
        if name not in reached:
            reached[name] = usage.items.get(name)
            waiting += reached[name].uses if reached[name] else ()
    return set(usage.users[part]), reached


@pytest.mark.parametrize("seed", range(5))
def test_a_user_changes_exactly_if_its_closure_does(seed):
    chance = random.Random(seed)
    names = list("abcdefgh")

    def some_names():
        return frozenset(chance.sample(names, chance.randrange(3)))

    for _ in range(100):
        items = {name: Item(content=0, uses=some_names()) for name in names}
        users = {Part(name): some_names() for name in "xyz"}
        edited = {chance.choice(names): Item(content=chance.randrange(2), uses=some_names())}
        head_items = {name: item for name, item in (items | edited).items() if chance.random() > 0.05}
        base = Usage(items=items, users=users)
        head = Usage(items=head_items, users=users | {Part("x"): some_names()})
        assert set(changed_users(base, head)) == {part for part in users if closure(base, part) != closure(head, part)}


@pytest.mark.parametrize(("member", "neighbour"), [("crates/kit", "crates/base"), ("crates/base", "crates/kit")])
def test_a_replaced_member_takes_its_links_with_it(tmp_path, member, neighbour):
    repo = Monorepo(tmp_path, FILES, more_rules=f"""replace = ['components."{member}"']""")
    assert repo.affected_by_paths(f"{member}/a.rs") == ALL - {member}
    assert member not in repo.cli("explain", neighbour).stdout
