"""Reads the dispatches that a shell or PowerShell script sends with `gh` or curl."""

import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from getopt import GetoptError, gnu_getopt
from itertools import pairwise

import yaml

from control_plane.actions.workflow_file import scalar
from control_plane.checks.workflows.follow.written import UNKNOWN
from control_plane.checks.workflows.senders.dispatch import Dispatch, Inputs
from control_plane.checks.workflows.senders.masked import MASK, MaskedText, as_expression, object_members
from control_plane.checks.workflows.senders.variables import own_variables

_MAX_COMMAND = 10_000  # Characters.
_CONTINUED_LINE = re.compile(r"\\\n|[ \t]`\n")  # PowerShell continues a line with a backtick.
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*#.*")
_SUBSTITUTION = re.compile(
    r"\$(?:(?i:env):)?(?P<bare>\w+)"
    r"|\$\{(?:(?i:env):)?(?P<braced>\w+)\}"
    r"|\$\{[^{}]*\}"
    r"|\$\((?!gh |curl )[^()]*\)"
)
_PROGRAM = re.compile(r"\b(?:(?P<workflow_run>gh +workflow +run)|gh +api|curl)(?=\s)")
_ENDPOINT = re.compile(r"repos/(?P<repository>[^\s\"']{1,200}?)/actions/workflows/(?P<workflow>[^/\s]+)/dispatches")
_INPUT_FIELD = re.compile(r"inputs\[(?P<name>.+)\]")
_ENDS_OF_COMMAND = ("#", ";", "&", "|", "<", ">", ")", "\n")
_RAW_FIELD_OPTIONS = ("-f", "--raw-field")
_TYPED_FIELD_OPTIONS = ("-F", "--field")  # With these, a value that starts with @ names a file.


def dispatches_in_shell(node: yaml.Node, variables: Collection[str]) -> Iterator[Dispatch]:
    text = MaskedText(_CONTINUED_LINE.sub(" ", scalar(node)))
    if not _PROGRAM.search(text.masked):
        return
    script = _mask_substitutions(text, variables)
    for program in _PROGRAM.finditer(script):
        before = script[: program.start()][-_MAX_COMMAND:]
        after = script[program.end() :][:_MAX_COMMAND]
        if not program["workflow_run"] and "/dispatches" not in after:
            continue
        command = _Command(node=node, text=text, words=_split_command(after), stdin=_standard_input(before, after))
        dispatch = command.as_workflow_run() if program["workflow_run"] else command.as_api_request()
        if dispatch:
            yield dispatch


def _mask_substitutions(text: MaskedText, variables: Collection[str]) -> str:
    """Return the script without its comments, and with each variable and command substitution masked."""
    script = _COMMENT_LINE.sub("", text.masked)
    values = {name: as_expression(f"env.{name}") for name in variables}
    values["GITHUB_REPOSITORY"] = as_expression("github.repository")
    values.update(own_variables(script, text.unmask))

    def mask(substitution: re.Match[str]) -> str:
        name = substitution["bare"] or substitution["braced"]
        return text.mask(values.get(name, UNKNOWN))

    return _SUBSTITUTION.sub(mask, script)


def _split_command(script: str) -> list[str]:
    """Return the words of the command that a script starts with, or none if its quotes are not closed."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    words = []
    try:
        for word in lexer:
            if word.startswith(_ENDS_OF_COMMAND):
                break
            words.append(word)
    except ValueError:
        return []
    if words and words[-1] == "2":
        words.pop()  # It is what is left of 2>&1.
    return words


def _standard_input(before: str, after: str) -> str:
    """Return what a command reads from a here-string, a here-document or `echo`; empty text for anything else."""
    start_of_line = before.rpartition("\n")[2]
    rest_of_line, _, lines_below = after.partition("\n")
    if "<<<" in rest_of_line:
        words = _split_command(after.partition("<<<")[2])
        return words[0] if words else ""
    if "<<" in start_of_line or "<<" in rest_of_line:
        return lines_below.strip()

    _, echo, echoed = before.rpartition("echo ")
    is_piped_from_echo = echo and echoed.rstrip().endswith("|") and echoed.count("|") == 1
    if not is_piped_from_echo:
        return ""
    words = _split_command(echoed)
    return words[-1] if words else ""


@dataclass(frozen=True, kw_only=True)
class _Command:
    """One call of `gh` or curl. Its words and its standard input are masked."""

    node: yaml.Node
    text: MaskedText
    words: list[str]
    stdin: str

    def as_workflow_run(self) -> Dispatch | None:
        """Read the words that follow `gh workflow run`."""
        try:
            options, names = gnu_getopt(self.words, "f:F:R:r:", ["field=", "raw-field=", "repo=", "ref=", "json"])
        except GetoptError:
            return None
        if not names:
            return None
        given = dict(options)
        fields = self._read_fields(options)
        has_hidden_options = len(names) > 1  # A second name is a variable that holds further options.
        inputs: Inputs = UNKNOWN
        if "--json" in given:
            inputs = self.text.read_inputs(self.stdin)
        elif fields is not None and not has_hidden_options:
            inputs = fields
        repository = given.get("-R") or given.get("--repo", "")
        return self._dispatch(repository, names[0], inputs)

    def as_api_request(self) -> Dispatch | None:
        """Read the words that follow `gh api` or curl."""
        for word in self.words:
            endpoint = _ENDPOINT.search(word)
            if endpoint:
                return self._dispatch(endpoint["repository"], endpoint["workflow"], self._inputs_of_request())
        return None

    def _inputs_of_request(self) -> Inputs:
        """Return the inputs that a request gives as fields, or else in a JSON body."""
        words = []
        for word in self.words:
            words += word.split("=", 1) if word.startswith("--") else [word]

        options = [(option, value) for option, value in pairwise(words) if "=" in value]
        fields = self._read_fields(options)
        if fields and "ref" in fields:
            inputs = {}
            for key, value in fields.items():
                input_field = _INPUT_FIELD.fullmatch(key)
                if input_field:
                    inputs[input_field["name"]] = value
            return inputs

        for body in (*words, self.stdin):
            members = object_members(body.strip())
            if members:
                return self.text.read_inputs(members.get("inputs", "{}"))
        return UNKNOWN

    def _read_fields(self, options: list[tuple[str, str]]) -> dict[str, str] | None:
        """Return what `gh` is given as KEY=VALUE, or None if a key is computed."""
        fields = {}
        for option, field in options:
            if option not in _RAW_FIELD_OPTIONS + _TYPED_FIELD_OPTIONS:
                continue
            key, _, value = field.partition("=")
            if MASK.search(key):
                return None
            names_a_file = option in _TYPED_FIELD_OPTIONS and value.startswith("@")
            is_computed = "`" in value or "$" in value
            fields[key] = UNKNOWN if names_a_file or is_computed else self.text.unmask(value)
        return fields

    def _dispatch(self, repository: str, workflow: str, inputs: Inputs) -> Dispatch:
        return Dispatch(
            node=self.node, repository=self.text.unmask(repository), workflow=self.text.unmask(workflow), inputs=inputs
        )
