"""One small workspace as each Node package manager spells it, with locks that those tools wrote.

The locks are in tests/discover/node/locks. `write_locks.py` in that folder writes them again.
"""

import json
from pathlib import Path

import yaml

LOCKS = Path(__file__).parent.parent / "discover/node/locks"
LOCK_NAMES = {
    "npm": "package-lock.json",
    "pnpm8": "pnpm-lock.yaml",
    "pnpm10": "pnpm-lock.yaml",
    "yarn1": "yarn.lock",
    "yarn4": "yarn.lock",
}
# Each state but the first is one change to the first.
STATES = {
    "start": list(LOCK_NAMES),
    "newer-leaf": list(LOCK_NAMES),
    "override": list(LOCK_NAMES),
    "patch": ["pnpm8", "pnpm10", "yarn4"],
    "catalog": ["pnpm10", "yarn4"],
    "no-core": ["npm", "yarn1", "yarn4"],
    "rehoisted": ["npm"],
}
PATCH_FILE = "patches/leaf.patch"
PATCH = """\
diff --git a/index.js b/index.js
--- a/index.js
+++ b/index.js
@@ -1 +1 @@
-// plain
+// patched
"""


def package(name, dependencies=None, **keys):
    return json.dumps({"name": name, "version": "1.0.0", "dependencies": dependencies or {}, **keys}, indent=2)


def files_of(tool, state="start"):
    """Return the manifests and the lock."""
    return manifests_of(tool, state) | {LOCK_NAMES[tool]: (LOCKS / f"{tool}-{state}.txt").read_text()}


def manifests_of(tool, state):
    """Return all but the lock. In the registry, wrap needs leaf 1, bridge needs core 1, and plugin's peer is leaf."""
    member = "workspace:*" if tool.startswith("pnpm") else "^1.0.0"
    members = {
        "above": {"deep": member},
        "alias": {"renamed": "npm:leaf@2.0.0"},
        "alone": {},
        "app": {"core": member},
        "bridged": {"bridge": "1.0.0"},
        "copier": {"vendored": "file:../../vendor/vendored"},
        "core": {},
        "deep": {"wrap": "1.0.0"},
        "direct": {"leaf": "catalog:" if tool in STATES["catalog"] else "2.0.0"},
        "old": {"core": "0.1.0"},
        "peer": {"plugin": "1.0.0", "leaf": "2.0.0"},
    }
    if state == "no-core":
        del members["core"]
    files = {f"packages/{name}/package.json": package(name, needs) for name, needs in members.items()}
    files["vendor/vendored/package.json"] = package("vendored", {"small": "1.0.0"})
    if state == "patch":
        files[PATCH_FILE] = PATCH

    root = {"name": "root", "private": True, "devDependencies": {"tool": "1.0.0"}}
    catalog = {"leaf": "3.0.0" if state == "catalog" else "2.0.0"}
    if tool == "pnpm8":
        root["pnpm"] = _pnpm_settings(state)
        files["pnpm-workspace.yaml"] = yaml.safe_dump({"packages": ["packages/*"]})
    elif tool == "pnpm10":
        settings = {"packages": ["packages/*"], "catalog": catalog, **_pnpm_settings(state)}
        files["pnpm-workspace.yaml"] = yaml.safe_dump(settings)
    else:
        root |= {"workspaces": ["packages/*"], **_root_settings(tool, state)}
    if tool == "yarn4":
        files[".yarnrc.yml"] = yaml.safe_dump({"catalog": catalog})
    return files | {"package.json": json.dumps(root, indent=2)}


def _pnpm_settings(state):
    settings = {"overrides": {"bridge>core": "workspace:*"}}
    if state == "override":
        settings["overrides"]["wrap>leaf"] = "3.0.0"
    if state == "patch":
        settings["patchedDependencies"] = {"leaf@1.0.0": PATCH_FILE}
    return settings


def _root_settings(tool, state):
    if state == "patch":
        return {"resolutions": {"leaf@npm:^1.0.0": f"patch:leaf@npm%3A1.0.0#~/{PATCH_FILE}"}}
    if state != "override":
        return {}
    if tool == "npm":
        return {"overrides": {"wrap": {"leaf": "3.0.0"}}}
    return {"resolutions": {"**/wrap/leaf" if tool == "yarn1" else "wrap/leaf": "3.0.0"}}
