"""Writes a starter rule pack, with fixtures and a workflow. With --rules, it copies that built-in pack instead."""

import os
import shlex
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from control_plane.errors import InputError, unknown
from control_plane.gather.rules import OWN_PACK
from control_plane.pack.folders import built_in_packs
from control_plane.pack.load import load_rules
from control_plane.report.document import show
from control_plane.workflow.generate.address import NO_ADDRESS, UNKNOWN, choose_address
from control_plane.workflow.generate.document import workflow_text
from control_plane.workflow.generate.draft import copied_files, drafted_files
from control_plane.workflow.generate.files import DEFAULT_NAME, repository_of, rules_reference, write_whole
from control_plane.workflow.generate.parts import Target

STARTER = "starter"
NAMES = (DEFAULT_NAME, "control-plane.yml")  # The workflow takes the first that is free.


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
    free = [name for name in NAMES if not os.path.lexists(root / ".github/workflows" / name)]
    name = next(iter(free), DEFAULT_NAME)
    files = copied_files(built_in_packs() / source)
    files |= drafted_files(root, folder, name) if source == STARTER and not is_outside else {}
    # Other TOML files in the folder would be read as part of the pack.
    for path in (*sorted(folder.glob("*.toml")), *files, "workflows/ci.yml"):
        if os.path.lexists(folder / path):
            raise InputError(f"{args.folder} already holds {Path(path).name}; give a new or empty folder")

    is_live = source == STARTER and bool(free) and not is_outside
    with _Files() as new:
        for path, text in files.items():
            new.write(folder / path, text)
        if source == STARTER:
            program = load_rules(folder)
            target = Target(program, name, name if name in program.workflows else "", rules, action, root)
            for place in (folder / "workflows/ci.yml", *[root / target.path] * is_live):
                new.write(place, workflow_text(target))
    if source == STARTER and action == UNKNOWN:
        print(f"warning: {NO_ADDRESS}", file=sys.stderr)
    wrote = (f"wrote {os.path.relpath(path)}" for path in new.files)
    show([*wrote, "", "Next:", *_next_steps(folder, source, name if is_live else "")])
    return 0


def _next_steps(folder: Path, source: str, workflow: str) -> list[str]:
    rules = "--rules " + shlex.quote(os.path.join(".", os.path.relpath(folder)))
    write = f"  control-plane workflow {rules} --output .github/workflows/{workflow or 'NAME.yml'}"
    if source != STARTER:
        return [f"  control-plane plan {rules}", f"  control-plane check {rules}"]
    return [
        f"  control-plane plan {rules} --changed src/main.c",
        f"  Put your commands in each `run` of the rules, and write the workflow{' again' * bool(workflow)}:",
        write,
        "  Commit and push, and require the check `gate`.",
    ]


class _Files:
    """New files, which are all taken away again if one cannot be written."""

    def __init__(self) -> None:
        self.files: list[Path] = []
        self._folders: list[Path] = []

    def write(self, path: Path, text: str) -> None:
        self._folders += reversed([parent for parent in path.parents if not os.path.lexists(parent)])
        write_whole(path, text)
        self.files.append(path)

    def __enter__(self) -> "_Files":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for path in (*self.files, *reversed(self._folders)) if failure else ():
            with suppress(OSError):
                path.rmdir() if path.is_dir() else path.unlink()
