"""TheRock's largest release, with twice as many families."""

import json

from support.running import RULES

LARGEST = {
    "release_type": "dev",
    "linux_amdgpu_families": "all",
    "windows_amdgpu_families": "all",
    "build_jax": "true",
    "jax_refs": "all",
    "build_transformer_engine": "true",
}


def twins():
    """TOML that gives each family of the therock pack a twin."""
    names = list(RULES.targets.entries)
    assert len(names) > 10
    return "".join(
        f"targets.{name}b = {{ like = {json.dumps(name)}, family = {json.dumps(name.replace('-', '') + 'b-dcgpu')} }}\n"
        for name in names
    )
