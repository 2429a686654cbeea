"""`pin` and `prune` as processes, against servers on loopback."""

import json
from urllib.parse import quote

import pytest
from support.github import ago, error
from support.running import cli, write
from support.servers import DROP

REPO = "acme/wheels"


def wheel(version, tags="cp312-cp312-manylinux_2_28_x86_64", name="jax_rocm7_plugin"):
    return f"{name}-{version}-{tags}.whl"


def publish(site, style, files, yanked=()):
    """Returns the URL to give to --index."""
    if style == "pep691":
        listed = [{"filename": name, "url": name, "yanked": name in yanked and "broken"} for name in files]
        site.pages["/simple/jax-rocm7-plugin/"] = json.dumps({"meta": {"api-version": "1.1"}, "files": listed})
        return f"{site.url}/simple/"
    page = "<html>" + "".join(
        f'<a href="../{quote(n)}#sha256=0"{" data-yanked" * (n in yanked)}>{n}</a>' for n in files
    )
    path, index = {
        "pep503": ("/simple/jax-rocm7-plugin/", "/simple"),
        "flat": ("/a/index.html",) * 2,
        "folder": ("/a/",) * 2,
    }[style]
    site.pages[path] = page
    return site.url + index


def pin(index, rocm, python="3.12", status=0, package="JAX_rocm7.plugin", **options):
    done = cli("pin", package, "--index", index, "--rocm-version", rocm, "--python", python, status=status, **options)
    assert not (status and done.stdout)
    return done.stderr if status else done.stdout.strip()


@pytest.mark.parametrize("style", ["pep503", "pep691", "flat", "folder"])
def test_the_newest_final_wheel_for_exactly_that_rocm(site, style):
    yanked = wheel("0.12.0+rocm7.1.0rc3")
    files = [
        wheel("0.9.0+rocm7.1.0rc3"),
        wheel("0.10.0+rocm7.1.0rc3"),
        wheel("0.11.0rc1+rocm7.1.0rc3"),
        yanked,
        wheel("0.13.0+rocm7.1.0rc30"),
        wheel("0.14.0+rocm7.1.0rc3", "cp312-cp312-win_amd64"),
        wheel("0.15.0+rocm7.1.0rc3", "cp311-cp311-linux_x86_64"),
        wheel("0.16.0+rocm7.1.0rc3", name="jax_rocm7_plugin_extra"),
        "jax_rocm7_plugin-0.17.0+rocm7.1.0rc3.tar.gz",
        "not-a-wheel.whl",
    ]
    index = publish(site, style, files, [yanked])
    assert pin(index, "7.1.0rc3") == "0.10.0+rocm7.1.0rc3"
    assert pin(index, "7.1.0rc30") == "0.13.0+rocm7.1.0rc30"
    assert "Nearest on offer: 7.1.0rc3, 7.1.0rc30" in pin(index, "7.1.0", status=1)


@pytest.mark.parametrize(
    ("tags", "fits"),
    [
        ("cp313-cp313t-linux_x86_64", {"3.13t"}),
        ("cp313-cp313-linux_x86_64", {"3.13"}),
        ("cp310-abi3-manylinux2014_x86_64", {"3.13"}),
        ("py3-none-manylinux_2_28_x86_64", {"3.13", "3.13t"}),
        ("py3-none-any", {"3.13", "3.13t"}),
    ],
)
def test_free_threaded_and_pure_wheels(site, tags, fits):
    index = publish(site, "flat", [wheel("1.0+rocm7.0.0", tags)])
    for python in ("3.13", "3.13t"):
        expected = "1.0+rocm7.0.0" if python in fits else "another Python or platform"
        assert expected in pin(index, "7.0.0", python, status=int(python not in fits))


def test_dev_builds_and_requires_python(site):
    index = publish(site, "flat", [wheel("2.9.0a0+devrocm7.1.0.dev0.abc123")])
    site.pages["/a/index.html"] += (
        f'<a data-requires-python="&gt;=3.13" href="{wheel("3.0+rocm7.1.0.dev0.abc123")}">x</a>'
    )
    assert pin(index, "7.1.0.dev0+abc123") == "2.9.0a0+devrocm7.1.0.dev0.abc123"


