"""What can be told of the wrapper's own stdin without taking anything from it."""

import fcntl
import os
import select
import stat
import termios
from contextlib import suppress
from typing import Literal


class Stdin:
    """Make it before the agent starts."""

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


def _state() -> Literal["empty", "open", "data"]:
    with suppress(OSError):  # it may be closed
        if stat.S_ISCHR(os.fstat(0).st_mode):
            return "empty"
        if not select.select([0], [], [], 0)[0]:
            return "open"
        if any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            return "data"
    return "empty"
