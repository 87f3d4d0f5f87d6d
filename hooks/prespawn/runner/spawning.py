"""Running a command to its end with its output passing through: the agent, or a command that verifies its work."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from prespawn.plugins.agent import Launch
from prespawn.report.terminal import say
from prespawn.runner.interruptions import Interruptions
from prespawn.runner.pipes import Feed, Pump
from prespawn.runner.process import Ending, Process
from prespawn.runner.verification import Ran

Observer = Callable[[bytes], None]

_OUTPUT_KEPT = 64 * 1024


class Spawner:
    """What all the commands of one run share: its deadline, its signals, its private folder and its stdin."""

    def __init__(self, deadline: float, interruptions: Interruptions, folder: Path, *, may_retry: bool) -> None:
        self.deadline, self.interruptions, self.folder = deadline, interruptions, folder
        # A prompt that is piped in can be read only once, so it is kept for later attempts.
        self._piped = bytearray() if may_retry and not os.isatty(0) else None

    def inheriting(self, launch: Launch, is_stopped: Callable[[], bool]) -> Ending:
        return Process(launch, (None, None, None), self.folder).wait(self.deadline, self.interruptions, is_stopped)

    def observed(self, launch: Launch, out: Observer, err: Observer, is_stopped: Callable[[], bool]) -> Ending:
        with ExitStack() as cleanup:
            stdin = None
            data = self._piped if launch.stdin is None else bytearray(launch.stdin)
            if data is not None:
                feed = Feed(data, more=data is self._piped)
                cleanup.callback(feed.close)
                stdin = feed.outlet
            return self._pumped(launch, stdin, Pump(1, out), Pump(2, err), is_stopped)

    def shell(self, command: str, launch: Launch) -> Ran:
        """All of its output goes to stderr, since stdout is the agent's stream."""
        tail = bytearray()

        def keep(chunk: bytes) -> None:
            tail.extend(chunk)
            del tail[:-_OUTPUT_KEPT]

        launch = Launch(command=("/bin/sh", "-c", command), env=launch.env, cwd=launch.cwd)
        ending = self._pumped(launch, subprocess.DEVNULL, Pump(2, keep), Pump(2, lambda _: None), lambda: False)
        return Ran(ending, tail.decode(errors="replace"))

    def _pumped(
        self, launch: Launch, stdin: int | None, out: Pump, err: Pump, is_stopped: Callable[[], bool]
    ) -> Ending:
        def should_end() -> bool:
            if isinstance(out.fault, BrokenPipeError) and not self.interruptions.received:
                self.interruptions.received.append(signal.SIGPIPE)
            return bool(out.fault) or is_stopped()

        def is_urgent() -> bool:
            return bool(self.interruptions.received) or time.monotonic() > self.deadline

        if sys.stdout:
            sys.stdout.flush()
        try:
            process = Process(launch, (stdin, out.inlet, err.inlet), self.folder)
            ending = process.wait(self.deadline, self.interruptions, should_end)
        finally:
            for pump in (out, err):
                pump.wind_down()
            for pump in (out, err):
                pump.join(is_urgent)
        if out.left_open or err.left_open:
            say(f'"{launch.command[0]}" has ended, but left a process that holds its output open; not waiting for it')
        if out.fault and not isinstance(out.fault, BrokenPipeError):
            return ending._replace(fault=f"the output could not be passed on: {out.fault.strerror}")
        return ending
