"""Checks the keys that say how a generated workflow runs a job group, and spells row values as GitHub does."""

import re
from collections.abc import Collection
from typing import Any

from control_plane.actions.expressions import ANY_KEY, ExpressionError, Piece, as_template, pieces, references
from control_plane.actions.pasting import Variables, is_event_text, is_script_input, pasted, pasted_through
from control_plane.actions.variables import matters_on_windows, plain_variable, variable_for
from control_plane.errors import nearest, unknown
from control_plane.model.values import regex
from control_plane.pack.read.node import Node

WAYS = ("run", "steps", "uses")
_OF_A_CALL = ("with", "secrets")
_OF_A_RUNNER = ("env", "container", "timeout_minutes")
_STEP_KEYS = (
    *("id", "if", "name", "uses", "run", "shell", "with", "env"),
    *("working-directory", "continue-on-error", "timeout-minutes"),
)
_CONTAINER_KEYS = ("image", "credentials", "env", "ports", "volumes", "options")
_SCOPES = (
    *("actions", "artifact-metadata", "attestations", "checks", "contents", "deployments", "discussions", "id-token"),
    *("issues", "models", "packages", "pages", "pull-requests", "repository-projects", "security-events", "statuses"),
)
_NAME, _BAD_NAME = r"[A-Za-z_][\w-]*", "Name it with letters, digits, _ and -, starting with a letter."
_ACTION = r"(\./[^\s#]*|docker://[^\s#]+|[\w.-]+/[\w./-]+@[^\s#]+)( +#[ -~]*)?"
_WORKFLOW = r"\./\.github/workflows/[\w.-]+\.ya?ml|[\w.-]+/[\w.-]+/\.github/workflows/[\w.-]+\.ya?ml@[\w./-]+"
_PLACEHOLDER = r"\{\{|\}\}|(?<!\$)\{([A-Za-z_][\w.-]*)\}"
_CONTEXTS_OF_THE_RUN = ("matrix", "needs", "inputs")  # Their values may come from labels, paths or a form.


def read_steps(job: Node, row: Collection[str]) -> dict[str, Any]:
    """`row` holds the keys of the group's rows. A child's way to run takes the place of its parent's."""
    ways = sorted((key for key in WAYS if job[key]), key=lambda key: job[key].depth)
    if len(ways) > 1 and job[ways[0]].depth == job[ways[1]].depth:
        job[ways[1]].fail(f"The job has `{ways[0]}` as well, and can run in one way only. Keep one of them.")
    _check_fit(job, ways[0] if ways else "")
    keys = (*ways[:1], *_OF_A_CALL, *_OF_A_RUNNER, "permissions", "probe")
    read = {key: _READERS[key](job[key], row) for key in keys if job[key]}
    _check_scripts(job, read, row)
    return read


def _check_fit(job: Node, way: str) -> None:
    if way == "uses":
        for node in filter(None, (job[key] for key in _OF_A_RUNNER)):
            node.fail("GitHub does not allow this on a job that calls a workflow. Set it in that workflow.")
    else:
        for node in filter(None, (job[key] for key in _OF_A_CALL)):
            node.fail("This is for a job that calls a workflow with `uses`. Give a command its values in `env`.")


def _command(node: Node, row: Collection[str], *, is_shell: bool = True) -> str:
    command = node.text()
    if not command.strip():
        node.fail("The command is empty. Write one, such as `make test`.")
    for key in _placeholders(node, command) if is_shell else ():
        if key in row:
            node.fail(f'A command is not filled in. Write "${variable_for(key)}" in place of {{{key}}}.')
    return _checked(node, command, row)


def _check_scripts(job: Node, read: dict[str, Any], row: Collection[str]) -> None:
    """Refuse the job's scripts into which GitHub would paste text that the pack does not control."""
    container = read.get("container")
    of_container = container.get("env") if isinstance(container, dict) else None
    of_job = [read.get("env", {}), of_container if isinstance(of_container, dict) else {}]
    if "run" in read:
        _check_script(job["run"], of_job, row)
    for node in job["steps"].own_items() if "steps" in read else ():
        variables = [node.value.get("env", {}), *of_job]
        if node["run"]:
            _check_script(node["run"], variables, row)
        is_github_script = node["uses"].text().lower().startswith("actions/github-script@")
        for name, item in node["with"].table().items():
            if is_script_input(name) and type(item.value) is str:
                _check_script(item, variables, row, is_surely_code=is_github_script)


