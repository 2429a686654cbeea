"""Compiles a pack's submodules: where each comes from, and how `control-plane bump` keeps it current."""

from control_plane.errors import clip
from control_plane.model.bumps import BackReference
from control_plane.model.facts import REPOSITORY
from control_plane.model.program import Bump
from control_plane.model.values import regex
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import BACK_REFERENCE, SUBMODULE


def read_repository(node: Node) -> str:
    if node and not regex(REPOSITORY).fullmatch(node.text()):
        node.must_be("a repository, written as OWNER/NAME")
    return node.text()


def read_submodule_sources(table: Node) -> dict[str, str]:
    """Return the repository of each submodule, by its folder."""
    sources = {}
    for folder, written in table.table().items():
        node = written.expanded("repository")
        node.section(SUBMODULE)
        repository = node.required("repository", "where the submodule comes from, as OWNER/NAME.")
        sources[folder] = read_repository(repository)
    return sources


def read_bumps(table: Node) -> dict[str, Bump]:
    """Return the submodules that have a `branch` to follow, by their folders."""
    bumps = {}
    for folder, written in table.table().items():
        node = written.expanded("repository")
        if node["branch"]:
            bumps[folder] = _read_bump(node)
            continue
        for key, item in node.table().items():
            if key != "repository":
                item.fail("It is for `control-plane bump`, which also needs the submodule's `branch`.")
    return bumps


def _read_bump(node: Node) -> Bump:
    return Bump(
        upstream=node["repository"].text(),
        branch=node["branch"].text(),
        labels=node["labels"].added_texts(),
        token_variable=node["token_variable"].text(),
        back_reference=_read_back_reference(node["back_reference"]),
    )


def _read_back_reference(node: Node) -> BackReference | None:
    if not node.section(BACK_REFERENCE):
        return None
    files = node.required("files", "the upstream's files in which to move pins.")
    for pattern in files.texts():
        folder = pattern.rpartition("/")[0]
        if "*" in folder:
            files.fail(f"{clip(pattern, 80)!r} has * in a folder's name. Name each folder; a file's name may hold *.")
    reference = BackReference(
        files=files.texts(),
        commit_key=node["commit_key"].text(),
        run_id_key=node["run_id_key"].text(),
        workflow=node["workflow"].text(),
    )
    if reference.run_id_key and not (reference.commit_key and reference.workflow):
        node["run_id_key"].fail("It also needs commit_key and workflow. Add them.")
    return reference
