"""The shell as a script has left it so far."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from copy import copy

from prespawn_builtin.policy.shell.disk import Disk
from prespawn_builtin.policy.shell.flow import Effects, ReadFile, Stream, Value
from prespawn_builtin.policy.shell.limits import ITEMS_PER_KIND, MAX_DEPTH, MAX_STEPS, TOO_DEEP, Deadline, TooComplex
from prespawn_builtin.policy.shell.tree import DIGITS, Script

_DEVICES = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}


class Analysis:
    """What all the shells of one command share. `kind_of` gives the watched extension that a path has, if any."""

    def __init__(self, kind_of: Callable[[str], str | None]) -> None:
        self.kind_of = kind_of
        self.effects = Effects()
        self.disk = Disk()
        self.conversation = Stream()
        self.pipes: dict[str, Stream] = {}  # of process substitutions, by their made-up paths
        self.written: dict[str, Stream] = {}  # the files that the command has made so far
        self.deadline = Deadline()
        self._depth = 0
        self._steps = 0

    def spend(self, characters: int = 0, steps: int = 1) -> None:
        self._steps += steps + characters // 100
        if self._steps > MAX_STEPS:
            raise TooComplex("expands to too many words")
        self.deadline.check()

    def counted(self, text: str) -> str:
        self.spend(len(text))
        return text

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > 2 * MAX_DEPTH:  # a level is a script and a command in it
            raise TooComplex(TOO_DEEP)
        yield
        self._depth -= 1


class Shell:
    def __init__(self, analysis: Analysis, cwd: str) -> None:
        self.analysis = analysis
        self.cwd = self.previous_cwd = cwd
        self.pushed: tuple[str, ...] = ()
        # Each is an array. "@" holds the positional parameters.
        self.variables: dict[str, list[Value]] = {"HOME": [Value(os.path.expanduser("~"))]}
        self.functions: dict[str, Script] = {}
        self.streams = {0: Stream(), 1: analysis.conversation, 2: analysis.conversation}
        self.succeeded: bool | None = None  # the last command; None when only running it would tell
        self.loop_variables: frozenset[str] = frozenset()
        self.skipping = False  # after a `continue`

    def fork(self, stdin: Stream | None = None, stdout: Stream | None = None) -> "Shell":
        self.analysis.spend(len(self.variables) + len(self.functions))
        child = copy(self)
        child.variables, child.functions = dict(self.variables), dict(self.functions)
        child.streams = {**self.streams, 0: stdin or self.streams[0], 1: stdout or self.streams[1]}
        return child

    def path(self, name: str) -> str:
        return os.path.join(self.cwd, name)

    def change_folder(self, name: str) -> None:
        self.previous_cwd, self.cwd = self.cwd, os.path.normpath(self.path(name))

    def open_to_read(self, name: str) -> Stream:
        device = self._device(name)
        if device:
            return device
        stream = Stream(sources=[ReadFile(self.path(name))])
        written = self.analysis.written.get(os.path.normpath(self.path(name)))
        if written:
            stream.sources |= {source.copied() for source in written.sources}
        return stream

    def open_to_write(self, name: str) -> Stream:
        device = self._device(name)
        if device:
            return device
        self.analysis.effects.writes.add(self.path(name))
        stream = self.analysis.written[os.path.normpath(self.path(name))] = Stream()
        return stream

    def _device(self, name: str) -> Stream | None:
        if name == "/dev/null":
            return Stream()
        if name == "/dev/tty":
            return self.analysis.conversation
        folder, _, number = name.rpartition("/")
        if folder in ("/dev/fd", "/proc/self/fd") and number in DIGITS:
            return self.streams.get(int(number))
        if name in _DEVICES:
            return self.streams[_DEVICES[name]]
        return self.analysis.pipes.get(name)

    def sample(self, items: Iterable[Value]) -> list[Value]:
        """Enough of a loop's items to stand for them all."""
        seen: Counter[str | None] = Counter()
        chosen = []
        for item in items:
            path = self.path(item.text)
            kind = self.analysis.kind_of(path)
            seen[kind] += 1
            if seen[kind] <= ITEMS_PER_KIND or path in self.analysis.disk.unfinished:
                chosen.append(item)
        return chosen
