"""The variables that a shell or PowerShell script sets itself, each as an expression for what it can be."""

import re
from collections import Counter
from collections.abc import Callable

from control_plane.actions.expressions import Call, Expression, Text
from control_plane.checks.workflows.follow.written import UNKNOWN, readable_pieces, spell

_SET = re.compile(
    r"(?m)(?:^|[;&]|\b(?:export|local|then|else|do)\b|\))[ \t]*(\w+)\+?="
    r"|\b(?:for|read(?: -r)?) +(\w+)"
    r"|(?:^|[;{])[ \t]*\$(?:(?i:env):)?(\w+) *\+?="
    r"|\b(?i:foreach) *\(\$(\w+)"
)
# In PowerShell a word without quotes is a command.
_SET_TO_TEXT = re.compile(r"""(?m)^(?:export |\$(?:(?i:env):)?(?=\w+ ?= ?["']))?(\w+) ?= ?(["']?)([\w./-]+)\2$""")
_LOOP = re.compile(r"\bfor +(\w+) +in +([^;\n]*)|\b(?i:foreach) *\(\$(\w+) +in +(?:@\()?([^)\n]*)")
_WORD = re.compile(r"""(["']?)([\w./+-]+)\1""")
_TEST = re.compile(r"\b(if|elif|case|switch|test|continue|break)\b|\[ ")


def own_variables(script: str, restore: Callable[[str], str]) -> dict[str, str]:
    """Return what each variable can be. One is followed if it is set once, to plain text or by a loop over words.

    The script has a word in place of each expression, which `restore` turns back.
    """
    times_set = Counter("".join(names) for names in _SET.findall(script))
    values = {name: restore(value) for name, _, value in _SET_TO_TEXT.findall(script)}
    tests = "\n".join(part for part in re.split(r"[;\n]", script) if _TEST.search(part))
    tested = set(re.findall(r"\$\{?(\w+)", tests))
    for shell_name, shell_list, name, listed in _LOOP.findall(script):
        words = [_WORD.fullmatch(word) for word in (shell_list or listed.replace(",", " ")).split()]
        # A test of the variable may keep some of the words from being sent.
        if words and all(words) and (shell_name or name) not in tested:
            values[shell_name or name] = _any_of([restore(word[2]) for word in words if word])
    return {name: values.get(name, UNKNOWN) if times == 1 else UNKNOWN for name, times in times_set.items()}


def _any_of(texts: list[str]) -> str:
    """Write an expression that can come to each of the texts."""
    alternatives = [f"unknown && {spell(_as_expression(text))}" for text in texts]
    return "${{ " + " || ".join(alternatives) + " || '' }}"


def _as_expression(text: str) -> Expression:
    parts = [piece.expression or Text(value=piece.source) for piece in readable_pieces(text)]
    template = "".join(f"{{{number}}}" for number in range(len(parts)))
    return Call(function="format", arguments=(Text(value=template), *parts))
