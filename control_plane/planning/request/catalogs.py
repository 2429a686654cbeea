"""Makes the catalogs of one run from the pack's.

An input of the type `overrides` can change targets, and so can a pack's adapter, which also reads pools of runners. A
fixture can state the stages, and further edges between components.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from control_plane.errors import InputError, clip, unknown
from control_plane.model import reasons
from control_plane.model.catalog import Catalog, CatalogEntry, TargetNames, pool_key
from control_plane.model.facts import Stage
from control_plane.model.graph import Cycle
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because
from control_plane.model.runner import Runner
from control_plane.model.values import Pool, Value, as_list


def with_overrides(
    program: Program, targets: Catalog, overrides: Mapping[str, Any], where: str, warnings: list[Reason]
) -> Catalog:
    """Return the targets with overrides such as `{"arm64": {"linux": {"runner": "big"}}}` laid over them.

    A target or a platform that the pack lacks is added. An unknown key gets a warning.
    """
    noun = program.selection.noun
    names = TargetNames(targets, program.selection.names, noun)
    entries = dict(targets.entries)
    overlaid = Catalog(keys=targets.keys, entries=entries)  # It shares `entries`, and so has each change at once.
    for word, platforms in overrides.items():
        if not isinstance(platforms, dict) or not all(isinstance(keys, dict) for keys in platforms.values()):
            raise InputError(f"{where}: {clip(word, 80)!r} must map each platform to an object of keys")
        target = names.find(word) or word.lower()
        if not target.replace("-", "").replace("_", "").replace(".", "").isalnum():
            raise InputError(f"{where}: name the {noun} {clip(word, 80)!r} with letters, digits, `-`, `_` and `.`")
        for platform, given in platforms.items():
            if platform.lower() not in program.platforms:
                raise InputError(f"{where}: {unknown('platform', platform, program.platforms)}")
            values = _checked(targets, given, f"{where}: {target}", warnings)
            entries[target] = _overlaid_entry(program, overlaid, target, platform.lower(), values)
    return overlaid


def _checked(targets: Catalog, given: Mapping[str, Any], where: str, warnings: list[Reason]) -> dict[str, Value]:
    """Check the values of the keys that targets have, and warn of any other key."""
    values = {}
    for spelling, value in given.items():
        key = spelling.replace("-", "_")
        if key in targets.keys:
            values[key] = targets.checked(key, value, f"{where}.{spelling}")
        elif not key.startswith("_comment"):
            warnings.append(because(reasons.TYPO_IN, where, unknown("key", spelling, targets.keys)))
    return values


def _overlaid_entry(
    program: Program, targets: Catalog, target: str, platform: str, values: dict[str, Value]
) -> CatalogEntry:
    entry = targets.entries.get(target) or CatalogEntry(values={}, platforms=())
    platforms = entry.platforms
    if platform in platforms:
        earlier = entry.by_platform.get(platform, {})
    else:
        earlier = _values_on_new_platform(program, targets, target)
        platforms += (platform,)
    by_platform = {**entry.by_platform, platform: {**earlier, **values}}
    return replace(entry, platforms=platforms, by_platform=by_platform)


def _values_on_new_platform(program: Program, targets: Catalog, target: str) -> dict[str, Value]:
    """Return what a target starts with on a platform that is new to it: the names that it goes by, and the defaults."""
    values = {key: setting.default for key, setting in targets.keys.items()}
    name_keys = program.selection.names  # The keys that hold a target's other names. The first is the one shown.
    if target in targets.entries:
        first_platform = targets.entries[target].platforms[0]
        values |= {key: targets.value(target, key, first_platform) for key in name_keys if key}
    elif name_keys and name_keys[0]:
        values[name_keys[0]] = target
    return values


def with_pools(platforms: Catalog, pools: Mapping[str, Mapping[str, list[Runner]]], warnings: list[Reason]) -> Catalog:
    """Put the run's pools of runners in place of the pack's."""
    entries = dict(platforms.entries)
    for platform, entry in platforms.entries.items():
        values = dict(entry.values)
        for name, runners in pools.get(platform, {}).items():
            pool = Pool([runner.model_dump(exclude_none=True) for runner in runners])
            if pool:
                values[pool_key(name)] = pool
            else:
                warnings.append(because(reasons.EMPTY_POOL, platform, name))
        entries[platform] = replace(entry, values=values)
    return Catalog(keys=platforms.keys, entries=entries)


def with_stages(program: Program, stages: Mapping[str, Stage]) -> Catalog:
    """Put a fixture's stages in place of the pack's. They keep any further keys that the pack gives them."""
    entries = {}
    for name, stage in stages.items():
        for need in stage.needs:
            if need not in stages:
                raise InputError(f"The stage {name} needs an {unknown('stage', need, stages)}")
        known = program.stages.entries.get(name) or CatalogEntry(values={}, platforms=())
        values: dict[str, Value] = {
            "needs": tuple(stage.needs),
            "per_target": stage.per_target,
            "sources": tuple(stage.sources),
        }
        entries[name] = replace(
            known, values={**known.values, **values}, platforms=tuple(stage.platforms) or program.platforms
        )
    catalog = Catalog(keys=program.stages.keys, entries=entries)
    try:
        catalog.graph(["needs"]).order()
    except Cycle as cycle:
        raise InputError(f"The stages form a cycle: {cycle}. Remove one of these links.") from None
    return catalog


def with_needs(components: Catalog, needs: Mapping[str, list[str]], platforms: tuple[str, ...]) -> Catalog:
    """Add to each component's `needs` those that a fixture states, and take none away.

    A name that the pack lacks becomes a new component.
    """
    entries = dict(components.entries)
    for name in chain(needs, *needs.values()):
        entries.setdefault(name, CatalogEntry(values={}, platforms=platforms))
    for name, more in needs.items():
        known = as_list(entries[name].values.get("needs", ()))
        entries[name] = replace(entries[name], values={**entries[name].values, "needs": (*known, *more)})
    return Catalog(keys=components.keys, entries=entries)
