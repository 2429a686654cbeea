"""Advice on format 1's patterns, which `check` gives for one that loads and cannot match what its author meant."""

from collections.abc import Iterator

# Other tools' spellings. A file may really be named so, which the checkout shows.
FOREIGN = {
    r"[!@+?*]\(.*\)|\|": "there are no groups or alternatives, so write a pattern for each one",
    r"\{.*\}": "there are no braces, so write a pattern for each alternative",
    r"^!": "there is no negation, so list only what should match",
    r"^\^|\$$|\.\+$": "it is not a regular expression, so write * for any text",
    r"^:": "it is not a pathspec of git's, so start it with the path",
    r"\\": "separate folders with /",
    r"^\s|\s$": "remove the space around it",
    r"[^/]/$": "end it in /* for everything in the folder",
    r"(^|/)\.{0,2}(/|$)": "write the path from the repository's root, without a leading /, //, ./ or ../",
}
# These match some files, but not those that they would match elsewhere.
MISLEADING = {
    r"\*\*/": "there is no **/, so write one pattern with */ in its place and one with nothing",
    r"\[\^": "write [! for [^ to leave out characters",
}


def rewritings(pattern: str) -> Iterator[tuple[str, str]]:
    yield f"{pattern}/*", f"it names a folder, so write {pattern}/*"
    if "[" in pattern:
        literal = pattern.replace("[", "[[]")
        yield literal, f"[ starts a set of characters, so write {literal}"
