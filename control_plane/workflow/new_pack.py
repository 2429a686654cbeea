"""Drafts the files of a new pack and its workflow, and writes them without replacing anyone's work."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from control_plane.common.writing import write_together, write_whole
from control_plane.errors import InputError
from control_plane.gather.rules import load_rules
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.pack.read.folders import built_in_packs
from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.document import new_workflow
from control_plane.workflow.generate.draft import (
    WORKSPACE_TEMPLATES,
    copied_files,
    drafted_components,
    drafted_triggers,
    with_schema,
)
from control_plane.workflow.generate.files import DEFAULT_NAME, repository_of, rules_reference
from control_plane.workflow.generate.gate_name import gate_name
from control_plane.workflow.generate.parts import GATE, WorkflowSpec
from control_plane.workflow.workspace_pack import draft_for_workspaces
from control_plane.workflow.workspaces import Workspace

STARTER = "starter"
WORKFLOW_NAMES = (DEFAULT_NAME, "control-plane.yml")  # The workflow takes the first that is free.
MAIN_FILE = "pack.toml"

# The built-in starter lacks this, so that a pack which extends it has to opt in.
_SKIP_PASSED = "skip_passed = true  # A row that has already passed with the same files and values is not run again.\n"
_FORMAT_LINE = "format = 2\n"


@dataclass(frozen=True, kw_only=True)
class NewPack:
    folder: Path
    files: dict[Path, str]
    workflow: str = ""  # The name under which the repository gets the workflow, if it does.
    check: str = GATE  # The name of the check to require.
    workspaces: tuple[Workspace, ...] = ()  # Those whose members it tests.
    warnings: tuple[str, ...] = ()


def copy_of(name: str, folder: Path) -> NewPack:
    """Return a copy of a built-in pack."""
    files = with_schema(copied_files(built_in_packs() / name))
    return NewPack(folder=folder, files={folder / path: text for path, text in files.items()})


def starter_pack(folder: Path, action: str) -> NewPack:
    """Return a starter pack that fits its repository. Its workflow is put to use if one of the names is free."""
    root = repository_of(folder)
    _, is_outside = rules_reference(folder, root)
    if is_outside:
        return _with_workflow(_plain_starter(), DEFAULT_NAME, folder, root, action)

    draft = draft_for_workspaces(root, built_in_packs() / STARTER / WORKSPACE_TEMPLATES)
    files = draft.files or _plain_starter() | drafted_components(root, folder)
    pack = _with_free_workflow(files, folder, root, action)
    return replace(pack, workspaces=tuple(draft.workspaces), warnings=tuple(draft.warnings))


def _plain_starter() -> dict[str, str]:
    files = copied_files(built_in_packs() / STARTER)
    files[MAIN_FILE] = files[MAIN_FILE].replace(_FORMAT_LINE, _FORMAT_LINE + _SKIP_PASSED, 1)
    return files


def _with_free_workflow(files: dict[str, str], folder: Path, root: Path, action: str) -> NewPack:
    """Return a pack of these files, with its workflow in the repository under the first name that is free."""
    for name in WORKFLOW_NAMES:
        pack = _with_workflow(files | drafted_triggers(root, name), name, folder, root, action)
        workflow = pack.files[folder / "workflows" / DEFAULT_NAME]
        place = root / WORKFLOW_FOLDER / name
        if _is_free_for(place, workflow):
            return replace(pack, files=pack.files | {place: workflow}, workflow=name)
    return _with_workflow(files | drafted_triggers(root, DEFAULT_NAME), DEFAULT_NAME, folder, root, action)


def _with_workflow(drafted: Mapping[str, str], name: str, folder: Path, root: Path, action: str) -> NewPack:
    """Return a pack of these files, whose folder holds the workflow that would run it under this name."""
    rules, _ = rules_reference(folder, root)
    files = with_schema(drafted)
    with TemporaryDirectory() as scratch:  # The pack is not yet in its place.
        for path, text in files.items():
            write_whole(Path(scratch, path), text)
        program = load_rules(Path(scratch), root)
        entry = name if name in program.workflows else ""
        spec = WorkflowSpec(program=program, name=name, entry=entry, rules=rules, action=action, root=root)
        files[f"workflows/{DEFAULT_NAME}"] = new_workflow(spec, Committed()).text
        check = gate_name(spec, Committed()).name
    return NewPack(folder=folder, files={folder / path: text for path, text in files.items()}, check=check)


def write_pack(pack: NewPack, shown_folder: Path) -> None:
    """Write all of a pack's files or none. `shown_folder` is its folder as the user gave it."""
    obstacle = _first_obstacle(pack)
    if obstacle:
        raise InputError(f"{shown_folder} already holds {obstacle.name}; give a new or empty folder")
    # Until the main file is there, no command takes the folder for a pack, and a second `init` finishes the work.
    main_file = pack.folder / MAIN_FILE
    order = sorted(pack.files, key=lambda path: path == main_file)
    write_together({path: pack.files[path] for path in order})


def _first_obstacle(pack: NewPack) -> Path | None:
    """Return a file that is in the way. What an interrupted `init` left is not."""
    main_file = pack.folder / MAIN_FILE
    if all(os.path.lexists(path) for path in pack.files):
        return main_file
    other_rule_files = sorted(pack.folder.glob("*.toml"))  # They would be read as part of the pack.
    for path in (main_file, *other_rule_files, *pack.files):
        if path not in pack.files and os.path.lexists(path):
            return path
        if path in pack.files and not _is_free_for(path, pack.files[path]):
            return path
    return None


def _is_free_for(path: Path, text: str) -> bool:
    """Tell whether writing the text would lose nothing: there is no such file, or it holds that very text."""
    if not os.path.lexists(path):
        return True
    try:
        return path.read_bytes() == text.encode()
    except OSError:
        return False
