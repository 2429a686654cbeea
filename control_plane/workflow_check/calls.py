"""What a workflow passes to those it calls or dispatches, and the refs of what it uses."""

import re
from collections.abc import Collection, Iterator

import yaml

from control_plane.errors import unknown
from control_plane.sources.workflows import child, entries, items, scalar
from control_plane.workflow_check.matrices import matrix_keys
from control_plane.workflow_check.values import Resolver, Workflow

Findings = Iterator[tuple[yaml.Node, str]]

_MOVING = ("main", "master", "develop")
_LASTING = re.compile(r"[0-9a-f]{7,64}|v?\d+|[\w-]*\d\.\d[\w.+-]*|v\d+-[\w.-]+|stable|latest|releases?[/-].+")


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
    script = scalar(step, "run").replace("\\\n", " ")
    for quoted, bare, rest in re.findall(r"""gh workflow run\s+(?:["']([^"'$]+)["']|([\w./][\w./-]*))(.*)""", script):
        other = re.search(r"""(?:-R|--repo)[ =]["']?(\$\{\{.*?\}\}|[^\s"']+)""", rest)
        if "--json" not in rest and _is_here(other[1] if other else ""):
            fields = re.findall(r"""(?:\s-[fF]|--(?:raw-)?field)[ =]\s*["']?([\w-]+)=""", rest)
            yield child(step, "run") or step, (quoted or bare).rpartition("/")[2], fields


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
