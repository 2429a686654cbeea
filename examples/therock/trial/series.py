"""Applies the patches to a copy of TheRock."""

import subprocess
from pathlib import Path

from control_plane.errors import InputError

BASE = "89553ce3746eda74ade42557470d25e37c91b6f0"
PATCHES = sorted(Path(__file__).resolve().parent.parent.glob("*.patch"))


def output_of(command: list[str | Path], folder: Path) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def git(folder: Path, *arguments: str | Path) -> str:
    return output_of(["git", "-c", "user.name=trial", "-c", "user.email=trial@example.com", *arguments], folder)


def copy_and_patch(checkout: Path, copy: Path) -> None:
    """Clone the checkout, and commit each patch under a tag of its name."""
    try:
        git(Path(), "clone", "--no-checkout", "--", checkout, copy)
        git(copy, "checkout", "--detach", BASE)
    except AssertionError:
        raise InputError(f"{checkout} is not a clone of ROCm/TheRock that has {BASE[:7]}; clone or fetch it") from None
    for patch in PATCHES:
        git(copy, "apply", "--index", "--whitespace=error", patch)
        git(copy, "commit", "-m", patch.stem)
        git(copy, "tag", patch.stem)
