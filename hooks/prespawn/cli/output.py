"""Writing results: to stdout in the chosen format, and to the files that flags name."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from pathlib import Path

from prespawn.core.codec import to_json
from prespawn.core.errors import UsageError
from prespawn.report.cases import Case
from prespawn.report.terminal import say, write
from prespawn.state.atomic import write_atomically
from prespawn.state.places import repository_root


def plugins_to_stderr() -> AbstractContextManager[object]:
    """A plugin's stray `print` must not end up in a report that a program reads."""
    return redirect_stdout(sys.stderr)


def emit(format: str, value: object, lines: Iterable[str]) -> None:
    if format == "json":
        print(to_json(value), flush=True)
    else:
        write(lines)


def emit_for_ci(format: str, cases_from: Callable[[Path], Sequence[Case]]) -> None:
    """`cases_from` is given the repository's root, from which CI wants its paths."""

    from prespawn.plugins.calling import Plugins
    from prespawn.report import github, junit, sarif

    cases = cases_from(repository_root(Path.cwd()))
    if format == "sarif":
        print(sarif.render(cases, {code: entry.summary for code, entry in Plugins().codes.items()}))
    elif format == "junit":
        print(junit.render(cases))
    else:
        for annotation in github.annotations(cases):
            print(annotation)


def check_writable(path: str | None, flag: str) -> None:
    """Call it first, so that a bad path is refused before the work is done and paid for."""
    if path is not None and not _is_special(path):
        folder = os.path.dirname(os.path.realpath(path))
        if os.path.isdir(path) or not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            raise UsageError(f"{flag} {path}: not a file in a folder that can be written")


def write_file(path: str, text: str) -> None:
    data = text.encode(errors="surrogateescape")
    try:
        if _is_special(path):
            with open(path, "ab") as file:
                file.write(data)
        else:
            write_atomically(Path(path), data)
    except OSError as error:
        raise UsageError(f"{path}: cannot be written: {error.strerror}") from None


def write_report(path: str | None, lines: Iterable[str]) -> None:
    """For `run --report`. An error is only printed, since the exit code must still say how the run went."""
    if path:
        try:
            write_file(path, "".join(f"{line}\n" for line in lines))
        except UsageError as error:
            say(str(error))


def _is_special(path: str) -> bool:
    """Whether it is a file such as /dev/stderr or a named pipe, which must be written to and not replaced."""
    if path.startswith(("/dev/std", "/dev/fd/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
