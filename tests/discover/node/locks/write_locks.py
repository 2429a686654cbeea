"""Writes the locks in this folder with the real tools, against a made-up registry on loopback.

Usage: PYTHONPATH=tests python tests/discover/node/locks/write_locks.py npm=COMMAND pnpm8=COMMAND ...

The locks are from npm 11, pnpm 8 and 10, and Yarn 1.22 and 4.18.
"""

import base64
import gzip
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.node_workspace import LOCK_NAMES, LOCKS, STATES, manifests_of

PUBLISHED = {
    "bridge": {"1.0.0": {"dependencies": {"core": "^1.0.0"}}},
    "core": {"0.1.0": {}, "1.0.0": {}},
    "leaf": {"1.0.0": {}, "2.0.0": {}, "3.0.0": {}},
    "plugin": {"1.0.0": {"peerDependencies": {"leaf": "*"}}},
    "small": {"1.0.0": {}},
    "tool": {"1.0.0": {}},
    "wrap": {"1.0.0": {"dependencies": {"leaf": "^1.0.0"}}},
}
INSTALL = {
    "npm": ["install", "--package-lock-only", "--omit-lockfile-registry-resolved", "--no-audit"],
    "pnpm8": ["install", "--lockfile-only"],
    "pnpm10": ["install", "--lockfile-only"],
    "yarn1": ["install"],
    "yarn4": ["install", "--mode=update-lockfile"],
}


def archive(manifest):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, text in {"package.json": json.dumps(manifest), "index.js": "// plain\n"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(packed.getvalue(), mtime=0)


def pages_of(published, address):
    """Return what the registry answers at each path."""
    pages = {}
    for name, releases in published.items():
        versions = {}
        for version, keys in releases.items():
            manifest = {"name": name, "version": version, **keys}
            path = f"/{name}/-/{name}-{version}.tgz"
            pages[path] = archive(manifest)
            digest = base64.b64encode(hashlib.sha512(pages[path]).digest()).decode()
            versions[version] = manifest | {"dist": {"tarball": address + path, "integrity": f"sha512-{digest}"}}
        times = dict.fromkeys(versions, "2020-01-01T00:00:00Z")
        listing = {"name": name, "versions": versions, "time": times, "dist-tags": {"latest": max(versions)}}
        pages[f"/{name}"] = json.dumps(listing).encode()
    return pages


class Registry(BaseHTTPRequestHandler):
    pages = {}

    def do_GET(self):
        body = self.pages.get(self.path, b"{}")
        self.send_response(200 if self.path in self.pages else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def write_lock(tool, command, state, address):
    published = dict(PUBLISHED)
    if state == "newer-leaf":
        published["leaf"] = PUBLISHED["leaf"] | {"1.1.0": {}}
    Registry.pages = pages_of(published, address)
    with tempfile.TemporaryDirectory() as home:
        root = Path(home, "workspace")
        for name, text in manifests_of(tool, state).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        environment = {"PATH": os.environ["PATH"], "HOME": home, "npm_config_registry": address}
        environment["npm_config_update_notifier"] = "false"
        if tool == "yarn1":
            environment |= {"YARN_REGISTRY": address, "YARN_DISABLE_SELF_UPDATE_CHECK": "true"}
        if tool == "yarn4":
            environment |= {"YARN_NPM_REGISTRY_SERVER": address, "YARN_UNSAFE_HTTP_WHITELIST": "127.0.0.1"}
            environment["YARN_ENABLE_TELEMETRY"] = "0"
        options = ["--install-strategy=nested"] if state == "rehoisted" else []
        subprocess.run([command, *INSTALL[tool], *options], cwd=root, env=environment, check=True, timeout=120)
        lock = (root / LOCK_NAMES[tool]).read_text()
    (LOCKS / f"{tool}-{state}.txt").write_text(lock.replace(address, "https://registry.example"))


def main():
    commands = dict(argument.split("=", 1) for argument in sys.argv[1:])
    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for state, tools in STATES.items():
            for tool in commands.keys() & tools:
                write_lock(tool, commands[tool], state, f"http://127.0.0.1:{server.server_port}")


if __name__ == "__main__":
    main()
