"""Moving bytes between the wrapper's own streams and a command's, each on a thread so that none can hold up another."""

import fcntl
import math
import os
import select
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import BinaryIO

from prespawn.core.secrets import mask_secrets
from prespawn.core.text import WholeLines
from prespawn.state.forks import keep_from_forks

_CHUNK = 256 * 1024  # what our pipes hold; asking for more than comes costs fresh pages on every read
_LARGEST_PIPE = 1024**2  # a command may enlarge its pipe to this
_TICK = 0.05
_LINGER_SECONDS = 1  # for the last lines of children that share the command's output


def _is_ready(descriptor: int, event: int) -> bool:
    if sys.platform == "darwin":  # whose poll does not work on terminals
        wanted = ([descriptor], []) if event == select.POLLIN else ([], [descriptor])
        return any(select.select(*wanted, [], _TICK))
    poll = select.poll()
    poll.register(descriptor, event)
    return bool(poll.poll(_TICK * 1000))


def _write_all(descriptor: int, data: bytes, go_on: Callable[[], bool] = lambda: True) -> None:
    rest = memoryview(data)
    while rest and go_on():
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            _is_ready(descriptor, select.POLLOUT)


class Pump:
    """Copies what a command writes to `inlet` on to one of our descriptors, and shows it to `observe`.

    It goes on unchanged unless `masks` is set. Then it goes line by line, with its secrets masked.
    Between two lines it adds whatever `interject` gives, which is told whether that is its last chance.
    """

    def __init__(
        self,
        target: int,
        observe: Callable[[bytes], None],
        masks: bool = False,
        interject: Callable[[bool], bytes] | None = None,
    ) -> None:
        self._source, self.inlet = os.pipe()
        keep_from_forks(self._source, self.inlet)
        if sys.platform == "linux":
            with suppress(OSError):
                fcntl.fcntl(self.inlet, fcntl.F_SETPIPE_SZ, _CHUNK)
        self._target, self._observe = target, observe
        self._masks, self._lines = masks, WholeLines()
        self._interject, self._is_between_lines = interject, True
        self._until = math.inf
        self._abandoned = False
        self.fault: OSError | None = None  # of writing to the target
        self.left_open = False
        self.is_writing = False
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def wind_down(self) -> None:
        """The command has ended."""
        os.close(self.inlet)
        self._until = time.monotonic() + _LINGER_SECONDS

    def join(self, is_urgent: Callable[[], bool]) -> None:
        """Wait for the reader of the target to take the rest, as any program would, unless time has run out."""
        while self._thread.is_alive():
            if is_urgent() and time.monotonic() > self._until + _LINGER_SECONDS:
                break
            self._thread.join(_TICK)
        self._abandoned = True

    def _copy(self) -> None:
        with open(self._source, "rb", buffering=0) as source:
            self.left_open = not self._copy_to_the_end(source)
        self._write(self._lines.unfinished)
        self._add_interjection(is_last=True)

    def _copy_to_the_end(self, source: BinaryIO) -> bool:
        late_reads = 0
        while late_reads < 2 and not self._abandoned:  # one read for what is left, and one to see the end
            if time.monotonic() > self._until:
                late_reads += 1
            if _is_ready(self._source, select.POLLIN):
                chunk = source.read(_LARGEST_PIPE if late_reads else _CHUNK)
                if not chunk:
                    return True
                self._observe(chunk)
                self.is_writing = True
                self._write(self._lines.add(chunk) if self._masks else chunk)
                self.is_writing = False
                self._is_between_lines = chunk.endswith(b"\n")
            self._add_interjection(is_last=False)
        return False

    def _add_interjection(self, *, is_last: bool) -> None:
        if self._interject and self._is_between_lines:
            self._write(self._interject(is_last))

    def _write(self, data: bytes) -> None:
        if self._masks:
            data = mask_secrets(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        if not self.fault:
            try:
                _write_all(self._target, data)
            except OSError as error:
                self.fault = error


class Feed:
    """Gives a command `data` through `outlet`. With `more`, it goes on with our own stdin, and adds that to `data`.

    With `admit`, each line gives way to what that returns for it, and none is kept.
    """

    def __init__(self, data: bytearray, *, more: bool, admit: Callable[[bytes], bytes] | None = None) -> None:
        self.outlet, self._sink = os.pipe()
        keep_from_forks(self.outlet, self._sink)
        os.set_blocking(self._sink, False)
        self._data, self._more, self._open = data, more, True
        self._admit = admit
        self._thread = threading.Thread(target=self._copy, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._open = False
        self._thread.join()
        os.close(self.outlet)

    def _copy(self) -> None:
        with suppress(OSError), open(self._sink, "wb", buffering=0):
            chunks = map(self._admit, _whole_lines(self._chunks())) if self._admit else self._chunks()
            for chunk in chunks:
                _write_all(self._sink, chunk, lambda: self._open)
                if not self._open:
                    return

    def _chunks(self) -> Iterator[bytes]:
        yield bytes(self._data)
        while self._more and self._open:
            if _is_ready(0, select.POLLIN):
                chunk = os.read(0, _CHUNK)
                if not chunk:
                    return
                if not self._admit:
                    self._data += chunk
                yield chunk


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """However long they are, since a line may carry a file."""
    line = bytearray()
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join((line, end, b"\n"))
            line.clear()
        line += rest
    if line:
        yield bytes(line)
