"""Checks the address of a pull request or a run that a user gives on the command line."""

from control_plane.common.environment import Environment
from control_plane.errors import InputError

# The optional start of such an address, as a regular expression.
HOST_PATTERN = r"(?:(?:https?://)?(?P<host>[\w.:-]+)/)?"


def check_host(option: str, host: str | None, environment: Environment) -> None:
    """Refuse an address on another server than the one that would be asked."""
    if not host or environment.api_url:
        return
    if host.lower().removeprefix("www.") != "github.com":
        raise InputError(f"{option}: {host} is not github.com; set GITHUB_API_URL to its API")
