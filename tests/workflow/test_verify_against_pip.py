"""`chain --verify` and real pip judge the same indexes, on loopback."""

import gzip
import io
import json
import os
import subprocess
import sys
import zipfile
from urllib.parse import quote, unquote

import pytest
import yaml
from support.running import ROOT, cli, plan, write
from support.servers import Site, links

from control_plane import load_rules

NEW, OLD = "7.2.0.dev0+1234abc", "7.1.0"
PLUGIN = "0.11.1+devrocm7.2.0.dev0.1234abc"
LINUX = "py3-none-linux_x86_64"
ROCM = f"rocm[libraries]=={NEW}"
JAX = (f"jax-rocm7-plugin=={PLUGIN}", f"jax-rocm7-pjrt=={PLUGIN}")


def wheel(name, version=NEW, tag=LINUX):
    """An empty wheel. That of `rocm` has the requirements of TheRock's package."""
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    if name == "rocm":
        metadata += f"Requires-Dist: rocm-sdk-core=={version}\nProvides-Extra: libraries\n"
        metadata += f"Requires-Dist: rocm-sdk-libraries=={version}; extra == 'libraries'\n"
    data, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(f"{info}/METADATA", metadata)
        archive.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
    return {quote(f"{name}-{version}-{tag}.whl"): data.getvalue()}


META, CORE, LIBRARIES = wheel("rocm", tag="py3-none-any"), wheel("rocm_sdk_core"), wheel("rocm_sdk_libraries")
WHOLE = META | CORE | LIBRARIES
PJRT = wheel("jax_rocm7_pjrt", PLUGIN)


def plugin(version=PLUGIN, python="cp312"):
    return wheel("jax_rocm7_plugin", version, f"{python}-{python}-linux_x86_64")


def publish(site, files, folder=""):
    site.pages |= {f"{folder}/{name}": (200, {}, data) for name, data in files.items() if data is not None}
    site.pages[f"{folder}/"] = links(*files)
    return f"{site.url}{folder}/"


def pip_installs(option, url, *requirements):
    command = [sys.executable, "-m", "pip", "--isolated", "download", "--disable-pip-version-check", "--no-cache-dir"]
    command += ["--only-binary=:all:", "--python-version=3.12", "--platform=linux_x86_64", "--dest=downloads"]
    command += ["--no-index"] * (option == "--find-links")
    environ = {"PIP_CONFIG_FILE": "/dev/null"}  # So that no other index is asked.
    done = subprocess.run([*command, option, url, *requirements], env=environ, capture_output=True, timeout=60)
    assert b"No module named pip" not in done.stderr
    return done.returncode == 0


def verify(group, problem, pack="therock", **inputs):
    result = plan(rules=load_rules(pack), build_jax=True, rocm_package_version=NEW, **inputs)
    needs = write("needs.json", {"setup": {"result": "success", "outputs": {"plan": result.model_dump_json()}}})
    done = cli("chain", "--needs", needs, "--job", group, "--verify", "--rules", pack, status=int(bool(problem)))
    assert problem in done.stderr


def both_judge(url, problem, option="--find-links"):
    verify("build_jax", problem, rocm_package_find_links_url=url)
    assert pip_installs(option, url, ROCM) == (not problem)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (WHOLE, ""),
        (WHOLE | wheel("rocm_sdk_core", OLD) | wheel("rocm_sdk_device_gfx900", OLD), ""),
        (CORE | LIBRARIES, "does not offer rocm at"),
        (META | CORE, "does not offer rocm-sdk-libraries"),
        (META | LIBRARIES, "does not offer rocm-sdk-core at"),
        (META | LIBRARIES | wheel("rocm_sdk_core", OLD), f"rocm-sdk-core at exactly {NEW}; it offers {OLD}"),
        (META | CORE | wheel("rocm_sdk_libraries", OLD), "does not offer rocm-sdk-libraries"),
        (META | CORE | wheel("rocm_sdk_libraries", "7.2.0.dev0"), "does not offer rocm-sdk-libraries"),
        (META | LIBRARIES | wheel("rocm_sdk_core", tag="py3-none-win_amd64"), "for Python 3.12 on linux"),
        (META | LIBRARIES | wheel("rocm_sdk_core", tag="py3-none-linux_aarch64"), "for Python 3.12 on linux"),
        (META | LIBRARIES | wheel("rocm_sdk_core", tag="cp311-cp311-linux_x86_64"), "for Python 3.12 on linux"),
        (WHOLE | dict.fromkeys(CORE), "answered 404"),
        (WHOLE | dict.fromkeys(CORE, b""), "the file is empty"),
    ],
)
def test_rocm_packages(site, files, problem):
    both_judge(publish(site, files), problem)


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (plugin() | PJRT | wheel("jax", "0.11.1") | wheel("jax_rocm6_pjrt", "0.6.0+rocm6.4"), ""),
        (plugin(), "does not offer jax-rocm*-pjrt"),
        (plugin("0.11.1+rocm7.1.0") | PJRT, "does not offer jax-rocm*-plugin"),
        (plugin(python="cp313") | PJRT, "for Python 3.12"),
        (plugin(PLUGIN.replace(".1234", "-1234")) | PJRT, "does not offer jax-rocm*-plugin"),
    ],
)
def test_jax_wheels(site, files, problem):
    url = publish(site, files, "/jax")
    verify("test_jax", problem, rocm_package_find_links_url=publish(site, WHOLE), jax_wheel_find_links_url=url)
    assert pip_installs("--find-links", url, *JAX) == (not problem)


