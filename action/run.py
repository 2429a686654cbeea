"""The Action's one step: installs the packages that a command uses, if they are not there yet, and runs the command.

It uses the standard library alone, and takes every input from the environment.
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
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
LOCK = ROOT / "action/requirements.txt"
PLANNING = ("packaging", "pydantic", "pyyaml", "regex", "requests", "tomli")
UNUSED = "charset-normalizer"  # requests guesses a page's encoding with it, and control-plane reads only bytes.
NO_WARNING = "ignore:Unable to find acceptable character detection"  # What requests says without it.
SLOWEST = "pydantic-core"  # pip reads its list of files for as long as all else takes, so it gets a pip of its own.


def fail(message: str, status: int = 2) -> NoReturn:
    print(f"::error::{message}", file=sys.stderr)
    sys.exit(status)


def packages_for(command: str, arguments: list[str], needs: str) -> Collection[str] | None:
    """The packages that a command imports, or None for all that the lock has."""
    if command in ("plan", "workflow"):  # A setup job runs both, so they share one installation.
        return PLANNING
    if command == "chain":
        return ["packaging", "pydantic", "regex", "tomli", *["requests"] * ("--verify" in arguments)]
    if command == "gate":
        return ["pydantic", *["requests"] * may_be_idle(needs)]
    return None


def may_be_idle(needs: str) -> bool:
    """Only the gate of an idle run asks GitHub anything. The command itself reports a file that it cannot read."""
    try:
        text = Path(needs).read_bytes().replace(b"\0", b"")  # The zeros are those of UTF-16.
    except OSError:
        return False
    return bool(re.search(rb'(?i)"idle"\s*:\s*"?true', text))


def requirements(packages: Collection[str] | None) -> dict[str, str]:
    """The lock's entries for these packages, and for all that they need: each entry ends with who needs it."""
    entries = re.findall(r"(?ms)^(([\w.-]+)==.*?# via ([^\n]*)\n)", LOCK.read_text("utf-8"))
    wanted = {name for _, name, _ in entries} if packages is None else set(packages)
    while more := {name for _, name, users in entries if wanted & {*users.split(", ")}} - wanted:
        wanted |= more
    return {name: entry for entry, name, _ in entries if name in wanted and name != UNUSED}


def without_secrets(environ: Mapping[str, str]) -> dict[str, str]:
    """For the installer, which keeps only its own settings' passwords."""
    tokens = [value.strip() for name, value in environ.items() if name.upper().endswith("TOKEN")]
    return {
        name: value
        for name, value in environ.items()
        if not re.search(r"(?i)TOKEN|^(?!PIP_|UV_).*(SECRET|PASSWORD|_KEY$)", name)
        and not any(len(token) >= 8 and token in value for token in tokens)
    }


def install(locked: Mapping[str, str], folder: Path) -> None:
    """Only wheels whose hashes the lock has, so that no package's own code runs and no index can change a file."""
    if uv := shutil.which("uv"):
        installer, shares = [uv, "pip", "install", "--python", sys.executable], [[*locked]]
    else:
        installer = [sys.executable, "-I", "-m", "pip", "install", "--no-compile", "--no-user", "--no-input"]
        shares = [[SLOWEST], [name for name in locked if name != SLOWEST]]
    installer += ["--quiet", "--require-hashes", "--only-binary=:all:", "--no-deps", "--target", "."]
    quiet = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_ROOT_USER_ACTION": "ignore", "PIP_REQUIRE_VIRTUALENV": "0"}
    environ, running = without_secrets(os.environ) | quiet, []
    for number, share in enumerate(shares):
        (file := folder / f"requirements-{number}.txt").write_text("".join(locked[name] for name in share), "utf-8")
        running.append(subprocess.Popen([*installer, "-r", file.name], cwd=folder, env=environ))
    if {process.wait() for process in running} != {0}:
        needed = "pip or uv, and a package index that has the wheels of action/requirements.txt for this Python"
        fail(f"control-plane cannot install its dependencies; it needs {needed}", 1)


def installed(locked: Mapping[str, str]) -> Path:
    """The folder that holds these packages. The planner runs from the Action's own, so nothing has to be built."""
    key = hashlib.sha256(repr((locked, sys.version, sys.executable)).encode()).hexdigest()[:16]
    # In a container, the tool cache may belong to another user.
    for place in filter(None, map(os.environ.get, ("RUNNER_TOOL_CACHE", "RUNNER_TEMP"))):
        folder = Path(place, "control-plane", key).absolute()
        if os.path.isdir(folder / "pydantic"):
            return folder
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(dir=folder.parent))
        except OSError:
            continue
        try:
            install(locked, draft)
            draft.chmod(0o755)
            draft.rename(folder)  # All or nothing, since jobs may share the cache.
        except OSError as error:
            if not os.path.isdir(folder / "pydantic"):
                fail(f"control-plane cannot install its dependencies in {folder}: {error.strerror}", 1)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return folder
    fail("control-plane has nowhere to install its dependencies; make RUNNER_TOOL_CACHE or RUNNER_TEMP writable", 1)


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
    command, needs = os.environ["CONTROL_PLANE_COMMAND"], os.environ.get("CONTROL_PLANE_NEEDS", "")
    try:
        arguments = shlex.split(os.environ["CONTROL_PLANE_ARGS"])
    except ValueError as error:
        fail(f"the `args` input cannot be split into words: {error}")
    if command in ("chain", "gate"):
        if not needs:
            fail("chain and gate need the `needs` or the `needs-file` input")
        arguments.append(f"--needs={os.path.abspath(needs)}")
    if command == "chain":
        arguments.append(f"--job={os.environ['CONTROL_PLANE_JOB']}")
    packages = installed(requirements(packages_for(command, arguments, needs)))
    if path := os.environ.get("CONTROL_PLANE_PATH"):
        enter_checkout(path)
    entry, arguments = ("setup_step", arguments) if command == "plan" else ("command_line", [command, *arguments])
    code = "import sys; sys.path += [sys.argv.pop(1), sys.argv.pop(1)]; from control_plane.cli import launch; "
    # -I and -S keep the checkout's files, and the runner's own packages, from standing in for modules.
    python = [sys.executable, "-I", "-S", "-W", NO_WARNING, "-c", f"{code}launch.{entry}()"]
    sys.exit(subprocess.run([*python, str(ROOT), str(packages), *arguments]).returncode)


if __name__ == "__main__":
    main()
