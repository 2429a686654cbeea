"""Reads the expressions in a workflow's texts, and spells them again."""

import json
import re
from collections.abc import Callable
from functools import lru_cache

from control_plane.actions.expressions import (
    Boolean,
    Call,
    Comparison,
    Context,
    Expression,
    ExpressionError,
    Index,
    Logical,
    Not,
    Null,
    Number,
    Piece,
    Text,
    children,
    pieces,
)

UNKNOWN = "${{ unknown }}"  # It stands for any value that cannot be followed.
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_FORMAT_FIELD = re.compile(r"\{(?P<number>\d{1,9})\}|\{\{|\}\}")


@lru_cache(maxsize=4096)
def readable_pieces(text: str) -> tuple[Piece, ...]:
    """Cut a text into plain parts and expressions. If GitHub cannot read it, all of it counts as unknown."""
    try:
        return tuple(pieces(text))
    except ExpressionError:
        return tuple(pieces(UNKNOWN))


def expressions_of(text: str) -> list[Expression]:
    return [piece.expression for piece in readable_pieces(text) if piece.expression]


def lone_expression(text: str) -> Expression | None:
    """If the text is one expression and nothing else, return that expression."""
    found = readable_pieces(text.strip())
    return found[0].expression if len(found) == 1 else None


def keys_of(expression: Expression) -> list[str]:
    """Return the context and the keys of a plain reference, as they are written, or nothing for anything else."""
    match expression:
        case Context(name=name):
            return [name]
        case Index(owner=owner, key=Text(value=key)):
            outer = keys_of(owner)
            return [*outer, key] if outer else []
    return []


def fill_format(template: str, argument_at: Callable[[int], str]) -> str:
    """Fill in the text of a call of `format`, with the argument of that number for each field such as {0}."""

    def fill(field: re.Match[str]) -> str:
        if field["number"]:
            return argument_at(int(field["number"]))
        return field[0][0]  # A doubled brace is a plain one.

    return _FORMAT_FIELD.sub(fill, template)


def spell(expression: Expression) -> str:
    """Write an expression so that it parses to the same tree."""
    match expression:
        case Text(value=text):
            return "'" + text.replace("'", "''") + "'"
        case Number(value=number):
            return json.dumps(number).removesuffix(".0")
        case Boolean(value=truth):
            return json.dumps(truth)
        case Null():
            return "null"
        case Context(name=name):
            return name
        case Index(owner=owner, key=key):
            return _spell_owner(owner) + _spell_key(key)
        case Not(operand=operand):
            return f"!{spell(operand)}"
        case Comparison(operator=operator) | Logical(operator=operator):
            return "(" + f" {operator} ".join(map(spell, children(expression))) + ")"
        case Call(function=function, arguments=arguments):
            return f"{function}({', '.join(map(spell, arguments))})"


def _spell_owner(owner: Expression) -> str:
    if isinstance(owner, Context | Index | Call | Comparison | Logical):
        return spell(owner)
    return f"({spell(owner)})"


def _spell_key(key: Expression | None) -> str:
    if key is None:
        return ".*"
    if isinstance(key, Text) and _NAME.fullmatch(key.value):
        return f".{key.value}"
    return f"[{spell(key)}]"
