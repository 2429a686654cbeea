"""Parses GitHub's `${{ }}` expressions into trees.

Which contexts and functions exist depends on the place in a workflow, so the parser takes any name.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from control_plane.errors import clip

# Both limits are GitHub's own.
MAX_LENGTH = 21_000
MAX_DEPTH = 50


class ExpressionError(ValueError):
    """GitHub would refuse the expression. The message is a sentence that says why."""


@dataclass(frozen=True, kw_only=True)
class Text:
    value: str


@dataclass(frozen=True, kw_only=True)
class Number:
    value: float


@dataclass(frozen=True, kw_only=True)
class Boolean:
    value: bool


@dataclass(frozen=True)
class Null:
    pass


@dataclass(frozen=True, kw_only=True)
class Context:
    """A name such as `github` or `matrix`, in lower case."""

    name: str


@dataclass(frozen=True, kw_only=True)
class Index:
    """Both `owner.key` and `owner['key']`. The key of `owner.*` is None."""

    owner: "Expression"
    key: "Expression | None"


@dataclass(frozen=True, kw_only=True)
class Not:
    operand: "Expression"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    operator: str
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True, kw_only=True)
class Logical:
    """Two or more operands, joined by `&&` or by `||`."""

    operator: str
    operands: tuple["Expression", ...]


@dataclass(frozen=True, kw_only=True)
class Call:
    """A call of a function, whose name is in lower case."""

    function: str
    arguments: tuple["Expression", ...]


Expression = Text | Number | Boolean | Null | Context | Index | Not | Comparison | Logical | Call

# A context and the keys below it, in lower case, such as ("github", "head_ref").
Reference = tuple[str, ...]
ANY_KEY = "*"  # In a reference, this stands for `.*` and for a key that is only known in the run.


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A part of a text as it was written: either plain text, or one whole `${{ }}` with its tree."""

    source: str
    expression: Expression | None = None

    @property
    def inside(self) -> str:
        """The expression as it was written, without its `${{ }}`."""
        return self.source.removeprefix("${{").removesuffix("}}").strip()


_EMBEDDED = re.compile(r"\$\{\{((?:'[^']*+'|[^'}]|\}(?!\}))*+)\}\}")  # A }} inside quotes does not end it.
_STRING = re.compile(r"'(?:[^']|'')*+'")
_OPERATOR = re.compile(r"&&|\|\||[=!<>]=|[()\[\],!<>*]")
_WORD = re.compile(r"[^\s()\[\],.!<>=&|]+")
_WORD_WITH_DOTS = re.compile(r"[^\s()\[\],!<>=&|]+")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_DECIMAL = re.compile(r"[+-]?(Infinity|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)")
_OTHER_BASE = re.compile(r"0([xX][0-9a-fA-F]{1,200}|[oO][0-7]{1,200}|[bB][01]{1,200})")
_KEYWORDS: dict[str, Expression] = {
    "true": Boolean(value=True),
    "false": Boolean(value=False),
    "null": Null(),
    "NaN": Number(value=float("nan")),
    "Infinity": Number(value=float("inf")),
}


def parse(source: str) -> Expression:
    """Parse one expression, written without `${{ }}`."""
    if len(source) > MAX_LENGTH:
        raise ExpressionError(f"An expression may have {MAX_LENGTH:,} characters. Shorten it.")
    return _Parser(source).whole()


def pieces(text: str) -> list[Piece]:
    """Cut a text into its plain parts and its expressions."""
    found = []
    position = 0
    while True:
        start = text.find("${{", position)
        if start < 0:
            break
        embedded = _EMBEDDED.match(text, start)
        if not embedded:
            raise ExpressionError("An expression starts with ${{ and never ends. Close its quotes, and end it with }}.")
        found.append(Piece(source=text[position:start]))
        found.append(Piece(source=embedded[0], expression=parse(embedded[1].strip())))
        position = embedded.end()
    found.append(Piece(source=text[position:]))
    return [piece for piece in found if piece.source]


def expressions_in(text: str) -> list[Expression]:
    """Return the expressions of a text, in order."""
    return [piece.expression for piece in pieces(text) if piece.expression]


