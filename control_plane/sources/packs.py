"""Finds a rule pack, merges its files over those of the pack it extends, and checks the result."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from control_plane.engine.model import KeyPath, complaints, dotted
from control_plane.engine.rules import Rules
from control_plane.engine.validate import problems
from control_plane.errors import InputError, nearest, unknown
from control_plane.sources.files import parse_toml, read_text

DEFAULT_PACK = "therock"
ADAPTERS = ("therock",)
INHERITED = "..."
MAX_EXTENDS = 10

_FACT_SECTIONS = ("per_run", "per_platform", "per_target", "per_row")
_PLAIN_LISTS = ("skip", "warn", "default", "add", "drop", "decide")
_RULE_LISTS = (*_PLAIN_LISTS, "mode", "pruning", "url")


def built_in_packs() -> Path:
    package = Path(__file__).parent.parent
    return package / "packs" if (package / "packs").is_dir() else package.parent / "rules"


def load_rules(name_or_folder: str | os.PathLike[str] = DEFAULT_PACK) -> Rules:
    """Loads a built-in pack by its name, or any pack by its folder."""
    return Pack(os.fspath(name_or_folder)).rules


class Pack:
    def __init__(self, name: str) -> None:
        self.folder = _find(name, Path())
        self.files: dict[str, Path] = {}  # By the short name that a rule's place uses.
        self._data: list[tuple[Path, dict[str, Any]]] = []
        data = self._load(self.folder, [])
        try:
            self.rules = Rules.model_validate(data)
        except ValidationError as error:
            raise self._report([(path, _with_hint(path, text)) for path, text in complaints(error)]) from None
        if self.rules.adapter not in ("", *ADAPTERS):
            raise self._report([(("adapter",), unknown("adapter", self.rules.adapter, ADAPTERS))])
        if found := problems(self.rules):
            raise self._report(found)

    def _load(self, folder: Path, children: list[Path]) -> dict[str, Any]:
        if folder.resolve() in children or len(children) > MAX_EXTENDS:
            raise InputError(f"{folder}: `extends` loops, or goes more than {MAX_EXTENDS} packs deep; end it")
        own: dict[str, Any] = {}
        loaded = []
        for path in _toml_files(folder):
            text = read_text(path, "rule file")
            name = f"{folder.resolve().name}/{path.name}"
            while name in self.files:
                name = f"extended/{name}"
            self.files[name] = path
            data = parse_toml(text, str(path))
            _stamp(data, (), name)
            loaded.append((path, data))
            own = _union(own, data, (), path)
        self._data += loaded
        parent = own.pop("extends", "")
        if not isinstance(parent, str):
            raise InputError(f"{folder}: `extends` must be the name or folder of one pack")
        inherited = self._load(_find(parent, folder), [*children, folder.resolve()]) if parent else {}
        merged: dict[str, Any] = _overlay(inherited, own, ()) if parent else own
        return merged

    def paths_in(self, repository: Path) -> list[str]:
        """The folders, ending in /, and the files of a repository that hold this pack and those that it extends."""
        found = set()
        for file in self.files.values():
            # A link counts where it stands and where it leads.
            for folder in {Path(os.path.abspath(file.parent)), file.parent.resolve()}:
                found |= _holders(repository, folder / file.name if folder == repository else folder)
            if file.is_symlink():
                found |= _holders(repository, file.resolve())
        return sorted(found)

    def place(self, at: str) -> str:
        """`file:line` for a decision's `rule`."""
        from control_plane.sources.toml_lines import key_path

        name, _, key = at.rpartition(".toml: ")
        return self._place(key_path(key), self.files.get(f"{name}.toml"))

    def _place(self, path: KeyPath, file: Path | None = None) -> str:
        from control_plane.sources.toml_lines import existing_part, line_of

        candidates = [(found, data) for found, data in self._data if file in (None, found)]
        found, data = max(candidates, key=lambda item: len(existing_part(item[1], path)))
        return f"{found}:{line_of(read_text(found), existing_part(data, path))}"

    def _report(self, found: list[tuple[KeyPath, str]]) -> InputError:
        found = list(dict.fromkeys(found))
        lines = [f"{self._place(path)}: {dotted(path)}: {message}" for path, message in found[:10]]
        return InputError(*lines, *([f"and {len(found) - 10} more"] if len(found) > 10 else []))


def _holders(repository: Path, path: Path) -> set[str]:
    """A path as the repository names it, with each link or submodule on the way, since a diff shows only those."""
    if repository not in path.parents:
        return set()
    steps = [step for step in (path, *path.parents) if repository in step.parents]
    found = {step.relative_to(repository).as_posix() for step in steps if step.is_symlink() or (step / ".git").exists()}
    return found | {path.relative_to(repository).as_posix() + "/" * path.is_dir()}


