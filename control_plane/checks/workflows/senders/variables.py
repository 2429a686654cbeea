"""Finds the variables that a shell or PowerShell script sets itself, each as an expression for what it can be."""

import re
from collections import Counter
from collections.abc import Callable

from control_plane.actions.expressions import Call, Text
from control_plane.checks.workflows.follow.written import UNKNOWN, readable_pieces, spell
from control_plane.checks.workflows.senders.masked import as_expression

# Each way to set a variable has one group, which is its name.
_ANY_SETTING = re.compile(
    r"(?m)(?:^|[;&]|\b(?:export|local|then|else|do)\b|\))[ \t]*(\w+)\+?="
    r"|\b(?:for|read(?: -r)?) +(\w+)"
    r"|(?:^|[;{])[ \t]*\$(?:(?i:env):)?(\w+) *\+?="
    r"|\b(?i:foreach) *\(\$(\w+)"
)
_SETTING_TO_TEXT = re.compile(
    r"""(?m)^(?:export |\$(?:(?i:env):)?(?=\w+ ?= ?["']))?"""  # In PowerShell a word without quotes is a command.
    r"""(?P<name>\w+) ?= ?(?P<quote>["']?)(?P<text>[\w./-]+)(?P=quote)$"""
)
_SHELL_LOOP = re.compile(r"\bfor +(?P<name>\w+) +in +(?P<words>[^;\n]*)")
_POWERSHELL_LOOP = re.compile(r"\b(?i:foreach) *\(\$(?P<name>\w+) +in +(?:@\()?(?P<words>[^)\n]*)")
_PLAIN_WORD = re.compile(r"""(["']?)[\w./+-]+\1""")
_TEST = re.compile(r"\b(if|elif|case|switch|test|continue|break)\b|\[ ")


def own_variables(script: str, unmask: Callable[[str], str]) -> dict[str, str]:
    """Return what each variable of a masked script can be.

    A variable is followed if it is set once, to plain text or by a loop over plain words. Any other is unknown.
    """
    followed = {}
    for setting in _SETTING_TO_TEXT.finditer(script):
        followed[setting["name"]] = unmask(setting["text"])

    tested = _tested_variables(script)  # A test may keep some of a loop's words from being sent.
    for name, words in _loops(script).items():
        are_plain = all(_PLAIN_WORD.fullmatch(word) for word in words)
        if words and are_plain and name not in tested:
            followed[name] = _any_of([unmask(word.strip("\"'")) for word in words])

    times_set = Counter("".join(groups) for groups in _ANY_SETTING.findall(script))
    values = {}
    for name, times in times_set.items():
        values[name] = followed.get(name, UNKNOWN) if times == 1 else UNKNOWN
    return values


def _loops(script: str) -> dict[str, list[str]]:
    """Return the variable of each loop, and the words that it goes through."""
    loops = {}
    for loop in _SHELL_LOOP.finditer(script):
        loops[loop["name"]] = loop["words"].split()
    for loop in _POWERSHELL_LOOP.finditer(script):
        loops[loop["name"]] = loop["words"].replace(",", " ").split()
    return loops


def _tested_variables(script: str) -> set[str]:
    tested = set()
    for command in re.split(r"[;\n]", script):
        if _TEST.search(command):
            tested.update(re.findall(r"\$\{?(\w+)", command))
    return tested


def _any_of(texts: list[str]) -> str:
    """Write an expression that can come to each of the texts."""
    alternatives = [f"unknown && {_as_format_call(text)}" for text in texts]
    return as_expression(" || ".join([*alternatives, "''"]))


def _as_format_call(text: str) -> str:
    """Write text that may have expressions in it as one expression."""
    parts = [piece.expression or Text(value=piece.source) for piece in readable_pieces(text)]
    template = "".join(f"{{{number}}}" for number in range(len(parts)))
    return spell(Call(function="format", arguments=(Text(value=template), *parts)))
