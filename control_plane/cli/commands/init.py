"""Writes a starter rule pack, with fixtures and a workflow. With --rules, it copies that built-in pack instead."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from control_plane.errors import InputError, unknown
from control_plane.gather.rules import OWN_PACK
from control_plane.pack.load import load_rules
from control_plane.pack.read.folders import built_in_packs
from control_plane.report.document import show
from control_plane.workflow.generate.address import NO_ADDRESS, UNKNOWN, choose_address
from control_plane.workflow.generate.committed import Committed, read_committed
from control_plane.workflow.generate.document import new_workflow
from control_plane.workflow.generate.draft import copied_files, drafted_files
from control_plane.workflow.generate.files import DEFAULT_NAME, repository_of, rules_reference, write_whole
from control_plane.workflow.generate.gate_name import gate_name
from control_plane.workflow.generate.parts import GATE, Target

STARTER = "starter"
NAMES = (DEFAULT_NAME, "control-plane.yml")  # The workflow takes the first that is free.
MAIN_FILE = "pack.toml"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, nargs="?", default=Path(OWN_PACK), metavar="DIR", help=f"where (default: {OWN_PACK})"
    )
    parser.add_argument(
        "--action", metavar="REF", help="the Action, as OWNER/REPO@COMMIT (default: where this was installed from)"
    )


def run(args: Namespace) -> int:
    packs = sorted(path.name for path in built_in_packs().iterdir() if path.is_dir())
    if (source := (args.rules or STARTER).lower()) not in packs:
        raise InputError(f"--rules: {unknown('built-in pack', args.rules, packs)}")
    if source != STARTER and args.action:
        raise InputError(f"--action: no workflow is written for {source}; leave this option out")
    folder = args.folder.resolve()
    root = repository_of(folder)
    rules, is_outside = rules_reference(folder, root)
    action = choose_address(args.action)
    free = [name for name in NAMES if _is_free(root / ".github/workflows" / name, rules)]
    name = next(iter(free), DEFAULT_NAME)
    is_live = source == STARTER and bool(free) and not is_outside

    pack = copied_files(built_in_packs() / source)
    if source == STARTER and not is_outside:
        pack |= drafted_files(root, folder, name)
    files = {folder / path: text for path, text in pack.items()}
    check = GATE
    if source == STARTER:
        workflow, check = _workflow(pack, name=name, rules=rules, action=action, root=root)
        files[folder / "workflows/ci.yml"] = workflow
        if is_live:
            files[root / ".github/workflows" / name] = workflow
    _check_room(args.folder, folder, files, rules)
    # Until the main file is there, no command takes the folder for a pack, and a second `init` finishes the work.
    _write_all(dict(sorted(files.items(), key=lambda pair: pair[0] == folder / MAIN_FILE)))

    if source == STARTER and action == UNKNOWN:
        print(f"warning: {NO_ADDRESS}", file=sys.stderr)
    wrote = (f"wrote {os.path.relpath(path)}" for path in files)
    show([*wrote, "", "Next:", *_next_steps(folder, source, name if is_live else "", check)])
    return 0


def _is_free(workflow: Path, rules: str) -> bool:
    """Tell whether there is no such file, or only one that an interrupted `init` wrote for this same pack."""
    if not os.path.lexists(workflow):
        return True
    with suppress(InputError):
        committed = read_committed(workflow)
        return committed.is_generated and committed.rules == rules
    return False


def _workflow(pack: Mapping[str, str], *, name: str, rules: str, action: str, root: Path) -> tuple[str, str]:
    """Return the workflow of a pack that is not yet in its place, and the name of its required check."""
    with TemporaryDirectory() as scratch:
        for path, text in pack.items():
            write_whole(Path(scratch, path), text)
        program = load_rules(Path(scratch))
        entry = name if name in program.workflows else ""
        target = Target(program=program, name=name, entry=entry, rules=rules, action=action, root=root)
        return new_workflow(target, Committed()), gate_name(target, Committed()).name


def _check_room(given: Path, folder: Path, files: Mapping[Path, str], rules: str) -> None:
    """Refuse a folder that holds anything in the way. What an interrupted `init` left is not."""
    is_whole = all(map(os.path.lexists, files))
    # Other TOML files in the folder would be read as part of the pack.
    for path in (folder / MAIN_FILE, *sorted(folder.glob("*.toml")), *files):
        is_left_over = _holds(path, files.get(path)) or (path.suffix == ".yml" and _is_free(path, rules))
        if os.path.lexists(path) and (is_whole or not is_left_over):
            raise InputError(f"{given} already holds {path.name}; give a new or empty folder")


def _holds(path: Path, text: str | None) -> bool:
    try:
        return text is not None and path.read_bytes() == text.encode()
    except OSError:
        return False


def _write_all(files: Mapping[Path, str]) -> None:
    """Write the files in order. If one cannot be written, take the new ones away again."""
    made: list[Path] = []
    try:
        for path, text in files.items():
            made += reversed([own for own in (path, *path.parents) if not os.path.lexists(own)])
            write_whole(path, text)
    except BaseException:
        for path in reversed(made):
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                else:
                    path.unlink()
        raise


def _next_steps(folder: Path, source: str, workflow: str, check: str) -> list[str]:
    rules = "--rules " + shlex.quote(os.path.join(".", os.path.relpath(folder)))
    if source != STARTER:
        return [f"  control-plane plan {rules}", f"  control-plane check {rules}"]
    what = "the workflow again" if workflow else "the workflow"
    return [
        f"  control-plane plan {rules} --changed src/main.c",
        f"  Put your commands in each `run` of the rules, and write {what}:",
        f"  control-plane workflow {rules} --output .github/workflows/{workflow or 'NAME.yml'}",
        f"  Commit and push, and require the check `{check}`.",
    ]
