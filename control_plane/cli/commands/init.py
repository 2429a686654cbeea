"""Writes a starter rule pack for an x86_64 and arm64 project, with fixtures and a workflow."""

import os
import re
import shlex
import shutil
from argparse import ArgumentParser, Namespace
from pathlib import Path

from control_plane.errors import InputError
from control_plane.pack.folders import built_in_packs
from control_plane.report.document import show


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder, such as ci-rules")


def run(args: Namespace) -> int:
    folder: Path = args.folder.resolve()
    inside = folder.is_relative_to(Path.cwd())
    name = folder.relative_to(Path.cwd()).as_posix() if inside else folder.name
    if not re.fullmatch(r"[\w ./-]+", name):
        raise InputError(f"{args.folder}: name the folder with letters, digits, spaces, . _ and - only")
    starter = built_in_packs() / "starter"
    files = {
        path.relative_to(starter): path.read_text("utf-8") for path in sorted(starter.rglob("*")) if path.is_file()
    }
    is_new = not os.path.lexists(folder)
    try:
        # Other TOML files in the folder would be read as part of the pack.
        if taken := [path for path in (*files, *folder.glob("*.toml")) if os.path.lexists(folder / path)]:
            raise InputError(f"{args.folder} already holds {taken[0].name}; give a new or empty folder")
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text.replace("./ci-rules", f"./{name}"), "utf-8")
    except OSError as error:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        raise InputError(f"cannot write to {args.folder}: {error.strerror}; choose another place") from None
    rules = shlex.quote(f"./{name}" if inside else str(folder))
    show(
        [
            *(f"wrote {args.folder / path}" for path in files),
            "",
            "Next:",
            f"  control-plane plan --rules {rules} --changed src/main.c",
            f"  control-plane check --rules {rules} --workflows {rules}/workflows",
            f"  cp {rules}/workflows/ci.yml .github/workflows/, and fill in the steps marked EDIT",
        ]
    )
    return 0
