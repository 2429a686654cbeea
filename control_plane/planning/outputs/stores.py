"""Where the rules say that a run keeps its files, and which files each stage leaves there."""

from control_plane.model.values import text
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.outputs.results import Results


def store_of(run: Results, platform: str) -> tuple[str, str]:
    """Return the bucket's URL, and the folder of this run and platform in it."""
    reuse = run.program.reuse
    if reuse is None:
        return "", ""
    scope = _scopes(run).at(platform)
    return text(scope.value(reuse.bucket_url)), text(scope.value(reuse.prefix))


def stage_files(run: Results, stage: str, platform: str, target: str) -> list[str]:
    """Return the names of the files that a stage leaves for one target."""
    if run.program.reuse is None:
        return []
    files = run.program.reuse.files.get(stage, ())
    scope = _scopes(run).at(platform, target)
    return [text(scope.value(file)) for file in files]


def _scopes(run: Results) -> Scopes:
    return Scopes(run.program, run.context, run.outline.targets.selected)
