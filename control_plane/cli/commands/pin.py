"""Prints the newest version of a package that has a Linux wheel for one Python and exactly one ROCm."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from control_plane.cli import options
from control_plane.clients.index import project_files
from control_plane.errors import InputError, clip
from control_plane.gather.rules import load_rules
from control_plane.maintenance.releases.pins import Python, pin
from control_plane.model.facts import Facts
from control_plane.model.trace import Trace, Where
from control_plane.model.values import text
from control_plane.planning.planner import Planner

_INDEX_INPUT = "rocm_package_find_links_url"


def arguments(parser: ArgumentParser) -> None:
    parser.add_argument("package", metavar="PACKAGE", help="the package's name, such as torch")
    parser.add_argument("--index", required=True, metavar="URL", help="an index, a find-links page or a channel's name")
    parser.add_argument(
        "--rocm-version", required=True, metavar="VERSION", help="the ROCm version that it was built for"
    )
    parser.add_argument("--python", default="3.12", help="the Python version, such as 3.14t (default: 3.12)")


def run(args: Namespace) -> int:
    python = Python(args.python)
    package = _package_name(args.package)
    rocm = _rocm_version(args.rocm_version)
    files = project_files(_index_url(args), package)
    print(pin(package, files, rocm, python))
    return 0


def _package_name(given: str) -> str:
    try:
        return canonicalize_name(given, validate=True)
    except InvalidName:
        raise InputError(f"{clip(given, 80)!r} is not a package name; give one such as torch") from None


def _rocm_version(given: str) -> Version:
    with suppress(InvalidVersion):
        version = Version(given)
        if not version.epoch:
            return version
    raise InputError(f"--rocm-version {clip(given, 80)!r} is not a version such as 10.1.0rc2")


def _index_url(args: Namespace) -> str:
    """Read --index as the planner reads a supplied index, so that channels are named in the pack alone."""
    rules = options.rules(args)
    if _INDEX_INPUT not in rules.inputs or "supplied_packages" not in rules.names:
        rules = load_rules()
    trace = Trace()
    try:
        facts = Facts(event="workflow_dispatch").changing(inputs={_INDEX_INPUT: args.index.strip() or "''"})
        Planner(rules).evaluate(facts, trace)
        return text(trace.values[rules.names["supplied_packages"]][Where()])
    except InputError as error:
        raise InputError(str(error).replace(_INDEX_INPUT.upper(), "--index")) from None
