"""The two commands' entry points: they prepare the process, and turn failures into messages."""

import gc
import importlib
import io
import os
import sys
from contextlib import suppress
from typing import NoReturn

from control_plane.errors import ControlPlaneError


def setup_step() -> NoReturn:
    status = _launch("control_plane.cli.setup_step")
    # Tearing the interpreter down takes a tenth of this step's time and buys nothing, unless a tool is measuring it.
    if not _is_measured():
        os._exit(status)
    sys.exit(status)


def command_line() -> NoReturn:
    sys.exit(_launch("control_plane.cli.main"))


def _is_measured() -> bool:
    """Profilers and coverage tools write their results at a normal exit."""
    return bool(
        sys.getprofile() or sys.gettrace() or {"coverage", "cProfile", "profile", "pyinstrument"} & {*sys.modules}
    )


def _launch(module: str) -> int:
    # Most of a run is start-up. pydantic's search for plug-ins and garbage collection buy nothing here.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = exit_status(module, sys.argv[1:])
    gc.freeze()  # Nothing is worth collecting on the way out.
    return status


def exit_status(module: str, arguments: list[str]) -> int:
    """Runs the module's `main`, and turns any failure into a message."""
    try:
        status: int = importlib.import_module(module).main(arguments)
        sys.stdout.flush()
    except ControlPlaneError as error:
        status = _report(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or the exit would fail to flush it again.
        status = 141  # As after SIGPIPE. The verdict is not known, so it must not read as a pass.
    except KeyboardInterrupt:
        status = 130
    except Exception as error:
        if os.environ.get("CONTROL_PLANE_DEBUG"):
            raise
        cause = f"a fault in control-plane ({type(error).__name__}: {error})"
        status = _report(ControlPlaneError(f"{cause}; please report it, with CONTROL_PLANE_DEBUG=1 for details"))
    return status


def _report(error: ControlPlaneError) -> int:
    from control_plane.common.escaping import annotation, log_line

    with suppress(OSError):
        sys.stdout.flush()
    in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
    for line in error.args:
        print(annotation("error", line) if in_actions else f"error: {log_line(line)}", file=sys.stderr, flush=True)
    return error.exit_status
