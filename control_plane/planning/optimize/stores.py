"""Where the rules say that a run keeps its files, and which files each stage leaves there."""

from control_plane.model.values import text
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.results import Results


def store_of(run: Results, platform: str) -> tuple[str, str]:
    """The bucket's URL, and the folder of this run and platform in it."""
    reuse, scope = run.program.reuse, _scopes(run).at(platform)
    return (text(scope.value(reuse.bucket_url)), text(scope.value(reuse.prefix))) if reuse else ("", "")


def stage_files(run: Results, stage: str, platform: str, target: str) -> list[str]:
    files = run.program.reuse.files.get(stage, ()) if run.program.reuse else ()
    scope = _scopes(run).at(platform, target)
    return [text(scope.value(file)) for file in files]


def _scopes(run: Results) -> Scopes:
    return Scopes(run.program, run.context, run.outline.targets.selected)
