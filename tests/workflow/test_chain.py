"""`chain` as a process, with artifacts on loopback."""

import json
import threading
from pathlib import Path

import pytest
from support.running import SHA, cli, plan, read_outputs, write
from support.servers import DROP, links

from control_plane import load_rules

FAMILIES = ["gfx94X-dcgpu", "gfx110X-all", "gfx1151", "gfx120X-all"]
PACKAGE = f"rocm_sdk_core-10.1.0.dev0%2B{SHA}-py3-none-linux_x86_64.whl"
LIBRARIES = PACKAGE.replace("core", "libraries")
META = f"rocm-10.1.0.dev0%2B{SHA}.tar.gz"
JAX = plan("ci:build-jax")
COPIED = plan("ci:build-jax", paths=["external-builds/jax/a"], prebuilt_stages="all", baseline_run_id="1")


def job(result="success", **outputs):
    return {
        "result": result,
        "outputs": {k: v if isinstance(v, str) else json.dumps(v) for k, v in outputs.items()} or None,
    }


def producers(base="https://example.com", families=FAMILIES, query=""):
    return {
        "build_tarballs": job(tarball_urls={family: f"{base}/{family}.tar.gz{query}" for family in families}),
        "build_rocm_python": job(package_find_links_url=f"{base}/index.html"),
    }


def command(name, result, needs, *arguments, status=0):
    needs = {"setup": job(plan=result.model_dump_json())} | needs if result else needs
    files = {"GITHUB_OUTPUT": write("output", ""), "GITHUB_STEP_SUMMARY": write("summary", "")}
    done = cli(name, "--needs", write("needs.json", needs), *arguments, status=status, env=files)
    done.outputs, done.summary = read_outputs("output"), files["GITHUB_STEP_SUMMARY"].read_text()
    assert not (status and done.outputs)
    return done


def chain(needs, *arguments, result=JAX, group="build_jax", status=0):
    done = command("chain", result, needs, "--job", group, *arguments, status=status)
    done.rows = json.loads(done.outputs.get(f"{group}_matrix", "null"))
    return done


def urls(rows):
    return [row["tar_url"] or row["rocm_package_find_links_url"] for row in rows]


def test_each_row_gets_its_own_tarball_else_the_multiarch_one():
    done = chain(producers(families=["gfx94X-dcgpu", "multiarch"]))
    names = ["gfx94X-dcgpu.tar.gz", *["multiarch.tar.gz"] * 3, "index.html"]
    assert urls(done.rows) == [f"https://example.com/{name}" for name in names]
    assert (json.loads(done.stdout)["matrix"], done.outputs["build_jax"]) == (done.rows, "run")


def test_a_bare_plus_is_encoded_once():
    needs = producers() | {"build_tarballs": job(tarball_urls={"multiarch": "https://example.com/a+b%2Bc.tar.gz"})}
    assert chain(needs).rows[0]["tar_url"] == "https://example.com/a%2Bb%2Bc.tar.gz"


@pytest.mark.parametrize(
    ("tarballs", "message"),
    [
        (producers(families=FAMILIES[:3])["build_tarballs"], "[gfx120X-all 0.9.1 3.12]: build_tarballs reported no"),
        (
            job("failure", tarball_urls={"multiarch": "https://example.com/a"}),
            "did not succeed (build_tarballs: failure)",
        ),
        (job("skipped"), "did not succeed"),
        (job(), "reported no tarball_urls"),
        (job(tarball_urls="["), "not a JSON object"),
        (job(tarball_urls={"multiarch": "https://example.com/a\nbuild_jax=skip"}), "cannot be used"),
        (None, "not among this job's needs"),
    ],
)
def test_an_expected_url_never_stands_in_for_a_missing_one(tarballs, message):
    needs = {name: result for name, result in (producers() | {"build_tarballs": tarballs}).items() if result}
    done = chain(needs, status=1)
    assert message in done.stderr
    assert "gfx120X-all" in done.stderr


