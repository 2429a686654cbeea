"""Splits a CMake file into its commands, and groups those into blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from control_plane.common.files import MAX_NESTING
from control_plane.errors import InputError

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_BRACKETED = r"\[(?P<level>=*)\[.*?\](?P=level)\]"
_COMMENT = r"\#\[(?P<comment_level>=*)\[.*?\](?P=comment_level)\]|\#[^\n]*"
_COMMAND_START = re.compile(rf"(?:\s|{_COMMENT})*+(?:(?P<name>\w+)[ \t]*\()?", re.DOTALL)
_NEXT_PARENTHESIS = re.compile(rf'(?:[^()"#\[\\]++|\\.|{_QUOTED}|{_COMMENT}|{_BRACKETED}|\[)*+[()]', re.DOTALL)
_WORD = re.compile(rf'{_COMMENT}|(?P<word>{_BRACKETED}|[()]|(?:[^\s()"#\\]|\\.|{_QUOTED})++)', re.DOTALL)

_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
_FURTHER_BRANCHES = ("elseif", "else")


@dataclass(frozen=True, kw_only=True)
class Command:
    """One call, such as `set(a b)`."""

    name: str  # In lower case.
    arguments: str  # As they are written.
    line: int

    def words(self) -> list[str]:
        """Return the arguments, without their quotes and comments."""
        return [found["word"].replace('"', "") for found in _WORD.finditer(self.arguments) if found["word"]]


@dataclass(frozen=True, kw_only=True)
class Branch:
    """A command such as `if`, `else` or `foreach`, and what it governs."""

    head: Command
    body: list["Command | Block"] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Block:
    """All from an opening command to its end. Only an `if` has several branches."""

    branches: list[Branch]

    @property
    def kind(self) -> str:
        """Return the name of the command that opens the block."""
        return self.branches[0].head.name


def statements(text: str, path: str) -> list[Command | Block]:
    """Return a file's commands and blocks. Raise InputError if CMake would refuse the file."""
    top: list[Command | Block] = []
    open_blocks: list[Block] = []
    for command in _commands(text, path):
        innermost = open_blocks[-1].kind if open_blocks else ""
        body = open_blocks[-1].branches[-1].body if open_blocks else top
        if command.name in _BLOCKS:
            block = Block(branches=[Branch(head=command)])
            body.append(block)
            open_blocks.append(block)
        elif command.name in _FURTHER_BRANCHES and innermost == "if":
            open_blocks[-1].branches.append(Branch(head=command))
        elif command.name == f"end{innermost}" and open_blocks:
            open_blocks.pop()
        elif command.name in _FURTHER_BRANCHES or command.name.removeprefix("end") in _BLOCKS:
            raise InputError(f"{path}: it is not valid CMake: {command.name}() belongs to no open block")
        else:
            body.append(command)
        if len(open_blocks) > MAX_NESTING:
            raise InputError(f"{path}: its blocks are nested more than {MAX_NESTING} deep")
    if open_blocks:
        raise InputError(f"{path}: it is not valid CMake: {open_blocks[-1].kind}() has no end")
    return top


def _commands(text: str, path: str) -> Iterator[Command]:
    position = 0
    line = 1
    while True:
        start = _COMMAND_START.match(text, position)
        assert start is not None  # The pattern also matches nothing.
        if not start["name"] and start.end() == len(text):
            return
        end = _end_of_arguments(text, start.end()) if start["name"] else None
        line += text.count("\n", position, start.end())
        if end is None:
            raise InputError(f"{path}: it is not valid CMake: line {line} holds no whole command")
        yield Command(name=start["name"].lower(), arguments=text[start.end() : end - 1], line=line)
        line += text.count("\n", start.end(), end)
        position = end


def _end_of_arguments(text: str, position: int) -> int | None:
    """Return the position after the parenthesis that closes a command, or None if none does."""
    depth = 1
    while depth:
        found = _NEXT_PARENTHESIS.match(text, position)
        if not found:
            return None
        position = found.end()
        depth += 1 if text[position - 1] == "(" else -1
    return position
