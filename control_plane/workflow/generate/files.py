"""Works out which workflow is meant, and reads and writes its file."""

import os
import re
from pathlib import Path

from control_plane.clients.git import enclosing_repository
from control_plane.errors import InputError, unknown
from control_plane.model.program import Program
from control_plane.pack.read.folders import built_in_packs

DEFAULT_NAME = "ci.yml"
FILE_NAME = re.compile(r"\w[\w.-]*\.ya?ml", re.ASCII)
FOLDER_NAME = re.compile(r"[\w ./-]+")


def repository_of(folder: Path) -> Path:
    """The repository that a pack's folder is in. Outside any, the current folder is taken to become one."""
    folder, here = Path(os.path.abspath(folder)), (enclosing_repository(Path()) or Path.cwd()).resolve()
    if is_built_in(folder):
        return here
    found = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), None)
    return found or here


def is_built_in(folder: Path) -> bool:
    return folder.resolve().parent == built_in_packs().resolve()


def rules_reference(folder: Path, root: Path) -> tuple[str, str]:
    """How a workflow of the repository at `root` names the pack, and a warning if the pack is not there yet."""
    if is_built_in(folder):
        return folder.name, ""
    inside = next((own for own in (Path(os.path.abspath(folder)), folder.resolve()) if own.is_relative_to(root)), None)
    name = inside.relative_to(root).as_posix() if inside else folder.resolve().name
    if not FOLDER_NAME.fullmatch(name):
        raise InputError(f"{folder}: name the folder with letters, digits, spaces, . _ and - only")
    return f"./{name}", "" if inside else f"{folder} is outside the repository; the workflow expects it at ./{name}"


def choose_workflow(program: Program, asked: str, output: Path | None) -> tuple[str, str]:
    """Return the workflow's file name, and its name in the pack's `workflows` if it has one."""
    if asked and asked not in program.workflows:
        raise InputError(f"--workflow: {unknown('workflow', asked, program.workflows)}")
    name = output.name if output else ""
    if name and not FILE_NAME.fullmatch(name):
        raise InputError(f"--output {output}: name the file with letters, digits, . _ and -, ending in .yml")
    entry = asked or inferred_entry(program, name)
    if entry is None:
        choices = ", ".join(own_workflows(program))
        raise InputError(f"the rules have several workflows; choose one with --workflow: {choices}")
    if entry and name not in ("", entry) and _goes_by_name(program, entry, name):
        raise InputError(f"--output {output}: the rules know this workflow as {entry}; give the file that name")
    return name or entry or DEFAULT_NAME, entry


def _goes_by_name(program: Program, entry: str, name: str) -> bool:
    """Tell whether runs would be planned otherwise in a file of another name, by which the planner knows a workflow."""
    declared = program.workflows[entry]
    has_settings = bool(declared.inputs or declared.jobs is not None or declared.platform_jobs)
    is_read_by_rules = "workflow" in (*program.reads.outline, *program.reads.finish)
    return has_settings or is_read_by_rules or name in program.workflows


def inferred_entry(program: Program, name: str) -> str | None:
    """Return the pack's workflow that a file stands for when nothing says which, or None if there are several."""
    if name in program.workflows:
        return name
    own = own_workflows(program)
    names = own or list(program.workflows)
    if DEFAULT_NAME in names:
        return DEFAULT_NAME
    if len(own) > 1 and not is_built_in(program.origin.folders[0]):
        return None
    return names[0] if len(names) == 1 else ""


def own_workflows(program: Program) -> list[str]:
    """Return the workflows that the pack declares itself, and does not just inherit."""
    origin = program.origin
    files = {name: origin.files.get(workflow.at.file) for name, workflow in program.workflows.items()}
    return [name for name, file in files.items() if file and file.parent == origin.folders[0]]


def write_whole(path: Path, text: str) -> None:
    """Writes all of the text or, if that fails, leaves the file as it was."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.unlink(missing_ok=True)  # A process that was killed may have left one.
            draft.write_bytes(text.encode())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None