def test_a_supplied_url_stays_and_jobs_can_be_mapped():
    result = plan(
        build_jax=True,
        release_type="dev",
        jax_refs="0.9.1 0.11.1",
        python_version="3.12",
        jax_tar_url="https://own.example/a-7.0.0.tar.gz",
    )
    needs = {"tars": producers()["build_tarballs"], "wheels": producers()["build_rocm_python"]}
    rows = chain(
        needs, "--map", "tars=build_tarballs", "--map", "wheels=build_rocm_python,build_rocm", result=result
    ).rows
    assert urls(rows) == ["https://own.example/a-7.0.0.tar.gz"] * 4 + ["https://example.com/index.html"]


def test_urls_that_the_plan_could_not_spell_are_bound_too():
    result = plan("ci:build-jax", release_type="prerelease", python_version="3.12")
    assert urls(chain(producers(), result=result).rows)[3:5] == [
        "https://example.com/gfx120X-all.tar.gz",
        "https://example.com/index.html",
    ]


def test_test_rows_are_bound_and_a_skipped_group_stays_skipped():
    assert urls(chain(producers() | {"build_jax": job()}, group="test_jax").rows)[0].endswith("/gfx94X-dcgpu.tar.gz")
    assert chain({}, result=plan()).outputs == {"build_jax": "skip", "build_jax_matrix": "[]"}


@pytest.mark.parametrize("tests", ["success", "failure", "cancelled", "skipped", None])
def test_promotion_waits_for_passing_tests(tests):
    release = plan(event="schedule", release_type="nightly", build_jax=True, jax_refs="all")
    needs = {"build_jax": job()} | ({"test_jax": job(tests)} if tests else {})
    done = chain(needs, result=release, group="promote_jax", status=int(tests != "success"))
    assert done.rows == (release.jobs["promote_jax"].matrix if tests == "success" else None)


def test_untested_rows_that_bypass_tests_need_only_their_build():
    release = plan(release_type="dev", build_jax=True, jax_refs="0.9.1", linux_amdgpu_families="gfx1151")
    assert len(chain({"build_jax": job(), "test_jax": job("skipped")}, result=release, group="promote_jax").rows) == 4
    chain({"build_jax": job("failure")}, result=release, group="promote_jax", status=1)


@pytest.fixture
def store(site):
    site.pages |= {f"/{family}.tar.gz": "data" for family in FAMILIES}
    site.pages["/index.html"] = links(META, PACKAGE, LIBRARIES)
    site.pages |= {f"/{name}": "data" for name in (META, PACKAGE, LIBRARIES)}
    return site


def test_verify_probes_each_url_once_and_all_at_once(store):
    together = threading.Barrier(5, timeout=20)
    in_rows = {path: page for path, page in store.pages.items() if "rocm" not in path}
    store.pages |= {path: lambda page=page: (together.wait(), page)[1] for path, page in in_rows.items()}
    chain(producers(store.url), "--verify", "--timeout", "30", result=plan("ci:build-jax", python_version="3.12 3.13"))
    assert sorted(store.requests) == sorted(store.pages)


@pytest.mark.parametrize(
    ("reply", "message", "attempts"),
    [
        (None, "answered 404", 1),
        ((403, {}, b""), "missing or forbidden", 1),
        ((503, {}, b""), "answered 503", 3),
        (DROP, "cannot be reached", 3),
        ((200, {"Content-Length": 9}, b""), "cannot be reached", 3),
        ("hang", "no answer within", 3),
    ],
)
def test_verify_names_the_row_and_hides_signatures(store, reply, message, attempts):
    store.pages["/gfx1151.tar.gz"] = store.hang if reply == "hang" else reply
    timeout = "0.5" if reply == "hang" else "10"
    done = chain(producers(store.url, query="?X-Amz-Signature=hush"), "--verify", "--timeout", timeout, status=1)
    assert "[gfx1151 0.9.1 3.12]" in done.stderr
    assert message in done.stderr
    assert "hush" not in done.stdout + done.stderr
    assert store.requests.count("/gfx1151.tar.gz") == attempts


