"""Finds what a Python module assigns to each name, and whether other statements may change that value.

A direct change is seen wherever it is written. While the module loads, any use that could lead to a change counts too.
What a function does through another name, once the module has loaded, is not followed.
"""

import ast
from collections.abc import Iterable

from control_plane.discover.therock.python_values import Unread
from control_plane.model.graph import Graph

_CHANGING_METHODS = frozenset(
    {"add", "append", "clear", "discard", "extend", "insert", "pop", "popitem", "remove", "reverse", "setdefault"}
    | {"sort", "update", "difference_update", "intersection_update", "symmetric_difference_update"}
)
_READING_CALLS = frozenset({"deepcopy", "dict", "frozenset", "join", "len", "list", "set", "sorted", "str", "tuple"})
_REACHING_ANY_NAME = frozenset({"exec", "globals", "locals", "vars"})

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class ModuleNames:
    """The names at the top level of a module."""

    def __init__(self, module: ast.Module) -> None:
        self.dataclasses = frozenset(_plain_dataclasses(module))
        self.assignments: dict[str, ast.expr] = {}
        self._replaced: dict[str, int] = {}  # Each name that may get another value, with the line.
        self._altered: dict[str, int] = {}  # Each name whose list or dict may be altered, with the line.
        self._parts: dict[str, list[str]] = {}  # The names that each assignment or function reads.
        for statement in module.body:
            self._read_statement(statement)
        self._mark_parts_as_altered()

    def line_of(self, name: str) -> int:
        """Return the first line that sets a name, or 0 if none does."""
        if name in self.assignments:
            return self.assignments[name].lineno
        return self._replaced.get(name, 0)

    def value_of(self, name: ast.Name) -> ast.expr:
        """Return the expression that gives a name its only value. Raise Unread if there is none."""
        value = self.assignments.get(name.id)
        if value is None:
            raise Unread(name.lineno, f"{name.id} has no plain assignment at the top level of this file")
        line = self._replaced.get(name.id)
        if line is None and not isinstance(value, ast.Constant | ast.JoinedStr):
            line = self._altered.get(name.id)
        if line is not None:
            raise Unread(line, f"this line may change {name.id}, which line {value.lineno} assigns")
        return value

    def parts_of(self, names: Iterable[str]) -> set[str]:
        """Return these names, and all that their values are made from."""
        return set(Graph(self._parts).closure(names))

    def _read_statement(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=ast.expr() as value):
                self._read_assignment(name, value)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._read_definition(statement)
            case ast.If(ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]):
                self._read_main_block(statement)
            case ast.Assert() | ast.AnnAssign(value=None):
                pass
            case _:
                self._read_other_statement(statement)

    def _read_assignment(self, name: str, value: ast.expr) -> None:
        if name in self.assignments:
            self._replaced.setdefault(name, value.lineno)
        self.assignments.setdefault(name, value)
        nodes = list(ast.walk(value))
        self._parts.setdefault(name, []).extend(_names_in(nodes))
        loops = [node for node in nodes if isinstance(node, ast.comprehension)]
        for node in nodes:
            if isinstance(node, ast.Call):
                self._read_call(node, loops)
            elif isinstance(node, ast.NamedExpr):
                self._read_other_statement(node)

    def _read_call(self, call: ast.Call, loops: list[ast.comprehension]) -> None:
        """Mark what a call in an assignment could alter. A loop's variable stands for what the loop goes through."""
        exposed: list[ast.AST] = [*call.args, *call.keywords]
        match call.func:
            case ast.Name(name) | ast.Attribute(attr=name) if name in _READING_CALLS or name in self.dataclasses:
                return
            case ast.Attribute(holder, method) if method in _CHANGING_METHODS:
                exposed.append(holder)
            case ast.Name():
                exposed.append(call.func)
        names = _names_beneath(exposed)
        if names & _names_beneath(loop.target for loop in loops):
            names |= _names_beneath(loop.iter for loop in loops)
        for name in names:
            self._altered.setdefault(name, call.lineno)

    def _read_definition(self, definition: _Definition) -> None:
        self._replaced.setdefault(definition.name, definition.lineno)
        nodes = list(ast.walk(definition))
        local_names = set()
        for node in nodes:
            if isinstance(node, ast.Global):
                self._mark_as_replaced(node.names, node.lineno)
            elif isinstance(node, ast.arg):
                local_names.add(node.arg)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                local_names.add(node.id)
        self._parts[definition.name] = sorted(_names_in(nodes) - local_names)
        self._mark_direct_changes(nodes, local_names)

    def _read_main_block(self, block: ast.If) -> None:
        nodes = list(ast.walk(block))
        self._mark_assigned_names(nodes)
        self._mark_direct_changes(nodes, set())

    def _read_other_statement(self, statement: ast.stmt | ast.NamedExpr) -> None:
        nodes = list(ast.walk(statement))
        self._mark_assigned_names(nodes)
        for node in nodes:
            if isinstance(node, ast.Name):
                self._altered.setdefault(node.id, node.lineno)

    def _mark_assigned_names(self, nodes: list[ast.AST]) -> None:
        for node in nodes:
            match node:
                case ast.alias("*"):
                    self._mark_as_replaced(self.assignments, node.lineno)
                case ast.alias(name, other_name):
                    self._mark_as_replaced([other_name or name], node.lineno)
                case ast.Name(name) if name in _REACHING_ANY_NAME:
                    self._mark_as_replaced(self.assignments, node.lineno)
                case ast.Name(name, ast.Store() | ast.Del()):
                    self._mark_as_replaced([name], node.lineno)

    def _mark_as_replaced(self, names: Iterable[str], line: int) -> None:
        for name in names:
            self._replaced.setdefault(name, line)

    def _mark_direct_changes(self, nodes: list[ast.AST], local_names: set[str]) -> None:
        for node in nodes:
            if isinstance(node, ast.Subscript | ast.Attribute) and _changes_its_holder(node):
                name = _root_name(node)
                if name not in local_names:
                    self._altered.setdefault(name, node.lineno)

    def _mark_parts_as_altered(self) -> None:
        """Mark what an altered value is made from, since they may share a list, and what a called function reads."""
        for name, whole in Graph(self._parts).closure(self._altered).items():
            if whole is not None:
                self._altered[name] = self._altered[whole]


def _names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _names_beneath(trees: Iterable[ast.AST]) -> set[str]:
    names = set()
    for tree in trees:
        names |= _names_in(ast.walk(tree))
    return names


def _changes_its_holder(node: ast.Subscript | ast.Attribute) -> bool:
    if not isinstance(node.ctx, ast.Load):
        return True
    return isinstance(node, ast.Attribute) and node.attr in _CHANGING_METHODS


def _root_name(node: ast.expr) -> str:
    """Return the name that an expression such as `table["a"].get("b")` starts with, or empty text."""
    match node:
        case ast.Name(name):
            return name
        case ast.Subscript(holder) | ast.Attribute(holder) | ast.Call(holder):
            return _root_name(holder)
    return ""


def _plain_dataclasses(module: ast.Module) -> Iterable[str]:
    """Yield the names of the dataclasses whose instances hold just what they are given."""
    for statement in module.body:
        match statement:
            case ast.ClassDef(name, bases=[], body=members, decorator_list=[decorator]):
                has_methods = any(isinstance(member, ast.FunctionDef) for member in members)
                if "dataclass" in ast.unparse(decorator) and not has_methods:
                    yield name
