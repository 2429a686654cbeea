"""Writing packs: the engine on projects other than TheRock, `extends`, and mistakes caught at load."""

import pytest
from support.running import RULES, column, plan, running, write

from control_plane import InputError, load_rules

GROUP = '[jobs.a]\nkeys = ["sha"]\n'


def pack(text, folder="pack"):
    write(f"{folder}/pack.toml", text)
    return load_rules(folder)


def test_the_smallest_pack():
    result = plan(rules=pack(GROUP))
    assert (result.jobs["a"].reason, len(result.jobs["a"].matrix), result.warnings) == ("always runs", 1, [])


def test_substitution_is_plain_and_urls_encode_each_part_once():
    rules = pack("""
        [inputs.name]
        [per_run]
        base = { url = "https://example.com/{name}" }
        file = { url = "{base}/{name}.tgz" }
        literal = "{name} {name.upper} {0} {}"
        [jobs.a]
        keys = ["file", "literal"]
    """)
    assert plan(rules=rules, name="a+b {sha}%").jobs["a"].matrix == [
        {
            "file": "https://example.com/a%2Bb%20%7Bsha%7D%25/a%2Bb%20%7Bsha%7D%25.tgz",
            "literal": "a+b {sha}% {name.upper} {0} {}",
        }
    ]


def test_path_sets_count_as_changed_when_the_diff_is_unknown():
    rules = pack(f"""
        paths.sets.site = ["docs/*"]
        {GROUP}decide = [{{ action = "run", when = {{ changed = "site" }} }}, {{ action = "off" }}]
    """)
    assert [running(plan(rules=rules, paths=paths)) for paths in (["docs/a"], ["src/a"], None)] == [{"a"}, set(), {"a"}]


def test_a_pull_reaches_through_every_producer_that_is_off_but_stops_at_a_forbidden_one():
    rules = pack("""
        [labels]
        go = {}
        stop = {}
        [jobs]
        a = { keys = ["sha"], decide = [{ action = "forbid", when = { labels = "stop" } }, { action = "off" }] }
        b = { keys = ["sha"], needs = ["a"], decide = [{ action = "off" }] }
        c = { keys = ["sha"], needs = ["b"], decide = [{ action = "require", when = { labels = "go" } }] }
    """)
    assert running(plan(rules=rules)) == set()
    assert running(plan("go", rules=rules)) == {"a", "b", "c"}
    stopped = plan("go", "stop", rules=rules)
    assert running(stopped) == set()
    assert "c is on but cannot run" in stopped.warnings[0]
    assert stopped.jobs["c"].reason == "b is skipped: a is skipped: label stop"


def test_any_pack_can_reuse_stages_and_prune():
    rules = pack("""
        pruning = "apply"
        reuse.mode = "apply"
        stages = { core = {}, app = { needs = ["core"] } }
        paths.owners = [{ paths = ["app/*"], affects = ["stage:app"] }, { paths = ["lint/*"], affects = ["lint"] }]
        jobs.build = { per = "stage", keys = ["stage"] }
        jobs.lint = { keys = ["sha"] }
    """)
    result = plan(rules=rules, paths=["app/main.c"], facts={"assume_baseline": True})
    assert (column(result.jobs["build"], "stage"), running(result)) == (["app"], {"build"})
    assert running(plan(rules=rules, paths=["lint/x"])) == {"lint"}


def test_extends_merges_tables_and_splices_lists():
    rules = pack("""
        extends = "therock"
        inputs.build_pytorch.default = false
        paths.ignore = ["...", "notes/*"]
        per_run.test_type = [{ why = "ours", when = { event = "push" }, value = "full" }, "..."]
        per_run.nightly_host = { url = "https://mirror.example.com" }
        targets.gfx950.tier = "presubmit"
        [jobs.build_jax.lines."0.12.0"]
        consumes = { rocm_package_find_links_url = "rocm_packages" }
    """)
    result = plan(rules=rules, build_jax=True)
    assert "build_pytorch" not in running(result)
    assert "gfx950-dcgpu" in result.targets["linux"]
    assert column(result.jobs["test_jax"], "jax_version") == ["0.11.1", "0.12.0"]
    assert running(plan(rules=rules, paths=["notes/a", "README.md"])) == set()
    assert [plan(rules=rules, event=e).outputs["test_type"] for e in ("push", "schedule")] == ["full", "comprehensive"]
    nightly = plan(rules=rules, build_jax=True, release_type="nightly").jobs["build_jax"]
    assert nightly.matrix[0]["index_url"] == "https://mirror.example.com/v2/multiarch/"


def test_a_pack_extends_a_folder_beside_it():
    pack(GROUP, "base")
    assert list(pack('extends = "../base"\n[jobs.b]\nkeys = ["sha"]', "child").jobs) == ["a", "b"]


def test_the_rocm_libraries_pack_plans_as_that_caller():
    result = plan(rules=load_rules("rocm-libraries"), paths=["README.md"])
    caller = {"repository": "ROCm/rocm-libraries"}
    same = plan(paths=["README.md"], external_repo=caller, therock_repository="ROCm/TheRock", facts=caller)
    assert result.fingerprint == same.fingerprint
    assert list(load_rules("rocm-libraries").jobs) == list(RULES.jobs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[jobs", "not valid TOML"),
        ("", "no job group"),
        ("format = 3\n" + GROUP, r"pack.toml:1: format"),
        (GROUP + 'neds = ["b"]', r"pack.toml:3: jobs.a.neds: unknown key; did you mean 'needs'"),
        (GROUP + '[[skip]]\nwhen = { evnt = "push" }', r"pack.toml:3: skip\[0\]: unknown fact 'evnt'.*'event'"),
        (GROUP + '[[skip]]\nwhen = { event = "psh" }', "did you mean 'push'"),
        (GROUP + '[labels.fast]\n[[skip]]\nwhen = { labels = "fasst" }', "did you mean 'fast'"),
        (GROUP + '[[skip]]\nwhen = { platform = "linux" }', "per platform"),
        (GROUP + "[[skip]]\nwhen = { sha = 3.10 }", "quote versions"),
        (GROUP + 'needs = ["b"]', "unknown job group 'b'"),
        (GROUP + 'needs = ["b"]\n[jobs.b]\nkeys = ["sha"]\nneeds = ["a"]', "a cycle"),
        (GROUP + '[per_run]\nx = "{y}"\ny = "{x}"', "a cycle"),
        (GROUP + '[per_run]\nx = [{ when = { fork = true }, value = "a" }]', "last entry is the default"),
        (GROUP + '[per_run]\nevent = "x"', "another fact has this name"),
        ('[jobs.a]\nkeys = ["u"]\nconsumes = { u = "nothing" }', "no job group produces"),
        ('[jobs.plan]\nkeys = ["sha"]', "another output has this name"),
        ('[jobs."a=b"]\nkeys = ["sha"]', "use a name"),
        (GROUP + "[targets.x]\nrunner = 1", "unknown key 'runner'"),
        (GROUP + '[[paths.owners]]\npaths = ["a"]\naffects = ["b"]', "unknown stage or job group"),
        ('extends = "."', "loops"),
        ('extends = "theroc"', "did you mean 'therock'"),
        ("x = " + "[" * 200 + "]" * 200, "nested more than"),
    ],
)
def test_a_mistake_fails_at_load_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        pack(text)


def test_two_files_cannot_disagree():
    write("pack/more.toml", GROUP)
    with pytest.raises(InputError, match=r"jobs\.a\.keys is also set in another file"):
        pack(GROUP)
