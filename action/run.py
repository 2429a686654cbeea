"""Runs the Action's one step: installs the locked packages, if they are not there yet, and runs a command.

This script uses the standard library alone, and takes every input from the environment.
"""

from __future__ import annotations  # So that a Python that is too old gets as far as saying so.

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
LOCK = ROOT / "action/requirements.txt"
# The installer keeps the passwords of its own settings, whose names start with PIP_ or UV_.
SECRET_NAME = re.compile(r"TOKEN|^(?!PIP_|UV_).*(SECRET|PASSWORD|_KEY$)", re.IGNORECASE)
# A workflow's `env` reaches every step. These settings say what the project itself installs, and for which Python.
PROJECT_SETTING = re.compile(
    r"(PIP|UV)_((BUILD_)?CONSTRAINT|REQUIREMENT|EDITABLE|GROUP|OVERRIDE|EXCLUDE|EXCLUDE_NEWER\w*|UPLOADED_PRIOR_TO"
    r"|NO_BINARY\w*|PYTHON\w*|PLATFORM|IMPLEMENTATION|ABI|PREFIX|ROOT|PROJECT|WORKING_DIR\w*|DRY_RUN)",
    re.IGNORECASE,
)
MIN_TOKEN_LENGTH = 8  # A shorter text would turn up by chance in other variables.
PIP_SETTINGS = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore", "PIP_REQUIRE_VIRTUALENV": "0"}
# Its first two arguments are the folders of control-plane and of its packages.
LAUNCHER = """
import sys
sys.path += [sys.argv.pop(1), sys.argv.pop(1)]
from control_plane.cli import launch
launch.{entry_point}()
"""


def fail(message: str, status: int = 2) -> NoReturn:
    print(f"::error::{message}", file=sys.stderr)
    sys.exit(status)


def installer_environment() -> dict[str, str]:
    """Return the environment without the project's settings, and what is named like a secret or contains a token."""
    tokens = []
    for name, value in os.environ.items():
        if name.upper().endswith("TOKEN") and len(value.strip()) >= MIN_TOKEN_LENGTH:
            tokens.append(value.strip())

    environment = {}
    for name, value in os.environ.items():
        holds_token = any(token in value for token in tokens)
        if not holds_token and not SECRET_NAME.search(name) and not PROJECT_SETTING.fullmatch(name):
            environment[name] = value
    return environment | PIP_SETTINGS


def install(folder: Path) -> None:
    """Install the lock's wheels by their hashes, so that no package's own code runs and no index can change a file."""
    uv = shutil.which("uv")
    if uv:
        command = [uv, "pip", "install", "--python", sys.executable]
    else:
        command = [sys.executable, "-I", "-m", "pip", "install", "--no-compile", "--no-user", "--no-input"]
    shutil.copy(LOCK, folder)
    command += ["--quiet", "--require-hashes", "--only-binary=:all:", "--no-deps", "--target", ".", "-r", LOCK.name]
    finished = subprocess.run(command, cwd=folder, env=installer_environment())
    if finished.returncode != 0:
        needed = "pip or uv, and a package index that has the wheels of action/requirements.txt for this Python"
        fail(f"control-plane cannot install its dependencies; it needs {needed}", 1)


def has_packages(folder: Path) -> bool:
    return os.path.isdir(folder / "pydantic")


def packages_folder() -> Path:
    """Return the folder that holds the locked packages, and install them there if this is their first use."""
    identity = repr((LOCK.read_bytes(), sys.version, sys.executable))
    name = hashlib.sha256(identity.encode()).hexdigest()[:16]
    # In a container, the tool cache may belong to another user.
    for variable in ("RUNNER_TOOL_CACHE", "RUNNER_TEMP"):
        if not os.environ.get(variable):
            continue
        folder = Path(os.environ[variable], "control-plane", name).absolute()
        if has_packages(folder):
            return folder
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(dir=folder.parent))
        except OSError:
            continue
        install_through_draft(draft, folder)
        return folder
    fail("control-plane has nowhere to install its dependencies; make RUNNER_TOOL_CACHE or RUNNER_TEMP writable", 1)


def install_through_draft(draft: Path, folder: Path) -> None:
    """Install into `draft` and rename it to `folder`, so that jobs which share the cache never see half of it."""
    try:
        install(draft)
        draft.chmod(0o755)
        draft.rename(folder)
    except OSError as error:
        if not has_packages(folder):  # Otherwise another job got there first.
            fail(f"control-plane cannot install its dependencies in {folder}: {error.strerror}", 1)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def enter_checkout(path: str) -> None:
    """Move to the `path` input. A pack's folder may be written from there or from the workspace."""
    if not os.path.isdir(path):
        fail("the `path` input names no folder; give the `path` of the checkout step, and run that step first")
    rules = os.environ.get("CONTROL_PLANE_RULES", "")
    if "/" in rules and os.path.isdir(rules) and not os.path.isdir(os.path.join(path, rules)):
        os.environ["CONTROL_PLANE_RULES"] = os.path.abspath(rules)
    if not Path(path).resolve().is_relative_to(Path.cwd()):
        os.environ["GITHUB_WORKSPACE"] = os.path.abspath(path)
    os.chdir(path)


def command_arguments(command: str) -> list[str]:
    """Turn the Action's inputs into the arguments of a command."""
    try:
        arguments = shlex.split(os.environ["CONTROL_PLANE_ARGS"])
    except ValueError as error:
        fail(f"the `args` input cannot be split into words: {error}")
    if command in ("chain", "wait", "gate"):
        needs_file = os.environ.get("CONTROL_PLANE_NEEDS")
        if not needs_file:
            fail("chain, wait and gate need the `needs` or the `needs-file` input")
        arguments.append(f"--needs={os.path.abspath(needs_file)}")
    if command == "gate" and os.environ.get("CONTROL_PLANE_WORKFLOW"):
        arguments.append(f"--adopted={os.environ['CONTROL_PLANE_WORKFLOW']}")
    if command == "chain":
        arguments.append(f"--job={os.environ['CONTROL_PLANE_JOB']}")
    return arguments


def settle_record() -> None:
    """Leave the planner no folder for a run record, if the input `record` says that none is wanted."""
    wanted = os.environ.get("CONTROL_PLANE_KEEP_RECORD") or "true"
    if wanted not in ("true", "false"):
        fail("the `record` input must be true or false")
    if wanted == "false":
        os.environ["CONTROL_PLANE_RECORDS"] = ""


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        fail("control-plane needs Python 3.11 or later; set the `python` input, or run actions/setup-python first")
    command = os.environ["CONTROL_PLANE_COMMAND"]
    arguments = command_arguments(command)
    settle_record()
    packages = packages_folder()
    checkout = os.environ.get("CONTROL_PLANE_PATH")
    if checkout:
        enter_checkout(checkout)

    if command == "plan":
        code = LAUNCHER.format(entry_point="setup_step")
    else:
        code = LAUNCHER.format(entry_point="command_line")
        arguments.insert(0, command)
    # -I and -S keep the checkout's files, and the runner's own packages, from standing in for modules.
    finished = subprocess.run([sys.executable, "-I", "-S", "-c", code, str(ROOT), str(packages), *arguments])
    sys.exit(finished.returncode)


if __name__ == "__main__":
    main()
