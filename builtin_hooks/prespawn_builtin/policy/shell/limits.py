"""How much work one command may cost. The agent waits meanwhile, and most clients let a call pass on a timeout."""

import time

MAX_CHARACTERS = 256 * 1024  # twice what Linux lets through as the one argument of `sh -c`
MAX_DEPTH = 40  # each level takes a dozen of Python's thousand frames
MAX_STEPS = 100_000  # a step is a word, or a hundred characters of one
MAX_ENTRIES = 50_000  # of folders, listed for globs and `find`
MAX_SECONDS = 3.0  # of CPU. An ordinary command takes a millisecond, but the grammar is quadratic on some long lines.
ITEMS_PER_KIND = 20  # a loop does much the same to each file of a kind, so it is followed for this many of each

TOO_DEEP = f"nests more than {MAX_DEPTH} levels deep"


class TooComplex(Exception):
    """The command is past a limit. The message reads on from "it"."""


class Deadline:
    """In this thread's own time, so that a busy machine changes no answer."""

    def __init__(self) -> None:
        self._end = time.thread_time() + MAX_SECONDS

    def has_passed(self) -> bool:
        return time.thread_time() >= self._end

    def check(self) -> None:
        if self.has_passed():
            raise TooComplex("takes too long to analyse")
