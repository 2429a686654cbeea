"""Lays what a run brings with it over the pack's catalogs: overrides, runner pools, stages and edges."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from control_plane.errors import InputError, clip, unknown
from control_plane.model.catalog import Catalog, Record, TargetNames, pool_key
from control_plane.model.facts import Stage
from control_plane.model.graph import Cycle
from control_plane.model.program import Program
from control_plane.model.values import Pool, Value, as_list

if TYPE_CHECKING:
    from control_plane.model.facts import Runner


def with_overrides(
    program: Program, targets: Catalog, overrides: Mapping[str, Any], where: str, warnings: list[str]
) -> Catalog:
    """`overrides` maps each target to platforms, and those to keys. A target or platform that is new is added."""
    selection, records = program.selection, dict(targets.records)
    names = TargetNames(targets, selection.names, selection.noun)
    for word, platforms in overrides.items():
        if not isinstance(platforms, dict) or not all(isinstance(keys, dict) for keys in platforms.values()):
            raise InputError(f"{where}: {clip(word, 80)!r} must map each platform to an object of keys")
        target = names.find(word) or word.lower()
        if not target.replace("-", "").replace("_", "").replace(".", "").isalnum():
            raise InputError(f"{where}: name the {selection.noun} {clip(word, 80)!r} with letters and digits")
        for platform, given in platforms.items():
            if platform.lower() not in program.platforms:
                raise InputError(f"{where}: {unknown('platform', platform, program.platforms)}")
            values = _checked(targets, given, f"{where}: {target}", warnings)
            records[target] = _overlaid(
                program, Catalog(keys=targets.keys, records=records), target, platform.lower(), values
            )
    return Catalog(keys=targets.keys, records=records)


def _checked(targets: Catalog, given: Mapping[str, Any], where: str, warnings: list[str]) -> dict[str, Value]:
    values = {}
    for spelling, value in given.items():
        if (key := spelling.replace("-", "_")) in targets.keys:
            values[key] = targets.checked(key, value, f"{where}.{spelling}")
        elif not key.startswith("_comment"):
            warnings.append(f"{where}: {unknown('key', spelling, targets.keys)}")
    return values


def _overlaid(program: Program, targets: Catalog, target: str, platform: str, values: dict[str, Value]) -> Record:
    record = targets.records.get(target) or Record(values={}, platforms=())
    if platform in record.platforms:
        own = {**record.by_platform.get(platform, {})}
        return replace(record, by_platform={**record.by_platform, platform: own | values})
    # On a platform that is new to it, a target keeps its spellings and starts from the defaults otherwise.
    own = {key: setting.default for key, setting in targets.keys.items()}
    spelt_by = [key for key in program.selection.names if key]
    if record.platforms:
        own |= {key: targets.value(target, key, record.platforms[0]) for key in spelt_by}
    elif program.selection.names and program.selection.names[0]:
        own[program.selection.names[0]] = target
    return replace(
        record, platforms=(*record.platforms, platform), by_platform={**record.by_platform, platform: own | values}
    )


def with_pools(platforms: Catalog, pools: Mapping[str, Mapping[str, list["Runner"]]], warnings: list[str]) -> Catalog:
    records = dict(platforms.records)
    for platform, record in platforms.records.items():
        values = dict(record.values)
        for name, runners in pools.get(platform, {}).items():
            if pool := Pool([runner.model_dump(exclude_none=True) for runner in runners]):
                values[pool_key(name)] = pool
            else:
                warnings.append(f"every runner of the {platform} pool {name!r} has weight 0; the pack's pool is used")
        records[platform] = replace(record, values=values)
    return Catalog(keys=platforms.keys, records=records)


def with_stages(program: Program, stages: Mapping[str, Stage]) -> Catalog:
    """The checkout's stages take the place of the pack's, and keep any further keys that the pack gives them."""
    records = {}
    for name, stage in stages.items():
        for need in stage.needs:
            if need not in stages:
                raise InputError(f"The stage {name} needs an {unknown('stage', need, stages)}")
        known = program.stages.records.get(name) or Record(values={}, platforms=())
        values: dict[str, Value] = {
            "needs": tuple(stage.needs),
            "per_target": stage.per_target,
            "sources": tuple(stage.sources),
        }
        records[name] = replace(
            known, values={**known.values, **values}, platforms=tuple(stage.platforms) or program.platforms
        )
    catalog = Catalog(keys=program.stages.keys, records=records)
    try:
        catalog.graph(["needs"]).order()
    except Cycle as cycle:
        raise InputError(f"The stages form a cycle: {cycle}. Remove one of these links.") from None
    return catalog


def with_needs(components: Catalog, needs: Mapping[str, list[str]], platforms: tuple[str, ...]) -> Catalog:
    """Edges from the checkout are added to the pack's, and none is taken away. A new name is a new component."""
    records = dict(components.records)
    for name in [*needs, *(need for more in needs.values() for need in more)]:
        records.setdefault(name, Record(values={}, platforms=platforms))
    for name, more in needs.items():
        known = as_list(records[name].values.get("needs", ()))
        records[name] = replace(records[name], values={**records[name].values, "needs": (*known, *more)})
    return Catalog(keys=components.keys, records=records)
