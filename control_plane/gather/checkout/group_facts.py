"""Reads from the running workflow all that each job group's result depends on, besides its rows and the tree."""

from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from control_plane.actions.expressions import (
    ANY_KEY,
    Call,
    Expression,
    ExpressionError,
    Index,
    Reference,
    Text,
    children,
    reference_of,
    references,
)
from control_plane.actions.workflow_file import child, entries, jobs_of, scalar, scalars
from control_plane.common.files import read_bytes
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.event_reads import (
    EventRead,
    Reads,
    UnknownReads,
    expressions_of,
    reads_of_job,
    reads_of_script,
)
from control_plane.gather.checkout.group_jobs import FoundJob, WorkflowJobs
from control_plane.gather.checkout.workflows import read_used, read_workflow
from control_plane.model.key_facts import GroupFacts
from control_plane.model.paths import ACTION_FILES, WORKFLOW_FOLDER
from control_plane.model.program import Program

MAX_SCRIPT_BYTES = 2**20

# A job that has passed did start, on some runner. So what only decides that is no input to its result.
_KEYS_WITHOUT_WORK = ("if", "name", "needs", "concurrency", "continue-on-error", "timeout-minutes")
_OUTPUTS_WITHOUT_WORK = ("idle", "newest_run", "plan_changed")
_PLAN = "plan"


def group_facts(
    rules: Program, root: Path, workflow: str, used_paths: dict[str, list[str]], digest: Callable[[EventRead], str]
) -> dict[str, GroupFacts]:
    """Return the facts of each group that the workflow has a job for. `digest` hashes what a read finds."""
    document = read_workflow(root, workflow)
    jobs = WorkflowJobs(rules, root, document)
    found = {}
    for group, own_jobs in jobs.by_group.items():
        if not own_jobs:
            continue
        described = [jobs.describe(group, job) for job in own_jobs]
        try:
            reader = _GroupReader(rules, root, workflow, document, jobs, group)
            reader.add_scripts(used_paths.get(group, []))
            found[group] = GroupFacts(
                jobs=described,
                event_reads={str(read): digest(read) for read in sorted(reader.event)},
                outputs=sorted(reader.outputs),
                outside_effect=reader.outside_effect,
            )
        except (UnknownReads, ExpressionError) as error:
            found[group] = GroupFacts(jobs=described, doubt=clip(str(error), 300))
    return found


