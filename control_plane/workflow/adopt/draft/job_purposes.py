"""Tells which jobs only build or test code."""

import re
from contextlib import suppress
from pathlib import Path
from posixpath import normpath

import yaml

from control_plane.actions.workflow_file import child, scalar, scalars, steps_of
from control_plane.common.files import read_text
from control_plane.discover.files import Files
from control_plane.discover.paths import joined
from control_plane.errors import InputError
from control_plane.gather.checkout.named_files import named_files
from control_plane.gather.checkout.workflows import action_file, used_by
from control_plane.model.discovery import ROOT
from control_plane.workflow.workspace_pack import AdoptChoices
from control_plane.workflow.workspaces import value_in

_WORD = re.compile(r"[\w:.-]+")
_LISTS_OF_PACKAGES = ("package.json", "-lock.json", "-lock.yaml", ".lock")  # They name tools that the job may not run.


def only_builds_or_tests(job: yaml.Node, document: yaml.Node, files: Files, root: Path, choices: AdoptChoices) -> bool:
    """Tell whether a job builds or tests code, and shows no sign of any other purpose."""
    if any(child(job, key) for key in ("uses", "outputs", "environment")):
        return False
    steps = steps_of(job)
    if not any(choices.work.search(scalar(step, "run")) for step in steps):
        return False

    texts = [scalar(job, "name"), yaml.serialize(child(job, "strategy") or yaml.ScalarNode("!", ""))]
    for step in steps:
        texts += [scalar(step, "name"), scalar(step, "uses"), scalar(step, "run"), *scalars(step, "with").values()]
        folder = working_folder(step, job, document)
        texts += [folder, *package_scripts(scalar(step, "run"), folder, files)]
    own_text = "\n".join(texts)
    if choices.other_purposes.search(own_text):
        return False
    return not choices.document_tools.search("\n".join([own_text, *_texts_of_files(job, root)]))


def working_folder(step: yaml.Node, job: yaml.Node, document: yaml.Node) -> str:
    """Return the folder in which a step's script starts."""
    defaults = [scalar(part, "defaults", "run", "working-directory") for part in (job, document)]
    return normpath(next(filter(None, [scalar(step, "working-directory"), *defaults]), ROOT))


def package_scripts(command: str, folder: str, files: Files) -> list[str]:
    """Return the scripts of a package.json that a command may run, with those that they name in turn."""
    if not re.search(r"\b(npm|pnpm|yarn|bun)\b", command):
        return []
    scripts = None
    with suppress(InputError):
        scripts = value_in(files, joined(folder, "package.json"), "scripts")
    if not isinstance(scripts, dict):
        return []
    unreached = dict(scripts)
    texts = [command]
    for text in texts:
        for word in _WORD.findall(text):
            reached = [name for name in unreached if name in (word, f"pre{word}", f"post{word}")]
            if word.endswith(":"):  # As in `run-s test:*`.
                reached = [name for name in unreached if name.startswith(word)]
            texts += [str(unreached.pop(name)) for name in reached]
    return texts[1:]


def _texts_of_files(job: yaml.Node, root: Path) -> list[str]:
    """Return the texts of the scripts and the local actions that a job names."""
    paths = [root / name for name in named_files(root, [job]) if not name.endswith(_LISTS_OF_PACKAGES)]
    paths += filter(None, (action_file(root / name) for name in used_by(root, job)))
    texts = []
    for path in paths:
        with suppress(InputError):
            texts.append(read_text(path))
    return texts
