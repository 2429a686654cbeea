"""What the Action and the workflows install is pinned, and is the same everywhere."""

import re
import tomllib

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.running import ROOT

LOCK = (ROOT / "action/requirements.txt").read_text()


def test_the_lock_holds_only_exact_versions_with_hashes_and_who_needs_them():
    entry = r"[a-z0-9-]+==[\w.]+( ; [^\n\\]+)? \\\n(    --hash=sha256:[0-9a-f]{64}( \\)?\n)+    # via [\w .,()-]+\n"
    assert LOCK
    assert re.sub(entry, "", LOCK) == ""


def test_the_lock_has_what_the_project_asks_for():
    """If it does not, run `make lock`."""
    asked = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    ranges = {canonicalize_name(requirement.name): requirement.specifier for requirement in asked}
    entries = re.findall(r"(?ms)^([\w-]+)==(\S+).*?# via ([^\n]*)", LOCK)
    direct = {name: version for name, version, users in entries if "control-plane" in users}
    assert direct.keys() == ranges.keys()
    assert [name for name, version in direct.items() if version not in ranges[name]] == []


def test_each_action_is_pinned_to_one_commit_in_all_that_ships():
    folders = (".github", "action", "control_plane", "examples", "rules")
    files = [path for name in folders for path in (ROOT / name).rglob("*") if path.suffix in (".yml", ".toml", ".py")]
    pins = {pin for path in files for pin in re.findall(r"\b(actions/[\w-]+)@([\w.]+)", path.read_text())}
    assert len(pins) == len(dict(pins)) >= 4
    assert [pin for pin in pins if not re.fullmatch(r"[0-9a-f]{40}", pin[1])] == []
