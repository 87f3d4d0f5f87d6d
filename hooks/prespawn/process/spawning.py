"""Running a command to its end with its output passing through: the agent, or a command that verifies its work."""

import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple, Protocol

from prespawn.core.task import Task
from prespawn.plugins.agent import Launch
from prespawn.process.interruptions import Interruptions
from prespawn.process.pipes import Feed, Pump
from prespawn.process.process import Ending, Process
from prespawn.process.stdin import Stdin
from prespawn.report.terminal import say

OutputReader = Callable[[bytes], None]

_OUTPUT_KEPT = 64 * 1024


class Ran(NamedTuple):
    ending: Ending
    stdout: str  # the end of it


class _Route(NamedTuple):
    """The arguments of a Pump."""

    target: int
    observe: OutputReader
    masks: bool = False
    interject: Callable[[bool], bytes] | None = None


class Dialogue(Protocol):
    """What stands between a command and a caller that talks to it line by line. Feed and Pump say how it is used."""

    def admit(self, line: bytes) -> bytes: ...

    def interjection(self, is_last: bool) -> bytes: ...


class Spawner:
    """What all the commands of one run share: its deadline, its signals, its private folder and its streams."""

    def __init__(
        self,
        task: Task,
        interruptions: Interruptions,
        folder: Path,
        outputs: tuple[int, int],
        *,
        keeps_stdin: bool = False,
    ) -> None:
        self.deadline = time.monotonic() + (task.timeout or math.inf)
        self.interruptions, self.folder = interruptions, folder
        self.stdin = Stdin()
        self._stdout, self._stderr = outputs
        self._pumps: Sequence[Pump] = ()
        self._process: Process | None = None
        # A prompt that is piped in can be read only once, so it is kept for later attempts.
        self._piped = bytearray() if keeps_stdin and not os.isatty(0) else None

    def cpu_seconds(self) -> float:
        return self._process.cpu_seconds() if self._process else 0

    @property
    def is_passing_output_on(self) -> bool:
        """While this lasts the command may be unable to write, because our own reader is slow."""
        return any(pump.is_writing for pump in self._pumps)

    def inheriting(self, launch: Launch, is_stopped: Callable[[], bool]) -> Ending:
        return Process(launch, (None, None, None), self.folder).wait(self.deadline, self.interruptions, is_stopped)

    def observed(self, launch: Launch, out: OutputReader, err: OutputReader, is_stopped: Callable[[], bool]) -> Ending:
        with ExitStack() as cleanup:
            stdin = None
            data = self._piped if launch.stdin is None else bytearray(launch.stdin)
            if data is not None:
                feed = Feed(data, more=data is self._piped)
                cleanup.callback(feed.close)
                stdin = feed.outlet
            return self._pumped(launch, stdin, (_Route(self._stdout, out), _Route(self._stderr, err)), is_stopped)

    def mediated(
        self, launch: Launch, out: OutputReader, err: OutputReader, is_stopped: Callable[[], bool], dialogue: Dialogue
    ) -> Ending:
        feed = Feed(bytearray(launch.stdin or b""), more=launch.stdin is None, admit=dialogue.admit)
        with closing(feed):
            routes = (_Route(self._stdout, out, interject=dialogue.interjection), _Route(self._stderr, err))
            return self._pumped(launch, feed.outlet, routes, is_stopped)

    def shell(self, command: str, launch: Launch) -> Ran:
        """All of its output goes to stderr, since stdout is the agent's stream."""
        tail = bytearray()

        def keep(chunk: bytes) -> None:
            tail.extend(chunk)
            del tail[:-_OUTPUT_KEPT]

        launch = Launch(command=("/bin/sh", "-c", command), env=launch.env, cwd=launch.cwd)
        routes = (_Route(self._stderr, keep, masks=True), _Route(self._stderr, lambda _: None, masks=True))
        ending = self._pumped(launch, subprocess.DEVNULL, routes, lambda: False)
        return Ran(ending, tail.decode(errors="replace"))

    def _pumped(
        self, launch: Launch, stdin: int | None, routes: Iterable[_Route], is_stopped: Callable[[], bool]
    ) -> Ending:
        """`routes` holds one for stdout, and then one for stderr."""

        def should_end() -> bool:
            if isinstance(out.fault, BrokenPipeError) and not self.interruptions.received:
                self.interruptions.signals.append(signal.SIGPIPE)
            return bool(out.fault) or is_stopped()

        def is_urgent() -> bool:
            return bool(self.interruptions.received) or time.monotonic() > self.deadline

        if sys.stdout:
            sys.stdout.flush()
        pumps: list[Pump] = []
        try:
            pumps.extend(Pump(*route) for route in routes)
            out, err = self._pumps = pumps
            process = self._process = Process(launch, (stdin, out.inlet, err.inlet), self.folder)
            ending = process.wait(self.deadline, self.interruptions, should_end)
        finally:
            for pump in pumps:
                pump.wind_down()
            for pump in pumps:
                pump.join(is_urgent)
        if out.left_open or err.left_open:
            say(f'"{launch.command[0]}" has ended, but left a process that holds its output open; not waiting for it')
        if out.fault and not isinstance(out.fault, BrokenPipeError):
            return ending._replace(fault=f"the output could not be passed on: {out.fault.strerror}")
        return ending
