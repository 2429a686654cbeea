"""The two commands' entry points: they prepare the process, and turn failures into messages."""

import gc
import importlib
import io
import os
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn

from control_plane.errors import ControlPlaneError


def setup_step() -> NoReturn:
    _defer_metadata()
    _launch("control_plane.setup_step")


def command_line() -> NoReturn:
    _launch("control_plane.cli")


def _defer_metadata(name: str = "importlib.metadata") -> None:
    """pydantic imports `entry_points` even with plug-ins off, which is slow. The module loads if it is used."""

    def load(attribute: str) -> Any:
        if attribute == "__path__":  # Every `from ... import` asks for this.
            raise AttributeError(attribute)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(importlib.import_module(name), attribute)

    if name not in sys.modules:
        stand_in = sys.modules[name] = vars(importlib)["metadata"] = ModuleType(name)
        vars(stand_in).update(__getattr__=load, entry_points=lambda **query: load("entry_points")(**query))


def _launch(module: str) -> NoReturn:
    # Most of a run is start-up. pydantic's search for plug-ins, garbage collection during imports and the
    # interpreter's tear-down are the parts of it that buy nothing here.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = importlib.import_module(module).main(sys.argv[1:])
        sys.stdout.flush()
    except ControlPlaneError as error:
        status = _report(error)
    except BrokenPipeError:
        status = 141  # As after SIGPIPE. The verdict is not known, so it must not read as a pass.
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
