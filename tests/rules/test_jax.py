"""JAX and the other consumers: their rows, sources, tests and promotion."""

import pytest
from support.running import SHA, STORE, column, config, plan, running

from control_plane import InputError

VERSION = f"10.1.0.dev0+{SHA}"
NIGHTLY = {"event": "schedule", "release_type": "nightly", "build_jax": True}
TARBALL = "https://example.com/therock-dist-linux-{family}-7.1.0.dev0+abc.tar.gz"


def test_jax_is_off_by_default():
    assert not {"build_jax", "test_jax", "build_tarballs", "promote_jax"} & running(plan())


def test_the_label_gives_five_rows_with_one_source_each():
    result = plan("ci:build-jax")
    jax = result.jobs["build_jax"]
    assert (jax.reason, jax.needs) == ("label ci:build-jax", ["build_rocm_python", "build_tarballs"])
    assert column(jax, "amdgpu_family") == ["gfx94X-dcgpu", "gfx110X-all", "gfx1151", "gfx120X-all", "multiarch"]
    native = {
        "python_version": "3.12",
        "jax_ref": "rocm-jaxlib-v0.9.1",
        "jax_repository": "ROCm/rocm-jax",
        "build_mode": "native",
        "gfx_arch": "",
        "amdgpu_targets": "gfx1100,gfx1101,gfx1102,gfx1103",
        "rocm_version": VERSION,
        "tar_url": f"{STORE}/tarballs/therock-dist-linux-gfx110X-all-10.1.0.dev0%2B{SHA}.tar.gz",
        "rocm_package_find_links_url": "",
    }
    manylinux = {
        "jax_label": "0.11.1",
        "jax_repository": "ROCm/jax",
        "build_mode": "manylinux",
        "gfx_arch": "device-all",
    }
    manylinux |= {"tar_url": "", "rocm_package_find_links_url": f"{STORE}/python/index.html"}
    assert native.items() <= jax.matrix[1].items()
    assert manylinux.items() <= jax.matrix[4].items()
    assert [row["jax_label"] for row in config("ci:build-jax")["jax_build_matrix"]] == ["0.11.1"]


def test_the_input_alone_needs_no_tarball():
    result = plan(build_jax=True)
    assert (result.jobs["build_jax"].needs, result.jobs["build_tarballs"].action) == (["build_rocm_python"], "skip")


def test_test_rows():
    family, multiarch = plan("ci:build-jax").jobs["test_jax"].matrix
    expected = {
        "test_amdgpu_family": "gfx94X-dcgpu",
        "test_size": "small",
        "test_subset": "all",
        "test_timeout_minutes": 45,
        "test_list": "external-builds/jax/test_selection/small_tests.txt",
        "wheel_find_links_url": f"{STORE}/python/index.html",
        "jax_version": "0.11.1",
        "jax_plugin_version": f"0.11.1+devrocm10.1.0.dev0.{SHA}",
    }
    assert expected.items() <= multiarch.items()
    assert family["wheel_find_links_url"] == f"{STORE}/python/gfx94X-dcgpu/index.html"


def test_no_runner_means_no_test_and_a_warning():
    result = plan("ci:build-jax", linux_amdgpu_families="gfx1151")
    assert "test_jax" not in running(result)
    assert "test_jax was asked for but has no rows" in result.warnings[0]


@pytest.mark.parametrize(
    ("release_type", "date", "expected"),
    [
        ("ci", "2026-08-23", [("small", "all", 45)]),
        ("nightly", "2026-08-22", [("medium", "all", 120)]),
        ("dev", "2026-08-23", [("medium", "all", 120), ("medium", "multi", 90)]),
        ("prerelease", "2026-08-22", [("large", "all", 120), ("large", "multi", 90)]),
    ],
)
def test_sizes_and_subsets(release_type, date, expected):
    rows = (
        plan(build_jax=True, jax_refs="0.11.1", python_version="3.12", release_type=release_type, facts={"date": date})
        .jobs["test_jax"]
        .matrix
    )
    assert [(row["test_size"], row["test_subset"], row["test_timeout_minutes"]) for row in rows] == expected
    assert all(("8gpu" in row["test_runs_on"]) == (row["test_subset"] == "multi") for row in rows)