def test_verify_retries_and_the_signature_reaches_only_the_outputs(store):
    replies = iter([(500, {}, b""), "data"])
    store.pages["/gfx1151.tar.gz"] = lambda: next(replies)
    done = chain(producers(store.url, query="?X-Amz-Signature=hush"), "--verify")
    assert done.rows[0]["tar_url"].endswith("=hush")
    assert "hush" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "name", [PACKAGE.replace(SHA, SHA + "0"), "rocm-10.1.0.dev0.tar.gz", PACKAGE.replace("rocm_sdk_core", "other")]
)
def test_verify_wants_the_exact_rocm_version(store, name):
    store.pages["/index.html"] = links(META, LIBRARIES, name)
    assert f"at exactly 10.1.0.dev0+{SHA}" in chain(producers(store.url), "--verify", status=1).stderr


def test_verify_refuses_a_half_uploaded_index_and_an_empty_file(store):
    store.pages |= {"/index.html": links(PACKAGE, "rocm-1.0.tar.gz"), "/gfx1151.tar.gz": (200, {}, b"")}
    errors = chain(producers(store.url), "--verify", status=1).stderr
    assert "does not offer rocm at exactly" in errors
    assert "gfx1151.tar.gz answered 200: the file is empty" in errors


def test_chain_refuses_a_plan_from_another_pack():
    text = 'format = 2\nextends = "therock"\n'
    text += 'jobs.build_pytorch.row = { rocm_version = "1.0", url.artifact = "rocm_packages" }'
    pack = write("pack/pack.toml", text).parent
    result = plan(rules=load_rules(pack))
    assert "the pack that made the plan" in chain(producers(), result=result, group="build_pytorch", status=2).stderr
    rows = chain(producers(), "--rules", pack, result=result, group="build_pytorch").rows
    assert rows[0]["url"] == "https://example.com/index.html"


def test_a_mapped_job_that_needs_lacks_is_a_failure():
    maps = ("--map", "tarballs_arm=build_tarballs")
    assert "--map names tarballs_arm" in chain(producers(), *maps, status=1).stderr


def test_verify_follows_a_simple_index(store):
    store.pages["/index.html"] = links("numpy/", "rocm/", "rocm-sdk-core/", "rocm-sdk-libraries/")
    store.pages["/rocm-sdk-libraries/"] = links(f"../{LIBRARIES}")
    store.pages |= {"/rocm/": links(f"../{META}"), "/rocm-sdk-core/": links(f"../{PACKAGE}")}
    chain(producers(store.url), "--verify")
    assert "/numpy/" not in store.requests


@pytest.mark.parametrize("result", ["success", "skipped", "failure", "cancelled", "abandoned", ""])
@pytest.mark.parametrize("name", ["build_rocm", "copy"])
def test_a_prebuilt_producers_copy_job_must_not_fail(name, result):
    failed = result not in ("success", "skipped")
    maps = ["--map", "copy=build_rocm"] * (name == "copy")
    done = chain({name: job(result)}, *maps, result=COPIED, group="test_rocm", status=int(failed))
    assert ("build_rocm did not succeed" in done.stderr) == failed


def test_a_prebuilt_producer_needs_no_job_unless_one_is_mapped():
    assert chain({}, result=COPIED, group="test_rocm").rows == COPIED.jobs["test_rocm"].matrix
    maps = ("--map", "copy=build_rocm")
    assert "--map names copy" in chain({}, *maps, result=COPIED, group="test_rocm", status=1).stderr


def test_a_copy_job_may_report_where_it_put_the_files():
    text = 'format = 2\nextends = "therock"\n'
    text += 'jobs.build_rocm_python.switch.prebuilt = [{ why = "copied" }]'
    pack = write("pack/pack.toml", text).parent
    result = plan(rules=load_rules(pack), build_jax=True)
    assert urls(chain(producers(), "--rules", pack, result=result).rows) == ["https://example.com/index.html"]
    assert chain({}, "--rules", pack, result=result).rows == result.jobs["build_jax"].matrix


