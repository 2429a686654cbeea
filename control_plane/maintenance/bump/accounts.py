"""Finds the accounts whose pull requests are bump's own."""

from collections.abc import Sequence

from control_plane.clients.github import Answer, GitHub, RateLimited
from control_plane.errors import ServiceError


class _Account(Answer):
    login: str


def own_logins(api: GitHub, given: Sequence[str]) -> frozenset[str]:
    """Return bump's accounts. GitHub's word comes first, so that a wrong --author cannot claim others' branches."""
    named = frozenset(login.lower() for login in given if login)
    if not api.variable:
        return named
    try:
        return frozenset([api.get(_Account, "/user").login.lower()])
    except ServiceError as error:
        if error.status != 403 or isinstance(error, RateLimited):
            raise
    if not named:
        raise ServiceError(f"GitHub does not say whose token {api.variable} is; give --author 'APP-NAME[bot]'")
    return named
