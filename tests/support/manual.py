"""Reads the examples in the manual, and follows them as a reader would.

A `toml` block whose first line is `# PATH.toml` is that file, and so is a block marked `file=PATH`. In a `console`
block each `$` line is run, and the lines under it must be in what it prints. A `diff` block is an edit to the file that
it names after `@@`.
"""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from support.running import BIN, ROOT, execute, write

AUTHOR = {f"GIT_{role}_{part}": "test@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}


class Block(NamedTuple):
    heading: str
    language: str
    file: str
    text: str


def blocks(page):
    found, heading = [], ""
    pattern = r"(?ms)^#+ ([^\n]*)$|^```(\w*)(?: file=(\S+))?\n(.*?)^```$"
    for title, language, file, text in re.findall(pattern, (ROOT / "docs" / page).read_text(encoding="utf-8")):
        heading = title or heading
        named = re.match(r"# (\S+\.toml)\n", text) if language == "toml" else None
        found += [] if title else [Block(heading, language, named[1] if named else file, text)]
    return found


def table(page, first_header):
    """The cells of each row of the table that starts with this header."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8").split(f"\n| {first_header} |")[1].split("\n\n")[0]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in text.splitlines()[2:]]


def follow(some_blocks):
    for block in some_blocks:
        if block.file:
            write(block.file, block.text)
        elif block.language == "console":
            for session in re.split(r"(?m)^\$ ", block.text)[1:]:
                run(*session.splitlines())


def run(command, *shown):
    program, *arguments = shlex.split(command)
    words = [BIN / program, *arguments] if program == "control-plane" else ["bash", "-ec", command]
    done = execute(words, status=2 if any(line.startswith("error:") for line in shown) else 0, env=AUTHOR)
    printed = done.stdout + done.stderr
    for line in shown:
        assert " ".join(line.split()) in " ".join(printed.split()), f"$ {command}\n{printed}"


def added_lines(diff):
    return [line[1:] for line in diff.splitlines() if line.startswith("+") and line[1:].strip()]


def apply(diff, folder):
    """An edit with no line of the old text adds to the end of the file, which it may create."""
    header, *lines = diff.splitlines()
    path = Path(folder, header.removeprefix("@@ "))
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] in signs) for signs in (" -", " +"))
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    assert not old or text.count(old) == 1, f"{path.name} must have these lines once:\n{old}"
    write(path, text.replace(old, new) if old else f"{text}\n{new}")
