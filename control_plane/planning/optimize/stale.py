"""Says which stages some changed paths make stale, so that they cannot be copied."""

from collections.abc import Mapping
from dataclasses import dataclass

from control_plane.model.phases import Impact
from control_plane.model.reasons import Reason
from control_plane.planning.impact import Starts, why_rebuilt


@dataclass(frozen=True, kw_only=True)
class Staleness:
    """The platforms on which a stage must be built again, and why."""

    platforms: tuple[str, ...]
    reason: Reason


Stale = Mapping[str, Staleness]  # By stage.
Stages = Mapping[str, tuple[str, ...]]  # Each with its platforms.


def stale_stages(impact: Impact, starts: Starts) -> Stale:
    """Return the stages that a change affects."""
    stale = {}
    for stage, platforms in impact.stages.items():
        stale[stage] = Staleness(platforms=platforms, reason=why_rebuilt(impact, starts.reasons, stage))
    return stale


def without_stale(stages: Stages, stale: Stale) -> Stages:
    """Return the stages, each with only the platforms on which it is not stale. One with none is left out."""
    current = {}
    for stage, platforms in stages.items():
        left = platforms
        if stage in stale:
            left = tuple(platform for platform in platforms if platform not in stale[stage].platforms)
        if left:
            current[stage] = left
    return current
