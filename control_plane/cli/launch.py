"""The two commands' entry points: they prepare the process, and turn failures into messages."""

import gc
import importlib
import io
import os
import sys
from contextlib import suppress
from typing import NoReturn, TextIO

from control_plane.common.environment import Environment, read_environment
from control_plane.common.escaping import annotation, log_line
from control_plane.common.secrets import forget_secrets, keep_tokens_secret
from control_plane.errors import ControlPlaneError, InputError, system_error


def setup_step() -> NoReturn:
    _launch("control_plane.cli.setup_step")


def command_line() -> NoReturn:
    _launch("control_plane.cli.main")


def _launch(module: str) -> NoReturn:
    """Run the `main` of a module, which is imported only once a failure can be turned into a message."""
    gc.set_threshold(200_000, 100)  # Nearly all objects live to the end, so frequent collections only cost time.
    environment = read_environment(os.environ)
    sys.stdout = _in_utf8(sys.stdout, environment)
    sys.stderr = _in_utf8(sys.stderr, environment)
    status = exit_status(module, sys.argv[1:], environment)
    _flush_or_discard(sys.stdout)
    _flush_or_discard(sys.stderr)
    gc.freeze()  # Collecting on the way out would take a tenth of the setup step's time.
    sys.exit(status)


class _ActionsLog(io.TextIOWrapper):
    """A step's log. It is never a terminal, although act gives its steps one."""

    def isatty(self) -> bool:
        return False


def _in_utf8(stream: TextIO | None, environment: Environment) -> TextIO:
    """Wrap a standard stream so that it writes the same bytes on every machine. A pipe on Windows would be cp1252."""
    if stream is None:  # The caller closed it.
        return io.StringIO()
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    wrapper = _ActionsLog if environment.in_actions else io.TextIOWrapper
    return wrapper(
        stream.buffer,
        encoding="utf-8",
        errors="backslashreplace",
        newline="\n",
        line_buffering=stream.line_buffering,
        write_through=stream.write_through,
    )


def _flush_or_discard(stream: TextIO) -> None:
    """Drop what a broken stream still holds. Python would fail on it again at exit, and change the status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def exit_status(module: str, arguments: list[str], environment: Environment) -> int:
    """Run the module's `main`, and turn any failure into a message."""
    forget_secrets()
    keep_tokens_secret(environment.variables)
    try:
        return _run(module, arguments, environment)
    except ControlPlaneError as error:
        failure = error
    except BrokenPipeError:
        return 141  # As after SIGPIPE. The verdict is not known, so it must not read as a pass.
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        subject = error.filename or "a file or the standard output"
        failure = system_error(f"cannot use {subject}", error)
    except MemoryError:
        failure = InputError("the input is too large for the memory that is free; split it, or allow more memory")
    except Exception as error:
        if environment.debug:
            raise
        cause = f"a fault in control-plane ({type(error).__name__}: {error})"
        failure = ControlPlaneError(f"{cause}; please report it, with CONTROL_PLANE_DEBUG=1 for details")
    _report(failure, environment)
    return failure.exit_status


def _run(module: str, arguments: list[str], environment: Environment) -> int:
    try:
        status: int = importlib.import_module(module).main(arguments, environment)
    except SystemExit as stop:  # As after --help.
        status = int(stop.code or 0)
    sys.stdout.flush()
    return status


def _report(error: ControlPlaneError, environment: Environment) -> None:
    with suppress(OSError):
        sys.stdout.flush()
    for line in error.args:
        message = annotation("error", line) if environment.in_actions else f"error: {log_line(line)}"
        with suppress(OSError):  # The exit status is then all that can be given.
            print(message, file=sys.stderr, flush=True)
