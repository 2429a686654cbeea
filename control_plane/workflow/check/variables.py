"""The variables that a shell or PowerShell script sets itself, each as an expression for what it can be."""

import re
from collections import Counter
from collections.abc import Callable

from control_plane.workflow.check.expressions import EXPRESSION

UNKNOWN = "${{ unknown }}"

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
    """A variable is followed only if it is set once, to plain text or by a loop over plain words.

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
    """An expression that can come to each of the texts."""
    operands = []
    for text in texts:
        if not (parts := EXPRESSION.split(text))[1:]:
            operands.append(f"'{text}'")
        else:
            arguments = ", ".join(parts[1::2])
            template = "".join(f"{{{index // 2}}}" if index % 2 else part for index, part in enumerate(parts))
            operands.append(f"format('{template}', {arguments})")
    return f"${{{{ {' || '.join(f'unknown && {operand}' for operand in operands)} || '' }}}}"