def test_libraries_are_required_and_may_be_those_of_one_family(site):
    url = publish(site, META | CORE | wheel("rocm_sdk_libraries_gfx94x_dcgpu"))
    verify("build_jax", "", rocm_package_find_links_url=url)
    publish(site, META | CORE)
    verify("build_jax", "does not offer rocm-sdk-libraries", rocm_package_find_links_url=url)


def test_how_a_page_is_written_and_served(site):
    url, page = publish(site, WHOLE), links(*WHOLE)
    site.pages["/elsewhere/"] = f'<base href="{url}">{page}'
    both_judge(f"{url}elsewhere/", "")
    site.pages["/"] = page.replace("<a ", '<a data-requires-python="&gt;=3.13" ', 1)
    both_judge(url, "for Python 3.12")
    site.pages["/"] = (200, {"Content-Type": "binary/octet-stream"}, page.encode())
    both_judge(url, "which pip does not read")


@pytest.mark.parametrize(("core_page", "problem"), [("rocm-sdk-core", ""), ("rocm", "does not offer rocm-sdk-core")])
def test_a_json_index_has_each_file_on_its_own_projects_page(site, core_page, problem):
    def serve(path, **page):
        body = json.dumps({"meta": {"api-version": "1.0"}} | page).encode()
        site.pages[path] = (200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, body)

    publish(site, WHOLE)
    projects = {"rocm": [*META], "rocm-sdk-core": [], "rocm-sdk-libraries": [*LIBRARIES]}
    projects[core_page] += CORE
    serve("/simple/", projects=[{"name": name} for name in projects])
    for name, files in projects.items():
        listed = [{"filename": file.replace("%2B", "+"), "url": f"/{file}", "hashes": {}} for file in files]
        serve(f"/simple/{name}/", name=name, files=listed)
    both_judge(f"{site.url}/simple/", problem, "--index-url")


def test_a_final_star_stands_for_each_listed_project(site):
    text = """
        format = 2
        extends = "therock"
        jobs.build_rocm_python.produces.rocm_packages.packages."rocm*" = "rocm_version"
        jobs.build_jax.produces.jax_wheels.packages."jax*" = "jax_plugin_version"
    """
    pack = write("pack/pack.toml", text).parent
    url = publish(site, WHOLE | plugin() | PJRT | wheel("jax", "0.11.1"))
    verify("test_jax", "", pack, rocm_package_find_links_url=url, jax_wheel_find_links_url=url)
    publish(site, WHOLE | wheel("rocm_profiler", OLD))
    verify("build_jax", "does not offer rocm-profiler at", pack, rocm_package_find_links_url=url)


def test_a_link_with_a_bare_plus_is_asked_for_as_pip_asks(site):
    url = publish(site, WHOLE)  # Like S3, the site has nothing under a path with a bare +.
    site.pages["/"] = links(*map(unquote, WHOLE))
    assert "+" in site.pages["/"]
    both_judge(url, "")


