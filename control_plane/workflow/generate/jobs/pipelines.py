"""Makes a pipeline fail when any of its commands does, which GitHub's default shells do not."""

import posixpath
import re
import shlex
from enum import Enum, auto

from control_plane.actions.expressions import pieces
from control_plane.workflow.generate.jobs.runners import System
from control_plane.workflow.generate.leeway import ABSENT, either
from control_plane.workflow.generate.parts import Yaml

# In a container the shell is sh. BusyBox's has the option, and an image whose sh lacks it nearly always has bash.
# With neither, the step fails.
_PIPEFAIL = '(set -o pipefail) 2>/dev/null || exec bash -e -o pipefail "$0"\nset -o pipefail\n'
_POSIX_SHELLS = ("sh", "ash", "dash", "bash", "ksh", "zsh")

_BAR = re.compile(r"(?<!\|)\|(?!\|)")
_HERE_DOCUMENT = re.compile(r"""<<-?[ ]*['"]?(\w+)['"]?(?P<rest>.*)\n(?s:.*?)^[ \t]*\1$""", re.MULTILINE)
_TEST_IN_BRACKETS = re.compile(r"\[\[ .*? \]\]")
_CASE_PATTERNS = re.compile(r"(\bin\s|;;)\s*+[^();\n]{1,200}+\)")  # In `case $A in a|b)`, the bar is no pipe.
_SEPARATOR = re.compile(r"[;&|()]+")
_WORDS_BEFORE_A_COMMAND = ("then", "else", "do", "{")
# These commands cannot fail, and the status of a condition stops no script.
_HARMLESS_STARTS = ("echo", "printf", "yes", "true", "printenv", "if", "elif", "while", "until", "!")


class _Sign(Enum):
    SETS_PIPEFAIL = auto()
    HIDING_PIPE = auto()


def command_step(command: str, *, in_container: bool, default_shell: str) -> Yaml:
    """Return the step for a job group's `run`."""
    if not in_container and not default_shell:
        return {"run": command, "shell": "bash"}  # Every hosted runner has it, and GitHub starts it with pipefail.
    return protected_step({"run": command}, set(), in_container=in_container, default_shell=default_shell)


def protected_step(step: Yaml, systems: set[System], *, in_container: bool, default_shell: str) -> Yaml:
    """Return a step whose pipelines hide no failure. A committed file may lack that where it may hide none."""
    script = step.get("run", "")
    if not may_have_a_pipeline(script):
        return step
    must_be_protected = surely_hides_a_failure(script)

    if "shell" not in step and not in_container and not default_shell:
        if systems != {System.UNIX}:
            return step
        if must_be_protected:
            return step | {"shell": "bash"}
        return step | {"shell": either("bash", ABSENT)}

    shell = step.get("shell", default_shell or "sh")
    if not _lacks_pipefail(shell):
        return step
    if must_be_protected and shell == "sh":  # Whoever spelt out a shell's options may have left this one out.
        return step | {"run": _PIPEFAIL + script}
    return step | {"run": either(_PIPEFAIL + script, script)}


def may_have_a_pipeline(script: str) -> bool:
    """Tell whether the script has a lone | anywhere, even in quotes or a comment."""
    return bool(_BAR.search(_without_expressions(script)))


def sets_pipefail(script: str) -> bool:
    """Tell whether the script itself turns the option on or off, before any pipe that could hide a failure."""
    return _first_sign(script) is _Sign.SETS_PIPEFAIL


def surely_hides_a_failure(script: str) -> bool:
    """Tell whether the script pipes a command that can fail into another, before it says anything of pipefail."""
    return _first_sign(script) is _Sign.HIDING_PIPE


def _first_sign(script: str) -> _Sign | None:
    """Read the script's commands until one sets pipefail, or one that can fail is piped into another."""
    command = ""  # The first word of the command that is being read.
    for word in _shell_words(script):
        if _SEPARATOR.fullmatch(word):
            if _BAR.search(word) and command not in _HARMLESS_STARTS:
                return _Sign.HIDING_PIPE
            command = ""
        elif command == "set" and word == "pipefail":
            return _Sign.SETS_PIPEFAIL
        elif not command and word not in _WORDS_BEFORE_A_COMMAND:
            command = word
    return None


def _shell_words(script: str) -> list[str]:
    """Cut a script into words and operators, with ; for each line's end. Return none if its quotes do not pair."""
    code = _without_expressions(script).replace("\\\n", " ")
    code = _HERE_DOCUMENT.sub(r"\g<rest>", code)
    code = _TEST_IN_BRACKETS.sub("test", code)
    code = _CASE_PATTERNS.sub(" ; ", code)
    try:
        return list(shlex.shlex(code.replace("\n", "\n ; "), punctuation_chars=True))
    except ValueError:
        return []


def _lacks_pipefail(shell: str) -> bool:
    """Tell whether a step's `shell` is a POSIX shell that GitHub starts without the option."""
    if shell == "bash" or "pipefail" in shell:
        return False
    program = shell.strip().partition(" ")[0]
    return posixpath.basename(program) in _POSIX_SHELLS


def _without_expressions(script: str) -> str:
    return "".join("x" if piece.expression else piece.source for piece in pieces(script))
