"""The Action's one step: makes an environment for the planner if there is none yet, and runs a command in it.

It uses the standard library alone, and takes every input from the environment.
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
INTERPRETER = "Scripts/python.exe" if os.name == "nt" else "bin/python"


def fail(message: str, status: int = 2) -> NoReturn:
    print(f"::error::{message}", file=sys.stderr)
    sys.exit(status)


def environment() -> Path:
    """Holds the dependencies only. The planner runs from the Action's folder, so nothing has to be built."""
    import tomllib

    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    key = hashlib.sha256(repr((requirements, sys.version, sys.executable)).encode()).hexdigest()[:16]
    cache = Path(os.environ.get("RUNNER_TOOL_CACHE") or os.environ["RUNNER_TEMP"]) / "control-plane"
    if (cache / key / INTERPRETER).exists():
        return cache / key
    cache.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=cache))
    python = str(draft / INTERPRETER)
    uv = shutil.which("uv")
    install = (
        [uv, "pip", "install", "--python", python]
        if uv
        else [sys.executable, "-I", "-m", "pip", "--python", python, "install", "--no-compile"]
    )
    no_tokens = {name: value for name, value in os.environ.items() if not name.endswith("TOKEN")}
    try:
        for command in (
            [sys.executable, "-I", "-m", "venv", "--without-pip", str(draft)],
            [*install, "--quiet", *requirements],
        ):
            if subprocess.run(command, cwd=draft, env=no_tokens).returncode:
                fail("control-plane cannot install its dependencies; it needs pip 22.3 or uv, and a package index", 1)
        draft.rename(cache / key)  # All or nothing, since jobs may share the cache.
    except OSError:
        if not (cache / key / INTERPRETER).exists():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return cache / key


def enter_checkout(path: str) -> None:
    """Moves to the `path` input. A pack's folder may be written from there or from the workspace."""
    if not os.path.isdir(path):
        fail("the `path` input names no folder; give the `path` of the checkout step, and run that step first")
    rules = os.environ.get("CONTROL_PLANE_RULES", "")
    if "/" in rules and os.path.isdir(rules) and not os.path.isdir(os.path.join(path, rules)):
        os.environ["CONTROL_PLANE_RULES"] = os.path.abspath(rules)
    if not Path(path).resolve().is_relative_to(Path.cwd()):
        os.environ["GITHUB_WORKSPACE"] = os.path.abspath(path)
    os.chdir(path)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        fail("control-plane needs Python 3.11 or later; set the `python` input, or run actions/setup-python first")
    command = os.environ["CONTROL_PLANE_COMMAND"]
    try:
        arguments = shlex.split(os.environ["CONTROL_PLANE_ARGS"])
    except ValueError as error:
        fail(f"the `args` input cannot be split into words: {error}")
    if command in ("chain", "gate"):
        if not os.environ["CONTROL_PLANE_NEEDS"]:
            fail("chain and gate need the `needs` or the `needs-file` input")
        arguments.append(f"--needs={os.path.abspath(os.environ['CONTROL_PLANE_NEEDS'])}")
    if command == "chain":
        arguments.append(f"--job={os.environ['CONTROL_PLANE_JOB']}")
    entry, arguments = ("setup_step", arguments) if command == "plan" else ("command_line", [command, *arguments])
    # Isolated mode keeps the checkout's files from standing in for modules.
    code = f"import sys; sys.path.insert(0, sys.argv.pop(1)); from control_plane.cli.launch import {entry}; {entry}()"
    python = (environment() / INTERPRETER).absolute()
    if path := os.environ.get("CONTROL_PLANE_PATH"):
        enter_checkout(path)
    sys.exit(subprocess.run([str(python), "-I", "-c", code, str(ROOT), *arguments]).returncode)


if __name__ == "__main__":
    main()
