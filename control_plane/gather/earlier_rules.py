"""Loads a pack as it was in a commit. Git supplies the files, and the working tree is not touched."""

import os
import posixpath
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import tomlkit

from control_plane.clients.git import Git, enclosing_repository
from control_plane.common.files import parse_toml
from control_plane.errors import InputError, ServiceError, clip, suggestion
from control_plane.gather.rules import load_rules
from control_plane.model.discovery import SNAPSHOT_FILE
from control_plane.model.program import Program
from control_plane.pack.read.folders import built_in_packs

_RULE_FILE = re.compile(r"(^|/)[^./][^/]*\.toml$", re.IGNORECASE)


def names_a_pack(name: str) -> bool:
    return _is_built_in(name) or os.path.isdir(name.replace("\\", "/"))


def _is_built_in(name: str) -> bool:
    return name.lower() in os.listdir(built_in_packs())


def rules_at(ref: str, current: Program) -> tuple[Program, str]:
    """Return the pack that a git ref has in the folder of `current`, and the commit that the ref names."""
    folder = current.origin.folders[0].resolve()
    root = enclosing_repository(folder)
    if root is None:
        raise _unknown_ref(ref, f"a git ref, because {folder} is in no repository", [])
    commit = Git(root).commit(ref)
    if commit is None:
        refs = Git(root).run("for-each-ref", "--count=1000", "--format=%(refname:short)").split()
        raise _unknown_ref(ref, f"a commit of {root}", refs)

    relative_folder = folder.relative_to(root).as_posix()
    with TemporaryDirectory() as scratch:
        copy_root = Path(scratch, root.name)  # The name counts, because each rule's place starts with its folder's.
        try:
            _PackCopier(root, commit.sha, copy_root).copy(relative_folder)
            program = load_rules(copy_root / relative_folder, current.discovery.root)
        except (InputError, ServiceError) as error:
            cause = str(error).replace(f"{copy_root}{os.sep}", "")
            raise InputError(f"--against: the rules at {clip(ref, 80)} cannot be loaded: {cause}") from None
    # A change to the pack's files means the same on both sides.
    return replace(program, origin=current.origin), commit.sha


def _unknown_ref(ref: str, expected: str, refs: list[str]) -> InputError:
    ending = suggestion(ref, os.listdir(built_in_packs()) + refs) or "."
    return InputError(f"--against {clip(ref, 80)!r} is not a rule pack or a folder, nor {expected}{ending}")


class _PackCopier:
    """Copies a pack out of one commit, with the packs of the same repository that it extends."""

    def __init__(self, root: Path, commit: str, copy_root: Path) -> None:
        self._root = root
        self._git = Git(root)
        self._commit = commit
        self._copy_root = copy_root
        self._copied: set[str] = set()

    def copy(self, folder: str) -> None:
        self._copied.add(folder)
        listing = self._git.run("--literal-pathspecs", "ls-tree", "-z", "--name-only", self._commit, "--", f"{folder}/")
        listed = listing.split("\0")
        paths = [path for path in listed if _RULE_FILE.search(path)]
        if not paths:
            raise InputError(f"that commit has no .toml file in {folder}. Name the pack with --rules.")
        (self._copy_root / folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            self._copy_file(path, folder)
        snapshot = posixpath.normpath(f"{folder}/{SNAPSHOT_FILE}")
        if snapshot in listed:
            (self._copy_root / snapshot).write_bytes(self._read(snapshot).encode())

    def _copy_file(self, path: str, folder: str) -> None:
        text = self._read(path)
        parent = parse_toml(text, path).get("extends")
        if parent and isinstance(parent, str):
            document = tomlkit.parse(text)
            document["extends"] = self._copy_parent(parent, folder)
            text = document.as_string()
        (self._copy_root / path).write_bytes(text.encode())

    def _read(self, path: str) -> str:
        answer = self._git.run("cat-file", "--batch", "--follow-symlinks", stdin=f"{self._commit}:{path}\n")
        header, _, text = answer.partition("\n")
        if " blob " not in header:
            raise InputError(f"{path} is not a file of that commit.")
        return text.removeprefix("\ufeff")

    def _copy_parent(self, parent: str, child_folder: str) -> str:
        """Copy the pack that a child extends, if the commit holds it. Return what the child's copy must extend."""
        if _is_built_in(parent):
            original = (built_in_packs() / parent.lower()).resolve()
        else:
            original = (self._root / child_folder / parent).resolve()
        if original.is_relative_to(self._root):
            folder = original.relative_to(self._root).as_posix()
            if self._has_folder(folder):
                if folder not in self._copied:
                    self.copy(folder)
                return str(self._copy_root / folder)
        if _is_built_in(parent):
            return parent
        return str(original)

    def _has_folder(self, folder: str) -> bool:
        name = "" if folder == "." else folder
        return " tree " in self._git.run("cat-file", "--batch-check", stdin=f"{self._commit}:{name}\n")
