"""Drafts the rules and fixtures of a pack that tests each affected member of a repository's workspaces."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from control_plane.common.files import read_toml
from control_plane.discover.files import Files, WorkingFiles
from control_plane.discover.members import Member, component_name
from control_plane.discover.node.manager import manager_of
from control_plane.discover.node.manifest import MANIFEST, read_manifest
from control_plane.discover.paths import folders_above, joined, lies_in, pattern_for
from control_plane.errors import InputError
from control_plane.model.base import Model, parse
from control_plane.model.discovery import ROOT
from control_plane.pack.compile.patterns import compile_pattern
from control_plane.planning.paths.matching import PatternList
from control_plane.workflow.named_paths import paths_named_in
from control_plane.workflow.workspaces import Workspace, find_workspaces, value_in

_CHOICES = "choices.toml"
_NO_TEST_SCRIPT = "No package has a `test` script, so test_node tests nothing. Add one, or change that job's command."
_SEVERAL_ECOSYSTEMS = (
    "Manifests show no edge between two ecosystems. If a member builds or calls one of another, as a binding does, "
    "add that to its `needs` in pack.toml."
)
_NEW_DOCUMENT = "a-new-document.md"  # A member may name or link to one that is there.
_PLACEHOLDER = re.compile(r"<<(\w+)>>")


class _ManagerCommands(Model):
    setup: str = ""
    install: str
    install_without_lock: str = ""

    def to_install(self, *, has_lock: bool) -> str:
        """Return the command that sets up the package manager, and installs the workspace."""
        install = self.install
        if self.install_without_lock and not has_lock:
            install = self.install_without_lock
        return " && ".join(filter(None, [self.setup, install]))


class _NodeChoices(Model):
    version: str
    version_files: list[str]
    recursing_test: re.Pattern[str]
    managers: dict[str, _ManagerCommands]


class _UvChoices(Model):
    test_files: list[str]


class AdoptChoices(Model):
    work: re.Pattern[str]
    preparation: re.Pattern[str]
    other_purposes: re.Pattern[str]
    document_tools: re.Pattern[str]
    preparing_actions: re.Pattern[str]
    other_readers: list[str]
    rare_documents: list[str]


class Choices(Model):
    documents: list[str]
    sources: list[str]
    foreign_folders: list[str]
    node: _NodeChoices
    uv: _UvChoices
    adopt: AdoptChoices


@dataclass(frozen=True, kw_only=True)
class WorkspaceDraft:
    files: dict[str, str]  # By their paths in the pack. There are none if the repository has no workspace.
    workspaces: list[Workspace]
    warnings: list[str]


def read_choices(templates: Path) -> Choices:
    return parse(Choices, read_toml(templates / _CHOICES), _CHOICES)


def draft_for_workspaces(root: Path, templates: Path) -> WorkspaceDraft:
    """Fill in the templates for the workspaces that a repository has."""
    files = WorkingFiles(root)
    choices = read_choices(templates)
    survey = find_workspaces(files, choices.foreign_folders)
    if not survey.workspaces:
        return WorkspaceDraft(files={}, workspaces=[], warnings=survey.warnings)

    values_by_file = {"pack.toml": {"discover": discover_value(survey.workspaces)}}
    documents = [pattern for pattern in choices.documents if matching([pattern], files.paths)]
    if documents:
        values_by_file["documents.toml"] = {
            "documents": _as_toml(documents),
            "named": _entries_for_named_documents(files, survey.workspaces, choices),
        }

    groups = {}
    warnings = list(survey.warnings)
    if len(survey.workspaces) > 1:
        warnings.append(_SEVERAL_ECOSYSTEMS)
    for workspace in survey.workspaces:
        values = {"root": workspace.root}
        if workspace.ecosystem == "node":
            values |= _node_values(files, workspace, choices.node)
            if not _has_test_script(files, workspace.members):
                warnings.append(_NO_TEST_SCRIPT)
        for group in _groups(files, workspace, choices):
            groups[group] = workspace
            values_by_file[f"{group}.toml"] = values

    drafted = {name: _filled(templates / name, values) for name, values in values_by_file.items()}
    drafted |= _fixtures(groups, documents)
    return WorkspaceDraft(files=drafted, workspaces=survey.workspaces, warnings=warnings)


def _filled(template: Path, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda found: values[found[1]], template.read_text("utf-8"))


def discover_value(workspaces: list[Workspace]) -> str:
    """Return the value of `discover`, as TOML."""
    sources = []
    for workspace in workspaces:
        if workspace.root == ROOT:
            sources.append(f'"{workspace.ecosystem}"')
        else:
            sources.append(f'{{ workspace = "{workspace.ecosystem}", root = "{workspace.root}" }}')
    if len(sources) == 1:
        return sources[0]
    return f"[{', '.join(sources)}]"


def _entries_for_named_documents(files: Files, workspaces: list[Workspace], choices: Choices) -> str:
    """Return TOML that gives each member the documents that its code names."""
    members: dict[str, str] = {}
    for workspace in workspaces:
        members |= {member.package.folder: component_name(member.package.component) for member in workspace.members}
    sources = matching(choices.sources, files.paths)
    documents = matching(choices.documents, files.paths)

    entries = ""
    for member, paths in paths_named_in(files, sources, documents, members).items():
        patterns = _patterns_for(set(paths), documents, choices)
        entries += f"\n[components.{_as_toml(member)}]\npaths = {_as_toml(patterns)}  # Its code names these.\n"
    return entries


def _patterns_for(named: set[str], documents: set[str], choices: Choices) -> list[str]:
    """Return patterns for some documents. Code that names several of a folder's is taken to read them all."""
    patterns = []
    for pattern in choices.documents:
        of_pattern = matching([pattern], documents)
        if "/" in pattern and len(of_pattern & named) > 1:
            patterns.append(pattern)
            named = named - of_pattern
    return [*map(pattern_for, sorted(named)), *patterns]


