"""Reads where ROCm's Python packages are tested, from configure_rocm_python_test_matrix.py."""

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.entries import PLATFORMS, Name, Text, entry_from
from control_plane.discover.therock.frameworks import Python, unknown_tables
from control_plane.discover.therock.python_tables import PythonTables, Row
from control_plane.errors import InputError
from control_plane.model.location import Location
from control_plane.model.values import Value, as_list

SOURCE = "build_tools/github_actions/configure_rocm_python_test_matrix.py"


class _Environment(Row):
    python_version: Python
    container_image_name: Name
    container_image_url: Text


def read(files: Files, known: Catalogs) -> Found:
    """Return the catalog `wheel_test_images`, with the Python versions that are tested in each image."""
    tables = PythonTables(files, SOURCE)
    images: dict[str, dict[str, dict[str, Value]]] = {}
    places: dict[str, Location] = {}
    doubts = []
    for platform in PLATFORMS:
        table = f"{platform.upper()}_TEST_ENVIRONMENTS"
        for index, environment in enumerate(tables.read(table, list[_Environment])):
            doubts += tables.unknown_keys((table, index), environment)
            name = environment.container_image_name
            url = environment.container_image_url
            places.setdefault(name, tables.at(table))
            image = images.setdefault(name, {}).setdefault(platform, {"url": url, "pythons": ()})
            if image["url"] != url:
                raise InputError(tables.message((table, index), f"the image {name} has two URLs"))
            image["pythons"] = (*as_list(image["pythons"]), environment.python_version)
    entries = {name: entry_from(by_platform, places[name]) for name, by_platform in images.items()}
    return Found(catalogs={"wheel_test_images": entries}, doubts=doubts + unknown_tables(tables))