def test_refs_replace_the_selection():
    result = plan("ci:build-jax", jax_refs="rocm-jaxlib-v0.10.0, 0.10.2")
    assert column(result.jobs["build_jax"], "jax_label") == ["0.10.0", "0.10.2"]
    assert "build_tarballs" not in running(result)
    with pytest.raises(InputError, match=r"did you mean '0\.11\.1'"):
        plan(jax_refs="0.11.11")


def test_a_row_that_python_rules_out_is_reported():
    result = plan("ci:build-jax", python_version="3.11")
    assert set(column(result.jobs["build_jax"], "jax_label")) == {"0.9.1"}
    assert "0.11.1 on 3.11" in result.warnings[0]
    assert "python_version >=3.12" in plan(build_jax=True, python_version="3.11").jobs["build_jax"].reason


def test_ruling_out_one_producer_keeps_the_rows_that_need_the_other():
    result = plan("ci:build-jax", "ci:skip-python-packages", build_pytorch=False)
    assert (result.jobs["build_jax"].needs, len(result.jobs["build_jax"].matrix)) == (["build_tarballs"], 4)
    assert column(result.jobs["test_jax"], "build_mode") == ["native"]
    assert "lost the rows that need build_rocm_python" in result.warnings[0]


def test_sanitizers_and_windows_build_no_jax():
    assert "build_jax" not in running(plan("ci:build-jax", "ci:asan", build_variant="asan"))
    result = plan("ci:build-jax", "ci:platform:windows")
    assert not {"build_jax", "build_tarballs"} & running(result)
    assert "no family is selected on linux" in result.jobs["build_jax"].reason


def test_a_supplied_tarball_gives_its_version_and_pulls_nothing_in():
    result = plan(build_jax=True, jax_tar_url=TARBALL)
    first, *_, last = result.jobs["build_jax"].matrix
    assert first["tar_url"] == "https://example.com/therock-dist-linux-gfx94X-dcgpu-7.1.0.dev0%2Babc.tar.gz"
    assert (first["rocm_version"], last["rocm_version"]) == ("7.1.0.dev0+abc", VERSION)
    assert "build_tarballs" not in running(result)
    assert result.warnings == []


def test_an_encoded_or_signed_url_is_kept():
    url = "https://example.com/therock-dist-linux-multiarch-7.1.0.dev0%2Babc.tar.gz?Signature=a+b%2F"
    row = plan(build_jax=True, jax_tar_url=url).jobs["build_jax"].matrix[0]
    assert (row["tar_url"], row["rocm_version"]) == (url, "7.1.0.dev0+abc")


def test_a_very_long_tarball_name_is_refused():
    """At this length, a pattern that backtracks would hold the suite up for half a minute."""
    with pytest.raises(InputError):
        plan(build_jax=True, jax_tar_url=f"https://example.com/a-1.1.{'1' * 65_000}")


def test_one_familys_tarball_for_all_warns():
    one = TARBALL.replace("{family}", "gfx94X-dcgpu")
    with pytest.raises(InputError, match="gfx110X-all cannot build from it"):
        plan(build_jax=True, jax_tar_url=one)
    assert plan(build_jax=True, jax_tar_url=one, linux_amdgpu_families="gfx94x").warnings == []
    assert "no effect while JAX is off" in plan(jax_tar_url=one).warnings[0]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"jax_tar_url": "https://example.com/rocm.tar.gz"}, "set ROCM_PACKAGE_VERSION"),
        ({"rocm_package_find_links_url": "nightly"}, "set ROCM_PACKAGE_VERSION"),
        ({"rocm_package_find_links_url": "nightlies"}, "did you mean 'nightly'"),
        ({"rocm_package_version": "latest"}, "ROCM_PACKAGE_VERSION"),
        ({"jax_tar_url": "file:///rocm-7.0.0.tar.gz"}, "must start with http"),
        ({"jax_tar_url": "https://user:secret@example.com/a"}, "password"),
        ({"jax_tar_url": "https://example.com/{famly}"}, "did you mean 'family'"),
        ({"jax_wheel_find_links_url": "https://example.com/a\nb"}, "control character"),
    ],
)
def test_bad_sources(inputs, message):
    with pytest.raises(InputError, match=message):
        plan(build_jax=True, **inputs)


