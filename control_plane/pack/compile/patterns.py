"""Compiles path patterns. They are GitHub's, as in `on.push.paths`, with `{a,b}` besides."""

import re
from dataclasses import replace

from control_plane.model.paths import Pattern
from control_plane.model.values import PathRegex
from control_plane.pack.compile.pattern_regex import REPEATS, regex_for_leading_folders, regex_for_paths

MAX_LENGTH = 1000
MAX_ALTERNATIVES = 1000

_SPECIAL = frozenset("*?+[]{}\\()|^$ ")
# An escaped character, a wildcard, a set of characters, the plain ++ of a name such as c++, or any other character.
_TOKEN = re.compile(r"(?s)\\.|\*\*/|\*\*|\*|\[[^\]]*\]|\+\++|.")
_INNERMOST_BRACES = re.compile(r"(?<!\\)\{((?:[^{}\\]|\\.)*)\}")
_COMMA = re.compile(r"(?<!\\),")
# A wildcard, with what it may make absent: the / after **, or the character before ? or +.
_UNCERTAIN_TEXT = re.compile(r"\*\*/|\[[^\]]*\]\??|.[?+]+|\*")
# The signs of another tool's patterns, each with its fix.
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


def compile_pattern(text: str) -> list[Pattern]:
    """Return a pattern for each alternative in the text. Raise ValueError, with the fix, if it cannot be used."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"It is longer than {MAX_LENGTH:,} characters. Shorten it.")
    blank = Pattern(text=text, folder="", negated=text.startswith("!"))
    patterns = []
    for body in _expand_braces(text.removeprefix("!")):
        patterns.append(_simple_pattern(blank, body) or _general_pattern(blank, body))
    return patterns


def _expand_braces(body: str) -> list[str]:
    expanded: list[str] = []
    pending = [body]
    while pending:
        if len(expanded) + len(pending) > MAX_ALTERNATIVES:
            raise ValueError(f"Its braces stand for more than {MAX_ALTERNATIVES:,} patterns. Split it.")
        pattern = pending.pop()
        braces = _INNERMOST_BRACES.search(pattern)
        if braces is None:
            expanded.append(pattern)
            continue
        options = _COMMA.split(braces[1])
        if len(options) < 2:
            raise ValueError(r"Braces list alternatives, as in {a,b}, and hold no facts. Write \{ for a plain brace.")
        if any(option != option.strip() for option in options):
            raise ValueError("Remove the spaces around the alternatives in its braces.")
        before = pattern[: braces.start()]
        after = pattern[braces.end() :]
        for option in reversed(options):
            pending.append(before + option + after)
    return list(dict.fromkeys(expanded))


def _simple_pattern(blank: Pattern, body: str) -> Pattern | None:
    """Compile a name, a folder or an ending. These are most patterns, and need no regular expression."""
    if body == "**":
        return blank
    if _is_plain(body):
        return replace(blank, exact=body, folder=f"{body}/")
    for end in ("/**", "/"):
        folder = body.removesuffix(end)
        if _is_plain(folder):
            return replace(blank, folder=f"{folder}/")
    for start in ("**/*", "**"):
        ending = body.removeprefix(start)
        if _is_plain(ending) and "/" not in ending:
            return replace(blank, ending=ending)
    name = body.removeprefix("**/")
    if _is_plain(name):
        return replace(blank, exact=name, ending=f"/{name}")
    return None


def _is_plain(path: str) -> bool:
    """Tell whether a path has no special character, and is written in the one way that git lists it."""
    if not _SPECIAL.isdisjoint(path) or path.startswith(("!", ":")):
        return False
    return all(name not in ("", ".", "..") for name in path.split("/"))


def _general_pattern(blank: Pattern, body: str) -> Pattern:
    tokens = _checked_tokens(body)
    literal_tokens = _literal_start(tokens)
    literal = "".join(token.removeprefix("\\") for token in literal_tokens)
    if literal_tokens == tokens:
        return replace(blank, exact=literal, folder=f"{literal}/")
    folder, slash, _ = literal.rpartition("/")
    return replace(
        blank,
        folder=folder + slash,
        regex=_made_from(blank.text, regex_for_paths(tokens)),
        reach=_made_from(blank.text, regex_for_leading_folders(tokens)),
        needle=_longest_certain_text(body),
    )


def _checked_tokens(body: str) -> list[str]:
    for sign, fix in _FOREIGN.items():
        if re.search(sign, body):
            raise ValueError(fix)
    if body.endswith("/"):
        body += "**"
    tokens: list[str] = _TOKEN.findall(body)
    for token in tokens:
        if token in ("[", "]", "{", "}"):
            raise ValueError(f"Its {token} has no partner. Write \\{token} for a plain one.")
    return tokens


def _literal_start(tokens: list[str]) -> list[str]:
    """Return the tokens with which every matching path starts."""
    for index, token in enumerate(tokens):
        if token.startswith(("*", "[")):
            return tokens[:index]
        if token in REPEATS:
            return tokens[: index - 1]
    return tokens


def _longest_certain_text(body: str) -> str:
    """Return text that every matching path holds. Looking for it is quicker than trying the regular expression."""
    if "\\" in body:
        return ""
    longest: str = max(_UNCERTAIN_TEXT.split(body), key=len)
    return longest.strip("?+")


def _made_from(path_pattern: str, expression: str) -> PathRegex:
    """Mark a regular expression with the pattern that the user wrote, for the message if matching takes too long."""
    made = PathRegex(expression)
    made.path_pattern = path_pattern
    return made
