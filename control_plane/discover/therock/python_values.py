"""Works out the value of a Python expression from its syntax tree. Nothing is run."""

import ast
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from control_plane.errors import clip

MAX_STEPS = 200_000  # A step is an expression or a joined item. TheRock's largest table takes about 1,300.

Scope = Mapping[str, Any]  # The variables of the comprehensions around an expression.


class Unread(Exception):
    """A value that cannot be worked out. It takes that value's place, and so matters only if the value is needed."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line
        self.cause = cause


class TooLarge(Exception):
    """A table takes more than MAX_STEPS to work out."""


class Table(dict[Any, Any]):
    """A dict, with the line of each of its keys."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: dict[Any, int] = {}

    def put(self, key: Any, value: Any, line: int) -> None:
        """Set a key, which is written on this line."""
        if isinstance(key, Unread):
            raise key
        if not isinstance(key, str | int):
            raise Unread(line, "a key is neither text nor a whole number")
        self[key] = value
        self.lines[key] = line

    def take(self, other: "Table") -> None:
        """Set each key of another table."""
        self.update(other)
        self.lines.update(other.lines)


@dataclass(kw_only=True)
class Evaluator:
    """Reads literals, names, `*`, `**`, `+`, `|`, subscripts, f-strings, comprehensions and dataclasses.

    A dict or a dataclass gives a Table. A list, a tuple or a set gives a list.
    """

    value_of: Callable[[ast.Name], ast.expr]  # It raises Unread if the module gives the name no one value.
    dataclasses: frozenset[str]
    steps: int = 0

    def value(self, node: ast.expr, scope: Scope) -> Any:
        """Return an expression's value, or an Unread in its place."""
        self._spend(1)
        try:
            return self._evaluate(node, scope)
        except Unread as unread:
            return unread

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooLarge

    def _required(self, node: ast.expr, scope: Scope, kind: type | tuple[type, ...]) -> Any:
        """Return a value without which the expression around it cannot be read."""
        value = self.value(node, scope)
        if isinstance(value, Unread):
            raise value
        if not isinstance(value, kind):
            raise _computed(node)
        if isinstance(value, str | list | Table):
            self._spend(len(value))
        return value

    def _evaluate(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name():
                return self._named(node, scope)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return self._list(items, scope)
            case ast.Dict():
                return self._table(node, scope)
            case ast.ListComp(item, loops) | ast.SetComp(item, loops):
                return [self.value(item, inner) for inner in self._scopes(loops, scope)]
            case ast.DictComp():
                return self._table_from_loop(node, scope)
            case ast.BinOp(op=ast.Add() | ast.BitOr()):
                return self._joined(node, scope)
            case ast.Subscript():
                return self._member(node, scope)
            case ast.JoinedStr(parts):
                return "".join(self._required(part, scope, str) for part in parts)
            case ast.FormattedValue(item, conversion=-1, format_spec=None):
                return str(self._required(item, scope, (str, int)))
            case ast.Call():
                return self._called(node, scope)
        raise _computed(node)

    def _named(self, name: ast.Name, scope: Scope) -> Any:
        if name.id in scope:
            return scope[name.id]
        return self.value(self.value_of(name), {})

    def _list(self, items: list[ast.expr], scope: Scope) -> list[Any]:
        values = []
        for item in items:
            if isinstance(item, ast.Starred):
                values.extend(self._required(item.value, scope, (list, Table)))
            else:
                values.append(self.value(item, scope))
        return values

    def _table(self, node: ast.Dict, scope: Scope) -> Table:
        table = Table()
        for key, item in zip(node.keys, node.values, strict=True):
            if key is None:
                table.take(self._required(item, scope, Table))
            else:
                table.put(self.value(key, scope), self.value(item, scope), key.lineno)
        return table

    def _table_from_loop(self, node: ast.DictComp, scope: Scope) -> Table:
        table = Table()
        for inner in self._scopes(node.generators, scope):
            table.put(self.value(node.key, inner), self.value(node.value, inner), node.key.lineno)
        return table

    def _scopes(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        """Yield the variables of each turn of a comprehension."""
        if not loops:
            yield scope
            return
        loop = loops[0]
        if loop.ifs:
            raise _computed(loop.ifs[0])
        for item in self._required(loop.iter, scope, (list, Table)):
            yield from self._scopes(loops[1:], {**scope, **_unpacked(loop.target, item)})

    def _joined(self, node: ast.BinOp, scope: Scope) -> Any:
        left = self._required(node.left, scope, (str, list, Table))
        right = self._required(node.right, scope, type(left))
        if not isinstance(left, Table):
            return left + right
        table = Table()
        table.take(left)
        table.take(right)
        return table

    def _member(self, node: ast.Subscript, scope: Scope) -> Any:
        holder = self._required(node.value, scope, Table)
        key = self._required(node.slice, scope, str)
        if key not in holder:
            raise _computed(node)
        return holder[key]

    def _called(self, node: ast.Call, scope: Scope) -> Any:
        match node:
            case ast.Call(ast.Attribute(holder, "items"), args=[], keywords=[]):
                return [list(pair) for pair in self._required(holder, scope, Table).items()]
            case ast.Call(ast.Name("set" | "list"), args=[], keywords=[]):
                return []
            case ast.Call(ast.Name("set" | "list"), args=[items], keywords=[]):
                return list(self._required(items, scope, (list, Table)))
            case ast.Call(ast.Name(name), args=[], keywords=fields) if name in self.dataclasses:
                table = Table()
                for field in fields:
                    table.put(field.arg, self.value(field.value, scope), field.lineno)
                return table
        raise _computed(node)


def _unpacked(target: ast.expr, value: Any) -> dict[str, Any]:
    """Return the variables that one item of a loop sets."""
    if isinstance(target, ast.Name):
        return {target.id: value}
    if not isinstance(target, ast.Tuple) or not isinstance(value, list) or len(target.elts) != len(value):
        raise _computed(target)
    variables: dict[str, Any] = {}
    for part, item in zip(target.elts, value, strict=True):
        variables |= _unpacked(part, item)
    return variables


def _computed(node: ast.expr) -> Unread:
    return Unread(node.lineno, f"`{clip(ast.unparse(node), 60)}` is computed in a way that cannot be read")
