"""Tries the pack's `warn` and `error` rules."""

from collections.abc import Iterable

from control_plane.errors import InputError
from control_plane.model.expressions import PLATFORM, RUN
from control_plane.model.phases import Targets
from control_plane.model.program import Notice
from control_plane.planning.evaluate.scope import Scope, Scopes


def raise_notices(notices: Iterable[Notice], scopes: Scopes, targets: Targets) -> None:
    """Try each notice for the run, for each of its platforms, or for each of their targets."""
    for notice in notices:
        for scope in _scopes_of_level(notice.level, scopes, targets):
            raise_notice(notice, scope)


def raise_notice(notice: Notice, scope: Scope) -> None:
    """If a notice applies, raise its error or add its warning to the phase's."""
    if notice.is_error:
        if scope.applies(notice.rule, if_in_doubt=False):
            raise InputError(str(scope.reason(notice.rule)))
    elif scope.applies(notice.rule):  # A warning removes no work, and may be about the doubt itself.
        scope.scopes.warnings.append(scope.reason(notice.rule))


def _scopes_of_level(level: str, scopes: Scopes, targets: Targets) -> list[Scope]:
    if level == RUN:
        return [scopes.run]
    if level == PLATFORM:
        return [scopes.at(platform) for platform in targets.platforms]
    found = []
    for platform, own_targets in targets.selected.items():
        found += [scopes.at(platform, target) for target in own_targets]
    return found
