"""Compiles the artifacts that job groups produce."""

from collections.abc import Mapping
from dataclasses import dataclass

from control_plane.model.program import Artifact
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ARTIFACT


@dataclass(frozen=True, kw_only=True)
class Produced:
    """An artifact. Its URL is compiled from `node` for each row key that uses it, since it sees that row's facts."""

    artifact: Artifact
    node: Node


def read_artifacts(jobs: Mapping[str, Node]) -> dict[str, Produced]:
    found: dict[str, Produced] = {}
    for group, job in jobs.items():
        for name, node in job["produces"].table().items():
            if name in found:
                node.fail(f"{found[name].artifact.producer} produces this too. Rename one of them.")
            found[name] = Produced(artifact=_read_artifact(group, node), node=node)
    return found


def uses_artifact(cell: Node) -> bool:
    """Tell whether a row key holds an artifact's URL."""
    return cell.is_table and "artifact" in cell.layers[0].value


def _read_artifact(producer: str, node: Node) -> Artifact:
    node.section(ARTIFACT)
    node.required("url", "where the artifact is expected.")

    keyed_by = node["keyed_by"].texts()
    if len(keyed_by) > 2 or (keyed_by and not node["output"]):
        node["keyed_by"].fail("It is a row key and perhaps a fallback entry, to look up in `output`.")
    row_key, fallback, *_ = (*keyed_by, "", "")

    packages = node["packages"].table()
    version_keys = {key.text() for key in packages.values()}
    if len(version_keys) > 1:
        node["packages"].fail("All the packages of one artifact must take their version from the same row key.")
    return Artifact(
        producer=producer,
        is_index=bool(packages),
        output=node["output"].text(),
        keyed_by=row_key,
        fallback=fallback,
        packages=tuple(packages),
        version_key=min(version_keys, default=""),
    )
