"""A slow, obvious planner for the random packs. It shares no code with the real one."""

from support.random_packs import PLATFORMS


def until_stable(start, step):
    while (following := step(start)) != start:
        start = following
    return start


def changed_components(components, facts):
    paths = facts.changed_paths
    return set(components) if paths is None else {name for name in components if f"{name}/file" in paths}


def state(job, labels):
    labelled = (("forbidden", job.off), ("prebuilt", job.prebuilt), ("required", job.on))
    return next((name for name, label in labelled if label in labels), job.default)


def plain_needs(model, name, changed, labels):
    """A group that its label asks for does without a producer that the change leaves with no rows."""
    job = model.jobs[name]
    return {
        need
        for need in job.needs
        if not (job.on in labels and model.jobs[need].dropped and not candidates(model, need, changed, labels))
    }


def candidates(model, name, changed, labels):
    """Each row's id, with its source row's id and the groups that it needs."""
    job = model.jobs[name]
    items = [item for item in job.items if not job.dropped or item != job.dropped[0] or job.dropped[1] in changed]
    return {
        f"{source}/{item}" if source else item: (
            source,
            {*plain_needs(model, name, changed, labels), job.source, job.uses and job.uses[0] == item and job.uses[1]}
            - {None, False},
        )
        for source in (candidates(model, job.source, changed, labels) if job.source else [None])
        for item in items
    }


def possible_rows(model, states, changed, labels, turned_on):
    """The rows that each group could run if, of the groups that are off, those in `turned_on` were on."""
    rows = {}
    for name, job in model.jobs.items():

        def available(producer):
            return states[producer] == "prebuilt" or rows[producer]

        is_on = states[name] != "forbidden" and (states[name] != "off" or name in turned_on)
        rows[name] = {
            row: needs
            for row, (source, needs) in candidates(model, name, changed, labels).items()
            if is_on and (source is None or source in rows[job.source])
            if all(
                map(
                    available,
                    {*plain_needs(model, name, changed, labels), job.source} - {None}
                    if states[name] == "prebuilt"
                    else needs,
                )
            )
        }
    return rows


def plan_jobs(model, facts):
    """Each group's action and the ids of its rows."""
    changed = changed_components(model.components, facts)
    states = {name: state(job, facts.labels) for name, job in model.jobs.items()}

    def needed_by(groups, rows):
        return {
            need for name in groups if states[name] != "prebuilt" for needs in rows[name].values() for need in needs
        }

    hoped = possible_rows(model, states, changed, facts.labels, set(model.jobs))
    required = {name for name in states if states[name] == "required"}
    pulled = until_stable(set(), lambda found: needed_by(required | found, hoped))
    rows = possible_rows(model, states, changed, facts.labels, pulled)
    wanted = {name for name in states if states[name] in ("on", "required")}
    runs = until_stable(wanted, lambda found: found | needed_by(found, rows))
    return {
        name: ("prebuilt", [])
        if states[name] == "prebuilt"
        else ("run", [*rows[name]])
        if name in runs and rows[name]
        else ("skip", [])
        for name in model.jobs
    }


def list_rows(model, facts):
    """The items of each row. In doubt any component could stand at any position, and so have any partner."""
    components = model.components
    in_doubt = facts.changed_paths is None or "unowned" in facts.changed_paths
    reached = until_stable(
        changed_components(components, facts),
        lambda found: found | {name for name in components if found & set(components[name].needs)},
    )
    names = [name for name in components if in_doubt or name in reached]
    partners = model.partners or [""]
    pairs = list(zip(names * len(partners), partners * len(names), strict=True))[: max(len(names), len(partners))]
    if in_doubt:
        pairs = [(name, partner) for name in names for partner in partners]
    items = sorted({name + partner for name, partner in pairs if name != model.left_out})

    count = model.chunks or len(items)
    sizes = [len(items[start::count]) for start in range(count)]
    return [[items.pop(0) for _ in range(size)] for size in sizes if size]


def needed_whole(model, components, stage):
    """The stages that one needs at any depth, and of which its components need no component."""
    needed = until_stable(
        set(model.stages[stage].needs), lambda found: found.union(*(model.stages[name].needs for name in found))
    )
    used = until_stable(
        {name for name, own in components.items() if stage in own.stage},
        lambda found: found.union(*(components[name].needs for name in found)) & set(components),
    )
    return needed - {built_in for name in used for built_in in components[name].stage}


def affected_on(model, facts, platform):
    """The stages to rebuild and the groups that are affected, on one platform."""
    stages = {name: own for name, own in model.stages.items() if platform in own.platforms}
    if facts.changed_paths is None or "unowned" in facts.changed_paths:
        return set(stages), set(model.needs)
    here = {name: own for name, own in model.components.items() if platform in own.platforms}
    components = until_stable(
        changed_components(here, facts), lambda found: found | {name for name in here if found & set(here[name].needs)}
    )
    named = {end for name in components for end in here[name].affects}
    if "build" in named or named & set(model.needs["build"]):
        named |= set(stages)
    own = {stage for name in components for stage in here[name].stage if stage in stages}
    named |= {stage for stage in stages if own & needed_whole(model, here, stage)}
    needs = {name: {*stages[name].needs, *needed_whole(model, here, name)} for name in stages}
    whole = until_stable(named & set(stages), lambda found: found | {name for name in stages if found & needs[name]})
    rebuilt = whole | own
    groups = (named & set(model.needs)) | ({"build"} if rebuilt else set())
    return rebuilt, until_stable(
        groups, lambda found: found | {n for n, needs in model.needs.items() if found & set(needs)}
    )


def affected(model, facts):
    return {platform: affected_on(model, facts, platform) for platform in PLATFORMS}