def _check_script(node: Node, variables: Variables, row: Collection[str], *, is_surely_code: bool = True) -> None:
    names = [*map(variable_for, row), *filter(matters_on_windows, map(plain_variable, row))]
    row_variables = {("env", name.lower()) for name in names}
    for piece in _pieces(node, node.value):
        if not piece.expression:
            continue
        reads_the_run = any(own[0] in _CONTEXTS_OF_THE_RUN or own in row_variables for own in pasted(piece.expression))
        if (is_surely_code and reads_the_run) or any(map(is_event_text, pasted_through(piece.expression, variables))):
            node.fail(
                f"GitHub would paste {piece.source} into the script, where its text could run as code. Read it from "
                'a variable, as in "$NAME": each row key is one, in upper case, and `env` can set others.'
            )


def _pieces(node: Node, text: str) -> list[Piece]:
    try:
        return pieces(text)
    except ExpressionError as error:
        node.fail(str(error))


def _placeholders(node: Node, text: str) -> list[str]:
    """Return the names that the text has in braces, outside its expressions."""
    plain = (piece.source for piece in _pieces(node, text) if not piece.expression)
    return [key for source in plain for key in regex(_PLACEHOLDER).findall(source) if key]


def _is_one_expression(node: Node, value: Any) -> bool:
    return type(value) is str and [bool(piece.expression) for piece in _pieces(node, value)] == [True]


def _checked(node: Node, text: str, row: Collection[str]) -> str:
    """Refuse a misspelt key of the matrix, which GitHub would read as empty."""
    known = {ANY_KEY, *map(str.lower, row)}
    for piece in _pieces(node, text):
        for context, *keys in references(piece.expression) if piece.expression else ():
            if context == "matrix" and keys and keys[0] not in known:
                node.fail(unknown("row key", keys[0], row))
    return text


def _filled(node: Node, row: Collection[str]) -> Any:
    """Return a value in which `{key}` stands for that key of the row, as GitHub spells that."""
    if node.is_table:
        return {key: _filled(item, row) for key, item in node.table().items()}
    if type(node.value) is list:
        return [_filled(item, row) for item in node.own_items()]
    if type(node.value) is not str:
        return _scalar(node)

    def spelt(found: re.Match[str]) -> str:
        key = found[1]
        if not key:
            return found[0][0]  # A doubled brace stands for one.
        if key not in row:
            node.fail(f"{unknown('row key', key, row)} Add it to `row`, or double the braces to keep them.")
        return f"${{{{ matrix.{key} }}}}"

    parts = _pieces(node, _checked(node, node.value, row))
    filled = "".join(own.source if own.expression else regex(_PLACEHOLDER).sub(spelt, own.source) for own in parts)
    return _checked(node, filled, row)


def _scalar(node: Node) -> Any:
    return node.value if type(node.value) in (str, bool, int) else node.must_be("text, a boolean or a whole number")


def _values(node: Node, row: Collection[str]) -> dict[str, Any]:
    for name, item in node.table().items():
        if not regex(_NAME).fullmatch(name):
            item.fail(_BAD_NAME)
        _scalar(item)
    return {name: _filled(item, row) for name, item in node.table().items()}


def as_written(node: Node, row: Collection[str]) -> Any:
    """A value that goes into the workflow as it is."""
    if node.is_table:
        return {key: as_written(item, row) for key, item in node.table().items()}
    return _checked(node, node.value, row) if type(node.value) is str else _scalar(node)


def _steps(node: Node, row: Collection[str]) -> list[dict[str, Any]]:
    if type(node.value) is not list or not node.value:
        node.must_be('a list of steps, such as [{ run = "make test" }]')
    ids = set()
    for step in node.own_items():
        _check_step(step, row)
        _check_step_values(step, row)
        if (name := step["id"].text().lower()) and name in ids:
            step["id"].fail("An earlier step has this id. Rename one of them.")
        ids.add(name)
    return [as_written(step, row) for step in node.own_items()]


