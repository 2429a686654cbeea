"""Tells which members of a workspace a job's commands are confined to."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice, product

import yaml

from control_plane.actions.workflow_file import action_of, child, entries, items, scalar, scalars, steps_of
from control_plane.discover.files import Files
from control_plane.discover.members import Member
from control_plane.discover.paths import folder_of, joined, lies_in
from control_plane.gather.checkout.path_filters import inputs_of
from control_plane.model.discovery import ROOT
from control_plane.workflow.adopt.draft.job_purposes import package_scripts, working_folder
from control_plane.workflow.adopt.jobs import nodes_in
from control_plane.workflow.workspace_pack import AdoptChoices

_MAX_FORMS = 256
_VARIABLE = re.compile(r"\$\{\{\s*env\.(\w+)\s*\}\}|\$\{(\w+)\}|\$(\w+)")
_MATRIX_VALUE = re.compile(r"\$\{\{\s*matrix\.(?:[\w-]+\.)*([\w-]+)\s*\}\}")
_ENTERS_FOLDER = re.compile(r"cd ([\w./-]+)")
_NAMES_PACKAGES = re.compile(r"(cargo|pnpm)\s")  # To other tools, such as pytest, -p means something else.
_NAMED_PACKAGE = re.compile(r"\s(?:-p|--package|--filter)[\s=]?(\S+)")
_NAMED_MANIFEST = re.compile(r"\s--manifest-path[\s=](\S+)")
_REACHES_FURTHER = re.compile(
    r"""(?x)
      \s (--workspaces?|--all|--recursive|-r|-w|-ws|-C|--dir|--prefix|--cwd|--rootdir|--root) (\s|=|$)
    | \.\. | [$`] | ^make | ^pnpm .* \s-F | ^go .* \s [\w-]+ \.[a-z]+ /
    """
)
_SCRIPT_REACHES_FURTHER = re.compile(r"\.\.|--filter|\s(-r|-F|-w|--recursive)\b|\b(workspaces?|turbo|nx|lerna)\b")


class _MayReachFurther(Exception):
    """A step may work on more than the members that it names."""


class MemberFinder:
    """Reads the jobs of one workflow. `members` are by the names of their components."""

    def __init__(self, document: yaml.Node, members: Mapping[str, Member], files: Files, choices: AdoptChoices) -> None:
        self._document = document
        self._files = files
        self._choices = choices
        self._packages = {name: member.package for name, member in members.items() if member.package.folder != ROOT}

    def members_of(self, job: yaml.Node) -> list[str]:
        """Return the members that a job works on, with any inside them, or none if it may reach further."""
        try:
            folders = {folder for step in steps_of(job) for folder in self._folders_of_step(step, job)}
        except _MayReachFurther:
            return []
        found = []
        for name, package in self._packages.items():
            if any(lies_in(package.folder, folder) for folder in folders):
                found.append(name)
        return sorted(found)

    def _folders_of_step(self, step: yaml.Node, job: yaml.Node) -> Iterator[str]:
        if child(step, "uses"):
            checks_out_another = not inputs_of(step).keys().isdisjoint(("repository", "ref"))
            if checks_out_another or not self._choices.preparing_actions.fullmatch(action_of(step)):
                raise _MayReachFurther
            return
        script = f"cd {working_folder(step, job, self._document)}\n{scalar(step, 'run')}"
        variables = scalars(self._document, "env") | scalars(job, "env") | scalars(step, "env")
        for form in _with_matrix_values(_with_variables(script, variables), job):
            folder = ROOT
            for command in _commands(form):
                entered = _ENTERS_FOLDER.fullmatch(command)
                if entered:
                    folder = joined(folder, entered[1])
                elif not self._choices.preparation.fullmatch(command):
                    yield from self._folders_of_command(command.removeprefix("uv run "), folder)

    def _folders_of_command(self, command: str, folder: str) -> list[str]:
        """Return the folders of the members that one command works on, if it is run in `folder`."""
        if not self._choices.work.match(command) or _REACHES_FURTHER.search(command.replace("./...", "")):
            raise _MayReachFurther
        packages = _NAMED_PACKAGE.findall(command) if _NAMES_PACKAGES.match(command) else []
        manifests = _NAMED_MANIFEST.findall(command)
        if packages:
            folders = [self._folder_of_package(package) for package in packages]
        elif manifests:
            folders = [folder_of(joined(folder, manifest)) for manifest in manifests]
        else:
            folders = [folder]

        known = {package.folder for package in self._packages.values()}
        for each in folders:
            scripts = package_scripts(command, each, self._files)
            if each not in known or any(map(_SCRIPT_REACHES_FURTHER.search, scripts)):
                raise _MayReachFurther
        return folders

    def _folder_of_package(self, name: str) -> str:
        folders = {package.folder for package in self._packages.values() if package.name == name}
        if len(folders) != 1:
            raise _MayReachFurther
        return folders.pop()


def _with_variables(script: str, variables: Mapping[str, str]) -> str:
    """Fill in the variables that the workflow sets. Any other stays as it is."""
    return _VARIABLE.sub(lambda found: variables.get(found[1] or found[2] or found[3], found[0]), script)


def _with_matrix_values(script: str, job: yaml.Node) -> Iterator[str]:
    """Yield a script with each combination of the values that the job's matrix may give it."""
    keys = list(dict.fromkeys(_MATRIX_VALUE.findall(script)))
    combinations = list(islice(product(*(_matrix_values(job, key) for key in keys)), _MAX_FORMS + 1))
    if not 0 < len(combinations) <= _MAX_FORMS:
        raise _MayReachFurther
    for combination in combinations:
        yield _filled(script, dict(zip(keys, combination, strict=True)))


def _filled(script: str, values: Mapping[str, str]) -> str:
    return _MATRIX_VALUE.sub(lambda found: values[found[1]], script)


def _matrix_values(job: yaml.Node, key: str) -> set[str]:
    """Return the texts under a key of a matrix that is written out. It may be empty in the legs that lack it."""
    matrix = child(job, "strategy", "matrix")
    nodes = [node for _, node in nodes_in(matrix)] if matrix else []
    if any("${{" in scalar(node) for node in nodes):
        raise _MayReachFurther
    values = set()
    for node in nodes:
        if key in entries(node):
            values |= {scalar(value) for value in items(node, key)} or {scalar(node, key)}
    if key not in entries(matrix) or child(matrix, "include"):
        values.add("")
    return values


def _commands(script: str) -> list[str]:
    """Return a script's commands, each with single spaces and without quotes."""
    lines = [line for line in script.splitlines() if not line.lstrip().startswith("#")]
    text = re.sub(r"""\\\n|["']""", "", "\n".join(lines))
    commands = [" ".join(command.split()) for command in re.split(r"[\n;&|]", text)]
    return list(filter(None, commands))