def test_a_dev_builds_commit_may_follow_a_hyphen(site):
    index = publish(site, "flat", [wheel("2.9+devrocm7.1.0.dev0-89553ce"), wheel("3+devrocm7.1.0.dev0-abcdef1")])
    assert pin(index, "7.1.0.dev0+89553ce") == "2.9+devrocm7.1.0.dev0.89553ce"
    assert pin(index, "7.1.0.dev0+abcdef1") == "3+devrocm7.1.0.dev0.abcdef1"


def test_the_nearest_versions_are_the_neighbours(site):
    index = publish(site, "flat", [wheel(f"1+rocm7.1.0a2026{day}") for day in ("0122", "0522", "0821", "0823", "1122")])
    assert "Nearest on offer: 7.1.0a20260821, 7.1.0a20260823, " in pin(index, "7.1.0a20260822", status=1)


def test_a_wholly_yanked_project_is_not_an_unreachable_index(site):
    files = [wheel("1+rocm7.0.0")]
    assert "no ROCm build" in pin(publish(site, "pep503", files, yanked=files), "7.0.0", status=1)


def test_a_channel_is_looked_up_in_the_pack(site):
    write("pack/pack.toml", f'extends = "therock"\nper_run.nightly_host = {{ url = "{site.url}" }}')
    site.pages["/whl-multi-arch/torch/"] = f'<a href="{wheel("2.9+rocm7.0.0", name="torch")}">x</a>'
    assert pin("nightly", "7.0.0", package="torch", env={"CONTROL_PLANE_RULES": "pack"}) == "2.9+rocm7.0.0"


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (None, "answered 404"),
        (DROP, "cannot be reached"),
        ("plain text", "not a package index"),
        ('{"files": 3}', "malformed"),
        ("<html>", "no ROCm build"),
    ],
)
def test_an_unusable_index_is_exit_1(site, page, message):
    site.pages["/a/index.html"] = page
    assert message in pin(f"{site.url}/a/index.html", "7.0.0", status=1)


def test_bad_input_is_exit_2_and_asks_nobody(site):
    assert "--rocm-version 'latest'" in pin(site.url, "latest", status=2)
    assert "--python" in pin(site.url, "7.0.0", "three", status=2)
    assert "not a package name" in pin(site.url, "7.0.0", package="../x", status=2)
    assert "--index: unknown" in pin("nighly", "7.0.0", status=2)
    assert site.requests == []


def release(repo, tag, days, assets=(), **more):
    """An asset is a wheel's age in days, or its name, its age and any other fields."""
    made = {"id": len(repo.releases) + 1, "tag_name": tag, "created_at": ago(days=900), "published_at": ago(days=days)}
    files = []
    for number, asset in enumerate(assets):
        name, age, *fields = asset if isinstance(asset, tuple) else (f"{asset}.whl", asset)
        file = {"id": 1000 * made["id"] + number, "name": name, "size": 9, "created_at": ago(days=age)}
        files.append(file | {"updated_at": file["created_at"]} | dict(*fields))
    repo.releases.append(made | {"assets": files} | more)


def dated(number):
    return f"te-rocm-wheels-2026-01-01-{number:012x}"


def prune(github, *arguments, status=0):
    github.requests.clear()
    return cli("prune", "--repo", REPO, *arguments, env=github.env, status=status)


def test_prune_reads_every_page_and_deletes_only_the_packs_old_things(github):
    repo = github.repos[REPO]
    strangers = [f"v1.{n}" for n in range(105)] + ["te-rocm-wheels-docs", dated(1) + "-keep"]
    for tag in strangers:
        release(repo, tag, 400, [400])
    release(repo, "te-rocm-wheels", 400, [*[20] * 101, 22, 300])
    for number, days in enumerate([1, 20, 22]):
        release(repo, dated(number), days)
    release(repo, dated(9), 400, draft=True)
    assert len(json.loads(prune(github, "--format", "json").stdout)["steps"]) == 3
    assert github.writes == []
    prune(github, "--apply")
    assert [r["tag_name"] for r in repo.releases] == [*strangers, "te-rocm-wheels", dated(0), dated(1), dated(9)]
    assert sum(len(r["assets"]) for r in repo.releases) == len(strangers) + 101
    assert "Nothing to do." in prune(github, "--apply").stdout
    assert github.writes == []