def test_a_channel_supplies_packages_without_their_producer():
    result = plan(
        build_jax=True, build_python_packages=False, rocm_package_find_links_url="Dev", rocm_package_version="7.0.0"
    )
    jax = result.jobs["build_jax"]
    assert column(jax, "rocm_package_find_links_url") == ["https://dev.repo.amd.com/rocm/whl-next/"]
    assert (jax.needs, result.jobs["build_rocm_python"].action) == ([], "skip")


@pytest.mark.parametrize(
    ("channel", "stream"),
    [("dev", "dev"), ("nightly", "nightly"), ("prerelease", "rc"), ("dev-bkc", "bkc"), ("nightly-bkc", "bkc")],
)
def test_each_channel_has_the_packages_of_its_stream(channel, stream):
    for inputs in (
        {"release_type": channel},
        {"rocm_package_find_links_url": channel},
        {"rocm_package_find_links_url": stream},
    ):
        decision = plan(build_transformer_engine=True, **inputs).jobs["build_transformer_engine"]
        assert column(decision, "index_url") == [f"https://{stream}.repo.amd.com/rocm/whl-next/"]


@pytest.mark.parametrize(
    ("rocm", "local"),
    [
        ("7.10.0", "rocm7.10.0"),
        ("7.10.0rc2", "rocm7.10.0rc2"),
        ("7.10.0a20251124+bkc.20251201", "rocm7.10.0a20251124.bkc.20251201"),
        ("7.10.0.dev0", "devrocm7.10.0.dev0"),
        ("7.10.0.dev0+efed3c", "devrocm7.10.0.dev0.efed3c"),
    ],
)
def test_a_wheel_built_on_a_dev_rocm_is_devrocm(rocm, local):
    jobs = plan(**NIGHTLY, jax_refs="0.11.1", rocm_package_version=rocm).jobs
    for group in ("build_jax", "test_jax", "promote_jax"):
        assert set(column(jobs[group], "jax_plugin_version")) == {f"0.11.1+{local}"}


def test_supplied_wheels_are_tested_and_never_promoted():
    result = plan(**NIGHTLY | {"build_jax": False}, jax_wheel_find_links_url="https://example.com/wheels/")
    assert [result.jobs[group].action for group in ("build_jax", "test_jax", "promote_jax")] == [
        "prebuilt",
        "run",
        "skip",
    ]
    assert set(column(result.jobs["test_jax"], "wheel_find_links_url")) == {"https://example.com/wheels/"}


@pytest.mark.parametrize(("switch", "producer"), [("build_rocm",) * 2, ("build_python_packages", "build_rocm_python")])
def test_supplied_wheels_pull_in_nothing_that_is_turned_off(switch, producer):
    result = plan(jax_wheel_find_links_url="https://example.com/wheels/", **{switch: False})
    assert not {producer, "test_jax"} & running(result)
    assert any("test_jax is on but cannot run" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("inputs", "warning"),
    [({"jax_refs": "0.11.1"}, "JAX_TAR_URL has no effect"), ({"rocm_package_version": "7.2.0"}, "says ROCm 7.1.0")],
)
def test_a_supplied_tarball_that_is_unused_or_contradicted_warns(inputs, warning):
    assert warning in plan(build_jax=True, jax_tar_url=TARBALL, **inputs).warnings[0]


