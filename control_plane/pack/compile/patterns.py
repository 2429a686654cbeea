"""Compiles path patterns. They are GitHub's, as in `on.push.paths`, with `{a,b}` besides."""

import re
from itertools import pairwise

from control_plane.model.paths import Pattern
from control_plane.model.values import PathRegex, regex

MAX_LENGTH = 1000
MAX_ALTERNATIVES = 1000

_SPECIAL = frozenset("*?+[]{}\\()|^$ ")
_TOKEN = r"(?s)\\.|\*\*/|\*\*|\*|\[[^\]]*\]|\+\++|."
_FOREIGN = {
    r"(?<!\\)[!@+?*]\(|(?<!\\)\|": "There are no such groups. Write {a,b}, or a further pattern that starts with !.",
    r"^\^|(?<!\\)\$$|\.\+$": "Patterns are not regular expressions. Write * for part of a name, and ** for any path.",
    r"^:[(!/^]": "Patterns are not git's pathspecs. Start it with the path.",
    r"\\(?![*?+\[\]{}!,\\()|$^])": "Separate folders with /. A backslash only makes a special character plain.",
    r"^\s|\s$": "Remove the space around it.",
    r"(^|/)\.{0,2}/|(^|/)\.{1,2}$|^$": "Write the path from the repository's root, without a leading /, //, ./ or ../.",
    r"\[[!^]": "A set of characters cannot be negated. Leave paths out with a pattern that starts with !.",
    r"\*\*\*": "Write * for a part of a name, or ** for any path.",
    r"(^|[*/?+])\?|(^|[*/?])\+(?!\+)": "As on GitHub, ? and + repeat the character before them. Write * for any text.",
}
_ANY_FOREIGN = "|".join(_FOREIGN)


def compile_pattern(text: str) -> list[Pattern]:
    """One for each alternative. Raises ValueError, with the fix, for a pattern of another dialect."""
    negated, body = text.startswith("!"), text.removeprefix("!")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"It is longer than {MAX_LENGTH:,} characters. Shorten it.")
    alternatives = _alternatives(body) if "{" in body else [body]
    return [_simple(text, each, negated) or _general(text, each, negated) for each in alternatives]


def _simple(text: str, body: str, negated: bool) -> Pattern | None:
    """A name, a folder or an ending. These are most patterns, and need no regular expression."""
    name = body.removesuffix("/**") if body.endswith("/**") else body.removesuffix("/")
    if _is_plain(name):
        return Pattern(text=text, exact=name if name == body else "", folder=f"{name}/", negated=negated)
    if body == "**":
        return Pattern(text=text, folder="", negated=negated)
    for start in ("**/*", "**"):
        if body.startswith(start) and _is_plain(ending := body[len(start) :]) and "/" not in ending:
            return Pattern(text=text, folder="", ending=ending, negated=negated)
    if body.startswith("**/") and _is_plain(body[3:]):
        return Pattern(text=text, exact=body[3:], folder="", ending=body[2:], negated=negated)
    return None


def _is_plain(name: str) -> bool:
    return _SPECIAL.isdisjoint(name) and name[:1] not in "!:" and {"", ".", ".."}.isdisjoint(name.split("/"))


def _alternatives(body: str) -> list[str]:
    done, pending = list[str](), [body]
    while pending:
        if len(done) + len(pending) > MAX_ALTERNATIVES:
            raise ValueError(f"Its braces stand for more than {MAX_ALTERNATIVES:,} patterns. Split it.")
        pattern = pending.pop()
        if not (found := regex(r"(?<!\\)\{((?:[^{}\\]|\\.)*)\}").search(pattern)):
            done.append(pattern)
        elif len(options := regex(r"(?<!\\),").split(found[1])) < 2:
            raise ValueError(r"Braces list alternatives, as in {a,b}, and hold no facts. Write \{ for a plain brace.")
        elif any(option != option.strip() for option in options):
            raise ValueError("Remove the spaces around the alternatives in its braces.")
        else:
            pending += [pattern[: found.start()] + option + pattern[found.end() :] for option in reversed(options)]
    return list(dict.fromkeys(done))


