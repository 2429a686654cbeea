"""Works out which pack and which of its workflows are meant."""

import os
import re
from pathlib import Path

from control_plane.clients.git import enclosing_repository
from control_plane.errors import InputError, unknown
from control_plane.model.program import Program
from control_plane.pack.read.folders import built_in_packs
from control_plane.workflow.generate.committed import Committed

DEFAULT_NAME = "ci.yml"
_FILE_NAME = re.compile(r"\w[\w.-]*\.ya?ml", re.ASCII)
_FOLDER_NAME = re.compile(r"[\w ./-]+")


def repository_of(folder: Path) -> Path:
    """Return the repository that a folder is in. Outside any, the current folder is taken to become one."""
    folder = Path(os.path.abspath(folder))
    if not is_built_in(folder):
        for parent in (folder, *folder.parents):
            if (parent / ".git").exists():
                return parent
    current = enclosing_repository(Path()) or Path.cwd()
    return current.resolve()


def is_built_in(folder: Path) -> bool:
    """Tell whether the folder is that of a pack which comes with control-plane."""
    return folder.resolve().parent == built_in_packs().resolve()


def rules_reference(folder: Path, root: Path) -> tuple[str, str]:
    """Return how a workflow of the repository at `root` names the pack, and a warning if the pack is not there yet."""
    if is_built_in(folder):
        return folder.name, ""
    spellings = (Path(os.path.abspath(folder)), folder.resolve())  # They differ if a link leads there.
    inside = [path for path in spellings if path.is_relative_to(root)]
    if inside:
        name = inside[0].relative_to(root).as_posix()
        warning = ""
    else:
        name = folder.resolve().name
        warning = f"{folder} is outside the repository; the workflow expects it at ./{name}"
    if not _FOLDER_NAME.fullmatch(name):
        raise InputError(f"{folder}: name the folder with letters, digits, spaces, . _ and - only")
    return f"./{name}", warning


def pack_of(committed: Committed, path: Path) -> str:
    """Return the pack that the file at `path` was generated from, as --rules would name it, or else empty text."""
    if not committed.rules.startswith("./"):
        return committed.rules
    folder = repository_of(path.parent) / committed.rules
    if not folder.is_dir():
        raise InputError(f"{path} was generated from {committed.rules}, which is gone. Name its pack with --rules.")
    return os.path.join(".", os.path.relpath(folder))


def choose_workflow(program: Program, asked: str, output: Path | None) -> tuple[str, str]:
    """Return the workflow's file name, and its name in the pack's `workflows` if it has one."""
    if asked and asked not in program.workflows:
        raise InputError(f"--workflow: {unknown('workflow', asked, program.workflows)}")
    name = output.name if output else ""
    if name and not _FILE_NAME.fullmatch(name):
        raise InputError(f"--output {output}: name the file with letters, digits, . _ and -, ending in .yml")
    entry = asked or inferred_entry(program, name)
    if entry is None:
        choices = ", ".join(own_workflows(program))
        raise InputError(f"the rules have several workflows; choose one with --workflow: {choices}")
    for meant in (name, entry):
        if meant in program.workflows and program.workflows[meant].is_adopted:
            raise InputError(
                f"{meant} was adopted, so its steps are in that file and not in the rules. "
                "Edit the file itself, and run `control-plane adopt` on it to take in new jobs."
            )
    is_renamed = bool(entry and name) and name != entry
    if is_renamed and _goes_by_name(program, entry, name):
        raise InputError(f"--output {output}: the rules know this workflow as {entry}; give the file that name")
    return name or entry or DEFAULT_NAME, entry


def _goes_by_name(program: Program, entry: str, name: str) -> bool:
    """Tell whether runs would be planned otherwise in a file of another name, by which the planner knows a workflow."""
    declared = program.workflows[entry]
    has_settings = bool(declared.inputs or declared.jobs is not None or declared.platform_jobs or declared.gate)
    is_read_by_rules = "workflow" in (*program.reads.outline, *program.reads.finish)
    return has_settings or is_read_by_rules or name in program.workflows


def inferred_entry(program: Program, name: str) -> str | None:
    """Return the pack's workflow that a file stands for when nothing says which.

    That is empty text if it stands for none, and None if the pack has several and the user must choose.
    """
    if name in program.workflows:
        return name
    own = own_workflows(program)
    candidates = own or list(program.workflows)
    if DEFAULT_NAME in candidates:
        return DEFAULT_NAME
    if len(candidates) == 1:
        return candidates[0]
    if own and not is_built_in(program.origin.folders[0]):
        return None
    return ""


def own_workflows(program: Program) -> list[str]:
    """Return the workflows that the pack declares itself, and does not just inherit."""
    names = []
    for name, workflow in program.workflows.items():
        file = program.origin.files.get(workflow.at.file)
        if file and file.parent == program.origin.folders[0]:
            names.append(name)
    return names
