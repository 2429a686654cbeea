"""Reads which stages each platform's workflow builds. The topology allows more than these do."""

import re
from dataclasses import replace
from typing import Any

from pydantic import Field

from control_plane.discover.files import Files, Shape
from control_plane.discover.protocol import Catalogs, Found
from control_plane.errors import InputError, clip
from control_plane.model.base import parse
from control_plane.model.catalog import STAGES, CatalogEntry

SOURCE = "build_tools/configure_stage.py"  # It builds the stage that a job names. Without it, no workflow builds any.
STAGE_JOBS = "stage_jobs"

_WORKFLOWS = {
    "linux": ".github/workflows/multi_arch_build_portable_linux.yml",
    "windows": ".github/workflows/multi_arch_build_windows.yml",
}
_INPUT = "stage_name"


class _Job(Shape):
    inputs: dict[str, Any] = Field(default={}, alias="with")


class _Workflow(Shape):
    jobs: dict[str, _Job]


def read(files: Files, known: Catalogs) -> Found:
    """Return each stage that has a job, on the platforms where it has one."""
    platforms: dict[str, tuple[str, ...]] = {}
    for platform, path in _WORKFLOWS.items():
        for stage in _stages_built_by(files, path):
            platforms[stage] = (*platforms.get(stage, ()), platform)
    entries = {stage: CatalogEntry(values={}, platforms=built_on) for stage, built_on in platforms.items()}
    return Found(catalogs={STAGE_JOBS: entries})


def join(known: Catalogs) -> Found:
    """Return each stage on the platforms where it has a job. One with no job keeps those of its artifacts."""
    stages = {}
    for name, job in known[STAGE_JOBS].items():
        if name in known[STAGES]:
            stages[name] = replace(known[STAGES][name], platforms=job.platforms)
    return Found(catalogs={STAGES: stages})


def _stages_built_by(files: Files, path: str) -> list[str]:
    workflow = parse(_Workflow, files.yaml(path), path)
    stages = [str(job.inputs[_INPUT]) for job in workflow.jobs.values() if _INPUT in job.inputs]
    if not stages:
        raise InputError(f"{path}: no job of it passes a {_INPUT}")
    for stage in stages:
        if not re.fullmatch(r"[\w.-]+", stage):
            raise InputError(f"{path}: the {_INPUT} {clip(stage, 80)!r} is no plain name")
    return list(dict.fromkeys(stages))