class GzipStore(Site):
    """Sends gzip-encoded what the client accepts so, and a .gz file always. A range is one of the encoded bytes."""

    def answer(self, method, path, query, headers, body):
        status, own, data = super().answer(method, path, query, headers, body)
        if "gzip" in headers["Accept-Encoding"] or path.endswith(".gz"):
            own, data = own | {"Content-Encoding": "gzip"}, gzip.compress(data)
        if status == 200 and headers["Range"] == "bytes=0-0":
            return 206, own | {"Content-Range": f"bytes 0-0/{len(data)}"}, data[:1]
        return status, own, data


def test_a_gzip_encoded_file_is_not_taken_for_an_empty_one():
    with GzipStore() as store:
        both_judge(publish(store, WHOLE), "")
        store.pages["/rocm.tar.gz"] = "a tarball"
        verify("build_jax", "", jax_refs="0.9.1", jax_tar_url=f"{store.url}/rocm.tar.gz")
        assert "/rocm.tar.gz" in store.requests


@pytest.mark.parametrize(
    ("runner", "machine"),
    [("ubuntu-24.04-arm", "aarch64"), ("linux-arm64-large", "aarch64"), ("build-farm", "x86_64"), ("warm", "x86_64")],
)
def test_a_row_needs_the_wheels_of_its_runners_processor(site, runner, machine):
    pack = write("pack/pack.toml", f'format = 2\nextends = "therock"\njobs.build_jax.row.runs_on = "{runner}"').parent
    for built_for in ("aarch64", "x86_64"):
        tag = f"py3-none-linux_{built_for}"
        url = publish(site, META | wheel("rocm_sdk_core", tag=tag) | wheel("rocm_sdk_libraries", tag=tag))
        problem = "" if built_for == machine else "for another Python or platform"
        verify("build_jax", problem, pack, rocm_package_find_links_url=url)


def publish_as(site, style, files):
    if style == "page":
        return publish(site, files, "/wheels")
    projects = {name: name.partition("-")[0].replace("_", "-") for name in files}
    for name, project in projects.items():
        publish(site, {name: files[name]}, f"/wheels/{project}")
    site.pages["/wheels/"] = links(*(f"{project}/" for project in projects.values()))
    return f"{site.url}/wheels/"


def run_release_step(site, job, command, row, script=None):
    """Run the step of the release example that holds `command`. Its pip only downloads, and PyPI is empty."""
    steps = yaml.safe_load((ROOT / "examples/release.yml").read_text())["jobs"][job]["steps"]
    (step,) = (step for step in steps if command in step.get("run", ""))
    cells = {name: value.removeprefix("${{ matrix.").removesuffix(" }}") for name, value in step["env"].items()}
    environ = {name: row.get(cell, "") for name, cell in cells.items()}
    environ |= {"ROCM_VERSION": NEW, "PIP_CONFIG_FILE": "/dev/null", "PIP_INDEX_URL": f"{site.url}/pypi/"}
    options = "--disable-pip-version-check --no-cache-dir --only-binary=:all: --python-version=3.12"
    download = f'exec "{sys.executable}" -m pip download {options} --platform=linux_x86_64 --dest=downloads "$@"'
    write(".venv/bin/pip", f"#!/bin/sh\nshift\n{download}\n").chmod(0o755)
    done = subprocess.run(["/bin/sh", "-c", script or step["run"]], env=environ, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return {quote(name) for name in os.listdir("downloads")}


@pytest.mark.parametrize("style", ["page", "PEP 503"])
def test_the_release_example_installs_jax_from_either_kind_of_address(site, style):
    files = plugin() | PJRT | wheel("jax", "0.11.1")
    row = {
        "wheel_find_links_url": publish_as(site, style, files),
        "jax_version": "0.11.1",
        "jax_plugin_version": PLUGIN,
    }
    assert run_release_step(site, "test_jax", "pip install", row) == files.keys()


@pytest.mark.parametrize(("job", "command"), [("build_jax", "ci/build_jax"), ("test_jax", "ci/install_rocm")])
def test_the_release_examples_scripts_find_rocm_in_a_channel(site, job, command):
    row = {"rocm_package_find_links_url": publish_as(site, "PEP 503", WHOLE)}
    script = f'.venv/bin/pip install --find-links "$ROCM_PACKAGE_FIND_LINKS_URL" "{ROCM}"'
    assert run_release_step(site, job, command, row, script) == WHOLE.keys()
