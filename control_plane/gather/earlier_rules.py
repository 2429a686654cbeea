"""Loads a pack as it was in a commit. Git supplies the files, and the working tree is not touched."""

import os
import posixpath
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from control_plane.clients.git import Git, enclosing_repository
from control_plane.common.files import parse_toml
from control_plane.errors import InputError, ServiceError, clip, suggestion
from control_plane.model.program import Program
from control_plane.pack.load import load_rules
from control_plane.pack.read.folders import built_in_packs


def names_a_pack(name: str) -> bool:
    is_built_in = name.lower() in os.listdir(built_in_packs())
    return is_built_in or os.path.isdir(name.replace("\\", "/"))


def rules_at(ref: str, current: Program) -> tuple[Program, str]:
    """The pack in the same folder as `current`, and the commit that `ref` names."""
    folder = current.origin.folders[0].resolve()
    root = enclosing_repository(folder)
    if root is None or (commit := Git(root).commit(ref)) is None:
        where = f"a commit of {root}" if root else f"a git ref, because {folder} is in no repository"
        near = suggestion(ref, [*os.listdir(built_in_packs()), *(_refs(root) if root else ())]) or "."
        raise InputError(f"--against {clip(ref, 80)!r} is not a rule pack or a folder, nor {where}{near}")
    relative = folder.relative_to(root).as_posix()
    with TemporaryDirectory() as scratch:
        # The name counts, because each rule's place starts with that of its folder.
        copy = _Copy(root, commit.sha, Path(scratch, root.name))
        try:
            copy.pack(relative)
            program = load_rules(copy.top / relative)
        except (InputError, ServiceError) as error:
            cause = str(error).replace(f"{copy.top}{os.sep}", "")
            raise InputError(f"--against: the rules at {clip(ref, 80)} cannot be loaded: {cause}") from None
    # A change to the pack's files means the same on both sides.
    return replace(program, origin=current.origin), commit.sha


def _refs(root: Path) -> list[str]:
    return Git(root).run("for-each-ref", "--count=1000", "--format=%(refname:short)").split()


class _Copy:
    """The files of a pack in one commit, and of the packs in the same repository that it extends."""

    def __init__(self, root: Path, commit: str, top: Path) -> None:
        self._root, self._git, self._commit, self.top = root, Git(root), commit, top
        self._done: set[str] = set()

    def pack(self, folder: str) -> None:
        self._done.add(folder)
        listing = self._git.run("--literal-pathspecs", "ls-tree", "-z", "--name-only", self._commit, "--", f"{folder}/")
        if not (paths := [path for path in listing.split("\0") if re.search(r"(?i)(^|/)[^./][^/]*\.toml$", path)]):
            raise InputError(f"that commit has no .toml file in {folder}. Name the pack with --rules.")
        texts = {path: self._read(path) for path in paths}
        parsed = {path: parse_toml(text.lstrip("\ufeff"), path) for path, text in texts.items()}
        (self.top / folder).mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            if isinstance(parent := parsed[path].get("extends"), str) and parent:
                text = self._with_parent(text, folder, parent)
            (self.top / path).write_text(text, encoding="utf-8")

    def _read(self, path: str) -> str:
        answer = self._git.run("cat-file", "--batch", "--follow-symlinks", stdin=f"{self._commit}:{path}\n")
        header, _, text = answer.partition("\n")
        if " blob " not in header:
            raise InputError(f"{path} is not a file of that commit.")
        return text

    def _with_parent(self, text: str, folder: str, parent: str) -> str:
        """Points `extends` at the parent's copy or, if the repository does not hold the parent, at the original."""
        is_built_in = parent.lower() in os.listdir(built_in_packs())
        real = (built_in_packs() / parent.lower() if is_built_in else self._root / folder / parent).resolve()
        inside = real.is_relative_to(self._root) and posixpath.normpath(real.relative_to(self._root).as_posix())
        if is_built_in and (not inside or not self._has(inside)):
            return text
        if inside and self._has(inside):
            real = self.top / inside
            if inside not in self._done:
                self.pack(inside)
        line = f"extends = '{real}'"
        return re.sub(r"""(?m)^[ \t]*["']?extends["']?[ \t]*=.*$""", lambda _: line, text, count=1)

    def _has(self, folder: str) -> bool:
        name = "" if folder == "." else folder
        return " tree " in self._git.run("cat-file", "--batch-check", stdin=f"{self._commit}:{name}\n")
