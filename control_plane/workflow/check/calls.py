"""What a workflow passes to those it calls or dispatches, and the refs of what it uses."""

import re
from collections.abc import Collection, Mapping

import yaml

from control_plane.errors import unknown
from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.workflow.check.dispatches import Dispatch, find_dispatches
from control_plane.workflow.check.expressions import Possible, as_text, from_json
from control_plane.workflow.check.library import Folder, Library, Workflow
from control_plane.workflow.check.matrices import matrix_keys
from control_plane.workflow.check.planner_step import Findings, PlannerSteps
from control_plane.workflow.check.sent import SentValues, literal
from control_plane.workflow.check.values import Resolver

_MOVING = ("main", "master", "develop")
# A commit, a version with perhaps one word before or after it, or a name that projects keep.
_LASTING = re.compile(
    r"[0-9a-f]{7,64}|v?\d+(\.\d+)*([a-z]+\d*|[-+][\w.]+)?|[a-z]+-v?\d+(\.\d+)+\w*|stable|latest|releases?[/-].+"
)


def check_call(library: Library, workflow: Workflow, name: str) -> Findings:
    """A job that calls a reusable workflow."""
    job, folder = workflow.jobs[name], library.called_folder(workflow, name)
    if folder is None or (uses := child(job, "uses")) is None:
        return
    if (callee := library.callee(workflow, name)) is None:
        file = scalar(uses).partition("@")[0].rpartition("/")[2]
        yield uses, f"it calls an {unknown('workflow', file, folder.workflows)}"
        return
    shown = _name(callee, workflow)
    if "workflow_call" not in callee.triggers():
        yield uses, f"{shown} has no workflow_call trigger; add one"
        return
    yield from _keys(uses, entries(job, "with"), shown, callee.inputs("workflow_call"), "input")
    if scalar(job, "secrets") != "inherit":
        secrets = entries(callee.root, "on", "workflow_call", "secrets")
        yield from _keys(uses, entries(job, "secrets"), shown, secrets, "secret")


def _name(target: Workflow, seen_from: Workflow) -> str:
    return target.path.name if target.folder is seen_from.folder else str(target.path)


def _keys(
    call: yaml.Node,
    given: Mapping[str, yaml.Node],
    target: str,
    declared: Mapping[str, yaml.Node],
    kind: str,
    optional: Collection[str] = (),
) -> Findings:
    """Keys that the target does not declare, and required ones that are left out."""
    for key, node in given.items():
        if key.lower() not in map(str.lower, declared):
            yield node, f"{target} does not declare this: {unknown(kind, key, declared)}"
    for key, node in declared.items():
        if scalar(node, "required").lower() == "true" and key.lower() not in map(str.lower, (*given, *optional)):
            yield call, f"{target} requires the {kind} {key}; pass it"


class DispatchCheck:
    """Holds the dispatches in one repository's runs, whichever repository's workflow sends them, to their targets."""

    def __init__(self, resolver: Resolver, steps: PlannerSteps, home: Folder) -> None:
        self._resolver, self._home, self._sent = resolver, home, SentValues(resolver, steps, home)

    def problems(self, workflow: Workflow, job: str) -> Findings:
        for step in items(workflow.jobs[job], "steps"):
            for dispatch in find_dispatches(step, workflow.env(job, step)):
                for file in self._sent.of(dispatch.workflow, workflow, job, step):
                    # A number is a workflow's id, which only GitHub knows.
                    if isinstance(file, str) and file and not file.isdecimal():
                        yield from self._one(dispatch, file.rpartition("/")[2], workflow, job, step)

    def _one(self, dispatch: Dispatch, file: str, workflow: Workflow, job: str, step: yaml.Node) -> Findings:
        folder = self._folder(dispatch, file, self._sent.of(dispatch.repository, workflow, job, step))
        if folder is None:
            return
        target = folder.workflows.get(file) or next(
            (other for other in folder.workflows.values() if scalar(other.root, "name") == file), None
        )
        if target is None:
            where = "" if folder is workflow.folder else f"in {folder.path}, "
            yield dispatch.node, f"{where}it dispatches an {unknown('workflow', file, folder.workflows)}"
            return
        shown, declared = _name(target, workflow), target.inputs("workflow_dispatch")
        if "workflow_dispatch" not in target.triggers():
            yield dispatch.node, f"{shown} has no workflow_dispatch trigger; add one"
            return
        # Where the target is computed too, which value goes to which target is not followed.
        is_one_target = len(self._sent.of(dispatch.workflow, workflow, job, step)) == 1
        if is_one_target and (sent := self._inputs(dispatch, workflow, job, step)) is not None:
            defaulted = [key for key, node in declared.items() if child(node, "default") is not None]
            yield from _keys(dispatch.node, dict.fromkeys(sent, dispatch.node), shown, declared, "input", defaulted)
            for key, values in sent.items():
                for problem in _refused(values, declared.get(key.lower())):
                    yield dispatch.node, f"{shown} would refuse the input {key}: {problem}"

    def _folder(self, dispatch: Dispatch, file: str, repositories: Possible) -> Folder | None:
        if not dispatch.repository:
            return self._home
        if len(repositories) == 1 and isinstance(repositories[0], str):
            return self._resolver.library.folder_of(repositories[0], file, self._home)
        return None

    def _inputs(self, dispatch: Dispatch, workflow: Workflow, job: str, step: yaml.Node) -> dict[str, Possible] | None:
        """What each input can be. None if not even their names are known."""
        if isinstance(dispatch.inputs, dict):
            return {key: self._sent.of(text, workflow, job, step) for key, text in dispatch.inputs.items()}
        sent: dict[str, Possible] = {}
        if re.fullmatch(r"(?i)\$\{\{\s*toJSON\(matrix\)\s*\}\}", dispatch.inputs):
            sent = {key: [] for key in matrix_keys(self._resolver, workflow, job) or ()}
            if not sent and scalar(workflow.jobs[job], "strategy", "matrix", "include"):
                return None
        for inputs in map(from_json, self._sent.of(dispatch.inputs, workflow, job, step)):
            for key, value in inputs.items() if isinstance(inputs, dict) else ():
                sent.setdefault(key, []).append(value)
        return sent or None


def _refused(values: Possible, declared: yaml.Node | None) -> list[str]:
    """Why GitHub would turn down each of these values for an input. An empty one takes the default."""
    options = items(declared, "options")
    kinds = {
        "choice": [text for node in options for text in (scalar(node), literal(node))],
        "boolean": ["true", "false"],
    }
    allowed = [text for text in kinds.get(scalar(declared, "type"), ()) if isinstance(text, str)]
    texts = (as_text(value) for value in values if value not in (None, ""))
    return [unknown("value", text, allowed) for text in texts if allowed and text not in allowed]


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