def test_an_untested_multiarch_row_is_noted():
    assert plan("ci:build-jax").jobs["test_jax"].notes == []
    tests = plan("ci:build-jax", "ci:test:gfx950", linux_amdgpu_families="gfx950").jobs["test_jax"]
    assert column(tests, "amdgpu_family") == ["gfx950-dcgpu"]
    assert tests.notes == ["left out: multiarch wheels are tested on gfx94X-dcgpu, which is not in this run"]


def test_a_package_suffix_follows_the_family():
    assert (
        "gfx94X-dcgpu-debug-10.1.0"
        in plan("ci:build-jax", package_suffix="-debug").jobs["build_jax"].matrix[0]["tar_url"]
    )


def test_release_lines_by_python():
    rows = plan(**NIGHTLY).jobs["build_jax"].matrix
    assert [(row["python_version"], row["jax_label"]) for row in rows] == [
        (python, line)
        for python in ("3.11", "3.12", "3.13", "3.14")
        for line in ("0.10.1", "0.10.2", "0.11.0", "0.11.1")
        if (python, line[:4]) != ("3.11", "0.11")
    ]


@pytest.mark.parametrize(
    ("release_type", "host"),
    [
        ("dev", "devreleases"),
        ("nightly", "nightlies"),
        ("prerelease", "prereleases"),
    ],
)
def test_releases_stage_test_and_promote(release_type, host):
    result = plan(**NIGHTLY | {"release_type": release_type}, jax_refs="all")
    assert set(column(result.jobs["build_jax"], "build_mode")) == {"native", "manylinux"}
    for row in (*result.jobs["build_jax"].matrix, *result.jobs["promote_jax"].matrix):
        folder = row["amdgpu_family"]
        assert (row["upload_subdir"], row["promote_subdir"]) == (f"v2-staging/{folder}", f"v2/{folder}")
        assert row["staging_index_url"] == f"https://rocm.{host}.amd.com/v2-staging/{folder}/"
        assert row["index_url"] == f"https://rocm.{host}.amd.com/v2/{folder}/"
    assert all("/v2-staging/" in url for url in column(result.jobs["test_jax"], "wheel_find_links_url"))


def test_ci_has_no_release_location():
    assert "amd.com" not in plan("ci:build-jax").model_dump_json()
    assert set(column(plan("ci:build-jax").jobs["build_jax"], "upload_subdir")) == {""}


def test_an_untested_row_is_promoted_only_if_its_family_bypasses_tests():
    release = {
        "event": "push",
        "release_type": "dev",
        "build_jax": True,
        "jax_refs": "0.9.1 0.11.1",
        "python_version": "3.12",
    }
    promote = plan(**release, linux_amdgpu_families="gfx1151 gfx950").jobs["promote_jax"]
    assert (column(promote, "amdgpu_family"), promote.needs) == (["gfx1151"], ["build_jax"])
    assert [note.split()[2] for note in promote.notes] == ["gfx950-dcgpu", "multiarch"]
    assert plan(**release).jobs["promote_jax"].needs == ["build_jax", "test_jax"]


def test_transformer_engine():
    assert "build_transformer_engine" not in running(plan(event="schedule"))
    decision = plan(
        event="workflow_dispatch", build_transformer_engine=True, rocm_package_version="7.2.0a20260820"
    ).jobs["build_transformer_engine"]
    assert decision.needs == []
    assert decision.matrix == [
        {
            "source_repository": "ROCm/TransformerEngine",
            "source_ref": "dev",
            "amdgpu_target": "gfx950",
            "gpu_selector": "mi355",
            "python_version": "3.12",
            "index_url": "https://nightly.repo.amd.com/rocm/whl-next/",
            "rocm_version": "7.2.0a20260820",
            "pins": "jax-rocm7-plugin jax-rocm7-pjrt torch",
            "wheel_build_tag": "1.mi355",
            "rolling_release_tag": "te-rocm-wheels",
            "dated_release_tag_prefix": "te-rocm-wheels-2026-08-22-",
        }
    ]
