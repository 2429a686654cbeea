"""`pin` and `prune` as processes, against servers on loopback."""

import datetime
import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.github import ago, error
from support.running import cli, write
from support.servers import DROP

from control_plane.maintenance.releases.retention import Asset, old_assets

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


def test_a_wheel_for_another_processor_is_not_pinned(site):
    files = [wheel("0.9+rocm7.1.0"), wheel("1.0+rocm7.1.0", "cp312-cp312-manylinux_2_28_aarch64")]
    assert pin(publish(site, "flat", files), "7.1.0") == "0.9+rocm7.1.0"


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


@pytest.mark.parametrize(
    ("in_name", "rocm", "pinned"),
    [
        ("2.13.0+git5d41f0aa.devrocm7.1.0.dev0.89553ce", "7.1.0.dev0+89553ce", ""),
        (
            "2.13.0+git5d41f0aa.devrocm7.1.0.dev0-89553ce",
            "7.1.0.dev0+89553ce",
            "2.13.0+git5d41f0aa.devrocm7.1.0.dev0.89553ce",
        ),
        ("3.5.1+gitbfeb0668.rocm7.1.0", "7.1.0", ""),
        ("2.8.0+rocm7.1.0.git245bf6ed", "7.1.0", ""),
        ("2.9+rocm7.1.0a20260801-bkc.20260822", "7.1.0a20260801+bkc.20260822", "2.9+rocm7.1.0a20260801.bkc.20260822"),
        ("2.9+rocm7.1.0-20260822", "7.1.0", "2.9+rocm7.1.0"),  # That is a build tag.
    ],
)
def test_a_local_version_may_hold_more_than_the_rocm_version(site, in_name, rocm, pinned):
    others = ["9+git5d41f0aa.rocm7.1.0.1", "9+git5d41f0aa.devrocm7.1.0.dev0.abcdef1", "9+norocm7.1.0"]
    index = publish(site, "flat", [wheel(version) for version in (in_name, *others)])
    assert pin(index, rocm) == (pinned or in_name)


def test_the_nearest_versions_are_the_neighbours(site):
    index = publish(site, "flat", [wheel(f"1+rocm7.1.0a2026{day}") for day in ("0122", "0522", "0821", "0823", "1122")])
    assert "Nearest on offer: 7.1.0a20260821, 7.1.0a20260823, " in pin(index, "7.1.0a20260822", status=1)


def test_a_wholly_yanked_project_is_not_an_unreachable_index(site):
    files = [wheel("1+rocm7.0.0")]
    assert "no ROCm build" in pin(publish(site, "pep503", files, yanked=files), "7.0.0", status=1)


def test_a_channel_is_looked_up_in_the_pack(site):
    write("pack/pack.toml", f'format = 2\nextends = "therock"\nrelease_types.nightly.packages = "{site.url}/whl/"')
    site.pages["/whl/torch/"] = f'<a href="{wheel("2.9+rocm7.0.0", name="torch")}">x</a>'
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
    ("newer", "stays_in"),
    [
        (("30.whl.sha256", 30), ["rolling"]),
        (("SHA256SUMS", 30), ["rolling"]),
        (("30.whl.asc", 30), ["rolling"]),
        (("index.html", 1), ["rolling", "dated"]),
        (("empty.whl", 30, {"size": 0}), []),
        (("broken.whl", 30, {"state": "open"}), []),
        (("logs.tar.gz", 30), ["rolling", "dated"]),
    ],
)
def test_no_other_file_takes_the_place_of_the_last_wheel(github, newer, stays_in):
    repo, (name, age, *_) = github.repos[REPO], newer
    release(repo, "te-rocm-wheels", 400, [90, ("90.whl.sha256", 90), 60, ("60.whl.sha256", 60), newer])
    for number, (days, assets) in enumerate([(90, [90]), (60, [60]), (age, [newer]), (25, [])]):
        release(repo, dated(number), days, assets)
    prune(github, "--apply")
    expected = {"te-rocm-wheels": ["60.whl", "60.whl.sha256"], dated(1): ["60.whl"]}
    if "rolling" in stays_in:
        expected["te-rocm-wheels"].append(name)
    if "dated" in stays_in:
        expected[dated(2)] = [name]
    assert left(github) == expected


@pytest.mark.parametrize("name", ["latest-mac.yml", "appcast.xml", "SHA256SUMS", "index.html", "latest.json.sig"])
def test_the_file_that_points_to_the_last_build_stays(github, name):
    old = [("app-1.0-mac.zip", 60), ("app-1.0-mac.zip.sig", 60), ("notes-1.0.md", 60)]
    last = [("app-1.1-mac.zip", 30), ("notes-1.1.md", 30), (name, 30)]
    release(github.repos[REPO], "te-rocm-wheels", 400, old + last)
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": [name for name, _ in last]}