def _as_toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _groups(files: Files, workspace: Workspace, choices: Choices) -> list[str]:
    """Return the job groups of a workspace. Each has a template of its name."""
    group = f"test_{workspace.ecosystem}"
    if workspace.ecosystem == "node" and _root_script_adds_tests(files, workspace, choices.node):
        return [group, f"{group}_root"]
    if workspace.ecosystem == "uv" and _root_may_hold_tests(files, workspace, choices.uv):
        return [group, f"{group}_root"]
    return [group]


def _node_values(files: Files, workspace: Workspace, choices: _NodeChoices) -> dict[str, str]:
    manager = manager_of(files, workspace.root)
    version = f'node-version = "{choices.version}"'
    version_files = [joined(folder, name) for folder in (workspace.root, ROOT) for name in choices.version_files]
    version_file = next(filter(files.has, version_files), None)
    if version_file:
        version = f'node-version-file = "{version_file}"'
    # If the root's script has all the tests, further rows would only repeat the install.
    only_root_has_tests = _test_script(files, workspace.root) and not _has_test_script(files, workspace.inner_members)
    return {
        "rows": "1" if only_root_has_tests else "256",
        "manager": manager.tool,
        "install": choices.managers[manager.tool].to_install(has_lock=bool(manager.lock)),
        "node_version": version,
    }


def _root_script_adds_tests(files: Files, workspace: Workspace, choices: _NodeChoices) -> bool:
    """Tell whether the root has a test script that does more than run those of the members."""
    script = _test_script(files, workspace.root)
    if not script:
        return False
    manifest = joined(workspace.root, MANIFEST)
    has_hook = any(value_in(files, manifest, "scripts", hook) for hook in ("pretest", "posttest"))
    return has_hook or not choices.recursing_test.fullmatch(script)


def _has_test_script(files: Files, members: list[Member]) -> bool:
    return any(_test_script(files, member.package.folder) for member in members)


def _test_script(files: Files, folder: str) -> str:
    """Return a package's test script with single spaces, or empty text if it has no real one."""
    try:
        script = read_manifest(files, folder).test_script
    except InputError:
        return ""  # The reader has given the cause.
    return " ".join(script.split())


def _root_may_hold_tests(files: Files, workspace: Workspace, choices: _UvChoices) -> bool:
    """Tell whether the root is a project itself, or has tests that lie in no member."""
    if len(workspace.inner_members) < len(workspace.members):
        return True
    if not files.has(joined(workspace.root, "pyproject.toml")):
        return False
    folders = {member.package.folder for member in workspace.members}
    tests = matching(choices.test_files, files.paths)
    return any(lies_in(path, workspace.root) and folders.isdisjoint(folders_above(path)) for path in tests)


def _fixtures(groups: Mapping[str, Workspace], documents: list[str]) -> dict[str, str]:
    """Return a fixture for each kind of change, by its path in the pack."""
    all_skipped = dict.fromkeys(groups, "skip")
    fixtures: dict[str, dict[str, object]] = {"skip-label": {"labels": ["ci:skip"], "expect": all_skipped}}

    running = {group: workspace for group, workspace in groups.items() if workspace.inner_members}
    fixtures["shared-file"] = {"changed_paths": ["Makefile"], "expect": dict.fromkeys(running, "run")}
    for workspace in running.values():
        own_groups = [group for group in running if running[group] is workspace]
        fixtures[f"markdown-in-{workspace.ecosystem}-member"] = {
            "changed_paths": [f"{workspace.inner_members[0].package.folder}/help.md"],
            "expect": dict.fromkeys(own_groups, "run"),
        }

    if matching(documents, [_NEW_DOCUMENT]):
        fixtures["root-document"] = {"changed_paths": [_NEW_DOCUMENT], "expect": all_skipped}
    return {
        f"fixtures/{name}.json": json.dumps({"event": "pull_request"} | fixture, indent=2) + "\n"
        for name, fixture in sorted(fixtures.items())
    }


def matching(patterns: Iterable[str], paths: Iterable[str]) -> set[str]:
    """Return the paths that a list of patterns takes in."""
    compiled = [pattern for text in patterns for pattern in compile_pattern(text)]
    return PatternList(compiled).select(paths)