def test_when_everything_is_old_the_newest_of_each_stays(github):
    repo = github.repos[REPO]
    release(repo, "te-rocm-wheels", 400, [90, 30, 60])
    for number, days in enumerate([90, 30, 60]):
        release(repo, dated(number), days)
    prune(github, "--apply")
    assert [(r["tag_name"], [a["name"] for a in r["assets"]]) for r in repo.releases] == [
        ("te-rocm-wheels", ["30.whl"]),
        (dated(1), []),
    ]


def left(github):
    return {r["tag_name"]: [asset["name"] for asset in r["assets"]] for r in github.repos[REPO].releases}


@pytest.mark.parametrize(
    ("newer", "stays"),
    [
        (("30.whl.sha256", 30), False),
        (("SHA256SUMS", 30), False),
        (("30.whl.asc", 30), False),
        (("index.html", 1), True),
        (("empty.whl", 30, {"size": 0}), False),
        (("broken.whl", 30, {"state": "open"}), False),
        (("logs.tar.gz", 30), True),
    ],
)
def test_no_other_file_takes_the_place_of_the_last_wheel(github, newer, stays):
    repo, (name, age, *_) = github.repos[REPO], newer
    release(repo, "te-rocm-wheels", 400, [90, ("90.whl.sha256", 90), 60, ("60.whl.sha256", 60), newer])
    for number, (days, assets) in enumerate([(90, [90]), (60, [60]), (age, [newer]), (25, [])]):
        release(repo, dated(number), days, assets)
    prune(github, "--apply")
    expected = {"te-rocm-wheels": ["60.whl", "60.whl.sha256", *[name] * stays], dated(1): ["60.whl"]}
    assert left(github) == expected | ({dated(2): [name]} if stays else {})


def test_every_wheel_of_the_newest_build_stays(github):
    last = [wheel("2.0", name="te"), wheel("2.0", name="te_jax"), wheel("2.0", "cp313-cp313-linux_x86_64", "te")]
    release(github.repos[REPO], "te-rocm-wheels", 400, [(wheel("1.0", name="te"), 60), *((name, 30) for name in last)])
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": last}


@pytest.mark.parametrize("gap", [0.01, 10])
@pytest.mark.parametrize(
    ("older", "last", "other"),
    [
        ("app-0.9-linux.tar.gz", "app-1.0-linux.tar.gz", "logs.tar.gz"),
        ("app-0.9.tar.gz", "app.tar.gz", "checksums.tar.gz"),
        ("app-v1.0.0-rc.1.tar.gz", "app-v1.0.0.tar.gz", "sbom.json.gz"),
        ("app-linux-deadbee", "app-linux-12ab34c", "NOTES"),
        ("app-20260101T0300Z.zip", "app-20260102T0300Z.zip", "test-logs.zip"),
        ("app-2026-01-01-linux.tar.gz", "app-2026-01-02-linux.tar.gz", "app-2026-01-02-macos.tar.gz"),
        ("app-build7-x86_64.zip", "app-build8-x86_64.zip", "app-build8-x86.zip"),
        ("sdk-gfx942-7.1.0a20260101.tgz", "sdk-gfx942-7.2.0.dev0+g12ab34c.tgz", "sdk-gfx950-7.2.0.tgz"),
        (wheel("0.9rc1+abc", name="core"), wheel("1.0", name="core"), wheel("0.3", name="plugin")),
        (wheel("1-1.mi355"), wheel("2-2.mi355"), wheel("2-2.mi300")),
        (wheel("1"), wheel("2"), wheel("3", "cp313-cp313-win_amd64")),
    ],
)
def test_only_a_later_build_of_the_same_thing_takes_the_place_of_a_build(github, older, last, other, gap):
    assets = [(older, 60), (last, 40), (other, 40 - gap)]
    release(github.repos[REPO], "te-rocm-wheels", 400, assets)
    for number, asset in enumerate(assets):
        release(github.repos[REPO], dated(number), asset[1], [asset])
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": [last, other], dated(1): [last], dated(2): [other]}


