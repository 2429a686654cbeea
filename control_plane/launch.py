"""The two commands' entry points: they prepare the process, and turn failures into messages."""

import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from control_plane.errors import ControlPlaneError


def setup_step() -> NoReturn:
    _launch("control_plane.setup_step")


def command_line() -> NoReturn:
    _launch("control_plane.cli")


def _launch(module: str) -> NoReturn:
    # Most of a run is start-up. pydantic's search for plug-ins, garbage collection during imports and the
    # interpreter's tear-down are the parts of it that buy nothing here.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = import_module(module).main(sys.argv[1:])
        sys.stdout.flush()
    except ControlPlaneError as error:
        status = _report(error)
    except BrokenPipeError:
        status = 0
    except KeyboardInterrupt:
        status = 130
    except Exception as error:
        if os.environ.get("CONTROL_PLANE_DEBUG"):
            raise
        cause = f"a fault in control-plane ({type(error).__name__}: {error})"
        status = _report(ControlPlaneError(f"{cause}; please report it, with CONTROL_PLANE_DEBUG=1 for details"))
    os._exit(status)


def _report(error: ControlPlaneError) -> int:
    from control_plane.render.safe import annotation, log_line

    with suppress(OSError):
        sys.stdout.flush()
    in_actions = os.environ.get("GITHUB_ACTIONS") == "true"
    for line in error.args:
        print(annotation("error", line) if in_actions else f"error: {log_line(line)}", file=sys.stderr, flush=True)
    return error.exit_status
