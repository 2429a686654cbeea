"""Lowers a format-1 pack's targets, pools, stages, inputs and labels."""

import re
from typing import Any

from control_plane.errors import unknown
from control_plane.model.catalog import (
    COMPONENTS,
    PLATFORMS,
    STAGES,
    TARGETS,
    TYPE_OF,
    Catalog,
    Record,
    Setting,
    pool_key,
)
from control_plane.model.key_paths import KeyPath
from control_plane.model.program import Label
from control_plane.model.values import Pool, Value
from control_plane.pack.format1.schema import Input, Rules, texts_of

_LIST = Setting("list", ())


class BadTarget(Exception):
    def __init__(self, path: KeyPath, message: str) -> None:
        self.path, self.message = path, message


def lines_of(group: str) -> str:
    """The name of the catalog that holds a group's lines."""
    return f"lines of {group}"


def lower_catalogs(rules: Rules) -> dict[str, Catalog]:
    everywhere = tuple(rules.platforms)
    declared = "platforms" if "platforms" in rules.model_fields_set else ""

    def named(names: Any) -> dict[str, Record]:
        return {name: Record({}, everywhere) for name in names}

    pools: dict[str, dict[str, Value]] = {
        platform: {pool_key(name): Pool([r.model_dump(exclude_none=True) for r in pool]) for name, pool in own.items()}
        for platform, own in rules.pools.items()
    }
    stages = {
        name: Record(
            {"needs": tuple(stage.needs), "per_target": stage.per_target, "sources": tuple(stage.sources)},
            tuple(stage.platforms) or everywhere,
            at=f"stages.{name}",
        )
        for name, stage in rules.stages.items()
    }
    return {
        PLATFORMS: Catalog(
            {key: Setting("runners") for own in pools.values() for key in own},
            {platform: Record(pools.get(platform, {}), everywhere, at=declared) for platform in everywhere},
        ),
        TARGETS: lower_targets(rules),
        STAGES: Catalog({"needs": _LIST, "per_target": Setting("boolean", False), "sources": _LIST}, stages),
        COMPONENTS: Catalog({"needs": _LIST}, named(rules.paths.sets)),
        **{lines_of(group): Catalog({}, named(job.lines)) for group, job in rules.jobs.items() if job.lines},
    }


def lower_targets(rules: Rules) -> Catalog:
    """A target exists on the platforms that it has a table for, or on all if it has none."""
    keys = {
        key: Setting(TYPE_OF.get(type(default), "text"), tuple(default) if isinstance(default, list) else default)
        for key, default in rules.catalog.keys.items()
    }
    keys |= dict.fromkeys(rules.catalog.pool_keys, Setting("runners", Pool()))
    records = {}
    for target, entry in rules.targets.items():
        path, name_key = ("targets", target), rules.catalog.name_key
        shared = _values(keys, {key: value for key, value in entry.items() if key not in rules.platforms}, path)
        own = {p: _values(keys, entry[p], (*path, p)) for p in rules.platforms if p in entry}
        # A later platform takes the name and the aliases of the first, unless it has its own.
        spelt = {k: v for k, v in next(iter(own.values()), {}).items() if k in (name_key, rules.catalog.alias_key)}
        values = ({name_key: target} if name_key else {}) | spelt | shared
        records[target] = Record(values, tuple(own) or tuple(rules.platforms), own, f"targets.{target}")
    return Catalog(keys, records)


def _values(keys: dict[str, Setting], given: Any, path: KeyPath) -> dict[str, Value]:
    if not isinstance(given, dict):
        raise BadTarget(path, "must be a table of keys")
    values = {}
    for spelling, value in given.items():
        if (key := spelling.replace("-", "_")) in keys:
            try:
                values[key] = keys[key].checked(value)
            except ValueError as error:
                raise BadTarget((*path, spelling), str(error)) from None
        elif not key.startswith("_comment"):
            raise BadTarget(path, unknown("key", spelling, keys))
    return values


def lower_input(name: str, spec: Input, rules: Rules) -> Setting:
    setting = Setting(
        type=spec.type,
        default=",".join(texts_of(spec.default)),
        at=f"inputs.{name}",
        help=spec.help,
        choices=tuple(spec.choices),
        pattern="" if spec.choices and spec.type != "url" else spec.pattern,
        example=spec.example,
        platform=spec.platform,
        placeholders=tuple(spec.placeholders),
    )
    if spec.type == "lines":
        pattern = f"(?is)(?:{re.escape(spec.prefix)})?(.*)"
        catalog = lines_of(spec.job) if rules.jobs[spec.job].lines else ""
        return setting._replace(type="list", choices=(), catalog=catalog, pattern=pattern)
    if spec.type in (TARGETS, STAGES):
        return setting._replace(type="list", choices=(), catalog=spec.type, pattern="")
    return setting


def lower_labels(rules: Rules) -> dict[str, Label]:
    labels = {}
    for name, spec in rules.labels.items():
        kind = "text" if spec.keep == "last" and not spec.adds_target else "list"
        setting = Setting(kind, at=f'labels."{name}"', help=spec.help, choices=tuple(spec.values))
        if spec.adds_target:
            prefix = rules.catalog.prefix
            setting = setting._replace(catalog=TARGETS, pattern=prefix and f"(?s){re.escape(prefix)}.*")
        elif spec.picks in rules.catalog.keys:
            setting = setting._replace(catalog=TARGETS, catalog_key=spec.picks)
        labels[name] = Label(setting, spec.fact, spec.opt_in, spec.unknown == "warn")
    return labels
