"""Looking at the wrapper's own stdin."""

import fcntl
import os
import select
import stat
import termios
from contextlib import suppress
from typing import Literal

_SECONDS_FOR_A_HOST_TO_SPEAK = 3
_LONGEST_GREETING = 16 * 1024**2


class Stdin:
    """It takes nothing from stdin. Make it before the agent starts."""

    def __init__(self) -> None:
        self._at_first = _state()

    @property
    def is_open(self) -> bool:
        """Whether it is a pipe that has neither data nor an end."""
        return _state() == "open"

    @property
    def may_have_had_data(self) -> bool:
        """A client that finds data on a pipe reads it to the end. So one that is still open has had none."""
        return self._at_first == "data" or (self._at_first == "open" and not self.is_open)


def first_line_of_stdin() -> bytes:
    """For when no agent will be started. It is empty if nothing comes soon."""
    line = bytearray()
    with suppress(OSError):
        while len(line) < _LONGEST_GREETING and select.select([0], [], [], _SECONDS_FOR_A_HOST_TO_SPEAK)[0]:
            chunk = os.read(0, 64 * 1024)
            line += chunk
            if not chunk or b"\n" in chunk:
                break
    return bytes(line.partition(b"\n")[0])


def _state() -> Literal["empty", "open", "data"]:
    with suppress(OSError):  # it may be closed
        if stat.S_ISCHR(os.fstat(0).st_mode):
            return "empty"
        if not select.select([0], [], [], 0)[0]:
            return "open"
        if any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            return "data"
    return "empty"