def _general(text: str, body: str, negated: bool) -> Pattern:
    if regex(_ANY_FOREIGN).search(body):
        raise ValueError(next(fix for sign, fix in _FOREIGN.items() if regex(sign).search(body)))
    tokens = regex(_TOKEN).findall(body + "**" * body.endswith("/"))
    if stray := next((token for token in tokens if token in ("[", "]", "{", "}")), ""):
        raise ValueError(f"Its {stray} has no partner. Write \\{stray} for a plain one.")
    literal = [token.removeprefix("\\") for token in tokens[: _literal_length(tokens)]]
    if len(literal) == len(tokens):
        return Pattern(text=text, exact="".join(literal), folder="".join(literal) + "/", negated=negated)
    folder = "".join(literal).rpartition("/")[0]
    # Of the text between wildcards, a / beside ** and the character before ? or + may be absent.
    plain = "" if "\\" in body else max(regex(r"\*\*/|\[[^\]]*\]\??|.[?+]+|\*").split(body), key=len)
    return Pattern(
        text=text,
        folder=folder and f"{folder}/",
        regex=_made_from(text, _regex(tokens)),
        reach=_made_from(text, _reach(tokens)),
        negated=negated,
        needle=plain.strip("?+"),
    )


def _made_from(path_pattern: str, expression: str) -> PathRegex:
    made = PathRegex(expression)
    made.path_pattern = path_pattern
    return made


def _literal_length(tokens: list[str]) -> int:
    for index, token in enumerate(tokens):
        if token[0] in "*[":
            return index
        if token in ("?", "+"):
            return index - 1
    return len(tokens)


def _character(token: str) -> str:
    if token in ("?", "+"):
        return "?" if token == "?" else r"+\+?"  # So that a name with a + in it also matches as it is written.
    if token[0] != "[":
        return re.escape(token.removeprefix("\\"))
    backwards = any(low > high for low, high in regex(r"(\w)-(\w)").findall(token))
    if backwards or not regex(r"\[(?:[a-z]-[a-z]|[A-Z]-[A-Z]|\d-\d|[\w.])+\]").fullmatch(token):
        raise ValueError(f"{token} is not a set such as [a-z0-9]. Write \\[ and \\] for plain brackets.")
    return token


def _regex(tokens: list[str]) -> str:
    """Each wildcard but the last of its kind takes as little as it can and keeps to that, so matching stays quick."""
    pieces: list[list[str]] = [[""]]  # Each starts with a wildcard that crosses folders.
    for before, token in pairwise(["/", *tokens]):
        if token == "**/" and before.endswith("/"):
            pieces.append(["(?:.*?/)??"])
        elif token.startswith("**"):
            pieces.append([".*?", *token[2:]])
        else:
            pieces[-1].append(token)
    parts = [piece[0] + _within_names(piece[1:]) for piece in pieces]
    middle = [part if _is_loose(piece) else f"(?>{part})" for piece, part in zip(pieces, parts, strict=True)][1:-1]
    return rf"(?s:{''.join([parts[0], *middle, *parts[1:][-1:]])})\Z"


def _is_loose(tokens: list[str]) -> bool:
    """Text with ? or + has no fixed length, so its first match may not be the one to keep."""
    return "?" in tokens or "+" in tokens


def _within_names(tokens: list[str]) -> str:
    is_loose = _is_loose(tokens)
    runs = [""]  # The text between one * and the next.
    for token in tokens:
        runs[-1:] = [runs[-1], ""] if token == "*" else [runs[-1] + _character(token)]
    stars = [f"[^/]*?{run}" for run in runs[1:]]
    return "".join([runs[0], *(star if is_loose else f"(?>{star})" for star in stars[:-1]), *stars[-1:]])


def _reach(tokens: list[str]) -> str:
    """The folders that the pattern's own leading folders could be."""
    names: list[list[str]] = [[]]
    for token in tokens:
        if token.startswith("**"):
            names[-1:] = [[*names[-1], "**"], []]
            break
        names[-1:] = [names[-1], []] if token == "/" else [[*names[-1], token]]
    reach = ""
    for name in reversed(names[:-1]):
        plain = [token for token in name if token != "**"]
        own = _within_names(plain) + ".*" * ("**" in name)
        reach = f"{own}(?:/{reach})?" if reach else own
    return reach and f"(?s:{reach})"
