"""Writing small packs in tests."""

from control_plane import Facts, load_rules, plan
from support.running import write


def pack(text, folder="pack"):
    write(f"{folder}/pack.toml", f"format = 2\n{text}")
    return load_rules(folder)


def planned(rules, *paths, event="pull_request", **facts):
    """With no paths, the diff is unknown."""
    return plan(rules, Facts(event=event, **{"changed_paths": paths or None} | facts))


def rows(result, group, key):
    return [row[key] for row in result.jobs[group].matrix]