def _check_step(step: Node, row: Collection[str]) -> None:
    _only(step, "step key", _STEP_KEYS)
    if bool(step["run"]) == bool(step["uses"]):
        step.fail("A step needs either `run` or `uses`.")
    for key in ("with",) if step["run"] else ("shell", "working-directory"):
        if step[key]:
            step[key].fail(f"A step with `{'run' if step['run'] else 'uses'}` cannot have this key. Remove it.")
    if step["run"]:
        _command(step["run"], row, is_shell=not step["shell"])
    elif not regex(_ACTION).fullmatch(step["uses"].text()):
        step["uses"].fail("It must be OWNER/REPO@REF, ./FOLDER or docker://IMAGE.")
    if step["id"] and not regex(_NAME).fullmatch(step["id"].text()):
        step["id"].fail(_BAD_NAME)
    if step["if"] and type(step["if"].value) is str:
        _checked(step["if"], as_template(step["if"].value), row)


def _check_step_values(step: Node, row: Collection[str]) -> None:
    for name, item in (*step["with"].table().items(), *step["env"].table().items()):
        if name == "script" and step["uses"].text().startswith("actions/github-script@"):
            _command(item, row, is_shell=False)
        elif type(_scalar(item)) is str:
            for key in _placeholders(item, item.value):
                if key in row:
                    item.fail(f"A step is not filled in. Write ${{{{ matrix.{key} }}}} in place of {{{key}}}.")
    for key, kind, wanted in (("timeout-minutes", int, "a whole number"), ("continue-on-error", bool, "true or false")):
        node = step[key]
        if node and type(node.value) is not kind and not _is_one_expression(node, node.value):
            node.must_be(f"{wanted}, or an expression in ${{{{ }}}}")


def _only(node: Node, noun: str, keys: Collection[str]) -> None:
    for key, item in node.table().items():
        if key not in keys:
            item.fail(unknown(noun, key, keys))


def _workflow(node: Node, _: Collection[str]) -> str:
    if not regex(_WORKFLOW).fullmatch(node.text()):
        node.fail(
            "It must be ./.github/workflows/FILE.yml or OWNER/REPO/.github/workflows/FILE.yml@REF. "
            "An action goes in `steps`."
        )
    return node.text()


def _secrets(node: Node, row: Collection[str]) -> Any:
    return _values(node, row) if node.is_table else node.choice("value", ("inherit",))


def _container(node: Node, row: Collection[str]) -> Any:
    if node.is_table:
        _only(node, "container key", _CONTAINER_KEYS)
        node.required("image", "the image to run in.")
    elif not node.text().strip():
        node.fail("It names no image. Give one, or remove this key.")
    return _filled(node, row)


def _minutes(node: Node, row: Collection[str]) -> Any:
    minutes = _filled(node, row)
    if (type(minutes) is int and minutes > 0) or _is_one_expression(node, minutes):
        return minutes
    return node.must_be('a whole number above 0, or a row key such as "{minutes}"')


def _permissions(node: Node, _: Collection[str]) -> Any:
    if not node.is_table:
        return node.choice("value", ("read-all", "write-all"))
    for scope, item in node.table().items():
        if not regex(r"[a-z]+(-[a-z]+)*").fullmatch(scope):
            item.fail("Spell a permission as GitHub does, such as `contents` or `id-token`.")
        # GitHub adds permissions now and then, so only a name that looks like a slip is refused.
        if scope not in _SCOPES and nearest(scope, _SCOPES):
            item.fail(unknown("permission", scope, _SCOPES))
        item.choice("level", ("write", "none") if scope == "id-token" else ("read", "write", "none"))
    return {scope: item.text() for scope, item in node.table().items()}


_READERS: dict[str, Any] = {
    "run": _command,
    "steps": _steps,
    "uses": _workflow,
    "with": _values,
    "secrets": _secrets,
    "env": _values,
    "container": _container,
    "timeout_minutes": _minutes,
    "permissions": _permissions,
    "probe": lambda node, _: node.boolean(),
}
