"""Finds out which stages an earlier run's store holds whole."""

from control_plane.adapters.base import Adapter, Lacks
from control_plane.clients.s3 import list_folder
from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.model.catalog import STAGES, TARGETS
from control_plane.model.evidence import RunId, StoreListing
from control_plane.planning.outputs.stores import store_of
from control_plane.planning.planner import Evaluation, Planner


def list_store(planner: Planner, run: Evaluation, adapter: Adapter, holder: RunId, platform: str) -> StoreListing:
    """Survey one platform's folder of an earlier run, for the targets that the present run wants."""
    try:
        lacks = _read_store(planner, run, adapter, holder, platform)
    except ControlPlaneError as error:
        return StoreListing(error=str(error))

    catalogs = run.context.settings.catalogs
    all_targets = catalogs[TARGETS].on(platform) or [""]  # A platform with no targets has one under the empty name.
    wanted_targets = run.outline.targets.selected[platform] or all_targets
    stored = {}
    missing = {}
    for stage in catalogs[STAGES].on(platform):
        lacking_file = {target: lacks(stage, target) for target in all_targets}
        whole_targets = [target for target in all_targets if not lacking_file[target]]
        if whole_targets:
            stored[stage] = [target for target in whole_targets if target]
        needed_files = [lacking_file[target] for target in wanted_targets if lacking_file[target]]
        if needed_files:
            missing[stage] = needed_files[0]
    return StoreListing(stored=stored, missing=missing)


def _read_store(planner: Planner, run: Evaluation, adapter: Adapter, holder: RunId, platform: str) -> Lacks:
    """List the store. Return a function that names a file which it lacks for a stage and a target."""
    # The store is where the rules would have put it for that run. No record is asked where to send a request.
    facts = run.facts.changing(
        event=holder.event,
        repository=holder.repository,
        sha=holder.sha,
        run_id=holder.id,
        date=holder.created_at.isoformat(),
        fork=False,
        labels=[] if holder.event == "push" else run.facts.labels,
        changed_paths=None,
        key_facts=None,
        evidence=None,
    )
    earlier = planner.evaluate(facts)
    bucket_url, prefix = store_of(earlier, platform)
    if not bucket_url:
        raise ServiceError("the rules give no reuse.bucket_url to look for files in")
    return adapter.store(earlier, platform, list_folder(bucket_url, prefix))