def expressions_inside(value: Any) -> Iterator[Expression]:
    """Yield the expressions of every text in a value, however deep in its tables and lists."""
    if isinstance(value, str):
        yield from expressions_in(value)
    elif isinstance(value, Mapping):
        yield from expressions_inside(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from expressions_inside(item)


def references_inside(value: Any) -> Iterator[Reference]:
    """Yield all that the expressions in a value read."""
    for expression in expressions_inside(value):
        yield from references(expression)


def sole_expression(text: str) -> Expression | None:
    """Return the expression if the text is one `${{ }}` and nothing else. Such a text keeps the value's type."""
    found = pieces(text)
    return found[0].expression if len(found) == 1 else None


def as_template(condition: str) -> str:
    """Spell an `if` with `${{ }}`, which GitHub supposes where it has none."""
    if "${{" in condition or not condition.strip():
        return condition.strip()
    return f"${{{{ {condition.strip()} }}}}"


def children(expression: Expression) -> tuple[Expression, ...]:
    """Return the expressions that stand directly inside this one."""
    match expression:
        case Index(owner=owner, key=key):
            return (owner,) if key is None else (owner, key)
        case Not(operand=operand):
            return (operand,)
        case Comparison(left=left, right=right):
            return (left, right)
        case Logical(operands=operands) | Call(arguments=operands):
            return operands
    return ()


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield the expression, and every expression inside it."""
    yield expression
    for child in children(expression):
        yield from walk(child)


def reference_of(expression: Expression) -> Reference:
    """Return what the expression names, if it is only a context and keys. Otherwise return an empty tuple."""
    if isinstance(expression, Context):
        return (expression.name,)
    if not isinstance(expression, Index):
        return ()
    owner = reference_of(expression.owner)
    if not owner:
        return ()
    if isinstance(expression.key, Text):
        return (*owner, expression.key.value.lower())
    return (*owner, ANY_KEY)


def references(expression: Expression) -> Iterator[Reference]:
    """Yield all that the expression reads, each with as many keys as it is written with."""
    reference = reference_of(expression)
    if not reference:
        for child in children(expression):
            yield from references(child)
        return
    yield reference
    while isinstance(expression, Index):
        if expression.key is not None:
            yield from references(expression.key)
        expression = expression.owner


def _tokens(source: str) -> list[str]:
    """Cut an expression into its texts, operators and words."""
    tokens: list[str] = []
    position = 0
    while position < len(source):
        letter = source[position]
        if letter in " \t\r\n":
            position += 1
            continue
        previous = tokens[-1] if tokens else ""
        if letter == "." and (previous in (")", "]", "*") or _NAME.fullmatch(previous)):
            token = "."
        else:
            word = _WORD_WITH_DOTS if letter in "+-.0123456789" else _WORD
            found = _STRING.match(source, position) or _OPERATOR.match(source, position) or word.match(source, position)
            token = found[0] if found else letter
        tokens.append(token)
        position += len(token)
    return tokens


def _joined(operator: str, operands: list[Expression]) -> Expression:
    if len(operands) == 1:
        return operands[0]
    return Logical(operator=operator, operands=tuple(operands))


class _Parser:
    """Reads by recursive descent. Each method reads the operators that bind more tightly than the one before."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._tokens = _tokens(source)[::-1]  # The next token is the last of the list.

    def whole(self) -> Expression:
        expression = self._either(1)
        if self._tokens:
            raise self._unexpected(self._tokens[-1])
        return expression

    def _either(self, depth: int) -> Expression:
        operands = [self._both(depth)]
        while self._take("||"):
            operands.append(self._both(depth + 1))
        return _joined("||", operands)

    def _both(self, depth: int) -> Expression:
        operands = [self._equality(depth)]
        while self._take("&&"):
            operands.append(self._equality(depth + 1))
        return _joined("&&", operands)

    def _equality(self, depth: int) -> Expression:
        expression = self._order(depth)
        while self._peek() in ("==", "!="):
            operator = self._next()
            depth += 1
            expression = Comparison(operator=operator, left=expression, right=self._order(depth))
        return expression

    def _order(self, depth: int) -> Expression:
        expression = self._negation(depth)
        while self._peek() in ("<", "<=", ">", ">="):
            operator = self._next()
            depth += 1
            expression = Comparison(operator=operator, left=expression, right=self._negation(depth))
        return expression

    def _negation(self, depth: int) -> Expression:
        self._check_depth(depth)
        if self._take("!"):
            return Not(operand=self._negation(depth + 1))
        return self._operand(depth)

    def _operand(self, depth: int) -> Expression:
        token = self._next()
        if token == "(":
            expression = self._either(depth + 1)
            self._expect(")")
        elif token in _KEYWORDS or not _NAME.fullmatch(token):
            return self._literal(token)
        elif self._take("("):
            expression = Call(function=token.lower(), arguments=self._arguments(depth + 1))
        else:
            expression = Context(name=token.lower())
        while self._peek() in (".", "["):
            opening = self._next()
            depth += 1
            self._check_depth(depth)
            expression = Index(owner=expression, key=self._key(opening, depth))
        return expression

    def _key(self, opening: str, depth: int) -> Expression | None:
        key: Expression | None
        if self._take("*"):
            key = None
        elif opening == "[":
            key = self._either(depth)
        else:
            key = Text(value=self._next())
            if not _NAME.fullmatch(key.value):
                raise self._unexpected(key.value)
        if opening == "[":
            self._expect("]")
        return key

    def _arguments(self, depth: int) -> tuple[Expression, ...]:
        arguments = []
        while not self._take(")"):
            arguments.append(self._either(depth))
            if self._peek() != ")":
                self._expect(",")
        return tuple(arguments)

    def _literal(self, token: str) -> Expression:
        if token in _KEYWORDS:
            return _KEYWORDS[token]
        if _STRING.fullmatch(token):
            return Text(value=token[1:-1].replace("''", "'"))
        if _DECIMAL.fullmatch(token):
            return Number(value=float(token))
        if _OTHER_BASE.fullmatch(token):
            return Number(value=float(int(token, 0)))
        raise self._unexpected(token)

    def _peek(self) -> str:
        """Return the next token and leave it in place. At the end, return empty text."""
        return self._tokens[-1] if self._tokens else ""

    def _take(self, wanted: str) -> bool:
        """Remove the next token if it is this one, and tell whether it was."""
        if self._peek() != wanted:
            return False
        self._tokens.pop()
        return True

    def _next(self) -> str:
        if not self._tokens:
            raise ExpressionError(f"The expression {clip(self._source, 80)!r} ends too soon. Complete it.")
        return self._tokens.pop()

    def _expect(self, wanted: str) -> None:
        token = self._next()
        if token != wanted:
            raise self._unexpected(token)

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise ExpressionError(f"An expression may be nested {MAX_DEPTH} levels deep. Simplify it.")

    def _unexpected(self, token: str) -> ExpressionError:
        fix = "Put text in single quotes." if token.startswith('"') else "Correct it."
        return ExpressionError(f"GitHub cannot read {clip(token, 40)} in {clip(self._source, 80)!r}. {fix}")