def test_a_build_that_a_pointer_may_name_stays_beside_a_newer_one(github):
    stable = [("app-1.1-mac.zip", 40.01), ("app-1.1-mac.zip.sha256", 40), ("latest-mac.yml", 40)]
    beta = [("app-1.2-beta.2-mac.zip", 1), ("beta-mac.yml", 1)]
    gone = [("app-1.0-mac.zip", 60), ("app-1.2-beta.1-mac.zip", 30)]
    release(github.repos[REPO], "te-rocm-wheels", 400, gone + stable + beta)
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": [name for name, _ in stable + beta]}


def test_a_pointer_that_came_days_after_its_build_keeps_it(github):
    kept = [("app-1.1-mac.zip", 45), ("latest-mac.yml", 40), ("app-1.2-beta.2-mac.zip", 1)]
    release(github.repos[REPO], "te-rocm-wheels", 400, [("app-1.0-mac.zip", 60), *kept])
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": [name for name, _ in kept]}


@pytest.mark.parametrize("name", [wheel("{}+rocm7.2"), "app-v{}.tar.gz", "app-py3.12-{}.zip"])
def test_a_backport_does_not_take_the_place_of_the_highest_version(github, name):
    assets = [(name.format(version), age) for version, age in [("1.9.0", 60), ("1.10.0", 50), ("1.9.1", 40)]]
    release(github.repos[REPO], "te-rocm-wheels", 400, assets)
    for number, asset in enumerate(assets):
        release(github.repos[REPO], dated(number), asset[1], [asset])
    prune(github, "--apply")
    highest, backport = name.format("1.10.0"), name.format("1.9.1")
    assert left(github) == {"te-rocm-wheels": [highest, backport], dated(1): [highest], dated(2): [backport]}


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
        (wheel("0.9rc1+g12ab34c.d20260101", name="core"), wheel("1.0", name="core"), wheel("0.3", name="plugin")),
        (wheel("0.3.0+rocm7.2"), wheel("0.4.0+rocm7.2"), wheel("0.5.0+cu129")),
        (wheel("1+rocm7.1.0a20260101"), wheel("2+git5d41f0aa.rocm7.1.1"), wheel("2+rocm7.2.0")),
        (wheel("1+devrocm7.1.0.dev0.89553ce"), wheel("1+devrocm7.1.0.dev0.4b7e5b7"), wheel("2")),
        (wheel("1+cpu"), wheel("2+cpu"), wheel("3")),
        ("app-1.0+rocm7.1.tar.gz", "app-1.1+rocm7.1.tar.gz", "app-1.2+rocm7.2.tar.gz"),
        ("app-1.0-py3.11.zip", "app-v1.1-py3.11.zip", "app-v1.1-py3.12.zip"),
        ("app_1.0_ubuntu-22.04.deb", "app_1.1_ubuntu-22.04.deb", "app_1.2_ubuntu-24.04.deb"),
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
    last = ["app-mint-21.deb", "app-mint-22.deb", wheel("2+1"), wheel("2+2")]
    assets = [("app-mint-20.deb", 60), (wheel("1"), 40), *((name, 40 - n / 100) for n, name in enumerate(last))]
    release(github.repos[REPO], "te-rocm-wheels", 400, assets)
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": ["app-mint-20.deb", *last]}


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("app-1.0-linux-386.zip", "app-1.1-linux.zip"),
        ("app-1.0-win-32.zip", "app-1.1-win-64.zip"),
        ("app-1.0-arm-v7.zip", "app-1.0-arm-v6.zip"),
        ("app-java-11.zip", "app-java-17.zip"),
        ("app-windows-2019.zip", "app-windows-2022.zip"),
        ("app-x86_32.zip", "app-x86.zip"),
        ("sdk-1.0.7z.001", "sdk-1.0.7z.002"),
    ],
)
def test_a_number_that_stands_alone_may_name_a_platform(github, older, newer):
    assets = [(older, 40), (newer, 30)]
    release(github.repos[REPO], "te-rocm-wheels", 400, assets)
    for number, asset in enumerate(assets):
        release(github.repos[REPO], dated(number), asset[1], [asset])
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": [older, newer], dated(0): [older], dated(1): [newer]}


def test_numbers_that_keep_rising_count_builds(github):
    assets = [(f"app-{700 + build}-win-{bits}.zip", 60 - build) for build in range(6) for bits in (32, 64)]
    release(github.repos[REPO], "te-rocm-wheels", 400, assets)
    prune(github, "--apply")
    assert left(github) == {"te-rocm-wheels": ["app-705-win-32.zip", "app-705-win-64.zip"]}