def test_files_that_differ_in_a_number_and_arrive_together_are_one_build(github):
    last = ["app-ubuntu-22.04.deb", "app-ubuntu-24.04.deb", wheel("2+cpu"), wheel("2+rocm7")]
    assets = [("app-ubuntu-20.04.deb", 60), (wheel("1"), 40), *((name, 40 - n / 100) for n, name in enumerate(last))]
    release(github.repos[REPO], "te-rocm-wheels", 400, assets)
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": last}


@pytest.mark.parametrize("upload", [1, 30])
def test_a_dated_release_with_a_late_upload_stays_and_displaces_no_later_one(github, upload):
    for number, (days, age) in enumerate([(60, 60), (50, upload), (40, 40)]):
        release(github.repos[REPO], dated(number), days, [(wheel(number), age)])
    prune(github, "--apply")
    assert list(left(github)) == [dated(1), dated(2)]


@pytest.mark.parametrize("order", [1, -1])
def test_where_tables_overlap_the_longest_age_holds_and_each_keeps_its_newest(github, order):
    tables = [
        'retention.short = { rolling_tag = "n", dated_tags = "n-.*", days = 21 }',
        'retention.long = { rolling_tag = "n", dated_tags = "n-lts-.*", days = 365 }',
    ]
    write("pack/pack.toml", "\n".join(['extends = "therock"', *tables[::order]]))
    release(github.repos[REPO], "n", 500, [400, 100, 1])
    for tag, days in {"n-lts-1": 400, "n-lts-2": 100, "n-lts-3": 30, "n-1": 90, "n-2": 60}.items():
        release(github.repos[REPO], tag, days, [days])
    prune(github, "--apply", "--rules", "pack")
    assert left(github) == {"n": ["100.whl", "1.whl"], "n-lts-2": ["100.whl"], "n-lts-3": ["30.whl"], "n-2": ["60.whl"]}


def test_prune_follows_a_renamed_repository(github):
    release(github.repos["other/name"], "te-rocm-wheels", 400, [1, 30])
    github.renamed[REPO] = "other/name"
    assert "done: " in prune(github, "--apply").stdout
    assert [asset["name"] for asset in github.repos["other/name"].releases[0]["assets"]] == ["1.whl"]


@pytest.mark.parametrize(
    ("status", "where"), [(302, "here"), (303, "here"), (304, ""), (307, ""), (307, "here"), (308, "elsewhere")]
)
def test_a_redirect_that_leads_nowhere_is_not_done(github, site, status, where):
    release(github.repos[REPO], "te-rocm-wheels", 400, [1, 30])
    server = {"here": github.url, "elsewhere": site.url}.get(where)

    def redirect(_, method, path):
        return (status, {"Location": server + path} if server else {}, b"") if method == "DELETE" else None

    github.before = redirect
    done = prune(github, "--apply", status=1)
    assert done.stdout.startswith("failed: ")
    assert f"answered {status}" in done.stderr
    assert site.requests == []


def test_no_table_deletes_any_tables_rolling_release(github):
    table = 'retention.all = { rolling_tag = "te-all", dated_tags = "te-.*", days = 1 }'
    write("pack/pack.toml", f'extends = "therock"\n{table}')
    for tag, days in (("te-rocm-wheels", 400), ("te-all", 400), ("te-old", 300), ("te-new", 200)):
        release(github.repos[REPO], tag, days)
    prune(github, "--apply", "--rules", "pack")
    assert [r["tag_name"] for r in github.repos[REPO].releases] == ["te-rocm-wheels", "te-all", "te-new"]


def test_prune_tells_what_is_gone_from_what_it_may_not_delete(github):
    release(github.repos[REPO], "te-rocm-wheels", 400, [1, 30, 60])
    github.before = lambda _, method, path: error(404, "Not Found") if method == "DELETE" else None
    assert "contents: write" in prune(github, "--apply", status=1).stderr
    assert len(github.writes) == 1
    github.before, github.after = lambda *_: None, github.before
    assert prune(github, "--apply").stdout.count("done: ") == 2


def test_prune_deletes_nothing_if_a_page_cannot_be_read(github):
    for number in range(101):
        release(github.repos[REPO], dated(number), 30 + number)
    github.before = lambda number, *_: error(500, "down") if number > 1 else None
    prune(github, "--apply", status=1)
    assert github.writes == []