class _GroupReader:
    """Collects what the jobs of one group read. It raises UnknownReads for anything that no key can cover."""

    def __init__(
        self, rules: Program, root: Path, workflow: str, document: yaml.Node | None, jobs: WorkflowJobs, group: str
    ) -> None:
        self._rules = rules
        self._root = root
        self._workflow = workflow
        self._document = document
        self._jobs = jobs
        self._group = group
        self._producers = rules.producers().closure([group])
        self.event: set[EventRead] = set()
        self.outputs: set[str] = set()
        self.outside_effect = ""

        if rules.jobs[group].verified_by:
            raise UnknownReads("`chain` chooses among its rows while the run goes on")
        for job in jobs.by_group[group]:
            self._check_neighbours(job)
            self._add_job(job)

    def add_scripts(self, paths: list[str]) -> None:
        """Add what the repository's own files, which the steps name, read from the event."""
        for path in paths:
            file = self._root / path
            is_workflow_or_action = path.startswith(WORKFLOW_FOLDER) or file.name in ACTION_FILES
            if is_workflow_or_action or not file.is_file() or file.stat().st_size > MAX_SCRIPT_BYTES:
                continue
            try:
                script = read_bytes(file).decode(errors="replace")
            except InputError as error:
                raise UnknownReads(str(error)) from None
            self.event.update(reads_of_script(script, path))

    def _check_neighbours(self, job: FoundJob) -> None:
        """Refuse a job that takes from, or gives to, a job of which the pack does not know that."""
        jobs = self._jobs
        for need in jobs.needs.edges[job.id]:
            if need not in jobs.helpers and jobs.group_of.get(need) not in self._producers:
                raise UnknownReads(f"the job {job.id} needs {need}, and the pack does not say so")

        for other, needs in jobs.needs.edges.items():
            if job.id not in needs or other in jobs.helpers:
                continue
            consumer = jobs.group_of.get(other)
            if consumer is None or self._group not in self._rules.producers().closure([consumer]):
                raise UnknownReads(f"the job {other} needs {job.id}, and the pack does not say so")

    def _add_job(self, job: FoundJob) -> None:
        skipped_keys = set(_KEYS_WITHOUT_WORK)
        if self._jobs.takes_rows(self._group, job):
            skipped_keys.add("strategy")
        parts = [(key, node) for key, node in entries(job.node).items() if key not in skipped_keys]
        parts += [(key, node) for key, node in entries(self._document).items() if key in ("env", "defaults")]

        reads = reads_of_job(self._root, self._workflow, job.node, parts)
        self.event |= reads.event
        for reference in sorted(reads.others):
            if reference[0] == "vars":
                raise UnknownReads(f"the job {job.id} reads {'.'.join(reference)}, which is not in the tree")
        for key, node in parts:
            for expression in expressions_of(node, key):
                self._add_needs_reads(expression, job)
        self.outside_effect = self.outside_effect or self._outside_effect_of(job, reads)

    def _add_needs_reads(self, expression: Expression, job: FoundJob) -> None:
        for reference, keys in _needs_reads(expression):
            if not self._is_covered(reference, keys):
                name = ".".join((*reference, *keys))
                raise UnknownReads(f"the job {job.id} reads {name}, which may differ with no change to its row")

    def _is_covered(self, reference: Reference, keys: Reference) -> bool:
        """Tell whether the key covers a read of `needs`, and note it if it is of one of the pack's outputs."""
        _, need, kind, output = (*reference, ANY_KEY, ANY_KEY, ANY_KEY)[:4]
        if need == ANY_KEY:
            return False
        if need not in {name.lower() for name in self._jobs.setups} or kind == "result":
            return True  # It is a producer, or the `chain` that hands on what one reported.

        group = self._group.lower()
        if output == _PLAN and keys[:1] == ("outputs",):
            output = keys[1] if len(keys) > 1 else ANY_KEY
        elif output == _PLAN:
            says_what_is_copied = keys[:1] == ("stages",) or keys[:2] == ("savings", "baseline_run_id")
            return keys[:2] == ("jobs", group) or says_what_is_copied

        for name in self._rules.outputs:
            if name.lower() == output:
                self.outputs.add(name)
                return True
        return output in (group, f"{group}_matrix", *_OUTPUTS_WITHOUT_WORK)

    def _outside_effect_of(self, job: FoundJob, reads: Reads) -> str:
        """Say why a job may deploy or publish, or return empty text."""
        called_jobs = [inner for name in reads.files for inner in jobs_of(read_used(self._root, name))]
        if any(child(node, "environment") for node in (job.node, *called_jobs)):
            return "it deploys to an environment"

        permissions = child(job.node, "permissions") or child(self._document, "permissions")
        if any("write" in level for level in (scalar(permissions), *scalars(permissions).values())):
            return "its token may write"

        secrets = {reference[1:] for reference in reads.others if reference[0] == "secrets"}
        if secrets - {("github_token",)} or scalar(job.node, "secrets") == "inherit":
            return "it uses secrets"
        return ""


def _needs_reads(expression: Expression) -> Iterator[tuple[Reference, Reference]]:
    """Yield each read of `needs`. If the value is parsed as JSON, also give the keys that are taken from that."""
    owner = expression
    keys: Reference = ()
    computed_keys: list[Expression] = []
    while isinstance(owner, Index):
        keys = (owner.key.value.lower() if isinstance(owner.key, Text) else ANY_KEY, *keys)
        computed_keys += children(owner)[1:]
        owner = owner.owner

    if isinstance(owner, Call) and owner.function == "fromjson":
        found = [(reference, keys) for reference in references(owner)]
    elif reference_of(expression):
        found = [(reference_of(expression), ())]
    else:
        found = [read for inner in children(owner) for read in _needs_reads(inner)]
    found += [read for key in computed_keys for read in _needs_reads(key)]
    yield from (read for read in found if read[0][0] == "needs")