def _toml_files(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.suffix.lower() == ".toml" and path.name[0] != ".")
    return sorted(found, key=lambda path: path.name)


def _find(name: str, beside: Path) -> Path:
    """A bare name is a built-in pack if there is one, so that a stray folder cannot take its place."""
    built_in = built_in_packs()
    is_bare = name.strip(".") and not {"/", os.sep} & set(name)
    if is_bare and (built_in / name.lower()).is_dir():
        return built_in / name.lower()
    folder = beside / name.replace("\\", "/")
    if not folder.is_dir():
        names = sorted(path.name for path in built_in.iterdir() if path.is_dir())
        raise InputError(f"{unknown('rule pack', name, names)}. Or give the folder that holds your TOML files")
    if not _toml_files(folder):
        raise InputError(f"{folder} holds no .toml file; give the pack's own folder, or run `control-plane init`")
    return folder


def _with_hint(path: KeyPath, message: str) -> str:
    if message != "unknown key":
        return message
    schema = Rules.model_json_schema()
    keys = {key for part in (schema, *schema["$defs"].values()) for key in part.get("properties", ())}
    if len(path) > 1 and path[-1] in schema["properties"] and path[-1] not in schema["$defs"]["Job"]["properties"]:
        return "unknown key here; it belongs at the top of the file, before any [table]"
    return f"unknown key; did you mean {nearest(str(path[-1]), keys - {str(path[-1]), 'at'})!r}?"


def _holds_rules(path: KeyPath) -> bool:
    """Whether the value at `path` is a rule or a list of them."""
    if len(path) > 1 and (path[-2] in _FACT_SECTIONS or (path[-2] == "lines" and path[0] == "jobs")):
        return True
    return bool(path) and path[-1] in _RULE_LISTS and len(path) != 2 - (path[0] in ("catalog", "reuse"))


def _stamp(data: dict[str, Any], path: KeyPath, file: str) -> None:
    """Records in each rule where it was written, before merging moves it."""
    for key, value in data.items():
        here = (*path, key)
        if here[0] in ("inputs", "labels", "targets", "paths", "bump") or here == ("catalog", "keys"):
            continue
        if not _holds_rules(here):
            if isinstance(value, dict):
                _stamp(value, here, file)
        elif isinstance(value, dict):
            if key in _PLAIN_LISTS and not {*path[-1:]} & {*_FACT_SECTIONS, "lines"}:
                raise InputError(f"{file}: {dotted(here)} is a list of rules; write [[{dotted(here)}]] for each")
            value["at"] = f"{file}: {dotted(here)}"
        elif isinstance(value, list):
            for index, rule in enumerate(value):
                if isinstance(rule, dict):
                    rule["at"] = f"{file}: {dotted(here)}[{index}]"


def _union(left: dict[str, Any], right: dict[str, Any], path: KeyPath, file: Path) -> dict[str, Any]:
    """Two files of one pack. They may add to each other's tables and lists of rules, but not disagree."""
    merged = dict(left)
    for key, value in right.items():
        here, other = (*path, key), left.get(key)
        if key not in left:
            merged[key] = value
        elif isinstance(value, dict) and isinstance(other, dict) and not _holds_rules(here):
            merged[key] = _union(other, value, here, file)
        elif here in (("skip",), ("warn",)) and isinstance(value, list) and isinstance(other, list):
            merged[key] = other + value
        else:
            raise InputError(f"{file}: {dotted(here)} is also set in another file of the pack; keep one")
    return merged


def _overlay(parent: Any, child: Any, path: KeyPath) -> Any:
    """Tables merge. Anything else replaces, and "..." in a list stands for what it replaces."""
    is_whole = len(path) > 1 and (path[-2] in _FACT_SECTIONS or path[-1] in ("when", "unless", "url", "mode"))
    if isinstance(parent, dict) and isinstance(child, dict) and not is_whole:
        return parent | {key: _overlay(parent.get(key), value, (*path, key)) for key, value in child.items()}
    if isinstance(child, list) and INHERITED in child:
        kept = parent if isinstance(parent, list) else [] if parent is None else [parent]
        if is_whole and any(isinstance(item, dict) for item in child) and not all(isinstance(k, dict) for k in kept):
            kept = [{"url" if path[-1] == "url" else "value": parent}]
        return [part for item in child for part in (kept if item == INHERITED else [item])]
    return child
