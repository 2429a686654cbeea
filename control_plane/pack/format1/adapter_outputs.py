"""In format 1 an adapter brings outputs with it. They are kept in a file beside this one, named after the adapter."""

from collections.abc import Mapping
from pathlib import Path

from control_plane.common.files import read_data
from control_plane.model.catalog import TARGETS
from control_plane.model.expressions import PLATFORM, RUN, TARGET
from control_plane.model.program import Finding, Job, Output
from control_plane.pack.folders import File
from control_plane.pack.format1.facts import NOTHING, PackFacts
from control_plane.pack.format1.schema import Rules
from control_plane.pack.names import Names
from control_plane.pack.node import Node
from control_plane.pack.outputs import read_outputs


def adapter_outputs(rules: Rules, facts: PackFacts, jobs: Mapping[str, Job]) -> tuple[dict[str, Output], list[Finding]]:
    """The outputs, and a finding for each name that they read and the pack lacks. Such a name reads as empty."""
    path = Path(__file__).with_name(f"{rules.adapter}_outputs.toml")
    data, lacking = read_data(path), dict[str, None]()
    for platform in rules.platforms:
        families = {"from": "platforms", "when": {"platform": platform}, "value": "{families}", "join": ""}
        data["{platform}_build_config"]["json"][f"{platform}_amdgpu_families"] = families

    class ForgivingNames(Names):
        def _missing(self, name: str, node: Node) -> str:
            is_output = name.startswith("output-")
            lacking[f"the output {name.removeprefix('output-')}" if is_output else f"the fact {name}"] = None
            return NOTHING

        def _key(self, of: str, key: str, node: Node) -> str:
            group = self.symbols[of].kind.rows_of
            if group and key not in jobs[group].cells:
                lacking[f"the key {key} of {group}"] = None
            return super()._key(of, key, node) if group and key in jobs[group].cells else NOTHING

        def need(self, level: str, name: str, node: Node) -> None:
            """Format 1 has no levels to check here."""

    slots = facts.own[RUN] | facts.own[PLATFORM] | facts.own[TARGET] | {TARGETS: TARGETS}
    for name, source in rules.outputs.items():
        table = facts.at(RUN).table_of_text(source)
        slots[f"output-{name}"] = facts.symbols.define(f"output:{name}", name, RUN, table)
    groups = dict(jobs)
    for group in (group for group in _groups_named(data) if group not in jobs):
        lacking[f"the job group {group}"] = None
        groups[group] = Job("", "")
    jobs = groups
    names = ForgivingNames(facts.symbols, slots, TARGET, jobs=jobs)
    outputs = read_outputs(names, Node((), [(File(path.name, path, data, 0), data)]), ())
    message = (
        "The outputs of the {} adapter read {}, which this pack lacks, so that part of them is empty. Add it back."
    )
    findings = [Finding("adapter", message.format(rules.adapter, name)) for name in lacking]
    return {name: output._replace(in_fingerprint=False) for name, output in outputs.items()}, findings


def _groups_named(data: object) -> list[str]:
    """The job groups whose state or rows the outputs read."""
    if isinstance(data, list):
        return [group for item in data for group in _groups_named(item)]
    if not isinstance(data, dict):
        return []
    own = [data[key] for key in ("enabled", "running", "from") if isinstance(data.get(key), str)]
    return [name for name in own if name.startswith(("build_", "test_"))] + _groups_named(list(data.values()))
