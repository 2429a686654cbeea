"""Finds the dispatches in a step, however they are sent: by an action, `gh`, curl or github-script."""

import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from getopt import GetoptError, gnu_getopt
from itertools import pairwise, takewhile

import yaml

from control_plane.actions.expressions import Call, Text
from control_plane.actions.workflow_file import child, scalar
from control_plane.checks.workflows.follow.variables import own_variables
from control_plane.checks.workflows.follow.written import UNKNOWN, lone_expression, readable_pieces, spell

# Part of an action's name, and its inputs for the workflow and for what that is sent.
_ACTIONS = {
    "workflow-dispatch": ("workflow", "inputs"),
    "return-dispatch": ("workflow", "workflow_inputs"),
    "trigger-workflow-and-wait": ("workflow_file_name", "client_payload"),
}
_ENDPOINT = re.compile(r"repos/([^\s\"']{1,200}?)/actions/workflows/([^/\s]+)/dispatches")
_FIELD_OPTIONS = ("-f", "-F", "--field", "--raw-field")
_STRING_OR_PUNCTUATION = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`|[()\[\]{},]""")
_MAX_COMMAND = 10_000  # Characters.

Inputs = dict[str, str] | str


@dataclass(frozen=True, kw_only=True)
class Dispatch:
    """A request to start a workflow. Its texts may hold expressions."""

    node: yaml.Node
    repository: str  # "" for the repository that the run is in.
    workflow: str
    inputs: Inputs  # Each input's text, or one expression that gives them all.


def find_dispatches(step: yaml.Node, variables: Collection[str]) -> Iterator[Dispatch]:
    """Yield the step's dispatches. `variables` are the names in the step's environment."""
    uses = scalar(step, "uses")
    for name, (workflow_key, inputs_key) in _ACTIONS.items():
        if name in uses:
            text = _Text(_without_format(scalar(step, "with", inputs_key).strip()) or "{}")
            repository = "/".join(filter(None, (scalar(step, "with", key) for key in ("owner", "repo"))))
            node = child(step, "with", inputs_key) or step
            workflow = scalar(step, "with", workflow_key)
            inputs = text.inputs(text.plain)
            yield Dispatch(node=node, repository=_elsewhere(repository), workflow=workflow, inputs=inputs)
    javascript = child(step, "with", "script")
    if "github-script" in uses and javascript:
        yield from _in_javascript(javascript)
    script = child(step, "run")
    if script:
        yield from _in_shell(script, variables)


def _without_format(payload: str) -> str:
    """Put each argument of a `format` in its place in the text, so that one unknown value does not hide the others."""
    match lone_expression(payload):
        case Call(function="format", arguments=(Text(value=template), *values)):
            spelt = {str(number): "${{ " + spell(value) + " }}" for number, value in enumerate(values)}
            return re.sub(r"\{(\d+)\}|([{}])\2", lambda found: found[2] or spelt.get(found[1], UNKNOWN), template)
    return payload


class _Text:
    """A script or a payload with each expression turned into one plain word, so that it can be cut up."""

    def __init__(self, source: str) -> None:
        self._expressions: dict[str, str] = {}
        self.plain = ""
        for piece in readable_pieces(source):
            self.plain += self.word_for(piece.source) if piece.expression else piece.source

    def word_for(self, expression: str) -> str:
        word = f"__EXPRESSION_{len(self._expressions)}__"
        self._expressions[word] = expression
        return word

    def restore(self, part: str) -> str:
        return re.sub(r"__EXPRESSION_\d+__", lambda found: self._expressions.get(found[0], found[0]), part)

    def value(self, source: str) -> str:
        """Read a value of JSON or JavaScript. Code that computes one is not followed."""
        quoted = re.fullmatch(r"""'([^'\\]*)'|"([^"\\]*)"|`([^`\\$]*)`""", source)
        if quoted:
            return self.restore("".join(filter(None, quoted.groups())))
        variable = re.fullmatch(r"process\.env\.(\w+)", source)
        if variable:
            return f"${{{{ env.{variable[1]} }}}}"
        return self.restore(source) if re.fullmatch(r"true|false|[\d.]+|__EXPRESSION_\d+__", source) else UNKNOWN

    def inputs(self, source: str) -> Inputs:
        members = _members(source)
        return self.value(source) if members is None else {key: self.value(text) for key, text in members.items()}


def _members(source: str) -> dict[str, str] | None:
    """Return the source of each member of the JSON or JavaScript object that `source` starts with, if it does."""
    if not source.startswith("{"):
        return None
    members = {}
    for part in filter(None, map(str.strip, _between_commas(source[1:]))):
        member = re.fullmatch(r"""(?s)(["']?)([\w.-]+)\1\s*(?::\s*(.*))?""", part)
        if not member or "__EXPRESSION_" in member[2]:
            return None
        members[member[2]] = member[3] or member[2]
    return members


def _between_commas(source: str) -> list[str]:
    """Cut JSON or JavaScript at the commas outside brackets and quotes, up to a bracket that closes nothing."""
    parts: list[str] = []
    depth = 0
    start = 0
    for token in _STRING_OR_PUNCTUATION.finditer(source):
        if token[0] in ("(", "[", "{"):
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth -= 1
        if depth < 0:
            return [*parts, source[start : token.start()]]
        if token[0] == "," and depth == 0:
            parts.append(source[start : token.start()])
            start = token.end()
    return [*parts, source[start:]]


def _elsewhere(repository: str) -> str:
    is_here = re.search(r"github\.(event\.)?repository\b|GITHUB_REPOSITORY\b|\{repo\}|:repo$", repository)
    return "" if is_here else repository


def _in_javascript(node: yaml.Node) -> Iterator[Dispatch]:
    text = _Text(scalar(node))
    code = re.sub(r"(?m)(^|\s)//.*|\.\.\.context\.repo\b", "", text.plain)
    for call in re.finditer(r"createWorkflowDispatch\(\s*", code):
        members = _members(code[call.end() :])
        if not members:
            continue
        repository = ""
        if members.get("repo", "context.repo.repo") != "context.repo.repo":
            repository = f"{text.value(members.get('owner', ''))}/{text.value(members['repo'])}"
        workflow = text.value(members.get("workflow_id", ""))
        inputs = text.inputs(members.get("inputs", "{}"))
        yield Dispatch(node=node, repository=_elsewhere(repository), workflow=workflow, inputs=inputs)


def _with_variables(text: _Text, variables: Collection[str]) -> str:
    """Return a shell script without its comments, and with a word for each variable and command substitution."""
    script = re.sub(r"(?m)^[ \t]*#.*", "", text.plain)
    values = {name: f"${{{{ env.{name} }}}}" for name in variables} | {"GITHUB_REPOSITORY": "${{ github.repository }}"}
    values |= own_variables(script, text.restore)
    substitution = r"\$(?:(?i:env):)?(\w+)|\$\{(?:(?i:env):)?(\w+)\}|\$\{[^{}]*\}|\$\((?!gh |curl )[^()]*\)"
    return re.sub(substitution, lambda found: text.word_for(values.get(found[1] or found[2], UNKNOWN)), script)


def _in_shell(node: yaml.Node, variables: Collection[str]) -> Iterator[Dispatch]:
    text = _Text(re.sub(r"\\\n|[ \t]`\n", " ", scalar(node)))  # PowerShell continues a line with a backtick.
    script = _with_variables(text, variables)
    for start in re.finditer(r"\b(gh +workflow +run|gh +api|curl)(?=\s)", script):
        after = script[start.end() : start.end() + _MAX_COMMAND]
        if "workflow" not in start[0] and "/dispatches" not in after:
            continue
        words = _command(after)
        body = _standard_input(script[max(0, start.start() - _MAX_COMMAND) : start.start()], after)
        found = _gh_workflow_run(words, body, text) if "workflow" in start[0] else _request(words, body, text)
        if found:
            repository, workflow, inputs = found
            repository = _elsewhere(text.restore(repository))
            yield Dispatch(node=node, repository=repository, workflow=text.restore(workflow), inputs=inputs)


def _command(script: str) -> list[str]:
    """Return the words of the command that `script` starts with."""
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|<>()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(takewhile(lambda word: word[:1] not in tuple("#;&|<>)\n"), lexer))
    except ValueError:
        return []
    return words[:-1] if words[-1:] == ["2"] else words  # What is left of 2>&1.


def _standard_input(before: str, after: str) -> str:
    """Return what a command reads from `echo`, a here-string or a here-document; "" if it reads something else."""
    line, _, below = after.partition("\n")
    if "<<<" in line:
        return " ".join(_command(after.partition("<<<")[2])[:1])
    if "<<" in line + before.rpartition("\n")[2]:
        return below.strip()
    if before.rstrip().endswith("|") and "echo " in before:
        piped = before.rpartition("echo ")[2]
        return " ".join(_command(piped)[-1:]) if piped.count("|") == 1 else ""
    return ""


def _fields(options: list[tuple[str, str]], text: _Text) -> dict[str, str] | None:
    """Return what `gh` is given as KEY=VALUE, or None if a key is computed."""
    fields = {}
    for option, field in options:
        key, _, value = field.partition("=")
        if option in _FIELD_OPTIONS:
            reads_a_file = value.startswith("@") and option in ("-F", "--field")
            fields[key] = UNKNOWN if reads_a_file or "`" in value or "$" in value else text.restore(value)
    return None if any("__EXPRESSION_" in key for key in fields) else fields


def _gh_workflow_run(words: list[str], body: str, text: _Text) -> tuple[str, str, Inputs] | None:
    try:
        options, names = gnu_getopt(words, "f:F:R:r:", ["field=", "raw-field=", "repo=", "ref=", "json"])
    except GetoptError:
        return None
    if not names:
        return None
    given = dict(options)
    fields = _fields(options, text)
    # A second name is a variable that holds further options.
    inputs: Inputs = UNKNOWN if fields is None or names[1:] else fields
    if "--json" in given:
        inputs = text.inputs(body)
    return given.get("-R") or given.get("--repo", ""), names[0], inputs


def _request(words: list[str], body: str, text: _Text) -> tuple[str, str, Inputs] | None:
    """Read a call of GitHub's API with `gh api` or curl."""
    endpoint = next(filter(None, map(_ENDPOINT.search, words)), None)
    if endpoint is None:
        return None
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    options = [(option, value) for option, value in pairwise(words) if "=" in value]
    fields = _fields(options, text)
    if fields:
        named = {key[7:-1]: value for key, value in fields.items() if re.fullmatch(r"inputs\[.+\]", key)}
        if "ref" in fields:
            return endpoint[1], endpoint[2], named
    members = next(filter(None, (_members(word.strip()) for word in (*words, body))), None)
    return endpoint[1], endpoint[2], text.inputs(members.get("inputs", "{}")) if members else UNKNOWN