@pytest.mark.parametrize("result", ["abandoned", "timed_out", "neutral", None, "a|b\n::error::c"])
def test_an_undocumented_result_is_a_failure_of_that_job_alone(result):
    assert chain(producers() | {"lint": job(result), "test_rocm": job(result)}).outputs["build_jax"] == "run"
    assert "build_tarballs did not succeed" in chain(producers() | {"build_tarballs": job(result)}, status=1).stderr


def report(name, row, **outputs):
    write(f"reports/{name}.json", {"row": row, "outputs": outputs})


def test_each_row_takes_the_url_that_a_leg_of_its_own_platform_reported():
    result = plan(release_type="dev", build_jax=True, jax_refs="0.9.1 0.11.1", python_version="3.12")
    needs = {"build_tarballs": job(), "build_rocm_python": job()}
    for group in needs:
        for row in result.jobs[group].matrix:
            url = f"https://example.com/{row['platform']}"
            tarballs = json.dumps({"multiarch": f"{url}.tgz"})
            report(f"{group}.{row['platform']}", row, tarball_urls=tarballs, package_find_links_url=url)
    earlier = result.jobs["build_rocm_python"].matrix[0] | {"amdgpu_families": "gfx908"}
    report("build_rocm_python.of-an-earlier-attempt", earlier, package_find_links_url="https://example.com/old")
    rows = chain(needs, "--reports", "reports", result=result).rows
    assert set(urls(rows)) == {"https://example.com/linux.tgz", "https://example.com/linux"}

    for group in needs:
        Path(f"reports/{group}.linux.json").unlink()
    errors = chain(needs, "--reports", "reports", result=result, status=1).stderr
    assert "build_tarballs reported no tarball_urls" in errors
    assert "build_rocm_python [linux] reported no package_find_links_url" in errors


def test_a_stage_that_the_workflow_has_no_job_for_is_a_failure():
    stages = json.loads(chain({}, "--by-stage", group="build_rocm").outputs["stages"])
    rows = JAX.jobs["build_rocm"].matrix
    assert stages == {name: [row for row in rows if row["stage"] == name] for name in JAX.stages}
    newer = JAX.model_copy(deep=True)
    newer.jobs["build_rocm"].matrix[0]["stage"] = "new-libs"
    assert "'new-libs', which has no job" in chain({}, "--by-stage", result=newer, group="build_rocm", status=1).stderr


def test_a_row_is_bound_alone_and_needs_only_its_own_producers():
    tarballs = {"build_tarballs": producers(families=["gfx1151"])["build_tarballs"]}
    own_row = ("--row", "amdgpu_family=gfx1151", "--row", "jax_label=0.9.1")
    for wheels in ({}, {"build_rocm_python": job("failure")}):
        assert urls(chain(tarballs | wheels, *own_row).rows) == ["https://example.com/gfx1151.tar.gz"]

    errors = chain(tarballs, "--row", "amdgpu_family=gfx110X-all", status=1).stderr
    assert "[gfx110X-all 0.9.1 3.12]: build_tarballs reported no" in errors
    assert "gfx120X-all" not in errors

    assert "build_rocm_python is not among" in chain(tarballs, "--row", "amdgpu_family=multiarch", status=1).stderr
    wheels = {"build_rocm_python": producers()["build_rocm_python"]}
    assert urls(chain(wheels, "--row", "amdgpu_family=multiarch").rows) == ["https://example.com/index.html"]


def test_a_row_still_needs_the_group_that_it_comes_from():
    needs = producers() | {"build_jax": job("failure")}
    errors = chain(needs, "--row", "amdgpu_family=gfx94X-dcgpu", group="test_jax", status=1).stderr
    assert "build_jax did not succeed" in errors


