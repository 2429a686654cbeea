"""Seeded random packs and runs, as plain data that can be written as TOML in either format."""

import json
from types import SimpleNamespace as Data

from control_plane import Facts, load_rules
from support.running import write

LABELS = ("one", "two", "three")
PLATFORMS = ("linux", "windows")
ITEMS = ("a", "b", "c")


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + " }"
    return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def loaded(data, folder="pack"):
    write(f"{folder}/pack.toml", "\n".join(f"{json.dumps(key)} = {toml(value)}" for key, value in data.items()))
    return load_rules(folder)


def some(rng, options, most=2):
    return rng.sample(list(options), rng.randint(0, min(most, len(options))))


def maybe(rng, options, chance):
    return rng.choice(list(options)) if options and rng.random() < chance else None


def random_run(rng, components, **more):
    paths = [f"{name}/file" for name in some(rng, components, 3)] + ["unowned"] * (rng.random() < 0.1)
    paths = None if rng.random() < 0.1 else paths
    return Facts(event="pull_request", labels=some(rng, LABELS), changed_paths=paths, run_id=rng.randint(1, 9), **more)


# Job groups


def random_jobs(rng):
    """Each group may need earlier ones, loop over one's rows, use one's artifact in one row, and have a switch."""
    components, jobs = [f"c{n}" for n in range(3)], {}
    for name in (f"j{n}" for n in range(rng.randint(1, 6))):
        items = rng.sample(ITEMS, rng.randint(1, 2))
        jobs[name] = Data(
            needs=some(rng, jobs, 1),
            source=maybe(rng, jobs, 0.35),
            items=items,
            dropped=(rng.choice(items), rng.choice(components)) if rng.random() < 0.3 else None,
            uses=(rng.choice(items), maker) if (maker := maybe(rng, jobs, 0.5)) else None,
            off=maybe(rng, LABELS, 0.3),
            prebuilt=maybe(rng, LABELS, 0.1),
            on=maybe(rng, LABELS, 0.3),
            default=rng.choice(["on", "on", "on", "off", "on-demand"]),
        )
    return Data(components=components, jobs=jobs)


def jobs_pack(model):
    def job(name, own):
        switch = {key: label for key in ("off", "prebuilt", "on") if (label := getattr(own, key))}
        row = {"id": ("{id}/" if own.source else "") + f"{{{name}_item}}"}
        row |= {f"{name}_url": {"artifact": own.uses[1], "when": {f"{name}_item": own.uses[0]}}} if own.uses else {}
        dropped = (
            [{"when": {f"{name}_item": own.dropped[0]}, "unless": {"changed": own.dropped[1]}}] if own.dropped else []
        )
        return {
            "needs": own.needs,
            "switch": switch | {"default": own.default != "off"},
            "on_demand": own.default == "on-demand",
            "matrix": ({"row": own.source} if own.source else {}) | {f"{name}_item": own.items},
            "drop": dropped,
            "row": row,
            "produces": {name: {"url": "https://example.com/{run_id}"}},
        }

    return {
        "format": 2,
        "labels": dict.fromkeys(LABELS, ""),
        "components": {name: {"paths": name} for name in model.components},
        "jobs": {name: job(name, own) for name, own in model.jobs.items()},
    }


# Lists


def random_lists(rng):
    """A loop over the affected components, less some. It may pair them with words, and cut the result into chunks."""
    names = [f"c{n}" for n in rng.sample(range(20), rng.randint(1, 12))]
    return Data(
        components={name: Data(needs=some(rng, names)) for name in names},
        left_out=rng.choice(names),
        partners=some(rng, ITEMS, 3),
        chunks=rng.randint(0, 5),
    )


def lists_pack(model):
    loop = {"from": "affected", "unless": {"item": model.left_out}}
    loop |= {"pair": model.partners, "value": "{item}{partner}"} if model.partners else {}
    loop |= {"chunks": model.chunks} if model.chunks else {}
    return {
        "format": 2,
        "labels": dict.fromkeys(LABELS, ""),
        "components": {name: vars(own) | {"paths": name} for name, own in model.components.items()},
        "jobs": {"test": {"matrix": {"items": loop}}},
    }


# Components and stages


def random_graph(rng):
    """Components with edges in any direction, built in stages, and groups that use what the stages make."""
    names, stages = [f"c{n}" for n in range(rng.randint(1, 7))], {}
    for name in (f"s{n}" for n in range(rng.randint(1, 4))):
        stages[name] = Data(needs=some(rng, stages), platforms=some(rng, PLATFORMS, 1) or list(PLATFORMS))
    needs = {"tool": [], "build": ["tool"] * (rng.random() < 0.5), "test": ["build"], "lint": []}
    components = {
        name: Data(
            needs=some(rng, names),
            stage=some(rng, stages, 1),
            affects=some(rng, [*stages, *needs], 1) if rng.random() < 0.4 else [],
            platforms=(rng.random() < 0.3 and some(rng, PLATFORMS, 1)) or list(PLATFORMS),
        )
        for name in names
    }
    return Data(components=components, stages=stages, needs=needs)


def graph_pack(model):
    loops = {"build": {"stage": "stages"}}
    return {
        "format": 2,
        "pruning": "apply",
        "reuse": {"mode": "apply"},
        "platforms": {platform: {} for platform in PLATFORMS},
        "components": {name: vars(own) | {"paths": name} for name, own in model.components.items()},
        "stages": {name: vars(own) for name, own in model.stages.items()},
        "jobs": {
            name: {"needs": needs, "matrix": loops.get(name, {"platform": "platforms"})}
            for name, needs in model.needs.items()
        },
    }
