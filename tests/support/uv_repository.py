"""A uv workspace with one trap in each member, and locks of it that uv itself made.

To lock them again, with uv on the PATH, run `python -m support.uv_repository` in tests/.
"""

import functools
import hashlib
import io
import shutil
import subprocess
import tempfile
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.running import ROOT, write

LOCKS = ROOT / "tests/discover/uv/locks"
REGISTRY = "https://registry.example"


def project(name, *dependencies, more=""):
    return f'[project]\nname = "{name}"\nversion = "1"\ndependencies = {list(dependencies)}\n{more}\n'


ROOT_MANIFEST = """
[project]
name = "top"
version = "1"
requires-python = ">=3.11"
dependencies = ["solo"]

[dependency-groups]
dev = ["tool"]

[tool.uv]
constraint-dependencies = ["deep<9"]

[tool.uv.workspace]
members = ["packages/*"]

[tool.uv.sources]
base = { workspace = true }
lib = { workspace = true }
tested = { workspace = true }
outsider = { path = "third/outsider" }
"""
WORKSPACE = {
    "pyproject.toml": ROOT_MANIFEST,
    "packages/base/pyproject.toml": project("base"),
    "packages/lib/pyproject.toml": project("lib", more='optional-dependencies = { fast = ["mid"] }'),
    "packages/asks/pyproject.toml": project("asks", "lib[fast]"),
    "packages/plain/pyproject.toml": project("plain", "lib", "rich"),
    "packages/extra/pyproject.toml": project("extra", "rich[colour]"),
    "packages/tested/pyproject.toml": project("tested", more='[dependency-groups]\nunit = ["checker"]'),
    "packages/user/pyproject.toml": project("user", "tested"),
    "packages/beneath/pyproject.toml": project("beneath", "plugin"),
    "packages/forked/pyproject.toml": project(
        "forked", "twice==1; sys_platform == 'linux'", "twice>=2; sys_platform != 'linux'"
    ),
    "packages/far/pyproject.toml": project("far", "outsider"),
    "third/outsider/pyproject.toml": project("outsider", "inner"),
}
SEPARATE = {
    "libs/a/pyproject.toml": project("a", "mid", more='requires-python = ">=3.11"'),
    "libs/b/pyproject.toml": project(
        "b", "a", more='requires-python = ">=3.11"\n[tool.uv.sources]\na = { path = "../a" }'
    ),
}

# The requirements of each package in the registry. It has version 1, and version 2 once it is released.
PUBLISHED = {
    "solo": [],
    "tool": [],
    "mid": ["deep"],
    "deep": [],
    "rich": ["paint; extra == 'colour'"],
    "paint": [],
    "checker": [],
    "plugin": ["base"],
    "inner": [],
    "twice": [],
}
RELEASES = ["solo-2", "tool-2", "deep-2", "paint-2", "checker-2", "inner-2", "twice-3"]


def lock(name="workspace"):
    """Return a lock. That of the workspace after a release has the name of the release."""
    return (LOCKS / f"{name}.lock").read_text()


def _wheel(name, version):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nProvides-Extra: colour\n"
    metadata += "".join(f"Requires-Dist: {requirement}\n" for requirement in PUBLISHED[name])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as wheel:
        wheel.writestr(zipfile.ZipInfo(f"{name}-{version}.dist-info/METADATA"), metadata)
    return content.getvalue()


def _publish(index, releases):
    shutil.rmtree(index, ignore_errors=True)
    for release in [*(f"{name}-1" for name in PUBLISHED), "twice-2", *releases]:
        name, version = release.split("-")
        file = f"{release}-py3-none-any.whl"
        wheel = _wheel(name, version)
        (index / name).mkdir(parents=True, exist_ok=True)
        (index / name / file).write_bytes(wheel)
        with open(index / name / "index.html", "a") as page:
            page.write(f'<a href="{file}#sha256={hashlib.sha256(wheel).hexdigest()}">{file}</a>\n')


def _lock_again(scratch, address):
    jobs = [("workspace", WORKSPACE, ".", [])]
    jobs += [(release, WORKSPACE, ".", [release]) for release in RELEASES]
    for name in "ab":
        jobs += [(name, SEPARATE, f"libs/{name}", []), (f"{name}-deep-2", SEPARATE, f"libs/{name}", ["deep-2"])]
    for name, files, folder, releases in jobs:
        _publish(scratch / "index", releases)
        for path, text in files.items():
            write(scratch / name / path, text)
        command = ["uv", "lock", "--no-cache", "--default-index", f"{address}/index"]
        subprocess.run(command, cwd=scratch / name / folder, check=True)
        text = (scratch / name / folder / "uv.lock").read_text()
        write(LOCKS / f"{name}.lock", text.replace(address, REGISTRY))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=scratch))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        _lock_again(Path(scratch), f"http://127.0.0.1:{server.server_port}")
