"""Finds the documents that no code of the repository seems to read."""

from collections.abc import Collection

from control_plane.discover.files import Files
from control_plane.discover.paths import folder_of, folders_above, pattern_for
from control_plane.model.discovery import ROOT
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.workflow.named_paths import paths_named_in
from control_plane.workflow.workspace_pack import Choices, matching


def unread_documents(files: Files, workflow: str, member_folders: Collection[str], choices: Choices) -> list[str]:
    """Return patterns for the documents that lie in no member, and that neither code nor the workflow names."""
    documents = matching(choices.documents, files.paths) - matching(choices.adopt.rare_documents, files.paths)
    readers = matching([*choices.sources, *choices.adopt.other_readers], files.paths)
    if WORKFLOW_FOLDER + workflow in files.paths:
        readers.add(WORKFLOW_FOLDER + workflow)
    # The jobs may run any of this code, so all of it counts as the root's.
    read = set(paths_named_in(files, readers, documents, {ROOT: ROOT}).get(ROOT, ()))
    read |= {path for path in documents if any(folder in member_folders for folder in folders_above(path))}

    patterns = []
    for pattern in choices.documents:
        of_pattern = matching([pattern], documents)
        if of_pattern and of_pattern.isdisjoint(read):
            patterns.append(pattern)
        else:  # What reads one document of a folder may well read the others.
            patterns += [pattern_for(path) for path in sorted(of_pattern - read) if folder_of(path) == ROOT]
    return patterns
