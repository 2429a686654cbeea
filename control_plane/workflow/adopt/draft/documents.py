"""Finds the documents that no code of the repository seems to read."""

import re
from collections.abc import Collection
from pathlib import Path

from control_plane.clients.git import Git
from control_plane.discover.paths import lies_in
from control_plane.errors import ServiceError
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.workflow.workspace_pack import AdoptChoices

_URL = re.compile(r"\w+://\S+")
_COMMENT_STARTS = ("//", "# ", "* ", "/*")


def unread_documents(
    checkout: Path, paths: Collection[str], members: Collection[str], choices: AdoptChoices
) -> list[str]:
    """Return patterns for the documents at the root and in their own folder, less any that code or a member has."""
    folder = choices.documents_folder
    at_root = sorted(path for path in paths if choices.root_documents.fullmatch(path))
    sources = [f"*.{ending}" for ending in choices.source_endings]
    try:
        code = _lines_with(checkout, [".md", ".rst", folder], [*sources, f":!{folder}/"])
        settings = _lines_with(checkout, [".md", ".rst", f"{folder}/"], [*choices.other_readers, WORKFLOW_FOLDER])
    except ServiceError:
        return []

    patterns = []
    if not re.search(r"\*\.(md|rst)\b", code):  # Code that goes through all documents names none.
        patterns += [name for name in at_root if name not in code and name not in settings]

    endings = [ending for ending in choices.document_endings if any(_is_in(path, folder, ending) for path in paths)]
    names_a_document = re.search(rf"\b{folder}/\S*\.({'|'.join(choices.document_endings)})\b", settings)
    is_read = names_a_document or re.search(rf"""["'`/]{folder}["'`/]""", code)
    is_in_member = any(member == folder or lies_in(member, folder) for member in members)
    if not is_read and not is_in_member:
        patterns += [f"{folder}/**.{ending}" for ending in endings]
    return patterns


def _is_in(path: str, folder: str, ending: str) -> bool:
    return path.startswith(f"{folder}/") and path.endswith(f".{ending}")


def _lines_with(checkout: Path, words: list[str], files: list[str]) -> str:
    """Return the lines of some tracked files that hold one of the words, without comments and URLs."""
    lines = Git(checkout).lines_with(words, files)
    return "\n".join(_URL.sub("", line) for line in lines if not line.lstrip().startswith(_COMMENT_STARTS))
