"""Finds `uses` at a personal branch, or at a moving one from a release branch."""

import re
from collections.abc import Iterator

from control_plane.actions.workflow_file import child, scalar
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.subject import CheckedWorkflow

_MOVING = ("main", "master", "develop", "trunk")
# A commit, a version with perhaps one word before or after it, or a name that projects keep.
_LASTING = re.compile(
    r"[0-9a-f]{7,64}|v?\d+(\.\d+)*([a-z]+\d*|[-+][\w.]+)?|[a-z]+-v?\d+(\.\d+)+\w*"
    r"|stable|latest|nightly|beta|releases?[/-].+"
)
_WORK_IN_PROGRESS = re.compile(
    r"(?i)(users?|feat|feature|bugfix|hotfix)/.+|(.*[/_-])?(fix|wip|tmp|temp)([/_-].*)?|patch-\d+"
)


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    workflow = checked.workflow
    for job, job_node in workflow.jobs.items():
        for part in (job_node, *workflow.steps(job)):
            node = child(part, "uses")
            source, _, ref = scalar(node).strip().partition("@")
            if not ref or source.startswith(("./", "docker://")) or ref.startswith("refs/tags/"):
                continue
            ref = ref.removeprefix("refs/heads/")
            used = f"{source} is used at {ref}"
            if ref in _MOVING:
                if re.match(r"releases?[/-]", checked.branch):
                    yield checked.finding(node, f"{used} from the release branch {checked.branch}; pin it to a commit")
            elif _looks_personal(checked, source, ref):
                yield checked.finding(node, f"{used}, which looks like a personal branch; pin it to a commit")


def _looks_personal(checked: CheckedWorkflow, source: str, ref: str) -> bool:
    """Tell whether a ref's name looks like a personal branch.

    In our own repositories, any name does that is not known to last. Other projects publish under any name, such as a
    tool's, so there only a name like `fix-cache` does.
    """
    if _LASTING.fullmatch(ref):
        return False
    if _WORK_IN_PROGRESS.fullmatch(ref):
        return True
    owner, _, path = source.lower().partition("/")
    name = path.partition("/")[0]
    ours = [checked.rules.repository, *(folder.repository for folder in checked.library.folders)]
    for repository in filter(None, ours):
        our_owner, _, our_name = repository.lower().partition("/")
        if owner == our_owner or name == our_name:  # A fork keeps the name.
            return True
    return False