@pytest.mark.parametrize(
    ("first_tag", "first_files", "second_tag", "second_files"),
    [
        ("n-linux-20261101", ["app.tar.gz"], "n-macos-20261101", ["app.tar.gz"]),
        ("n-1", ["app-1.0.zip", "latest.yml"], "n-2", ["app-1.1-beta.zip", "beta.yml"]),
        ("n-1", ["app-1.0-win-32.zip", "app-1.0-win-64.zip"], "n-2", ["app-1.1-win-32.zip"]),
    ],
)
def test_a_dated_release_stays_for_what_no_later_one_has(github, first_tag, first_files, second_tag, second_files):
    write("pack/pack.toml", "format = 2\njobs.a = {}\nretention.n = { dated_tags = 'n-.*', days = 21 }")
    release(github.repos[REPO], first_tag, 40, [(name, 40) for name in first_files])
    release(github.repos[REPO], second_tag, 30, [(name, 30) for name in second_files])
    prune(github, "--apply", "--rules", "./pack")
    assert list(left(github)) == [first_tag, second_tag]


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
    write("pack/pack.toml", "\n".join(["format = 2", 'extends = "therock"', *tables[::order]]))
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
    write("pack/pack.toml", f'format = 2\nextends = "therock"\n{table}')
    for tag, days in (("te-rocm-wheels", 400), ("te-all", 400), ("te-1", 300), ("te-2", 200)):
        release(github.repos[REPO], tag, days)
    prune(github, "--apply", "--rules", "pack")
    assert [r["tag_name"] for r in github.repos[REPO].releases] == ["te-rocm-wheels", "te-all", "te-2"]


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


def test_many_releases_take_few_requests(github):
    for number in range(300):
        release(github.repos[REPO], dated(number), 30 + number, [30 + number])
    assert len(json.loads(prune(github, "--format", "json").stdout)["steps"]) == 299
    assert len(github.requests) == 10


@pytest.mark.parametrize(
    ("covers", "expected"),
    [
        ('rolling_tag = "n"', {"n": ["1.whl"], "n-1": ["60.whl"], "n-2": ["30.whl"]}),
        ('dated_tags = "n-.*"', {"n": ["60.whl", "1.whl"], "n-2": ["30.whl"]}),
    ],
)
def test_a_table_may_cover_one_kind_of_release(github, covers, expected):
    write("pack/pack.toml", f'format = 2\njobs.a.run = "a"\nretention.n = {{ {covers}, days = 21 }}')
    for tag, assets in {"n": [60, 1], "n-1": [60], "n-2": [30]}.items():
        release(github.repos[REPO], tag, assets[0], assets)
    prune(github, "--apply", "--rules", "pack")
    assert left(github) == expected


@pytest.mark.parametrize(
    ("table", "named"),
    [("days = 21", "rolling_tag"), ('rolling_tag = "n"', "days"), ('rolling_tag = "n", days = true', "days")],
)
def test_a_table_that_cannot_be_followed_deletes_nothing(github, table, named):
    write("pack/pack.toml", f'format = 2\njobs.a.run = "a"\nretention.n = {{ {table} }}')
    assert named in prune(github, "--apply", "--rules", "pack", status=2).stderr
    assert github.requests == []


FILES = st.tuples(
    st.sampled_from(["app-{}-mac.zip", "app-{}-mac.zip.sig", "latest.yml", wheel("{}+rocm7.1"), wheel("{}+cu129")]),
    st.integers(1, 5),
    st.integers(0, 100),
)


@given(st.lists(FILES, max_size=12))
def test_pruning_keeps_the_newest_of_each_kind_and_leaves_nothing_for_a_second_run(files):
    now = datetime.datetime(2026, 8, 22, tzinfo=datetime.UTC)
    cutoff = now - datetime.timedelta(days=21)
    uploads = {kind.format(version): (kind, now - datetime.timedelta(days=age)) for kind, version, age in files}
    assets = [Asset(id=index, name=name, created_at=time) for index, (name, (_, time)) in enumerate(uploads.items())]
    gone = old_assets(assets, cutoff)
    kept = [asset for asset in assets if asset not in gone]
    assert all(asset.time < cutoff for asset in gone)
    for kind in {kind for kind, _ in uploads.values() if not kind.endswith(".sig")}:
        newest = max(time for own, time in uploads.values() if own == kind)
        assert (kind, newest) in [uploads[asset.name] for asset in kept]
    assert [asset for asset in old_assets(kept, cutoff) if asset.usable] == []
