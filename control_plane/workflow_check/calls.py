"""What a workflow passes to those it calls or dispatches, and the refs of what it uses."""

import re
import shlex
from collections.abc import Collection, Iterator
from getopt import GetoptError, gnu_getopt
from itertools import takewhile

import yaml

from control_plane.errors import unknown
from control_plane.sources.workflows import child, entries, items, scalar
from control_plane.workflow_check.matrices import matrix_keys
from control_plane.workflow_check.values import Resolver, Workflow

Findings = Iterator[tuple[yaml.Node, str]]

_MOVING = ("main", "master", "develop")
# A commit, a version with perhaps one word before or after it, or a name that projects keep.
_LASTING = re.compile(
    r"[0-9a-f]{7,64}|v?\d+(\.\d+)*([a-z]+\d*|[-+][\w.]+)?|[a-z]+-v?\d+(\.\d+)+\w*|stable|latest|releases?[/-].+"
)


def check_calls(resolver: Resolver, workflow: Workflow, name: str) -> Findings:
    job = workflow.jobs[name]
    if uses := child(job, "uses"):
        if callee := resolver.callee(job):
            yield from _passed(uses, entries(job, "with"), callee, "workflow_call", "inputs")
            if scalar(job, "secrets") != "inherit":
                yield from _passed(uses, entries(job, "secrets"), callee, "workflow_call", "secrets")
        elif scalar(uses).startswith("./"):
            yield (uses, f"it calls an {unknown('workflow', scalar(uses).rpartition('/')[2], resolver.workflows)}")
    for step in items(job, "steps"):
        for node, target, keys in _dispatches(resolver, workflow, name, step):
            named = (w for file, w in resolver.workflows.items() if target in (file, scalar(w.root, "name")))
            if callee := next(named, None):
                yield from _passed(node, dict.fromkeys(keys, node), callee, "workflow_dispatch", "inputs")
            else:
                yield node, f"it dispatches an {unknown('workflow', target, resolver.workflows)}"


def _passed(call: yaml.Node, given: dict[str, yaml.Node], callee: Workflow, trigger: str, section: str) -> Findings:
    name, on = callee.path.name, child(callee.root, "on")
    if trigger not in (*entries(on), *map(scalar, items(on)), scalar(on)):
        if section == "inputs":
            yield call, f"{name} has no {trigger} trigger; add one"
        return
    declared = {key.lower(): node for key, node in entries(on, trigger, section).items()}
    for key, node in given.items():
        if key.lower() not in declared:
            yield node, f"{name} does not declare this: {unknown(section[:-1], key, declared)}"
    for key, node in declared.items():
        has_default = trigger == "workflow_dispatch" and child(node, "default") is not None
        if scalar(node, "required").lower() == "true" and not has_default and key not in map(str.lower, given):
            yield call, f"{name} requires the {section[:-1]} {key}; pass it"


def _dispatches(
    resolver: Resolver, workflow: Workflow, job: str, step: yaml.Node
) -> Iterator[tuple[yaml.Node, str, Collection[str]]]:
    """Each dispatch in this repository whose workflow and keys can be told from the text."""
    if "workflow-dispatch" in scalar(step, "uses") and _is_here(scalar(step, "with", "repo")):
        target, payload = scalar(step, "with", "workflow"), scalar(step, "with", "inputs").strip()
        keys: Collection[str] | None = None
        if re.fullmatch(r"(?i)\$\{\{\s*toJSON\(matrix\)\s*\}\}", payload):
            keys = matrix_keys(resolver, workflow, job)
        elif not payload.startswith("${{"):
            strings = re.findall(r'"((?:[^"\\]|\\.)*)"(\s*:)?', re.sub(r"(?s)\$\{\{.*?\}\}", "0", payload))
            keys = [text for text, colon in strings if colon]
        if keys is not None and target and "${{" not in target:
            yield child(step, "with", "inputs") or step, target.rpartition("/")[2], keys
    # An expression becomes one word, as if it were a variable.
    script = re.sub(r"(?s)\$\{\{.*?\}\}", lambda found: re.sub(r"[^$\w.]", "", found[0]), scalar(step, "run"))
    for command in re.findall(r"gh workflow run(?=\s(.*))", script.replace("\\\n", " ")):
        if dispatch := _gh_dispatch(command):
            yield child(step, "run") or step, *dispatch


def _gh_dispatch(command: str) -> tuple[str, list[str]] | None:
    """The workflow and the keys in what follows `gh workflow run` on a line."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(takewhile(lambda word: word[:1] not in tuple(";&|<>)"), lexer))
        options, names = gnu_getopt(words, "f:F:R:r:", ["field=", "raw-field=", "repo=", "ref="])
    except (ValueError, GetoptError):  # Such as --json, which reads the keys from elsewhere.
        return None
    keys = [value.partition("=")[0] for name, value in options if name in ("-f", "-F", "--field", "--raw-field")]
    elsewhere = any(name in ("-R", "--repo") and not _is_here(value) for name, value in options)
    if elsewhere or not names or any("$" in word for word in (*names, *keys)):
        return None
    return names[0].rpartition("/")[2], keys


def _is_here(repository: str) -> bool:
    return not repository or "github.repository" in repository or "GITHUB_REPOSITORY" in repository


def check_refs(job: yaml.Node, branch: str) -> Findings:
    for node in (child(part, "uses") for part in (job, *items(job, "steps"))):
        source, _, ref = scalar(node).partition("@")
        ref = ref.removeprefix("refs/heads/")
        if node is None or not ref or source.startswith(("./", "docker://")) or ref.startswith("refs/tags/"):
            continue
        if ref in _MOVING:
            if re.match(r"releases?[/-]", branch):
                yield node, f"{source} is used at {ref} from the release branch {branch}; pin it to a commit"
        elif not _LASTING.fullmatch(ref):
            yield node, f"{source} is used at {ref}, which looks like a personal branch; pin it to a commit"
