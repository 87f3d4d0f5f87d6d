"""From the command line to one command, and from whatever goes wrong to one line and an exit code."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Sequence
from contextlib import suppress

from prespawn import __version__
from prespawn.cli import parsing
from prespawn.cli.exit_codes import Exit
from prespawn.core.errors import UsageError
from prespawn.report.terminal import say


class _Signalled(BaseException):
    pass


def dispatch(name: str, rest: list[str], built_in: Sequence[str]) -> int:
    # Starting up makes many objects and no garbage. Collecting them, then and at the exit, takes a sixth of a `check`.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    _prepare_streams()
    signal.signal(signal.SIGTERM, _raise_signalled)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # while it is ignored, every script seems to exit 0
    try:
        code = _execute(name, rest, built_in)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("interrupted", Exit.SIGNALLED + signal.SIGINT)
    except _Signalled:
        return _fail("terminated", Exit.SIGNALLED + signal.SIGTERM)
    except UsageError as error:
        return _fail(str(error), Exit.USAGE)
    except BrokenPipeError:
        _discard_output()
        return Exit.SIGNALLED + signal.SIGPIPE
    except OSError as error:  # a full disk, a folder that is gone: the user's to fix, and no bug of ours
        _discard_output()
        return _fail(f"{error.filename or 'cannot go on'}: {error.strerror or error}", Exit.USAGE)
    except Exception as error:
        # To an agent, any exit code but 2 lets the call through.
        return _fail(report_crash(error), Exit.USAGE if name == "hook" else Exit.INTERNAL)
    return code


def _execute(name: str, rest: list[str], built_in: Sequence[str]) -> int:
    if name not in built_in:
        from prespawn.cli.front_page import execute_other

        return execute_other(name, rest, built_in)
    command = importlib.import_module(f"{__package__}.{name}")
    parser = parsing.parser_for(name, command.__doc__ or "", command.EXAMPLE)
    command.add_arguments(parser)
    code: int = command.execute(parsing.parse(parser, rest))
    return code


def _raise_signalled(*_: object) -> None:
    raise _Signalled


def _prepare_streams() -> None:
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        stream = getattr(sys, name)
        if stream is None:  # closed by the caller; the next file opened must not take its place
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r", closefd=False))
        elif descriptor and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _discard_output() -> None:
    """What is still buffered would fail again, and noisily, when Python exits."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, code: int) -> int:

    say(message)
    return code


def report_crash(error: Exception) -> str:

    where = traceback.extract_tb(error.__traceback__)[-1].filename
    message = f"internal error in {os.path.basename(where)}: {type(error).__name__}: {error}"[:300]
    with (
        suppress(OSError),
        tempfile.NamedTemporaryFile(
            "w", prefix="prespawn-crash-", suffix=".log", delete=False, errors="backslashreplace"
        ) as log,
    ):
        log.write(f"prespawn {__version__}, Python {sys.version}\n{''.join(traceback.format_exception(error))}")
        return f"{message} (the crash log is {log.name})"
    return message
