"""Reads the workflow to adopt, and settles its repository, its pack's folder and where it finds this Action."""

import codecs
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from control_plane.actions.workflow_file import scalar
from control_plane.common.files import decode_text, read_bytes
from control_plane.errors import InputError
from control_plane.gather.rules import OWN_PACK
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.pack.read.folders import built_in_packs
from control_plane.workflow.adopt.jobs import WrittenJob, read_jobs
from control_plane.workflow.adopt.own_jobs import own_step, planned_file, refuse_taken_names
from control_plane.workflow.adopt.source import Source
from control_plane.workflow.generate.address import choose_address
from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.files import rules_reference
from control_plane.workflow.generate.parts import SETUP


@dataclass(frozen=True, kw_only=True)
class Target:
    """The workflow to adopt, as it is now. Its paths are absolute."""

    path: Path
    root: Path
    folder: Path  # That of its pack, which may not exist yet.
    rules: str  # How the setup job names that folder.
    action: str
    source: Source
    committed: Committed
    jobs: Mapping[str, WrittenJob]
    byte_order_mark: str

    @property
    def is_copy(self) -> bool:
        """Whether it is a copy of an adopted workflow that is still there, with that one's groups and check."""
        original = planned_file(self.source.document)
        return original not in ("", self.path.name) and (self.path.parent / original).is_file()


def read_target(file: Path, *, rules: str | None, action: str | None) -> Target:
    """Read the workflow, and refuse one that cannot be adopted. `rules` and `action` are the options, if given."""
    content = read_bytes(file, "workflow")
    source = Source(decode_text(content, str(file)), str(file))
    committed = Committed(name=file.name, text=source.text, document=source.document)
    if committed.is_generated:
        raise source.refusal(None, "control-plane generated this workflow, so it has a plan already. Edit its rules.")
    jobs = read_jobs(source)
    refuse_taken_names(source, jobs)

    path = file.parent.resolve() / file.name
    if not path.parent.match(WORKFLOW_FOLDER) or path.suffix not in (".yml", ".yaml"):
        raise source.refusal(None, f"GitHub runs only the .yml and .yaml files in {WORKFLOW_FOLDER}. Move it there.")
    root = path.parents[2]
    folder = _folder_of_pack(source, root, rules)
    reference, is_outside = rules_reference(folder, root)
    if is_outside:
        raise InputError(f"The pack {folder} is outside the workflow's repository. Give --rules a folder in {root}.")
    return Target(
        path=path,
        root=root,
        folder=folder,
        rules=reference,
        action=choose_address(action, committed.action),
        source=source,
        committed=committed,
        jobs=jobs,
        byte_order_mark="\ufeff" if content.startswith(codecs.BOM_UTF8) else "",
    )


def _folder_of_pack(source: Source, root: Path, given: str | None) -> Path:
    """Return the folder that the setup job names, or else the one that was given, or else the usual one."""
    if given and given in os.listdir(built_in_packs()):
        raise InputError(f"--rules: {given} is a built-in pack, which cannot be edited. Give a folder, as in ./{given}")
    inputs = own_step(source.document, SETUP)
    named = scalar(inputs, "with", "rules")
    if not named:
        return Path(given).resolve() if given else root / OWN_PACK
    folder = Path(os.path.abspath(root / named))
    if "${{" in named:
        raise source.refusal(inputs, "This step takes its rules from an expression. Name their folder instead.")
    if given and Path(given).resolve() != folder.resolve():
        raise source.refusal(inputs, f"This step reads the rules in {named}. Change that, or leave --rules out.")
    return folder