def test_verify_probes_only_the_chosen_row(store):
    del store.pages["/gfx110X-all.tar.gz"]
    chain(producers(store.url), "--verify", "--row", "amdgpu_family=gfx1151")
    assert store.requests == ["/gfx1151.tar.gz"]


@pytest.mark.parametrize(
    ("cell", "result", "message"),
    [
        ("amdgpu_family=gfx1", JAX, "[amdgpu_family=gfx1151]"),
        ("amdgpu_famly=gfx1151", JAX, "did you mean 'amdgpu_family'?"),
        ("family=gfx1151", JAX, "[gfx1151 0.9.1 3.12]"),
        ("gfx1151", JAX, "must be KEY=VALUE"),
        ("amdgpu_family=gfx1151", plan(), "build_jax has no rows"),
    ],
)
def test_a_row_that_is_not_there_is_refused(cell, result, message):
    assert message in chain(producers(), "--row", cell, result=result, status=2).stderr


TWO_PLATFORMS = """
format = 2
jobs.build.matrix = { arch = ["x86"], os = %(systems)s }
jobs.build.row = { arch = "{arch}", runs_on = %(runner)s }
jobs.build.produces.app = { url = "https://expected.example/", output = "url", keyed_by = "arch" }
jobs.test.matrix = { arch = ["x86"], os = %(systems)s }
jobs.test.row = { arch = "{arch}", runs_on = %(runner)s, url.artifact = "app" }
"""
CATALOG = 'platforms = { keys.runner = "", linux.runner = "linux-1", windows.runner = "windows-1" }\n'
RUNNERS = {
    "a key of the platform": (CATALOG, '"platforms"', '"{os.runner}"'),
    "a template": (CATALOG, '"platforms"', '"{os}-1"'),
    "a rule": (CATALOG, '"platforms"', '[{ when = { os = "windows" }, value = "windows-1" }, "linux-1"]'),
    "an input": (CATALOG + 'inputs.size = "1"', '"platforms"', '"{os}-{size}"'),
    "a plain loop": ("", '["linux", "windows"]', '"{os}-1"'),
}


def two_platforms(kind, reporting):
    more, systems, runner = RUNNERS[kind]
    pack = write("pack/pack.toml", TWO_PLATFORMS % {"systems": systems, "runner": runner} + more).parent
    result = plan(rules=load_rules(pack))
    for row in result.jobs["build"].matrix:
        url = f"https://example.com/{row['runs_on']}" if row["runs_on"] in reporting else ""
        report(f"build.{row['runs_on']}", row, url=url)
    return {"result": result, "group": "test"}, ("--rules", pack, "--reports", "reports")


@pytest.mark.parametrize("kind", RUNNERS)
def test_one_platforms_build_never_stands_in_for_anothers(kind):
    run, options = two_platforms(kind, reporting=["windows-1"])
    errors = chain({"build": job()}, *options, **run, status=1).stderr
    assert "test [x86 linux-1" in errors
    assert "[x86 windows-1" not in errors


@pytest.mark.parametrize("kind", ["a key of the platform", "a template", "a rule"])
def test_a_rows_platform_is_told_by_its_runner(kind):
    run, options = two_platforms(kind, reporting=["linux-1", "windows-1"])
    rows = chain({"build": job()}, *options, **run).rows
    assert [row["url"] for row in rows] == ["https://example.com/linux-1", "https://example.com/windows-1"]


def test_a_job_that_is_mapped_to_a_platform_serves_that_one_only():
    run, options = two_platforms("a template", reporting=[])
    options = (*options[:2], "--map", "one=build@linux", "--map", "two=build@windows")
    needs = {"one": job(url={"x86": "https://example.com/one"}), "two": job(url={"x86": "https://example.com/two"})}
    rows = chain(needs, *options, **run).rows
    assert [row["url"] for row in rows] == ["https://example.com/one", "https://example.com/two"]
    assert "test [x86 linux-1" in chain(needs | {"one": job()}, *options, **run, status=1).stderr
