"""Reads PyTorch's refs and Python versions from configure_pytorch_release_matrix.py."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.entries import PLATFORMS, Name, Platform, Text, entry_from, values_on
from control_plane.discover.therock.frameworks import BuiltFor, python_versions, unknown_tables
from control_plane.discover.therock.python_tables import PythonTables
from control_plane.model.values import Value

SOURCE = "build_tools/github_actions/configure_pytorch_release_matrix.py"

_REFS = {"release": "RELEASE_PYTORCH_REFS", "prerelease": "RELEASE_STABLE_PYTORCH_REFS", "ci": "CI_PYTORCH_REFS"}
_UNSUPPORTED = "UNSUPPORTED_AMDGPU_FAMILIES"
_NEVER_SUPPORTED = "ARCH_INDEPENDENT_FAMILIES"  # Families with no device code, such as SPIR-V, if there are any.


def _empty_set_as_list(value: Any) -> Any:
    """Return a list for `{}`, which the script writes for an empty set."""
    if value == {}:
        return []
    return value


_Families = Annotated[list[Text], BeforeValidator(_empty_set_as_list)]


def read(files: Files, known: Catalogs) -> Found:
    """Return the catalogs `pytorch` and `pytorch_python_versions`."""
    tables = PythonTables(files, SOURCE)
    built_for = BuiltFor()
    for kind, table in _REFS.items():
        built_for.add(kind, tables.read(table, dict[Platform, list[Name]]), tables.at(table))
    unsupported = tables.read(_UNSUPPORTED, dict[Platform, dict[Text, _Families]])
    never_supported = []
    if tables.has(_NEVER_SUPPORTED):
        never_supported = tables.read(_NEVER_SUPPORTED, _Families)

    refs = {}
    for ref, at in built_for.places.items():
        values: dict[str, dict[str, Value]] = {}
        for platform in PLATFORMS:
            values[platform] = built_for.values(ref, platform)
            left_out = [*never_supported, *unsupported.get(platform, {}).get(ref, [])]
            not_for = _families_named(left_out, platform, known)
            if not_for:
                values[platform]["not_for"] = not_for
        refs[ref] = entry_from(values, at)
    catalogs = {"pytorch": refs, "pytorch_python_versions": python_versions(tables)}
    return Found(catalogs=catalogs, doubts=unknown_tables(tables))


def _families_named(full_names: list[str], platform: str, known: Catalogs) -> tuple[str, ...]:
    """Return the families that have one of these full names, in any case."""
    wanted = {name.lower() for name in full_names}
    families = []
    for name, entry in known["targets"].items():
        if str(values_on(entry, platform).get("family")).lower() in wanted:
            families.append(name)
    return tuple(families)
