"""Works out the names under which GitHub would list a run's setup and stage jobs. act names them in its own way.

A called job is listed as "CALLER / CALLEE". A matrix job with no `name` gets its values in brackets, and GitHub cuts a
part of the name that is longer than 100 characters.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rewrite

MAX_LENGTH = 100


def setup_job_name(workflows: Path, workflow: str) -> str:
    call = _jobs(workflows / workflow)["setup"]
    called = _called_jobs(workflows, call)["setup"]
    return f"{call.get('name', 'setup')} / {called.get('name', 'setup')}"


def stage_job_name(workflows: Path, workflow: str, platform: str, config: str, stage: str, family: str) -> str:
    """Return the name of the job that builds a stage, in a run with this build config."""
    build_config = json.loads(config)
    platform_job = _jobs(workflows / workflow)[f"{platform}_build_and_test"]
    stages_job = _called_jobs(workflows, platform_job)["build_multi_arch_stages"]
    stage_job = _called_jobs(workflows, stages_job)[stage]

    stage_part = stage_job.get("name", stage)
    if "strategy" in stage_job:
        (values,) = [info for info in build_config["per_family_info"] if info["amdgpu_family"] == family]
        stage_part += f" ({', '.join(_flattened(values))})"
    callers = [_filled(platform_job["name"], build_config["build_variant_label"]), stages_job["name"], stage_part]
    return f"{_cut(' / '.join(callers))} / {_filled(stage_job['with']['stage_display_name'], family)}"


def _jobs(file: Path) -> dict[str, Any]:
    return rewrite.read(file)["jobs"]


def _called_jobs(workflows: Path, job: dict[str, Any]) -> dict[str, Any]:
    return _jobs(workflows / Path(job["uses"]).name)


def _flattened(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _flattened(item)
    elif value != "":
        yield value if isinstance(value, str) else json.dumps(value)


def _filled(name: str, value: str) -> str:
    """Put a value in place of a name's one expression."""
    return re.sub(r"\$\{\{.*\}\}", value, name)


def _cut(name: str) -> str:
    if len(name) <= MAX_LENGTH:
        return name
    return name[: MAX_LENGTH - 3] + "..."
